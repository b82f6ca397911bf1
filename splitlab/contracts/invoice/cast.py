"""The people in the invoice scenarios, and the steps that their stories share."""

from collections.abc import Callable, Generator, Sequence
from hashlib import sha256
from typing import TypeAlias

from splitlab.contracts.invoice.model import IncrementalInvoices, Invoices
from splitlab.contracts.invoice.money import BPS, even_parts
from splitlab.contracts.invoice.parameters import InvoiceParameters
from splitlab.layout.values import Address, account
from splitlab.simulation.scenario import ANY_TIME, Story, Wait
from splitlab.units import DAY, HOUR, MINUTE

ADMIN, CREATOR, KEEPER = account("admin"), account("creator"), account("keeper")
AMOUNT = 1_000_000_000  # for each recipient: 100 units of the token
GRACE = 30 * DAY  # between the last planned payment and the deadline
ARRIVAL_SLACK = 6 * HOUR
METADATA_HASH = sha256(b"metadata").digest()


class Cast:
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

    def arrivals(self, life: "Life", every: int = 1) -> Story:
        """Start a story for each invoice, or each few, at the arrival rate."""
        gap = round(every * DAY / self.parameters.invoices_per_day)
        tranches = self.parameters.tranches * self.tranche_gap
        are_apart = gap > 2 * self.time_to_pay + tranches + DAY  # no deadline is running
        for number in range(0, self.parameters.invoices, every):
            yield Wait(gap if number else 0, slack=ARRIVAL_SLACK, open=are_apart or not number)
            yield life(self)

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
        """The payers pay equal parts at even intervals. Gives whether they all could."""
        count, all_paid = len(self.payers), True
        parts, gaps = even_parts(amount or self.total, count), even_parts(self.time_to_pay, count)
        for payer, part, gap in zip(self.payers, parts, gaps, strict=True):
            yield Wait(gap, slack=slack)
            all_paid &= self.contract.fund(payer, id, part).ok
        return all_paid

    def release(self, id: int, tranches: int) -> Generator[Wait, None, bool]:
        """A keeper releases each tranche before the next is due. Gives whether all went out."""
        for number in range(tranches):
            is_last = number == tranches - 1
            slack = ANY_TIME if is_last else self.tranche_gap - 2 * ARRIVAL_SLACK
            gap = self.tranche_gap if number else ARRIVAL_SLACK + HOUR
            yield Wait(gap, slack=slack)
            if not self.contract.release(KEEPER, id).ok:
                return False
        return True

    def settle(self) -> Generator[Wait, None, int | None]:
        """An invoice's usual life. Gives its id if it was released."""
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


Life: TypeAlias = Callable[[Cast], Story]


def people(role: str, count: int) -> list[Address]:
    return [account(f"{role}{number}") for number in range(1, count + 1)]
