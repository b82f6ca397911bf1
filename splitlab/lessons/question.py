"""The tour's panels, which give the reader a moment to think, and their controls."""

from collections.abc import Callable, Iterable, Mapping

import ipywidgets

from splitlab.views.live import Panel, Picture

# Close together where a day matters. The longest TTL on mainnet is a ledger short of 180 days.
DAY_STOPS = (*range(1, 11), 14, 21, 30, 45, 60, 90, 120, 150, 179)


class Question(Panel):
    """Its picture stays hidden until the reader asks for it, or moves a control."""

    def __init__(
        self, draw: Callable[..., Picture], controls: Mapping[str, ipywidgets.Widget]
    ) -> None:
        super().__init__(draw, controls)
        self.ask = ipywidgets.Button(description="Show the answer", button_style="primary")
        # Drawn out of sight rather than not at all, so that it appears at once.
        folded = {"visibility": "hidden", "height": "0", "overflow": "hidden"}
        self.answer = ipywidgets.VBox([self.text, self.chart], layout=folded)
        self.children = (self.children[0], self.ask, self.answer)  # type: ignore[has-type]
        self.ask.on_click(self.reveal)
        for control in controls.values():
            control.observe(self.reveal, "value")

    def reveal(self, cause: object = None) -> None:
        self.ask.layout.display = "none"
        self.answer.layout.visibility = self.answer.layout.height = None


def slider(title: str, value: int, least: int, most: int, step: int = 1) -> ipywidgets.Widget:
    return ipywidgets.IntSlider(
        value, min=least, max=max(most, value), step=step, description=title, readout_format=","
    )


def menu(title: str, value: str, options: Iterable[str]) -> ipywidgets.Widget:
    return ipywidgets.Dropdown(options=list(options), value=value, description=title)


def days_slider(title: str, value: int, *more_stops: int) -> ipywidgets.Widget:
    stops = sorted({*DAY_STOPS, value, *more_stops})
    return ipywidgets.SelectionSlider(options=stops, value=value, description=title)


def policy_sliders(threshold: int, extend_to: int) -> dict[str, ipywidgets.Widget]:
    """Each pushes the other along, since a threshold above extend_to only traps."""
    low = days_slider("threshold, days", threshold, extend_to)
    high = days_slider("extend_to, days", extend_to, threshold)
    low.observe(lambda moved: setattr(high, "value", max(high.value, moved.new)), "value")
    high.observe(lambda moved: setattr(low, "value", min(low.value, moved.new)), "value")
    return {"threshold": low, "extend_to": high}
