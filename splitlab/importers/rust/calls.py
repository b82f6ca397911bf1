"""Paths, calls and macros in a function's body. Calls to storage are recorded here."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from tree_sitter import Node

from splitlab.importers.rust import library, patterns, syntax
from splitlab.importers.rust.modules import Item, Origin
from splitlab.importers.rust.names import Outside, Variant, type_arguments
from splitlab.importers.rust.syntax import Place, field, parts, segments, text
from splitlab.importers.rust.terms import (
    BOOL,
    NEVER,
    SYMBOL,
    U32,
    UNIT,
    Access,
    Built,
    Function,
    Hole,
    Number,
    Ty,
    Type,
    Value,
    either,
    item_of,
    name_of,
    unify,
    unknown,
)
from splitlab.layout.types import PRIMITIVES
from splitlab.protocol.network import load_network
from splitlab.protocol.ttl import TIERS, Tier

if TYPE_CHECKING:
    from splitlab.importers.rust.expressions import Scope

DIVERGING = ("panic", "panic_with_error", "unreachable", "todo", "unimplemented")
STORAGE_FREE_CRATES = ("core", "alloc", "std", "soroban_sdk", "soroban_token_sdk")


def typed(value: Value, declared: Type) -> Value:
    """A value that is declared to have a type. `Val` says nothing, so the value keeps its own."""
    if name_of(declared) == "Val" and name_of(value.type):
        return value
    if value is NEVER:
        return Value(declared)
    unify(declared, value.type)
    return value._replace(type=declared)


def bind_parameters(parameters: list[Node], arguments: list[Value], scope: "Scope") -> None:
    given = iter(arguments)
    for parameter in parameters:
        value = next(given, None) or unknown()
        if parameter.type not in ("parameter", "self_parameter"):
            patterns.bind(parameter, value, scope)
            continue
        if any(each.type == "mutable_specifier" for each in parameter.children):
            value = patterns.changeable(value)
        if pattern := field(parameter, "pattern"):
            patterns.bind(pattern, typed(value, scope.type(field(parameter, "type"))), scope)
        else:
            scope.variables["self"] = typed(value, scope.generics.get("Self") or Hole())


def labels(arguments: list[Node]) -> tuple[str, ...]:
    """The variable or field that each argument is, to name the parts of a key."""
    plain = (re.sub(r"^[&*]+|\.clone\(\)", "", text(each)[:80]) for each in arguments)
    found = (re.fullmatch(r"(?:\w+\.)*([a-z_][a-z0-9_]*)", each) for each in plain)
    return tuple(match[1] if match else "" for match in found)


def constructed(scope: "Scope", names: list[str]) -> tuple[Type, str, dict[str, Type]]:
    """The type, name and fields of the struct or variant that a path names."""
    found = scope.meaning(names)
    if isinstance(found, Variant):
        return Ty(found.enum.name, (), found.enum), found.name, scope.names.fields(found)
    type_ = scope.names.type_of(found, names[-1])
    item = item_of(type_)
    return type_, name_of(type_), scope.names.fields(item) if item else {}


def path(scope: "Scope", node: Node, argument_labels: tuple[str, ...] = ()) -> Value:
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
        return Value(library.option(Hole()), (Built("None"),))
    if names[-1] in library.WRAPPERS:
        return _function(lambda given: library.wrapped(names[-1], (given or [unknown()])[0]))
    return _associated(scope, node, names, found if isinstance(found, Outside) else None)


def call(scope: "Scope", node: Node) -> Value:
    callee, *_ = parts(node)
    given = [each.node for each in scope.module.declarations(field(node, "arguments"))]
    target = field(callee, "function") if callee.type == "generic_function" else callee
    if target and target.type == "field_expression":
        receiver = scope.evaluate(field(target, "value"))
        arguments = [scope.evaluate(each) for each in given]
        types = [scope.type(each) for each in type_arguments(callee)]
        return _method(scope, target, receiver, arguments, types)
    is_path = callee.type in ("identifier", "scoped_identifier")
    is_constructor = is_path and segments(callee)[-1][:1].isupper()
    function = path(scope, callee, labels(given)) if is_constructor else scope.evaluate(callee)
    arguments = [scope.evaluate(each) for each in given]
    is_known = any(isinstance(form, Function) for form in function.forms)
    return library.apply(function, arguments) if is_known else Value(function.type)


def macro(scope: "Scope", node: Node) -> Value:
    name, place = segments(field(node, "macro"))[-1], scope.place(node)
    tokens = text(parts(node)[-1])[1:-1]
    if root := scope.tracer.program.expand(node, scope.module, place, "const _: () = { {} };"):
        with scope.tracer.inside(root, place) as is_open:
            return _parsed(scope, root, place) if is_open else unknown()
    if name.startswith("debug_assert") or name == "log":
        return Value(UNIT)
    if name == "matches":
        subject, *pattern = syntax.split(parts(node)[-1].children[1:-1], ",") or [[]]
        arm = ", ".join(" ".join(map(text, each)) for each in pattern)
        source = f"match {' '.join(map(text, subject))} {{ {arm} => true, _ => false }}"
    else:
        source = f"[{tokens}\n]"
    root = syntax.parse(f"const _: () = {source};")
    is_readable = not root.has_error and not syntax.too_deep(root)
    if not is_readable and "storage" in tokens:
        scope.tracer.program.cannot_read(place, f"storage is used inside {name}!")
    value = _parsed(scope, root, place) if is_readable else unknown()
    if name in DIVERGING:
        return NEVER
    items = value.forms[0].items if value.forms and isinstance(value.forms[0], Built) else ()
    return _macro_value(name, items) or (value if name == "matches" else unknown())


def _macro_value(name: str, items: tuple[Value, ...]) -> Value | None:
    if name == "symbol_short" and items:
        return items[0]._replace(type=SYMBOL)
    if name == "vec":
        element = either(items[1:]).type if items[1:] else Hole()
        return Value(Ty("Vec", (element,)), (Built("[]", items[1:]),))
    return Value(Ty("Map", (Hole(), Hole()))) if name == "map" else None


def _parsed(scope: "Scope", root: Node, place: Place) -> Value:
    return replace(scope, origin=Origin(*place)).evaluate(field(parts(root)[0], "value"))


def _function(call: Callable[[list[Value]], Value]) -> Value:
    return Value(Hole(), (Function(call),))


def _item(scope: "Scope", node: Node, item: Item, owner: Type | None) -> Value:
    if item.kind != "function":
        return scope.tracer.constant(item, owner)
    types = [scope.type(each) for each in type_arguments(node)]
    return _function(partial(scope.tracer.call, item, owner=owner, types=types))


def _constructor(scope: "Scope", names: list[str], argument_labels: tuple[str, ...]) -> Value:
    type_, name, fields = constructed(scope, names)

    def build(arguments: list[Value]) -> Value:
        given = [*arguments, *(unknown() for _ in fields)]
        items = tuple(map(typed, given, fields.values()))
        return Value(type_, (Built(name, items, argument_labels, item_of(type_)),))

    return _function(build) if fields else build([])


def _associated(scope: "Scope", node: Node, names: list[str], outside: Outside | None) -> Value:
    """`Type::name`, or a name from another crate."""
    target = field(node, "function") or node
    name, qualifier = names[-1], field(target, "path")
    owner = scope.type(qualifier) if qualifier else Hole()
    members = scope.names.members(owner, name)
    if len(members) > 1 and name in ("from", "try_from"):
        return _function(lambda given: _converted(scope, members, given) or Value(owner))
    if members:
        return _item(scope, node, members[0], owner)
    item = item_of(owner)
    if item and item.kind == "trait":
        return _function(lambda given: _own_method(scope, name, given, []) or unknown())
    if name[:1].isupper():
        if item and item.kind == "enum":
            scope.tracer.program.note(scope.place(node), f"{item.name} has no variant {name}.")
        return library.associated(owner, name, []) if name in ("MAX", "MIN") else unknown()
    is_type = name_of(owner)[:1].isupper() or library.INTEGER.fullmatch(name_of(owner))

    def call_outside(arguments: list[Value]) -> Value:
        whole = outside.path if outside else (name_of(owner), name) if item else tuple(names)
        if _may_store(owner, name, arguments) and whole[0] not in STORAGE_FREE_CRATES:
            scope.tracer.unfollowed(whole, scope, node)
        for each in arguments:
            library.apply(each, [])
        if name in ("min", "max") and len(arguments) == 2:
            return library.calculate(name, *arguments)
        gives_own = is_type and name_of(owner) != "Default" and (not item or name == "default")
        return library.associated(owner, name, arguments) if gives_own else unknown()

    return _function(call_outside)


def _may_store(owner: Type, function: str, arguments: list[Value]) -> bool:
    """Given the `Env`, and not one of the SDK's values or conversions, or another contract."""
    kind = name_of(owner)
    is_value = kind in PRIMITIVES or kind in ("Vec", "Map", "BytesN")
    is_harmless = kind.endswith("Client") or function.endswith(("_val", "_xdr", "publish"))
    return any(name_of(each.type) == "Env" for each in arguments) and not (is_value or is_harmless)


