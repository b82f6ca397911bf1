"""Paths, calls and macros in a function's body, each followed to what it names."""

import re
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from splitlab.importers.rust import library, patterns, storage, syntax
from splitlab.importers.rust.effects import (
    Bound,
    ContractCall,
    Equality,
    Loop,
    Need,
    Signature,
    Transfer,
)
from splitlab.importers.rust.macros import BUILT_IN
from splitlab.importers.rust.modules import Item, Origin
from splitlab.importers.rust.names import Outside, Variant, type_arguments, type_parameters
from splitlab.importers.rust.syntax import Place, field, parts, segments, text
from splitlab.importers.rust.tracer import Arm, Scope, Tracer
from splitlab.importers.rust.values import (
    NEVER,
    NOTHING,
    SYMBOL,
    U32,
    UNIT,
    Built,
    Fact,
    Function,
    Hole,
    Number,
    Ty,
    Type,
    Value,
    either,
    is_complete,
    item_of,
    known,
    name_of,
    sources_of,
    truth,
    typed,
    unify,
    unknown,
)
from splitlab.layout.types import PRIMITIVES
from splitlab.protocol.network import load_network
from splitlab.protocol.ttl import TIERS

DIVERGING = ("panic", "panic_with_error", "unreachable", "todo", "unimplemented")
STORAGE_FREE_CRATES = (
    *("core", "alloc", "std", "soroban_sdk", "soroban_token_sdk"),
    "soroban_fixed_point_math",
)
HANDLES = (*TIERS, "storage", "deployer", "executable_refs")
HANDLES_ERRORS = re.compile(r"unwrap_or\w*|ok|is_ok|is_err|or|or_else|map_or\w*")
ON_ABSENCE = ("unwrap_or_else", "or_else", "ok_or_else", "map_err")  # when their closure runs
TRANSFERS = ("transfer", "transfer_from", "mint", "burn", "burn_from", "clawback")
ORDER = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__, ">=": int.__ge__}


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


def _constant(tracer: Tracer, item: Item, owner: Type | None) -> Value:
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


def compare(scope: Scope, operator: str, left: Value, right: Value) -> Value:
    same = patterns.equal(left, right)
    for bounded, limit in ((left, right), (right, left)):
        # Nothing is capped at 0 or 1: such a test asks whether it is empty.
        is_limit = limit.forms or any(source.is_stored for source in limit.sources)
        if is_limit and limit.number not in (0, 1):
            for source in filter(lambda source: source.is_stored, bounded.sources):
                scope.frame.record(Bound(source))
    if operator in ORDER:
        a, b = left.number, right.number
        return truth(None if a is None or b is None else ORDER[operator](a, b), left, right)
    if not library.INTEGER.fullmatch(name_of(left.type)):
        _record_equality(scope, left, right)
    answer = truth(same, left, right)
    if isinstance(right.number, bool):
        answer = left if right.number else left.negated()
    return answer if operator == "==" else answer.negated()


def _record_equality(scope: Scope, *values: Value) -> None:
    if any(source.is_stored for source in sources_of(*values)):
        scope.frame.record(Equality(sources_of(*values)))


def count(scope: Scope, number: Value, step: Value, node: Node) -> None:
    if step.number == 1:
        storage.change(scope, "count", number, scope.place(node), step)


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
        return Value(library.option(Hole()), (Built("None"),))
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
        return _method(scope, target, receiver, arguments, types)
    is_path = callee.type in ("identifier", "scoped_identifier")
    is_constructor = is_path and segments(callee)[-1][:1].isupper()
    function = path(scope, callee, labels(given)) if is_constructor else scope.evaluate(callee)
    arguments = [scope.evaluate(each) for each in given]
    is_known = any(isinstance(form, Function) for form in function.forms)
    if is_known:
        return library.apply(function, arguments)
    return Value(function.type, sources=sources_of(*arguments))


def macro(scope: Scope, node: Node) -> Value:
    name, place = segments(field(node, "macro"))[-1], scope.place(node)
    tokens = text(parts(node)[-1])[1:-1]
    if root := scope.tracer.program.expand(node, scope.module, place, "const _: () = { {} };"):
        with scope.tracer.inside(root, place) as is_open:
            return _parsed(scope, root, place) if is_open else unknown()
    if name.startswith("debug_assert") or name == "log":
        return Value(UNIT)
    root = _as_match(node) if name == "matches" else syntax.parse(f"const _: () = [{tokens}\n];")
    is_readable = not root.has_error and not syntax.too_deep(root)
    if not is_readable and "storage" in tokens:
        scope.tracer.program.cannot_read(place, f"storage is used inside {name}!")
    value = _parsed(scope, root, place) if is_readable else unknown()
    if name in DIVERGING:
        return NEVER
    items = value.forms[0].items if value.forms and isinstance(value.forms[0], Built) else ()
    if name.startswith("assert"):
        _assert(scope, name, items)
    elif (
        not scope.module.macro(name)
        and name not in BUILT_IN
        and any(name_of(item.type) == "Env" for item in items)
    ):
        scope.tracer.unfollowed((f"{name}!",), scope, node)
    return _macro_value(name, items) or (value if name == "matches" else unknown(*items))


