"""One crate's storage, as a layout document."""

import re
from collections import Counter
from itertools import filterfalse
from typing import Any

from splitlab.importers.rust.callers import Callers
from splitlab.importers.rust.cargo import sdk_user
from splitlab.importers.rust.entry_points import (
    FOR_TESTS,
    contract_names,
    entry_points,
    is_contract,
    report_skipped_storage,
    unreached_accesses,
)
from splitlab.importers.rust.expressions import RULES
from splitlab.importers.rust.families import Families
from splitlab.importers.rust.findings import source_findings
from splitlab.importers.rust.findings.survey import Survey
from splitlab.importers.rust.keys import KeyTables
from splitlab.importers.rust.modules import Program
from splitlab.importers.rust.policies import instance_policy
from splitlab.importers.rust.spelling import Spelling
from splitlab.importers.rust.syntax import Place
from splitlab.importers.rust.tracer import Tracer
from splitlab.importers.rust.values import Access
from splitlab.importers.rust.workload import Sketch
from splitlab.layout.design import FORMAT, Design
from splitlab.layout.layout import NEVER
from splitlab.layout.schema import SKETCH
from splitlab.units import listed

# The language's, the SDK's and common tools'. None of them adds storage or hides an entry point.
PLAIN_ATTRIBUTES = re.compile(
    r"contract(|impl|type|error|client|event|trait|specfn|args)|derive|cfg|cfg_attr|doc|repr|allow"
    r"|warn|deny|forbid|expect|inline|cold|must_use|deprecated|non_exhaustive|track_caller"
    r"|no_mangle|global_allocator|panic_handler|automatically_derived|rustfmt::\w+|clippy::\w+"
)
PLAIN_DERIVES = re.compile(r"Clone|Copy|Debug|Default|(Partial)?(Eq|Ord)|Hash")


def document(program: Program) -> dict[str, Any]:
    package, tracer = program.main.package, Tracer(program, RULES)
    calls = entry_points(tracer)
    uses = [(call.name, access) for call in calls for access in call.all(Access)]
    unreached = unreached_accesses(tracer)
    report_skipped_storage(tracer)
    spelling = Spelling(tracer.names)
    families = Families(program, tracer.names, spelling).sort(uses, unreached)
    keys = KeyTables(families, tracer.names, spelling, {c.name for c in calls if c.is_exported})
    doubts: list[str] = []
    instance = instance_policy(uses, [call.name for call in calls], doubts)
    for table in keys.tables.values():
        table["guessed"] += ["ttl"] * bool(doubts and table["tier"] == "instance")
    for access in unreached:
        if access.key is None and not instance:
            message = "no entry point was seen to reach this extension of the instance."
            program.note(access.place, message)
    _note_features(program)
    _note_procedural_macros(program)

    name = re.sub(r"[^\w-]+", "-", package.name).strip("-") or "contract"
    sdk = (sdk_user(package) or package).sdk
    heading: dict[str, Any] = {"format": FORMAT, "name": name, **({"sdk": sdk} if sdk else {})}
    storage = {
        "ttl": _shared_policies(keys.tables) | ({"instance": instance} if instance else {}),
        "types": spelling.definitions(keys.mentioned),
    }
    storage = {name: table for name, table in storage.items() if table} | {"keys": keys.tables}
    layout = Design(heading | storage, str(package.root)).layout()
    callers = Callers(calls, families)
    sketch = Sketch(calls, callers, keys.families, layout)
    lists = source_findings(Survey(callers, keys, layout), program) if is_contract(program) else {}
    lists["unread"] = [{"place": str(place), "why": why} for place, why in sorted(program.unread)]
    assumptions = [
        *_about_the_crate(program, sdk),
        *(f"{place}: {message}" for place, message in sorted(program.notes)),
        *(f"For the instance, {doubt}." for doubt in dict.fromkeys(doubts)),
        *keys.unused(),
        *sketch.left_out,
        SKETCH,
    ]
    return {
        **heading,
        "assumptions": assumptions,
        **{name: tables for name, tables in lists.items() if tables},
        **storage,
        "workload": sketch.workload(),
    }


def _shared_policies(tables: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The commonest policy in a tier becomes the tier's, so that one pair of sliders moves it."""
    shared = {}
    for tier in ("persistent", "temporary"):
        keys = [table for table in tables.values() if table["tier"] == tier]
        policies = [key["ttl"] for key in keys if "ttl" in key]
        if policies:
            counts = Counter(map(str, policies))
            shared[tier] = max(policies, key=lambda policy: counts[str(policy)])
            for key in keys:
                if key.setdefault("ttl", NEVER) == shared[tier]:
                    del key["ttl"]
    return shared


def _about_the_crate(program: Program, sdk: int | None) -> list[str]:
    sentences = []
    if not is_contract(program):
        sentences.append(
            "There is no #[contractimpl], so public functions stand for the calls, and the source"
            " is not searched for faults."
        )
    if (names := contract_names(program))[1:]:
        sentences.append(
            f"{listed(names, 4)} are read as one contract, as one Wasm would hold them all. A clash"
            " between two uses of a key is therefore only information."
        )
    if not sdk:
        sentences.append("No Cargo.toml gives soroban-sdk's version; set `sdk` if it is below 28.")
    return sentences


def _note_features(program: Program) -> None:
    for crate in program.crates.values():
        for name, place in crate.features_off.items():
            if not FOR_TESTS.search(name):
                program.note(place, f"the feature {name} is taken to be off, as it is by default.")


def _note_procedural_macros(program: Program) -> None:
    """They are programs, which may add storage or entry points, and are never run."""
    first_uses: dict[str, Place] = {}
    for item in program.main.items:
        for name, arguments in item.declaration.attributes:
            if not PLAIN_ATTRIBUTES.fullmatch(name.removeprefix("soroban_sdk::")):
                first_uses.setdefault(f"#[{name}]", item.place)
            elif name == "derive" and item.declaration.has("contract"):
                derives = re.findall(r"[\w:]+", arguments)
                for derived in filterfalse(PLAIN_DERIVES.fullmatch, derives):
                    first_uses.setdefault(f"#[derive({derived})]", item.place)
    for macro, place in first_uses.items():
        program.cannot_read(place, f"{macro} is a procedural macro, and may add storage or calls")
