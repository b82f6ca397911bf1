"""The one store behind every way of reading and writing: entries, calls, and settling up."""

from typing import Any

from splitlab.errors import InputError, Trap
from splitlab.layout.schema import Needed, Role
from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, contract
from splitlab.ledger.log import PACK_FROM, AccessLog
from splitlab.ledger.prices import Bill, Prices
from splitlab.ledger.records import (
    CREATE,
    FOREVER,
    GONE,
    LISTED,
    READ,
    REMOVE,
    RESTORE,
    WRITE,
    Call,
    Entry,
    Extension,
    Family,
    Kind,
    LimitedExtension,
    Request,
    Stored,
)
from splitlab.protocol import limits, sizes, ttl
from splitlab.protocol.network import Network
from splitlab.protocol.ttl import Tier

OPAQUE = Stored(VAL, VAL.default)  # for entries whose content is not one value
INSTANCE_KEY: Val = (Tag.INSTANCE_KEY, None)


class Store:
    def __init__(
        self, network: Network, ledger: int, code_rent_bytes: int, *, expiry: bool, limited: bool
    ) -> None:
        self.network, self.ledger, self.code_rent_bytes = network, ledger, code_rent_bytes
        self.expiry = expiry
        self.families: list[Family] = []
        self.entries: list[Entry] = []
        self.calls: list[Call] = []
        self.log = AccessLog()
        self.call: Call | None = None
        self.event_bytes = 0
        self.moment = 0
        self.simulating = False
        self._prices, self._limited = Prices(network), limited
        self._families: dict[tuple[str, Kind, Tier], Family] = {}
        self._entries: dict[tuple[Address, Tier, Val], Entry] = {}
        self._touched: list[Entry] = []
        self._alone: dict[Request, tuple[Request]] = {}  # shared by every row that asks for it
        self.address = contract("contract")
        self.instance = self.entry(
            self.family("Instance", "instance", "instance"), self.address, INSTANCE_KEY
        )
        self.code = self.entry(
            self.family("Code", "code", "persistent"), contract("code"), (Tag.SYMBOL, "Code")
        )

    def family(
        self, name: str, kind: Kind, tier: Tier, role: Role = "record", needed: Needed | None = None
    ) -> Family:
        if (name, kind, tier) not in self._families:
            family = Family(len(self.families), name, kind, tier, role, needed or Needed())
            self.families.append(self._families.setdefault((name, kind, tier), family))
        return self._families[name, kind, tier]

    def entry(
        self,
        family: Family,
        owner: Address,
        key: Val,
        arguments: tuple[Any, ...] = (),
        key_size: int = sizes.VOID,
    ) -> Entry:
        """The entry for a key. Families whose keys encode alike share it, as on the network."""
        new = Entry(len(self.entries), family, owner, key, arguments, key_size)
        entry = self._entries.setdefault((owner, family.tier, key), new)
        if entry is new:
            self.entries.append(entry)
        return entry

    def exists(self, entry: Entry) -> bool:
        """Without touching it. An archived entry exists; an expired temporary one does not."""
        return entry.size > 0 and not (entry.family.tier == "temporary" and self.is_expired(entry))

    def is_expired(self, entry: Entry) -> bool:
        return self.expiry and entry.size > 0 and entry.live_until < self.ledger

    # What a contract does during a call

    def read(self, entry: Entry) -> bool:
        """Whether the entry exists. Outside a call this only looks."""
        if entry.call is not self.call:
            if self.call is None:
                return self.exists(entry)
            self.touch(entry)
        entry.ops |= READ
        return entry.size > 0

    def write(self, entry: Entry, stored: Stored, value_size: int) -> None:
        if entry.family.kind == "instance key":
            self._resize_in_instance(entry, entry.key_size + value_size)
            entry.stored = stored
        else:
            self.put(entry, stored, sizes.DATA_ENTRY + entry.key_size + value_size)

    def put(self, entry: Entry, stored: Stored, size: int) -> None:
        """Write a whole ledger entry of a known size."""
        if entry.call is not self.call:
            self.touch(entry)
        if not entry.size:
            entry.ops |= CREATE
            temporary = entry.family.tier == "temporary"
            entry.live_until = ttl.min_live_until(self.network, self.ledger, temporary)
        entry.ops |= WRITE
        entry.stored, entry.size = stored, size

    def remove(self, entry: Entry) -> None:
        if entry.family.kind == "instance key":
            self._resize_in_instance(entry, 0)
        else:
            self.touch(entry)
            entry.ops |= REMOVE
        entry.stored, entry.size, entry.live_until, entry.requests = None, 0, 0, ()

    def extend(self, entry: Entry, request: Extension) -> None:
        if entry.call is not self.call:
            self.touch(entry)
        elif request in entry.requests:  # asking twice changes nothing
            return
        entry.requests += self._alone.get(request) or self._alone.setdefault(request, (request,))
        threshold, extend_to = request
        network, ledger = self.network, self.ledger
        if not entry.size and threshold <= extend_to:  # the host checks the arguments first
            raise _missing(entry)
        ttl.check_extension(network, ledger, entry.family.tier == "temporary", threshold, extend_to)
        if ttl.is_due(ledger, entry.live_until, threshold):
            entry.live_until = ttl.extended(network, ledger, entry.live_until, extend_to)

    def extend_with_limits(self, entry: Entry, request: LimitedExtension) -> None:
        if self.network.protocol_version < ttl.LIMITED_EXTENSION_FROM:
            raise InputError(f"extend_ttl_with_limits needs protocol {ttl.LIMITED_EXTENSION_FROM}")
        self.touch(entry)
        entry.requests += (request,)
        if request.max_extension < request.min_extension:
            raise Trap("Storage/InvalidInput", "max_extension is below min_extension")
        if not entry.size:
            raise _missing(entry)
        if entry.family.tier == "temporary":
            ttl.check_extension(self.network, self.ledger, True, 0, request.extend_to)
        entry.live_until = ttl.extended_with_limits(
            self.network, self.ledger, entry.live_until, *request
        )

    def touch(self, entry: Entry, *, restore: bool = True) -> None:
        """Put an entry in the call's footprint, and deal with its expiry."""
        if entry.call is self.call:
            return
        if self.call is None:
            raise InputError("storage can only change inside `with env.call(name):`")
        entry.call, entry.ops, entry.requests = self.call, 0, ()
        self._touched.append(entry)
        expired = entry.live_until < self.ledger and self.is_expired(entry)
        if expired and entry.family.tier == "temporary":
            entry.ops, entry.stored, entry.size, entry.live_until = GONE, None, 0, 0
        entry.before = entry.stored, entry.size, entry.live_until
        if expired and entry.size and restore:
            entry.ops = RESTORE
            entry.live_until = ttl.min_live_until(self.network, self.ledger, False)

    def _resize_in_instance(self, entry: Entry, size: int) -> None:
        self.touch(entry)
        entry.ops |= REMOVE if not size else WRITE if entry.size else WRITE | CREATE
        instance = self.instance
        instance.ops |= WRITE
        instance.size = max(instance.size, sizes.EMPTY_INSTANCE) + size - entry.size
        entry.size, entry.live_until = size, FOREVER

    # Calls

    def begin(self, name: str, caller: Address, arguments: tuple[Any, ...] = ()) -> Call:
        if self.call is not None:
            raise InputError(f"{name} cannot start while {self.call.name} is running")
        self.call = Call(
            len(self.calls),
            name,
            caller,
            self.ledger,
            arguments,
            self.simulating,
            self.moment,
            len(self.log),
        )
        self._touched, self.event_bytes = [], 0
        return self.call

    def invoke(self, name: str, caller: Address, arguments: tuple[Any, ...] = ()) -> Call:
        """Begin a call of the contract, which loads its instance and code."""
        call = self.begin(name, caller, arguments)
        self.read(self.instance)
        self.read(self.code)
        self.event_bytes = sizes.VOID  # the return value counts with the events
        return call

    def end(self, call: Call, trap: Trap | None = None) -> Trap | None:
        """Charge for the call and record it; if it failed or was simulated, undo it."""
        bill, largest = self._measure()
        call.usage = bill.usage
        if bill.is_over_a_limit and self._limited and not trap:
            trap = limits.exceeded(bill.usage, self._prices.allowed, repr(largest))
        applied = not trap and not call.simulated
        self._record(call, applied)
        self.calls.append(call)
        if trap:
            call.error, call.detail, call.result = trap.code, trap.detail, None
        if applied:
            call.storage_fee, call.event_fee = bill.storage_fee, bill.event_fee
            self.call = None
        else:
            self.abandon()
        return trap

    def abandon(self) -> None:
        for entry in self._touched:
            entry.stored, entry.size, entry.live_until = entry.before
        self.call = None

    def _measure(self) -> tuple[Bill, Entry | None]:
        entry_bytes = key_bytes = footprint = reads = read_bytes = writes = write_bytes = 0
        largest = None
        for entry in self._touched:
            kind, ops = entry.family.kind, entry.ops
            if kind == "instance key":
                continue
            footprint += 1
            if entry.key_size > key_bytes:
                key_bytes = entry.key_size
            if ops & RESTORE or kind == "classic":
                reads += 1
                read_bytes += entry.before[1]
            if ops & (WRITE | REMOVE | RESTORE):
                writes += 1
                write_bytes += entry.size
                if entry.size > entry_bytes and kind != "code":
                    entry_bytes, largest = entry.size, entry
            elif ops & LISTED and not entry.requests:  # listed for restoring, but not archived
                reads += 1
                writes += 1
        bill = self._prices.bill(
            entry_bytes,
            sizes.DATA_KEY + key_bytes,
            footprint,
            reads,
            read_bytes,
            writes,
            write_bytes,
            self.event_bytes,
        )
        return bill, largest

    def _record(self, call: Call, applied: bool) -> None:
        numbers, objects, extended = self.log.numbers, self.log.objects, 0
        for entry in self._touched:
            old_stored, old_size, old_until = entry.before
            size, ops, rent = entry.size, entry.ops, 0
            if ops & REMOVE and size:  # re-created: its TTL entry is never lowered
                entry.live_until = max(entry.live_until, old_until)
            until = entry.live_until
            if (size > old_size or until > old_until) and applied and until != FOREVER:
                rent = self._rent(entry)
                if until > old_until:
                    extended += 1
                    rent += self._prices.ttl_write(extended)
                call.rent += rent
                if entry is self.code:
                    call.code_rent = rent
            numbers += entry.id, ops, old_size, size, old_until, until, rent
            objects += old_stored, entry.stored, entry.requests
        if len(numbers) > PACK_FROM:
            self.log.pack()

    def _rent(self, entry: Entry) -> int:
        _, old_size, old_until = (None, 0, 0) if entry.ops & RESTORE else entry.before
        size, is_code = entry.size, entry is self.code
        if is_code:
            old_size, size = old_size and self.code_rent_bytes, self.code_rent_bytes
        is_persistent = entry.family.tier != "temporary"
        return self._prices.entry_rent(
            self.ledger, is_persistent, is_code, old_size, size, old_until, entry.live_until
        )


def _missing(entry: Entry) -> Trap:
    return Trap("Storage/MissingValue", f"{entry} does not exist, so it cannot be extended")
