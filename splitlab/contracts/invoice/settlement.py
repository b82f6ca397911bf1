"""Money in and out: funding, the ways to release, refunds and cancellation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from splitlab.contracts.invoice import money
from splitlab.contracts.invoice.arguments import check_integers
from splitlab.contracts.invoice.creation import Creation
from splitlab.contracts.invoice.money import BPS
from splitlab.contracts.invoice.records import EXT, EXT2, SHARDS, Invoice
from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import entry_point, require


class Settlement(Creation):
    @entry_point
    def fund(self, payer: Address, id: int, amount: int, nonce: int | None = None) -> None:
        """The payment that completes an invoice also releases it, unless something holds it back.

        Without a `nonce`, the payer's next is used, as a wallet would look it up.
        """
        check_integers(amount)
        self.env.require_auth(payer)
        invoice = self._undisputed(id)
        allowed = self._records.extension(invoice, EXT)["allowed_payers"]
        require(allowed is None or payer in allowed, "PayerNotAllowed")
        require(self.now <= invoice["deadline"], "DeadlinePassed")
        require(0 < amount <= invoice["total"] - invoice["funded"], "InvalidAmount")
        expected = self.keys["Compound.Nonce"].add(id, payer) - 1
        require(nonce in (None, expected), "InvalidNonce")
        self.token.transfer(payer, self.address, amount)
        payment = self.new(
            "Payment", payer=payer, amount=amount, ledger=self.env.ledger, timestamp=self.now
        )
        self.keys["Invoice.PaymentShard"].append(id, payer[-1] % SHARDS, item=payment)
        invoice["funded"] += amount
        self._note_payment(invoice, payer, amount)
        if invoice.is_funded and not self._is_held_back(invoice):
            self._release_up_to(invoice, BPS, payer)
        self._records.save(invoice)

    @entry_point
    def mark_milestone(self, caller: Address, id: int) -> None:
        """Pay out the next milestone, free of fees, once funding has reached it."""
        invoice = self._undisputed(id)
        extension = invoice[EXT2]
        ahead = extension["milestones"][extension["milestones_released"] :]
        require(ahead, "NoMilestoneLeft")
        require(invoice["funded"] >= invoice["total"] * ahead[0] // BPS, "MilestoneNotReached")
        unpaid, step = self._unpaid(invoice), max(ahead[0] - _paid_bps(invoice), 0)
        shares = money.portions_without_dust(list(unpaid.values()), step)
        self._pay(invoice, list(unpaid), shares)
        invoice[EXT2] = extension | {"milestones_released": extension["milestones_released"] + 1}
        if ahead[0] == BPS:
            self._finish(invoice, "ms_rel", caller)
        self._records.save(invoice)

    @entry_point
    def release(self, caller: Address, id: int) -> None:
        """Pay out all of a funded invoice, or its tranches that have come due, or its group."""
        with self._locked():
            invoice = self._releasable(id)
            due = sum(t["basis_points"] for t in invoice["tranches"] if t["timestamp"] <= self.now)
            if invoice["tranches"]:
                require(due > invoice["released_bps"], "NoTrancheDue")
            for member in self._released_with(invoice):
                self._release_up_to(member, due or BPS, caller)
                self._records.save(member)

    @entry_point
    def release_to_recipient(self, creator: Address, id: int, recipient: Address) -> None:
        """Pay one recipient all that they are still owed, free of fees, ahead of the others."""
        invoice = self._releasable(id)
        self._require_creator(invoice, creator)
        require(recipient in invoice["recipients"], "NotARecipient")
        unpaid = self._unpaid(invoice)
        own = [index for index in unpaid if invoice["recipients"][index] == recipient]
        require(own, "AlreadyPaid")
        self._pay(invoice, own, money.portions([unpaid[n] for n in own], BPS - _paid_bps(invoice)))
        invoice["paid"] |= sum(1 << index for index in own)
        self.keys["Invoice.PaidRecipients"].append(id, item=recipient)
        self._log(invoice, "rec_paid", creator)
        self._records.save(invoice)

    @entry_point
    def refund(self, caller: Address, id: int) -> None:
        """Repay the payers of an invoice that missed its deadline."""
        with self._locked():
            invoice = self._undisputed(id)
            require(self.now > invoice["deadline"], "DeadlineNotPassed")
            require(not (invoice.is_funded and self._funded_members(invoice)), "FullyFunded")
            self._refund(invoice, caller)
            self._records.save(invoice)

    @entry_point
    def cancel(self, creator: Address, id: int) -> None:
        """An invoice that holds money repays it, and so ends as Refunded."""
        with self._locked():
            invoice = self._undisputed(id)
            self._require_creator(invoice, creator)
            if invoice["funded"]:
                self._repay(invoice)
            else:
                invoice["status"] = "Cancelled"
            self.keys["Address.InvoiceCount"].get(creator)
            self.keys["Address.CancelCount"].add(creator)
            self._log(invoice, "cancel", creator)
            self._notify("cancelled", id)
            self._records.save(invoice)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        guard = self.keys["Storage.ReentrancyGuard"]
        guard.set(to=True)
        yield
        guard.remove()

    def _require_creator(self, invoice: Invoice, caller: Address) -> None:
        self.env.require_auth(caller)
        require(caller == invoice["creator"], "NotCreator")

    def _undisputed(self, id: int) -> Invoice:
        invoice = self._pending(id)
        require(not self._records.extension(invoice, EXT2)["disputed"], "Disputed")
        return invoice

    def _releasable(self, id: int) -> Invoice:
        invoice = self._undisputed(id)
        require(invoice.is_funded, "NotFunded")
        if delay := self.keys["Invoice.ReleaseDelay"].get(id):
            funded_at = self.keys["Invoice.FundedAtLedger"].get(id, default=0)
            require(self.env.ledger >= funded_at + delay, "ReleaseDelayed")
        return invoice

    def _is_held_back(self, invoice: Invoice) -> bool:
        is_grouped = self.keys["Invoice.InvoiceGroup"].has(invoice.id)
        is_delayed = self.keys["Invoice.ReleaseDelay"].has(invoice.id)
        return bool(is_grouped or is_delayed or invoice["tranches"] or invoice[EXT2]["milestones"])

    def _funded_members(self, invoice: Invoice) -> list[Invoice]:
        """The funded invoices of its group, if there are enough of them to release it."""
        group_id = self.keys["Invoice.InvoiceGroup"].get(invoice.id)
        if group_id is None:
            return [invoice]
        group = self.keys["Invoice.Group"].need(group_id, error="GroupNotFound")
        ids = group["invoice_ids"]
        members = [invoice if id == invoice.id else self._records.load(id) for id in ids]
        funded = [each for each in members if each.is_funded and each["status"] != "Refunded"]
        needed = len(ids) if group["mode"] == "AllOrNothing" else len(ids) // 2 + 1
        return funded if len(funded) >= needed else []

    def _released_with(self, invoice: Invoice) -> list[Invoice]:
        members = self._funded_members(invoice)
        require(members, "GroupNotFunded")
        pending = [each for each in members if each["status"] == "Pending"]
        for member in pending:
            require(not self._records.extension(member, EXT2)["disputed"], "Disputed")
        return pending

    def _unpaid(self, invoice: Invoice) -> dict[int, int]:
        """Each recipient's full amount, by index, leaving out those already paid singly."""
        self._records.load_shares(invoice)
        paid = invoice["paid"]
        return {n: amount for n, amount in enumerate(invoice["amounts"]) if not paid >> n & 1}

    def _release_up_to(self, invoice: Invoice, bps: int, caller: Address) -> None:
        unpaid, step = self._unpaid(invoice), max(bps - _paid_bps(invoice), 0)
        shares = money.portions(list(unpaid.values()), step)
        fee_bps = self.keys["Storage.PlatformFeeBps"].get(default=0)
        fees = money.fees(shares, sum(unpaid.values()) * step // BPS, fee_bps)
        self._pay(invoice, list(unpaid), shares, fees)
        if invoice["tranches"]:
            invoice["released_bps"] = bps
        if bps == BPS:
            self._finish(invoice, "release", caller)

    def _pay(
        self,
        invoice: Invoice,
        indices: Sequence[int],
        shares: Sequence[int],
        fees: Sequence[int] = (),
    ) -> None:
        recipients, claimed = list(invoice["recipients"]), list(invoice["claimed"])
        for index, share, fee in zip(indices, shares, fees or [0] * len(shares), strict=True):
            claimed[index] += share
            if share:
                self.token.transfer(self.address, recipients[index], share - fee)
        if sum(fees):
            self.token.transfer(self.address, self.keys["Storage.Treasury"].get(), sum(fees))
        invoice |= {"claimed": tuple(claimed), "released": invoice["released"] + sum(shares)}
        self._note_payout(invoice, sum(shares))

    def _finish(self, invoice: Invoice, action: str, caller: Address) -> None:
        everyone = (1 << len(invoice["recipients"])) - 1
        invoice |= {"status": "Released", "completion_time": self.now, "paid": everyone}
        self._note_settlement(invoice, action, caller)
        self._renew(invoice)

    def _refund(self, invoice: Invoice, caller: Address) -> None:
        self._repay(invoice)
        invoice["completion_time"] = self.now
        self._note_settlement(invoice, "refund", caller)

    def _repay(self, invoice: Invoice) -> None:
        paid: Counter[Address] = Counter()
        for payment in self._records.payments(invoice):
            paid[payment["payer"]] += payment["amount"]
        left = invoice["funded"] - invoice["released"]
        for payer in sorted(paid):
            if amount := paid[payer] * left // invoice["funded"]:
                self.token.transfer(self.address, payer, amount)
                invoice["refunded"] += amount
        if paid:
            self.keys["Invoice.Refunded"].set(invoice.id, to=Vec(sorted(paid)))
        invoice["status"] = "Refunded"
        self._note_refund(invoice)


def _paid_bps(invoice: Invoice) -> int:
    """How far tranches or milestones, whichever is ahead, have paid the invoice out."""
    extension = invoice[EXT2]
    milestones = extension["milestones"][: extension["milestones_released"]]
    return int(max((invoice["released_bps"], *milestones)))
