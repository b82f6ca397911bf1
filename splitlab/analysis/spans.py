"""Each entry's life as spans between the calls that touched it, and how a span can expire."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import Any, Literal

import numpy as np

from splitlab.ledger.records import FOREVER, LISTED, WRITE
from splitlab.ledger.trace import Ints, Mask, Trace

Outcome = Literal["dormant", "restored", "lapsed", "lost"]
OUTCOMES: dict[Outcome, str] = {
    "dormant": "archived and not touched again, which is free",
    "restored": "archived, then restored at a caller's cost",
    "lapsed": "gone after it stopped being needed",
    "lost": "gone for good while still needed",
}
NONE = -1


class Spans:
    """One span for each access that took effect on our storage, ordered by entry, then time."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        skipped = (trace.ops & LISTED > 0) & (trace.live_until == trace.old_live_until)
        rows = np.flatnonzero(trace.applied & ~skipped & ~trace.of_kind("classic", "outside"))
        self.row = rows[np.argsort(trace.entry[rows], kind="stable")]
        self.entry, self.family = trace.entry[self.row], trace.family[self.row]
        self.size, self.live_until = trace.size[self.row], trace.live_until[self.row]
        self.temporary = trace.of_tier("temporary")[self.row]
        self.is_last = np.diff(self.entry, append=NONE) != 0
        self.start = trace.ledger[self.row]
        # The next access, or just past the end of the run.
        self.stop = np.where(self.is_last, trace.end_ledger + 1, np.roll(self.start, -1))
        self.live_stop = np.clip(self.live_until + 1, self.start, self.stop)

    @cached_property
    def expires(self) -> Mask:
        return (self.size > 0) & (self.live_until < np.minimum(self.stop, self.trace.end_ledger))

    @cached_property
    def remains(self) -> Mask:
        """The last span of everything stored at the end, archived entries included."""
        remains: Mask = self.is_last & (self.size > 0) & ~(self.temporary & self.expires)
        return remains

    @cached_property
    def last_write(self) -> Ints:
        """The trace row of the write whose value each span holds."""
        is_write = self.trace.ops[self.row] & WRITE > 0
        return self.row[np.maximum.accumulate(np.where(is_write, np.arange(len(self.row)), 0))]

    def outcomes(self, spans: Ints) -> Ints:
        """For spans that expire, indices into `OUTCOMES`."""
        outcome = np.where(self.is_last[spans], 0, 1)
        temporary = self.temporary[spans]
        is_needed = self.needed_until(spans[temporary]) > self.live_until[spans[temporary]]
        outcome[temporary] = np.where(is_needed, 3, 2)
        return outcome

    def needed_until(self, spans: Ints) -> Ints:
        """The last ledger at which each span's value matters."""
        call, ledgers = self.needed_for(spans)
        return self.trace.call_ledger[call] + ledgers

    def needed_for(self, spans: Ints) -> tuple[Ints, Ints]:
        """The same, as a call and a number of ledgers after it, which holds for any timing."""
        trace = self.trace
        call, ledgers = trace.call[self.last_write[spans]], np.full(len(spans), FOREVER)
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
        return call, ledgers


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
