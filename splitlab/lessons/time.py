"""Lessons about time: TTL and its extension, expiry, who pays the rent, and which tier to use."""

from typing import Any

import ipywidgets

from splitlab.errors import InputError
from splitlab.files import shipped_tomls
from splitlab.ledger.env import Env
from splitlab.ledger.records import RESTORE, Call
from splitlab.ledger.storage import TypedKey
from splitlab.lessons.one_key import ALICE, one_key, write
from splitlab.protocol.network import load_network
from splitlab.protocol.ttl import max_live_until, min_live_until
from splitlab.units import DAY, XLM, counted, xlm
from splitlab.views import controls, theme
from splitlab.views.live import Panel, Picture

YEAR = 365
KEYED_TIERS = ("persistent", "temporary")


def ttl_over_time(gap: int = 5, threshold: int = 1, extend_to: int = 7) -> Panel:
    """All three are in days."""

    def draw(gap: int, threshold: int, extend_to: int, network: str) -> Picture:
        env, balance = one_key("persistent", ttl=_policy(threshold, extend_to), network=network)
        write(env, balance, ALICE, to=0)
        entry, days = balance.entry(ALICE), env.network.days
        curve = [(0.0, days(entry.live_until - env.ledger))]
        calls: dict[str, list[tuple[float, float]]] = {"did nothing": [], "extended": []}
        calls["restored"] = []
        for day in range(gap, YEAR + 1, gap):
            env.advance(days=gap)
            left = days(entry.live_until - env.ledger)
            write(env, balance, ALICE, to=0)
            after = (day, days(entry.live_until - env.ledger))
            curve += [(day + min(left, 0), max(left, 0)), (day, max(left, 0)), after]
            kind = "restored" if left < 0 else "extended" if after[1] > left else "did nothing"
            calls[kind].append(after)
        colours = [theme.GREY, theme.SERIES[2], theme.OUTCOME_COLOURS["restored"]]
        marks = [
            _points(
                f"call that {kind}", points, mode="markers", marker={"color": colour, "size": size}
            )
            for (kind, points), colour, size in zip(calls.items(), colours, (5, 8, 10), strict=True)
        ]
        told = ", ".join(f"{len(points)} {kind}" for kind, points in calls.items())
        fresh, first = days(min_live_until(env.network, 0, False)), curve[0][1]
        at_once = f", and its first write extends it to {first:.1f}" if first > fresh else ""
        return Picture(
            theme.figure(
                [_points("TTL", curve, mode="lines"), *marks],
                height=320,
                xaxis=theme.axis("Day"),
                yaxis=theme.axis("Days of TTL left", rangemode="tozero"),
                legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
                margin={"r": 75},  # for the threshold's label
                shapes=[theme.rule("y", threshold, "threshold")],
            ),
            f"A new entry starts with {fresh:.1f} days on {env.network}{at_once}.\n"
            f"Of {counted(YEAR // gap, 'call')} in a year: {told}.",
        )

    return Panel(
        draw,
        {
            "gap": controls.number("Days between calls", gap, 1, 180),
            **_policy_controls(threshold, extend_to),
            "network": controls.choice("Network", "mainnet", shipped_tomls("networks")),
        },
    )


def archived_or_lost(day: int = 130) -> Panel:
    def draw(day: int) -> Picture:
        bars, lines = [], []
        for tier in KEYED_TIERS:
            env, claimed = one_key(tier, key="DataKey::Claimed(Address)", type="bool")
            write(env, claimed, ALICE, to=True)
            entry = claimed.entry(ALICE)
            life = env.network.days(entry.live_until + 1 - env.ledger)
            env.advance(days=day)
            with env.call("claim") as call:
                found = claimed.has(ALICE)
            verdict = "refused" if found else "PAID A SECOND TIME"
            restored = entry.ops & RESTORE
            cost = (
                f"; restoring the flag costs {xlm(_rent(env, call, claimed))}" if restored else ""
            )
            lines.append(
                f"{tier}: live for {counted(round(life), 'day')}. On day {day}, has() is"
                f" {str(found).lower()}, and the claim is {verdict}{cost}."
            )
            fate, outcome = ("archived", "dormant") if tier == "persistent" else ("gone", "lost")
            bar = {"type": "bar", "orientation": "h", "y": [tier], "hovertemplate": "%{x:.0f} days"}
            bars += [
                bar | {"name": name, "text": [name], "x": [length], "marker": {"color": colour}}
                for name, length, colour in (
                    ("live", life, theme.TIER_COLOURS[tier]),
                    (fate, YEAR - life, theme.OUTCOME_COLOURS[outcome]),
                )
            ]
        return Picture(
            theme.figure(
                bars,
                barmode="stack",
                height=190,
                showlegend=False,
                xaxis=theme.axis("Days since the first claim"),
                yaxis={"autorange": "reversed"},
                shapes=[theme.rule("x", day, "second claim")],
            ),
            "\n".join(lines),
        )

    return Panel(draw, {"day": controls.number("Second claim, day", day, 0, YEAR)})


