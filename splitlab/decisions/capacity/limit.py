"""The smallest count at which a call passes a limit, found in few runs by following the trend."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from splitlab.decisions.capacity.scale import Scale
from splitlab.ledger.records import REMOVE, RESTORE, WRITE
from splitlab.ledger.trace import Ints, Trace
from splitlab.protocol import limits

STRIDE = 6  # how much larger each exploring run is
EXPLORING_CALLS = 6_000
GUESSES = 4  # before halving takes over, for a trend that is not straight


class Failure(NamedTuple):
    call: str
    number: int  # among the calls of that name
    day: float
    setting: str
    detail: str


class Probe(NamedTuple):
    """One run's peak use of each limit, the calls that reached them, and its first failure."""

    value: int
    peak: Ints
    by: list[str]
    failure: Failure | None

    @classmethod
    def of(cls, value: int, trace: Trace) -> "Probe":
        most = limits.allowed(trace.network)
        calls = [call for call in trace.calls[2:] if call.ok] or trace.calls  # past deployment
        usage = np.array([call.usage for call in calls], np.int64)
        by = [calls[index].name for index in usage.argmax(axis=0)]
        over = np.flatnonzero((usage > most).any(axis=1))
        if not len(over):
            return cls(value, usage.max(axis=0), by, None)
        call = calls[over[0]]
        written = [row for row in trace.rows(call) if trace.ops[row] & (WRITE | REMOVE | RESTORE)]
        largest = [row for row in written if trace.size[row] == call.usage.entry_bytes]
        trap = limits.exceeded(
            call.usage, most, repr(trace.entries[trace.entry[largest[0]]]) if largest else ""
        )
        number = sum(earlier.name == call.name for earlier in trace.calls[: call.index + 1])
        failure = Failure(call.name, number, float(trace.day(call.ledger)), trap.code, trap.detail)
        return cls(value, usage.max(axis=0), by, failure)


class LimitSearch:
    """`fits` is the largest run that passed and `fails` the smallest that did not, if any.

    It assumes that a count which fails does so at every larger value.
    """

    def __init__(self, scale: Scale, most_calls: int) -> None:
        self._scale, self._allowed = scale, np.array(limits.allowed(scale.plan.network))
        self.probes: list[Probe] = []
        self.fits: Probe | None = None
        self.fails: Probe | None = None
        self._most_calls, self._exploring_calls = most_calls, min(most_calls, EXPLORING_CALLS)
        small = scale.largest(self._exploring_calls) // 2  # a second must fit, to show a trend
        value: int | None = max(min(scale.value, small), scale.least)
        while value is not None:
            probe = Probe.of(value, scale.trace(value))
            self.probes.append(probe)
            if probe.failure:
                self.fails = probe
            elif not self.fits or value > self.fits.value:
                self.fits = probe
            value = self._narrow() if self.fails else self._explore()

    def crossings(self) -> Ints:
        """By limit, the count that would pass it if the trend held; 0 where there is none."""
        if not self.fits or len(self.probes) < 2:
            return np.zeros(len(self._allowed), np.int64)
        fits = self.fits
        # A near neighbour would show a step or two, which need not be the trend.
        others = [each for each in self.probes if abs(each.value - fits.value) > fits.value / 4]
        others = others or [probe for probe in self.probes if probe is not fits]
        other = min(others, key=lambda probe: abs(probe.value - fits.value))
        run = other.value - fits.value
        rise = (other.peak - fits.peak) * np.sign(run)
        steps = (self._allowed - fits.peak) * abs(run) // np.maximum(rise, 1)
        return np.where(rise > 0, fits.value + steps + 1, 0)

    @property
    def forecast(self) -> int | None:
        return min(filter(None, self.crossings().tolist()), default=None)

    def _explore(self) -> int | None:
        assert self.fits
        scale, value, forecast = self._scale, self.fits.value, self.forecast
        scouting = min(max(value, 1) * STRIDE, scale.largest(self._exploring_calls))
        if forecast and forecast <= scale.largest(self._most_calls):
            if forecast > scouting >= 2 * value:
                return scouting
            is_slow = len(self.probes) > 4 * GUESSES
            hurried = min(2 * value, scale.largest(self._most_calls)) if is_slow else 0
            return max(forecast - 1, value + 1, hurried)
        if scouting > value * 3 / 2 or value < scouting == scale.most:
            return scouting
        # In a much smaller run, something constant may have hidden what grows.
        half = max(value // 2, scale.least)
        is_known = any(half <= probe.value <= max(value * 0.7, half) for probe in self.probes)
        return None if is_known else half

    def _narrow(self) -> int | None:
        assert self.fails
        high = self.fails.value
        if not self.fits:
            return max(high // STRIDE, self._scale.least) if high > self._scale.least else None
        low, forecast = self.fits.value, self.forecast
        if high - low <= 1:
            return None
        guessed = len(self.probes) - next(n for n, each in enumerate(self.probes) if each.failure)
        guess = forecast - 1 if forecast and guessed <= GUESSES else (low + high) // 2
        return min(max(guess, low + 1), high - 1)


def headroom(probe: Probe, allowed: limits.Usage, crossings: Ints) -> pd.DataFrame:
    frame = pd.DataFrame(limits.LIMITS).rename(columns={"label": "limit"})
    frame = frame.assign(allowed=list(allowed), used=probe.peak, call=probe.by)
    frame["headroom"] = 1 - frame["used"] / frame["allowed"]
    frame["reached_at"] = pd.arrays.IntegerArray(crossings, crossings == 0)
    return frame.sort_values(["reached_at", "headroom"], kind="stable", ignore_index=True)
