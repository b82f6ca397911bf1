"""What senders and recipients do. Each scenario tells what happens to every one of its streams."""

from contextlib import AbstractContextManager, nullcontext

from splitlab.contracts.stream.life import ADMIN, RATE, Life, for_each_stream
from splitlab.contracts.stream.paying import KEEPER_GRACE
from splitlab.layout.values import account
from splitlab.simulation.scenario import ANY_TIME, Scenario, Story, Wait
from splitlab.units import DAY, HOUR

BATCH = 10
KEEPER, RELAYER, MONITOR, WALLET = map(account, ("keeper", "relayer", "monitor", "savings"))


@for_each_stream
def steady(life: Life) -> Story:
    """Recipients withdraw at regular intervals until the end. Nobody closes the empty streams."""
    if life.create():
        yield from _withdraw_regularly(life)


@for_each_stream
def closed(life: Life) -> Story:
    """As steady, but each sender closes a stream as soon as it is empty."""
    if life.create():
        yield from _withdraw_regularly(life)
        life.contract.close_completed_stream(life.sender, life.id)


def _withdraw_regularly(life: Life) -> Story:
    for wait in life.paydays():
        yield wait
        life.contract.withdraw(life.recipient, life.id)
    yield from life.past_the_end()
    life.contract.withdraw(life.recipient, life.id)


@for_each_stream
def idle(life: Life) -> Story:
    """Nobody touches a stream until its recipient takes everything at the end."""
    if life.create():
        yield from life.past_the_end()
        life.contract.withdraw(life.recipient, life.id)


@for_each_stream
def cancelled(life: Life) -> Story:
    """Senders cancel halfway, and recipients come for what they earned one interval later."""
    contract, parameters = life.contract, life.parameters
    half = parameters.duration // 2
    if life.create():
        next_change = parameters.cliff if half < parameters.cliff else parameters.duration
        yield life.until(half, before=next_change)
        contract.cancel_stream(life.sender, life.id)
        yield Wait(parameters.interval, ANY_TIME)
        contract.withdraw(life.recipient, life.id)
        contract.close_cancelled_stream(life.sender, life.id)


@for_each_stream
def amended(life: Life) -> Story:
    """Each stream is paused, resumed, topped up, lengthened, sped up, shortened and slowed."""
    contract, sender, step = life.contract, life.sender, life.parameters.duration // 8

    def eighth(number: int) -> Wait:
        return life.until(number * step, before=(number + 1) * step - HOUR)

    if life.create():
        yield eighth(1)
        contract.pause_stream(sender, life.id)
        yield eighth(2)
        contract.resume_stream(sender, life.id)
        yield eighth(3)
        contract.approve(sender, 2 * life.deposit)
        contract.top_up_stream(sender, life.id, 2 * life.deposit)
        contract.extend_stream_end_time(sender, life.id, life.end + 2 * step)
        yield eighth(4)
        contract.update_rate_per_second(sender, life.id, 2 * RATE)
        yield eighth(5)
        contract.shorten_stream_end_time(sender, life.id, life.end)
        yield eighth(6)
        contract.decrease_rate_per_second(sender, life.id, RATE)
        yield from life.past_the_end()
        life.settle()


