"""Risk and cost for each pair of `threshold` and `extend_to`, all on the same timings."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from splitlab.decisions.replay.bill import Bill
from splitlab.decisions.replay.chance import estimate, percent
from splitlab.decisions.replay.recording import Recording, check_work, shares
from splitlab.decisions.replay.tape import BLANK
from splitlab.decisions.replay.timing import Timing
from splitlab.ledger.records import Extension
from splitlab.protocol import ttl
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan
from splitlab.units import DAY, xlm

LADDER_DAYS = (1, 7, 30, 60, 90, 120, 150)
FIGURES = ("threshold", "extend_to")


def ladder(network: Network) -> list[int]:
    """Round TTLs, up to the longest that the network allows."""
    longest = ttl.max_live_until(network, 0)
    rungs = (network.ledgers(days * DAY) for days in LADDER_DAYS)
    return [*(rung for rung in rungs if rung < longest), longest]


def ttl_grid(plan: Plan, timing: Timing, samples: int, seed: int, target: str = "") -> pd.DataFrame:
    """Costs are means over the lifecycles that no loss cut short."""
    network, rungs = plan.network, ladder(plan.network)
    policies = [Extension(low, high) for high in rungs for low in rungs if low <= high]
    totals: dict[str, Any] = defaultdict(float)
    for part, (each, count) in enumerate(shares(_blanked(plan, target), samples, [seed])):
        recording = Recording(each, timing)
        check_work(recording, samples, len(policies))
        fixed = sum(recording.fixed_fees.values())
        for policy, ledgers, figures in recording.trials(policies, count, [seed, part]):
            bill = Bill(recording.tape, ledgers, recording.idle, figures)
            columns = {
                "restored": bill.suffers("restored"),
                "lost": bill.suffers("lost"),
                "restorations": bill.restorations * ~bill.cut,
                "whole": ~bill.cut,
                "data_fee": (bill.data_rent + bill.restoring_fee + fixed) * ~bill.cut,
                "code_rent": bill.code_rent * ~bill.cut,
            }
            for name, column in columns.items():
                totals[name] += np.bincount(policy, column, len(policies))
    whole = np.where(totals["whole"] > 0, totals["whole"], np.nan)
    frame = pd.DataFrame(policies)
    return frame.assign(
        threshold_days=network.days(frame["threshold"]),
        extend_to_days=network.days(frame["extend_to"]),
        safe_gap_days=[network.days(ttl.safe_gap(network, *policy)) for policy in policies],
        **estimate("restored", totals["restored"], samples),
        **estimate("lost", totals["lost"], samples),
        restorations=totals["restorations"] / whole,
        data_fee=totals["data_fee"] / whole,
        code_rent=totals["code_rent"] / whole,
    )


def grid_summary(grid: pd.DataFrame) -> str:
    """The cheapest pair and the safest, among those that lose the least."""
    ranked = grid.assign(fee=grid["data_fee"] + grid["code_rent"])
    orders = {"Cheapest": ["lost", "fee"], "Safest": ["lost", "restored", "restorations", "fee"]}
    lines = []
    for name, order in orders.items():
        best = ranked.sort_values(order).iloc[0]
        cost = (
            f"data {xlm(best['data_fee'])}, code {xlm(best['code_rent'])}"
            if best["fee"] > 0
            else "no cost known"
        )
        lines.append(
            f"{name}: threshold {best['threshold']:,.0f} and extend_to {best['extend_to']:,.0f}"
            f" ({best['threshold_days']:.4g} and {best['extend_to_days']:.4g} days):"
            f" {percent(best['restored'])} restore, {percent(best['lost'])} lose; {cost}."
        )
    return "\n".join(lines)


def _blanked(plan: Plan, target: str) -> Plan:
    """With blank figures for the target. If it never extends, it now does so on access."""
    layout, suffix = plan.layout, f".{target}" if target else ""
    changes: dict[str, Any] = {
        name: None for name in plan.settings if name.startswith(FIGURES) and not target
    }
    if target in layout.keys:
        extends = layout.policy(layout.keys[target]) is not None
    else:
        named = (policy for name, policy in layout.policies.items() if target in ("", name))
        extends = any(policy.extends for policy in named)
    if not extends:
        changes[f"extend_on{suffix}"] = "access"
    return plan.but(changes | {f"{figure}{suffix}": BLANK for figure in FIGURES})
