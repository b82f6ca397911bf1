"""Whether a design passes: on its findings alone, or against a baseline."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd

from splitlab.analysis.baseline import Baseline, moves, recorded_scenarios
from splitlab.analysis.findings import tally
from splitlab.analysis.findings.rules import RULES, SEVERITIES, Severity
from splitlab.analysis.findings.sarif import SARIF, as_sarif
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, plan_for, replayable_plan, run_of
from splitlab.errors import InputError, choose
from splitlab.files import BASELINE, as_path, output_path, write_output
from splitlab.layout.schema import SKETCH
from splitlab.simulation.model import Model
from splitlab.units import counted, listed, whole_if_possible
from splitlab.views.result import Column, Result, ResultTable

TOLERANCE = 1.0  # percent
MOST_GAPS = 6
ON_A_SCREEN = 3  # findings with their evidence
MOVE_COLUMNS: dict[str, str | Column] = {
    "regression": Column("Verdict", lambda is_worse: "WORSE" if is_worse else "moved"),
    "measure": "What",
    "before": "Before",
    "after": "After",
    "change": "Change",
}


class Check(Result):
    """With a baseline only what has got worse fails; without, any finding from `fail_on` up.

    `written` is the file that the baseline has just been saved to, if it has.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        baseline: Baseline | None,
        tolerance: float,
        fail_on: Severity,
        written: Path | None = None,
    ) -> None:
        self.runs, self.baseline, self.written = runs, baseline, written
        self.tolerance, self.fail_on, self._guesses = tolerance, fail_on, runs[0].guesses
        self.findings, self.waived = self._gathered("findings"), self._gathered("waived")
        self.moved: pd.DataFrame | None = None
        if baseline:
            self.moved = moves(baseline, self.now, tolerance, fail_on, self._guesses.schedule)

    @cached_property
    def now(self) -> Baseline:
        return Baseline.of(self.runs)

    @property
    def passed(self) -> bool:
        """Whether no fault is established. `not_established` says what a guess has left open."""
        if self.moved is not None:
            return not self.moved["regression"].any()
        return not self._has_faults

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 1

    @property
    def title(self) -> str:
        run, layout = self.runs[0], self.runs[0].layout
        many = f"{layout.title} ({layout.variant}, {len(self.runs)} scenarios) on {run.network}"
        return many if self.runs[1:] else run.title

    @property
    def verdict(self) -> str:
        found = tally(self.findings, self.waived)
        if self.written:
            return f"Wrote {self.written}: {counted(len(self.runs), 'scenario')}, with {found}."
        if self.moved is not None:
            regressions = counted(int(self.moved["regression"].sum()), "regression")
            found = f"{regressions} from the baseline, at a tolerance of {self.tolerance:g}%"
        if not self.passed:
            return f"Failed: {found}."
        if self.not_established and not self._has_faults:
            return f"No fault is established: {found}."
        return f"{'No worse' if self._failed_calls or self.not_established else 'Passed'}: {found}."

    @property
    def not_established(self) -> list[str]:
        """What this check cannot vouch for, because it would rest on a guess."""
        guesses = self._guesses
        sketch = ["limits, expiry and cost, until [workload] states who calls and when"]
        return (sketch if guesses.schedule else []) + [
            question.format(listed(names, 4))
            for names, question in (
                (guesses.keys_with("needed", "role", tier="temporary"), "how long {} must live"),
                (guesses.keys_with("type"), "the size of {}"),
                (guesses.keys_with("ttl"), "how {} is extended"),
            )
            if names
        ]

    @property
    def notes(self) -> list[str]:
        """How this check differs from the one that made the baseline."""
        if not self.baseline:
            return []
        unchecked = [name for name in self.baseline.scenarios if name not in self.now.scenarios]
        skipped = [f"The baseline's other scenarios were not run: {', '.join(unchecked)}."]
        return self.baseline.differences_in_setup(self.now) + (skipped if unchecked else [])

    @property
    def headline(self) -> str:
        lines = [self.verdict]
        if len(self._explained) > ON_A_SCREEN:
            lines.append(f"They are {listed(self._explained['id'], 12)}.")
        if self.passed and (failed := self._failed_calls):
            where = "in the guessed workload" if self._guesses.schedule else "all the same"
            lines.append(f"{counted(failed, 'call fails', 'calls fail')} {where}.")
        if self.not_established:
            lines.append(f"Left open, as they rest on guesses: {'; '.join(self.not_established)}.")
        return "\n".join([*lines, *self.runs[0].what_ifs, *self.notes])

    @property
    def tables(self) -> list[ResultTable]:
        if self.moved is None:
            return []
        columns = MOVE_COLUMNS | ({"scenario": "Scenario"} if self.runs[1:] else {})
        return [ResultTable("Since the baseline, in bytes and stroops", self.moved, columns)]

    @property
    def details(self) -> list[str]:
        by_cause = defaultdict(list)
        for row in self._explained.to_dict("records"):
            by_cause[self._cause(row)].append(row)
        paragraphs = []
        for first, *alike in by_cause.values():
            others = ", ".join(f"{row['key']} at {row['place']}" for row in alike)
            also = f"\n  The same holds for {others}." if alike else ""
            paragraphs.append(self._described(first) + also)
        if self.moved is None:
            paragraphs.append(self._in_brief())
        elif self.moved.empty and not self.written:
            paragraphs.append("Nothing has moved.")
        if self._explained["step"].any():
            any_scenario = {"scenario": "NAME"} if self.runs[1:] else {}
            paragraphs.append(how_to_step(self.runs[0], any_scenario))
        return list(filter(None, [*paragraphs, self._gaps()]))

    @property
    def assumptions(self) -> list[str]:
        return list(dict.fromkeys(line for run in self.runs for line in run.assumptions))

    @property
    def main_assumptions(self) -> list[str]:
        return self.runs[0].main_assumptions

    @property
    def data(self) -> Mapping[str, Any]:
        layout, network = self.runs[0].layout, self.runs[0].network
        shown = ("passed", "not_established", "findings", "waived", "moved", "notes")
        return {
            "summary": f"{self.title}\n{self.headline}",
            "contract": layout.name,
            "variant": layout.variant,
            "network": {"name": network.name, "as_of": str(network.as_of)},
            **{name: getattr(self, name) for name in shown},
        }

    def to_sarif(self, path: str | Path) -> None:
        """Write the findings for a code host to show in a pull request."""
        write_output(path, SARIF, as_sarif(self.findings, self.runs[0].plan.design))

    def __repr__(self) -> str:
        """With every finding, since a notebook shows this."""
        rows = (row for table in self.tables for row in table.rows(len(table.frame)))
        moved = "\n".join("  ".join(filter(None, row)) for row in rows)
        return "\n\n".join(filter(None, [super().__repr__(), moved, *self.details]))

    @property
    def _has_faults(self) -> bool:
        failing = SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        return bool(self.findings["severity"].isin(failing).any())

    @cached_property
    def _explained(self) -> pd.DataFrame:
        """The findings to give in full: those that got worse, or else those that matter most."""
        findings = self.findings
        if self.moved is not None:
            return findings[findings["id"].isin(self.moved.query("regression")["measure"])]
        faults = findings[findings["severity"].ne("info") | (self.fail_on == "info")]
        rest = findings.drop(faults.index)
        # Information that the source shows, then errors that only a guess holds back.
        known = rest[rest["basis"] == "known"]
        is_error = rest["rule"].map(lambda rule: RULES[rule].severity == "error").astype(bool)
        doubted = rest[is_error & ~rest["key"].isin(known["key"])]
        room = max(ON_A_SCREEN - len(faults), 0)
        return pd.concat([faults, pd.concat([known, doubted]).head(room)])

    @cached_property
    def _failed_calls(self) -> int:
        """Those that neither the scenario expects nor the layout waives."""
        return sum(len(run.unexpected_failures) for run in self.runs)

    def _gathered(self, name: str) -> pd.DataFrame:
        """Each finding once, from the first scenario in which it is at its worst."""
        each = [getattr(run, name).assign(scenario=run.plan.scenario.name) for run in self.runs]
        rank = {severity: index for index, severity in enumerate(SEVERITIES)}
        worst_first: pd.DataFrame = pd.concat(each).sort_values(
            "severity", key=lambda column: column.map(rank), kind="stable"
        )
        return worst_first.drop_duplicates("id", ignore_index=True)

    def _described(self, row: Mapping[Any, Any]) -> str:
        heading = f"{row['severity']:<8} {row['id']}"
        heading += f" at {row['place']}" if row["place"] else ""
        heading += f" (in {row['scenario']})" if self.runs[1:] else ""
        heading += f" (guessed: {row['guessed']})" if row["guessed"] else ""
        see = [f"See: sl.step(run, at={row['id']!r})"] if row["step"] else []
        return "\n  ".join([heading, row["evidence"], f"Fix: {row['fix']}", *see])

    def _cause(self, row: Mapping[Any, Any]) -> tuple[str, str]:
        """Source that extends nothing, or keeps all in the instance, has one fault in many keys."""
        key = self._guesses.layout.keys.get(row["key"])
        is_repeated = (
            key
            and row["place"]
            and (
                (row["rule"], key.tier) == ("never-extended", "persistent")
                or (
                    (row["rule"], key.tier) == ("unbounded-growth", "instance")
                    and key.shape.arguments
                )
            )
        )
        return row["rule"] if is_repeated else row["id"], row["severity"]

    def _in_brief(self) -> str:
        """The other findings by name, and the waived ones with their reasons."""
        rest = self.findings.drop(self._explained.index)
        names = rest["key"] + (" at " + rest["place"]).where(rest["place"] != "", "")
        rules = rest["rule"].where(rest["basis"] != "guessed", rest["rule"] + " (on a guess)")
        lines = [
            f"info     {rule}: {listed(keys, 12)}"
            for rule, keys in names.groupby(rules, sort=False)
        ]
        lines += ["         (--json or --fail-on info gives their evidence)"] if lines else []
        lines += (f"waived   {id}: {why}" for id, why in self.waived[["id", "reason"]].to_numpy())
        return "\n".join(lines)

    def _gaps(self) -> str:
        """An importer records what it had to pass over among the layout's assumptions."""
        gaps = [line for line in self.runs[0].layout.file.assumptions if line != SKETCH]
        if not (gaps and self.not_established):
            return ""
        if gaps[MOST_GAPS:]:
            gaps[MOST_GAPS:] = [f"and {len(gaps) - MOST_GAPS:,} more, among the assumptions."]
        return "\n  ".join(["Gaps that leave this verdict standing:", *gaps])


