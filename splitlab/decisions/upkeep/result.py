"""Three ways to keep what a run leaves behind: extend on access, a keeper, restore on demand."""

from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from splitlab.analysis.run import Run
from splitlab.decisions.upkeep import charts
from splitlab.decisions.upkeep.charts import STRATEGIES
from splitlab.decisions.upkeep.keeper import Keeper
from splitlab.errors import InputError
from splitlab.layout.schema import Table
from splitlab.ledger.records import Extension
from splitlab.ledger.token import BALANCE, BALANCE_POLICY
from splitlab.protocol import fees, ttl
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan
from splitlab.units import DAY, counted, xlm
from splitlab.views.result import Result
from splitlab.views.theme import Figure

CURVE_DAYS = (2, 4, 7, 14, 30, 45, 60, 90, 119, 121, 150, 179, 181, 240, 300, 365)
TOP_UP_DAYS = 30  # how far beyond its threshold an extension on access goes
MAX_USES = 20_000


class Upkeep(Table):
    """For how long, how often each entry is used, and how often a keeper comes."""

    keep_days: Annotated[float, Field(ge=1, le=3_650)] = 365
    use_every_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    keeper_every_days: Annotated[float, Field(ge=1, le=3_650)] = 90
    margin_days: Annotated[float, Field(ge=0, le=365)] = 7


class KeepAlive(Result):
    """Day 0 is the end of the run. An entry is kept only for as long as its key is needed."""

    def __init__(self, plan: Plan, upkeep: Upkeep) -> None:
        self.plan, self.upkeep, self.network = plan, upkeep, plan.network
        self._longest = ttl.max_live_until(self.network, 0)
        if self._ledgers(upkeep.keeper_every_days + upkeep.margin_days) > self._longest:
            raise InputError(
                f"keeper_every_days: {upkeep.keeper_every_days:g} and a margin of"
                f" {upkeep.margin_days:g} pass the longest TTL, just under"
                f" {self.network.days(self._longest + 1):.4g} days; let the keeper come more often"
            )
        if upkeep.keep_days / upkeep.use_every_days > MAX_USES:
            raise InputError(
                f"use_every_days: that is over {MAX_USES:,} uses; raise it, or lower keep_days"
            )
        outcome = plan.play()
        self.run = Run(plan, outcome.trace)
        self._start = outcome.trace.end_ledger
        self._end = self._start + self._ledgers(upkeep.keep_days)
        self._entries = _entries(self.run, self._end)
        every, margin = map(self._ledgers, (upkeep.keeper_every_days, upkeep.margin_days))
        keeper = Keeper(outcome.model.env, self._entries)
        for ledger in range(self._start, self._end, every):
            keeper.visit(ledger, reach=min(ledger + every + margin, self._end))
        self.calendar, self._keeper = keeper.calendar(), keeper.spending()

    @property
    def figure(self) -> Figure:
        return charts.keeping_alive(self.curve, self.calendar)

    def __repr__(self) -> str:
        upkeep, visits = self.upkeep, self.calendar
        lines = [
            f"{self.run.title} on {self.network}",
            f"Keeping {counted(len(self._entries) - 1, 'entry', 'entries')} and the code for"
            f" {upkeep.keep_days:g} days, each used every {upkeep.use_every_days:g} days:",
        ]
        for row in self.strategies.to_dict("records"):
            restored, lost = counted(row["restorations"], "restoration"), row["lost"]
            lines.append(
                f"{STRATEGIES[row['strategy']]}: data {xlm(row['data_fee'])}, code"
                f" {xlm(row['code_fee'])}, {restored}{f', {lost:,} lost' if lost else ''}."
            )
        lines.append(
            f"The keeper makes {counted(len(visits), 'visit')} and"
            f" {counted(int(visits['transactions'].sum()), 'transaction')}, on a budget of"
            f" {xlm(visits['data_fee'].sum() + visits['code_fee'].sum())}."
        )
        return "\n".join(lines)

    @property
    def assumptions(self) -> list[str]:
        threshold, extend_to = self._policy(self.upkeep.use_every_days)
        network, *rest = self.run.assumptions
        return [
            network,
            f"Assumed: Extending on access uses threshold {threshold:,} and extend_to"
            f" {extend_to:,}. Each use is a transaction of its own, and changes no size.",
            f"Assumed: The keeper extends to its next visit and {self.upkeep.margin_days:g} days"
            " more, but not past the end. The other two ways may leave some rent paid beyond it.",
            *rest,
        ]

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each family's fee under each strategy, and the cheapest that loses nothing."""
        size = self._entries.groupby("name")["bytes"].agg(entries="size", bytes="sum")
        each = self._by_strategy(self.upkeep.use_every_days)
        fee = pd.DataFrame({name: frame["fee"] for name, frame in each.items()})
        is_safe = pd.DataFrame({name: frame["lost"] == 0 for name, frame in each.items()})
        frame: pd.DataFrame = size.join(fee).assign(cheapest=fee.where(is_safe).idxmin(axis=1))
        return frame.sort_values("keeper", ascending=False, kind="stable").reset_index()

    @cached_property
    def strategies(self) -> pd.DataFrame:
        return self._totals(self.upkeep.use_every_days).drop(columns="use_every_days")

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The same for other gaps between uses."""
        gaps = {gap for gap in CURVE_DAYS if gap <= self.upkeep.keep_days}
        totals = map(self._totals, sorted({*gaps, self.upkeep.use_every_days}))
        return pd.concat(totals, ignore_index=True)

    def _ledgers(self, days: float) -> int:
        return int(self.network.ledgers(round(days * DAY)))

    def _policy(self, gap_days: float) -> Extension:
        """The user's figures, or else ones that bridge the gap with the margin to spare."""
        given = self.plan.settings
        threshold = int(given.get("threshold", self._ledgers(gap_days + self.upkeep.margin_days)))
        extend_to = int(given.get("extend_to", threshold + self._ledgers(TOP_UP_DAYS)))
        return Extension(min(threshold, extend_to, self._longest), min(extend_to, self._longest))

    def _by_strategy(self, gap_days: float) -> dict[str, pd.DataFrame]:
        gap = max(self._ledgers(gap_days), 1)
        uses = range(self._start + gap, self._end + 1, gap)
        return {
            "on_access": _use(self.network, self._entries, uses, self._policy(gap_days)),
            "keeper": self._keeper,
            "on_demand": _use(self.network, self._entries, uses, Extension(0, 0)),
        }

    def _totals(self, gap_days: float) -> pd.DataFrame:
        rows = [
            {
                "use_every_days": gap_days,
                "strategy": strategy,
                "data_fee": frame["fee"].drop("Code").sum(),
                "code_fee": frame["fee"]["Code"],
                "restorations": frame["restorations"].sum(),
                "lost": frame["lost"].sum(),
            }
            for strategy, frame in self._by_strategy(gap_days).items()
        ]
        return pd.DataFrame(rows)


