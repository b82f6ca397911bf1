"""What is known about an expression without running it: its type, and perhaps its value."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from splitlab.importers.rust.modules import Item
from splitlab.importers.rust.syntax import Place
from splitlab.protocol.ttl import Tier

MAX_FORMS = 256
MAX_TYPE_PARTS = 200
MAX_VALUE_PARTS = 5_000
ITEM = "[]"


class Ty(NamedTuple):
    """A type. A tuple's name is `()`; a length, as in `BytesN<32>`, is a type named `32`."""

    name: str
    arguments: tuple["Type", ...] = ()
    item: Item | None = None


class Hole:
    """A type that is not known yet. A later use may fill it, as in Rust."""

    __slots__ = ("filled", "is_integer")

    def __init__(self, *, is_integer: bool = False) -> None:
        self.is_integer = is_integer
        self.filled: Type | None = None


Type: TypeAlias = Ty | Hole
UNIT, BOOL, U32, SYMBOL = Ty("()"), Ty("bool"), Ty("u32"), Ty("Symbol")


def known(type_: Type) -> Type:
    while isinstance(type_, Hole) and type_.filled:
        type_ = type_.filled
    return type_


def name_of(type_: Type) -> str:
    return found.name if isinstance(found := known(type_), Ty) else ""


def item_of(type_: Type) -> Item | None:
    """The type's definition, if it is in the source."""
    return found.item if isinstance(found := known(type_), Ty) else None


def argument(type_: Type, index: int) -> Type:
    found = known(type_)
    has_it = isinstance(found, Ty) and index < len(found.arguments)
    return found.arguments[index] if has_it else Hole()  # type: ignore[union-attr]


def pieces(type_: Type) -> list[Type]:
    """A type and all those inside it, up to a limit."""
    found = [known(type_)]
    for piece in found:
        if isinstance(piece, Ty) and len(found) < MAX_TYPE_PARTS:
            found += map(known, piece.arguments)
    return found


def is_complete(type_: Type) -> bool:
    return not any(isinstance(piece, Hole) for piece in pieces(type_))


def unify(one: Type, other: Type) -> None:
    """Fill the holes in each type from the other. Where they disagree, nothing is learned."""
    one, other = known(one), known(other)
    if isinstance(one, Hole):
        inside = pieces(other)
        if one not in inside and len(inside) < MAX_TYPE_PARTS:
            one.filled = other
            if isinstance(other, Hole):
                other.is_integer |= one.is_integer
    elif isinstance(other, Hole):
        unify(other, one)
    elif one.name == other.name and one is not other:
        for pair in zip(one.arguments, other.arguments, strict=False):
            unify(*pair)


class Number(NamedTuple):
    """An integer or a bool. One that is not exact is a bound, such as a `clamp` gives."""

    value: int
    exact: bool = True
    name: str = ""  # of the constant that holds it


class Text(NamedTuple):
    value: str


class Built:
    """An enum's variant, a struct, a tuple (named `()`) or a list (named `[]`)."""

    __slots__ = ("_hash", "item", "items", "labels", "name", "size")

    def __init__(
        self,
        name: str,
        items: tuple["Value", ...] = (),
        labels: tuple[str, ...] = (),
        item: Item | None = None,
    ) -> None:
        """`labels` name a struct's fields, or the variables that the items came from."""
        inside = (form.size for value in items for form in value.forms if isinstance(form, Built))
        self.size: int = 1 + sum(inside)
        if self.size > MAX_VALUE_PARTS:
            self.size, items = 1, tuple(Value(value.type) for value in items)
        self.name, self.items, self.labels, self.item = name, items, labels, item
        self._hash = hash((name, items))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Built)
            and self._hash == other._hash
            and (self.name, self.items, self.item) == (other.name, other.items, other.item)
        )


class Function(NamedTuple):
    """A closure, a function or a constructor, as a value."""

    call: Callable[[list["Value"]], "Value"]


Form: TypeAlias = Number | Text | Built | Function


class Value(NamedTuple):
    type: Type
    forms: tuple[Form, ...] = ()  # all that it may be; none if that is unknown
    loaded: tuple["Access", ...] = ()  # the reads that it may have come from

    @property
    def number(self) -> int | None:
        """The value, if it is certainly one number."""
        match self.forms:
            case [Number(value, True)]:
                return value
        return None

    def part(self, name: str, type_: Type) -> "Value":
        """A field, or with `ITEM` one of a collection's items."""
        return Value(type_, (), tuple(a._replace(path=(*a.path, name)) for a in self.loaded))


NEVER = Value(Ty("!"))  # of a return or a panic


def unknown() -> Value:
    return Value(Hole())


def truth(value: bool | None) -> Value:
    return Value(BOOL, () if value is None else (Number(value),))


def either(choices: Iterable[Value]) -> Value:
    """The value of whichever branch is taken."""
    values = [value for value in choices if value is not NEVER]
    if len(values) < 2:
        return values[0] if values else NEVER
    for value in values[1:]:
        unify(values[0].type, value.type)
    forms = tuple(dict.fromkeys(form for value in values for form in value.forms))
    are_known = all(value.forms for value in values) and len(forms) <= MAX_FORMS
    return Value(values[0].type, forms if are_known else (), reads_behind(*values))


def reads_behind(*values: Value) -> tuple["Access", ...]:
    return tuple(dict.fromkeys(read for value in values for read in value.loaded))[:MAX_FORMS]


# To grow is to add to a collection that was read. It lasts only if the key is written too.
Operation: TypeAlias = Literal["read", "grow", "write", "remove", "extend"]


class Access(NamedTuple):
    """One use of storage. Extending the instance has no key."""

    operation: Operation
    tier: Tier
    place: Place
    key: Value | None
    value: Value | None = None
    ttl: tuple[Value, Value] | None = None  # threshold and extend_to
    path: tuple[str, ...] = ()  # the fields that lead from the stored value to a part of it
