"""The SDK's calls that read, write and extend storage, and changes to what was read from it."""

from splitlab.importers.rust import library
from splitlab.importers.rust.syntax import Place
from splitlab.importers.rust.tracer import Scope
from splitlab.importers.rust.values import (
    BOOL,
    NOTHING,
    THIS_CONTRACT,
    U32,
    Access,
    Facts,
    Hole,
    Operation,
    PathFact,
    Slot,
    Source,
    Ty,
    Type,
    Value,
    facts_about,
    typed,
)
from splitlab.protocol.ttl import Tier


def use(
    scope: Scope, tier: Tier, name: str, place: Place, arguments: list[Value], types: list[Type]
) -> Value:
    """A method of `persistent()`, `temporary()` or `instance()`."""
    frame = scope.frame
    key = None if tier == "instance" and name.startswith("extend") else next(iter(arguments), None)
    read = Access("read", tier, place, key)
    slot = read.slot
    rounds = (source for source in (key.sources if key else ()) if source.is_loop_item)
    content = Value(types[1] if types[1:] else Hole(), (), (read,), (Source(slot), *rounds))
    answer = content._replace(
        if_true=facts_about(slot, "found", "present", "tested"), if_false=_absent(slot)
    )

    def write(value: Value) -> None:
        flag = value.forms if isinstance(value.number, bool) else ()
        written = Value(typed(value, content.type).type, flag, sources=value.sources)
        frame.record(Access("write", tier, place, key, written))
        frame.assume(facts_about(slot, "present", "tested"))

    def extend(threshold: Value, extend_to: Value) -> None:
        ttl = typed(threshold, U32), typed(extend_to, U32)
        frame.record(Access("extend", tier, place, key, ttl=ttl))
        frame.assume(facts_about(slot, "maintained"))

    match name, arguments[key is not None :]:
        case "has", []:
            frame.record(read)
            return answer._replace(type=BOOL, loaded=())
        case "get", []:
            frame.record(read._replace(value=content))
            return answer._replace(type=library.option(content.type))
        case "set", [value]:
            write(value)
        case "update" | "try_update", [change]:
            frame.record(read._replace(value=content))
            new = library.apply(change, [answer._replace(type=library.option(content.type))])
            write(library.unwrapped(new) if name == "try_update" else new)
            return new
        case "remove", []:
            frame.record(Access("remove", tier, place, key))
            frame.assume(facts_about(slot, "maintained"))
        case "extend_ttl" | "bump", [threshold, extend_to]:
            extend(threshold, extend_to)
        case "extend_ttl_with_limits", [extend_to, least, _]:
            extend(library.calculate("saturating_sub", extend_to, least), extend_to)
            message = f"{name} is read as extend_ttl, without its max_extension."
            scope.tracer.program.note(place, message)
        case "clone", []:
            return Value(Ty(tier.capitalize()))
        case _:
            scope.tracer.program.cannot_read(place, f"{name} on {tier} storage is not understood")
    return NOTHING


def extend_contract(scope: Scope, name: str, place: Place, arguments: list[Value]) -> Value:
    """The deployer's `extend_ttl` methods. They take the address of any contract."""
    note = scope.tracer.program.note
    if not arguments or arguments[0].sources != (THIS_CONTRACT,):
        note(place, f"{name} is taken to extend another contract, and is left out.")
        return NOTHING
    if "_for_code" in name:
        note(place, f"{name} extends only the code, and is left out.")
        return NOTHING
    plain = name.replace("_for_contract_instance", "")
    if plain != name:
        note(place, f"{name} is read as extending the code too.")
    return use(scope, "instance", plain, place, arguments[1:], [])


def change(scope: Scope, operation: Operation, part: Value, place: Place, item: Value) -> None:
    """Record a change to a collection or a number, if it came from storage."""
    is_present = any(PathFact("present", source) in scope.frame.facts for source in part.sources)
    for read in part.loaded:
        if operation != "insert" or not is_present:
            scope.frame.record(read._replace(operation=operation, place=place, value=item))


def _absent(slot: Slot) -> Facts:
    """Code that asks whether the instance holds a key may be asking whether it is set up."""
    holder = Slot("instance") if slot.tier == "instance" else slot
    return facts_about(slot, "missing") | facts_about(holder, "maintained")
