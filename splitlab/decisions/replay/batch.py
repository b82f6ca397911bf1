"""What each sample pays, and when each family is first restored, lost or found gone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import add, gt
from typing import Literal

import numpy as np

from splitlab.decisions.replay.tape import Lookup, Tape, TemporaryValue, Touch, with_a_stated_need
from splitlab.decisions.replay.walk import EVERY, SampledPolicy, Samples, TtlEffect, Walk
from splitlab.ledger.records import FOREVER, LISTED, REMOVE, WRITE, Call, Family
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol import fees, limits
from splitlab.protocol.arithmetic import Number
from splitlab.protocol.fees import Fees, Resources

# "missed" is a call looking for a temporary entry that has expired, whether or not that matters.
# "failed" is such a call failing for lack of it, which always counts as a loss too, or a call
# passing a limit because of all that it has to restore, which counts as a restoration too.
Event = Literal["restored", "lost", "missed", "failed"]


class Batch:
    """Samples replayed together. Arrays have an item a sample; fees are those that timing changes.

    Every sample follows the recorded calls to their end. The real contract may not, once a call
    has looked for a lost entry or restored too much: `cut_at` is that ledger, and what follows it
    is only a forecast.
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
        self._most = _disk_use(limits.allowed(tape.network))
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
                    self._charge(call, changed, ledgers[index])
        stated, for_ever = with_a_stated_need(tape.trace), never()
        for value in tape.final_values:
            until = for_ever if value.family in stated else self.end
            self._note_loss(value, self._expired_while_needed(value, until))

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
        self._cut(gone if lookup.call_failed else lost, now)  # a failed call might now succeed

    def _cut(self, samples: Ints, now: Ints) -> None:
        self.cut_at[samples] = np.minimum(self.cut_at[samples], now[samples])

    def _expired_while_needed(self, value: TemporaryValue, now: Ints) -> Ints:
        needed_until = self._walk.ledgers[value.moment] + value.ledgers
        return np.flatnonzero(self._walk.live_until[value.update] < np.minimum(now, needed_until))

    def _note_loss(self, value: TemporaryValue, samples: Ints) -> None:
        self._note(value.family, "lost", samples, self._walk.live_until[value.update][samples] + 1)

    def _note(self, family: Family, event: Event, samples: Ints, ledger: Ints) -> None:
        if len(samples):
            first = self.first[family.name, event]
            np.minimum.at(first, samples, ledger)

    def _charge(self, call: Call, changed: list[tuple[Touch, TtlEffect]], now: Ints) -> None:
        """Fees round up once a call, so each entry pays what it adds to the call's running sum."""
        paid, extended, restorations = self.paid[call.caller.name], self._zeros(), []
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
                restorations.append((touch, _among(where, positions)))
                if rent is not None:
                    self.restoration_fees[family.name] += rent[positions].sum(dtype=float)
        if restorations:
            self._restore(call, restorations, now)

    def _restore(self, call: Call, restorations: list[tuple[Touch, Ints]], now: Ints) -> None:
        """Each entry's disk read and write, in its samples. Together they may pass a limit."""
        network, paid = self._network, self.paid[call.caller.name]
        used, added = _disk_use(call.usage), [_restoring(touch) for touch, _ in restorations]
        read, written = (np.full_like(now, n) for n in (used.disk_read_bytes, used.write_bytes))
        for (touch, samples), own in zip(restorations, added, strict=True):
            before = Resources(0, read[samples], 0, written[samples])
            after = Resources(*map(add, before, own))
            read[samples], written[samples] = after.disk_read_bytes, after.write_bytes
            fee = fees.storage_fee(network, after, np) - fees.storage_fee(network, before, np)
            _add(self.storage_fee[touch.family], samples, fee)
            _add(paid, samples, fee)
            _add(self.restored[touch.family.name], samples, 1)
            self._note(touch.family, "restored", samples, now[samples])
            self.restoration_fees[touch.family.name] += fee.sum(dtype=float)
        at_worst = map(sum, zip(used, *added, strict=True))  # if one sample restored them all
        if any(map(gt, at_worst, self._most)):
            in_all = np.tile(used, (len(now), 1))
            for (_, samples), own in zip(restorations, added, strict=True):
                in_all[samples] += own
            is_over = (in_all - self._most).max(axis=1) > 0
            for touch, samples in restorations:
                failed = samples[is_over[samples]]
                self._note(touch.family, "failed", failed, now[failed])
                self._cut(failed, now)

    def _rent(self, touch: Touch, effect: TtlEffect) -> Number:
        temporary = touch.update.temporary
        if not (touch.code_rent_bytes or 0 < touch.old_size < touch.size):
            # Most entries do not grow, so they pay only for added ledgers, which is quicker.
            added = effect.until - np.maximum(effect.old_until, effect.ledger - 1)
            return fees.rent_for(self._network, not temporary, touch.size, np.maximum(added, 0), np)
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


def _disk_use(usage: limits.Usage) -> Resources:
    reads = usage.disk_read_entries, usage.disk_read_bytes
    return Resources(*reads, usage.write_entries, usage.write_bytes)


def _restoring(touch: Touch) -> Resources:
    """What it adds to a call. A restoring operation has already counted each entry it lists."""
    reads = 0 if touch.ops & LISTED else 1
    if touch.ops & (WRITE | REMOVE):
        return Resources(reads, touch.old_size)
    return Resources(reads, touch.old_size, reads, touch.size)


def _add(totals: Ints, where: Samples, amounts: Number) -> None:
    """`totals[where] += amounts`, without the copies that NumPy would make for it."""
    if isinstance(where, slice):
        totals += amounts
    else:
        np.add.at(totals, where, amounts)


def _among(where: Samples, positions: Ints) -> Ints:
    return positions if where is EVERY else where[positions]  # type: ignore[index]
