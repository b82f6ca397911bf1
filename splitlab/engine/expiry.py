"""Whether expiry matters to a call, found by trying it on the host with other entries live."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from splitlab.engine.binding import Submission
from splitlab.engine.recording import RecordedCall, Slot, Verb
from splitlab.engine.state import State
from splitlab.layout.values import describe

TRIED_PER_FAMILY = 4  # a call that reads more of one family is taken to treat the rest alike


class ExpiryTrials:
    """A trial is only a preview, so it stores nothing."""

    def __init__(self, state: State) -> None:
        self._state, self._player = state, state.player
        self._is_required: dict[tuple[Any, ...], bool] = {}

    def with_expired_entries(
        self, transaction: RecordedCall, submission: Submission, report: Any, footprint: set[bytes]
    ) -> str:
        """How the call would differ if the temporary entries that it found gone were live."""
        store, entry = self._player.store, self._player.entry
        own = (slot for slot in _temporary_reads(transaction) if slot.kind == "data")
        gone = [slot for slot in own if store.is_expired(entry(slot))]
        if not gone:
            return ""
        other = self._preview(submission, gone, live_until=store.ledger)
        if other.error != report.error:
            return f"fails with {other.error}" if other.error else "succeeds"
        if other.result != report.result:
            return f"gives {describe(self._state.decoder.decode(other.result)):.60}"
        return "" if set(other.read_only) <= footprint else "uses other entries"

    def required_entries(
        self, transaction: RecordedCall, submission: Submission
    ) -> frozenset[Slot]:
        """The live temporary entries without which the call would fail.

        Calls of one function that touch the same families are taken to agree, so one is tried.
        """
        store, entry = self._player.store, self._player.entry
        reads = _temporary_reads(transaction)
        live = [slot for slot in reads if entry(slot).size and not store.is_expired(entry(slot))]
        if transaction.trap or not live:
            return frozenset()
        families = frozenset((slot.owner, slot.name) for _, slot, _ in transaction.operations)
        required, positions = set(), Counter[tuple[Any, ...]]()
        for slot in live:
            family = slot.owner, slot.name
            positions[family] = min(positions[family] + 1, TRIED_PER_FAMILY)
            lookup = transaction.invocation.name, families, family, positions[family]
            if lookup not in self._is_required:
                other = self._preview(submission, [slot], live_until=None)
                self._is_required[lookup] = bool(other.error)
            if self._is_required[lookup]:
                required.add(slot)
        return frozenset(required)

    def _preview(
        self, submission: Submission, slots: Collection[Slot], live_until: int | None
    ) -> Any:
        """With those entries live until that ledger, or else absent."""
        state, keys = self._state, {slot.ledger_key for slot in slots}

        def lookup(key: bytes) -> tuple[bytes, int | None] | None:
            if key not in keys:
                return state.lookup(key)
            return None if live_until is None else (state.entries[key], live_until)

        return state.binding.preview(submission, lookup)


def _temporary_reads(transaction: RecordedCall) -> Collection[Slot]:
    """A contract's own and its tokens', each once and in order."""
    return {
        slot: None
        for verb, slot, _ in transaction.operations
        if slot.tier == "temporary" and verb is Verb.READ
    }
