"""The stepper itself: where it stands in a run, and every way to move it."""

from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import numpy as np

from splitlab.analysis.report import basis_of
from splitlab.errors import InputError, choose, spelling
from splitlab.lab.camera import displayed
from splitlab.ledger.records import Entry
from splitlab.ledger.trace import Ints
from splitlab.stepper import controls, exports, screen, wording
from splitlab.stepper.changes import name_of
from splitlab.stepper.evidence import OpenFinding
from splitlab.stepper.selection import EVENTS, Selection
from splitlab.stepper.steps import CallStep, Step, Steps
from splitlab.views.html import assumptions_fold, banner
from splitlab.views.live import HERE, Markup, explain

FIRST_CONTRACT_CALL = 2  # after the upload and the deployment


class Listener(anywidget.AnyWidget):
    """Unseen: it brings the styles, the arrow keys and Play, and reports drags and resizing."""

    _esm = Path(__file__).with_name("stepper.js").read_text(encoding="utf-8")
    _css = "".join(
        sheet.read_text(encoding="utf-8")
        for sheet in (HERE / "widgets.css", Path(__file__).with_name("stepper.css"))
    )


class Stepper(ipywidgets.VBox):  # type: ignore[misc]
    """`step` is the call or expiry on show. Each control is a method that returns the stepper."""

    def __init__(
        self,
        steps: Steps,
        origin: wording.Origin,
        at: int | str | None = None,
        key: str = "",
        caller: str = "",
    ) -> None:
        self.steps, self.origin, self.selection = steps, origin, Selection(steps, key, caller)
        rows = origin.run.findings.to_dict("records") if origin.run else []
        self._findings: Mapping[str, Any] = {row["id"]: row for row in rows}
        self.finding: OpenFinding | None = None
        self.step: Step = steps[min(FIRST_CONTRACT_CALL, len(steps) - 1)]
        self._is_on_life = at is None and self.selection.is_one_key
        self._xdr_entry: Entry | None = None  # it stays chosen from step to step
        self._room = screen.Room()
        self.screen, listener = Markup(self._act, "splitlab-screen"), Listener()
        listener.on_msg(lambda _, message, buffers: self._act(*message))
        super().__init__([self.screen, listener], _dom_classes=["splitlab", "splitlab-stepper"])
        self._show_nearest() if at is None else self.go(at)

    def __repr__(self) -> str:
        row = self.finding.row if self.finding else None
        lead = [f"{row['severity']} {row['id']}: {row['evidence']}"] if row else []
        return "\n".join([*self.origin.caveats, *lead, str(self._excerpt())])

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return displayed(self)

    def markdown(self) -> str:
        """The open finding, or else the step or life that is on show."""
        if self.finding:
            return self._finding_markdown
        return self._excerpt().markdown(self.origin)

    def go(self, at: int | str) -> "Stepper":
        """To a call by its index, a finding by its id, or the first event of a kind."""
        self._is_on_life = False
        if not isinstance(at, str):
            return self._show(self.steps[self._call_index(at)].position)
        name = spelling("event or finding", at, [*EVENTS, *self._findings])
        if name in self._findings:
            return self._open(OpenFinding(self.steps, self._findings[name]))
        if not len(positions := self._event_positions(name)):
            within = (
                " that passes the filter" if self.selection.key or self.selection.caller else ""
            )
            raise InputError(f"at: this run has no {name}{within}")
        return self._show(positions[0])

    def forward(self) -> "Stepper":
        return self._show_first(self._after(self.selection.positions))

    def back(self) -> "Stepper":
        positions = self.selection.positions
        return self._show_first(positions[: np.searchsorted(positions, self.step.position)][::-1])

    def next(self, event: str) -> "Stepper":
        """To the next restoration, loss, failure or expiry; after the last, to the first again."""
        later = self._after(self._event_positions(event))
        return self._show(later[0]) if len(later) else self.go(event)

    def filter(self, key: str = "", caller: str = "") -> "Stepper":
        """Only the steps that touch a key or family, and only one caller's. Empty means any."""
        self.selection, self.finding = Selection(self.steps, key, caller), None
        self._is_on_life &= bool(self.selection.key)
        return self._show_nearest()

    def follow(self, key: str) -> "Stepper":
        """The whole life of a key, or of a family's keys, on one page."""
        self.filter(key)
        return self._view("life")

    def _call_index(self, at: object) -> int:
        if not isinstance(at, Integral) or not -len(self.steps) <= int(at) < len(self.steps):
            raise InputError(
                f"at: give a call from 0 to {len(self.steps) - 1:,}, a finding's id, or one of"
                f" {', '.join(EVENTS)}; not {at!r:.60}"
            )
        return int(at)

    def _event_positions(self, event: str) -> Ints:
        return choose("event", event, {str(name): at for name, at in self.selection.events.items()})

    def _after(self, positions: Ints) -> Ints:
        return positions[np.searchsorted(positions, self.step.position, side="right") :]

    def _open(self, finding: OpenFinding) -> "Stepper":
        self.finding, self.selection = finding, finding.selection
        self._finding_markdown = exports.finding_markdown(finding, self.origin)
        return self._show_nearest() if finding.position is None else self._show(finding.position)

    def _view(self, view: str) -> "Stepper":
        self._is_on_life = view == "life" and bool(self.selection.key)
        return self._draw()

    def _show_nearest(self) -> "Stepper":
        """This step if it passes the filter, or else the next that does, or else the last."""
        positions = self.selection.positions
        return self._show(
            positions[:-1][positions[:-1] >= self.step.position].min(initial=positions[-1])
        )

    def _show_first(self, positions: Ints) -> "Stepper":
        return self._show(positions[0]) if len(positions) else self

    def _show(self, position: int) -> "Stepper":
        self.step = self.steps.at(position, self.selection.expiring)
        return self._draw()

    def _excerpt(self) -> exports.Excerpt:
        if self._is_on_life:
            return exports.of_life(self.selection)
        return exports.of_step(self.step, self.selection)

    def _draw(self, problem: str = "") -> "Stepper":
        step, selection, origin = self.step, self.selection, self.origin
        row = self.finding.row if self.finding else None
        told = [row["id"], f"{row['evidence']} {basis_of(row)} {row['fix']}"] if row else []
        room = self._room.after(*origin.caveats, *told, step.sentence)
        if self._is_on_life:
            body = screen.life(step, selection)
        elif isinstance(step, CallStep):
            body = screen.call(step, selection, room)
        else:
            body = screen.expiry(step, room)
        labels = {id: f"{each['severity']}: {id}" for id, each in self._findings.items()}
        self.screen.show(
            screen.slots(
                controls.moves(step, selection),
                controls.strip(step, selection),
                controls.filters(selection, labels, row["id"] if row else "", self._is_on_life),
                banner(problem, "error") if problem else "",
                "".join(map(banner, origin.caveats)),
                screen.finding(row) if row else "",
                screen.sentence(step),
                body,
                self._exports(),
                assumptions_fold(origin.assumptions, f"{origin.title}. "),
            )
        )
        return self

    def _exports(self) -> str:
        step, chosen, trace = self.step, self._xdr_entry, self.steps.trace
        if isinstance(step, CallStep):
            entries = [change.entry for change in step.changes]
        else:
            entries = [self.steps.expiries[n].entry for n in step.indices[: screen.MOST_ROWS]]
        labels = {
            str(entry.id): f"{name_of(trace, entry)}, {wording.place(entry)}"
            for entry in filter(None, [*entries, chosen])
        }
        xdr = step.encoded(chosen) if chosen else None
        return controls.exports(self.markdown(), labels, str(chosen.id) if chosen else "", xdr)

    def _act(self, action: str, *arguments: str) -> None:
        """A button sends its argument, and a box or a menu sends its name and then its value."""
        value = arguments[-1] if arguments else ""
        actions: dict[str, Callable[[], object]] = {
            "back": self.back,
            "forward": self.forward,
            "next": lambda: self.next(value),
            "slide": lambda: self._show(self.selection.positions[int(value)]),
            "turn": lambda: self._show(int(value)),
            "go": lambda: self._show(int(value))._view("step"),
            "view": lambda: self._view(value),
            "follow": lambda: self.follow(value),
            "filter": lambda: self._type(*arguments),
            "clear": self.filter,
            "finding": lambda: self.go(value) if value else self.filter(),
            "resize": lambda: self._resize(*map(int, arguments)),
            "xdr": lambda: self._choose_xdr(value),
        }
        try:
            actions[action]()
        except Exception as error:  # behind a control, it would reach only the log console
            self._draw(explain(error))

    def _type(self, box: str, text: str) -> None:
        self.filter(**{"key": self.selection.key, "caller": self.selection.caller, box: text})
        if box == "key":
            self._view("life" if self.selection.is_one_key else "step")

    def _resize(self, width: int, height: int) -> None:
        self._room = screen.Room(width, height)
        self._draw()

    def _choose_xdr(self, id: str) -> None:
        self._xdr_entry = self.steps.trace.entries[int(id)] if id else None
        self._draw()
