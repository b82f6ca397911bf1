"""One run, reduced to the most that each entry and each entry point used of each limit."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.analysis.troubles import call_number
from splitlab.layout.values import Val, describe
from splitlab.ledger.records import REMOVE, RESTORE, WRITE, Call
from splitlab.ledger.trace import Ints, Trace
from splitlab.protocol.limits import LIMITS, Limit
from splitlab.simulation.plan import Plan, no_cycle_collection
from splitlab.simulation.scenario import play

ENTRY_SIZE = 0  # its place in LIMITS


class Failure(NamedTuple):
    """The first call that passed a limit."""

    call: str
    number: int  # among the calls of that name
    day: float
    setting: str
    detail: str


class Gauge(NamedTuple):
    """One use of one limit. Each is followed alone, so that a larger, constant one hides none."""

    limit: int  # its place in LIMITS
    subject: str  # an entry point; for entry size, a family of keys
    key: Val | None = None  # one of that family's entries, or None for its largest

    def __str__(self) -> str:
        if self.limit == ENTRY_SIZE:
            return f"entry size of {describe(self.key) if self.key else self.subject}"
        return f"{LIMITS[self.limit].label} in {self.subject}"


class Peak(NamedTuple):
    amount: int
    call: Call  # the first to reach it


class _EnoughError(Exception):
    """Ends a run early."""


class Probe(NamedTuple):
    limits: tuple[Limit, ...]  # those that were measured
    peaks: dict[Gauge, Peak]
    calls: int
    failure: Failure | None
    other_errors: set[str]  # with which calls failed, apart from limits and on purpose
    is_whole: bool  # whether it was played to its end

    @classmethod
    def of(cls, plan: Plan, most_calls: int | None) -> "Probe":
        """Play until a call passes a limit, or until that many calls are made."""
        model, is_whole = plan.deploy(), False
        made = model.env.store.calls

        def stop_if_enough() -> None:
            is_over = made and made[-1].error in LIMIT_ERRORS
            if is_over or (most_calls and len(made) >= most_calls):
                raise _EnoughError

        model.env.store.before_call = stop_if_enough
        with no_cycle_collection(), suppress(_EnoughError):
            play(model.env, plan.scenario.story(model, plan.parameters))
            is_whole = True
        trace = model.env.trace()
        errors = {call.error for call in trace.calls if call.error}
        return cls(
            trace.limits,
            dict(_entry_peaks(trace)) | _call_peaks(trace),
            len(trace.calls),
            _failure(trace),
            errors - LIMIT_ERRORS - set(plan.scenario.expected_errors),
            is_whole,
        )


def _failure(trace: Trace) -> Failure | None:
    call = next((call for call in trace.calls if call.error in LIMIT_ERRORS), None)
    if not call:
        return None
    day = float(trace.day(call.ledger))
    return Failure(call.name, call_number(trace, call), day, str(call.error), call.detail)


def _entry_peaks(trace: Trace) -> Iterator[tuple[Gauge, Peak]]:
    """For each family's largest entry, and for each entry whose size changes."""
    is_written = (trace.ops & (WRITE | REMOVE | RESTORE) > 0) & trace.applied
    rows = np.flatnonzero(is_written & ~trace.of_kind("code", "instance key"))
    for row in rows[_first_largest(trace.family[rows], trace.size[rows])]:
        gauge = Gauge(ENTRY_SIZE, trace.families[trace.family[row]].name)
        yield gauge, Peak(int(trace.size[row]), trace.calls[trace.call[row]])
    grown = rows[(trace.size[rows] > trace.old_size[rows]) & (trace.old_size[rows] > 0)]
    for row in grown[_first_largest(trace.entry[grown], trace.size[grown])]:
        entry = trace.entries[trace.entry[row]]
        gauge = Gauge(ENTRY_SIZE, entry.family.name, entry.key)
        yield gauge, Peak(int(trace.size[row]), trace.calls[trace.call[row]])


def _call_peaks(trace: Trace) -> dict[Gauge, Peak]:
    """For each entry point and each limit but entry size. Uploading the code is not one."""
    uploads = set(trace.call[trace.of_kind("code") & (trace.ops & WRITE > 0)].tolist())
    peaks: dict[Gauge, Peak] = {}
    calls = (call for call in reversed(trace.calls) if call.ok and call.index not in uploads)
    first_of_each = {(call.name, call.usage): call for call in calls}
    for call in sorted(first_of_each.values(), key=lambda call: call.index):
        for limit, amount in enumerate(call.usage[: len(trace.limits)]):
            gauge = Gauge(limit, call.name)
            if limit != ENTRY_SIZE and (gauge not in peaks or amount > peaks[gauge].amount):
                peaks[gauge] = Peak(amount, call)
    return peaks


def _first_largest(groups: Ints, amounts: Ints) -> Ints:
    """For each group, the index at which its largest amount first stands."""
    order = np.lexsort((-amounts, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
