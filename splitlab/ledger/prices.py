"""A network's fee rules, remembered: a run asks for the same few prices again and again."""

from functools import lru_cache
from operator import gt
from typing import NamedTuple

from splitlab.protocol import fees, limits
from splitlab.protocol.fees import Fees
from splitlab.protocol.limits import Usage
from splitlab.protocol.network import Network

REMEMBERED = 4_096


class Bill(NamedTuple):
    usage: Usage
    is_over_a_limit: bool
    fees: Fees  # without rent


class Metered(NamedTuple):
    """What only a compiled contract's call is known to use."""

    instructions: int
    memory_bytes: int
    transaction_bytes: int


class Prices:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.allowed = allowed = limits.allowed(network)

        @lru_cache(REMEMBERED)
        def bill(*amounts: int) -> Bill:
            used = Usage(*amounts)
            resources = fees.Resources(
                used.disk_read_entries, used.disk_read_bytes, used.write_entries, used.write_bytes
            )
            return Bill(
                used,
                any(map(gt, used, allowed)),
                Fees(
                    storage_fee=fees.storage_fee(network, resources),
                    event_fee=fees.event_fee(network, used.event_bytes),
                ),
            )

        @lru_cache(REMEMBERED)
        def entry_rent(
            ledger: int, temporary: bool, restored: bool, code: int, *amounts: int
        ) -> int:
            change = fees.RentChange.of(
                *amounts, temporary=temporary, restored=restored, code_rent_bytes=code
            )
            return int(fees.entry_rent(network, ledger, change))

        @lru_cache(REMEMBERED)
        def ttl_write(nth: int) -> int:
            """What a call's nth extended entry adds, so that the shares sum to the rounded fee."""
            return int(fees.ttl_write_fee(network, nth) - fees.ttl_write_fee(network, nth - 1))

        @lru_cache(REMEMBERED)
        def with_rent(others: Fees, data_rent: int, code_rent: int) -> Fees:
            return others._replace(data_rent=data_rent, code_rent=code_rent)

        self.bill, self.entry_rent, self.ttl_write = bill, entry_rent, ttl_write
        self.with_rent = with_rent

    def with_metering(self, bill: Bill, metered: Metered) -> Bill:
        used = Usage._make(bill.usage[: len(limits.STORAGE_LIMITS)] + metered)
        whole = Fees(
            storage_fee=bill.fees.storage_fee,
            event_fee=bill.fees.event_fee,
            instruction_fee=fees.instruction_fee(self._network, used.instructions),
            size_fee=fees.size_fee(self._network, used.transaction_bytes),
        )
        return Bill(used, any(map(gt, used, self.allowed)), whole)
