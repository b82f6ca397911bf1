"""Fluxora: deposits that flow from senders to recipients by the second."""

from splitlab.contracts.stream.accrual import Terms
from splitlab.contracts.stream.parameters import StreamParameters
from splitlab.contracts.stream.scenarios import SCENARIOS
from splitlab.contracts.stream.variants import AsBuilt, Fluxora, Paged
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
