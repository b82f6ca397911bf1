"""Stored values, as models hold them and as the ledger does.

A model uses plain Python: an int, bool, str or bytes; `None` for an absent option; a mapping for
a struct or Map; a variant's name, or `(name, *payload)`; a tuple or `Vec`; an `Address`. The trace
can show every value ever stored, so none may be changed in place.

The ledger's form is `Val`, a light `ScVal` whose equality and order are the host's.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import chain
from typing import Any, Self, TypeAlias, TypeVar

from splitlab.protocol import sizes

T = TypeVar("T")


class Tag(IntEnum):
    """`SCValType`, whose numbers order the keys of a map."""

    BOOL = 0
    VOID = 1
    ERROR = 2
    U32 = 3
    I32 = 4
    U64 = 5
    I64 = 6
    TIMEPOINT = 7
    DURATION = 8
    U128 = 9
    I128 = 10
    U256 = 11
    I256 = 12
    BYTES = 13
    STRING = 14
    SYMBOL = 15
    VEC = 16
    MAP = 17
    ADDRESS = 18
    INSTANCE_KEY = 20
    NONCE_KEY = 21
    EXECUTABLE_TAG = 22  # the key under which a contract shares its code with others


# A VEC holds a tuple of Vals, a MAP a sorted tuple of pairs, a STRING bytes and a SYMBOL a str.
Val: TypeAlias = tuple[Tag, Any]

FIXED_SIZES = {
    tag: size
    for size, tags in {
        4: (Tag.VOID, Tag.INSTANCE_KEY),
        8: (Tag.BOOL, Tag.U32, Tag.I32),
        12: (Tag.U64, Tag.I64, Tag.TIMEPOINT, Tag.DURATION, Tag.ERROR, Tag.NONCE_KEY),
        20: (Tag.U128, Tag.I128),
        36: (Tag.U256, Tag.I256),
    }.items()
    for tag in tags
}


class Address(bytes):
    """An address as its `SCAddress` XDR, with a name for people."""

    ACCOUNT_PREFIX = bytes(8)
    CONTRACT_PREFIX = (1).to_bytes(4)

    name: str
    size: int
    is_contract: bool

    def __new__(cls, xdr: bytes, name: str = "") -> Self:
        address = super().__new__(cls, xdr)
        address.name = name
        address.size = 4 + len(xdr)
        address.is_contract = xdr.startswith(cls.CONTRACT_PREFIX)
        return address

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


@lru_cache(maxsize=4096)
def account(name: str) -> Address:
    """A made-up account; the same name always gives the same address."""
    return Address(Address.ACCOUNT_PREFIX + sha256(name.encode()).digest(), name)


def contract(name: str) -> Address:
    """A made-up contract address, 4 bytes shorter than an account's."""
    return Address(Address.CONTRACT_PREFIX + sha256(name.encode()).digest(), name)


class Vec(Sequence[T]):
    """An immutable list. Appending, or removing at either end, does not cost its length.

    Successive versions are windows onto one list that only ever grows.
    """

    __slots__ = ("_items", "_running_sizes", "_start", "_stop")

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items = list(items)
        self._running_sizes: dict[object, list[int]] = {}
        self._start, self._stop = 0, len(self._items)

    def __len__(self) -> int:
        return self._stop - self._start

    def __iter__(self) -> Iterator[T]:
        return iter(self._items[self._start : self._stop])

    def __getitem__(self, index: Any) -> Any:
        position = range(self._start, self._stop)[index]
        if isinstance(position, range):
            return Vec(self._items[each] for each in position)
        return self._items[position]

    def __contains__(self, item: object) -> bool:
        return item in self._items[self._start : self._stop]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vec | tuple | list) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(list(self))

    def appended(self, item: T) -> "Vec[T]":
        if self and self._stop == len(self._items):
            self._items.append(item)
        elif not self:
            return Vec([item])
        elif self._items[self._stop] != item:  # equal if an undone call is retried
            return _Branch(
                self._window(self._start, self._stop), item
            )  # the list is another version's to grow
        return self._window(self._start, self._stop + 1)

    def inserted(self, item: Any) -> "Vec[T]":
        """For a sorted Vec: with the item in its place."""
        if not self or self._items[self._stop - 1] <= item:
            return self.appended(item)
        items: list[Any] = list(self)
        items.insert(bisect_left(items, item), item)
        return Vec(items)

    def without(self, item: T) -> "Vec[T]":
        """Without the first occurrence of an item that it holds."""
        position = self._items.index(item, self._start, self._stop)
        if position == self._start:
            return self._window(position + 1, self._stop)
        if position == self._stop - 1:
            return self._window(self._start, position)
        return Vec(self._items[self._start : position] + self._items[position + 1 : self._stop])

    def total(self, size: Callable[[T], int]) -> int:
        """The sum of the items' sizes, measuring each item only once."""
        running = self._running_sizes.setdefault(size, [0])
        for item in self._items[len(running) - 1 : self._stop]:
            running.append(running[-1] + size(item))
        return running[self._stop] - running[self._start]

    def _window(self, start: int, stop: int) -> "Vec[T]":
        window: Vec[T] = Vec.__new__(Vec)
        window._items, window._running_sizes = self._items, self._running_sizes
        window._start, window._stop = start, stop
        return window


