"""Reading a contract's Wasm file, and refusing one that cannot run with a cause and a remedy."""

import re
from functools import lru_cache
from pathlib import Path

from stellar_sdk.sep.exceptions import InvalidWasmError

from splitlab.engine import binding, failures
from splitlab.engine.binding import Submission
from splitlab.engine.spec import Spec
from splitlab.engine.state import State
from splitlab.errors import InputError
from splitlab.importers.wasm import HEADER
from splitlab.protocol import sizes
from splitlab.protocol.network import Network

BUILD = "Build it with `stellar contract build`, which targets wasm32v1-none"
# The section in which the SDK names the oldest protocol that can run the contract.
INTERFACE_VERSION = re.compile(rb"\x11contractenvmetav0\0\0\0\0(.{4})", re.DOTALL)


def read(path: Path, network: Network) -> bytes:
    most = sizes.largest_wasm(network.contract_max_size_bytes)
    try:
        with path.open("rb") as file:
            content, size = file.read(most + 1), path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not content.startswith(HEADER):
        raise InputError(f"{path}: not a Wasm file. {BUILD}, and give the .wasm that it writes")
    if len(content) > most:
        raise InputError(
            f"{path}: {size:,} B is over the network's limit of {most:,} B. Make a release build"
            " with `stellar contract build --optimize`, or split the contract"
        )
    return content


def label(path: Path) -> str:
    return re.sub(r"\W", "_", path.name.partition(".")[0])


def spec(path: Path, content: bytes) -> Spec:
    try:
        return _spec(content)
    except InvalidWasmError as error:
        raise InputError(f"{path}: damaged ({error}). {BUILD}") from None


_spec = lru_cache(maxsize=16)(Spec.of)


def check(path: Path, content: bytes, state: State, upload: Submission) -> None:
    """Ask the host whether it takes the file."""
    simulated = state.binding.simulate(upload, state.lookup, diagnose=True)
    version, protocol = INTERFACE_VERSION.search(content), binding.module().PROTOCOL
    if simulated.error and version and (built_for := int.from_bytes(version[1])) > protocol:
        raise InputError(
            f"{path}: built for protocol {built_for}, and this host runs protocol {protocol}."
            f" Build it with soroban-sdk {protocol} or earlier, or update splitlab and its host"
        )
    spec(path, content)
    if simulated.error:
        why = failures.first_message(state, simulated.diagnostics) or simulated.error
        raise InputError(f"{path}: the host refuses it: {' '.join(why.split())}. {BUILD}")
    if not spec(path, content).functions:
        raise InputError(f"{path}: it has no contract spec, which names its functions. {BUILD}")
