"""What the SDK's and the standard library's functions give, as far as keys and TTLs need it."""

import operator
import re
from collections.abc import Callable

from splitlab.importers.rust.names import Names
from splitlab.importers.rust.values import (
    BOOL,
    CLOCK,
    DATE,
    ITEM,
    LENGTH,
    MAX_FORMS,
    NEVER,
    THIS_CONTRACT,
    U32,
    Compound,
    Function,
    Hole,
    Number,
    PathFact,
    Text,
    Ty,
    Type,
    Value,
    argument,
    either,
    name_of,
    reads_behind,
    sources_of,
    truth,
    unify,
    unknown,
)

INTEGER = re.compile(r"[ui](8|16|32|64|128|size)")
GETTER = re.compile(r"(?P<try>try_)?(get|first|last|pop_back|pop_front)(?P<unchecked>_unchecked)?")
WRAPPERS = ("Some", "Ok", "Err")
ADDRESS, BYTES, HASH = Ty("Address"), Ty("Bytes"), Ty("BytesN", (Ty("32"),))
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "<<": lambda a, b: a << min(b, 256),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "pow": lambda a, b: int(a ** min(b, 256)),
    "div_ceil": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
    "saturating_sub": lambda a, b: max(a - b, 0),
}
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
UNCHANGED = {
    *("clone", "cloned", "copied", "to_owned", "as_ref", "as_mut", "borrow", "as_str"),
    *("into_val", "to_val", "as_val", "iter", "into_iter", "rev", "map_err", "as_slice"),
}
SAME_TYPE = {"abs", "neg", "slice", "skip", "take", "filter", "step_by", "to_bytes"}
PARTIAL = ("take", "slice")
UNWRAPPING = {"unwrap", "expect", "unwrap_optimized", "expect_optimized"}
GIVES = {
    **dict.fromkeys(("len", "sequence", "decimals", "protocol_version"), U32),
    **dict.fromkeys(("current_contract_address", "address", "deployed_address"), ADDRESS),
    **dict.fromkeys(("deploy", "deploy_v2"), ADDRESS),
    **dict.fromkeys(("sha256", "keccak256", "network_id", "upload_contract_wasm"), HASH),
    **dict.fromkeys(("is_some", "is_none", "is_empty", "contains", "contains_key"), BOOL),
    "timestamp": Ty("u64"),
    "balance": Ty("i128"),
    "to_xdr": BYTES,
}
ORIGINS = {
    "timestamp": (CLOCK, DATE),
    "sequence": (CLOCK, DATE),
    "current_contract_address": (THIS_CONTRACT,),
}
GROWING = ("push_back", "push_front", "insert", "append", "extend_from_array", "extend_from_slice")
SHRINKING = ("pop_front", "pop_back", "remove", "slice")


def may_have(method: str) -> bool:
    common = ("get", "set", "has", "remove", "update", "next", "map", "into", "unwrap_or", "eq")
    known = (*UNCHANGED, *SAME_TYPE, *UNWRAPPING, *GIVES, *GROWING, *ARITHMETIC, *OPERATORS)
    return method in (*common, *known)


def option(content: Type) -> Ty:
    return Ty("Option", (content,))


def wrapped(name: str, content: Value) -> Value:
    """`Some`, `Ok` or `Err` around a value."""
    inner = Hole() if name == "Err" else content.type
    type_ = option(inner) if name == "Some" else Ty("Result", (inner, Hole()))
    return Value(type_, (Compound(name, (content,)),), content.loaded, content.sources)


def unwrapped(value: Value) -> Value:
    type_ = argument(value.type, 0) if name_of(value.type) in ("Option", "Result") else Hole()
    present = [
        f for f in value.forms if not isinstance(f, Compound) or f.name not in ("None", "Err")
    ]
    return _items(value._replace(forms=tuple(present)), "0", type_)


def payload(value: Value, fields: dict[str, Type]) -> Value:
    """A variant's fields, as a tuple or as a struct of no particular type."""
    items = tuple(_field(value, name, type_) for name, type_ in fields.items())
    return Value(Ty("()", tuple(fields.values())), (Compound("{}", items, tuple(fields)),))


def member(value: Value, name: str, names: Names) -> Value:
    is_tuple = name_of(value.type) == "()" and name.isdecimal()
    type_ = argument(value.type, int(name)) if is_tuple else names.field(value.type, name)
    return _field(value, name, type_)


