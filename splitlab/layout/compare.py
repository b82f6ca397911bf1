"""What new code makes of entries that old code wrote. Keys match as stored, not by name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

from splitlab.layout.compare_types import Difference, Effect, reordered, type_differences
from splitlab.layout.layout import Key, Layout
from splitlab.layout.shapes import Part
from splitlab.layout.types import Type


class Change(NamedTuple):
    old: Key | None
    new: Key | None  # where the old entries belong now
    difference: Difference

    @property
    def name(self) -> str:
        return self.old.name if self.old else self.new.name if self.new else ""


def changes(old: Layout, new: Layout) -> list[Change]:
    """Every change, in the old layout's order and then the additions."""
    alike = defaultdict(list)
    for before, after in overlapping(old.keys.values(), new.keys.values()):
        alike[before.name].append(after)
    readers = {name: _readers(key, old, new, alike[name]) for name, key in old.keys.items()}
    added = dict(new.keys)
    for name in (*old.keys, *(key.name for keys in readers.values() for key in keys)):
        added.pop(name, None)
    by_signature = sorted(added.values(), key=_signature)
    unclaimed = {each: iter(list(keys)) for each, keys in groupby(by_signature, _signature)}
    found: list[Change] = []
    for name, key in old.keys.items():
        for reader in readers[name]:
            found += (Change(key, reader, each) for each in _read_by(key, reader, old, new))
        if not readers[name] or (name in new.keys and new.keys[name] not in readers[name]):
            guesses = chain(alike[name], unclaimed.get(_signature(key), ()))
            renamed = (added.pop(guess.name) for guess in guesses if guess.name in added)
            heir = new.keys.get(name) or next(renamed, None)
            found.append(Change(key, heir, _orphaned(key, heir)))
    for key in added.values():
        found.append(Change(None, key, _always("key", "safe", f"{key.shape} is added")))
    if reordered(list(old.keys), list(new.keys)):
        sentence = "The keys are declared in another order, which is never stored"
        found.append(Change(None, None, _always("order", "safe", sentence)))
    return found


def overlapping(ones: Iterable[Key], others: Iterable[Key]) -> list[tuple[Key, Key]]:
    """Pairs that can encode alike, in any tier. Only keys that start alike are compared."""
    by_start, by_partial_start = defaultdict(list), defaultdict(list)
    for other in others:
        start = _constant_start(other.shape.root)
        by_start[start].append(other)
        for length in range(len(start) + 1):
            by_partial_start[start[:length]].append(other)
    pairs = []
    for one in ones:
        start = _constant_start(one.shape.root)
        shorter = (other for length in range(len(start)) for other in by_start[start[:length]])
        candidates = (*by_partial_start[start], *shorter)
        pairs += [(one, other) for other in candidates if one.shape.overlaps(other.shape)]
    return pairs


def _constant_start(root: Part) -> tuple[object, ...]:
    """What every key of the family begins with: Vec lengths and constants, up to an argument."""
    start: list[object] = []
    pending = [root]
    while pending and not isinstance(part := pending.pop(), Type):
        start.append(len(part) if isinstance(part, list) else part)
        pending += reversed(part) if isinstance(part, list) else ()
    return tuple(start)


def _readers(key: Key, old: Layout, new: Layout, alike: list[Key]) -> list[Key]:
    """The new keys that look where this one's entries are."""
    namesake, readers = new.keys.get(key.name), [each for each in alike if each.tier == key.tier]
    if namesake and namesake.tier == key.tier and _frame(namesake) == _frame(key):
        return [namesake, *(each for each in readers if each.name not in old.keys)]
    return readers


def _frame(key: Key) -> object:
    """A key's constants, with its arguments blanked out."""

    def blanked(part: Part) -> object:
        if isinstance(part, list):
            return [blanked(each) for each in part]
        return None if isinstance(part, Type) else part

    return blanked(key.shape.root)


def _signature(key: Key) -> tuple[str, ...]:
    return key.tier, key.type.name, *(argument.type.name for argument in key.shape.arguments)


def _read_by(key: Key, reader: Key, old: Layout, new: Layout) -> Iterator[Difference]:
    if reader.name != key.name:
        if key.name in new.keys or reader.name in old.keys:
            yield _always("key", "silent", f"Its entries are now read as {reader.name}")
        else:
            yield _always("key", "safe", f"It is now called {reader.name}, and stored as before")
    yield from _argument_differences(key, reader)
    yield from type_differences(key.type, reader.type, "value")
    if old.policy(key) != new.policy(reader):
        yield _always("TTL", "safe", "Its TTL policy changes; entries keep the TTL that they have")


def _argument_differences(key: Key, reader: Key) -> Iterator[Difference]:
    before, after = key.shape.arguments, reader.shape.arguments
    if _frame(key) != _frame(reader):
        if len(after) < len(before):
            yield _always("key", "orphaning", f"{reader.shape} reaches only some of {key.shape}")
        return
    for position, (one, other) in enumerate(zip(before, after, strict=True), 1):
        yield from type_differences(one.type, other.type, f"argument {position}", in_key=True)
    names = [[argument.name for argument in arguments] for arguments in (before, after)]
    same_types = _signature(key)[2:] == _signature(reader)[2:]
    if same_types and all(names[0]) and names[0] != names[1] and set(names[0]) == set(names[1]):
        yield _always("key", "silent", f"Its arguments swap places, as {reader.shape}")


def _orphaned(key: Key, heir: Key | None) -> Difference:
    if heir is None:
        return _always("key", "orphaning", f"{key.shape} is removed, and its entries stay behind")
    if heir.tier != key.tier:
        what = f"It moves from {key.tier} to {heir.tier} storage"
        return _always("tier", "orphaning", f"{what}, where its entries read as absent")
    verb = "becomes" if heir.name == key.name else "is removed, or renamed to"
    return _always("key", "orphaning", f"{key.shape} {verb} {heir.shape}, which reads as absent")


def _always(place: str, effect: Effect, sentence: str) -> Difference:
    return Difference(place, effect, effect, sentence, in_key=place != "TTL")
