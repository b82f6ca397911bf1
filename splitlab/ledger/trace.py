"""What a run leaves behind: its calls, and their accesses as NumPy columns."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from splitlab.layout.layout import Layout
from splitlab.ledger.records import Access, Call, Request
from splitlab.ledger.store import Store

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Trace:
    """One row for each entry that each call touched, in call order. Columns are `Access`'s."""

    entry: Ints
    ops: Ints
    old_size: Ints
    size: Ints
    old_live_until: Ints
    live_until: Ints
    rent: Ints

    def __init__(self, store: Store, start_ledger: int, layout: Layout | None) -> None:
        self.network, self.layout = store.network, layout
        self.start_ledger, self.end_ledger = start_ledger, store.ledger
        self.code_rent_bytes = store.code_rent_bytes
        self.calls, self.entries = list(store.calls), list(store.entries)
        self.families = list(store.families)
        self.instance, self.code = store.instance, store.code
        self._log = store.log
        columns = self._log.columns()
        self.entry, self.ops, self.old_size, self.size = columns[:4]
        self.old_live_until, self.live_until, self.rent = columns[4:]

    def __len__(self) -> int:
        return len(self.entry)

    def access(self, row: int) -> Access:
        return self._log[row]

    def rows(self, call: Call) -> range:
        following = self.calls[call.index + 1 : call.index + 2]
        return range(call.first_access, following[0].first_access if following else len(self))

    def day(self, ledger: Ints | int) -> NDArray[np.float64]:
        """Days since deployment."""
        return np.asarray(self.network.days(ledger - self.start_ledger))

    @cached_property
    def requests(self) -> list[tuple[Request, ...]]:
        return self._log.requests(len(self))

    @cached_property
    def call(self) -> Ints:
        starts = [call.first_access for call in self.calls]
        return np.repeat(np.arange(len(starts)), np.diff([*starts, len(self)]))

    @cached_property
    def call_ledger(self) -> Ints:
        """By call, where the other columns are by row."""
        return np.array([call.ledger for call in self.calls], np.int64)

    @cached_property
    def ledger(self) -> Ints:
        return self.call_ledger[self.call]

    @cached_property
    def applied(self) -> Mask:
        """False for the rows of calls that failed or were only simulated."""
        by_call = [call.error is None and not call.simulated for call in self.calls]
        return np.array(by_call, np.bool_)[self.call]

    @cached_property
    def family(self) -> Ints:
        return np.array([entry.family.id for entry in self.entries], np.int64)[self.entry]

    def of_kind(self, *kinds: str) -> Mask:
        return np.array([family.kind in kinds for family in self.families])[self.family]

    def of_tier(self, tier: str) -> Mask:
        return np.array([family.tier == tier for family in self.families])[self.family]