def element(collection: Value) -> Value:
    """Any one of the things that a loop over a collection visits."""
    type_ = collection.type
    if name_of(type_) == "Map":
        return collection.part(ITEM, Ty("()", (argument(type_, 0), argument(type_, 1))))
    lists = [form for form in collection.forms if isinstance(form, Compound) and form.name == "[]"]
    if lists and len(lists) == len(collection.forms) and all(each.items for each in lists):
        return either(item for each in lists for item in each.items)
    return collection.part(ITEM, argument(type_, 0))


def _field(value: Value, name: str, type_: Type) -> Value:
    return _items(value.part(name, type_)._replace(forms=value.forms), name, type_)


def _items(value: Value, name: str, type_: Type) -> Value:
    found = []
    for form in value.forms:
        items, labels = (form.items, form.labels) if isinstance(form, Compound) else ((), ())
        index = int(name) if name.isdecimal() else labels.index(name) if name in labels else -1
        found.append(items[index] if 0 <= index < len(items) else unknown())
    if not found:
        return Value(type_, (), value.loaded, value.sources)
    item = either(found)
    unify(type_, item.type)
    return item._replace(loaded=reads_behind(value, item))


def calculate(operation: str, left: Value, right: Value) -> Value:
    sources = tuple(each for each in sources_of(left, right) if each != DATE or operation == "+")
    return _calculated(operation, left, right)._replace(sources=sources)


def _calculated(operation: str, left: Value, right: Value) -> Value:
    if operation not in ("<<", ">>", "pow"):
        unify(left.type, right.type)
    if operation in ("min", "max") and bool(left.forms) != bool(right.forms):
        bounds = (f for f in left.forms + right.forms if isinstance(f, Number))
        return Value(left.type, tuple(Number(bound.value, exact=False) for bound in bounds))
    results: list[Number] = []
    for a, b in ((a, b) for a in left.forms for b in right.forms):
        if not (isinstance(a, Number) and isinstance(b, Number)) or len(results) > MAX_FORMS:
            return Value(left.type)
        try:
            result = ARITHMETIC[operation](a.value, b.value)
        except (ZeroDivisionError, ValueError):
            return Value(left.type)
        if result.bit_length() > 128:
            return Value(left.type)
        results.append(Number(result, a.exact and b.exact))
    return Value(left.type, tuple(dict.fromkeys(results)))


def apply(function: Value, arguments: list[Value]) -> Value:
    """Call a closure. Any other value is returned as it is, as for `unwrap_or`'s default."""
    calls = [form.call(arguments) for form in function.forms if isinstance(form, Function)]
    return either(calls) if calls else function


def associated(type_: Type, name: str, arguments: list[Value]) -> Value:
    """`Type::name(...)` or `Type::NAME`, for a type or function that the source does not define."""
    return _associated(type_, name, arguments)._replace(sources=sources_of(*arguments))


def _associated(type_: Type, name: str, arguments: list[Value]) -> Value:
    kind = name_of(type_)
    if kind in ("Symbol", "String") and arguments:
        return Value(type_, tuple(f for f in arguments[-1].forms if isinstance(f, Text)))
    if bits := INTEGER.fullmatch(kind):
        highest = 2 ** (int(bits[1].replace("size", "32")) - (kind[0] == "i")) - 1
        limits = {"MAX": highest, "MIN": -highest - 1 if kind[0] == "i" else 0}
        if name in limits:
            return Value(type_, (Number(limits[name]),))
        if name == "from" and arguments:
            return Value(type_, tuple(f for f in arguments[0].forms if isinstance(f, Number)))
        if name in ("min", "max") and len(arguments) == 2:
            return calculate(name, *arguments)
    if name in ("from_array", "from_slice") and arguments:
        source = arguments[-1].type
        if kind in ("Vec", "BytesN"):
            unify(argument(type_, 0), argument(source, 0 if kind == "Vec" else 1))
    return Value(Ty("Result", (type_, Hole())) if name.startswith("try_") else type_)


