"""The one store behind every way of reading and writing: entries, calls, and settling up."""

from collections.abc import Callable
from copy import copy
from operator import attrgetter
from types import TracebackType
from typing import Any, TypeAlias

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Needed, Role
from splitlab.layout.shapes import Shape
from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, contract
from splitlab.ledger.log import AccessLog, pack_row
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
WRITTEN = WRITE | REMOVE | RESTORE  # each is charged as a write

# What owes rent: its row's place in the log, the entry, and its old size and live_until.
Grown: TypeAlias = tuple[int, Entry, int, int]


class Store:
    """The entries of any number of contracts. `expiry` and `limited` can turn those rules off."""

    # Of the contract that `add_contract` added first. An `Env` has no other.
    address: Address
    instance: Entry
    code: Entry

    def __init__(
        self, network: Network, ledger: int, *, expiry: bool = True, limited: bool = True
    ) -> None:
        self.network, self.start_ledger, self.ledger = network, ledger, ledger
        self.expiry = expiry
        self.contracts: dict[Address, Deployed] = {}
        self.families: list[Family] = []
        self.entries: list[Entry] = []
        self.calls: list[Call] = []
        self.log = AccessLog(self.entries)
        self.call: Call | None = None
        self.event_bytes = 0
        self.moment = 0
        self.simulating = False
        self.before_call: Callable[[], object] | None = None  # it may raise, to end a run
        # It is given a function that makes the coming call, to simulate that call beforehand.
        self.before_entry_point: Callable[[Callable[[], Call]], object] | None = None
        # Each entry that the latest call touched, with the content, size and live_until it found.
        self._before: list[tuple[Entry, Any, int, int]] = []
        self._asked_of_contract: Extension | None = None  # this call's latest `extend_contract`
        self._prices, self._limited = Prices(network), limited
        self._families: dict[tuple[str, Kind, Tier], Family] = {}
        self._entries: dict[int, Entry] = {}  # by the hash of their identity, to save memory
        self._valid: dict[Request, tuple[Request]] = {}  # each shared by the rows that ask for it

    def add_contract(self, address: Address, code_rent_bytes: int, prefix: str = "") -> Deployed:
        """Make places for a contract's instance and code. `prefix` starts their families' names."""
        instance_family = self.family(f"{prefix}Instance", "instance", "instance")
        instance = self.entry(instance_family, address, INSTANCE_KEY)
        code_family = self.family(f"{prefix}Code", "code", "persistent")
        code = self.entry(code_family, contract(f"{prefix}code"), (Tag.SYMBOL, f"{prefix}Code"))
        code.code_rent_bytes = code_rent_bytes
        if not self.contracts:
            self.address, self.instance, self.code = address, instance, code
        self.contracts[address] = Deployed(instance, code)
        return self.contracts[address]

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
        key: Val | Shape,
        arguments: tuple[Any, ...] = (),
        key_size: int = sizes.VOID,
    ) -> Entry:
        """The entry for a key. Families whose keys encode alike share it, as on the network."""
        new = Entry(len(self.entries), family, owner, key, arguments, key_size)
        identity = new.identity()
        place = hash(identity)
        while (entry := self._entries.setdefault(place, new)) is not new:
            if entry.identity() == identity:
                return entry
            place += 1  # another key has the same hash
        self.entries.append(new)
        return new

    @property
    def touched(self) -> list[Entry]:
        """The entries that the latest call touched."""
        return [entry for entry, _, _, _ in self._before]

    def exists(self, entry: Entry) -> bool:
        """Without touching it. An archived entry exists; an expired temporary one does not."""
        return entry.size > 0 and not (entry.family.tier == "temporary" and self.is_expired(entry))

    def is_expired(self, entry: Entry) -> bool:
        return self.expiry and entry.size > 0 and entry.live_until < self.ledger

    # What a contract does during a call

    def touch(self, entry: Entry, ops: int = 0, restore: bool = True) -> bool:
        """Put an entry in the call's footprint, deal with its expiry, and say if it exists."""
        call = self.call
        if entry.call is call:
            entry.ops |= ops
        elif call is not None:
            entry.call, entry.ops, entry.requests = call, ops, ()
            if entry.live_until < self.ledger and entry.size and self.expiry:
                self._touch_expired(entry, restore)
            else:
                self._before.append((entry, entry.content, entry.size, entry.live_until))
        elif ops == READ:  # outside a call, a read only looks
            return self.exists(entry)
        else:
            raise InputError("storage can only change inside `with env.call(name):`")
        return entry.size > 0

    def read(self, entry: Entry) -> bool:
        return self.touch(entry, READ)

    def write(self, entry: Entry, content: Any, value_size: int) -> None:
        if entry.call is not self.call:
            self.touch(entry)
        entry.ops |= WRITE if entry.size else WRITE | CREATE
        entry.content = content
        if entry.family.kind == "instance key":
            self._resize_in_instance(entry, entry.key_size + value_size)
            return
        if not entry.size:
            temporary = entry.family.tier == "temporary"
            entry.live_until = ttl.min_live_until(self.network, self.ledger, temporary)
        entry.size = sizes.DATA_ENTRY + entry.key_size + value_size

    def put(self, entry: Entry, content: Any, size: int) -> None:
        """Write a whole ledger entry of a known size."""
        self.write(entry, content, size - sizes.DATA_ENTRY - entry.key_size)

    def remove(self, entry: Entry) -> None:
        self.touch(entry, REMOVE)
        if entry.family.kind == "instance key":
            self._resize_in_instance(entry, 0)
        entry.content, entry.size, entry.live_until, entry.requests = None, 0, 0, ()

    def extend(self, entry: Entry, request: Extension) -> None:
        if entry.call is not self.call:
            self.touch(entry)
        elif request in entry.requests:  # asking twice changes nothing
            return
        known = self._valid.get(request)
        entry.requests += known or (request,)
        if not (known and entry.size):
            self._check_extension(entry, request)
        if ttl.is_due(self.ledger, entry.live_until, request.threshold):
            entry.live_until = ttl.extended(
                self.network, self.ledger, entry.live_until, request.extend_to
            )

    def extend_contract(self, request: Extension) -> None:
        """Extend the instance and the code. Each use of an instance key asks, so skip repeats."""
        if request != self._asked_of_contract or not self.call:
            self.extend(self.instance, request)
            self.extend(self.code, request)
            self._asked_of_contract = request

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

    def _check_extension(self, entry: Entry, request: Extension) -> None:
        if not entry.size and request.threshold <= request.extend_to:  # the host's order of checks
            raise _missing(entry)
        ttl.check_extension(self.network, self.ledger, entry.family.tier == "temporary", *request)
        if request.extend_to < self.network.max_entry_ttl:  # valid in any tier, at any ledger
            self._valid[request] = (request,)

    def _touch_expired(self, entry: Entry, restore: bool) -> None:
        is_gone = entry.family.tier == "temporary"
        if is_gone:
            entry.ops |= GONE
            entry.content, entry.size, entry.live_until = None, 0, 0
        self._before.append((entry, entry.content, entry.size, entry.live_until))
        if restore and not is_gone:
            entry.ops |= RESTORE
            entry.live_until = ttl.min_live_until(self.network, self.ledger, False)

    def _resize_in_instance(self, entry: Entry, size: int) -> None:
        instance = self.contracts[entry.owner].instance
        instance.ops |= WRITE
        if instance.size < sizes.EMPTY_INSTANCE:
            instance.size = sizes.EMPTY_INSTANCE
        instance.size += size - entry.size
        entry.size, entry.live_until = size, FOREVER

    # Calls

    def begin(self, name: str, caller: Address, arguments: tuple[Any, ...] = ()) -> Call:
        if self.before_call:
            self.before_call()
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
        self._before, self._asked_of_contract, self.event_bytes = [], None, 0
        return self.call

    def invoke(self, name: str, caller: Address, arguments: tuple[Any, ...] = ()) -> Call:
        """Begin a call of the contract, which loads its instance and code."""
        call = self.begin(name, caller, arguments)
        self.touch(self.instance, READ)
        self.touch(self.code, READ)
        self.event_bytes = sizes.VOID  # the return value counts with the events
        return call

    def end(
        self, call: Call, trap: Trap | None = None, metered: Metered | None = None
    ) -> Trap | None:
        """Charge for the call and record it; if it failed or was simulated, undo it."""
        bill, grown = self._record()
        if metered:
            bill = self._prices.with_metering(bill, metered)
        call.usage = bill.usage
        if bill.is_over_a_limit and self._limited and not trap:
            trap = limits.exceeded(bill.usage, self._prices.allowed, repr(self._largest_written()))
        self.calls.append(call)
        if trap:
            call.error, call.detail, call.result = trap.code, trap.detail, None
        if trap or call.simulated:
            self.abandon()
        else:
            call.fees = self._with_rent(bill.fees, grown) if grown else bill.fees
            self.call = None
        return trap

    def abandon(self) -> None:
        for entry, *before in self._before:
            entry.content, entry.size, entry.live_until = before
        self.call = None

    def _record(self) -> tuple[Bill, list[Grown]]:
        """Log each entry that the call touched, add up its usage, and give those that owe rent."""
        rows, requests, grown = self.log.rows, self.log.requests, []
        entry_bytes = key_bytes = footprint = reads = read_bytes = writes = write_bytes = 0
        for entry, _, old_size, old_until in self._before:
            size, until = entry.size, entry.live_until
            ops, kind = entry.ops, entry.family.kind
            if until < old_until and size:  # removed and re-created: a TTL is never lowered
                until = entry.live_until = old_until
            rows += pack_row(entry.id, ops, old_size, size, old_until, until)
            requests.append(entry.requests)
            if kind == "instance key":
                continue
            footprint += 1
            if entry.key_size > key_bytes:
                key_bytes = entry.key_size
            if (size > old_size or until > old_until) and until != FOREVER:
                grown.append((len(requests) - 1, entry, old_size, old_until))
            if ops & RESTORE or kind == "classic":
                reads += 1
                read_bytes += old_size
            if ops & WRITTEN:
                writes += 1
                write_bytes += size
                if size > entry_bytes and kind != "code":
                    entry_bytes = size
            elif ops & LISTED and not entry.requests:  # listed for restoring, but not archived
                reads += 1
                writes += 1
        if (contents := self.log.contents) is not None:
            for entry, old_content, _, _ in self._before:
                contents += old_content, entry.content
        key_bytes += sizes.DATA_KEY
        bill = self._prices.bill(
            entry_bytes,
            key_bytes,
            footprint,
            reads,
            read_bytes,
            writes,
            write_bytes,
            self.event_bytes,
        )
        return bill, grown

    def _largest_written(self) -> Entry | None:
        written = [entry for entry in self.touched if entry.ops & WRITTEN]
        limited = [entry for entry in written if entry.family.kind not in ("code", "instance key")]
        return max(limited, key=attrgetter("size"), default=None)

    def _with_rent(self, fees: Fees, grown: list[Grown]) -> Fees:
        prices, extended, data_rent, code_rent = self._prices, 0, 0, 0
        # Rent depends only on the ledgers left, so counting from now lets cached prices be reused.
        past = max(self.ledger - 1, 0)
        for place, entry, old_size, old_until in grown:
            rent = prices.entry_rent(
                self.ledger - past,
                entry.family.tier == "temporary",
                entry.ops & RESTORE > 0,
                entry.code_rent_bytes,
                old_size,
                entry.size,
                old_until - past if old_size else 0,
                entry.live_until - past,
            )
            if entry.live_until > old_until:
                extended += 1
                rent += prices.ttl_write(extended)
            self.log.rents[place] = rent
            if entry.code_rent_bytes:
                code_rent += rent
            else:
                data_rent += rent
        return prices.with_rent(fees, data_rent, code_rent)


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
