"""What is known about an expression without running it: its type, value and sources."""

from collections.abc import Callable, Hashable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from splitlab.importers.rust.modules import Item
from splitlab.importers.rust.syntax import Place
from splitlab.protocol.ttl import Tier

MAX_FORMS = 256
MAX_TYPE_PARTS = 200
MAX_VALUE_PARTS = 5_000
MAX_SOURCES = 12
MAX_PATH = 6
ITEM, LENGTH = "[]", "len()"  # steps in a path, beside the names of fields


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


class Compound:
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
        inside = (
            form.size for value in items for form in value.forms if isinstance(form, Compound)
        )
        self.size: int = 1 + sum(inside)
        if self.size > MAX_VALUE_PARTS:
            self.size, items = 1, tuple(Value(value.type) for value in items)
        self.name, self.items, self.labels, self.item = name, items, labels, item
        self._hash = hash((name, items))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Compound)
            and self._hash == other._hash
            and (self.name, self.items, self.item) == (other.name, other.items, other.item)
        )


class Function(NamedTuple):
    """A closure, a function or a constructor, as a value."""

    call: Callable[[list["Value"]], "Value"]


Form: TypeAlias = Number | Text | Compound | Function


class Slot(NamedTuple):
    """A key in a tier, without its arguments. The instance itself has no pattern."""

    tier: Tier
    pattern: Hashable = None


class Source(NamedTuple):
    """Something that a value was computed from."""

    root: Slot | Place | str  # an entry, a round of the loop at a place, or a call's parameter
    path: tuple[str, ...] = ()  # the fields that lead to it, and perhaps `LENGTH`

    @property
    def is_stored(self) -> bool:
        return isinstance(self.root, Slot)

    @property
    def is_parameter(self) -> bool:
        return isinstance(self.root, str) and self.root not in (CLOCK.root, THIS_CONTRACT.root)

    @property
    def is_loop_item(self) -> bool:
        return isinstance(self.root, Place)


Sources: TypeAlias = tuple[Source, ...]
CLOCK, THIS_CONTRACT = Source("the clock"), Source("this contract")
DATE = Source(CLOCK.root, ("date",))  # the clock's reading, or that plus something: not a duration

FactKind: TypeAlias = Literal[
    "found",  # a read showed that the entry existed
    "missing",  # a read showed that it did not
    "present",  # it was found or written; also said of an item in a stored Map
    "tested",  # it is present, or a branch depends on its value, which may come to the same
    "signed",  # an address has authorised the call
    "maintained",  # it was extended, or has no need to be: it is missing or was removed
    "refuted",  # a comparison came out so that it limits nothing: unequal, or above its bound
]


class PathFact(NamedTuple):
    """Something that is certain on the path through a call that is being read."""

    kind: FactKind
    subject: Hashable  # a Slot, a Source or its root, or for `refuted` the comparison


Facts: TypeAlias = frozenset[PathFact]
NO_FACTS: Facts = frozenset()


def facts_about(subject: Hashable, *kinds: FactKind) -> Facts:
    return frozenset(PathFact(kind, subject) for kind in kinds)


class Value(NamedTuple):
    type: Type
    forms: tuple[Form, ...] = ()  # all that it may be; none if that is unknown
    loaded: tuple["Access", ...] = ()  # the reads that may have given this very value
    sources: Sources = ()
    if_true: Facts = NO_FACTS  # what follows if it is true, `Some` or `Ok`
    if_false: Facts = NO_FACTS

    @property
    def number(self) -> int | None:
        """The value, if it is certainly one number."""
        match self.forms:
            case [Number(value, True)]:
                return value
        return None

    @property
    def is_error(self) -> bool:
        return name_of(self.type) == "Result" and not self.may_be(True)

    @property
    def tested(self) -> Facts:
        """The facts that follow from branching on it, whichever way."""
        return frozenset(PathFact("tested", source.root) for source in self.sources)

    def may_be(self, answer: bool) -> bool:
        return not self.forms or any(_answer(form) in (answer, None) for form in self.forms)

    def shows(self, answer: bool) -> Facts:
        if not (self.if_true or self.if_false):
            return self.tested
        return self.if_true if answer else self.if_false

    def implying(self, if_true: Facts = NO_FACTS, if_false: Facts = NO_FACTS) -> "Value":
        """The same condition, with more that follows from each answer."""
        return self._replace(
            if_true=self.shows(True) | if_true, if_false=self.shows(False) | if_false
        )

    def negated(self) -> "Value":
        known = None if self.number is None else not self.number
        return truth(known, self)._replace(if_true=self.if_false, if_false=self.if_true)

    def part(self, name: str, type_: Type) -> "Value":
        """A field, or with `ITEM` one of a collection's items."""
        loaded = tuple(read._replace(path=(*read.path, name)) for read in self.loaded)
        sources = (Source(s.root, (*s.path, name)) if _has_parts(s) else s for s in self.sources)
        return Value(type_, (), loaded, tuple(sources))


