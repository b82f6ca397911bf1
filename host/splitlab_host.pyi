"""The Soroban host. Every `bytes` is XDR, apart from a Wasm file, a seed and a network's id."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeAlias

PROTOCOL: int  # the only one that this host runs

# From a `LedgerKey` to its `LedgerEntry` and `live_until`, which an account or trustline lacks.
Lookup: TypeAlias = Callable[[bytes], tuple[bytes, int | None] | None]

class Transaction(Protocol):
    @property
    def function(self) -> bytes: ...  # a `HostFunction`
    @property
    def source(self) -> bytes: ...  # an `AccountID`
    @property
    def ledger(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def seed(self) -> bytes: ...  # 32 bytes, for the contract's random numbers and for nonces
    @property
    def max_instructions(self) -> int: ...
    @property
    def max_memory(self) -> int: ...

class Report:
    result: bytes | None
    error: str | None  # such as "Storage/MissingValue" or "Contract/3"
    instructions: int
    memory: int
    # From `preview` and `simulate`:
    read_only: list[bytes]
    read_write: list[bytes]
    auth: list[bytes]  # the authorisations that the call needs, unsigned
    # From `simulate` alone:
    restored: list[int]  # places in `read_write`
    disk_read_bytes: int
    write_bytes: int
    diagnostics: list[bytes]  # if it was asked to diagnose
    # From `apply`:
    events: list[bytes]
    # For each key of the footprint: the key, the entry if it is writable and exists afterwards,
    # that entry's size for rent, and `live_until`.
    changes: list[tuple[bytes, bytes | None, int, int | None]]
    rent: int
    # Each observed host function with its arguments: an object as an `SCVal`, and anything else
    # as the host prints it. "enter" names a contract that starts, and "leave" any error of its.
    operations: list[tuple[str, list[bytes | str]]]

class Host:
    def __init__(
        self,
        settings: Mapping[str, int],
        cpu_costs: Sequence[tuple[int, int]],
        memory_costs: Sequence[tuple[int, int]],
        network_id: bytes,
        base_reserve: int,
    ) -> None: ...
    def cache(self, wasm: bytes) -> None:
        """Parse a contract once, as validators do, for `preview` and `apply`."""

    def rent_size(self, entry: bytes) -> int: ...
    def simulate(self, transaction: Transaction, lookup: Lookup, diagnose: bool) -> Report:
        """The recording mode of an RPC server, which parses the Wasm at every call."""

    def preview(self, transaction: Transaction, lookup: Lookup) -> Report:
        """Far quicker than `simulate`, but `read_only` has every key read, written or not."""

    def apply(
        self,
        transaction: Transaction,
        resources: bytes,
        restored: Sequence[int],
        entries: Sequence[tuple[bytes | None, int | None, int]],
        auth: Sequence[bytes] | None,
        observe: Sequence[str],
    ) -> Report:
        """A validator's enforcing mode.

        `entries` has each footprint key's entry, `live_until` and size for rent. `restored`
        counts among the writable keys. With no `auth`, every authorisation is granted.
        `observe` names the host functions to report.
        """

    def simulate_operation(
        self, transaction: Transaction, keys: Sequence[bytes], lookup: Lookup
    ) -> bytes | None:
        """`soroban-simulation` itself, giving `SorobanTransactionData` unless the call fails.

        Here `function` is an `OperationBody`, and `keys` are those to extend or restore.
        """

def sorted_keys(keys: Sequence[bytes]) -> list[bytes] | None:
    """Each once, in the order of a footprint from simulation; `None` if one is no `LedgerKey`."""

def rent_rate(settings: Mapping[str, int]) -> int: ...
def rent_fee(
    settings: Mapping[str, int],
    ledger: int,
    changes: Sequence[tuple[bool, bool, int, int, int, int]],
) -> int: ...
def resource_fee(settings: Mapping[str, int], used: Sequence[int]) -> tuple[int, int]:
    """The non-refundable and the refundable fee."""
