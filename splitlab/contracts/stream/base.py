"""The steps that the stream contract's entry points share."""

from typing import Any

from splitlab.contracts.stream.accrual import Stream, Terms, accrued, is_live
from splitlab.errors import Trap
from splitlab.layout.values import Address, Vec
from splitlab.ledger.storage import TypedKey
from splitlab.simulation.model import Model, require

NO_IDS: Vec[int] = Vec()


class Base(Model):
    """One model serves versions 5 and 6: it keeps whichever of the newer keys the layout has."""

    MAX_MEMO = 64

    def _since_v6(self, name: str) -> TypedKey:
        """A key without which the entry point would not exist."""
        if name not in self.keys:
            raise Trap("WasmVm/MissingValue", f"this version has no such function, nor {name}")
        return self.keys[name]

    # Who may call, and when

    def _authorise(self, caller: Address, party: Address, error: str = "Unauthorized") -> None:
        require(caller == party, error)
        self.env.require_auth(caller)

    def _config(self) -> Any:
        return self.keys["Config"].need(error="InvalidState")

    def _require_running(self) -> None:
        require(not self.keys["GlobalEmergencyPaused"].get(), "ContractPaused")

    def _require_creating(self) -> None:
        self._require_running()
        require(not self.keys["CreationPaused"].get(), "ContractPaused")

    def _require_under_cap(self, rate: int) -> None:
        cap = self.keys["MaxRatePerSecond"].get() if "MaxRatePerSecond" in self.keys else None
        require(cap is None or rate <= cap, "RateCapExceeded")

    def _paced(self, stream: Stream, action: str) -> Stream:
        """The stream as it is saved after an action that a variant may limit in frequency."""
        return stream

    # Streams

    def _load(self, id: int) -> Stream:
        stream: Stream = self.keys["Stream"].need(id, error="StreamNotFound")
        return stream

    def _load_as(self, role: str, caller: Address, id: int) -> Stream:
        """For a call that only the stream's sender, or only its recipient, may make."""
        self._require_running()
        stream = self._load(id)
        self._authorise(caller, stream[role])
        return stream

    def _save(self, stream: Stream, **changes: Any) -> None:
        was_paused, stream = stream["status"] == "Paused", stream | changes
        self.keys["Stream"].set(stream["stream_id"], to=stream)
        paused = (stream["status"] == "Paused") - was_paused
        if paused and "PausedStreamCount" in self.keys:
            count = self.keys["PausedStreamCount"]
            count.set(to=max(count.get(default=0) + paused, 0))  # version 5 did not count

    def _accrued(self, stream: Stream) -> int:
        """Asking about a live stream writes the time into the instance."""
        return accrued(stream, self._clock() if is_live(stream) else self.now)

    def _clock(self) -> int:
        now = self.now
        if clock := self.keys.get("LastAccrualLedgerTimestamp"):
            require(clock.get(default=0) <= now, "ClockRegression")
            clock.set(to=now)
        return now

    def _check(self, sender: Address, terms: Terms) -> None:
        deposit, start, end = terms.deposit_amount, terms.start_time, terms.end_time
        require(deposit > 0 and sender != terms.recipient, "InvalidParams")
        require(start < end and start <= terms.cliff_time <= end, "InvalidParams")
        require(start >= self.now, "StartTimeInPast")
        require(len(terms.memo or b"") <= self.MAX_MEMO, "InvalidParams")
        if terms.kind == "Linear":
            require(terms.rate_per_second > 0, "InvalidParams")
            self._require_under_cap(terms.rate_per_second)
            require(deposit >= terms.rate_per_second * (end - start), "InsufficientDeposit")
        else:
            has_kinds = "kind" in self.layout.types["Stream"].default
            require(has_kinds and terms.kind == "CliffOnly", "UnsupportedStreamKind")

    def _check_dust(self, terms: Terms) -> None:
        require(0 <= terms.withdraw_dust_threshold <= terms.deposit_amount, "InvalidDustThreshold")

    def _open(self, id: int, sender: Address, terms: Terms) -> None:
        """Store a funded stream, and index it for its recipient."""
        blank = self.new("Stream", stream_id=id, sender=sender, checkpointed_at=terms.start_time)
        fields = {field: value for field, value in terms._asdict().items() if field in blank}
        self._save(blank | fields | ({} if terms.kind == "Linear" else {"rate_per_second": 0}))
        self._index(terms.recipient, id)
        self._owe(terms.deposit_amount)

    def _take_id(self, sender: Address) -> int:
        reservations = self.keys.get("IdReservation")
        if not reservations or not (held := reservations.get(sender)):
            return self.keys["NextStreamId"].add() - 1
        if held["consumed"] + 1 == held["count"]:
            reservations.remove(sender)
        else:
            reservations.set(sender, to=held | {"consumed": held["consumed"] + 1})
        return int(held["start_id"] + held["consumed"])

    # Lists of ids

    def _list(self, name: str, owner: Address, id: int) -> None:
        if ids := self.keys.get(name):
            ids.set(owner, to=ids.get(owner, default=NO_IDS).inserted(id))

    def _unlist(self, name: str, owner: Address, id: int) -> None:
        """An emptied list stays, as an empty Vec."""
        if ids := self.keys.get(name):
            try:
                ids.set(owner, to=ids.get(owner, default=NO_IDS).without(id))
            except ValueError:  # accepted offers and version 5's streams are in no sender's list
                return

    def _index(self, recipient: Address, id: int) -> None:
        self._list("RecipientStreams", recipient, id)

    def _unindex(self, recipient: Address, id: int) -> None:
        self._unlist("RecipientStreams", recipient, id)

    def _indexed(self, recipient: Address) -> Vec[int]:
        index = self.keys["RecipientStreams"]
        entry = index.entry(recipient)
        self.env.store.read(entry)  # reading an empty list does not extend it
        return index.get(recipient) if entry.stored and entry.stored.value else NO_IDS

    # Money

    def _owe(self, amount: int) -> None:
        self.keys["TotalLiabilities"].add(by=amount)

    def _held(self) -> int:
        self._config()
        return self.token.balance(self.address)

    def _pull(self, payer: Address, amount: int) -> None:
        self._config()
        self.token.transfer_from(self.address, payer, self.address, amount)

    def _push(self, payee: Address, amount: int) -> None:
        self._config()
        self.token.transfer(self.address, payee, amount)

    def _pay(self, payee: Address, amount: int) -> int:
        """Send out some of what the contract owes."""
        if amount:
            self._owe(-amount)
            self._push(payee, amount)
        return amount

    # Pauses

    def _record_pause(self, kind: str, actor: Address, reason: str) -> None:
        if records := self.keys.get("LastPauseRecord"):
            record = self.new("PauseRecord", actor=actor, timestamp=self.now, reason=reason)
            records.set(kind, to=record)
