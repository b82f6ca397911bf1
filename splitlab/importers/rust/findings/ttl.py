"""Extensions that trap, and entries that are in use but are not extended."""

from collections.abc import Iterator
from typing import Any

from splitlab.importers.rust.effects import Need
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.keys import written_elsewhere
from splitlab.importers.rust.findings.usage import Usage, Use, calls_of
from splitlab.importers.rust.values import CLOCK, Access, Fact, Slot
from splitlab.protocol.network import load_network
from splitlab.units import listed


def extension_of_absent_entry(usage: Usage) -> Iterator[dict[str, Any]]:
    for family, name in usage.names.items():
        for use in usage.uses(family, "extend") if usage.is_certain(family) else ():
            if family not in usage.known(use.context.facts, "present") and (
                why := _why_absent(usage, family, use)
            ):
                other = None if family.accesses("write") else written_elsewhere(usage, family)
                yield usage.finding(
                    "extension-traps",
                    other or family,
                    use.access.place,
                    f"{use.call.name} extends {usage.names[other] if other else name} {why}."
                    " Extending an absent entry traps.",
                )


def _why_absent(usage: Usage, family: Family, use: Use) -> str:
    """Nothing, unless the source shows that the call expects to go on without the entry."""
    call, facts = use.call, use.context.facts
    if not family.accesses("write"):
        if other := written_elsewhere(usage, family):
            return f"in {family.tier} storage, but it is only written to {other.tier} storage"
        return "" if family in usage.known(call.facts, "found") else "though nothing writes it"
    if family in usage.known(facts, "missing"):
        return "after finding that it is absent"
    writers = {write.call.name for write in usage.uses(family, "write")}
    if writers == {call.name} and family not in usage.known(facts, "tested"):
        return "on a path that has not written it, and no other call writes it"
    is_needed_anyway = family in usage.callers.families(*(need.slot for need in call.all(Need)))
    if is_needed_anyway or family in usage.known(facts, "tested") or _exists(usage, family, use):
        return ""
    if usage.does(call, family, "write"):
        return "on a path that has not yet written it or tested for it"
    if usage.does(call, family, "read"):
        return "without a test, though it reads it as if it might be absent"
    if any(access.operation == "write" for access in call.all(Access)):
        return (
            f"without a test, though it exists only after {calls_of(usage.uses(family, 'write'))}"
        )
    return ""


def _exists(usage: Usage, family: Family, use: Use) -> bool:
    """Whether it is likely to have been written along with something that the call has found."""
    writers = {write.call.name: write.call for write in usage.uses(family, "write")}
    if usage.callers.initialisers & writers.keys() - {use.call.name}:
        return True
    if use.access.key and any(source.is_stored for source in use.access.key.sources):
        return True
    facts = use.context.facts
    found = {*usage.known(facts, "tested")} - {*usage.known(facts, "present")}
    found.update(usage.known(facts | use.call.facts, "found"))
    return any(
        usage.does(writer, companion, "write")
        for companion in found
        if companion.key.arguments or not family.key.arguments
        for writer in writers.values()
    )


def impossible_ttls(usage: Usage) -> Iterator[dict[str, Any]]:
    """One finding for each pair of numbers, however many keys are extended with it."""
    most, seen = load_network("mainnet").max_entry_ttl - 1, set()
    extensions: list[tuple[Family | None, Access]] = [
        *((None, access) for _, access in _instance_extensions(usage)),
        *((family, use.access) for family in usage.names for use in usage.uses(family, "extend")),
    ]
    for family, access in extensions:
        threshold, extend_to = (value.number for value in access.ttl or ())
        is_temporary = access.tier == "temporary"
        if extend_to is None or (is_temporary, threshold, extend_to) in seen:
            continue
        seen.add((is_temporary, threshold, extend_to))
        if threshold is not None and threshold > extend_to:
            evidence = f"threshold {threshold:,} is above extend_to {extend_to:,}, which traps."
            yield usage.finding("extension-traps", family, access.place, evidence)
        elif extend_to > most + (
            not is_temporary
        ):  # a persistent entry loses nothing by one ledger
            evidence = f"extend_to is {extend_to:,} ledgers."
            rule = "extension-traps" if is_temporary else "ttl-too-long"
            yield usage.finding(rule, family, access.place, evidence, extend_to=extend_to)


def instance_not_extended(usage: Usage) -> Iterator[dict[str, Any]]:
    held = [f for f in usage.names if f.tier == "instance" and usage.uses(f, "write")]
    extensions = _instance_extensions(usage)
    later = [(c, a) for c, a in extensions if c.name not in usage.callers.initialisers]
    if held and not later:
        who = f"Only {extensions[0][0].name}, which runs once," if extensions else "Nothing"
        yield usage.finding(
            "never-extended",
            None,
            extensions[0][1].place if extensions else held[0].place,
            f"{who} extends the instance, which holds {listed((usage.names[f] for f in held), 3)}."
            " However busy the contract is, it and its code are archived, and a caller must pay to"
            " restore both.",
        )
    always = Fact("maintained", Slot("instance"))
    if partial := [(call, access) for call, access in later if always not in call.facts]:
        calls = listed(dict.fromkeys(call.name for call, _ in partial), 3)
        yield usage.finding(
            "partly-extended",
            None,
            partial[0][1].place,
            f"{calls} can succeed without reaching this extension of the instance.",
            severity="warning" if len(partial) == len(later) else "info",
        )
    extending = {call.name for call, _ in later}
    reads = (use for family in held for use in usage.uses(family, "read", "write"))
    skipping = [
        use for use in reads if _is_submitted(usage, use) and use.call.name not in extending
    ]
    if later and skipping:
        users = extending - usage.callers.restricted
        is_idle = not any(usage.changes_state(usage.callers.calls[name]) for name in users)
        is_idle &= len(extending) < len({use.call.name for use in skipping})
        by_users = [use for use in skipping if use.call.name not in usage.callers.restricted]
        yield usage.finding(
            "partly-extended",
            None,
            (by_users or skipping)[0].access.place,
            f"The instance is extended in {listed(sorted(extending), 3)}, but not in"
            f" {calls_of(by_users or skipping)}, where it is used too.",
            severity="warning" if is_idle and by_users else "info",
        )