def how_to_step(run: Run, changes: Mapping[str, str]) -> str:
    """The Python that makes the `run` which a finding's `step` opens."""
    if run.scripted:
        return "In a notebook: run = sl.record(model), with the model that you called"
    return f"In a notebook: run = {simulate_call(run, changes)}"


def simulate_call(run: Run, changes: Mapping[str, str], function: str = "simulate") -> str:
    """Such as `sl.simulate('stream', streams=1)`."""
    plan = run.plan
    parsed = dict(plan.parameters) | dict(plan.options)  # the command line gives only text
    settings: dict[str, Any] = {}
    for name, given in {**plan.plain_settings, **changes}.items():
        value = given if name in changes else parsed.get(name, given)
        value = whole_if_possible(value) if isinstance(value, float) else value
        group, dot, key = name.partition(".")
        if dot and group not in plan.plain_settings:
            settings.setdefault(group, {})[key] = value
        else:
            settings[name] = value
    arguments = (
        f"{name}={value!r}" if name.isidentifier() else f"**{ ({name: value})!r}"
        for name, value in settings.items()
    )
    return f"sl.{function}({', '.join((repr(plan.design.source), *arguments))})"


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
    """A design's findings, or what has got worse since a baseline by more than a percentage.

    Unless a scenario is named or a run is given, a pass covers every scenario: all that the
    baseline holds, or else all of the contract's. Updating a baseline never drops one.
    """
    if not (isinstance(tolerance, int | float) and isfinite(tolerance) and tolerance >= 0):
        raise InputError(f"tolerance: give a percentage from 0, such as 2.5, not {tolerance!r}")
    severity = choose("severity", str(fail_on).lower(), {str(each): each for each in SEVERITIES})
    if update_baseline and not baseline:
        raise InputError("name the file to update, with --baseline FILE")
    target = output_path(baseline, BASELINE) if update_baseline else None
    recorded = Baseline.read(as_path(baseline)) if baseline and not target else None

    subject = contract
    if settings or all_scenarios:
        subject = replayable_plan(contract, settings, check)
    elif isinstance(contract, str | Path):
        subject = plan_for(contract)  # so that Rust source is read only once
    plan = plan_for(subject)
    plan.layout.require_fully_read()
    first = run_of(subject, {})
    is_one_asked_for = "scenario" in plan.settings or isinstance(subject, Run | Model)
    others: Collection[str] = ()
    if all_scenarios:
        others = plan.scenarios
    elif is_one_asked_for:
        others = recorded_scenarios(target, plan) if target else ()
    elif recorded:
        others = recorded.scenarios
    elif target or Check([first], None, tolerance, severity).passed:
        others = plan.scenarios
    runs = [
        first if name == plan.scenario.name else Run.of(plan.but({"scenario": name}))
        for name in plan.scenarios
        if name == plan.scenario.name or name in others
    ]
    if target:
        recorded = Baseline.of(runs)
        recorded.write(target)
    return Check(runs, recorded, tolerance, severity, target)
