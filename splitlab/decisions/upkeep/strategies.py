"""What each way of keeping entries alive costs: uses that extend or restore them, or a keeper."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from splitlab.analysis.run import Run
from splitlab.ledger.env import Env
from splitlab.ledger.records import Entry, Extension
from splitlab.ledger.token import BALANCE, BALANCE_POLICY
from splitlab.protocol import ttl
from splitlab.protocol.network import Network
from splitlab.protocol.upkeep import upkeep_fees

SPENDING = ["fee", "restorations", "lost"]


def entries_to_keep(run: Run, end: int) -> pd.DataFrame:
    """What a run leaves that is still needed. `stop` is the last ledger to keep each one for."""
    spans, trace = run.spans, run.trace
    last = np.flatnonzero(spans.remains & ~trace.of_kind("instance key")[spans.row])
    entries = [trace.entries[id] for id in spans.entry[last]]
    frame = pd.DataFrame(
        {
            "id": spans.entry[last],
            "name": [entry.family.name for entry in entries],
            "temporary": spans.temporary[last],
            "bytes": spans.size[last],
            "code_rent_bytes": [entry.code_rent_bytes for entry in entries],
            "live_until": spans.live_until[last],
            "stop": np.minimum(spans.needed_until(last), end),
        }
    )
    return frame[frame["stop"] > trace.end_ledger].sort_values("name", kind="stable")


def spending_by_uses(
    network: Network, entries: pd.DataFrame, uses: range, policy: Extension
) -> pd.DataFrame:
    """By family, what a use at each of those ledgers pays, if it asks for that extension."""
    alike = entries.drop(columns="id").value_counts(sort=False).reset_index()
    alike["is_balance"] = alike["name"] == BALANCE.name
    token_policy = BALANCE_POLICY.threshold, BALANCE_POLICY.extend_to  # whatever the contract asks
    frames = []
    for _, own in alike.groupby(["temporary", "code_rent_bytes", "is_balance"]):
        temporary, code_rent_bytes = own["temporary"].all(), int(own["code_rent_bytes"].max())
        threshold, extend_to = token_policy if own["is_balance"].all() else policy
        size, until, stop = (own[name].to_numpy() for name in ("bytes", "live_until", "stop"))
        fee, restorations = np.zeros_like(size), np.zeros_like(size)
        for ledger in uses:
            restored = (until < ledger) & (ledger <= stop) & (not temporary)
            after = np.where(restored, ttl.min_live_until(network, ledger, False), until)
            is_due = ttl.is_due(ledger, after, threshold) & (ledger <= np.minimum(after, stop))
            after = np.where(is_due, ttl.extended(network, ledger, after, extend_to, np), after)
            if (after > until).any():
                fee += upkeep_fees(
                    network,
                    ledger,
                    size,
                    until,
                    after,
                    temporary=bool(temporary),
                    code_rent_bytes=code_rent_bytes,
                    xp=np,
                ).total
            restorations += restored
            until = after
        each = np.column_stack([fee, restorations, (until < stop) & temporary])
        frames.append(pd.DataFrame(each * own[["count"]].to_numpy(), own["name"], SPENDING))
    return pd.concat(frames).groupby("name").sum()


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
    """Restores and extends `entries_to_keep` from outside the contract, on the exact ledger."""

    def __init__(self, env: Env, entries: pd.DataFrame) -> None:
        self._env, self._start, self._first_row = env, env.ledger, len(env.trace())
        self._names = entries["name"].unique()
        self._kept = [(env.store.entries[id], stop) for id, stop in entries[["id", "stop"]].values]
        self._visits: list[Visit] = []
        self._restoring_fees, self._restorations = Counter[str](), Counter[str]()

    def visit(self, ledger: int, *, until: int) -> None:
        """Make whatever is still needed live until then, in as few transactions as fit."""
        env, network = self._env, self._env.network
        env.advance(ledgers=ledger - env.ledger)
        short = [entry for entry, stop in self._kept if entry.live_until < min(until, stop)]
        archived = [entry for entry in short if env.store.is_expired(entry)]
        calls = []
        for batch in _restorable_batches(network, archived):
            calls.append(env.restore_footprint(batch))
            self._restoring_fees[batch[0].family.name] += calls[-1].storage_fee
            self._restorations[batch[0].family.name] += len(batch)
        due = [entry for entry in short if entry.live_until < until]
        for start in range(0, len(due), network.tx_max_footprint_entries):
            batch = due[start : start + network.tx_max_footprint_entries]
            calls.append(env.extend_footprint_ttl(batch, extend_to=until - ledger))
        if calls:
            code_fee = sum(call.code_rent + call.storage_fee for call in calls if call.code_rent)
            work = len(archived), len(due), until - ledger, len(calls)
            data_fee = sum(call.fee for call in calls) - code_fee
            day = network.days(ledger - self._start)
            self._visits.append(Visit(day, ledger, *work, data_fee, code_fee))

    def calendar(self) -> pd.DataFrame:
        return pd.DataFrame(self._visits, columns=Visit._fields)

    def spending(self) -> pd.DataFrame:
        """By family."""
        trace, fee = self._env.trace(), self._restoring_fees.copy()
        rows = slice(self._first_row, None)
        for id, rent in zip(trace.family[rows].tolist(), trace.rent[rows].tolist(), strict=True):
            fee[trace.families[id].name] += rent
        spent = [(fee[name], self._restorations[name], 0) for name in self._names]
        return pd.DataFrame(spent, index=self._names, columns=SPENDING)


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
