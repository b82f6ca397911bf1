"""Guessing a call's footprint and authorisations from the last call of the same function.

Finding them for certain takes a simulation, which parses the Wasm again and costs more than the
call. A guess only saves work: the validator keeps it if the call then proves it exactly right.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from splitlab.engine import binding, xdr
from splitlab.engine.recording import Slot
from splitlab.layout.values import Address, Tag

ADDRESS = xdr.u32(Tag.ADDRESS)
CONTRACT = ADDRESS + Address.CONTRACT_PREFIX
Family: TypeAlias = tuple[Address | None, str, str]


class Footprint(NamedTuple):
    read_only: list[bytes]
    read_write: list[bytes]


class Declared(NamedTuple):
    """What a transaction states before it runs."""

    source: bytes
    footprint: Footprint
    auth: list[bytes]


class Precedent(NamedTuple):
    arguments: Sequence[bytes]
    declared: Declared
    authorisations: int  # how often it asked for one
    written: frozenset[Family]
    was_guessable: bool  # from the call before it, by `guess`

    def guess(self, arguments: Sequence[bytes]) -> Declared | None:
        """The same, with this call's arguments wherever the last call's stood."""
        changes = {
            _core(old): _core(new)
            for old, new in zip(self.arguments, arguments, strict=False)
            if old != new
        }
        if not changes:
            return self.declared

        def changed(parts: Iterable[bytes]) -> list[bytes]:
            return [_replaced(part, list(changes.items())) for part in parts]

        source, (read_only, read_write), auth = self.declared
        in_order = binding.module().sorted_keys
        read_only, read_write = in_order(changed(read_only)), in_order(changed(read_write))
        source = source[:4] + changes.get(source[4:], source[4:])
        if read_only is None or read_write is None or len(source) != len(self.declared.source):
            return None
        return Declared(source, Footprint(read_only, read_write), changed(auth))


def contracts_among(arguments: Sequence[bytes]) -> tuple[bytes, ...]:
    """They often choose a call's path, as the order of two tokens gives a swap its direction."""
    return tuple(argument for argument in arguments if argument.startswith(CONTRACT))


def family(slot: Slot) -> Family:
    return None if slot.kind == "classic" else slot.owner, slot.tier, slot.name


def _core(argument: bytes) -> bytes:
    """An address without its type, since an account's own entries name it so."""
    return argument[-32:] if argument.startswith(ADDRESS) else argument


def _replaced(part: bytes, changes: list[tuple[bytes, bytes]]) -> bytes:
    """With all the changes made at once, so that two arguments can swap places."""
    if not changes:
        return part
    (old, new), *rest = changes
    return new.join([_replaced(piece, rest) for piece in part.split(old)])
