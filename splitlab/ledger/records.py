"""What the ledger keeps: entries, their families, and calls."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Final, Literal, NamedTuple

from splitlab.layout.schema import Needed, Role
from splitlab.layout.shapes import Shape
from splitlab.layout.types import Type
from splitlab.layout.values import Address, Val, describe
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.fees import Fees
from splitlab.protocol.limits import Usage
from splitlab.protocol.ttl import Tier
from splitlab.units import xlm

# What a call did to an entry, as bits of one int. An IntFlag would be ten times slower.
READ: Final = 1
WRITE: Final = 2
REMOVE: Final = 4
CREATE: Final = 8  # written while absent
RESTORE: Final = 16
GONE: Final = 32  # a temporary entry that was found expired
LISTED: Final = 64  # named in an outside operation, not touched by the contract

FOREVER: Final = U32_MAX  # `live_until` of what has no TTL of its own here

# An "instance key" is part of the instance's entry. "classic" is an account or a trustline, and
# "outside" an entry that others keep alive: calls touch those, but they are not our storage.
Kind = Literal["data", "instance", "code", "token", "nonce", "instance key", "classic", "outside"]


@dataclass(frozen=True, eq=False)
class Family:
    id: int
    name: str
    kind: Kind
    tier: Tier
    role: Role
    needed: Needed


class Stored(NamedTuple):
    type: Type  # the writer's
    value: Any

    @property
    def val(self) -> Val:
        return self.type.encode(self.value)


class Extension(NamedTuple):
    threshold: int
    extend_to: int


class LimitedExtension(NamedTuple):
    extend_to: int
    min_extension: int
    max_extension: int


Request = Extension | LimitedExtension


class Transfer(NamedTuple):
    sender: Address
    recipient: Address
    amount: int


class Entry:
    """One key's place on the ledger, which holds nothing while `size` is 0.

    Its `content` is None, a `Stored`, or a bare value of its usual `type`: a `Stored` for every
    write would cost a tenth of a run's time.
    """

    __slots__ = (
        *("id", "family", "owner", "_key", "arguments", "key_size"),
        *("code_rent_bytes", "ledger_key"),
        *("type", "content", "size", "live_until"),
        *("call", "ops", "requests"),
    )

    # What the latest call to touch the entry did to it.
    ops: int
    requests: tuple[Request, ...]

    def __init__(
        self,
        id: int,
        family: Family,
        owner: Address,
        key: Val | Shape,
        arguments: tuple[Any, ...],
        key_size: int,
    ) -> None:
        self.id, self.family, self.owner = id, family, owner
        self._key, self.arguments, self.key_size = key, arguments, key_size
        self.code_rent_bytes = 0  # of a code entry, which pays rent on more than its size
        self.ledger_key = b""  # its XDR, if the real host has used it
        self.type: Type | None = None
        self.content: Any = None
        self.size = 0
        self.live_until = 0
        self.call: object = False

    def __repr__(self) -> str:
        return describe(self.key)

    @property
    def key(self) -> Val:
        """A layout's key is encoded each time: kept, it would double the entry's memory."""
        return self._key.encode(self.arguments) if isinstance(self._key, Shape) else self._key

    @key.setter
    def key(self, key: Val) -> None:
        self._key = key

    def identity(self) -> tuple[Address, Tier, Val]:
        """What makes two entries the same one on the network."""
        return self.owner, self.family.tier, self.key

    @property
    def stored(self) -> Stored | None:
        return self.as_stored(self.content)

    @stored.setter
    def stored(self, stored: Stored | None) -> None:
        self.content = stored

    def as_stored(self, content: Any) -> Stored | None:
        """What it holds or once held, with the type."""
        if content is None or isinstance(content, Stored):
            return content
        assert self.type
        return Stored(self.type, content)


@dataclass(slots=True)
class Deployed:
    """A contract's two entries of its own. An upgrade points it at other code."""

    instance: Entry
    code: Entry
    replaced: tuple[tuple[int, Entry], ...] = ()  # each upgrade's call, and the code before it

    def code_before(self, call: int) -> Entry:
        """The code that it runs as the call with that index begins."""
        return next((code for upgrade, code in self.replaced if call <= upgrade), self.code)


class OnHost(NamedTuple):
    """What the real host adds to a call of a compiled contract."""

    authorised: tuple[Address, ...] = ()  # whose authorisation it needed
    diagnostics: tuple[str, ...] = ()  # of a failure: the last operations, and the host's events
    # If it found a temporary entry gone, how else it would have ended with that entry still live.
    without_expiry: str = ""


FREE = Fees()
UNUSED = Usage(0, 0, 0, 0, 0, 0, 0, 0)


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """One transaction. Its fees are 0 if it failed or was only simulated: neither is submitted."""

    index: int
    name: str
    caller: Address
    ledger: int
    arguments: tuple[Any, ...]
    simulated: bool
    moment: int  # of the scenario; the calls between two waits share one
    first_access: int
    argument_names: tuple[str, ...] = ()  # where they are known
    result: Any = None
    error: str | None = None
    detail: str = ""
    fees: Fees = FREE
    usage: Usage = UNUSED
    transfers: tuple[Transfer, ...] = ()
    on_host: OnHost | None = None

    def __repr__(self) -> str:
        head = f"{self.name}({', '.join(map(_brief, self.arguments))}) by {self.caller}"
        if self.error:
            failure = f"{head} fails: {self.error}" + (f" ({self.detail})" if self.detail else "")
            return "\n".join([failure, *(self.on_host.diagnostics if self.on_host else ())])
        price = "only simulated" if self.simulated else f"{xlm(self.fee)}: {self.fees}"
        return f"{head} gives {_brief(self.result)}\n{price}"

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def fee(self) -> int:
        return int(self.fees.total)

    rent = property(attrgetter("fees.rent"))
    data_rent = property(attrgetter("fees.data_rent"))
    code_rent = property(attrgetter("fees.code_rent"))
    storage_fee = property(attrgetter("fees.storage_fee"))
    event_fee = property(attrgetter("fees.event_fee"))
    instructions = property(attrgetter("usage.instructions"))


def _brief(value: object, most: int = 80) -> str:
    text = f"0x{value.hex()}" if type(value) is bytes else repr(value)
    return text if len(text) <= most else f"{text[:most]}…"


class Access(NamedTuple):
    """A call's net effect on one entry; for a call that was undone, what it attempted."""

    entry: int
    ops: int
    old_size: int
    size: int
    old_live_until: int
    live_until: int
    rent: int  # with its share of the TTL-entry writes
    old_stored: Stored | None
    stored: Stored | None
    requests: tuple[Request, ...]  # the extensions asked for, whether or not they acted
