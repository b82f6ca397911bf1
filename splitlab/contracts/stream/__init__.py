"""Fluxora: deposits that flow from senders to recipients by the second."""

from splitlab.contracts.stream.accrual import Terms
from splitlab.contracts.stream.model import Fluxora
from splitlab.contracts.stream.scenarios import SCENARIOS, AsBuiltParameters, StreamParameters
from splitlab.contracts.stream.variants import AsBuilt, Paged
from splitlab.simulation.scenario import Contract

__all__ = ["CONTRACTS", "Terms"]

CONTRACTS = {
    "stream": Contract(Fluxora, StreamParameters, SCENARIOS),
    "stream.paged": Contract(Paged, StreamParameters, SCENARIOS),
    "stream.as-built": Contract(AsBuilt, AsBuiltParameters, SCENARIOS),
}
