"""Paths and calls in a function's body, each resolved to what it names."""

import re
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from splitlab.importers.rust import library
from splitlab.importers.rust.effects import ContractCall, Need
from splitlab.importers.rust.functions import (
    constant,
    converted_by_from,
    follow,
    may_store,
    own_method,
)
from splitlab.importers.rust.methods import call_method
from splitlab.importers.rust.modules import Item
from splitlab.importers.rust.names import Outside, Variant, type_arguments
from splitlab.importers.rust.syntax import field, parts, segments, text
from splitlab.importers.rust.tracer import Scope
from splitlab.importers.rust.values import (
    Compound,
    Function,
    Hole,
    Ty,
    Type,
    Value,
    item_of,
    name_of,
    sources_of,
    typed,
    unknown,
)

STORAGE_FREE_CRATES = (
    *("core", "alloc", "std", "soroban_sdk", "soroban_token_sdk"),
    "soroban_fixed_point_math",
)
HANDLES_ERRORS = re.compile(r"unwrap_or\w*|ok|is_ok|is_err|or|or_else|map_or\w*")


def labels(arguments: list[Node]) -> tuple[str, ...]:
    """The variable or field that each argument is, to name the parts of a key."""
    plain = (re.sub(r"^[&*]+|\.clone\(\)", "", text(each)[:80]) for each in arguments)
    found = (re.fullmatch(r"(?:\w+\.)*([a-z_][a-z0-9_]*)", each) for each in plain)
    return tuple(match[1] if match else "" for match in found)


def constructed(scope: Scope, names: list[str]) -> tuple[Type, str, dict[str, Type]]:
    """The type, name and fields of the struct or variant that a path names."""
    found = scope.meaning(names)
    if isinstance(found, Variant):
        return Ty(found.enum.name, (), found.enum), found.name, scope.names.fields(found)
    type_ = scope.names.type_of(found, names[-1])
    item = item_of(type_)
    return type_, name_of(type_), scope.names.fields(item) if item else {}


def path(scope: Scope, node: Node, argument_labels: tuple[str, ...] = ()) -> Value:
    names = segments(node)
    if len(names) == 1 and (variable := scope.variables.get(names[0])):
        return variable
    found = scope.meaning(names, is_value=True)
    if isinstance(found, Item) and found.kind not in ("struct", "enum"):
        return _item(scope, node, found, None)
    as_type = found if isinstance(found, Variant) else scope.meaning(names)
    if isinstance(as_type, Variant | Item):
        return _constructor(scope, names, argument_labels)
    if names[-1] == "None":
        return Value(library.option(Hole()), (Compound("None"),))
    if names[-1] in library.WRAPPERS:
        return _function(lambda given: library.wrapped(names[-1], (given or [unknown()])[0]))
    return _associated(scope, node, names, found if isinstance(found, Outside) else None)


def call(scope: Scope, node: Node) -> Value:
    if not _is_error_handled(node):
        return _call(scope, node)
    with scope.tracer.new_frame() as frame:
        value = _call(scope, node)
    for need in [each for each in frame.effects if isinstance(each, Need) and not each.is_panic]:
        del frame.effects[need]
    scope.frame.include(frame)
    return value


def _is_error_handled(call: Node) -> bool:
    """A call's `Err` does not end the transaction if its caller matches on it or has a default."""
    user = call.parent
    if user and user.type == "field_expression":
        return bool(HANDLES_ERRORS.fullmatch(text(field(user, "field"))))
    return bool(user and user.type in ("let_condition", "match_expression"))


def _call(scope: Scope, node: Node) -> Value:
    callee, *_ = parts(node)
    given = [each.node for each in scope.module.declarations(field(node, "arguments"))]
    target = field(callee, "function") if callee.type == "generic_function" else callee
    if target and target.type == "field_expression":
        receiver = scope.evaluate(field(target, "value"))
        arguments = [scope.evaluate(each) for each in given]
        types = [scope.type(each) for each in type_arguments(callee)]
        return call_method(scope, target, receiver, arguments, types)
    is_path = callee.type in ("identifier", "scoped_identifier")
    is_constructor = is_path and segments(callee)[-1][:1].isupper()
    function = path(scope, callee, labels(given)) if is_constructor else scope.evaluate(callee)
    arguments = [scope.evaluate(each) for each in given]
    is_known = any(isinstance(form, Function) for form in function.forms)
    if is_known:
        return library.apply(function, arguments)
    return Value(function.type, sources=sources_of(*arguments))


def _function(call: Callable[[list[Value]], Value]) -> Value:
    return Value(Hole(), (Function(call),))


def _item(scope: Scope, node: Node, item: Item, owner: Type | None) -> Value:
    if item.kind != "function":
        return constant(scope.tracer, item, owner)
    types = [scope.type(each) for each in type_arguments(node)]
    return _function(partial(follow, scope.tracer, item, owner=owner, types=types))


def _constructor(scope: Scope, names: list[str], argument_labels: tuple[str, ...]) -> Value:
    type_, name, fields = constructed(scope, names)

    def build(arguments: list[Value]) -> Value:
        given = [*arguments, *(unknown() for _ in fields)]
        items = tuple(map(typed, given, fields.values()))
        built = Compound(name, items, argument_labels, item_of(type_))
        return Value(type_, (built,), sources=sources_of(*items))

    return _function(build) if fields else build([])


def _associated(scope: Scope, node: Node, names: list[str], outside: Outside | None) -> Value:
    """`Type::name`, or a name from another crate."""
    target = field(node, "function") or node
    name, qualifier = names[-1], field(target, "path")
    owner = scope.type(qualifier) if qualifier else Hole()
    members = scope.names.members(owner, name)
    if len(members) > 1 and name in ("from", "try_from"):
        return _function(lambda given: converted_by_from(scope, members, given) or Value(owner))
    if members:
        return _item(scope, node, members[0], owner)
    item = item_of(owner)
    if item and item.kind == "trait":
        return _function(lambda given: own_method(scope, name, given, []) or unknown())
    if name[:1].isupper():
        if item and item.kind == "enum":
            scope.tracer.program.note(scope.place(node), f"{item.name} has no variant {name}.")
        return library.associated(owner, name, []) if name in ("MAX", "MIN") else unknown()
    is_type = name_of(owner)[:1].isupper() or library.INTEGER.fullmatch(name_of(owner))

    def call_outside(arguments: list[Value]) -> Value:
        whole = outside.path if outside else (name_of(owner), name) if item else tuple(names)
        if may_store(owner, name, arguments) and whole[0] not in STORAGE_FREE_CRATES:
            scope.tracer.unfollowed(whole, scope, node)
        for each in arguments:
            library.apply(each, [])
        if name_of(owner).endswith("Client"):
            scope.frame.record(ContractCall(sources_of(*arguments)))
        if name in ("min", "max") and len(arguments) == 2:
            return library.calculate(name, *arguments)
        gives_own = is_type and name_of(owner) != "Default" and (not item or name == "default")
        return library.associated(owner, name, arguments) if gives_own else unknown(*arguments)

    return _function(call_outside)
