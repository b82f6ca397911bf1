"""The cheapest tier and TTL policy for each key that meets a bound on its risk.

`safety` rules places out, `trials` prices the rest, `instance` prices sets of keys sharing the
instance, `search` chooses, and `advice` confirms and explains the choice.
"""

from typing import Annotated, Any

from pydantic import Field

from splitlab.analysis.subjects import Subject
from splitlab.decisions.advice.result import Advice
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk import Sampled, _timed
from splitlab.errors import InputError
from splitlab.layout.schema import Ledgers, Table
from splitlab.ledger.records import Extension
from splitlab.simulation.plan import take

ADVICE_SAMPLES = 1_000


class Bounded(Table):
    bound: float = 0.05
    policies: (
        Annotated[list[tuple[Ledgers, Ledgers]], Field(min_length=1, max_length=200)] | None
    ) = None


def advise(contract: Subject, /, **settings: Any) -> Advice:
    """The cheapest tier and TTL policy for each key whose chance of restoration is within `bound`.

    It takes what `risk` does, and `policies`: the (threshold, extend_to) pairs to choose from.
    """
    if settings.get("samples") is None:
        settings["samples"] = ADVICE_SAMPLES
    sampled, timing = take(Sampled, settings), take(Timing, settings)
    goal = take(Bounded, settings)
    policies = [Extension(*pair) for pair in goal.policies or ()]
    for threshold, extend_to in policies:
        if threshold > extend_to:
            raise InputError(f"policies: threshold {threshold:,} is above extend_to {extend_to:,}")
    plan = _timed(contract, sampled, settings)
    return Advice(plan, timing, goal.bound, sampled.samples, sampled.seed, policies)
