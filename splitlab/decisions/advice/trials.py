"""What each key would cost and risk under each of a few TTL policies, on the same timings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from splitlab.decisions.advice.edits import CODE, INSTANCE, Edit, settings_of
from splitlab.decisions.replay.chance import interval
from splitlab.decisions.replay.recording import Recording, check_work, round_ttls, shares
from splitlab.decisions.replay.timing import Sampling
from splitlab.ledger.records import FOREVER, Extension
from splitlab.protocol.network import Network
from splitlab.simulation.plan import Plan
from splitlab.units import DAY

SHORTEST_DAYS = 30  # a shorter TTL would not outlast a holiday, whatever a scenario says
NEARLY_LEAST = 1.1


def usual_policies(network: Network) -> list[Extension]:
    """Round TTLs, with a threshold a day lower so that an entry is extended at most once a day."""
    day, ttls = network.ledgers(DAY), round_ttls(network)
    long_enough = [each for each in ttls if each >= SHORTEST_DAYS * day] or ttls[-1:]
    return [Extension(max(each - day, each // 2), each) for each in long_enough]


class Trials:
    """By name, with an item for each policy: the mean `fee` and `restorations`, and the `hits`.

    A hit is a sample that restores the entry or, if it is temporary, looks for it after it has
    gone. `triggers` names the keys to try, and when each is extended.
    """

    def __init__(
        self,
        plan: Plan,
        triggers: dict[str, str],
        policies: Sequence[Extension],
        sampling: Sampling,
        poll: Callable[[], object],
    ) -> None:
        self.triggers, self.policies, self.samples = triggers, policies, sampling.samples
        self.fee, self.restorations, self.hits = (_totals(len(policies)) for _ in range(3))
        edits = [Edit(name, "restored", None, on, policies[0]) for name, on in triggers.items()]
        varied = ["instance" if name == INSTANCE else name for name in triggers]
        followed = {*triggers, CODE}
        scenarios = shares(plan.but(settings_of(edits)), self.samples, [sampling.seed])
        for part, (scenario, count) in enumerate(scenarios if triggers else ()):
            recording = Recording(scenario, sampling, followed, varied, limits=False, poll=poll)
            check_work(recording, self.samples, len(policies))
            for name, fee in recording.write_fees.items():
                self.fee[name] += fee * count / self.samples
            for policy, replay in recording.trials(policies, count, [sampling.seed, part]):
                for name, fees in replay.fees():
                    self.fee[name] += np.bincount(policy, fees, len(policies)) / self.samples
                for name, counts in replay.restored.items():
                    in_all = np.bincount(policy, counts, len(policies))
                    self.restorations[name] += in_all / self.samples
                for (name, event), first in replay.first.items():
                    if event in ("restored", "missed"):
                        self.hits[name] += np.bincount(policy, first < FOREVER, len(policies))

    def least_risk(self, name: str) -> float:
        return float(self.hits[name].min() / self.samples)

    def meets(self, name: str, bound: float) -> NDArray[np.bool_]:
        """By policy. The whole interval must be within the bound, or luck could flatter it."""
        return np.asarray(interval(self.hits[name], self.samples)[1] <= bound)

    def cost(self, name: str) -> NDArray[np.float64]:
        """By policy. The instance's cost includes the code's, as they are extended together."""
        return self.fee[name] + (self.fee[CODE] if name == INSTANCE else 0)

    def shared(
        self, names: Collection[str], bound: float, in_use: Extension | None = None
    ) -> Extension:
        """One policy for all these keys, which brings each within the bound or as near as any.

        Of those that do, it is the one `in_use`, or else the cheapest, or else the longest.
        """
        cost, misses = np.zeros((2, len(self.policies)))
        for name in names:
            meets = self.meets(name, bound)
            if not meets.any():
                meets = _is_nearly_least(self.hits[name]) & _is_nearly_least(
                    self.restorations[name]
                )
            misses += ~meets
            cost += self.cost(name)

        def rank(index: int) -> tuple[float, ...]:
            policy = self.policies[index]
            return misses[index], policy != in_use, round(cost[index]), -policy.threshold

        return self.policies[min(range(len(self.policies)), key=rank)]


def _totals(policies: int) -> dict[str, NDArray[np.float64]]:
    return defaultdict(lambda: np.zeros(policies))


def _is_nearly_least(amounts: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(amounts <= amounts.min() * NEARLY_LEAST)
