"""What each sample pays, and when each family is first restored, lost or found gone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from splitlab.decisions.replay.tape import Lookup, Tape, TemporaryValue, Touch
from splitlab.decisions.replay.walk import EVERY, SampledPolicy, Samples, TtlEffect, Walk
from splitlab.ledger.records import FOREVER, LISTED, REMOVE, WRITE, Call, Family
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol import fees
from splitlab.protocol.arithmetic import Number
from splitlab.protocol.fees import Fees

# "missed" is a call looking for a temporary entry that has expired, whether or not that matters.
# "failed" is such a call failing for lack of it, which always counts as a loss too.
Event = Literal["restored", "lost", "missed", "failed"]


class Batch:
    """Samples replayed together. Arrays have an item a sample; fees are those that timing changes.

    Every sample follows the recorded calls to their end. The real contract may not, once a call
    has looked for a lost entry: `cut_at` is that ledger, and what follows it is only a forecast.
    """

    def __init__(
        self,
        tape: Tape,
        ledgers: Ints,
        *,
        idle: int = 0,
        is_required: Callable[[Lookup], bool],
        policy: SampledPolicy | None = None,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self._network, self._is_required = tape.network, is_required
        self._walk, samples = Walk(tape, ledgers, policy), ledgers.shape[1]
        self._zeros: Callable[[], Ints] = lambda: np.zeros(samples, np.int64)
        never = partial(np.full, samples, FOREVER, np.int64)
        self.rent: dict[Family, Ints] = defaultdict(self._zeros)
        self.storage_fee: dict[Family, Ints] = defaultdict(self._zeros)  # for restoring it
        self.paid: dict[str, Ints] = defaultdict(self._zeros)  # both, by caller
        self.restoration_fees: dict[str, float] = defaultdict(float)  # with rent; all samples'
        self.first: dict[tuple[str, Event], Ints] = defaultdict(never)  # ledgers, by family name
        self.restored: dict[str, Ints] = defaultdict(self._zeros)  # how many times, by family name
        self.cut_at: Ints = never()
        self.end: Ints = ledgers[-1] + idle
        most_touches = max((len(t) for moment in tape.moments for _, t in moment.calls), default=0)
        ttl_write_fees = fees.ttl_write_fee(tape.network, np.arange(most_touches + 1), np)
        self._nth_ttl_write_fee = np.diff(ttl_write_fees)
        for index, effects in self._walk:
            poll()
            moment = tape.moments[index]
            for lookup, value in moment.lookups:
                self._look_for(lookup, value, ledgers[index])
            for call, touches in moment.calls if effects else ():
                if changed := [(t, effects[t.update]) for t in touches if t.update in effects]:
                    self._charge(call, changed)
        for value in tape.final_values:
            self._note_loss(value, self._expired_while_needed(value, self.end))

    @property
    def cut(self) -> Mask:
        return self.cut_at < FOREVER

    @property
    def restorations(self) -> Ints:
        return sum(self.restored.values(), self._zeros())

    @property
    def total(self) -> Fees:
        data, code = self._zeros(), self._zeros()
        for family, rent in self.rent.items():
            part = code if family.kind == "code" else data
            part += rent
        return Fees(data, code, sum(self.storage_fee.values(), self._zeros()))

    def fees(self) -> Iterator[tuple[str, Ints]]:
        """By family, its rent and the reads and writes that restore it."""
        for family in self.rent | self.storage_fee:
            yield family.name, self.rent[family] + self.storage_fee[family]

    def first_of_any(self, event: Event) -> Ints:
        """The ledger at which it first happens to any family."""
        earliest = np.full_like(self.end, FOREVER)
        for (_, each), first in self.first.items():
            if each == event:
                np.minimum(earliest, first, out=earliest)
        return earliest

    def suffers(self, event: Event) -> Mask:
        return self.first_of_any(event) < FOREVER

    def _look_for(self, lookup: Lookup, value: TemporaryValue, now: Ints) -> None:
        gone = np.flatnonzero(self._walk.live_until[value.update] < now)
        if not len(gone):
            return
        if value.family.kind == "data":
            self._note(value.family, "missed", gone, now[gone])
        if self._is_required(lookup):
            self._note(value.family, "failed", gone, now[gone])
            lost = gone
        else:
            lost = self._expired_while_needed(value, now)
        self._note_loss(value, lost)
        cut = gone if lookup.call_failed else lost  # with the entry gone, that call might succeed
        self.cut_at[cut] = np.minimum(self.cut_at[cut], now[cut])

    def _expired_while_needed(self, value: TemporaryValue, now: Ints) -> Ints:
        needed_until = self._walk.ledgers[value.moment] + value.ledgers
        return np.flatnonzero(self._walk.live_until[value.update] < np.minimum(now, needed_until))

    def _note_loss(self, value: TemporaryValue, samples: Ints) -> None:
        self._note(value.family, "lost", samples, self._walk.live_until[value.update][samples] + 1)

    def _note(self, family: Family, event: Event, samples: Ints, ledger: Ints) -> None:
        if len(samples):
            first = self.first[family.name, event]
            np.minimum.at(first, samples, ledger)

    def _charge(self, call: Call, changed: list[tuple[Touch, TtlEffect]]) -> None:
        """Fees round up once a call, so each entry pays what it adds to the call's running sum."""
        paid, extended = self.paid[call.caller.name], self._zeros()
        restored_bytes = None
        for touch, effect in changed:
            where, family, rent = effect.where, touch.family, None
            if touch.size:
                is_extended = (effect.until > effect.old_until).astype(np.int64)
                rent = self._nth_ttl_write_fee[extended[where]] * is_extended
                rent += self._rent(touch, effect)
                _add(extended, where, is_extended)
                _add(self.rent[family], where, rent)
                _add(paid, where, rent)
            if effect.renewed is not None and not touch.update.temporary:
                positions = effect.renewed.nonzero()[0]
                restored = _among(where, positions)
                restored_bytes = restored_bytes or (self._zeros(), self._zeros())
                fee = self._restoring_fee(call, touch, restored, *restored_bytes)
                _add(self.storage_fee[family], restored, fee)
                _add(paid, restored, fee)
                _add(self.restored[family.name], restored, 1)
                self._note(family, "restored", restored, effect.ledger[positions])
                in_all = fee if rent is None else fee + rent[positions]
                self.restoration_fees[family.name] += in_all.sum(dtype=float)

    def _rent(self, touch: Touch, effect: TtlEffect) -> Number:
        temporary = touch.update.temporary
        if not (touch.code_rent_bytes or 0 < touch.old_size < touch.size):
            # Most entries do not grow, so they pay only for added ledgers, which is quicker.
            added = effect.until - np.maximum(effect.old_until, effect.ledger - 1)
            return fees.rent_for(self._network, not temporary, touch.size, added.clip(0), np)
        change = fees.RentChange.of(
            touch.old_size,
            touch.size,
            effect.old_until,
            effect.until,
            temporary=temporary,
            restored=False if effect.renewed is None else effect.renewed,
            code_rent_bytes=touch.code_rent_bytes,
        )
        return fees.entry_rent(self._network, effect.ledger, change, np)

    def _restoring_fee(
        self, call: Call, touch: Touch, samples: Ints, read: Ints, written: Ints
    ) -> Number:
        """The disk read and the write that restoring adds to a call.

        `read` and `written` are the bytes that its other restorations have added so far. An entry
        listed in a restoring operation has already paid the fees for each entry.
        """
        usage, is_written = call.usage, touch.ops & (WRITE | REMOVE)
        reads = 0 if touch.ops & LISTED else 1
        writes = 0 if is_written else reads

        def fee(reads: int, writes: int) -> Number:
            read_bytes, write_bytes = read[samples], written[samples]
            used = fees.Resources(
                reads, usage.disk_read_bytes + read_bytes, writes, usage.write_bytes + write_bytes
            )
            return fees.storage_fee(self._network, used, np)

        before = fee(0, 0)
        _add(read, samples, touch.old_size)
        _add(written, samples, 0 if is_written else touch.size)
        return fee(reads, writes) - before


def _add(totals: Ints, where: Samples, amounts: Number) -> None:
    """`totals[where] += amounts`, without the copies that NumPy would make for it."""
    if isinstance(where, slice):
        totals += amounts
    else:
        np.add.at(totals, where, amounts)


def _among(where: Samples, positions: Ints) -> Ints:
    return positions if where is EVERY else where[positions]  # type: ignore[index]