def _entries(run: Run, end: int) -> pd.DataFrame:
    """What is stored at the end of the run and still needed, up to which ledger."""
    spans, trace = run.spans, run.trace
    last = np.flatnonzero(spans.remains & ~trace.of_kind("instance key")[spans.row])
    frame = pd.DataFrame(
        {
            "id": spans.entry[last],
            "name": [trace.families[id].name for id in spans.family[last]],
            "temporary": spans.temporary[last],
            "bytes": spans.size[last],
            "live_until": spans.live_until[last],
            "stop": np.minimum(spans.needed_until(last), end),
        }
    )
    return (
        frame[frame["stop"] > trace.end_ledger]
        .sort_values("name", kind="stable")
        .assign(
            rent_bytes=lambda kept: kept["bytes"].mask(
                kept["name"] == "Code", trace.code_rent_bytes
            )
        )
    )


def _use(network: Network, entries: pd.DataFrame, uses: range, policy: Extension) -> pd.DataFrame:
    """By family, what those uses pay in rent and restoration, if each asks for that extension."""
    alike = entries.drop(columns="id").value_counts(sort=False).reset_index()
    kinds = [alike["temporary"], alike["name"] == "Code", alike["name"] == BALANCE.name]
    frames = []
    for (temporary, is_code, is_balance), own in alike.groupby(kinds):
        # The token extends its balances whatever the contract does.
        threshold, extend_to = (
            (BALANCE_POLICY.threshold, BALANCE_POLICY.extend_to) if is_balance else policy
        )
        columns = ("bytes", "rent_bytes", "live_until", "stop")
        size, rent_size, until, stop = (own[name].to_numpy() for name in columns)
        restoring = fees.storage_fee(network, fees.Resources(1, size, 1, size), np)
        fee, restorations = np.zeros_like(size), np.zeros_like(size)
        for ledger in uses:
            restored = (until < ledger) & (ledger <= stop) & (not temporary)
            after = np.where(restored, ttl.min_live_until(network, ledger, False), until)
            is_due = ttl.is_due(ledger, after, threshold) & (ledger <= np.minimum(after, stop))
            after = np.where(is_due, ttl.extended(network, ledger, after, extend_to, np), after)
            if (after > until).any():
                old_size, old_until = rent_size * ~restored, until * ~restored
                change = fees.RentChange(
                    not temporary, bool(is_code), old_size, rent_size, old_until, after
                )
                fee += fees.entry_rent(network, ledger, change, np) + restoring * restored
                fee += fees.ttl_write_fee(network, 1) * (after > until)
            restorations += restored
            until = after
        each = {"fee": fee, "restorations": restorations, "lost": (until < stop) & bool(temporary)}
        frames.append(pd.DataFrame(each, index=own["name"]).mul(own["count"].to_numpy(), axis=0))
    return pd.concat(frames).groupby("name").sum().astype(np.int64)
