"""Storage growth: the contract's bytes over time, in bands that add up to the headline's size."""

from collections import defaultdict
from itertools import cycle
from typing import Any

import numpy as np

from splitlab.analysis.run import Run
from splitlab.ledger.trace import Ints
from splitlab.units import KB
from splitlab.views import theme
from splitlab.views.theme import Figure, caption, label, numbers, shortened, swatch

OWN_KINDS = ("data", "instance", "instance key")
MOST_BANDS = 7
LARGE_SHARE = 0.15  # a family this large has a band to itself, and "others" should be no larger
STRIPE_SHARE = 0.04
APART = {"ticklabelstandoff": 3}  # or the zeros of the two axes touch

Sizes = dict[str, Ints]  # bytes at each sample, by family


def growth_chart(run: Run, pinned: Run | None = None) -> Figure:
    days, sizes = _history(run)
    bands, x = _bands(sizes), numbers(days, 2)
    colours = [*theme.colours(list(bands)[:MOST_BANDS]), theme.GREY]
    traces, key, wide = [], [], STRIPE_SHARE * _peak(sizes)
    for (title, families), colour in zip(bands.items(), colours, strict=False):
        shades = cycle((colour, theme.paler(colour)))
        stripes = _stripes(title, families, wide).items()
        traces += [_stripe(name, x, size, next(shades)) for name, size in stripes]
        key.append(swatch("■", colour, shortened(title, 23)))
    if estimate := run.estimate:
        line = {"dash": "dash", "color": theme.HIGHLIGHT}
        traces.append(_line("Document's estimate", [x[0], x[-1]], [estimate / KB] * 2, line))
        key.append(swatch("- -", theme.HIGHLIGHT, f"Document: {estimate / KB:,.1f} KB"))
    if pinned:
        days, sizes = _history(pinned)
        total = np.sum(list(sizes.values()), 0) / KB
        line = {"dash": "dot", "shape": "hv", "color": theme.INK}
        traces.append(_line("Pinned", numbers(days, 2), numbers(total), line))
        key.append(f"<b>···</b> Pinned: {total[-1]:,.1f} KB")
    return theme.figure(
        traces,
        height=250,
        margin={"l": 44, "r": 166, "t": 26, "b": 22},
        showlegend=False,
        font={"size": 11},
        xaxis={"anchor": "y", "ticksuffix": " d", "nticks": 5, **APART, **theme.FIXED},
        yaxis={"anchor": "x", "rangemode": "tozero", "nticks": 6, **APART, **theme.FIXED},
        annotations=[
            caption("<b>Storage growth</b>, KB, with archived entries", "", xshift=-40, yshift=6),
            caption("<br>".join(reversed(key)), "", x=1, xshift=6, yanchor="top", size=10),
        ],
    )


def _history(run: Run) -> tuple[Any, Sizes]:
    """The days on which a size changes, and each of the contract's families, largest first."""
    timeline = run.timeline
    changes = np.flatnonzero(np.diff(timeline.bytes, prepend=-1).any(axis=0))
    kept = np.union1d(changes, [len(timeline.ledgers) - 1])
    families = zip(timeline.families, timeline.bytes[:, kept], strict=True)
    sizes: Sizes = {}
    for family, size in families:  # a compiled contract may keep one key in two tiers
        if family.kind in OWN_KINDS:
            sizes[family.name] = sizes.get(family.name, 0) + size
    days = run.trace.day(timeline.ledgers[kept])
    return days, dict(sorted(sizes.items(), key=lambda item: -item[1].max()))


def _bands(sizes: Sizes) -> dict[str, Sizes]:
    """The families of each band, by its title. A last, grey band has any that are left over.

    Where the largest families would leave much unnamed, small ones join the others of their enum.
    """
    large = LARGE_SHARE * _peak(sizes)
    by_enum = _peak(dict(list(sizes.items())[MOST_BANDS:])) > large
    groups: dict[str, Sizes] = defaultdict(dict)
    for name, size in sizes.items():
        groups[name.partition(".")[0] if by_enum and size.max() <= large else name][name] = size
    ranked = sorted(groups.items(), key=lambda group: -_peak(group[1]))
    bands = {_title(f"{enum}, {len(own)} keys", own): own for enum, own in ranked[:MOST_BANDS]}
    others = {name: size for _, own in ranked[MOST_BANDS:] for name, size in own.items()}
    return bands | ({_title(f"{len(others)} other keys", others): others} if others else {})


def _stripes(title: str, families: Sizes, wide: float) -> Sizes:
    """Within a band, each larger family is a stripe that names itself under the pointer."""
    stripes = {name: size for name, size in families.items() if size.max() >= wide}
    rest = {name: size for name, size in families.items() if name not in stripes}
    name = _title(f"{len(rest)} smaller keys" if stripes else title, rest)
    return stripes | ({name: np.sum(list(rest.values()), 0)} if rest else {})


def _title(of_several: str, families: Sizes) -> str:
    return next(iter(families)) if len(families) == 1 else of_several


def _peak(sizes: Sizes) -> int:
    return int(np.sum(list(sizes.values()), 0).max())


def _stripe(name: str, days: list[float], size: Ints, colour: str) -> dict[str, Any]:
    line = {"width": 0, "shape": "hv", "color": colour}
    return _line(name, days, numbers(size / KB), line) | {"stackgroup": "own", "fillcolor": colour}


def _line(name: str, x: list[float], y: list[float], line: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": label(name),
        "x": x,
        "y": y,
        "line": line,
        "hovertemplate": "%{y:,.3f} KB on day %{x:,.1f}",
    }
