"""The reader's state as it walks through a call: its variables, its facts and its effects."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from splitlab.errors import InputError
from splitlab.importers.rust.effects import Context, Effect, Effects, Loop, Need
from splitlab.importers.rust.modules import Item, Module, Origin, Program
from splitlab.importers.rust.names import Generics, Meaning, Names
from splitlab.importers.rust.syntax import Declaration, Place
from splitlab.importers.rust.values import (
    NEVER,
    NO_FACTS,
    NOTHING,
    Facts,
    PathFact,
    Slot,
    Type,
    Value,
    either,
    item_of,
    name_of,
)

MAX_CALL_DEPTH = 40
# Helpers are read again for each new set of arguments, which could take forever.
FREE_STEPS, STEPS_PER_NODE = 100_000, 40

Rule: TypeAlias = Callable[["Scope", Node], Value]


class Ending(NamedTuple):
    """One way for a branch or a function to end."""

    value: Value
    facts: Facts


class Arm(NamedTuple):
    """One way through a branch: what is true if it is taken, and how to read it."""

    facts: Facts
    read: Callable[[], Value] = lambda: NOTHING


@dataclass
class CallFrame:
    """One function that is being read. It knows nothing of its caller, so it can be reused."""

    effects: Effects = field(default_factory=dict)
    facts: Facts = NO_FACTS
    loops: frozenset[Loop] = frozenset()
    exits: int = 0  # how many times it was seen to return, break or continue without failing

    def record(self, effect: Effect, inner: Context = Context()) -> None:  # noqa: B008
        facts, loops = self.facts | inner.facts, self.loops | inner.loops
        if earlier := self.effects.get(effect):
            facts, loops = facts & earlier.facts, loops | earlier.loops
        self.effects[effect] = Context(facts, loops)

    def include(self, other: "CallFrame") -> None:
        for effect, context in other.effects.items():
            self.record(effect, context)
        self.assume(other.facts)

    def assume(self, facts: Facts) -> None:
        """A test of an entry that is already known to be present says nothing new."""
        self.facts |= {
            fact
            for fact in facts
            if fact.kind not in ("found", "missing")
            or PathFact("present", fact.subject) not in self.facts
        }

    def require(self, facts: Facts, *, is_panic: bool) -> None:
        """The call fails unless these facts hold."""
        for kind, subject in facts:
            if kind == "found" and isinstance(subject, Slot):
                self.record(Need(subject, is_panic))
        self.assume(facts)

    def branch(self, arms: Iterable[Arm]) -> Value:
        """Read each arm, and keep the facts that hold whichever is taken."""
        before, endings, surviving, failures = self.facts, [], [], []
        for arm in arms:
            self.facts, exits = before, self.exits
            self.assume(arm.facts)
            value = arm.read()
            endings.append(Ending(value, self.facts))
            if value.is_error or (value is NEVER and self.exits == exits):
                failures.append(value)
            else:
                surviving.append(arm.facts)
        self.facts = before
        if failures and surviving:
            self.require(frozenset.intersection(*surviving), is_panic=False)
        value, self.facts = merged(endings)
        return value

    @contextmanager
    def supposing(self, facts: Facts) -> Iterator[None]:
        """For code that may not run, and so leaves nothing certain."""
        before = self.facts
        self.assume(facts)
        yield
        self.facts = before

    @contextmanager
    def looping(self, loop: Loop) -> Iterator[None]:
        outer = self.loops
        self.loops |= {loop}
        yield
        self.loops = outer


def merged(endings: Iterable[Ending]) -> Ending:
    """A bool, Option or Result keeps the facts of the endings that give each of its answers."""
    possible = [ending for ending in endings if ending.value is not NEVER]
    value = either(ending.value for ending in possible)
    if len(possible) < 2:
        return Ending(value, possible[0].facts if possible else NO_FACTS)
    if name_of(value.type) in ("bool", "Option", "Result"):
        if_true, if_false = (
            _common(facts | each.shows(answer) for each, facts in possible if each.may_be(answer))
            for answer in (True, False)
        )
        value = value._replace(if_true=if_true, if_false=if_false)
    return Ending(value, _common(ending.facts for ending in possible))


def _common(choices: Iterable[Facts]) -> Facts:
    return frozenset.intersection(*(list(choices) or [NO_FACTS]))


class Tracer:
    """What is shared by all the functions of one contract."""

    def __init__(self, program: Program, rules: Mapping[str, Rule]) -> None:
        """`rules` say how to read each kind of syntax node."""
        self.program, self.rules = program, rules
        self.names = Names(program, self._number)
        self.frame = CallFrame()
        self.results: dict[object, tuple[Value, CallFrame]] = {}  # by function and arguments
        self.constants: dict[Item, Value] = {}
        self.reached: set[Item] = set()
        self.handles: set[Node] = set()  # each `.persistent` and the like that was read
        self.ruled_out: set[Node] = set()  # code that a constant or an earlier panic rules out
        self.not_compiled: set[Node] = set()  # statements that a `#[cfg]` leaves out
        self._open: list[Node] = []
        self._blocks: dict[Node, Module] = {}
        self._unfollowed: set[str] = set()
        self._steps = 0

    @contextmanager
    def new_frame(self) -> Iterator[CallFrame]:
        outer, self.frame = self.frame, CallFrame()
        yield self.frame
        self.frame = outer

    @contextmanager
    def inside(self, node: Node, place: Place) -> Iterator[bool]:
        """Whether to read a function's body: not again within itself, and not too deep."""
        if len(self._open) >= MAX_CALL_DEPTH:
            raise InputError(f"{place}: calls are nested deeper than {MAX_CALL_DEPTH} levels")
        is_new = node not in self._open
        self._open.append(node)
        yield is_new
        self._open.pop()

    def block(self, node: Node, items: list[Declaration], scope: "Scope") -> Module:
        if node not in self._blocks:
            self._blocks[node] = self.program.block(items, scope.module, scope.origin)
        return self._blocks[node]

    def step(self, scope: "Scope", node: Node) -> None:
        self._steps += 1
        if self._steps > FREE_STEPS + STEPS_PER_NODE * self.program.nodes:
            raise InputError(f"{scope.place(node)}: too many paths through the helper functions")

    def unfollowed(self, path: tuple[str, ...], scope: "Scope", node: Node) -> None:
        """Report the first call that hands the `Env` to a crate or function that is not here."""
        is_crate = path[0] in scope.module.crate.package.dependencies
        whole = path[0] if is_crate else "::".join(path)
        if whole not in self._unfollowed:
            self._unfollowed.add(whole)
            self.program.cannot_read(scope.place(node), f"the source of {whole} is not here")

    def _number(self, node: Node, module: Module) -> int | None:
        return Scope(self, module, Origin(""), {}, ChainMap(), []).evaluate(node).number


