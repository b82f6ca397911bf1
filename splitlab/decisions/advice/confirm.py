"""Full runs on the exact ledger, to see that a changed design breaks nothing that worked."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from splitlab.analysis.run import Run
from splitlab.decisions.risk.result import Risk
from splitlab.ledger.records import Call, Entry
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.simulation.workload.uses import MAX_LENGTH

SLOWER = 3
LONGER_TEXT = 100


class Case(NamedTuple):
    """A scenario on one timing. `ledgers` has the ledger of each of its moments."""

    name: str
    settings: dict[str, Any]
    ledgers: list[int]
    sample: int | None = None

    def run(self, plan: Plan, poll: Callable[[], object] = lambda: None) -> Run:
        plan = plan.but(self.settings)
        return Run(plan, plan.play(self.ledgers, poll=poll).trace)


class Harm(NamedTuple):
    """A call that fails, or an entry that is lost, only with the changes."""

    case: Case
    victim: Call | Entry


AS_PLANNED = "as planned"
SLOW = f"with every wait {SLOWER} times as long"
WORDY = f"with every string {LONGER_TEXT} times as long"


def cases(risk: Risk) -> Iterator[Case]:
    """Each scenario as planned, on its worst sampled timing, slowed down, and with long strings."""
    first_sample = 0
    for part, (recording, count) in enumerate(risk.parts):
        scenario, clock = {"scenario": recording.plan.scenario.name}, recording.clock
        own = risk.samples.iloc[first_sample : first_sample + count]
        worst = int(own.sort_values(["lost", "restored", "fee"], ascending=False).index[0])
        sampled = clock.sample(worst - first_sample, count, [risk.seed, part])
        start, planned = clock.planned[0], clock.planned.tolist()
        yield Case(AS_PLANNED, scenario, planned)
        yield Case("on the worst sampled timing", scenario, sampled.tolist(), worst)
        yield Case(SLOW, scenario, (start + SLOWER * (clock.planned - start)).tolist())
        if length := getattr(risk.plan.parameters, "text_bytes", 0):
            longer = {"text_bytes": min(LONGER_TEXT * length, MAX_LENGTH)}
            yield Case(WORDY, scenario | longer, planned)
        first_sample += count


def harm(case: Case, changed: Run, original: Plan) -> Harm | None:
    """The first thing that goes wrong in a run of the changed design, and not in the original."""
    if not (victims := _victims(changed)):
        return None
    known = _victims(case.run(original))
    return next((Harm(case, each) for name, each in victims.items() if name not in known), None)


def _victims(run: Run) -> dict[tuple[Any, ...], Call | Entry]:
    return {**failed_calls(run.trace), **_lost(run)}


def failed_calls(trace: Trace) -> dict[tuple[Any, ...], Call]:
    """Each by a name that stays the same when another design makes more or fewer calls."""
    made: Counter[tuple[Any, ...]] = Counter()
    failed = {}
    for call in trace.calls:
        identity = call.moment, call.name, call.caller
        made[identity] += 1
        if not call.ok:
            failed[*identity, made[identity]] = call
    return failed


def _lost(run: Run) -> dict[tuple[Any, ...], Entry]:
    spans = run.spans
    entries = (run.trace.entries[id] for id in spans.entry[spans.lost | spans.lost_later])
    return {(entry.family.name, entry.key): entry for entry in entries}
