"""What senders and recipients do. Each scenario tells what happens to every one of its streams."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, wraps
from typing import Self

from pydantic import model_validator

from splitlab.contracts.stream.accrual import Terms
from splitlab.contracts.stream.model import KEEPER_GRACE, Fluxora
from splitlab.layout.values import Address, account
from splitlab.ledger.records import Call
from splitlab.simulation.scenario import ANY_TIME, Parameters, Scenario, Story, Wait, slider
from splitlab.units import DAY, HOUR, MINUTE

MOST_STREAMS = 200_000
RATE = 100  # of the token's smallest unit a second: 0.864 tokens a day
ADMIN = account("admin")
BATCH = 10
KEEPER, RELAYER, MONITOR, WALLET = map(account, ("keeper", "relayer", "monitor", "savings"))
_shared_wait = lru_cache(Wait)  # a run keeps every wait, and streams all make the same few


class StreamParameters(Parameters):
    streams: int = slider(20, "Streams", most=MOST_STREAMS, slide_to=200)
    senders: int = slider(4, "Senders", "They take turns to fund", most=MOST_STREAMS, slide_to=100)
    recipients: int = slider(
        5, "Recipients", "They take turns too", most=MOST_STREAMS, slide_to=100
    )
    duration_days: int = slider(180, "Duration in days", most=3_650, slide_to=730)
    cliff_days: int = slider(
        0,
        "Cliff in days",
        "Until the first payment; at most the duration",
        least=0,
        most=3_650,
        slide_to=365,
    )
    withdraw_every_days: int = slider(30, "Days between withdrawals", most=3_650, slide_to=180)
    arrival_days: int = slider(
        10,
        "Days to create all",
        "The streams start at even intervals",
        least=0,
        most=3_650,
        slide_to=365,
    )

    @model_validator(mode="after")
    def _cliff_within_the_stream(self) -> Self:
        if self.cliff_days > self.duration_days:
            raise ValueError(
                f"cliff_days {self.cliff_days} is after the stream's end;"
                f" lower it to {self.duration_days} or raise duration_days"
            )
        return self

    @property
    def duration(self) -> int:
        return self.duration_days * DAY

    @property
    def cliff(self) -> int:
        return self.cliff_days * DAY

    @property
    def interval(self) -> int:
        return self.withdraw_every_days * DAY

    @property
    def paydays(self) -> range:
        """Seconds from a stream's start to each withdrawal before its last."""
        return range(max(self.cliff, self.interval), self.duration, self.interval)

    def arrival(self, number: int) -> int:
        """Seconds from the first stream's start to this one's, in whole minutes."""
        return number * self.arrival_days * DAY // self.streams // 60 * 60

    def calls(self) -> int:
        return self.streams * (len(self.paydays) + 3)


class AsBuiltParameters(StreamParameters):
    def what_ifs(self) -> list[str]:
        return ["The real Wasm, 262,863 B, is twice mainnet's limit and cannot be uploaded whole."]


class SimulatedStream:
    """One stream's parties and schedule. Times are seconds from its planned start."""

    def __init__(self, contract: Fluxora, parameters: StreamParameters, number: int) -> None:
        self.contract, self.parameters, self.number = contract, parameters, number
        self.sender = account(f"sender {number % parameters.senders + 1}")
        self.recipient = account(f"recipient {number % parameters.recipients + 1}")
        self.start, self.elapsed, self.id = contract.now, 0, 0

    @property
    def deposit(self) -> int:
        return RATE * self.parameters.duration

    @property
    def end(self) -> int:
        return self.start + self.parameters.duration

    @property
    def terms(self) -> Terms:
        cliff = self.start + self.parameters.cliff
        return Terms(self.recipient, self.deposit, RATE, self.start, cliff, self.end)

    def create(self, extra: int = 0) -> bool:
        """Returns whether it was created. `extra` is deposited on top of what will be earned."""
        self.contract.approve(self.sender, self.deposit + extra)
        terms = self.terms._replace(deposit_amount=self.deposit + extra)
        return self.take_id_from(self.contract.create_stream(self.sender, *terms[:6]))

    def take_id_from(self, creation: Call) -> bool:
        self.id = creation.result
        return creation.ok

    def until(self, time: int, *, before: int = 0) -> Wait:
        """Wait until `time`. The calls that follow may be late, but must come `before`."""
        seconds, self.elapsed = time - self.elapsed, time
        return _shared_wait(seconds, max(before - time - MINUTE, 0))

    def paydays(self) -> Iterator[Wait]:
        """A wait for each withdrawal, which may be late so long as it precedes the next."""
        parameters = self.parameters
        for payday in parameters.paydays:
            yield self.until(payday, before=min(payday + parameters.interval, parameters.duration))

    def past_the_end(self, delay: int = 0) -> Iterator[Wait]:
        """Wait until the stream has ended. Nothing accrues then, so any delay is harmless."""
        yield self.until(self.parameters.duration + delay + MINUTE, before=ANY_TIME)
        if self.number == self.parameters.streams - 1:  # the last: no other stream is still running
            yield Wait(0, ANY_TIME, open=True)

    def settle(self, recipient: Address | None = None) -> None:
        self.contract.withdraw(recipient or self.recipient, self.id)
        self.contract.close_completed_stream(self.sender, self.id)


