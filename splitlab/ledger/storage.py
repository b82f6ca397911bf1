"""Two ways into the store: a layout's typed keys, and the SDK's tiers of `SCVal`s."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Key
from splitlab.layout.schema import Policy
from splitlab.layout.syntax import symbol
from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, family_name, val_size
from splitlab.ledger.records import READ, Entry, Extension, Kind, LimitedExtension, Stored
from splitlab.ledger.store import Store
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.ttl import Tier

if TYPE_CHECKING:
    from stellar_sdk.xdr import SCVal


class TypedKey:
    """One family of a layout's keys. The layout, not the model, says where and when to extend."""

    def __init__(
        self,
        store: Store,
        key: Key,
        policy: Policy | None,
        sdk: int,
        owner: Address | None = None,
        kind: Kind = "data",
    ) -> None:
        self.key, self._store, self._sdk = key, store, sdk
        self._type, self._owner = key.type, owner or store.address
        self._in_instance = key.tier == "instance"
        self._family = store.family(
            key.name, "instance key" if self._in_instance else kind, key.tier, key.role, key.needed
        )
        self._entries: dict[tuple[Any, ...], Entry] = {}
        self._request = Extension(policy.threshold, policy.extend_to) if policy else None
        on = policy.on if policy else ()
        self._on_create, self._on_read, self._on_write = "create" in on, "read" in on, "write" in on
        self._calls = frozenset(policy.calls if policy else ())
        self._read_may_extend = self._on_read or bool(self._calls)
        self._is_adaptive = bool(policy and policy.adaptive)
        self._plain_request = None if self._is_adaptive or self._in_instance else self._request
        # A model may set this to choose `extend_to` from the value, where the policy is adaptive.
        self.extend_to: Callable[[Any], int] | None = None

    def entry(self, *arguments: Any) -> Entry:
        return self._entries.get(arguments) or self._new_entry(arguments)

    def has(self, *arguments: Any) -> bool:
        entry = self._entries.get(arguments) or self._new_entry(arguments)
        exists = self._store.touch(entry, READ)
        if self._read_may_extend:
            self._extend(entry, self._on_read)
        return exists

    def get(self, *arguments: Any, default: Any = None) -> Any:
        return self._read(self._entries.get(arguments) or self._new_entry(arguments), default)

    def need(self, *arguments: Any, error: str) -> Any:
        """The value; if there is none, the call fails with the contract's error."""
        entry = self._entries.get(arguments) or self._new_entry(arguments)
        if (value := self._read(entry, None)) is None:
            raise Trap(error, f"{entry} is absent")
        return value

    def set(self, *arguments: Any, to: Any) -> None:
        self._write(self._entries.get(arguments) or self._new_entry(arguments), to)

    def add(self, *arguments: Any, by: int = 1) -> int:
        """Add to a counter that starts at 0, and give the new count."""
        entry = self._entries.get(arguments) or self._new_entry(arguments)
        count: int = self._read(entry, 0) + by
        self._write(entry, count)
        return count

    def append(self, *arguments: Any, item: Any) -> None:
        """Append to a Vec that starts empty."""
        entry = self._entries.get(arguments) or self._new_entry(arguments)
        self._write(entry, self._read(entry, self._type.default).appended(item))

    def remove(self, *arguments: Any) -> None:
        entry = self.entry(*arguments)
        self._store.remove(entry)
        if self._request:
            self._extend(entry, self._on_write)

    def extend_ttl(self, *arguments: Any, threshold: int, extend_to: int) -> None:
        """An extension of the model's own, beside the layout's policy."""
        entry = self._entries.get(arguments) or self._new_entry(arguments)
        if self._in_instance:
            self._store.extend_contract(Extension(threshold, extend_to))
        else:
            self._store.extend(entry, Extension(threshold, extend_to))

    def _new_entry(self, arguments: tuple[Any, ...]) -> Entry:
        shape = self.key.shape
        entry = self._entries[arguments] = self._store.entry(
            self._family, self._owner, shape, arguments, shape.size(arguments)
        )
        if entry.type is None:
            entry.type = self._type
        return entry

    def _read(self, entry: Entry, default: Any) -> Any:
        value = entry.content if self._store.touch(entry, READ) else None
        if value is None:
            value = default
        elif entry.type is not self._type or type(value) is Stored:
            value = self._decoded(entry)
        if self._read_may_extend:
            self._extend(entry, self._on_read)
        return value

    def _write(self, entry: Entry, value: Any) -> None:
        store, type_ = self._store, self._type
        is_triggered = self._on_write or (self._on_create and not store.exists(entry))
        may_be_bare = entry.type is type_ and value is not None
        size = type_.fixed_size or type_.size(value)
        store.write(entry, value if may_be_bare else Stored(type_, value), size)
        if is_triggered and self._plain_request:
            store.extend(entry, self._plain_request)
        elif is_triggered or self._calls:
            self._extend(entry, is_triggered)

    def _decoded(self, entry: Entry) -> Any:
        stored = entry.stored
        assert stored
        if stored.type is self._type:
            return stored.value
        return self._type.decode(stored.val, self._sdk)

    def _extend(self, entry: Entry, triggered: bool) -> None:
        store, request = self._store, self._request
        if not request or not store.call or not (triggered or store.call.name in self._calls):
            return
        if self._is_adaptive and self.extend_to and entry.size:
            extend_to = max(self.extend_to(self._decoded(entry)), request.extend_to)
            request = Extension(request.threshold, extend_to)
        if self._in_instance:
            store.extend_contract(request)
        elif entry.size:
            store.extend(entry, request)


