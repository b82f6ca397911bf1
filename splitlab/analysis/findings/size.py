"""Rules about size: growth without bound, and limits reached or near."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import mode
from typing import NamedTuple

import numpy as np

from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import Finding
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.analysis.troubles import failure_sentence
from splitlab.layout import types
from splitlab.layout.layout import Key
from splitlab.layout.types import is_choice, is_open_ended, parts
from splitlab.ledger.records import RESTORE, WRITE, Call, Family
from splitlab.ledger.trace import Ints
from splitlab.protocol import sizes
from splitlab.protocol.limits import LIMITS, allowed

NEAR = 0.8
MOST_NAMED = 3
LEAST_STEPS = 3  # fewer rises than this are no trend
ENTRY_SIZE, KEY_SIZE = LIMITS[:2]
RESTORE_CODE_APART = (
    "Extend the instance and the code before they are archived, or restore the code in a"
    " transaction of its own."
)


class Growth(NamedTuple):
    family: Family
    last: int  # the span of the latest rise
    usual_call: str
    steps: int
    step_bytes: float


def unbounded_growth(run: Evidence) -> Iterator[Finding]:
    growing = [
        growth
        for family, own in run.families("data", "instance key")
        if (key := run.layout.keys.get(family.name)) and (growth := _growth(run, family, key, own))
    ]
    added: dict[int, float] = defaultdict(float)  # bytes, by ledger entry
    for growth in growing:
        added[run.spans.holder[growth.last]] += growth.steps * growth.step_bytes
    limit = run.network.contract_data_entry_size_bytes
    for family, last, usual_call, steps, step_bytes in growing:
        if family.tier == "instance":
            what, whole, instance = family.name, "the instance", run.spans.holder[last]
            size = int(run.spans.size[run.spans.entry == instance].max())
            pace = added[instance] / steps
        else:
            what, whole = run.name_of(last), "the entry"
            size, pace = int(run.spans.size[last]), step_bytes
        room = max(int((limit - size) // pace), 0)
        shared = ", with the other keys that grow there," if pace > step_bytes + 0.5 else ""
        yield Finding(
            "unbounded-growth",
            family.name,
            f"{what} grows by {step_bytes:,.0f} B at a time in {usual_call}, and {whole} reaches"
            f" {size:,} B. At that pace{shared} the limit of {limit:,} B leaves room for"
            f" {room:,} more, {steps + room:,} in all.",
            run.call_of(last).index,
            rank=(room, -step_bytes),
        )


def _growth(run: Evidence, family: Family, key: Key, own: Ints) -> Growth | None:
    """How the family's largest entry, or its share of the instance, keeps getting larger."""
    spans = run.spans
    inner = list(parts(key.type))
    has_many = not all(is_choice(argument.type) for argument in key.shape.arguments)
    piles_up = has_many and family.tier == "instance"
    if piles_up:  # in the instance where the family is touched most
        own = own[spans.holder[own] == np.bincount(spans.holder[own]).argmax()]
    else:
        is_paged = any(argument.name == "page" for argument in key.shape.arguments)
        if is_paged or not any(map(is_open_ended, inner)):
            return None
        own = own[spans.entry[own] == spans.entry[own[spans.size[own].argmax()]]]
    own = own[np.argsort(spans.row[own])]
    change = spans.size[own] - run.trace.old_size[spans.row[own]]
    size = change.cumsum() if piles_up else spans.size[own]
    rises = np.flatnonzero(change > 0)
    peaks = rises[size[rises] > np.maximum.accumulate(np.append(0, size))[rises]]
    if len(peaks) < LEAST_STEPS or peaks[-1] != rises[-1]:
        return None
    # A list that the same call rewrites without growing it has met its cap. A map may not have.
    name, later = run.call_of(own[rises[-1]]).name, own[rises[-1] + 1 :]
    may_cap = not piles_up and not any(isinstance(part, types.MapOf) for part in inner)
    if may_cap and any(run.call_of(s).name == name for s in later[run.ops[later] & WRITE > 0]):
        return None
    step = float(size[peaks[-1]] - size[peaks[0]]) / (len(peaks) - 1)
    # An entry that was created empty did not gain an item then.
    empty = 0 if piles_up else size[peaks[0]] <= _empty_size(run, key, own[0])
    usual_call = mode(run.call_of(span).name for span in own[peaks])
    return Growth(family, int(own[peaks[-1]]), usual_call, len(peaks) - int(empty), step)


