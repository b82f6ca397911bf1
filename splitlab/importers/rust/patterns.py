"""Matching a value against a pattern: yes, no, or None for perhaps."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from splitlab.importers.rust import library
from splitlab.importers.rust.names import Variant
from splitlab.importers.rust.syntax import field, parts, segments, text
from splitlab.importers.rust.tracer import Scope
from splitlab.importers.rust.values import (
    Compound,
    Hole,
    Number,
    Text,
    Value,
    typed,
    unify,
    unknown,
)

ANSWERS = {"true": True, "Some": True, "Ok": True, "false": False, "None": False, "Err": False}
BINDING = re.compile(r"(?:(?:ref|mut) )*(?!true|false)[a-z_]\w*")


def bind(pattern: Node, value: Value, scope: Scope) -> bool | None:
    """Bind the pattern's variables in the scope, and say whether it matches."""
    inner = parts(pattern)
    match pattern.type:
        case "_" | "remaining_field_pattern":
            return True
        case "identifier" | "self" if not text(pattern)[0].isupper():
            scope.variables[text(pattern)] = value
            return True
        case "mut_pattern":
            return bind(inner[-1], changeable(value), scope)
        case "ref_pattern" | "reference_pattern":
            return bind(inner[-1], value, scope)
        case "captured_pattern":
            return every([bind(each, value, scope) for each in inner])
        case "or_pattern":
            return some([bind(each, value, scope) for each in inner])
        case "tuple_pattern":
            items = _subpatterns(pattern)
            if len(items) == 1 and "," not in (token.type for token in pattern.children):
                return bind(items[0], value, scope)
            return _positional(items, value, scope)
        case "tuple_struct_pattern" | "struct_pattern":
            return _constructor(pattern, value, scope)
        case "slice_pattern" | "range_pattern":
            for each in inner:
                bind(each, unknown(), scope)
            return None
    return equal(value, scope.evaluate(pattern))


def bind_parameters(parameters: list[Node], arguments: list[Value], scope: Scope) -> None:
    given = iter(arguments)
    for parameter in parameters:
        value = next(given, None) or unknown()
        if parameter.type not in ("parameter", "self_parameter"):
            bind(parameter, value, scope)
            continue
        if any(each.type == "mutable_specifier" for each in parameter.children):
            value = changeable(value)
        if pattern := field(parameter, "pattern"):
            bind(pattern, typed(value, scope.type(field(parameter, "type"))), scope)
        else:
            scope.variables["self"] = typed(value, scope.generics.get("Self") or Hole())


def answer(pattern: Node) -> bool | None:
    """True for a pattern that takes only `true`, `Some` or `Ok`; False for their opposites."""
    name = segments(field(pattern, "type") or pattern)[-1]
    return ANSWERS.get(name)


def takes_every(pattern: Node) -> bool:
    """Whether it takes all the values with its answer, as `Some(x)` does and `Some(0)` does not."""
    return all(BINDING.fullmatch(text(each)) for each in _subpatterns(pattern)[1:])


def changeable(value: Value) -> Value:
    """Loops are read only once, so nothing is taken as known of a `mut` variable's value."""
    return Value(value.type, (), value.loaded, value.sources)


def equal(one: Value, other: Value) -> bool | None:
    unify(one.type, other.type)
    answers: set[bool | None] = set()
    for pair in ((a, b) for a in one.forms for b in other.forms):
        match pair:
            case (Number(a, True), Number(b, True)) | (Text(a), Text(b)):
                answers.add(a == b)
            case Compound() as first, Compound() as second:
                same = first.name == second.name
                answers.add(None if same and first.items + second.items else same)
            case _:
                answers.add(None)
    return answers.pop() if len(answers) == 1 else None


def every(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return False if False in found else None if None in found else True


def some(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def _subpatterns(pattern: Node) -> list[Node]:
    """`_` is not a named node."""
    named = parts(pattern)
    return [each for each in pattern.children if each.type == "_" or each in named]


def _positional(patterns: list[Node], value: Value, scope: Scope) -> bool | None:
    answers, is_aligned = [], True
    for index, pattern in enumerate(patterns):
        is_aligned = is_aligned and pattern.type != "remaining_field_pattern"
        item = library.member(value, str(index), scope.names) if is_aligned else unknown()
        answers.append(bind(pattern, item, scope))
    return every(answers)


def _constructor(pattern: Node, value: Value, scope: Scope) -> bool | None:
    path, *inner = _subpatterns(pattern)
    name, meaning = segments(path)[-1], scope.meaning(segments(path))
    is_variant = isinstance(meaning, Variant) or name in library.WRAPPERS
    fitting = tuple(f for f in value.forms if isinstance(f, Compound) and f.name == name)
    fits: bool | None = True
    if is_variant:
        is_sure = value.forms and all(isinstance(form, Compound) for form in value.forms)
        fits = bool(fitting) if is_sure and len(fitting) in (0, len(value.forms)) else None
        value = value._replace(forms=fitting if is_sure else ())
    if name in library.WRAPPERS and not isinstance(meaning, Variant):
        content = unknown() if name == "Err" else library.unwrapped(value)
        return every([fits, *(bind(each, content, scope) for each in inner)])
    if isinstance(meaning, Variant):
        value = library.payload(value, scope.names.fields(meaning))
    if pattern.type == "tuple_struct_pattern":
        return every([fits, _positional(inner, value, scope)])
    answers = [fits]
    for each in inner:
        if label := text(field(each, "name")):
            item = library.member(value, label, scope.names)
            if nested := field(each, "pattern"):
                answers.append(bind(nested, item, scope))
            else:
                scope.variables[label] = changeable(item) if "mut " in text(each) else item
    return every(answers)