@for_each_stream
def abandoned(life: Life) -> Story:
    """Streams are overfunded by a tenth and forgotten; a keeper settles each after a week."""
    if life.create(extra=life.deposit // 10):
        yield from life.past_the_end(KEEPER_GRACE)
        life.contract.keeper_cancel(KEEPER, life.id)
        life.contract.close_cancelled_stream(KEEPER, life.id)


@for_each_stream
def batched(life: Life) -> Story:
    """Streams are created ten at a time for one recipient, who withdraws from all ten at once."""
    if life.number % BATCH:
        return
    contract, size = life.contract, min(BATCH, life.parameters.streams - life.number)
    batch = Life(contract, life.parameters, life.number // BATCH)
    contract.approve(batch.sender, size * batch.deposit)
    if ids := contract.create_streams(batch.sender, [batch.terms] * size).result:
        for wait in life.paydays():
            yield wait
            contract.batch_withdraw(batch.recipient, ids)
        yield from life.past_the_end()
        contract.batch_withdraw_to(batch.recipient, [(id, WALLET) for id in ids])


@for_each_stream
def relayed(life: Life) -> Story:
    """A relayer submits the recipients' signed withdrawals; the last goes to another account."""
    contract, nonces = life.contract, life.contract.keys.get("DelegatedWithdrawNonce")
    if life.create():
        for wait in life.paydays():
            yield wait
            nonce = nonces.get(life.recipient, default=0) if nonces else 0
            contract.delegated_withdraw(RELAYER, life.id, nonce, contract.now + HOUR)
        yield from life.past_the_end()
        contract.withdraw_to(life.recipient, life.id, WALLET)


@for_each_stream
def templates(life: Life) -> Story:
    """Each sender saves one schedule, makes every stream from it, and deletes it at the end."""
    contract, parameters = life.contract, life.parameters
    template = life.number % parameters.senders
    if life.number < parameters.senders:
        contract.create_stream_template(life.sender, 0, parameters.cliff, parameters.duration)
    contract.approve(life.sender, life.deposit)
    amounts = life.deposit, RATE
    if life.adopt(
        contract.create_stream_from_template(life.sender, template, life.recipient, *amounts)
    ):
        yield from life.past_the_end()
        life.settle()
        if life.number + parameters.senders >= parameters.streams:
            contract.delete_stream_template(life.sender, template)


@for_each_stream
def offers(life: Life) -> Story:
    """Streams begin as offers. A day on, half are accepted and the rest rejected or cancelled."""
    contract = life.contract
    contract.approve(life.sender, life.deposit)
    if life.adopt(contract.create_stream_offer(life.sender, life.terms, life.start + 7 * DAY)):
        yield life.until(DAY)
        if life.number % 4 == 1:
            contract.reject_stream_offer(life.recipient, life.id)
        elif life.number % 4 == 3:
            contract.cancel_stream_offer(life.sender, life.id)
        else:
            contract.accept_stream_offer(life.recipient, life.id)
            yield from life.past_the_end(DAY)
            life.settle()


@for_each_stream
def auto_claim(life: Life) -> Story:
    """Recipients name an account that a keeper pays at the end. One in four thinks again."""
    contract = life.contract
    if life.create():
        contract.set_auto_claim(life.recipient, life.id, WALLET)
        yield from life.past_the_end()
        if life.number % 4 == 3:
            contract.revoke_auto_claim(life.recipient, life.id)
            life.settle()
        else:
            contract.trigger_auto_claim(KEEPER, life.id)
            contract.close_completed_stream(KEEPER, life.id)


@for_each_stream
def auto_renew(life: Life) -> Story:
    """A keeper starts each stream again, once, when its recipient has emptied it."""
    contract = life.contract
    if life.create():
        contract.set_auto_renew(life.sender, life.id)
        yield life.until(life.parameters.duration + HOUR)  # the second term counts from here
        contract.withdraw(life.recipient, life.id)
        contract.approve(life.sender, life.deposit)
        renewal = contract.renew_stream(KEEPER, life.id)
        contract.close_completed_stream(KEEPER, life.id)
        if life.adopt(renewal):
            yield from life.past_the_end(life.elapsed)
            life.settle()


@for_each_stream
def rotated(life: Life) -> Story:
    """Halfway, each stream changes its recipient, at the second attempt, and then its sender."""
    contract, duration = life.contract, life.parameters.duration
    heir, successor = account(f"heir of {life.recipient}"), account(f"heir of {life.sender}")
    if life.create():
        yield life.until(duration // 2, before=duration)
        contract.propose_recipient_update(life.sender, life.id, WALLET)
        contract.cancel_recipient_update(life.sender, life.id)
        contract.propose_recipient_update(life.sender, life.id, heir)
        contract.accept_recipient_update(life.recipient, life.id)
        contract.transfer_sender(life.sender, life.id, successor)
        yield from life.past_the_end()
        life.settle(heir)


@for_each_stream
def reserved(life: Life) -> Story:
    """Senders reserve five ids and use one. They give the rest back, or a keeper reclaims them."""
    contract = life.contract
    contract.reserve_stream_ids(life.sender, 5, contract.now)
    is_created = life.create()
    if life.number % 2:
        contract.reclaim_expired_id_reservation(KEEPER, life.sender)
    else:
        contract.release_id_reservation(life.sender)
    if is_created:
        yield from life.past_the_end()
        life.settle()


@for_each_stream
def administered(life: Life) -> Story:
    """The admin caps rates, tries each kind of pause, freezes every stream, and hands over."""
    contract, duration = life.contract, life.parameters.duration
    if life.number == 0:
        contract.set_max_rate_per_second(ADMIN, 10 * RATE)
        for paused in (True, False):
            contract.set_contract_paused(ADMIN, paused)
            contract.set_global_emergency_paused(ADMIN, paused)
        contract.pause_protocol(ADMIN)
        contract.resume_protocol(ADMIN)
    if life.create():
        yield life.until(duration // 2, before=duration)
        contract.pause_stream_as_admin(ADMIN, life.id)
        yield from life.past_the_end()
        life.settle()
    if life.number == life.parameters.streams - 1:
        yield Wait(duration, ANY_TIME)
        contract.set_admin(ADMIN, account("next admin"))


@for_each_stream
def views_simulated(life: Life) -> Story:
    """As idle, but a monitor queries each stream at every interval by simulation, for free."""
    return _monitored(life, submitted=False)


@for_each_stream
def views_submitted(life: Life) -> Story:
    """As idle, but a monitor submits, and pays for, a query of each stream at every interval."""
    return _monitored(life, submitted=True)


def _monitored(life: Life, *, submitted: bool) -> Story:
    contract = life.contract

    def querying() -> AbstractContextManager[None]:
        return nullcontext() if submitted else contract.env.simulating()

    if not life.create():
        return
    if life.number == 0:
        with querying():
            for view in (contract.version, contract.get_config, contract.get_stream_count):
                view(MONITOR)
            contract.get_recipient_streams(MONITOR, life.recipient)
            contract.get_recipient_stream_count(MONITOR, life.recipient)
            contract.get_claimable_at(MONITOR, life.id, life.end)
            contract.get_withdrawable(MONITOR, life.id)
            contract.calculate_accrued(MONITOR, life.id)
    for wait in life.paydays():
        yield wait
        with querying():
            contract.get_stream_state(MONITOR, life.id)
    yield from life.past_the_end()
    contract.withdraw(life.recipient, life.id)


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
