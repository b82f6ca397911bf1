"""A run's headline figures, and the first thing to go wrong in it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from splitlab.analysis.spans import OUTCOMES, Spans
from splitlab.ledger.records import RESTORE, Call
from splitlab.ledger.trace import Trace
from splitlab.units import counted, listed, xlm


@dataclass(frozen=True)
class Trouble:
    kind: Literal["failed", "lost", "restored"]
    ledger: int
    sentence: str


@dataclass(frozen=True)
class Summary:
    """`entries` and `bytes` are the contract's data and instance at the end, archived or not."""

    entries: int
    bytes: int
    archived_entries: int
    calls: int
    failed_calls: int
    days: float
    data_rent: int
    code_rent: int
    storage_fee: int
    event_fee: int
    troubles: tuple[Trouble, ...]  # the first of each kind, earliest first

    @property
    def fee(self) -> int:
        return self.data_rent + self.code_rent + self.storage_fee + self.event_fee

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"{counted(self.entries, 'entry', 'entries')}, {self.bytes:,} B"
                f" after {counted(self.calls, 'call')} in {self.days:,.1f} days",
                f"Data rent {xlm(self.data_rent)}, code rent {xlm(self.code_rent)},"
                f" reads, writes and events {xlm(self.storage_fee + self.event_fee)}",
                *([trouble.sentence for trouble in self.troubles] or [NO_TROUBLE]),
            ]
        )


NO_TROUBLE = "No call fails, and nothing is lost or has to be restored."


def summarise(spans: Spans) -> Summary:
    trace, calls = spans.trace, spans.trace.calls
    ours = spans.remains & trace.of_kind("data", "instance")[spans.row]
    failed = [call for call in calls if call.error]
    code_rent = sum(call.code_rent for call in calls)
    troubles = (_failure(trace, failed), _loss(spans), _restoration(trace))
    return Summary(
        entries=int(ours.sum()),
        bytes=int(spans.size[ours].sum()),
        archived_entries=int((ours & spans.expires).sum()),
        calls=len(calls),
        failed_calls=len(failed),
        days=float(trace.day(trace.end_ledger)),
        data_rent=int(trace.rent.sum()) - code_rent,
        code_rent=code_rent,
        storage_fee=sum(call.storage_fee for call in calls),
        event_fee=sum(call.event_fee for call in calls),
        troubles=tuple(sorted(filter(None, troubles), key=lambda trouble: trouble.ledger)),
    )


def _failure(trace: Trace, failed: list[Call]) -> Trouble | None:
    if not failed:
        return None
    call = failed[0]
    number = sum(earlier.name == call.name for earlier in trace.calls[: call.index + 1])
    is_limit = hasattr(trace.network, call.error or "")
    why = call.detail if is_limit else f"{call.error}{f' ({call.detail})' if call.detail else ''}"
    in_all = f" {len(failed):,} calls fail in all." if len(failed) > 1 else ""
    sentence = f"{_on(trace, call.ledger)} {call.name} number {number:,} fails: {why}.{in_all}"
    return Trouble("failed", call.ledger, sentence)


def _loss(spans: Spans) -> Trouble | None:
    gone = np.flatnonzero(spans.expires & spans.temporary)
    lost = gone[spans.outcomes(gone) == list(OUTCOMES).index("lost")]
    if not len(lost):
        return None
    first = lost[spans.live_until[lost].argmin()]
    ledger, entry = int(spans.live_until[first]) + 1, spans.trace.entries[spans.entry[first]]
    in_all = f" {len(lost):,} entries are lost in all." if len(lost) > 1 else ""
    sentence = f"{_on(spans.trace, ledger)} {entry} is lost while still needed.{in_all}"
    return Trouble("lost", ledger, sentence)


def _restoration(trace: Trace) -> Trouble | None:
    rows = np.flatnonzero(trace.applied & (trace.ops & RESTORE > 0))
    if not len(rows):
        return None
    call = trace.calls[trace.call[rows[0]]]
    own = rows[trace.call[rows] == call.index]
    names = list(dict.fromkeys(trace.families[id].name for id in trace.family[own]))
    named = listed(names, 3 if names[4:] else 4)  # "and 1 more" is no shorter than the name
    for_code = int(trace.rent[own[trace.entry[own] == trace.code.id]].sum())
    cost = f"{xlm(int(trace.rent[own].sum()) - for_code)} of data rent"
    cost += f" and {xlm(for_code)} of code rent" if for_code else ""
    sentence = f"{_on(trace, call.ledger)} {call.name} restores {named}; {call.caller} pays {cost}."
    return Trouble("restored", call.ledger, sentence)


def _on(trace: Trace, ledger: int) -> str:
    return f"On day {float(trace.day(ledger)):,.1f}".removesuffix(".0")
