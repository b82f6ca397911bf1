"""What the three contracts' design documents assert, put to the test on a network."""

from pathlib import Path

from splitlab.analysis.claims.results import Claims
from splitlab.contracts.group import claims as group
from splitlab.contracts.invoice import claims as invoice
from splitlab.contracts.stream import claims as stream
from splitlab.errors import choose
from splitlab.protocol.network import Network, load_network

EXPERIMENTS = {"invoice": invoice.CLAIMS, "group": group.CLAIMS, "stream": stream.CLAIMS}


def claims(
    contract: str | None = None, /, network: str | Path | Network = "mainnet", **overrides: int
) -> Claims:
    """Run the experiment behind each claim of one contract's document, or of all three."""
    chosen = EXPERIMENTS
    if contract is not None:
        chosen = {contract.lower(): choose("contract", contract.lower(), EXPERIMENTS)}
    return Claims(chosen, load_network(network, **overrides))