def _converted(scope: "Scope", conversions: list[Item], given: list[Value]) -> Value | None:
    """Through the one `From` impl that takes this type, if there is just one."""
    fitting = [
        each
        for each in conversions
        for parameter in parts(field(each.node, "parameters"))[:1]
        if given
        and name_of(scope.names.type(field(parameter, "type"), each.module, {}))
        == name_of(given[0].type)
    ]
    return scope.tracer.call(fitting[0], given) if len(fitting) == 1 else None


def _own_method(
    scope: "Scope", name: str, arguments: list[Value], types: list[Type]
) -> Value | None:
    for member in scope.names.members(arguments[0].type, name) if arguments else ():
        if _takes_self(member):
            return scope.tracer.call(member, arguments, owner=arguments[0].type, types=types)
    return None


def _only_method(scope: "Scope", name: str) -> Item | None:
    """For a receiver of unknown type: the one method with a name that no library shares."""
    found = [each for each in scope.names.members_named(name) if _takes_self(each)]
    return found[0] if len(found) == 1 and not library.may_have(name) else None


def _takes_self(member: Item) -> bool:
    return any(each.type == "self_parameter" for each in parts(field(member.node, "parameters")))


def _method(
    scope: "Scope", callee: Node, receiver: Value, arguments: list[Value], types: list[Type]
) -> Value:
    name, kind = text(field(callee, "field")), name_of(receiver.type)
    place = scope.place(field(callee, "field") or callee)
    if own := _own_method(scope, name, [receiver, *arguments], types):
        return own
    if name in (*TIERS, "storage") and not arguments:
        scope.tracer.handles.add(callee)
        return Value(Ty(name.capitalize()))
    if kind.lower() in TIERS and not item_of(receiver.type):
        return _storage(scope, cast("Tier", kind.lower()), name, place, arguments, types)
    if not kind and (only := _only_method(scope, name)):
        return scope.tracer.call(only, [receiver, *arguments], types=types)
    if name == "max_ttl":
        return Value(U32, (Number(load_network("mainnet").max_entry_ttl - 1, exact=False),))
    if name.startswith("require_auth"):
        scope.tracer.authorised(receiver)
    elif name == "into" and item_of(receiver.type):
        if converted := _converted(scope, scope.names.members_named("from"), [receiver]):
            return converted
    elif name in library.GROWING or (name == "set" and kind == "Map"):
        for read in receiver.loaded:
            scope.tracer.record(read._replace(operation="grow", place=place))
    elif name.startswith("extend_ttl"):
        scope.tracer.program.cannot_read(place, f"the tier of this {name} could not be worked out")
    elif item_of(receiver.type) and _may_store(receiver.type, name, arguments):
        scope.tracer.unfollowed((kind, name), scope, callee)  # perhaps a derive macro's
    result = library.method(receiver, name, arguments)
    return typed(result, types[0]) if types and name == "invoke_contract" else result


