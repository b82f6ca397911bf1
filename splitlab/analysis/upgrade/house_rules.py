"""A team's own rules for changing its keys. Breaking one need not break anything."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from splitlab.layout.compare import KeyChange
from splitlab.layout.layout import Layout


def house_rules(
    old: Layout, new: Layout, changes: Sequence[KeyChange]
) -> Iterator[tuple[str, bool, str]]:
    """Each rule, whether it is kept, and why. The old layout's rules apply if it has any."""
    rules = old.file.house_rules or new.file.house_rules
    if not rules:
        return
    displaced = _first_displaced(old, new)
    position, how = displaced or (len(old.keys), "")
    if rules.append_only:
        yield "append only", not displaced, how or "Every old key keeps its position"
    if rules.frozen_keys:
        kept = not displaced or position >= rules.frozen_keys
        name = f"variants 0 to {rules.frozen_keys - 1} frozen"
        yield name, kept, "None of them is moved, renamed or removed" if kept else how
    if rules.bump_version:
        before, after = old.file.version, new.file.version
        versions = f"the version goes from {before} to {after}"
        if before == after:
            versions = "no version is given" if after is None else f"the version stays {after}"
        if all(
            each.difference.place == "TTL" or each.difference.strict == "unknown"
            for each in changes
        ):
            yield "version bump", True, "No key or type is known to change"
        else:
            yield "version bump", (after or 0) > (before or 0), f"Storage changes, and {versions}"


def _first_displaced(old: Layout, new: Layout) -> tuple[int, str] | None:
    for position, (before, after) in enumerate(zip_longest(old.keys, new.keys)):
        if before is not None and before != after:
            return (
                position,
                f"Position {position} held {before}, and now holds {after or 'nothing'}",
            )
    return None
