"""Any entry's real encoding, as it stood after any call."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splitlab.ledger.records import RESTORE, WRITE, Access, Call, Entry
from splitlab.ledger.token import STARTING_BALANCE
from splitlab.ledger.trace import Mask, Trace
from splitlab.protocol.sizes import NEW_INSTANCE

MADE_UP = "Addresses are made up from their names."
NOTES = {
    "instance key": "This key has no entry of its own: this is the instance, which holds it.",
    "code": "A run has no Wasm: the hash is made up, and zeros stand in for the code.",
}


class Encoded(NamedTuple):
    """Base64 XDR. `ledger_entry` is `None` if nothing is stored under the key."""

    ledger_key: str
    ledger_entry: str | None
    note: str


class History:
    """Each entry's applied accesses, for looking back from any call."""

    def __init__(self, trace: Trace, asset: str) -> None:
        self.trace, self.asset = trace, asset
        self._accesses = _Index(trace, trace.applied)
        # An extension is not a write: it changes only the separate TTL entry.
        self._writes = _Index(trace, trace.applied & (trace.ops & (WRITE | RESTORE) > 0))

    def encoded(self, entry: Entry, call: Call) -> Encoded:
        from splitlab.ledger import encoding

        trace, note = self.trace, NOTES.get(entry.family.kind, MADE_UP)
        entry = trace.holder(entry)
        key, access = encoding.ledger_key(entry, self.asset).to_xdr(), self._latest(entry, call)
        if entry.family.kind == "classic":
            balance = access.stored.value if access and access.stored else STARTING_BALANCE
            data = encoding.holding(entry, self.asset, balance)
        elif entry.family.name == "Token.Instance":
            data = encoding.token_instance(entry, self.asset)
        elif not access or not access.stored or _is_gone(entry, access, call):
            return Encoded(key, None, note)
        elif entry.family.kind == "code":
            data = encoding.code(access.size)
        elif entry.family.kind == "instance":
            held = ((each.key, self._latest(each, call)) for each in self._instance_keys[entry])
            pairs = [(name, last.stored.val) for name, last in held if last and last.stored]
            data = encoding.instance(entry, pairs if access.size > NEW_INSTANCE else None)
        else:
            data = encoding.contract_data(entry, access.stored.val)
        written = self._writes.last(entry, call)
        modified = trace.start_ledger if written is None else int(trace.ledger[written])
        return Encoded(key, encoding.ledger_entry(data, modified).to_xdr(), note)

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


class _Index:
    """Some of a trace's rows, by entry and then by time."""

    def __init__(self, trace: Trace, chosen: Mask) -> None:
        rows, self._trace = np.flatnonzero(chosen), trace
        self._rows = rows[np.argsort(trace.entry[rows], kind="stable")]
        self._starts = np.searchsorted(trace.entry[self._rows], range(len(trace.entries) + 1))

    def last(self, entry: Entry, call: Call) -> int | None:
        """The entry's last row in this call or an earlier one."""
        rows = self._rows[self._starts[entry.id] : self._starts[entry.id + 1]]
        count = np.searchsorted(rows, self._trace.rows(call).stop)
        return int(rows[count - 1]) if count else None


def _is_gone(entry: Entry, access: Access, call: Call) -> bool:
    return entry.family.tier == "temporary" and access.live_until < call.ledger