def _empty_size(run: Evidence, key: Key, span: int) -> int:
    overhead = 0 if run.entry_of(span).family.tier == "instance" else sizes.DATA_ENTRY
    return overhead + run.entry_of(span).key_size + key.type.size(key.type.default)


def limits(run: Evidence) -> Iterator[Finding]:
    calls, most = run.trace.calls, allowed(run.network)
    failures: dict[str, list[Call]] = {}
    for call in calls:
        if call.error in LIMIT_ERRORS:
            failures.setdefault(at_fault(run, call, call.error), []).append(call)
    for subject, (first, *rest) in failures.items():
        yield Finding(
            "limit-reached",
            subject,
            failure_sentence(run.trace, first)
            + (f" {len(rest) + 1:,} calls fail this way." if rest else "")
            + _instance_contents(run, first),
            first.index,
            fix=RESTORE_CODE_APART if _fails_for_restoring_code(run, first) else "",
        )
    usages = {call.usage: call for call in reversed(calls) if call.ok}
    shares = np.array(list(usages)) / most
    called, reported = list(usages.values()), set(failures)
    for row, column in sorted(np.argwhere(shares >= NEAR), key=lambda at: -shares[*at]):
        call, limit = called[row], LIMITS[column]
        subject = at_fault(run, call, limit.setting)
        if subject in reported or (limit is KEY_SIZE and not _key_can_grow(run, subject)):
            continue
        reported.add(subject)
        yield Finding(
            "limit-near",
            subject,
            f"On {run.day(call.ledger)} {call.name} uses {shares[row, column]:.0%} of the limit on"
            f" {limit.label}: {call.usage[column]:,} of {most[column]:,} {limit.unit}.",
            call.index,
        )


def _fails_for_restoring_code(run: Evidence, call: Call) -> bool:
    """Whether the call's writes would fit, but for the archived code that it has to restore."""
    trace, rows = run.trace, run.trace.rows(call)
    restored = (row for row in rows if trace.ops[row] & RESTORE)
    code = sum(trace.size[r] for r in restored if trace.families[trace.family[r]].kind == "code")
    fits_without = call.usage.write_bytes - code <= run.network.tx_max_write_bytes
    return call.error == "tx_max_write_bytes" and bool(fits_without)


def _instance_contents(run: Evidence, call: Call) -> str:
    """If the call overfilled an instance, that instance's largest families before the call."""
    if call.error != ENTRY_SIZE.setting:
        return ""
    instance = run.trace.entry[_largest_row(run, call)]
    held: Counter[str] = Counter()
    for family, own in run.families("instance key"):
        earlier = own[(run.call[own] < call.index) & (run.spans.holder[own] == instance)]
        change = run.spans.size[earlier] - run.trace.old_size[run.spans.row[earlier]]
        held[family.name] = int(change.sum())
    largest = [f"{name} ({size:,} B)" for name, size in (+held).most_common(MOST_NAMED)]
    return f" Its largest keys by then: {', '.join(largest)}." if largest else ""


def at_fault(run: Evidence, call: Call, setting: str) -> str:
    """The family at fault, or the call if the limit is on the whole transaction."""
    trace, rows = run.trace, run.trace.rows(call)
    if setting == ENTRY_SIZE.setting:
        row = _largest_row(run, call)
    elif setting == KEY_SIZE.setting:
        row = max(rows, key=lambda row: trace.entries[trace.entry[row]].key_size)
    else:
        return call.name
    return str(trace.families[trace.family[row]].name)


def _largest_row(run: Evidence, call: Call) -> int:
    return next(
        row for row in run.trace.rows(call) if run.trace.size[row] == call.usage.entry_bytes
    )


def _key_can_grow(run: Evidence, name: str) -> bool:
    arguments = run.layout.keys[name].shape.arguments if name in run.layout.keys else ()
    return any(is_open_ended(part) for each in arguments for part in parts(each.type))
