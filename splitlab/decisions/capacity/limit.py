"""The smallest value of one scale at which a call passes a limit, found in few runs.

Small runs show what grows, and its trend says where to run next. A value that fails is taken to
fail at every larger value too.
"""

from collections.abc import Iterator
from typing import NamedTuple

from splitlab.decisions.capacity.probe import Gauge, Probe
from splitlab.decisions.capacity.scale import LENGTHS, TOGETHER, UNLIMITED, Scale, counts_and_time
from splitlab.decisions.capacity.trend import first_above
from splitlab.errors import InputError
from splitlab.protocol import limits
from splitlab.simulation.plan import Plan

TREND_RUNS = 4  # three fix a parabola, and the fourth checks it
EXPLORING_CALLS = 4_000  # in all the small runs of one scale
CHECK_FACTOR = 10  # for one setting; all together need only double, as their calls multiply
TOLERANCE = 0.05  # how far the largest run may move a forecast that it confirms
MOST_GUESSES = 4  # before halving takes over, for a trend that is not smooth

Probes = dict[frozenset[tuple[str, float]], Probe]  # by their settings, shared between searches


class Forecast(NamedTuple):
    """The value at which a gauge would pass its limit."""

    value: int
    gauge: Gauge
    is_checked: bool  # whether the smaller runs alone gave nearly the same value


