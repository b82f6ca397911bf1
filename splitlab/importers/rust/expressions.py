"""Reading a function's body once, top to bottom, skipping the branches that constants rule out."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from splitlab.importers.rust import calls, library, methods, patterns
from splitlab.importers.rust.effects import Loop
from splitlab.importers.rust.functions import follow, may_store
from splitlab.importers.rust.macro_calls import call_macro
from splitlab.importers.rust.modules import TYPE_ITEMS, VALUE_ITEMS
from splitlab.importers.rust.syntax import field, parts, segments, text
from splitlab.importers.rust.tracer import Arm, Ending, Rule, Scope
from splitlab.importers.rust.values import (
    NEVER,
    NO_FACTS,
    NOTHING,
    Compound,
    Facts,
    Function,
    Hole,
    Number,
    Text,
    Ty,
    Value,
    either,
    item_of,
    name_of,
    reads_behind,
    sources_of,
    truth,
    typed,
    unify,
    unknown,
)

ITEMS = {*TYPE_ITEMS, *VALUE_ITEMS, "use_declaration", "macro_definition"}
LITERAL = re.compile(r"(.{1,80}?)_?([ui](?:8|16|32|64|128|size))?")
TESTS_A_LIMIT = re.compile(r"[<>]=? *\w*(?:max_|limit)", re.IGNORECASE)
LOOPS = ("for_expression", "while_expression", "loop_expression")


def _anything(scope: Scope, node: Node) -> Value:
    return unknown(*(scope.evaluate(each) for each in parts(node)))


def _last_part(scope: Scope, node: Node) -> Value:
    return scope.evaluate(parts(node)[-1])


def _block(outer: Scope, node: Node) -> Value:
    scope, value = outer.inner(), NOTHING
    statements = scope.module.declarations(node)
    if node.named_child_count > len(statements):
        scope.tracer.not_compiled.update({*parts(node)} - {each.node for each in statements})
    if items := [each for each in statements if each.node.type in ITEMS]:
        scope.module = scope.tracer.block(node, items, scope)
    for statement in statements:
        if value is NEVER:
            scope.tracer.ruled_out.add(statement.node)
        elif statement.node.type not in ITEMS:
            value = scope.evaluate(statement.node)
    _drop(scope, value)
    return value


def _drop(scope: Scope, result: Value) -> None:
    """A block's variables go out of scope, and a guard's `Drop` may then release its lock."""
    for variable in scope.variables.maps[0].values():
        if (item := item_of(variable.type)) and item is not item_of(result.type):
            for drop in scope.names.members(variable.type, "drop"):
                follow(scope.tracer, drop, [variable], owner=variable.type)


def _statement(scope: Scope, node: Node) -> Value:
    value = _last_part(scope, node)
    return NOTHING if node.children[-1].type == ";" and value is not NEVER else value


def _let(scope: Scope, node: Node) -> Value:
    given, pattern = field(node, "value"), field(node, "pattern") or node
    value = scope.evaluate(given) if given else unknown()
    if value is NEVER:
        return NEVER
    if annotation := field(node, "type"):
        value = typed(value, scope.type(annotation))
    if any(each.type == "mutable_specifier" for each in node.children):
        value = patterns.changeable(value)
    if alternative := field(node, "alternative"):
        matched, unmatched = _pattern_facts(pattern, value)
        scope.frame.branch([Arm(matched), Arm(unmatched, partial(scope.evaluate, alternative))])
    patterns.bind(pattern, value, scope)
    return NOTHING


def _pattern_facts(pattern: Node, value: Value) -> tuple[Facts, Facts]:
    """What follows if the value matches, and if it does not."""
    if (answer := patterns.answer(pattern)) is None:
        return value.tested, value.tested
    otherwise = value.shows(not answer) if patterns.takes_every(pattern) else value.tested
    return value.shows(answer), otherwise


def _condition(scope: Scope, node: Node | None) -> Value:
    if node and node.type == "let_chain":
        first, *others = parts(node)
        value = _condition(scope, first)
        for each in others:
            value = _and(scope, value, partial(_condition, scope, each))
        return value
    if node and node.type == "let_condition":
        subject, pattern = scope.evaluate(field(node, "value")), field(node, "pattern") or node
        if_true, if_false = _pattern_facts(pattern, subject)
        fits = truth(patterns.bind(pattern, subject, scope), subject)
        return fits._replace(if_true=if_true, if_false=if_false)
    return scope.evaluate(node)


def _and(scope: Scope, left: Value, read_right: Callable[[], Value]) -> Value:
    with scope.frame.supposing(left.shows(True)):
        right = read_right()
    both = truth(patterns.every(map(_holds, (left, right))), left, right)
    if_false = left.shows(False) & right.shows(False) | both.tested
    return both._replace(if_true=left.shows(True) | right.shows(True), if_false=if_false)


def _holds(condition: Value) -> bool | None:
    return None if condition.number is None else bool(condition.number)


def _if(scope: Scope, node: Node) -> Value:
    inner, arms = scope.inner(), []
    condition = _condition(inner, field(node, "condition"))
    for answer, reader, name in ((True, inner, "consequence"), (False, scope, "alternative")):
        if _holds(condition) in (answer, None):
            arms.append(Arm(condition.shows(answer), partial(reader.evaluate, field(node, name))))
        elif skipped := field(node, name):
            scope.tracer.ruled_out.add(skipped)
    return scope.frame.branch(arms)


def _match(scope: Scope, node: Node) -> Value:
    subject, arms = scope.evaluate(field(node, "value")), []
    earlier_failed, is_settled = NO_FACTS, False
    for arm in parts(field(node, "body")):
        if not (pattern := field(arm, "pattern")):
            continue
        inner, guard = scope.inner(), field(pattern, "condition")
        fits = not is_settled and patterns.bind(pattern.children[0], subject, inner)
        matched, unmatched = _pattern_facts(pattern.children[0], subject)
        if guard and fits is not False:
            condition = _condition(inner, guard)
            fits = patterns.every([fits, _holds(condition)])
            matched, unmatched = matched | condition.shows(True), subject.tested
        if fits is False:
            scope.tracer.ruled_out.add(arm)
        else:
            arms.append(Arm(earlier_failed | matched, partial(inner.evaluate, field(arm, "value"))))
            earlier_failed, is_settled = earlier_failed | unmatched, bool(fits)
    return scope.frame.branch(arms) if arms else unknown()


def _loop(outer: Scope, node: Node) -> Value:
    """Read as if it made one round."""
    scope, frame = outer.inner(), outer.frame
    condition, body = field(node, "condition"), field(node, "body")
    over = _condition(scope, condition or field(node, "value"))
    is_bounded = over.forms or "&&" in text(condition) or _may_stop(body)
    loop = Loop(scope.place(node), () if is_bounded else over.sources)
    if pattern := field(node, "pattern"):
        item = library.element(over)
        patterns.bind(pattern, item._replace(sources=(loop.item, *item.sources)), scope)
    elif condition and (index := scope.variables.get(name := text(field(condition, "left")))):
        scope.variables[name] = index._replace(sources=(loop.item, *index.sources))
    frame.assume(over.tested)
    before, exits = frame.facts, frame.exits
    with frame.looping(loop):
        leaves = scope.evaluate(body) is NEVER
    # What a round writes or extends is taken as done; what it finds may be one item's luck.
    by_luck = ("found", "missing", "refuted")
    done = {fact for fact in frame.facts if fact.kind not in by_luck and not leaves}
    frame.facts, frame.exits = before | done, exits
    return unknown()


def _may_stop(node: Node | None) -> bool:
    """Whether this part of a loop's body has a `break` of that loop, or tests a limit."""
    if node is None or node.type in LOOPS:
        return False
    is_test = node.type == "if_expression" and TESTS_A_LIMIT.search(text(field(node, "condition")))
    return node.type == "break_expression" or bool(is_test) or any(map(_may_stop, parts(node)))


