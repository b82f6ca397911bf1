"""Entries that are in use, but that nothing extends, or that only some uses extend."""

from collections.abc import Iterator
from typing import Any

from splitlab.importers.rust.families import Family
from splitlab.importers.rust.findings.survey import CallAccess, Survey, calls_of
from splitlab.importers.rust.values import CLOCK, Access, PathFact, Slot
from splitlab.protocol.ttl import Tier
from splitlab.units import listed


def instance_never_extended(survey: Survey) -> Iterator[dict[str, Any]]:
    """It is only information if the contract keeps all its data elsewhere."""
    held = _in_instance(survey)
    extensions, stored = survey.instance_extensions, next(_in_use(survey, "persistent"), None)
    if _after_deployment(survey, extensions):
        return
    if held:
        place = held[0].place
        what = f"the instance, which holds {listed((survey.names[family] for family in held), 3)}"
    elif stored:
        place, what = survey.uses(stored, "write")[0].call.function.place, "the instance"
    else:
        return
    yield survey.finding(
        "never-extended",
        None,
        extensions[0].access.place if extensions else place,
        f"{_who([use.call.name for use in extensions])} extends {what}. However busy the contract"
        " is, it and its code are archived, and a caller must pay to restore both.",
        severity="warning" if held else "info",
    )


def key_never_extended(survey: Survey) -> Iterator[dict[str, Any]]:
    for family in _in_use(survey):
        extensions = survey.uses(family, "extend")
        if family.tier == "temporary":
            yield from _temporary_key(survey, family)
        elif not _after_deployment(survey, extensions):
            yield survey.finding(
                "never-extended",
                family,
                (extensions or survey.uses(family, "write"))[0].access.place,
                f"{_who([use.call.name for use in extensions])} extends {survey.names[family]},"
                f" which is read in {calls_of(survey.uses(family, 'read'))}. Reading and writing do"
                " not extend an entry, so it is archived even in use, and a caller must pay to"
                " restore it.",
            )


def _who(initialisers: list[str]) -> str:
    return f"Only {initialisers[0]}, which runs once," if initialisers else "Nothing"


def _temporary_key(survey: Survey, family: Family) -> Iterator[dict[str, Any]]:
    """A lock, or a key named after the time, is meant to go."""
    name, writes = survey.names[family], survey.uses(family, "write")
    lasting = [use for use in writes if not survey.does(use.call, family, "remove")]
    is_dated = any(CLOCK in part.sources for use in writes for part in use.key.arguments)
    if not lasting or is_dated or survey.layout.keys[name].needed.ledgers == 0:
        return
    guarded = [use for use in lasting if survey.knows(use.call.facts, "missing", family)]
    stops = f"{name} is what stops {calls_of(guarded)} from running twice"
    if extensions := survey.uses(family, "extend"):
        ttls = [use.access.ttl[1].number or 0 for use in extensions if use.access.ttl]
        if guarded and all(ttls):  # a computed TTL is taken to outlast a deadline
            yield survey.finding(
                "guard-expires",
                family,
                guarded[0].access.place,
                f"{stops}. It is temporary, and is extended to only {max(ttls):,} ledgers. Once"
                " those have passed, the same call succeeds again, unless something else refuses"
                " it.",
                severity="info",
            )
        return
    deleted = "Nothing extends it, so it is deleted once the minimum temporary TTL has run out"
    if guarded:
        evidence = f"{stops}. {deleted}."
        yield survey.finding("guard-expires", family, guarded[0].access.place, evidence)
        return
    needing = [
        use
        for use in survey.uses(family, "read")
        if family in survey.callers.families(*use.call.needs)
    ]
    piling = survey.uses(family, "append", "insert")
    effect = "It then reads as never set"
    if needing:
        effect = f"Without it, calls of {calls_of(needing)} fail"
    elif piling:
        effect = f"All that {calls_of(piling)} added to it is then lost"
    yield survey.finding(
        "never-extended",
        family,
        lasting[0].access.place,
        f"{name} is temporary. {deleted}. {effect}.",
        severity="warning" if needing or piling else "info",
    )


