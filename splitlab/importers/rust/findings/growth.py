"""What callers can add to without a cap, and the loops that then outgrow a transaction."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from splitlab.importers.rust.effects import Bound, Loop, Transfer
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.usage import Usage, Use, calls_of
from splitlab.importers.rust.values import CLOCK, ITEM, LENGTH, Access, Source, Sources
from splitlab.layout.types import VecOf, collection_at, is_choice

Path = tuple[str, ...]


class Growth(NamedTuple):
    """The uses that add to something with no cap."""

    by_anyone: list[Use]
    by_few: list[Use]  # only those in charge make the call, or what it adds is on another list

    @property
    def uses(self) -> list[Use]:
        return self.by_anyone or self.by_few

    @property
    def severity(self) -> str:
        return "warning" if self.by_anyone else "info"


def unbounded(usage: Usage) -> Iterator[dict[str, Any]]:
    growing: dict[Family, dict[Path, Growth]] = {}
    for family in usage.names:
        collections = _growth(usage, family, _additions(usage, family))
        growing[family] = collections | _growth(usage, family, _increments(usage, family))
        for path, growth in collections.items():
            part = ".".join((usage.names[family], *path)).replace(f".{ITEM}", ITEM)
            yield _grows(usage, family, growth, f"an item to {part}", path)
        for growth in _growth(usage, family, _new_instance_keys(usage, family)).values():
            yield _grows(usage, family, growth, f"another {family.key} to the instance", None)
    for call in usage.callers.calls.values():
        yield from _loops(usage, call, growing)


def _grows(
    usage: Usage, family: Family, growth: Growth, what: str, path: Path | None
) -> dict[str, Any]:
    limit = "no cap" if growth.by_anyone else "no cap, though not just anyone can add to it"
    return usage.finding(
        "unbounded-growth",
        family,
        growth.uses[0].access.place,
        f"Each call of {calls_of(growth.uses)} can add {what}, with {limit}.",
        severity=growth.severity,
        **({} if path is None else {"collection": list(path)}),
    )


def _growth(
    usage: Usage, family: Family, additions: Iterator[tuple[Use, Sources]]
) -> dict[Path, Growth]:
    """Each addition comes with what makes its item a new one, if it must be new to count."""
    found: dict[Path, Growth] = defaultdict(lambda: Growth([], []))
    for use, identity in additions:
        call = use.call
        if call.name in usage.callers.initialisers or _is_capped(usage, family, use):
            continue
        is_listed = bool(identity) and all(_is_listed(usage, call, s) for s in identity)
        is_few = is_listed or call.name in usage.callers.restricted
        found[use.access.path][is_few].append(use)
    return dict(found)


def _additions(usage: Usage, family: Family) -> Iterator[tuple[Use, Sources]]:
    type_ = usage.layout.keys[usage.names[family]].type
    for use in usage.uses(family, "append", "insert"):
        path, item = use.access.path, use.access.value
        collection = collection_at(type_, path)
        if not (item and usage.does(use.call, family, "write") and (collection or ITEM in path)):
            continue
        distinct = collection and (
            collection.item if isinstance(collection, VecOf) else collection.key
        )
        if distinct and is_choice(distinct):
            continue
        if use.access.operation == "append":
            yield use, item.sources if distinct and distinct.name == "Address" else ()
        elif identity := _fresh(usage, use.call, item.sources):
            yield use, identity


def _increments(usage: Usage, family: Family) -> Iterator[tuple[Use, Sources]]:
    return (
        (use, ()) for use in usage.uses(family, "count") if usage.does(use.call, family, "write")
    )


def _new_instance_keys(usage: Usage, family: Family) -> Iterator[tuple[Use, Sources]]:
    arguments = usage.layout.keys[usage.names[family]].shape.arguments
    if family.tier != "instance" or all(is_choice(argument.type) for argument in arguments):
        return
    for use in usage.uses(family, "write"):
        sources = tuple(source for part in use.key.arguments for source in part.sources)
        is_update = family in usage.known(use.context.facts, "found")
        if not is_update and (identity := _fresh(usage, use.call, sources)):
            yield use, identity


def _fresh(usage: Usage, call: EntryPoint, sources: Sources) -> Sources:
    """Those that can make a key differ from every earlier one."""
    counted = _counted(call)
    return tuple(s for s in sources if s.is_parameter or s == CLOCK or s in counted)


def _counted(call: EntryPoint) -> set[Source]:
    """The stored numbers that the call adds one to, and the lengths of the lists it adds to."""
    return {
        Source(access.slot, access.path + (LENGTH,) * (access.operation != "count"))
        for access in call.all(Access)
        if access.operation in ("count", "append", "insert")
    }


def _is_listed(usage: Usage, call: EntryPoint, source: Source) -> bool:
    """Whether it must already be in a key that the call leaves alone, which bounds this one."""
    lists = usage.callers.vetted_by(call, source) if source.is_parameter else ()
    return any(not usage.does(call, each, "write") for each in lists)


def _is_capped(usage: Usage, family: Family, use: Use) -> bool:
    """The call tests a count that it raises, or takes an item out for the one it puts in."""
    trims = (u for u in usage.uses(family, "shrink") if u.call is use.call)
    if any(each.access.path == use.access.path for each in trims):
        return True
    for bound in use.call.all(Bound):
        if bound.bounded in _counted(use.call):
            holders = usage.callers.families(bound.bounded.root)
            # A count that each user has for themselves does not cap what they all share.
            is_shared = family.tier == "instance" or not family.key.arguments
            if family in holders or not (is_shared and any(f.key.arguments for f in holders)):
                return True
    return False


def _loops(
    usage: Usage, call: EntryPoint, growing: dict[Family, dict[Path, Growth]]
) -> Iterator[dict[str, Any]]:
    inside: dict[Loop, list[Access | Transfer]] = defaultdict(list)
    for effect, context in call.effects.items():
        for loop in context.loops if isinstance(effect, Access | Transfer) else ():
            inside[loop].append(effect)  # type: ignore[arg-type]
    bounded = {
        bound.bounded.root for bound in call.all(Bound) if bound.bounded.path[-1:] == (LENGTH,)
    }
    for loop in sorted(inside, key=lambda loop: loop.place):
        each_round = _each_round(usage, loop, inside[loop])
        if not each_round or any(source.is_parameter for source in loop.over):
            continue
        for source in loop.over:
            path = tuple(step for step in source.path if step != LENGTH)
            for family in usage.callers.families(source.root):
                if (growth := growing[family].get(path)) and source.root not in bounded:
                    part = ".".join((usage.names[family], *path))
                    yield usage.finding(
                        "unbounded-loop",
                        family,
                        loop.place,
                        f"{call.name} loops over all of {part}, which {calls_of(growth.uses)} can"
                        " add to with no cap.",
                        severity=growth.severity,
                        each_round=each_round,
                    )


def _each_round(usage: Usage, loop: Loop, effects: list[Access | Transfer]) -> dict[str, int]:
    """How many keys give a round an entry of its own, and whether it moves a token."""
    own = [
        access
        for access in effects
        if isinstance(access, Access) and access.key and loop.item in access.key.sources
        if access.tier != "instance"
    ]
    written = {access.slot for access in own if access.operation in ("write", "remove")}
    counts = {
        "reads": len({access.slot for access in own} - written),
        "writes": len(written),
        "transfers": int(any(isinstance(effect, Transfer) for effect in effects)),
    }
    return {name: count for name, count in counts.items() if count}
