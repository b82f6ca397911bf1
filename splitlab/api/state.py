"""Real state: snapshots, Wasm files and live networks."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import tomli_w

from splitlab.analysis.inspection import Inspection
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, design_for
from splitlab.errors import InputError, unknown
from splitlab.files import write_text
from splitlab.importers import live, rpc, snapshot, wasm
from splitlab.importers.named_keys import named_keys
from splitlab.layout.design import Design
from splitlab.layout.layout import Layout
from splitlab.layout.scvals import address
from splitlab.layout.values import describe
from splitlab.ledger.state import State
from splitlab.protocol.network import Network, load_network
from splitlab.simulation.plan import Plan

if TYPE_CHECKING:
    from stellar_sdk.xdr import SCVal


class Inspected(Inspection):
    """An inspection that draws itself in a notebook."""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from splitlab.analysis.inspection.charts import picture

        return picture(self)._repr_mimebundle_(**options)


def inspect(
    path: str | Path,
    layout: Subject | None = None,
    *,
    variant: str | None = None,
    contract: str | None = None,
    network: str | Path | Network = "mainnet",
) -> Inspected:
    """A snapshot or a folder of them, beside a layout if one is given.

    `contract` keeps one contract's entries. `network` gives the prices and limits.
    """
    if Path(path).suffix.lower() == ".wasm":
        raise InputError(f"{path}: a Wasm file is not a snapshot; use sl.read_wasm")
    described, priced_on = _layout(layout, variant), load_network(network)
    states, skipped = snapshot.read_snapshots(Path(path))
    if contract:
        states = _only(contract, states)
    return Inspected(Path(path).resolve().name, states, priced_on, described, skipped=skipped)


def read_wasm(path: str | Path, *, network: str | Path | Network = "mainnet") -> wasm.Wasm:
    """The real size and rent of a contract's code."""
    return wasm.read_wasm(Path(path), load_network(network))


def fetch_network(
    url: str,
    path: str | Path | None = None,
    *,
    overwrite: bool = False,
    timeout: float = rpc.TIMEOUT_SECONDS,
) -> Network:
    """The present settings of the network behind an RPC server, saved to `path` if given."""
    _check_free(path, overwrite)
    with rpc.connected(url, timeout) as server:
        text, network = _network(server)
    if path:
        write_text(Path(path), text)
    return network


def fetch_contract(
    url: str,
    contract: str,
    keys: "Iterable[str | SCVal]" = (),
    layout: Subject | None = None,
    *,
    variant: str | None = None,
    path: str | Path | None = None,
    overwrite: bool = False,
    timeout: float = rpc.TIMEOUT_SECONDS,
) -> Inspected:
    """A live contract's instance, code and named keys, saved as a snapshot to `path` if given."""
    _check_free(path, overwrite)
    owner, described = address(contract.strip()), _layout(layout, variant)
    if not owner.is_contract:
        raise InputError(f"{contract} is not a contract; a contract's address starts with C")
    wanted = named_keys([keys] if isinstance(keys, str) else keys, described)
    with rpc.connected(url, timeout) as server:
        _, network = _network(server)
        document, absent = live.contract_snapshot(server, network, owner, wanted)
        state = snapshot.state_of(document, Path(path).name if path else server.host)
    if path:
        write_text(Path(path), json.dumps(document, indent=2) + "\n")
    title = f"{owner} (its instance, its code and the keys named)"
    return Inspected(title, [state], network, described, absent=list(map(describe, absent)))


def _layout(subject: Subject | None, variant: str | None) -> Layout | None:
    if isinstance(subject, Run | Plan):
        return subject.layout
    if subject is None:
        if variant:
            raise InputError(f"the variant {variant!r} needs a layout")
        return None
    return (subject if isinstance(subject, Design) else design_for(subject)).layout(variant)


def _only(contract: str, states: list[State]) -> list[State]:
    """One contract's entries, with its code."""
    kept = []
    for state in states:
        owners = {contract, *(e.wasm_hash for e in state.entries if e.contract == contract)}
        if entries := [entry for entry in state.entries if entry.contract in owners]:
            kept.append(replace(state, entries=entries))
    if not kept:
        known = {e.contract for s in states for e in s.entries if e.kind not in ("code", "nonce")}
        raise unknown("contract", contract, sorted(known)[:1_000])
    return kept


def _network(server: rpc.Server) -> tuple[str, Network]:
    """Read back from a file, so that only settings which load are ever saved."""
    text = tomli_w.dumps(live.network_file(server))
    with TemporaryDirectory() as folder:
        write_text(draft := Path(folder, "settings.toml"), text)
        try:
            return text, load_network(draft)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{draft}: ")) from None


def _check_free(path: str | Path | None, overwrite: bool) -> None:
    if path and Path(path).exists() and not overwrite:
        raise InputError(f"{path} exists; replace it with --overwrite, or overwrite=True")
