"""The rule about keys that are one entry on the ledger."""

from collections.abc import Iterator

from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import Finding
from splitlab.layout.layout import Key, Layout, overlapping


def colliding(layout: Layout) -> list[tuple[Key, Key]]:
    """Pairs of families that can make the same key in the same tier, as (later, earlier)."""
    keys = layout.keys.values()
    position = {name: index for index, name in enumerate(layout.keys)}
    return [
        (one, other)
        for one, other in overlapping(keys, keys)
        if one.tier == other.tier and position[other.name] < position[one.name]
    ]


def key_collisions(run: Evidence) -> Iterator[Finding]:
    for later, earlier in colliding(run.layout):
        yield Finding(
            "key-collision",
            later.name,
            f"{later.shape} can encode to the same XDR as {earlier.name}, {earlier.shape}, in"
            f" {later.tier} storage, so each overwrites the other. An enum's name is not stored.",
            run.first_calls.get(earlier.name, run.first_calls.get(later.name)),
        )
