"""What an entry costs to keep: the size on which code pays rent, an extension, and a year."""

from collections.abc import Mapping
from typing import Any

from splitlab.protocol import fees
from splitlab.protocol.arithmetic import INTEGERS, Number
from splitlab.protocol.fees import Fees
from splitlab.protocol.network import CostModel, Network, mainnet_costs
from splitlab.units import DAY

COST_INPUTS = (
    *("n_instructions", "n_functions", "n_globals", "n_table_entries", "n_types"),
    *("n_data_segments", "n_elem_segments", "n_imports", "n_exports", "n_data_segment_bytes"),
)
# The `ContractCostType` of each. An old entry holds no counts, and pays by its bytes alone.
COST_TYPES = {"wasm_bytes": 11} | {name: 23 + index for index, name in enumerate(COST_INPUTS)}
LINEAR_SCALE = 128
YEAR = 365 * DAY


def wasm_module_memory_cost(counts: Mapping[str, int], costs: CostModel | None = None) -> int:
    """For the ten cost inputs, or for `wasm_bytes` alone. It adds to a code entry's rent size."""
    memory = (costs or mainnet_costs()).memory
    terms = ((*memory[COST_TYPES[name]], count) for name, count in counts.items())
    return sum(constant + linear * count // LINEAR_SCALE for constant, linear, count in terms)


def upkeep_fees(
    network: Network,
    ledger: Number,
    size: Number,
    old_live_until: Number,
    live_until: Number,
    *,
    temporary: bool = False,
    code_rent_bytes: int = 0,
    xp: Any = INTEGERS,
) -> Fees:
    """What a transaction of its own pays to keep one unchanged entry until a later ledger.

    An entry that is archived by `ledger` is restored, which also reads and writes it.
    """
    is_kept = live_until > old_live_until
    restored = is_kept & (old_live_until < ledger)
    change = fees.RentChange.of(
        size,
        size,
        old_live_until,
        live_until,
        temporary=temporary,
        restored=restored,
        code_rent_bytes=code_rent_bytes,
    )
    rent = fees.entry_rent(network, ledger, change, xp) + fees.ttl_write_fee(network, 1) * is_kept
    restoring = fees.storage_fee(network, fees.Resources(1, size, 1, size), xp) * restored
    return Fees(0, rent, restoring) if code_rent_bytes else Fees(rent, 0, restoring)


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

    def price(old_live_until: int, ledgers: int) -> int:
        """At ledger 1, for an entry on its last ledger or just past it."""
        span = old_live_until, old_live_until + ledgers
        return int(
            upkeep_fees(
                network, 1, size, *span, temporary=temporary, code_rent_bytes=rent_size * code
            ).total
        )

    restored_for = network.min_persistent_ttl * archived
    longest = max(network.max_entry_ttl - 1, 1)
    whole, rest = divmod(max(network.ledgers(YEAR) - restored_for, 0), longest)
    return int(price(0, restored_for) + whole * price(1, longest) + price(1, rest))
