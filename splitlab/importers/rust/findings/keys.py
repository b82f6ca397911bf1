"""Keys that are used in two ways: in two tiers, with two types, or through two enums."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.survey import CallAccess, Survey, calls_of
from splitlab.importers.rust.values import Access, Compound

MIGRATION = re.compile("migrat|upgrade|legacy")  # such a call looks for what older code wrote


def never_written(survey: Survey) -> Iterator[dict[str, Any]]:
    for family, name in survey.names.items():
        if family.accesses("write") or not survey.is_certain(family):
            continue
        uses = list(filter(_is_current, survey.uses(family, "read", "remove")))
        if other := written_elsewhere(survey, family):
            if lost := [use for use in uses if not _tries_both(survey, use, family, other)]:
                verb = "removed from" if lost[0].access.operation == "remove" else "read from"
                yield survey.finding(
                    "wrong-tier",
                    other,
                    lost[0].access.place,
                    f"{survey.names[other]} is {verb} {family.tier} storage in {calls_of(lost)},"
                    f" but is only written to {other.tier} storage ({other.place}), so it is never"
                    " found.",
                )
        elif needing := [u for u in uses if survey.knows(u.call.facts, "found", family)]:
            yield survey.finding(
                "never-written",
                family,
                needing[0].access.place,
                f"Nothing writes {name}, and without it every call of {calls_of(needing)} fails.",
            )


def never_read(survey: Survey) -> Iterator[dict[str, Any]]:
    """A key that is written to two tiers, and read from only one of them."""
    for family in survey.names:
        other = written_elsewhere(survey, family)
        if not (other and survey.uses(other, "read")) or family.accesses("read"):
            continue
        writes = filter(_is_current, survey.uses(family, "write"))
        if lost := [use for use in writes if not survey.does(use.call, other, "write", "remove")]:
            yield survey.finding(
                "wrong-tier",
                other,
                lost[0].access.place,
                f"{survey.names[other]} is written to {family.tier} storage in {calls_of(lost)},"
                f" but is only read from {other.tier} storage, so that write has no effect.",
            )


def written_elsewhere(survey: Survey, family: Family) -> Family | None:
    """The same key in another tier, if a call writes it there."""
    return next((f for f in survey.keys.in_other_tiers(family) if survey.uses(f, "write")), None)


def _tries_both(survey: Survey, use: CallAccess, family: Family, other: Family) -> bool:
    """As code does that has moved a key, and still looks for it where it used to be."""
    if use.access.operation == "remove":
        return survey.does(use.call, other, "remove", "write")
    is_required = survey.knows(use.call.facts, "found", family)
    return not is_required and (
        survey.does(use.call, other, "read") or survey.does(use.call, family, "remove")
    )


def two_types(survey: Survey) -> Iterator[dict[str, Any]]:
    for family, name in survey.names.items():
        used = {u.access for u in survey.uses(family, "read", "write") if _is_current(u)}
        types = {
            type_: accesses
            for type_, all_accesses in survey.keys.value_types(family).items()
            if (accesses := [access for access in all_accesses if access in used])
        }
        writes = [(t, a) for t in types for a in types[t] if a.operation == "write"]
        if len(types) < 2 or not writes or not _is_one_key(family):
            continue
        written, write = writes[0]
        other = next((t for t in types if not survey.keys.are_stored_alike(t, written)), None)
        if other is None:
            continue
        clash = max(types[other], key=lambda access: access.operation == "write")
        verb = "written" if clash.operation == "write" else "read"
        yield survey.finding(
            "key-collision",
            family,
            clash.place,
            f"{name} is {verb} as {other} here, and written as {written} at {write.place}. Reading"
            " one as the other traps.",
            # A reserved id, such as u64::MAX, may hold a count beside the items.
            severity="error" if _numbers(write) == _numbers(clash) else "info",
        )


def _numbers(access: Access) -> set[int]:
    """The constant ids among the arguments of its key."""
    keys = (form for form in access.key.forms if isinstance(form, Compound)) if access.key else ()
    return {item.number for key in keys for item in key.items if item.number is not None}


def _is_current(use: CallAccess) -> bool:
    return not MIGRATION.search(use.call.name)


def _is_one_key(family: Family) -> bool:
    """Not a family whose arguments choose between settings, each of which may have its own type."""
    is_narrowed = any(use.key != family.key for use in family.uses)
    return not (family.key.is_argument or is_narrowed)


def two_enums(survey: Survey) -> Iterator[dict[str, Any]]:
    """An enum that only reads is taken for a deliberate copy of the one that writes."""
    for family in survey.names:
        writers = {use.key.enum: use for use in survey.uses(family, "write")}
        if len(writers) > 1:
            first, second, *_ = writers.values()
            yield survey.finding(
                "key-collision",
                family,
                second.access.place,
                f"{second.key} here and {first.key} at {first.access.place} are one entry,"
                " since an enum's name is not stored. Each overwrites the other.",
            )


def muxed_addresses(survey: Survey) -> Iterator[dict[str, Any]]:
    for family, name in survey.names.items():
        for use in survey.uses(family, "write", "read"):
            if any(argument.type == "MuxedAddress" for argument in use.key.arguments):
                yield survey.finding(
                    "key-traps",
                    family,
                    use.access.place,
                    f"The key of {name} holds a MuxedAddress, so {use.call.name} traps whenever it"
                    " is given a multiplexed (M...) address.",
                )


def left_behind(survey: Survey) -> Iterator[dict[str, Any]]:
    """Companions are keys whose arguments have the same names and types, and are not just users."""
    companions = defaultdict(list)
    for family in survey.names:
        arguments = tuple((part.label, part.stored) for part in family.key.arguments)
        if any(label and type_ != "Address" for label, type_ in arguments):
            companions[arguments].append(family)
    for families in companions.values():
        removals = [
            (family, use)
            for family in families
            for use in survey.uses(family, "remove")
            if family.tier != "temporary" and not survey.does(use.call, family, "write")
        ]
        for kept in families:
            if kept.tier != "temporary" and not survey.uses(kept, "remove"):
                yield from _left_behind(survey, kept, removals)


def _left_behind(
    survey: Survey, kept: Family, removals: list[tuple[Family, CallAccess]]
) -> Iterator[dict[str, Any]]:
    """A name as vague as `id` is taken to mean the same thing only if a call uses both keys."""
    is_vague = all(part.label in ("id", "key", "index") for part in kept.key.arguments)
    writers = {use.call.name for use in survey.uses(kept, "write")}
    if any(use.call.name in writers for _, use in removals):
        return  # it is updated instead
    for deleted, use in removals:
        if not is_vague or writers.intersection(deleted.calls("read", "write")):
            evidence = f"{use.call.name} removes {deleted.key}, but nothing removes {kept.key}."
            yield survey.finding("left-behind", kept, use.access.place, evidence, severity="info")
