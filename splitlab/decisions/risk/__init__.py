"""The chance of restoration and loss, and the spread of cost, over many timings."""

from collections.abc import Callable
from typing import Any

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.replay.recording import MAX_CALLS
from splitlab.decisions.replay.timing import USUAL, Sampling, Timing
from splitlab.decisions.risk.result import Risk
from splitlab.simulation.plan import Plan, no_cycle_collection
from splitlab.simulation.settings import take

QUICK_SAMPLES = 1_000
QUICK_RERUN_CALLS = 1_000


def risk(
    contract: Subject,
    /,
    *,
    samples: int = USUAL.samples,
    seed: int = USUAL.seed,
    gaps: str = USUAL.gaps,
    late_days: float = USUAL.late_days,
    dormancy: float = USUAL.dormancy,
    dormant_days: float = USUAL.dormant_days,
    ledger_seconds: float | None = None,
    **settings: Any,
) -> Risk:
    """Each family's chance of restoration and loss, and the spread of cost, over many timings.

    Calls are `late_days` late on average, and `gaps` names the distribution of delays and of open
    gaps. A share `dormancy` of lifecycles go quiet once, for `dormant_days` on average. The other
    keywords are a run's settings.
    """
    sampling = take(Sampling, dict(locals()))  # the keywords above that are its fields
    plan = replayable_plan(contract, settings | sampling.network_settings, risk)
    with no_cycle_collection():
        return Risk(plan, sampling, sampling.samples, sampling.seed)


def quick_risk(plan: Plan, poll: Callable[[], object] = lambda: None) -> Risk | None:
    """A rough estimate for the plan's own scenario, or None if that is too large to replay.

    `poll` is called every few milliseconds, and may raise to abandon the work.
    """
    if plan.parameters.calls() > MAX_CALLS:
        return None
    own = plan.but({"scenario": plan.scenario.name})
    return Risk(own, Timing(), QUICK_SAMPLES, seed=1, rerun_calls=QUICK_RERUN_CALLS, poll=poll)
