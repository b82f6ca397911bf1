"""The `[workload]` table as it is written. docs/workloads.md describes it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from splitlab.layout.schema import Table
from splitlab.units import Duration

MAX_COUNT = 1_000_000
MAX_DAYS = 36_500
MAX_PER_DAY = 1_000_000


def longest(unit: str) -> int:
    """The longest duration that a workload may give, in that unit."""
    return int(Duration(MAX_DAYS, "day").to(unit))


def _duration(given: Any) -> Duration:
    if not (duration := Duration.parse(str(given))):
        raise ValueError(f'write a duration such as "30 days" or "720 ledgers", not {given!r}')
    if duration.amount > longest(duration.unit):
        raise ValueError(f"a duration is at most {MAX_DAYS:,} days, not {given!r}")
    return duration


Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT, strict=True)]
Span = Annotated[Duration | None, PlainValidator(_duration)]
Texts = Annotated[
    tuple[Annotated[str, Field(max_length=500)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class CallTable(Table):
    name: Name | None = None
    place: str = ""  # file:line, if it was imported
    each: Texts = ()
    by: str = "admin"
    after: str | None = None
    wait: Span = None
    over: Span = None
    every: Span = None
    per_day: Annotated[float, Field(gt=0, le=MAX_PER_DAY)] | None = None
    times: Annotated[int, Field(ge=0, le=MAX_COUNT, strict=True)] | None = None
    slack: Span = None
    open: bool = False
    view: bool = False
    initialiser: bool = False  # it runs once, at deployment, and an upgrade never runs it
    needs: Texts = ()
    forbids: Texts = ()
    reads: Texts = ()
    writes: Texts = ()
    appends: Texts = ()
    removes: Texts = ()
    extends: Texts = ()
    pays: Texts = ()

    @model_validator(mode="after")
    def _repeats_one_way(self) -> Self:
        if self.every and self.per_day:
            raise ValueError("give every or per_day, not both")
        if self.every and not self.every.amount:
            raise ValueError("every must be longer than 0")
        if len(set(self.each)) < len(self.each):
            raise ValueError("each names a count twice")
        return self

    @property
    def is_endless(self) -> bool:
        return bool(self.every or self.per_day) and self.times is None


class WorkloadTable(Table):
    guessed: bool = False  # nobody stated who calls, how often and in what order
    counts: dict[Name, Count] = Field(default_factory=dict)
    contracts: Texts = ()
    days: Annotated[float, Field(gt=0, le=MAX_DAYS)] | None = None
    lengths: dict[str, Any] = Field(default_factory=dict)
    calls: Annotated[dict[Name, CallTable], Field(default_factory=dict, max_length=2_000)]
