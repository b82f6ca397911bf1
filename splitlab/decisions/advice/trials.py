"""What each family would cost and risk under each policy, all on the same timings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splitlab.decisions.replay.bill import Bill
from splitlab.decisions.replay.recording import Recording, check_work, shares
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.replay.walk import NEVER_DUE
from splitlab.decisions.risk.ttl_grid import ladder
from splitlab.ledger.records import FOREVER, Extension
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan
from splitlab.units import DAY

Floats = NDArray[np.float64]
Part = tuple[Recording, int, Sequence[int]]

NEVER = Extension(NEVER_DUE, 0)
KEEP = "keep"  # in place of a trigger: the policy that the layout has now


class Option(NamedTuple):
    """One way to store a family, with its mean cost and the samples in which it is at risk."""

    tier: str
    extend_on: str
    policy: Extension
    cost: float
    hits: int
    code_cost: float = 0  # the part of the instance's cost that is the code's

    def settings(self, target: str) -> dict[str, Any]:
        if self.extend_on == KEEP:
            return {}
        figures = {} if self.extend_on == "never" else self.policy._asdict()
        given = {"extend_on": self.extend_on, **figures}
        return {f"{setting}.{target}": value for setting, value in given.items()}


@dataclass(frozen=True)
class Sampling:
    timing: Timing
    samples: int
    seed: int
    progress: Callable[[], object]  # hears of each scenario that has been replayed

    def parts(self, plan: Plan, only: Collection[str]) -> Iterator[Part]:
        """Each scenario's recording, with its share of the samples and their seed."""
        for part, (each, count) in enumerate(shares(plan, self.samples, [self.seed])):
            yield Recording(each, self.timing, only), count, (self.seed, part)
            self.progress()


def usual_policies(network: Network) -> list[Extension]:
    """Round TTLs, each renewed when half spent, or once a day."""
    day = network.ledgers(DAY)
    pairs = ((low, high) for high in ladder(network) for low in (high // 2, high - day))
    return [Extension(*pair) for pair in pairs if pair[0] > 0]


def trials(
    plan: Plan, names: Collection[str], policies: Sequence[Extension], sampling: Sampling
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """For a plan whose policies are blank: each family's mean cost and hits, by policy.

    A hit is a sample that restores the family, or looks for it after it has gone.
    """
    cost: dict[str, Floats] = defaultdict(lambda: np.zeros(len(policies)))
    hits: dict[str, Floats] = defaultdict(lambda: np.zeros(len(policies)))
    for recording, count, seed in sampling.parts(plan, names):
        check_work(recording, sampling.samples, len(policies))
        for name, fee in recording.write_fees.items():
            cost[name] += fee * count / sampling.samples
        for policy, ledgers, figures in recording.trials(policies, count, seed):
            bill = Bill(recording.tape, ledgers, recording.idle, figures, cuts=False)
            for name, fees in bill.fees():
                cost[name] += np.bincount(policy, fees, len(policies)) / sampling.samples
            for (id, event), first in bill.first.items():
                if event != "lost":
                    name = recording.trace.families[id].name
                    hits[name] += np.bincount(policy, first < FOREVER, len(policies))
    return cost, hits
