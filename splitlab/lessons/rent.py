"""Lessons about rent: its price, who pays it, and which tier makes it cheapest."""

import ipywidgets

from splitlab.ledger.records import RESTORE
from splitlab.lessons.one_key import (
    ALICE,
    KEYED_TIERS,
    YEAR,
    one_key,
    policy_in_days,
    rent_of,
    write,
)
from splitlab.lessons.question import Question, policy_sliders, slider
from splitlab.protocol import fees
from splitlab.protocol.network import load_network
from splitlab.protocol.ttl import max_live_until
from splitlab.units import DAY, XLM, xlm
from splitlab.views import theme
from splitlab.views.live import Panel, Picture


def a_year_of_rent(size: int = 200) -> Panel:
    """The rent on an entry of `size` bytes for 365 days, at mainnet's rate."""
    network = load_network()

    def a_year(tier: str, size: int) -> int:
        return int(fees.rent_for(network, tier == "persistent", size, network.ledgers(YEAR * DAY)))

    def draw(size: int) -> Picture:
        lines = [
            f"{tier}: {a_year(tier, 1):,} stroops for a byte, and {xlm(a_year(tier, size))} for"
            f" {size:,} B."
            for tier in KEYED_TIERS
        ]
        extension = f"Each extension also pays {fees.ttl_write_fee(network, 1):,} stroops."
        costs = {tier: a_year(tier, size) for tier in KEYED_TIERS}
        text = "\n".join([f"For a year on {network}:", *lines, extension])
        return Picture(_by_tier(costs, "XLM of rent for a year"), text)

    return Question(draw, {"size": slider("Entry bytes", size, 60, 2_000, 4)})


def who_pays(threshold: int = 7, extend_to: int = 30) -> Panel:
    """Both are in days."""

    def draw(threshold: int, extend_to: int, log: bool) -> Picture:
        env, total = one_key(
            "instance", key="DataKey::Total", ttl=policy_in_days(threshold, extend_to)
        )
        calls = []
        for _ in range(YEAR):
            calls.append(write(env, total, to=0))
            env.advance(days=1)
        parts = {"write fee": "storage_fee", "data rent": "data_rent", "code rent": "code_rent"}
        bars = (
            {"type": "bar", "name": name, "y": [getattr(call, fee) / XLM for call in calls]}
            | {"hovertemplate": "Day %{x}: %{y:,.7f} XLM"}
            for name, fee in parts.items()
        )
        paid, bill = sorted(call.fee for call in calls), fees.Fees.sum(call.fees for call in calls)
        code = env.store.code
        paid_until = env.network.days(code.live_until - env.start_ledger)
        return Picture(
            theme.figure(
                bars,
                barmode="stack",
                bargap=0,
                height=300,
                xaxis=theme.axis("Day, with one caller a day"),
                yaxis=theme.axis("XLM paid by that caller", type="log" if log else "linear"),
            ),
            f"The median caller pays {xlm(paid[YEAR // 2])}, and the unluckiest {xlm(paid[-1])}.\n"
            f"{sum(call.code_rent > 0 for call in calls)} of {YEAR} callers pay"
            f" {xlm(bill.code_rent)} of code rent, which lasts to day {paid_until:.0f}; the data's"
            f" rent is {xlm(bill.data_rent)}.\n"
            f"Assumed: the code pays rent on {code.code_rent_bytes:,} B.",
        )

    log = ipywidgets.Checkbox(False, description="Logarithmic scale")
    return Question(draw, {**policy_sliders(threshold, extend_to), "log": log})


def choose_a_tier(days: int = 30, size: int = 100) -> Panel:
    """The rent for keeping a value of `size` bytes readable for that many days."""

    def draw(days: int, size: int) -> Picture:
        costs, lines = {}, []
        for tier in KEYED_TIERS:
            env, note = one_key(tier, key="DataKey::Note(Address)", type="Bytes")
            needed = env.network.ledgers(days * DAY)
            ledgers = min(needed, max_live_until(env.network, 0))
            with env.call("write") as first:
                note.set(ALICE, to=bytes(size))
                if tier == "temporary":  # a persistent entry can simply wait to be restored
                    note.extend_ttl(ALICE, threshold=ledgers, extend_to=ledgers)
            env.advance(ledgers=needed)
            with env.call("read") as second:
                found = note.has(ALICE)
            cost = rent_of(env, first, note) + rent_of(env, second, note)
            costs[tier if found else f"{tier} (lost)"] = cost
            reach = env.network.days(ledgers)
            fate = "restored" if note.entry(ALICE).ops & RESTORE else "still live"
            fate = fate if found else f"LOST, as one extension gives {reach:.0f} days at most"
            lines.append(f"{tier}: {xlm(cost)} of rent; on day {days} it is {fate}.")
        return Picture(_by_tier(costs, "XLM of rent"), "\n".join(lines))

    return Question(
        draw,
        {
            "days": slider("Needed for, days", days, 1, YEAR),
            "size": slider("Value bytes", size, 0, 10_000, 20),
        },
    )


def _by_tier(costs: dict[str, int], title: str) -> theme.Figure:
    bars = {"type": "bar", "orientation": "h", "x": [cost / XLM for cost in costs.values()]}
    colours = [theme.TIER_COLOURS[tier] for tier in KEYED_TIERS]
    style = {"marker": {"color": colours}, "hovertemplate": "%{x:,.7f} XLM<extra></extra>"}
    return theme.figure(
        [bars | style | {"y": list(costs)}],
        height=180,
        xaxis=theme.axis(title),
        yaxis={"autorange": "reversed"},
    )
