"""The whole contract: edits, disputes, archiving and views, on top of creation and settlement."""

from collections.abc import Sequence

from splitlab.contracts.invoice.arguments import check_accounts, check_integers
from splitlab.contracts.invoice.incremental import IncrementalRecords
from splitlab.contracts.invoice.money import BPS
from splitlab.contracts.invoice.records import EXT, EXT2, Fields, Invoice
from splitlab.contracts.invoice.settlement import Settlement
from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import entry_point, require

DISPUTE_WINDOW_LEDGERS = 48  # after full funding
DISPUTE_LIFE_LEDGERS = 72


class Invoices(Settlement):
    """The contract with whole-entry writes."""

    @entry_point
    def update_metadata(self, creator: Address, id: int, metadata_hash: bytes) -> None:
        self._require_running()
        invoice = self._records.load(id)
        self._require_creator(invoice, creator)
        require(invoice["status"] not in ("Released", "Cancelled"), "NotPending")
        require(len(metadata_hash) == 32, "InvalidHash")
        invoice["metadata_hash"] = metadata_hash
        self._log(invoice, "meta_upd", creator)
        self._records.save(invoice)

    @entry_point
    def update_amount(self, creator: Address, id: int, index: int, amount: int) -> None:
        """Change one recipient's amount, before anyone has paid."""
        check_integers(index, amount)
        invoice = self._editable(id, creator)
        require(not invoice["funded"] and not invoice["released"], "AlreadyFunded")
        require(0 <= index < len(invoice["recipients"]), "NotARecipient")
        require(amount > 0, "InvalidAmount")
        self._records.load_shares(invoice)
        amounts = (*invoice["amounts"][:index], amount, *invoice["amounts"][index + 1 :])
        invoice |= {"amounts": amounts, "total": sum(amounts)}
        self._records.save(invoice)

    @entry_point
    def extend_deadline(self, creator: Address, id: int, deadline: int) -> None:
        check_integers(deadline)
        invoice = self._editable(id, creator)
        require(deadline > max(invoice["deadline"], self.now), "InvalidDeadline")
        invoice["deadline"] = deadline
        self._records.save(invoice)

    @entry_point
    def allow_payers(self, creator: Address, id: int, payers: Sequence[Address]) -> None:
        """From now on, only these may pay."""
        check_accounts(payers)
        invoice = self._editable(id, creator)
        invoice[EXT] = self._records.extension(invoice, EXT) | {"allowed_payers": Vec(payers)}
        self._records.save(invoice)

    @entry_point
    def raise_dispute(self, payer: Address, id: int, reason_hash: bytes = bytes(32)) -> None:
        self.env.require_auth(payer)
        invoice, ledger = self._undisputed(id), self.env.ledger
        require(any(p["payer"] == payer for p in self._records.payments(invoice)), "NotAPayer")
        funded_at = self.keys["Invoice.FundedAtLedger"].get(id, default=ledger)
        require(ledger <= funded_at + DISPUTE_WINDOW_LEDGERS, "DisputeWindowClosed")
        require(len(reason_hash) == 32, "InvalidHash")
        record = self.new(
            "DisputeRecord", reason_hash=reason_hash, raised_at=ledger, dispute_opened_ledger=ledger
        )
        self.keys["Invoice.DisputeRecord"].set(id, to=record)
        self.keys["Invoice.DisputeRaisedAt"].set(id, to=ledger)
        invoice[EXT2] = invoice[EXT2] | {"disputed": True}
        self._log(invoice, "disp_rse", payer)
        self._records.save(invoice)

    @entry_point
    def resolve_dispute(self, admin: Address, id: int, *, refund: bool) -> None:
        """Repay the payers, or let the invoice go on; if it is funded, that releases it."""
        self._require_admin(admin)
        invoice = self._end_dispute(id, "Resolved")
        self._log(invoice, "disp_res", admin)
        if refund:
            self._refund(invoice, admin)
        elif invoice.is_funded:
            self._release_up_to(invoice, BPS, admin)
        self._records.save(invoice)

    @entry_point
    def expire_dispute(self, caller: Address, id: int) -> None:
        """Anyone may end a dispute that the admin has left alone, with the same release."""
        invoice = self._end_dispute(id, "Expired")
        raised_at = self.keys["Invoice.DisputeRaisedAt"].get(id, default=0)
        require(self.env.ledger > raised_at + DISPUTE_LIFE_LEDGERS, "DisputeStillOpen")
        self._log(invoice, "disp_exp", caller)
        if invoice.is_funded:
            self._release_up_to(invoice, BPS, caller)
        self._records.save(invoice)

    @entry_point
    def archive(self, caller: Address, id: int) -> None:
        """Move a finished invoice's records into the instance. This is not network archival."""
        invoice = self._records.load(id)
        require(invoice["status"] in ("Released", "Refunded"), "NotFinished")
        require(not invoice.archived, "AlreadyArchived")
        self._records.archive(invoice)
        self._log(invoice, "archived", caller)

    @entry_point
    def get_invoice(self, caller: Address, id: int) -> Fields:
        """The base record's fields as they now stand, with `total`, `released` and `refunded`."""
        invoice = self._records.load(id)
        self._records.load_shares(invoice)
        return {name: invoice[name] for name in (*invoice.core, "total", "released", "refunded")}

    @entry_point
    def get_extensions(self, caller: Address, id: int) -> Fields:
        invoice = self._records.load(id)
        return self._records.extension(invoice, EXT) | self._records.extension(invoice, EXT2)

    def _editable(self, id: int, creator: Address) -> Invoice:
        invoice = self._pending(id)
        self._require_creator(invoice, creator)
        return invoice

    def _end_dispute(self, id: int, status: str) -> Invoice:
        invoice, disputes = self._pending(id), self.keys["Invoice.DisputeRecord"]
        require(self._records.extension(invoice, EXT2)["disputed"], "NotDisputed")
        disputes.set(id, to=disputes.need(id, error="NotDisputed") | {"status": status})
        invoice[EXT2] = invoice[EXT2] | {"disputed": False}
        return invoice


class IncrementalInvoices(Invoices):
    """The contract with per-field writes."""

    records_type = IncrementalRecords
    _records: IncrementalRecords

    @entry_point
    def flush(self, caller: Address, id: int, *, trust_temporary: bool = False) -> None:
        """Fold the per-field keys into the base record, and zero `DirtyFields`.

        `trust_temporary` goes by `DirtyMask` and `PendingDelta` instead, which may have expired.
        """
        self._records.flush(self._records.load(id), trust_temporary=trust_temporary)

    @entry_point
    def get_totals(self, caller: Address, id: int) -> Fields:
        return self._records.totals(id)
