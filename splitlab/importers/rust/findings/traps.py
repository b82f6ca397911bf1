"""Extensions that trap, or that ask for more than the network gives."""

from collections.abc import Iterator
from typing import Any

from splitlab.importers.rust.effects import Deadline, Need
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.keys import written_elsewhere
from splitlab.importers.rust.findings.survey import CallAccess, Survey, calls_of
from splitlab.importers.rust.values import DATE, Access
from splitlab.protocol.network import load_network


def extension_of_absent_entry(survey: Survey) -> Iterator[dict[str, Any]]:
    for family, name in survey.names.items():
        for use in survey.uses(family, "extend") if survey.is_certain(family) else ():
            if not survey.knows(use.context.facts, "present", family) and (
                why := _why_absent(survey, family, use)
            ):
                other = None if family.accesses("write") else written_elsewhere(survey, family)
                yield survey.finding(
                    "extension-traps",
                    other or family,
                    use.access.place,
                    f"{use.call.name} extends {survey.names[other] if other else name} {why}."
                    " Extending an absent entry traps.",
                )


def _why_absent(survey: Survey, family: Family, use: CallAccess) -> str:
    """Nothing, unless the source shows that the call expects to go on without the entry."""
    call, facts = use.call, use.context.facts
    if not family.accesses("write"):
        if other := written_elsewhere(survey, family):
            return f"in {family.tier} storage, but it is only written to {other.tier} storage"
        return "" if survey.knows(call.facts, "found", family) else "though nothing writes it"
    if survey.knows(facts, "missing", family):
        return "after finding that it is absent"
    writers = {write.call.name for write in survey.uses(family, "write")}
    if writers == {call.name} and not survey.knows(facts, "tested", family):
        return "on a path that has not written it, and no other call writes it"
    is_needed_anyway = family in survey.callers.families(*(need.slot for need in call.all(Need)))
    if is_needed_anyway or survey.knows(facts, "tested", family) or _exists(survey, family, use):
        return ""
    if survey.does(call, family, "write"):
        return "on a path that has not yet written it or tested for it"
    if survey.does(call, family, "read"):
        return "without a test, though it reads it as if it might be absent"
    if any(access.operation == "write" for access in call.all(Access)):
        return (
            f"without a test, though it exists only after {calls_of(survey.uses(family, 'write'))}"
        )
    return ""


def _exists(survey: Survey, family: Family, use: CallAccess) -> bool:
    """Whether it is likely to have been written along with something that the call has found."""
    writers = {write.call.name: write.call for write in survey.uses(family, "write")}
    if survey.callers.initialisers & writers.keys() - {use.call.name}:
        return True
    if use.access.key and any(source.is_stored for source in use.access.key.sources):
        return True
    facts = use.context.facts
    found = {*survey.known(facts, "tested")} - {*survey.known(facts, "present")}
    found.update(survey.known(facts | use.call.facts, "found"))
    return any(
        survey.does(writer, companion, "write")
        for companion in found
        if companion.key.arguments or not family.key.arguments
        for writer in writers.values()
    )


def dates_as_ttls(survey: Survey) -> Iterator[dict[str, Any]]:
    """One finding for each line, however many keys are extended there."""
    seen = set()
    for family, (call, access, *_) in _extensions(survey):
        sources = access.ttl[1].sources if access.ttl else ()
        if (DATE in sources or Deadline(sources) in call.effects) and access.place not in seen:
            seen.add(access.place)
            traps = access.tier == "temporary"
            yield survey.finding(
                "extension-traps" if traps else "ttl-too-long",
                family,
                access.place,
                "extend_to is given a ledger number or a time, but it counts ledgers from now. On"
                " mainnet that is far above the maximum, so"
                f" {'for a temporary entry it traps' if traps else 'it is cut to that'}.",
            )


def impossible_ttls(survey: Survey) -> Iterator[dict[str, Any]]:
    """One finding for each pair of numbers, however many keys are extended with it."""
    most, seen = load_network("mainnet").max_entry_ttl - 1, set()
    for family, (_, access, *_) in _extensions(survey):
        threshold, extend_to = (value.number for value in access.ttl or ())
        is_temporary = access.tier == "temporary"
        if extend_to is None or (is_temporary, threshold, extend_to) in seen:
            continue
        seen.add((is_temporary, threshold, extend_to))
        if threshold is not None and threshold > extend_to:
            evidence = f"threshold {threshold:,} is above extend_to {extend_to:,}, which traps."
            yield survey.finding("extension-traps", family, access.place, evidence)
        elif extend_to > (most if is_temporary else most + 1):  # cutting one ledger does no harm
            evidence = f"extend_to is {extend_to:,} ledgers."
            rule = "extension-traps" if is_temporary else "ttl-too-long"
            yield survey.finding(rule, family, access.place, evidence, extend_to=extend_to)


def _extensions(survey: Survey) -> Iterator[tuple[Family | None, CallAccess]]:
    yield from ((None, use) for use in survey.instance_extensions)
    yield from ((family, use) for family in survey.names for use in survey.uses(family, "extend"))