NEVER = Value(Ty("!"))  # of a return or a panic
NOTHING = Value(UNIT)


def _answer(form: Form) -> bool | None:
    if isinstance(form, Compound):
        return {"Some": True, "Ok": True, "None": False, "Err": False}.get(form.name)
    return bool(form.value) if isinstance(form, Number) else None


def _has_parts(source: Source) -> bool:
    return not source.is_loop_item and len(source.path) < MAX_PATH


def unknown(*operands: Value) -> Value:
    return Value(Hole(), sources=sources_of(*operands))


def truth(value: bool | None, *operands: Value) -> Value:
    return Value(BOOL, () if value is None else (Number(value),), sources=sources_of(*operands))


def typed(value: Value, declared: Type) -> Value:
    """A value that is declared to have a type. `Val` says nothing, so the value keeps its own."""
    if name_of(declared) == "Val" and name_of(value.type):
        return value
    if value is NEVER:
        return Value(declared)
    unify(declared, value.type)
    return value._replace(type=declared)


def either(choices: Iterable[Value]) -> Value:
    """The value of whichever branch is taken."""
    values = [value for value in choices if value is not NEVER]
    if len(values) < 2:
        return values[0] if values else NEVER
    for value in values[1:]:
        unify(values[0].type, value.type)
    forms = tuple(dict.fromkeys(form for value in values for form in value.forms))
    are_known = all(value.forms for value in values) and len(forms) <= MAX_FORMS
    forms = forms if are_known else ()
    return Value(values[0].type, forms, reads_behind(*values), sources_of(*values))


def reads_behind(*values: Value) -> tuple["Access", ...]:
    return tuple(dict.fromkeys(read for value in values for read in value.loaded))[:MAX_FORMS]


def sources_of(*values: Value) -> Sources:
    return tuple({source: None for value in values for source in value.sources})[:MAX_SOURCES]


Operation: TypeAlias = Literal[
    "read",
    "write",
    "remove",
    "extend",
    # These change a value that was read, and last only if its key is written too.
    "append",  # to a Vec
    "insert",  # into a Map, perhaps over an item that is there
    "shrink",
    "count",  # add one
]
ENTRY_OPERATIONS = ("read", "write", "remove", "extend")


class Access(NamedTuple):
    """One use of storage. Extending the instance has no key."""

    operation: Operation
    tier: Tier
    place: Place
    key: Value | None
    value: Value | None = None  # what is read or written; for an insert, the item's key
    ttl: tuple[Value, Value] | None = None  # threshold and extend_to
    path: tuple[str, ...] = ()  # the fields that lead from the stored value to a part of it

    @property
    def slot(self) -> Slot:
        return Slot(self.tier, self.key and _pattern(self.key, leads=True))


def _pattern(key: Value, *, leads: bool) -> Hashable:
    """The constants in a key. A number counts only where it `leads`, as elsewhere it is an id."""
    constants: list[Hashable] = []
    for form in key.forms:
        if isinstance(form, Compound) and (leads or (form.item and form.item.kind == "enum")):
            first = form.name == "()"
            items = (_pattern(item, leads=first and not n) for n, item in enumerate(form.items))
            constants.append((form.name, *items))
        elif isinstance(form, Text) or (isinstance(form, Number) and leads):
            constants.append(form.value)
    return frozenset(constants)
