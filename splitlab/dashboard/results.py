"""The right side of a dashboard. A thread runs the newest state, and draws what it finds."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from threading import Condition

import ipywidgets

from splitlab.analysis.charts.expiry import Chances, expiry_chart
from splitlab.analysis.charts.growth import growth_chart
from splitlab.analysis.charts.placement import placement_chart
from splitlab.analysis.run import Run
from splitlab.dashboard import frame, pages
from splitlab.dashboard.answers import Answers
from splitlab.dashboard.keys import by_cost, keys_page
from splitlab.dashboard.state import State
from splitlab.dashboard.worker import Abandoned, Worker
from splitlab.decisions.advice import advise
from splitlab.decisions.advice.result import Advice
from splitlab.engine import polled
from splitlab.errors import InputError
from splitlab.simulation.plan import Plan, no_cycle_collection
from splitlab.stepper import step
from splitlab.views.html import banner
from splitlab.views.live import Chart, Markup, close, deliver, explain

QUICK_SECONDS = 0.3  # a run this quick is drawn even in a drag; a slower one is abandoned
REST_SECONDS = 0.35  # controls that have been still for this long have come to rest
OVERVIEW_ROWS, RISK_ROWS = 10, 18
BUSY = "splitlab-busy"


class Results:
    """`now` and `pinned` are on show.

    `resolve` hears what became of a state with pending settings, or of one that could not be run.
    """

    def __init__(
        self,
        state: State,
        act: Callable[..., object],
        resolve: Callable[[State, State], object],
    ) -> None:
        self.now = Answers(Run.of(state.plan))
        self.pinned: Answers | None = None
        self.advice: Advice | None = None
        self.headline, self.page = Markup(act, "splitlab-headline"), Markup(act, "splitlab-page")
        self.growth, self.placement, self.expiry = (
            Chart().add_class("splitlab-fill").add_class(f"splitlab-{name}")
            for name in ("growth", "placement", "expiry")
        )
        self.body = ipywidgets.Box(_dom_classes=["splitlab-body"])
        self.stepper: ipywidgets.Widget | None = None
        self.worker, self.is_watched = Worker(self._catch_up), False
        self._wanted, self._resolve, self._run_seconds = state, resolve, 0.0
        self._drawn, self._is_drawn = state, Condition()
        self._last_chances: Chances = {}
        self._key_order: list[str] = []
        self._steps_of: tuple[Run, int | str | None] | None = None
        self._draw(state)

    def follow(self, state: State) -> None:
        self._wanted = state
        self.worker.request()

    def run(self) -> Run:
        """The run of the newest state, once it is on show."""
        with self._is_drawn:
            self._is_drawn.wait_for(lambda: self._drawn is self._wanted)
            return self.now.run

    def advice_for(self, plan: Plan) -> Advice | None:
        """Advice stands while the only changes since are its own."""
        if not (advice := self.advice):
            return None
        given, advised = advice.original.settings, advice.plan.settings
        names = {*given, *plan.settings}
        fits = all(plan.settings.get(n) in (given.get(n), advised.get(n)) for n in names)
        return advice if fits else None

    def _catch_up(self) -> None:
        state = self._wanted
        deliver()
        try:
            with no_cycle_collection():  # until the charts are on their way
                ran = self._ran(state)
                self._draw(ran)
            if ran is not state:
                self._resolve(state, ran)
            self._settle(state)
            if self.is_watched:
                with polled(self.worker.poll):
                    self._draw_slow_answers(ran)
        except Exception as error:  # in this thread, it would reach nobody
            self.page.show(banner(explain(error), "error"))
            self.body.children = [self.page]
            self._settle(state)

    def _settle(self, state: State) -> None:
        self._show_busy(False)
        with self._is_drawn:
            self._drawn = state
            self._is_drawn.notify_all()

    def _ran(self, state: State) -> State:
        """The state whose runs are now on show. If they fail, the design goes back as it was."""
        plans = filter(None, (state.plan, state.pinned))
        is_known = not state.pending and all(map(self._known, plans))
        try:
            with nullcontext(None) if is_known else self._abandoned_if_slow(state) as poll:
                ready = state.resolved()
                self.pinned = self._answers(ready.pinned, poll) if ready.pinned else None
                self.now = self._answers(ready.plan, poll)
        except Exception as error:
            pinned = self.pinned.run.plan if self.pinned else None
            return replace(state, plan=self.now.run.plan, pinned=pinned, pending={}).refused(error)
        return ready

    def _known(self, plan: Plan) -> Answers | None:
        on_show = filter(None, (self.now, self.pinned))
        return next((each for each in on_show if each.run.plan.settings == plan.settings), None)

    def _answers(self, plan: Plan, poll: Callable[[], None] | None) -> Answers:
        return self._known(plan) or Answers(Run(plan, plan.play(poll=poll).trace))

    @contextmanager
    def _abandoned_if_slow(self, state: State) -> Iterator[Callable[[], None]]:
        """Gives the `poll` that dims the results, and ends the work once the design is another."""
        if self._run_seconds > QUICK_SECONDS:
            self._show_busy(True)
            self.worker.rest(min(self._run_seconds / 10, REST_SECONDS))
        start = time.monotonic()

        def poll() -> None:
            self._run_seconds = max(self._run_seconds, time.monotonic() - start)
            if self._run_seconds > QUICK_SECONDS:
                self._show_busy(True)
                if state.settings != self._wanted.settings:
                    raise Abandoned

        with polled(poll):
            yield poll
        self._run_seconds = time.monotonic() - start

    def _show_busy(self, is_busy: bool) -> None:
        """What is on show is dimmed while it is out of date."""
        (self.body.add_class if is_busy else self.body.remove_class)(BUSY)

    def _draw_slow_answers(self, state: State) -> None:
        for answers in filter(None, (self.now, self.pinned)):
            if not answers.is_complete:
                self.worker.rest(REST_SECONDS)
                answers.sample_risk(self.worker.poll)
                self._draw(state)
        if state.tab == "advice" and not self.advice_for(state.plan):
            try:
                self.advice = advise(state.plan, poll=self.worker.poll)
            except InputError as error:
                self.page.show(banner(f"There is no advice. {error}"))
            else:
                self._draw(state)

    def _draw(self, state: State) -> None:
        """Only the open tab is drawn."""
        now, pinned, tab = self.now, self.pinned, state.tab
        before = pinned.run if pinned else None
        self._key_order = by_cost(now.run, self._key_order) if tab == "keys" else []
        shown = [self.page]
        if tab == "overview":
            self.growth.show(growth_chart(now.run, before))
            self.placement.show(placement_chart(now.run, before))
            shown = [self.growth, self.placement, self._expiry(tab)]
        elif tab == "risk":
            self.page.show(pages.risk_caption(now))
            shown = [self._expiry(tab), self.page]
        elif tab == "keys":
            self.page.show(keys_page(now, pinned, self._key_order))
        elif tab == "payers":
            self.page.show(pages.payers_page(now.run, before))
        elif tab == "advice":
            advice = self.advice_for(state.plan)
            searching = banner("Searching for a better design…")
            self.page.show(pages.advice_page(advice, state.plan) if advice else searching)
        elif tab == "assumptions":
            self.page.show(pages.assumptions_page(now))
        else:
            shown = [self._stepper(state)]
        self.body.children = shown
        self.headline.show(frame.headline(now, pinned))  # last, while the browser draws the charts
        deliver()

    def _expiry(self, tab: str) -> ipywidgets.Widget:
        now, pinned = self.now, self.pinned
        if now.is_complete:  # until then the last chances stay, faded, so that rows do not jump
            self._last_chances = now.chances
        before = pinned.chances if pinned and pinned.risk else None
        note = "Not sampled" if now.is_complete and not now.risk else now.why_no_risk
        at_risk = sum(risk.worst > 0 for risk in self._last_chances.values())
        rows = max(RISK_ROWS, at_risk + 1) if tab == "risk" else OVERVIEW_ROWS
        figure = expiry_chart(now.run, self._last_chances, before, rows=rows, note=note)
        self.expiry.show(figure)
        return self.expiry

    def _stepper(self, state: State) -> ipywidgets.Widget:
        """It stays at its step until the run, or the step asked for, is another."""
        if self._steps_of != (self.now.run, state.at):
            if self.stepper:
                close(self.stepper)
            self.stepper = stepper = step(self.now.run)
            if state.at is not None:
                with suppress(InputError):  # a later design may be free of that trouble
                    stepper.go(state.at)
            self._steps_of = (self.now.run, state.at)
        return self.stepper
