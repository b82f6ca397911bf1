"""What a run leaves behind: its calls, and their accesses as NumPy columns."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splitlab.layout.layout import Layout
from splitlab.layout.values import Address
from splitlab.ledger.log import AccessLog
from splitlab.ledger.records import Access, Call, Deployed, Entry, Family
from splitlab.protocol.fees import Fees
from splitlab.protocol.limits import LIMITS, STORAGE_LIMITS, Limit
from splitlab.protocol.network import Network

Ints = NDArray[np.int64]
Ids = NDArray[Any]  # narrow, to save memory: for indexing and comparing, never for multiplying
Mask = NDArray[np.bool_]


class Trace:
    """One row for each entry that each call touched, in call order. Columns are `Access`'s.

    It is plain data, so any engine can make one, of any number of contracts.
    """

    entry: Ints
    ops: NDArray[np.int8]
    old_size: Ints
    size: Ints
    old_live_until: Ints
    live_until: Ints
    rent: Ints

    def __init__(
        self,
        *,
        network: Network,
        start_ledger: int,
        end_ledger: int,
        calls: list[Call],
        entries: list[Entry],
        families: list[Family],
        contracts: Mapping[Address, Deployed],
        log: AccessLog,
        layout: Layout | None = None,
    ) -> None:
        self.network, self.start_ledger, self.end_ledger = network, start_ledger, end_ledger
        self.calls, self.entries, self.families = calls, entries, families
        self.contracts, self.layout, self._log = contracts, layout, log
        columns, self.requests = log.columns()
        self.entry, self.ops, self.old_size, self.size = columns[:4]
        self.old_live_until, self.live_until, self.rent = columns[4:]

    def __len__(self) -> int:
        return len(self.entry)

    def access(self, row: int) -> Access:
        return self._log[row]

    def rows(self, call: Call) -> range:
        following = self.calls[call.index + 1 : call.index + 2]
        return range(call.first_access, following[0].first_access if following else len(self))

    def holder(self, entry: Entry) -> Entry:
        """The ledger entry that holds it: for a key in an instance, that instance."""
        in_instance = entry.family.kind == "instance key"
        return self.contracts[entry.owner].instance if in_instance else entry

    def day(self, ledger: Ints | int) -> NDArray[np.float64]:
        """Days since deployment."""
        return np.asarray(self.network.days(ledger - self.start_ledger))

    @cached_property
    def fees(self) -> Fees:
        """Of all its calls together."""
        return Fees.sum(call.fees for call in self.calls)

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        """Those that its calls were measured against: the first of `LIMITS`, or all of them."""
        return LIMITS if self.calls and self.calls[0].on_host else STORAGE_LIMITS

    @cached_property
    def call(self) -> Ids:
        starts = [call.first_access for call in self.calls]
        return np.repeat(np.arange(len(starts), dtype=np.int32), np.diff([*starts, len(self)]))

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
    def family(self) -> Ids:
        return np.array([entry.family.id for entry in self.entries], np.int32)[self.entry]

    def of_kind(self, *kinds: str) -> Mask:
        return np.array([family.kind in kinds for family in self.families])[self.family]

    def of_tier(self, tier: str) -> Mask:
        return np.array([family.tier == tier for family in self.families])[self.family]
