"""What a call was seen to do, and what was certain each time that it did so."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from splitlab.importers.rust.syntax import Place
from splitlab.importers.rust.values import NO_FACTS, Access, Facts, Slot, Source, Sources


# Effects are not tuples, or two kinds with the same fields would be equal.
@dataclass(frozen=True)
class Need:
    """The call fails here if this entry is absent."""

    slot: Slot
    is_panic: bool  # otherwise it is an `Err`, which the helper's caller may handle


@dataclass(frozen=True)
class Equality:
    """Two values are tested for being equal, or one for containing the other."""

    sources: Sources


@dataclass(frozen=True)
class Bound:
    """A stored number or length is compared with something that could be its maximum."""

    bounded: Source
    limit: int | None  # if it is a constant


@dataclass(frozen=True)
class Deadline:
    """A value is compared with the clock, so it is a date."""

    sources: Sources


@dataclass(frozen=True)
class Signature:
    signer: Sources


@dataclass(frozen=True)
class RoleCheck:
    """Another contract is asked whether an address has a role."""

    arguments: Sources


@dataclass(frozen=True)
class ContractCall:
    """An address is used as another contract's."""

    address: Sources


@dataclass(frozen=True)
class TokenTransfer:
    place: Place


Effect: TypeAlias = (
    Access
    | Need
    | Equality
    | Bound
    | Deadline
    | Signature
    | RoleCheck
    | ContractCall
    | TokenTransfer
)


class Loop(NamedTuple):
    place: Place
    over: Sources  # what decides how many rounds it makes; nothing if it can stop early

    @property
    def item(self) -> Source:
        """Marks whatever differs from one round to the next."""
        return Source(self.place)


class Context(NamedTuple):
    facts: Facts = NO_FACTS  # true every time that the effect happens
    loops: frozenset[Loop] = frozenset()  # around it, at least once


Effects: TypeAlias = dict[Effect, Context]  # in the order in which they first happen
