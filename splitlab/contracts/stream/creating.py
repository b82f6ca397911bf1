"""The ways to start a stream: directly, in a batch, from a template, by offer, or by renewal."""

from collections.abc import Sequence
from typing import Any

from splitlab.contracts.stream.accrual import Terms, terms_of
from splitlab.contracts.stream.base import NO_IDS, Base
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require

MAX_TEMPLATES = 1_000
MAX_TEMPLATES_PER_OWNER = 50
MAX_RESERVED_IDS = 100


class Creating(Base):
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
            self._list("SenderStreams", sender, id)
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
        self._list("OwnerTemplateIds", owner, id)
        return id

    @entry_point
    def delete_stream_template(self, owner: Address, template_id: int) -> None:
        template = self.keys["StreamTemplate"].need(template_id, error="TemplateNotFound")
        self._authorise(owner, template["owner"], "TemplateUnauthorized")
        self.keys["StreamTemplate"].remove(template_id)
        self._unlist("OwnerTemplateIds", owner, template_id)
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
        offers = self._since_v6("PendingStreamOffer")
        self.env.require_auth(sender)
        self._require_creating()
        self._check(sender, terms)
        self._check_dust(terms)
        require(expiry_time is None or expiry_time > self.now, "InvalidParams")
        id, times = self._take_id(sender), {"expiry_time": expiry_time, "created_at": self.now}
        offer = self.new("StreamOffer", offer_id=id, sender=sender, **terms._asdict(), **times)
        offers.set(id, to=offer)
        self._list("RecipientPendingOffers", terms.recipient, id)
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
        offers = self._since_v6("PendingStreamOffer")
        offer = offers.need(id, error="OfferNotFound")
        offers.remove(id)
        self._unlist("RecipientPendingOffers", offer["recipient"], id)
        return offer

    # Renewal

    @entry_point
    def set_auto_renew(self, sender: Address, stream_id: int, enabled: bool = True) -> None:
        flags = self._since_v6("AutoRenewEnabled")
        require(self._load_as("sender", sender, stream_id)["status"] != "Cancelled", "InvalidState")
        flags.set(stream_id, to=enabled)

    @entry_point
    def renew_stream(self, anyone: Address, stream_id: int) -> int:
        """The sender's allowance pays for the same schedule, from now."""
        flags = self._since_v6("AutoRenewEnabled")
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
        """Gives the first id. The unused ids of a reservation that it replaces are never used."""
        reservations = self._since_v6("IdReservation")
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
        """Gives the number of ids that can be used again."""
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
        return self._since_v6("IdReservation").need(holder, error="ReservationNotFound")

    def _release(self, holder: Address) -> int:
        block, counter = self._reservation(holder), self.keys["NextStreamId"]
        self.keys["IdReservation"].remove(holder)
        if block["start_id"] + block["count"] != counter.get():
            return 0  # later ids are taken, so rewinding would hand them out twice
        counter.set(to=block["start_id"] + block["consumed"])
        return int(block["count"] - block["consumed"])
