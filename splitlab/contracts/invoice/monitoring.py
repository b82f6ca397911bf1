"""Alert rules over the usage analytics, and the alerts that they raise."""

from splitlab.contracts.invoice.administration import Administration
from splitlab.contracts.invoice.money import BPS
from splitlab.contracts.invoice.records import Fields
from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import entry_point, require
from splitlab.units import DAY

MAX_ALERT_RULES = 20
MAX_ALERTS = 50
DAILY_METRICS = {
    "DailyInvoicesCreated": "invoices_created",
    "DailyPayments": "payments",
    "DailyPaymentVolume": "payment_volume",
    "DailyRefunds": "refunds",
    "DailyRefundVolume": "refund_volume",
}
SEVERITIES = ("Info", "Warning", "Critical")


class Monitoring(Administration):
    @entry_point
    def add_alert_rule(
        self,
        admin: Address,
        metric: str,
        threshold: int,
        *,
        comparator: str = "Above",
        severity: str = "Warning",
        cooldown_secs: int = 0,
    ) -> int:
        self._require_admin(admin)
        is_known = metric in (*DAILY_METRICS, "RefundRateBps") and severity in SEVERITIES
        require(is_known and comparator in ("Above", "Below"), "InvalidAlertRule")
        rules = self.keys["Monitoring.mon_rul"]
        require(len(rules.get(default=())) < MAX_ALERT_RULES, "TooManyAlertRules")
        id = self.keys["Monitoring.mon_rid"].add()
        rule = self.new(
            "AlertRule",
            id=id,
            metric=metric,
            comparator=comparator,
            threshold=threshold,
            severity=severity,
            cooldown_secs=cooldown_secs,
            enabled=True,
        )
        rules.append(item=rule)
        return id

    @entry_point
    def evaluate_alerts(self, caller: Address) -> None:
        stats = dict(self.keys["Monitoring.mon_st"].get() or self.new("MonitoringStats"))
        stats["evaluations"] += 1
        rules = [self._evaluated(r, stats) for r in self.keys["Monitoring.mon_rul"].get(default=())]
        if rules:
            self.keys["Monitoring.mon_rul"].set(to=Vec(rules))
        self.keys["Monitoring.mon_st"].set(to=stats)

    def _evaluated(self, rule: Fields, stats: Fields) -> Fields:
        value, threshold = self._measure(rule["metric"]), rule["threshold"]
        is_breached = value > threshold if rule["comparator"] == "Above" else value < threshold
        if not is_breached or self.now < rule["last_triggered_at"] + rule["cooldown_secs"]:
            return rule
        id, alerts = self.keys["Monitoring.mon_aid"].add(), self.keys["Monitoring.mon_al"]
        copied = {name: rule[name] for name in ("metric", "severity", "threshold")}
        alert = self.new(
            "Alert", id=id, rule_id=rule["id"], value=value, triggered_at=self.now, **copied
        )
        alerts.set(id, to=alert)
        if id > MAX_ALERTS:
            alerts.remove(id - MAX_ALERTS)
        for counter in "total_alerts", "unacknowledged", f"{rule['severity'].lower()}_alerts":
            stats[counter] += 1
        stats["last_alert_at"] = self.now
        return rule | {"last_triggered_at": self.now, "trigger_count": rule["trigger_count"] + 1}

    def _measure(self, metric: str) -> int:
        if metric in DAILY_METRICS:
            today = self.keys["Analytics.an_day"].get(self.now // DAY) or self.new("DailyUsage")
            return int(today[DAILY_METRICS[metric]])
        totals = self.keys["Analytics.an_tot"].get() or self.new("UsageTotals")
        return int(totals["refunds"] * BPS // max(totals["invoices_created"], 1))
