"""Every safe option for every key, and the cheapest design among them for a bound."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from splitlab.decisions.advice import safety
from splitlab.decisions.advice.instance import SharedEntry
from splitlab.decisions.advice.trials import KEEP, NEVER, Option, Sampling, trials, usual_policies
from splitlab.decisions.replay.chance import interval
from splitlab.decisions.replay.tape import BLANK
from splitlab.decisions.risk.result import Risk
from splitlab.layout.layout import Key
from splitlab.layout.schema import Policy
from splitlab.ledger.records import CREATE, WRITE, Extension
from splitlab.ledger.trace import Mask
from splitlab.protocol import ttl
from splitlab.simulation.plan import EXTEND_ON
from splitlab.units import DAY

TRIGGERS = ("create", "write", "access")
TIE = 1e-4  # costs this close differ only by rounding, which is no reason to change a contract
NEARLY = 1.1
EXHAUSTIVE_UP_TO = 10  # keys that might share the instance; beyond that the search is local


class Choice(NamedTuple):
    """`keys` are those outside the instance. The instance's cost includes its keys and the code."""

    keys: dict[str, Option]
    inside: list[str]
    instance: Option

    @property
    def cost(self) -> float:
        return self.instance.cost + sum(option.cost for option in self.keys.values())

    @property
    def hits(self) -> int:
        return max(option.hits for option in (self.instance, *self.keys.values()))


