"""Rust types as `#[contracttype]` stores them: how big a value is, and how it converts.

Sizes are added up here rather than measured by encoding, which is far too slow for a slider.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any

from splitlab.errors import Trap, unknown
from splitlab.layout.values import FIXED_SIZES, LazyVec, Map, Tag, Val, Vec, account, val_size
from splitlab.protocol import sizes

LENIENT_STRUCTS_SDK = 28  # from here on, a struct's fields need not match the stored ones


class Type(ABC):
    name: str  # as spelled in Rust
    fixed_size: int | None = None  # if every value has the same size

    @property
    @abstractmethod
    def default(self) -> Any:
        """Zero, false, empty, `None` or the first variant."""

    @abstractmethod
    def size(self, value: Any) -> int: ...

    @abstractmethod
    def encode(self, value: Any) -> Val: ...

    @abstractmethod
    def decode(self, val: Val, sdk: int) -> Any:
        """Read as a contract built with that SDK would: a mismatch traps."""

    def total_size(self, values: Collection[Any]) -> int:
        if self.fixed_size:
            return len(values) * self.fixed_size
        if type(values) is not tuple and isinstance(values, Vec):  # the first test is the quicker
            return values.total(self.size)
        return sum(map(self.size, values))

    def accepts(self, val: Val, sdk: int) -> bool:
        try:
            self.decode(val, sdk)
        except Trap:
            return False
        return True

    def __repr__(self) -> str:
        return self.name

    def _content(self, val: Val, tag: Tag) -> Any:
        if val[0] != tag:
            raise self._mismatch(f"a stored {val[0].name.lower()}")
        return val[1]

    def _mismatch(self, found: str) -> Trap:
        return Trap("ConversionError", f"{found} cannot be read as {self.name}")


class Scalar(Type):
    """A type whose Python value is its stored content."""

    def __init__(self, name: str, tag: Tag, default: Any = 0) -> None:
        self.name, self.tag, self._default = name, tag, default
        self.fixed_size = FIXED_SIZES.get(tag)

    @property
    def default(self) -> Any:
        return self._default

    def size(self, value: Any) -> int:
        return self.fixed_size or sizes.text(len(value))

    def encode(self, value: Any) -> Val:
        return self.tag, value

    def decode(self, val: Val, sdk: int) -> Any:
        return self._content(val, self.tag)


class AddressType(Scalar):
    # Quicker than a method, and a long list adds these up.
    size = staticmethod(attrgetter("size"))  # type: ignore[assignment]


class String(Scalar):
    def size(self, value: str) -> int:
        return sizes.text(len(self.encode(value)[1]))

    def encode(self, value: str) -> Val:
        return self.tag, value.encode(errors="surrogateescape")

    def decode(self, val: Val, sdk: int) -> Any:
        return self._content(val, self.tag).decode(errors="surrogateescape")


class BytesN(Scalar):
    def __init__(self, length: int) -> None:
        super().__init__(f"BytesN<{length}>", Tag.BYTES, bytes(length))
        self.length, self.fixed_size = length, sizes.text(length)

    def decode(self, val: Val, sdk: int) -> Any:
        content = self._content(val, self.tag)
        if len(content) != self.length:
            raise self._mismatch(f"{len(content)} bytes")
        return content


class AnyVal(Type):
    """Rust's `Val`: whatever is stored, held as it is stored."""

    name = "Val"
    default = (Tag.VOID, None)

    def size(self, value: Val) -> int:
        return val_size(value)

    def encode(self, value: Val) -> Val:
        return value

    def decode(self, val: Val, sdk: int) -> Val:
        return val


class Option(Type):
    default = None

    def __init__(self, some: Type) -> None:
        self.name, self.some = f"Option<{some.name}>", some

    def size(self, value: Any) -> int:
        return sizes.VOID if value is None else self.some.size(value)

    def encode(self, value: Any) -> Val:
        return (Tag.VOID, None) if value is None else self.some.encode(value)

    def decode(self, val: Val, sdk: int) -> Any:
        return None if val[0] == Tag.VOID else self.some.decode(val, sdk)


class VecOf(Type):
    default: Vec[Any] = Vec()

    def __init__(self, item: Type) -> None:
        self.name, self.item = f"Vec<{item.name}>", item

    def size(self, value: Any) -> int:
        return sizes.COLLECTION + self.item.total_size(value)

    def of(self, items: Iterable[Any]) -> Vec[Any]:
        return Vec(items)

    def lazy(self, first: Any, length: int, items: Iterator[Any]) -> Vec[Any]:
        """That many items, each as large as the first, made when read."""
        return LazyVec(items, length, self.item.size, length * self.item.size(first))

    def encode(self, value: Any) -> Val:
        return Tag.VEC, tuple(map(self.item.encode, value))

    def decode(self, val: Val, sdk: int) -> Any:
        return Vec(self.item.decode(item, sdk) for item in self._content(val, Tag.VEC))


