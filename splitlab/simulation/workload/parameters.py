"""A workload's counts and rates as sliders."""

from collections.abc import Iterator
from math import ceil, prod
from typing import Any, ClassVar, NamedTuple

from pydantic import create_model

from splitlab.errors import InputError
from splitlab.protocol.network import Network
from splitlab.simulation.plan import COMMON_SETTINGS
from splitlab.simulation.scenario import Parameters, slider
from splitlab.simulation.workload.assumed import ASSUMPTION
from splitlab.simulation.workload.schema import MAX_COUNT, MAX_DAYS, MAX_PER_DAY, longest
from splitlab.simulation.workload.uses import MAX_LENGTH, Use, Workload
from splitlab.units import DAY, SECONDS, Duration, listed

SPANS = {
    "wait": "Before the first call",
    "over": "The spread of the starts",
    "every": "Between two calls in a series",
}
STARTS = ("wait", "over")  # these matter less than how often a call is made
UNSTATED = {"text_bytes": (16, "Text length", "bytes"), "list_items": (3, "List length", "items")}
# `dict(parameters)` would take an attribute named "keys" for a method.
TAKEN = {"model", "keys", "workload", *COMMON_SETTINGS} - {"ttl"}
MADE_UP = (
    "Stored values are made up, with every Option present. Addresses are accounts, 4 B longer than"
    " contracts, unless the workload lists them in `contracts`."
)
SHOWN_PLACES = 6
MOST_RATE_SLIDERS = 8  # an imported contract can have hundreds; the rest are settings only


class Series(NamedTuple):
    """When one member's calls of one kind are made, in seconds."""

    wait: float
    over: float
    every: float
    times: int | None  # None: until the workload ends


class Rate(NamedTuple):
    name: str  # in the call's table
    setting: str
    field: Any


class WorkloadParameters(Parameters):
    workload: ClassVar[Workload]

    def value(self, name: str) -> Any:
        return getattr(self, name, 0)

    def timing(self, use: Use, network: Network | None = None) -> Series:
        wait, over, every = (self._seconds(use, name, network) for name in SPANS)
        if per_day := self.value(_setting(use, "per_day")):
            every = DAY / per_day
        times = None if use.table.is_endless else getattr(self, _setting(use, "times"), 1)
        return Series(wait, over, every, times)

    def length(self, place: str, setting: str) -> int:
        length = self.workload.lengths.get(place, setting)
        return int(self.value(length)) if isinstance(length, str) else length

    def calls_of(self, use: Use) -> int:
        wait, _, every, times = self.timing(use)
        if times is None:
            times = max(ceil((self.value("days") * DAY - wait) / every), 0)
        return int(times * prod(map(self.value, use.table.each)))

    def calls(self) -> int:
        return sum(map(self.calls_of, self.workload.uses.values()))

    def is_guessed(self) -> bool:
        return self.workload.is_assumed or self.workload.table.guessed

    def extends(self, key: str) -> bool:
        return key in self.workload.extended

    def assumptions(self) -> list[str]:
        assumed = [ASSUMPTION] if self.workload.is_assumed else []
        for setting, (_, _, unit) in UNSTATED.items():
            if places := [p for p, follows in self.workload.unstated.items() if follows == setting]:
                named = listed(places, SHOWN_PLACES)
                assumed.append(f"{named}: {self.value(setting):,} {unit} long ({setting}).")
        return [*assumed, MADE_UP]

    def _seconds(self, use: Use, name: str, network: Network | None) -> float:
        written: Duration | None = getattr(use.table, name)
        if not written:
            return 0
        given = written._replace(amount=self.value(_setting(use, name, written)))
        return given.to("second", network.ledger_seconds if network else SECONDS["ledger"])


def parameters_for(workload: Workload) -> type[WorkloadParameters]:
    # A count may be 0, unless some call has to pick one of its members.
    chosen = {name for use in workload.uses.values() for name in use.chosen}
    fields = []
    for name, count in workload.counts.items():
        title, least = name.replace("_", " ").capitalize(), int(name in chosen)
        fields.append((name, _number(count, title, "How many there are", MAX_COUNT, least)))
    if days := workload.table.days:
        fields.append(("days", _amount(days, "Days", "How long the workload lasts", MAX_DAYS)))
    rates = [rate for use in workload.uses.values() for rate in _rates(use)]
    for rate in sorted(rates, key=lambda rate: rate.name in STARTS)[MOST_RATE_SLIDERS:]:
        del rate.field[1].json_schema_extra["slider"]
    fields += ((rate.setting, rate.field) for rate in rates)
    for setting, (default, title, unit) in UNSTATED.items():
        if setting in workload.unstated.values():
            about = f"Assumed, in {unit}, where the workload gives no length"
            fields.append((setting, _number(default, title, about, MAX_LENGTH)))
    taken = {*TAKEN, *dir(WorkloadParameters)}
    for name, _ in fields:
        if name in taken or name.startswith(("_", "model_dump", "model_validate")):
            raise InputError(f"workload: a setting cannot be named {name!r}; rename its source")
        taken.add(name)
    parameters = create_model("Workload", __base__=WorkloadParameters, **dict(fields))
    parameters.workload = workload
    return parameters


def _rates(use: Use) -> Iterator[Rate]:
    table, call = use.table, use.name
    for name, about in SPANS.items():
        if written := getattr(table, name):
            title, about = f"{call}: {name} ({written.unit}s)", f"{about} of {call}"
            field = _amount(
                float(written.amount),
                title,
                about,
                longest(written.unit),
                may_be_zero=name != "every",
            )
            yield Rate(name, _setting(use, name, written), field)
    if table.per_day:
        about = f"Calls a day in each series of {call}"
        field = _amount(table.per_day, f"{call}: per day", about, MAX_PER_DAY)
        yield Rate("per_day", _setting(use, "per_day"), field)
    if table.times is not None:
        about = f"Calls in each series of {call}"
        field = _number(table.times, f"{call}: times", about, MAX_COUNT)
        yield Rate("times", _setting(use, "times"), field)


def _setting(use: Use, name: str, duration: Duration | None = None) -> str:
    return f"{use.name.lstrip('_')}_{name}" + (f"_{duration.unit}s" if duration else "")


def _number(default: int, title: str, about: str, most: int, least: int = 0) -> Any:
    slide_to = min(max(10 * default, 10), most)
    return int, slider(default, title, about, least=least, most=most, slide_to=slide_to)


def _amount(default: float, title: str, about: str, most: int, may_be_zero: bool = False) -> Any:
    """It slides in whole units if it was written so, but any fraction can be set."""
    step = 1 if default == int(default) else default / 10
    least = 0 if may_be_zero else min(default, 1e-6)
    field = slider(default, title, about, least=least, most=most)
    slide_to = min(max(10 * default, 30 * step), most)
    field.json_schema_extra["slider"] = [0 if may_be_zero else step, slide_to, step]
    return float, field
