"""Keys that a user names, since a server cannot list a contract's keys."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

from stellar_sdk import xdr

from splitlab.errors import InputError, Trap, choose
from splitlab.layout import types
from splitlab.layout.layout import Layout
from splitlab.layout.scvals import address, from_scval, to_scval
from splitlab.layout.shapes import Shape
from splitlab.layout.syntax import Types, symbol
from splitlab.layout.values import Tag, Val

MAX_KEYS = 20_000
RANGE = r"(\d{1,39})\.\.(=?)(\d{1,39})"
# The parts of a key that are not Rust literals: an address, and a range of numbers.
OPEN_PART = re.compile(rf"\b[GC][A-Z2-7]{{55}}\b|\b{RANGE}_?([ui](?:32|64|128))\b")


def named_keys(given: Iterable[str | xdr.SCVal], layout: Layout | None) -> list[Val]:
    """Those given, and the layout's keys that take no argument, without repeats."""
    declared = layout.keys.values() if layout else ()
    keys = [k.shape.encode(()) for k in declared if not k.shape.arguments and k.tier != "instance"]
    for key in given:
        try:
            named = _read(key, layout) if isinstance(key, str) else iter([from_scval(key)])
            for val in islice(named, MAX_KEYS + 1):
                to_scval(val).to_xdr_bytes()  # refuses a number that is out of range
                keys.append(val)
        except (ValueError, Trap) as error:
            raise InputError(f"key {key!r:.100}: {error}") from None
        if len(keys) > MAX_KEYS:
            raise InputError(f"that is more than the limit of {MAX_KEYS:,} keys")
    return list(dict.fromkeys(keys))


def _read(text: str, layout: Layout | None) -> Iterator[Val]:
    shape, arguments = _by_name(text.strip(), layout) or _spelled_out(text)
    if len(arguments) != len(shape.arguments):
        raise InputError(f"{shape} has {len(shape.arguments)} to fill in, not {len(arguments)}")
    choices = (_values(a.type, text) for a, text in zip(shape.arguments, arguments, strict=True))
    return map(shape.encode, product(*choices))


def _by_name(text: str, layout: Layout | None) -> tuple[Shape, list[str]] | None:
    """`Order(7)`, with the types that the layout gives."""
    written = re.fullmatch(r"([\w.]+)(?:\((.*)\))?", text)
    if not written or text[0].isdigit() or OPEN_PART.fullmatch(text):
        return None
    if not layout:
        raise InputError("give a layout, or spell the key out, as in DataKey::Order(7u64)")
    arguments = [part.strip() for part in written[2].split(",")] if written[2] else []
    return choose("key", written[1], layout.keys).shape, arguments


def _spelled_out(text: str) -> tuple[Shape, list[str]]:
    """`DataKey::Order(7u64)`, as a layout spells a key."""
    if re.search(r"[(,] *-?\d+(?:\.\.=?\d+)? *[,)]", text):
        raise InputError("give each number its type, as in 7u32 or 1..=50u64")
    parts = list(OPEN_PART.finditer(text))
    shape = Types({}).shape(OPEN_PART.sub(lambda part: part[4] or "Address", text))
    return shape, [re.sub(r"_?[ui]\d+$", "", part[0]) for part in parts]


def _values(type_: types.Type, text: str) -> Sequence[Any]:
    if isinstance(type_, types.IntEnum):
        choose(f"variant of {type_}", text, type_.numbers)
        return [text]
    if isinstance(type_, types.Enum):
        choose(
            f"variant of {type_}", text, {v: v for v, held in type_.variants.items() if not held}
        )
        return [text]
    if not isinstance(type_, types.Scalar):
        raise InputError(f"a {type_} cannot be written here; from Python, pass the key's SCVal")
    match type_.tag:
        case Tag.ADDRESS:
            return [address(text)]
        case Tag.STRING:
            return [text.strip('"')]
        case Tag.SYMBOL:
            return [symbol(text.strip('"'))]
        case Tag.BYTES:
            return [type_.decode((Tag.BYTES, bytes.fromhex(text.removeprefix("0x"))), 0)]
        case Tag.BOOL:
            return [choose("bool", text, {"true": True, "false": False})]
    if span := re.fullmatch(RANGE, text):
        return range(int(span[1]), int(span[3]) + bool(span[2]))[: MAX_KEYS + 1]
    if not re.fullmatch(r"-?\d{1,78}", text):
        raise InputError(f"write a {type_} as a number or a range such as 1..=50, not {text!r}")
    return [int(text)]
