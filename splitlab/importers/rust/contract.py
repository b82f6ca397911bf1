"""One crate's storage, as a layout document."""

import re
from typing import Any

from splitlab.importers.rust.families import Families
from splitlab.importers.rust.keys import KeyTables
from splitlab.importers.rust.modules import Item, Module, Program
from splitlab.importers.rust.policies import instance_policy
from splitlab.importers.rust.spelling import Spelling
from splitlab.importers.rust.tracer import EntryPoint, Tracer, is_public
from splitlab.importers.rust.workload import ASSUMPTION, starting_workload
from splitlab.layout.design import FORMAT, Design

FOR_TESTS = re.compile(r"(?:^|[_-])(test|mock|bench|fuzz|proptest)", re.IGNORECASE)


def is_contract(program: Program) -> bool:
    return any(item.declaration.has("contractimpl") for item in program.main.items)


def document(program: Program) -> dict[str, Any]:
    package, tracer = program.main.package, Tracer(program)
    functions = [i for i in program.main.items if i.kind == "function" and not _is_test(i.module)]
    entry_points = _entry_points(tracer, functions)
    uses = [(each.name, access) for each in entry_points for access in each.effects.accesses]
    unreached = tracer.trace_unreached(functions)
    spelling = Spelling(tracer.names)
    families = Families(program, tracer.names, spelling).sort(uses, unreached)
    keys = KeyTables(families, tracer.names, spelling)

    doubts: list[str] = []
    instance = instance_policy(uses, [each.name for each in entry_points], doubts)
    for access in unreached:
        if access.key is None and not instance:
            message = "no entry point was seen to reach this extension of the instance."
            program.note(access.place, message)
    ttl = _shared_policies(keys.tables) | ({"instance": instance} if instance else {})
    assumptions = [
        *_about_the_crate(program),
        *(f"{place}: {message}" for place, message in sorted(program.notes)),
        *(f"For the instance, {doubt}." for doubt in dict.fromkeys(doubts)),
        *keys.unused(),
    ]
    name = re.sub(r"[^\w-]+", "-", package.name).strip("-") or "contract"
    found: dict[str, Any] = {"format": FORMAT, "name": name, "sdk": package.sdk}
    found |= {"assumptions": assumptions, "ttl": ttl, "types": spelling.definitions(keys.needs)}
    found = {name: value for name, value in found.items() if value or name == "assumptions"}
    found["keys"] = keys.tables
    layout = Design(found, str(package.root)).layout()
    if workload := starting_workload(entry_points, keys.families, layout):
        assumptions.append(ASSUMPTION)
        found["workload"] = workload
    return found


def _entry_points(tracer: Tracer, functions: list[Item]) -> list[EntryPoint]:
    """A library has none of its own, so its public functions stand in."""
    exported = list(tracer.entry_points())
    if not is_contract(tracer.program):
        exported = [(function, None) for function in functions if is_public(function)]  # type: ignore[misc]
    found: dict[str, EntryPoint] = {}
    for function, owner in exported:
        name = re.sub(r"\W", "_", function.name, flags=re.ASCII)
        effects = tracer.trace(function, owner)
        found.setdefault(name, EntryPoint(name, function, effects)).effects.add(effects)
    return list(found.values())


def _is_test(module: Module | None) -> bool:
    return bool(module and (FOR_TESTS.search(module.name) or _is_test(module.parent)))


def _shared_policies(tables: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A policy that every key of a tier has becomes the tier's."""
    shared = {}
    for tier in ("persistent", "temporary"):
        keys = [table for table in tables.values() if table["tier"] == tier]
        if keys and all("ttl" in key and key["ttl"] == keys[0]["ttl"] for key in keys):
            for key in keys:
                shared[tier] = key.pop("ttl")
    return shared


def _about_the_crate(program: Program) -> list[str]:
    crate, sentences = program.main, []
    if not is_contract(program):
        sentences.append("There is no #[contractimpl], so public functions stand for the calls.")
    if not crate.package.sdk:
        sentences.append("No Cargo.toml gives soroban-sdk's version; set `sdk` if it is below 28.")
    if off := sorted(name for name in crate.features_off if not FOR_TESTS.search(name)):
        sentences.append(f"The contract is built without the features {', '.join(off)}.")
    return sentences