def for_each_stream(
    story: Callable[[SimulatedStream], Story],
) -> Callable[[Fluxora, StreamParameters], Story]:
    """Set the contract up, then start the story for each stream as it arrives."""

    @wraps(story)
    def scenario(contract: Fluxora, parameters: StreamParameters) -> Story:
        contract.init(ADMIN)
        yield Wait(0, open=True)
        for number in range(parameters.streams):
            if number:
                yield Wait(parameters.arrival(number) - parameters.arrival(number - 1))
            yield story(SimulatedStream(contract, parameters, number))

    return scenario


@for_each_stream
def steady(stream: SimulatedStream) -> Story:
    """Recipients withdraw at regular intervals until the end. Nobody closes the empty streams."""
    if stream.create():
        yield from _withdraw_regularly(stream)


@for_each_stream
def closed(stream: SimulatedStream) -> Story:
    """As steady, but each sender closes a stream as soon as it is empty."""
    if stream.create():
        yield from _withdraw_regularly(stream)
        stream.contract.close_completed_stream(stream.sender, stream.id)


def _withdraw_regularly(stream: SimulatedStream) -> Story:
    for wait in stream.paydays():
        yield wait
        stream.contract.withdraw(stream.recipient, stream.id)
    yield from stream.past_the_end()
    stream.contract.withdraw(stream.recipient, stream.id)


@for_each_stream
def idle(stream: SimulatedStream) -> Story:
    """Nobody touches a stream until its recipient takes everything at the end."""
    if stream.create():
        yield from stream.past_the_end()
        stream.contract.withdraw(stream.recipient, stream.id)


@for_each_stream
def cancelled(stream: SimulatedStream) -> Story:
    """Senders cancel halfway, and recipients come for what they earned one interval later."""
    contract, parameters = stream.contract, stream.parameters
    half = parameters.duration // 2
    if stream.create():
        next_change = parameters.cliff if half < parameters.cliff else parameters.duration
        yield stream.until(half, before=next_change)
        contract.cancel_stream(stream.sender, stream.id)
        yield Wait(parameters.interval, ANY_TIME)
        contract.withdraw(stream.recipient, stream.id)
        contract.close_cancelled_stream(stream.sender, stream.id)


@for_each_stream
def amended(stream: SimulatedStream) -> Story:
    """Each stream is paused, resumed, topped up, lengthened, sped up, shortened and slowed."""
    contract, sender, step = stream.contract, stream.sender, stream.parameters.duration // 8

    def eighth(number: int) -> Wait:
        return stream.until(number * step, before=(number + 1) * step - HOUR)

    if stream.create():
        yield eighth(1)
        contract.pause_stream(sender, stream.id)
        yield eighth(2)
        contract.resume_stream(sender, stream.id)
        yield eighth(3)
        contract.approve(sender, 2 * stream.deposit)
        contract.top_up_stream(sender, stream.id, 2 * stream.deposit)
        contract.extend_stream_end_time(sender, stream.id, stream.end + 2 * step)
        yield eighth(4)
        contract.update_rate_per_second(sender, stream.id, 2 * RATE)
        yield eighth(5)
        contract.shorten_stream_end_time(sender, stream.id, stream.end)
        yield eighth(6)
        contract.decrease_rate_per_second(sender, stream.id, RATE)
        yield from stream.past_the_end()
        stream.settle()