class MapOf(Type):
    def __init__(self, key: Type, value: Type) -> None:
        self.name, self.key, self.value = f"Map<{key.name}, {value.name}>", key, value

    @property
    def default(self) -> Any:
        return {}

    def size(self, value: Mapping[Any, Any]) -> int:
        if type(value) is Map and value.size_of == self._pair_size:
            return sizes.COLLECTION + value.total
        return sizes.COLLECTION + self.key.total_size(value) + self.value.total_size(value.values())

    def changed(self, pairs: Mapping[Any, Any], key: Any, value: Any) -> Map:
        """A value of this type with one key set, or removed if the value is `ABSENT`."""
        return (pairs if type(pairs) is Map else self.of(pairs.items())).changed(key, value)

    def of(self, pairs: Iterable[tuple[Any, Any]]) -> Map:
        own = dict(pairs)
        return Map(own, len(own), self._pair_size, self.size(own) - sizes.COLLECTION)

    def lazy(self, first: tuple[Any, Any], length: int, pairs: Iterator[tuple[Any, Any]]) -> Map:
        """That many pairs with different keys, each as large as the first, made when read."""
        return Map(pairs, length, self._pair_size, length * self._pair_size(*first))

    def _pair_size(self, key: Any, value: Any) -> int:
        return self.key.size(key) + self.value.size(value)

    def encode(self, value: Mapping[Any, Any]) -> Val:
        pairs = ((self.key.encode(key), self.value.encode(item)) for key, item in value.items())
        return Tag.MAP, tuple(sorted(pairs))

    def decode(self, val: Val, sdk: int) -> Any:
        pairs = self._content(val, Tag.MAP)
        return {self.key.decode(key, sdk): self.value.decode(item, sdk) for key, item in pairs}


class Tuple(Type):
    def __init__(self, items: tuple[Type, ...]) -> None:
        self.items = items
        self.name = f"({', '.join(item.name for item in items)}{',' * (len(items) == 1)})"
        if all(item.fixed_size for item in items):
            self.fixed_size = self.size(self.default)

    @cached_property
    def default(self) -> Any:
        return tuple(item.default for item in self.items)

    def size(self, value: Any) -> int:
        return sizes.COLLECTION + sum(t.size(v) for t, v in zip(self.items, value, strict=True))

    def encode(self, value: Any) -> Val:
        return Tag.VEC, tuple(t.encode(v) for t, v in zip(self.items, value, strict=True))

    def decode(self, val: Val, sdk: int) -> Any:
        content = self._content(val, Tag.VEC)
        if len(content) != len(self.items):
            raise self._mismatch(f"a vec of {len(content)}")
        return tuple(t.decode(v, sdk) for t, v in zip(self.items, content, strict=True))


class Record(dict[str, Any]):
    """A struct that can be hashed, and so be part of a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class Struct(Type):
    def __init__(self, name: str, fields: Mapping[str, Type]) -> None:
        self.name, self.fields = name, fields
        self._constant_size = sizes.COLLECTION + sum(
            sizes.text(len(field)) + (type_.fixed_size or 0) for field, type_ in fields.items()
        )
        self._varying = [(field, t.size) for field, t in fields.items() if not t.fixed_size]
        self.fixed_size = None if self._varying else self._constant_size

    @cached_property
    def default(self) -> Any:
        return Record({field: type_.default for field, type_ in self.fields.items()})

    def new(self, values: Mapping[str, Any]) -> Any:
        """A value with these fields, and defaults for the rest."""
        value = {**self.default, **values}
        if len(value) > len(self.fields):
            raise unknown(f"field of {self.name}", min(values.keys() - self.fields), self.fields)
        return value

    def size(self, value: Mapping[str, Any]) -> int:
        total = self._constant_size
        for field, size in self._varying:
            total += size(value[field])
        return total

    def encode(self, value: Mapping[str, Any]) -> Val:
        return Tag.MAP, tuple(
            ((Tag.SYMBOL, field), self.fields[field].encode(value[field]))
            for field in sorted(self.fields)
        )

    def decode(self, val: Val, sdk: int) -> Any:
        stored = {self._content(key, Tag.SYMBOL): v for key, v in self._content(val, Tag.MAP)}
        if sdk < LENIENT_STRUCTS_SDK and (odd := stored.keys() ^ self.fields.keys()):
            raise self._mismatch(f"under SDK {sdk}, a struct that differs in {min(odd)!r}")
        return Record(
            (field, type_.decode(stored.get(field, (Tag.VOID, None)), sdk))
            for field, type_ in self.fields.items()
        )


class Enum(Type):
    """Stored by name, as a Vec led by the variant's Symbol."""

    def __init__(self, name: str, variants: Mapping[str, tuple[Type, ...]]) -> None:
        self.name, self.variants = name, variants
        self._stored = {v: Tuple((SYMBOL, *payload)) for v, payload in variants.items()}
        self._unit_sizes = {v: sizes.COLLECTION + SYMBOL.size(v) for v in variants}

    @cached_property
    def default(self) -> Any:
        variant, payload = next(iter(self.variants.items()))
        return (variant, *(type_.default for type_ in payload)) if payload else variant

    def size(self, value: Any) -> int:
        return self._unit_sizes[value] if type(value) is str else self._stored[value[0]].size(value)

    def encode(self, value: Any) -> Val:
        parts = (value,) if isinstance(value, str) else value
        return self._stored[parts[0]].encode(parts)

    def decode(self, val: Val, sdk: int) -> Any:
        content = self._content(val, Tag.VEC)
        variant = self._content(content[0], Tag.SYMBOL) if content else ""
        if variant not in self.variants:
            raise self._mismatch(f"the variant {variant!r}")
        parts = self._stored[variant].decode(val, sdk)
        return parts if self.variants[variant] else variant


