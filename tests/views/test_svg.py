"""Figures as SVG: where the marks stand, and that every kind of result can be drawn."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import splitlab as sl
from splitlab.files import shipped
from splitlab.views import theme
from splitlab.views.panels import LOG, bar_chart, bars, line, line_chart
from splitlab.views.svg import svg
from tests.browser import browser_page, needs_browser
from tests.views import CHART_TEXT_OUTSIDE

INPUTS = Path(__file__).parents[1] / "inputs"


class Drawn:
    """A figure's marks, read back in the units of its tick labels as a person would read them."""

    def __init__(self, figure):
        self.root = ElementTree.fromstring(svg(figure, 600))

    def tick(self, label, direction):
        anchor = "middle" if direction == "x" else "end"
        [text] = (
            each
            for each in self.root.iter("text")
            if "".join(each.itertext()) == label and each.get("text-anchor") == anchor
        )
        return float(text[0].get("x") if direction == "x" else text.get("y"))

    def values(self, colour, direction, zero, other):
        """Of the first path of that colour, given the labels of two ticks."""
        path = next(p for p in self.root.iter("path") if colour in (p.get("fill"), p.get("stroke")))
        points = re.findall(r"([\d.]+),([\d.]+)", path.get("d"))
        start, stop = self.tick(zero, direction), self.tick(other, direction)
        shares = (
            (float(point["xy".index(direction)]) - start) / (stop - start) for point in points
        )
        return pytest.approx([share * float(other) for share in shares], abs=0.02)


def test_a_line_passes_through_its_values():
    drawn = Drawn(line_chart("", "", "", [line("", [0, 5, 20], [3, 8, 1.5], "red")]))
    assert drawn.values("red", "x", "0", "20") == [0, 5, 20]
    assert drawn.values("red", "y", "0", "8") == [3, 8, 1.5]


def test_stacked_areas_stand_on_each_other_in_steps():
    area = {"type": "scatter", "x": [0, 10], "stackgroup": "a", "line": {"shape": "hv"}}
    lower, upper = {"y": [1, 2], "fillcolor": "red"}, {"y": [3, 6], "fillcolor": "blue"}
    drawn = Drawn(theme.figure([area | lower, area | upper]))
    assert drawn.values("blue", "y", "0", "8") == [4, 4, 8, 2, 1, 1]


@pytest.mark.parametrize(("mode", "ends"), [("stack", (4, 10)), ("group", (0, 6))])
def test_bars_stack_or_stand_side_by_side(mode, ends):
    traces = [bars("a", ["key"], [4], "red"), bars("b", ["key"], [6], "blue")]
    drawn = Drawn(bar_chart("", "", traces, barmode=mode))
    assert drawn.values("blue", "x", "0", "4") == [ends[0], ends[0], ends[1], ends[1]]


def test_a_logarithmic_axis_spaces_powers_evenly_and_shows_shares_as_percentages():
    trace = line("", [0.0001, 0.1], [1, 2], "red")
    drawn = Drawn(theme.figure([trace], xaxis={**LOG, "tickformat": ".2~%"}))
    first, second, third = (drawn.tick(label, "x") for label in ("0.01%", "0.1%", "1%"))
    assert third - second == pytest.approx(second - first, abs=0.05)


def test_a_heat_map_fills_each_cell_from_its_scale_and_leaves_gaps_empty():
    cells = {"type": "heatmap", "x": ["a", "b"], "y": ["c", "d"], "z": [[0, 10], [None, 5]]}
    cells |= {"text": [["none", "all"], ["", "half"]], "textfont": {}}
    drawn = Drawn(theme.figure([cells | {"colorscale": [[0, "#000000"], [1, "#0000c8"]]}]))
    assert [cell.get("fill") for cell in drawn.root.iter("path")] == [
        "#000000",
        "#0000c8",
        "#000064",
    ]
    assert drawn.tick("half", "x") == drawn.tick("all", "x") == drawn.tick("b", "x")


def test_only_a_charts_own_markup_is_markup():
    typed = '<b>a</b> <span style="color:red" onload="x">&amp; $'
    notes = [theme.heading(f"<b>{theme.label(typed)}</b><script>", 0, 1)]
    root = Drawn(theme.figure([], annotations=notes)).root
    assert f"{typed}<script>" in "".join(root.itertext())
    assert {each.tag for each in root.iter()} == {"svg", "line", "text", "tspan"}


@needs_browser
def test_each_kind_of_result_draws_all_its_traces_and_cuts_no_text(tmp_path):
    small = {"streams": 2}
    results = [
        sl.risk("stream", samples=20, **small),
        sl.advise("stream", samples=80, **small),
        sl.capacity(INPUTS / "hidden-growth.toml"),
        sl.keep_alive("stream", **small),
        sl.compare(sl.simulate("stream", **small), sl.simulate("stream", streams=3)),
        sl.diff("stream", "stream", old_variant="v5", new_variant="v6"),
        sl.inspect(shipped("notebooks") / "example/snapshot.json"),
    ]
    with browser_page(width=680) as page:  # A4, less its margins
        page.emulate_media(media="print")
        for result in results:
            result.to_html(tmp_path / "page.html")
            page.goto((tmp_path / "page.html").as_uri())
            traces = [trace for trace in result.figure["data"] if len(trace["x"])]
            assert page.locator(".splitlab-chart path").count() >= len(traces) > 0
            assert page.evaluate(CHART_TEXT_OUTSIDE) == [], result.title
            assert page.evaluate("document.documentElement.scrollWidth") == 680, result.title
