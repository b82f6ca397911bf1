"""A quick estimate of risk, which gives up rather than keep a dashboard waiting."""

import time
from collections.abc import Callable

from splitlab.decisions.risk import quick_risk
from splitlab.decisions.risk.result import Risk
from splitlab.simulation.plan import Plan


class _GivenUp(Exception):
    pass


def glance(
    plan: Plan, *, seconds: float = 1.0, abandoned: Callable[[], bool] = lambda: False
) -> Risk | None:
    """The chances for the plan's own scenario, without costs, for a dashboard.

    It gives up as soon as it is `abandoned`, or once it has used that much processor time.
    """
    deadline = time.thread_time() + seconds

    def poll() -> None:
        if abandoned() or time.thread_time() > deadline:
            raise _GivenUp

    try:
        return quick_risk(plan, poll)
    except _GivenUp:
        return None
