"""The layout file, format 1. docs/layout.md describes it."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from splitlab.errors import unknown
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.ttl import TIERS, Tier
from splitlab.units import DAY, Duration

Role = Literal["record", "guard", "cache"]
Trigger = Literal["create", "read", "write", "call"]
Fact = Literal["needed", "role", "type", "ttl"]  # what an importer may have to guess about a key
Ledgers = Annotated[int, Field(ge=0, le=U32_MAX)]
Count = Annotated[int, Field(ge=0, le=10_000)]

LONGEST_NEED = 1_000 * 365 * DAY  # as good as forever, and small enough for NumPy's integers


def one_of(what: str, choices: Iterable[str]) -> BeforeValidator:
    """Accept a choice in any letter case, and otherwise name the nearest."""

    def check(given: Any) -> str:
        choice = str(given).strip().lower()
        if choice not in choices:
            raise unknown(what, given, choices)
        return choice

    return BeforeValidator(check)


class Needed(NamedTuple):
    """How long after its last write an entry matters. With nothing set, forever."""

    text: str = "forever"
    seconds: int | None = None
    ledgers: int | None = None
    until: str | None = None  # a call's name

    @classmethod
    def parse(cls, given: Any) -> "Needed":
        text = " ".join(str(given).split())
        if text.lower() == "forever":
            return cls()
        if text.lower() == "one call":
            return cls(text, ledgers=0)
        if call := re.fullmatch(r"until (\w+)", text, re.IGNORECASE):
            return cls(text, until=call[1])
        if span := Duration.parse(text):
            if span.unit == "ledger":
                return cls(text, ledgers=min(round(span.amount), U32_MAX))
            return cls(text, seconds=min(round(span.to("second")), LONGEST_NEED))
        raise ValueError(
            f'write "forever", "one call", a duration such as "30 days" or "720 ledgers",'
            f' or "until" and a call\'s name, not {given!r}'
        )


# Among an imported layout's assumptions.
SKETCH = (
    "The workload is a sketch. What each call touches and extends was read from the source, taking"
    " every branch and each loop once; who calls, how often and in what order are guesses."
)


class Table(BaseModel):
    """A table whose unknown names are mistakes."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in sorted(given.keys() - cls.model_fields.keys()):
                raise unknown("name", name, cls.model_fields)
        return given


class Policy(Table):
    """When the contract calls `extend_ttl`, and with what."""

    threshold: Ledgers
    extend_to: Ledgers
    on: tuple[Annotated[Trigger, one_of("trigger", get_args(Trigger))], ...] = ("read", "write")
    calls: tuple[str, ...] = ()
    adaptive: bool = False  # the model may supply a longer extend_to

    @model_validator(mode="before")
    @classmethod
    def _calls_alone_mean_only_then(cls, given: Any) -> Any:
        return {"on": ()} | given if isinstance(given, dict) and given.get("calls") else given

    @property
    def extends(self) -> bool:
        return bool(self.on or self.calls)


def _policy_or_name(given: Any) -> Policy | str:
    return given if isinstance(given, str) else Policy.model_validate(given)


class KeyTable(Table):
    key: str | None = None
    type: str
    tier: Annotated[Tier, one_of("tier", TIERS)]
    purpose: str = ""
    role: Annotated[Role, one_of("role", get_args(Role))] = "record"
    needed: Annotated[Needed, PlainValidator(Needed.parse)] = Needed()
    ttl: Annotated[Policy | str | None, PlainValidator(_policy_or_name)] = None
    ttl_is_deadline: bool = False
    assumed: str = ""
    guessed: tuple[Annotated[Fact, one_of("fact", get_args(Fact))], ...] = ()
    places: tuple[str, ...] = ()  # where the source uses it, such as "write src/lib.rs:12"


class Unread(Table):
    """Storage in the contract's source that the importer could not read."""

    place: str  # file:line
    why: str


class Round(Table):
    """The entries of its own that each round of a loop touches."""

    reads: Count = 0
    writes: Count = 0
    transfers: Count = 0

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.reads or self.writes or self.transfers):
            raise ValueError("give reads, writes or transfers")
        return self


class SourceFinding(Table):
    """A fault that the importer saw in the contract's source."""

    rule: str
    key: str
    place: Annotated[str, Field(pattern=r"^.+:\d{1,9}$")]  # file:line
    evidence: str
    severity: Literal["error", "warning", "info"] | None = None  # if not the rule's
    checksum: str = ""  # of the key as it was imported
    # What the network's limits are applied to:
    collection: tuple[str, ...] | None = None  # the fields that lead to a Vec or Map that grows
    each_round: Round | None = None
    extend_to: Ledgers | None = None


class Code(Table):
    wasm_bytes: Annotated[int, Field(ge=1, le=10**7)]
    rent_bytes: Annotated[int, Field(ge=1, le=10**9)] | None = None


class Waiver(Table):
    rule: str
    key: str | None = None
    reason: Annotated[str, Field(min_length=1)]


class HouseRules(Table):
    """A team's own rules for changing its keys, apart from what really breaks."""

    append_only: bool = False
    frozen_keys: Annotated[int, Field(ge=0)] = 0
    bump_version: bool = False


class LayoutFile(Table):
    format: Literal[1]
    name: str
    title: str = ""
    description: str = ""
    model: str | None = None
    version: int | None = None
    sdk: Annotated[int, Field(ge=20, le=1_000)] = 28
    assumptions: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()
    code: Code | None = None
    ttl: dict[str, Policy] = Field(default_factory=dict)
    types: dict[str, Any] = Field(default_factory=dict)
    keys: Annotated[dict[str, KeyTable], Field(max_length=10_000)]
    findings: tuple[SourceFinding, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    house_rules: HouseRules | None = None
    workload: dict[str, Any] | None = None  # checked by the model that runs it