def _as_match(matches: Node) -> Node:
    """The subject may hold commas of its own, between a turbofish's angle brackets."""
    tokens = syntax.split(parts(matches)[-1].children[1:-1], ",")
    pieces = [" ".join(map(text, piece)) for piece in tokens]
    for cut in range(1, max(len(pieces), 2)):
        subject, pattern = ", ".join(pieces[:cut]), ", ".join(pieces[cut:])
        root = syntax.parse(f"const _: () = match {subject} {{ {pattern} => true, _ => false }};")
        if not root.has_error:
            break
    return root


def _assert(scope: Scope, name: str, items: tuple[Value, ...]) -> None:
    tests = items[name == "assert_with_error" :]
    if name in ("assert_eq", "assert_ne") and items[1:]:
        tests = (compare(scope, "==" if name == "assert_eq" else "!=", *items[:2]),)
    if tests:
        scope.frame.require(tests[0].shows(True), is_panic=True)


def _macro_value(name: str, items: tuple[Value, ...]) -> Value | None:
    if name == "symbol_short" and items:
        return items[0]._replace(type=SYMBOL)
    if name == "vec":
        element = either(items[1:]).type if items[1:] else Hole()
        return Value(Ty("Vec", (element,)), (Built("[]", items[1:]),), (), sources_of(*items))
    return Value(Ty("Map", (Hole(), Hole()))) if name == "map" else None


def _parsed(scope: Scope, root: Node, place: Place) -> Value:
    return replace(scope, origin=Origin(*place)).evaluate(field(parts(root)[0], "value"))


def _function(call: Callable[[list[Value]], Value]) -> Value:
    return Value(Hole(), (Function(call),))


def _item(scope: Scope, node: Node, item: Item, owner: Type | None) -> Value:
    if item.kind != "function":
        return _constant(scope.tracer, item, owner)
    types = [scope.type(each) for each in type_arguments(node)]
    return _function(partial(follow, scope.tracer, item, owner=owner, types=types))


def _constructor(scope: Scope, names: list[str], argument_labels: tuple[str, ...]) -> Value:
    type_, name, fields = constructed(scope, names)

    def build(arguments: list[Value]) -> Value:
        given = [*arguments, *(unknown() for _ in fields)]
        items = tuple(map(typed, given, fields.values()))
        built = Built(name, items, argument_labels, item_of(type_))
        return Value(type_, (built,), sources=sources_of(*items))

    return _function(build) if fields else build([])


def _associated(scope: Scope, node: Node, names: list[str], outside: Outside | None) -> Value:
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
        if name_of(owner).endswith("Client"):
            scope.frame.record(ContractCall(sources_of(*arguments)))
        if name in ("min", "max") and len(arguments) == 2:
            return library.calculate(name, *arguments)
        gives_own = is_type and name_of(owner) != "Default" and (not item or name == "default")
        return library.associated(owner, name, arguments) if gives_own else unknown(*arguments)

    return _function(call_outside)


def _may_store(owner: Type, function: str, arguments: list[Value]) -> bool:
    """Given the `Env`, and not one of the SDK's values or conversions, or another contract."""
    kind = name_of(owner)
    is_value = kind in PRIMITIVES or kind in ("Vec", "Map", "BytesN")
    is_harmless = kind.endswith("Client") or function.endswith(("_val", "_xdr", "publish"))
    return any(name_of(each.type) == "Env" for each in arguments) and not (is_value or is_harmless)


def _converted(scope: Scope, conversions: list[Item], given: list[Value]) -> Value | None:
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


def _own_method(scope: Scope, name: str, arguments: list[Value], types: list[Type]) -> Value | None:
    for member in scope.names.members(arguments[0].type, name) if arguments else ():
        if _takes_self(member):
            return follow(scope.tracer, member, arguments, owner=arguments[0].type, types=types)
    return None


def _only_method(scope: Scope, name: str) -> Item | None:
    """For a receiver of unknown type: the one method with a name that no library shares."""
    found = [each for each in scope.names.members_named(name) if _takes_self(each)]
    return found[0] if len(found) == 1 and not library.may_have(name) else None


