"""A trace as steps: each call, and each ledger at which entries expire.

Once the trace is indexed, a step costs the same in a run of any length.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from splitlab.analysis.guesses import Guesses
from splitlab.analysis.spans import Spans
from splitlab.errors import InputError, choose, unknown
from splitlab.ledger.ledger import START_TIME
from splitlab.ledger.records import GONE, RESTORE, Call, Entry
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol.limits import Limit, allowed
from splitlab.stepper.changes import EntryChange, balance_change, name_of
from splitlab.stepper.expiries import Expiries, Fate
from splitlab.stepper.history import Encoded, History, RowsByEntry
from splitlab.stepper.values import Units, date, text
from splitlab.units import counted, day_number, listed

KIND_ORDER = ("data", "instance", "instance key", "code", "nonce", "token", "outside", "classic")
MOST_CHARACTERS = 140  # of arguments within a sentence
MOST_SUGGESTED = 500
ANY_AMOUNT = range(2**127)

Number = TypeVar("Number", int, Ints)


class Headroom(NamedTuple):
    limit: Limit
    used: int
    allowed: int


@dataclass(frozen=True, repr=False)
class CallStep:
    steps: "Steps"
    call: Call

    def __repr__(self) -> str:
        return self.sentence

    @property
    def ledger(self) -> int:
        return self.call.ledger

    @property
    def position(self) -> int:
        return int(self.steps.call_positions[self.call.index])

    @property
    def sentence(self) -> str:
        call = self.call
        verb = "simulates" if call.simulated else "calls"
        invocation = f"{call.name}({'…' if self.long_arguments else self._arguments})"
        outcome = "" if call.result is None else f", which returns {self._result}"
        if call.error:
            outcome = f", which fails with {call.error}{f': {call.detail}' if call.detail else ''}"
        return f"On day {self.steps.day(call.ledger)}, {call.caller} {verb} {invocation}{outcome}."

    @property
    def long_arguments(self) -> str:
        """Those that the sentence leaves out, since they would bury its outcome."""
        return self._arguments if len(self._arguments) > MOST_CHARACTERS else ""

    @cached_property
    def _arguments(self) -> str:
        names, units = chain(self.call.argument_names, repeat("")), self.steps.units(self.call)
        return ", ".join(
            f"{name}{'=' if name else ''}{text(value, units, name)}"
            for value, name in zip(self.call.arguments, names, strict=False)
        )

    @property
    def _result(self) -> str:
        """It has no name to go by, so it is money only if this very call transfers as much."""
        call, units = self.call, self.steps.units(self.call)
        if not call.on_host:
            units = units._replace(amounts=[transfer.amount for transfer in call.transfers])
        return text(call.result, units, "amount" if type(call.result) is int else "")

    @property
    def applied(self) -> bool:
        return self.call.ok and not self.call.simulated

    @cached_property
    def changes(self) -> list[EntryChange]:
        """Any that is too large, restored or gone; then those that change; then those only read."""
        trace, units = self.steps.trace, self.steps.units(self.call)
        changes = [self.steps.change(row, units) for row in trace.rows(self.call)]
        most = trace.network.contract_data_entry_size_bytes
        too_large = {
            c.entry for c in changes if c.access.size > most and c.entry.family.kind != "code"
        }

        def rank(change: EntryChange) -> tuple[bool, bool, int]:
            kind, access = change.entry.family.kind, change.access
            fills_instance = kind == "instance key" and access.size > access.old_size
            grown = trace.holder(change.entry) if fills_instance else change.entry
            is_notable = grown in too_large or access.ops & (RESTORE | GONE)
            return not is_notable, change.is_only_read, KIND_ORDER.index(kind)

        return sorted(changes, key=rank)

    @property
    def headroom(self) -> list[Headroom]:
        trace = self.steps.trace
        return list(map(Headroom, trace.limits, self.call.usage, allowed(trace.network)))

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
        return self.steps.history.encoded(key, self.call, self.ledger)


@dataclass(frozen=True, repr=False)
class ExpiryStep:
    """A ledger at which entries expire, with no call to cause it. `indices` are of `Expiries`."""

    steps: "Steps"
    ledger: int
    indices: Ints

    def __repr__(self) -> str:
        return self.sentence

    @property
    def position(self) -> int:
        return self.steps.expiry_position(self.ledger)

    @property
    def call(self) -> Call:
        """The first call after it, or else the run's last."""
        calls = self.steps.trace.calls
        return calls[min(self._calls_before, len(calls) - 1)]

    @property
    def fate(self) -> Fate:
        """The worst among its entries."""
        return self.steps.expiries[self.indices[0]].fate

    @property
    def sentence(self) -> str:
        steps, fates = self.steps, self.steps.expiries.fate[self.indices]
        is_later, told = self.ledger > steps.trace.end_ledger, []
        for fate in np.unique(fates):
            own = self.indices[fates == fate]
            what = counted(len(own), "entry", "entries") if own[1:].size else steps.named(own)
            verb = "will be" if is_later else "are" if own[1:].size else "is"
            told.append(f"{what} {verb} {steps.expiries[own[0]].words}")
        later = "After the run, unless extended, on" if is_later else "On"
        return f"{later} day {steps.day(self.ledger)}, {' and '.join(told)}."

    def encoded(self, key: str | Entry) -> Encoded:
        """Any entry at this ledger. An archived one is as it was last written."""
        entry = self.steps.entry(key) if isinstance(key, str) else key
        previous = self.steps.trace.calls[self._calls_before - 1]
        return self.steps.history.encoded(entry, previous, self.ledger)

    @property
    def _calls_before(self) -> int:
        return int(np.searchsorted(self.steps.trace.call_ledger, self.ledger))


