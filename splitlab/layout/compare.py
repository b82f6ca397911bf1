"""How new code reads the entries that old code wrote. Keys are matched by their encoding."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple

from splitlab.layout.compare_types import Difference, Effect, reordered, type_differences, worst
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.layout import Key, Layout
from splitlab.layout.shapes import Part
from splitlab.layout.types import Type


class KeyChange(NamedTuple):
    old: Key | None  # None for a key that is added
    new: Key | None  # the key that reads the old entries, or that should hold them now
    difference: Difference

    @property
    def name(self) -> str:
        return self.old.name if self.old else self.new.name if self.new else ""


def changes(old: Layout, new: Layout) -> list[KeyChange]:
    """Every change, in the old layout's order and then the additions."""
    index = KeyIndex(new.keys.values())
    alike = {name: index.overlapping(key) for name, key in old.keys.items()}
    readers = {name: _readers(key, old, new, alike[name]) for name, key in old.keys.items()}
    known = {*old.keys, *(reader.name for each in readers.values() for reader in each)}
    added = {name: key for name, key in new.keys.items() if name not in known}
    by_signature = groupby(sorted(added.values(), key=_signature), _signature)
    same_types = {signature: iter(list(keys)) for signature, keys in by_signature}

    found: list[KeyChange] = []
    for name, key in old.keys.items():
        for reader in readers[name]:
            found += (KeyChange(key, reader, each) for each in _read_by(key, reader, old, new))
        if not readers[name]:
            # Renames are not recorded, so an added key that looks the same is offered as one.
            candidates = chain(alike[name], same_types.get(_signature(key), ()))
            renamed = (added.pop(each.name) for each in candidates if each.name in added)
            successor = new.keys.get(name) or next(renamed, None)
            found.append(KeyChange(key, successor, _orphaned(key, successor)))
    for key in added.values():
        found.append(KeyChange(None, key, on_any_sdk("key", "safe", f"{key.shape} is added")))
    if reordered(list(old.keys), list(new.keys)):
        sentence = "The keys are declared in another order, which is never stored"
        found.append(KeyChange(None, None, on_any_sdk("order", "safe", sentence)))
    return found


def is_another_key(key: Key, reader: Key, old: Layout, new: Layout) -> bool:
    """Whether the new key that reads this one's entries is neither itself nor its new name."""
    return reader.name != key.name and (key.name in new.keys or reader.name in old.keys)


def _readers(key: Key, old: Layout, new: Layout, alike: list[Key]) -> list[Key]:
    """The new keys that look for an entry where this key's are stored."""

    def collided_before(name: str) -> bool:
        other = old.keys.get(name)
        return bool(other and other.tier == key.tier and other.shape.overlaps(key.shape))

    same_tier = [each for each in alike if each.tier == key.tier]
    others = [each for each in same_tier if not collided_before(each.name)]
    namesake = new.keys.get(key.name)
    if not namesake or namesake.tier != key.tier:
        return others
    # With the same constants it is the same key, and its arguments' types say what changed.
    is_reader = namesake in same_tier or (_frame(namesake) == _frame(key) and not others)
    return [namesake, *others] if is_reader else others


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
    is_guessed = "type" in (*key.guessed, *reader.guessed)
    in_key = list(_argument_differences(key, reader))
    in_value = type_differences(key.type, reader.type, "value")
    if is_another_key(key, reader, old, new):
        if is_guessed and _frame(key) != _frame(reader):  # only a guess makes them overlap
            yield on_any_sdk("key", "unknown", f"{reader.shape}, a guess, may reach its entries")
        else:
            yield _misread(reader, [] if is_guessed else in_value)
        return
    if reader.name != key.name:
        yield on_any_sdk("key", "safe", f"It is now called {reader.name}, and stored as before")
    if is_guessed:
        yield _guessed(key, reader)
    else:
        yield from in_key
        is_never_found = any(each.strict == "orphaning" for each in in_key) and not (
            key.shape.overlaps(reader.shape)
        )
        yield from () if is_never_found else in_value
    if old.policy(key) != new.policy(reader):
        yield on_any_sdk("TTL", "safe", "Its TTL policy changes; entries keep their current TTL")


def _misread(reader: Key, in_value: list[Difference]) -> Difference:
    """Another key gets these entries: it traps if it cannot decode them, and is wrong if it can."""
    strict = worst(["silent", *(each.strict for each in in_value)])
    lenient = worst(["silent", *(each.lenient for each in in_value)])
    traps = [each.sentence for each in in_value if each.strict == "trapping"]
    sentence = ". ".join([f"Its entries are now read as {reader.name}", *traps[:1]])
    return Difference("key", strict, lenient, sentence, in_key=True)


def _guessed(key: Key, reader: Key) -> Difference:
    before, after = (f"{each.shape} holds {each.type}" for each in (key, reader))
    seems = f"it seems that {before}" + (f", and then that {after}" if after != before else "")
    return Difference("value", "unknown", "unknown", f"Its type is guessed: {seems}")


def _argument_differences(key: Key, reader: Key) -> Iterator[Difference]:
    before, after = key.shape.arguments, reader.shape.arguments
    if _frame(key) != _frame(reader):
        if len(after) < len(before):
            yield on_any_sdk("key", "orphaning", f"{reader.shape} reaches only some of {key.shape}")
        return
    for position, (one, other) in enumerate(zip(before, after, strict=True), 1):
        yield from type_differences(one.type, other.type, f"argument {position}", in_key=True)
    names = [[argument.name for argument in arguments] for arguments in (before, after)]
    same_types = _signature(key)[2:] == _signature(reader)[2:]
    if same_types and all(names[0]) and names[0] != names[1] and set(names[0]) == set(names[1]):
        yield on_any_sdk("key", "silent", f"Its arguments swap places, as {reader.shape}")


def _orphaned(key: Key, successor: Key | None) -> Difference:
    if successor is None:
        return on_any_sdk(
            "key", "orphaning", f"{key.shape} is removed, and its entries stay behind"
        )
    if successor.tier != key.tier:
        what = f"It moves from {key.tier} to {successor.tier} storage"
        return on_any_sdk("tier", "orphaning", f"{what}, where its entries read as absent")
    verb = "becomes" if successor.name == key.name else "is removed, or renamed to"
    return on_any_sdk(
        "key", "orphaning", f"{key.shape} {verb} {successor.shape}, which reads as absent"
    )


def on_any_sdk(place: str, effect: Effect, sentence: str) -> Difference:
    return Difference(place, effect, effect, sentence, in_key=place != "TTL")
