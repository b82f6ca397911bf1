"""What an entry costs to keep: the size on which code pays rent, and a year of rent."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from splitlab.files import read_toml, shipped
from splitlab.protocol import fees
from splitlab.protocol.network import Network
from splitlab.units import DAY

COST_INPUTS = (
    *("n_instructions", "n_functions", "n_globals", "n_table_entries", "n_types"),
    *("n_data_segments", "n_elem_segments", "n_imports", "n_exports", "n_data_segment_bytes"),
)
LINEAR_SCALE = 128
YEAR = 365 * DAY


@cache
def code_memory() -> dict[str, Any]:
    return read_toml(shipped("data") / "code-memory.toml")


def wasm_module_memory_cost(counts: Mapping[str, int]) -> int:
    """For the ten cost inputs, or for `wasm_bytes` alone. It adds to a code entry's rent size."""
    terms = code_memory()["terms"]
    return sum(
        terms[name]["const"] + terms[name]["linear"] * count // LINEAR_SCALE
        for name, count in counts.items()
    )


def another_year(
    network: Network,
    size: int,
    rent_size: int,
    *,
    temporary: bool = False,
    code: bool = False,
    archived: bool = False,
) -> int:
    """Stroops for 365 more days, in the fewest extensions; an archived entry is restored first."""

    def rent(ledgers: int) -> int:
        change = fees.RentChange(not temporary, code, rent_size, rent_size, 1, 1 + ledgers)
        return fees.compute_rent_fee(network, 1, [change])

    left, cost = network.ledgers(YEAR), 0
    if archived:
        cost = rent(network.min_persistent_ttl)
        cost += fees.storage_fee(network, fees.Resources(1, size, 1, size))
        left = max(left - network.min_persistent_ttl, 0)
    longest = max(network.max_entry_ttl - 1, 1)
    whole, rest = divmod(left, longest)
    return int(cost + whole * rent(longest) + rent(rest))
