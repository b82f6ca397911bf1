"""Each family's size and remaining TTL through a run, and where it all ends up."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splitlab.analysis.spans import NONE, Spans
from splitlab.ledger.records import FOREVER, Entry
from splitlab.ledger.trace import Ids, Ints, Trace

EVEN_SAMPLES = 121
MOST_CALL_SAMPLES = 200


class Timeline:
    """Tables with a row for each family, and a column for each of `ledgers`, after its calls.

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
        # A key in an instance lives as long as that instance does, and one family can be in
        # several. So tables are first made by group: a family, and if any, its instance.
        groups: dict[tuple[int, int], int] = {}
        of_entry = [groups.setdefault(_group(trace, e), len(groups)) for e in trace.entries]
        self._entry_group = np.array(of_entry)
        self._group_family, instance = np.array(list(groups)).T
        self._keys = np.flatnonzero([trace.families[id].kind == "instance key" for id, _ in groups])
        self._instances = self._entry_group[instance[self._keys]]  # the group of each of those
        live_stop = np.clip(spans.live_until + 1, spans.start, spans.stop)
        self._start, self._live_stop, archived_stop = (
            np.searchsorted(self.ledgers, ledger).astype(np.int16)  # there are few samples
            for ledger in (spans.start, live_stop, spans.stop)
        )
        self._stored_stop = np.where(spans.temporary, self._live_stop, archived_stop)

    @cached_property
    def bytes(self) -> Ints:
        """Archived entries included."""
        return self._by_family(self._stored_bytes)

    @cached_property
    def live_bytes(self) -> Ints:
        table = self._total(self.spans.size, self._live_stop)
        is_live = table[self._instances] > 0
        for groups in (self._keys, self._instances):
            table[groups] = self._stored_bytes[groups] * is_live
        return self._by_family(table)

    @cached_property
    def counts(self) -> Ints:
        """Entries, or keys in an instance."""
        return self._by_family(self._stored_counts)

    @cached_property
    def ttl(self) -> NDArray[np.float64]:
        """Ledgers left to the family's live entry nearest expiry; NaN if none is live."""
        spans, width = self.spans, len(self.ledgers) + 1
        covers = (spans.size > 0) & (self._start < self._live_stop)
        # Many spans cover the same samples, and only the soonest to expire matters.
        cover = (self._entry_group[spans.entry] * width + self._start) * width + self._live_stop
        distinct, position = np.unique(cover[covers], return_inverse=True)
        soonest = np.full(len(distinct), FOREVER)
        np.minimum.at(soonest, position, spans.live_until[covers])
        first_cell = distinct // width
        length = distinct % width - first_cell % width
        offset = np.arange(length.sum()) - np.repeat(length.cumsum() - length, length)
        table = np.full(len(self._group_family) * width, FOREVER)
        np.minimum.at(table, np.repeat(first_cell, length) + offset, np.repeat(soonest, length))
        by_group = table.reshape(-1, width)[:, :-1]
        is_stored = self._stored_counts[self._keys] > 0
        by_group[self._keys] = np.where(is_stored, by_group[self._instances], FOREVER)
        until = np.full((len(self.trace.families), width - 1), FOREVER)
        np.minimum.at(until, self._group_family, by_group)
        return np.where(until < FOREVER, until - self.ledgers, np.nan).take(self._ids, axis=0)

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

    def _families(self) -> pd.DataFrame:
        rows = [(family.name, family.kind, family.tier) for family in self.families]
        return pd.DataFrame(rows, columns=["name", "kind", "tier"])

    @cached_property
    def _stored_bytes(self) -> Ints:
        table = self._total(self.spans.size, self._stored_stop)
        np.subtract.at(table, self._instances, table[self._keys])
        return table

    @cached_property
    def _stored_counts(self) -> Ints:
        return self._total(np.sign(self.spans.size), self._stored_stop)

    def _total(self, amount: Ints, stop: Ids) -> Ints:
        """By group and sample, the sum of an amount that each span has from its start to `stop`."""
        width = len(self.ledgers) + 1
        change = np.zeros(len(self._group_family) * width, np.int64)
        first_cell = (self._entry_group * width)[self.spans.entry]
        np.add.at(change, first_cell + self._start, amount)
        np.subtract.at(change, first_cell + stop, amount)
        return change.reshape(-1, width)[:, :-1].cumsum(axis=1)

    def _by_family(self, by_group: Ints) -> Ints:
        table = np.zeros((len(self.trace.families), len(self.ledgers)), np.int64)
        np.add.at(table, self._group_family, by_group)
        return table.take(self._ids, axis=0)


def _group(trace: Trace, entry: Entry) -> tuple[int, int]:
    is_in_instance = entry.family.kind in ("instance", "instance key")
    return entry.family.id, trace.holder(entry).id if is_in_instance else NONE
