"""A finished simulation, and the tables that describe it."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from splitlab.analysis import frames
from splitlab.analysis.assumptions import assumptions
from splitlab.analysis.export import write_csvs
from splitlab.analysis.findings import findings
from splitlab.analysis.spans import Spans
from splitlab.analysis.summary import Summary, summarise
from splitlab.analysis.timeline import Timeline
from splitlab.ledger.trace import Trace
from splitlab.simulation.plan import Plan

FRAMES = (
    *("entries", "calls", "accesses", "expiries", "growth", "placement", "payers"),
    *("findings", "waived"),
)


class Run:
    """Money is in stroops, sizes in bytes. docs/api.md lists each frame's columns."""

    def __init__(self, plan: Plan, trace: Trace, *, scripted: bool = False) -> None:
        """A `scripted` run took its calls from the user, not from the plan's scenario."""
        self.plan, self.trace, self.scripted = plan, trace, scripted
        self.layout, self.network = trace.layout or plan.layout, plan.network

    @classmethod
    def of(cls, plan: Plan) -> "Run":
        return cls(plan, plan.play().trace)

    def __repr__(self) -> str:
        return f"{self.title} on {self.network}\n{self.summary!r}"

    @property
    def title(self) -> str:
        story = "scripted" if self.scripted else self.plan.scenario.name
        return f"{self.layout.title} ({self.layout.variant}, {story})"

    @property
    def origin(self) -> str:
        """The title, with the network and every other setting that was given."""
        named = ("variant", "scenario", "network")
        given = (f"{name}={to}" for name, to in self.plan.settings.items() if name not in named)
        return ", ".join((f"{self.title} on {self.network}", *given))

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.trace)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.spans)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.spans)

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
        paid = self.calls.groupby("caller")[list(frames.FEES)].sum()
        return paid.sort_values("fee", ascending=False, kind="stable").reset_index()

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The design's faults, worst first, each with its evidence and a fix."""
        found = self._found
        return found[found["reason"] == ""].drop(columns="reason").reset_index(drop=True)

    @cached_property
    def waived(self) -> pd.DataFrame:
        """The findings that the layout waives, with its reasons."""
        return self._found[self._found["reason"] != ""].reset_index(drop=True)

    def to_csv(self, folder: str | Path) -> list[Path]:
        """Write each frame as a file in that folder, with the assumptions beside them."""
        tables = {name: getattr(self, name) for name in FRAMES}
        tables["assumptions"] = pd.DataFrame({"assumption": self.assumptions})
        return write_csvs(tables, Path(folder))

    @cached_property
    def _found(self) -> pd.DataFrame:
        return findings(self.spans, self.layout, self.plan.design)
