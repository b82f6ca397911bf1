"""The one store behind every way of reading and writing: entries, calls, and settling up."""

from copy import copy
from functools import cached_property
from types import TracebackType
from typing import Any

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Needed, Role
from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, contract
from splitlab.ledger.log import PACK_FROM, AccessLog
from splitlab.ledger.prices import Bill, Metered, Prices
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
    Deployed,
    Entry,
    Extension,
    Family,
    Kind,
    LimitedExtension,
    Request,
    Stored,
)
from splitlab.ledger.trace import Trace
from splitlab.protocol import limits, sizes, ttl
from splitlab.protocol.fees import Fees
from splitlab.protocol.network import Network
from splitlab.protocol.ttl import Tier

OPAQUE = Stored(VAL, VAL.default)  # for entries whose content is not one value
INSTANCE_KEY: Val = (Tag.INSTANCE_KEY, None)


class Store:
    """The entries of any number of contracts. `expiry` and `limited` can turn those rules off."""

    def __init__(
        self, network: Network, ledger: int, *, expiry: bool = True, limited: bool = True
    ) -> None:
        self.network, self.start_ledger, self.ledger = network, ledger, ledger
        self.expiry = expiry
        self.contracts: dict[Address, Deployed] = {}
        self.families: list[Family] = []
        self.entries: list[Entry] = []
        self.calls: list[Call] = []
        self.log = AccessLog()
        self.call: Call | None = None
        self.touched: list[Entry] = []  # by the latest call
        self.event_bytes = 0
        self.moment = 0
        self.simulating = False
        self._prices, self._limited = Prices(network), limited
        self._families: dict[tuple[str, Kind, Tier], Family] = {}
        self._entries: dict[tuple[Address, Tier, Val], Entry] = {}
        self._alone: dict[Request, tuple[Request]] = {}  # shared by every row that asks for it

    def add_contract(self, address: Address, code_rent_bytes: int, prefix: str = "") -> Deployed:
        """Make places for a contract's instance and code. `prefix` starts their families' names."""
        instance_family = self.family(f"{prefix}Instance", "instance", "instance")
        instance = self.entry(instance_family, address, INSTANCE_KEY)
        code_family = self.family(f"{prefix}Code", "code", "persistent")
        code = self.entry(code_family, contract(f"{prefix}code"), (Tag.SYMBOL, f"{prefix}Code"))
        code.code_rent_bytes = code_rent_bytes
        self.contracts[address] = Deployed(instance, code)
        return self.contracts[address]

    @cached_property
    def address(self) -> Address:
        """The first contract's, as are `instance` and `code`. An `Env` has no other."""
        return next(iter(self.contracts))

    @cached_property
    def instance(self) -> Entry:
        return self.contracts[self.address].instance

    @cached_property
    def code(self) -> Entry:
        return self.contracts[self.address].code

    def trace(self, layout: Layout | None = None) -> Trace:
        """Everything that has happened, up to now."""
        return Trace(
            network=self.network,
            start_ledger=self.start_ledger,
            end_ledger=self.ledger,
            calls=list(self.calls),
            entries=list(self.entries),
            families=list(self.families),
            contracts={address: copy(each) for address, each in self.contracts.items()},
            log=self.log,
            layout=layout,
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
        self.touched.append(entry)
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
        instance = self.contracts[entry.owner].instance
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
        self.touched, self.event_bytes = [], 0
        return self.call

    def invoke(self, name: str, caller: Address, arguments: tuple[Any, ...] = ()) -> Call:
        """Begin a call of the contract, which loads its instance and code."""
        call = self.begin(name, caller, arguments)
        self.read(self.instance)
        self.read(self.code)
        self.event_bytes = sizes.VOID  # the return value counts with the events
        return call

    def end(
        self, call: Call, trap: Trap | None = None, metered: Metered | None = None
    ) -> Trap | None:
        """Charge for the call and record it; if it failed or was simulated, undo it."""
        bill, largest = self._measure()
        if metered:
            bill = self._prices.with_metering(bill, metered)
        call.usage = bill.usage
        if bill.is_over_a_limit and self._limited and not trap:
            trap = limits.exceeded(bill.usage, self._prices.allowed, repr(largest))
        applied = not trap and not call.simulated
        data_rent, code_rent = self._record(applied)
        self.calls.append(call)
        if trap:
            call.error, call.detail, call.result = trap.code, trap.detail, None
        if applied:
            has_rent = data_rent or code_rent  # most calls have none, and share their bill's fees
            call.fees = Fees(data_rent, code_rent, *bill.fees[2:]) if has_rent else bill.fees
            self.call = None
        else:
            self.abandon()
        return trap

    def abandon(self) -> None:
        for entry in self.touched:
            entry.stored, entry.size, entry.live_until = entry.before
        self.call = None

    def _measure(self) -> tuple[Bill, Entry | None]:
        entry_bytes = key_bytes = footprint = reads = read_bytes = writes = write_bytes = 0
        largest = None
        for entry in self.touched:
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

    def _record(self, applied: bool) -> tuple[int, int]:
        """Log each entry that the call touched, and give the rent due for data and for code."""
        numbers, objects = self.log.numbers, self.log.objects
        extended = data_rent = code_rent = 0
        for entry in self.touched:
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
                if entry.code_rent_bytes:
                    code_rent += rent
                else:
                    data_rent += rent
            numbers += entry.id, ops, old_size, size, old_until, until, rent
            objects += old_stored, entry.stored, entry.requests
        if len(numbers) > PACK_FROM:
            self.log.pack()
        return data_rent, code_rent

    def _rent(self, entry: Entry) -> int:
        _, old_size, old_until = entry.before
        temporary, restored = entry.family.tier == "temporary", entry.ops & RESTORE > 0
        change = old_size, entry.size, old_until, entry.live_until
        return self._prices.entry_rent(
            self.ledger, temporary, restored, entry.code_rent_bytes, *change
        )


class Transaction:
    """`with` settles a call that has begun. A `Trap` fails the call, and is raised if `raises`."""

    __slots__ = ("_call", "_raises", "_store")

    def __init__(self, store: Store, call: Call, raises: bool) -> None:
        self._store, self._call, self._raises = store, call, raises

    def __enter__(self) -> Call:
        return self._call

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if error is not None and not isinstance(error, Trap):
            self._store.abandon()
            return False
        if (failure := self._store.end(self._call, error)) and self._raises:
            raise failure
        return True


def _missing(entry: Entry) -> Trap:
    return Trap("Storage/MissingValue", f"{entry} does not exist, so it cannot be extended")
