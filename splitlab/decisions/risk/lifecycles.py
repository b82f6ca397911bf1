"""Sampled lifecycles, counted: under the design's own TTL policies, and under a grid of others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.run import Run
from splitlab.analysis.spans import LIMIT_ERRORS
from splitlab.decisions.replay.batch import Batch, Event
from splitlab.decisions.replay.chance import chance, interval
from splitlab.decisions.replay.recording import (
    CallId,
    Recording,
    check_work,
    identified_calls,
    round_ttls,
    shares,
)
from splitlab.decisions.replay.tape import with_a_stated_need
from splitlab.decisions.replay.timing import Timing
from splitlab.engine.player import STOPPED
from splitlab.errors import unknown
from splitlab.ledger.records import FOREVER, GONE, RESTORE, Extension
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.protocol import ttl
from splitlab.simulation.plan import Plan

ANY = "Any"  # in place of a family's name
COSTS = ("fee", "data_rent", "code_rent", "storage_fee", "median_caller", "unluckiest_caller")
DEPLOYER = "deployer"
# An event's first time in one sample. It is a forecast if it comes after the sample's cut.
FIRST = np.dtype([("sample", np.int32), ("ledger", np.uint32), ("is_forecast", np.bool_)])
Firsts = dict[tuple[str, Event], int]  # in one run, the ledger of each family's first such event


class Lifecycles:
    """One scenario's samples.

    Past a sample's cut, replay only forecasts. So the first `reruns` cut samples are run in full,
    and `hits` corrects the other forecasts by how often theirs came true. With no `reruns`, every
    forecast is believed, and cut samples keep their costs.
    """

    def __init__(self, recording: Recording, count: int, seed: Sequence[int], reruns: int) -> None:
        self.recording, self.count, self._seed = recording, count, seed
        self.fees: dict[str, float] = defaultdict(float)  # by family, summed over the samples
        self.restoration_fees: dict[str, float] = defaultdict(float)
        self.restorations: dict[str, float] = defaultdict(float)
        found: dict[tuple[str, Event], list[np.ndarray]] = defaultdict(list)
        frames, done = [], 0
        to_rerun: dict[int, Ints] = {}
        for ledgers in recording.timings(count, seed):
            batch = recording.replay(ledgers)
            frames.append(self._frame(batch, batch.cut & (reruns > 0)))
            for key, firsts in _firsts(batch, done):
                found[key].append(firsts)
            for name, by_sample in batch.fees():
                self.fees[name] += float(by_sample.sum(dtype=float))
            for name, fee in batch.restoration_fees.items():
                self.restoration_fees[name] += fee
                self.restorations[name] += batch.restored[name].sum()
            for column in np.flatnonzero(batch.cut)[: reruns - len(to_rerun)].tolist():
                to_rerun[done + column] = ledgers[:, column].copy()
            done += ledgers.shape[1]
        for name, fee in recording.write_fees.items():
            self.fees[name] += fee * count
        self.frame = pd.concat(frames, ignore_index=True)
        self._replayed = {key: np.concatenate(parts) for key, parts in found.items()}
        in_full = _run_in_full(recording, to_rerun)
        self.reruns = np.array(list(in_full), np.int32)
        self._unchecked = int(self.frame["cut"].sum()) - len(in_full) if reruns else 0
        self.firsts = self._with_reruns(in_full)
        for event in ("restored", "lost", "failed"):
            self.frame[event] = self.frame.index.isin(self.first(ANY, event)["sample"])

    def first(self, name: str, event: Event) -> np.ndarray:
        return self.firsts.get((name, event), np.empty(0, FIRST))

    def hits(self, name: str, event: Event) -> np.ndarray:
        """In how many samples it happens: an estimate, then its least and its most."""
        firsts = self.first(name, event)
        if not self._unchecked:
            return np.full(3, len(firsts), float)
        replayed = self._replayed.get((name, event), firsts[:0])
        # Among the reruns: where replay forecast it, where replay saw none, and where it happened.
        forecast = np.isin(self.reruns, replayed["sample"][replayed["is_forecast"]])
        not_forecast = ~np.isin(self.reruns, replayed["sample"])
        happened = np.isin(self.reruns, firsts["sample"])
        is_rerun = np.isin(replayed["sample"], self.reruns)
        unchecked = replayed[~is_rerun & self.frame["cut"].to_numpy()[replayed["sample"]]]
        with_forecast = np.count_nonzero(unchecked["is_forecast"])
        hits: np.ndarray = (
            len(firsts)
            - with_forecast
            + with_forecast * _share(happened[forecast], otherwise=1)
            + (self._unchecked - len(unchecked)) * _share(happened[not_forecast], otherwise=0)
        )
        return hits

    def restoration_fee(self, name: str) -> float:
        """What restoring a family costs, summed over the samples; NaN if replay priced none."""
        hits, _, _ = self.hits(name, "restored")
        if not (priced := len(self._replayed.get((name, "restored"), ()))):
            return np.nan if hits else 0.0
        return float(self.restoration_fees[name] * hits / priced)

    def timing(self, sample: int) -> Ints:
        return self.recording.clock.sample(sample, self.count, self._seed)

    def _frame(self, batch: Batch, has_no_cost: Mask) -> pd.DataFrame:
        recording, fixed, varying = self.recording, self.recording.fixed_fees, batch.total
        callers = [name for name in fixed if name != DEPLOYER] or [DEPLOYER]
        paid = np.sort(np.stack([batch.paid[name] + fixed[name] for name in callers], axis=1))
        costs = {
            "fee": varying.total + sum(fixed.values()),
            "data_rent": varying.data_rent,
            "code_rent": varying.code_rent,
            "storage_fee": varying.storage_fee + recording.trace.fees.storage_fee,
            "median_caller": paid[:, (len(callers) - 1) // 2],
            "unluckiest_caller": paid[:, -1],
        }
        return pd.DataFrame(
            {
                "scenario": recording.plan.scenario.name,
                "days": recording.trace.day(batch.end),
                "restored": False,
                "lost": False,
                "failed": False,
                "cut": batch.cut,
                **{n: pd.arrays.IntegerArray(c.copy(), has_no_cost) for n, c in costs.items()},
            }
        )

    def _with_reruns(self, in_full: dict[int, Firsts]) -> dict[tuple[str, Event], np.ndarray]:
        """The replayed events, with those samples' forecasts replaced by what really happens."""
        if not in_full:
            return self._replayed
        exact: dict[tuple[str, Event], list[tuple[int, int, bool]]] = defaultdict(list)
        for sample, found in in_full.items():
            for key, ledger in found.items():
                exact[key].append((sample, ledger, False))
        firsts = {}
        for key in self._replayed | exact:
            replayed = self._replayed.get(key, np.empty(0, FIRST))
            kept = replayed[~np.isin(replayed["sample"], self.reruns)]
            firsts[key] = np.concatenate([kept, np.array(exact[key], FIRST)])
        return firsts