def _return(scope: Scope, node: Node) -> Value:
    value = scope.evaluate(next(iter(parts(node)), None))
    scope.returned.append(Ending(value, scope.frame.facts))
    scope.frame.exits += value is not NEVER and not value.is_error
    return NEVER


def _break(scope: Scope, node: Node) -> Value:
    _anything(scope, node)
    scope.frame.exits += 1
    return unknown() if any(each.type == "label" for each in node.children) else NEVER


def _try(scope: Scope, node: Node) -> Value:
    value, frame = _last_part(scope, node), scope.frame
    failed = Value(Hole(), (Compound("None"), Compound("Err", (unknown(),))))
    scope.returned.append(Ending(failed, frame.facts | value.if_false))
    if name_of(value.type) == "Result":
        frame.require(value.if_true, is_panic=False)
    else:
        frame.assume(value.if_true)
    return library.unwrapped(value)


def _closure(scope: Scope, node: Node) -> Value:
    def call(arguments: list[Value]) -> Value:
        inner = replace(scope.inner(), returned=[])
        listed = field(node, "parameters")
        parameters = [p for p in listed.children if p.is_named or p.type == "_"] if listed else []
        patterns.bind_parameters(parameters, arguments, inner)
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
    if operator == "!" and name_of(value.type) in ("bool", ""):
        return value.negated() if type(value.number) is not int else Value(value.type)
    negative = (Number(-value.number),) if operator == "-" and value.number is not None else ()
    return Value(value.type, negative, sources=value.sources)


