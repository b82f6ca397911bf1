"""The host's fee functions, in stroops. Sums and products saturate as the host's do."""

from collections.abc import Iterable
from operator import add, itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from splitlab.protocol import sizes
from splitlab.protocol.arithmetic import I64_MAX, INTEGERS, U32_MAX, Number, ceil_div, saturate
from splitlab.units import xlm

if TYPE_CHECKING:
    from splitlab.protocol.network import Network

MIN_FEE_PER_RENT_1KB = 1_000
CODE_RENT_DIVISOR = 3
CODE_RENT_ROUNDS_UP_FROM = 26  # the protocol
TX_RESULT_BYTES = 300
INSTRUCTIONS_INCREMENT = 10_000


class Fees(NamedTuple):
    """What a transaction pays, or many together, by part. Each is stroops, or an array of them."""

    data_rent: Number = 0  # both rents include the writes of their TTL entries
    code_rent: Number = 0
    storage_fee: Number = 0  # disk reads and writes
    event_fee: Number = 0  # events and the return value
    instruction_fee: Number = 0  # this and the next are known only for a compiled contract
    size_fee: Number = 0  # the transaction's own size, and its place in history

    @classmethod
    def sum(cls, many: Iterable["Fees"]) -> "Fees":
        each = list(many)
        return cls(*(sum(map(itemgetter(part), each)) for part in range(len(cls._fields))))

    def __add__(self, other: "Fees") -> "Fees":  # type: ignore[override]
        return Fees(*map(add, self, other))

    @property
    def rent(self) -> Number:
        return self.data_rent + self.code_rent

    @property
    def total(self) -> Number:
        return sum(self)

    @property
    def parts(self) -> dict[str, Number]:
        """The parts as people are shown them. Those that no engine has measured are left out."""
        parts = {
            "data rent": self.data_rent,
            "code rent": self.code_rent,
            "reads, writes and events": self.storage_fee + self.event_fee,
        }
        if rest := self.instruction_fee + self.size_fee:
            parts["instructions and transaction size"] = rest
        return parts

    def __str__(self) -> str:
        return ", ".join(f"{name} {xlm(amount)}" for name, amount in self.parts.items())


class RentChange(NamedTuple):
    """An entry's net change in one transaction. Created or restored, its old numbers are 0."""

    is_persistent: bool
    is_code: bool
    old_size: Number
    new_size: Number
    old_live_until: Number
    new_live_until: Number

    @classmethod
    def of(
        cls,
        old_size: Number,
        size: Number,
        old_live_until: Number,
        live_until: Number,
        *,
        temporary: bool = False,
        restored: Number = False,
        code_rent_bytes: int = 0,
    ) -> "RentChange":
        """From an entry's own sizes and TTLs. Give `code_rent_bytes` only for a code entry.

        A restored entry pays as a new one, and code pays on its parsed size, not its stored one.
        """
        if code_rent_bytes:
            old_size, size = (old_size > 0) * code_rent_bytes, code_rent_bytes
        kept = 1 - restored
        is_code = code_rent_bytes > 0
        return cls(not temporary, is_code, old_size * kept, size, old_live_until * kept, live_until)


class Resources(NamedTuple):
    disk_read_entries: Number = 0
    disk_read_bytes: Number = 0
    write_entries: Number = 0
    write_bytes: Number = 0
    contract_events_size_bytes: int = 0
    instructions: int = 0
    transaction_size_bytes: int = 0


def compute_rent_write_fee_per_1kb(
    *,
    state_size_bytes: int,
    state_target_size_bytes: int,
    rent_fee_1kb_state_size_low: int,
    rent_fee_1kb_state_size_high: int,
    state_size_rent_fee_growth_factor: int,
) -> int:
    """The rent rate: linear in the network's state up to its target, far steeper beyond."""
    low, high = rent_fee_1kb_state_size_low, rent_fee_1kb_state_size_high
    span = saturate(high - low) if high >= low else I64_MAX
    excess = state_size_bytes - state_target_size_bytes
    if excess < 0:
        base, rise = low, span * state_size_bytes
    else:
        base, rise = high, span * excess * state_size_rent_fee_growth_factor
    rate = base + saturate(ceil_div(rise, max(state_target_size_bytes, 1)))
    return max(saturate(rate), MIN_FEE_PER_RENT_1KB)