def worst_of(samples: pd.DataFrame) -> int:
    """The sample to look at first: a failure, a loss, a restoration, and then the dearest."""
    order = ["failed", "lost", "restored", "fee"]
    return int(samples.sort_values(order, ascending=False).index[0])


def ttl_grid(plan: Plan, timing: Timing, samples: int, seed: int, target: str = "") -> pd.DataFrame:
    """Each threshold with each extend_to, all on the same timings.

    Costs and counts of restorations are means over the lifecycles that are not cut.
    """
    network, ttls = plan.network, round_ttls(plan.network)
    policies = [Extension(low, high) for high in ttls for low in ttls if low <= high]
    plan, varied = _extending(plan, target)
    totals: dict[str, Any] = defaultdict(float)
    for part, (each, count) in enumerate(shares(plan, samples, [seed])):
        recording = Recording(each, timing, vary=varied)
        check_work(recording, samples, len(policies))
        fixed = sum(recording.fixed_fees.values())
        for policy, batch in recording.trials(policies, count, [seed, part]):
            fees, whole = batch.total, ~batch.cut
            columns = {
                "restored": batch.suffers("restored"),
                "lost": batch.suffers("lost"),
                "whole": whole,
                "restorations": batch.restorations * whole,
                "data_fee": (fees.total - fees.code_rent + fixed) * whole,
                "code_rent": fees.code_rent * whole,
            }
            for name, column in columns.items():
                totals[name] += np.bincount(policy, column, len(policies))
    whole_count = np.where(totals["whole"] > 0, totals["whole"], np.nan)
    frame = pd.DataFrame(policies)
    return frame.assign(
        threshold_days=network.days(frame["threshold"]),
        extend_to_days=network.days(frame["extend_to"]),
        safe_gap_days=[network.days(ttl.safe_gap(network, *policy)) for policy in policies],
        **chance(totals["restored"], samples).columns("restored"),
        **chance(totals["lost"], samples).columns("lost"),
        **{name: totals[name] / whole_count for name in ("restorations", "data_fee", "code_rent")},
    )


