"""Faults that the source itself shows, as a layout's `[[findings]]` and `[[waivers]]` tables."""

import re
from collections.abc import Iterator
from typing import Any

from splitlab.errors import InputError
from splitlab.importers.rust.entry_points import contract_names
from splitlab.importers.rust.findings import extensions, growth, keys, traps
from splitlab.importers.rust.findings.survey import Survey
from splitlab.importers.rust.modules import Program
from splitlab.importers.rust.syntax import Place
from splitlab.layout.layout import RESERVED

CHECKS = (
    keys.never_written,
    keys.never_read,
    keys.two_types,
    keys.two_enums,
    keys.muxed_addresses,
    keys.left_behind,
    traps.impossible_ttls,
    traps.dates_as_ttls,
    traps.extension_of_absent_entry,
    extensions.instance_never_extended,
    extensions.key_never_extended,
    extensions.extended_on_some_paths,
    extensions.instance_extended_by_some_calls,
    extensions.key_extended_by_some_calls,
    growth.unbounded,
)
BETWEEN_USES = ("key-collision", "wrong-tier")
WAIVER = re.compile(r"//+\s*splitlab:\s*allow\s*\((?P<ids>[^)]*)\)(?P<reason>.*)")


def source_findings(survey: Survey, program: Program) -> dict[str, list[dict[str, Any]]]:
    """One finding for each rule and key: the first, unless it is only information."""
    found = [finding for check in CHECKS for finding in check(survey)]
    if len(contract_names(program)) > 1:  # each may be meant to have storage of its own
        found = [f | {"severity": "info"} if f["rule"] in BETWEEN_USES else f for f in found]
    kept: dict[tuple[str, str], dict[str, Any]] = {}
    for finding in sorted(found, key=lambda each: each.get("severity") == "info"):
        kept.setdefault((finding["rule"], finding["key"]), finding)
    findings = [
        each | {"place": str(each["place"]), "checksum": survey.layout.checksum(each["key"])}
        for each in kept.values()
    ]
    waivers = _waivers(program, list(kept.values()), {*survey.layout.keys, *RESERVED})
    return {"findings": findings, "waivers": list(waivers)}


def _waivers(
    program: Program, findings: list[dict[str, Any]], names: set[str]
) -> Iterator[dict[str, str]]:
    """A comment that names no key waives the findings on its line, or on the next line of code."""
    for place, code, id, reason in _comments(program):
        rule, _, key = id.partition(":")
        here = [each["key"] for each in findings if (each["rule"], each["place"]) == (rule, code)]
        # A shared crate may name a key that this contract does not have.
        waived = list({key} & names) if key else here
        yield from ({"rule": rule, "key": key, "reason": reason} for key in waived)
        if not waived:
            program.note(place, f"allow({id}) waives nothing, as there is no such finding.")


def _comments(program: Program) -> Iterator[tuple[Place, Place, str, str]]:
    """For each `RULE` or `RULE:KEY` in a waiver: its place, its line of code, itself and why."""
    for file, lines in program.files_containing("splitlab:"):
        for number, line in enumerate(lines, 1):
            if not (comment := WAIVER.search(line)):
                continue
            place = Place(file, number)
            if not (reason := comment["reason"].strip(" :-\r")):
                raise InputError(f"{place}: give a reason after allow({comment['ids']})")
            following = (n for n in range(number, len(lines)) if _is_code(lines[n - 1]))
            code = Place(file, next(following, len(lines)))
            yield from ((place, code, id.strip(), reason) for id in comment["ids"].split(","))


def _is_code(line: str) -> bool:
    return bool(line.partition("//")[0].strip())
