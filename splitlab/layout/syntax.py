"""Reading types and keys that are spelled as in Rust."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from splitlab.errors import InputError, unknown
from splitlab.layout import types
from splitlab.layout.shapes import Argument, Part, Shape
from splitlab.layout.types import PRIMITIVES, Type
from splitlab.layout.values import Tag

T = TypeVar("T")

MAX_NESTING = 32
MAX_PARTS = 100_000  # of one type, with the types that it names written out
MAX_SYMBOL = 32
MAX_FIELD_NAME = 30
TOKEN = re.compile(r'"[^"]*"|::|-?\w+!?|\S')
NUMBER = re.compile(r"(-?\d[\d_]*?)_?([ui](?:32|64|128))")
UNSUPPORTED = {"u8": "u32", "u16": "u32", "i8": "i32", "i16": "i32", "usize": "u32", "Set": "Vec"}


class Types:
    """A layout's named types, each resolved when it is first used."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self._definitions = definitions
        self._resolved: dict[str, tuple[Type, int]] = {}  # with how many parts each has
        self._path: list[str] = []  # the names and brackets around what is being read
        self._parts = 0

    def type(self, text: str) -> Type:
        return _Reader(text, self).whole(_Reader.type)

    def shape(self, text: str) -> Shape:
        reader = _Reader(text, self)
        root = reader.whole(_Reader.part)
        return Shape(text, root, tuple(reader.arguments))

    def named(self, name: str) -> Type:
        if name in PRIMITIVES:
            return PRIMITIVES[name]
        if name not in self._definitions:
            if name in UNSUPPORTED:
                raise InputError(f"Soroban cannot store {name}; use {UNSUPPORTED[name]}")
            raise unknown("type", name, [*PRIMITIVES, *self._definitions, "Option", "Vec", "Map"])
        if name in self._path:
            if not {"Vec<", "Map<"} & set(self._path[self._path.index(name) :]):
                raise InputError(f"{name} contains itself")
            return types.Recursive(name, self.named)
        if name not in self._resolved:
            outer, self._parts = self._parts, 1
            type_ = self.inside(name, lambda: self._define(name, self._definitions[name]))
            self._resolved[name], self._parts = (type_, self._parts), outer
        type_, parts = self._resolved[name]
        self._parts += parts if self._path else 0
        if self._parts > MAX_PARTS:
            raise InputError(f"the type has more than {MAX_PARTS:,} parts")
        return type_

    def inside(self, name: str, read: Callable[[], T]) -> T:
        if len(self._path) >= MAX_NESTING:
            raise InputError(f"nested deeper than {MAX_NESTING} levels")
        self._path.append(name)
        try:
            return read()
        finally:
            self._path.pop()

    def _define(self, name: str, definition: Any) -> Type:
        match definition:
            case str():
                return self.type(definition)
            case [_, *_] if all(isinstance(variant, str) for variant in definition):
                variants = (_Reader(text, self).whole(_Reader.variant) for text in definition)
                return types.Enum(name, dict(variants))
            case dict() if {type(number) for number in definition.values()} == {int}:
                if len({n for n in definition.values() if 0 <= n < 2**32}) < len(definition):
                    raise InputError(f"{name}'s numbers must be distinct u32s")
                return types.IntEnum(name, definition)
            case dict() if all(type(text) is str for text in definition.values()):
                fields = definition.items()
                return types.Struct(
                    name, {symbol(field, MAX_FIELD_NAME): self.type(text) for field, text in fields}
                )
        raise InputError(
            f"{name} must be a table of field types, a list of variants,"
            " a table of variant numbers, or another type's name"
        )


def symbol(text: str, longest: int = MAX_SYMBOL) -> str:
    if not re.fullmatch(rf"[A-Za-z0-9_]{{0,{longest}}}", text):
        raise InputError(f"{text!r} must be at most {longest} letters, digits or underscores")
    return text


