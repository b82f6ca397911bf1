"""What creators, payers and keepers do with invoices."""

from collections.abc import Callable, Generator, Sequence
from functools import wraps
from hashlib import sha256
from typing import Any

from splitlab.contracts.invoice.model import (
    DISPUTE_LIFE_LEDGERS,
    MAX_FEE_BPS,
    IncrementalInvoices,
    Invoices,
)
from splitlab.contracts.invoice.records import BPS
from splitlab.layout.types import String, Type, VecOf
from splitlab.layout.values import Address, Vec, account
from splitlab.simulation.scenario import ANY_TIME, Parameters, Scenario, Story, Wait, slider
from splitlab.units import DAY, HOUR, MINUTE

ADMIN, CREATOR, KEEPER = account("admin"), account("creator"), account("keeper")
AMOUNT = 1_000_000_000  # for each recipient: 100 units of the token
GRACE = 30 * DAY  # between the last planned payment and the deadline
ARRIVAL_SLACK = 6 * HOUR
METADATA_HASH = sha256(b"metadata").digest()
MAX_OPEN_INVOICES = 100  # in the source; the design has no key to count them in
MILESTONES = (BPS // 2, BPS)
REFERENCE_TRANCHES = 3
GROUP_SIZE = 3


class InvoiceParameters(Parameters):
    invoices: int = slider(15, "Invoices", most=100_000, slide_to=120)
    recipients: int = slider(8, "Recipients", "Of each invoice", most=1_000, slide_to=80)
    payers: int = slider(
        3, "Payers", "Of each invoice, paying equal parts", most=10_000, slide_to=40
    )
    tranches: int = slider(
        3,
        "Tranches",
        "Timed releases; with none, the last payment releases the invoice",
        least=0,
        most=1_000,
        slide_to=12,
    )
    invoices_per_day: float = slider(
        1, "Invoices a day", "The arrival rate", least=0.01, most=10_000, slide_to=10, step=0.01
    )
    days_to_pay: float = slider(
        7, "Days to pay", "From creation to the last payment", least=0, most=3_650, slide_to=365
    )
    days_between_tranches: float = slider(30, "Days between tranches", most=3_650, slide_to=365)
    fee_bps: int = slider(
        0, "Fee in bps", "The platform's share of a release", least=0, most=MAX_FEE_BPS, step=5
    )

    def calls(self) -> int:
        return self.invoices * (self.payers + self.tranches + 2)

    def what_ifs(self) -> list[str]:
        days_open = self.days_to_pay + max(self.tranches - 1, 0) * self.days_between_tranches
        if min(self.invoices, days_open * self.invoices_per_day) <= MAX_OPEN_INVOICES:
            return []
        return [f"The real contract lets one creator have only {MAX_OPEN_INVOICES} invoices open."]


class Billing:
    """One creator, who bills the same payers on behalf of the same recipients every time."""

    def __init__(self, contract: Invoices, parameters: InvoiceParameters) -> None:
        self.contract, self.parameters = contract, parameters
        self.recipients = people("recipient", parameters.recipients)
        self.payers = people("payer", parameters.payers)
        self.amounts = [AMOUNT] * parameters.recipients
        self.total = sum(self.amounts)
        self.time_to_pay = round(parameters.days_to_pay * DAY)
        self.tranche_gap = round(parameters.days_between_tranches * DAY)
        contract.initialize(ADMIN, fee_bps=parameters.fee_bps)

    def arrivals(self, story: Callable[["Billing"], Story], every: int = 1) -> Story:
        """Start the story at the arrival rate, once for `every` that many invoices."""
        gap = round(every * DAY / self.parameters.invoices_per_day)
        tranches = self.parameters.tranches * self.tranche_gap
        are_apart = gap > 2 * self.time_to_pay + tranches + DAY  # no deadline is running
        for number in range(0, self.parameters.invoices, every):
            yield Wait(gap if number else 0, slack=ARRIVAL_SLACK, open=are_apart or not number)
            yield story(self)

    @property
    def deadline(self) -> int:
        return self.contract.now + self.time_to_pay + GRACE + MINUTE

    def create(
        self, *, tranches: int = 0, milestones: Sequence[int] = (), release_delay: int = 0
    ) -> int | None:
        """The new invoice's id, if it could be created. Its first tranche is due at once."""
        now, parts = self.contract.now, even_parts(BPS, tranches)
        times = [now + bool(n) * self.time_to_pay + n * self.tranche_gap for n in range(tranches)]
        id: int | None = self.contract.create_invoice(
            CREATOR,
            self.recipients,
            self.amounts,
            self.deadline,
            tranches=list(zip(times, parts, strict=True)),
            milestones=milestones,
            release_delay=release_delay,
        ).result
        return id

    def fund(
        self, id: int, amount: int | None = None, *, slack: int = GRACE
    ) -> Generator[Wait, None, bool]:
        """The payers pay equal parts at even intervals. Returns whether they all could."""
        count, all_paid = len(self.payers), True
        parts, gaps = even_parts(amount or self.total, count), even_parts(self.time_to_pay, count)
        for payer, part, gap in zip(self.payers, parts, gaps, strict=True):
            yield Wait(gap, slack=slack)
            all_paid &= self.contract.fund(payer, id, part).ok
        return all_paid

    def release(self, id: int, tranches: int) -> Generator[Wait, None, bool]:
        """A keeper releases each tranche before the next is due. Returns whether all went out."""
        for number in range(tranches):
            is_last = number == tranches - 1
            slack = ANY_TIME if is_last else self.tranche_gap - 2 * ARRIVAL_SLACK
            gap = self.tranche_gap if number else ARRIVAL_SLACK + HOUR
            yield Wait(gap, slack=slack)
            if not self.contract.release(KEEPER, id).ok:
                return False
        return True

    def settle(self) -> Generator[Wait, None, int | None]:
        """Create, fund and release an invoice. Returns its id if all of that succeeded."""
        tranches = self.parameters.tranches
        slack = min(GRACE, self.tranche_gap - 2 * ARRIVAL_SLACK) if tranches > 1 else GRACE
        id = self.create(tranches=tranches)
        if id and (yield from self.fund(id, slack=slack)):
            return id if (yield from self.release(id, tranches)) else None
        return None

    def flush(self, id: int, *, is_last: bool = False) -> Story:
        if isinstance(self.contract, IncrementalInvoices):
            yield Wait(HOUR, slack=ANY_TIME, open=is_last)
            self.contract.flush(KEEPER, id)


def people(role: str, count: int) -> list[Address]:
    return [account(f"{role}{number}") for number in range(1, count + 1)]


def even_parts(total: int, count: int) -> list[int]:
    """Parts that differ by at most one and add up to the total."""
    return [total * (n + 1) // count - total * n // count for n in range(count)]


def for_each_invoice(
    story: Callable[[Billing], Story],
) -> Callable[[Invoices, InvoiceParameters], Story]:
    """Set the contract up, then start the story for each invoice as it arrives."""

    @wraps(story)
    def scenario(contract: Invoices, parameters: InvoiceParameters) -> Story:
        return Billing(contract, parameters).arrivals(story)

    return scenario


def _settle_and_flush(billing: Billing) -> Story:
    if id := (yield from billing.settle()):
        yield from billing.flush(id, is_last=id == billing.parameters.invoices)


@for_each_invoice
def released(billing: Billing) -> Story:
    """Every invoice is funded and released, and nobody calls archive."""
    return _settle_and_flush(billing)


@for_each_invoice
def milestones(billing: Billing) -> Story:
    """Half of each invoice is paid out when half is funded, and the rest when all is."""
    if id := billing.create(milestones=MILESTONES):
        for half in even_parts(billing.total, len(MILESTONES)):
            for payer, part in zip(
                billing.payers, even_parts(half, len(billing.payers)), strict=True
            ):
                yield Wait(
                    billing.time_to_pay // (len(MILESTONES) * len(billing.payers)), slack=GRACE
                )
                billing.contract.fund(payer, id, part)
            billing.contract.mark_milestone(KEEPER, id)
        yield from billing.flush(id)


@for_each_invoice
def one_by_one(billing: Billing) -> Story:
    """After a delay the creator pays each recipient in a separate call, then closes the invoice."""
    delay = int(billing.contract.env.network.ledgers(HOUR))
    if (id := billing.create(release_delay=delay)) and (
        yield from billing.fund(id, slack=DAY // 2)
    ):
        yield Wait(DAY, slack=ANY_TIME)
        for recipient in billing.recipients:
            billing.contract.release_to_recipient(CREATOR, id, recipient)
        billing.contract.release(KEEPER, id)
        yield from billing.flush(id)


@for_each_invoice
def refunded(billing: Billing) -> Story:
    """Only half of each invoice is funded by its deadline, and the payers are repaid."""
    if id := billing.create():
        yield from billing.fund(id, billing.total // 2)
        yield Wait(GRACE + ARRIVAL_SLACK + HOUR, slack=ANY_TIME)
        billing.contract.refund(KEEPER, id)
        yield from billing.flush(id)


@for_each_invoice
def cancelled(billing: Billing) -> Story:
    """The creator cancels each invoice: odd ones half funded, even ones before anyone pays."""
    if id := billing.create():
        if id % 2:
            yield from billing.fund(id, billing.total // 2)
        yield Wait(DAY, slack=ANY_TIME)
        billing.contract.cancel(CREATOR, id)
        yield from billing.flush(id)


@for_each_invoice
def disputed(billing: Billing) -> Story:
    """A payer disputes each funded invoice. In turn it is released, refunded or left to expire."""
    contract = billing.contract
    if (id := billing.create(tranches=1)) and (yield from billing.fund(id)):
        contract.raise_dispute(billing.payers[0], id)
        if id % 3:
            yield Wait(DAY, slack=ANY_TIME)
            contract.resolve_dispute(ADMIN, id, refund=id % 3 == 2)
        else:
            yield Wait(
                GRACE + int(contract.env.network.seconds(DISPUTE_LIFE_LEDGERS + 2)), ANY_TIME
            )
            contract.expire_dispute(KEEPER, id)
        yield from billing.flush(id)


@for_each_invoice
def edited(billing: Billing) -> Story:
    """The creator revises each invoice before it is paid, and readers submit their queries."""
    contract = billing.contract
    id = contract.create_invoice(
        CREATOR, billing.recipients, billing.amounts, billing.deadline, metadata_hash=bytes(32)
    ).result
    if id:
        contract.get_extensions(KEEPER, id)
        contract.update_metadata(CREATOR, id, METADATA_HASH)
        contract.update_amount(CREATOR, id, 0, 2 * billing.amounts[0])
        contract.extend_deadline(CREATOR, id, billing.deadline + DAY)
        contract.allow_payers(CREATOR, id, billing.payers)
        yield from billing.fund(id, billing.total + billing.amounts[0])
        contract.get_invoice(KEEPER, id)
        if isinstance(contract, IncrementalInvoices):
            contract.get_totals(KEEPER, id)
        yield from billing.flush(id)


@for_each_invoice
def archived(billing: Billing) -> Story:
    """Each invoice is released and then archived, which moves its records into the instance."""
    if id := (yield from billing.settle()):
        yield Wait(HOUR, slack=ANY_TIME)
        billing.contract.archive(KEEPER, id)


@for_each_invoice
def reference(billing: Billing) -> Story:
    """The five mutations that the design measures, on invoices with 3 tranches and 2 milestones.

    A first payment fills the caches, so that the partial one after it shows the design at its best.
    """
    contract, payer = billing.contract, billing.payers[0]
    if id := billing.create(tranches=REFERENCE_TRANCHES, milestones=MILESTONES):
        first, partial = billing.total // 2, billing.total // 10
        contract.fund(payer, id, first)
        contract.fund(payer, id, partial)
        contract.mark_milestone(KEEPER, id)
        contract.update_metadata(CREATOR, id, METADATA_HASH)
        contract.fund(payer, id, billing.total - first - partial)
        contract.release_to_recipient(CREATOR, id, billing.recipients[0])
        contract.cancel(CREATOR, id)
    yield Wait(0)


@for_each_invoice
def subscriptions(billing: Billing) -> Story:
    """Each invoice is a subscription: its release creates a second, which is paid in turn."""
    contract, days = billing.contract, (billing.time_to_pay + GRACE) // DAY + 1
    id = contract.create_subscription(CREATOR, billing.recipients, billing.amounts, days).result
    if id and (yield from billing.fund(id)):
        renewal = contract.keys["Storage.Counter"].get()
        yield billing.flush(id)
        yield from billing.fund(renewal)
        yield from billing.flush(renewal)


@for_each_invoice
def templates(billing: Billing) -> Story:
    """The creator saves a new version of a template for each invoice, and invoices from it."""
    billing.contract.save_template(CREATOR, "monthly", billing.recipients, billing.amounts)
    if id := billing.contract.create_from_template(CREATOR, "monthly", billing.deadline).result:
        yield from billing.fund(id)
        yield from billing.flush(id)


def groups(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """Invoices come in whole groups of three; one call releases a group when all are funded."""

    def story(billing: Billing) -> Story:
        ids = [id for _ in range(GROUP_SIZE) if (id := billing.create())]
        if ids and contract.create_group(CREATOR, ids).ok:
            for id in ids:
                yield billing.fund(id)
            yield Wait(billing.time_to_pay + HOUR, slack=ANY_TIME)
            contract.release(KEEPER, ids[0])
            yield from map(billing.flush, ids)

    return Billing(contract, parameters).arrivals(story, every=GROUP_SIZE)


def monitored(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """Invoices are released while two webhooks listen and two alert rules are evaluated."""

    def story(billing: Billing) -> Story:
        yield _settle_and_flush(billing)
        yield Wait(0)
        contract.evaluate_alerts(KEEPER)

    billing = Billing(contract, parameters)
    for owner in people("listener", 2):
        contract.register_webhook(owner, f"https://example.com/{owner}")
    contract.add_alert_rule(ADMIN, "DailyInvoicesCreated", 0, severity="Info")
    contract.add_alert_rule(ADMIN, "RefundRateBps", 100, comparator="Below")
    return billing.arrivals(story)


def migration(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """An upgrade renames the base record's key, and moves per-invoice keys to another tier.

    The incremental design's two counters leave the instance; the whole-entry design's InvoiceHot
    enters it. The invoices are then paid as usual.
    """
    billing = Billing(contract, parameters)
    ids = [id for _ in range(parameters.invoices) if (id := billing.create())]
    entries = [(id,) for id in ids]
    yield Wait(HOUR)
    contract.move_key(ADMIN, "Invoice.Invoice", entries, key='("inv", id: u64)')
    if isinstance(contract, IncrementalInvoices):
        for name in "Storage.StateVersion", "Storage.DirtyFields":
            contract.move_key(ADMIN, name, entries, tier="persistent")
    else:
        contract.move_key(ADMIN, "Invoice.InvoiceHot", entries, tier="instance")
    yield from (billing.fund(id, slack=GRACE - HOUR) for id in ids)


def configured(contract: Invoices, parameters: InvoiceParameters) -> Story:
    """After one invoice, the admin writes a sample of each key that has no call of its own."""
    yield from _settle_and_flush(Billing(contract, parameters))
    for key in contract.layout.keys.values():
        if "configure" in key.assumed:
            arguments = (_sample(argument.type) for argument in key.shape.arguments)
            contract.configure(ADMIN, key.name, *arguments, to=_sample(key.type))


def _sample(type_: Type) -> Any:
    if isinstance(type_, VecOf):
        return Vec([_sample(type_.item)])
    return "sample" if isinstance(type_, String) or type_.name == "Symbol" else type_.default


def _flush_late(billing: Billing, *, trust_temporary: bool) -> Story:
    assert isinstance(billing.contract, IncrementalInvoices)
    if id := billing.create(tranches=1):
        yield from billing.fund(id, slack=0)
        billing.contract.flush(KEEPER, id, trust_temporary=trust_temporary)


@for_each_invoice
def late_flush(billing: Billing) -> Story:
    """The flush goes by the per-field keys, so temporary keys may expire between payments."""
    return _flush_late(billing, trust_temporary=False)


@for_each_invoice
def trusting_flush(billing: Billing) -> Story:
    """The flush goes by PendingDelta; if that expired meanwhile, the base record falls short."""
    return _flush_late(billing, trust_temporary=True)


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
