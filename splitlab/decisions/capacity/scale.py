"""A plan at other values of one of its counts."""

from bisect import bisect_right

from splitlab.errors import InputError, unknown
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan

UNLIMITED = 10**9


def counts(plan: Plan) -> list[str]:
    """The parameters that are whole numbers, in the contract's order."""
    fields = type(plan.parameters).model_fields
    return [name for name in fields if type(getattr(plan.parameters, name)) is int]


class Scale:
    def __init__(self, plan: Plan, name: str) -> None:
        if name not in counts(plan):
            if not counts(plan):
                raise InputError(f"this contract has no count to grow, so not {name!r}")
            raise unknown("count", name, counts(plan))
        self.plan, self.name = plan, name
        self.value: int = getattr(plan.parameters, name)
        rules = type(plan.parameters).model_fields[name].metadata
        self.least = int(max((rule.ge for rule in rules if hasattr(rule, "ge")), default=1))
        self.most = int(min((rule.le for rule in rules if hasattr(rule, "le")), default=UNLIMITED))
        self._calls_each = 0.0  # as seen, for a contract that gives no estimate

    def calls(self, value: int) -> int:
        declared = self.plan.parameters.model_copy(update={self.name: value}).calls()
        return declared or round(self._calls_each * value)

    def largest(self, calls: int) -> int:
        """The most that can be run within that many calls."""
        values = range(self.least, self.most + 1)
        return values[max(bisect_right(values, calls, key=self.calls) - 1, 0)]

    def trace(self, value: int) -> Trace:
        """With limits off, so that it shows by how much one is passed."""
        trace = self.plan.but({self.name: value}).play(limits=False).trace
        self._calls_each = len(trace.calls) / max(value, 1)
        return trace
