"""The chance of restoration and loss, and the spread of cost, over many timings."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import gt
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splitlab.analysis.assumptions import assumptions
from splitlab.analysis.run import Run
from splitlab.decisions.replay.bill import Bill, Event
from splitlab.decisions.replay.chance import estimate, percent, with_interval
from splitlab.decisions.replay.recording import Recording, check_work, shares
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk import charts
from splitlab.decisions.risk.ttl_grid import grid_summary, ttl_grid
from splitlab.errors import InputError
from splitlab.ledger.records import FOREVER
from splitlab.protocol import limits, ttl
from splitlab.simulation.plan import Plan
from splitlab.units import counted, xlm
from splitlab.views.result import Result, captioned
from splitlab.views.theme import Figure

if TYPE_CHECKING:
    from splitlab.stepper.widget import Stepper
    from splitlab.views.live import Picture

ANY = "Any"
OUTCOMES: tuple[Event, ...] = ("restored", "lost")
COSTS = ("fee", "data_rent", "code_rent", "storage_fee", "median_caller", "unluckiest_caller")
QUANTILES = {"least": 0, "p5": 0.05, "median": 0.5, "p95": 0.95, "p99": 0.99, "most": 1}
DEPLOYER = "deployer"
NAMED_FAMILIES = 4
TIME_POINTS = 121
GRID_SAMPLES = 1_000


class Risk(Result):
    """Probabilities are shares of lifecycles, with 95% intervals. docs/decisions.md has more."""

    def __init__(
        self,
        plan: Plan,
        timing: Timing,
        samples: int,
        seed: int,
        *,
        priced: bool = True,
        cuts: bool = True,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self.plan, self.timing, self.count, self.seed = plan, timing, samples, seed
        self.parts = [
            (Recording(each, timing, poll=poll), count)
            for each, count in shares(plan, samples, [seed])
        ]
        for recording, _ in self.parts:
            check_work(recording, samples)
        self._stored = {
            family.name: family
            for trace in (recording.trace for recording, _ in self.parts)
            for family in (trace.families[id] for id in np.unique(trace.family[trace.size > 0]))
            if family.kind not in ("classic", "outside")
        }
        self._firsts: dict[tuple[str, Event], list[tuple[np.ndarray, np.ndarray]]] = {}
        self.fees: dict[str, float] = defaultdict(float)  # each family's mean, writes included
        lifecycles, done = [], 0
        for part, (recording, count) in enumerate(self.parts):
            for bill in recording.bills(count, [seed, part], priced=priced, cuts=cuts):
                self._keep_firsts(recording, bill, done)
                lifecycles.append(_lifecycles(recording, bill, priced))
                done += len(bill.end)
                for name, fee in bill.fees():
                    self.fees[name] += fee.sum() / samples
            for name, fixed in recording.write_fees.items() if priced else ():
                self.fees[name] += fixed * count / samples
        self.samples = pd.concat(lifecycles, ignore_index=True).rename_axis("sample")

    @property
    def figure(self) -> Figure:
        return charts.overview(self.families, self.over_time, self.samples)

    def heat_map(self, target: str = "") -> "Picture":
        """`threshold` against `extend_to`, for every policy alike, or for one key or policy."""
        grid = self.grid_for(target) if target else self.grid
        summary = f"{self.title} on {self.plan.network}\n{grid_summary(grid)}"
        return captioned(charts.ttl_heat_map(grid), summary, self.assumptions)

    def step(self, sample: int | None = None) -> "Stepper":
        """A sample, by default the worst, in the stepper at its first loss or restoration."""
        from splitlab.stepper import step

        run = self.run(sample)
        kinds = {trouble.kind for trouble in run.summary.troubles}
        places = {"lost": "loss", "failed": "failure", "restored": "restoration"}
        return step(run, at=next((at for kind, at in places.items() if kind in kinds), None))

    def __repr__(self) -> str:
        lines = [f"{self.title} on {self.plan.network}", self.headline]
        own = self.families[self.families["kind"] != "instance key"]
        for outcome in reversed(OUTCOMES):
            if len(top := own[own[outcome] > 0].nlargest(NAMED_FAMILIES, outcome)):
                chances = ", ".join(top["name"] + " " + top[outcome].map(percent))
                lines.append(f"Most often {outcome}: {chances}.")
        if "fee" in self.samples and self.samples["fee"].notna().any():
            cost = self.costs.set_index("cost")
            lines += [
                f"{label} {xlm(cost['median'][name])} at the median,"
                f" {xlm(cost['p99'][name])} at the 99th percentile."
                for name, label in (("data_rent", "Data rent"), ("code_rent", "Code rent"))
            ]
            lines.append(
                f"In a typical lifecycle the median caller pays"
                f" {xlm(cost['median']['median_caller'])} and the unluckiest"
                f" {xlm(cost['median']['unluckiest_caller'])}; at worst, one caller pays"
                f" {xlm(cost['most']['unluckiest_caller'])}."
            )
        return "\n".join([*lines, *self.warnings])

    @property
    def title(self) -> str:
        names = [recording.plan.scenario.name for recording, _ in self.parts]
        story = f"{len(names)} weighted scenarios" if names[1:] else names[0]
        return f"{self.plan.layout.title} ({self.plan.layout.variant}, {story})"

    @property
    def headline(self) -> str:
        restored, lost = (
            with_interval(int(self.samples[outcome].sum()), self.count) for outcome in OUTCOMES
        )
        return (
            f"Of {counted(self.count, 'lifecycle')}, {restored} restore something"
            f" and {lost} lose something."
        )

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each stored family's chance of a restoration and of a loss, riskiest first."""
        stored = self._stored.values()
        frame = pd.DataFrame(
            [(family.name, family.kind, family.tier) for family in stored],
            columns=["name", "kind", "tier"],
        )
        holders = ["Instance" if each.kind == "instance key" else each.name for each in stored]
        for outcome in (*OUTCOMES, "missed"):
            hits = np.array([len(self._days(name, outcome)) for name in holders])
            frame = frame.assign(**estimate(outcome, hits, self.count))
        frame["safe_gap_days"] = [self._safe_gap_days(name) for name in holders]
        frame["fee"] = [self.fees.get(name, np.nan) for name in frame["name"]]
        return frame.sort_values(["lost", "restored"], ascending=False, ignore_index=True)

    @cached_property
    def events(self) -> pd.DataFrame:
        """The first time in each sample that a family was restored, lost or missed."""
        frames = [
            pd.DataFrame({"sample": samples, "name": name, "outcome": outcome, "day": days})
            for (name, outcome), parts in self._firsts.items()
            for samples, days in parts
            if name != ANY
        ]
        if not frames:
            return pd.DataFrame(columns=["sample", "name", "outcome", "day"])
        return pd.concat(frames).sort_values(["sample", "day"], ignore_index=True)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """The chance that it has happened by each day, to `Any` family and to each at risk."""
        at_risk = [key for key in self._firsts if key[1] in OUTCOMES and key[0] != ANY]
        days = np.linspace(0, self.samples["days"].max(), TIME_POINTS)
        frames = []
        for name, outcome in [*((ANY, outcome) for outcome in OUTCOMES), *at_risk]:
            hits = np.searchsorted(np.sort(self._days(name, outcome)), days, side="right")
            chance = estimate("probability", hits, self.count)
            frames.append(pd.DataFrame({"name": name, "outcome": outcome, "day": days, **chance}))
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """The spread of each cost, over the lifecycles that were not cut short by a loss."""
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
        return ttl_grid(self.plan, self.timing, min(self.count, samples), self.seed, target)

    @property
    def worst(self) -> int:
        """The sample to look at first: a loss, then a restoration, then the dearest."""
        order = [name for name in ("lost", "restored", "fee") if name in self.samples]
        return int(self.samples.sort_values(order, ascending=False).index[0])

    def run(self, sample: int | None = None) -> Run:
        """One sample, by default the worst, run in full on the exact ledger."""
        index = self.worst if sample is None else sample
        for part, (recording, count) in enumerate(self.parts):
            if 0 <= index < count:
                return recording.run(recording.clock.sample(index, count, [self.seed, part]))
            index -= count
        raise InputError(f"sample: choose from 0 to {self.count - 1:,}, not {sample:,}")

    @cached_property
    def warnings(self) -> list[str]:
        """Where the figures may mislead."""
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

    def _warnings(self) -> Iterator[str]:
        if cut := int(self.samples["cut"].sum()):
            yield (
                f"{percent(cut / self.count)} of lifecycles stop at a call that looks for a lost"
                " entry. Their later risks and their costs are not counted."
            )
        if all(recording.clock.is_rigid for recording, _ in self.parts):
            yield "No wait in the scenario may vary, so every sample has the planned timing."
        keys = self.plan.layout.keys
        doomed = [
            name
            for name, family in self._stored.items()
            if family.tier == "temporary" and family.role != "cache"
            if name in keys and family.needed.text == "forever"
        ]
        if doomed:
            yield (
                f"Temporary but needed forever, so lost once calls stop: {', '.join(doomed)}."
                " Only losses up to the last call and idle_days after it are counted."
            )
        most = limits.allowed(self.plan.network)
        calls = (call for recording, _ in self.parts for call in recording.trace.calls)
        if any(any(map(gt, call.usage, most)) for call in calls):
            yield "A call passes a network limit, which replay ignores; see capacity."
        else:
            yield from self._spot_check()

    def _spot_check(self) -> Iterator[str]:
        """Run the sample of median cost in full, to show when replay is only approximate."""
        fees = self.samples.reindex(columns=["fee"])["fee"].dropna().sort_values()
        if len(fees):
            sample = int(fees.index[len(fees) // 2])
            summary = self.run(sample).summary
            if gap := summary.fee - fees[sample]:
                yield (
                    f"Costs are approximate: run in full, a typical sample pays {xlm(abs(gap))}"
                    f" {'more' if gap > 0 else 'less'}. Timing changes this contract's path, as"
                    " keys made from the date, caches that rebuild and adaptive TTLs do."
                )

    def _safe_gap_days(self, name: str) -> float:
        """Between two calls that extend it; NaN if its layout never does."""
        layout, network = self.plan.layout, self.plan.network
        policy = layout.policy(layout.keys[name]) if name in layout.keys else None
        if name in ("Instance", "Code"):
            policy = layout.policies.get("instance")
        if not policy or not policy.extends:
            return np.nan
        return float(network.days(ttl.safe_gap(network, policy.threshold, policy.extend_to)))

    def _keep_firsts(self, recording: Recording, bill: Bill, done: int) -> None:
        trace = recording.trace
        firsts = {(trace.families[id].name, event): at for (id, event), at in bill.first.items()}
        for (_, event), first in list(firsts.items()):
            firsts[ANY, event] = np.minimum(firsts.get((ANY, event), first), first)
        for key, first in firsts.items():
            if len(hit := np.flatnonzero(first < FOREVER)):
                found = (done + hit).astype(np.int32), trace.day(first[hit])
                self._firsts.setdefault(key, []).append(found)

    def _days(self, name: str, outcome: Event) -> np.ndarray:
        return np.concatenate([[], *(days for _, days in self._firsts.get((name, outcome), []))])


def _lifecycles(recording: Recording, bill: Bill, priced: bool) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "scenario": recording.plan.scenario.name,
            "days": recording.trace.day(bill.end),
            "restored": bill.suffers("restored"),
            "lost": bill.suffers("lost"),
            "cut": bill.cut,
        }
    )
    if not priced:
        return frame
    fixed = recording.fixed_fees
    callers = [name for name in fixed if name != DEPLOYER] or [DEPLOYER]
    paid = np.sort(np.stack([bill.paid[name] + fixed[name] for name in callers], axis=1))
    data_rent, code_rent = bill.data_rent, bill.code_rent
    storage_fee = bill.restoring_fee + sum(call.storage_fee for call in recording.trace.calls)
    fee = data_rent + code_rent + bill.restoring_fee + sum(fixed.values())
    costs = (fee, data_rent, code_rent, storage_fee, paid[:, (len(callers) - 1) // 2], paid[:, -1])
    known = (pd.arrays.IntegerArray(cost.copy(), bill.cut) for cost in costs)
    return frame.assign(**dict(zip(COSTS, known, strict=True)))
