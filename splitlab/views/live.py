"""Figures in a notebook: a chart that redraws in place, and a panel of controls that drives one."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from plotly.offline import get_plotlyjs

from splitlab.errors import InputError
from splitlab.lab.camera import displayed
from splitlab.simulation.plan import no_cycle_collection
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
        deliver()


class Markup(anywidget.AnyWidget):
    """HTML whose buttons, menus and boxes call `act` with their `data-action` and arguments."""

    _esm = (HERE / "markup.js").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, act: Callable[..., object], css_class: str) -> None:
        super().__init__(_dom_classes=[css_class])
        self._act, self._actions = act, 0
        self.on_msg(self._receive)

    def show(self, html: str) -> None:
        # After a refused edit the HTML is as before, and must still be sent to put the box back.
        self.html = f"{html}<!--{self._actions}-->"

    def _receive(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        self._actions += 1
        self._act(message["action"], *message["arguments"])


def button(text: str, action: str, argument: object = None, **attributes: str) -> str:
    """For a `Markup`."""
    attributes["data-action"] = action
    if argument is not None:
        attributes["data-argument"] = str(argument)
    return element("button", tag("span", text), attributes)


def element(name: str, html: str, attributes: Mapping[str, str]) -> str:
    written = "".join(f' {key.rstrip("_")}="{escape(text)}"' for key, text in attributes.items())
    return f"<{name}{written}>{html}</{name}>"


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    """Controls above a picture. `draw` takes each control's value by name."""

    def __init__(
        self, draw: Callable[..., Picture], controls: Mapping[str, ipywidgets.Widget]
    ) -> None:
        self.controls, self._draw = controls, draw
        self.text, self.chart, self.summary = ipywidgets.HTML(), Chart(), ""
        grid = ipywidgets.Box([*controls.values()], _dom_classes=["splitlab-controls"])
        super().__init__([grid, self.text, self.chart], _dom_classes=["splitlab"])
        for control in controls.values():
            control.observe(self.redraw, "value")
        self.redraw()

    def __repr__(self) -> str:
        return self.summary

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return displayed(self)

    def redraw(self, change: object = None) -> None:
        try:
            with no_cycle_collection():  # until the chart is on its way
                picture = self._draw(**{name: each.value for name, each in self.controls.items()})
                self.chart.show(picture.figure)
        except Exception as error:  # behind a slider, it would reach only the log console
            self.summary = explain(error)
            self.chart.show(None)
            self.text.value = banner(self.summary, "error")
        else:
            self.summary = picture.summary
            self.text.value = picture.html or tag("div", picture.summary, "splitlab-text")


def deliver() -> None:
    """Wait until what has been shown has left for the browser, which can then draw as we go on.

    A kernel sends it from another thread, which busy Python starves. Its output shares that queue.
    """
    sys.stdout.flush()


def close(widget: ipywidgets.Widget) -> None:
    """ipywidgets keeps every widget, and all that it refers to, until each one is closed."""
    for child in getattr(widget, "children", ()):
        close(child)
    widget.close()


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else repr(error)


@cache
def _library() -> ipywidgets.Widget:
    """Never displayed: it only carries plotly.js to the page, offline."""
    return ipywidgets.Label(get_plotlyjs())
