"""The answer of `capacity`: a design's limits and its first year, in frames and in words."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from splitlab.analysis.assumptions import assumptions, main_assumptions, unread_places
from splitlab.analysis.run import Run
from splitlab.decisions.capacity import charts
from splitlab.decisions.capacity.limit import LimitSearch, Probes, searches
from splitlab.decisions.capacity.probe import Probe
from splitlab.decisions.capacity.scale import LENGTHS, TOGETHER, UNLIMITED, growable
from splitlab.decisions.capacity.year import RENTS, YEAR_DAYS, Year, user_scale, value_for, year_at
from splitlab.ledger.trace import Trace
from splitlab.protocol.fees import Fees
from splitlab.protocol.limits import LIMITS, allowed
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import MAX_CALLS
from splitlab.units import day_number, listed, xlm, xlm_amount
from splitlab.views.result import Column, Result, ResultTable
from splitlab.views.theme import Figure

SEARCH_CALLS = 25_000
CHECK_CALLS = 200_000  # for the few runs that price the year, or confirm that nothing grows
MOST_TOLD = 3  # in the headline; the table has every setting
GB = 10**9


class Capacity(Result):
    """`growth` has a row for each setting that was raised, and `grow` names the first of them.

    For that one, `fits` is the largest value that was run to its end within every limit, and
    `fails_at` the smallest that passed one. Without a failure there may be a `forecast`.
    """

    def __init__(
        self, plan: Plan, *, grow: str | None, users: int | None, most_calls: int | None
    ) -> None:
        self.plan, self.users, self._is_one_setting = plan, users, grow is not None
        search_calls, check_calls = most_calls or SEARCH_CALLS, most_calls or CHECK_CALLS
        scale = user_scale(plan) if users else None
        self._as_set = Probe.of(plan, None)
        known: Probes = {frozenset(): self._as_set}
        self._searches = searches(plan, grow, known, search_calls, check_calls)

        self._first = first = next(iter(self._searches), None)
        self.grow = first.scale.name if first else None
        self.forecast = first.forecast if first else None
        self.fits, self.fails_at = (first.fits, first.fails_at) if first else (None, None)
        self.failure = (
            first.runs[first.fails_at] if first and first.fails_at else self._as_set
        ).failure

        self._year: Year | None
        if scale and users:
            value, search = value_for(scale, users), LimitSearch(scale, search_calls, known)
            self._is_past_limit = value >= (search.fails_at or search.forecast or UNLIMITED + 1)
            # With limits off an entry grows without bound, and a long run would be very slow.
            self._year = year_at(scale, value, search_calls if self._is_past_limit else check_calls)
            self._basis = f"at {users:,} users, taken as {scale.name}={value:,}"
            self._year_calls = scale.calls(value)
        else:
            self._year = Year.of(self._trace)
            self._basis, self._is_past_limit = "as set", False

    @property
    def all_clear(self) -> bool:
        """Whether nothing grows, and further runs of a known contract and workload confirm it."""
        return self._is_steady and not any(self._doubts())

    @cached_property
    def growth(self) -> pd.DataFrame:
        """For each setting that was raised: its value now, how far it goes, and what stops it."""
        now = growable(self.plan)
        rows = [
            (
                s.scale.name,
                round(now.get(s.scale.name, 1)),
                s.fits,
                s.fails_at,
                s.forecast,
                _outcome(s),
            )
            for s in self._searches
        ]
        frame = pd.DataFrame(
            rows, columns=["setting", "now", "fits", "fails_at", "forecast", "outcome"]
        )
        return frame.astype(dict.fromkeys(("fits", "fails_at", "forecast"), "Int64"))

    @cached_property
    def headroom(self) -> pd.DataFrame:
        """Each limit's peak use at `fits`, and the value of `grow` that would pass it."""
        first = self._first
        run = first.runs[first.fits] if first and first.fits else self._as_set
        peaks = sorted(run.peaks.items(), key=lambda item: (item[1].amount, -item[1].call.index))
        highest = {gauge.limit: peak for gauge, peak in peaks}
        checked = [each for each in reversed(first.forecasts) if each.is_checked] if first else []
        reached = {LIMITS[each.gauge.limit].setting: each.value for each in checked}
        reached |= {self.failure.setting: self.fails_at} if self.failure and self.fails_at else {}
        frame = pd.DataFrame(run.limits).rename(columns={"label": "limit"})
        frame["allowed"] = list(allowed(self.plan.network)[: len(frame)])
        frame["used"] = [highest[index].amount for index in frame.index]
        frame["call"] = [highest[index].call.name for index in frame.index]
        frame["headroom"] = 1 - frame["used"] / frame["allowed"]
        frame["reached_at"] = frame["setting"].map(reached).astype("Int64")
        return frame.sort_values(["reached_at", "headroom"], kind="stable", ignore_index=True)

    @cached_property
    def payers(self) -> pd.DataFrame:
        """The first year's fees by kind of caller, dearest first. Empty if it has no price."""
        if not self._year:
            return pd.DataFrame(columns=["payer", "callers", *Fees._fields, "fee"])
        payers = self._year.payers.assign(fee=self._year.payers[list(Fees._fields)].sum(axis=1))
        return payers.sort_values("fee", ascending=False, kind="stable").reset_index()

    @cached_property
    def state(self) -> pd.DataFrame:
        """The first year's rent as the network's state rises to its target."""
        if not self._year:
            return pd.DataFrame(columns=["state_size_bytes", "fee_per_rent_1kb", *RENTS])
        return self._year.state.reset_index()

    @property
    def upkeep(self) -> pd.Series | None:
        """The further rent that would keep everything live to the year's end."""
        return self._year.upkeep.iloc[0] if self._year else None

    def run(self, value: int | None = None) -> Run:
        """A full run at that value of `grow`: by default `fails_at`, or else the plan as it is."""
        value = value or self.fails_at
        return Run.of(self._first.scale.at(value) if self._first and value else self.plan)

    @property
    def verdict(self) -> str:
        """What stops growth, in a line for each of the first few settings that meet a limit."""
        lines = list(self._steady_lines() if self._is_steady else self._limit_lines())
        if self.plan.parameters.is_guessed():
            lines.insert(0, "An estimate, as the workload is guessed:")
        return "\n".join(lines + unread_places(self.plan.layout))

    @property
    def title(self) -> str:
        layout, plan = self.plan.layout, self.plan
        return f"{layout.title} ({layout.variant}, {plan.scenario.name}) on {plan.network}"

    @property
    def headline(self) -> str:
        return "\n".join([self.verdict, *self._year_lines()])

    @property
    def tables(self) -> list[ResultTable]:
        growth = {"setting": "Setting", "now": "Now", "fits": "Ran up to", "outcome": "Outcome"}
        used = {
            "limit": "Limit",
            "used": "Used",
            "allowed": "Allowed",
            "unit": "Unit",
            "call": "Call",
        }
        at = f"at {self._first.scale.label(self.fits)}" if self._first and self.fits else "as run"
        paid = Fees(*(self.payers[name] for name in Fees._fields))
        parts = {"data_rent": "Data rent", "code_rent": "Code rent", "rest": "Other", "fee": "All"}
        amounts = {
            name: Column(f"{head} (XLM)", lambda stroops: xlm_amount(self._rounded(stroops)))
            for name, head in parts.items()
        }
        return [
            ResultTable("Each setting, raised alone", self.growth, growth),
            ResultTable(
                f"Limits {at}",
                self.headroom,
                {**used, "headroom": Column("Free", "{:.0%}".format), "reached_at": "Passed at"},
            ),
            ResultTable(
                "The first year, by payer",
                self.payers.assign(rest=paid.total - paid.rent),
                {"payer": "Payer", "callers": "Callers", **amounts},
            ),
        ]

    @property
    def figure(self) -> Figure:
        return charts.capacity(self.headroom, self.payers, self.state)

    @cached_property
    def assumptions(self) -> list[str]:
        network, *rest = assumptions(self.plan, self._trace)
        own = [
            "While one setting is raised the others stay, and a value above one that fails would"
            " fail too.",
            f"The year is the scenario's first {YEAR_DAYS} days, played once and as if no limit"
            " stopped it.",
            *(
                f"{search.scale.label(value)} fits, though only its first {run.calls:,}"
                " calls were run."
                for search in self._searches
                for value, run in search.runs.items()
                if value + 1 == search.fails_at and not run.is_whole
            ),
        ]
        return [network, *(f"Assumed: {each}" for each in own), *rest]

    @property
    def main_assumptions(self) -> list[str]:
        return main_assumptions(self.plan)

    @property
    def data(self) -> Mapping[str, Any]:
        names = ("grow", "fits", "fails_at", "forecast", "all_clear", "growth", "headroom")
        return {name: getattr(self, name) for name in (*names, "payers", "state")} | {
            "failure": self.failure and self.failure._asdict(),
            "upkeep": None if self.upkeep is None else self.upkeep.to_dict(),
            "guessed": self.plan.parameters.is_guessed(),
            "extrapolated_from": self._year.samples if self._year else (),
        }

    @property
    def exit_code(self) -> int:
        return 2 if self._is_steady and self.plan.layout.file.unread else 0

    @cached_property
    def _trace(self) -> Trace:
        return self.plan.play(limits=False).trace

    @property
    def _is_steady(self) -> bool:
        return not self.failure and all(search.is_steady for search in self._searches)

    def _limit_lines(self) -> Iterator[str]:
        # If the plan fails as it is set, only a setting that can be lowered to fit says more.
        told = [each for each in self._searches if not each.is_steady and each.fits]
        if self.failure and not told:
            yield f"Fails, {_failure(self._as_set)}."
        yield from map(_sentence, told[:MOST_TOLD])
        if told and all(each.scale.name in LENGTHS for each in told):
            steady = [each for each in self._searches if each.is_steady]
            if ran := _largest_runs(steady):
                yield f"With lengths as they are, no growth was seen up to {ran}."

    def _steady_lines(self) -> Iterator[str]:
        ran = _largest_runs(self._searches)
        if doubts := list(self._doubts()):
            yield f"No limit was met{f' up to {ran}' if ran else ''}, but this is no all-clear:"
            yield from (f"  {doubt}" for doubt in doubts[:MOST_TOLD])
        elif not ran:
            yield "No call passes a limit, and there is no count to grow."
        else:
            scope = f" with {self.grow}" if self._is_one_setting else ""
            yield f"No limit is met up to {ran}, and no use of one is growing{scope}."

    def _doubts(self) -> Iterator[str]:
        """Why runs that showed no growth do not prove that there is none."""
        layout = self.plan.layout
        if layout.file.unread:
            yield "Some storage could not be read."
        if self.plan.parameters.is_guessed():
            yield "Nobody stated the calls and counts; describe them in the layout's [workload]."
        if guessed := [key.name for key in layout.keys.values() if "type" in key.guessed]:
            yield f"The type of {listed(guessed)} is guessed."
        runs = [self._as_set, *(run for each in self._searches for run in each.runs.values())]
        if errors := sorted({error for run in runs for error in run.other_errors}):
            yield f"Calls fail with {listed(errors)}, and a failed call stores nothing."
        for search in self._searches:
            if not search.is_checked:
                scale, value = search.scale, search.check_at
                yield f"{scale.label(value)} was not run.{_how_to_run(scale.calls(value))}"

    def _year_lines(self) -> Iterator[str]:
        year, price = self._year, self._price
        if not year:
            yield (
                f"The first year, {self._basis}, is not priced: it is too large to run, and smaller"
                f" runs confirm no trend.{_how_to_run(self._year_calls)}"
            )
            return
        paid, dearest = Fees(*year.payers[list(Fees._fields)].sum()), self.payers.iloc[0]
        parts = ", ".join(f"{name} {price(amount)}" for name, amount in paid.parts.items())
        samples = f" and extrapolated from runs up to {year.samples[-1]:,}" if year.samples else ""
        yield (
            f"The first year, {self._basis}{samples}: {parts}. The kind of caller that pays"
            f" most is {dearest['payer']}, with {price(dearest['fee'])}."
        )
        if self._is_past_limit or year.passes_a_limit:
            yield "That year is past the limit, so it is priced as if there were none."
        data_rent, code_rent = year.upkeep.iloc[0]
        if data_rent or code_rent:
            yield (
                f"Keeping everything live to day {YEAR_DAYS} would add {price(data_rent)} of data"
                f" rent and {price(code_rent)} of code rent."
            )
        today, full = self.state.iloc[[0, -1]].to_dict("records")
        if full != today:
            yield (
                f"If the network's state grew from {today['state_size_bytes'] / GB:.3g} to"
                f" {full['state_size_bytes'] / GB:.3g} GB, that year's data rent would be"
                f" {price(full['data_rent'])} and its code rent {price(full['code_rent'])}."
            )

    def _rounded(self, stroops: float) -> float:
        """An extrapolated fee is confirmed to 1%, so only two of its digits are shown."""
        return float(f"{stroops:.2g}") if self._year and self._year.samples else stroops

    def _price(self, stroops: float) -> str:
        if stroops and self._year and self._year.samples:
            return f"about {xlm_amount(self._rounded(stroops))} XLM"
        return xlm(stroops)


