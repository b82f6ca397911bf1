"""Changes to a running stream: its status, deposit, rate, end and parties."""

from typing import Any

from splitlab.contracts.stream.accrual import Stream, is_linear, is_live, is_terminal
from splitlab.contracts.stream.base import Base
from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import entry_point, require

MAX_ROTATIONS = 50
USUAL_REASON = "Operational"


class Changing(Base):
    @entry_point
    def pause_stream(self, sender: Address, stream_id: int, reason: str = USUAL_REASON) -> None:
        self._toggle(sender, self._load(stream_id), "Paused", reason)

    @entry_point
    def resume_stream(self, sender: Address, stream_id: int) -> None:
        self._toggle(sender, self._load(stream_id), "Active", USUAL_REASON)

    @entry_point
    def pause_stream_as_admin(
        self, admin: Address, stream_id: int, reason: str = USUAL_REASON
    ) -> None:
        self._authorise(admin, self._config()["admin"])
        self._set_status(self._load(stream_id), "Paused")
        self._record_pause("Stream", admin, reason)

    def _toggle(self, sender: Address, stream: Stream, status: str, reason: str) -> None:
        self._authorise(sender, stream["sender"])
        self._set_status(stream, status)
        self._record_pause("Stream", sender, reason)

    def _set_status(self, stream: Stream, status: str) -> None:
        error = "StreamAlreadyPaused" if status == "Paused" else "StreamNotPaused"
        require(stream["status"] != status, error)
        require(not is_terminal(stream, self.now), "StreamTerminalState")
        self._save(self._paced(stream, "pause_toggle"), status=status)

    # The schedule

    @entry_point
    def top_up_stream(self, funder: Address, stream_id: int, amount: int) -> None:
        self._require_running()
        self.env.require_auth(funder)
        stream = self._adjustable(self._load(stream_id))
        require(self.now < stream["end_time"], "InvalidState")
        require(amount > 0, "InvalidParams")
        self._save(stream, deposit_amount=stream["deposit_amount"] + amount)
        self._pull(funder, amount)
        self._owe(amount)

    @entry_point
    def update_rate_per_second(self, sender: Address, stream_id: int, rate: int) -> None:
        """Raises the rate from now on. The deposit must cover it as if from the start."""
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        require(rate > stream["rate_per_second"], "InvalidParams")
        self._require_under_cap(rate)
        _require_funded(stream, rate, stream["end_time"])
        self._save(self._checkpointed(stream), rate_per_second=rate)

    @entry_point
    def decrease_rate_per_second(self, sender: Address, stream_id: int, rate: int) -> int:
        """Gives the refund."""
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        require(0 < rate < stream["rate_per_second"], "InvalidParams")
        require(self.now < stream["end_time"], "InvalidState")
        stream = self._checkpointed(stream)
        deposit = stream["checkpointed_amount"] + rate * (stream["end_time"] - self.now)
        return self._refund_down_to(deposit, stream | {"rate_per_second": rate})

    @entry_point
    def shorten_stream_end_time(self, sender: Address, stream_id: int, end_time: int) -> int:
        """Gives the refund."""
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        start = stream["start_time"]
        require(max(self.now, start) < end_time < stream["end_time"], "InvalidParams")
        require(end_time >= stream["cliff_time"], "InvalidParams")
        deposit = max(stream["rate_per_second"] * (end_time - start), self._accrued(stream))
        return self._refund_down_to(deposit, stream | {"end_time": end_time})

    @entry_point
    def extend_stream_end_time(self, sender: Address, stream_id: int, end_time: int) -> None:
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        require(end_time > stream["end_time"] and end_time >= self.now, "InvalidParams")
        _require_funded(stream, stream["rate_per_second"], end_time)
        self._save(stream, end_time=end_time)

    def _adjustable(self, stream: Stream) -> Stream:
        require(is_linear(stream), "UnsupportedStreamKind")
        require(is_live(stream), "InvalidState")
        self._clock()
        return stream

    def _checkpointed(self, stream: Stream) -> Stream:
        """Before the cliff nothing has accrued, so the time until now is forfeited."""
        checkpoint = {"checkpointed_amount": self._accrued(stream), "checkpointed_at": self.now}
        return self._paced(stream, "rate_change") | checkpoint

    def _refund_down_to(self, deposit: int, stream: Stream) -> int:
        require(deposit <= stream["deposit_amount"], "InvalidParams")
        self._save(stream, deposit_amount=deposit)
        return self._pay(stream["sender"], stream["deposit_amount"] - deposit)

    # The parties

    @entry_point
    def propose_recipient_update(self, sender: Address, stream_id: int, recipient: Address) -> None:
        pending = self._since_v6("PendingRecipientUpdate")
        stream = self._load_as("sender", sender, stream_id)
        require(recipient != stream["recipient"], "InvalidParams")
        require(not pending.has(stream_id), "InvalidState")
        pending.set(stream_id, to=self._proposal(stream_id, recipient))

    @entry_point
    def cancel_recipient_update(self, sender: Address, stream_id: int) -> None:
        pending = self._since_v6("PendingRecipientUpdate")
        self._authorise(sender, self._load(stream_id)["sender"])
        require(pending.has(stream_id), "InvalidState")
        pending.remove(stream_id)

    @entry_point
    def accept_recipient_update(self, recipient: Address, stream_id: int) -> None:
        """It is the present recipient who agrees, not the proposed one."""
        pending = self._since_v6("PendingRecipientUpdate")
        stream = self._load_as("recipient", recipient, stream_id)
        proposed = self._proposed(pending.need(stream_id, error="InvalidState"))
        self._unindex(recipient, stream_id)
        self._index(proposed, stream_id)
        self._rotate(stream, "Recipient", proposed)
        pending.remove(stream_id)

    @entry_point
    def transfer_sender(self, sender: Address, stream_id: int, new_sender: Address) -> None:
        """The design only names it, so it is assumed to mirror a change of recipient."""
        self._since_v6("RotationHistory")
        stream = self._load_as("sender", sender, stream_id)
        require(is_live(stream), "InvalidState")
        require(new_sender not in (sender, stream["recipient"]), "InvalidParams")
        self._unlist("SenderStreams", sender, stream_id)
        self._list("SenderStreams", new_sender, stream_id)
        self._rotate(stream, "Sender", new_sender)

    def _proposal(self, id: int, recipient: Address) -> Any:
        return recipient

    def _proposed(self, proposal: Any) -> Any:
        return proposal

    def _rotate(self, stream: Stream, role: str, new: Address) -> None:
        id, old, histories = stream["stream_id"], stream[role.lower()], self.keys["RotationHistory"]
        self._save(stream, **{role.lower(): new})
        parties = {"old_addr": old, "new_addr": new, "authoriser": old}
        entry = self.new("RotationEntry", ledger=self.env.ledger, role=role, **parties)
        histories.set(id, to=Vec([*histories.get(id, default=()), entry][-MAX_ROTATIONS:]))


def _require_funded(stream: Stream, rate: int, end_time: int) -> None:
    needed = rate * (end_time - stream["start_time"])
    require(stream["deposit_amount"] >= needed, "InsufficientDeposit")
