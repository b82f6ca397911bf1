"""A request to extend an entry, in words."""

from splitlab.errors import Trap
from splitlab.ledger.records import Extension, Request
from splitlab.protocol import ttl
from splitlab.protocol.network import Network


def figures(request: Request) -> str:
    return ", ".join(f"{name} {ledgers:,}" for name, ledgers in request._asdict().items())


def why_it_traps(network: Network, ledger: int, tier: str, request: Request) -> str | None:
    threshold = request.threshold if isinstance(request, Extension) else 0
    try:
        ttl.check_extension(network, ledger, tier == "temporary", threshold, request.extend_to)
    except Trap as trap:
        return trap.detail
    return None