class _Storage:
    """A tier as the SDK offers it, with `stellar_sdk` SCVals for keys and values."""

    def __init__(self, store: Store, tier: Tier) -> None:
        self._store, self._tier = store, tier

    def entry(self, key: "SCVal") -> Entry:
        from splitlab.layout.scvals import from_scval

        val, store = storable(from_scval(key), is_key=True), self._store
        kind: Kind = "instance key" if self._tier == "instance" else "data"
        family = store.family(family_name(val), kind, self._tier)
        return store.entry(family, store.address, val, key_size=val_size(val))

    def has(self, key: "SCVal") -> bool:
        return self._store.read(self.entry(key))

    def get(self, key: "SCVal") -> "SCVal | None":
        from splitlab.layout.scvals import to_scval

        entry = self.entry(key)
        return to_scval(entry.stored.val) if self._store.read(entry) and entry.stored else None

    def set(self, key: "SCVal", value: "SCVal") -> None:
        """Writing never extends a live entry."""
        from splitlab.layout.scvals import from_scval

        val = storable(from_scval(value), is_key=False)
        self._store.write(self.entry(key), Stored(VAL, val), val_size(val))

    def remove(self, key: "SCVal") -> None:
        self._store.remove(self.entry(key))

    def _extend(self, entry: Entry, threshold: int, extend_to: int) -> None:
        request = Extension(*_u32s(threshold, extend_to))
        for holder in _holders(self._store, entry):
            self._store.extend(holder, request)

    def _extend_with_limits(self, entry: Entry, *ledgers: int) -> None:
        request = LimitedExtension(*_u32s(*ledgers))
        for holder in _holders(self._store, entry):
            self._store.extend_with_limits(holder, request)

    def _ttl(self, entry: Entry) -> int | None:
        return entry.live_until - self._store.ledger if self._store.exists(entry) else None


class KeyedStorage(_Storage):
    """Persistent or temporary storage: an entry and a TTL for each key."""

    def extend_ttl(self, key: "SCVal", *, threshold: int, extend_to: int) -> None:
        """Raise the TTL to `extend_to`, but only if it is at most `threshold`."""
        self._extend(self.entry(key), threshold, extend_to)

    def extend_ttl_with_limits(
        self, key: "SCVal", *, extend_to: int, min_extension: int, max_extension: int
    ) -> None:
        """Move the TTL toward `extend_to` by an amount within the limits, or not at all."""
        self._extend_with_limits(self.entry(key), extend_to, min_extension, max_extension)

    def get_ttl(self, key: "SCVal") -> int | None:
        """Ledgers left: 0 is still live, below 0 is archived, and `None` is absent or lost."""
        return self._ttl(self.entry(key))


class InstanceStorage(_Storage):
    """Every key in one entry with one TTL. Extending it extends the code too, at its own price."""

    def extend_ttl(self, *, threshold: int, extend_to: int) -> None:
        self._extend(self._store.instance, threshold, extend_to)

    def extend_ttl_with_limits(
        self, *, extend_to: int, min_extension: int, max_extension: int
    ) -> None:
        self._extend_with_limits(self._store.instance, extend_to, min_extension, max_extension)

    def get_ttl(self) -> int | None:
        return self._ttl(self._store.instance)


def _holders(store: Store, entry: Entry) -> tuple[Entry, ...]:
    """The entries whose TTLs an extension of this one acts on."""
    return (store.instance, store.code) if entry.family.tier == "instance" else (entry,)


def _u32s(*ledgers: int) -> tuple[int, ...]:
    if not all(0 <= count <= U32_MAX for count in ledgers):
        raise InputError(f"a number of ledgers must be from 0 to {U32_MAX:,}, not {ledgers}")
    return tuple(map(int, ledgers))


def storable(val: Val, *, is_key: bool) -> Val:
    """Trap on values that stellar-sdk will build but the host refuses, with its errors."""
    tag, content = val
    match tag:
        case Tag.VEC:
            for item in content:
                storable(item, is_key=is_key)
        case Tag.MAP:
            if any(one[0] == following[0] for one, following in pairwise(content)):
                raise Trap("Object/InvalidInput", "a map holds the same key twice")
            for part in chain.from_iterable(content):
                storable(part, is_key=is_key)
        case Tag.SYMBOL:
            try:
                symbol(content)
            except InputError as error:
                raise Trap("Value/InvalidInput", f"the symbol {error}") from None
        case Tag.ADDRESS if is_key:
            if not content.startswith((Address.ACCOUNT_PREFIX, Address.CONTRACT_PREFIX)):
                raise Trap(
                    "Storage/InvalidInput", "a key can only hold a plain account or contract"
                )
        case Tag.INSTANCE_KEY | Tag.NONCE_KEY:
            raise Trap("Value/UnexpectedType", "only the host may use an instance or nonce key")
    return val
