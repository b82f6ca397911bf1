"""What the built-in contracts' design documents assert, put to the test on a network."""

from importlib import import_module
from pathlib import Path

from splitlab.analysis.claims.result import Claims
from splitlab.errors import unknown
from splitlab.protocol.network import Network, load_network
from splitlab.simulation.models import BUILT_IN


def claims(
    contract: str | None = None, /, network: str | Path | Network = "mainnet", **overrides: int
) -> Claims:
    """Run the experiment behind each claim of one contract's document, or of every one's."""
    names = [name for name in BUILT_IN if contract is None or name == str(contract).lower()]
    if not names:
        raise unknown("contract", contract, BUILT_IN)
    experiments = {n: import_module(f"splitlab.contracts.{n}.claims").CLAIMS for n in names}
    return Claims(experiments, load_network(network, **overrides))
