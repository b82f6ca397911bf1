"""What to choose: risk, advice, keeping alive, capacity, comparison and sweeps."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from splitlab.analysis import sweep as sweeps
from splitlab.analysis.comparison import check_sides
from splitlab.analysis.keep_alive import Upkeep
from splitlab.analysis.replay.timing import Timing
from splitlab.analysis.run import Run
from splitlab.api.answers import Advice, Capacity, Comparison, KeepAlive, Risk, Sweep
from splitlab.api.runs import Subject, design_for, plan_for
from splitlab.errors import InputError, unknown
from splitlab.layout.schema import Ledgers, Table
from splitlab.ledger.records import Extension
from splitlab.simulation.plan import Plan, take

ADVICE_SAMPLES = 1_000


class Sampled(Table):
    samples: int = 10_000
    seed: Annotated[int, Field(ge=0)] = 1
    ledger_seconds: Annotated[float, Field(ge=0.1, le=60)] | None = None


class Bounded(Table):
    bound: float = 0.05
    policies: (
        Annotated[list[tuple[Ledgers, Ledgers]], Field(min_length=1, max_length=200)] | None
    ) = None


class Growth(Table):
    grow: str | None = None
    users: int | None = None
    most_calls: int = 25_000


def risk(contract: Subject, /, **settings: Any) -> Risk:
    """Each family's chance of restoration and loss, and the spread of cost, over many timings.

    Besides a run's settings it takes `samples`, `seed`, `gaps`, `late_days`, `dormancy`,
    `dormant_days` and `ledger_seconds`.
    """
    sampled, timing = take(Sampled, settings), take(Timing, settings)
    return Risk(_timed(contract, sampled, settings), timing, sampled.samples, sampled.seed)


def advise(contract: Subject, /, **settings: Any) -> Advice:
    """The cheapest tier and TTL policy for each key whose chance of restoration is within `bound`.

    It takes what `risk` does, and `policies`: the (threshold, extend_to) pairs to choose from.
    """
    if settings.get("samples") is None:
        settings["samples"] = ADVICE_SAMPLES
    sampled, timing = take(Sampled, settings), take(Timing, settings)
    goal = take(Bounded, settings)
    policies = [Extension(*pair) for pair in goal.policies or ()]
    for threshold, extend_to in policies:
        if threshold > extend_to:
            raise InputError(f"policies: threshold {threshold:,} is above extend_to {extend_to:,}")
    plan = _timed(contract, sampled, settings)
    return Advice(plan, timing, goal.bound, sampled.samples, sampled.seed, policies)


def keep_alive(contract: Subject, /, **settings: Any) -> KeepAlive:
    """Price extending on access, a keeper, and restoring on demand, for what a run leaves.

    Besides a run's settings it takes `keep_days`, `use_every_days`, `keeper_every_days` and
    `margin_days`.
    """
    upkeep = take(Upkeep, settings)
    return KeepAlive(_plan(contract, settings, Upkeep), upkeep)


def capacity(contract: Subject, /, **settings: Any) -> Capacity:
    """The first limit met as the count `grow` rises, and a year's cost at that many `users`.

    No run of more than about `most_calls` calls is made; beyond that, figures follow the trend.
    """
    growth = take(Growth, settings)
    return Capacity(_plan(contract, settings, Growth), growth.grow, growth.users, growth.most_calls)


def compare(*subjects: Subject, labels: Sequence[str] | None = None, **settings: Any) -> Comparison:
    """Runs or contracts side by side. A setting given a list makes one side for each value."""
    varied = _varied(settings)
    points = sweeps.points(varied) if varied else [{}]
    check_sides(len(subjects) * len(points))
    sides = [
        subject
        if isinstance(subject, Run) and not (settings or point)
        else _plan(subject, settings | point)
        for subject in subjects
        for point in points
    ]
    return Comparison([side if isinstance(side, Run) else Run.of(side) for side in sides], labels)


def sweep(
    contract: Subject,
    /,
    *,
    measure: sweeps.Measure | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """One row for each combination of the settings that are given lists.

    `measure` turns a run into its row's columns, in place of the usual figures.
    """
    varied = _varied(settings)
    design = design_for(contract) if isinstance(contract, str | Path) else contract  # read once
    return sweeps.sweep(
        lambda point: _plan(design, settings | point), varied, measure, executor, progress
    )


def show_sweep(frame: pd.DataFrame, column: str = "data_rent") -> Sweep:
    """One column of a sweep, against the first setting that it varied."""
    return Sweep(frame, column)


def _plan(contract: Subject, settings: Mapping[str, Any], *own: type[BaseModel]) -> Plan:
    """`own` are the tables of names that the function has taken, to suggest for a misspelling."""
    if isinstance(contract, Run) and contract.scripted:
        raise InputError(
            "a scripted run cannot be played again; describe its calls as a scenario or a workload"
        )
    try:
        return plan_for(contract, **settings)
    except InputError as error:
        names = [name for table in own for name in table.model_fields]
        for name in settings:
            if str(error).startswith(f"unknown setting {name!r}") and get_close_matches(
                name, names, cutoff=0.8
            ):
                raise unknown("setting", name, names) from None
        raise


def _timed(contract: Subject, sampled: Sampled, settings: dict[str, Any]) -> Plan:
    if sampled.ledger_seconds:
        settings["ledger_target_close_time_milliseconds"] = round(sampled.ledger_seconds * 1000)
    return _plan(contract, settings, Sampled, Timing, Bounded)


def _varied(settings: dict[str, Any]) -> dict[str, list[Any]]:
    """Take the settings that have several values."""
    for name in [name for name, value in settings.items() if isinstance(value, Mapping)]:
        settings |= {f"{name}.{key}": value for key, value in settings.pop(name).items()}
    single = (str, BaseModel)
    names = [
        n for n, v in settings.items() if isinstance(v, Iterable) and not isinstance(v, single)
    ]
    listed = {name: islice(settings.pop(name), sweeps.MAX_POINTS + 1) for name in names}
    return {
        name: [value.item() if isinstance(value, np.generic) else value for value in values]
        for name, values in listed.items()
    }
