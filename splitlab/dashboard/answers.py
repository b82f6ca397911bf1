"""What is known so far about one plan: its run at once, and its risk a little later."""

from collections.abc import Callable
from dataclasses import dataclass, field

from splitlab.analysis.charts.expiry import FamilyRisk
from splitlab.analysis.run import Run
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.decisions.risk import quick_risk
from splitlab.decisions.risk.result import Risk
from splitlab.views.live import explain

SAMPLING = "Sampling…"
OVER_A_LIMIT = "Not sampled: calls pass a limit"
TOO_LARGE = "Too large here: use sl.risk"


@dataclass
class Answers:
    run: Run
    risk: Risk | None = None
    chances: dict[str, FamilyRisk] = field(default_factory=dict)
    why_no_risk: str = SAMPLING

    @property
    def is_complete(self) -> bool:
        return self.why_no_risk != SAMPLING

    def sample_risk(self, poll: Callable[[], object]) -> None:
        if any(call.error in LIMIT_ERRORS for call in self.run.trace.calls):
            self.why_no_risk = (
                OVER_A_LIMIT  # sampling ignores limits, so it would tell of another run
            )
            return
        try:
            risk = quick_risk(self.run.plan, poll)
        except Exception as error:  # the run still stands
            self.why_no_risk = explain(error)
            return
        if risk:
            own = risk.families[risk.families["kind"] != "instance key"]
            columns = own[["name", "restored", "lost", "restoration_fee"]].fillna(0)
            self.chances = {name: FamilyRisk(*rest) for name, *rest in columns.to_numpy().tolist()}
        self.risk, self.why_no_risk = risk, "" if risk else TOO_LARGE
