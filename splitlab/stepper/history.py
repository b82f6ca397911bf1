"""Any entry's real encoding, as it stood after any call."""

from base64 import b64encode
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from splitlab.ledger.records import RESTORE, WRITE, Access, Call, Entry
from splitlab.ledger.store import INSTANCE_KEY
from splitlab.ledger.token import STARTING_BALANCE
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.protocol.sizes import HASH, NEW_INSTANCE

IN_INSTANCE = "This key has no entry of its own: this is the instance, which holds it."
ABSENT = "Nothing is stored under this key at this step."
MADE_UP = {
    "code": "A model has no Wasm: the hash is made up, and zeros stand in for the code.",
    "instance": "The Wasm's hash is made up, as are addresses, from their names.",
    "other": "Addresses are made up from their names.",
}
ON_HOST = {
    "other": "As the host wrote it.",
    "moved": "The host's value, under the key that this what-if gives it.",
    "unkept": "The host's own key. A run does not keep this entry.",
}


class Encoded(NamedTuple):
    """Base64 XDR. `ledger_entry` is `None` if nothing is stored, or the run does not keep it."""

    ledger_key: str
    ledger_entry: str | None
    note: str


class History:
    """Each entry's applied accesses, for looking back from any call."""

    def __init__(self, trace: Trace, asset: str) -> None:
        self.trace, self.asset = trace, asset
        self._accesses = RowsByEntry(trace, trace.applied)
        # An extension is not a write: it changes only the separate TTL entry.
        self._writes = RowsByEntry(trace, trace.applied & (trace.ops & (WRITE | RESTORE) > 0))

    def encoded(self, entry: Entry, call: Call, ledger: int) -> Encoded:
        """After that call, and at that ledger, by which a temporary entry may be gone."""
        from splitlab.ledger import encoding  # slow to import

        trace, holder = self.trace, self.trace.holder(entry)
        kind, access = holder.family.kind, self._latest(holder, call)
        key = b64encode(holder.ledger_key).decode()
        key = key or encoding.ledger_key(holder, self.asset).to_xdr()
        predates_run = kind == "classic" or (holder.key == INSTANCE_KEY and kind != "instance")
        if call.on_host and (predates_run or kind == "code"):
            return Encoded(key, None, ON_HOST["unkept"])
        if not predates_run and (
            not access or not access.stored or _is_gone(holder, access, ledger)
        ):
            return Encoded(key, None, ABSENT)
        notes = ON_HOST if call.on_host else MADE_UP
        note = notes.get(kind if holder.ledger_key or not call.on_host else "moved", notes["other"])
        written = self._writes.last(holder, call)
        modified = trace.start_ledger if written is None else int(trace.ledger[written])
        whole = encoding.ledger_entry(self._data(holder, access, call), modified).to_xdr()
        return Encoded(key, whole, note if holder is entry else f"{IN_INSTANCE} {note}")

    def _data(self, entry: Entry, access: Access | None, call: Call) -> Any:
        from stellar_sdk.xdr import Hash

        from splitlab.ledger import encoding

        if entry.family.kind == "classic":
            balance = access.stored.value if access and access.stored else STARTING_BALANCE
            return encoding.holding(entry, self.asset, balance)
        if entry.family.name == "Token.Instance":
            return encoding.token_instance(entry, self.asset)
        assert access
        assert access.stored
        if entry.family.kind == "code":
            return encoding.code(access.size)
        if entry.family.kind != "instance":
            return encoding.contract_data(entry, access.stored.val)
        held = ((each.key, self._latest(each, call)) for each in self._instance_keys[entry])
        pairs = [(name, last.stored.val) for name, last in held if last and last.stored]
        data: Any = encoding.instance(entry, pairs if access.size > NEW_INSTANCE else None)
        if code_key := self.trace.contracts[entry.owner].code_before(call.index + 1).ledger_key:
            data.contract_data.val.instance.executable.wasm_hash = Hash(code_key[-HASH:])
        return data

    @cached_property
    def _instance_keys(self) -> dict[Entry, list[Entry]]:
        by_instance = defaultdict(list)
        for entry in self.trace.entries:
            if entry.family.kind == "instance key":
                by_instance[self.trace.holder(entry)].append(entry)
        return by_instance

    def _latest(self, entry: Entry, call: Call) -> Access | None:
        row = self._accesses.last(entry, call)
        return None if row is None else self.trace.access(row)


class RowsByEntry:
    """Some of a trace's rows, by entry and then by time."""

    def __init__(self, trace: Trace, chosen: Mask) -> None:
        rows, self._trace = np.flatnonzero(chosen), trace
        self._rows = rows[np.argsort(trace.entry[rows], kind="stable")]
        self._starts = np.searchsorted(trace.entry[self._rows], range(len(trace.entries) + 1))

    def of(self, entry: Entry) -> Ints:
        return self._rows[self._starts[entry.id] : self._starts[entry.id + 1]]

    def last(self, entry: Entry, call: Call) -> int | None:
        """The entry's last row in this call or an earlier one."""
        rows = self.of(entry)
        count = np.searchsorted(rows, self._trace.rows(call).stop)
        return int(rows[count - 1]) if count else None


def _is_gone(entry: Entry, access: Access, ledger: int) -> bool:
    return entry.family.tier == "temporary" and access.live_until < ledger
