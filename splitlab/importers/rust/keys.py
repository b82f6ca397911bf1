"""Each family's table in the layout: its name, value type, purpose, and what is assumed."""

import re
from collections import Counter, defaultdict
from typing import Any

from splitlab.importers.rust.families import Family, Part
from splitlab.importers.rust.names import Names, Variant
from splitlab.importers.rust.policies import key_policy
from splitlab.importers.rust.spelling import Spelling
from splitlab.importers.rust.values import (
    ENTRY_OPERATIONS,
    Access,
    Hole,
    argument,
    is_complete,
    name_of,
)
from splitlab.layout.layout import NEVER, RESERVED
from splitlab.protocol.ttl import TIERS


class KeyTables:
    def __init__(
        self, families: list[Family], names: Names, spelling: Spelling, exported: set[str]
    ) -> None:
        self._names, self._spelling, self._exported = names, spelling, exported
        self._tiers: dict[Part, list[Family]] = defaultdict(list)
        for family in families:
            self._tiers[family.key].append(family)
        self.mentioned: list[str] = []  # the named types that the tables mention
        self.families = _named(sorted(families, key=self._order))
        self.tables = {name: self._table(family) for name, family in self.families.items()}

    def unused(self) -> list[str]:
        """A sentence for each key enum with variants that no storage call uses."""
        used = {v for f in self.families.values() for v in self._variants(f.key)}
        enums = dict.fromkeys(v.enum for f in self.families.values() for v in self._variants(f.key))
        sentences = []
        for enum in enums:
            if names := [n for n, each in self._names.variants(enum).items() if each not in used]:
                message = f"no use in storage was found for {enum.name}'s {', '.join(names)}."
                sentences.append(f"{enum.place}: {message}")
        return sentences

    def in_other_tiers(self, family: Family) -> list[Family]:
        return [other for other in self._tiers[family.key] if other is not family]

    def are_stored_alike(self, one: str, other: str) -> bool:
        return self._spelling.as_stored(one) == self._spelling.as_stored(other)

    def value_types(self, family: Family) -> dict[str, list[Access]]:
        """The types that it is certainly read or written as. `Some(x)` is stored as `x` is."""
        types = defaultdict(list)
        for access in family.accesses("write", "read"):
            type_ = access.value.type if access.value else Hole()
            doubts: list[str] = []
            spelled = self._spelling.spell(
                argument(type_, 0) if name_of(type_) == "Option" else type_, doubts, []
            )
            if not doubts:
                types[spelled].append(access)
        return types

    def _variants(self, key: Part) -> list[Variant]:
        found = ((part.enum, (part.items or (part,))[0].label) for part in key.walk() if part.enum)
        return [v for enum, name in found if (v := self._names.variants(enum).get(name))]

    def _order(self, family: Family) -> tuple[Any, ...]:
        """In the enum's order, so that `diff` can see a reordering. The tier in use comes first."""
        declared = [
            (variant.enum.place, variant.enum.name, variant.position)
            for variant in self._variants(family.key)
        ]
        by_text = "" if declared else str(family.key)
        writes, is_read = len(family.accesses("write")), bool(family.accesses("read"))
        return not declared, declared, by_text, not (writes and is_read), -writes, family.tier

    def _table(self, family: Family) -> dict[str, Any]:
        key, place = family.key, family.place
        doubts = [f"{doubt} ({place})" for part in key.walk() for doubt in part.doubts]
        mentioned = [name for part in key.walk() for name in part.mentioned]
        table: dict[str, Any] = {"key": str(key), "type": self._type(family, doubts, mentioned)}
        table["tier"] = family.tier
        if variants := self._variants(key):
            sentence = re.split(r"(?<=\.)\s|\n\s*\n", variants[-1].doc.strip())[0]
            sentence = "".join(each if each.isprintable() else " " for each in sentence).strip()
            table |= {"purpose": " ".join(sentence.split())} if sentence else {}
        doubts += self._spelling.doubts(mentioned)
        guessed = ["needed", "role", *["type"] * bool(doubts and family.accesses("write"))]
        doubts += (
            f"it is also used as {other} ({accesses[0].place})"
            for other, accesses in self.value_types(family).items()
            if table["type"] not in (other, f"Option<{other}>")
        )
        self.mentioned += mentioned
        doubts += (
            f"the same key is used in {other.tier} storage too ({other.place})"
            for other in self.in_other_tiers(family)
        )
        if self._exported.isdisjoint(family.calls("write")):
            does = "write" if family.accesses("write") else "use"
            doubts.append(f"no exported call was seen to write it (first {does} at {place})")
        ttl_doubts: list[str] = []
        policy = key_policy(family, ttl_doubts)
        doubts += ttl_doubts
        if family.tier == "temporary":
            table |= _lifetime(family, table["type"], policy, doubts)
        table |= {"ttl": policy} if policy else {}
        if doubts:
            sentence = "; ".join(dict.fromkeys(doubts))
            table["assumed"] = f"{sentence}."
        table["guessed"] = guessed + ["ttl"] * bool(ttl_doubts)
        operations = family.accesses(*ENTRY_OPERATIONS)
        places = sorted({(access.place, access.operation) for access in operations})
        table["places"] = [f"{operation} {place}" for place, operation in places]
        return table

    def _type(self, family: Family, doubts: list[str], mentioned: list[str]) -> str:
        """The type of the value that is written, or failing that, of the value that is read."""

        def certainty(access: Access) -> tuple[bool, bool, bool]:
            type_ = access.value.type  # type: ignore[union-attr]
            return (
                is_complete(type_),
                name_of(type_) not in ("", "Val"),
                access.operation == "write",
            )

        typed = [access for access in family.accesses("write", "read") if access.value]
        if not typed:
            doubts.append(f"its value is never used, and is taken to be a bool ({family.place})")
            return "bool"
        best = max(typed, key=certainty)
        own: list[str] = []
        spelled = self._spelling.spell(best.value.type, own, mentioned)  # type: ignore[union-attr]
        doubts += (f"{doubt} ({best.place})" for doubt in own)
        return spelled


