"""The functions that a contract exports, each with the storage that it reaches."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from tree_sitter import Query, QueryCursor

from splitlab.importers.rust.calls import STORAGE_FREE_CRATES
from splitlab.importers.rust.effects import Effects, Need
from splitlab.importers.rust.functions import follow, parameters
from splitlab.importers.rust.modules import Item, Module, Program
from splitlab.importers.rust.names import Outside
from splitlab.importers.rust.syntax import RUST, ancestors, field, parts, segments, text
from splitlab.importers.rust.tracer import CallFrame, Tracer
from splitlab.importers.rust.values import (
    LENGTH,
    Access,
    Facts,
    Hole,
    PathFact,
    Slot,
    Source,
    Type,
    Value,
    name_of,
    unknown,
)
from splitlab.protocol.ttl import TIERS

FOR_TESTS = re.compile(r"(?:^|[_-])(test|mock|bench|fuzz|proptest)", re.IGNORECASE)

CALL = re.compile(r"(\w+)(?:::<[^(]*)?\(")
USES_STORAGE = re.compile(r"\.\s*(persistent|temporary|instance)\s*\(\s*\)")
METHODS = Query(RUST, "(call_expression function: (field_expression) @method)")

E = TypeVar("E")


@dataclass
class EntryPoint:
    name: str
    function: Item
    effects: Effects
    facts: Facts  # true whenever it succeeds
    is_exported: bool

    def all(self, kind: type[E]) -> Sequence[E]:
        return self._by_kind[kind]

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        by_kind = defaultdict[type, list[Any]](list)
        for effect in self.effects:
            by_kind[type(effect)].append(effect)
        return by_kind

    @cached_property
    def counted(self) -> set[Source]:
        """The stored numbers that it adds one to, and the lengths of the lists that it adds to."""
        return {
            Source(access.slot, access.path + (LENGTH,) * (access.operation != "count"))
            for access in self.all(Access)
            if access.operation in ("count", "append", "insert")
        }

    def limits(self, kind: type[E]) -> list[E]:
        """Its comparisons, less those such as `buyer != seller` or a minimum length."""
        return [each for each in self.all(kind) if PathFact("refuted", each) not in self.facts]

    @property
    def always_extends(self) -> set[Slot]:
        """Without first testing or writing them. It traps if one of these is absent."""
        extensions = (access for access in self.all(Access) if access.operation == "extend")
        return {
            access.slot
            for access in extensions
            if PathFact("maintained", access.slot) in self.facts
            and PathFact("tested", access.slot) not in self.effects[access].facts
        }

    @property
    def needs(self) -> set[Slot]:
        """The entries that it fails without, unless it only gets there if another one exists."""
        contexts = ((need.slot, self.effects[need].facts) for need in self.all(Need))
        needs = [
            (slot, facts) for slot, facts in contexts if PathFact("present", slot) not in facts
        ]
        required = {slot for slot, _ in needs}
        return {
            slot
            for slot, facts in needs
            if all(fact.subject in required for fact in facts if fact.kind == "found")
        }


def is_contract(program: Program) -> bool:
    return any(item.declaration.has("contractimpl") for item in program.main.items)


def contract_names(program: Program) -> list[str]:
    """The types marked `#[contract]`. One Wasm exports the calls of them all."""
    marked = (item for item in program.main.items if item.declaration.has("contract"))
    return [item.name for item in marked if not _is_test(item.module)]


def _functions(program: Program) -> list[Item]:
    """The contract's functions, apart from those in modules with names such as `test_utils`."""
    return [i for i in program.main.items if i.kind == "function" and not _is_test(i.module)]


def entry_points(tracer: Tracer) -> list[EntryPoint]:
    found: dict[str, EntryPoint] = {}
    for function, owner, is_exported in _candidates(tracer):
        name = re.sub(r"\W", "_", function.name, flags=re.ASCII)
        if is_exported or name not in found:
            frame = _trace(tracer, function, owner)
            found.setdefault(name, EntryPoint(name, function, {}, frame.facts, is_exported))
            found[name].effects |= frame.effects
    return list(found.values())


def unreached_accesses(tracer: Tracer) -> list[Access]:
    """Storage in functions that nothing was seen to call: dead code, or a call not followed."""
    accesses: list[Access] = []
    waiting = [each for each in _functions(tracer.program) if each not in tracer.reached]
    called = {name for each in waiting for name in CALL.findall(text(field(each.node, "body")))}
    for function in sorted(waiting, key=lambda each: each.name in called):
        is_relevant = function.name not in called or USES_STORAGE.search(text(function.node))
        if function not in tracer.reached and is_relevant:
            with tracer.new_frame() as frame:
                follow(tracer, function, [])
            accesses += (effect for effect in frame.effects if isinstance(effect, Access))
    return accesses


def report_skipped_storage(tracer: Tracer) -> None:
    """A last guard against silent gaps: storage in a function that was read, but passed by."""
    for function in tracer.reached:
        if not USES_STORAGE.search(text(function.node)):
            continue
        for node in QueryCursor(METHODS).captures(function.node).get("method", ()):
            name = parts(node)[-1]
            if text(name) not in TIERS or node in tracer.handles:
                continue
            place, use = function.origin.of(name), f"this use of {text(name)} storage"
            around = set(ancestors(node))
            if around & tracer.ruled_out:
                tracer.program.note(place, f"{use} was never reached; it is left out.")
            elif not around & tracer.not_compiled:
                tracer.program.cannot_read(place, f"{use} could not be followed")


def _trace(tracer: Tracer, function: Item, owner: Type | None) -> CallFrame:
    """The frame ends with the facts of a call that succeeds."""
    arguments = [
        unknown()
        if text(field(each, "type")).endswith("Env")
        else Value(Hole(), sources=(Source(text(field(each, "pattern"))),))
        for each in parameters(function)
    ]
    with tracer.new_frame() as frame:
        result = follow(tracer, function, arguments, owner=owner)
        if name_of(result.type) == "Result":
            frame.require(result.if_true, is_panic=False)
    return frame


def _candidates(tracer: Tracer) -> Iterator[tuple[Item, Type | None, bool]]:
    """Exported functions, then those that look meant to be. A library's public ones stand in."""
    program, names = tracer.program, tracer.names
    if not is_contract(program):
        yield from ((each, None, True) for each in _functions(program) if _is_public(each))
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
