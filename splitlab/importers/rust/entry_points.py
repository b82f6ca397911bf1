"""The functions that a contract exports, each with the storage that it reaches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from splitlab.importers.rust.calls import STORAGE_FREE_CRATES
from splitlab.importers.rust.modules import Item, Module, Program
from splitlab.importers.rust.names import Outside
from splitlab.importers.rust.syntax import field, segments
from splitlab.importers.rust.terms import Type
from splitlab.importers.rust.tracer import Effects, Tracer

FOR_TESTS = re.compile(r"(?:^|[_-])(test|mock|bench|fuzz|proptest)", re.IGNORECASE)

INITIALISER = re.compile(r"__constructor|init(ialize|ialise)?")


@dataclass
class EntryPoint:
    name: str
    function: Item
    effects: Effects
    is_exported: bool

    @property
    def is_initialiser(self) -> bool:
        return bool(INITIALISER.fullmatch(self.name))


def is_contract(program: Program) -> bool:
    return any(item.declaration.has("contractimpl") for item in program.main.items)


def functions(program: Program) -> list[Item]:
    """The contract's own, less those in modules that are named as tests but compiled anyway."""
    return [i for i in program.main.items if i.kind == "function" and not _is_test(i.module)]


def entry_points(tracer: Tracer) -> list[EntryPoint]:
    found: dict[str, EntryPoint] = {}
    for function, owner, is_exported in _candidates(tracer):
        name = re.sub(r"\W", "_", function.name, flags=re.ASCII)
        if is_exported or name not in found:
            effects = tracer.trace(function, owner)
            found.setdefault(name, EntryPoint(name, function, effects, is_exported))
            found[name].effects.add(effects)
    return list(found.values())


def _candidates(tracer: Tracer) -> Iterator[tuple[Item, Type | None, bool]]:
    """Exported functions, then those that look meant to be. A library's public ones stand in."""
    program, names = tracer.program, tracer.names
    if not is_contract(program):
        yield from ((each, None, True) for each in functions(program) if _is_public(each))
        return
    impls = [item for item in program.main.items if item.kind == "impl"]
    exported = [impl for impl in impls if impl.declaration.has("contractimpl")]
    for impl in exported:
        is_trait = field(impl.node, "trait") is not None
        for member in (_default_members(impl, tracer) | impl.members).values():
            if member.kind == "function" and (is_trait or _is_public(member)):
                yield member, names.self_type(impl), True
    contracts = {names.self_type(impl) for impl in exported}
    for impl in impls:
        if (
            impl.declaration.has("contractimpl")
            or names.self_type(impl) not in contracts
            or _is_test(impl.module)
        ):
            continue
        public = [m for m in impl.members.values() if m.kind == "function" and _is_public(m)]
        if uncalled := [member for member in public if member not in tracer.reached]:
            message = "this impl has no #[contractimpl], so its calls have times = 0."
            program.note(impl.place, message)
            yield from ((member, names.self_type(impl), False) for member in uncalled)


def _default_members(impl: Item, tracer: Tracer) -> dict[str, Item]:
    path = segments(field(impl.node, "trait"))
    if not path or not impl.declaration.has("contracttrait"):
        return {}
    trait = tracer.names.resolve(path, impl.module)
    if isinstance(trait, Item):
        return trait.members
    if not (isinstance(trait, Outside) and trait.path[0] in STORAGE_FREE_CRATES):
        why = f"the source of {path[-1]}, whose default calls are exported, is not here"
        tracer.program.cannot_read(impl.place, why)
    return {}


def _is_public(item: Item) -> bool:
    return item.node.children[0].type == "visibility_modifier"


def _is_test(module: Module | None) -> bool:
    return bool(module and (FOR_TESTS.search(module.name) or _is_test(module.parent)))
