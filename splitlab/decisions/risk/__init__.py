"""The chance of restoration and loss over many timings."""

from typing import Annotated, Any

from pydantic import Field

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk.result import Risk
from splitlab.layout.schema import Table
from splitlab.simulation.plan import Plan, take


class Sampled(Table):
    samples: int = 10_000
    seed: Annotated[int, Field(ge=0)] = 1
    ledger_seconds: Annotated[float, Field(ge=0.1, le=60)] | None = None


def risk(contract: Subject, /, **settings: Any) -> Risk:
    """Each family's chance of restoration and loss, and the spread of cost, over many timings.

    Besides a run's settings it takes `samples`, `seed`, `gaps`, `late_days`, `dormancy`,
    `dormant_days` and `ledger_seconds`.
    """
    sampled, timing = take(Sampled, settings), take(Timing, settings)
    return Risk(_timed(contract, sampled, settings), timing, sampled.samples, sampled.seed)


def _timed(contract: Subject, sampled: Sampled, settings: dict[str, Any]) -> Plan:
    if sampled.ledger_seconds:
        settings["ledger_target_close_time_milliseconds"] = round(sampled.ledger_seconds * 1000)
    return replayable_plan(contract, settings, Sampled, Timing)
