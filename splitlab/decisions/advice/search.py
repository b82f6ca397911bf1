"""Propose edits, try them, and withdraw any that does harm or falls short.

Each round that does not succeed withdraws at least one edit, so the search always ends: at worst,
with the design as it is.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from splitlab.decisions.advice import confirm
from splitlab.decisions.advice.edits import Edit, Withdrawn, settings_of
from splitlab.decisions.advice.measures import chances, cost_of, least_saving
from splitlab.decisions.advice.policies import PolicyRules
from splitlab.decisions.advice.tiers import TierRules, keys_that_fail_calls
from splitlab.decisions.replay.timing import Sampling
from splitlab.decisions.risk.result import Risk
from splitlab.ledger.records import Call, Extension
from splitlab.simulation.plan import Plan

UNSEEN_FOR_EACH = 4  # designs are measured on this many new timings for each that chose a policy


class Search:
    def __init__(
        self,
        original: Plan,
        sampling: Sampling,
        bound: float,
        policies: Sequence[Extension],
        poll: Callable[[], object],
    ) -> None:
        self.original, self.sampling, self.bound, self._poll = original, sampling, bound, poll
        self.choices = policies
        self.is_stated = not original.parameters.is_guessed()
        self.before = self.measure(original)
        self.tiers = TierRules(self.before)
        self.withdrawn: Withdrawn = {}
        while True:
            self.policies = self.policy_rules(bound)
            self.edits = self.policies.edits(bound, self.withdrawn)
            self.plan = original.but(settings_of(self.edits))
            self.after = self.measure(self.plan) if self.edits else self.before
            self.runs = [(case, case.run(self.plan, poll)) for case in confirm.cases(self.after)]
            if not (objections := self._shortfalls() or self._first_harm()):
                break
            self.withdrawn |= objections

    def policy_rules(self, least_bound: float) -> PolicyRules:
        moves = self.tiers.best_edits(self.withdrawn)
        return PolicyRules(self.before, moves, least_bound, self.choices, self.sampling, self._poll)

    def measure(self, plan: Plan) -> Risk:
        """On other timings than those that choose the policies."""
        samples, seed = UNSEEN_FOR_EACH * self.sampling.samples, self.sampling.seed + 1
        return Risk(plan, self.sampling, samples, seed, cuts=False, poll=self._poll)

    @cached_property
    def unexpected_failure(self) -> Call | None:
        """The first call of a stated scenario that still fails, though it is not meant to."""
        planned = (run for case, run in self.runs if case.name == confirm.AS_PLANNED)
        failing = (run for run in planned if self.is_stated and run.summary.failed_calls)
        return next((call for run in failing for call in run.unexpected_failures), None)

    def _shortfalls(self) -> Withdrawn:
        return {edit.identity: None for edit in self.edits if not self._serves_its_purpose(edit)}

    def _serves_its_purpose(self, edit: Edit) -> bool:
        name, before, after = edit.name, self.before, self.after
        if edit.moves_to == "temporary":
            # A contract expects a guard or a cache to be absent at times, but not a record.
            allowed = 0 if self.original.layout.keys[name].role == "record" else self.bound
            if chances(after, "missed")[name] > allowed:
                return False
        match edit.cause:
            case "lost" if self.is_stated:
                planned = (run for case, run in self.runs if case.name == confirm.AS_PLANNED)
                return not any(name in keys_that_fail_calls(run.spans) for run in planned)
            case "restored":
                is_safer = chances(after, "restored")[name] < chances(before, "restored")[name]
                return is_safer or after.restorations(name) < before.restorations(name)
            case "saving":
                is_worthwhile = cost_of(name, before) - cost_of(name, after) >= least_saving(before)
                return is_worthwhile and chances(after, "restored")[name] <= self.bound
        return True

    def _first_harm(self) -> Withdrawn:
        """If a run is harmed, the edit with which that begins as they are applied one by one."""
        for case, run in self.runs if self.edits else ():
            if not confirm.harm(case, run, self.original):
                continue
            edits = [edit for edit in self.edits if not edit.comes_with_another]
            for count, edit in enumerate(edits, 1):
                partly = case.run(self.original.but(settings_of(edits[:count])), self._poll)
                if harm := confirm.harm(case, partly, self.original):
                    return {edit.identity: harm}
        return {}
