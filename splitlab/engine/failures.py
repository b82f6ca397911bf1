"""Why a call failed, or why the host refused a Wasm file, in words."""

import re
from collections.abc import Iterator, Sequence

from splitlab.engine import xdr
from splitlab.engine.operations import Operations
from splitlab.engine.recording import Operation, Verb
from splitlab.engine.state import State
from splitlab.errors import Trap
from splitlab.layout.values import Tag, Val, describe
from splitlab.protocol import limits
from splitlab.protocol.network import Network

PANIC = "WasmVm/InvalidAction"  # which the host also gives for Wasm that it cannot load
PANIC_XDR = xdr.from_debug_text("Error(WasmVm, InvalidAction)")
PARSER_MESSAGE = re.compile(r'message: "(.+?)", offset')  # within a dump of the parser's error
OUT_OF_BUDGET = "Budget/ExceededLimit"
LAST_OPERATIONS = 6
LAST_EVENTS = 12
LONGEST_LINE = 200


def out_of_budget(network: Network, instructions: int) -> Trap:
    """The host gives one error for both of its limits."""
    limit = limits.INSTRUCTIONS if instructions > network.tx_max_instructions else limits.MEMORY
    most = getattr(network, limit.setting)
    return Trap(
        limit.setting, f"it was stopped past the {limit.label} limit of {most:,} {limit.unit}"
    )


def explain(
    state: State, error: str, operations: Operations, events: Sequence[bytes]
) -> tuple[Trap, tuple[str, ...]]:
    """The failure by its name, and the lines that show how the call came to it."""
    last = [_operation(each) for each in operations.list if each[0] not in (Verb.LOAD, Verb.LINK)]
    lines = [f"  operation: {each}" for each in last[-LAST_OPERATIONS:]]
    lines += [f"  event: {each}" for each in event_lines(state, events)[-LAST_EVENTS:]]
    reads = [slot for verb, slot, _ in operations.list[-1:] if verb is Verb.READ]
    after = f" after reading {describe(reads[0].key)}" if reads else ""
    raisers = [contract for contract, each in operations.failures if each == error]
    spec = state.spec_of(raisers[0]) if raisers else None
    kind, _, number = error.partition("/")
    who = raisers[0] if raisers else "the contract"
    if kind == "Contract":
        name = spec.errors.get(int(number), error) if spec else error
        trap = Trap(name, f"{who} gave error {number}")
    elif error == PANIC:
        # A panic comes with the function's name, and the host's own error is a bare message.
        cause = next((data for code, data in _errors(state, events) if code == PANIC_XDR), None)
        if cause and cause[0] == Tag.STRING:
            trap = Trap(error, f"the host refused the Wasm that {who} gave it: {_message(cause)}")
        else:
            trap = Trap(error, f"{who} panicked{after}")
    else:
        trap = Trap(error, first_message(state, events))
    return trap, tuple(line[:LONGEST_LINE] for line in lines)


def first_message(state: State, events: Sequence[bytes]) -> str:
    """Of the first error that the host reported, which is the cause of the rest."""
    return next((_message(data) for _, data in _errors(state, events)), "")


def _errors(state: State, events: Sequence[bytes]) -> Iterator[tuple[bytes, Val]]:
    """Each error that the host reported, as XDR, with what it said."""
    for topics, data in (xdr.diagnostic_event(state.decoder, event) for event in events):
        if topics[:1] == [(Tag.SYMBOL, "error")]:
            yield xdr.encode(topics[-1]), data


def _message(data: Val) -> str:
    parsers = PARSER_MESSAGE.search(text := _text(data))
    return (parsers[1] if parsers else text)[:LONGEST_LINE]


def event_lines(state: State, events: Sequence[bytes]) -> list[str]:
    lines = []
    for topics, data in (xdr.diagnostic_event(state.decoder, event) for event in events):
        if topics[:1] == [(Tag.SYMBOL, "fn_call")]:
            topics[1] = Tag.ADDRESS, state.decoder.address(xdr.u32(1) + topics[1][1])
        shown = " ".join(describe(topic) for topic in topics if topic[0] != Tag.ERROR)
        lines.append(f"{shown}: {_text(data)}" if data[0] != Tag.VOID else shown)
    return lines


def _text(data: Val) -> str:
    parts = data[1] if data[0] == Tag.VEC else [data]
    return ", ".join(
        part[1].decode(errors="replace") if part[0] == Tag.STRING else describe(part)
        for part in parts
    )


def _operation(operation: Operation) -> str:
    verb, slot, argument = operation
    amounts = f" ({', '.join(f'{each:,}' for each in argument)})" if verb is Verb.EXTEND else ""
    tier = f" in {slot.tier} storage" if slot.kind in ("data", "instance key") else ""
    return f"{verb.value} {describe(slot.key)}{tier}{amounts}"
