"""The limits of one transaction. Equal to a limit passes."""

from typing import NamedTuple

from splitlab.errors import Trap
from splitlab.protocol.network import Network


class Usage(NamedTuple):
    """What a call used, or the most that it may use."""

    entry_bytes: int  # of the largest entry written
    key_bytes: int  # of the largest `LedgerKey` touched
    footprint_entries: int
    disk_read_entries: int
    disk_read_bytes: int
    write_entries: int
    write_bytes: int
    event_bytes: int
    # Only a compiled contract is metered for these. A model's calls have 0.
    instructions: int = 0
    memory_bytes: int = 0
    transaction_bytes: int = 0


class Limit(NamedTuple):
    setting: str
    label: str
    unit: str


# In the order of `Usage`'s fields.
STORAGE_LIMITS = (
    Limit("contract_data_entry_size_bytes", "entry size", "B"),
    Limit("contract_data_key_size_bytes", "key size", "B"),
    Limit("tx_max_footprint_entries", "footprint", "entries"),
    Limit("tx_max_disk_read_entries", "disk reads", "entries"),
    Limit("tx_max_disk_read_bytes", "bytes read from disk", "B"),
    Limit("tx_max_write_ledger_entries", "writes", "entries"),
    Limit("tx_max_write_bytes", "bytes written", "B"),
    Limit("tx_max_contract_events_size_bytes", "event size", "B"),
)
INSTRUCTIONS = Limit("tx_max_instructions", "CPU", "instructions")
MEMORY = Limit("tx_memory_limit", "memory", "B")
TRANSACTION_SIZE = Limit("tx_max_size_bytes", "transaction size", "B")
LIMITS = (*STORAGE_LIMITS, INSTRUCTIONS, MEMORY, TRANSACTION_SIZE)


def allowed(network: Network) -> Usage:
    return Usage(*(getattr(network, limit.setting) for limit in LIMITS))


def exceeded(used: Usage, most: Usage, largest_entry: str) -> Trap:
    """The failure for the limit passed by the widest margin: the first that growth would hit."""
    limit, amount, bound = max(zip(LIMITS, used, most, strict=True), key=lambda x: x[1] / x[2])
    subject = f" of {largest_entry}" if limit is LIMITS[0] else ""
    return Trap(
        limit.setting,
        f"{limit.label}{subject} would be {amount:,} {limit.unit}, over the limit of {bound:,}",
    )
