"""The Rust binding in host/, which is installed apart from splitlab."""

from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from splitlab.errors import InputError
from splitlab.protocol.network import SETTINGS, Network

NETWORK_ID = sha256(b"splitlab").digest()  # contract addresses are derived from it
BASE_RESERVE = 5_000_000


class Submission(NamedTuple):
    """A transaction as the binding takes it. host/splitlab_host.pyi describes the fields."""

    function: bytes
    source: bytes
    ledger: int
    timestamp: int
    seed: bytes
    max_instructions: int
    max_memory: int


def is_installed() -> bool:
    return find_spec("splitlab_host") is not None


def module() -> Any:
    try:
        return import_module("splitlab_host")
    except ModuleNotFoundError:
        raise InputError(
            "running a compiled contract needs the Soroban host, which is built with Rust and"
            " installed apart. In a checkout of splitlab, run: pip install ./host"
        ) from None


def host_for(network: Network) -> Any:
    settings = {name: getattr(network, name) for name in SETTINGS}
    costs = network.costs
    return module().Host(settings, costs.cpu, costs.memory, NETWORK_ID, BASE_RESERVE)
