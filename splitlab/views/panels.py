"""Small figures, and a way to set several in one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splitlab.views import theme
from splitlab.views.theme import Figure, axis, heading, label, numbers

SHARE = {"tickformat": ".3~%", "rangemode": "tozero"}
ROW_GAP, COLUMN_GAP, LEGEND_HEIGHT = 95, 0.11, 30
BINS = 40
MOST_BARS = 10
DASHES = ("solid", "dash", "dot")
DATA, CODE, OTHER = theme.SERIES[0], theme.GREY, theme.SERIES[4]
LOG = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def side_by_side(rows: Sequence[Sequence[Figure]], row_height: int = 260) -> Figure:
    """Figures of one pair of axes each, under their own titles and one legend."""
    height = len(rows) * (row_height + ROW_GAP) - ROW_GAP
    traces, layout = [], {}
    titles: list[dict[str, Any]] = []
    for row, figures in enumerate(rows):
        top = 1 - row * (row_height + ROW_GAP) / height
        width = (1 + COLUMN_GAP) / len(figures)
        for column, figure in enumerate(figures):
            own, left = figure["layout"], column * width
            number = str(len(titles) + 1) if titles else ""
            across = {"domain": [left, min(left + width - COLUMN_GAP, 1)], "anchor": f"y{number}"}
            down = {"domain": [max(top - row_height / height, 0), top], "anchor": f"x{number}"}
            layout[f"xaxis{number}"] = own.get("xaxis", {}) | across
            layout[f"yaxis{number}"] = own.get("yaxis", {}) | down
            layout |= {name: own[name] for name in ("barmode",) if name in own}
            titles.append(heading(own["title"]["text"], left, top + 4 / height))
            place = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
            traces += [trace | place for trace in figure["data"]]
    return theme.figure(
        traces,
        **layout,
        annotations=titles,
        height=height + ROW_GAP + LEGEND_HEIGHT,
        margin={"t": 40 + LEGEND_HEIGHT, "b": 55, "r": 20},
        legend={
            "orientation": "h",
            "x": 0,
            "y": 1 + 30 / height,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
    )


def stacked(figures: Sequence[Figure], gap: int = 24) -> Figure:
    """Figures one above another, at their own heights. No two may use the same axis."""
    layouts = [figure["layout"] for figure in figures]
    height = sum(own["height"] + gap for own in layouts) - gap
    layout: dict[str, Any] = {}
    top = height
    for own in layouts:
        bottom = top - own["height"]
        domain = [(bottom + own["margin"]["b"]) / height, (top - own["margin"]["t"]) / height]
        layout |= own
        layout |= {name: own[name] | {"domain": domain} for name in own if name.startswith("yaxis")}
        top = bottom - gap
    sides = {side: max(own["margin"][side] for own in layouts) for side in "lr"}
    layout["annotations"] = [note for own in layouts for note in own["annotations"]]
    layout |= {"height": height, "margin": sides | {"t": 0, "b": 0}}
    return {"data": [trace for figure in figures for trace in figure["data"]], "layout": layout}


def bars(
    name: str, categories: Iterable[object], amounts: ArrayLike, colour: str, unit: str = ""
) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "name": label(name),
        "y": [label(category) for category in categories],
        "x": numbers(amounts),
        "marker": {"color": colour},
        "hovertemplate": f"%{{y}}: %{{x:,.5~r}} {unit}",
    }


def bar_chart(title: str, unit: str, traces: Iterable[dict[str, Any]], **layout: Any) -> Figure:
    return theme.figure(
        traces,
        title={"text": title},
        xaxis=theme.axis(unit, rangemode="tozero"),
        yaxis={"autorange": "reversed", "type": "category", "ticklabelstandoff": 4},
        **layout,
    )


def fixed_bins(values: NDArray[np.float64]) -> tuple[list[float], list[float], float]:
    """A histogram's centres, shares and bar width, so that the page need not get every sample."""
    counts, edges = np.histogram(values, BINS)
    centres = (edges[:-1] + edges[1:]) / 2
    return numbers(centres), numbers(counts / max(len(values), 1)), float(edges[1] - edges[0])


def line(name: str, x: Any, y: Any, colour: str, dash: str = "solid") -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": label(name),
        "showlegend": bool(name),
        "x": numbers(x),
        "y": numbers(y),
        "line": {"color": colour, "dash": dash},
        "hovertemplate": "%{y:,.5~r} at %{x}" + ("" if name else "<extra></extra>"),
    }


def line_chart(title: str, across: str, up: str, traces: list[dict[str, Any]]) -> Figure:
    return theme.figure(
        traces, title={"text": title}, xaxis=axis(across), yaxis=axis(up, rangemode="tozero")
    )


def unlisted(trace: dict[str, Any]) -> dict[str, Any]:
    return trace | {
        "showlegend": False,
        "hovertemplate": trace["hovertemplate"] + "<extra></extra>",
    }
