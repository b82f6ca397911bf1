"""The call-by-call stepper, for a run of any origin."""

from typing import Any

from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.subjects import Subject, run_of
from splitlab.errors import InputError
from splitlab.ledger.env import Env
from splitlab.simulation.model import Model
from splitlab.stepper.step_text import Origin
from splitlab.stepper.steps import Steps
from splitlab.stepper.widget import Stepper


def step(
    subject: Subject | Env,
    /,
    at: int | str | None = None,
    *,
    key: str = "",
    caller: str = "",
    **settings: Any,
) -> Stepper:
    """Walk through a run, a contract's scenario, or the calls made so far on a model or an `Env`.

    It opens `at` a call's index, or at the first "restoration", "loss" or "failure".
    """
    if settings and isinstance(subject, Model | Env):
        raise InputError(f"{min(settings)}: these calls are already made; set it when deploying")
    if isinstance(subject, Env):
        trace, rent_bytes = subject.trace(), subject.store.code.code_rent_bytes
        code = f"Assumed, unless it was set: the code pays rent on {rent_bytes:,} B."
        origin = Origin(f"A script on {subject.network}", [code, LEFT_OUT])
        return Stepper(Steps(trace, subject.token.asset), origin, at, key, caller)
    run = run_of(subject, settings)
    origin = Origin(run.origin, run.assumptions)
    return Stepper(Steps(run.trace, run.plan.options.asset), origin, at, key, caller)
