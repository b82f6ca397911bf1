"""A starting workload: what each call touches is read from the source, the rest is assumed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from splitlab.importers.rust import syntax
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.terms import ITEM
from splitlab.layout.layout import Layout
from splitlab.layout.types import MapOf, Option, Struct, Type, VecOf

ASSUMPTION = (
    "The workload is a guess. What each call touches and extends was read from the source, taking"
    " every branch and each loop once; who calls, how often and in what order were not."
)
COUNTS = {"users": 10, "items": 5}
SPREAD = {"over": "30 days"}
MONTHLY = {"wait": "30 days", "every": "30 days", "open": True}
AT_THE_END = {"wait": "330 days"}


@dataclass
class Touches:
    """The names of the keys that one entry point uses."""

    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    appends: list[tuple[str, str]] = field(default_factory=list)  # with the path to the collection
    removes: list[str] = field(default_factory=list)
    extends: list[str] = field(default_factory=list)  # and nothing else

    @property
    def stored(self) -> list[str]:
        return [*self.writes, *(name for name, _ in self.appends)]


def starting_workload(
    entry_points: list[EntryPoint], families: dict[str, Family], layout: Layout, doubts: list[str]
) -> dict[str, Any]:
    touches = _touches(families, layout, doubts)
    active = [each for each in entry_points if each.effects.accesses]
    active.sort(key=lambda each: (not each.is_initialiser, not touches[each.name].stored))
    calls: dict[str, Any] = {}
    existing: set[str] = set()
    for entry_point in active:
        touched = touches[entry_point.name]
        when = _schedule(entry_point, touched, existing, layout)
        if entry_point.is_exported:
            existing.update(touched.stored)
        else:
            when["times"] = 0
        calls[entry_point.name] = when | _phrases(touched, layout)
    used = {count for call in calls.values() for count in re.findall(r"\w+", str(call))}
    counts = {name: count for name, count in COUNTS.items() if name in used}
    return {"guessed": True, "days": 365, "counts": counts, "calls": calls}


def _touches(families: dict[str, Family], layout: Layout, doubts: list[str]) -> dict[str, Touches]:
    touches: dict[str, Touches] = defaultdict(Touches)
    for name, family in families.items():
        key = layout.keys[name]
        grown: dict[str, list[str]] = {call: [] for call in family.calls("write")}
        for call, access in family.uses:
            if access.operation != "grow" or call not in grown:
                continue
            if _is_collection(key.type, access.path):
                grown[call].append(".".join(access.path))
            else:
                part = ".".join((name, *access.path)).replace(f".{ITEM}", ITEM)
                doubts.append(f"{access.place}: {part} grows, but keeps one size in the workload.")
        for call in family.calls("read"):
            touches[call].reads.append(name)
        for call in set(family.calls("extend")) - set(family.calls("read", "write")):
            touches[call].extends.append(name)
        for call, paths in grown.items():
            touches[call].appends += ((name, path) for path in dict.fromkeys(paths))
            touches[call].writes += [] if paths else [name]
        for call in family.calls("remove"):
            if call not in grown or key.needed.ledgers == 0:
                touches[call].removes.append(name)
    return touches


def _is_collection(type_: Type, path: tuple[str, ...]) -> bool:
    """A Vec or Map that `appends` can name, which takes only structs' fields to reach."""
    if isinstance(type_, Option):
        return _is_collection(type_.some, path)
    if path and isinstance(type_, Struct) and path[0] in type_.fields:
        return _is_collection(type_.fields[path[0]], path[1:])
    return not path and isinstance(type_, VecOf | MapOf)


def _schedule(
    entry_point: EntryPoint, touched: Touches, existing: set[str], layout: Layout
) -> dict[str, Any]:
    """Calls that add something happen once, those that only update it monthly."""
    if entry_point.is_initialiser:
        return {"initialiser": True}
    changed = touched.stored + touched.removes
    signers = entry_point.effects.signers
    counts = [_counts(layout, name) for name in changed or touched.reads + touched.extends]
    each = max(counts, key=lambda found: (len(found), "items" in found), default=[])
    # A handover is signed by the new admin too.
    by_admin = signers == {True} or (True in signers and not each and not touched.appends)
    if not each and ((signers and not by_admin) or touched.appends):
        each = ["users"]
    who: dict[str, Any] = {"each": each} if each else {}
    who |= {"by": "users"} if not by_admin and (each or not signers) else {}
    if not changed and not signers and _gives_something(entry_point):
        return {"by": "users", "wait": "30 days", "view": True}
    spread = SPREAD if each else {}
    if set(touched.removes) - set(touched.stored):
        return who | AT_THE_END | spread
    is_update = not touched.appends and existing.issuperset(touched.writes)
    is_routine = len(each) == 1 or (not each and not by_admin)
    return who | (MONTHLY if is_update and is_routine else {}) | spread


def _gives_something(entry_point: EntryPoint) -> bool:
    gives = syntax.text(syntax.field(entry_point.function.node, "return_type"))
    return bool(gives) and not re.match(r"(Result\s*<\s*)?\(\s*\)", gives)


def _counts(layout: Layout, name: str) -> list[str]:
    return sorted({term.removeprefix("other ") for term in _terms(layout, name)})


def _terms(layout: Layout, name: str) -> list[str]:
    terms: list[str] = []
    for argument in layout.keys[name].shape.arguments:
        fields = argument.type.fields.values() if isinstance(argument.type, Struct) else ()
        is_user = any(each.name == "Address" for each in fields or [argument.type])
        terms.append("items" if not is_user else "other users" if "users" in terms else "users")
    return terms


def _phrases(touched: Touches, layout: Layout) -> dict[str, list[str]]:
    def key(name: str) -> str:
        terms = _terms(layout, name)
        return f"{name}({', '.join(terms)})" if terms else name

    phrases = {
        "reads": [*map(key, touched.reads)],
        "writes": [*map(key, touched.writes)],
        "appends": [".".join(filter(None, (key(name), path))) for name, path in touched.appends],
        "removes": [*map(key, touched.removes)],
        "extends": [*map(key, touched.extends)],
    }
    return {verb: listed for verb, listed in phrases.items() if listed}
