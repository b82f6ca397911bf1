"""The rules for which TTL policies to change, and to what."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

from splitlab.decisions.advice.edits import INSTANCE, Cause, Edit, Identity, policy_of, settings_of
from splitlab.decisions.advice.measures import cost_of, is_costly, least_saving
from splitlab.decisions.advice.tiers import TierRules, ledgers_needed
from splitlab.decisions.advice.trials import Trials, usual_policies
from splitlab.decisions.replay.timing import Sampling
from splitlab.layout.layout import Layout
from splitlab.ledger.records import Extension


class PolicyRules:
    """For the current design once `moves` are made, and for bounds from `least_bound` up.

    `choices` replace the usual policies.
    """

    def __init__(
        self,
        tiers: TierRules,
        moves: dict[str, Edit],
        least_bound: float,
        choices: Sequence[Extension],
        sampling: Sampling,
        poll: Callable[[], object],
    ) -> None:
        current, plan, self._rewritten = tiers.current, tiers.current.plan, tiers.rewritten
        self._current, self.moves, self._layout = current, moves, plan.layout
        self._is_stated = not plan.parameters.is_guessed()
        self._in_use = None if choices else _persistent_policy(plan.layout)
        self.free = {n: None for n in _free_to_choose(plan.layout) if n in current.stored}
        self._tried = [n for n in self.free if n not in moves and self._may_change(n, least_bound)]
        triggers = dict.fromkeys(self._tried, "access")
        triggers |= {name: str(edit.extend_on) for name, edit in moves.items() if edit.lacks_policy}
        choices = choices or [*usual_policies(plan.network), *filter(None, [self._in_use])]
        moved = plan.but(settings_of(moves.values()))
        self.trials = Trials(moved, triggers, choices, sampling, poll)

    def edits(self, bound: float, withdrawn: Container[Identity]) -> list[Edit]:
        """The moves, and the policies that the bound calls for, with the most urgent first."""
        required = [edit for edit in self.moves.values() if edit.cause != "saving"]
        required += (edit for edit in self._fixes(bound) if edit.identity not in withdrawn)
        edits = self._with_shared_policies(required, bound)
        for saving in self._savings({edit.name for edit in edits}):
            priced = self._priced(saving, bound, edits) if saving.lacks_policy else saving
            if priced and priced.identity not in withdrawn:
                edits.append(priced)
        return sorted(edits, key=self._urgency)

    def _may_change(self, name: str, bound: float) -> bool:
        """Whether some policy could be a fix or a saving for it. Only those are tried."""
        may_save = self._is_stated and policy_of(self._layout, name)
        return bool(
            self._current.share("restored", name) > bound
            or (may_save and is_costly(name, self._current))
            or (name == INSTANCE and self._leaving)
        )

    def _fixes(self, bound: float) -> Iterator[Edit]:
        """Extend what is restored too often, if that meets the bound or halves the risk. What
        nothing extends need only be restored half as often: one long wait may be past any cure.

        A guessed schedule is no reason to replace a policy, only to suggest one where none is.
        """
        for name in self._tried:
            risk, least = self._current.share("restored", name), self.trials.least_risk(name)
            helps = self.trials.meets(name, bound).any() or least <= risk / 2
            if policy_of(self._layout, name):
                helps &= self._is_stated
            else:
                fewest = self.trials.restorations[name].min()
                helps |= fewest <= self._current.restorations(name) / 2
            if risk > bound and helps:
                yield Edit(name, "restored", extend_on="access")
            elif name == INSTANCE and any(map(self._extends_the_instance, self._leaving)):
                yield Edit(name, "unextended", extend_on="access")

    def _with_shared_policies(self, edits: list[Edit], bound: float) -> list[Edit]:
        """The edits that lack a policy get one for each tier."""
        by_tier = defaultdict(list)
        for edit in (edit for edit in edits if edit.lacks_policy):
            tier = "instance" if edit.name == INSTANCE else edit.moves_to or "persistent"
            by_tier[tier].append(edit)
        complete = [edit for edit in edits if not edit.lacks_policy]
        for tier, group in by_tier.items():
            in_use = self._in_use if tier == "persistent" else None
            policy = self.trials.shared([edit.name for edit in group], bound, in_use)
            complete += (replace(edit, policy=self._long_enough(edit, policy)) for edit in group)
        return complete

    def _long_enough(self, edit: Edit, policy: Extension) -> Extension:
        """Only a measured risk, on a stated schedule, is a reason to replace a longer TTL."""
        key = self._layout.keys.get(edit.name)
        old = self._layout.policies.get((key.ttl or key.tier) if key else "instance")
        if not old or edit.moves_to or (edit.cause == "restored" and self._is_stated):
            return policy
        return Extension(max(policy.threshold, old.threshold), max(policy.extend_to, old.extend_to))

    def _savings(self, edited: set[str]) -> Iterator[Edit]:
        """The edits that might save enough. A guessed schedule is no ground for any."""
        yield from (edit for edit in self.moves.values() if edit.cause == "saving")
        for name in self._tried if self._is_stated else ():
            # When keys leave the instance, it costs less whatever its policy.
            is_confounded = name == INSTANCE and self._leaving
            if name not in edited and policy_of(self._layout, name) and not is_confounded:
                yield Edit(name, "saving", extend_on="access")

    def _priced(self, edit: Edit, bound: float, others: list[Edit]) -> Edit | None:
        """With a policy that saves enough within the bound; if possible, one that others use."""
        name, old = edit.name, policy_of(self._layout, INSTANCE)
        # The instance serves every lifecycle, so rent that outlasts one is not wasted.
        shortest = old.extend_to if old and name == INSTANCE else 0
        savings = cost_of(name, self._current) - self.trials.cost(name)
        qualifies = self.trials.meets(name, bound) & (savings >= least_saving(self._current))
        worthwhile = {
            policy: savings[index]
            for index, policy in enumerate(self.trials.policies)
            if qualifies[index] and policy.extend_to >= shortest
        }
        if not worthwhile:
            return None
        if name != INSTANCE and not edit.moves_to and self._needs_no_extension(name):
            return replace(edit, extend_on="never")
        shared = {edit.policy for edit in others}
        best = max(worthwhile, key=lambda policy: (policy in shared, worthwhile[policy]))
        return replace(edit, policy=best)

    def _needs_no_extension(self, name: str) -> bool:
        """Whether it is written once, and a new entry's TTL outlasts its stated need."""
        key, network = self._layout.keys[name], self._current.plan.network
        needed = None if "needed" in key.guessed else ledgers_needed(key, network)
        is_brief = needed is not None and needed < network.min_persistent_ttl
        return is_brief and name not in self._rewritten

    @cached_property
    def _leaving(self) -> list[str]:
        """The keys that move out of the instance."""
        moving = (name for name, edit in self.moves.items() if edit.moves_to)
        return [name for name in moving if self._layout.keys[name].tier == "instance"]

    def _extends_the_instance(self, name: str) -> bool:
        key = self._layout.keys[name]
        policy = self._layout.policy(key)
        return bool(policy and (key.ttl not in (None, "instance") or set(policy.on) - {"call"}))

    def _urgency(self, edit: Edit) -> tuple[float, ...]:
        risk = self._current.share("restored", edit.name) if edit.cause == "restored" else 0
        return get_args(Cause).index(edit.cause), -risk, -cost_of(edit.name, self._current)


def _free_to_choose(layout: Layout) -> Iterator[str]:
    """The instance and the persistent keys, unless the policy is a deadline or was not read."""
    keys = layout.keys.values()
    if not any("ttl" in key.guessed for key in keys if key.tier == "instance"):
        yield INSTANCE
    for key in keys:
        if key.tier == "persistent" and not key.ttl_is_deadline and "ttl" not in key.guessed:
            yield key.name


def _persistent_policy(layout: Layout) -> Extension | None:
    policy = layout.policies.get("persistent")
    if policy and policy.extends and policy.threshold <= policy.extend_to:
        return Extension(policy.threshold, policy.extend_to)
    return None
