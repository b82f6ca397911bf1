"""An upgrade carried out: the old code's entries on a ledger, decoded by the new code."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from splitlab.analysis.upgrade.absent import Calls, added_keys, harm_of_absence
from splitlab.errors import Trap
from splitlab.layout.compare import changes, is_another_key
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.layout import Key, Layout
from splitlab.ledger.env import Env
from splitlab.ledger.records import Entry

OUTCOMES = ("traps", "misread", "absent", "reads")  # worst first


def built_with(layout: Layout, sdk: int) -> Layout:
    return replace(layout, file=layout.file.model_copy(update={"sdk": sdk}))


def rehearse(env: Env, new: Layout, sdks: tuple[int, ...]) -> pd.DataFrame:
    """For each key and SDK, how many of the ledger's entries have each outcome in the new code."""
    assert env.layout
    old, store = env.layout, env.store
    stored = [e for e in store.entries if e.family.name in old.keys and store.exists(e)]
    index, reached = KeyIndex(new.keys.values()), set[str]()
    outcomes: Counter[tuple[str, int, str, str]] = Counter()
    for entry in stored:
        name = entry.family.name
        reaching = [key for key in index.matching(entry.key) if key.tier == entry.family.tier]
        reached.update(key.name for key in reaching)
        readers = [key for key in reaching if not _collided_before(key, entry, old)]
        for sdk in sdks:
            reads = (_read(entry, reader, old, new, sdk) for reader in readers)
            absent = "absent", "no new key reaches it"
            outcome = min(reads, key=lambda read: OUTCOMES.index(read[0]), default=absent)
            outcomes[name, sdk, *outcome] += 1
    for name, result, why in _missing(reached, old, new):
        outcomes.update({(name, sdk, result, why): 0 for sdk in sdks})
    rows = [(*outcome, count) for outcome, count in sorted(outcomes.items())]
    return pd.DataFrame(rows, columns=["key", "sdk", "outcome", "detail", "entries"])


def _collided_before(key: Key, entry: Entry, old: Layout) -> bool:
    """A key that already collided with the entry's own is not the upgrade's doing."""
    before = old.keys.get(key.name) if key.name != entry.family.name else None
    return bool(before and before.tier == key.tier and before.shape.matches(entry.key))


def _read(entry: Entry, reader: Key, old: Layout, new: Layout, sdk: int) -> tuple[str, str]:
    assert entry.stored
    key, val = old.keys[entry.family.name], entry.stored.val
    is_misread = is_another_key(key, reader, old, new)
    try:
        after = reader.type.decode(val, sdk)
    except Trap as trap:
        return "traps", f"as {reader.name}: {trap.detail}" if is_misread else trap.detail
    if is_misread:
        return "misread", f"as {reader.name}"
    before = key.type.decode(val, old.file.sdk)
    if isinstance(before, dict) and isinstance(after, dict):
        changed = [f"{f} = {value}" for f, value in after.items() if before.get(f, ...) != value]
        dropped = [f"{field} is dropped" for field in before if field not in after]
        return "reads", ", ".join(changed + dropped)
    return "reads", "" if before == after else f"{before} as {after}"


def _missing(reached: set[str], old: Layout, new: Layout) -> Iterator[tuple[str, str, str]]:
    """Keys that the new code counts on and that have no entry, each with an outcome and why."""
    for change in harm_of_absence(Calls(old), Calls(new), added_keys(changes(old, new))):
        key, harm = new.keys[change.name], change.difference
        if key.name not in reached:
            yield key.name, "traps" if harm.strict == "trapping" else "absent", harm.sentence
