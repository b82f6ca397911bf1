"""What the contract notes down as things happen: logs, statistics and analytics."""

from splitlab.contracts.invoice.records import Invoice
from splitlab.contracts.invoice.webhooks import Webhooks
from splitlab.layout.values import Address
from splitlab.units import DAY

QUARTERS = 4
# An event's counter and volume in the analytics, and how its first-time actors are counted.
USAGE = {
    "created": ("invoices_created", "created_volume", ("Analytics.an_crt", "unique_creators")),
    "paid": ("payments", "payment_volume", ("Analytics.an_pyr", "unique_payers")),
    "released": ("releases", None, None),
    "refunded": ("refunds", "refund_volume", None),
}


class Bookkeeping(Webhooks):
    def _log(self, invoice: Invoice, action: str, actor: Address) -> None:
        entry = {"action": action, "actor": actor, "timestamp": self.now}
        self.keys["Invoice.AuditLog"].append(invoice.id, item=entry)

    def _note_creation(self, invoice: Invoice) -> None:
        keys, creator = self.keys, invoice["creator"]
        keys["Invoice.CreatedLedger"].set(invoice.id, to=self.env.ledger)
        keys["Address.InvoiceCount"].add(creator)
        keys["Address.CreatorStatsCount"].add(creator)
        keys["Storage.TotalInvoices"].add()
        for recipient in invoice["recipients"]:
            keys["Address.RecipientInvoiceIds"].append(recipient, item=invoice.id)
        self._announce("created", invoice, creator, invoice["total"])

    def _note_payment(self, invoice: Invoice, payer: Address, amount: int) -> None:
        keys, id, creator = self.keys, invoice.id, invoice["creator"]
        keys["Address.Reputation"].add(payer)
        keys["Address.Credit"].add(payer)
        keys["Storage.TotalVolume"].add(by=amount)
        keys["Address.CreatorStatsVolume"].add(creator, by=amount)
        if not keys["Compound.CreatorPayerSet"].has(creator, payer):
            keys["Compound.CreatorPayerSet"].set(creator, payer, to=True)
            keys["Address.CreatorStatsPayers"].add(creator)
        flags = (1 << invoice["funded"] * QUARTERS // invoice["total"]) - 1
        if flags != keys["Invoice.MilestoneFlags"].get(id, default=0):
            keys["Invoice.MilestoneFlags"].set(id, to=flags)
        took = self.env.ledger - keys["Invoice.CreatedLedger"].get(id, default=self.env.ledger)
        if invoice.is_funded:
            keys["Invoice.FundedAtLedger"].set(id, to=self.env.ledger)
            mean = keys["Address.CreatorStatsAvgFunding"]
            before = mean.get(creator, default=took)
            count = keys["Address.CreatorStatsCount"].get(creator, default=1)
            mean.set(creator, to=before + (took - before) // count)
        self._log(invoice, "pay", payer)
        self._announce("paid", invoice, payer, amount)

    def _note_payout(self, invoice: Invoice, amount: int) -> None:
        self.keys["Storage.TotalReleased"].add(by=amount)
        self.keys["Address.CreatorStatsReleased"].add(invoice["creator"], by=amount)

    def _note_refund(self, invoice: Invoice) -> None:
        self.keys["Storage.TotalRefunded"].add(by=invoice["refunded"])
        self.keys["Address.CreatorStatsRefunded"].add(invoice["creator"], by=invoice["refunded"])

    def _note_settlement(self, invoice: Invoice, action: str, actor: Address) -> None:
        self.keys["Address.Reputation"].add(invoice["creator"])
        self._log(invoice, action, actor)
        self._announce(invoice["status"].lower(), invoice, actor, invoice["refunded"])

    def _announce(self, event: str, invoice: Invoice, actor: Address, amount: int) -> None:
        if self.keys["Analytics.an_on"].get(default=True):
            self._count_usage(event, actor, amount)
        self._notify(event, invoice.id)

    def _count_usage(self, event: str, actor: Address, amount: int) -> None:
        keys, now, (counter, volume, newcomers) = self.keys, self.now, USAGE[event]
        totals = dict(keys["Analytics.an_tot"].get() or self.new("UsageTotals"))
        today = dict(keys["Analytics.an_day"].get(now // DAY) or self.new("DailyUsage"))
        for usage in totals, today:
            usage[counter] += 1
            if volume:
                usage[volume] += amount
        if newcomers and not keys[newcomers[0]].has(actor):
            keys[newcomers[0]].set(actor, to=True)
            totals[newcomers[1]] += 1
        totals |= {"first_activity_at": totals["first_activity_at"] or now, "last_activity_at": now}
        keys["Analytics.an_tot"].set(to=totals)
        keys["Analytics.an_day"].set(now // DAY, to=today | {"day": now // DAY})