def _largest_runs(searches: list[LimitSearch]) -> str:
    alone = (each for each in searches if each.scale.name != TOGETHER)
    return listed(each.scale.label(each.fits) for each in alone if each.fits)


def _sentence(search: LimitSearch) -> str:
    label = search.scale.label
    if fails_at := search.fails_at:
        return f"Fails at {label(fails_at)}, {_failure(search.runs[fails_at])}."
    assert search.fits
    ran = f"No limit is met up to {label(search.fits)}, the most that was run"
    gauge = search.forecasts[0].gauge
    if search.forecast:
        at = label(search.forecast) if search.scale.is_factor else f"{search.forecast:,}"
        return f"{ran}. On that trend, {gauge} would fail at about {at}."
    return f"{ran}, but {gauge} is growing, too unevenly to say where it would fail."


def _outcome(search: LimitSearch) -> str:
    if search.fails_at and (failure := search.runs[search.fails_at].failure):
        limit = next(limit.label for limit in LIMITS if limit.setting == failure.setting)
        at = f"at {search.fails_at:,}" if search.fits else "however low it is"
        return f"fails {at}: {limit} in {failure.call}"
    if search.forecast:
        return f"would fail at about {search.forecast:,}: {search.forecasts[0].gauge}"
    if search.forecasts:
        return f"grows unevenly: {search.forecasts[0].gauge}"
    return "no growth seen" if len(search.runs) > 1 else "too large to run"


def _failure(run: Probe) -> str:
    assert run.failure
    call, number, day, setting, detail = run.failure
    return f"on day {day_number(day)}, in {call} number {number:,}: {detail} ({setting})"


def _how_to_run(calls: int) -> str:
    return f" To run it, set most_calls to {calls:,}." if 0 < calls <= MAX_CALLS else ""
