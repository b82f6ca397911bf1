"""The ways that money leaves a stream, and closing one that is empty."""

from collections.abc import Sequence

from splitlab.contracts.stream.accrual import (
    Stream,
    accrued,
    claimable,
    is_dust,
    is_live,
    is_terminal,
)
from splitlab.contracts.stream.base import Base
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require
from splitlab.units import DAY

KEEPER_GRACE = 7 * DAY
KEEPER_FEE_BPS = 50


class Paying(Base):
    NONCES: tuple[str, ...] = ("DelegatedWithdrawNonce", "WithdrawNonce")

    @entry_point
    def withdraw(self, recipient: Address, stream_id: int) -> int:
        stream = self._paced(self._load_as("recipient", recipient, stream_id), "withdraw")
        return self._withdraw(stream, recipient)

    @entry_point
    def withdraw_to(self, recipient: Address, stream_id: int, destination: Address) -> int:
        require(destination != self.address, "InvalidParams")
        return self._withdraw(self._load_as("recipient", recipient, stream_id), destination)

    @entry_point
    def batch_withdraw(self, recipient: Address, stream_ids: Sequence[int]) -> list[int]:
        return self._withdraw_each(recipient, [(id, recipient) for id in stream_ids])

    @entry_point
    def batch_withdraw_to(
        self, recipient: Address, destinations: Sequence[tuple[int, Address]]
    ) -> list[int]:
        return self._withdraw_each(recipient, destinations)

    @entry_point
    def delegated_withdraw(
        self, relayer: Address, stream_id: int, nonce: int, deadline: int, minimum: int = 0
    ) -> int:
        """A relayer pays for a withdrawal that the recipient signed. The signature is assumed."""
        nonces = [self._since_v6(name) for name in self.NONCES]
        self._require_running()
        self.env.require_auth(relayer)
        require(self.now <= deadline, "SignatureDeadlineExpired")
        stream = self._paced(self._load(stream_id), "withdraw")
        recipient = stream["recipient"]
        require(nonces[0].get(recipient, default=0) == nonce, "InvalidSignature")
        amount = self._available(stream)
        require(amount >= minimum, "BelowMinimumAmount")
        for key in nonces if amount else ():
            key.set(recipient, to=nonce + 1)
        return self._draw(stream, recipient, amount)

    def _withdraw_each(
        self, recipient: Address, destinations: Sequence[tuple[int, Address]]
    ) -> list[int]:
        self._require_running()
        self.env.require_auth(recipient)
        require(len(dict(destinations)) == len(destinations), "DuplicateStreamId")
        self._held()
        self._clock()
        amounts = []
        for id, destination in destinations:
            require(destination != self.address, "InvalidParams")
            stream = self._load(id)
            require(stream["recipient"] == recipient, "Unauthorized")
            is_empty = stream["status"] == "Completed"
            amounts.append(0 if is_empty else self._withdraw(stream, destination))
        return amounts

    def _withdraw(self, stream: Stream, destination: Address) -> int:
        amount = self._available(stream)
        return 0 if is_dust(stream, amount, self.now) else self._draw(stream, destination, amount)

    def _available(self, stream: Stream) -> int:
        require(stream["status"] != "Completed", "InvalidState")
        require(stream["status"] != "Paused" or is_terminal(stream, self.now), "InvalidState")
        return max(min(self._accrued(stream) - int(stream["withdrawn_amount"]), self._held()), 0)

    def _draw(self, stream: Stream, destination: Address, amount: int) -> int:
        if amount:
            withdrawn = stream["withdrawn_amount"] + amount
            completes = withdrawn == stream["deposit_amount"] and is_live(stream)
            status = "Completed" if completes else stream["status"]
            self._save(stream, withdrawn_amount=withdrawn, status=status)
        return self._pay(destination, amount)

    # Auto-claim

    @entry_point
    def set_auto_claim(self, recipient: Address, stream_id: int, destination: Address) -> None:
        self._authorise(recipient, self._load(stream_id)["recipient"])
        require(destination != self.address, "InvalidParams")
        self.keys["AutoClaimDestination"].set(stream_id, to=destination)

    @entry_point
    def revoke_auto_claim(self, recipient: Address, stream_id: int) -> None:
        self._authorise(recipient, self._load(stream_id)["recipient"])
        self.keys["AutoClaimDestination"].remove(stream_id)

    @entry_point
    def trigger_auto_claim(self, anyone: Address, stream_id: int) -> int:
        self._require_running()
        stream = self._load(stream_id)
        require(is_live(stream) and self._clock() >= stream["end_time"], "InvalidState")
        destination = self.keys["AutoClaimDestination"].need(stream_id, error="InvalidParams")
        if lock := self.keys.get("ReentrancyLock"):
            require(not lock.get(), "InvalidState")
            lock.set(to=True)
        amount = self._draw(stream, destination, claimable(stream, self.now))
        if lock:
            self._unlock()
        return amount

    def _unlock(self) -> None:
        self.keys["ReentrancyLock"].remove()

    # Ending

    @entry_point
    def cancel_stream(self, sender: Address, stream_id: int) -> int:
        """Refunds what is not yet earned. The recipient withdraws the rest later."""
        stream = self._load_as("sender", sender, stream_id)
        require(is_live(stream), "InvalidState")
        refund = stream["deposit_amount"] - self._accrued(stream)
        self._save(stream, status="Cancelled", cancelled_at=self.now)
        return self._pay(sender, refund)

    @entry_point
    def keeper_cancel(self, keeper: Address, stream_id: int) -> int:
        """Settles a stream left for a week after its end. Gives the keeper's fee."""
        fees = self._since_v6("TotalKeeperFeesPaid")
        self.env.require_auth(keeper)
        stream, now = self._load(stream_id), self.now
        require(is_live(stream), "InvalidState")
        require(now >= stream["end_time"] + KEEPER_GRACE, "KeeperGracePeriodNotElapsed")
        earned = accrued(stream, now)
        rest = stream["deposit_amount"] - earned
        fee = rest * KEEPER_FEE_BPS // 10_000
        # The source leaves withdrawn_amount as it was, which would let the recipient be paid twice.
        self._save(stream, status="Cancelled", cancelled_at=now, withdrawn_amount=earned)
        self._pay(stream["recipient"], claimable(stream, now))
        self._pay(stream["sender"], rest - fee)
        if fee:
            fees.add(by=fee)
        return self._pay(keeper, fee)

    @entry_point
    def close_completed_stream(self, anyone: Address, stream_id: int) -> None:
        self._close(stream_id, "Completed", "Cancelled")

    @entry_point
    def close_cancelled_stream(self, anyone: Address, stream_id: int) -> None:
        self._close(stream_id, "Cancelled")

    def _close(self, id: int, *statuses: str) -> None:
        """The stream's auto-claim, rotation history and pending recipient stay behind."""
        stream = self._load(id)
        require(stream["status"] in statuses and not claimable(stream, self.now), "InvalidState")
        self._unindex(stream["recipient"], id)
        if flags := self.keys.get("AutoRenewEnabled"):
            flags.remove(id)
        self._unlist("SenderStreams", stream["sender"], id)
        self.keys["Stream"].remove(id)
