"""Figures in a notebook: a chart that redraws in place, and a panel of controls that drives one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from plotly.offline import get_plotlyjs

from splitlab.errors import InputError
from splitlab.views.html import banner, tag
from splitlab.views.theme import Figure, to_json

HERE = Path(__file__).parent


@dataclass(frozen=True, repr=False)
class Picture:
    """A figure with its headline numbers. `html`, if given, shows in the summary's place."""

    figure: Figure
    summary: str
    html: str = ""

    def __repr__(self) -> str:
        return self.summary

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return Panel(lambda: self, {})._repr_mimebundle_(**options)


class Chart(anywidget.AnyWidget):
    """plotly's own widget validates every redraw and carries 5 MB of script; these share one."""

    _esm = (HERE / "chart.js").read_text(encoding="utf-8")
    _css = (HERE / "widgets.css").read_text(encoding="utf-8")
    figure = traitlets.Unicode().tag(sync=True)
    library = traitlets.Unicode().tag(sync=True)

    def __init__(self, figure: Figure | None = None) -> None:
        super().__init__(library=_library().model_id)
        self.show(figure)

    def show(self, figure: Figure | None) -> None:
        self.figure = to_json(figure) if figure else ""


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    """Controls above a picture. `draw` takes each control's value by name."""

    def __init__(
        self, draw: Callable[..., Picture], controls: Mapping[str, ipywidgets.Widget]
    ) -> None:
        self.controls, self._draw, self.is_holding = controls, draw, False
        self.text, self.chart, self.summary = ipywidgets.HTML(), Chart(), ""
        self.grid = ipywidgets.Box(_dom_classes=["splitlab-controls"])
        super().__init__([self.grid, self.text, self.chart], _dom_classes=["splitlab"])
        self.use(controls)
        self.redraw()

    def __repr__(self) -> str:
        return self.summary

    def _repr_mimebundle_(self, **options: Any) -> Any:
        # ipywidgets cuts the text at 110 characters, and nbval must see every number.
        return {**super()._repr_mimebundle_(**options), "text/plain": self.summary}

    def use(self, controls: Mapping[str, ipywidgets.Widget]) -> None:
        for control in set(controls.values()) - set(self.grid.children):
            control.observe(self.redraw, "value")
        self.controls, self.grid.children = controls, tuple(controls.values())

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Change controls from code, without a redraw for each."""
        was_holding, self.is_holding = self.is_holding, True
        try:
            yield
        finally:
            self.is_holding = was_holding

    def redraw(self, change: object = None) -> None:
        if self.is_holding:
            return
        try:
            with self.holding():
                picture = self._draw(**{name: each.value for name, each in self.controls.items()})
            self.chart.show(picture.figure)
        except Exception as error:  # behind a slider, it would reach only the log console
            self.summary = explain(error)
            self.chart.show(None)
            self.text.value = banner(self.summary, "error")
        else:
            self.summary = picture.summary
            self.text.value = picture.html or tag("div", picture.summary, "splitlab-text")


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else repr(error)


@cache
def _library() -> ipywidgets.Widget:
    """Never displayed: it only carries plotly.js to the page, offline."""
    return ipywidgets.Label(get_plotlyjs())
