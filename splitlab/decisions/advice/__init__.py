"""Which tiers and TTLs to change.

`search` takes `edits` from the rules in `tiers` and `policies`, and keeps those that `confirm`
finds harmless. `result` presents them, with `frames`, `wording`, `rust` and `charts`.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.advice.result import Advice
from splitlab.decisions.advice.search import Search
from splitlab.decisions.replay.chance import Z, interval
from splitlab.decisions.replay.timing import USUAL, Sampling
from splitlab.errors import InputError
from splitlab.layout.schema import Ledgers, Table
from splitlab.ledger.records import Extension
from splitlab.protocol.network import Network
from splitlab.simulation.plan import no_cycle_collection
from splitlab.simulation.settings import IN_LEDGERS, as_number, take
from splitlab.units import counted

BOUND, SAMPLES, MAX_SAMPLES = 0.05, 1_000, 100_000


class Goal(Sampling):
    samples: int = SAMPLES
    bound: Annotated[float, Field(le=1)] = BOUND
    policies: Annotated[list[tuple[Any, Any]], Field(min_length=1, max_length=200)] | None = None


class _Policy(Table):
    threshold: Ledgers
    extend_to: Ledgers


def advise(
    contract: Subject,
    /,
    *,
    bound: float = BOUND,
    policies: Sequence[tuple[int | str, int | str]] | None = None,
    samples: int = SAMPLES,
    seed: int = USUAL.seed,
    gaps: str = USUAL.gaps,
    late_days: float = USUAL.late_days,
    dormancy: float = USUAL.dormancy,
    dormant_days: float = USUAL.dormant_days,
    ledger_seconds: float | None = None,
    poll: Callable[[], object] = lambda: None,
    **settings: Any,
) -> Advice:
    """The fewest changes of tier and TTL that remove a design's faults, then any large savings.

    `bound` is the highest chance of restoration allowed to any one key, and `policies` are the
    (threshold, extend_to) pairs to choose from. `poll` is called often, and may raise to abandon
    the work. The other keywords are those of `risk`.
    """
    goal = take(Goal, dict(locals()))  # the keywords above that are its fields
    _check(goal)
    if not callable(poll):
        raise InputError(f"poll: give a function of no arguments, not {poll!r:.60}")
    plan = replayable_plan(contract, settings | goal.network_settings, advise)
    plan.layout.require_fully_read()
    choices = [_extension(pair, plan.network) for pair in goal.policies or ()]
    with no_cycle_collection():
        return Advice(Search(plan, goal, goal.bound, choices, poll))


def _check(goal: Goal) -> None:
    bound, samples = goal.bound, goal.samples
    if bound <= 0:
        raise InputError(
            f"bound: choose a chance above 0, such as 0.05, not {bound:g}; no policy rules"
            " restoration out, as any silence longer than the maximum TTL archives an entry"
        )
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples: choose from 1 to {MAX_SAMPLES:,}, not {samples:,}")
    if interval(0, samples)[1] > bound:
        raise InputError(
            f"bound: {counted(samples, 'sample')} cannot show a chance as low as {bound:g};"
            f" that takes {np.ceil(Z**2 * (1 - bound) / bound):,.0f} samples"
        )


def _extension(pair: tuple[Any, Any], network: Network) -> Extension:
    """From a pair as it was typed, such as ("30d", "518,400")."""
    typed = zip(IN_LEDGERS, pair, strict=True)
    try:
        policy = take(_Policy, {n: as_number(n, each, network.ledger_seconds) for n, each in typed})
    except InputError as error:
        raise InputError(f"policies: {error}") from None
    threshold, extend_to = policy.threshold, policy.extend_to
    if threshold > extend_to:
        raise InputError(f"policies: threshold {threshold:,} is above extend_to {extend_to:,}")
    return Extension(threshold, extend_to)
