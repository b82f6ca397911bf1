"""What callers can add to without a cap, and the loops that then outgrow a transaction."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from splitlab.importers.rust.effects import Bound, Equality, Loop, TokenTransfer
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.survey import CallAccess, Survey, calls_of
from splitlab.importers.rust.values import CLOCK, ITEM, LENGTH, Access, Source, Sources
from splitlab.layout.types import VecOf, collection_at, is_choice
from splitlab.protocol.network import load_network

Path = tuple[str, ...]
NO_CAP = 2**31 - 1  # a test against this or more guards against overflow


class Additions(NamedTuple):
    """The uses that add to something with no cap."""

    by_anyone: list[CallAccess]
    by_few: list[CallAccess]  # only admins make the call, or what it adds is on another list

    @property
    def uses(self) -> list[CallAccess]:
        return self.by_anyone or self.by_few

    @property
    def severity(self) -> str:
        return "warning" if self.by_anyone else "info"


def unbounded(survey: Survey) -> Iterator[dict[str, Any]]:
    growing: dict[Family, dict[Path, Additions]] = {}
    for family in survey.names:
        collections = _growth(survey, family, _additions(survey, family))
        growing[family] = collections | _growth(survey, family, _increments(survey, family))
        for path, growth in sorted(collections.items()):  # a list before those in its items
            part = ".".join((survey.names[family], *path)).replace(f".{ITEM}", ITEM)
            yield _grows(survey, family, growth, f"an item to {part}", path)
        for growth in _growth(survey, family, _new_instance_keys(survey, family)).values():
            yield _grows(survey, family, growth, f"another {family.key} to the instance", None)
    for call in survey.callers.calls.values():
        yield from _loops(survey, call, growing)


def _grows(
    survey: Survey, family: Family, growth: Additions, what: str, path: Path | None
) -> dict[str, Any]:
    limit = _no_cap(survey, family, growth)
    if not growth.by_anyone:
        limit += ", though not just anyone can add to it"
    return survey.finding(
        "unbounded-growth",
        family,
        growth.uses[0].access.place,
        f"Each call of {calls_of(growth.uses)} can add {what}, with {limit}.",
        severity=growth.severity,
        **({} if path is None else {"collection": list(path)}),
    )


def _no_cap(survey: Survey, family: Family, growth: Additions) -> str:
    caps = [cap for cap in _caps(survey, family, growth.uses[0]) if cap and cap < NO_CAP]
    return f"a cap of {min(caps):,} that it cannot reach" if caps else "no cap"


def _growth(
    survey: Survey, family: Family, additions: Iterator[tuple[CallAccess, Sources]]
) -> dict[Path, Additions]:
    """Each addition comes with what makes its item a new one, if it must be new to count."""
    found: dict[Path, Additions] = defaultdict(lambda: Additions([], []))
    for use, identity in additions:
        call = use.call
        if call.name in survey.callers.initialisers or _is_capped(survey, family, use):
            continue
        is_listed = bool(identity) and all(_is_listed(survey, use, s) for s in identity)
        by_anyone, by_few = found[use.access.path]
        (by_few if is_listed or call.name in survey.callers.restricted else by_anyone).append(use)
    return dict(found)


def _additions(survey: Survey, family: Family) -> Iterator[tuple[CallAccess, Sources]]:
    type_ = survey.layout.keys[survey.names[family]].type
    for use in survey.uses(family, "append", "insert"):
        path, item = use.access.path, use.access.value
        collection = collection_at(type_, path)
        if not (item and survey.does(use.call, family, "write") and (collection or ITEM in path)):
            continue
        distinct = collection and (
            collection.item if isinstance(collection, VecOf) else collection.key
        )
        if distinct and is_choice(distinct):
            continue
        if use.access.operation == "append":
            yield use, item.sources if distinct and distinct.name == "Address" else ()
        elif identity := _fresh(survey, use.call, item.sources):
            yield use, identity


def _increments(survey: Survey, family: Family) -> Iterator[tuple[CallAccess, Sources]]:
    return (
        (use, ()) for use in survey.uses(family, "count") if survey.does(use.call, family, "write")
    )


def _new_instance_keys(survey: Survey, family: Family) -> Iterator[tuple[CallAccess, Sources]]:
    arguments = survey.layout.keys[survey.names[family]].shape.arguments
    if family.tier != "instance" or all(is_choice(argument.type) for argument in arguments):
        return
    for use in survey.uses(family, "write"):
        sources = tuple(source for part in use.key.arguments for source in part.sources)
        is_update = survey.knows(use.context.facts, "found", family)
        if not is_update and (identity := _fresh(survey, use.call, sources)):
            yield use, identity


def _fresh(survey: Survey, call: EntryPoint, sources: Sources) -> Sources:
    """Those that can make a key differ from every earlier one."""
    return tuple(s for s in sources if s.is_parameter or s == CLOCK or s in call.counted)


def _is_listed(survey: Survey, use: CallAccess, source: Source) -> bool:
    """Whether it must already be in a key or a list that the call leaves alone."""
    if not source.is_parameter:
        return False
    call = use.call
    if any(not survey.does(call, key, "write") for key in survey.callers.vetted_by(call, source)):
        return True
    grown = {Source(each.root, each.path[:-1]) for each in call.counted}
    return any(
        other.root == use.access.slot and other.path and _list_of(other) not in grown
        for test in call.limits(Equality)
        if source in test.sources
        for other in test.sources
    )


def _list_of(item: Source) -> Source:
    return Source(item.root, tuple(takewhile(ITEM.__ne__, item.path)))


def _is_capped(survey: Survey, family: Family, use: CallAccess) -> bool:
    """The call takes an item out for the one that it puts in, or has a cap that fits the entry."""
    trims = (u for u in survey.uses(family, "shrink") if u.call is use.call)
    if any(each.access.path == use.access.path for each in trims):
        return True
    if not (caps := list(_caps(survey, family, use))):
        return False
    path = None if use.access.operation == "write" else use.access.path
    entry_bytes = load_network("mainnet").contract_data_entry_size_bytes
    room = survey.layout.room(survey.names[family], path, entry_bytes)
    most = room.items if room else NO_CAP - 1
    return any(cap is None or cap <= most for cap in caps)


def _caps(survey: Survey, family: Family, use: CallAccess) -> Iterator[int | None]:
    """The limits on the counts that the call raises. None is one that is not a constant."""
    counted = use.call.counted
    is_shared = family.tier == "instance" or not family.key.arguments
    for bound in use.call.limits(Bound):
        holders = survey.callers.families(bound.bounded.root)
        # A count that each user has for themselves does not cap what they all share.
        is_per_user = family not in holders and any(each.key.arguments for each in holders)
        if bound.bounded in counted and not (is_shared and is_per_user):
            yield bound.limit


def _loops(
    survey: Survey, call: EntryPoint, growing: dict[Family, dict[Path, Additions]]
) -> Iterator[dict[str, Any]]:
    inside: dict[Loop, list[Access | TokenTransfer]] = defaultdict(list)
    for effect, context in call.effects.items():
        if isinstance(effect, Access | TokenTransfer):
            for loop in context.loops:
                inside[loop].append(effect)
    bounded = {each.bounded.root for each in call.limits(Bound) if LENGTH in each.bounded.path}
    for loop in sorted(inside, key=lambda loop: loop.place):
        each_round = _each_round(survey, loop, inside[loop])
        if not each_round or any(source.is_parameter for source in loop.over):
            continue
        for source in loop.over:
            path = tuple(step for step in source.path if step != LENGTH)
            for family in survey.callers.families(source.root):
                if (growth := growing[family].get(path)) and source.root not in bounded:
                    part = ".".join((survey.names[family], *path))
                    yield survey.finding(
                        "unbounded-loop",
                        family,
                        loop.place,
                        f"{call.name} loops over all of {part}, which {calls_of(growth.uses)} can"
                        f" add to with {_no_cap(survey, family, growth)}.",
                        severity=growth.severity,
                        each_round=each_round,
                    )


def _each_round(
    survey: Survey, loop: Loop, effects: list[Access | TokenTransfer]
) -> dict[str, int]:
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
        "transfers": int(any(isinstance(effect, TokenTransfer) for effect in effects)),
    }
    return {name: count for name, count in counts.items() if count}
