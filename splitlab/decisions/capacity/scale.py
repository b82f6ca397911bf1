"""The ways in which a plan can grow: each of its counts, its time, and all of them together."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from splitlab.errors import InputError, unknown
from splitlab.simulation.plan import Plan

UNLIMITED = 10**9
TIME = "days"  # a workload's length, which need not be a whole number
TOGETHER = "all together"


@dataclass
class Scale:
    """A number that makes a plan larger. `value` is what the plan has now."""

    plan: Plan
    name: str
    value: int
    least: int
    most: int
    settings: Callable[[int], dict[str, int]]
    calls_each: float = 0  # as last seen, for a contract that cannot estimate its calls

    @classmethod
    def of(cls, plan: Plan, name: str) -> "Scale":
        values = growable(plan)
        if not values:
            raise InputError(f"this contract has no count to grow, so not {name!r}")
        spelt = {each.casefold(): each for each in values}.get(name.casefold())
        if not spelt:
            raise unknown("count", name, values)
        rules = type(plan.parameters).model_fields[spelt].metadata
        least = int(max([1, *(rule.ge for rule in rules if hasattr(rule, "ge"))]))
        most = int(min([UNLIMITED, *(rule.le for rule in rules if hasattr(rule, "le"))]))
        value = max(round(values[spelt]), least)
        return cls(plan, spelt, value, least, most, lambda value: {spelt: value})

    @classmethod
    def together(cls, scales: list["Scale"]) -> "Scale":
        """A factor on every one of them, since some things grow only when two counts do."""

        def settings(factor: int) -> dict[str, int]:
            return {each.name: min(each.value * factor, each.most) for each in scales}

        return cls(scales[0].plan, TOGETHER, 1, 1, max(each.most for each in scales), settings)

    @property
    def is_count_or_time(self) -> bool:
        """Not a share or a gap between calls, which is raised only when it is asked for."""
        if self.name == TIME:
            return True
        is_whole = type(self.plan.parameters).model_fields[self.name].annotation is not float
        adds_calls = self.calls(2 * self.value) > self.calls(self.value)
        return is_whole and (adds_calls or not self.name.endswith(("_days", "_bps")))

    def changes(self, value: int) -> dict[str, int]:
        """The settings that differ from the plan's at that value."""
        now = growable(self.plan)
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
    return [scale for scale in scales if scale.is_count_or_time]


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
