"""Reading a function's body once, top to bottom, skipping the branches that constants rule out."""

import re
from collections import ChainMap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tree_sitter import Node

from splitlab.importers.rust import calls, library, patterns
from splitlab.importers.rust.modules import TYPE_ITEMS, VALUE_ITEMS, Module, Origin
from splitlab.importers.rust.names import Generics, Meaning, Names
from splitlab.importers.rust.syntax import Place, field, parts, segments, text
from splitlab.importers.rust.terms import (
    NEVER,
    UNIT,
    Built,
    Function,
    Hole,
    Number,
    Text,
    Ty,
    Type,
    Value,
    either,
    item_of,
    reads_behind,
    truth,
    unify,
    unknown,
)

if TYPE_CHECKING:
    from splitlab.importers.rust.tracer import Tracer

ITEMS = {*TYPE_ITEMS, *VALUE_ITEMS, "use_declaration", "macro_definition"}
LITERAL = re.compile(r"(.{1,80}?)_?([ui](?:8|16|32|64|128|size))?")
ORDER = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__, ">=": int.__ge__}
NOTHING = Value(UNIT)


@dataclass
class Scope:
    tracer: "Tracer"
    module: Module
    origin: Origin
    generics: Generics
    variables: ChainMap[str, Value]
    returned: list[Value]

    @property
    def names(self) -> Names:
        return self.tracer.names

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
        return RULES.get(node.type, _anything)(self, node)

    def result(self, body: Node | None) -> Value:
        """The value of a function's or closure's body, whichever way it returns."""
        last = self.evaluate(body)
        return either([last, *self.returned])


def _anything(scope: Scope, node: Node) -> Value:
    for each in parts(node):
        scope.evaluate(each)
    return unknown()


def _last_part(scope: Scope, node: Node) -> Value:
    return scope.evaluate(parts(node)[-1])


def _block(outer: Scope, node: Node) -> Value:
    scope, value = outer.inner(), NOTHING
    statements = list(scope.module.declarations(node))
    if items := [each for each in statements if each.node.type in ITEMS]:
        scope.module = scope.tracer.block(node, items, scope)
    for statement in statements:
        if statement.node.type not in ITEMS and (value := scope.evaluate(statement.node)) is NEVER:
            break
    return value


def _statement(scope: Scope, node: Node) -> Value:
    value = _last_part(scope, node)
    return NOTHING if node.children[-1].type == ";" and value is not NEVER else value


def _let(scope: Scope, node: Node) -> Value:
    given = field(node, "value")
    value = scope.evaluate(given) if given else unknown()
    if value is NEVER:
        return NEVER
    if annotation := field(node, "type"):
        value = calls.typed(value, scope.type(annotation))
    if any(each.type == "mutable_specifier" for each in node.children):
        value = patterns.changeable(value)
    scope.evaluate(field(node, "alternative"))
    patterns.bind(field(node, "pattern") or node, value, scope)
    return NOTHING


def _condition(scope: Scope, node: Node | None) -> bool | None:
    if node and node.type == "let_chain":
        return patterns.every([_condition(scope, each) for each in parts(node)])
    if node and node.type == "let_condition":
        value = scope.evaluate(field(node, "value"))
        return patterns.bind(field(node, "pattern") or node, value, scope)
    number = scope.evaluate(node).number
    return None if number is None else bool(number)


def _if(scope: Scope, node: Node) -> Value:
    inner = scope.inner()
    holds = _condition(inner, field(node, "condition"))
    then = NEVER if holds is False else inner.evaluate(field(node, "consequence"))
    return either([then, NEVER if holds else scope.evaluate(field(node, "alternative"))])


def _match(scope: Scope, node: Node) -> Value:
    subject, results = scope.evaluate(field(node, "value")), []
    for arm in parts(field(node, "body")):
        if not (pattern := field(arm, "pattern")):
            continue
        inner, guard = scope.inner(), field(pattern, "condition")
        fits = patterns.bind(pattern.children[0], subject, inner)
        if guard and fits is not False:
            fits = patterns.every([fits, _condition(inner, guard)])
        if fits is not False:
            results.append(inner.evaluate(field(arm, "value")))
        if fits:
            break
    return either(results) if results else unknown()


def _loop(outer: Scope, node: Node) -> Value:
    scope = outer.inner()
    if pattern := field(node, "pattern"):
        patterns.bind(pattern, library.element(scope.evaluate(field(node, "value"))), scope)
    _condition(scope, field(node, "condition"))
    scope.evaluate(field(node, "body"))
    return unknown()


def _return(scope: Scope, node: Node) -> Value:
    scope.returned.append(scope.evaluate(next(iter(parts(node)), None)))
    return NEVER


def _break(scope: Scope, node: Node) -> Value:
    _anything(scope, node)
    return unknown() if any(each.type == "label" for each in node.children) else NEVER


def _try(scope: Scope, node: Node) -> Value:
    scope.returned.append(Value(Hole(), (Built("None"), Built("Err", (unknown(),)))))
    return library.unwrapped(_last_part(scope, node))


def _closure(scope: Scope, node: Node) -> Value:
    def call(arguments: list[Value]) -> Value:
        inner = replace(scope.inner(), returned=[])
        listed = field(node, "parameters")
        parameters = [p for p in listed.children if p.is_named or p.type == "_"] if listed else []
        calls.bind_parameters(parameters, arguments, inner)
        with scope.tracer.inside(node, scope.place(node)) as is_open:
            return inner.result(field(node, "body")) if is_open else unknown()

    return Value(Hole(), (Function(call),))


