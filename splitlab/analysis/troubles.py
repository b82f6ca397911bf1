"""What goes wrong in a run, in sentences: failed calls, lost entries and restorations."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitlab.analysis.frames import name_of
from splitlab.analysis.guesses import FAILED_ON_EXPIRY, Guesses
from splitlab.analysis.spans import LIMIT_ERRORS, Spans
from splitlab.ledger.records import RESTORE, Call
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.units import counted, day_number, listed, xlm


@dataclass(frozen=True)
class Trouble:
    """All the trouble of one kind. `ledger`, `sentence` and `call` tell of its first time."""

    kind: Literal["failed", "lost", "restored"]
    ledger: int
    sentence: str
    call: int  # the one to open in the stepper
    overall: str  # one line on all of it
    is_guess: bool  # it rests on a guessed schedule or need


def troubles(spans: Spans, guesses: Guesses) -> tuple[Trouble, ...]:
    """Earliest first."""
    trace = spans.trace
    found = _failures(trace, guesses), _losses(spans, guesses), restorations(trace, guesses)
    return tuple(sorted(filter(None, found), key=lambda trouble: trouble.ledger))


def day_of(trace: Trace, ledger: int) -> str:
    return f"day {day_number(float(trace.day(ledger)))}"


def call_number(trace: Trace, call: Call) -> int:
    """Its place among the calls of the same name, from 1."""
    return sum(earlier.name == call.name for earlier in trace.calls[: call.index + 1])


def failure_sentence(trace: Trace, call: Call) -> str:
    number = call_number(trace, call)
    detail = f" ({call.detail})" if call.detail else ""
    why = call.detail if call.error in LIMIT_ERRORS else f"{call.error}{detail}"
    return f"On {day_of(trace, call.ledger)} {call.name} number {number:,} fails: {why}."


def times_lost(entries: Ints) -> str:
    """Given the entry of each loss. One that is written again can be lost again."""
    distinct, times = len(np.unique(entries)), len(entries)
    if distinct == 1:
        return f" It is lost {times:,} times in all." if times > 1 else ""
    again = f", {times:,} times" if times > distinct else ""
    return f" {distinct:,} entries are lost{again} in all."


def _failures(trace: Trace, guesses: Guesses) -> Trouble | None:
    if not (failed := [call for call in trace.calls if call.error]):
        return None
    first, names = failed[0], dict.fromkeys(call.name for call in failed)
    in_all = f" {len(failed):,} calls fail in all." if failed[1:] else ""
    overall = (
        f"{counted(len(failed), 'call')} of {listed(names, 3)} {'fail' if failed[1:] else 'fails'},"
        f" from {day_of(trace, first.ledger)}: {first.detail or first.error}."
    )
    sentence = failure_sentence(trace, first) + in_all
    return Trouble("failed", first.ledger, sentence, first.index, overall, guesses.schedule)


def _losses(spans: Spans, guesses: Guesses) -> Trouble | None:
    """Those in the run, or if there are none, those that will follow it."""
    trace, is_later = spans.trace, not spans.lost.any()
    if not len(lost := np.flatnonzero(spans.lost_later if is_later else spans.lost)):
        return None
    lost = lost[np.argsort(spans.live_until[lost], kind="stable")]
    ledger, entries = int(spans.live_until[lost[0]]) + 1, spans.entry[lost]
    day, first = day_of(trace, ledger), name_of(trace, trace.entries[entries[0]])
    number = counted(len(np.unique(entries)), "entry", "entries")
    which = f"{number} of {_family_names(trace, spans.family[lost])}"
    if is_later:
        unless = "while still needed, unless a later call extends"
        sentence = f"On {day}, after the run ends, {first} will be lost {unless} it."
        overall = f"{which} will be lost after the run, from {day}, unless extended."
    else:
        sentence = f"On {day} {first} is lost while still needed.{times_lost(entries)}"
        times = f" {len(lost):,} times" if len(lost) > len(np.unique(entries)) else ""
        overall = f"{which} lost{times} while still needed, from {day}."
    is_guess = _is_every_loss_a_guess(spans, guesses, lost)
    caveat = " That rests on a guess." if is_guess else ""
    call = trace.calls[spans.call_after_expiry(lost[:1])[0]]
    return Trouble("lost", ledger, sentence + caveat, call.index, overall + caveat, is_guess)


def _is_every_loss_a_guess(spans: Spans, guesses: Guesses, lost: Ints) -> bool:
    families = spans.trace.families
    failing = {families[spans.family[span]] for span in spans.failures.values()}
    needed = {families[id] for id in np.unique(spans.family[lost[spans.is_needed[lost]]])}
    return all(guesses.among(FAILED_ON_EXPIRY, family.name) for family in failing) and all(
        guesses.among(guesses.premises_of_loss(spans, family), family.name) for family in needed
    )


def restorations(trace: Trace, guesses: Guesses, among: Mask | bool = True) -> Trouble | None:
    if not len(rows := np.flatnonzero(among & trace.applied & (trace.ops & RESTORE > 0))):
        return None
    is_code = trace.of_kind("code")

    def rents(rows: Ints) -> tuple[int, int]:
        rent, for_code = trace.rent[rows], is_code[rows]
        return int(rent[~for_code].sum()), int(rent[for_code].sum())

    call = trace.calls[trace.call[rows[0]]]
    own, day = rows[trace.call[rows] == call.index], day_of(trace, call.ledger)
    # The call's whole rent, as its step shows it, and then the part that is for restoring.
    bill, restoring = _rents(call.data_rent, call.code_rent), sum(rents(own))
    share = f", {xlm(restoring)} of it for what it restores" if restoring != call.rent else ""
    restored = _family_names(trace, trace.family[own])
    sentence = f"On {day} {call.name} restores {restored}; {call.caller} pays {bill}{share}."

    payers = {trace.calls[index].caller for index in np.unique(trace.call[rows]).tolist()}
    names = _family_names(trace, trace.family[rows])
    which = f"{counted(len(rows), 'restoration')} of {names} from {day}"
    overall = (
        f"{which}; {f'{len(payers):,} callers pay' if len(payers) > 1 else f'{call.caller} pays'}"
        f" {_rents(*rents(rows))} for {'them' if len(rows) > 1 else 'it'}."
    )
    tokens = trace.family[rows[trace.of_kind("token")[rows]]]
    if len(tokens) == len(rows):
        overall = f"The token's TTL, not this contract's: {which}, for {xlm(sum(rents(rows)))}."
    elif len(tokens):
        overall += f" The token sets the TTL of {_family_names(trace, tokens)}, not this contract."
    return Trouble("restored", call.ledger, sentence, call.index, overall, guesses.schedule)


def _rents(data_rent: int, code_rent: int) -> str:
    for_code = f" and {xlm(code_rent)} of code rent" if code_rent else ""
    return f"{xlm(data_rent)} of data rent{for_code}"


def _family_names(trace: Trace, ids: Ints) -> str:
    names = [trace.families[id].name for id in dict.fromkeys(ids.tolist())]
    names = list(dict.fromkeys(names))  # a key can be in two tiers
    return listed(names, 3 if names[4:] else 4)  # "and 1 more" is no shorter than the name
