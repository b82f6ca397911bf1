"""Every entry's `live_until` along a tape, in many samples at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from splitlab.decisions.replay.tape import Requests, Tape, Update, VariedExtension
from splitlab.ledger.records import Extension, LimitedExtension
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol import ttl
from splitlab.protocol.arithmetic import Number

EVERY = slice(None)
NEVER_DUE = -1  # as a threshold, only an expired entry meets it
Samples = Ints | slice


class SampledPolicy(NamedTuple):
    """Each sample's numbers for the policies that a tape leaves varied."""

    threshold: Ints
    extend_to: Ints


class TtlEffect(NamedTuple):
    """What an update did in the samples `where`. The other fields cover only those samples."""

    where: Samples
    ledger: Ints
    old_until: Number  # 0 if it did not exist
    until: Ints
    renewed: Mask | None  # where it had expired and came back; None if nowhere


class Walk:
    """`ledgers` has a row for each moment and a column for each sample."""

    def __init__(self, tape: Tape, ledgers: Ints, policy: SampledPolicy | None = None) -> None:
        self.tape, self.ledgers, self.network = tape, ledgers, tape.network
        self.live_until: dict[Update, Ints] = {}
        self._policy = policy

    def __iter__(self) -> Iterator[tuple[int, dict[Update, TtlEffect]]]:
        """Each moment's index and effects. Meanwhile `live_until` has its old and new TTLs."""
        for index, moment in enumerate(self.tape.moments):
            ledger, effects = self.ledgers[index], {}
            for update in moment.updates:
                if effect := self._apply(update, ledger):
                    effects[update] = effect
            yield index, effects
            for update in moment.forgotten:
                del self.live_until[update]

    def _apply(self, update: Update, now: Ints) -> TtlEffect | None:
        if not update.previous:
            created = ttl.min_live_until(self.network, now, update.temporary)
            until = self.live_until[update] = self._extend(update.requests, EVERY, now, created)
            return TtlEffect(EVERY, now, 0, until, None)
        before = self.live_until[update] = self.live_until[update.previous]
        where: Samples = EVERY
        if not (update.grows or update.recreated):
            is_due = ttl.is_due(now, before, self._highest_threshold(update))
            due = np.count_nonzero(is_due)
            if not due:
                return None
            if due * 2 < len(now):  # past half, picking samples out costs more than it saves
                where = is_due.nonzero()[0]
        effect = self._effect(update, where, now[where], before[where])
        if where is EVERY:
            self.live_until[update] = effect.until
        else:
            after = self.live_until[update] = before.copy()
            after[where] = effect.until
        return effect

    def _effect(self, update: Update, where: Samples, now: Ints, before: Ints) -> TtlEffect:
        expired = before < now
        any_expired, until = bool(expired.any()), before
        if update.recreated or (any_expired and update.renews):
            fresh = ttl.min_live_until(self.network, now, update.temporary)
            if update.on_renewal:
                fresh = self._extend(update.on_renewal, where, now, fresh)
            until = fresh if update.recreated else np.where(expired, fresh, before)
        until = self._extend(update.requests, where, now, until)
        if update.recreated:  # its TTL entry is never lowered
            until = np.maximum(until, before)
        if any_expired and not update.renews:
            until = np.where(expired, before, until)
        renewed = expired if any_expired and update.renews else None
        return TtlEffect(where, now, before, until, renewed)

    def _highest_threshold(self, update: Update) -> Number:
        highest: Number = NEVER_DUE
        for request in update.requests:
            if isinstance(request, LimitedExtension):  # it cannot act on a TTL above extend_to
                threshold: Number = request.extend_to
            else:
                threshold, _ = self._numbers(request, EVERY)
            highest = threshold if highest is NEVER_DUE else np.maximum(highest, threshold)
        return highest

    def _extend(self, requests: Requests, where: Samples, now: Ints, until: Ints) -> Ints:
        for request in requests:
            if isinstance(request, LimitedExtension):
                limited = np.vectorize(ttl.extended_with_limits, excluded={0})
                until = limited(self.network, now, until, *request)
                continue
            threshold, extend_to = self._numbers(request, where)
            extended = ttl.extended(self.network, now, until, extend_to, np)
            until = np.where(ttl.is_due(now, until, threshold), extended, until)
        return until

    def _numbers(self, request: Extension | VariedExtension, where: Samples) -> tuple[Number, ...]:
        """The request's threshold and extend_to in those samples."""
        if isinstance(request, Extension):
            return request
        assert self._policy, "a tape with varied policies needs their numbers"
        threshold, extend_to = self._policy
        return threshold[where], np.maximum(extend_to[where], request.least_extend_to)
