"""Whether a key that is just a Symbol, a String or a `u32` is a constant, or one item of many.

It decides what a family is: constants that were taken for items would seem to grow without end, and
items that were taken for constants would hide their growth.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from splitlab.engine.recording import Code, Recording, Slot, Verb
from splitlab.layout.types import IntEnum, Record
from splitlab.layout.values import Address, Tag, Vec

TEXTS = (Tag.SYMBOL, Tag.STRING)


class BareKeys:
    def __init__(self, recording: Recording, codes: Mapping[Address, list[Code]]) -> None:
        self._codes, self._labels = codes, recording.labels
        self._is_from_caller: dict[Slot, bool] = {}  # an argument of the first call that used it
        self._value_types = defaultdict[tuple[str, str], set[int]](set)  # under `u32` keys
        own = (slot for slot in recording.slots if slot.kind in ("data", "instance key"))
        bare = {slot for slot in own if slot.key[0] in (*TEXTS, Tag.U32)}
        for transaction in recording.transactions if bare else ():
            given = set(_texts(transaction.invocation.arguments))
            for verb, slot, argument in transaction.operations:
                if slot not in bare:
                    continue
                if slot.key[0] in TEXTS:
                    self._is_from_caller.setdefault(slot, _text(slot) in given)
                elif verb is Verb.WRITE:
                    self._value_types[self._group(slot)].add(argument[0].tag)

    def constant_name(self, slot: Slot) -> str | None:
        """`None` for an item, and for any other kind of key."""
        tag, content = slot.key
        codes = self._codes[slot.owner]
        if tag in TEXTS and not self._is_from_caller.get(slot):
            is_literal = tag == Tag.SYMBOL or any(content in code.wasm for code in codes)
            return re.sub(r"\W", "_", _text(slot)) if is_literal else None
        if tag != Tag.U32:
            return None
        for name, type_ in (each for code in codes for each in code.spec.types.items()):
            if isinstance(type_, IntEnum) and "Key" in name and content in type_.numbers.values():
                return next(variant for variant, n in type_.numbers.items() if n == content)
        # The items of one family hold one type, so several types mean a numbered enum.
        is_enum = len(self._value_types[self._group(slot)] - {Tag.VOID}) > 1
        return f"Key{content}" if is_enum else None

    def _group(self, slot: Slot) -> tuple[str, str]:
        return self._labels[slot.owner], slot.tier


def _text(slot: Slot) -> str:
    tag, content = slot.key
    return str(content if tag == Tag.SYMBOL else content.decode(errors="surrogateescape"))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Record):  # a struct, whose fields' names are not the caller's
        yield from _texts(tuple(value.values()))
    elif isinstance(value, tuple | Vec | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)
