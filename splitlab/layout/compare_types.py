"""What happens when a value stored as one type is read as another."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from splitlab.layout.types import (
    LENIENT_STRUCTS_SDK,
    PRIMITIVES,
    SYMBOL,
    VAL,
    BytesN,
    Enum,
    IntEnum,
    MapOf,
    Option,
    Recursive,
    Struct,
    Tuple,
    Type,
    VecOf,
)

Effect = Literal["trapping", "silent", "orphaning", "unknown", "safe"]
EFFECTS: dict[Effect, str] = {  # worst first
    "trapping": "a call fails when it reads the entry",
    "silent": "an old entry is read, and means something else",
    "orphaning": "old entries stay on the ledger, but read as absent",
    "unknown": "the source does not settle how the key is stored, so it cannot be judged",
    "safe": "old entries read as before",
}
UNIT = PRIMITIVES["()"]
STRICT = f"up to SDK {LENIENT_STRUCTS_SDK - 1}"
LENIENT = f"from SDK {LENIENT_STRUCTS_SDK}"


class Difference(NamedTuple):
    """One thing that differs, and its effect on old entries under each way of decoding."""

    place: str
    strict: Effect  # under an SDK that requires a struct's fields to match the stored ones
    lenient: Effect  # under one that lets fields be extra, or missing if they are optional
    sentence: str
    in_key: bool = False  # it changes where an entry is looked for, not how its value is read

    def effect(self, sdk: int | None) -> Effect:
        """For code built with that SDK, or with a strict one if none is given."""
        return self.lenient if sdk and sdk >= LENIENT_STRUCTS_SDK else self.strict


def type_differences(old: Type, new: Type, place: str, *, in_key: bool = False) -> list[Difference]:
    """Every difference between two types, at any depth.

    A contract never decodes a key: it encodes one and looks it up. So `in_key`, a change that
    would trap in a value makes a different key instead, and the old entry reads as absent.
    """
    found = dict.fromkeys(_TypeWalk(in_key).of(old, new, place))
    return [difference._replace(in_key=in_key) for difference in found]


class _TypeWalk:
    """Walks two types side by side, visiting each pair of named types once."""

    def __init__(self, in_key: bool) -> None:
        self.in_key = in_key
        self.seen: set[tuple[Type, Type]] = set()

    def of(self, old: Type, new: Type, place: str) -> Iterator[Difference]:
        old, new = (each.target if isinstance(each, Recursive) else each for each in (old, new))
        if isinstance(old, Struct | Enum | IntEnum) and type(old) is type(new):
            if (old, new) in self.seen:
                return
            self.seen.add((old, new))
        becomes = f"{old} becomes {'another kind of type' if old.name == new.name else new}"
        match old, new:
            case Struct(), Struct():
                yield from self._structs(old, new)
            case Enum(), Enum():
                yield from self._enums(old, new)
            case IntEnum(), IntEnum():
                yield from self._int_enums(old, new)
            case Option(), Option():
                yield from self.of(_bare(old), _bare(new), place)
            case VecOf(), VecOf():
                yield from self.of(old.item, new.item, place)
            case MapOf(), MapOf():
                yield from self._map_keys(old.key, new.key, place)
                yield from self.of(old.value, new.value, place)
            case Tuple(), Tuple() if len(old.items) == len(new.items):
                for one, other in zip(old.items, new.items, strict=True):
                    yield from self.of(one, other, place)
            case _ if old is new or (isinstance(old, BytesN) and old.name == new.name):
                pass
            case _ if (parts := _parts_to_fit(old, new)) is not None:
                inner = [each for one, other in parts for each in self.of(one, other, place)]
                yield from inner
                if all(each.strict == "safe" for each in inner):
                    yield _safe(place, f"{becomes}, which the stored form fits")
            case _ if not self.in_key and _parts_to_fit(new, old) is not None:
                sentence = f"{becomes}: a read traps on every SDK, unless the stored value fits"
                yield Difference(place, "trapping", "trapping", sentence)
            case _:
                yield self._mismatch(place, becomes)

    def _map_keys(self, old: Type, new: Type, place: str) -> Iterator[Difference]:
        """A Map's keys are decoded when it is iterated, and encoded to look an item up."""
        yield from self.of(old, new, place)
        lookups = () if self.in_key else _TypeWalk(in_key=True).of(old, new, place)
        if any(each.strict == "orphaning" for each in lookups):
            sentence = (
                f"A Map's keys of type {new} encode differently, so a lookup can miss an item"
            )
            yield Difference(place, "silent", "silent", sentence)

    def _structs(self, old: Struct, new: Struct) -> Iterator[Difference]:
        added = {field: type_ for field, type_ in new.fields.items() if field not in old.fields}
        for field, type_ in old.fields.items():
            place = f"{new}.{field}"
            if field in new.fields:
                yield from self.of(type_, new.fields[field], place)
                continue
            bare = _bare(type_).name
            new_name = next((name for name in added if _bare(added[name]).name == bare), None)
            if new_name is None:
                lost = "it is ignored, and lost at the next write"
                yield self._by_sdk(place, "The field is removed", "safe", lost)
                continue
            renamed = f"The field is removed, or renamed to {new_name}"
            if _takes_void(added.pop(new_name)):
                yield self._by_sdk(place, renamed, "silent", f"{new_name} reads as None")
            else:
                yield self._mismatch(place, renamed)
        for field, type_ in added.items():
            place, what = f"{new}.{field}", f"A field of type {type_} is added"
            if _takes_void(type_):
                yield self._by_sdk(place, what, "safe", "it reads as None")
            else:
                yield self._mismatch(place, what)
        if reordered(list(old.fields), list(new.fields)):
            yield _safe(new.name, "Its fields are reordered; they are stored by name")

    def _enums(self, old: Enum, new: Enum) -> Iterator[Difference]:
        for variant, payload in old.variants.items():
            place = f"{new}::{variant}"
            if variant in new.variants:
                yield from self.of(Tuple(payload), Tuple(new.variants[variant]), place)
            else:
                yield self._mismatch(place, "The variant is removed or renamed")
        for variant in new.variants:
            if variant not in old.variants:
                yield _safe(f"{new}::{variant}", "The variant is added")
        if reordered(list(old.variants), list(new.variants)):
            yield _safe(new.name, "Its variants are reordered; they are stored by name")

    def _int_enums(self, old: IntEnum, new: IntEnum) -> Iterator[Difference]:
        meanings = {number: variant for variant, number in new.numbers.items()}
        for variant, number in old.numbers.items():
            place, meaning = f"{new}::{variant}", meanings.pop(number, None)
            if meaning is None:
                yield self._mismatch(place, f"No variant has its number, {number}, any more")
            elif meaning != variant and (variant in new.numbers or meaning in old.numbers):
                sentence = f"Its number, {number}, now means {meaning}"
                yield Difference(place, "silent", "silent", sentence)
            elif meaning != variant:
                yield _safe(place, f"The variant is renamed to {meaning}, and keeps its number")
        for variant in meanings.values():
            if variant not in old.numbers:
                yield _safe(f"{new}::{variant}", "The variant is added")

    def _mismatch(self, place: str, what: str) -> Difference:
        if self.in_key:
            return Difference(place, "orphaning", "orphaning", f"{what}, which makes another key")
        return Difference(place, "trapping", "trapping", f"{what}: a read traps on every SDK")

    def _by_sdk(self, place: str, what: str, lenient: Effect, outcome: str) -> Difference:
        if self.in_key:
            return self._mismatch(place, what)
        sentence = f"{what}: a read traps {STRICT}; {LENIENT} {outcome}"
        return Difference(place, "trapping", lenient, sentence)