class LimitSearch:
    """It runs when it is made. If `thrifty`, it runs at a forecast only where that is cheap."""

    def __init__(
        self, scale: Scale, most_calls: int, known: Probes, *, thrifty: bool = False
    ) -> None:
        self.scale, self._most_calls, self._known = scale, most_calls, known
        self._thrifty, self._allowed = thrifty, limits.allowed(scale.plan.network)
        self.runs: dict[int, Probe] = {}
        self.forecasts: list[Forecast] = []  # the nearest first
        self._run(scale.value)
        self._explore()
        self._follow_trend()
        self._narrow()

    @property
    def fails_at(self) -> int | None:
        return min((value for value, run in self.runs.items() if run.failure), default=None)

    @property
    def fits(self) -> int | None:
        """The largest value below any failure that was run to its end."""
        return max((value for value in self._passed if self.runs[value].is_whole), default=None)

    @property
    def forecast(self) -> int | None:
        """Where the first limit would be passed, if no run failed and one confirmed the trend."""
        if self.fails_at or not self.forecasts:
            return None
        first = self.forecasts[0]
        return first.value if first.is_checked and first.value > max(self._passed) else None

    @property
    def is_steady(self) -> bool:
        """Whether no run showed growth or failed."""
        return not self.fails_at and not self.forecasts

    @property
    def check_at(self) -> int:
        """The value that must fit before a scale that shows no growth is believed."""
        factor = 2 if self.scale.name == TOGETHER else CHECK_FACTOR
        return min(factor * self.scale.value, self.scale.most)

    @property
    def is_checked(self) -> bool:
        return (self.fits or 0) >= self.check_at

    @property
    def _passed(self) -> list[int]:
        fails_at = self.fails_at
        return [value for value in self.runs if not fails_at or value < fails_at]

    def _run(self, value: int) -> bool:
        """False if the contract does not take that value, or its run is too large to start."""
        scale = self.scale
        changes = frozenset(scale.changes(value).items())
        if changes not in self._known:
            # Only a run that is known to be too long is cut, since `calls` is an estimate.
            is_too_long = changes and scale.calls(value) > self._most_calls
            try:
                probe = Probe.of(scale.at(value), self._most_calls if is_too_long else None)
            except InputError:
                if not changes:
                    raise
                return False
            self._known[changes] = probe
        probe = self.runs[value] = self._known[changes]
        if probe.is_whole:
            scale.calls_each = probe.calls / value
            self.forecasts = sorted(self._forecasts(), key=lambda forecast: forecast.value)
        return True

    def _explore(self) -> None:
        """Double from a value small enough that a few runs are cheap."""
        scale, value = self.scale, self.scale.value
        budget = min(EXPLORING_CALLS, 2 * self._most_calls)
        while (
            2 * scale.calls(min(value << (TREND_RUNS - 1), scale.most)) > budget
            and value // 2 >= scale.least
            and scale.calls(value // 2) < scale.calls(value)
        ):
            value //= 2
        spent = runs = 0
        while value < (self.fails_at or scale.most + 1) and scale.calls(value) <= self._most_calls:
            spent, runs = spent + max(scale.calls(value), 1), runs + 1
            is_enough = self.forecast and (self._thrifty or self._can_reach(self.forecasts[0]))
            if runs > TREND_RUNS and (spent > budget or is_enough or runs > 2 * TREND_RUNS):
                return
            self._run(value)
            value *= 2

    def _follow_trend(self) -> None:
        """Run at a checked forecast, or else further out: to check one, or that there is none."""
        guesses, affordable = 0, self.scale.largest(self._most_calls)
        while not self.fails_at:
            largest, first = max(self.runs), next(iter(self.forecasts), None)
            if not first:
                value = min(self.check_at, affordable)
            elif not first.is_checked:
                value = min(2 * largest, affordable)
            elif guesses < MOST_GUESSES and self._can_reach(first):
                guesses += 1
                value = first.value if first.value > largest else largest + largest // 8 + 1
            else:
                return
            if value <= largest or not self._run(value):
                return

    def _can_reach(self, forecast: Forecast) -> bool:
        """A run too long to finish will do, if the call that should fail comes early in it."""
        if self._thrifty:
            return self.scale.calls(forecast.value) <= min(EXPLORING_CALLS, self._most_calls)
        assert self.fits
        run = self.runs[self.fits]
        share = run.peaks[forecast.gauge].call.index / run.calls
        return self.scale.calls(forecast.value) * share <= self._most_calls

    def _narrow(self) -> None:
        """Close the gap between the largest value that passed and the smallest that failed."""
        guesses = 0
        while high := self.fails_at:
            low = max(self._passed, default=self.scale.least - 1)
            if high - low <= 1:
                return
            if not self._passed:
                value = self.scale.least
            elif self.forecasts and (guesses := guesses + 1) <= MOST_GUESSES:
                value = min(max(self.forecasts[0].value, low + 1), high - 1)
            else:
                value = (low + high) // 2
            if not self._run(value):
                return

    def _forecasts(self) -> Iterator[Forecast]:
        """One for each gauge that rose in the largest whole run."""
        values: list[int] = []
        for value in sorted(self._passed, reverse=True):
            # Runs close together would show one step, or none, and not the trend.
            if self.runs[value].is_whole and (not values or 2 * value <= values[0]):
                values.insert(0, value)
        values = values[-TREND_RUNS:]
        if len(values) < 2:
            return
        runs = [self.runs[value].peaks for value in values]
        series: dict[tuple[int, tuple[int, ...]], Gauge] = {}
        for gauge in runs[-1]:
            amounts = tuple(run[gauge].amount if gauge in run else 0 for run in runs)
            # The last page of a paged list fills once and stops, so one rise is not growth.
            recent = amounts[-3:] if gauge.key else amounts[-2:]
            if gauge in runs[-len(recent)] and list(recent) == sorted(set(recent)):
                series.setdefault((gauge.limit, amounts), gauge)
        for (limit, amounts), gauge in series.items():
            yield _forecast(gauge, values, amounts, self._allowed[limit])


def searches(
    plan: Plan, grow: str | None, known: Probes, most_calls: int, check_calls: int
) -> list[LimitSearch]:
    """For `grow`, or else for every scale: failures first, then forecasts, then other growth.

    If no count shows growth, the search goes on with runs of up to `check_calls`. Any string can be
    made too long, so a length that fails neither ends that search nor comes before a count.
    """
    every = counts_and_time(plan) if grow is None else [Scale.of(plan, grow)]
    scales = [scale for scale in every if scale.name not in LENGTHS]
    found: list[LimitSearch] = []

    def add(scale: Scale) -> None:
        has_answer = any(search.fails_at for search in found)
        found.append(LimitSearch(scale, most_calls, known, thrifty=has_answer))

    for scale in scales:
        add(scale)
    if plan.parameters.is_guessed():  # no run could make it an all-clear
        check_calls = most_calls
    if all(search.is_steady for search in found):
        found = [LimitSearch(scale, check_calls, known) for scale in scales]
    if len(found) > 1 and all(search.is_steady for search in found):
        found.append(LimitSearch(Scale.together(scales), check_calls, known))
    for scale in every:
        if scale.name in LENGTHS:
            add(scale)
    return sorted(found, key=_rank)


def _rank(search: LimitSearch) -> tuple[bool, ...]:
    is_length = search.scale.name in LENGTHS
    return not search.fits, search.is_steady, is_length, not search.fails_at, not search.forecast


def _forecast(gauge: Gauge, values: list[int], amounts: tuple[int, ...], limit: int) -> Forecast:
    """By a line, or else a parabola, if it gives the same with and without the largest run."""
    for points in range(2, len(values)):
        without = first_above(values[-points - 1 : -1], amounts[-points - 1 : -1], limit)
        value = first_above(values[-points:], amounts[-points:], limit)
        if value and without and abs(value - without) <= TOLERANCE * value:
            return Forecast(value, gauge, is_checked=True)
    return Forecast(first_above(values[-2:], amounts[-2:], limit) or UNLIMITED, gauge, False)
