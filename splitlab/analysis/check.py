"""The gate: whether a design passes, on its findings alone or against a baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from splitlab.analysis.baseline import Baseline, moves
from splitlab.analysis.findings.rules import SEVERITIES
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, plan_for, run_of
from splitlab.errors import InputError, choose
from splitlab.files import writable
from splitlab.simulation.plan import Plan
from splitlab.units import counted

if TYPE_CHECKING:
    pass

TOLERANCE = 1.0  # percent


class Check:
    """With a baseline only what has got worse fails; without, any finding from `fail_on` up."""

    def __init__(
        self, runs: Sequence[Run], baseline: Baseline | None, tolerance: float, fail_on: str
    ) -> None:
        if not (isinstance(tolerance, int | float) and isfinite(tolerance) and tolerance >= 0):
            raise InputError(f"tolerance: give a percentage from 0, such as 2.5, not {tolerance!r}")
        self.runs, self.baseline, self.tolerance = runs, baseline, tolerance
        self.fail_on = choose("severity", fail_on, {each: each for each in SEVERITIES})
        self.findings, self.waived = self._gathered("findings"), self._gathered("waived")
        self.moved = moves(baseline, self.now, tolerance, self.fail_on) if baseline else None

    @cached_property
    def now(self) -> Baseline:
        return Baseline.of(self.runs)

    @property
    def passed(self) -> bool:
        if self.moved is not None:
            return not self.moved["regression"].any()
        failing = SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        return not self.findings["severity"].isin(failing).any()

    @property
    def title(self) -> str:
        run, layout = self.runs[0], self.runs[0].layout
        many = f"{layout.title} ({layout.variant}, {len(self.runs)} scenarios)"
        return f"{many if self.runs[1:] else run.title} on {run.network}"

    @property
    def verdict(self) -> str:
        tally = findings_tally(self.findings, self.waived)
        if self.moved is not None:
            regressions = counted(int(self.moved["regression"].sum()), "regression")
            tally = f"{regressions} from the baseline, at a tolerance of {self.tolerance:g}%"
        return f"{'Passed' if self.passed else 'Failed'}: {tally}."

    @property
    def notes(self) -> list[str]:
        if not self.baseline:
            return []
        unchecked = [name for name in self.baseline.scenarios if name not in self.now.scenarios]
        skipped = [f"The baseline's other scenarios were not run: {', '.join(unchecked)}."]
        return self.baseline.differences_in_setup(self.now) + skipped * bool(unchecked)

    def __repr__(self) -> str:
        if self.moved is None:
            waived = [f"waived   {id}: {why}" for id, why in self.waived[["id", "reason"]].values]
            is_aside = self.findings["severity"].eq("info") & (self.fail_on != "info")
            body = [
                *self._described(self.findings[~is_aside]),
                "\n".join([*_in_brief(self.findings[is_aside]), *waived]),
            ]
        else:
            is_new = self.findings["id"].isin(self.moved.query("regression")["measure"])
            body = ["\n".join(self._moves(self.moved)), *self._described(self.findings[is_new])]
        paragraphs = (self.title, *body, "\n".join(self.notes), self.verdict)
        return "\n\n".join(filter(None, paragraphs))

    def _gathered(self, name: str) -> pd.DataFrame:
        """Each finding once, from the first scenario in which it is at its worst."""
        each = [getattr(run, name).assign(scenario=run.plan.scenario.name) for run in self.runs]
        rank = {severity: index for index, severity in enumerate(SEVERITIES)}
        worst_first: pd.DataFrame = pd.concat(each).sort_values(
            "severity", key=lambda column: column.map(rank), kind="stable"
        )
        return worst_first.drop_duplicates("id", ignore_index=True)

    def _described(self, findings: pd.DataFrame) -> list[str]:
        paragraphs = []
        for row in findings.to_dict("records"):
            where = f" (in {row['scenario']})" if self.runs[1:] else ""
            see = f"\n  See: {row['step']}" if row["step"] else ""
            paragraphs.append(
                f"{row['severity']:<8} {row['id']}{where}\n  {row['evidence']}"
                f"\n  Fix: {row['fix']}{see}"
            )
        to_step = how_to_step(self.runs[0].plan, {"scenario": "NAME"} if self.runs[1:] else {})
        return paragraphs + [to_step] * bool(findings["step"].any())

    def _moves(self, moved: pd.DataFrame) -> list[str]:
        lines = []
        for scenario, measure, before, after, change, regression in moved.to_numpy():
            figures = " to ".join(f"{n:,}" for n in (before, after) if not pd.isna(n))
            unit = " stroops" * measure.endswith((" rent", " fee"))
            what = f"{figures}{unit} ({change})" if figures else change
            where = f"{scenario}: " if self.runs[1:] else ""
            lines.append(f"{'WORSE' if regression else 'moved':<8} {where}{measure}: {what}")
        return lines or ["Nothing has moved."]


def _in_brief(findings: pd.DataFrame) -> list[str]:
    lines = [
        f"info     {rule}: {', '.join(keys)}"
        for rule, keys in findings.groupby("rule", sort=False)["key"]
    ]
    return lines + ["         (--json or --fail-on info gives their evidence)"] * bool(lines)


def how_to_step(plan: Plan, changes: Mapping[str, str]) -> str:
    """The Python that makes the `run` which a finding's `step` opens."""
    parsed = dict(plan.parameters) | dict(plan.options)  # the command line gives only text
    settings = {name: parsed.get(name, given) for name, given in plan.plain_settings.items()}
    arguments = (
        f"{name}={value!r}" if name.isidentifier() else f"**{ ({name: value})!r}"
        for name, value in {**settings, **changes}.items()
    )
    source = repr(plan.design.source)
    return f"In a notebook: run = sl.simulate({', '.join((source, *arguments))})"


def findings_tally(findings: pd.DataFrame, waived: pd.DataFrame) -> str:
    parts = [
        f"{count:,} for information" if severity == "info" else counted(count, severity)
        for severity, count in Counter(findings["severity"]).items()
    ]
    return ", ".join(parts or ["no findings"]) + f", {len(waived):,} waived" * bool(len(waived))


def check(
    contract: Subject,
    /,
    *,
    baseline: str | Path | None = None,
    update_baseline: bool = False,
    tolerance: float = TOLERANCE,
    fail_on: str = "warning",
    all_scenarios: bool = False,
    **settings: Any,
) -> Check:
    """A design's findings, or what has moved since a baseline, within a percentage."""
    if update_baseline and not baseline:
        raise InputError("name the file to update, with --baseline FILE")
    recorded = Baseline.read(Path(baseline)) if baseline and not update_baseline else None
    if all_scenarios:
        plan = plan_for(contract, **settings)
        runs = [Run.of(plan.but({"scenario": name})) for name in plan.scenarios]
    else:
        runs = [run_of(contract, settings)]
    if not (baseline and update_baseline):
        return Check(runs, recorded, tolerance, fail_on)
    checked = Check(runs, Baseline.of(runs), tolerance, fail_on)
    checked.now.write(writable(baseline))
    return checked
