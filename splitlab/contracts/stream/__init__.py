"""Fluxora: deposits that flow from senders to recipients by the second."""

from splitlab.contracts.stream.accrual import Terms
from splitlab.contracts.stream.model import Fluxora
from splitlab.contracts.stream.scenarios import SCENARIOS, StreamParameters
from splitlab.contracts.stream.variants import AsBuilt, Paged
from splitlab.simulation.scenario import Contract

__all__ = ["CONTRACTS", "Terms"]

CONTRACTS = {
    name: Contract(model, StreamParameters, SCENARIOS)
    for name, model in {
        "stream": Fluxora,
        "stream.paged": Paged,
        "stream.as-built": AsBuilt,
    }.items()
}
