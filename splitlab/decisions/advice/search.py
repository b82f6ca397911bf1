"""Propose edits, try them, and withdraw any that does harm or falls short.

Each round that does not succeed withdraws at least one edit, so the search always ends: at worst,
with the design as it is.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from splitlab.analysis.run import Run
from splitlab.decisions.advice import confirm
from splitlab.decisions.advice.edits import Edit, settings_of
from splitlab.decisions.advice.measures import cost_of, least_saving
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
        self.tiers = TierRules(self.before, poll)
        self.withdrawn: confirm.Withdrawn = {}
        while True:
            self.policies = self.policy_rules(bound)
            self.edits = self.policies.edits(bound, self.withdrawn)
            self.edited = {edit.name for edit in self.edits}
            if not (objections := self._ruled_out() or self._try_edits()):
                break
            self.withdrawn |= objections

    def policy_rules(self, least_bound: float) -> PolicyRules:
        moves = self.tiers.best_edits(self.withdrawn)
        return PolicyRules(self.tiers, moves, least_bound, self.choices, self.sampling, self._poll)

    def measure(self, plan: Plan) -> Risk:
        """On other timings than those that choose the policies."""
        samples, seed = UNSEEN_FOR_EACH * self.sampling.samples, self.sampling.seed + 1
        return Risk(plan, self.sampling, samples, seed, to_compare=True, poll=self._poll)

    @cached_property
    def unexpected_failure(self) -> Call | None:
        """The first call of a stated scenario that still fails, though it is not meant to."""
        failing = (run for run in self._stated_runs if confirm.failed_calls(run.trace))
        return next((call for run in failing for call in run.unexpected_failures), None)

    @property
    def _stated_runs(self) -> list[Run]:
        """The advised design's runs as planned, unless the plan is a guess."""
        runs = (run for case, run in self.runs if case.name == confirm.AS_PLANNED)
        return list(runs) if self.is_stated else []

    def _ruled_out(self) -> confirm.Withdrawn:
        """The moves to withdraw before any is tried.

        One kind lets an entry expire that a call needs. The other saves too little to be made,
        but while it is a candidate, its key is offered no policy to lower its risk.
        """
        unsafe = filter(self.tiers.loses_what_is_required, self.edits)
        unmade = (move for name, move in self.policies.moves.items() if name not in self.edited)
        at_risk = (move for move in unmade if self.before.share("restored", move.name) > self.bound)
        return {edit.identity: None for edit in (*unsafe, *at_risk)}

    def _try_edits(self) -> confirm.Withdrawn:
        """Measure the design that they make and run it in full. Give those that must go."""
        self.plan = self.original.but(settings_of(self.edits))
        self.after = self.measure(self.plan) if self.edits else self.before
        cases = confirm.cases(self.after)
        self.runs = [(case, case.run(self.original, self.edits, self._poll)) for case in cases]
        failing = {name for run in self._stated_runs for name in keys_that_fail_calls(run.spans)}
        if short := [edit for edit in self.edits if not self._serves_its_purpose(edit, failing)]:
            return {edit.identity: None for edit in short}
        harms = (
            confirm.harmful_edits(case, run, self.original, self.edits, self._poll)
            for case, run in self.runs
        )
        return next(filter(None, harms), {})

    def _serves_its_purpose(self, edit: Edit, failing_keys: set[str]) -> bool:
        name, before, after = edit.name, self.before, self.after
        if edit.moves_to == "temporary":
            # A contract expects a guard or a cache to be absent at times, but not a record.
            allowed = 0 if self.original.layout.keys[name].role == "record" else self.bound
            if after.share("missed", name) > allowed:
                return False
        match edit.cause:
            case "lost":
                return name not in failing_keys
            case "restored":
                is_safer = after.share("restored", name) < before.share("restored", name)
                return is_safer or after.restorations(name) < before.restorations(name)
            case "saving":
                is_worthwhile = cost_of(name, before) - cost_of(name, after) >= least_saving(before)
                return is_worthwhile and after.share("restored", name) <= self.bound
        return True
