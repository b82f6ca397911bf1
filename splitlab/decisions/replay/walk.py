"""Every entry's `live_until` along a tape, in many samples at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from splitlab.decisions.replay.tape import BLANK, Blank, Step, Tape
from splitlab.ledger.records import Extension, LimitedExtension, Request
from splitlab.ledger.trace import Ints, Mask
from splitlab.protocol import ttl
from splitlab.protocol.arithmetic import Number

EVERY = slice(None)
NEVER_DUE = -1  # as a threshold, only an expired entry meets it
Samples = Ints | slice


class Change(NamedTuple):
    """What a step did in the samples `where`; the other fields cover only those."""

    where: Samples
    ledger: Ints
    old_until: Number  # 0 if it did not exist
    until: Ints
    renewed: Mask | None  # where it had expired and came back, if anywhere


class Walk:
    """`policy` fills the tape's blanks, with a threshold and an extend_to for each sample."""

    def __init__(self, tape: Tape, ledgers: Ints, policy: tuple[Ints, Ints] | None = None) -> None:
        self.tape, self.ledgers, self.network = tape, ledgers, tape.network
        self.live_until: dict[Step, Ints] = {}
        self._policy = policy or (np.full(ledgers.shape[1], BLANK),) * 2

    def __iter__(self) -> Iterator[tuple[int, dict[Step, Change]]]:
        """Each moment and its changes. Until the next, `live_until` has both before and after."""
        for moment, frame in enumerate(self.tape.frames):
            ledger, changes = self.ledgers[moment], {}
            for step in frame.steps:
                if change := self._take(step, ledger):
                    changes[step] = change
            yield moment, changes
            for step in frame.spent:
                del self.live_until[step]

    def _take(self, step: Step, now: Ints) -> Change | None:
        if not step.source:
            created = ttl.min_live_until(self.network, now, step.temporary)
            until = self.live_until[step] = self._extend(step.requests, EVERY, now, created)
            return Change(EVERY, now, 0, until, None)
        before = self.live_until[step] = self.live_until[step.source]
        where: Samples = EVERY
        if not (step.grows or step.recreated):
            is_due = ttl.is_due(now, before, self._highest_threshold(step))
            due = np.count_nonzero(is_due)
            if not due:
                return None
            if due * 2 < len(now):  # past half, picking samples out costs more than it saves
                where = is_due.nonzero()[0]
        change = self._change(step, where, now[where], before[where])
        if where is EVERY:
            self.live_until[step] = change.until
        else:
            after = self.live_until[step] = before.copy()
            after[where] = change.until
        return change

    def _change(self, step: Step, where: Samples, now: Ints, before: Ints) -> Change:
        expired = before < now
        any_expired, until = bool(expired.any()), before
        if step.recreated or (any_expired and step.renews):
            fresh = ttl.min_live_until(self.network, now, step.temporary)
            if step.on_renewal:
                fresh = self._extend(step.on_renewal, where, now, fresh)
            until = fresh if step.recreated else np.where(expired, fresh, before)
        until = self._extend(step.requests, where, now, until)
        if step.recreated:  # its TTL entry is never lowered
            until = np.maximum(until, before)
        if any_expired and not step.renews:
            until = np.where(expired, before, until)
        return Change(where, now, before, until, expired if any_expired and step.renews else None)

    def _highest_threshold(self, step: Step) -> Number:
        highest: Number = NEVER_DUE
        for request in step.requests:
            threshold = self._policy[0] if isinstance(request, Blank) else request[0]
            highest = threshold if highest is NEVER_DUE else np.maximum(highest, threshold)
        return highest

    def _extend(
        self, requests: tuple[Request | Blank, ...], where: Samples, now: Ints, until: Ints
    ) -> Ints:
        for request in requests:
            if isinstance(request, LimitedExtension):
                limited = np.vectorize(ttl.extended_with_limits, excluded={0})
                until = limited(self.network, now, until, *request)
                continue
            threshold, extend_to = self._figures(request, where)
            extended = ttl.extended(self.network, now, until, extend_to, np)
            until = np.where(ttl.is_due(now, until, threshold), extended, until)
        return until

    def _figures(self, request: Extension | Blank, where: Samples) -> tuple[Number, Number]:
        if isinstance(request, Extension):
            return request
        threshold, extend_to = self._policy
        return threshold[where], np.maximum(extend_to[where], request.least_extend_to)
