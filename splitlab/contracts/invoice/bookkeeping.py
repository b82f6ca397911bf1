"""What the contract records beside an invoice: logs, statistics, webhook deliveries and alerts."""

from typing import Any

from splitlab.contracts.invoice.records import BPS, Fields, Invoice
from splitlab.layout.values import Address, Vec
from splitlab.ledger.env import Env
from splitlab.units import DAY

QUARTERS = 4
# For each event: the analytics' counter and volume, and the key and counter of first-time users.
USAGE = {
    "created": ("invoices_created", "created_volume", ("Analytics.an_crt", "unique_creators")),
    "paid": ("payments", "payment_volume", ("Analytics.an_pyr", "unique_payers")),
    "released": ("releases", None, None),
    "refunded": ("refunds", "refund_volume", None),
}
EVENTS = ("created", "paid", "released", "refunded", "cancelled")  # in the order of their bits
ALL_EVENTS = (1 << len(EVENTS)) - 1
MAX_LISTED_DELIVERIES = 50
MAX_ALERTS = 50
DAILY_METRICS = {
    "DailyInvoicesCreated": "invoices_created",
    "DailyPayments": "payments",
    "DailyPaymentVolume": "payment_volume",
    "DailyRefunds": "refunds",
    "DailyRefundVolume": "refund_volume",
}


class Bookkeeping:
    def __init__(self, env: Env) -> None:
        self.env, self.keys = env, env.keys

    def new(self, struct: str, /, **fields: Any) -> Any:
        assert self.env.layout
        return self.env.layout.struct(struct).new(fields)

    # The audit log and statistics

    def log(self, invoice: Invoice, action: str, actor: Address) -> None:
        entry = {"action": action, "actor": actor, "timestamp": self.env.timestamp}
        self.keys["Invoice.AuditLog"].append(invoice.id, item=entry)

    def note_creation(self, invoice: Invoice) -> None:
        keys, creator = self.keys, invoice["creator"]
        keys["Invoice.CreatedLedger"].set(invoice.id, to=self.env.ledger)
        keys["Address.InvoiceCount"].add(creator)
        keys["Address.CreatorStatsCount"].add(creator)
        keys["Storage.TotalInvoices"].add()
        for recipient in invoice["recipients"]:
            keys["Address.RecipientInvoiceIds"].append(recipient, item=invoice.id)
        self._announce("created", invoice, creator, invoice["total"])

    def note_payment(self, invoice: Invoice, payer: Address, amount: int) -> None:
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
        self.log(invoice, "pay", payer)
        self._announce("paid", invoice, payer, amount)

    def note_payout(self, invoice: Invoice, amount: int) -> None:
        self.keys["Storage.TotalReleased"].add(by=amount)
        self.keys["Address.CreatorStatsReleased"].add(invoice["creator"], by=amount)

    def note_refund(self, invoice: Invoice) -> None:
        self.keys["Storage.TotalRefunded"].add(by=invoice["refunded"])
        self.keys["Address.CreatorStatsRefunded"].add(invoice["creator"], by=invoice["refunded"])

    def note_settlement(self, invoice: Invoice, action: str, actor: Address) -> None:
        self.keys["Address.Reputation"].add(invoice["creator"])
        self.log(invoice, action, actor)
        self._announce(invoice["status"].lower(), invoice, actor, invoice["refunded"])

    def _announce(self, event: str, invoice: Invoice, actor: Address, amount: int) -> None:
        if self.keys["Analytics.an_on"].get(default=True):
            self._count_usage(event, actor, amount)
        self.notify_webhooks(event, invoice.id)

    def _count_usage(self, event: str, actor: Address, amount: int) -> None:
        keys, now, (counter, volume, newcomers) = self.keys, self.env.timestamp, USAGE[event]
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

    # Webhooks: each event that one listens for leaves a delivery record

    def notify_webhooks(self, event: str, invoice_id: int) -> None:
        for id in self.keys["Webhook.WebhookIds"].get(default=()):
            webhook, bit = self.keys["Webhook.Webhook"].get(id), 1 << EVENTS.index(event)
            is_watching = webhook and webhook["invoice_id"] in (None, invoice_id)
            if is_watching and webhook["event_mask"] & bit:
                self._deliver(id, bit, invoice_id)

    def _deliver(self, webhook_id: int, event: int, invoice_id: int) -> None:
        id = self.keys["Webhook.NextDeliveryId"].add()
        delivery = self.new(
            "WebhookDelivery",
            id=id,
            webhook_id=webhook_id,
            invoice_id=invoice_id,
            event=event,
            created_ledger=self.env.ledger,
        )
        self.keys["Webhook.Delivery"].set(id, to=delivery)
        recent = self.keys["Webhook.WebhookDeliveries"]
        ids = recent.get(webhook_id, default=Vec()).appended(id)
        # Only the list is capped: the record that drops off it stays on the ledger.
        recent.set(webhook_id, to=ids.without(ids[0]) if len(ids) > MAX_LISTED_DELIVERIES else ids)

    # Alerts, raised by rules over the usage analytics

    def evaluate_alerts(self) -> None:
        stats = dict(self.keys["Monitoring.mon_st"].get() or self.new("MonitoringStats"))
        stats["evaluations"] += 1
        rules = [self._evaluated(r, stats) for r in self.keys["Monitoring.mon_rul"].get(default=())]
        if rules:
            self.keys["Monitoring.mon_rul"].set(to=Vec(rules))
        self.keys["Monitoring.mon_st"].set(to=stats)

    def _evaluated(self, rule: Fields, stats: Fields) -> Fields:
        value, threshold = self._measure(rule["metric"]), rule["threshold"]
        is_breached = value > threshold if rule["comparator"] == "Above" else value < threshold
        if (
            not is_breached
            or self.env.timestamp < rule["last_triggered_at"] + rule["cooldown_secs"]
        ):
            return rule
        id, alerts = self.keys["Monitoring.mon_aid"].add(), self.keys["Monitoring.mon_al"]
        copied = {name: rule[name] for name in ("metric", "severity", "threshold")}
        alert = self.new(
            "Alert",
            id=id,
            rule_id=rule["id"],
            value=value,
            triggered_at=self.env.timestamp,
            **copied,
        )
        alerts.set(id, to=alert)
        if id > MAX_ALERTS:
            alerts.remove(id - MAX_ALERTS)
        for counter in "total_alerts", "unacknowledged", f"{rule['severity'].lower()}_alerts":
            stats[counter] += 1
        stats["last_alert_at"] = self.env.timestamp
        return rule | {
            "last_triggered_at": self.env.timestamp,
            "trigger_count": rule["trigger_count"] + 1,
        }

    def _measure(self, metric: str) -> int:
        if metric in DAILY_METRICS:
            today = self.keys["Analytics.an_day"].get(self.env.timestamp // DAY) or self.new(
                "DailyUsage"
            )
            return int(today[DAILY_METRICS[metric]])
        totals = self.keys["Analytics.an_tot"].get() or self.new("UsageTotals")
        return int(totals["refunds"] * BPS // max(totals["invoices_created"], 1))
