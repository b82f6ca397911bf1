"""Stored values as short text, and the fields in which two of them differ."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, Vec, describe
from splitlab.ledger.records import Stored

MOST_ITEMS = 6  # of a list or map written on one line
MOST_CHARACTERS = 160
MOST_FIELDS = 60
LISTS = (Vec, tuple, list)


class _Absent:
    """No value at all, where `None` is a stored option."""

    def __repr__(self) -> str:
        return "absent"


ABSENT: Any = _Absent()


class Field(NamedTuple):
    """A part of a value before and after a call. The path of the whole value is empty."""

    path: str
    before: str
    after: str
    changed: bool


def decoded(stored: Stored | None) -> Any:
    """As the writer's type spells it, or else by its stored shape alone."""
    if stored is None:
        return ABSENT
    return _plain(stored.val) if stored.type is VAL else stored.value


def fields(before: Any, after: Any) -> list[Field]:
    """A value of very many fields lists only the changed ones, and of those only the first."""
    found = list(_fields("", before, after))
    if len(found) <= MOST_FIELDS:
        return found
    changed = [field for field in found if field.changed]
    return [*changed[:MOST_FIELDS], Field("other fields", "…", "…", len(changed) > MOST_FIELDS)]


def text(value: Any) -> str:
    written = _text(value)
    return written if len(written) <= MOST_CHARACTERS else f"{written[:MOST_CHARACTERS]}…"


def _text(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int():
            return f"{value:_}" if abs(value) >= 10_000 else str(value)
        case Address():
            return value.name
        case bytes():
            return f"0x{value.hex()}"
        case str():
            return value if value.isidentifier() else json.dumps(value)
        case Mapping():
            return _joined((f"{text(k)}: {text(v)}" for k, v in value.items()), len(value), "{}")
        case Vec() | tuple() | list():
            return _joined(map(text, value), len(value), "[]")
    return repr(value)


def _joined(items: Iterator[str], count: int, brackets: str) -> str:
    more = f", … {count:,} in all" if count > MOST_ITEMS else ""
    return f"{brackets[0]}{', '.join(islice(items, MOST_ITEMS))}{more}{brackets[1]}"


def _fields(path: str, before: Any, after: Any) -> Iterator[Field]:
    present = [value for value in (before, after) if value is not ABSENT and value is not None]
    changed = not _same(before, after)
    if all(isinstance(value, Mapping) for value in present) and any(present):
        old, new = (value if isinstance(value, Mapping) else {} for value in (before, after))
        names = list({**old, **new})
        if len(names) > MOST_FIELDS:
            yield Field(path, text(before), text(after), changed)
            names = [name for name in names if old.get(name, ABSENT) != new.get(name, ABSENT)]
        for name in names:
            inner = f"{path}.{text(name)}" if path else text(name)
            yield from _fields(inner, old.get(name, ABSENT), new.get(name, ABSENT))
    elif changed and all(isinstance(value, LISTS) for value in present):
        yield Field(path, text(before), text(after), True)
        lists = [list(value) if isinstance(value, LISTS) else [] for value in (before, after)]
        if any(items[MOST_ITEMS:] or isinstance(items[0], Mapping) for items in lists if items):
            yield from _changed_items(path, *lists)
    else:
        yield Field(path, text(before), text(after), changed)


def _same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, LISTS) and isinstance(other, LISTS):
        return list(one) == list(other)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _changed_items(path: str, before: list[Any], after: list[Any]) -> Iterator[Field]:
    """The items between the lists' common start and common end."""
    start = next(
        (n for n, (old, new) in enumerate(zip(before, after, strict=False)) if old != new),
        min(len(before), len(after)),
    )
    before, after = before[start:], after[start:]
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    for index, (old, new) in enumerate(zip_longest(before, after, fillvalue=ABSENT), start):
        if old != new:
            yield from _fields(f"{path}[{index}]", old, new)


def _plain(val: Val) -> Any:
    tag, content = val
    match tag:
        case Tag.MAP:
            return {_name(key): _plain(value) for key, value in content}
        case Tag.VEC:
            return tuple(map(_plain, content))
        case Tag.STRING:
            return content.decode(errors="backslashreplace")
    return content


def _name(key: Val) -> Any:
    return describe(key) if key[0] in (Tag.VEC, Tag.MAP) else _plain(key)