def _storage(
    scope: "Scope", tier: Tier, name: str, place: Place, arguments: list[Value], types: list[Type]
) -> Value:
    record = scope.tracer.record
    key = None if tier == "instance" and name.startswith("extend") else next(iter(arguments), None)
    read = Access("read", tier, place, key)
    content = Value(types[1] if types[1:] else Hole(), loaded=(read,))
    match name, arguments[key is not None :]:
        case "has", []:
            record(read)
            return Value(BOOL)
        case "get", []:
            record(read._replace(value=content))
            return content._replace(type=library.option(content.type))
        case "set", [value]:
            record(Access("write", tier, place, key, typed(value, content.type)._replace(forms=())))
        case "update" | "try_update", [change]:
            record(read._replace(value=content))
            new = library.apply(change, [content._replace(type=library.option(content.type))])
            written = typed(library.unwrapped(new) if name == "try_update" else new, content.type)
            record(Access("write", tier, place, key, written._replace(forms=())))
            return new
        case "remove", []:
            record(Access("remove", tier, place, key))
        case "extend_ttl" | "bump", [threshold, extend_to]:
            ttl = typed(threshold, U32), typed(extend_to, U32)
            record(Access("extend", tier, place, key, ttl=ttl))
        case "extend_ttl_with_limits", [extend_to, least, _]:
            threshold = library.calculate("saturating_sub", extend_to, least)
            record(Access("extend", tier, place, key, ttl=(threshold, extend_to)))
            message = f"{name} is read as extend_ttl, without its max_extension."
            scope.tracer.program.note(place, message)
        case "clone", []:
            return Value(Ty(tier.capitalize()))
        case _:
            scope.tracer.program.cannot_read(place, f"{name} on {tier} storage is not understood")
    return Value(UNIT)
