"""What is known so far about one plan: its run at once, and its risk a little later."""

from collections.abc import Callable
from dataclasses import dataclass, field

from splitlab.analysis.charts.expiry import FamilyRisk
from splitlab.analysis.run import Run
from splitlab.decisions.risk import quick_risk
from splitlab.decisions.risk.result import Risk
from splitlab.views.live import explain

SAMPLING = "Sampling…"
TOO_LARGE = "Too many calls to sample"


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
