"""Sliders, boxes and menus that show a plan's controls, and report what is done to them."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

import ipywidgets

from splitlab.dashboard.controls import Control, Section
from splitlab.units import whole_if_possible
from splitlab.views.html import tag
from splitlab.views.live import close, element

Edit = Callable[[str, Any], object]
MAIN: tuple[Section, ...] = ("story", "workload", "ttl")
FOLDS: dict[Section, str] = {"code": "Code size", "more": "More, and the network"}


class Row(ipywidgets.Box):  # type: ignore[misc]
    """A title, and a menu or a box to type in. A number has a slider below."""

    def __init__(self, control: Control, edit: Edit) -> None:
        self.control, self._edit, self._is_drawing = control, edit, False
        self.title, self.slider = ipywidgets.HTML(), None
        if control.choices:
            self.entry = ipywidgets.Dropdown()
        else:
            self.entry = ipywidgets.Text(continuous_update=False)
        parts = [self.title, self.entry]
        if control.slide:
            # It counts steps: a browser would round an exact value, and send that back as a move.
            self.slider = ipywidgets.IntSlider(readout=False, max=0)
            self.slider.observe(self._slid, "value")
            parts.append(self.slider)
        self.entry.observe(self._entered, "value")
        kind = control.name.partition(".")[0] if "." in control.name else "setting"
        super().__init__(parts, _dom_classes=["splitlab-row", f"splitlab-{kind}"])
        self.show(control)

    def show(self, control: Control) -> None:
        self.control, self._is_drawing = control, True
        try:
            title = element("label", tag("span", control.title), {"title": control.hint})
            self.title.value = title + tag("small", control.note)
            with self.entry.hold_sync():
                if control.choices and self.entry.options != control.choices:
                    self.entry.options = control.choices
                self.entry.value = control.value if control.choices else typed(control.value)
            self._place_handle()
        finally:
            self._is_drawing = False

    def _place_handle(self) -> None:
        """A value past the end stretches the slider, and it never shrinks under the hand."""
        if self.slider is None or self.control.slide is None:
            return
        least, most, step = self.control.slide
        position = round(self.control.value / step)
        # A message each, ends first. Within one message a browser may take the value first, cut it
        # to the old end, and send that back as a move.
        self.slider.max = max(self.slider.max, ceil(round(most / step, 6)), position)
        self.slider.min = min(ceil(round(least / step, 6)), position)
        self.slider.value = position

    def _slid(self, change: Any) -> None:
        if not self._is_drawing and self.control.slide:
            _, most, step = self.control.slide
            value = whole_if_possible(change.new * step)
            # The last step may be a short one, as the longest TTL is a ledger under 180 days.
            value = most if 0 < value - most < step else value
            self.show(self.control._replace(value=value))
            self._edit(self.control.name, value)

    def _entered(self, change: Any) -> None:
        if not self._is_drawing:
            self._edit(self.control.name, change.new)


class Sidebar(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self, edit: Edit) -> None:
        self.rows: dict[str, Row] = {}
        self._edit, self._main = edit, ipywidgets.VBox()
        self._folded = {section: ipywidgets.VBox() for section in FOLDS}
        self._folds = ipywidgets.Accordion()
        super().__init__([self._main, self._folds], _dom_classes=["splitlab-sidebar"])

    def show(
        self, controls: Mapping[str, Control], pending: Mapping[str, Any], *, ttl_first: bool
    ) -> None:
        """A control that stays keeps its widgets, and with them the keyboard's focus.

        One whose value is `pending` stays as the user left it.
        """
        gone = [self.rows.pop(name) for name in self.rows.keys() - controls.keys()]
        for name, control in controls.items():
            if name not in self.rows:
                self.rows[name] = Row(control, self._edit)
            elif name not in pending:
                self.rows[name].show(control)

        def rows_of(*sections: Section) -> list[Row]:
            order = ((section, each) for section in sections for each in controls.values())
            return [self.rows[each.name] for section, each in order if each.section == section]

        main = rows_of("ttl", "workload", "story") if ttl_first else rows_of(*MAIN)
        self._main.children = main
        for section, box in self._folded.items():
            box.children = rows_of(section)
        folds = {FOLDS[section]: box for section, box in self._folded.items() if box.children}
        if self._folds.titles != tuple(folds):
            self._folds.children, self._folds.titles = [*folds.values()], [*folds]
        for row in gone:
            close(row)

    def reveal(self, name: str) -> None:
        """Unfold a control, and put the cursor in it."""
        row = self.rows[name]
        self._folds.selected_index = self._folds.titles.index(FOLDS[row.control.section])
        row.entry.focus()


def typed(value: Any) -> str:
    """A value as it would be typed."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return f"{whole_if_possible(value):,}" if is_number else str(value)
