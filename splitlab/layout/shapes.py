"""The shape of a family of keys: constants, with typed gaps for its arguments."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from splitlab.layout.types import LENIENT_STRUCTS_SDK, VAL, Enum, Option, Tuple, Type, VecOf
from splitlab.layout.values import Tag, Val, val_size
from splitlab.protocol import sizes

# A constant, an argument, or a Vec of parts.
Part: TypeAlias = "Val | Type | list[Part]"
VEC = Tag.VEC  # an enum's members are slow to look up


class Argument(NamedTuple):
    name: str  # empty if the layout gives none
    type: Type


class Shape:
    def __init__(self, text: str, root: Part, arguments: tuple[Argument, ...]) -> None:
        self.text, self.root, self.arguments = text, root, arguments
        self._types = [argument.type for argument in arguments]
        self._constant_size = _constant_size(root) + sum(t.fixed_size or 0 for t in self._types)
        self._varying = [(place, t) for place, t in enumerate(self._types) if not t.fixed_size]

    def __repr__(self) -> str:
        return self.text

    def encode(self, arguments: tuple[Any, ...]) -> Val:
        if len(arguments) != len(self._types):
            raise TypeError(f"{self.text} takes {len(self._types)} arguments, not {arguments}")
        return _fill([self.root], iter(arguments))[0]

    def size(self, arguments: tuple[Any, ...]) -> int:
        total = self._constant_size
        for place, type_ in self._varying:
            total += type_.size(arguments[place])
        return total

    def matches(self, key: Val) -> bool:
        """Whether a stored key belongs to this family."""
        return _overlap(self.root, _as_part(key))

    def overlaps(self, other: "Shape") -> bool:
        """Whether some arguments make both families the same key. Enum names are not stored."""
        return _overlap(self.root, other.root)


def _constant_size(part: Part) -> int:
    if isinstance(part, list):
        return sizes.COLLECTION + sum(map(_constant_size, part))
    return 0 if isinstance(part, Type) else val_size(part)


def _fill(parts: list[Any], arguments: Iterator[Any]) -> tuple[Val, ...]:
    filled = []
    for part in parts:
        if type(part) is list:
            part = VEC, _fill(part, arguments)
        elif type(part) is not tuple:
            part = part.encode(next(arguments))
        filled.append(part)
    return tuple(filled)


def _as_part(val: Val) -> Part:
    return [_as_part(item) for item in val[1]] if val[0] == Tag.VEC else val


def _forms(part: Part) -> list[Part]:
    """The alternatives that a part may be stored as."""
    match part:
        case Enum():
            return [[(Tag.SYMBOL, name), *payload] for name, payload in part.variants.items()]
        case Option():
            return [(Tag.VOID, None), *_forms(part.some)]
        case Tuple():
            return [list(part.items)]
    return [part]


def _overlap(one: Part, other: Part) -> bool:
    return any(_same_form(a, b) for a in _forms(one) for b in _forms(other))


def _same_form(one: Part, other: Part) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_overlap, one, other))
    return one == other or _holds(one, other) or _holds(other, one)


def _holds(type_: Part, part: Part) -> bool:
    if not isinstance(type_, Type):
        return False
    if isinstance(part, list):
        is_vec_of_them = isinstance(type_, VecOf) and all(_overlap(type_.item, p) for p in part)
        return is_vec_of_them or type_ is VAL
    val = part.encode(part.default) if isinstance(part, Type) else part
    return type_.accepts(val, LENIENT_STRUCTS_SDK - 1)