def _integer(scope: Scope, node: Node) -> Value:
    literal = LITERAL.fullmatch(text(node).replace(" ", ""))
    if not literal:
        return unknown()
    digits = literal[1].replace("_", "")
    try:
        number = int(digits, 0 if digits[1:2].isalpha() else 10)
    except ValueError:
        return unknown()
    return Value(Ty(literal[2]) if literal[2] else Hole(is_integer=True), (Number(number),))


def _string(scope: Scope, node: Node) -> Value:
    if text(node).startswith("b"):
        return Value(Ty("Bytes"))
    return Value(Ty("str"), (Text("".join(map(text, parts(node)))),))


def _unary(scope: Scope, node: Node) -> Value:
    value, operator = _last_part(scope, node), node.children[0].type
    if operator == "*":
        return value
    if value.number is None:
        return Value(value.type)
    if operator == "-":
        return Value(value.type, (Number(-value.number),))
    return truth(not value.number) if isinstance(value.number, bool) else Value(value.type)


def _binary(scope: Scope, node: Node) -> Value:
    left, right = scope.evaluate(field(node, "left")), scope.evaluate(field(node, "right"))
    operator = text(field(node, "operator"))
    if operator in library.ARITHMETIC:
        return library.calculate(operator, left, right)
    a, b = left.number, right.number
    if operator in ("&&", "||"):
        answers = [None if number is None else bool(number) for number in (a, b)]
        return truth(patterns.every(answers) if operator == "&&" else patterns.some(answers))
    same = patterns.equal(left, right)
    if operator in ORDER:
        return truth(None if a is None or b is None else ORDER[operator](a, b))
    return truth(None if same is None else same == (operator == "=="))


def _assignment(scope: Scope, node: Node) -> Value:
    target = field(node, "left")
    new, old = scope.evaluate(field(node, "right")), scope.evaluate(target)
    if new is not NEVER and text(field(node, "operator")) not in ("<<=", ">>="):
        unify(old.type, new.type)
    if new.loaded:
        scope.update(text(target), old._replace(loaded=reads_behind(old, new)))
    return NOTHING


def _cast(scope: Scope, node: Node) -> Value:
    value, type_ = scope.evaluate(field(node, "value")), scope.type(field(node, "type"))
    highest = library.associated(type_, "MAX", []).number or 0
    numbers = []
    for form in value.forms:
        if isinstance(form, Built) and form.item and form.item.kind == "enum":
            listed = scope.names.discriminants(form.item)
            form = Number(listed[form.name], name=form.name) if listed else form
        if not isinstance(form, Number) or not 0 <= form.value <= highest:
            return Value(type_)
        numbers.append(form._replace(value=int(form.value)))
    return Value(type_, tuple(numbers))


def _field(scope: Scope, node: Node) -> Value:
    value = scope.evaluate(field(node, "value"))
    return library.member(value, text(field(node, "field")), scope.names)


def _index(scope: Scope, node: Node) -> Value:
    collection, *_ = [scope.evaluate(each) for each in parts(node)]
    return library.element(collection)


def _tuple(scope: Scope, node: Node) -> Value:
    items = tuple(scope.evaluate(each) for each in parts(node))
    built = Built("()", items, calls.labels(parts(node)))
    return Value(Ty("()", tuple(item.type for item in items)), (built,))


def _array(scope: Scope, node: Node) -> Value:
    items = tuple(scope.evaluate(each) for each in parts(node))
    length = items[-1].number if field(node, "length") else len(items)
    items = items[:1] if field(node, "length") else items
    type_ = either(items).type if items else Hole()
    return Value(Ty("[]", (type_, Ty(str(length)) if length else Hole())), (Built("[]", items),))


def _range(scope: Scope, node: Node) -> Value:
    ends = [scope.evaluate(each) for each in parts(node)]
    return Value(Ty("Range", (either(ends).type if ends else Hole(),)))


def _struct(scope: Scope, node: Node) -> Value:
    path = segments(field(node, "name"))
    type_, name, fields = calls.constructed(scope, path)
    given, is_whole = {}, True
    for each in parts(field(node, "body")):
        value = _last_part(scope, each) if each.type != "attribute_item" else unknown()
        if each.type == "base_field_initializer":
            is_whole = False
            unify(type_, value.type)
        elif (label := text(field(each, "field") or each)) in fields:
            given[label] = calls.typed(value, fields[label])
    built = Built(name, tuple(given.values()), tuple(given), item_of(type_))
    return Value(type_, (built,) if is_whole else ())


RULES = {
    **dict.fromkeys(("identifier", "self", "scoped_identifier", "generic_function"), calls.path),
    **dict.fromkeys(("reference_expression", "parenthesized_expression"), _last_part),
    **dict.fromkeys(("else_clause", "unsafe_block", "const_block"), _last_part),
    **dict.fromkeys(("for_expression", "while_expression", "loop_expression"), _loop),
    **dict.fromkeys(("break_expression", "continue_expression"), _break),
    **dict.fromkeys(("assignment_expression", "compound_assignment_expr"), _assignment),
    **dict.fromkeys(("string_literal", "raw_string_literal"), _string),
    **dict.fromkeys(("tuple_expression", "unit_expression"), _tuple),
    "boolean_literal": lambda scope, node: truth(text(node) == "true"),
    "call_expression": calls.call,
    "macro_invocation": calls.macro,
    "block": _block,
    "expression_statement": _statement,
    "let_declaration": _let,
    "if_expression": _if,
    "match_expression": _match,
    "return_expression": _return,
    "try_expression": _try,
    "closure_expression": _closure,
    "integer_literal": _integer,
    "unary_expression": _unary,
    "binary_expression": _binary,
    "type_cast_expression": _cast,
    "field_expression": _field,
    "index_expression": _index,
    "array_expression": _array,
    "range_expression": _range,
    "struct_expression": _struct,
}
