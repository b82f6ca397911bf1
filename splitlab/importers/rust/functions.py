"""Following a call into a function that the source defines."""

from collections import ChainMap
from collections.abc import Sequence

from tree_sitter import Node

from splitlab.importers.rust import library, patterns
from splitlab.importers.rust.modules import Item
from splitlab.importers.rust.names import type_parameters
from splitlab.importers.rust.syntax import field, parts
from splitlab.importers.rust.tracer import Scope, Tracer
from splitlab.importers.rust.values import (
    NEVER,
    Hole,
    Number,
    Type,
    Value,
    is_complete,
    known,
    name_of,
    typed,
    unify,
    unknown,
)
from splitlab.layout.types import PRIMITIVES

WAYS_TO_STORAGE = ("Env", "Storage", "Instance", "Persistent", "Temporary")


def follow(
    tracer: Tracer,
    function: Item,
    arguments: list[Value],
    *,
    owner: Type | None = None,
    types: Sequence[Type] = (),
) -> Value:
    """Read a function's body with these arguments, or reuse an earlier reading."""
    tracer.reached.add(function)
    scope = _scope(tracer, function, owner, types)
    gives = scope.type(field(function.node, "return_type"))
    is_generic = not all(map(is_complete, [gives, *scope.generics.values()]))
    patterns.bind_parameters(parameters(function), arguments, scope)
    given = function, tuple(scope.variables.values()), tuple(map(known, scope.generics.values()))
    if is_generic or not (found := tracer.results.get(given)):
        with tracer.new_frame() as frame, tracer.inside(function.node, function.place) as is_open:
            result = scope.result(field(function.node, "body")) if is_open else unknown()
        for each in scope.returned:
            typed(each.value, gives)
        always_panics = result is NEVER and name_of(gives) == "!"
        found = NEVER if always_panics else typed(result, gives), frame
        if is_open and not is_generic:
            tracer.results[given] = found
    tracer.frame.include(found[1])
    return found[0]


def parameters(function: Item) -> list[Node]:
    return [p for p in parts(field(function.node, "parameters")) if p.type != "attribute_item"]


def constant(tracer: Tracer, item: Item, owner: Type | None) -> Value:
    if item not in tracer.constants:
        tracer.constants[item] = unknown()  # in case it is defined by itself
        scope = _scope(tracer, item, owner, ())
        with tracer.inside(item.node, item.place) as is_open:
            value = scope.evaluate(field(item.node, "value")) if is_open else unknown()
        value = typed(value, scope.type(field(item.node, "type")))
        forms = [f._replace(name=item.name) if type(f) is Number else f for f in value.forms]
        tracer.constants[item] = value._replace(forms=tuple(forms))
    return tracer.constants[item]


def _scope(tracer: Tracer, item: Item, owner: Type | None, types: Sequence[Type]) -> Scope:
    generics: dict[str, Type] = {name: Hole() for name in type_parameters(item)}
    for pair in zip(generics.values(), types, strict=False):
        unify(*pair)
    if outer := item.owner:
        generics |= {name: Hole() for name in type_parameters(outer)}
        written = field(outer.node, "type")
        own = tracer.names.type(written, outer.module, generics) if written else Hole()
        unify(own, owner or Hole())
        generics["Self"] = known(own)
    return Scope(tracer, item.module, item.origin, generics, ChainMap(), [])


def own_method(scope: Scope, name: str, arguments: list[Value], types: list[Type]) -> Value | None:
    for member in scope.names.members(arguments[0].type, name) if arguments else ():
        if _takes_self(member):
            return follow(scope.tracer, member, arguments, owner=arguments[0].type, types=types)
    return None


def only_method(scope: Scope, name: str) -> Item | None:
    """If a receiver's type is unknown, the source's only method of that name must be meant."""
    found = [each for each in scope.names.members_named(name) if _takes_self(each)]
    return found[0] if len(found) == 1 and not library.may_have(name) else None


def _takes_self(member: Item) -> bool:
    return any(each.type == "self_parameter" for each in parts(field(member.node, "parameters")))


def converted_by_from(scope: Scope, conversions: list[Item], given: list[Value]) -> Value | None:
    """Through the one `From` impl that takes this type, if there is just one."""
    fitting = [
        each
        for each in conversions
        for parameter in parts(field(each.node, "parameters"))[:1]
        if given
        and name_of(scope.names.type(field(parameter, "type"), each.module, {}))
        == name_of(given[0].type)
    ]
    return follow(scope.tracer, fitting[0], given) if len(fitting) == 1 else None


def may_store(owner: Type, function: str, arguments: list[Value]) -> bool:
    """Whether an unknown function could use storage. The SDK's values and clients do not."""
    kind = name_of(owner)
    is_value = kind in PRIMITIVES or kind in ("Vec", "Map", "BytesN")
    is_harmless = kind.endswith("Client") or function.endswith(("_val", "_xdr", "publish"))
    is_given_storage = any(name_of(each.type) in WAYS_TO_STORAGE for each in arguments)
    return is_given_storage and not (is_value or is_harmless)
