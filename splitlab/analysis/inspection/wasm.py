"""What a compiled contract's code entry would take and cost."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from splitlab.files import as_path
from splitlab.importers.wasm import read_module
from splitlab.protocol import sizes
from splitlab.protocol.network import Network, load_network
from splitlab.protocol.upkeep import another_year, wasm_module_memory_cost
from splitlab.units import xlm
from splitlab.views.result import Result


def read_wasm(path: str | Path, *, network: str | Path | Network = "mainnet") -> "Wasm":
    """The real size and rent of a contract's code."""
    file, priced_on = as_path(path), load_network(network)
    wasm, counts = read_module(file, priced_on.protocol_version)
    return Wasm(file.name, sha256(wasm).hexdigest(), len(wasm), counts, priced_on)


@dataclass(frozen=True, repr=False)
class Wasm(Result):
    """The code entry that uploading a file to the network would create."""

    name: str
    hash: str
    wasm_bytes: int
    cost_inputs: dict[str, int]
    network: Network

    @property
    def entry_bytes(self) -> int:
        return sizes.code_entry(self.wasm_bytes)

    @property
    def rent_bytes(self) -> int:
        return self.entry_bytes + wasm_module_memory_cost(self.cost_inputs, self.network.costs)

    @property
    def headroom(self) -> int:
        """How many bytes the file may grow by; below 0, the network refuses it."""
        return sizes.largest_wasm(self.network.contract_max_size_bytes) - self.wasm_bytes

    @property
    def year_rent(self) -> int:
        return another_year(self.network, self.entry_bytes, self.rent_bytes, code=True)

    @property
    def settings(self) -> dict[str, int]:
        """To replace the assumed code in any run: `sl.simulate(layout, **wasm.settings)`."""
        return {"wasm_bytes": self.wasm_bytes, "code_rent_bytes": self.rent_bytes}

    @property
    def title(self) -> str:
        return f"{self.name} on {self.network}"

    @property
    def headline(self) -> str:
        fit = "below" if self.headroom >= 0 else "OVER"
        return (
            f"{self.wasm_bytes:,} B of Wasm, {abs(self.headroom):,} B {fit} the limit\n"
            f"Its entry takes {self.entry_bytes:,} B and pays rent on {self.rent_bytes:,} B"
            f" (memory costs of {self.network.costs.source.as_of}): {xlm(self.year_rent)} a year"
        )

    @property
    def details(self) -> list[str]:
        table = f"[code]\nwasm_bytes = {self.wasm_bytes}\nrent_bytes = {self.rent_bytes}"
        return [f"To use these sizes, put this in the layout:\n\n{table}"]

    @property
    def assumptions(self) -> list[str]:
        return [
            "Assumed: The host accepts the module. It was measured, not validated.",
            "Assumed: A year is 365 days more, in the fewest extensions that the network allows.",
            "Left out: The upload, CPU instructions, transaction size and the inclusion fee.",
        ]

    @property
    def main_assumptions(self) -> list[str]:
        return ["that the host accepts the module"]

    @property
    def data(self) -> dict[str, Any]:
        names = ("hash", "wasm_bytes", "entry_bytes", "rent_bytes", "headroom", "year_rent")
        return {
            "network": {"name": self.network.name, "as_of": str(self.network.as_of)},
            **{name: getattr(self, name) for name in (*names, "cost_inputs")},
        }
