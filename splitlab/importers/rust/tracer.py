"""Following each entry point through its helpers to the storage that it uses."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from dataclasses import field as default

from tree_sitter import Node, Query, QueryCursor

from splitlab.errors import InputError
from splitlab.importers.rust import calls
from splitlab.importers.rust.expressions import Scope
from splitlab.importers.rust.modules import Item, Module, Origin, Program
from splitlab.importers.rust.names import Names, type_parameters
from splitlab.importers.rust.syntax import RUST, Declaration, Place, field, parts, text
from splitlab.importers.rust.terms import (
    NEVER,
    Access,
    Hole,
    Number,
    Type,
    Value,
    is_complete,
    known,
    unify,
    unknown,
)
from splitlab.protocol.ttl import TIERS

MAX_CALL_DEPTH = 40
# Helpers are read again for each new set of constant arguments, which could take forever.
FREE_STEPS, STEPS_PER_NODE = 100_000, 20
USES_STORAGE = re.compile(r"\.\s*(persistent|temporary|instance)\s*\(\s*\)")
METHODS = Query(RUST, "(call_expression function: (field_expression) @method)")


@dataclass
class Effects:
    accesses: dict[Access, None] = default(default_factory=dict)
    # For each authorisation demanded, whether its address came from storage.
    signers: set[bool] = default(default_factory=set)

    def add(self, other: "Effects") -> None:
        self.accesses |= other.accesses
        self.signers |= other.signers


class Tracer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.names = Names(program, self._number)
        self._effects = Effects()
        self._open: list[Node] = []
        self._results: dict[object, tuple[Value, Effects]] = {}
        self._constants: dict[Item, Value] = {}
        self._blocks: dict[Node, Module] = {}
        self.reached: set[Item] = set()
        self.handles: set[Node] = set()  # each `.persistent` and the like that was read
        self._unfollowed: set[str] = set()
        self._steps = 0

    def trace(self, function: Item, owner: Type | None = None) -> Effects:
        self._effects = Effects()
        self.call(function, [], owner=owner)
        return self._effects

    def trace_unreached(self, functions: list[Item]) -> list[Access]:
        """Storage in functions that nothing was seen to call: dead code, or a call not followed."""
        accesses: list[Access] = []
        waiting = [each for each in functions if each not in self.reached]
        called = {name for each in waiting for name in _called_names(each)}
        for function in sorted(waiting, key=lambda each: each.name in called):
            is_relevant = function.name not in called or USES_STORAGE.search(text(function.node))
            if function not in self.reached and is_relevant:
                accesses += self.trace(function).accesses
        return accesses

    def call(
        self,
        function: Item,
        arguments: list[Value],
        *,
        owner: Type | None = None,
        types: Sequence[Type] = (),
    ) -> Value:
        self.reached.add(function)
        scope = self._scope(function, owner, types)
        listed = parts(field(function.node, "parameters"))
        parameters = [each for each in listed if each.type != "attribute_item"]
        gives = scope.type(field(function.node, "return_type"))
        is_generic = not all(map(is_complete, [gives, *scope.generics.values()]))
        calls.bind_parameters(parameters, arguments, scope)
        given = tuple(scope.variables.values())
        memo = function, given, tuple(map(known, scope.generics.values()))
        if is_generic or memo not in self._results:
            outer, self._effects = self._effects, Effects()
            with self.inside(function.node, function.place) as is_open:
                result = scope.result(field(function.node, "body")) if is_open else unknown()
            for each in scope.returned:
                calls.typed(each, gives)
            found = NEVER if result is NEVER else calls.typed(result, gives), self._effects
            self._effects = outer
            if is_open and not is_generic:
                self._results[memo] = found
        else:
            found = self._results[memo]
        self._effects.add(found[1])
        return Value(gives) if found[0] is NEVER else found[0]

    def constant(self, item: Item, owner: Type | None) -> Value:
        if item not in self._constants:
            self._constants[item] = unknown()  # in case it is defined by itself
            scope = self._scope(item, owner, ())
            with self.inside(item.node, item.place) as is_open:
                value = scope.evaluate(field(item.node, "value")) if is_open else unknown()
            value = calls.typed(value, scope.type(field(item.node, "type")))
            forms = [f._replace(name=item.name) if type(f) is Number else f for f in value.forms]
            self._constants[item] = value._replace(forms=tuple(forms))
        return self._constants[item]

    @contextmanager
    def inside(self, node: Node, place: Place) -> Iterator[bool]:
        """Whether to read a function's body: not again within itself, and not too deep."""
        if len(self._open) >= MAX_CALL_DEPTH:
            raise InputError(f"{place}: calls are nested deeper than {MAX_CALL_DEPTH} levels")
        is_new = node not in self._open
        self._open.append(node)
        yield is_new
        self._open.pop()

    def block(self, node: Node, items: list[Declaration], scope: Scope) -> Module:
        if node not in self._blocks:
            self._blocks[node] = self.program.block(items, scope.module, scope.origin)
        return self._blocks[node]

    def step(self, scope: Scope, node: Node) -> None:
        self._steps += 1
        if self._steps > FREE_STEPS + STEPS_PER_NODE * self.program.nodes:
            raise InputError(f"{scope.place(node)}: too many paths through the helper functions")

    def record(self, access: Access) -> None:
        self._effects.accesses[access] = None

    def authorised(self, address: Value) -> None:
        self._effects.signers.add(bool(address.loaded))

    def unfollowed(self, path: tuple[str, ...], scope: Scope, node: Node) -> None:
        """Note the first call that hands the `Env` to a crate or function that is not here."""
        is_crate = path[0] in scope.module.crate.package.dependencies
        whole = path[0] if is_crate else "::".join(path)
        if whole not in self._unfollowed:
            self._unfollowed.add(whole)
            self.program.cannot_read(scope.place(node), f"the source of {whole} is not here")

    def note_skipped_storage(self) -> None:
        """A last guard against silent gaps: storage in a function that was read, but passed by."""
        for function in self.reached:
            if not USES_STORAGE.search(text(function.node)):
                continue
            for node in QueryCursor(METHODS).captures(function.node).get("method", ()):
                name = parts(node)[-1]
                if text(name) in TIERS and node not in self.handles:
                    message = f"this use of {text(name)} storage was never reached; it is left out."
                    self.program.note(function.origin.of(name), message)

    def _scope(self, item: Item, owner: Type | None, types: Sequence[Type]) -> Scope:
        generics: dict[str, Type] = {name: Hole() for name in type_parameters(item)}
        for pair in zip(generics.values(), types, strict=False):
            unify(*pair)
        if outer := item.owner:
            generics |= {name: Hole() for name in type_parameters(outer)}
            written = field(outer.node, "type")
            own = self.names.type(written, outer.module, generics) if written else Hole()
            unify(own, owner or Hole())
            generics["Self"] = known(own)
        return Scope(self, item.module, item.origin, generics, ChainMap(), [])

    def _number(self, node: Node, module: Module) -> int | None:
        return Scope(self, module, Origin(""), {}, ChainMap(), []).evaluate(node).number


def _called_names(function: Item) -> set[str]:
    return set(re.findall(r"(\w+)(?:::<[^(]*)?\(", text(field(function.node, "body"))))
