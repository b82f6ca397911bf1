"""What each sample pays, and when each family is first restored, lost or found gone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from splitlab.decisions.replay.tape import Tape, Touch, Watch
from splitlab.decisions.replay.walk import EVERY, Change, Samples, Walk
from splitlab.ledger.records import FOREVER, LISTED, REMOVE, WRITE, Call
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol import fees
from splitlab.protocol.arithmetic import Number

# "missed" is a call looking for a temporary entry that has gone, whether lapsed or lost.
Event = Literal["restored", "lost", "missed"]


class Bill:
    """Arrays with one column a sample. Fees are those that timing can change.

    A sample is `cut` at the first call to look for a lost entry, where the contract would leave
    the recorded path. Its later events do not count, and its fees are those of the path not taken.
    Without `cuts` it goes on, so that one family's loss does not hide another's risk.
    """

    def __init__(
        self,
        tape: Tape,
        ledgers: Ints,
        idle: int = 0,
        policy: tuple[Ints, Ints] | None = None,
        *,
        priced: bool = True,
        cuts: bool = True,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self._tape, self._network, samples = tape, tape.network, ledgers.shape[1]
        self._walk, self._cuts = Walk(tape, ledgers, policy), cuts
        self._zeros: Callable[[], Ints] = lambda: np.zeros(samples, np.int64)
        never = partial(np.full, samples, FOREVER, np.int64)
        self.rent: dict[int, Ints] = defaultdict(self._zeros)  # by family, with TTL-entry writes
        self.restoring: dict[int, Ints] = defaultdict(self._zeros)  # its reads and writes
        self.paid: dict[str, Ints] = defaultdict(self._zeros)  # both, by caller
        self.first: dict[tuple[int, Event], Ints] = defaultdict(never)
        self.restorations = self._zeros()  # entries
        self.cut = np.zeros(samples, np.bool_)
        self.end: Ints = ledgers[-1] + idle
        most_touches = max((len(t) for frame in tape.frames for _, t in frame.calls), default=0)
        self._ttl_shares = np.diff(
            fees.ttl_write_fee(tape.network, np.arange(most_touches + 1), np)
        )
        for moment, changes in self._walk:
            poll()
            frame = tape.frames[moment]
            for watch in frame.watches:
                self._look_for(watch, ledgers[moment])
            for call, touches in frame.calls if changes else ():
                changed = [(each, changes[each.step]) for each in touches if each.step in changes]
                self._note_restorations(changed)
                if changed and priced:
                    self._charge(call, changed)
        for watch in tape.final_watches:
            self._losses(watch, self.end)
        for (_, event), first in self.first.items():
            is_after_cut = first >= self.end if event == "restored" else first > self.end
            first[self.cut & is_after_cut] = FOREVER

    @property
    def code_rent(self) -> Ints:
        return self.rent[self._tape.trace.code.family.id]

    @property
    def data_rent(self) -> Ints:
        without_code = -self.code_rent
        return sum(self.rent.values(), without_code)

    @property
    def restoring_fee(self) -> Ints:
        return sum(self.restoring.values(), self._zeros())

    def fees(self) -> Iterator[tuple[str, Ints]]:
        """By family, its rent and the fees for restoring it."""
        for id in self.rent.keys() | self.restoring.keys():
            yield self._tape.trace.families[id].name, self.rent[id] + self.restoring[id]

    def suffers(self, event: Event) -> Mask:
        """The samples in which it happens to any family."""
        firsts = (first < FOREVER for (_, each), first in self.first.items() if each == event)
        return sum(firsts, self._zeros()) > 0

    def _look_for(self, watch: Watch, now: Ints) -> None:
        family = self._tape.trace.families[watch.family]
        if family.kind == "data":
            gone = np.flatnonzero(self._walk.live_until[watch.step] < now)
            self._note(watch.family, "missed", gone, now[gone])
        lost = self._losses(watch, now)
        if self._cuts:
            self.end[lost] = np.minimum(self.end[lost], now[lost])
            self.cut[lost] = True

    def _losses(self, watch: Watch, now: Ints) -> Ints:
        until = self._walk.live_until[watch.step]
        needed_until = self._walk.ledgers[watch.moment] + watch.ledgers
        lost = np.flatnonzero(until < np.minimum(now, needed_until))
        self._note(watch.family, "lost", lost, until[lost] + 1)
        return lost

    def _note_restorations(self, changed: list[tuple[Touch, Change]]) -> None:
        for touch, change in changed:
            if change.renewed is not None and not touch.step.temporary:
                restored = _among(change.where, change.renewed.nonzero()[0])
                self.restorations[restored] += 1
                self._note(touch.family, "restored", restored, change.ledger[change.renewed])

    def _note(self, family: int, event: Event, samples: Ints, ledger: Ints) -> None:
        if len(samples):
            first = self.first[family, event]
            first[samples] = np.minimum(first[samples], ledger)

    def _charge(self, call: Call, changed: list[tuple[Touch, Change]]) -> None:
        """Fees round up once a call, so each entry pays what it adds to the call's running sum."""
        paid, extended = self.paid[call.caller.name], self._zeros()
        restored_bytes = None
        for touch, change in changed:
            where = change.where
            if touch.size:
                is_extended = change.until > change.old_until
                rent = self._ttl_shares[extended[where]] * is_extended + self._rent(touch, change)
                extended[where] += is_extended
                self.rent[touch.family][where] += rent
                paid[where] += rent
            if change.renewed is not None and not touch.step.temporary:
                restored_bytes = restored_bytes or (self._zeros(), self._zeros())
                restored = _among(where, change.renewed.nonzero()[0])
                fee = self._restore(call, touch, restored, *restored_bytes)
                self.restoring[touch.family][restored] += fee
                paid[restored] += fee

    def _rent(self, touch: Touch, change: Change) -> Number:
        trace, step = self._tape.trace, touch.step
        is_code = touch.family == trace.code.family.id
        old_size: Number = touch.old_size
        size, ledger, old_until, until = touch.size, change.ledger, change.old_until, change.until
        if not (step.source or is_code):  # most charges create, and have no old size or TTL
            ledgers = until - ledger + 1
            return fees.rent_for(self._network, not step.temporary, size, ledgers, np)
        if is_code:
            old_size, size = old_size and trace.code_rent_bytes, trace.code_rent_bytes
        if change.renewed is not None:
            old_size, old_until = old_size * ~change.renewed, old_until * ~change.renewed
        rent = fees.RentChange(not step.temporary, is_code, old_size, size, old_until, until)
        return fees.entry_rent(self._network, ledger, rent, np)

    def _restore(
        self, call: Call, touch: Touch, samples: Ints, read: Ints, written: Ints
    ) -> Number:
        """The disk read and the write that restoring adds. A listed key has paid its entry fees."""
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
        read[samples] += touch.old_size
        written[samples] += 0 if is_written else touch.size
        return fee(reads, writes) - before


def _among(where: Samples, positions: Ints) -> Ints:
    return positions if where is EVERY else where[positions]  # type: ignore[index]