@for_each_stream
def abandoned(stream: SimulatedStream) -> Story:
    """Streams are overfunded by a tenth and forgotten; a keeper settles each after a week."""
    if stream.create(extra=stream.deposit // 10):
        yield from stream.past_the_end(KEEPER_GRACE)
        stream.contract.keeper_cancel(KEEPER, stream.id)
        stream.contract.close_cancelled_stream(KEEPER, stream.id)


@for_each_stream
def batched(stream: SimulatedStream) -> Story:
    """Streams are created ten at a time for one recipient, who withdraws from all ten at once."""
    if stream.number % BATCH:
        return
    contract, size = stream.contract, min(BATCH, stream.parameters.streams - stream.number)
    batch = SimulatedStream(contract, stream.parameters, stream.number // BATCH)
    contract.approve(batch.sender, size * batch.deposit)
    if ids := contract.create_streams(batch.sender, [batch.terms] * size).result:
        for wait in stream.paydays():
            yield wait
            contract.batch_withdraw(batch.recipient, ids)
        yield from stream.past_the_end()
        contract.batch_withdraw_to(batch.recipient, [(id, WALLET) for id in ids])


@for_each_stream
def relayed(stream: SimulatedStream) -> Story:
    """A relayer submits the recipients' signed withdrawals; the last goes to another account."""
    contract, nonces = stream.contract, stream.contract.keys.get("DelegatedWithdrawNonce")
    if stream.create():
        for wait in stream.paydays():
            yield wait
            nonce = nonces.get(stream.recipient, default=0) if nonces else 0
            contract.delegated_withdraw(RELAYER, stream.id, nonce, contract.now + HOUR)
        yield from stream.past_the_end()
        contract.withdraw_to(stream.recipient, stream.id, WALLET)


@for_each_stream
def templates(stream: SimulatedStream) -> Story:
    """Each sender saves one schedule, makes every stream from it, and deletes it at the end."""
    contract, parameters = stream.contract, stream.parameters
    template = stream.number % parameters.senders
    if stream.number < parameters.senders:
        contract.create_stream_template(stream.sender, 0, parameters.cliff, parameters.duration)
    contract.approve(stream.sender, stream.deposit)
    amounts = stream.deposit, RATE
    if stream.take_id_from(
        contract.create_stream_from_template(stream.sender, template, stream.recipient, *amounts)
    ):
        yield from stream.past_the_end()
        stream.settle()
        if stream.number + parameters.senders >= parameters.streams:
            contract.delete_stream_template(stream.sender, template)


@for_each_stream
def offers(stream: SimulatedStream) -> Story:
    """Streams begin as offers. A day on, half are accepted and the rest rejected or cancelled."""
    contract = stream.contract
    contract.approve(stream.sender, stream.deposit)
    if stream.take_id_from(
        contract.create_stream_offer(stream.sender, stream.terms, stream.start + 7 * DAY)
    ):
        yield stream.until(DAY)
        if stream.number % 4 == 1:
            contract.reject_stream_offer(stream.recipient, stream.id)
        elif stream.number % 4 == 3:
            contract.cancel_stream_offer(stream.sender, stream.id)
        else:
            contract.accept_stream_offer(stream.recipient, stream.id)
            yield from stream.past_the_end(DAY)
            stream.settle()


@for_each_stream
def auto_claim(stream: SimulatedStream) -> Story:
    """Recipients name an account that a keeper pays at the end. One in four thinks again."""
    contract = stream.contract
    if stream.create():
        contract.set_auto_claim(stream.recipient, stream.id, WALLET)
        yield from stream.past_the_end()
        if stream.number % 4 == 3:
            contract.revoke_auto_claim(stream.recipient, stream.id)
            stream.settle()
        else:
            contract.trigger_auto_claim(KEEPER, stream.id)
            contract.close_completed_stream(KEEPER, stream.id)


@for_each_stream
def auto_renew(stream: SimulatedStream) -> Story:
    """A keeper starts each stream again, once, when its recipient has emptied it."""
    contract = stream.contract
    if stream.create():
        contract.set_auto_renew(stream.sender, stream.id)
        yield stream.until(stream.parameters.duration + HOUR)  # the second term counts from here
        contract.withdraw(stream.recipient, stream.id)
        contract.approve(stream.sender, stream.deposit)
        renewal = contract.renew_stream(KEEPER, stream.id)
        contract.close_completed_stream(KEEPER, stream.id)
        if stream.take_id_from(renewal):
            yield from stream.past_the_end(stream.elapsed)
            stream.settle()


@for_each_stream
def rotated(stream: SimulatedStream) -> Story:
    """Halfway, each stream changes its recipient, at the second attempt, and then its sender."""
    contract, duration = stream.contract, stream.parameters.duration
    heir, successor = account(f"heir of {stream.recipient}"), account(f"heir of {stream.sender}")
    if stream.create():
        yield stream.until(duration // 2, before=duration)
        contract.propose_recipient_update(stream.sender, stream.id, WALLET)
        contract.cancel_recipient_update(stream.sender, stream.id)
        contract.propose_recipient_update(stream.sender, stream.id, heir)
        contract.accept_recipient_update(stream.recipient, stream.id)
        contract.transfer_sender(stream.sender, stream.id, successor)
        yield from stream.past_the_end()
        stream.settle(heir)


@for_each_stream
def reserved(stream: SimulatedStream) -> Story:
    """Senders reserve five ids and use one. They give the rest back, or a keeper reclaims them."""
    contract = stream.contract
    contract.reserve_stream_ids(stream.sender, 5, contract.now)
    is_created = stream.create()
    if stream.number % 2:
        contract.reclaim_expired_id_reservation(KEEPER, stream.sender)
    else:
        contract.release_id_reservation(stream.sender)
    if is_created:
        yield from stream.past_the_end()
        stream.settle()


@for_each_stream
def administered(stream: SimulatedStream) -> Story:
    """The admin caps rates, tries each kind of pause, freezes every stream, and hands over."""
    contract, duration = stream.contract, stream.parameters.duration
    if stream.number == 0:
        contract.set_max_rate_per_second(ADMIN, 10 * RATE)
        for paused in (True, False):
            contract.set_contract_paused(ADMIN, paused)
            contract.set_global_emergency_paused(ADMIN, paused)
        contract.pause_protocol(ADMIN)
        contract.resume_protocol(ADMIN)
    if stream.create():
        yield stream.until(duration // 2, before=duration)
        contract.pause_stream_as_admin(ADMIN, stream.id)
        yield from stream.past_the_end()
        stream.settle()
    if stream.number == stream.parameters.streams - 1:
        yield Wait(duration, ANY_TIME)
        contract.set_admin(ADMIN, account("next admin"))


@for_each_stream
def views_simulated(stream: SimulatedStream) -> Story:
    """As idle, but a monitor queries each stream at every interval by simulation, for free."""
    return _monitored(stream, submitted=False)


@for_each_stream
def views_submitted(stream: SimulatedStream) -> Story:
    """As idle, but a monitor submits, and pays for, a query of each stream at every interval."""
    return _monitored(stream, submitted=True)


def _monitored(stream: SimulatedStream, *, submitted: bool) -> Story:
    contract = stream.contract

    def querying() -> AbstractContextManager[None]:
        return nullcontext() if submitted else contract.env.simulating()

    if not stream.create():
        return
    if stream.number == 0:
        with querying():
            for view in (contract.version, contract.get_config, contract.get_stream_count):
                view(MONITOR)
            contract.get_recipient_streams(MONITOR, stream.recipient)
            contract.get_recipient_stream_count(MONITOR, stream.recipient)
            contract.get_claimable_at(MONITOR, stream.id, stream.end)
            contract.get_withdrawable(MONITOR, stream.id)
            contract.calculate_accrued(MONITOR, stream.id)
    for wait in stream.paydays():
        yield wait
        with querying():
            contract.get_stream_state(MONITOR, stream.id)
    yield from stream.past_the_end()
    contract.withdraw(stream.recipient, stream.id)


SCENARIOS = (
    Scenario(steady, weight=0.5),
    Scenario(closed, weight=0.1),
    Scenario(idle, weight=0.15),
    Scenario(cancelled, weight=0.15),
    Scenario(amended, weight=0.05),
    Scenario(abandoned, weight=0.05),
    *map(Scenario, (batched, relayed, templates, offers, auto_claim, auto_renew, rotated)),
    *map(Scenario, (reserved, administered, views_simulated, views_submitted)),
)
