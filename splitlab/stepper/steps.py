"""A trace, one call at a time. Once it is indexed, a step costs the same in a run of any length."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from numbers import Integral
from typing import Literal, NamedTuple, get_args

import numpy as np

from splitlab.analysis.spans import OUTCOMES, Spans
from splitlab.errors import InputError, choose, unknown
from splitlab.ledger.records import FOREVER, GONE, RESTORE, Call, Entry
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.protocol.limits import LIMITS, Limit, allowed
from splitlab.stepper.changes import EntryChange, name_of
from splitlab.stepper.history import Encoded, History
from splitlab.stepper.values import text
from splitlab.units import day_number

Event = Literal["restoration", "loss", "failure"]
EVENTS: tuple[Event, ...] = get_args(Event)
FATES = {"lost": ("lost",), "archived": ("dormant", "restored"), "lapsed": ("lapsed",)}
KIND_ORDER = ("data", "instance", "instance key", "code", "nonce", "token", "outside", "classic")
MOST_NAMED = 4
MOST_CHARACTERS = 100
MOST_SUGGESTED = 500


class Headroom(NamedTuple):
    limit: Limit
    used: int
    allowed: int


class Expired(NamedTuple):
    """Entries that expired between two calls. Their `fate` is lost, archived or lapsed."""

    fate: str
    number: int
    first: list[str]
    day: float  # of the first


class Selection(NamedTuple):
    """The indices of the calls that pass a filter, and of those that show each event."""

    calls: Ints
    events: dict[Event, Ints]
    entries: Mask  # by id


@dataclass(frozen=True, repr=False)
class CallStep:
    steps: "Steps"
    call: Call

    def __repr__(self) -> str:
        return self.sentence

    @property
    def day(self) -> float:
        return float(self.steps.trace.day(self.call.ledger))

    @property
    def sentence(self) -> str:
        call = self.call
        verb = "simulates" if call.simulated else "calls"
        invocation = f"{call.name}({'…' if self.long_arguments else self._arguments})"
        outcome = "" if call.result is None else f", which returns {text(call.result)}"
        if call.error:
            outcome = f", which fails with {call.error}{f': {call.detail}' if call.detail else ''}"
        return f"On day {day_number(self.day)}, {call.caller} {verb} {invocation}{outcome}."

    @property
    def long_arguments(self) -> str:
        """Those that the sentence leaves out, since they would bury its outcome."""
        return self._arguments if len(self._arguments) > MOST_CHARACTERS else ""

    @cached_property
    def _arguments(self) -> str:
        names = chain((f"{name}=" for name in self.call.argument_names), repeat(""))
        return ", ".join(next(names) + text(value) for value in self.call.arguments)

    @property
    def applied(self) -> bool:
        return self.call.ok and not self.call.simulated

    @cached_property
    def changes(self) -> list[EntryChange]:
        """Any that is too large, restored or gone; then the contract's own; then the token's."""
        trace = self.steps.trace
        ledger, changes = self.call.ledger, []
        for access in map(trace.access, trace.rows(self.call)):
            entry = trace.entries[access.entry]
            changes.append(EntryChange(name_of(trace, entry), entry, access, ledger, trace.network))
        most = trace.network.contract_data_entry_size_bytes
        too_large = {
            c.entry for c in changes if c.access.size > most and c.entry.family.kind != "code"
        }

        def rank(change: EntryChange) -> tuple[bool, int]:
            kind, access = change.entry.family.kind, change.access
            fills_instance = kind == "instance key" and access.size > access.old_size
            grown = trace.holder(change.entry) if fills_instance else change.entry
            is_notable = grown in too_large or access.ops & (RESTORE | GONE)
            return not is_notable, KIND_ORDER.index(kind)

        return sorted(changes, key=rank)

    @property
    def headroom(self) -> list[Headroom]:
        return list(map(Headroom, LIMITS, self.call.usage, allowed(self.steps.trace.network)))

    @property
    def expired_before(self) -> list[Expired]:
        """Since the previous call."""
        previous = self.steps.trace.calls[max(self.call.index - 1, 0)]
        return self.steps.expired(previous.ledger, self.call.ledger)

    @property
    def expired_after(self) -> list[Expired]:
        """Until the end of the run, if this is its last call."""
        is_last = self.call.index == len(self.steps) - 1
        return self.steps.expired(self.call.ledger, self.steps.trace.end_ledger) if is_last else []

    @property
    def lost_later(self) -> list[Expired]:
        """After the run, unless a later call extends them, if this is its last call."""
        is_last = self.call.index == len(self.steps) - 1
        return self.steps.expired(self.steps.trace.end_ledger, FOREVER) if is_last else []

    def change(self, key: str, tier: str | None = None) -> EntryChange:
        """By the key as it is shown, such as `Stream(0)`, and its tier if it is in two."""
        by_tier = {each.entry.family.tier: each for each in self.changes if each.name == key}
        if not by_tier:
            raise unknown("key of this call", key, [change.name for change in self.changes])
        if not tier and len(by_tier) > 1:
            raise InputError(f"{key} is in {' and '.join(sorted(by_tier))} storage; give its tier")
        return choose("tier", tier or min(by_tier), {str(t): each for t, each in by_tier.items()})

    def encoded(self, key: str | Entry) -> Encoded:
        """Any entry after this call, whether or not the call touched it."""
        if isinstance(key, str):
            touched = (change.entry for change in self.changes if change.name == key)
            key = next(touched, None) or self.steps.entry(key)
        return self.steps.history.encoded(key, self.call)


class Steps:
    def __init__(self, trace: Trace, asset: str) -> None:
        self.trace, self.asset = trace, asset
        spans = Spans(trace)
        expired = np.flatnonzero(spans.expires)
        expired = expired[np.argsort(spans.live_until[expired], kind="stable")]
        outcomes = np.array(list(OUTCOMES))[spans.outcomes(expired)]
        by_fate = {fate: expired[np.isin(outcomes, names)] for fate, names in FATES.items()}
        lost = np.flatnonzero(spans.lost | spans.lost_later)
        by_fate["lost"] = lost[np.argsort(spans.live_until[lost], kind="stable")]
        # For each fate, in order of time: the first ledger expired, and the entry.
        self._expiries = {
            fate: (spans.live_until[own] + 1, spans.entry[own]) for fate, own in by_fate.items()
        }
        self._failed = np.array([not call.ok for call in trace.calls])

    def __len__(self) -> int:
        return len(self.trace.calls)

    def __getitem__(self, index: int) -> CallStep:
        return CallStep(self, self.trace.calls[index])

    def checked(self, index: object) -> int:
        """A call's index; a negative one counts from the end."""
        if not isinstance(index, Integral) or not -len(self) <= int(index) < len(self):
            raise InputError(
                f"at: give a call from 0 to {len(self) - 1:,}, or one of {', '.join(EVENTS)};"
                f" not {index!r}"
            )
        return int(index) % len(self)

    @cached_property
    def history(self) -> History:
        return History(self.trace, self.asset)

    @cached_property
    def families(self) -> list[str]:
        used = np.flatnonzero(np.bincount(self.trace.family))
        return sorted({self.trace.families[id].name for id in used})

    @cached_property
    def callers(self) -> list[str]:
        return list(dict.fromkeys(call.caller.name for call in self.trace.calls))

    def entry(self, key: str) -> Entry:
        if key not in self._names:
            raise unknown("key", key, self._names[:MOST_SUGGESTED])
        return self.trace.entries[self._names.index(key)]

    def expired(self, after: int, through: int) -> list[Expired]:
        found = []
        for fate, (ledgers, entries) in self._expiries.items():
            start, stop = np.searchsorted(ledgers, (after, through), side="right").tolist()
            if start < stop:
                first = [
                    name_of(self.trace, self.trace.entries[id])
                    for id in entries[start:stop][:MOST_NAMED]
                ]
                day = float(self.trace.day(ledgers[start]))
                found.append(Expired(fate, stop - start, first, day))
        return found

    def select(self, key: str = "", caller: str = "") -> Selection:
        """`key` is a family, such as `Stream`, or one key. A loss shows at the call after it."""
        trace, entries, by_caller = self.trace, self._entries(key), self._by(caller)

        def calls(rows: Mask) -> Ints:
            touching = np.zeros(len(self), np.bool_)
            touching[trace.call[rows]] = True
            return np.flatnonzero(touching & by_caller)

        rows = entries[trace.entry]
        chosen = calls(rows) if key else np.flatnonzero(by_caller)
        ledgers, lost = self._expiries["lost"]
        after_loss = np.searchsorted(trace.call_ledger, ledgers[entries[lost]])
        events: dict[Event, Ints] = {
            "restoration": calls(rows & trace.applied & (trace.ops & RESTORE > 0)),
            "loss": np.unique(np.minimum(after_loss, len(self) - 1)),
            "failure": chosen[self._failed[chosen]],
        }
        return Selection(chosen, events, entries)

    @cached_property
    def _names(self) -> list[str]:
        return [name_of(self.trace, entry) for entry in self.trace.entries]

    def _entries(self, key: str) -> Mask:
        entries = self.trace.entries
        if not key:
            return np.ones(len(entries), np.bool_)
        is_family = _folded(key) in map(_folded, self.families)
        names = [entry.family.name for entry in entries] if is_family else self._names
        matching = _equal(names, key)
        if not matching.any():
            raise unknown("key", key, [*self.families, *islice(names, MOST_SUGGESTED)])
        return matching

    def _by(self, caller: str) -> Mask:
        if not caller:
            return np.ones(len(self), np.bool_)
        matching = _equal([call.caller.name for call in self.trace.calls], caller)
        if not matching.any():
            raise unknown("caller", caller, self.callers[:MOST_SUGGESTED])
        return matching


def _folded(name: str) -> str:
    return "".join(name.split()).casefold()


def _equal(names: list[str], wanted: str) -> Mask:
    """Whatever the spaces and letter case."""
    folded = _folded(wanted)
    equal = {name for name in set(names) if _folded(name) == folded}
    return np.array([name in equal for name in names], np.bool_)
