"""A plan run at every combination of some settings, as a frame with a row for each."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product
from math import prod
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from splitlab.analysis.assumptions import LEFT_OUT, caveats, main_assumptions
from splitlab.analysis.guesses import Guesses
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.compare import charts
from splitlab.decisions.compare.comparison import TOTALS, totals
from splitlab.errors import InputError, respelled, unknown
from splitlab.simulation.plan import Plan
from splitlab.simulation.settings import IN_LEDGERS
from splitlab.units import counted, xlm
from splitlab.views.result import Column, Result, ResultTable, plain
from splitlab.views.theme import Figure

Measure = Callable[[Run], Mapping[str, Any]]
Combination = dict[str, Any]

MAX_COMBINATIONS = 10_000
MAX_CALLS = 50_000_000


def combinations(varied: Mapping[str, Sequence[Any]]) -> list[Combination]:
    count = prod(map(len, varied.values())) if varied else 0
    if not count:
        raise InputError("give a setting several values, such as members 5, 10 and 20")
    if count > MAX_COMBINATIONS:
        raise InputError(f"a sweep takes 1 to {MAX_COMBINATIONS:,} combinations; give fewer values")
    return [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]


def plans_for(
    requests: Sequence[tuple[Subject, dict[str, Any]]], asker: Callable[..., Any]
) -> list[Plan | InputError]:
    """Each subject's plan with its settings, or why there is none.

    A design that never extends can stand beside others that do. So a threshold or an extend_to is
    refused as idle only if none of the plans uses it.
    """
    plans: list[Plan | InputError] = []
    for subject, settings in requests:
        ttls = {n: to for n, to in settings.items() if n.partition(".")[0].lower() in IN_LEDGERS}
        try:
            plan = replayable_plan(
                subject, {n: settings[n] for n in settings if n not in ttls}, asker
            )
            if ttls:
                every = plan.settings | ttls
                plan = Plan(plan.design, plan.contract_for, every, inherited=plan.setting_names())
            plans.append(plan)
        except InputError as error:
            plans.append(error)
    used = {name for plan in plans if isinstance(plan, Plan) for name in plan.settings}
    for (subject, settings), made in zip(requests, plans, strict=True):
        if isinstance(made, Plan) and any(respelled(name, used) not in used for name in settings):
            replayable_plan(subject, settings)  # raises, and says how to make the setting count
            break
    return plans


def run_all(
    every: Sequence[Combination],
    made: Sequence[Plan | InputError],
    measure: Measure | None,
    executor: Executor | None,
    progress: bool,
) -> pd.DataFrame:
    """A combination that cannot be run, though each of its values can, gets a `refused` reason."""
    _check_measure_and_executor(measure, executor)
    plans = {index: plan for index, plan in enumerate(made) if isinstance(plan, Plan)}
    refusals = {index: why for index, why in enumerate(made) if isinstance(why, InputError)}
    read: dict[tuple[str, str], Any] = {}  # each value as a plan read it: 30d as 518,400 ledgers
    for index, plan in plans.items():
        for name, value in every[index].items():
            key = name, repr(value)
            read[key] = plan.settings.get(respelled(name, plan.settings), read.get(key, value))
    for index, refusal in refusals.items():
        if any((name, repr(value)) not in read for name, value in every[index].items()):
            raise refusal
    if (calls := sum(plan.parameters.calls() for plan in plans.values())) > MAX_CALLS:
        raise InputError(f"this sweep would make about {calls:,} calls; the limit is {MAX_CALLS:,}")
    rows = (executor.map if executor else map)(partial(_row, measure or totals), plans.values())
    shown = tqdm(rows, total=len(plans), unit="run", leave=False, disable=not progress or None)
    measured = pd.DataFrame(list(shown), index=list(plans))
    if refusals:
        measured = measured.convert_dtypes().reindex(range(len(every)))
        measured["refused"] = pd.Series({index: str(why) for index, why in refusals.items()})
    given = pd.DataFrame([{n: read[n, repr(value)] for n, value in each.items()} for each in every])
    frame = given.join(measured.rename(columns={name: f"run_{name}" for name in given}))
    frame.attrs.update(varied=list(given), **_about(list(plans.values())))
    return frame


class Sweep(Result):
    """The frame of `sweep`, with one column picked out for the headline and the chart."""

    def __init__(self, frame: pd.DataFrame, column: str = "data_rent") -> None:
        if not isinstance(frame, pd.DataFrame) or frame.empty:
            raise InputError(f"expected rows of the frame that sl.sweep gives, not {frame!r:.60}")
        measured = [str(name) for name in frame.select_dtypes("number")]
        if column not in measured:
            raise unknown("column", column, measured)
        self.frame, self.column = frame, column
        varied = [name for name in frame.attrs.get("varied", ()) if name in frame]
        self.varied: list[str] = varied or [frame.columns[0]]

    @property
    def title(self) -> str:
        networks = " and ".join(self.frame.attrs.get("networks", ()))
        return f"A sweep of {' and '.join(self.varied)}{f' on {networks}' if networks else ''}"

    @property
    def headline(self) -> str:
        values, name = self.frame[self.column].dropna(), self.column.replace("_", " ")
        write = xlm if self.column.endswith(charts.MONEY) else plain
        least, most = map(write, (values.min(), values.max()))
        spread = f"is always {least}" if values.nunique() == 1 else f"goes from {least} to {most}"
        lines = [f"Over {counted(len(values), 'run')}, {name} {spread}."]
        lines += [f"{name} changes no result here." for name in self.varied if self._is_idle(name)]
        faults = self.frame.filter(["failed_calls", "lost"])
        if faulty := int(faults.fillna(0).any(axis=1).sum()):
            lines.append(f"In {counted(faulty, 'run')}, calls fail or entries are lost.")
        if refused := len(self._refused):
            lines.append(f"{counted(refused, 'combination')} could not be run.")
        return "\n".join([*lines, *self.frame.attrs.get("caveats", ())])

    @property
    def tables(self) -> list[ResultTable]:
        settings = {name: Column(name, _as_typed) for name in self.varied}
        shown = {self.column: self.column} | TOTALS if self.column not in TOTALS else TOTALS
        columns = {name: head for name, head in shown.items() if name in self.frame}
        ran = self.frame.drop(self._refused.index)
        return [
            ResultTable("Runs", ran, {**settings, **columns, **settings}),
            ResultTable("Refused", self._refused, {**settings, "refused": "Reason"}),
        ]

    @property
    def figure(self) -> Figure:
        return charts.sweep(self.frame, self.varied, self.column)

    @property
    def assumptions(self) -> list[str]:
        return [*(f"Network: {name}." for name in self.frame.attrs.get("networks", ())), LEFT_OUT]

    @property
    def main_assumptions(self) -> list[str]:
        return list(self.frame.attrs.get("main_assumptions", ()))

    @property
    def data(self) -> dict[str, Any]:
        return {"varied": self.varied, "runs": self.frame}

    @property
    def _refused(self) -> pd.DataFrame:
        return self.frame.reindex(columns=[*self.varied, "refused"]).dropna(subset="refused")

    def _is_idle(self, setting: str) -> bool:
        """Whether runs that differ only in this setting always give the same results."""
        ran = self.frame.drop(self._refused.index).astype(str).drop_duplicates(self.varied)
        others = [name for name in self.varied if name != setting]
        groups = len(ran.drop_duplicates(others)) if others else 1
        return len(ran) > groups == len(ran.drop(columns=setting).drop_duplicates())


def _row(measure: Measure, plan: Plan) -> Mapping[str, Any]:
    if not isinstance(row := measure(Run.of(plan)), Mapping):
        raise InputError(f'measure: return columns by name, as in {{"calls": 3}}, not {row!r:.60}')
    return row


def _check_measure_and_executor(measure: object, executor: object) -> None:
    if measure is not None and not callable(measure):
        raise InputError(f"measure: give a function from a run to its columns, not {measure!r:.60}")
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(f"executor: give one from concurrent.futures, not {executor!r:.60}")
    if isinstance(executor, ProcessPoolExecutor):
        try:
            pickle.dumps(measure)
        except (pickle.PicklingError, AttributeError, TypeError):
            raise InputError(
                "measure: other processes need a function that they can import"
            ) from None


def _about(plans: Sequence[Plan]) -> dict[str, list[str]]:
    """What `Sweep` says of the runs, which the frame carries along."""
    guesses = (Guesses(plan.layout, plan.parameters.is_guessed()) for plan in plans)
    about = {
        "networks": (str(plan.network) for plan in plans),
        "caveats": (line for each in guesses for line in caveats(each)),
    }
    shared = set.intersection(*(set(main_assumptions(plan)) for plan in plans))
    about["main_assumptions"] = (each for each in main_assumptions(plans[0]) if each in shared)
    return {name: list(dict.fromkeys(lines)) for name, lines in about.items()}


def _as_typed(value: object) -> str:
    """A setting's value is never rounded."""
    return f"{value:,.15g}" if type(value) in (int, float) else str(value)
