"""The steps that pass a filter on key and caller, and the life of the keys that it follows."""

from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple, get_args

import numpy as np

from splitlab.analysis.frames import is_extended
from splitlab.errors import InputError, unknown
from splitlab.ledger.records import FOREVER, READ, RESTORE
from splitlab.ledger.trace import Ints, Mask
from splitlab.stepper.steps import MOST_SUGGESTED, CallStep, Steps

Event = Literal["restoration", "loss", "failure", "expiry"]
EVENTS: tuple[Event, ...] = get_args(Event)
NONE = -1


class LifeEvent(NamedTuple):
    """A row of the trace, or else an index of `Expiries`, and the step at which it happens."""

    position: int
    row: int
    expiry: int


class Selection:
    """`key` is a family, such as `Stream`, or one key. Either filter may be empty.

    An expiry has no caller, so it passes if the caller's calls ever touch the entry. A key in an
    instance is archived, restored and extended with that instance.
    """

    def __init__(self, steps: Steps, key: str = "", caller: str = "") -> None:
        self.steps, self.key, self.caller = steps, str(key).strip(), str(caller).strip()
        trace, expiries = steps.trace, steps.expiries
        self.entries, by_caller = self._entries(), self._calls_of_caller()
        own_rows = self.entries[trace.entry] & by_caller[trace.call]
        if not own_rows.any():
            raise InputError(f"no call{f' by {caller}' if caller else ''} touches {key}")

        self.expiring = np.zeros_like(self.entries)
        self.expiring[trace.entry[own_rows]] = True
        self._rows, self._since = own_rows, int(trace.ledger[own_rows.argmax()]) if key else 0
        if key and (in_instance := own_rows & trace.of_kind("instance key")).any():
            held = (trace.entries[id] for id in np.unique(trace.entry[in_instance]))
            self.expiring[[trace.holder(entry).id for entry in held]] = True
            is_later = np.arange(len(trace)) > own_rows.argmax()
            renews = ((trace.ops & RESTORE > 0) | is_extended(trace)) & is_later
            self._rows = own_rows | (renews & self.expiring[trace.entry] & by_caller[trace.call])

        self.calls = np.unique(trace.call[self._rows]) if key else np.flatnonzero(by_caller)
        restoring = np.unique(trace.call[self._rows & trace.applied & (trace.ops & RESTORE > 0)])
        self._expiries = expiries.between(self._since, FOREVER, self.expiring)
        self.events: dict[Event, Ints] = {
            "restoration": steps.call_positions[restoring],
            "loss": self._expiry_positions(expiries.is_lost),
            "failure": steps.call_positions[self.calls[steps.failed[self.calls]]],
            "expiry": self._expiry_positions(expiries.is_step),
        }
        self.positions = np.union1d(steps.call_positions[self.calls], self.events["expiry"])

    @property
    def is_one_key(self) -> bool:
        """It may be in two tiers."""
        followed = islice(np.flatnonzero(self.entries), 3)
        return bool(self.key) and len({self.steps.names[id] for id in followed}) == 1

    @cached_property
    def life(self) -> list[LifeEvent]:
        """In order, all that happens to these keys, but for calls that read them and succeed."""
        steps, trace = self.steps, self.steps.trace
        rows = np.flatnonzero(self._rows)
        asks = np.array([bool(trace.requests[row]) for row in rows.tolist()])
        rows = rows[(trace.ops[rows] != READ) | asks | steps.failed[trace.call[rows]]]
        at_calls = steps.call_positions[trace.call[rows]].tolist()
        at_expiries = steps.expiry_position(steps.expiries.ledger[self._expiries]).tolist()
        return sorted(
            [LifeEvent(*each, NONE) for each in zip(at_calls, rows.tolist(), strict=True)]
            + [
                LifeEvent(position, NONE, index)
                for position, index in zip(at_expiries, self._expiries.tolist(), strict=True)
            ]
        )

    def losses_before(self, step: CallStep) -> Ints:
        """As indices of `Expiries`, those since the previous call that passes the filter."""
        trace, earlier = self.steps.trace, np.searchsorted(self.calls, step.call.index)
        after = trace.calls[self.calls[earlier - 1]].ledger if earlier else self._since
        return self._losses(after, step.ledger)

    def losses_after(self, step: CallStep) -> Ints:
        """Those that are still to come, if this is the last call that passes the filter."""
        return self._losses(step.ledger if step.call.index == self.calls[-1] else FOREVER, FOREVER)

    def _losses(self, after: int, through: int) -> Ints:
        found = self.steps.expiries.between(after, through, self.expiring)
        lost: Ints = found[self.steps.expiries.is_lost[found]]
        return lost

    def _expiry_positions(self, chosen: Mask) -> Ints:
        ledgers = self.steps.expiries.ledger[self._expiries[chosen[self._expiries]]]
        return self.steps.expiry_position(np.unique(ledgers))

    def _entries(self) -> Mask:
        steps, entries = self.steps, self.steps.trace.entries
        if not self.key:
            return np.ones(len(entries), np.bool_)
        is_family = _folded(self.key) in map(_folded, steps.families)
        names = [entry.family.name for entry in entries] if is_family else steps.names
        matching = _equal(names, self.key)
        if not matching.any():
            raise unknown("key", self.key, [*steps.families, *names[:MOST_SUGGESTED]])
        return matching

    def _calls_of_caller(self) -> Mask:
        if not self.caller:
            return np.ones(len(self.steps), np.bool_)
        matching = _equal([call.caller.name for call in self.steps.trace.calls], self.caller)
        if not matching.any():
            raise unknown("caller", self.caller, self.steps.callers[:MOST_SUGGESTED])
        return matching


def _folded(name: str) -> str:
    return "".join(name.split()).casefold()


def _equal(names: list[str], wanted: str) -> Mask:
    """Whatever the spaces and letter case."""
    folded = _folded(wanted)
    equal = {name for name in set(names) if _folded(name) == folded}
    return np.array([name in equal for name in names], np.bool_)
