"""Controls for walking through a run, call by call."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import numpy as np
import traitlets

from splitlab.errors import InputError, choose
from splitlab.ledger.records import Entry
from splitlab.ledger.trace import Ints
from splitlab.stepper import step_html, step_text
from splitlab.stepper.changes import name_of
from splitlab.stepper.steps import EVENTS, MOST_SUGGESTED, CallStep, Event, Steps
from splitlab.views.html import banner, tag
from splitlab.views.live import HERE

PLAY_INTERVAL_MS = 700
FIRST_CONTRACT_CALL = 2  # after the upload and the deployment


class Copyable(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("stepper.js").read_text(encoding="utf-8")
    _css = "".join(
        sheet.read_text(encoding="utf-8")
        for sheet in (HERE / "widgets.css", Path(__file__).with_name("stepper.css"))
    )
    label = traitlets.Unicode().tag(sync=True)
    text = traitlets.Unicode().tag(sync=True)


class Stepper(ipywidgets.VBox):  # type: ignore[misc]
    """`step` is the call on show. Each control is also a method, which gives back the stepper."""

    def __init__(
        self,
        steps: Steps,
        origin: step_text.Origin,
        at: int | str | None = None,
        key: str = "",
        caller: str = "",
    ) -> None:
        self.steps, self.origin, self._is_syncing = steps, origin, False
        self.step: CallStep = steps[min(FIRST_CONTRACT_CALL, len(steps) - 1)]
        self._entry: Entry | None = None  # whose XDR is on show, whichever call is
        super().__init__(self._build(), _dom_classes=["splitlab", "splitlab-stepper"])
        self.filter(key, caller)
        if at is not None:
            self.go(at)

    def __repr__(self) -> str:
        return step_text.plain(self.step)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**super()._repr_mimebundle_(**options), "text/plain": repr(self)}

    def markdown(self) -> str:
        return step_text.markdown(self.step, self.origin)

    def go(self, at: int | str) -> "Stepper":
        """To a call by its index, or to the first restoration, loss or failure."""
        if not isinstance(at, str):
            return self._show(self.steps.checked(at))
        if not len(calls := self._event_calls(at)):
            within = " that passes the filter" if any(self._filter) else ""
            raise InputError(f"at: this run has no {at}{within}")
        return self._show(calls[0])

    def forward(self) -> "Stepper":
        return self._show_first(self._after(self.selection.calls))

    def back(self) -> "Stepper":
        return self._show_first(self._before(self.selection.calls))

    def next(self, event: Event) -> "Stepper":
        """To the next restoration, loss or failure; after the last, to the first again."""
        later = self._after(self._event_calls(event))
        return self._show(later[0]) if len(later) else self.go(event)

    def filter(self, key: str = "", caller: str = "") -> "Stepper":
        """Only the calls that touch a key or family, and only one caller's. Empty means any."""
        key, caller = str(key).strip(), str(caller).strip()
        selection = self.steps.select(key, caller)
        if not len(selection.calls):
            raise InputError(f"no call{f' by {caller}' if caller else ''} touches {key}")
        self.selection, self._filter = selection, (key, caller)
        return self._show(selection.calls[self._position()])

    def _event_calls(self, event: str) -> Ints:
        return choose(
            "event", event, {str(name): calls for name, calls in self.selection.events.items()}
        )

    def _after(self, calls: Ints) -> Ints:
        return calls[np.searchsorted(calls, self.step.call.index, side="right") :]

    def _before(self, calls: Ints) -> Ints:
        """Nearest first."""
        return calls[: np.searchsorted(calls, self.step.call.index)][::-1]

    def _position(self) -> int:
        """Among the filter's calls, that of this call or the next."""
        calls = self.selection.calls
        return min(len(self._before(calls)), len(calls) - 1)

    def _show_first(self, calls: Ints) -> "Stepper":
        return self._show(calls[0]) if len(calls) else self

    def _show(self, index: int) -> "Stepper":
        self.step, self._is_syncing = self.steps[index], True
        try:
            self._sync_controls()
            entries, unchanged = self.selection.entries, self.unchanged.value
            self.body.value = step_html.page(self.step, entries, unchanged_fields=unchanged)
            self.copy_markdown.text = self.markdown()
            self._sync_encoding()
        finally:
            self._is_syncing = False
        return self

    def _sync_controls(self) -> None:
        calls, events, _ = self.selection
        self.problem.value = ""
        self.key.value, self.caller.value = self._filter
        self.play.max = self.slider.max = len(calls) - 1
        self.play.value = self.slider.value = self._position()
        self.back_button.disabled = not len(self._before(calls))
        self.forward_button.disabled = not len(self._after(calls))
        for event, button in self.jumps.items():
            button.description = f"Next {event} ({len(events[event]):,})"
            button.disabled = not len(events[event])
        passing = f"; {len(calls):,} pass the filter" if any(self._filter) else ""
        self.position.value = tag("div", step_text.position(self.step) + passing)

    def _sync_encoding(self) -> None:
        entries = filter(None, [*(change.entry for change in self.step.changes), self._entry])
        labelled = {
            f"{name_of(self.steps.trace, each)}, {step_text.place(each)}": each for each in entries
        }
        self.entry.options = [("choose an entry", ""), *labelled.items()]
        self.entry.value = self._entry or ""
        key, entry, note = self.step.encoded(self._entry) if self._entry else ("", "", "")
        self.copy_key.text, self.copy_entry.text = key, entry or ""
        absent = "Nothing is stored under this key after this call."
        self.entry_note.value = tag("div", absent if entry is None else note, "splitlab-note")

    def _build(self) -> list[ipywidgets.Widget]:
        self.back_button = self._button("Back", self.back)
        self.forward_button = self._button("Forward", self.forward)
        self.jumps = {event: self._button("", partial(self.next, event)) for event in EVENTS}
        self.play = ipywidgets.Play(interval=PLAY_INTERVAL_MS, show_repeat=False)
        self.slider = ipywidgets.IntSlider(readout=False, tooltip="Scrub through the calls")
        self.key = _search("Key", self.steps.families, "a family, or one key")
        self.caller = _search("Caller", self.steps.callers, "anyone")
        self.unchanged = ipywidgets.Checkbox(True, description="Unchanged fields", indent=False)
        self.entry = ipywidgets.Dropdown(description="XDR of")
        self.position = ipywidgets.HTML(_dom_classes=["splitlab-position"])
        self.problem, self.body, self.entry_note = (ipywidgets.HTML() for _ in range(3))
        self.copy_key, self.copy_entry, self.copy_markdown = (
            Copyable(label=label) for label in ("LedgerKey", "LedgerEntry", "as Markdown")
        )
        for control in (self.play, self.slider):
            self._on_change(control, lambda position: self._show(self.selection.calls[position]))
        for control in (self.key, self.caller):
            self._on_change(control, lambda _: self.filter(self.key.value, self.caller.value))
        self._on_change(self.unchanged, lambda _: self._show(self.step.call.index))
        self._on_change(self.entry, self._choose_entry)
        return [
            ipywidgets.HBox(
                [self.back_button, self.forward_button, self.play, self.slider, self.position]
            ),
            ipywidgets.HBox([*self.jumps.values(), self.key, self.caller, self.unchanged]),
            self.problem,
            self.body,
            ipywidgets.HBox([self.entry, self.entry_note]),
            *(self.copy_key, self.copy_entry, self.copy_markdown),
            ipywidgets.HTML(step_html.footer(self.origin)),
        ]

    def _choose_entry(self, entry: Entry | None) -> None:
        self._entry = entry or None
        self._show(self.step.call.index)

    def _button(self, title: str, action: Callable[[], object]) -> ipywidgets.Widget:
        button = ipywidgets.Button(description=title)
        button.on_click(lambda _: self._handle(action))
        return button

    def _on_change(self, control: ipywidgets.Widget, action: Callable[[Any], object]) -> None:
        control.observe(lambda change: self._handle(partial(action, change.new)), "value")

    def _handle(self, action: Callable[[], object]) -> None:
        if self._is_syncing:
            return
        try:
            action()
        except Exception as error:  # behind a control, it would reach only the log console
            message = str(error) if isinstance(error, InputError) else repr(error)
            self.problem.value = banner(message, "error")


def _search(title: str, names: list[str], placeholder: str) -> ipywidgets.Widget:
    return ipywidgets.Combobox(
        description=title,
        options=names[:MOST_SUGGESTED],
        placeholder=placeholder,
        continuous_update=False,
        layout={"width": "230px"},
    )
