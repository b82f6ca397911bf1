"""Runs side by side: a comparison of a few, or a sweep over many values of some settings."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, replayable_plan, run_of
from splitlab.decisions.compare import sweeps
from splitlab.decisions.compare.comparison import Comparison, check_sides
from splitlab.decisions.compare.sweeps import Sweep
from splitlab.errors import InputError
from splitlab.simulation.settings import flattened


def compare(*subjects: Subject, labels: Sequence[str] | None = None, **settings: Any) -> Comparison:
    """Runs or contracts side by side. A setting given a list makes one side for each value."""
    fixed, varied = _fixed_and_varied(settings)
    combinations = sweeps.combinations(varied) if varied else [{}]
    check_sides(len(subjects) * len(combinations), labels)
    if not (fixed or varied):
        return Comparison([run_of(subject, {}) for subject in subjects], labels)
    requests = [(subject, fixed | each) for subject in subjects for each in combinations]
    runs = []
    for plan in sweeps.plans_for(requests, compare):
        if isinstance(plan, InputError):
            raise plan
        runs.append(Run.of(plan))
    return Comparison(runs, labels)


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

    `measure` turns a run into its row's columns, in place of the run's totals.
    """
    fixed, varied = _fixed_and_varied(settings)
    model = {"model": fixed.pop("model")} if "model" in fixed else {}
    plan = replayable_plan(contract, model)  # a file is read only once
    combinations = sweeps.combinations(varied)
    plans = sweeps.plans_for([(plan, fixed | each) for each in combinations], sweep)
    return sweeps.run_all(combinations, plans, measure, executor, progress)


def show_sweep(frame: pd.DataFrame, column: str = "data_rent") -> Sweep:
    """One column of a sweep, against the first setting that it varied."""
    return Sweep(frame, column)


def _fixed_and_varied(settings: dict[str, Any]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    fixed, varied = {}, {}
    for name, given in flattened(settings).items():
        if isinstance(given, Iterable) and not isinstance(given, str | bytes | BaseModel):
            values = islice(given, sweeps.MAX_COMBINATIONS + 1)  # it may be endless
            varied[name] = [
                each.item() if isinstance(each, np.generic) else each for each in values
            ]
        else:
            fixed[name] = given
    return fixed, varied
