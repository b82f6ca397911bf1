"""The call-by-call stepper, for a run of any origin."""

from typing import Any

from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.run import Run
from splitlab.analysis.steps import Steps
from splitlab.api.runs import Subject, record, simulate
from splitlab.errors import InputError
from splitlab.ledger.env import Env
from splitlab.simulation.model import Model
from splitlab.views.step_text import Origin
from splitlab.views.stepper import Stepper


def step(
    subject: Subject | Model | Env,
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
        trace = subject.trace()
        code = f"Assumed, unless it was set: the code pays rent on {trace.code_rent_bytes:,} B."
        origin = Origin(f"A script on {subject.network}", [code, LEFT_OUT])
        return Stepper(Steps(trace, subject.token.asset), origin, at, key, caller)
    if isinstance(subject, Model):
        run = record(subject)
    else:
        run = (
            subject if isinstance(subject, Run) and not settings else simulate(subject, **settings)
        )
    given = "".join(f", {name}={value}" for name, value in run.plan.settings.items())
    origin = Origin(f"{run.title} on {run.network}{given}", run.assumptions)
    return Stepper(Steps(run.trace, run.plan.options.asset), origin, at, key, caller)
