"""Full runs on the exact ledger, to see that a changed design breaks nothing that worked."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from splitlab.analysis.run import Run
from splitlab.decisions.advice.edits import Edit, Identity, settings_of
from splitlab.decisions.replay.recording import run_in_full
from splitlab.decisions.risk.lifecycles import worst_of
from splitlab.decisions.risk.result import Risk
from splitlab.ledger.records import GONE, Call, Entry
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.simulation.workload.uses import MAX_LENGTH

SLOWER = 3
LONGER_TEXT = 100
AS_PLANNED = "as planned"
SLOW = f"with every wait {SLOWER} times as long"
WORDY = f"with every string {LONGER_TEXT} times as long"


class Case(NamedTuple):
    """A scenario on one timing. `ledgers` has the ledger of each of its moments."""

    name: str
    settings: dict[str, Any]
    ledgers: list[int]
    sample: int | None = None

    def run(self, plan: Plan, poll: Callable[[], object]) -> Run:
        return run_in_full(plan.but(self.settings), self.ledgers, poll)


class Harm(NamedTuple):
    """A call that fails, or an entry that is lost, only with the changes."""

    case: Case
    victim: Call | Entry


# The harm that each edit did, or `None` if it only fell short of its purpose.
Withdrawn = dict[Identity, Harm | None]
Name = tuple[Any, ...]  # of a call or an entry; it is the same in the runs of any two designs


def cases(risk: Risk) -> Iterator[Case]:
    """Each scenario as planned, on its worst sampled timing, slowed down, and with long strings."""
    first_sample = 0
    for recording, count in risk.parts:
        scenario, clock = {"scenario": recording.plan.scenario.name}, recording.clock
        worst = worst_of(risk.samples.iloc[first_sample : first_sample + count])
        _, sampled = risk.timing_of(worst)
        start, planned = clock.planned[0], clock.planned.tolist()
        yield Case(AS_PLANNED, scenario, planned)
        yield Case("on the worst sampled timing", scenario, sampled.tolist(), worst)
        yield Case(SLOW, scenario, (start + SLOWER * (clock.planned - start)).tolist())
        if length := getattr(risk.plan.parameters, "text_bytes", 0):
            longer = {"text_bytes": min(LONGER_TEXT * length, MAX_LENGTH)}
            yield Case(WORDY, scenario | longer, planned)
        first_sample += count


def harmful_edits(
    case: Case, changed: Run, original: Plan, edits: list[Edit], poll: Callable[[], object]
) -> Withdrawn:
    """The edits to withdraw, so that nothing goes wrong in the case that did not before."""
    if not (edits and _victims(changed)):
        return {}
    before = case.run(original, poll)
    known, found_gone = _victims(before), _found_gone(before.trace)

    def new_victims(run: Run) -> dict[Name, Call | Entry]:
        return {name: each for name, each in _victims(run).items() if name not in known}

    @cache
    def victims_of(some: tuple[Edit, ...]) -> dict[Name, Call | Entry]:
        return new_victims(case.run(original.but(settings_of(some)), poll))

    harms: Withdrawn = {}
    kept = tuple(edit for edit in edits if not edit.comes_with_another)
    while kept and (victims := new_victims(changed)):
        blamed = _evident_causes(victims, changed.trace, found_gone, kept)
        if not blamed:  # so find the edit with which the harm begins, as they are applied in turn
            prefixes = [kept[:count] for count in range(1, len(kept))]
            first = bisect_left(prefixes, True, key=lambda some: bool(victims_of(some)))
            victims = victims_of(prefixes[first]) if prefixes[first:] else victims
            blamed = {kept[first].identity: next(iter(victims.values()))}
        harms |= {identity: Harm(case, victim) for identity, victim in blamed.items()}
        kept = tuple(edit for edit in kept if edit.identity not in blamed)
        changed = case.run(original.but(settings_of(kept)), poll)
    return harms


def failed_calls(trace: Trace) -> dict[Name, Call]:
    if all(call.ok for call in trace.calls):
        return {}
    return {name: call for name, call in _named_calls(trace) if not call.ok}


def _evident_causes(
    victims: dict[Name, Call | Entry], trace: Trace, found_gone: set[Name], edits: tuple[Edit, ...]
) -> dict[Identity, Call | Entry]:
    """An entry is lost because its key became temporary, or a call stops at one that used to
    have expired by then."""
    by_name, causes = {edit.name: edit for edit in edits}, {}
    for name, victim in reversed(victims.items()):  # so that an edit's first victim is kept
        if isinstance(victim, Entry):
            edit = by_name.get(victim.family.name)
            is_evident = edit and edit.moves_to == "temporary"
        else:
            family = trace.families[trace.family[trace.rows(victim).stop - 1]].name
            edit, is_evident = by_name.get(family), (name, family) in found_gone
        if edit and is_evident:
            causes[edit.identity] = victim
    return causes


def _victims(run: Run) -> dict[Name, Call | Entry]:
    spans = run.spans
    lost = (run.trace.entries[id] for id in spans.entry[spans.lost | spans.lost_later])
    return {**failed_calls(run.trace), **{(entry.family.name, entry.key): entry for entry in lost}}


def _found_gone(trace: Trace) -> set[Name]:
    """Each call, with each family of which it found an entry expired."""
    names = [name for name, _ in _named_calls(trace)]
    rows = np.flatnonzero(trace.ops & GONE)
    return {(names[trace.call[row]], trace.families[trace.family[row]].name) for row in rows}


def _named_calls(trace: Trace) -> Iterator[tuple[Name, Call]]:
    made: Counter[Name] = Counter()
    for call in trace.calls:
        alike = call.moment, call.name, call.caller
        made[alike] += 1
        yield (*alike, made[alike]), call
