"""The answer of `keep_alive`: three ways to keep what a run leaves behind, side by side."""

from functools import cached_property
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from splitlab.analysis.assumptions import caveats, main_assumptions
from splitlab.analysis.run import Run
from splitlab.decisions.upkeep import charts
from splitlab.decisions.upkeep.charts import STRATEGIES
from splitlab.decisions.upkeep.strategies import Keeper, entries_to_keep, spending_by_uses
from splitlab.errors import InputError
from splitlab.layout.schema import Ledgers, Table
from splitlab.ledger.records import Extension
from splitlab.protocol import ttl
from splitlab.simulation.plan import Plan
from splitlab.units import DAY, counted, day_number, days, xlm
from splitlab.views.result import Column, Result, ResultTable, money
from splitlab.views.theme import Figure

CURVE_DAYS = (2, 4, 7, 14, 30, 45, 60, 90, 119, 121, 150, 179, 181, 240, 300, 365)
TOP_UP_DAYS = 30  # how far beyond its threshold an extension on access goes
MAX_USES = 20_000
NO_EXTENSION = Extension(0, 0)
SHORT_NAMES = {"on_access": "On access", "keeper": "Keeper", "on_demand": "On demand"}


class Upkeep(Table):
    """The parameters of `keep_alive`, and their limits."""

    keep_days: Annotated[float, Field(ge=1, le=3_650)] = 365
    use_every_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    keeper_every_days: Annotated[float, Field(ge=1, le=3_650)] = 90
    margin_days: Annotated[float, Field(ge=0, le=365)] = 7
    threshold: Ledgers | None = None
    extend_to: Ledgers | None = None


