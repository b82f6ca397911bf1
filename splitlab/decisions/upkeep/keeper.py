"""A keeper that restores and extends entries from outside, on the exact ledger."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from splitlab.ledger.env import Env
from splitlab.ledger.records import Entry
from splitlab.protocol.network import Network


class Visit(NamedTuple):
    day: float
    ledger: int
    restored: int
    extended: int
    extend_to: int
    transactions: int
    data_fee: int
    code_fee: int


class Keeper:
    """`entries` has each one's `id` and family `name`, and the ledger at which care may `stop`."""

    def __init__(self, env: Env, entries: pd.DataFrame) -> None:
        self._env, self._start, self._first_row = env, env.ledger, len(env.trace())
        self._names = entries["name"].unique()
        self._kept = [(env.store.entries[id], stop) for id, stop in entries[["id", "stop"]].values]
        self._visits: list[Visit] = []
        self._restoring, self._restored = Counter[str](), Counter[str]()

    def visit(self, ledger: int, *, reach: int) -> None:
        """Make whatever is still needed live until `reach`, in as few transactions as fit."""
        env, network = self._env, self._env.network
        env.advance(ledgers=ledger - env.ledger)
        short = [entry for entry, stop in self._kept if entry.live_until < min(reach, stop)]
        archived = [entry for entry in short if env.store.is_expired(entry)]
        calls = []
        for batch in _restorable_batches(network, archived):
            calls.append(env.restore_footprint(batch))
            self._restoring[batch[0].family.name] += calls[-1].storage_fee
            self._restored[batch[0].family.name] += len(batch)
        due = [entry for entry in short if entry.live_until < reach]
        for start in range(0, len(due), network.tx_max_footprint_entries):
            batch = due[start : start + network.tx_max_footprint_entries]
            calls.append(env.extend_footprint_ttl(batch, extend_to=reach - ledger))
        if calls:
            code_fee = sum(call.code_rent + call.storage_fee for call in calls if call.code_rent)
            work = len(archived), len(due), reach - ledger, len(calls)
            data_fee = sum(call.fee for call in calls) - code_fee
            day = network.days(ledger - self._start)
            self._visits.append(Visit(day, ledger, *work, data_fee, code_fee))

    def calendar(self) -> pd.DataFrame:
        return pd.DataFrame(self._visits, columns=Visit._fields)

    def spending(self) -> pd.DataFrame:
        """By family."""
        trace, fee = self._env.trace(), self._restoring.copy()
        rows = slice(self._first_row, None)
        for id, rent in zip(trace.family[rows].tolist(), trace.rent[rows].tolist(), strict=True):
            fee[trace.families[id].name] += rent
        spent = [(fee[name], self._restored[name], 0) for name in self._names]
        return pd.DataFrame(spent, index=self._names, columns=["fee", "restorations", "lost"])


def _restorable_batches(network: Network, entries: list[Entry]) -> Iterator[list[Entry]]:
    """As many of one family as a transaction can read and write."""
    most_bytes = min(network.tx_max_disk_read_bytes, network.tx_max_write_bytes)
    most = min(
        network.tx_max_disk_read_entries,
        network.tx_max_write_ledger_entries,
        network.tx_max_footprint_entries,
    )
    for _, family in groupby(entries, lambda entry: entry.family):
        batch: list[Entry] = []
        size = 0
        for entry in family:
            if batch and (len(batch) == most or size + entry.size > most_bytes):
                yield batch
                batch, size = [], 0
            batch.append(entry)
            size += entry.size
        yield batch