class IntEnum(Type):
    """An enum with `= n` on every variant, stored as that number."""

    def __init__(self, name: str, numbers: Mapping[str, int]) -> None:
        self.name, self.numbers, self.fixed_size = name, numbers, FIXED_SIZES[Tag.U32]

    @property
    def default(self) -> Any:
        return next(iter(self.numbers))

    def size(self, value: str) -> int:
        return FIXED_SIZES[Tag.U32]

    def encode(self, value: str) -> Val:
        return Tag.U32, self.numbers[value]

    def decode(self, val: Val, sdk: int) -> Any:
        stored = self._content(val, Tag.U32)
        for variant, number in self.numbers.items():
            if number == stored:
                return variant
        raise self._mismatch(f"the number {stored}")


class Recursive(Type):
    """A type named inside a Vec or Map of its own definition."""

    def __init__(self, name: str, resolve: Callable[[str], Type]) -> None:
        self.name, self._resolve = name, resolve

    @cached_property
    def target(self) -> Type:
        return self._resolve(self.name)

    @property
    def default(self) -> Any:
        return self.target.default

    def size(self, value: Any) -> int:
        return self.target.size(value)

    def encode(self, value: Any) -> Val:
        return self.target.encode(value)

    def decode(self, val: Val, sdk: int) -> Any:
        return self.target.decode(val, sdk)


SYMBOL = Scalar("Symbol", Tag.SYMBOL, "")
VAL = AnyVal()
_NUMBERS = ("u32", "i32", "u64", "i64", "u128", "i128", "U256", "I256", "Timepoint", "Duration")
PRIMITIVES: dict[str, Type] = {
    type_.name: type_
    for type_ in (
        *(Scalar(name, Tag[name.upper()]) for name in _NUMBERS),
        Scalar("bool", Tag.BOOL, False),
        Scalar("()", Tag.VOID, None),
        Scalar("Bytes", Tag.BYTES, b""),
        String("String", Tag.STRING, ""),
        AddressType("Address", Tag.ADDRESS, account("someone")),
        SYMBOL,
        VAL,
    )
}


def collection_at(type_: Type, path: tuple[str, ...]) -> VecOf | MapOf | None:
    """The Vec or Map that some structs' fields lead to."""
    if isinstance(type_, Option):
        return collection_at(type_.some, path)
    if path and isinstance(type_, Struct) and path[0] in type_.fields:
        return collection_at(type_.fields[path[0]], path[1:])
    return type_ if not path and isinstance(type_, VecOf | MapOf) else None


def parts(type_: Type) -> Iterator[Type]:
    """A type and those inside it, down to but not into its collections."""
    yield type_
    inner: list[Type] = []
    match type_:
        case Option():
            inner = [type_.some]
        case Tuple():
            inner = list(type_.items)
        case Struct():
            inner = list(type_.fields.values())
        case Enum():
            inner = [item for payload in type_.variants.values() for item in payload]
    for part in inner:
        yield from parts(part)


def is_open_ended(type_: Type) -> bool:
    if isinstance(type_, Scalar):
        return type_.tag in (Tag.BYTES, Tag.STRING) and not type_.fixed_size
    return isinstance(type_, VecOf | MapOf | AnyVal)


def is_choice(type_: Type) -> bool:
    """Whether it has only a few values."""
    few = Enum | IntEnum | Option
    return all(isinstance(part, few) or part.name == "bool" for part in parts(type_))
