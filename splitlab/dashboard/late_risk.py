"""A dashboard's chance of restoration and loss, worked out once its controls have come to rest."""

from threading import Timer

import ipywidgets

from splitlab.decisions.risk.charts import chances
from splitlab.decisions.risk.glance import glance
from splitlab.simulation.plan import Plan
from splitlab.views.html import banner, tag
from splitlab.views.live import Chart, explain

REST_SECONDS = 0.6
BUDGET_SECONDS = 5
TITLE = "<b>Expiry risk</b>, when people are late. "


class LateRisk(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self) -> None:
        self.text, self.chart = ipywidgets.HTML(), Chart()
        self.timer: Timer | None = None
        super().__init__([self.text, self.chart])

    def abandon(self) -> None:
        """Stop any estimate under way, so that it cannot slow the next run."""
        if self.timer:
            self.timer.cancel()

    def clear(self, text: str = "") -> None:
        self.chart.show(None)
        self.text.value = text

    def follow(self, plan: Plan) -> None:
        self.abandon()
        self.clear(f"{TITLE}Sampling…")
        timer = self.timer = Timer(REST_SECONDS, lambda: self._estimate(plan, timer))
        timer.daemon = True
        timer.start()

    def _estimate(self, plan: Plan, timer: Timer) -> None:
        figure, text = (
            None,
            f"{TITLE}This run is too large to sample here: use <code>sl.risk</code>.",
        )
        try:
            if risk := glance(plan, seconds=BUDGET_SECONDS, abandoned=timer.finished.is_set):
                assumed = tag(
                    "div", f"Assumed: {' '.join(risk.timing.sentences())}", "splitlab-note"
                )
                figure, text = chances(risk.families), TITLE + tag("span", risk.headline) + assumed
        except Exception as error:  # in this thread, it would reach nobody
            text = banner(explain(error), "error")
        if not timer.finished.is_set():
            self.text.value = text
            self.chart.show(figure)
