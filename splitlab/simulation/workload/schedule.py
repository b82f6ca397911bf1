"""When each of a workload's calls is made, and by whom."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count, product
from math import ceil, prod
from typing import NamedTuple

from splitlab.errors import InputError
from splitlab.protocol.network import Network
from splitlab.simulation.scenario import ANY_TIME, MAX_CALLS, Story, Wait, too_many_calls
from splitlab.simulation.workload.model import ADMIN, WorkloadModel
from splitlab.simulation.workload.parameters import WorkloadParameters
from splitlab.simulation.workload.steps import Term
from splitlab.simulation.workload.uses import Use
from splitlab.units import DAY

MAX_TOUCHES = 20_000_000
MAX_TOUCHES_IN_A_CALL = 100_000  # hundreds of times what a transaction may touch
MAX_ENTRIES = 3_000_000


class Due(NamedTuple):
    second: int
    position: int  # of the call in the file
    round: int
    series: int
    members: tuple[int, ...]


def workload(model: WorkloadModel, parameters: WorkloadParameters) -> Story:
    """The calls that the layout's workload describes."""
    _refuse_if_huge(parameters)
    model.follow(parameters)
    network, uses = model.env.network, list(parameters.workload.uses.values())
    waits = [_wait(use, network) for use in uses]
    known = (*parameters.workload.counts, "round", "day")
    named = [[name for name in known if name in use.chosen] for use in uses]
    now, last_wait = 0, None
    for due in sorted(_schedule(parameters, network)):
        use, wait = uses[due.position], waits[due.position]
        if due.second != now or wait != last_wait:
            yield Wait(due.second - now, wait.slack, wait.open)
            now, last_wait = due.second, wait
        numbers = _numbers(use, due, named[due.position], parameters)
        by = use.table.by
        caller = ADMIN if by == "admin" else model.member(by, numbers[by])
        with model.env.simulating() if use.table.view else nullcontext():
            model.transact(use, caller.address, numbers)
    if (rest := round(parameters.value("days") * DAY) - now) > 0:
        yield Wait(rest, ANY_TIME)


def _wait(use: Use, network: Network) -> Wait:
    """No rule of a workload looks at the clock, so its calls stay valid however late they are."""
    slack = use.table.slack
    seconds = round(slack.to("second", network.ledger_seconds)) if slack else ANY_TIME
    return Wait(0, seconds, use.table.open)


def _schedule(parameters: WorkloadParameters, network: Network) -> Iterator[Due]:
    uses, end = parameters.workload.uses, parameters.value("days") * DAY
    finished: dict[str, dict[tuple[int, ...], float]] = {}
    made = count(1)
    for position, use in enumerate(uses.values()):
        wait, over, every, times = parameters.timing(use, network)
        each, earlier = use.table.each, uses.get(use.table.after or "")
        shared = [name for name in each if earlier and name in earlier.table.each]
        ready: dict[tuple[int, ...], float] = {}
        if earlier:
            for members, second in finished[earlier.name].items():
                own = _of(shared, earlier, members)
                ready[own] = max(ready.get(own, 0), second)
        sizes = [parameters.value(name) for name in each]
        spread = [size for name, size in zip(each, sizes, strict=True) if name not in shared]
        # Series that follow the same call are spread among themselves, if there are several.
        started: dict[tuple[int, ...], int] = {}
        finished[use.name] = {}
        for series, members in enumerate(product(*map(range, sizes))):
            own = _of(shared, use, members)
            started[own] = started.get(own, -1) + 1
            share = started[own] / prod(spread) if spread else series / prod(sizes)
            start = ready.get(own, 0) + wait + over * share
            for round_ in count() if times is None else range(times):
                second = start + round_ * every
                if times is None and second >= end:
                    break
                if next(made) > MAX_CALLS:  # the estimate took ledgers for 5 s long
                    raise too_many_calls(MAX_CALLS + 1)
                finished[use.name][members] = second
                yield Due(int(second + 1e-6), position, round_, series, members)


def _of(names: list[str], use: Use, members: tuple[int, ...]) -> tuple[int, ...]:
    return tuple([members[use.table.each.index(name)] for name in names])


def _numbers(
    use: Use, due: Due, others: list[str], parameters: WorkloadParameters
) -> dict[str, int]:
    numbers = dict(zip(use.table.each, due.members, strict=True))
    turn = due.series if numbers else due.round
    for name in others:
        clock = {"round": due.round, "day": due.second // DAY}
        numbers[name] = clock[name] if name in clock else turn % parameters.value(name)
    return numbers


def _refuse_if_huge(parameters: WorkloadParameters) -> None:
    touches, entries = 0, Counter[str]()
    for use in parameters.workload.uses.values():
        if not (calls := parameters.calls_of(use)):
            continue
        in_a_call = sum(_repeats(terms, parameters) for terms in use.terms)
        _at_most(MAX_TOUCHES_IN_A_CALL, in_a_call, f"one call of {use.name} would make", "accesses")
        touches += calls * in_a_call
        for step in use.steps:
            names = [term.name for term in step.arguments if term.name not in ("admin", "contract")]
            possible = prod(parameters.value(name) or calls for name in names)
            reached = min(calls * _repeats(step.arguments, parameters), possible)
            entries[step.key.name] = max(entries[step.key.name], reached)
    _at_most(MAX_TOUCHES, touches, "this run would make", "accesses")
    _at_most(MAX_ENTRIES, entries.total(), "this run would touch", "entries")


def _repeats(terms: tuple[Term, ...], parameters: WorkloadParameters) -> int:
    """How many times one call takes a step: once for each combination of its `all` terms."""
    return prod(ceil(parameters.value(t.name) / t.page) for t in terms if t.which == "all")


def _at_most(limit: int, amount: int, what: str, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{what} about {amount:,} {unit}; the limit is {limit:,}")
