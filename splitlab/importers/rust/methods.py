"""Method calls and comparisons, and the effects that the SDK's own have."""

import re

from tree_sitter import Node

from splitlab.importers.rust import library, patterns, storage
from splitlab.importers.rust.effects import (
    Bound,
    ContractCall,
    Deadline,
    Equality,
    Loop,
    RoleCheck,
    Signature,
    TokenTransfer,
)
from splitlab.importers.rust.functions import (
    converted_by_from,
    follow,
    may_store,
    only_method,
    own_method,
)
from splitlab.importers.rust.syntax import Place, field, text
from splitlab.importers.rust.tracer import Arm, Scope
from splitlab.importers.rust.values import (
    DATE,
    NO_FACTS,
    NOTHING,
    U32,
    Facts,
    Function,
    Number,
    PathFact,
    Text,
    Ty,
    Type,
    Value,
    facts_about,
    item_of,
    name_of,
    sources_of,
    truth,
    typed,
    unknown,
)
from splitlab.protocol.network import load_network
from splitlab.protocol.ttl import TIERS

HANDLES = (*TIERS, "storage", "deployer", "executable_refs")
# The SDK's other methods on `Env`. None of them reaches this contract's storage.
ENV_METHODS = {
    *("events", "ledger", "crypto", "crypto_hazmat", "prng", "logs", "logger", "custom_account"),
    *("invoke_contract", "try_invoke_contract", "authorize_as_current_contract"),
    *("panic_with_error", "call_stack", "as_contract"),
}
ON_ABSENCE = ("unwrap_or_else", "or_else", "ok_or_else", "map_err")  # when their closure runs
TRANSFERS = ("transfer", "transfer_from", "mint", "burn", "burn_from", "clawback")
LOOKS_FOR = ("contains", "contains_key", "first_index_of", "eq", "ne")
MATHS = re.compile("mul|div|pow|sqrt")  # fixed-point crates take the Env to widen a number
ASKS_FOR_ROLE = re.compile(r"(try_)?(has|is|require|check|assert)_\w*(role|admin|operator)")
ORDER = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__, ">=": int.__ge__}


def call_method(
    scope: Scope, callee: Node, receiver: Value, arguments: list[Value], types: list[Type]
) -> Value:
    name, kind = text(field(callee, "field")), name_of(receiver.type)
    place = scope.place(field(callee, "field") or callee)
    if own := own_method(scope, name, [receiver, *arguments], types):
        return own
    if name in HANDLES and not arguments:
        scope.tracer.handles.add(callee)
        return Value(Ty(name.capitalize()))
    handle = "" if item_of(receiver.type) else kind.lower()
    if value := _on_handle(scope, handle, name, place, arguments, types):
        return value
    if not kind and (only := only_method(scope, name)):
        return follow(scope.tracer, only, [receiver, *arguments], types=types)
    if name == "into" and item_of(receiver.type):
        if converted := converted_by_from(scope, scope.names.members_named("from"), [receiver]):
            return converted
    elif _looks_like_storage(kind, name, arguments):
        scope.tracer.program.cannot_read(place, f"the tier of this {name} could not be worked out")
    elif item_of(receiver.type) and may_store(receiver.type, name, arguments):
        scope.tracer.unfollowed((kind, name), scope, callee)  # perhaps a derive macro's
    elif not kind and may_store(receiver.type, name, arguments) and not MATHS.search(name):
        scope.tracer.unfollowed((f"the method {name}",), scope, callee)
    elif kind == "Env" and not (name in ENV_METHODS or library.may_have(name)):
        scope.tracer.unfollowed((kind, name), scope, callee)  # another crate's trait
    _record_effects(scope, place, receiver, name, arguments)
    result = _library_method(scope, place, receiver, name, arguments)
    if name in LOOKS_FOR or (name == "get" and kind == "Map"):
        unequal = _equality(scope, receiver, *arguments[:1])
        return result.implying(if_false=unequal) if name != "ne" else result.implying(unequal)
    return typed(result, types[0]) if types and name == "invoke_contract" else result