@dataclass
class Scope:
    """A block of code, with the names that it can see."""

    tracer: Tracer
    module: Module
    origin: Origin
    generics: Generics
    variables: ChainMap[str, Value]
    returned: list[Ending]

    @property
    def names(self) -> Names:
        return self.tracer.names

    @property
    def frame(self) -> CallFrame:
        return self.tracer.frame

    def inner(self) -> "Scope":
        variables = self.variables.new_child()
        return Scope(self.tracer, self.module, self.origin, self.generics, variables, self.returned)

    def place(self, node: Node) -> Place:
        return self.origin.of(node)

    def type(self, node: Node | None) -> Type:
        return self.names.type(node, self.module, self.generics)

    def meaning(self, path: list[str], *, is_value: bool = False) -> Meaning | None:
        if path[0] not in self.generics:
            return self.names.resolve(path, self.module, is_value=is_value)
        item = item_of(self.generics[path[0]])
        if item and item.kind == "enum" and path[1:]:
            return self.names.variants(item).get(path[1])
        return None if path[1:] else item

    def update(self, name: str, value: Value) -> None:
        for variables in self.variables.maps:
            if name in variables:
                variables[name] = value
                return

    def evaluate(self, node: Node | None) -> Value:
        if node is None:
            return NOTHING
        self.tracer.step(self, node)
        return self.tracer.rules[node.type](self, node)

    def result(self, body: Node | None) -> Value:
        """The value of a function's or closure's body, whichever way it returns."""
        last = self.evaluate(body)
        value, self.frame.facts = merged([Ending(last, self.frame.facts), *self.returned])
        return value