def _takes_self(member: Item) -> bool:
    return any(each.type == "self_parameter" for each in parts(field(member.node, "parameters")))


def _method(
    scope: Scope, callee: Node, receiver: Value, arguments: list[Value], types: list[Type]
) -> Value:
    name, kind = text(field(callee, "field")), name_of(receiver.type)
    place = scope.place(field(callee, "field") or callee)
    if own := _own_method(scope, name, [receiver, *arguments], types):
        return own
    if name in HANDLES and not arguments:
        scope.tracer.handles.add(callee)
        return Value(Ty(name.capitalize()))
    handle = "" if item_of(receiver.type) else kind.lower()
    if value := _on_handle(scope, handle, name, place, arguments, types):
        return value
    if not kind and (only := _only_method(scope, name)):
        return follow(scope.tracer, only, [receiver, *arguments], types=types)
    if name == "into" and item_of(receiver.type):
        if converted := _converted(scope, scope.names.members_named("from"), [receiver]):
            return converted
    elif name.startswith("extend_ttl") and not kind.endswith("Client"):
        scope.tracer.program.cannot_read(place, f"the tier of this {name} could not be worked out")
    elif item_of(receiver.type) and _may_store(receiver.type, name, arguments):
        scope.tracer.unfollowed((kind, name), scope, callee)  # perhaps a derive macro's
    _record_effects(scope, callee, receiver, name, arguments)
    result = _library_method(scope, place, receiver, name, arguments)
    return typed(result, types[0]) if types and name == "invoke_contract" else result


def _on_handle(
    scope: Scope, handle: str, name: str, place: Place, arguments: list[Value], types: list[Type]
) -> Value | None:
    if handle in TIERS:
        return storage.use(scope, handle, name, place, arguments, types)
    if handle == "deployer" and name.startswith("extend_ttl"):
        return storage.extend_contract(scope, name, place, arguments)
    if handle == "executable_refs":
        message = "the persistent entries of executable_refs(), and their rent, are left out."
        scope.tracer.program.note(place, message)
        return unknown()
    if name == "max_ttl":
        return Value(U32, (Number(load_network("mainnet").max_entry_ttl - 1, exact=False),))
    return None


def _record_effects(
    scope: Scope, callee: Node, receiver: Value, name: str, arguments: list[Value]
) -> None:
    kind, place = name_of(receiver.type), scope.place(field(callee, "field") or callee)
    first = arguments[0] if arguments else NOTHING
    if name.startswith("require_auth"):
        scope.frame.record(Signature(receiver.sources))
        scope.frame.assume(frozenset(Fact("signed", source) for source in receiver.sources))
    elif name in TRANSFERS and kind.endswith("Client"):
        scope.frame.record(Transfer(place))
    elif name == "invoke_contract":
        scope.frame.record(ContractCall(first.sources))
    elif name == "set" and kind == "Map":
        storage.change(scope, "insert", receiver, place, first)
    elif name in library.GROWING:
        storage.change(scope, "append", receiver, place, (arguments or [first])[-1])
    elif name.removesuffix("_unchecked") in library.SHRINKING:
        storage.change(scope, "shrink", receiver, place, NOTHING)
    elif name in ("checked_add", "saturating_add", "wrapping_add"):
        count(scope, receiver, first, callee)
    elif name in ("contains", "contains_key", "first_index_of", "eq", "ne") or (
        name == "get" and kind == "Map"
    ):
        _record_equality(scope, receiver, first)


def _library_method(
    scope: Scope, place: Place, receiver: Value, name: str, arguments: list[Value]
) -> Value:
    """A closure given to an Option runs on one of its answers; one given to a list is a loop."""
    frame = scope.frame
    if name in library.UNWRAPPING:
        frame.require(receiver.if_true, is_panic=True)
    if not any(isinstance(form, Function) for each in arguments for form in each.forms):
        return library.method(receiver, name, arguments)
    if name_of(receiver.type) in ("Vec", "Map", "Range"):
        loop = Loop(place, receiver.sources if name in ("for_each", "map", "fold") else ())
        items = receiver._replace(sources=(*receiver.sources, loop.item))
        with frame.looping(loop), frame.supposing(receiver.tested):
            return library.method(items, name, arguments)
    if name == "unwrap_or_else":
        fallback = Arm(receiver.shows(False), lambda: library.apply(arguments[0], [unknown()]))
        return frame.branch(
            [Arm(receiver.shows(True), lambda: library.unwrapped(receiver)), fallback]
        )
    with frame.supposing(receiver.shows(name not in ON_ABSENCE)):
        return library.method(receiver, name, arguments)