def _binary(scope: Scope, node: Node) -> Value:
    left, operator = scope.evaluate(field(node, "left")), text(field(node, "operator"))
    read_right = partial(scope.evaluate, field(node, "right"))
    if operator == "&&":
        return _and(scope, left, read_right)
    if operator == "||":
        return _and(scope, left.negated(), lambda: read_right().negated()).negated()
    right = read_right()
    if operator not in library.ARITHMETIC:
        return methods.compare(scope, operator, left, right)
    if operator == "+":
        methods.count(scope, left, right, scope.place(node))
    return library.calculate(operator, left, right)


def _assignment(scope: Scope, node: Node) -> Value:
    target, operator = field(node, "left"), text(field(node, "operator"))
    new, old = scope.evaluate(field(node, "right")), scope.evaluate(target)
    if new is not NEVER and operator not in ("<<=", ">>="):
        unify(old.type, new.type)
    if operator == "+=":
        methods.count(scope, old, new, scope.place(node))
    loaded = old.loaded if operator else reads_behind(old, new)
    scope.update(text(target), old._replace(loaded=loaded, sources=sources_of(old, new)))
    return NOTHING


def _cast(scope: Scope, node: Node) -> Value:
    value, type_ = scope.evaluate(field(node, "value")), scope.type(field(node, "type"))
    highest = library.associated(type_, "MAX", []).number or 0
    numbers = []
    for form in value.forms:
        if isinstance(form, Compound) and form.item and form.item.kind == "enum":
            listed = scope.names.discriminants(form.item)
            form = Number(listed[form.name], name=form.name) if listed else form
        if not isinstance(form, Number) or not 0 <= form.value <= highest:
            return Value(type_, sources=value.sources)
        numbers.append(form._replace(value=int(form.value)))
    return Value(type_, tuple(numbers), sources=value.sources)


def _field(scope: Scope, node: Node) -> Value:
    value = scope.evaluate(field(node, "value"))
    return library.member(value, text(field(node, "field")), scope.names)


def _index(scope: Scope, node: Node) -> Value:
    collection, *_ = [scope.evaluate(each) for each in parts(node)]
    return library.element(collection)


def _tuple(scope: Scope, node: Node) -> Value:
    items = tuple(scope.evaluate(each) for each in parts(node))
    built = Compound("()", items, calls.labels(parts(node)))
    return Value(Ty("()", tuple(item.type for item in items)), (built,), (), sources_of(*items))


def _array(scope: Scope, node: Node) -> Value:
    items = tuple(scope.evaluate(each) for each in parts(node))
    length = items[-1].number if field(node, "length") else len(items)
    items = items[:1] if field(node, "length") else items
    type_ = either(items).type if items else Hole()
    array = Ty("[]", (type_, Ty(str(length)) if length else Hole()))
    return Value(array, (Compound("[]", items),), sources=sources_of(*items))


def _range(scope: Scope, node: Node) -> Value:
    ends = [scope.evaluate(each) for each in parts(node)]
    # An end with a known bound, as `min` gives, makes no more rounds however much is stored.
    sources = sources_of(*ends) if ends and not ends[-1].forms else ()
    return Value(Ty("Range", (either(ends).type if ends else Hole(),)), sources=sources)


def _struct(scope: Scope, node: Node) -> Value:
    path = segments(field(node, "name"))
    type_, name, fields = calls.constructed(scope, path)
    given, is_whole = {}, True
    for each in parts(field(node, "body")):
        value = _last_part(scope, each) if each.type != "attribute_item" else unknown()
        if not item_of(type_) and may_store(type_, name, [value]):
            scope.tracer.unfollowed(tuple(path), scope, node)
        if each.type == "base_field_initializer":
            is_whole = False
            unify(type_, value.type)
        elif (label := text(field(each, "field") or each)) in fields:
            given[label] = typed(value, fields[label])
    built = Compound(name, tuple(given.values()), tuple(given), item_of(type_))
    return Value(type_, (built,) if is_whole else (), sources=sources_of(*given.values()))


RULES: dict[str, Rule] = defaultdict(lambda: _anything)
RULES |= {
    **dict.fromkeys(("identifier", "self", "scoped_identifier", "generic_function"), calls.path),
    **dict.fromkeys(("reference_expression", "parenthesized_expression"), _last_part),
    **dict.fromkeys(("else_clause", "unsafe_block", "const_block"), _last_part),
    **dict.fromkeys(LOOPS, _loop),
    **dict.fromkeys(("break_expression", "continue_expression"), _break),
    **dict.fromkeys(("assignment_expression", "compound_assignment_expr"), _assignment),
    **dict.fromkeys(("string_literal", "raw_string_literal"), _string),
    **dict.fromkeys(("tuple_expression", "unit_expression"), _tuple),
    "boolean_literal": lambda scope, node: truth(text(node) == "true"),
    "call_expression": calls.call,
    "macro_invocation": call_macro,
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
