"""A finished simulation, and the tables that describe it."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from splitlab.analysis import frames
from splitlab.analysis.assumptions import assumptions, caveats, main_assumptions, what_ifs
from splitlab.analysis.export import write_csvs
from splitlab.analysis.findings import failures, findings, tally
from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.guesses import Guesses
from splitlab.analysis.spans import Spans
from splitlab.analysis.summary import Summary
from splitlab.analysis.timeline import Timeline
from splitlab.ledger.records import Call
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan
from splitlab.views.result import Result, ResultTable, money

FRAMES = (
    *("entries", "calls", "functions", "accesses", "expiries", "growth", "placement", "payers"),
    *("findings", "waived"),
)


class Run(Result):
    """Money is in stroops, sizes in bytes. docs/api.md lists each frame's columns."""

    def __init__(self, plan: Plan, trace: Trace, *, scripted: bool = False) -> None:
        """A `scripted` run took its calls from the user, not from the plan's scenario."""
        self.plan, self.trace, self.scripted = plan, trace, scripted
        self.layout, self.network = trace.layout or plan.layout, plan.network
        self.guesses = Guesses(self.layout, plan.parameters.is_guessed() and not scripted)

    @classmethod
    def of(cls, plan: Plan) -> "Run":
        return cls(plan, plan.trace())

    @property
    def name(self) -> str:
        """The contract, with its variant and scenario."""
        scenario = "scripted" if self.scripted else self.plan.scenario.name
        return f"{self.layout.title} ({self.layout.variant}, {scenario})"

    @property
    def title(self) -> str:
        return f"{self.name} on {self.network}"

    @property
    def origin(self) -> str:
        """The title, with every other setting that was given."""
        named = ("variant", "scenario", "network")
        given = (f"{name}={to}" for name, to in self.plan.settings.items() if name not in named)
        return ", ".join((self.title, *given))

    @property
    def headline(self) -> str:
        return "\n".join([*caveats(self.guesses), *self.what_ifs, repr(self.summary)])

    @property
    def what_ifs(self) -> list[str]:
        """Where the settings go beyond what the real contract allows."""
        return [f"What-if: {what_if}" for what_if in what_ifs(self.plan)]

    @property
    def tables(self) -> list[ResultTable]:
        functions = self.functions.sort_values("calls", ascending=False, kind="stable")
        counts = {"name": "Function", "calls": "Calls"}
        counts |= {"failed": "Failed"} if functions["failed"].any() else {}
        fees = {fee: money(fee.capitalize()) for fee in ("first", "median", "worst")}
        families = self.placement.sort_values("bytes", ascending=False, kind="stable")
        sizes = {"name": "Key", "tier": "Tier", "count": "Count", "bytes": "Bytes"}
        found = f"Findings: {tally(self.findings, self.waived)}; `splitlab check` explains them"
        return [
            ResultTable("The fee for one call", functions, {**counts, **fees}),
            ResultTable("Storage at the end", families, {**sizes, "rent": money("Rent")}),
            ResultTable(found, self.findings, {"severity": "Severity", "id": "Finding"}),
        ]

    @property
    def main_assumptions(self) -> list[str]:
        return main_assumptions(self.plan)

    @property
    def data(self) -> Mapping[str, Any]:
        shown = ("functions", "entries", "calls", "expiries", "findings", "waived")
        return {
            "contract": self.layout.name,
            "variant": self.layout.variant,
            "scenario": self.plan.scenario.name,
            "parameters": dict(self.plan.parameters),
            "network": {"name": self.network.name, "as_of": str(self.network.as_of)},
            "summary": asdict(self.summary),
            "caveats": caveats(self.guesses),
            **{name: getattr(self, name) for name in shown},
        }

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.trace)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.spans)

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.spans, self.guesses)

    @cached_property
    def assumptions(self) -> list[str]:
        return assumptions(self.plan, self.trace)

    @property
    def estimate(self) -> int | None:
        """The size that the contract's own document expects, if it gives one."""
        estimate = self.plan.contract.estimate
        return estimate(self.plan.parameters) if estimate and not self.scripted else None

    @cached_property
    def entries(self) -> pd.DataFrame:
        """Every ledger entry at the end, archived ones included, the instance as one."""
        return frames.entries(self.spans)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """Every transaction, with who paid what and how much of each limit it used."""
        return frames.calls(self.trace)

    @cached_property
    def functions(self) -> pd.DataFrame:
        """Each entry point's number of calls, and its first, median and worst fee."""
        return frames.functions(self.trace)

    @cached_property
    def accesses(self) -> pd.DataFrame:
        """Each call's net effect on each entry, or key in the instance, that it touched."""
        return frames.accesses(self.trace)

    @cached_property
    def expiries(self) -> pd.DataFrame:
        """Every expiry, as dormant, restored, lapsed or lost."""
        return frames.expiries(self.spans)

    @cached_property
    def growth(self) -> pd.DataFrame:
        """Each family's entries, bytes and remaining TTL over time."""
        return self.timeline.growth()

    @cached_property
    def placement(self) -> pd.DataFrame:
        """Each family's tier, final size and rent."""
        return self.timeline.placement()

    @cached_property
    def payers(self) -> pd.DataFrame:
        """What each caller paid, dearest first."""
        return frames.payers(self.calls)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The design's faults, worst first, each with its evidence and a fix."""
        found = self._found
        return found[found["reason"] == ""].drop(columns="reason").reset_index(drop=True)

    @cached_property
    def waived(self) -> pd.DataFrame:
        """The findings that the layout waives, with its reasons."""
        return self._found[self._found["reason"] != ""].reset_index(drop=True)

    @cached_property
    def unexpected_failures(self) -> list[Call]:
        """The failed calls that the scenario does not expect, and no waiver accepts."""
        waived = set(self.waived["id"])
        causes = failures.causes(self._evidence).items()
        return [self.trace.calls[index] for index, cause in causes if ":".join(cause) not in waived]

    def to_html(self, path: str | Path) -> None:
        """Write the full report, as one page that works offline."""
        from splitlab.analysis.report import report  # which is built on this module

        report(self, path)

    def to_csv(self, folder: str | Path) -> list[Path]:
        """Write each frame as a file in that folder, with the assumptions beside them."""
        tables = {name: getattr(self, name) for name in FRAMES}
        tables["assumptions"] = pd.DataFrame({"assumption": self.assumptions})
        return write_csvs(tables, folder)

    @cached_property
    def _evidence(self) -> Evidence:
        expected_errors = () if self.scripted else self.plan.scenario.expected_errors
        return Evidence(self.spans, self.guesses, expected_errors)

    @cached_property
    def _found(self) -> pd.DataFrame:
        return findings(self._evidence, self.plan.design)