class _Reader:
    def __init__(self, text: str, names: Types) -> None:
        self.text, self.names = text, names
        self.tokens = ["", "", *reversed(TOKEN.findall(text))]  # next token last
        self.arguments: list[Argument] = []

    def whole(self, read: Callable[["_Reader"], T]) -> T:
        result = read(self)
        self.expect("")
        return result

    def type(self) -> Type:
        if self.tokens[-1] == "(":
            items = self.bracketed("(", ")", self.type)
            return types.Tuple(tuple(items)) if items else PRIMITIVES["()"]
        name = self.word()
        if name == "BytesN":
            self.expect("<")
            length = self.word()
            self.expect(">")
            if not length.isdecimal() or len(length) > 6:
                raise InputError(f"BytesN needs a length below a million, not {length!r}")
            return types.BytesN(int(length))
        if name not in ("Option", "Vec", "Map"):
            return self.names.named(name)
        match name, self.names.inside(f"{name}<", lambda: self.bracketed("<", ">", self.type)):
            case "Option", [some]:
                return types.Option(some)
            case "Vec", [item]:
                return types.VecOf(item)
            case "Map", [key, value]:
                return types.MapOf(key, value)
        raise InputError(f"wrong number of types for {name} in {self.text!r}")

    def variant(self) -> tuple[str, tuple[Type, ...]]:
        name = symbol(self.word())
        return name, tuple(self.bracketed("(", ")", self.type) if self.tokens[-1] == "(" else ())

    def part(self) -> Part:
        """`Enum::Variant(...)`, a tuple, a "symbol", a number such as `0u32`, or an argument."""
        token, following = self.tokens[-1], self.tokens[-2]
        if token == "(" and following != ")":
            return self.bracketed("(", ")", self.part)
        if (token, following) == ("String", "("):
            del self.tokens[-2:]
            if not re.fullmatch('".*"', self.tokens[-1]):
                raise self._unexpected("text in quotes")
            text = self.tokens.pop()[1:-1]
            self.expect(")")
            return Tag.STRING, text.encode()
        if token == "symbol_short!":
            self.tokens.pop()
            return next(iter(self.bracketed("(", ")", self.part)), (Tag.SYMBOL, ""))
        if len(token) > 1 and token[0] == '"':
            return Tag.SYMBOL, symbol(self.tokens.pop()[1:-1])
        if number := NUMBER.fullmatch(token):
            self.tokens.pop()
            return Tag[number[2].upper()], int(number[1].replace("_", ""))
        if following == "::":
            while self.tokens[-2] == "::":
                del self.tokens[-2:]
            variant: Part = (Tag.SYMBOL, symbol(self.word()))
            payload = self.bracketed("(", ")", self.part) if self.tokens[-1] == "(" else []
            return [variant, *payload]
        if following == "(" and token.isidentifier():
            raise InputError(f"write the variant with its enum, as in DataKey::{token}(...)")
        if following == ":":
            del self.tokens[-2:]
        self.arguments.append(Argument(token if following == ":" else "", self.type()))
        return self.arguments[-1].type

    def bracketed(self, opening: str, closing: str, read: Callable[[], T]) -> list[T]:
        self.expect(opening)
        items = []
        while self.tokens[-1] != closing:
            items.append(self.names.inside(opening, read) if opening == "(" else read())
            if self.tokens[-1] != ",":
                break
            self.tokens.pop()
        self.expect(closing)
        return items

    def word(self) -> str:
        if not re.fullmatch(r"\w+", self.tokens[-1]):
            raise self._unexpected("a name")
        return self.tokens.pop()

    def expect(self, token: str) -> None:
        if self.tokens[-1] != token:
            raise self._unexpected(repr(token) if token else "the end")
        self.tokens.pop()

    def _unexpected(self, wanted: str) -> InputError:
        found = repr(self.tokens[-1]) if self.tokens[-1] else "the end"
        return InputError(f"expected {wanted} but found {found} in {self.text!r:.80}")
