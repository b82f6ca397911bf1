"""A run's accesses, arranged for the rules: by family, and with their extensions."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from splitlab.analysis.frames import is_extended, name_of
from splitlab.analysis.guesses import Guesses
from splitlab.analysis.spans import Spans
from splitlab.analysis.troubles import day_of
from splitlab.ledger.records import RESTORE, Call, Entry, Family, Kind
from splitlab.ledger.trace import Ints, Mask
from splitlab.units import counted, xlm


class Evidence:
    """Its arrays have an item for each span. `expected_errors` are those of calls meant to fail."""

    def __init__(self, spans: Spans, guesses: Guesses, expected_errors: Collection[str]) -> None:
        self.spans, self.guesses, self.expected_errors = spans, guesses, expected_errors
        self.layout = guesses.layout
        self.trace, self.network = spans.trace, spans.trace.network
        self.ops, self.call = self.trace.ops[spans.row], self.trace.call[spans.row]
        order = np.argsort(spans.family, kind="stable")
        bounds = np.searchsorted(spans.family[order], np.arange(len(self.trace.families) + 1))
        self._spans_of = [order[start:stop] for start, stop in pairwise(bounds)]

    def families(self, *kinds: Kind) -> Iterator[tuple[Family, Ints]]:
        """Each family of these kinds that stored something, with its spans."""
        for family, own in zip(self.trace.families, self._spans_of, strict=True):
            if family.kind in kinds and self.spans.size[own].any():
                yield family, own

    @cached_property
    def first_calls(self) -> dict[str, int]:
        """By the name of each key that stored something, the first call to touch it."""
        used = self.families("data", "instance key")
        return {family.name: self.call_of(self.earliest(own)).index for family, own in used}

    @cached_property
    def requested(self) -> Mask:
        """Whether the call asked to extend the entry."""
        return self._rows_requested[self.spans.row]

    @cached_property
    def requested_in_simulation(self) -> set[int]:
        """The ids of the families that a call asked to extend, and was never submitted."""
        simulated = np.array([call.simulated for call in self.trace.calls])[self.trace.call]
        return set(self.trace.family[simulated & self._rows_requested].tolist())

    @cached_property
    def _rows_requested(self) -> Mask:
        return np.fromiter(map(bool, self.trace.requests), np.bool_, len(self.trace))

    @cached_property
    def extended(self) -> Mask:
        """Whether asking moved its TTL, beyond what creating or restoring it gives."""
        extended: Mask = self.requested & is_extended(self.trace)[self.spans.row]
        return extended

    @cached_property
    def needed_until(self) -> Ints:
        """For spans that expire or end an entry's life; otherwise 0."""
        spans = self.spans
        ending = np.flatnonzero(spans.expires | spans.remains)
        until = np.zeros(len(spans.row), np.int64)
        until[ending] = spans.needed_until(ending)
        return until

    def lost(self, own: Ints) -> Ints:
        """Of these spans, those that end in a loss, or will if the calls stop here."""
        lost: Ints = own[self.spans.lost[own] | self.spans.lost_later[own]]
        return lost

    def rent(self, own: Ints) -> Ints:
        rent: Ints = self.trace.rent[self.spans.row[own]]
        return rent

    def restored(self, own: Ints) -> Ints:
        restored: Ints = own[self.ops[own] & RESTORE > 0]
        return restored

    def restoration_bill(self, family: Family, restored: Ints) -> tuple[int, str]:
        """The rent that these restorations cost, and the same in words."""
        rent = int(self.rent(restored).sum())
        paid = f"{xlm(rent)} of data rent"
        if family.kind == "instance":
            codes = [self.code_of(span).id for span in restored]
            code_spans = np.flatnonzero(np.isin(self.spans.entry, codes))
            code_rent = int(self.rent(self.restored(code_spans)).sum())
            rent, paid = rent + code_rent, f"{paid} and {xlm(code_rent)} of code rent"
        elif not rent:
            paid = "no rent, as they also remove it,"
        return rent, f"Callers pay {paid} in {counted(len(restored), 'restoration')}."

    def earliest(self, spans: Ints) -> int:
        return int(spans[self.spans.row[spans].argmin()])

    def call_of(self, span: int) -> Call:
        call: Call = self.trace.calls[self.call[span]]
        return call

    def entry_of(self, span: int) -> Entry:
        entry: Entry = self.trace.entries[self.spans.entry[span]]
        return entry

    def code_of(self, span: int) -> Entry:
        """The code that an instance ran then, which a later upgrade may have replaced."""
        return self.trace.contracts[self.entry_of(span).owner].code_before(int(self.call[span]))

    def name_of(self, span: int) -> str:
        return name_of(self.trace, self.entry_of(span))

    def day(self, ledger: int) -> str:
        return day_of(self.trace, ledger)
