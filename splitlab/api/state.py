"""Real state: snapshots, Wasm files and live networks."""

import json
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import tomli_w

from splitlab.analysis.inspection.result import Inspection
from splitlab.analysis.inspection.wasm import read_wasm
from splitlab.analysis.subjects import Subject, layout_for
from splitlab.errors import InputError, unknown
from splitlab.files import Output, as_path, output_path, write_text
from splitlab.importers import live, rpc, snapshot
from splitlab.importers.named_keys import named_keys
from splitlab.layout.layout import Layout
from splitlab.layout.scvals import address
from splitlab.layout.values import describe
from splitlab.ledger.state import State
from splitlab.protocol.network import Network, load_network

if TYPE_CHECKING:
    from stellar_sdk.xdr import SCVal

__all__ = ["fetch_contract", "fetch_network", "inspect", "read_wasm"]


def inspect(
    path: str | Path,
    layout: Subject | None = None,
    *,
    variant: str | None = None,
    contract: str | None = None,
    network: str | Path | Network = "mainnet",
) -> Inspection:
    """A snapshot or a folder of them, beside a layout if one is given.

    `contract` keeps one contract's entries. `network` gives the prices and limits.
    """
    if not isinstance(path, str | PathLike) or as_path(path).suffix.lower() == ".py":
        raise InputError(
            f"inspect takes a snapshot's path, not {path!r:.40}; for the entries of a run or a"
            " scenario, use `show` or `step`"
        )
    path = as_path(path)
    if path.suffix.lower() == ".wasm":
        raise InputError(f"{path}: a Wasm file is not a snapshot; use sl.read_wasm")
    described, priced_on = _layout(layout, variant), load_network(network)
    states, skipped = snapshot.read_snapshots(path)
    if contract is not None:
        states = _only(str(contract).strip(), states)
    return Inspection(path.resolve().name, states, priced_on, described, skipped=skipped)


def fetch_network(
    url: str,
    path: str | Path | None = None,
    *,
    overwrite: bool = False,
    timeout: float = rpc.TIMEOUT_SECONDS,
) -> Network:
    """The present settings of the network behind an RPC server, saved to `path` if given."""
    file = _destination(path, live.NETWORK_FILE, overwrite)
    with rpc.connected(url, timeout) as server:
        text, network = _network(server)
    if file:
        write_text(file, text)
    return network


def fetch_contract(
    url: str,
    contract: str,
    keys: "str | SCVal | Iterable[str | SCVal]" = (),
    layout: Subject | None = None,
    *,
    variant: str | None = None,
    path: str | Path | None = None,
    overwrite: bool = False,
    timeout: float = rpc.TIMEOUT_SECONDS,
) -> Inspection:
    """A live contract's instance, code and named keys, saved as a snapshot to `path` if given."""
    rpc.host_of(url)  # first, so that a URL given in the address's place is not repeated
    file = _destination(path, live.SNAPSHOT_FILE, overwrite)
    owner, described = address(str(contract).strip()), _layout(layout, variant)
    if not owner.is_contract:
        raise InputError(f"{contract} is not a contract; a contract's address starts with C")
    named = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
    wanted = named_keys(named, described)
    with rpc.connected(url, timeout) as server:
        _, network = _network(server)
        document, absent = live.contract_snapshot(server, network, owner, wanted)
        state = snapshot.state_of(document, file.name if file else server.host)
    if file:
        write_text(file, json.dumps(document, indent=2) + "\n")
    title = f"{owner} (its instance, its code and the keys named)"
    return Inspection(title, [state], network, described, absent=list(map(describe, absent)))


def _layout(subject: Subject | None, variant: str | None) -> Layout | None:
    if subject is None and variant:
        raise InputError(f"the variant {variant!r} needs a layout")
    return None if subject is None else layout_for(subject, variant)


def _only(contract: str, states: list[State]) -> list[State]:
    """One contract's entries, with its code and any entry that names that code."""
    kept = []
    for state in states:
        own = [entry for entry in state.entries if entry.contract == contract]
        owners = {contract, *(entry.wasm_hash for entry in own)}
        references = {entry.executable_ref for entry in own}
        entries = [
            entry
            for entry in state.entries
            if entry.contract in owners or (entry.contract, entry.key) in references
        ]
        if entries:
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


def _destination(path: str | Path | None, kind: Output, overwrite: bool) -> Path | None:
    """Checked before any request. Even `overwrite` replaces only an earlier fetch of this kind."""
    if path is None:
        return None
    file = output_path(path, kind)
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists; replace it with --overwrite, or overwrite=True")
    return file
