"""The few numbers about a design that decide whether it should change."""

from collections import defaultdict

from splitlab.decisions.advice.edits import CODE, INSTANCE
from splitlab.decisions.risk.result import Risk

WORTHWHILE = 0.05  # the least share of the data's cost that an optional change must save


def chances(risk: Risk, event: str) -> dict[str, float]:
    """By family, the share of lifecycles in which it is restored, lost or missed."""
    return defaultdict(float, zip(risk.families["name"], risk.families[event], strict=True))


def code_cost(risk: Risk) -> float:
    """Of every contract, as a compiled scenario can deploy several."""
    return float(risk.families["fee"][risk.families["kind"] == "code"].sum())


def data_cost(risk: Risk) -> float:
    """A lifecycle's mean rent, restorations and writes, for everything but the code."""
    return sum(risk.fees.values()) - code_cost(risk)


def least_saving(risk: Risk) -> float:
    return max(WORTHWHILE * data_cost(risk), 1)


def is_costly(name: str, risk: Risk) -> bool:
    """Whether it costs so much that a change to it could be worthwhile."""
    return cost_of(name, risk) >= least_saving(risk)


def cost_of(name: str, risk: Risk) -> float:
    """The instance's cost includes the code's, as they are extended together."""
    return risk.fees.get(name, 0) + (risk.fees.get(CODE, 0) if name == INSTANCE else 0)
