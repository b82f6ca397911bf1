"""Entries as a real ledger held them at one moment, read from a snapshot or a server."""

from dataclasses import dataclass
from typing import NamedTuple

from splitlab.layout.values import Val
from splitlab.ledger.records import Kind
from splitlab.protocol.ttl import Tier


class StoredEntry(NamedTuple):
    contract: str  # a strkey; for code, its hash
    kind: Kind
    tier: Tier
    key: Val
    value: Val  # of an instance, the Map of its storage
    size: int
    rent_size: int | None  # None for a test's placeholder code
    live_until: int | None  # None if unknown
    last_modified: int
    wasm_hash: str = ""  # of an instance, if known
    # Of an instance with a shared executable (CAP-85): the contract and key that hold its hash.
    executable_ref: tuple[str, Val] | None = None


@dataclass(frozen=True)
class State:
    name: str
    ledger: int
    timestamp: int
    ttl_settings: dict[str, int]  # those that it states, named as in `Network`
    entries: list[StoredEntry]
    classic_entries: int  # accounts, trustlines and the like, which pay no rent