def _extending(plan: Plan, target: str) -> tuple[Plan, list[str]]:
    """The plan with the target extending, on access if it never does, and the names to vary."""
    layout = plan.layout
    if not target:
        if not any(policy.extends for policy in layout.policies.values()):
            plan = plan.but({"extend_on": "access"})
        return plan, [name for name, policy in plan.layout.policies.items() if policy.extends]
    targets = [*ttl.TIERS, *layout.policies, *layout.keys]
    if target not in targets:
        raise unknown("TTL policy or key", target, targets)
    key = layout.keys.get(target)
    policy = layout.policy(key) if key else layout.policies.get(target)
    is_idle = not (policy and policy.extends)
    return plan.but({f"extend_on.{target}": "access"}) if is_idle else plan, [target]


def _firsts(batch: Batch, first_sample: int) -> Iterator[tuple[tuple[str, Event], np.ndarray]]:
    of_any = {(ANY, event): batch.first_of_any(event) for _, event in batch.first}
    for (name, event), ledgers in (batch.first | of_any).items():
        hit = np.flatnonzero(ledgers < FOREVER)
        firsts = np.empty(len(hit), FIRST)
        firsts["sample"], firsts["ledger"] = first_sample + hit, ledgers[hit]
        # The call that makes the cut may fail, and then it restores nothing.
        firsts["is_forecast"] = ledgers[hit] + (event == "restored") > batch.cut_at[hit]
        yield (name, event), firsts


def _run_in_full(recording: Recording, timings: dict[int, Ints]) -> dict[int, Firsts]:
    """By sample. A run that had to stop shows nothing of what follows, so it is left out."""
    by_timing: dict[bytes, Firsts | None] = {}
    for ledgers in timings.values():
        if ledgers.tobytes() not in by_timing:
            run = recording.run(ledgers)
            has_stopped = any(call.error == STOPPED for call in run.trace.calls)
            by_timing[ledgers.tobytes()] = None if has_stopped else _firsts_in(run, recording.trace)
    found = {sample: by_timing[ledgers.tobytes()] for sample, ledgers in timings.items()}
    return {sample: firsts for sample, firsts in found.items() if firsts is not None}


def _over_a_limit(trace: Trace) -> dict[CallId, int]:
    """The index of each call that was submitted, and failed on a limit."""
    calls = identified_calls(trace)
    return {id: c.index for id, c in calls if c.error in LIMIT_ERRORS and not c.simulated}


def _firsts_in(run: Run, recorded: Trace) -> Firsts:
    trace, spans = run.trace, run.spans
    over_a_limit = _over_a_limit(trace)
    always_over = _over_a_limit(recorded) if over_a_limit else {}
    newly_over = [index for id, index in over_a_limit.items() if id not in always_over]
    too_much = (trace.ops & RESTORE > 0) & np.isin(trace.call, newly_over)
    restored = too_much | (trace.applied & (trace.ops & RESTORE > 0))
    missed = trace.of_kind("data") & (trace.ops & GONE > 0)
    stated = [family.id for family in with_a_stated_need(trace)]
    lost = spans.lost | (spans.lost_later & np.isin(spans.family, stated))
    failed_calls, causes = list(spans.failures), list(spans.failures.values())
    events: list[tuple[Event, Ints, Ints]] = [
        ("restored", trace.family[restored], trace.ledger[restored]),
        ("lost", spans.family[lost], spans.live_until[lost] + 1),
        ("missed", trace.family[missed], trace.ledger[missed]),
        ("failed", spans.family[causes], trace.call_ledger[failed_calls]),
        ("failed", trace.family[too_much], trace.ledger[too_much]),
    ]
    firsts: Firsts = {}
    for event, families, ledgers in events:
        for ledger, id in zip(ledgers.tolist(), families.tolist(), strict=True):
            for name in (trace.families[id].name, ANY):
                firsts[name, event] = min(firsts.get((name, event), ledger), ledger)
    return firsts


def _share(happened: Mask, otherwise: float) -> np.ndarray:
    """The share of some reruns in which an event happened, and its interval."""
    if not len(happened):
        return np.array([otherwise, 0, 1])
    return np.array([happened.mean(), *interval(happened.sum(), len(happened))])