def _looks_like_storage(receiver: str, method: str, arguments: list[Value]) -> bool:
    """For a receiver that was not seen to be a tier of storage."""
    if method.startswith("extend_ttl"):
        return not receiver.endswith("Client")
    takes_a_key = bool(arguments) and name_of(arguments[0].type).endswith("Key")
    return not receiver and takes_a_key and method in ("get", "has", "set", "update", "remove")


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
    scope: Scope, place: Place, receiver: Value, name: str, arguments: list[Value]
) -> None:
    kind, first = name_of(receiver.type), arguments[0] if arguments else NOTHING
    if name.startswith("require_auth"):
        scope.frame.record(Signature(receiver.sources))
        scope.frame.assume(frozenset(PathFact("signed", source) for source in receiver.sources))
    elif name in TRANSFERS and kind.endswith("Client"):
        scope.frame.record(TokenTransfer(place))
    elif name.removeprefix("try_") == "invoke_contract":
        scope.frame.record(ContractCall(first.sources))
        names = (form.value for each in arguments for form in each.forms if isinstance(form, Text))
        if any(map(ASKS_FOR_ROLE.fullmatch, names)):
            scope.frame.record(RoleCheck(sources_of(*arguments)))
    elif kind.endswith("Client") and ASKS_FOR_ROLE.fullmatch(name):
        scope.frame.record(RoleCheck(sources_of(*arguments)))
    elif name == "set" and kind == "Map":
        storage.change(scope, "insert", receiver, place, first)
    elif name in library.GROWING:
        storage.change(scope, "append", receiver, place, (arguments or [first])[-1])
    elif _trims(kind, name.removesuffix("_unchecked"), first):
        storage.change(scope, "shrink", receiver, place, NOTHING)
    elif name in ("checked_add", "saturating_add", "wrapping_add"):
        count(scope, receiver, first, place)


def _trims(collection: str, method: str, which: Value) -> bool:
    """Dropping the oldest item makes room. Removing the one that a caller names does not."""
    if method == "remove" and collection == "Map":
        return not any(source.is_parameter for source in which.sources)
    return method in library.SHRINKING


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


def compare(scope: Scope, operator: str, left: Value, right: Value) -> Value:
    same = patterns.equal(left, right)
    left_is_larger, right_is_larger = _bounds(scope, left, right), _bounds(scope, right, left)
    if operator in ORDER:
        for value, other in ((left, right), (right, left)):
            if DATE in other.sources and len(value.sources) == 1:
                scope.frame.record(Deadline(value.sources))
        a, b = left.number, right.number
        answer = truth(None if a is None or b is None else ORDER[operator](a, b), left, right)
        if operator.startswith(">"):
            return answer.implying(left_is_larger, right_is_larger)
        return answer.implying(right_is_larger, left_is_larger)
    answer = truth(same, left, right)
    if isinstance(right.number, bool):
        answer = left if right.number else left.negated()
    elif not library.INTEGER.fullmatch(name_of(left.type)):
        answer = answer.implying(if_false=_equality(scope, left, right))
    return answer if operator == "==" else answer.negated()


def _bounds(scope: Scope, number: Value, limit: Value) -> Facts:
    """Record that `limit` may cap a stored number. Gives what follows if the number exceeds it."""
    is_limit = limit.forms or any(source.is_stored for source in limit.sources)
    if not is_limit or limit.number in (0, 1):  # such a test asks whether it is empty
        return NO_FACTS
    bounds = [Bound(source, limit.number) for source in number.sources if source.is_stored]
    for bound in bounds:
        scope.frame.record(bound)
    return frozenset(PathFact("refuted", bound) for bound in bounds)


def _equality(scope: Scope, *values: Value) -> Facts:
    """Record a comparison with something stored. Gives what follows if they differ."""
    test = Equality(sources_of(*values))
    if not any(source.is_stored for source in test.sources):
        return NO_FACTS
    scope.frame.record(test)
    return facts_about(test, "refuted")


def count(scope: Scope, number: Value, step: Value, place: Place) -> None:
    if step.number == 1:
        storage.change(scope, "count", number, place, step)