def _lifetime(
    family: Family, type_: str, policy: dict[str, Any] | None, doubts: list[str]
) -> dict[str, Any]:
    """Source cannot say how long a temporary entry matters, so this guesses from its use."""
    writers, place = set(family.calls("write")), family.place
    last = {call: a for call, a, _ in family.uses if a.operation in ("write", "remove")}
    if writers and all(_releases(last[call]) for call in writers) and not policy:
        doubts.append(f"every call that sets it clears it, so it is taken for a lock ({place})")
        return {"needed": "one call"}
    is_guard = type_ in ("bool", "()") and writers and writers <= set(family.calls("read"))
    if is_guard:
        doubts.append(f"it is a flag tested before it is set, so it is taken for a guard ({place})")
    role = {"role": "guard"} if is_guard else {}
    if policy and policy.get("adaptive"):
        doubts.append(f"it is taken to be needed only while that TTL is sure to last ({place})")
        return role | {"needed": f"{policy['threshold']} ledgers"}
    doubts.append(f"it is taken to be needed forever, until `needed` says otherwise ({place})")
    return role


def _releases(access: Access) -> bool:
    return access.value is None or access.value.number is False


def _named(families: list[Family]) -> dict[str, Family]:
    """Name each after its constants. On a clash, add the enum's name, the tier or a number."""
    keys = Counter(_plain_name(key) for key in dict.fromkeys(family.key for family in families))
    named: dict[str, Family] = {}
    for family in families:
        name = _plain_name(family.key)
        if name in (*RESERVED, *TIERS, NEVER) or keys[name] > 1:
            name = f"{family.key.type or 'Key'}.{name}" if not family.key.is_argument else name
        if name in named and named[name].key == family.key:
            name += f"_{family.tier}"
        stem, number = name, 1
        while name in named or name in RESERVED:
            number += 1
            name = f"{stem}_{number}"
        named[name] = family
    return named


def _plain_name(key: Part) -> str:
    constants = [part.label for part in key.walk() if part.stored and not part.is_argument]
    types = (word for part in key.arguments for word in re.findall(r"\w+", part.stored))
    return ".".join(constants) or "_".join(types) or "Unit"
