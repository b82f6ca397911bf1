"""One look for every figure. The colours are Okabe and Ito's and Paul Tol's colour-blind safe sets.

A figure is plotly's plain dict: building a `graph_objects.Figure` alone would stall a slider.
"""

import json
from collections.abc import Iterable
from html import escape
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

Figure: TypeAlias = dict[str, Any]

SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#882255")
HIGHLIGHT = "#EE3377"
GREY = "#8A9099"
INK = "currentColor"  # the page's text colour, which only a notebook's chart fills in
PAPER = "rgba(255, 255, 255, 0.7)"
TTL_COLOUR, TTL_FILL = "#3E92CC", "rgba(62, 146, 204, 0.35)"
GRID = "rgba(138, 144, 153, 0.25)"
TIER_COLOURS = {"instance": "#CC79A7", "persistent": "#0072B2", "temporary": "#009E73"}
OUTCOME_COLOURS = {"dormant": GREY, "restored": "#E69F00", "lapsed": "#009E73", "lost": "#D55E00"}
OUTCOME_SYMBOLS = {"dormant": "square", "restored": "diamond", "lapsed": "circle-open", "lost": "x"}
SEQUENTIAL = [[0, "#E8F3FB"], [1, "#4FA0D8"]]
ON_A_FILL = "#222"  # text that is legible on all of that scale, in either theme

FIXED = {"automargin": False, "fixedrange": True}  # for an axis in a margin of known width

_AXIS = {"gridcolor": GRID, "linecolor": GRID, "zeroline": False, "automargin": True}
# The text colour is left to the page, so that figures follow a dark theme.
_TEMPLATE = {
    "layout": {
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": SERIES,
        "margin": {"l": 60, "r": 20, "t": 40, "b": 45},
        "title": {"x": 0, "xref": "container", "font": {"size": 14}, "pad": {"l": 4}},
        "hoverlabel": {"namelength": -1, "align": "left"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def figure(traces: Iterable[dict[str, Any]], **layout: Any) -> Figure:
    return {"data": list(traces), "layout": {"template": _TEMPLATE, "height": 380, **layout}}


def to_json(figure: Figure) -> str:
    return json.dumps(figure, allow_nan=False, default=lambda array: array.tolist())


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 6}, **settings}


def heading(text: str, x: float, y: float) -> dict[str, Any]:
    """An annotation that titles the part of a figure whose top left corner is at x, y."""
    place = {"x": x, "y": y, "xref": "paper", "yref": "paper"}
    anchors = {"xanchor": "left", "yanchor": "bottom", "align": "left"}
    return {"text": text, "showarrow": False, **place, **anchors}


def caption(text: str, axes: str, *, size: float = 12, **place: Any) -> dict[str, Any]:
    """Text above the top left corner of the axes with that number, unless `place` moves it."""
    corner = {"xref": f"x{axes} domain", "yref": f"y{axes} domain", "font": {"size": size}}
    return heading(text, 0, 1) | corner | {"borderpad": 0} | place


def swatch(glyph: str, colour: str, text: str) -> str:
    """One item of a legend that is written as a caption."""
    return f'<span style="color:{colour}">{glyph}</span> {label(text)}'


def ticks(x: Any, y: Any, xaxis: str, yaxis: str) -> dict[str, Any]:
    """Upright strokes that mark where the bars of a pinned design ended."""
    marker = {"symbol": "line-ns", "size": 11, "line": {"width": 1.5, "color": INK}}
    trace = {"type": "scatter", "mode": "markers", "name": "Pinned", "hoverinfo": "name"}
    return trace | {"x": x, "y": y, "xaxis": xaxis, "yaxis": yaxis, "marker": marker}


def rule(axis: str, at: float, text: str) -> dict[str, Any]:
    """A dashed, labelled line across the figure, at a value of the x or y axis."""
    other = "y" if axis == "x" else "x"
    place = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    caption = {"text": text, "textposition": "end", "textangle": 0, "yanchor": "bottom"}
    line = {"dash": "dash", "width": 1.5, "color": HIGHLIGHT}
    return {
        "type": "line",
        "line": line,
        "label": caption | {"font": {"color": HIGHLIGHT}},
        **place,
    }


def colours(names: Iterable[str]) -> list[str]:
    """A name keeps its colour from chart to chart, unless an earlier name has taken it."""
    taken: list[str] = []
    for name in names:
        first = crc32(name.encode()) % len(SERIES)
        in_turn = SERIES[first:] + SERIES[:first]
        taken.append(next((colour for colour in in_turn if colour not in taken), GREY))
    return taken


def paler(colour: str) -> str:
    channels = (round(0.7 * value + 0.3 * 255) for value in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def label(text: object) -> str:
    """Users' text, safe from plotly's markup and hover templates."""
    return escape(str(text), quote=False).replace("%{", "&#37;{")


def shortened(name: str, most: int) -> str:
    """Keys of one enum start alike, so the end is kept too."""
    return name if len(name) <= most else f"{name[:9]}…{name[10 - most :]}"


def numbers(values: ArrayLike, decimals: int = 7) -> list[Any]:
    """Nested lists for a trace, with `None` for NaN, which JSON lacks."""
    rounded = np.round(np.asarray(values, dtype=float), decimals)
    listed: list[Any] = np.where(np.isnan(rounded), np.array(None), rounded).tolist()
    return listed
