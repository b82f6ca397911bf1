"""The answer of `risk`: its chances and costs as frames, and in words."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from numbers import Integral
from operator import gt
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splitlab.analysis.assumptions import assumptions, main_assumptions, unread_places
from splitlab.analysis.guesses import Guesses
from splitlab.analysis.run import Run
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.decisions.replay.batch import Event
from splitlab.decisions.replay.chance import Chance, chance
from splitlab.decisions.replay.recording import Recording, check_work, shares
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk import charts
from splitlab.decisions.risk.lifecycles import ANY, COSTS, Lifecycles, ttl_grid, worst_of
from splitlab.errors import InputError, choose, unknown
from splitlab.ledger.records import Family
from splitlab.protocol import limits, ttl
from splitlab.simulation.plan import Plan
from splitlab.units import counted, day_number, days, listed, xlm
from splitlab.views.amounts import percent
from splitlab.views.result import Column, Result, ResultTable, captioned, money
from splitlab.views.theme import Figure

if TYPE_CHECKING:
    from splitlab.stepper.widget import Stepper
    from splitlab.views.live import Picture

OUTCOMES: tuple[Event, ...] = ("restored", "lost")
EVENTS: tuple[Event, ...] = (*OUTCOMES, "missed", "failed")
QUANTILES = {"least": 0, "p5": 0.05, "median": 0.5, "p95": 0.95, "p99": 0.99, "most": 1}
NAMED_FAMILIES = 4
TIME_POINTS = 121
GRID_SAMPLES = 1_000
RERUN_CALLS = 10_000
MOST_RERUNS = 100


class Risk(Result):
    """Chances are shares of lifecycles, with 95% intervals. docs/risk.md describes the frames.

    `rerun_calls` is about how many calls to spend on running cut samples in full. A design that is
    measured `to_compare` it with another must not look cheap because its calls fail, so limits are
    off and every sample is priced to its end. Set `with_grid` to show the grid of TTL policies too.
    """

    def __init__(
        self,
        plan: Plan,
        timing: Timing,
        samples: int,
        seed: int,
        *,
        to_compare: bool = False,
        rerun_calls: int = RERUN_CALLS,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self.plan, self.timing, self.count, self.seed = plan, timing, samples, seed
        self.with_grid, self._to_compare = False, to_compare
        self.parts = [
            (Recording(each, timing, limits=not to_compare, poll=poll), count)
            for each, count in shares(plan, samples, [seed])
        ]
        self._scenarios = []
        for part, (recording, count) in enumerate(self.parts):
            check_work(recording, samples)
            affordable = min(rerun_calls // len(recording.trace.calls), MOST_RERUNS)
            reruns = 0 if to_compare else max(affordable * count // samples, 1)
            self._scenarios.append(Lifecycles(recording, count, [seed, part], reruns))
        frames = [scenario.frame for scenario in self._scenarios]
        self.samples = pd.concat(frames, ignore_index=True).rename_axis("sample")

    # The numbers

    def chance(self, event: Event, name: str = ANY) -> Chance:
        """That it happens in a lifecycle, to one family or to any."""
        if event not in EVENTS:
            raise unknown("event", event, EVENTS)
        if name != ANY:
            _, holder = choose("key", name, self.stored)
            name = holder.name
        hits, least, most = self._hits(name, event)
        return chance(hits, self.count, least, most)

    def share(self, event: Event, name: str) -> float:
        """The estimate of that chance for a family, or 0 if no scenario stores it."""
        return float(self._shares.get(name, {}).get(event, 0))

    @property
    def restored(self) -> float:
        return float(self.chance("restored").estimate)

    @property
    def lost(self) -> float:
        return float(self.chance("lost").estimate)

    @property
    def is_guessed(self) -> bool:
        return bool(self._guesses)

    @cached_property
    def over_a_limit(self) -> list[str]:
        """The names of the calls that pass a network limit even if nothing expires."""
        most = limits.allowed(self.plan.network)
        calls = (call for recording, _ in self.parts for call in recording.trace.calls)
        return list(dict.fromkeys(call.name for call in calls if any(map(gt, call.usage, most))))

    @cached_property
    def fees(self) -> dict[str, float]:
        """Each family's mean cost in a lifecycle: its rent, its writes and its restorations."""
        fees: dict[str, float] = defaultdict(float)
        for scenario in self._scenarios:
            for name, fee in scenario.fees.items():
                fees[name] += fee / self.count
        return fees

    @cached_property
    def code_fee(self) -> float:
        """The part of `fees` that is for code, of which a compiled scenario can deploy several."""
        stored = (family for family, _ in self.stored.values())
        return sum(self.fees[family.name] for family in stored if family.kind == "code")

    @cached_property
    def data_fee(self) -> float:
        return sum(self.fees.values()) - self.code_fee

    def restorations(self, name: str) -> float:
        """How many of a family's entries are restored in a lifecycle, along the recorded calls."""
        return sum(scenario.restorations[name] for scenario in self._scenarios) / self.count

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each stored family's chances and costs, riskiest first."""
        stored, holders = zip(*self.stored.values(), strict=True)
        names = [family.name for family in stored]
        columns: dict[str, Any] = {
            "name": names,
            "kind": [family.kind for family in stored],
            "tier": [family.tier for family in stored],
        }
        for event in EVENTS:
            hits, least, most = np.transpose([self._hits(each.name, event) for each in holders])
            can_happen = [(each.tier == "temporary") != (event == "restored") for each in holders]
            most *= (hits > 0) | can_happen
            columns |= chance(hits, self.count, least, most).columns(event)
        columns["safe_gap_days"] = list(map(self._safe_gap_days, holders))
        columns["fee"] = [self.fees.get(name, np.nan) for name in names]
        columns["restoration_fee"] = [
            sum(each.restoration_fee(name) for each in self._scenarios) / self.count
            for name in names
        ]
        frame = pd.DataFrame(columns)
        return frame.sort_values(["lost", "restored"], ascending=False, ignore_index=True)

    @cached_property
    def events(self) -> pd.DataFrame:
        """The day on which each event first happened to each family, in each sample."""
        frames, done = [], 0
        for scenario in self._scenarios:
            for (name, event), firsts in scenario.firsts.items():
                if name != ANY:
                    where = {"sample": done + firsts["sample"], "name": name, "outcome": event}
                    frames.append(pd.DataFrame(where | {"day": _days(scenario, firsts)}))
            done += scenario.count
        if not frames:
            return pd.DataFrame(columns=["sample", "name", "outcome", "day"])
        return pd.concat(frames).sort_values(["sample", "day"], ignore_index=True)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """The chance that it has happened by each day, to `Any` family and to each at risk."""
        curves = dict.fromkeys((ANY, outcome) for outcome in OUTCOMES)
        for scenario in self._scenarios:
            curves |= dict.fromkeys(key for key in scenario.firsts if key[1] in OUTCOMES)
        first_days = {
            curve: np.concatenate([_days(s, s.first(*curve)) for s in self._scenarios])
            for curve in curves
        }
        last_day = max(self.samples["days"].max(), *(d.max(initial=0) for d in first_days.values()))
        axis, frames = np.linspace(0, last_day, TIME_POINTS), []
        for (name, event), firsts in first_days.items():
            hits, least, most = self._hits(name, event)
            so_far, total = np.searchsorted(np.sort(firsts), axis, "right"), max(len(firsts), 1)
            by_day, least_by_day = so_far * hits / total, so_far * least / total
            most_by_day = np.minimum(by_day + (most - hits), self.count)
            columns = chance(by_day, self.count, least_by_day, most_by_day).columns("probability")
            frames.append(pd.DataFrame({"name": name, "outcome": event, "day": axis, **columns}))
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """The spread of each cost, over the lifecycles that are not cut."""
        paid = self.samples[list(COSTS)].astype(float)
        spread = {
            name: paid.quantile(share, interpolation="nearest") for name, share in QUANTILES.items()
        }
        return pd.DataFrame({"mean": paid.mean(), **spread}).rename_axis("cost").reset_index()

    @cached_property
    def grid(self) -> pd.DataFrame:
        """Risk and cost for each `threshold` and `extend_to`, given to every policy alike."""
        return self.grid_for("")

    def grid_for(self, target: str, samples: int = GRID_SAMPLES) -> pd.DataFrame:
        """The same for one key or one policy, with the others as they are."""
        samples = min(self.count, _whole("samples", samples, 1, 1_000_000))
        return ttl_grid(self.plan, self.timing, samples, self.seed, target)

    @property
    def worst(self) -> int:
        return worst_of(self.samples)

    def run(self, sample: int | None = None) -> Run:
        """One sample, by default the worst, run in full on the exact ledger."""
        index = self.worst if sample is None else _whole("sample", sample, 0, self.count - 1)
        recording, ledgers = self.timing_of(index)
        return recording.run(ledgers)

    def timing_of(self, index: int) -> tuple[Recording, np.ndarray]:
        """A sample's scenario, and the ledger of each of its moments."""
        for scenario in self._scenarios:
            if index < scenario.count:
                break
            index -= scenario.count
        return scenario.recording, scenario.timing(index)

    def step(self, sample: int | None = None) -> "Stepper":
        """A sample, by default the worst, in the stepper at its first loss or restoration."""
        from splitlab.stepper import step

        run = self.run(sample)
        troubles = run.summary.troubles
        kinds = {trouble.kind for trouble in troubles if trouble.ledger <= run.trace.end_ledger}
        places = {"lost": "loss", "failed": "failure", "restored": "restoration"}
        return step(run, at=next((at for kind, at in places.items() if kind in kinds), None))

    def heat_map(self, target: str = "") -> "Picture":
        """`threshold` against `extend_to`, for every policy alike, or for one key or policy."""
        grid = self.grid_for(target) if target else self.grid
        text = "\n".join([self.title, *_best_policies(grid), *self._caveats()])
        return captioned(charts.ttl_heat_map(grid), text, self.assumptions)

    # What is shown

    def __repr__(self) -> str:
        """A notebook shows no tables, so here the riskiest families are named."""
        return "\n".join([self.title, self.headline, *self._riskiest(), *self.details])

    @property
    def title(self) -> str:
        plan, names = self.plan, [recording.plan.scenario.name for recording, _ in self.parts]
        story = f"{len(names)} weighted scenarios" if names[1:] else names[0]
        return f"{plan.layout.title} ({plan.layout.variant}, {story}) on {plan.network}"

    @property
    def headline(self) -> str:
        lines = [
            *self._caveats(),
            f"Of {counted(self.count, 'lifecycle')}, {self.chance('restored')} restore something"
            f" and {self.chance('lost')} lose something.",
        ]
        if later := self._lost_after_the_last_call():
            lines.append(
                f"In {percent(later)} the first loss comes after the last call, when nothing"
                " extends an entry that is still needed."
            )
        if failed := self.chance("failed").estimate:
            lines.append(f"In {percent(failed)} a call fails because an entry has expired.")
        if failing := self._always_failing():
            lines.append(f"Calls of {listed(failing)} fail even if nothing expires: see check.")
        return "\n".join(lines)

    @property
    def tables(self) -> list[ResultTable]:
        tables = [_families_table(self.families)]
        return [*tables, _grid_table(self.grid)] if self.with_grid else tables

    @property
    def details(self) -> list[str]:
        best = _best_policies(self.grid) if self.with_grid else []
        return ["\n".join([*best, *self._cost_sentences(), *self.warnings])]

    @property
    def figure(self) -> Figure:
        return charts.overview(self.families, self.over_time, self.samples)

    @property
    def data(self) -> dict[str, Any]:
        return {
            "samples": self.count,
            "seed": self.seed,
            **self.chance("restored").columns("restored"),
            **self.chance("lost").columns("lost"),
            "is_guessed": self.is_guessed,
            "unread": [gap.model_dump() for gap in self.plan.layout.file.unread],
            "families": self.families,
            "over_time": self.over_time,
            "costs": self.costs,
            "worst": self.worst,
            **({"grid": self.grid} if self.with_grid else {}),
        }

    @cached_property
    def warnings(self) -> list[str]:
        """Where the numbers may mislead."""
        return list(self._warnings())

    @cached_property
    def assumptions(self) -> list[str]:
        mix = ", ".join(
            f"{recording.plan.scenario.name} {percent(count / self.count)}"
            for recording, count in self.parts
        )
        timing = [*self.timing.sentences(), f"Scenarios, drawn with seed {self.seed}: {mix}."]
        network, *rest = assumptions(self.plan, self.parts[0][0].trace)
        return [network, *(f"Assumed: {sentence}" for sentence in timing), *rest]

    @property
    def main_assumptions(self) -> list[str]:
        timing = self.timing
        quiet = f"{percent(timing.dormancy)} go quiet for {days(timing.dormant_days)}"
        if not any(recording.clock.fits_a_silence for recording, _ in self.parts):
            quiet = f"no silence of {days(timing.dormant_days)}, as no call's slack allows one"
        return [f"calls {days(timing.late_days)} late", quiet, *main_assumptions(self.plan)]

    def _riskiest(self) -> Iterator[str]:
        own = self.families.query("kind != 'instance key'")
        for outcome in reversed(OUTCOMES):
            if len(top := own[own[outcome] > 0].nlargest(NAMED_FAMILIES, outcome)):
                chances = ", ".join(top["name"] + " " + top[outcome].map(percent))
                yield f"Most often {outcome}: {chances}."

    def _cost_sentences(self) -> Iterator[str]:
        if self.samples["fee"].isna().all():
            return
        median, p99, most = (self.costs.set_index("cost")[q] for q in ("median", "p99", "most"))
        for name, label in (("data_rent", "Data rent"), ("code_rent", "Code rent")):
            yield (
                f"{label} {xlm(median[name])} at the median, {xlm(p99[name])} at the 99th"
                " percentile."
            )
        yield (
            f"In a typical lifecycle the median caller pays {xlm(median['median_caller'])} and the"
            f" unluckiest {xlm(median['unluckiest_caller'])}; at worst, one caller pays"
            f" {xlm(most['unluckiest_caller'])}."
        )

    def _caveats(self) -> Iterator[str]:
        if self._guesses:
            yield f"Only an estimate, as it rests on guesses: {'; '.join(self._guesses)}."
        yield from unread_places(self.plan.layout)
        if self.over_a_limit:
            counted_as = "take them to succeed" if self._to_compare else "count them as failed"
            yield (
                f"Calls of {listed(self.over_a_limit)} fail on a network limit: see capacity. The"
                f" chances and costs {counted_as}."
            )

    def _warnings(self) -> Iterator[str]:
        if cut := int(self.samples["fee"].isna().sum()):
            reruns = sum(len(scenario.reruns) for scenario in self._scenarios)
            yield (
                f"In {percent(cut / self.count)} of lifecycles a call meets an expired entry"
                " and may act differently. Their costs are left out, and their later risks are"
                f" checked against {counted(reruns, 'full run')}."
            )
        if all(recording.clock.is_rigid for recording, _ in self.parts):
            yield "No wait in the scenario may vary, so every sample has the planned timing."
        if not (self._to_compare and self.over_a_limit) and (gap := self._error_of_a_typical_fee()):
            yield (
                f"Costs are approximate: run in full, a typical sample pays {xlm(abs(gap))}"
                f" {'more' if gap > 0 else 'less'}. Timing changes what this contract does, as"
                " with keys made from the date, caches that rebuild and adaptive TTLs."
            )

    # What both draw on

    @cached_property
    def stored(self) -> dict[str, tuple[Family, Family]]:
        """By name, each family that holds anything, and the family whose TTL it lives by."""
        stored = {}
        for trace in (recording.trace for recording, _ in self.parts):
            _, rows = np.unique(trace.family[trace.size > 0], return_index=True)
            for entry in (trace.entries[id] for id in trace.entry[trace.size > 0][rows]):
                if entry.family.kind not in ("classic", "outside"):
                    stored[entry.family.name] = entry.family, trace.holder(entry).family
        return stored

    @cached_property
    def _shares(self) -> dict[Any, dict[Any, float]]:
        return self.families.set_index("name")[list(EVENTS)].to_dict("index")

    @cached_property
    def _guesses(self) -> list[str]:
        guessed = Guesses(self.plan.layout, self.plan.parameters.is_guessed())
        needs, ttls = (
            guessed.keys_with("needed", "role", tier="temporary"),
            guessed.keys_with("ttl"),
        )
        guesses = {
            "the schedule of calls": guessed.schedule,
            f"how long {listed(needs, 3)} must last": needs,
            f"the TTL of {listed(ttls, 3)}": ttls,
        }
        return [guess for guess, applies in guesses.items() if applies]

    def _hits(self, name: str, event: Event) -> np.ndarray:
        hits = sum((scenario.hits(name, event) for scenario in self._scenarios), np.zeros(3))
        return hits.clip(0, self.count)

    def _always_failing(self) -> list[str]:
        """The entry points that fail unexpectedly in a recording, where nothing expires."""
        recordings = (each for each, _ in self.parts if not all(c.ok for c in each.trace.calls))
        runs = (Run(recording.plan, recording.trace) for recording in recordings)
        calls = (call for run in runs for call in run.unexpected_failures)
        return list(dict.fromkeys(call.name for call in calls if call.error not in LIMIT_ERRORS))

    def _lost_after_the_last_call(self) -> float:
        later = 0
        for scenario in self._scenarios:
            firsts, last_days = scenario.first(ANY, "lost"), scenario.frame["days"].to_numpy()
            later += int((_days(scenario, firsts) > last_days[firsts["sample"]]).sum())
        return later / self.count

    def _error_of_a_typical_fee(self) -> int:
        """How much more the sample of median cost pays when it is run in full."""
        fees = self.samples["fee"].dropna().sort_values()
        if not len(fees):
            return 0
        sample = int(fees.index[len(fees) // 2])
        return int(self.run(sample).trace.fees.total - fees[sample])

    def _safe_gap_days(self, family: Family) -> float:
        """Between two calls that extend it; NaN if its layout never does."""
        layout, network = self.plan.layout, self.plan.network
        policy = layout.policy(layout.keys[family.name]) if family.name in layout.keys else None
        if family.name in ("Instance", "Code"):
            policy = layout.policies.get("instance")
        if not policy or not policy.extends:
            return np.nan
        return float(network.days(ttl.safe_gap(network, policy.threshold, policy.extend_to)))


def _days(scenario: Lifecycles, firsts: np.ndarray) -> np.ndarray:
    return scenario.recording.trace.day(firsts["ledger"].astype(np.int64))


def _whole(name: str, given: object, least: int, most: int) -> int:
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise InputError(f"{name}: choose from {least:,} to {most:,}, not {given!r:.60}")
    return int(given)


def _families_table(families: pd.DataFrame) -> ResultTable:
    """A temporary key can only be lost, and any other only restored. An instance holds its keys."""
    rows = []
    for row in families.query("kind != 'instance key' and restored + lost > 0").to_dict("records"):
        event = "lost" if row["lost"] else "restored"
        interval = f"{percent(row[f'{event}_low'])} to {percent(row[f'{event}_high'])}"
        rows.append(row | {"event": event, "chance": row[event], "interval": interval})
    columns: dict[str, str | Column] = {
        "name": "Key",
        "event": "Risk",
        "chance": Column("Chance", percent),
        "interval": "95% interval",
        "restoration_fee": money("Mean cost"),
        "safe_gap_days": Column("Safe gap", days),
    }
    frame = pd.DataFrame(rows, columns=list(columns)).replace({"restoration_fee": {0: np.nan}})
    return ResultTable("Keys at risk", frame, columns)


def _grid_table(grid: pd.DataFrame) -> ResultTable:
    columns = {
        "threshold_days": Column("Threshold (days)", day_number),
        "extend_to_days": Column("Extend to (days)", day_number),
        "restored": Column("Restored", percent),
        "lost": Column("Lost", percent),
        "data_fee": money("Data"),
        "code_rent": money("Code rent"),
    }
    return ResultTable("TTL policies, safest first", _ranked(grid, "Safest"), columns)


def _ranked(grid: pd.DataFrame, goal: str) -> pd.DataFrame:
    """Whatever the goal, the policies that lose the least come first."""
    order = ["lost", "restored", "restorations", "fee"] if goal == "Safest" else ["lost", "fee"]
    return grid.assign(fee=grid["data_fee"] + grid["code_rent"]).sort_values(order)


def _best_policies(grid: pd.DataFrame) -> Iterator[str]:
    for goal in ("Cheapest", "Safest"):
        best = _ranked(grid, goal).iloc[0]
        cost = "no cost known"
        if best["fee"] > 0:
            cost = f"data {xlm(best['data_fee'])}, code {xlm(best['code_rent'])}"
        yield (
            f"{goal}: threshold {best['threshold']:,.0f} and extend_to {best['extend_to']:,.0f}"
            f" ({days(best['threshold_days'])} and {days(best['extend_to_days'])}):"
            f" {percent(best['restored'])} restore, {percent(best['lost'])} lose; {cost}."
        )
