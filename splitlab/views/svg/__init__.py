"""A figure as SVG, so that a page shows and prints it with no script.

It reads the part of plotly's schema that splitlab's results use: lines, areas, markers, text,
bars and heat maps, on linear, logarithmic or category axes, with annotations, rules and a legend.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from splitlab.views.svg.axes import Axis
from splitlab.views.svg.elements import LINE_HEIGHT, node, text, text_width
from splitlab.views.svg.traces import Mark, legend_key, marks_of
from splitlab.views.theme import Figure, to_json

LEGEND_HEIGHT, TITLE_HEIGHT, AXIS_TITLE_WIDTH = 20, 22, 32
BLEED = 14  # for a label that is centred on the plot's edge
ANCHORS = {"left": "start", "right": "end"}


def svg(figure: Figure, width: int) -> str:
    """It is laid out for that many pixels, and scales to whatever holds it."""
    return _Drawing(json.loads(to_json(figure)), width).svg()


class _Drawing:
    def __init__(self, figure: Figure, width: int) -> None:
        self.traces, self.layout, self.width = figure["data"], figure["layout"], width
        defaults = self.layout["template"]["layout"]
        self.font_size = (defaults["font"] | self.layout.get("font", {}))["size"]
        used = [trace.get(f"{each}axis", each) for trace in self.traces for each in "xy"]
        self.axes = {
            name: Axis(name, self.layout.get(f"{name[0]}axis{name[1:]}", {}))
            for name in used or "xy"
        }
        self.marks = marks_of(self.traces, self.axes, self.layout.get("barmode", "group"))
        margin = defaults["margin"] | self.layout.get("margin", {})
        self.left = max(margin["l"], *map(self._room_for_labels, self.axes.values()))
        self.right, self.top = width - margin["r"], margin["t"]
        self.bottom = self.layout["height"] - margin["b"]
        for axis in self.axes.values():
            axis.pixels = [self._on_paper(axis.name[0], end) for end in axis.domain]

    def svg(self) -> str:
        legend = list(self._legend())
        height = self.layout["height"] + (LEGEND_HEIGHT if legend else 0)
        parts = [
            *(axis.svg(self._across(axis), self.font_size) for axis in self.axes.values()),
            *map(self._mark, self.marks),
            *map(self._rule, self.layout.get("shapes", ())),
            *map(self._annotation, self.layout.get("annotations", ())),
            text(self.layout.get("title", {}).get("text", ""), 4, TITLE_HEIGHT / 2, font_size=14),
            *legend,
        ]
        box = {
            "viewBox": f"{-BLEED} 0 {self.width + 2 * BLEED} {height}",
            "role": "img",
            "class": "splitlab-chart",
        }
        return node("svg", "".join(parts), **box, font_size=self.font_size, fill="currentColor")

    def _room_for_labels(self, axis: Axis) -> float:
        is_leftmost = axis.name[0] == "y" and self._across(axis).domain[0] == 0
        if not is_leftmost or axis.settings.get("automargin") is False:
            return 0
        return axis.label_width(self.font_size) + AXIS_TITLE_WIDTH

    def _across(self, axis: Axis) -> Axis:
        """The axis along whose edge this one is drawn."""
        other = "y" if axis.name[0] == "x" else "x"
        return self.axes.get(axis.settings.get("anchor", other)) or next(
            each for name, each in self.axes.items() if name[0] == other
        )

    def _on_paper(self, direction: str, share: float) -> float:
        start, stop = (self.left, self.right) if direction == "x" else (self.bottom, self.top)
        return float(start + share * (stop - start))

    def _pixel(self, direction: str, value: Any, reference: str | None) -> float:
        """`reference` is "paper", an axis such as "x2", or a share of one, "x2 domain"."""
        if reference == "paper":
            return self._on_paper(direction, value)
        name, _, is_share = (reference or direction).partition(" ")
        axis = self.axes[name]
        start, stop = axis.pixels
        return float(start + value * (stop - start) if is_share else axis.pixel(axis.number(value)))

    def _mark(self, mark: Mark) -> str:
        points = [
            None if x is None or y is None else (mark.xaxis.pixel(x), mark.yaxis.pixel(y))
            for x, y in mark.points
        ]
        return mark.draw(points)

    def _rule(self, shape: Mapping[str, Any]) -> str:
        x1, x2, y1, y2 = (
            self._pixel(end[0], shape[end], shape.get(f"{end[0]}ref"))
            for end in ("x0", "x1", "y0", "y1")
        )
        colour = shape["line"]["color"]
        line = node("line", x1=x1, x2=x2, y1=y1, y2=y2, stroke=colour, stroke_dasharray="6 4")
        words = shape.get("label", {}).get("text", "")
        return line + text(words, x2, y2 - self.font_size / 2 - 2, text_anchor="end", fill=colour)

    def _annotation(self, note: Mapping[str, Any]) -> str:
        size = note.get("font", {}).get("size", self.font_size)
        x = self._pixel("x", note["x"], note.get("xref")) + note.get("xshift", 0)
        y = self._pixel("y", note["y"], note.get("yref")) - note.get("yshift", 0)
        line, lines = size * LINE_HEIGHT, note["text"].count("<br>") + 1
        above = {"top": 0, "bottom": lines}.get(note.get("yanchor", ""), lines / 2)
        anchor = ANCHORS.get(note.get("xanchor", ""), "middle")
        return text(note["text"], x, y + (0.5 - above) * line, text_anchor=anchor, font_size=size)

    def _legend(self) -> Iterator[str]:
        """In one line under the figure, where nothing else can be."""
        listed = [t for t in self.traces if t.get("name") and t.get("showlegend", True)]
        keys = {trace["name"]: legend_key(trace) for trace in listed}
        if self.layout.get("showlegend", len(self.traces) > 1) and keys:
            words = "   ".join(f"{key} {name}" for name, key in keys.items())
            size = self.font_size * min(1, self.width / text_width(words, self.font_size))
            y = self.layout["height"] + LEGEND_HEIGHT / 2
            yield text(words, self.width / 2, y, text_anchor="middle", font_size=size)