class _Branch(Vec[T]):
    """A Vec with one more item, which copies the list only once its items are looked at.

    Every call that fails on a full list makes one, and is undone having asked only for its size.
    """

    __slots__ = ("_base", "_item")

    def __init__(self, base: Vec[T], item: T) -> None:
        self._base, self._item = base, item

    def __getattr__(self, name: str) -> Any:
        if name not in Vec.__slots__:
            raise AttributeError(name)
        Vec.__init__(self, [*self._base, self._item])
        return getattr(self, name)

    def __len__(self) -> int:
        return len(self._base) + 1

    def total(self, size: Callable[[T], int]) -> int:
        return self._base.total(size) + size(self._item)


class GrownMap(Mapping[Any, Any]):
    """A Map with one new key. Like `_Branch`, it copies nothing for a call that is undone."""

    def __init__(self, base: dict[Any, Any], key: Any, value: Any) -> None:
        self._base, self._key, self._value = base, key, value

    @cached_property
    def whole(self) -> dict[Any, Any]:
        return self._base | {self._key: self._value}

    def __len__(self) -> int:
        return len(self._base) + 1

    def __iter__(self) -> Iterator[Any]:
        return chain(self._base, [self._key])

    def __getitem__(self, key: Any) -> Any:
        return self._value if key == self._key else self._base[key]

    def values(self) -> Any:
        return [*self._base.values(), self._value]


def val_size(val: Val) -> int:
    tag, content = val
    if tag in FIXED_SIZES:
        return FIXED_SIZES[tag]
    if tag == Tag.VEC:
        return sizes.COLLECTION + sum(map(val_size, content))
    if tag == Tag.MAP:
        return sizes.COLLECTION + sum(val_size(key) + val_size(value) for key, value in content)
    return int(content.size) if tag == Tag.ADDRESS else sizes.text(len(content))


def describe(val: Val) -> str:
    """As a contract author would write it, such as `Group(Data(1))`."""
    tag, content = val
    match tag:
        case Tag.VEC if content and content[0][0] == Tag.SYMBOL:
            payload = ", ".join(map(describe, content[1:]))
            return f"{content[0][1]}({payload})" if payload else str(content[0][1])
        case Tag.VEC:
            return f"[{', '.join(map(describe, content))}]"
        case Tag.MAP:
            return f"{{{', '.join(f'{describe(k)}: {describe(v)}' for k, v in content)}}}"
        case Tag.STRING:
            return f'"{content.decode(errors="backslashreplace")}"'
        case Tag.BYTES | Tag.ERROR:
            return f"0x{content.hex()}"
        case Tag.BOOL:
            return str(content).lower()
        case Tag.INSTANCE_KEY:
            return "Instance"
        case Tag.EXECUTABLE_TAG:
            return f"ExecutableTag({describe((Tag.STRING, content))})"
        case Tag.NONCE_KEY:
            return f"Nonce({content})"
    return str(content)


def family_name(key: Val) -> str:
    """A name for keys that no layout describes: the Symbols that lead them, or their type."""
    tag, content = key
    if tag == Tag.SYMBOL:
        return str(content)
    if tag != Tag.VEC or not content or content[0][0] != Tag.SYMBOL:
        return tag.name.capitalize()
    is_nested_enum = len(content) == 2 and content[1][0] == Tag.VEC
    inner = content[1][1][:1] if is_nested_enum else ()
    return ".".join(name for kind, name in (content[0], *inner) if kind == Tag.SYMBOL)
