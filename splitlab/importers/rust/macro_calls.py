"""Macros used inside a function: the source's own, and those such as `assert!` and `vec!`."""

from dataclasses import replace

from tree_sitter import Node

from splitlab.importers.rust import syntax
from splitlab.importers.rust.macros import BUILT_IN
from splitlab.importers.rust.methods import compare
from splitlab.importers.rust.modules import Origin
from splitlab.importers.rust.syntax import Place, field, parts, segments, text
from splitlab.importers.rust.tracer import Scope
from splitlab.importers.rust.values import (
    NEVER,
    SYMBOL,
    UNIT,
    Compound,
    Hole,
    Ty,
    Value,
    either,
    name_of,
    sources_of,
    unknown,
)

DIVERGING = ("panic", "panic_with_error", "unreachable", "todo", "unimplemented")


def call_macro(scope: Scope, node: Node) -> Value:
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
    items = value.forms[0].items if value.forms and isinstance(value.forms[0], Compound) else ()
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
        return Value(Ty("Vec", (element,)), (Compound("[]", items[1:]),), (), sources_of(*items))
    return Value(Ty("Map", (Hole(), Hole()))) if name == "map" else None


def _parsed(scope: Scope, root: Node, place: Place) -> Value:
    return replace(scope, origin=Origin(*place)).evaluate(field(parts(root)[0], "value"))
