"""The invoice scenarios' parameters."""

from splitlab.contracts.invoice.administration import MAX_FEE_BPS
from splitlab.simulation.scenario import Parameters, slider

MAX_OPEN_INVOICES = 100  # in the source; the design has no key to count them in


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
