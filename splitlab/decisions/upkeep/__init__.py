"""What it costs to keep entries alive."""

from typing import Any

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.upkeep.result import KeepAlive, Upkeep
from splitlab.simulation.plan import take


def keep_alive(contract: Subject, /, **settings: Any) -> KeepAlive:
    """Price extending on access, a keeper, and restoring on demand, for what a run leaves.

    Besides a run's settings it takes `keep_days`, `use_every_days`, `keeper_every_days` and
    `margin_days`.
    """
    upkeep = take(Upkeep, settings)
    return KeepAlive(replayable_plan(contract, settings, Upkeep), upkeep)
