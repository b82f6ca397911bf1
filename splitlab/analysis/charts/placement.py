"""Tier placement: each tier's share of the bytes and of the rent, key by key."""

from typing import Any, NamedTuple

import numpy as np

from splitlab.analysis.run import Run
from splitlab.ledger.trace import Ints
from splitlab.protocol.ttl import TIERS
from splitlab.units import counted, xlm
from splitlab.views import theme
from splitlab.views.amounts import change, kilobytes
from splitlab.views.theme import Figure, caption, label, swatch

OUTSIDE = "token and nonces"  # these pay rent, but are no keys of the contract
COLOURS = {**theme.TIER_COLOURS, OUTSIDE: theme.GREY}
LETTER_SHARE = 0.02  # of a bar's length, for each letter of a part's name
SLIVER_SHARE = 0.02  # narrower parts are drawn as one
CAPTION = -0.32  # within a row that is 1 high
BARS = {"bytes": (0.02, 0.32, 1), "rent": (0.31, 0.18, 0.55)}  # each one's middle, height, opacity


class Holding(NamedTuple):
    """The families in one tier."""

    names: list[str]
    bytes: Ints
    rent: Ints


def holdings(run: Run) -> dict[str, Holding]:
    """By tier. The code is left out, as it would dwarf the rest."""
    names, kinds, tiers, size, rent = (
        run.placement[column].to_numpy() for column in ("name", "kind", "tier", "bytes", "rent")
    )
    places = np.where(np.isin(kinds, ("token", "nonce")), OUTSIDE, tiers)
    masks = {place: (places == place) & (kinds != "code") for place in COLOURS}
    return {
        place: Holding(names[mask].tolist(), size[mask], rent[mask])
        for place, mask in masks.items()
        if place in TIERS or mask.any()
    }


def placement_chart(run: Run, pinned: Run | None = None) -> Figure:
    now, before = holdings(run), holdings(pinned) if pinned else {}
    traces = []
    for measure, (offset, height, opacity) in BARS.items():
        # A pin shares the scale, so that a longer bar is always a larger amount.
        whole = max(
            sum(int(getattr(held, measure).sum()) for held in tiers.values()) or 1
            for tiers in (now, before)
        )
        traces.append(_bars(now, measure, whole, offset) | {"opacity": opacity, "width": height})
        if before:
            ends = [getattr(before[p], measure).sum() / whole for p in TIERS]
            traces.append(theme.ticks(ends, np.arange(len(TIERS)) + offset, "x2", "y2"))
    texts = [_caption(run, place, held, before.get(place)) for place, held in now.items()]
    bottom = len(TIERS) - 0.5 + 0.35 * (OUTSIDE in now)  # what is outside has a caption, and no bar
    words = {"type": "scatter", "mode": "text", "textposition": "middle right", "text": texts}
    place = {"x": [0] * len(now), "y": np.arange(len(now)) + CAPTION, "xaxis": "x2", "yaxis": "y2"}
    return theme.figure(
        [*traces, words | place | {"hoverinfo": "skip", "cliponaxis": False}],
        height=230,
        margin={"l": 4, "r": 4, "t": 26, "b": 4},
        showlegend=False,
        font={"size": 10.5},
        barmode="overlay",
        xaxis2={"anchor": "y2", "range": [-0.005, 1.005], "visible": False, **theme.FIXED},
        yaxis2={"anchor": "x2", "range": [bottom, -0.5], "visible": False, **theme.FIXED},
        annotations=[caption("<b>Tier placement</b>: bytes, and rent below", "2", yshift=6)],
    )


def _caption(run: Run, place: str, held: Holding, before: Holding | None) -> str:
    size, rent = int(held.bytes.sum()), int(held.rent.sum())
    if before:
        parts = [
            f"{kilobytes(size)} {change(size, int(before.bytes.sum()))}".strip(),
            f"{xlm(rent)} {change(rent, int(before.rent.sum()))}".strip(),
        ]
    elif not held.names:
        parts = ["empty"]
    else:
        keys = sum(name in run.layout.keys for name in held.names)
        parts = [counted(keys, "key")] * bool(keys) + [kilobytes(size), xlm(rent)]
    return swatch("■", COLOURS[place], "") + f"<b>{place}</b>  {', '.join(parts)}"


def _bars(tiers: dict[str, Holding], measure: str, whole: int, offset: float) -> dict[str, Any]:
    """One bar for each tier, in a part for each of its larger families."""
    parts: list[tuple[Any, ...]] = []
    for row, place in enumerate(TIERS):
        held = tiers[place]
        ranked = sorted(zip(getattr(held, measure).tolist(), held.names, strict=True))[::-1]
        large = [(amount, name) for amount, name in ranked if amount >= SLIVER_SHARE * whole]
        if small := [(amount, name) for amount, name in ranked[len(large) :] if amount]:
            title = counted(len(small), "smaller key") if small[1:] else small[0][1]
            large.append((sum(amount for amount, _ in small), title))
        start = 0
        for amount, name in large:
            parts.append((row + offset, start / whole, amount, label(name), COLOURS[place]))
            start += amount
    rows, starts, amounts, names, colours = zip(*parts, strict=True) if parts else [()] * 5
    spell = kilobytes if measure == "bytes" else xlm
    return {
        "type": "bar",
        "orientation": "h",
        "name": measure,
        "xaxis": "x2",
        "yaxis": "y2",
        "y": rows,
        "base": starts,
        "x": [amount / whole for amount in amounts],
        "marker": {"color": colours, "line": {"width": 0.5, "color": theme.PAPER}},
        "text": [
            name if measure == "bytes" and amount >= LETTER_SHARE * whole * (len(name) + 1) else ""
            for name, amount in zip(names, amounts, strict=True)
        ],
        "textposition": "inside",
        "constraintext": "none",
        "insidetextanchor": "start",
        "textfont": {"size": 10, "color": "white"},
        "hovertext": [f"{name}: {spell(n)}" for name, n in zip(names, amounts, strict=True)],
        "hoverinfo": "text",
    }
