"""StellarSplit: payers fund an invoice, and the contract splits it among the recipients."""

from splitlab.contracts.invoice.model import IncrementalInvoices, Invoices
from splitlab.contracts.invoice.scenarios import INCREMENTAL_SCENARIOS, SCENARIOS, InvoiceParameters
from splitlab.simulation.scenario import Contract

CONTRACTS = {
    "invoice": Contract(IncrementalInvoices, InvoiceParameters, SCENARIOS + INCREMENTAL_SCENARIOS),
    "invoice.whole-entry": Contract(Invoices, InvoiceParameters, SCENARIOS),
}
