"""One scenario's path, ready to be replayed, and the weighted scenarios of a plan."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from splitlab.analysis.run import Run
from splitlab.decisions.replay.bill import Bill
from splitlab.decisions.replay.tape import Tape
from splitlab.decisions.replay.timing import BATCH_CELLS, BATCH_SAMPLES, Clock, Timing
from splitlab.errors import InputError
from splitlab.ledger.records import REMOVE, WRITE, Extension
from splitlab.ledger.trace import Ints
from splitlab.protocol.arithmetic import Number
from splitlab.protocol.network import Network
from splitlab.simulation.garbage import no_cycle_collection
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import play
from splitlab.units import DAY

MAX_SAMPLES = 1_000_000
MAX_WORK = 2 * 10**10  # steps times samples: a minute or two
MAX_CALLS = 100_000


class Recording:
    """The plan's scenario, run once with expiry and limits off.

    `poll` is called often, and may raise to give up.
    """

    def __init__(
        self,
        plan: Plan,
        timing: Timing,
        only: Collection[str] | None = None,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        if (calls := plan.parameters.calls()) > MAX_CALLS:
            raise InputError(
                f"this lifecycle has about {calls:,} calls, and replay takes up to {MAX_CALLS:,};"
                " ask about a smaller one, such as a single group, invoice or stream"
            )
        self.plan, self._poll = plan, poll
        model = plan.deploy(expiry=False, limits=False)
        story = plan.scenario.story(model, plan.parameters)
        with no_cycle_collection():
            moments = play(model.env, story, progress=lambda _: poll())
            self.trace = trace = model.env.trace()
            self.tape = Tape(trace, len(moments), only, poll)
        self.clock = Clock(moments, plan.network, trace.start_ledger, timing)
        self.idle = plan.network.ledgers(round(plan.options.idle_days * DAY))

    @cached_property
    def fixed_fees(self) -> dict[str, int]:
        """By caller, the reads, writes and events that no timing changes."""
        paid: dict[str, int] = {}
        for call in self.trace.calls:
            if call.ok and not call.simulated:
                name = call.caller.name
                paid[name] = paid.get(name, 0) + call.storage_fee + call.event_fee
        return paid

    @cached_property
    def write_fees(self) -> dict[str, float]:
        """By family, the fixed fees for writing it, before each call's are rounded up."""
        trace, network = self.trace, self.plan.network
        written = trace.applied & (trace.ops & (WRITE | REMOVE) > 0)
        written &= ~trace.of_kind("instance key", "classic", "outside")
        fees = np.bincount(trace.family[written], write_fee(network, trace.size[written]))
        return {trace.families[id].name: fee for id, fee in enumerate(fees.tolist()) if fee}

    def bills(
        self, samples: int, seed: Sequence[int], *, priced: bool, cuts: bool
    ) -> Iterator[Bill]:
        """The samples in order, a batch at a time."""
        for ledgers in self.clock.batches(samples, seed):
            for start in range(0, ledgers.shape[1], self._width):
                batch = ledgers[:, start : start + self._width]
                yield Bill(self.tape, batch, self.idle, priced=priced, cuts=cuts, poll=self._poll)

    def trials(
        self, policies: Sequence[Extension], samples: int, seed: Sequence[int]
    ) -> Iterator[tuple[Ints, Ints, tuple[Ints, Ints]]]:
        """Every policy on the same timings, in batches: by column, its index, ledgers, figures."""
        threshold, extend_to = np.array(policies, np.int64).T
        for ledgers in self.clock.batches(samples, seed):
            columns = len(policies) * ledgers.shape[1]
            for start in range(0, columns, self._width):
                batch = np.arange(start, min(start + self._width, columns))
                policy, sample = np.divmod(batch, ledgers.shape[1])
                yield policy, ledgers.take(sample, axis=1), (threshold[policy], extend_to[policy])

    def run(self, ledgers: Ints) -> Run:
        """The model itself, with expiry and limits, on one sample's timing."""
        return Run(self.plan, self.plan.play(ledgers.tolist()).trace)

    @property
    def _width(self) -> int:
        held = len(self.tape.frames) + self.tape.most_held + len(self.fixed_fees)
        return min(max(2 * BATCH_CELLS // (held + 4 * len(self.trace.families)), 1), BATCH_SAMPLES)


def write_fee(network: Network, size: Number) -> Number:
    return network.fee_per_write_entry + size * network.fee_per_write_1kb / 1024


def shares(plan: Plan, samples: int, seed: Sequence[int]) -> list[tuple[Plan, int]]:
    """The scenarios to sample, and how often: the one named, or else all by their weights."""
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples: choose from 1 to {MAX_SAMPLES:,}, not {samples:,}")
    weighted = [scenario for scenario in plan.scenarios.values() if scenario.weight > 0]
    if "scenario" in plan.settings or not weighted:
        return [(plan, samples)]
    weights = np.array([scenario.weight for scenario in weighted])
    counts = np.random.default_rng(seed).multinomial(samples, weights / weights.sum()).tolist()
    pairs = zip(weighted, counts, strict=True)
    return [(plan.but({"scenario": scenario.name}), count) for scenario, count in pairs if count]


def check_work(recording: Recording, samples: int, policies: int = 1) -> None:
    most = MAX_WORK // (recording.tape.work * policies)
    if samples > most:
        raise InputError(
            f"samples: {samples:,} of a lifecycle of {len(recording.trace.calls):,} calls would"
            f" take many minutes; choose up to {most:,}, or a smaller lifecycle"
        )
