"""The few numbers about a design that decide whether a change is worth its trouble."""

from splitlab.decisions.advice.edits import CODE, INSTANCE
from splitlab.decisions.risk.result import Risk

WORTHWHILE = 0.05  # the least share of the data's cost that an optional change must save


def least_saving(risk: Risk) -> float:
    return max(WORTHWHILE * risk.data_fee, 1)


def is_costly(name: str, risk: Risk) -> bool:
    """Whether it costs so much that a change to it could be worthwhile."""
    return cost_of(name, risk) >= least_saving(risk)


def cost_of(name: str, risk: Risk) -> float:
    """The instance's cost includes the code's, as they are extended together."""
    return risk.fees.get(name, 0) + (risk.fees.get(CODE, 0) if name == INSTANCE else 0)
