"""Full runs on the exact ledger, to see that a changed design breaks nothing that worked."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import compress
from operator import gt
from typing import Any, NamedTuple

from splitlab.analysis.run import Run
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.decisions.advice.edits import Edit, Identity, settings_of
from splitlab.decisions.replay.recording import CallId, identified_calls, run_in_full
from splitlab.decisions.risk.lifecycles import worst_of
from splitlab.decisions.risk.result import Risk
from splitlab.ledger.records import Call, Entry
from splitlab.ledger.trace import Trace
from splitlab.protocol import limits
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

    def run(self, original: Plan, edits: Iterable[Edit], poll: Callable[[], object]) -> Run:
        return run_in_full(original.but(settings_of(edits) | self.settings), self.ledgers, poll)


class Harm(NamedTuple):
    """A call that fails, or an entry that is lost, only with the changes."""

    case: Case
    victim: Call | Entry


# The harm that each edit did, or `None` if it only fell short of its purpose.
Withdrawn = dict[Identity, Harm | None]
# Failed calls and lost entries, by names that stay the same in the runs of another design.
Victims = dict[tuple[Any, ...], Call | Entry]
Edits = tuple[Edit, ...]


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
    unchanged = case.run(original, (), poll)
    known, hidden = _victims(unchanged), _hidden_failures(case, unchanged, poll)

    def new_in(run: Run) -> Victims:
        return {
            name: victim
            for name, victim in _victims(run).items()
            if name not in known and (name, getattr(victim, "error", None)) not in hidden
        }

    @cache
    def victims_of(some: Edits) -> Victims:
        return new_in(case.run(original, some, poll))

    harms: Withdrawn = {}
    kept, victims = tuple(edit for edit in edits if not edit.comes_with_another), new_in(changed)
    while victims and kept:
        sole = {} if harms else _sole_causes(kept, victims, victims_of)
        blamed = sole or _first_cause(kept, victims_of)
        harms |= {edit.identity: Harm(case, victim) for edit, victim in blamed.items()}
        kept = tuple(edit for edit in kept if edit not in blamed)
        victims = victims_of(kept)
    return harms


def _hidden_failures(case: Case, run: Run, poll: Callable[[], object]) -> set[tuple[CallId, str]]:
    """The errors that the original's calls escape only because a limit fails earlier calls.

    An edit that lets those earlier calls through is not to blame for what follows from them.
    """
    if not any(call.error in LIMIT_ERRORS for call in run.trace.calls):
        return set()
    hidden, most = set(), limits.allowed(run.plan.network)
    for id, call in identified_calls(run.plan.play(case.ledgers, limits=False, poll=poll).trace):
        passed = compress(limits.LIMITS, map(gt, call.usage, most))
        hidden |= {(id, error) for error in (call.error, *(p.setting for p in passed)) if error}
    return hidden


def _sole_causes(
    edits: Edits, victims: Victims, victims_of: Callable[[Edits], Victims]
) -> dict[Edit, Call | Entry]:
    """Each edit that alone harms some victim, all found together in a few runs.

    For each bit of an edit's index, the edits with a 0 there are run, and then those with a 1. A
    victim with a single cause appears in just one run of each pair, which gives that bit.
    """

    def half(bit: int, value: int) -> Victims:
        return victims_of(tuple(e for index, e in enumerate(edits) if index >> bit & 1 == value))

    halves = [(half(bit, 0), half(bit, 1)) for bit in range((len(edits) - 1).bit_length())]
    causes: dict[Edit, Call | Entry] = {}
    for name, victim in victims.items():
        index = sum((name in ones) << bit for bit, (_, ones) in enumerate(halves))
        if index < len(edits) and all((name in zeros) != (name in ones) for zeros, ones in halves):
            causes.setdefault(edits[index], victim)
    return causes


def _first_cause(edits: Edits, victims_of: Callable[[Edits], Victims]) -> dict[Edit, Call | Entry]:
    """The edit with which the harm begins, as they are applied one by one."""
    last = bisect_left(range(1, len(edits)), True, key=lambda n: bool(victims_of(edits[:n])))
    return {edits[last]: next(iter(victims_of(edits[: last + 1]).values()))}


def _victims(run: Run) -> Victims:
    spans = run.spans
    lost = (run.trace.entries[id] for id in spans.entry[spans.lost | spans.lost_later])
    return failed_calls(run.trace) | {(entry.family.name, entry.key): entry for entry in lost}


def failed_calls(trace: Trace) -> Victims:
    return {id: call for id, call in identified_calls(trace) if not call.ok}
