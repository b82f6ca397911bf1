"""What a compiled contract did on the host, in a form that any ledger can play again."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from splitlab.engine.spec import Spec
from splitlab.errors import Trap
from splitlab.layout.layout import Layout
from splitlab.layout.values import Address, Val
from splitlab.ledger.records import Kind, OnHost
from splitlab.protocol.ttl import Tier


@dataclass(slots=True, eq=False)
class Slot:
    """A key on the host's ledger, or a key inside a contract's instance."""

    kind: Kind
    tier: Tier
    owner: Address
    key: Val
    key_size: int
    ledger_key: bytes  # empty for a key inside an instance
    name: str  # of its family, among its owner's
    arguments: tuple[Any, ...] = ()
    first_size: int = 0  # of an entry that was there before any call, as a funded account is
    code_rent_bytes: int = 0


class Verb(Enum):
    READ = "read"  # `has` or `get`
    WRITE = "write"  # with a `Stored` value and its size
    REMOVE = "remove"
    EXTEND = "extend"  # with a `Request`
    # The host does these itself.
    LOAD = "load"
    PUT = "put"  # a whole entry, with a `Stored` value and its size
    RESERVE = "reserve"  # writable in the footprint, and paid for, though it did not change
    LINK = "link"  # an instance, with the slot of the code that it now runs


Operation: TypeAlias = tuple[Verb, Slot, Any]


class Invocation(NamedTuple):
    """What a user asked of the host."""

    name: str
    contract: Address | None = None  # none for an upload or a deployment
    arguments: tuple[Any, ...] = ()
    argument_names: tuple[str, ...] = ()


@dataclass(slots=True, eq=False)
class RecordedCall:
    invocation: Invocation
    caller: Address
    ledger: int
    moment: int
    simulated: bool
    operations: list[Operation]
    on_host: OnHost
    result: Any = None
    trap: Trap | None = None  # the host's. Limits are left to the ledger that plays it.
    event_bytes: int = 0
    instructions: int = 0
    memory_bytes: int = 0
    envelope_bytes: int = 0  # without the footprint
    # How it went when it was first played, to tell when a what-if would go another way:
    found: list[bool] = field(default_factory=list)  # by each READ
    trapped_in_storage: bool = False
    error: str | None = None
    required: frozenset[Slot] = frozenset()  # the temporary entries without which it would fail


@dataclass(eq=False)
class Code:
    """An uploaded Wasm file."""

    label: str
    slot: Slot
    wasm: bytes
    spec: Spec
    layout: Layout | None = None  # which the user gave for it


@dataclass
class Recording:
    transactions: list[RecordedCall] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    codes: dict[Slot, Code] = field(default_factory=dict)
    # By contract. Those with one label share their families of keys, as a factory's pools do.
    labels: dict[Address, str] = field(default_factory=dict)
    links: list[tuple[Address, Slot]] = field(default_factory=list)  # each code that each has run
    expected_errors: list[str] = field(default_factory=list)
    tokens: dict[Address, str] = field(default_factory=dict)
