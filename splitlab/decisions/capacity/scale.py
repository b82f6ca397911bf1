"""The ways in which a plan can grow: each count, its time, its traffic, and all together."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from splitlab.errors import InputError, spelling
from splitlab.simulation.plan import Plan
from splitlab.simulation.workload.parameters import WorkloadParameters
from splitlab.units import SECONDS

UNLIMITED = 10**9
TIME = "days"  # a workload's length, which need not be a whole number
LENGTHS = ("text_bytes", "list_items")  # a workload's settings for the lengths that it leaves out
TRAFFIC, TOGETHER = "traffic", "all together"  # factors on several settings
FACTOR_OF = {TRAFFIC: "the traffic", TOGETHER: "every setting"}
MOST_TRAFFIC = 10_000
GAP_SUFFIXES = tuple(f"_every_{unit}s" for unit in SECONDS)


@dataclass
class Scale:
    """A number that makes a plan larger. `value` is what the plan has now."""

    plan: Plan
    name: str
    value: int
    least: int
    most: int
    settings: Callable[[int], dict[str, float]]
    is_factor: bool = False
    calls_each: float = 0  # as last seen, for a contract that cannot estimate its calls

    @classmethod
    def of(cls, plan: Plan, name: str) -> "Scale":
        values = growable(plan)
        if name.casefold() == TRAFFIC and TRAFFIC not in values and _starts_lists_afresh(plan):
            return cls.traffic(plan)
        if not values:
            raise InputError(f"this contract has no count to grow, so not {name!r}")
        spelt = spelling("count", name, values)
        rules = type(plan.parameters).model_fields[spelt].metadata
        least = int(max([1, *(rule.ge for rule in rules if hasattr(rule, "ge"))]))
        most = int(min([UNLIMITED, *(rule.le for rule in rules if hasattr(rule, "le"))]))
        value = max(round(values[spelt]), least)
        return cls(plan, spelt, value, least, most, lambda value: {spelt: value})

    @classmethod
    def together(cls, scales: list["Scale"]) -> "Scale":
        """A factor on every one of them, since some things grow only when two counts do."""

        def settings(factor: int) -> dict[str, float]:
            own = (each.settings(min(each.value * factor, each.most)) for each in scales)
            return {name: value for each in own for name, value in each.items()}

        most = max(each.most for each in scales)
        return cls(scales[0].plan, TOGETHER, 1, 1, most, settings, is_factor=True)

    @classmethod
    def traffic(cls, plan: Plan) -> "Scale":
        """A factor on how often each of a workload's calls repeats."""
        amounts = {name: now for name, now in plan.parameters if type(now) is float}

        def settings(factor: int) -> dict[str, float]:
            rates = {n: now * factor for n, now in amounts.items() if n.endswith("_per_day")}
            return rates | {
                n: now / factor for n, now in amounts.items() if n.endswith(GAP_SUFFIXES)
            }

        return cls(plan, TRAFFIC, 1, 1, MOST_TRAFFIC, settings, is_factor=True)

    def label(self, value: int) -> str:
        if self.is_factor:
            return f"{value:,} times {FACTOR_OF[self.name]}"
        return f"{self.name}={value:,}"

    @property
    def is_count_or_time(self) -> bool:
        """Not a share or a gap between calls, which is raised only when it is asked for."""
        if self.name == TIME:
            return True
        is_whole = type(self.plan.parameters).model_fields[self.name].annotation is not float
        adds_calls = self.calls(2 * self.value) > self.calls(self.value)
        return is_whole and (adds_calls or not self.name.endswith(("_days", "_bps")))

    def changes(self, value: int) -> dict[str, float]:
        """The settings that differ from the plan's at that value."""
        now = dict(self.plan.parameters) | growable(self.plan)
        return {name: to for name, to in self.settings(value).items() if to != now[name]}

    def at(self, value: int) -> Plan:
        return self.plan.but(self.changes(value))

    def calls(self, value: int) -> int:
        """About how many calls a run at that value makes."""
        declared = self.plan.parameters.model_copy(update=self.changes(value)).calls()
        return declared or round(self.calls_each * value)

    def largest(self, calls: int) -> int:
        """The largest value whose run makes at most that many calls, or else the least."""
        values = range(self.least, self.most + 1)
        return values[max(bisect_right(values, calls, key=self.calls) - 1, 0)]


def counts_and_time(plan: Plan) -> list[Scale]:
    """A guessed workload leaves some calls out, by a count of 0. Those stay out."""
    is_guessed = plan.parameters.is_guessed()
    scales = (Scale.of(plan, name) for name, now in growable(plan).items() if now or not is_guessed)
    found = [scale for scale in scales if scale.is_count_or_time]
    return [*found, Scale.traffic(plan)] if _starts_lists_afresh(plan) else found


def _starts_lists_afresh(plan: Plan) -> bool:
    """A list for each day, or one that expires, grows with the rate of calls and not with time."""
    if not isinstance(plan.parameters, WorkloadParameters):
        return False
    uses = plan.parameters.workload.uses.values()
    return any(
        step.key.tier == "temporary" or any(term.name == "day" for term in step.arguments)
        for use in uses
        if use.table.every or use.table.per_day
        for step in use.steps
        if step.verb == "appends"
    )


def growable(plan: Plan) -> dict[str, float]:
    """The parameters that are whole numbers, and the workload's days, with their values."""
    values = {}
    for name, field in type(plan.parameters).model_fields.items():
        value, extra = getattr(plan.parameters, name), field.json_schema_extra
        if value is None and isinstance(extra, dict) and extra.get("follows"):
            value = getattr(plan.parameters, str(extra["follows"]))
        if type(value) is int or (name == TIME and type(value) is float):
            values[name] = value
    return values