def method(receiver: Value, name: str, arguments: list[Value]) -> Value:
    kind = name_of(receiver.type)
    if name in UNCHANGED:
        return receiver
    if name in ("into", "try_into"):
        converted = receiver if kind in ("BytesN", "Symbol") else receiver._replace(type=Hole())
        return wrapped("Ok", converted) if name == "try_into" else converted
    if name in UNWRAPPING:
        return unwrapped(receiver)
    if name.startswith("unwrap_or"):
        fallback = apply(arguments[0], [unknown()]) if arguments else unknown()
        content = either([unwrapped(receiver), fallback])
        is_flag = fallback.number is False or (not arguments and name_of(content.type) == "bool")
        return _same_answer(content, receiver) if is_flag else content
    if name in ORIGINS:
        return Value(GIVES[name], sources=ORIGINS[name])
    if name == "len":
        return receiver.part(LENGTH, U32)._replace(loaded=())
    found = None
    if kind in ("Option", "Result"):
        found = _optional(receiver, name, arguments)
    elif kind in ("Vec", "Map"):
        found = _collection(receiver, name, arguments)
    elif arguments:
        found = _integer(receiver, name, arguments)
    if found:
        return found
    results = [apply(each, [element(receiver)]) for each in arguments]
    if name == "any" and results:
        refuted = frozenset(fact for fact in results[0].if_false if fact.kind == "refuted")
        return truth(None, receiver).implying(if_false=refuted)
    type_ = GIVES.get(name) or (receiver.type if name in SAME_TYPE else Hole())
    if name == "map" and results:
        type_ = Ty("Vec", (Hole() if results[0] is NEVER else results[0].type,))
    elif name == "enumerate":
        type_ = Ty("Vec", (Ty("()", (Ty("usize"), element(receiver).type)),))
    # How much `take` and `slice` give no longer depends on how much is stored.
    return Value(type_, sources=sources_of(*[receiver] * (name not in PARTIAL), *arguments))


def _same_answer(value: Value, other: Value) -> Value:
    return value._replace(if_true=other.if_true, if_false=other.if_false)


def _optional(receiver: Value, name: str, arguments: list[Value]) -> Value | None:
    content = unwrapped(receiver)
    results = [apply(each, [content]) for each in arguments]
    last = results[-1] if results and results[-1] is not NEVER else unknown()
    match name:
        case "ok" | "ok_or" | "ok_or_else" | "filter" | "inspect" | "map":
            content = last if name == "map" else content
            is_result = name.startswith("ok_") or (
                name != "ok" and name_of(receiver.type) == "Result"
            )
            present = wrapped("Ok" if is_result else "Some", content)
            absent = Compound("Err", (unknown(),)) if is_result else Compound("None")
            if_false = receiver.tested if name == "filter" else receiver.if_false
            forms = (*present.forms, absent)
            return present._replace(forms=forms, if_true=receiver.if_true, if_false=if_false)
        case "is_some" | "is_ok":
            return _same_answer(truth(None, receiver), receiver)
        case "is_none" | "is_err":
            return _same_answer(truth(None, receiver), receiver).negated()
        case "and_then" | "is_some_and":
            if_true = receiver.if_true | last.if_true
            return last._replace(forms=(), if_true=if_true, if_false=receiver.tested)
        case "or" | "or_else" | "map_or" | "map_or_else":
            return either(results if name.startswith("map") else [receiver, *results])
    return Value(GIVES.get(name) or Hole(), sources=receiver.sources)


def _collection(receiver: Value, name: str, arguments: list[Value]) -> Value | None:
    is_map = name_of(receiver.type) == "Map"
    item = argument(receiver.type, int(is_map))
    if is_map and arguments:
        unify(argument(receiver.type, 0), arguments[0].type)
    if name in ("push_back", "push_front", "insert", "set", "contains") and arguments:
        unify(item, arguments[-1].type)
    holds_it = frozenset(PathFact("present", source) for source in receiver.sources if is_map)
    if name == "contains_key":
        answer = truth(None, receiver, *arguments)
        return answer._replace(if_true=holds_it | receiver.tested, if_false=receiver.tested)
    if getter := GETTER.fullmatch(name):
        found = item if getter["unchecked"] else option(item)
        part = receiver.part(ITEM, Ty("Result", (found, Hole())) if getter["try"] else found)
        rounds = (s for each in arguments for s in each.sources if s.is_loop_item)
        part = part._replace(sources=tuple(dict.fromkeys((*part.sources, *rounds))))
        if getter["unchecked"]:
            return part
        return part._replace(if_true=holds_it | receiver.tested, if_false=receiver.tested)
    if name in ("keys", "values"):
        listed = Ty("Vec", (argument(receiver.type, int(name == "values")),))
        return Value(listed, sources=receiver.sources)
    return None


def _integer(receiver: Value, name: str, arguments: list[Value]) -> Value | None:
    if name == "clamp":
        at_least = calculate("max", receiver, arguments[0])
        return calculate("min", at_least, arguments[-1])
    plain = re.sub(r"^(checked|saturating|wrapping)_", "", name)
    operation = name if name in ARITHMETIC else OPERATORS.get(plain, plain)
    if operation not in ARITHMETIC:
        return None
    result = calculate(operation, receiver, arguments[0])
    if not name.startswith("checked_"):
        return result
    return wrapped("Some", result) if result.forms else result._replace(type=option(result.type))
