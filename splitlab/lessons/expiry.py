"""Lessons about time: a TTL, its extension, and what happens when it runs out."""

from typing import Any

from splitlab.files import shipped_tomls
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
from splitlab.lessons.question import Question, days_slider, menu, policy_sliders, slider
from splitlab.protocol.ttl import min_live_until, safe_gap
from splitlab.units import counted, xlm
from splitlab.units import days as in_words
from splitlab.views import theme
from splitlab.views.live import Panel, Picture


def ttl_over_time(gap: int = 5, threshold: int = 1, extend_to: int = 7) -> Panel:
    """All three are in days."""

    def draw(gap: int, threshold: int, extend_to: int, network: str) -> Picture:
        env, balance = one_key(
            "persistent", ttl=policy_in_days(threshold, extend_to), network=network
        )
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
        safe = safe_gap(env.network, **policy_in_days(threshold, extend_to))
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
            f"Of {counted(YEAR // gap, 'call')} in a year: {told}.\n"
            f"Only calls up to {in_words(days(safe))} apart are sure to keep it alive.",
        )

    return Question(
        draw,
        {
            "gap": days_slider("Days between calls", gap),
            **policy_sliders(threshold, extend_to),
            "network": menu("Network", "mainnet", shipped_tomls("networks")),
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
                f"; restoring the flag costs {xlm(rent_of(env, call, claimed))}" if restored else ""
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

    return Question(draw, {"day": slider("Second claim, day", day, 0, YEAR)})


def _points(name: str, points: list[tuple[float, float]], **style: Any) -> dict[str, Any]:
    x, y = ([point[axis] for point in points] for axis in (0, 1))
    hover = "Day %{x:,.0f}: %{y:,.1f} days left"
    return {"type": "scatter", "name": name, "x": x, "y": y, "hovertemplate": hover, **style}
