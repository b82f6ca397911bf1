"""Any contract's dashboard: one state, and what each control does to it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any, Self

import ipywidgets

from splitlab.analysis.check import simulate_call
from splitlab.analysis.report import report_page
from splitlab.analysis.run import Run
from splitlab.analysis.saved import can_be_named, save_design
from splitlab.analysis.subjects import plan_for
from splitlab.dashboard import frame
from splitlab.dashboard.controls import controls
from splitlab.dashboard.results import Results
from splitlab.dashboard.sidebar import Sidebar
from splitlab.dashboard.state import State
from splitlab.errors import InputError, choose
from splitlab.files import PAGE, write_output
from splitlab.lab.camera import displayed
from splitlab.simulation.plan import Plan
from splitlab.views.live import Markup


class _Footer(Markup):
    _css = Path(__file__).with_name("dashboard.css").read_text(encoding="utf-8")


class Dashboard(ipywidgets.Box):  # type: ignore[misc]
    """`plan` and `run` are those on show. The methods that change it give it back, to chain."""

    def __init__(self, plan: Plan) -> None:
        self.state, self._opened_with, self._lock = State(plan), plan.settings, RLock()
        self.results = Results(self.state, self.act, self._resolve)
        self.sidebar = Sidebar(lambda name, value: self.act("edit", name, value))
        self.changes = Markup(self.act, "splitlab-changes")
        self.tabs = Markup(self.act, "splitlab-tabs")
        self.footer = _Footer(self.act, "splitlab-footer")
        left = ipywidgets.VBox([self.sidebar, self.changes], _dom_classes=["splitlab-left"])
        right = [self.results.headline, self.tabs, self.results.body, self.footer]
        sides = [left, ipywidgets.VBox(right, _dom_classes=["splitlab-right"])]
        super().__init__(sides)
        self._draw_controls()

    @property
    def run(self) -> Run:
        return self.results.run()

    @property
    def plan(self) -> Plan:
        return self.run.plan

    def __repr__(self) -> str:
        return repr(self.run)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self._watch()
        return displayed(self)

    def to_reopen(self) -> str:
        """The Python that makes the design as it now stands, if the controls have changed it."""
        run = self.results.now.run
        if run.plan.settings == self._opened_with:
            return ""
        call = simulate_call(run, {}, function="explore")
        source = repr(run.plan.design.source)
        return call if can_be_named(run.plan) else call.replace(source, "contract", 1)

    def set(self, **settings: Any) -> Self:
        """Change settings, given as to `explore`."""

        def edit(state: State) -> State:
            return replace(state, plan=plan_for(state.resolved().plan, **settings), pending={})

        return self._change(edit)

    def pin(self) -> Self:
        """Show every later design as a difference from this one."""
        return self._change(lambda state: replace(state, pinned=state.plan))

    def show(self, tab: str) -> Self:
        """Open a tab by its title. On "risk" the TTL sliders come first."""
        by_title = {title.lower(): name for name, title in frame.TABS.items()}
        chosen = choose("tab", tab.lower(), by_title)
        return self._change(lambda state: replace(state, tab=chosen, at=None))

    def save(self, path: str | Path | None = None) -> Path:
        """Write the design as a file that `explore` and every command open."""
        return save_design(self.state.plan, path or self._new_file("design", ".toml"))

    def wait(self) -> Self:
        """Until everything on show is worked out, the risk and the advice included."""
        self._watch()
        self.results.worker.is_idle.wait()
        return self

    def act(self, action: str, *arguments: Any) -> None:
        """Do what a control asks. If that is refused, say why and put the control back."""
        actions: dict[str, Callable[..., object]] = {
            "edit": lambda name, value: self._change(lambda state: state.edited(name, value)),
            "undo": lambda name: self._change(lambda state: state.undone(name)),
            "reset": lambda: self._change(State.reset),
            "apply": self._apply_advice,
            "pin": self.pin,
            "unpin": lambda: self._change(lambda state: replace(state, pinned=None)),
            "open": self.show,
            "step": self._open_stepper,
            "set_code_size": lambda: self.sidebar.reveal("wasm_bytes"),
            "save": lambda: self._tell(f'Saved. sl.explore("{self.save()}") opens it again.'),
            "report": self._save_report,
            "dismiss": lambda: self._tell(""),
        }
        try:
            actions[action](*arguments)
        except Exception as error:  # behind a control, it would reach only the log console
            self._change(partial(State.refused, error=error))

    def _change(self, edit: Callable[[State], State]) -> Self:
        with self._lock:
            self.state = edit(replace(self.state, notice="", is_refusal=False))
            self._draw_controls()
            self.results.follow(self.state)
        return self

    def _draw_controls(self) -> None:
        state = self.state
        self._dom_classes = ("splitlab", "splitlab-dashboard", f"splitlab-on-{state.tab}")
        self.sidebar.show(controls(state.plan), state.pending, ttl_first=state.tab == "risk")
        self.changes.show(frame.changes(state))
        self.tabs.show(frame.tabs(state))
        self.footer.show(frame.footer(state))

    def _watch(self) -> None:
        """Risk is sampled only for a dashboard that someone looks at."""
        with self._lock:
            self.results.is_watched = True
            self.results.follow(self.state)

    def _tell(self, notice: str) -> None:
        self._change(lambda state: replace(state, notice=notice))

    def _resolve(self, asked: State, ran: State) -> None:
        """Take the state that was run, unless the controls have already moved on."""
        with self._lock:
            if self.state is asked:
                self._change(lambda state: ran)

    def _apply_advice(self, number: str | None = None) -> None:
        if not (advice := self.results.advice_for(self.state.plan)):
            raise InputError("That advice was for an earlier design.")
        advised = advice if number is None else advice.ranked[int(number)]
        self._change(lambda state: state.applied(advised.settings))

    def _open_stepper(self, where: str) -> None:
        """A call's index is one of the run on show, which a newer state may not have."""
        is_current = self.results.now.run.plan.settings == self.state.settings
        at = (int(where) if where.isdecimal() else where) if is_current else None
        self._change(lambda state: replace(state, tab="steps", at=at))

    def _save_report(self) -> None:
        path = self._new_file("report", ".html")
        write_output(path, PAGE, report_page(self.run))
        self._tell(f"Saved as {path}, in the notebook's folder.")

    def _new_file(self, kind: str, suffix: str) -> Path:
        name = re.sub(r"[^\w-]+", "-", self.state.plan.layout.name)[:40].strip("-")
        paths = (Path(f"{name or 'splitlab'}-{kind}-{number}{suffix}") for number in count(1))
        return next(path for path in paths if not path.exists())