Step: TypeAlias = CallStep | ExpiryStep


class Steps:
    """`steps[n]` is call n. A step's position is a number that orders calls and expiries alike."""

    def __init__(self, spans: Spans, asset: str, guesses: Guesses | None = None) -> None:
        self.trace, self.asset, self.expiries = spans.trace, asset, Expiries(spans, guesses)
        # At each ledger its expiries come first, and then its calls.
        self.call_positions = self.expiry_position(self.trace.call_ledger) + range(1, len(self) + 1)
        self.failed = np.array([not call.ok for call in self.trace.calls], np.bool_)

    def __len__(self) -> int:
        return len(self.trace.calls)

    def __getitem__(self, index: int) -> CallStep:
        return CallStep(self, self.trace.calls[index])

    def expiry_position(self, ledger: Number) -> Number:
        return ledger * (len(self) + 1)

    def ledger_at(self, position: int) -> int:
        return position // (len(self) + 1)

    def at(self, position: int, entries: Mask) -> Step:
        """An expiry tells only of these entries, or of all if none of them expires then."""
        ledger, number = divmod(int(position), len(self) + 1)
        if number:
            return self[number - 1]
        indices = self.expiries.between(ledger - 1, ledger, entries)
        if not len(indices):
            indices = self.expiries.between(ledger - 1, ledger, np.ones_like(entries))
        return ExpiryStep(self, ledger, indices)

    def change(self, row: int, units: Units | None = None) -> EntryChange:
        trace, access = self.trace, self.trace.access(row)
        entry, call = trace.entries[access.entry], trace.calls[trace.call[row]]
        is_money = entry.family.kind in ("classic", "token")
        units = Units(self._asset_of(entry), ANY_AMOUNT) if is_money else units or self.units(call)
        return EntryChange(name_of(trace, entry), entry, access, call.ledger, trace.network, units)

    def next_row(self, entry: Entry, ledger: int) -> int | None:
        """Of the first call to touch an entry from that ledger on, even if the call fails."""
        rows = self._rows.of(entry)
        first_call = np.searchsorted(self.trace.call_ledger, ledger)
        if first_call == len(self):
            return None
        later = rows[np.searchsorted(rows, self.trace.calls[first_call].first_access) :]
        return int(later[0]) if len(later) else None

    def day(self, ledger: int) -> str:
        return day_number(float(self.trace.day(ledger)))

    def date(self, ledger: int) -> str:
        return date(START_TIME + int(self.trace.network.seconds(ledger - self.trace.start_ledger)))

    def named(self, expiries: Ints) -> str:
        first = [name_of(self.trace, self.expiries[index].entry) for index in expiries[:3]]
        return listed([*first, *repeat("", len(expiries) - len(first))], 3)

    def entry(self, key: str) -> Entry:
        if key not in self.names:
            raise unknown("key", key, self.names[:MOST_SUGGESTED])
        return self.trace.entries[self.names.index(key)]

    def units(self, call: Call) -> Units:
        """A compiled contract may move any token, which only its call's balances show."""
        if not call.on_host:
            return self._units_of_model
        trace, moved = self.trace, defaultdict(set)
        for access in map(trace.access, trace.rows(call)):
            if amount := balance_change(trace.entries[access.entry], access):
                moved[self._asset_of(trace.entries[access.entry])].add(abs(amount))
        return Units(*moved.popitem()) if len(moved) == 1 else Units("", ())

    def _asset_of(self, entry: Entry) -> str:
        """Of an account, a trustline or a token's own entry."""
        if entry.family.kind == "classic" and entry.family.name == "Account":
            return "XLM"
        if not entry.ledger_key:
            return self.asset
        return str(entry.key[1][-1][1]) if entry.family.kind == "classic" else entry.owner.name

    @cached_property
    def _units_of_model(self) -> Units:
        amounts = {transfer.amount for call in self.trace.calls for transfer in call.transfers}
        totals = {sum(each.amount for each in call.transfers) for call in self.trace.calls}
        return Units(self.asset, (amounts | totals) - {0})

    @cached_property
    def history(self) -> History:
        return History(self.trace, self.asset)

    @cached_property
    def names(self) -> list[str]:
        """Of each entry, by id."""
        return [name_of(self.trace, entry) for entry in self.trace.entries]

    @cached_property
    def families(self) -> list[str]:
        used = np.flatnonzero(np.bincount(self.trace.family))
        return sorted({self.trace.families[id].name for id in used})

    @cached_property
    def callers(self) -> list[str]:
        return list(dict.fromkeys(call.caller.name for call in self.trace.calls))

    @cached_property
    def _rows(self) -> RowsByEntry:
        return RowsByEntry(self.trace, np.ones(len(self.trace), np.bool_))
