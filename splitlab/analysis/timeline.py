"""Each family's size and remaining TTL through a run, and where it all ends up."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splitlab.analysis.spans import OUTCOMES, Spans
from splitlab.ledger.records import FOREVER
from splitlab.ledger.trace import Ints

EVEN_SAMPLES = 121
MOST_CALL_SAMPLES = 200


class Timeline:
    """Tables of family by sample. Each is exact at its ledger, after that ledger's calls.

    An instance key's bytes count under its own name, and `Instance` is the entry's overhead.
    """

    def __init__(self, spans: Spans) -> None:
        self.spans, self.trace = spans, spans.trace
        trace = self.trace
        even = np.linspace(trace.start_ledger, trace.end_ledger, EVEN_SAMPLES).round()
        self.even_ledgers = np.unique(even.astype(np.int64))
        called = np.unique(trace.call_ledger)
        few_calls = called if len(called) <= MOST_CALL_SAMPLES else called[-1:]
        self.ledgers = np.union1d(self.even_ledgers, few_calls)
        self.families = [trace.families[id] for id in np.unique(spans.family[spans.size > 0])]
        self._ids = np.array([family.id for family in self.families])
        self._in_instance = np.array([family.kind == "instance key" for family in self.families])
        self._instance = self.families.index(trace.instance.family)
        self._start = np.searchsorted(self.ledgers, spans.start)
        self._live_stop = np.searchsorted(self.ledgers, spans.live_stop)
        archived_stop = np.searchsorted(self.ledgers, spans.stop)
        self._stored_stop = np.where(spans.temporary, self._live_stop, archived_stop)

    @cached_property
    def bytes(self) -> Ints:
        """Archived entries included."""
        table = self._total(self.spans.size, self._stored_stop)
        table[self._instance] -= table[self._in_instance].sum(axis=0)
        return table

    @cached_property
    def live_bytes(self) -> Ints:
        table = self._total(self.spans.size, self._live_stop)
        for row in (*np.flatnonzero(self._in_instance), self._instance):
            table[row] = self.bytes[row] * (table[self._instance] > 0)
        return table

    @cached_property
    def counts(self) -> Ints:
        """Entries, or keys in the instance."""
        return self._total(np.sign(self.spans.size), self._stored_stop)

    @cached_property
    def ttl(self) -> NDArray[np.float64]:
        """Ledgers left to the family's live entry nearest expiry; NaN if none is live."""
        spans, width = self.spans, len(self.ledgers) + 1
        covers = (spans.size > 0) & (self._start < self._live_stop)
        # Many spans cover the same samples, and only the soonest to expire matters.
        cover = (spans.family * width + self._start) * width + self._live_stop
        distinct, position = np.unique(cover[covers], return_inverse=True)
        soonest = np.full(len(distinct), FOREVER)
        np.minimum.at(soonest, position, spans.live_until[covers])
        first_cell = distinct // width
        length = distinct % width - first_cell % width
        offset = np.arange(length.sum()) - np.repeat(length.cumsum() - length, length)
        table = np.full(len(self.trace.families) * width, FOREVER)
        np.minimum.at(table, np.repeat(first_cell, length) + offset, np.repeat(soonest, length))
        until = table.reshape(-1, width)[self._ids, :-1]
        until[self._in_instance] = until[self._instance]
        return np.where((until < FOREVER) & (self.counts > 0), until - self.ledgers, np.nan)

    def growth(self) -> pd.DataFrame:
        ledger = np.tile(self.ledgers, len(self.families))
        families = self._families().loc[lambda frame: frame.index.repeat(len(self.ledgers))]
        return families.reset_index(drop=True).assign(
            ledger=ledger,
            day=self.trace.day(ledger),
            entries=(self.counts * ~self._in_instance[:, None]).ravel(),
            bytes=self.bytes.ravel(),
            live_bytes=self.live_bytes.ravel(),
            ttl_days=self.trace.network.days(self.ttl.ravel()),
        )

    def placement(self) -> pd.DataFrame:
        """Each family at the end of the run, with all the rent that was paid for it."""
        trace, spans = self.trace, self.spans
        rent = np.zeros(len(trace.families), np.int64)
        np.add.at(rent, trace.family, trace.rent)
        return self._families().assign(
            count=self.counts[:, -1],
            bytes=self.bytes[:, -1],
            peak_bytes=self.bytes.max(axis=1),
            accesses=np.bincount(spans.family, minlength=len(rent))[self._ids],
            rent=rent[self._ids],
        )

    def expiry_counts(self) -> pd.DataFrame:
        """Expiries by family and outcome, gathered by the even sample that follows them."""
        trace, spans = self.trace, self.spans
        expired = np.flatnonzero(spans.expires)
        ledger, width = spans.live_until[expired] + 1, len(self.even_ledgers)
        group = spans.family[expired] * len(OUTCOMES) + spans.outcomes(expired)
        cell = group * width + np.searchsorted(self.even_ledgers, ledger)
        cells, position, count = np.unique(cell, return_inverse=True, return_counts=True)
        first = np.full(len(cells), FOREVER)
        np.minimum.at(first, position, ledger)
        family, outcome = np.divmod(cells // width, len(OUTCOMES))
        return pd.DataFrame(
            {
                "name": np.array([family.name for family in trace.families])[family],
                "outcome": np.array(list(OUTCOMES))[outcome],
                "day": trace.day(first),
                "entries": count,
            }
        )

    def _families(self) -> pd.DataFrame:
        rows = [(family.name, family.kind, family.tier) for family in self.families]
        return pd.DataFrame(rows, columns=["name", "kind", "tier"])

    def _total(self, amount: Ints, stop: Ints) -> Ints:
        width = len(self.ledgers) + 1
        change = np.zeros(len(self.trace.families) * width, np.int64)
        np.add.at(change, self.spans.family * width + self._start, amount)
        np.subtract.at(change, self.spans.family * width + stop, amount)
        return change.reshape(-1, width)[self._ids, :-1].cumsum(axis=1)
