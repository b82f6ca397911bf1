"""Stored values, as models hold them and as the ledger does.

A model uses plain Python: an int, bool, str or bytes; `None` for an absent option; a mapping for
a struct or Map; a variant's name, or `(name, *payload)`; a tuple or `Vec`; an `Address`. A failed
call goes back to the old value, and the trace can show each one, so none may be changed in place.

The ledger's form is `Val`, a light `ScVal` whose equality and order are the host's.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from hashlib import sha256
from itertools import chain, islice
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


@lru_cache(maxsize=4096)
def contract(name: str) -> Address:
    """A made-up contract address, 4 bytes shorter than an account's."""
    return Address(Address.CONTRACT_PREFIX + sha256(name.encode()).digest(), name)


class Vec(Sequence[T]):
    """An immutable list. Appending, or removing at either end, does not cost its length.

    Successive versions are windows onto one list that only ever grows.
    """

    __slots__ = ("_items", "_size_of", "_start", "_stop", "_total")

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items = list(items)
        self._start, self._stop = 0, len(self._items)
        self._size_of: Callable[[T], int] | None = None  # what `_total` was measured with
        self._total = 0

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
        try:  # unlike `in` on a slice, this copies nothing
            self._items.index(item, self._start, self._stop)  # type: ignore[arg-type]
        except ValueError:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vec | tuple | list) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vec, (list(self),)

    def appended(self, item: T) -> "Vec[T]":
        if self._start == self._stop:
            return Vec([item])
        if self._stop == len(self._items):
            self._items.append(item)
        elif self._items[self._stop] != item:  # equal if an undone call is retried
            # The list is another version's to grow. A call that fails never reads this copy.
            items = chain(islice(self._items, self._start, self._stop), [item])
            return self._sized(LazyVec(items, len(self) + 1), item, +1)
        return self._sized(self._window(self._start, self._stop + 1), item, +1)

    def inserted(self, item: Any) -> "Vec[T]":
        """For a sorted Vec: with the item in its place."""
        if not self or self._items[self._stop - 1] <= item:
            return self.appended(item)
        items: list[Any] = list(self)
        items.insert(bisect_left(items, item), item)
        return self._sized(Vec(items), item, +1)

    def without(self, item: T) -> "Vec[T]":
        """Without the first occurrence of an item that it holds."""
        position = self._items.index(item, self._start, self._stop)
        if position == self._start:
            rest = self._window(position + 1, self._stop)
        elif position == self._stop - 1:
            rest = self._window(self._start, position)
        else:
            rest = Vec(self._items[self._start : position] + self._items[position + 1 : self._stop])
        return self._sized(rest, item, -1)

    def total(self, size_of: Callable[[T], int]) -> int:
        """The sum of the items' sizes. Later versions adjust it, and do not measure them again."""
        if size_of != self._size_of:
            self._size_of, self._total = size_of, sum(map(size_of, self))
        return self._total

    def _sized(self, version: "Vec[T]", item: T, sign: int) -> "Vec[T]":
        """Pass the total on to a version that has one item more, or one fewer."""
        if size_of := self._size_of:
            version._size_of, version._total = size_of, self._total + sign * size_of(item)
        return version

    def _window(self, start: int, stop: int) -> "Vec[T]":
        window: Vec[T] = Vec.__new__(Vec)
        window._items, window._start, window._stop = self._items, start, stop
        window._size_of, window._total = None, 0
        return window


class LazyVec(Vec[T]):
    """Its items are taken from their source only once they are read. Most calls need only sizes."""

    __slots__ = ("_source",)

    def __init__(
        self,
        source: Iterable[T],
        length: int,
        size_of: Callable[[T], int] | None = None,
        total: int = 0,
    ) -> None:
        self._source, self._start, self._stop = source, 0, length
        self._size_of, self._total = size_of, total

    def __getattr__(self, name: str) -> Any:
        if name != "_items":
            raise AttributeError(name)
        self._items, self._source = list(self._source), ()
        return self._items


ABSENT: Any = object()
Pairs: TypeAlias = dict[Any, Any] | Iterator[tuple[Any, Any]]


class Map(Mapping[Any, Any]):
    """An immutable Map, in which a change does not cost its length.

    All versions share one dict, which the version last used holds. Each of the others holds the
    one change that leads to it from a neighbour, and takes the dict over when it is used.
    """

    __slots__ = ("_change", "_length", "_pairs", "size_of", "total")

    def __init__(
        self, pairs: Pairs, length: int, size_of: Callable[[Any, Any], int], total: int
    ) -> None:
        """`total` is the sum of the pairs' sizes. An iterator is left unread until it is needed."""
        self._pairs: Any = pairs
        self._length, self.size_of, self.total = length, size_of, total
        self._change: tuple[Map, Any, Any] | None = None  # that neighbour, a key and its value here

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return iter([key for key, value in self._own_pairs().items() if value is not ABSENT])

    def __getitem__(self, key: Any) -> Any:
        if (value := self._own_pairs()[key]) is ABSENT:
            raise KeyError(key)
        return value

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Map, (dict(self), self._length, self.size_of, self.total)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def changed(self, key: Any, value: Any) -> "Map":
        """With a key set, or removed if the value is `ABSENT`."""
        pairs = self._own_pairs()
        old, version = pairs.get(key, ABSENT), Map(pairs, self._length, self.size_of, self.total)
        version._change = self, key, value
        for sign, each in (-1, old), (+1, value):
            if each is not ABSENT:
                version.total += sign * self.size_of(key, each)
                version._length += sign
        return version

    def _own_pairs(self) -> dict[Any, Any]:
        """The shared dict, once the changes from the version last used to this one are made."""
        if type(self._pairs) is not dict:
            self._pairs = dict(self._pairs)
        pairs: dict[Any, Any] = self._pairs
        path, version = [], self
        while version._change:
            path.append((version, *version._change))
            version = version._change[0]
        for version, neighbour, key, value in reversed(path):
            neighbour._change, version._change = (version, key, pairs.get(key, ABSENT)), None
            pairs[key] = value  # a removed key stays, so that the order never changes
        return pairs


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
