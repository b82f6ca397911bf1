"""Made-up values of a given type and size, different for each member."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from splitlab.errors import InputError
from splitlab.layout import types
from splitlab.layout.integers import INTEGERS
from splitlab.layout.syntax import MAX_SYMBOL
from splitlab.layout.types import Record, Type
from splitlab.layout.values import Address, Tag, account, contract

MAX_PARTS = 200_000  # of one value; far more than fit in an entry


class Member(NamedTuple):
    number: int
    address: Address

    def neighbour(self, distance: int) -> "Member":
        """Another of the same kind, to fill a collection with."""
        if not distance:
            return self
        make = contract if self.address.is_contract else account
        return Member(self.number + distance, make(f"{self.address} + {distance}"))


class Samples:
    def __init__(self, length: Callable[[str, str], int]) -> None:
        """`length` is given a place, and the setting to follow if nothing names that place."""
        self._length = length
        self._parts = 0

    def of(self, type_: Type, member: Member, place: str) -> Any:
        self._parts = 0
        return self._value(type_, member, place)

    def _value(self, type_: Type, member: Member, place: str) -> Any:
        self._count(1, place)
        match type_:
            case types.Scalar():
                return self._scalar(type_, member, place)
            case types.Struct():
                return Record(
                    (field, self._value(inner, member, f"{type_.name}.{field}"))
                    for field, inner in type_.fields.items()
                )
            case types.Option():
                return self._value(type_.some, member, place)
            case types.Tuple():
                return tuple(self._value(item, member, place) for item in type_.items)
            case types.VecOf() | types.MapOf():
                return self._collection(type_, member, place)
            case types.Enum():
                name, payload = list(type_.variants.items())[member.number % len(type_.variants)]
                place = f"{type_.name}.{name}"
                return (
                    (name, *(self._value(t, member, place) for t in payload)) if payload else name
                )
            case types.IntEnum():
                return list(type_.numbers)[member.number % len(type_.numbers)]
            case types.AnyVal():
                return Tag.U64, member.number
        return type_.default  # a type inside itself ends here

    def _collection(self, type_: types.VecOf | types.MapOf, member: Member, place: str) -> Any:
        length = self._length(place, "list_items")
        members = map(member.neighbour, range(length))
        if not (length and _items_have_one_size(type_)):
            return type_.of(self._item(type_, each, place) for each in members)
        before = self._parts
        first = self._item(type_, member, place)
        self._count((self._parts - before) * (length - 1), place)
        return type_.lazy(first, length, (self.item(type_, each, place) for each in members))

    def _count(self, parts: int, place: str) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise InputError(f"{place}: these lengths make a value of over {MAX_PARTS:,} parts")

    def item(self, collection: types.VecOf | types.MapOf, member: Member, place: str) -> Any:
        """A Vec's item, or a Map's key and value."""
        self._parts = 0
        return self._item(collection, member, place)

    def _item(self, collection: types.VecOf | types.MapOf, member: Member, place: str) -> Any:
        place = f"{place}[]"
        if isinstance(collection, types.VecOf):
            return self._value(collection.item, member, place)
        key = self._value(collection.key, member, place)
        return key, self._value(collection.value, member, place)

    def _scalar(self, type_: types.Scalar, member: Member, place: str) -> Any:
        match type_.tag:
            case Tag.ADDRESS:
                return member.address
            case Tag.BOOL:
                return member.number % 2 == 0
            case Tag.VOID:
                return None
            case Tag.BYTES if isinstance(type_, types.BytesN):
                return _digits(member.number, type_.length).encode()
            case Tag.BYTES:
                return _digits(member.number, self._length(place, "text_bytes")).encode()
            case Tag.STRING:
                return _digits(member.number, self._length(place, "text_bytes"))
            case Tag.SYMBOL:
                return _digits(member.number, min(self._length(place, "text_bytes"), MAX_SYMBOL))
        return member.number


@lru_cache(maxsize=1024)
def _items_have_one_size(collection: types.VecOf | types.MapOf) -> bool:
    """Whether any member's item is as large as its neighbours', and no key of a Map repeats."""
    if isinstance(collection, types.VecOf):
        item = collection.item
    elif getattr(collection.key, "tag", None) in (Tag.ADDRESS, *INTEGERS):
        item = collection.value
    else:
        return False
    inside = list(types.parts(item))
    nested = (part for part in inside if isinstance(part, types.VecOf | types.MapOf))
    has_variants = any(isinstance(part, types.Enum) for part in inside)
    return not has_variants and all(map(_items_have_one_size, nested))


def _digits(number: int, length: int) -> str:
    return str(number).zfill(length)[-length:] if length else ""
