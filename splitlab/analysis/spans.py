"""Each entry's history, cut into spans at the calls that touched it, and what counts as a loss.

A temporary entry is lost if it expires while the layout says that it is `needed`, or if a call
fails because it has expired, whatever the layout says.
"""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import Any, Literal

import numpy as np

from splitlab.ledger.records import FOREVER, LISTED, READ, REMOVE, WRITE
from splitlab.ledger.trace import Ids, Ints, Mask, Trace
from splitlab.protocol.limits import LIMITS

Outcome = Literal["dormant", "restored", "lapsed", "lost"]
OUTCOMES: dict[Outcome, str] = {
    "dormant": "archived and not touched again, which is free",
    "restored": "archived, then restored at a caller's cost",
    "lapsed": "gone after it stopped being needed",
    "lost": "gone for good while still needed",
}
NONE = -1
LIMIT_ERRORS = frozenset(limit.setting for limit in LIMITS)


class Spans:
    """A span runs from one access that took effect to the entry's next, or to the run's end.

    Each array has an item for each span, in order of entry and then of time.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        skipped = (trace.ops & LISTED > 0) & (trace.live_until == trace.old_live_until)
        rows = np.flatnonzero(trace.applied & ~skipped & ~trace.of_kind("classic", "outside"))
        self.row = rows[np.argsort(trace.entry[rows], kind="stable")]
        self.entry, self.family = trace.entry[self.row], trace.family[self.row]
        self.size, self.live_until = trace.size[self.row], trace.live_until[self.row]
        self.temporary = trace.of_tier("temporary")[self.row]
        self.is_last = np.diff(self.entry, append=NONE) != 0
        self.start = trace.call_ledger[trace.call[self.row]]
        # The next access, or just past the end of the run.
        self.stop = np.where(self.is_last, trace.end_ledger + 1, np.roll(self.start, -1))

    @cached_property
    def expires(self) -> Mask:
        return (self.size > 0) & (self.live_until < np.minimum(self.stop, self.trace.end_ledger))

    @cached_property
    def remains(self) -> Mask:
        """The last span of everything stored at the end, archived entries included."""
        remains: Mask = self.is_last & (self.size > 0) & ~(self.temporary & self.expires)
        return remains

    def last_write(self, spans: Ints) -> Ints:
        """The trace row of the write whose value each of these spans holds."""
        return self.row[self._writes[np.searchsorted(self._writes, spans, "right") - 1]]

    @cached_property
    def holder(self) -> Ids:
        """The id of each span's ledger entry: for a key in an instance, that instance's."""
        ids = [self.trace.holder(entry).id for entry in self.trace.entries]
        return np.array(ids, np.int32)[self.entry]

    @cached_property
    def is_needed(self) -> Mask:
        """The temporary spans whose TTL ends, in the run or after it, before their need does."""
        is_needed = self.temporary & (self.expires | self.remains)
        spans = np.flatnonzero(is_needed)
        is_needed[spans] = self.needed_until(spans) > self.live_until[spans]
        return is_needed

    @cached_property
    def lost(self) -> Mask:
        """The spans that end in a loss during the run."""
        lost = self.expires & self.is_needed
        lost[list(self.failures.values())] = True
        return lost

    @cached_property
    def lost_later(self) -> Mask:
        """The spans that will end in a loss after the run, unless a later call extends them."""
        # What is needed until some call may yet get that call in time.
        awaits_call = np.array([bool(family.needed.until) for family in self.trace.families])
        later: Mask = self.remains & self.is_needed & ~awaits_call[self.family]
        return later

    @cached_property
    def failures(self) -> dict[int, int]:
        """Each call that fails because an entry has expired, with the span that expired.

        A trace does not say why a contract refused a call. An expired record that the call read
        is taken for the cause. A guard or a cache is often absent by design, so it is the cause
        only if the call went no further, or if the host showed that it would have succeeded.
        """
        trace, failures = self.trace, {}
        is_refused = [not call.ok and call.error not in LIMIT_ERRORS for call in trace.calls]
        is_absent = trace.of_tier("temporary") & trace.of_kind("data") & (trace.old_size == 0)
        for row in np.flatnonzero(is_absent & np.array(is_refused)[trace.call]).tolist():
            call, family = trace.calls[trace.call[row]], trace.families[trace.family[row]]
            is_wanted = trace.ops[row] & READ or trace.requests[row]
            is_proved = call.on_host and call.on_host.without_expiry == "succeeds"
            is_cause = is_wanted and (
                is_proved or family.role == "record" or row == trace.rows(call)[-1]
            )
            if is_cause and (span := self._expired_before(row)) is not None:
                failures[call.index] = span
        return failures

    def outcomes(self, spans: Ints) -> Ints:
        """For spans that expire, indices into `OUTCOMES`."""
        dormant, restored, lapsed, lost = range(len(OUTCOMES))
        cases = [self.lost[spans], self.temporary[spans], self.is_last[spans]]
        return np.select(cases, [lost, lapsed, dormant], restored)

    def call_after_expiry(self, spans: Ints) -> Ints:
        """An entry expires between calls. This is the first call after that, or the run's last."""
        following = np.searchsorted(self.trace.call_ledger, self.live_until[spans] + 1)
        return np.minimum(following, len(self.trace.calls) - 1)

    def needed_until(self, spans: Ints) -> Ints:
        """The last ledger at which each span's value matters."""
        call, ledgers = self.needed_for(spans)
        return self.trace.call_ledger[call] + ledgers

    def needed_for(self, spans: Ints) -> tuple[Ints, Ints]:
        """When each span's value stops mattering: a call, and a number of ledgers after it."""
        trace = self.trace
        call, ledgers = trace.call[self.last_write(spans)], np.full(len(spans), FOREVER)
        for family in (trace.families[id] for id in np.unique(self.family[spans])):
            own, needed = self.family[spans] == family.id, family.needed
            if family.role == "cache":
                ledgers[own] = 0
            elif needed.seconds is not None:
                ledgers[own] = trace.network.ledgers(needed.seconds)
            elif needed.ledgers is not None:
                ledgers[own] = needed.ledgers
            elif needed.until:
                releases = _releases(trace, needed.until)
                for index in np.flatnonzero(own):
                    subject = trace.entries[self.entry[spans[index]]].arguments[:1]
                    position = bisect_right(releases[subject], call[index] - 1)
                    if position < len(releases[subject]):
                        call[index], ledgers[index] = releases[subject][position], 0
        for code, upgrade in self.retired_code.items():
            own = self.entry[spans] == code
            call[own], ledgers[own] = upgrade, 0
        return call, ledgers

    @cached_property
    def retired_code(self) -> dict[int, int]:
        """The id of each code entry that no contract still runs, with the call that retired it."""
        contracts = self.trace.contracts.values()
        in_use = {each.code.id for each in contracts}
        upgrades = sorted((call, code.id) for each in contracts for call, code in each.replaced)
        return {code: call for call, code in upgrades if code not in in_use}

    @cached_property
    def _writes(self) -> Ints:
        return np.append(0, np.flatnonzero(self.trace.ops[self.row] & WRITE))

    def _expired_before(self, row: int) -> int | None:
        """For a row that found its entry absent, the span whose expiry left it so."""
        spans, positions = self._holding_or_removing
        entry = self.trace.entry[row]
        earlier = np.searchsorted(positions, entry * len(self.trace) + row)
        last = int(spans[earlier - 1])
        return last if earlier and self.entry[last] == entry and self.expires[last] else None

    @cached_property
    def _holding_or_removing(self) -> tuple[Ints, Ints]:
        """Those spans, and for each a rising number made of its entry and its row."""
        spans = np.flatnonzero((self.size > 0) | (self.trace.ops[self.row] & REMOVE > 0))
        return spans, self.entry[spans] * len(self.trace) + self.row[spans]


def _releases(trace: Trace, name: str) -> dict[tuple[Any, ...], list[int]]:
    """Successful calls of that name, by the first argument of each key that they touched.

    So "until pay_out" ends for one group's entries when that group, not another, is paid.
    """
    releases = defaultdict(list)
    for call in trace.calls:
        if call.name == name and call.ok and not call.simulated:
            touched = (trace.entries[trace.entry[row]] for row in trace.rows(call))
            for subject in {entry.arguments[:1] for entry in touched}:
                releases[subject].append(call.index)
    return releases