def _is_submitted(usage: Usage, use: Use) -> bool:
    """After deployment. A call that changes nothing is only simulated, and extends nothing."""
    return usage.changes_state(use.call) and use.call.name not in usage.callers.initialisers


def key_not_extended(usage: Usage) -> Iterator[dict[str, Any]]:
    for family, name in usage.names.items():
        writes, reads = usage.uses(family, "write"), usage.uses(family, "read")
        if family.tier == "instance" or not (writes and reads and usage.is_certain(family)):
            continue
        extensions = usage.uses(family, "extend")
        later = [use for use in extensions if use.call.name not in usage.callers.initialisers]
        if family.tier == "temporary":
            yield from () if extensions else _temporary_key(usage, family)
        elif later:
            yield from _partly_extended(usage, family, later)
        else:
            who = f"Only {calls_of(extensions)}, which runs once," if extensions else "Nothing"
            yield usage.finding(
                "never-extended",
                family,
                (extensions or writes)[0].access.place,
                f"{who} extends {name}, which is read in {calls_of(reads)}. Reading and writing do"
                " not extend an entry, so it is archived even in use, and a caller must pay to"
                " restore it.",
            )


def _partly_extended(
    usage: Usage, family: Family, extensions: list[Use]
) -> Iterator[dict[str, Any]]:
    partial = [
        use
        for use in extensions
        if family in usage.known(use.call.facts, "present")
        and family not in usage.known(use.call.facts, "maintained")
    ]
    if partial:
        yield usage.finding(
            "partly-extended",
            family,
            partial[0].access.place,
            f"{calls_of(partial)} can use {usage.names[family]} and succeed without reaching this"
            " extension.",
            severity="warning" if len(partial) == len(extensions) else "info",
        )
    returning = [
        use
        for use in usage.uses(family, "read")
        if _is_submitted(usage, use)
        and family not in usage.known(use.call.facts, "missing")
        and not usage.does(use.call, family, "remove")
    ]
    if skipping := [use for use in returning if not usage.does(use.call, family, "extend")]:
        # Users keep reading what an admin wrote once. Their own records may well be done with.
        restricted = usage.callers.restricted
        is_idle = len(skipping) == len(returning) and all(
            use.call.name in restricted and usage.does(use.call, family, "write")
            for use in extensions
        )
        by_users = [use for use in skipping if use.call.name not in restricted]
        skipping = by_users or skipping
        yield usage.finding(
            "partly-extended",
            family,
            skipping[0].access.place,
            f"{usage.names[family]} is extended in {calls_of(extensions)}, but not in"
            f" {calls_of(skipping)}, where it is used later.",
            severity="warning" if is_idle and by_users else "info",
        )


def _temporary_key(usage: Usage, family: Family) -> Iterator[dict[str, Any]]:
    """For a key that nothing extends. A lock, or a key named after the time, is meant to go."""
    name, writes = usage.names[family], usage.uses(family, "write")
    lasting = [use for use in writes if not usage.does(use.call, family, "remove")]
    is_dated = any(CLOCK in part.sources for use in writes for part in use.key.arguments)
    if not lasting or is_dated or usage.layout.keys[name].needed.ledgers == 0:
        return
    deleted = "Nothing extends it, so it is deleted once the minimum temporary TTL has run out"
    if guarded := [use for use in lasting if family in usage.known(use.call.facts, "missing")]:
        evidence = f"{name} is what stops {calls_of(guarded)} from running twice. {deleted}."
        yield usage.finding("guard-expires", family, guarded[0].access.place, evidence)
        return
    needing = [
        use
        for use in usage.uses(family, "read")
        if family in usage.callers.families(*use.call.needs)
    ]
    piling = usage.uses(family, "append", "insert")
    effect = "It then reads as never set"
    if needing:
        effect = f"Without it {calls_of(needing)} fails"
    elif piling:
        effect = f"All that {calls_of(piling)} added to it is then lost"
    yield usage.finding(
        "never-extended",
        family,
        lasting[0].access.place,
        f"{name} is temporary. {deleted}. {effect}.",
        severity="warning" if needing or piling else "info",
    )


def _instance_extensions(usage: Usage) -> list[tuple[EntryPoint, Access]]:
    calls = usage.callers.calls.values()
    return [(call, access) for call in calls for access in call.all(Access) if access.key is None]