def _parts_to_fit(old: Type, new: Type) -> list[tuple[Type, Type]] | None:
    """If `new` can read the stored form of `old`, the pairs of inner types that must fit too."""
    match old, new:
        case _ if new is VAL:
            return []
        case _, Option():
            return [] if old is UNIT else [(old, new.some)]
        case Tuple(), VecOf():
            return [(item, new.item) for item in old.items]
        case Enum(), VecOf() | Tuple():
            return [(Tuple((SYMBOL, *payload)), new) for payload in old.variants.values()]
        case Struct(), MapOf():
            return [(SYMBOL, new.key), *((field, new.value) for field in old.fields.values())]
        case BytesN(), _ if new is PRIMITIVES["Bytes"]:
            return []
        case IntEnum(), _ if new is PRIMITIVES["u32"]:
            return []
    return None


def worst(effects: Iterable[Effect]) -> Effect:
    return min(effects, key=list(EFFECTS).index)


def _takes_void(type_: Type) -> bool:
    return type_.accepts(VAL.default, LENIENT_STRUCTS_SDK)


def _bare(type_: Type) -> Type:
    """`Some(x)` is stored as `x`, however many options wrap it."""
    return _bare(type_.some) if isinstance(type_, Option) else type_


def reordered(old: list[str], new: list[str]) -> bool:
    kept = set(old) & set(new)
    return [name for name in old if name in kept] != [name for name in new if name in kept]


def _safe(place: str, sentence: str) -> Difference:
    return Difference(place, "safe", "safe", sentence)
