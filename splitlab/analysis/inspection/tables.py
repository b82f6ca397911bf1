"""Snapshots as tables: entries, families, the keys inside instances, and an expiry calendar."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import pandas as pd

from splitlab.analysis.inspection.matching import printable, stored_keys
from splitlab.layout.values import Tag, Val, describe, family_name, val_size
from splitlab.ledger.state import State, StoredEntry
from splitlab.protocol import sizes
from splitlab.protocol.network import Network
from splitlab.protocol.ttl import Tier
from splitlab.protocol.upkeep import another_year
from splitlab.units import DAY

# The layout's name for each key that it describes, by contract, tier and key.
Names: TypeAlias = Mapping[tuple[str, Tier, Val], str]

LEDGER_NAMES = {"instance": "Instance", "code": "Code", "nonce": "Auth.Nonce"}
FAMILY = ["contract", "name", "kind", "tier"]
TEXT_COLUMNS = dict.fromkeys(("file", "contract", "name", "key", "kind", "tier"), "str")
ENTRY_COLUMNS = {
    **TEXT_COLUMNS,
    "bytes": "int64",
    "headroom": "int64",
    "live_until": "Int64",
    "status": "str",
    "days_left": "float64",
    "year_rent": "Int64",
}
INSTANCE_KEY_COLUMNS = {
    **dict.fromkeys(("file", "contract", "name", "key"), "str"),
    "bytes": "int64",
    "items": "Int64",
    "room_for": "Int64",
}
# Tests start their clocks at 0, so only a time since Stellar began is taken for a date.
REAL_TIMESTAMPS = range(1_400_000_000, 4_000_000_000)


def entries(states: Sequence[State], names: Sequence[Names], network: Network) -> pd.DataFrame:
    @cache
    def year(size: int, rent_size: int, temporary: bool, code: bool, archived: bool) -> int:
        return another_year(
            network, size, rent_size, temporary=temporary, code=code, archived=archived
        )

    def row(state: State, entry: StoredEntry, names: Names) -> tuple[Any, ...]:
        contract, kind, tier, key, _, size, rent_size, until, *_ = entry
        is_code, status = kind == "code", _status(entry, state.ledger)
        most = (
            network.contract_max_size_bytes if is_code else network.contract_data_entry_size_bytes
        )
        days = network.days(until + 1 - state.ledger) if until and status == "live" else None
        rent = None
        if rent_size and status != "gone" and kind != "nonce":
            rent = year(size, rent_size, tier == "temporary", is_code, status == "archived")
        identity = state.name, contract, _name(entry, names), printable(describe(key)), kind, tier
        return *identity, size, most - size, until, status, days, rent

    rows = [
        row(state, entry, own)
        for state, own in zip(states, names, strict=True)
        for entry in state.entries
    ]
    return _frame(rows, ENTRY_COLUMNS)


def instance_keys(states: Sequence[State], names: Sequence[Names], most: int) -> pd.DataFrame:
    def rows() -> Iterator[tuple[Any, ...]]:
        for state, own in zip(states, names, strict=True):
            for entry in stored_keys(state):
                if entry.kind == "instance key":
                    size, items = val_size(entry.value), _items(entry.value)
                    room = items and (most - entry.size) * items // (size - sizes.COLLECTION)
                    key = printable(describe(entry.key))
                    identity = state.name, entry.contract, _name(entry, own), key
                    yield *identity, val_size(entry.key) + size, items, room

    return _frame(list(rows()), INSTANCE_KEY_COLUMNS)


def families(entries: pd.DataFrame) -> pd.DataFrame:
    """Each file is a ledger of its own, so a folder shows the most that any one holds."""
    flagged = _pooled(entries).assign(expired=entries["status"].isin(("archived", "gone")))
    by_file = flagged.groupby(["file", *FAMILY], sort=False)
    each = by_file.agg(
        count=("bytes", "size"),
        bytes=("bytes", "sum"),
        largest=("bytes", "max"),
        headroom=("headroom", "min"),
        expired=("expired", "sum"),
        days_left=("days_left", "min"),
    ).assign(year_rent=by_file["year_rent"].sum(min_count=1))
    worst = {name: "min" if name in ("headroom", "days_left") else "max" for name in each.columns}
    across = each.groupby(FAMILY, sort=False).agg(worst).reset_index()
    return across.sort_values(["bytes", "name"], ascending=[False, True], ignore_index=True)


def calendar(entries: pd.DataFrame, states: Sequence[State]) -> pd.DataFrame:
    live = entries[entries["status"] == "live"]
    due = _pooled(live).assign(day=live["days_left"].astype("int64"))
    days = due.groupby(["file", "day", *FAMILY]).agg(
        count=("bytes", "size"), bytes=("bytes", "sum"), days_left=("days_left", "min")
    )
    frame = days.reset_index()
    starts = {state.name: state.timestamp for state in states if state.timestamp in REAL_TIMESTAMPS}
    seconds = frame["file"].map(starts).astype("float64") + frame["days_left"] * DAY
    frame.insert(2, "date", pd.to_datetime(seconds.round(), unit="s").dt.strftime("%Y-%m-%d"))
    outcome = frame["tier"].map(lambda tier: "gone" if tier == "temporary" else "archived")
    return frame.assign(outcome=outcome)


def _pooled(entries: pd.DataFrame) -> pd.DataFrame:
    """Count all nonces as one family. Each is stored under its signer, who would get a row."""
    return entries.assign(contract=entries["contract"].mask(entries["kind"] == "nonce", ""))


def _frame(rows: list[tuple[Any, ...]], columns: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)


def _name(entry: StoredEntry, names: Names) -> str:
    if entry.kind == "token":
        return (
            f"Token.{'Instance' if entry.tier == 'instance' else printable(family_name(entry.key))}"
        )
    if entry.key[0] == Tag.EXECUTABLE_TAG:
        return "ExecutableTag"
    known = LEDGER_NAMES.get(entry.kind) or names.get((entry.contract, entry.tier, entry.key))
    return known or printable(family_name(entry.key))


def _status(entry: StoredEntry, ledger: int) -> str:
    """A server gives 0 for an archived entry, whatever its last live ledger was."""
    if entry.live_until is None:
        return "unknown"
    if entry.live_until >= max(ledger, 1):
        return "live"
    return "gone" if entry.tier == "temporary" else "archived"


def _items(value: Val) -> int | None:
    """How many, if it looks like a list or Map. Enums and structs are led by Symbols."""
    tag, content = value
    if tag not in (Tag.VEC, Tag.MAP) or not content:
        return None
    tags = {item[0] if tag == Tag.VEC else item[0][0] for item in content}
    return len(content) if len(tags) == 1 and Tag.SYMBOL not in tags else None


def shortened(contract: str) -> str:
    """An address or hash by its ends, as explorers show it."""
    return contract and f"{contract[:4]}…{contract[-4:]}"