class Search:
    def __init__(
        self, current: Risk, sampling: Sampling, policies: Sequence[Extension] | None
    ) -> None:
        """`current` is only read for its paths, so its timings stay unseen."""
        plan, self.sampling = current.plan, sampling
        self.network, self.original = plan.network, plan.layout
        self.twins = safety.twins(plan.layout)
        self.forced, self.dangers = safety.forced_moves(
            plan.layout, plan.network, self.twins, _rewritten(current)
        )
        self.stuck = {name for name in self.dangers if f"tier.{name}" not in self.forced}
        self.plan = plan.but(self.forced)
        self._policies = [NEVER, *(policies or usual_policies(plan.network))]
        safe = Risk(self.plan, sampling.timing, sampling.samples, sampling.seed, cuts=False)
        found = safe.families.set_index("name")
        self.used = {
            name: key for name, key in self.plan.layout.keys.items() if name in found.index
        }

        def as_it_is(tier: str, *names: str) -> Option:
            hits = round(found["restored"][list(names)].max() * sampling.samples)
            return Option(tier, KEEP, NEVER, sum(safe.fees[name] for name in names), hits)

        self.options = {
            name: [] if key.tier == "instance" else [as_it_is(key.tier, name)]
            for name, key in self.used.items()
            if self.is_free(key) or key.tier != "instance"
        }
        self._instance_as_it_is = as_it_is("instance", "Instance", "Code")._replace(
            code_cost=safe.fees["Code"]
        )
        ours = {*self.used, "Instance", "Code"}
        self.other_cost = sum(fee for name, fee in safe.fees.items() if name not in ours)
        self.movable = [
            name
            for name, key in self.used.items()
            if self.is_free(key) and not safety.unbounded(key)
        ]
        self._try_tier("persistent", self._able("persistent"), self._policies)
        self._try_temporary()
        self._try_instance()

    def is_free(self, key: Key) -> bool:
        """Whether it can change tier without meeting a twin or changing what the contract does."""
        return key.name not in self.twins and not key.ttl_is_deadline

    def meets(self, option: Option, bound: float) -> bool:
        """Sampling must not flatter it, so the whole interval has to be within the bound."""
        return bool(interval(option.hits, self.sampling.samples)[1] <= bound)

    def kept(self, name: str) -> Option | None:
        """The layout's own policy, for the instance or for a key that has one."""
        options = [self._instance_as_it_is] if name == "Instance" else self.options.get(name, [])
        return next((option for option in options if option.extend_on == KEEP), None)

    def least_hits(self, name: str) -> int:
        """For a key outside the instance, or else for the instance."""
        options = self.options.get(name, self._instance_options)
        return min(option.hits for option in options)

    def choose(self, bound: float) -> Choice:
        outside = {name: self._best(name, bound) for name in self.options}
        allowed = self._allowed([self._instance_as_it_is, *self._instance_options], bound)
        choices = []
        if self._instance_as_it_is in allowed:
            inside = [name for name in self.movable if self.used[name].tier == "instance"]
            choices.append(_choice(outside, inside, self._instance_as_it_is))
        if any(option in allowed for option in self._instance_options):
            choices.append(self._share(outside, allowed, bound))

        def rank(choice: Choice) -> tuple[int, int]:
            held = [choice.instance] * len(choice.inside)
            unmet = sum(not self.meets(each, bound) for each in (*choice.keys.values(), *held))
            is_kept = choice.instance.extend_on == KEEP
            data_cost = choice.instance.cost - choice.instance.code_cost
            return unmet, round(choice.cost - is_kept * TIE * data_cost)

        return min(choices, key=rank)

    def settings(self, choice: Choice) -> dict[str, Any]:
        """What turns the user's plan into the chosen design."""
        settings = self.forced | choice.instance.settings("instance")
        for name, key in self.plan.layout.keys.items():
            if key.tier == "persistent" and name not in self.used and self._needs_a_policy(name):
                settings |= self._unpriced.settings(name)
        for name, option in choice.keys.items():
            settings |= {f"tier.{name}": option.tier} | option.settings(name)
        settings |= {f"tier.{name}": "instance" for name in choice.inside}
        if choice.instance.extend_on != KEEP:
            settings |= self._without_own_policies(choice.inside)
        unmoved = {(f"tier.{name}", key.tier) for name, key in self.original.keys.items()}
        return {name: value for name, value in settings.items() if (name, value) not in unmoved}

    @property
    def _unpriced(self) -> Option:
        """For a key that no scenario stores: the safest policy that does not fire on creation."""
        fresh = ttl.min_live_until(self.network, 0, False)
        policy = max(each for each in self._policies if not ttl.is_due(0, fresh, each.threshold))
        return Option("persistent", "never" if policy == NEVER else "access", policy, 0, 0)

    def _allowed(self, options: Sequence[Option], bound: float) -> list[Option]:
        """Those within the bound; if none is, those that come about as close as any."""
        nearly_least = min(option.hits for option in options) * NEARLY
        within = [option for option in options if self.meets(option, bound)]
        return within or [option for option in options if option.hits <= nearly_least]

    def _best(self, name: str, bound: float) -> Option:
        # A cache that is missed has to be rebuilt, at a cost that no recording shows.
        priced = [
            each
            for each in self.options[name]
            if each.tier != "temporary" or self._is_sure(each, bound)
        ]
        allowed = self._allowed(priced, bound)
        least = min(option.cost for option in allowed)
        tied = (option for option in allowed if option.cost <= least * (1 + TIE))
        return min(tied, key=lambda option: self._preference(name, option))

    def _preference(self, name: str, option: Option) -> tuple[int, ...]:
        """Among equal costs, the least change. But every call kept a key alive in the instance, so
        one that leaves it is extended on access, for the sake of calls that no scenario has."""
        if self._needs_a_policy(name) and option.tier == "persistent":
            return option.hits, option.extend_on != "access", -option.policy.threshold
        return option.extend_on != KEEP, option.hits, option.policy != NEVER

    def _needs_a_policy(self, name: str) -> bool:
        """Whether only the instance extends it, even once it has been forced out."""
        layout = self.plan.layout
        key = layout.keys[name]
        return self.original.keys[name].tier == "instance" and (
            key.tier == "instance" or not layout.policy(key)
        )

    def _is_sure(self, option: Option, bound: float) -> bool:
        return not option.hits or self.meets(option, bound)

    def _share(self, outside: dict[str, Option], allowed: list[Option], bound: float) -> Choice:
        """The best set of keys to put in the instance, with the best policy for it."""
        columns = [n for n, option in enumerate(self._instance_options) if option in allowed]
        policies = [self._instance_options[column] for column in columns]
        alone = [outside[name] for name in self.movable]
        alone_cost = np.array([option.cost for option in alone])
        alone_unmet = np.array([not self.meets(option, bound) for option in alone], np.int64)
        is_unmet = not self.meets(policies[0], bound)

        def best_of(sets: Mask) -> tuple[int, int, tuple[bool, ...], int]:
            shared = self._shared.added(sets)[:, columns] + [option.cost for option in policies]
            cost = (shared + (~sets @ alone_cost)[:, None]).round()
            unmet = ~sets @ alone_unmet + sets.sum(axis=1) * is_unmet
            unmet[np.isinf(cost[:, 0])] = len(alone) + 1
            best = np.lexsort((cost.min(axis=1), unmet))[0]
            column = np.lexsort(([option.hits for option in policies], cost[best]))[0]
            return unmet[best], cost[best, column], tuple(sets[best].tolist()), column

        count = len(alone)
        if count <= EXHAUSTIVE_UP_TO:
            best = best_of(np.array(list(product((False, True), repeat=count)), np.bool_))
        else:
            flips = np.eye(count, dtype=np.bool_)
            moves = np.array([*flips, *(a | b for a, b in combinations(flips, 2))])
            ends = []
            for start in (False, True):
                best = best_of(np.full((1, count), start))
                while (better := best_of(moves ^ best[2]))[:2] < best[:2]:
                    best = better
                ends.append(best)
            best = min(ends)
        *_, flags, column = best
        added = self._shared.added(np.array([flags], np.bool_))[0, columns[column]]
        inside = [name for name, flag in zip(self.movable, flags, strict=True) if flag]
        policy = policies[column]
        return _choice(outside, inside, policy._replace(cost=policy.cost + added))

    def _able(self, tier: str) -> list[str]:
        keys = (self.used[name] for name in self.options)
        return [
            key.name
            for key in keys
            if self.is_free(key) or (key.tier == tier and not key.ttl_is_deadline)
        ]

    def _try_temporary(self) -> None:
        covers = {
            name: safety.cover(self.used[name], self.network) for name in self._able("temporary")
        }
        needs = {name: cover for name, cover in covers.items() if cover is not None}
        day, longest = self.network.ledgers(DAY), self.network.max_entry_ttl - 1
        fitted = (
            Extension(cover, min(cover + spare, longest))
            for cover, spare in product(sorted(set(needs.values()) - {0}), (0, day))
        )
        usable = (policy for policy in self._policies if policy.extend_to <= longest)
        self._try_tier("temporary", list(needs), [*usable, *fitted])

    def _try_tier(self, tier: str, names: list[str], policies: list[Extension]) -> None:
        for trigger in TRIGGERS if names else ():
            plan = self.plan.but(self._blank(tier, names, trigger))
            cost, hits = trials(plan, names, policies, self.sampling)
            for name, (column, policy) in product(names, enumerate(policies)):
                extend_on, key = "never" if policy == NEVER else trigger, self.used[name]
                if tier == "temporary" and not self._outlasts(key, extend_on, policy):
                    continue
                at_risk = (
                    int(hits[name][column]) if tier != "temporary" or key.role == "cache" else 0
                )
                self.options[name].append(
                    Option(tier, extend_on, policy, cost[name][column], at_risk)
                )

    def _outlasts(self, key: Key, extend_on: str, figures: Extension) -> bool:
        policy = Policy.model_construct(on=EXTEND_ON[extend_on], **figures._asdict())
        return safety.assured_ttl(self.network, policy) >= (safety.cover(key, self.network) or 0)

    def _try_instance(self) -> None:
        blank = Option("instance", "access", Extension(BLANK, BLANK), 0, 0).settings("instance")
        emptied = self._blank("persistent", self.movable, "create")
        plan = self.plan.but(self._without_own_policies(()) | blank | emptied)
        # The layout's own figures come first, and so win a tie.
        own = self.plan.layout.policies.get("instance")
        is_usable = own and own.extends and own.threshold <= own.extend_to
        policies = [Extension(own.threshold, own.extend_to)] if own and is_usable else []
        policies += self._policies
        cost, hits = trials(plan, {"Instance", "Code"}, policies, self.sampling)
        self._instance_options = [
            Option(
                "instance",
                "never" if policy == NEVER else "access",
                policy,
                cost["Instance"][column] + cost["Code"][column],
                int(max(hits["Instance"][column], hits["Code"][column])),
                cost["Code"][column],
            )
            for column, policy in enumerate(policies)
        ]
        self._shared = SharedEntry(plan, self.movable, policies, self.sampling)

    def _blank(self, tier: str, names: Iterable[str], trigger: str) -> dict[str, Any]:
        blank = Option(tier, trigger, Extension(BLANK, BLANK), 0, 0)
        settings: dict[str, Any] = {}
        for name in names:
            settings |= blank.settings(name)
            if self.used[name].tier != tier:
                settings[f"tier.{name}"] = tier
        return settings

    def _without_own_policies(self, moving_in: Iterable[str]) -> dict[str, Any]:
        """So that only the instance's policy extends the instance."""
        staying = (
            name
            for name, key in self.plan.layout.keys.items()
            if key.tier == "instance" and name not in self.options
        )
        keys = (self.plan.layout.keys[name] for name in (*staying, *moving_in))
        return {f"extend_on.{key.name}": "never" for key in keys if key.ttl}


def _choice(outside: dict[str, Option], inside: list[str], instance: Option) -> Choice:
    return Choice(
        {name: each for name, each in outside.items() if name not in inside}, inside, instance
    )


def _rewritten(risk: Risk) -> set[str]:
    """The families in which some entry is written more than once."""
    traces = (recording.trace for recording, _ in risk.parts)
    return {
        trace.families[id].name
        for trace in traces
        for id in np.unique(trace.family[trace.applied & (trace.ops & (WRITE | CREATE) == WRITE)])
    }
