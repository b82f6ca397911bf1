"""The stream contract, as its design document describes it."""

from collections.abc import Sequence
from typing import Any

from splitlab.contracts.stream.accrual import (
    Stream,
    Terms,
    accrued,
    claimable,
    is_dust,
    is_linear,
    is_live,
    is_terminal,
    terms_of,
)
from splitlab.errors import Trap
from splitlab.layout.values import Address, Vec
from splitlab.ledger.storage import TypedKey
from splitlab.simulation.model import Model, entry_point, require
from splitlab.units import DAY

NO_IDS: Vec[int] = Vec()
MAX_PAUSE_REASON = 256
PAUSE_DETAILS = ("GlobalPauseReason", "GlobalPauseTimestamp", "GlobalPauseAdmin")
MAX_TEMPLATES = 1_000
MAX_TEMPLATES_PER_OWNER = 50
MAX_RESERVED_IDS = 100
KEEPER_GRACE = 7 * DAY
KEEPER_FEE_BPS = 50
MAX_ROTATIONS = 50
USUAL_REASON = "Operational"


class Fluxora(Model):
    """Versions 5 and 6 in one model: it uses a newer key only if the layout has it."""

    MAX_MEMO = 64
    NONCES: tuple[str, ...] = ("DelegatedWithdrawNonce", "WithdrawNonce")
    COUNTERS: tuple[str, ...] = (
        "NextStreamId",
        "NextTemplateId",
        "ActiveTemplateCount",
        "TotalLiabilities",
        "TotalKeeperFeesPaid",
    )

    # Administration

    @entry_point
    def init(self, admin: Address) -> None:
        self.env.require_auth(admin)
        require(not self.keys["Config"].has(), "AlreadyInitialised")
        self.token.balance(self.address)  # to find out whether the token behaves like one
        self.token.transfer(self.address, self.address, 0)
        self.keys["Config"].set(to=self.new("Config", token=self.token.address, admin=admin))
        for name in self.COUNTERS:
            if name in self.keys:
                self.keys[name].set(to=0)

    @entry_point
    def set_admin(self, admin: Address, new_admin: Address) -> None:
        self.keys["Config"].set(to=self._as_admin(admin) | {"admin": new_admin})

    @entry_point
    def set_max_rate_per_second(self, admin: Address, rate: int) -> None:
        cap = self._v6_key("MaxRatePerSecond")
        self._as_admin(admin)
        require(rate > 0, "InvalidParams")
        cap.set(to=rate)

    @entry_point
    def set_global_emergency_paused(self, admin: Address, paused: bool) -> None:
        self._as_admin(admin)
        self._set_flag("GlobalEmergencyPaused", paused)

    @entry_point
    def set_contract_paused(self, admin: Address, paused: bool) -> None:
        self._as_admin(admin)
        self._set_flag("CreationPaused", paused)

    @entry_point
    def pause_protocol(self, admin: Address, reason: str = "Operational") -> None:
        self._as_admin(admin)
        require(len(reason.encode()) <= MAX_PAUSE_REASON, "PauseReasonTooLong")
        if not self.keys["GlobalEmergencyPaused"].get():
            self._set_flag("GlobalEmergencyPaused", True)
            for name, detail in zip(PAUSE_DETAILS, (reason, self.now, admin), strict=True):
                self.keys[name].set(to=detail)
            self._record_pause("Protocol", admin, reason)

    @entry_point
    def resume_protocol(self, admin: Address) -> None:
        self._as_admin(admin)
        if self.keys["GlobalEmergencyPaused"].get():
            self._set_flag("GlobalEmergencyPaused", False)
            for name in PAUSE_DETAILS:
                self.keys[name].remove()
            self._record_pause("Protocol", admin, "Operational")

    def _as_admin(self, caller: Address) -> Any:
        config = self._config()
        self._authorise(caller, config["admin"])
        return config

    def _set_flag(self, name: str, paused: bool) -> None:
        self.keys[name].set(to=paused)
        if state := self.keys.get("PauseState"):
            flags = ("GlobalEmergencyPaused", "CreationPaused")
            state.set(to=next((flag for flag in flags if self.keys[flag].get()), "Active"))

    def _record_pause(self, kind: str, actor: Address, reason: str) -> None:
        if records := self.keys.get("LastPauseRecord"):
            record = self.new("PauseRecord", actor=actor, timestamp=self.now, reason=reason)
            records.set(kind, to=record)

    # Creating a stream

    @entry_point
    def create_stream(
        self,
        sender: Address,
        recipient: Address,
        deposit_amount: int,
        rate_per_second: int,
        start_time: int,
        cliff_time: int,
        end_time: int,
        withdraw_dust_threshold: int = 0,
        memo: bytes | None = None,
        kind: str = "Linear",
    ) -> int:
        self.env.require_auth(sender)
        schedule = start_time, cliff_time, end_time
        extras = withdraw_dust_threshold, memo, kind
        terms = Terms(recipient, deposit_amount, rate_per_second, *schedule, *extras)
        self._check_dust(terms)
        return self._create(sender, [terms])[0]

    @entry_point
    def create_streams(self, sender: Address, batch: Sequence[Terms]) -> list[int]:
        self.env.require_auth(sender)
        return self._create(sender, batch)

    def _create(self, sender: Address, batch: Sequence[Terms]) -> list[int]:
        self._require_creating()
        for terms in batch:
            self._check(sender, terms)
        if batch:
            self._pull(sender, sum(terms.deposit_amount for terms in batch))
        ids = []
        for terms in batch:
            ids.append(id := self._take_id(sender))
            self._open(id, sender, terms)
            self._add_id("SenderStreams", sender, id)
        return ids

    # Templates

    @entry_point
    def create_stream_template(
        self, owner: Address, start_delay: int, cliff_delay: int, duration: int
    ) -> int:
        self.env.require_auth(owner)
        require(duration > 0, "InvalidParams")
        require(0 <= start_delay <= cliff_delay <= start_delay + duration, "InvalidParams")
        owned = self.keys["OwnerTemplateIds"].get(owner, default=NO_IDS)
        require(len(owned) < MAX_TEMPLATES_PER_OWNER, "TemplateLimitExceeded")
        require(self.keys["ActiveTemplateCount"].add() <= MAX_TEMPLATES, "TemplateLimitExceeded")
        id = self.keys["NextTemplateId"].add() - 1
        delays = {"start_delay": start_delay, "cliff_delay": cliff_delay, "duration": duration}
        template = self.new("StreamScheduleTemplate", template_id=id, owner=owner, **delays)
        self.keys["StreamTemplate"].set(id, to=template)
        self._add_id("OwnerTemplateIds", owner, id)
        return id

    @entry_point
    def delete_stream_template(self, owner: Address, template_id: int) -> None:
        template = self.keys["StreamTemplate"].need(template_id, error="TemplateNotFound")
        self._authorise(owner, template["owner"], "TemplateUnauthorized")
        self.keys["StreamTemplate"].remove(template_id)
        self._remove_id("OwnerTemplateIds", owner, template_id)
        count = self.keys["ActiveTemplateCount"]
        count.set(to=max(count.get(default=0) - 1, 0))

    @entry_point
    def create_stream_from_template(
        self,
        sender: Address,
        template_id: int,
        recipient: Address,
        deposit_amount: int,
        rate_per_second: int,
    ) -> int:
        self.env.require_auth(sender)
        template = self.keys["StreamTemplate"].need(template_id, error="TemplateNotFound")
        start, cliff = self.now + template["start_delay"], self.now + template["cliff_delay"]
        end = start + template["duration"]
        terms = Terms(recipient, deposit_amount, rate_per_second, start, cliff, end)
        return self._create(sender, [terms])[0]

    # Offers

    @entry_point
    def create_stream_offer(
        self, sender: Address, terms: Terms, expiry_time: int | None = None
    ) -> int:
        offers = self._v6_key("PendingStreamOffer")
        self.env.require_auth(sender)
        self._require_creating()
        self._check(sender, terms)
        self._check_dust(terms)
        require(expiry_time is None or expiry_time > self.now, "InvalidParams")
        id, times = self._take_id(sender), {"expiry_time": expiry_time, "created_at": self.now}
        offer = self.new("StreamOffer", offer_id=id, sender=sender, **terms._asdict(), **times)
        offers.set(id, to=offer)
        self._add_id("RecipientPendingOffers", terms.recipient, id)
        self._pull(sender, terms.deposit_amount)
        return id

    @entry_point
    def accept_stream_offer(self, recipient: Address, offer_id: int) -> int:
        self._require_running()
        offer = self._take_offer(offer_id)
        self._authorise(recipient, offer["recipient"], "OfferWrongRecipient")
        require(offer["expiry_time"] is None or self.now <= offer["expiry_time"], "OfferExpired")
        terms = terms_of(offer).starting(max(offer["start_time"], self.now))
        self._open(offer_id, offer["sender"], terms)
        return offer_id

    @entry_point
    def reject_stream_offer(self, recipient: Address, offer_id: int) -> None:
        offer = self._take_offer(offer_id)
        self._authorise(recipient, offer["recipient"], "OfferWrongRecipient")
        self._push(offer["sender"], offer["deposit_amount"])

    @entry_point
    def cancel_stream_offer(self, sender: Address, offer_id: int) -> None:
        offer = self._take_offer(offer_id)
        self._authorise(sender, offer["sender"], "OfferWrongSender")
        self._push(sender, offer["deposit_amount"])

    def _take_offer(self, id: int) -> Any:
        offers = self._v6_key("PendingStreamOffer")
        offer = offers.need(id, error="OfferNotFound")
        offers.remove(id)
        self._remove_id("RecipientPendingOffers", offer["recipient"], id)
        return offer

    # Renewal

    @entry_point
    def set_auto_renew(self, sender: Address, stream_id: int, enabled: bool = True) -> None:
        flags = self._v6_key("AutoRenewEnabled")
        require(self._load_as("sender", sender, stream_id)["status"] != "Cancelled", "InvalidState")
        flags.set(stream_id, to=enabled)

    @entry_point
    def renew_stream(self, anyone: Address, stream_id: int) -> int:
        """The sender's allowance pays for the same schedule, from now."""
        flags = self._v6_key("AutoRenewEnabled")
        self._require_running()
        stream = self._load(stream_id)
        require(stream["status"] == "Completed" and flags.get(stream_id), "InvalidState")
        flags.set(stream_id, to=False)
        [renewed] = self._create(stream["sender"], [terms_of(stream).starting(self._clock())])
        flags.set(renewed, to=True)
        return renewed

    # Reserved ids

    @entry_point
    def reserve_stream_ids(self, holder: Address, count: int, expiry: int | None = None) -> int:
        """Returns the first id. If it replaces a reservation, that one's spare ids are lost."""
        reservations = self._v6_key("IdReservation")
        self.env.require_auth(holder)
        require(count > 0, "ReservationCountZero")
        require(count <= MAX_RESERVED_IDS, "ReservationLimitExceeded")
        self._before_reserving(holder)
        start = self.keys["NextStreamId"].add(by=count) - count
        block = self.new("IdReservation", start_id=start, count=count, expiry=expiry)
        reservations.set(holder, to=block)
        return start

    @entry_point
    def release_id_reservation(self, holder: Address) -> int:
        """Returns the number of ids that can be used again."""
        self.env.require_auth(holder)
        return self._release(holder)

    @entry_point
    def reclaim_expired_id_reservation(self, anyone: Address, holder: Address) -> int:
        expiry = self._reservation(holder)["expiry"]
        require(expiry is not None, "ReservationNotExpirable")
        require(self.now >= expiry, "ReservationStillActive")
        return self._release(holder)

    def _before_reserving(self, holder: Address) -> None:
        """By the design, a new reservation overwrites the holder's last."""

    def _reservation(self, holder: Address) -> Any:
        return self._v6_key("IdReservation").need(holder, error="ReservationNotFound")

    def _release(self, holder: Address) -> int:
        block, counter = self._reservation(holder), self.keys["NextStreamId"]
        self.keys["IdReservation"].remove(holder)
        if block["start_id"] + block["count"] != counter.get():
            return 0  # later ids are taken, so rewinding would hand them out twice
        counter.set(to=block["start_id"] + block["consumed"])
        return int(block["count"] - block["consumed"])

    # Withdrawing

    @entry_point
    def withdraw(self, recipient: Address, stream_id: int) -> int:
        stream = self._after_cooldown(self._load_as("recipient", recipient, stream_id), "withdraw")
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
        nonces = [self._v6_key(name) for name in self.NONCES]
        self._require_running()
        self.env.require_auth(relayer)
        require(self.now <= deadline, "SignatureDeadlineExpired")
        stream = self._after_cooldown(self._load(stream_id), "withdraw")
        recipient = stream["recipient"]
        require(nonces[0].get(recipient, default=0) == nonce, "InvalidSignature")
        amount = self._available(stream)
        require(amount >= minimum, "BelowMinimumAmount")
        for key in nonces if amount else ():
            key.set(recipient, to=nonce + 1)
        return self._pay_out(stream, recipient, amount)

    def _withdraw_each(
        self, recipient: Address, destinations: Sequence[tuple[int, Address]]
    ) -> list[int]:
        self._require_running()
        self.env.require_auth(recipient)
        require(len(dict(destinations)) == len(destinations), "DuplicateStreamId")
        self._balance()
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
        return (
            0 if is_dust(stream, amount, self.now) else self._pay_out(stream, destination, amount)
        )

    def _available(self, stream: Stream) -> int:
        require(stream["status"] != "Completed", "InvalidState")
        require(stream["status"] != "Paused" or is_terminal(stream, self.now), "InvalidState")
        return max(min(self._accrued(stream) - int(stream["withdrawn_amount"]), self._balance()), 0)

    def _pay_out(self, stream: Stream, destination: Address, amount: int) -> int:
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
        amount = self._pay_out(stream, destination, claimable(stream, self.now))
        if lock:
            self._unlock()
        return amount

    def _unlock(self) -> None:
        self.keys["ReentrancyLock"].remove()

    # Cancelling and closing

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
        """Settles a stream left for a week after its end. Returns the keeper's fee."""
        fees = self._v6_key("TotalKeeperFeesPaid")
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
        self._remove_id("SenderStreams", stream["sender"], id)
        self.keys["Stream"].remove(id)

    # Pausing a stream

    @entry_point
    def pause_stream(self, sender: Address, stream_id: int, reason: str = USUAL_REASON) -> None:
        self._set_status_as_sender(sender, self._load(stream_id), "Paused", reason)

    @entry_point
    def resume_stream(self, sender: Address, stream_id: int) -> None:
        self._set_status_as_sender(sender, self._load(stream_id), "Active", USUAL_REASON)

    @entry_point
    def pause_stream_as_admin(
        self, admin: Address, stream_id: int, reason: str = USUAL_REASON
    ) -> None:
        self._authorise(admin, self._config()["admin"])
        self._set_status(self._load(stream_id), "Paused")
        self._record_pause("Stream", admin, reason)

    def _set_status_as_sender(
        self, sender: Address, stream: Stream, status: str, reason: str
    ) -> None:
        self._authorise(sender, stream["sender"])
        self._set_status(stream, status)
        self._record_pause("Stream", sender, reason)

    def _set_status(self, stream: Stream, status: str) -> None:
        error = "StreamAlreadyPaused" if status == "Paused" else "StreamNotPaused"
        require(stream["status"] != status, error)
        require(not is_terminal(stream, self.now), "StreamTerminalState")
        self._save(self._after_cooldown(stream, "pause_toggle"), status=status)

    # Changing the deposit, rate or end

    @entry_point
    def top_up_stream(self, funder: Address, stream_id: int, amount: int) -> None:
        self._require_running()
        self.env.require_auth(funder)
        stream = self._adjustable(self._load(stream_id))
        require(self.now < stream["end_time"], "InvalidState")
        require(amount > 0, "InvalidParams")
        self._save(stream, deposit_amount=stream["deposit_amount"] + amount)
        self._pull(funder, amount)
        self._add_liability(amount)

    @entry_point
    def update_rate_per_second(self, sender: Address, stream_id: int, rate: int) -> None:
        """Raises the rate from now on. The deposit must cover that rate for the whole term."""
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        require(rate > stream["rate_per_second"], "InvalidParams")
        self._require_under_cap(rate)
        _require_funded(stream, rate, stream["end_time"])
        self._save(self._checkpointed(stream), rate_per_second=rate)

    @entry_point
    def decrease_rate_per_second(self, sender: Address, stream_id: int, rate: int) -> int:
        """Returns the amount refunded to the sender."""
        stream = self._adjustable(self._load_as("sender", sender, stream_id))
        require(0 < rate < stream["rate_per_second"], "InvalidParams")
        require(self.now < stream["end_time"], "InvalidState")
        stream = self._checkpointed(stream)
        deposit = stream["checkpointed_amount"] + rate * (stream["end_time"] - self.now)
        return self._refund_down_to(deposit, stream | {"rate_per_second": rate})

    @entry_point
    def shorten_stream_end_time(self, sender: Address, stream_id: int, end_time: int) -> int:
        """Returns the amount refunded to the sender."""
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
        """Record what has accrued so far. Before the cliff that is 0, and the time is lost."""
        checkpoint = {"checkpointed_amount": self._accrued(stream), "checkpointed_at": self.now}
        return self._after_cooldown(stream, "rate_change") | checkpoint

    def _refund_down_to(self, deposit: int, stream: Stream) -> int:
        require(deposit <= stream["deposit_amount"], "InvalidParams")
        self._save(stream, deposit_amount=deposit)
        return self._pay(stream["sender"], stream["deposit_amount"] - deposit)

    # Changing the recipient or sender

    @entry_point
    def propose_recipient_update(self, sender: Address, stream_id: int, recipient: Address) -> None:
        pending = self._v6_key("PendingRecipientUpdate")
        stream = self._load_as("sender", sender, stream_id)
        require(recipient != stream["recipient"], "InvalidParams")
        require(not pending.has(stream_id), "InvalidState")
        pending.set(stream_id, to=self._proposal(stream_id, recipient))

    @entry_point
    def cancel_recipient_update(self, sender: Address, stream_id: int) -> None:
        pending = self._v6_key("PendingRecipientUpdate")
        self._authorise(sender, self._load(stream_id)["sender"])
        require(pending.has(stream_id), "InvalidState")
        pending.remove(stream_id)

    @entry_point
    def accept_recipient_update(self, recipient: Address, stream_id: int) -> None:
        """It is the present recipient who agrees, not the proposed one."""
        pending = self._v6_key("PendingRecipientUpdate")
        stream = self._load_as("recipient", recipient, stream_id)
        proposed = self._proposed(pending.need(stream_id, error="InvalidState"))
        self._unindex(recipient, stream_id)
        self._index(proposed, stream_id)
        self._rotate(stream, "Recipient", proposed)
        pending.remove(stream_id)

    @entry_point
    def transfer_sender(self, sender: Address, stream_id: int, new_sender: Address) -> None:
        """The design gives only its name, so it is assumed to work as a change of recipient."""
        self._v6_key("RotationHistory")
        stream = self._load_as("sender", sender, stream_id)
        require(is_live(stream), "InvalidState")
        require(new_sender not in (sender, stream["recipient"]), "InvalidParams")
        self._remove_id("SenderStreams", sender, stream_id)
        self._add_id("SenderStreams", new_sender, stream_id)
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

    # Views. They extend TTLs, and some write, but only if submitted rather than simulated.

    @entry_point
    def version(self, anyone: Address) -> int | None:
        return self.layout.file.version

    @entry_point
    def get_config(self, anyone: Address) -> Any:
        return self._config()

    @entry_point
    def get_stream_count(self, anyone: Address) -> int:
        return int(self.keys["NextStreamId"].get(default=0))

    @entry_point
    def get_stream_state(self, anyone: Address, stream_id: int) -> Stream:
        return self._load(stream_id)

    @entry_point
    def calculate_accrued(self, anyone: Address, stream_id: int) -> int:
        return self._accrued(self._load(stream_id))

    @entry_point
    def get_withdrawable(self, anyone: Address, stream_id: int) -> int:
        stream = self._load(stream_id)
        if stream["status"] in ("Paused", "Completed"):
            return 0
        return self._available(stream)

    @entry_point
    def get_claimable_at(self, anyone: Address, stream_id: int, time: int) -> int:
        return claimable(self._load(stream_id), time)

    @entry_point
    def get_recipient_streams(self, anyone: Address, recipient: Address) -> list[int]:
        return list(self._indexed(recipient))

    @entry_point
    def get_recipient_stream_count(self, anyone: Address, recipient: Address) -> int:
        return len(self._indexed(recipient))

    # Who may call, and when

    def _v6_key(self, name: str) -> TypedKey:
        """A key that version 6 added. In version 5, the entry point that needs it is missing."""
        if name not in self.keys:
            raise Trap("WasmVm/MissingValue", f"this version has no such function, nor {name}")
        return self.keys[name]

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

    def _after_cooldown(self, stream: Stream, action: str) -> Stream:
        """The design has no cooldowns. `as-built` checks one here, and notes the ledger."""
        return stream

    # Loading, checking and saving a stream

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
        """For a live stream, this also writes the current time to the instance."""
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
        self._add_liability(terms.deposit_amount)

    def _take_id(self, sender: Address) -> int:
        reservations = self.keys.get("IdReservation")
        if not reservations or not (held := reservations.get(sender)):
            return self.keys["NextStreamId"].add() - 1
        if held["consumed"] + 1 == held["count"]:
            reservations.remove(sender)
        else:
            reservations.set(sender, to=held | {"consumed": held["consumed"] + 1})
        return int(held["start_id"] + held["consumed"])

    # Each party's list of stream ids

    def _add_id(self, name: str, owner: Address, id: int) -> None:
        if ids := self.keys.get(name):
            ids.set(owner, to=ids.get(owner, default=NO_IDS).inserted(id))

    def _remove_id(self, name: str, owner: Address, id: int) -> None:
        """An emptied list stays, as an empty Vec."""
        key = self.keys.get(name)
        # Accepted offers and version 5's streams are in no sender's list.
        if key and id in (ids := key.get(owner, default=NO_IDS)):
            key.set(owner, to=ids.without(id))

    def _index(self, recipient: Address, id: int) -> None:
        self._add_id("RecipientStreams", recipient, id)

    def _unindex(self, recipient: Address, id: int) -> None:
        self._remove_id("RecipientStreams", recipient, id)

    def _indexed(self, recipient: Address) -> Vec[int]:
        index = self.keys["RecipientStreams"]
        entry = index.entry(recipient)
        self.env.store.read(entry)  # reading an empty list does not extend it
        return index.get(recipient) if (stored := entry.stored) and stored.value else NO_IDS

    # Moving tokens

    def _add_liability(self, amount: int) -> None:
        self.keys["TotalLiabilities"].add(by=amount)

    def _balance(self) -> int:
        self._config()
        return self.token.balance(self.address)

    def _pull(self, payer: Address, amount: int) -> None:
        self._config()
        self.token.transfer_from(self.address, payer, self.address, amount)

    def _push(self, payee: Address, amount: int) -> None:
        self._config()
        self.token.transfer(self.address, payee, amount)

    def _pay(self, payee: Address, amount: int) -> int:
        """Transfer an amount out, and take it off `TotalLiabilities`."""
        if amount:
            self._add_liability(-amount)
            self._push(payee, amount)
        return amount


def _require_funded(stream: Stream, rate: int, end_time: int) -> None:
    needed = rate * (end_time - stream["start_time"])
    require(stream["deposit_amount"] >= needed, "InsufficientDeposit")
