"""A design's first limit and its first year, in frames and in words."""

from math import inf

import numpy as np

from splitlab.analysis.assumptions import assumptions
from splitlab.analysis.run import Run
from splitlab.decisions.capacity import charts
from splitlab.decisions.capacity.limit import LimitSearch, Probe, headroom
from splitlab.decisions.capacity.scale import Scale, counts
from splitlab.decisions.capacity.year import YEAR_DAYS, year
from splitlab.errors import InputError
from splitlab.protocol import limits
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import MAX_CALLS
from splitlab.units import xlm
from splitlab.views.result import Result
from splitlab.views.theme import Figure

GB = 10**9


class Capacity(Result):
    """`fits` is the largest value of the count `grow` that was run clean of every limit.

    `fails_at` is the next, if it was run and failed; otherwise `forecast` follows the trend.
    """

    def __init__(self, plan: Plan, grow: str | None, users: int | None, most_calls: int) -> None:
        if not 1 <= most_calls <= MAX_CALLS:
            raise InputError(f"most_calls: choose from 1 to {MAX_CALLS:,}, not {most_calls:,}")
        self.plan, self.grow = plan, grow or next(iter(counts(plan)), None)
        scale = Scale(plan, self.grow) if self.grow else None
        costs = year(plan, users, most_calls)
        self.payers = costs.payers.sort_values("fee", ascending=False, kind="stable").reset_index()
        self.state, self.upkeep = costs.state.reset_index(), costs.upkeep.iloc[0]
        self._basis = costs.basis
        self.fits = self.fails_at = self.forecast = None
        crossings = np.zeros(len(limits.LIMITS), np.int64)
        if scale:
            search = LimitSearch(scale, most_calls)
            fits, fails, crossings = search.fits, search.fails, search.crossings()
            self.fits, self.fails_at = fits and fits.value, fails and fails.value
            self.forecast = None if fails else search.forecast
            shown, self.failure = fits or search.probes[-1], fails and fails.failure
            if fails:  # seen, where the others are trends
                crossings[fails.peak > limits.allowed(plan.network)] = fails.value
        else:
            shown = Probe.of(0, plan.play(limits=False).trace)
            self.failure = shown.failure
        name, value = costs.setting or (self.grow, scale.value if scale else 0)
        self._is_too_many = name == self.grow and value >= (self.fails_at or self.forecast or inf)
        self.headroom = headroom(shown, limits.allowed(plan.network), crossings)

    @property
    def figure(self) -> Figure:
        return charts.capacity(self.headroom, self.payers, self.state)

    def __repr__(self) -> str:
        layout, paid = self.plan.layout, self.payers.sum(numeric_only=True)
        most, (today, full) = self.payers.iloc[0], self.state.iloc[[0, -1]].to_dict("records")
        lines = [
            f"{layout.title} ({layout.variant}, {self.plan.scenario.name}) on {self.plan.network}",
            self.verdict,
            f"The first year, {self._basis}: data rent {xlm(paid['data_rent'])}, code rent"
            f" {xlm(paid['code_rent'])}, reads, writes and events"
            f" {xlm(paid['storage_fee'] + paid['event_fee'])}. Most falls on {most['payer']}:"
            f" {xlm(most['fee'])}.",
        ]
        if self._is_too_many:
            lines.append("That year is past the limit, so it is priced as if there were none.")
        if self.upkeep.any():
            lines.append(
                f"Keeping everything live to day {YEAR_DAYS} would add"
                f" {xlm(self.upkeep['data_rent'])} of data rent and"
                f" {xlm(self.upkeep['code_rent'])} of code rent."
            )
        if full != today:
            lines.append(
                f"At {full['state_size_bytes'] / GB:.3g} GB of network state, not"
                f" {today['state_size_bytes'] / GB:.3g}, data rent is {xlm(full['data_rent'])} and"
                f" code rent {xlm(full['code_rent'])}."
            )
        return "\n".join(lines)

    @property
    def verdict(self) -> str:
        if failure := self.failure:
            at = f" at {self.grow}={self.fails_at:,}" if self.grow else ""
            return (
                f"Fails{at}, on day {failure.day:,.1f}, in {failure.call} number"
                f" {failure.number:,}: {failure.detail} ({failure.setting})."
            )
        if not self.grow:
            return "No call passes a limit, and there is no count to grow."
        ran = f"No limit is met up to {self.grow}={self.fits:,}, the most that was run"
        if not self.forecast:
            return f"{ran}, and no use of one is growing."
        limit = self.headroom["limit"][0]
        return f"{ran}. On that trend, {limit} would fail at about {self.forecast:,}."

    @property
    def assumptions(self) -> list[str]:
        network, *rest = assumptions(self.plan, self.run().trace)
        return [
            network,
            *([f"Assumed: Only {self.grow} grows; the other settings stay."] if self.grow else []),
            f"Assumed: The year is the scenario's first {YEAR_DAYS} days, played once and as if no"
            " limit stopped it.",
            *rest,
        ]

    def run(self, value: int | None = None) -> Run:
        """On the exact ledger: by default the smallest that fails, or else the plan as it is."""
        value = value or self.fails_at
        return Run.of(self.plan.but({self.grow: value}) if self.grow and value else self.plan)
