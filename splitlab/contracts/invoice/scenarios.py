"""What creators, payers and keepers do with invoices."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from splitlab.contracts.invoice.cast import (
    ADMIN,
    ARRIVAL_SLACK,
    CREATOR,
    GRACE,
    KEEPER,
    METADATA_HASH,
    Cast,
    Life,
    people,
)
from splitlab.contracts.invoice.model import DISPUTE_LIFE_LEDGERS, IncrementalInvoices, Invoices
from splitlab.contracts.invoice.money import BPS, even_parts
from splitlab.contracts.invoice.parameters import InvoiceParameters
from splitlab.layout.types import String, Type, VecOf
from splitlab.layout.values import Vec
from splitlab.simulation.scenario import ANY_TIME, Scenario, Story, Wait
from splitlab.units import DAY, HOUR

MILESTONES = (BPS // 2, BPS)
REFERENCE_TRANCHES = 3
GROUP_SIZE = 3


def for_each_invoice(life: Life) -> Callable[[Invoices, InvoiceParameters], Story]:
    """The scenario in which every invoice lives this life."""

    @wraps(life)
    def story(contract: Invoices, parameters: InvoiceParameters) -> Story:
        return Cast(contract, parameters).arrivals(life)

    return story


def _usual_life(cast: Cast) -> Story:
    if id := (yield from cast.settle()):
        yield from cast.flush(id, is_last=id == cast.parameters.invoices)


@for_each_invoice
def released(cast: Cast) -> Story:
    """Every invoice is funded and released, and nobody calls archive."""
    return _usual_life(cast)


@for_each_invoice
def milestones(cast: Cast) -> Story:
    """Half of each invoice is paid out when half is funded, and the rest when all is."""
    if id := cast.create(milestones=MILESTONES):
        for half in even_parts(cast.total, len(MILESTONES)):
            for payer, part in zip(cast.payers, even_parts(half, len(cast.payers)), strict=True):
                yield Wait(cast.time_to_pay // (len(MILESTONES) * len(cast.payers)), slack=GRACE)
                cast.contract.fund(payer, id, part)
            cast.contract.mark_milestone(KEEPER, id)
        yield from cast.flush(id)


@for_each_invoice
def one_by_one(cast: Cast) -> Story:
    """After a delay the creator pays each recipient in a separate call, then closes the invoice."""
    delay = int(cast.contract.env.network.ledgers(HOUR))
    if (id := cast.create(release_delay=delay)) and (yield from cast.fund(id, slack=DAY // 2)):
        yield Wait(DAY, slack=ANY_TIME)
        for recipient in cast.recipients:
            cast.contract.release_to_recipient(CREATOR, id, recipient)
        cast.contract.release(KEEPER, id)
        yield from cast.flush(id)


@for_each_invoice
def refunded(cast: Cast) -> Story:
    """Only half of each invoice is funded by its deadline, and the payers are repaid."""
    if id := cast.create():
        yield from cast.fund(id, cast.total // 2)
        yield Wait(GRACE + ARRIVAL_SLACK + HOUR, slack=ANY_TIME)
        cast.contract.refund(KEEPER, id)
        yield from cast.flush(id)


@for_each_invoice
def cancelled(cast: Cast) -> Story:
    """The creator cancels each invoice: odd ones half funded, even ones before anyone pays."""
    if id := cast.create():
        if id % 2:
            yield from cast.fund(id, cast.total // 2)
        yield Wait(DAY, slack=ANY_TIME)
        cast.contract.cancel(CREATOR, id)
        yield from cast.flush(id)


@for_each_invoice
def disputed(cast: Cast) -> Story:
    """A payer disputes each funded invoice. In turn it is released, refunded or left to expire."""
    contract = cast.contract
    if (id := cast.create(tranches=1)) and (yield from cast.fund(id)):
        contract.raise_dispute(cast.payers[0], id)
        if id % 3:
            yield Wait(DAY, slack=ANY_TIME)
            contract.resolve_dispute(ADMIN, id, refund=id % 3 == 2)
        else:
            yield Wait(
                GRACE + int(contract.env.network.seconds(DISPUTE_LIFE_LEDGERS + 2)), ANY_TIME
            )
            contract.expire_dispute(KEEPER, id)
        yield from cast.flush(id)


@for_each_invoice
def edited(cast: Cast) -> Story:
    """The creator revises each invoice before it is paid, and readers submit their queries."""
    contract = cast.contract
    id = contract.create_invoice(
        CREATOR, cast.recipients, cast.amounts, cast.deadline, metadata_hash=bytes(32)
    ).result
    if id:
        contract.get_extensions(KEEPER, id)
        contract.update_metadata(CREATOR, id, METADATA_HASH)
        contract.update_amount(CREATOR, id, 0, 2 * cast.amounts[0])
        contract.extend_deadline(CREATOR, id, cast.deadline + DAY)
        contract.allow_payers(CREATOR, id, cast.payers)
        yield from cast.fund(id, cast.total + cast.amounts[0])
        contract.get_invoice(KEEPER, id)
        if isinstance(contract, IncrementalInvoices):
            contract.get_totals(KEEPER, id)
        yield from cast.flush(id)


@for_each_invoice
def archived(cast: Cast) -> Story:
    """Each invoice is released and then archived, which moves its records into the instance."""
    if id := (yield from cast.settle()):
        yield Wait(HOUR, slack=ANY_TIME)
        cast.contract.archive(KEEPER, id)


@for_each_invoice
def reference(cast: Cast) -> Story:
    """The five mutations that the design measures, on invoices with 3 tranches and 2 milestones.

    A first payment fills the caches, so that the partial one after it shows the design at its best.
    """
    contract, payer = cast.contract, cast.payers[0]
    if id := cast.create(tranches=REFERENCE_TRANCHES, milestones=MILESTONES):
        first, partial = cast.total // 2, cast.total // 10
        contract.fund(payer, id, first)
        contract.fund(payer, id, partial)
        contract.mark_milestone(KEEPER, id)
        contract.update_metadata(CREATOR, id, METADATA_HASH)
        contract.fund(payer, id, cast.total - first - partial)
        contract.release_to_recipient(CREATOR, id, cast.recipients[0])
        contract.cancel(CREATOR, id)
    yield Wait(0)


@for_each_invoice
def subscriptions(cast: Cast) -> Story:
    """Each invoice is a subscription: its release creates a second, which is paid in turn."""
    contract, days = cast.contract, (cast.time_to_pay + GRACE) // DAY + 1
    id = contract.create_subscription(CREATOR, cast.recipients, cast.amounts, days).result
    if id and (yield from cast.fund(id)):
        renewal = contract.keys["Storage.Counter"].get()
        yield cast.flush(id)
        yield from cast.fund(renewal)
        yield from cast.flush(renewal)


@for_each_invoice
def templates(cast: Cast) -> Story:
    """The creator saves a new version of a template for each invoice, and invoices from it."""
    cast.contract.save_template(CREATOR, "monthly", cast.recipients, cast.amounts)
    if id := cast.contract.create_from_template(CREATOR, "monthly", cast.deadline).result:
        yield from cast.fund(id)
        yield from cast.flush(id)


def groups(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """Invoices come in whole groups of three; one call releases a group when all are funded."""

    def life(cast: Cast) -> Story:
        ids = [id for _ in range(GROUP_SIZE) if (id := cast.create())]
        if ids and contract.create_group(CREATOR, ids).ok:
            for id in ids:
                yield cast.fund(id)
            yield Wait(cast.time_to_pay + HOUR, slack=ANY_TIME)
            contract.release(KEEPER, ids[0])
            yield from map(cast.flush, ids)

    return Cast(contract, parameters).arrivals(life, every=GROUP_SIZE)


def monitored(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """Invoices are released while two webhooks listen and two alert rules are evaluated."""

    def life(cast: Cast) -> Story:
        yield _usual_life(cast)
        yield Wait(0)
        contract.evaluate_alerts(KEEPER)

    cast = Cast(contract, parameters)
    for owner in people("listener", 2):
        contract.register_webhook(owner, f"https://example.com/{owner}")
    contract.add_alert_rule(ADMIN, "DailyInvoicesCreated", 0, severity="Info")
    contract.add_alert_rule(ADMIN, "RefundRateBps", 100, comparator="Below")
    return cast.arrivals(life)


def migration(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """An upgrade renames the base record's key, and moves per-invoice keys to another tier.

    The incremental design's two counters leave the instance; the whole-entry design's InvoiceHot
    enters it. The invoices are then paid as usual.
    """
    cast = Cast(contract, parameters)
    ids = [id for _ in range(parameters.invoices) if (id := cast.create())]
    entries = [(id,) for id in ids]
    yield Wait(HOUR)
    contract.move_key(ADMIN, "Invoice.Invoice", entries, key='("inv", id: u64)')
    if isinstance(contract, IncrementalInvoices):
        for name in "Storage.StateVersion", "Storage.DirtyFields":
            contract.move_key(ADMIN, name, entries, tier="persistent")
    else:
        contract.move_key(ADMIN, "Invoice.InvoiceHot", entries, tier="instance")
    yield from (cast.fund(id, slack=GRACE - HOUR) for id in ids)


def configured(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """After one invoice, the admin writes a sample of each key that has no call of its own."""
    yield from _usual_life(Cast(contract, parameters))
    for key in contract.layout.keys.values():
        if "configure" in key.assumed:
            arguments = (_sample(argument.type) for argument in key.shape.arguments)
            contract.configure(ADMIN, key.name, *arguments, to=_sample(key.type))


def _sample(type_: Type) -> Any:
    if isinstance(type_, VecOf):
        return Vec([_sample(type_.item)])
    return "sample" if isinstance(type_, String) or type_.name == "Symbol" else type_.default


def _flush_late(cast: Cast, *, trust_temporary: bool) -> Story:
    assert isinstance(cast.contract, IncrementalInvoices)
    if id := cast.create(tranches=1):
        yield from cast.fund(id, slack=0)
        cast.contract.flush(KEEPER, id, trust_temporary=trust_temporary)


@for_each_invoice
def late_flush(cast: Cast) -> Story:
    """The flush goes by the per-field keys, so temporary keys may expire between payments."""
    return _flush_late(cast, trust_temporary=False)


@for_each_invoice
def trusting_flush(cast: Cast) -> Story:
    """The flush goes by PendingDelta; if that expired meanwhile, the base record falls short."""
    return _flush_late(cast, trust_temporary=True)


SCENARIOS = (
    Scenario(released, weight=0.7),
    Scenario(milestones, weight=0.1),
    Scenario(refunded, weight=0.1),
    Scenario(cancelled, weight=0.07),
    Scenario(disputed, weight=0.03),
    *map(Scenario, (one_by_one, edited, archived, groups, subscriptions, templates, monitored)),
    *map(Scenario, (migration, configured, reference)),
)
INCREMENTAL_SCENARIOS = Scenario(late_flush), Scenario(trusting_flush)
