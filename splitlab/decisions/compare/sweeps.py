"""A plan run at every combination of some settings, as one tidy frame."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product
from math import prod
from typing import Any

import pandas as pd
from tqdm.std import tqdm

from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.run import Run
from splitlab.decisions.compare import charts
from splitlab.decisions.compare.comparison import figures
from splitlab.errors import InputError, unknown
from splitlab.simulation.plan import Plan
from splitlab.units import counted, xlm
from splitlab.views.result import Result
from splitlab.views.theme import Figure

Measure = Callable[[Run], Mapping[str, Any]]

MAX_POINTS = 10_000
MAX_CALLS = 50_000_000


def points(varied: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    count = prod(map(len, varied.values()))
    if not varied or not 1 <= count <= MAX_POINTS:
        raise InputError(
            f"a sweep takes 1 to {MAX_POINTS:,} combinations, not {count if varied else 0:,};"
            " give a setting several values, such as members 5, 10 and 20"
        )
    return [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]


def sweep(
    plan_at: Callable[[dict[str, Any]], Plan],
    varied: Mapping[str, Sequence[Any]],
    measure: Measure | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """A combination that cannot be run, though each of its values can, gets a `refused` reason."""
    every = points(varied)
    plans: dict[int, Plan] = {}
    refusals: dict[int, InputError] = {}
    for index, point in enumerate(every):
        try:
            plans[index] = plan_at(point)
        except InputError as error:
            refusals[index] = error
    usable = {(name, repr(value)) for index in plans for name, value in every[index].items()}
    for index, refusal in refusals.items():
        if not usable.issuperset((name, repr(value)) for name, value in every[index].items()):
            raise refusal
    if (calls := sum(plan.parameters.calls() for plan in plans.values())) > MAX_CALLS:
        raise InputError(f"this sweep would make about {calls:,} calls; the limit is {MAX_CALLS:,}")
    rows = (executor.map if executor else map)(partial(_row, measure or figures), plans.values())
    shown = tqdm(rows, total=len(plans), unit="run", leave=False, disable=not progress)
    measured = pd.DataFrame(list(shown), index=list(plans))
    if refusals:
        measured = measured.convert_dtypes().reindex(range(len(every)))
        measured["refused"] = pd.Series({index: str(why) for index, why in refusals.items()})
    frame = pd.DataFrame(every).join(measured.rename(columns={n: f"run_{n}" for n in varied}))
    frame.attrs["varied"] = list(varied)
    frame.attrs["networks"] = list(dict.fromkeys(str(plan.network) for plan in plans.values()))
    return frame


def _row(measure: Measure, plan: Plan) -> Mapping[str, Any]:
    return measure(Run.of(plan))


class Sweep(Result):
    def __init__(self, frame: pd.DataFrame, column: str = "data_rent") -> None:
        measured = [str(name) for name in frame.select_dtypes("number")]
        if column not in measured:
            raise unknown("column", column, measured)
        self.frame, self.column = frame, column

    def __repr__(self) -> str:
        values = self.frame[self.column]
        in_words = xlm if self.column.endswith(charts.MONEY) else "{:,}".format
        return (
            f"Over {counted(len(values), 'run')}, {self.column} goes from"
            f" {in_words(values.min())} to {in_words(values.max())}."
        )

    @property
    def assumptions(self) -> list[str]:
        return [*(f"Network: {name}." for name in self.frame.attrs.get("networks", ())), LEFT_OUT]

    @property
    def figure(self) -> Figure:
        varied = self.frame.attrs.get("varied", self.frame.columns[:1])
        return charts.sweep(self.frame, varied, self.column)
