"""What to choose: risk, advice, keeping alive, capacity, comparison and sweeps."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, design_for, replayable_plan
from splitlab.decisions.compare import sweeps
from splitlab.decisions.compare.comparison import Comparison, check_sides
from splitlab.decisions.compare.sweeps import Sweep


def compare(*subjects: Subject, labels: Sequence[str] | None = None, **settings: Any) -> Comparison:
    """Runs or contracts side by side. A setting given a list makes one side for each value."""
    varied = _varied(settings)
    points = sweeps.points(varied) if varied else [{}]
    check_sides(len(subjects) * len(points))
    sides = [
        subject
        if isinstance(subject, Run) and not (settings or point)
        else replayable_plan(subject, settings | point)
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
        lambda point: replayable_plan(design, settings | point), varied, measure, executor, progress
    )


def show_sweep(frame: pd.DataFrame, column: str = "data_rent") -> Sweep:
    """One column of a sweep, against the first setting that it varied."""
    return Sweep(frame, column)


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
