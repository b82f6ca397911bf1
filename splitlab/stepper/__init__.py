"""The stepper: a run's calls and expiries one at a time, for a run of any origin."""

from typing import Any

from splitlab.analysis.assumptions import LEFT_OUT, caveats
from splitlab.analysis.check import Check
from splitlab.analysis.run import Run
from splitlab.analysis.spans import Spans
from splitlab.analysis.subjects import Subject, run_of
from splitlab.errors import InputError
from splitlab.ledger.env import Env
from splitlab.simulation.model import Model
from splitlab.stepper.steps import Steps
from splitlab.stepper.widget import Stepper
from splitlab.stepper.wording import Origin


def step(
    subject: "Subject | Check | Env",
    /,
    at: int | str | None = None,
    *,
    key: str = "",
    caller: str = "",
    **settings: Any,
) -> Stepper:
    """Walk through a run, a contract's scenario, a check's run, or the calls made so far by hand.

    It opens `at` a call's index, a finding's id, or the first "restoration", "loss", "failure" or
    "expiry". Given one `key` and no `at`, it opens on that key's life.
    """
    if settings and isinstance(subject, Model | Env):
        raise InputError(f"{min(settings)}: these calls are already made; set it when deploying")
    if isinstance(subject, Env):
        code = f"code rent on {subject.store.code.code_rent_bytes:,} B"
        assumed = [f"Assumed, unless it was set: {code}.", LEFT_OUT]
        origin = Origin(f"A script on {subject.network}", [], [code, "storage fees only"], assumed)
        return Stepper(Steps(Spans(subject.trace()), subject.token.asset), origin, at, key, caller)
    chosen = _run_with(subject, at) if isinstance(subject, Check) else subject
    run = run_of(chosen, settings, keep_values=True)
    doubts = [*caveats(run.guesses), *run.what_ifs]
    origin = Origin(run.origin, doubts, run.main_assumptions, run.assumptions, run)
    steps = Steps(run.spans, run.plan.options.asset, run.guesses)
    return Stepper(steps, origin, at, key, caller)


def _run_with(check: Check, finding: object) -> Run:
    """The run from which the check reports that finding, or else its first."""
    scenarios = check.findings["scenario"][check.findings["id"] == finding].tolist()
    return next((run for run in check.runs if run.plan.scenario.name in scenarios), check.runs[0])
