"""When a scenario's moments might really happen, within what its waits allow."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from splitlab.layout.schema import Table, one_of
from splitlab.ledger.trace import Ints
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.network import Network
from splitlab.simulation.scenario import Moment
from splitlab.units import DAY

# Each has a mean of 1.
DISTRIBUTIONS: dict[str, Callable[[Generator, int], Any]] = {
    "exponential": lambda random, count: random.standard_exponential(count),
    "lognormal": lambda random, count: random.lognormal(-0.5, 1, count),
    "uniform": lambda random, count: random.uniform(0, 2, count),
    "fixed": lambda random, count: np.ones(count),
}
Distribution = Literal["exponential", "lognormal", "uniform", "fixed"]
Days = Annotated[float, Field(ge=0, le=3_650)]

BATCH_SAMPLES = 16_384  # enough to hide NumPy's overhead, few enough to stay in the cache
BATCH_CELLS = 12_000_000
FEWEST_IN_A_BATCH = 1_000  # with fewer, a long lifecycle's time would grow as its length squared


def batch_size(cells: int) -> int:
    """How many samples to take at a time, if each needs that many numbers in memory."""
    return min(max(BATCH_CELLS // cells, FEWEST_IN_A_BATCH), BATCH_SAMPLES)


class Timing(Table):
    """How people are assumed to stray from a scenario's plan."""

    gaps: Annotated[Distribution, one_of("gap distribution", DISTRIBUTIONS)] = "exponential"
    late_days: Days = 1
    dormancy: Annotated[float, Field(ge=0, le=1)] = 0.1
    dormant_days: Days = 90

    def sentences(self) -> list[str]:
        return [
            f"Gaps that a scenario leaves open are {self.gaps}, with the planned gap as their mean."
            f" Other calls are late by {self.gaps} delays of mean {self.late_days:g} d, as far as"
            " their deadlines allow. Calls keep their order.",
            f"{self.dormancy * 100:g}% of lifecycles go quiet once, where the scenario allows it,"
            f" for an exponential time of mean {self.dormant_days:g} d.",
        ]


class Sampling(Timing):
    """What `risk` and `advise` take besides a run's settings."""

    samples: int = 10_000
    seed: Annotated[int, Field(ge=0)] = 1
    ledger_seconds: Annotated[float, Field(ge=0.1, le=60)] | None = None

    @property
    def network_settings(self) -> dict[str, int]:
        if self.ledger_seconds is None:
            return {}
        return {"ledger_target_close_time_milliseconds": round(self.ledger_seconds * 1000)}


USUAL = Sampling()  # the defaults of `risk` and `advise`


class Clock:
    """Draws a ledger for each moment: one row a moment, one column a sample."""

    def __init__(
        self, moments: Sequence[Moment], network: Network, start: int, timing: Timing
    ) -> None:
        self.timing = timing
        seconds = np.array([moment.planned for moment in moments], np.int64)
        self.planned: Ints = start + network.ledgers(seconds)
        self._open = np.array([moment.wait.open for moment in moments], np.bool_)
        deadline = seconds + [moment.wait.slack for moment in moments]
        # The last ledger that closes by the deadline, where `ledgers` gives the first after it.
        latest = np.maximum(start - network.ledgers(-deadline), self.planned)
        for moment in reversed(range(len(moments) - 1)):
            if not self._open[moment + 1]:  # being late must not make a later call too late
                latest[moment] = min(latest[moment], latest[moment + 1])
        self._slack = latest - self.planned
        self._late, self._dormant = (
            network.ledgers(round(days * DAY)) for days in (timing.late_days, timing.dormant_days)
        )
        may_stray = self._open | (self._slack > 0)
        may_go_quiet = self._open | (self._slack >= max(self._dormant, 1))
        self._quiet_at = np.flatnonzero(may_go_quiet if may_go_quiet.any() else may_stray)
        self._last = max(U32_MAX // 2, int(self.planned[-1]))
        self.is_rigid, self.fits_a_silence = not may_stray.any(), bool(may_go_quiet.any())

    def batches(self, samples: int, seed: Sequence[int]) -> Iterator[Ints]:
        for batch in range(-(-samples // self._width)):
            yield self._batch(batch, samples, seed)

    def sample(self, index: int, samples: int, seed: Sequence[int]) -> Ints:
        """One of the columns that `batches` gives."""
        batch, column = divmod(index, self._width)
        return self._batch(batch, samples, seed)[:, column]

    @property
    def _width(self) -> int:
        return batch_size(len(self.planned))

    def _batch(self, batch: int, samples: int, seed: Sequence[int]) -> Ints:
        count = min(self._width, samples - batch * self._width)
        random, draw = np.random.default_rng([*seed, batch]), DISTRIBUTIONS[self.timing.gaps]
        silences = self._silences(random, count)
        ledgers = np.empty((len(self.planned), count), np.int64)
        ledgers[0], shift = self.planned[0], 0
        for moment in range(1, len(self.planned)):
            row, before, planned = ledgers[moment], ledgers[moment - 1], self.planned[moment]
            is_open, slack = self._open[moment], self._slack[moment]
            mean = planned - self.planned[moment - 1] if is_open else slack and self._late
            row[:] = draw(random, count) * mean if mean else 0
            if moment in silences:
                who, silence = silences[moment]
                row[who] += silence
            if is_open:
                row += before
                shift = row - planned
            else:
                np.minimum(row, slack, out=row)
                row += shift + planned
                np.maximum(row, before, out=row)
        return np.minimum(ledgers, self._last) if ledgers[-1].max() > self._last else ledgers

    def _silences(self, random: Generator, count: int) -> dict[int, tuple[Ints, Ints]]:
        """By moment, the samples that go quiet just before it, and for how many ledgers."""
        if not len(self._quiet_at):
            return {}
        who = np.flatnonzero(random.random(count) < self.timing.dormancy)
        silence = random.exponential(self._dormant, len(who)).astype(np.int64)
        when = np.sort(random.choice(self._quiet_at, len(who)))
        moments, starts = np.unique(when, return_index=True)
        groups = (np.split(each, starts[1:]) for each in (random.permutation(who), silence))
        return dict(zip(moments.tolist(), zip(*groups, strict=True), strict=False))