class KeepAlive(Result):
    """Day 0 is the end of the run. An entry is kept only for as long as its key is needed."""

    def __init__(self, plan: Plan, upkeep: Upkeep) -> None:
        self.plan, self.upkeep, self.network = plan, upkeep, plan.network
        self._longest = ttl.max_live_until(self.network, 0)
        self._refuse_the_impossible()
        outcome = plan.play()
        self.run = Run(plan, outcome.trace)
        self._start = outcome.trace.end_ledger
        self._end = self._start + self._ledgers(upkeep.keep_days)
        self._entries = entries_to_keep(self.run, self._end)
        self._code = self._entries.query("code_rent_bytes > 0")["name"]
        every, margin = map(self._ledgers, (upkeep.keeper_every_days, upkeep.margin_days))
        keeper = Keeper(outcome.model.env, self._entries)
        for ledger in range(self._start, self._end, every):
            keeper.visit(ledger, until=min(ledger + every + margin, self._end))
        self.calendar, self._keeper_spending = keeper.calendar(), keeper.spending()

    @cached_property
    def strategies(self) -> pd.DataFrame:
        """Each strategy's fees, restorations and losses."""
        return self._totals(self.upkeep.use_every_days).drop(columns="use_every_days")

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The same for other gaps between uses."""
        gaps = {gap for gap in CURVE_DAYS if gap <= self.upkeep.keep_days}
        totals = map(self._totals, sorted({*gaps, self.upkeep.use_every_days}))
        return pd.concat(totals, ignore_index=True)

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each family's fee under each strategy, and the cheapest that loses nothing."""
        size = self._entries.groupby("name")["bytes"].agg(entries="size", bytes="sum")
        each = self._spending(self.upkeep.use_every_days)
        fee = pd.DataFrame({name: frame["fee"] for name, frame in each.items()})
        is_safe = pd.DataFrame({name: frame["lost"] == 0 for name, frame in each.items()})
        frame: pd.DataFrame = size.join(fee).assign(cheapest=fee.where(is_safe).idxmin(axis=1))
        return frame.sort_values("keeper", ascending=False, kind="stable").reset_index()

    @property
    def title(self) -> str:
        return self.run.title

    @property
    def headline(self) -> str:
        upkeep, visits = self.upkeep, self.calendar
        kept = counted(len(self._entries) - len(self._code), "entry", "entries")
        lines = [
            *caveats(self.run.guesses),
            f"Keeping {kept} and the code for {days(upkeep.keep_days)}, each used every"
            f" {days(upkeep.use_every_days)}:",
        ]
        for row in self.strategies.to_dict("records"):
            restored, lost = counted(row["restorations"], "restoration"), row["lost"]
            lines.append(
                f"{STRATEGIES[row['strategy']]}: data {xlm(row['data_fee'])}, code"
                f" {xlm(row['code_fee'])}, {restored}{f', {lost:,} lost' if lost else ''}."
            )
        lines.append(
            f"The keeper makes {counted(len(visits), 'visit')} and"
            f" {counted(int(visits['transactions'].sum()), 'transaction')}, on a budget of"
            f" {xlm(visits['data_fee'].sum() + visits['code_fee'].sum())}."
        )
        for trouble in self.run.summary.troubles:
            if trouble.kind == "lost" and trouble.ledger <= self._start:
                lines.append(f"None of these undoes the run's own loss. {trouble.sentence}")
        return "\n".join(lines)

    @property
    def tables(self) -> list[ResultTable]:
        families: dict[str, str | Column] = {
            "name": "Key",
            "entries": "Entries",
            **{strategy: money(name) for strategy, name in SHORT_NAMES.items()},
            "cheapest": Column("Cheapest", lambda strategy: SHORT_NAMES[strategy].lower()),
        }
        calendar: dict[str, str | Column] = {
            "day": Column("Day", day_number),
            "restored": "Restores",
            "extended": "Extends",
            "extend_to": "To (ledgers)",
            "transactions": "Transactions",
            "data_fee": money("Data"),
            "code_fee": money("Code"),
        }
        return [
            ResultTable("By key", self.families, families),
            ResultTable("The keeper's calendar", self.calendar, calendar),
        ]

    @property
    def figure(self) -> Figure:
        return charts.keeping_alive(self.curve, self.calendar)

    @property
    def assumptions(self) -> list[str]:
        threshold, extend_to = self._policy(self.upkeep.use_every_days)
        network, *rest = self.run.assumptions
        return [
            network,
            f"Assumed: Extending on access uses threshold {threshold:,} and extend_to"
            f" {extend_to:,}. Each use is a transaction of its own, and changes no size.",
            f"Assumed: The keeper extends to its next visit and {days(self.upkeep.margin_days)}"
            " more, but not past the end. The other two ways may leave some rent paid beyond it.",
            *rest,
        ]

    @property
    def main_assumptions(self) -> list[str]:
        _, extend_to = self._policy(self.upkeep.use_every_days)
        return [
            f"that extending on access sets a TTL of {days(self.network.days(extend_to))}",
            f"that only the keeper avoids paying rent beyond day {self.upkeep.keep_days:,g}",
            *main_assumptions(self.plan),
        ]

    @property
    def data(self) -> dict[str, Any]:
        return {"strategies": self.strategies, "families": self.families, "calendar": self.calendar}

    def _refuse_the_impossible(self) -> None:
        upkeep = self.upkeep
        if self._ledgers(upkeep.keeper_every_days + upkeep.margin_days) > self._longest:
            raise InputError(
                f"keeper_every_days: {upkeep.keeper_every_days:g} and a margin of"
                f" {upkeep.margin_days:g} pass the longest TTL, just under"
                f" {days(self.network.days(self._longest + 1))}; let the keeper come more often"
            )
        if upkeep.keep_days / upkeep.use_every_days > MAX_USES:
            raise InputError(
                f"use_every_days: that is over {MAX_USES:,} uses; raise it, or lower keep_days"
            )
        if upkeep.extend_to is not None and (upkeep.threshold or 0) > upkeep.extend_to:
            raise InputError(
                f"threshold {upkeep.threshold:,} is above extend_to {upkeep.extend_to:,}, so every"
                " extension would trap"
            )

    def _ledgers(self, day_count: float) -> int:
        return int(self.network.ledgers(round(day_count * DAY)))

    def _policy(self, gap_days: float) -> Extension:
        """The user's numbers, or else ones that bridge the gap with the margin to spare."""
        threshold, extend_to = self.upkeep.threshold, self.upkeep.extend_to
        if threshold is None:
            threshold = self._ledgers(gap_days + self.upkeep.margin_days)
        if extend_to is None:
            extend_to = threshold + self._ledgers(TOP_UP_DAYS)
        return Extension(min(threshold, extend_to, self._longest), min(extend_to, self._longest))

    def _spending(self, gap_days: float) -> dict[str, pd.DataFrame]:
        """By strategy, and then by family."""
        network, entries, gap = self.network, self._entries, max(self._ledgers(gap_days), 1)
        uses = range(self._start + gap, self._end + 1, gap)
        return {
            "on_access": spending_by_uses(network, entries, uses, self._policy(gap_days)),
            "keeper": self._keeper_spending,
            "on_demand": spending_by_uses(network, entries, uses, NO_EXTENSION),
        }

    def _totals(self, gap_days: float) -> pd.DataFrame:
        rows = [
            {
                "use_every_days": gap_days,
                "strategy": strategy,
                "data_fee": frame["fee"].drop(self._code).sum(),
                "code_fee": frame["fee"][self._code].sum(),
                "restorations": frame["restorations"].sum(),
                "lost": frame["lost"].sum(),
            }
            for strategy, frame in self._spending(gap_days).items()
        ]
        return pd.DataFrame(rows)