def rent_for(
    network: "Network", is_persistent: bool, size: Number, ledgers: Number, xp: Any = INTEGERS
) -> Number:
    denominator = (
        network.persistent_rent_rate_denominator
        if is_persistent
        else network.temporary_rent_rate_denominator
    )
    byte_ledgers_price = xp.minimum(size * network.fee_per_rent_1kb * ledgers, I64_MAX)
    return ceil_div(byte_ledgers_price, saturate(1024 * denominator) or 1)


def entry_rent(
    network: "Network", ledger: Number, change: RentChange, xp: Any = INTEGERS
) -> Number:
    """Added ledgers at the new size, plus added bytes for the ledgers already paid for."""
    is_persistent, is_code, old_size, new_size, old_until, new_until = change
    is_new = (old_size == 0) & (old_until == 0)
    paid_until = xp.where(is_new, xp.maximum(ledger - 1, 0), old_until)
    prepaid = xp.where(is_new, 0, xp.minimum(xp.maximum(old_until - ledger + 1, 0), U32_MAX))
    extension = rent_for(
        network, is_persistent, new_size, xp.maximum(new_until - paid_until, 0), xp
    )
    growth = rent_for(network, is_persistent, xp.maximum(new_size - old_size, 0), prepaid, xp)
    rent = xp.minimum(extension + growth, I64_MAX)
    if not is_code:
        return rent
    rounds_up = network.protocol_version >= CODE_RENT_ROUNDS_UP_FROM
    return ceil_div(rent, CODE_RENT_DIVISOR) if rounds_up else rent // CODE_RENT_DIVISOR


def per_1kb(size: Number, fee: int, xp: Any = INTEGERS) -> Number:
    return ceil_div(xp.minimum(size * fee, I64_MAX), 1024)


def ttl_write_fee(network: "Network", extended: Number, xp: Any = INTEGERS) -> Number:
    """For rewriting the TTL entries of that many entries; it is part of rent."""
    return extended * network.fee_per_write_entry + per_1kb(
        extended * sizes.TTL_ENTRY, network.fee_per_write_1kb, xp
    )


def compute_rent_fee(network: "Network", ledger: int, changes: Iterable[RentChange]) -> int:
    rent = extended = 0
    for change in changes:
        rent += entry_rent(network, ledger, change)
        extended += change.new_live_until > change.old_live_until
    return saturate(rent + ttl_write_fee(network, extended))


def storage_fee(network: "Network", used: Resources, xp: Any = INTEGERS) -> Number:
    """Disk reads and writes. Live contract data of any tier is read for free."""
    return (
        used.disk_read_entries * network.fee_per_disk_read_entry
        + used.write_entries * network.fee_per_write_entry
        + per_1kb(used.disk_read_bytes, network.fee_per_disk_read_1kb, xp)
        + per_1kb(used.write_bytes, network.fee_per_write_1kb, xp)
    )


def event_fee(network: "Network", event_bytes: Number, xp: Any = INTEGERS) -> Number:
    return per_1kb(event_bytes, network.fee_per_contract_event_1kb, xp)


def instruction_fee(network: "Network", instructions: int) -> int:
    price = saturate(instructions * network.fee_per_instruction_increment)
    return int(ceil_div(price, INSTRUCTIONS_INCREMENT))


def size_fee(network: "Network", transaction_bytes: int) -> int:
    """For sending the transaction, and for keeping it and its result in history."""
    history_bytes = min(transaction_bytes + TX_RESULT_BYTES, U32_MAX)
    return int(
        per_1kb(transaction_bytes, network.fee_per_transaction_size_1kb)
        + per_1kb(history_bytes, network.fee_per_historical_1kb)
    )


def compute_transaction_resource_fee(network: "Network", used: Resources) -> tuple[int, int]:
    """The non-refundable and the refundable fee, without rent."""
    non_refundable = (
        instruction_fee(network, used.instructions)
        + storage_fee(network, used)
        + size_fee(network, used.transaction_size_bytes)
    )
    return saturate(non_refundable), event_fee(network, used.contract_events_size_bytes)