def who_pays(threshold: int = 7, extend_to: int = 30) -> Panel:
    """Both are in days."""

    def draw(threshold: int, extend_to: int, log: bool) -> Picture:
        env, total = one_key("instance", key="DataKey::Total", ttl=_policy(threshold, extend_to))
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
        fees = sorted(call.fee for call in calls)
        data, code = (sum(getattr(c, fee) for c in calls) for fee in ("data_rent", "code_rent"))
        return Picture(
            theme.figure(
                bars,
                barmode="stack",
                bargap=0,
                height=300,
                xaxis=theme.axis("Day, with one caller a day"),
                yaxis=theme.axis("XLM paid by that caller", type="log" if log else "linear"),
            ),
            f"The median caller pays {xlm(fees[YEAR // 2])}, and the unluckiest {xlm(fees[-1])}.\n"
            f"{sum(call.code_rent > 0 for call in calls)} of {YEAR} callers pay {xlm(code)} of code"
            f" rent between them; the data's rent is {xlm(data)}.\n"
            f"Assumed: the code pays rent on {env.store.code.code_rent_bytes:,} B.",
        )

    log = ipywidgets.Checkbox(False, description="Logarithmic scale")
    return Panel(draw, {**_policy_controls(threshold, extend_to), "log": log})


def choose_a_tier(days: int = 30, size: int = 100) -> Panel:
    """The rent for keeping a value of `size` bytes readable for that many days."""

    def draw(days: int, size: int) -> Picture:
        costs, lines = [], []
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
            costs.append(_rent(env, first, note) + _rent(env, second, note))
            reach = env.network.days(ledgers)
            fate = "restored" if note.entry(ALICE).ops & RESTORE else "still live"
            fate = fate if found else f"LOST, as one extension gives {reach:.0f} days at most"
            lines.append(f"{tier}: {xlm(costs[-1])} of rent; on day {days} it is {fate}.")
        bars = {"type": "bar", "orientation": "h", "x": [cost / XLM for cost in costs]}
        colours = [theme.TIER_COLOURS[tier] for tier in KEYED_TIERS]
        style = {"marker": {"color": colours}, "hovertemplate": "%{x:,.7f} XLM<extra></extra>"}
        return Picture(
            theme.figure(
                [bars | style | {"y": list(KEYED_TIERS)}],
                height=180,
                xaxis=theme.axis("XLM of rent"),
                yaxis={"autorange": "reversed"},
            ),
            "\n".join(lines),
        )

    return Panel(
        draw,
        {
            "days": controls.number("Needed for, days", days, 1, YEAR),
            "size": controls.number("Value bytes", size, 0, 10_000, 20),
        },
    )


def _policy(threshold: int, extend_to: int) -> dict[str, Any]:
    if threshold > extend_to:
        raise InputError("With threshold above extend_to, extend_ttl traps and every call fails.")
    day = load_network().ledgers(DAY)
    return {"threshold": threshold * day, "extend_to": extend_to * day}


def _policy_controls(threshold: int, extend_to: int) -> dict[str, ipywidgets.Widget]:
    return {
        "threshold": controls.number("threshold, days", threshold, 0, 180),
        "extend_to": controls.number("extend_to, days", extend_to, 0, 180),
    }


def _rent(env: Env, call: Call, key: TypedKey) -> int:
    """For Alice's entry alone: a late call may restore the instance and code as well."""
    trace, entry = env.trace(), key.entry(ALICE)
    return sum(int(trace.rent[row]) for row in trace.rows(call) if trace.entry[row] == entry.id)


def _points(name: str, points: list[tuple[float, float]], **style: Any) -> dict[str, Any]:
    x, y = ([point[axis] for point in points] for axis in (0, 1))
    hover = "Day %{x:,.0f}: %{y:,.1f} days left"
    return {"type": "scatter", "name": name, "x": x, "y": y, "hovertemplate": hover, **style}
