"""A figure's traces as marks: points on two axes, and how to draw them once they are pixels."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from splitlab.views.svg.axes import Axis
from splitlab.views.svg.elements import node, text, tooltip
from splitlab.views.theme import GREY, SERIES

Trace = Mapping[str, Any]
Points = Sequence[Any]  # pairs of x and y
BAR_WIDTH, CELL_WIDTH, CELL_HEIGHT = 0.8, 0.97, 0.9
BOX = ((-1, -1), (1, -1), (1, 1), (-1, 1))
DASHES = {"dash": "6 4", "dot": "2 3"}
# Each within a square from -1 to 1.
CIRCLE = "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z"
SYMBOLS = {
    "circle": CIRCLE,
    "square": "M-1-1h2v2h-2z",
    "diamond": "M0-1.3 1.3 0 0 1.3-1.3 0z",
    "x": "M0-.5.6-1.1 1.1-.6.5 0 1.1.6.6 1.1 0 .5-.6 1.1-1.1.6-.5 0-1.1-.6-.6-1.1z",
}


class Mark(NamedTuple):
    xaxis: Axis
    yaxis: Axis
    points: Points
    draw: Callable[[Points], str]


Drawn = Iterator[tuple[Points, Callable[[Points], str]]]


def marks_of(traces: Sequence[Trace], axes: Mapping[str, Axis], barmode: str) -> list[Mark]:
    """Each axis also learns what it has to hold."""
    plots = defaultdict(list)
    for trace in traces:
        plots[trace.get("xaxis", "x"), trace.get("yaxis", "y")].append(trace)
    marks = []
    for (x_name, y_name), own in plots.items():
        plot = _Plot(axes[x_name], axes[y_name], own, barmode)
        for trace in own:
            kinds = {"bar": plot.bars, "scatter": plot.scatter, "heatmap": plot.cells}
            drawn = kinds[trace["type"]](trace)
            marks += [Mark(plot.xaxis, plot.yaxis, points, draw) for points, draw in drawn]
    for mark in marks:
        mark.xaxis.drawn += [x for x, _ in mark.points if x is not None]
        mark.yaxis.drawn += [y for _, y in mark.points if y is not None]
    return marks


def legend_key(trace: Trace) -> str:
    dash = trace.get("line", {}).get("dash", "solid")
    glyph = {"solid": "━━", "dash": "╍╍", "dot": "┅┅"}[dash] if "line" in trace else "■"
    return f'<span style="color:{_colour(trace, 0)}">{glyph}</span>'


class _Plot:
    """The traces on one pair of axes, which may stack on each other or stand side by side."""

    def __init__(self, xaxis: Axis, yaxis: Axis, traces: Sequence[Trace], barmode: str) -> None:
        self.xaxis, self.yaxis, self.barmode = xaxis, yaxis, barmode
        self.bar_traces = [id(trace) for trace in traces if trace["type"] == "bar"]
        self.tops: dict[Any, float] = defaultdict(float)

    def scatter(self, trace: Trace) -> Drawn:
        xs, ys = map(self.xaxis.number, trace["x"]), map(self.yaxis.number, trace["y"])
        points: Points = list(zip(xs, ys, strict=True))
        mode, line = trace.get("mode", "lines"), trace.get("line", {})
        joined = _stairs if line.get("shape") == "hv" else list
        name, fill = trace.get("name", ""), trace.get("fillcolor")
        if "stackgroup" in trace:
            below = [(x, self.tops[n]) for n, (x, _) in enumerate(points)]
            points = [(x, floor + y) for (x, floor), (_, y) in zip(below, points, strict=True)]
            self.tops.update(enumerate(y for _, y in points))
            yield [*joined(points), *joined(below)[::-1]], partial(_path, name, fill=fill)
        elif "lines" in mode:
            stroke = {"stroke": _colour(trace), "stroke_width": line.get("width", 2)}
            stroke["stroke_dasharray"] = DASHES.get(line.get("dash"))
            look = {"fill": fill or "none", "opacity": trace.get("opacity")}
            yield joined(points), partial(_path, name, **stroke, **look)
        for n, point in enumerate(points):
            if "markers" in mode and None not in point:
                yield [point], partial(_marker, trace, n)
            if "text" in mode:
                is_left = "left" in trace.get("textposition", "")
                yield (
                    [point],
                    partial(_label, trace["text"][n], "end" if is_left else "start", None),
                )

    def bars(self, trace: Trace) -> Drawn:
        is_flat = trace.get("orientation") == "h"
        along, turned = (
            (self.yaxis, slice(None, None, -1)) if is_flat else (self.xaxis, slice(None))
        )
        places, lengths = (trace["x"], trace["y"])[turned]
        width, shift = trace.get("width", BAR_WIDTH), 0.0
        if self.barmode == "group":
            width /= len(self.bar_traces)
            shift = (self.bar_traces.index(id(trace)) - (len(self.bar_traces) - 1) / 2) * width
        for n, (place, length) in enumerate(zip(map(along.number, places), lengths, strict=True)):
            if place is None or length is None:
                continue
            start = _item(trace.get("base", self.tops["bar", place]), n)
            self.tops["bar", place] += length if self.barmode == "stack" else 0
            middle, end = place + shift, start + length
            near, far = middle - width / 2, middle + width / 2
            corners = [(near, start), (far, start), (far, end), (near, end)]
            edge = trace["marker"].get("line", {})
            look = {"fill": _colour(trace, n), "opacity": trace.get("opacity")}
            look |= {"stroke": edge.get("color"), "stroke_width": edge.get("width")}
            about = _about(trace, n) or f"{trace.get('name', '')} {length:,.7g}".strip()
            yield [corner[turned] for corner in corners], partial(_path, about, **look)
            if words := _item(trace.get("text", ""), n):
                font = trace.get("textfont", {})
                yield [(middle, start)[turned]], partial(_label, words, "start", font)
            if error := trace.get("error_x" if is_flat else "error_y"):
                ends = (end - error["arrayminus"][n], end + error["array"][n])
                yield [(middle, each)[turned] for each in ends], partial(_path, "", stroke=GREY)

    def cells(self, trace: Trace) -> Drawn:
        """A heat map whose cells are one unit apart, each with its `text` in it."""
        columns = [self.xaxis.number(name) or 0 for name in trace["x"]]
        rows = [self.yaxis.number(name) or 0 for name in trace["y"]]
        levels = np.array(trace["z"], float)
        low, high = trace.get("zmin", np.nanmin(levels)), trace.get("zmax", np.nanmax(levels))
        for row, column in np.argwhere(~np.isnan(levels)):
            x, y = columns[column], rows[row]
            fill = _on_scale(trace["colorscale"], (levels[row, column] - low) / (high - low or 1))
            corners = [(x + right * CELL_WIDTH / 2, y + up * CELL_HEIGHT / 2) for right, up in BOX]
            yield corners, partial(_path, "", fill=fill)
            words = trace["text"][row][column]
            yield [(x, y)], partial(_label, words, "middle", trace["textfont"])


def _on_scale(scale: Sequence[tuple[float, str]], share: float) -> str:
    stops, colours = zip(*scale, strict=True)
    channels = zip(*(bytes.fromhex(colour[1:]) for colour in colours), strict=True)
    return f"#{bytes(round(float(np.interp(share, stops, each))) for each in channels).hex()}"


def _item(setting: Any, n: int) -> Any:
    """plotly takes one value for all points, or a list with one for each."""
    return setting[n] if isinstance(setting, list) else setting


def _colour(trace: Trace, n: int | None = None) -> str:
    """Of its line, or of its marker or bar with that number."""
    of_line = trace.get("line", {}).get("color", SERIES[0])
    return str(of_line if n is None else _item(trace.get("marker", {}).get("color", of_line), n))


def _about(trace: Trace, n: int) -> str:
    return str(_item(trace.get("hovertext", trace.get("text", "")), n))


def _stairs(points: Points) -> list[Any]:
    steps = (each for (_, y), point in pairwise(points) for each in ((point[0], y), point))
    return [*points[:1], *steps]


def _path(about: str, points: Points, /, **look: object) -> str:
    """A missing point breaks the line."""
    pieces = (piece for is_drawn, piece in groupby(points, bool) if is_drawn)
    route = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in piece) for piece in pieces)
    return node("path", tooltip(about), d=route, **look)


def _marker(trace: Trace, n: int, points: Points) -> str:
    marker, [(x, y)] = trace.get("marker", {}), points
    symbol, _, is_open = _item(marker.get("symbol", "circle"), n).partition("-")
    colour, radius = _colour(trace, n), _item(marker.get("size", 6), n) / 2
    look = {"fill": "none", "stroke": colour, "stroke_width": 0.4} if is_open else {"fill": colour}
    about = _about(trace, n) or f"{trace.get('name', '')} {trace['x'][n]}, {trace['y'][n]}"
    place = f"translate({x:.1f} {y:.1f}) scale({radius:g})"
    return node("path", tooltip(about), d=SYMBOLS[symbol], transform=place, **look)


def _label(words: str, anchor: str, font: Mapping[str, Any] | None, points: Points) -> str:
    [(x, y)], font = points, font or {}
    x += {"start": 3, "middle": 0, "end": -3}[anchor]
    return text(words, x, y, text_anchor=anchor, fill=font.get("color"), font_size=font.get("size"))
