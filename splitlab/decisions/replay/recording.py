"""One scenario's run, ready to be replayed, and how samples are shared among scenarios."""

import gc
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from splitlab.analysis.run import Run
from splitlab.decisions.replay.batch import Batch
from splitlab.decisions.replay.required import RequiredEntries
from splitlab.decisions.replay.tape import Tape
from splitlab.decisions.replay.timing import Clock, Timing, batch_size
from splitlab.decisions.replay.walk import SampledPolicy
from splitlab.engine.player import STOPPED
from splitlab.errors import InputError
from splitlab.layout.values import Address
from splitlab.ledger.records import REMOVE, WRITE, Call, Extension
from splitlab.ledger.trace import Ints, Trace
from splitlab.protocol import ttl
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan, no_cycle_collection
from splitlab.simulation.scenario import play
from splitlab.units import DAY

MAX_SAMPLES = 1_000_000
MAX_WORK = 2 * 10**10  # a tape's length times samples: a minute or two
MAX_CALLS = 100_000
ROUND_TTL_DAYS = (1, 7, 30, 60, 90, 120, 150)

CallId = tuple[int, str, Address, int]  # its moment, name and caller, and which such call it is


class Recording:
    """The plan's scenario, run once with expiry off.

    `only` names the families to follow. `vary` names the keys and policies to which `trials` gives
    other thresholds and extend_tos. Without `limits`, a call that passes one succeeds. `poll` is
    called often, and may raise to give up.
    """

    def __init__(
        self,
        plan: Plan,
        timing: Timing,
        only: Collection[str] | None = None,
        vary: Collection[str] = (),
        *,
        limits: bool = True,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        if (calls := plan.parameters.calls()) > MAX_CALLS:
            raise InputError(
                f"this lifecycle has about {calls:,} calls, and replay takes up to {MAX_CALLS:,};"
                " ask about a smaller one, with fewer users or items"
            )
        self.plan, self._poll = plan, poll
        played, varied = _without_numbers(plan, vary)
        model = played.deploy(expiry=False, limits=limits)
        story = plan.scenario.story(model, plan.parameters)
        with no_cycle_collection():
            moments = play(model.env, story, progress=lambda _: poll())
            self.trace = trace = model.env.trace()
            if (last := trace.calls[-1]).error == STOPPED:
                raise InputError(
                    f"there is no whole lifecycle to sample, as the run stops at {last.name}:"
                    f" {last.detail}"
                )
            self.tape = Tape(trace, len(moments), only, varied, poll)
        self.clock = Clock(moments, plan.network, trace.start_ledger, timing)
        self._required = RequiredEntries(played, limits, trace, self.tape.first_rows, poll)
        self._idle = plan.network.ledgers(round(plan.options.idle_days * DAY))

    @cached_property
    def fixed_fees(self) -> dict[str, int]:
        """By caller, all that no timing changes: every fee but rent and restoration."""
        paid: dict[str, int] = defaultdict(int)
        for call in self.trace.calls:
            if call.ok and not call.simulated:
                paid[call.caller.name] += call.fee - call.rent
        return dict(paid)

    @cached_property
    def write_fees(self) -> dict[str, float]:
        """By family, the fixed fees for writing it, before each call's are rounded up."""
        trace, network = self.trace, self.plan.network
        written = trace.applied & (trace.ops & (WRITE | REMOVE) > 0)
        written &= ~trace.of_kind("instance key", "classic", "outside")
        each = network.fee_per_write_entry + trace.size[written] * network.fee_per_write_1kb / 1024
        fees = np.bincount(trace.family[written], each)
        return {trace.families[id].name: fee for id, fee in enumerate(fees.tolist()) if fee}

    def replay(self, ledgers: Ints, policy: SampledPolicy | None = None) -> Batch:
        """`ledgers` has a row for each moment and a column for each sample."""
        return Batch(
            self.tape,
            ledgers,
            idle=self._idle,
            is_required=self._required.is_required,
            policy=policy,
            poll=self._poll,
        )

    def timings(self, samples: int, seed: Sequence[int]) -> Iterator[Ints]:
        """The samples' ledgers in order, as many at a time as `replay` should take."""
        for ledgers in self.clock.batches(samples, seed):
            for start in range(0, ledgers.shape[1], self._batch_size):
                yield ledgers[:, start : start + self._batch_size]

    def trials(
        self, policies: Sequence[Extension], samples: int, seed: Sequence[int]
    ) -> Iterator[tuple[Ints, Batch]]:
        """Every policy on the same timings. With each batch comes each sample's policy index."""
        threshold, extend_to = np.array(policies, np.int64).T
        for ledgers in self.clock.batches(samples, seed):
            columns = len(policies) * ledgers.shape[1]
            for start in range(0, columns, self._batch_size):
                batch = np.arange(start, min(start + self._batch_size, columns))
                policy, sample = np.divmod(batch, ledgers.shape[1])
                numbers = SampledPolicy(threshold[policy], extend_to[policy])
                yield policy, self.replay(ledgers.take(sample, axis=1), numbers)

    def run(self, ledgers: Ints) -> Run:
        """The model itself, with expiry and limits, on one sample's timing."""
        return run_in_full(self.plan, ledgers.tolist(), self._poll)

    @property
    def _batch_size(self) -> int:
        arrays = len(self.tape.moments) + self.tape.most_held + len(self.fixed_fees)
        arrays += 5 * len(self.trace.families)
        return batch_size(arrays // 2)


def run_in_full(plan: Plan, ledgers: Sequence[int] | None, poll: Callable[[], object]) -> Run:
    """One of many runs on the exact ledger, as planned or with each moment at the given ledger."""
    gc.collect(0)  # the collector is off for speed, and earlier runs' models may hold cycles
    return Run(plan, plan.play(ledgers, poll=poll).trace)


def identified_calls(trace: Trace) -> Iterator[tuple[CallId, Call]]:
    """Each with an id that stays the same when another run makes more or fewer calls."""
    made: Counter[tuple[int, str, Address]] = Counter()
    for call in trace.calls:
        alike = call.moment, call.name, call.caller
        made[alike] += 1
        yield (*alike, made[alike]), call


def _without_numbers(plan: Plan, vary: Collection[str]) -> tuple[Plan, list[str]]:
    """The plan with those policies asking for no TTL at all, and the policies' names.

    The trace then shows when each policy fires, and any TTL that an adaptive model adds. A key
    gets a copy of its policy, so that the others which share it stay as they are.
    """
    layout, policies = plan.layout, {}
    for name in vary:
        key = layout.keys.get(name)
        if policy := layout.policies.get((key.ttl or key.tier) if key else name):
            policies[name] = policy.model_copy(update={"threshold": 0, "extend_to": 0})
    played = copy(plan)
    played.layout = layout.with_policies(policies)
    return played, list(policies)


def round_ttls(network: Network) -> list[int]:
    """In ledgers, up to the longest that the network allows."""
    longest = ttl.max_live_until(network, 0)
    ttls = (network.ledgers(days * DAY) for days in ROUND_TTL_DAYS)
    return [*(each for each in ttls if each < longest), longest]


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
