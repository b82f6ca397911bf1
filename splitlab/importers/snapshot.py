"""Snapshots, as SDK tests and `stellar snapshot create` write them."""

import json
import re
from pathlib import Path
from typing import Any

from splitlab.errors import InputError
from splitlab.files import read_text
from splitlab.importers.xdr_json import read_entry
from splitlab.layout.values import Tag
from splitlab.ledger.state import State, StoredEntry

MAX_BYTES = 500_000_000  # of a file, or of a folder's JSON files together
TTL_SETTINGS = {
    "min_persistent_ttl": "min_persistent_entry_ttl",
    "min_temporary_ttl": "min_temp_entry_ttl",
    "max_entry_ttl": "max_entry_ttl",
}
# One of these opens every snapshot, so even a truncated one is not mistaken for other JSON.
SNAPSHOT = re.compile(r'"(?:generators|protocol_version|ledger_entries)"')
WRONG_FORM = "a field or value does not have the form that XDR gives it"
MALFORMED = (KeyError, ValueError, TypeError, AttributeError, IndexError, OverflowError)


def read_snapshots(path: Path) -> tuple[list[State], list[str]]:
    """A file or a folder of them, with the names of the folder's other JSON files."""
    if not path.is_dir():
        return [_parse(read_text(path, max_bytes=MAX_BYTES), path, path.name)], []
    files = sorted(f for f in path.rglob("*") if f.suffix.lower() == ".json" and f.is_file())
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise InputError(f"{path}: its JSON files pass the limit of {MAX_BYTES:,} bytes in all")
    states, others = [], []
    for file in files:
        text, name = read_text(file, max_bytes=MAX_BYTES), file.relative_to(path).as_posix()
        if SNAPSHOT.search(text):
            states.append(_parse(text, file, name))
        else:
            others.append(name)
    if not states:
        raise InputError(f"{path}: holds no snapshot; SDK tests write them to test_snapshots")
    return states, others


def state_of(document: Any, name: str) -> State:
    ledger = document.get("ledger", document) if isinstance(document, dict) else None
    if not isinstance(ledger, dict) or not isinstance(ledger.get("ledger_entries"), list):
        raise InputError("not a ledger snapshot: it has no list of ledger_entries")
    entries, place = [], "the ledger's header"
    try:
        sequence, timestamp = int(ledger["sequence_number"]), int(ledger["timestamp"])
        if not 0 <= sequence < 2**32:
            raise InputError("sequence_number is not a u32")
        # Early versions of the CLI wrote 0 for each.
        settings = {ours: int(ledger[n]) for ours, n in TTL_SETTINGS.items() if ledger.get(n)}
        for index, item in enumerate(ledger["ledger_entries"]):
            place = f"ledger_entries[{index}]"
            entry, live_until = (item["entry"], item["live_until"]) if "entry" in item else item[1]
            entries.append(read_entry(entry, live_until))
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except MALFORMED as error:
        why = f"{error!s:.80} is missing or unknown" if type(error) is KeyError else WRONG_FORM
        raise InputError(f"{place} is malformed: {why}") from None
    stored = _linked([entry for entry in entries if entry])
    return State(name, sequence, timestamp, settings, stored, len(entries) - len(stored))


def _linked(entries: list[StoredEntry]) -> list[StoredEntry]:
    """Fill in what only another entry tells: that data is a token's, or which code is shared."""
    tokens = {entry.contract for entry in entries if entry.kind == "token"}
    hashes = {
        (entry.contract, entry.key): entry.value[1].hex()
        for entry in entries
        if entry.key[0] == Tag.EXECUTABLE_TAG and entry.value[0] == Tag.BYTES
    }

    def linked(entry: StoredEntry) -> StoredEntry:
        if entry.executable_ref:
            return entry._replace(wasm_hash=hashes.get(entry.executable_ref, ""))
        is_token_data = entry.kind == "data" and entry.contract in tokens
        return entry._replace(kind="token") if is_token_data else entry

    return list(map(linked, entries))


def _parse(text: str, path: Path, name: str) -> State:
    try:
        return state_of(json.loads(text), name)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: {_cause(text, error)}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _cause(text: str, error: json.JSONDecodeError) -> str:
    if not text.strip():
        return "the file is empty"
    if text.count("{") > text.count("}"):
        return f"line {error.lineno}: the JSON ends too soon; the file may be truncated"
    return f"not a JSON snapshot: {error}"
