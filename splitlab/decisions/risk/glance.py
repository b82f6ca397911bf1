"""A quick estimate of risk, which gives up rather than keep a dashboard waiting."""

import time
from collections.abc import Callable

from splitlab.decisions.replay.recording import MAX_CALLS
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk.result import Risk
from splitlab.simulation.plan import Plan

SAMPLES = 1_000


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

    if plan.parameters.calls() > MAX_CALLS:
        return None
    try:
        own = plan.but({"scenario": plan.scenario.name})
        return Risk(own, Timing(), SAMPLES, seed=1, priced=False, poll=poll)
    except _GivenUp:
        return None
