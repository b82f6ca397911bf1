"""Values as short text, with times as dates and money in its asset, and how two values differ."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from splitlab.layout.types import VAL
from splitlab.layout.values import Address, Tag, Val, Vec, describe
from splitlab.ledger.ledger import START_TIME
from splitlab.ledger.records import Stored
from splitlab.units import SECONDS, XLM

MOST_ITEMS = 6  # of a list or map written on one line
MOST_CHARACTERS = 160
MOST_FIELDS = 60
LISTS = (Vec, tuple, list)
TIME_NAME = re.compile(
    r"(^|_)(at|time|timestamp|date|deadline|start|end|cliff|until|since|expir\w*|last|now)(_|$)"
)
MONEY_NAME = re.compile(
    r"(^|_)(amount|allowance|balance|bid|claimed|contribution|deposit|fee|fund|funded|liabilities"
    r"|paid|payment|payout|pool|price|refund|reward|stake|total)s?(_|$)"
)
TIMES = range(START_TIME - SECONDS["year"], START_TIME + 50 * SECONDS["year"])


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


class Units(NamedTuple):
    """Tells times and money from other numbers, which a contract's types do not.

    A name is never enough. A time must also fall near the run, and money must be, or change by,
    one of the `amounts` that the run transfers.
    """

    asset: str
    amounts: Container[int]

    def write(self, name: str, *numbers: int) -> list[str] | None:
        """One number, or its values before and after, in their unit if they have one."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
        if TIME_NAME.search(words) and any(number in TIMES for number in numbers):
            return [date(number) if number in TIMES else text(number) for number in numbers]
        seen = (*numbers, numbers[-1] - numbers[0])
        if MONEY_NAME.search(words) and any(abs(number) in self.amounts for number in seen):
            return [f"{exactly(number)} {self.asset}" for number in numbers]
        return None


def date(timestamp: int) -> str:
    """In UTC, to the second."""
    written = f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M:%S}"
    return written.removesuffix(":00").removesuffix(" 00:00")


def exactly(amount: int) -> str:
    """Assets have seven decimals, as XLM does."""
    whole, fraction = divmod(abs(int(amount)), XLM)
    return f"{'-' if amount < 0 else ''}{whole:,}.{fraction:07}".rstrip("0").rstrip(".")


def decoded(stored: Stored | None) -> Any:
    """As the writer's type spells it, or else by its stored shape alone."""
    if stored is None:
        return ABSENT
    return _plain(stored.val) if stored.type is VAL else stored.value


def fields(before: Any, after: Any, units: Units | None = None, name: str = "") -> list[Field]:
    """A value of very many fields lists only the changed ones, and of those only the first."""
    found = [
        Field(path, *_texts(old, new, units, label), not _same(old, new))
        for path, label, old, new in _parts("", name, before, after)
    ]
    if len(found) <= MOST_FIELDS:
        return found
    changed = [field for field in found if field.changed]
    return [*changed[:MOST_FIELDS], Field("other fields", "…", "…", len(changed) > MOST_FIELDS)]


def text(
    value: Any, units: Units | None = None, name: str = "", room: int = MOST_CHARACTERS
) -> str:
    """In about `room` characters. Items are left out whole, so that no number is ever cut."""
    match value:
        case bool():
            return str(value).lower()
        case int() if units and (written := units.write(name, value)):
            return written[0]
        case int():
            return f"{value:_}" if abs(value) >= 10_000 else str(value)
        case Address():
            return value.name
        case bytes():
            return f"0x{value[: room // 2].hex()}" + _length(value, room // 2, "B")
        case str():
            start = value[:room] if value.isidentifier() else json.dumps(value[:room])
            return start + _length(value, room, "characters")
        case Mapping():
            pairs = (
                f"{text(key)}: {text(item, units, _label(key, name), room)}"
                for key, item in value.items()
            )
            return f"{{{_joined(pairs, len(value), room)}}}"
        case Vec() | tuple() | list():
            items = (text(item, units, name, room) for item in value)
            return f"[{_joined(items, len(value), room)}]"
    return repr(value)


def fitting(items: Iterable[str], room: int) -> list[str]:
    """As many of the first items as fit in that many characters, and at least one."""
    kept: list[str] = []
    for item in items:
        room -= len(item) + 2
        if kept and room < 0:
            break
        kept.append(item)
    return kept


def _length(value: str | bytes, shown: int, unit: str) -> str:
    return f"… ({len(value):,} {unit})" if len(value) > shown else ""


def _joined(items: Iterator[str], count: int, room: int) -> str:
    shown = fitting(islice(items, MOST_ITEMS), room)
    return ", ".join(shown) + (f", … {count:,} in all" if count > len(shown) else "")


def _label(key: Any, outer: str) -> str:
    """A struct's field has a name of its own, and an item of a map has the map's."""
    return key if isinstance(key, str) else outer


def _texts(before: Any, after: Any, units: Units | None, name: str) -> tuple[str, str]:
    are_numbers = type(before) is type(after) is int
    if units and are_numbers and (written := units.write(name, before, after)):
        return written[0], written[1]
    return text(before, units, name), text(after, units, name)


def _parts(path: str, name: str, before: Any, after: Any) -> Iterator[tuple[str, str, Any, Any]]:
    """Each field's path and name, with its two values."""
    present = [value for value in (before, after) if value is not ABSENT and value is not None]
    if all(isinstance(value, Mapping) for value in present) and any(present):
        old, new = (value if isinstance(value, Mapping) else {} for value in (before, after))
        keys = list({**old, **new})
        if len(keys) > MOST_FIELDS:
            yield path, name, before, after
            keys = [key for key in keys if old.get(key, ABSENT) != new.get(key, ABSENT)]
        for key in keys:
            inner = f"{path}.{text(key)}" if path else text(key)
            yield from _parts(inner, _label(key, name), old.get(key, ABSENT), new.get(key, ABSENT))
        return
    yield path, name, before, after
    if all(isinstance(value, LISTS) for value in present) and not _same(before, after):
        lists = [list(value) if isinstance(value, LISTS) else [] for value in (before, after)]
        if any(items[MOST_ITEMS:] or isinstance(items[0], Mapping) for items in lists if items):
            for index, *items in _changed_items(*lists):
                yield from _parts(f"{path}[{index}]", name, *items)


def _same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, LISTS) and isinstance(other, LISTS):
        return list(one) == list(other)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _changed_items(before: list[Any], after: list[Any]) -> Iterator[tuple[int, Any, Any]]:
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
            yield index, old, new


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