def extended_on_some_paths(survey: Survey) -> Iterator[dict[str, Any]]:
    """It is only information if another call extends the entry on every path."""
    extensions = _after_deployment(survey, survey.instance_extensions)
    always = PathFact("maintained", Slot("instance"))
    if partial := [use for use in extensions if always not in use.call.facts]:
        yield survey.finding(
            "partly-extended",
            None,
            partial[0].access.place,
            f"{calls_of(partial)} can succeed without reaching this extension of the instance.",
            severity="warning" if len(partial) == len(extensions) else "info",
        )
    for family in _in_use(survey, "persistent"):
        uses = _after_deployment(survey, survey.uses(family, "extend"))
        if missed := [use for use in uses if _may_be_missed(survey, family, use)]:
            yield survey.finding(
                "partly-extended",
                family,
                missed[0].access.place,
                f"{calls_of(missed)} can use {survey.names[family]} and succeed without reaching"
                " this extension.",
                severity="warning" if len(missed) == len(uses) else "info",
            )


def _may_be_missed(survey: Survey, family: Family, extension: CallAccess) -> bool:
    """It is skipped on purpose if that depends on the value written, as for `false` or zero."""
    call = extension.call
    for write in survey.uses(family, "write"):
        if write.call is call and write.access.value and len(write.access.value.sources) == 1:
            conditions = extension.context.facts - write.context.facts
            if PathFact("tested", write.access.value.sources[0].root) in conditions:
                return False
    changes = (a for a in call.all(Access) if a.operation in ("write", "remove"))
    is_first_time = PathFact("missing", extension.access.slot)
    if survey.does(call, family, "write") and all(
        is_first_time in call.effects[change].facts for change in changes
    ):
        return False  # a repeated call finds the entry, and does nothing
    is_there = survey.knows(call.facts, "present", family)
    return is_there and not survey.knows(call.facts, "maintained", family)


def instance_extended_by_some_calls(survey: Survey) -> Iterator[dict[str, Any]]:
    """It is a warning if none of the calls that users submit extends it, and most calls do not."""
    callers = survey.callers
    extending = {use.call.name for use in _after_deployment(survey, survey.instance_extensions)}
    uses = (use for family in _in_instance(survey) for use in survey.uses(family, "read", "write"))
    skipping = [
        use for use in uses if _is_submitted(survey, use) and use.call.name not in extending
    ]
    if extending and skipping:
        by_users = [use for use in skipping if use.call.name not in callers.restricted]
        users_extend = any(
            survey.changes_state(callers.calls[name]) for name in extending - callers.restricted
        )
        most_skip = len(extending) < len({use.call.name for use in skipping})
        yield survey.finding(
            "partly-extended",
            None,
            (by_users or skipping)[0].access.place,
            f"The instance is extended in {listed(sorted(extending), 3)}, but not in"
            f" {calls_of(by_users or skipping)}, where it is used too.",
            severity="warning" if by_users and most_skip and not users_extend else "info",
        )


def key_extended_by_some_calls(survey: Survey) -> Iterator[dict[str, Any]]:
    """It is a warning if users keep reading what is extended only when an admin writes it."""
    restricted = survey.callers.restricted
    for family in _in_use(survey, "persistent"):
        extensions = _after_deployment(survey, survey.uses(family, "extend"))
        reads = [
            use
            for use in survey.uses(family, "read")
            if _is_submitted(survey, use)
            and not survey.knows(use.call.facts, "missing", family)
            and not survey.does(use.call, family, "remove")
        ]
        skipping = [use for use in reads if not survey.does(use.call, family, "extend")]
        if not (extensions and skipping):
            continue
        by_users = [use for use in skipping if use.call.name not in restricted]
        only_when_set = len(skipping) == len(reads) and all(
            use.call.name in restricted and survey.does(use.call, family, "write")
            for use in extensions
        )
        yield survey.finding(
            "partly-extended",
            family,
            (by_users or skipping)[0].access.place,
            f"{survey.names[family]} is extended in {calls_of(extensions)}, but not in"
            f" {calls_of(by_users or skipping)}, where it is used later.",
            severity="warning" if by_users and only_when_set else "info",
        )


def _in_instance(survey: Survey) -> list[Family]:
    return [f for f in survey.names if f.tier == "instance" and survey.uses(f, "write")]


def _in_use(survey: Survey, tier: Tier | None = None) -> Iterator[Family]:
    """The keys with entries of their own that calls both write and read."""
    for family in survey.names:
        is_wanted = family.tier == tier if tier else family.tier != "instance"
        is_used = survey.uses(family, "write") and survey.uses(family, "read")
        if is_wanted and is_used and survey.is_certain(family):
            yield family


def _after_deployment(survey: Survey, uses: list[CallAccess]) -> list[CallAccess]:
    return [use for use in uses if use.call.name not in survey.callers.initialisers]


def _is_submitted(survey: Survey, use: CallAccess) -> bool:
    """After deployment. A call that changes nothing is only simulated, and extends nothing."""
    return survey.changes_state(use.call) and use.call.name not in survey.callers.initialisers
