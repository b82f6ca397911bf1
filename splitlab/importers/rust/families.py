"""Sorting accesses into families of keys, such as every `Balance(address)`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import NamedTuple

from splitlab.importers.rust.modules import Item, Program
from splitlab.importers.rust.names import Names
from splitlab.importers.rust.spelling import Spelling, as_tuple, has_known_encoding, is_numbered
from splitlab.importers.rust.syntax import Place
from splitlab.importers.rust.values import (
    ENTRY_OPERATIONS,
    MAX_FORMS,
    Access,
    Compound,
    Form,
    Number,
    Sources,
    Text,
    Value,
    item_of,
    name_of,
)
from splitlab.layout.syntax import MAX_SYMBOL
from splitlab.protocol.ttl import Tier

KEY_NUMBERS = ("u32", "i32", "u64", "i64", "u128", "i128")
SYMBOL = re.compile(rf"\w{{1,{MAX_SYMBOL}}}", re.ASCII)
PLAIN_STRING = re.compile(r'[^"\\\n]+')


@dataclass(frozen=True)
class Part:
    """A key or a piece of one. Two are equal if the host cannot tell them apart."""

    stored: str  # a constant, an argument's type, or "" for a Vec of `items`
    items: tuple["Part", ...] = ()
    is_argument: bool = False
    type: str = field(default="", compare=False)  # the name of the type that built it
    label: str = field(default="", compare=False)  # an argument's or a constant's name
    enum: Item | None = field(default=None, compare=False)
    doubts: tuple[str, ...] = field(default=(), compare=False)
    mentioned: tuple[str, ...] = field(default=(), compare=False)
    sources: Sources = field(default=(), compare=False)  # of an argument

    def __str__(self) -> str:
        if self.stored:
            return (
                f"{self.label}: {self.stored}" if self.is_argument and self.label else self.stored
            )
        if not self.enum:
            return as_tuple([*map(str, self.items)])
        variant, *payload = self.items
        return f"{self.type}::{variant.label}" + f"({', '.join(map(str, payload))})" * bool(payload)

    def walk(self) -> Iterator["Part"]:
        yield self
        for item in self.items:
            yield from item.walk()

    @property
    def arguments(self) -> list["Part"]:
        return [part for part in self.walk() if part.is_argument]

    def covers(self, other: "Part") -> bool:
        if self.is_argument:
            return self.stored == other.type
        same_form = (self.stored, len(self.items)) == (other.stored, len(other.items))
        return same_form and all(map(Part.covers, self.items, other.items))


class Use(NamedTuple):
    call: str  # the entry point's name; empty in code that nothing calls
    access: Access
    key: Part  # as this use wrote it


@dataclass(eq=False)
class Family:
    key: Part
    tier: Tier
    uses: list[Use] = field(default_factory=list)

    def accesses(self, *operations: str) -> list[Access]:
        return [use.access for use in self.uses if use.access.operation in operations]

    def calls(self, *operations: str) -> list[str]:
        calls = (use.call for use in self.uses if use.access.operation in operations)
        return list(dict.fromkeys(filter(None, calls)))

    @property
    def place(self) -> Place:
        return (self.accesses("write") or [self.uses[0].access])[0].place


class Families:
    def __init__(self, program: Program, names: Names, spelling: Spelling) -> None:
        self._program, self._names, self._spelling = program, names, spelling
        self._found: dict[tuple[Part, Tier], Family] = {}
        self._keys: dict[Value, list[Part]] = {}
        self._read: set[Place] = set()  # where an entry point gave the key

    def sort(
        self, reached: Iterable[tuple[str, Access]], unreached: Iterable[Access]
    ) -> list[Family]:
        for call, access in reached:
            for key in self._keys_of(access):
                self._add(key, call, access)
        self._merge()
        live = list(self._found.values())
        self._read = {use.access.place for family in live for use in family.uses}
        for access in unreached:
            for key in self._keys_of(access, is_reached=False):
                wider = (f.key for f in live if f.tier == access.tier and f.key.covers(key))
                self._add(next(wider, key), "", access)
        return list(self._found.values())

    def _add(self, key: Part, call: str, access: Access) -> None:
        family = self._found.setdefault((key, access.tier), Family(key, access.tier))
        family.uses.append(Use(call, access, key))

    def _merge(self) -> None:
        """Join a key such as `Role(role)` with its special cases, such as `Role(Admin)`.

        If the general key is written, it is the family. If not, its uses count for each case.
        """
        families = list(self._found.values())
        fixed = {part.type for f in families for part in f.key.walk() if not part.is_argument}
        for wide in families:
            if not any(argument.stored in fixed for argument in wide.key.arguments):
                continue
            narrow = [
                each
                for each in self._found.values()
                if each is not wide and each.tier == wide.tier and wide.key.covers(each.key)
            ]
            if wide.key.is_argument and wide.accesses("write"):
                continue  # it would swallow every key of its type
            for each in narrow:
                kept, dropped = (wide, each) if wide.accesses("write") else (each, wide)
                kept.uses += dropped.uses
                self._found.pop((dropped.key, dropped.tier), None)

    def _keys_of(self, access: Access, *, is_reached: bool = True) -> list[Part]:
        """The keys that an access may use. If they cannot be worked out, that is reported."""
        if (key := access.key) is None:
            return []
        if key not in self._keys:
            self._keys[key] = self._parts(key, "", leads=True, is_whole=True)
        is_vague = any(part.is_argument and part.doubts for part in self._keys[key])
        if not (is_vague and (not is_reached or name_of(key.type) in ("", "Val"))):
            return self._keys[key]
        if access.operation in ENTRY_OPERATIONS and (is_reached or access.place not in self._read):
            which = f"the key of this {access.operation} in {access.tier} storage"
            if is_reached:
                self._program.cannot_read(access.place, f"{which} could not be worked out")
            else:
                self._program.note(access.place, f"{which}, which nothing calls, is left out.")
        return []

    def _parts(
        self, value: Value, label: str, leads: bool, *, is_whole: bool = False
    ) -> list[Part]:
        """Each key, or piece of one, that a value may be.

        A number counts as a constant only if it `leads` the key. Anywhere else it is an id.
        """
        choices = [self._constant(form, value, leads) for form in value.forms]
        if choices and all(choices):
            return list(dict.fromkeys(part for found in choices for part in found))
        doubts: list[str] = []
        mentioned: list[str] = []
        type_ = self._spelling.spell(value.type, doubts, mentioned)
        item = item_of(value.type)
        could_be_any = type_ in ("Symbol", "String", "Bytes") or (item and item.kind == "enum")
        is_callers_choice = len(value.sources) == 1 and value.sources[0].is_parameter
        if is_whole and could_be_any and not is_callers_choice:
            doubts.append(f"which {type_} is the key could not be worked out")
        written = "MuxedAddress" if name_of(value.type) == "MuxedAddress" else type_
        argument = Part(type_, is_argument=True, type=written, label=label, sources=value.sources)
        return [replace(argument, doubts=tuple(doubts), mentioned=tuple(mentioned))]

    def _constant(self, form: Form, value: Value, leads: bool) -> list[Part]:
        type_ = name_of(value.type)
        match form:
            case Text(text) if type_ == "Symbol" and SYMBOL.fullmatch(text):
                return [_symbol(text, type_)]
            case Text(text) if type_ in ("str", "String") and PLAIN_STRING.fullmatch(text):
                return [Part(f'String("{text}")', type="String", label=re.sub(r"\W", "_", text))]
            case Number(number, True, name) if leads and type_ != "bool":
                doubt = f"the type of the number {number} is taken to be u32"
                stored = f"{number}{type_ if type_ in KEY_NUMBERS else 'u32'}"
                doubts = (doubt,) * (type_ not in KEY_NUMBERS)
                return [Part(stored, type=type_, label=name or f"Key{abs(number)}", doubts=doubts)]
            case Compound(item=Item(kind="enum") as enum):
                return self._variant(form, enum)
            case Compound(item=None, name="()" | "[]") if form.items:
                return [Part("", items) for items in self._combinations(form)]
            case Compound(item=Item() as struct) if "0" in self._names.fields(struct):
                found = self._combinations(form) if leads else []
                return [Part("", items) for items in found if any(not i.is_argument for i in items)]
        return []

    def _variant(self, form: Compound, enum: Item) -> list[Part]:
        doubts = []
        if not has_known_encoding(enum, self._names):
            doubts.append(f"{enum.name} is not a #[contracttype], so its encoding is a guess")
        name = self._spelling.name(enum)
        if is_numbered(enum, self._names):
            number = (self._names.discriminants(enum) or {}).get(form.name)
            numbered = Part(f"{number}u32", (), False, name, form.name, enum, tuple(doubts))
            return [] if number is None else [numbered]
        if len(form.name) > MAX_SYMBOL or not form.name.isascii():
            doubts.append(f"{form.name} is not a valid Symbol, and is cut to fit")
        variant = _symbol(re.sub(r"\W", "_", form.name[:MAX_SYMBOL], flags=re.ASCII), "")
        return [
            Part("", (variant, *items), False, name, "", enum, tuple(doubts))
            for items in self._combinations(form)
        ]

    def _combinations(self, form: Compound) -> list[tuple[Part, ...]]:
        labels = [*form.labels, *[""] * len(form.items)]
        leading = [form.name == "()" and index == 0 for index in range(len(form.items))]
        choices = map(self._parts, form.items, labels, leading)
        if len(found := list(islice(product(*choices), MAX_FORMS + 1))) <= MAX_FORMS:
            return found
        open_items = (item._replace(forms=()) for item in form.items)
        return list(product(*map(self._parts, open_items, labels, leading)))


def _symbol(text: str, type_: str) -> Part:
    return Part(f'"{text}"', type=type_, label=text)
