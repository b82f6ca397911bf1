"""A recommended design: chosen on one set of timings, then confirmed and priced on another."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from tqdm.std import tqdm

from splitlab.analysis.run import Run
from splitlab.decisions.advice import charts, families, rust
from splitlab.decisions.advice.reasons import reason
from splitlab.decisions.advice.search import Search
from splitlab.decisions.advice.trials import Sampling
from splitlab.decisions.replay.chance import Z, interval, percent
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk.result import Risk
from splitlab.errors import InputError
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Policy
from splitlab.ledger.records import Extension
from splitlab.ledger.trace import Trace
from splitlab.protocol.network import FASTEST_CLOSE, SETTINGS
from splitlab.simulation.plan import Plan
from splitlab.units import counted, listed, xlm
from splitlab.views.result import Result
from splitlab.views.theme import Figure

FRONTIER_BOUNDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1)
PROGRESS_FROM = 1_000_000  # calls times samples
MAX_SAMPLES = 100_000
UNSEEN_FOR_EACH = 4  # one design is cheap to replay, next to the search's hundreds
SHARED = ("Instance", "Code")


class Advice(Result):
    """`bound` is the most that any one family may risk a restoration. Loss is never allowed."""

    def __init__(
        self,
        plan: Plan,
        timing: Timing,
        bound: float,
        samples: int,
        seed: int,
        policies: Sequence[Extension] | None = None,
    ) -> None:
        _check_bound(bound, samples)
        self.original, self.bound = plan, bound
        unseen = UNSEEN_FOR_EACH * samples
        is_quick = plan.parameters.calls() * samples < PROGRESS_FROM
        with tqdm(desc="Searching", unit=" replays", leave=False, disable=is_quick) as bar:
            self.before = Risk(plan, timing, unseen, seed + 1, cuts=False)
            self._search = Search(
                self.before, Sampling(timing, samples, seed, bar.update), policies
            )
        self._choice = self._search.choose(bound)
        self.settings = self._search.settings(self._choice)
        self.plan = plan.but(self.settings)
        self.after = Risk(self.plan, timing, unseen, seed + 1)

    @property
    def figure(self) -> Figure:
        return charts.advice(self.frontier, self.placement, self.keys)

    def __repr__(self) -> str:
        keys = self.keys
        changed = keys[keys["changed"]]
        moved = changed[changed["tier"] != changed["old_tier"]].nlargest(len(keys), "old_fee")
        lines = [
            f"{self.before.title} on {self.plan.network}",
            f"For at most a {percent(self.bound)} chance of restoring any one family:"
            f" {counted(len(moved), 'move')} and"
            f" {counted(len(changed) - len(moved), 'other change')} of TTL policy.",
        ]
        for (old, new), group in moved.groupby(["old_tier", "tier"]):
            verb = "Drop" if new == "dropped" else f"From {old} to {new}"
            lines.append(f"{verb}: {listed(group['name'])}.")
        before, after = self.totals.to_dict("records")
        lines += [
            f"A lifecycle's data costs {xlm(after['data_fee'])} instead of"
            f" {xlm(before['data_fee'])}, and its code {xlm(after['code_fee'])} instead of"
            f" {xlm(before['code_fee'])}.",
            f"Something is restored in {percent(after['restored'])} of lifecycles instead of"
            f" {percent(before['restored'])}, and lost in {percent(after['lost'])} instead of"
            f" {percent(before['lost'])}.",
        ]
        return "\n".join([*lines, *self._caveats()])

    @property
    def assumptions(self) -> list[str]:
        margin = (
            f"Assumed: Ledgers may come to close in {percent(FASTEST_CLOSE)} of today's"
            " time, and a temporary entry must outlast its need even then."
        )
        *stated, left_out = self.before.assumptions
        return [*stated, margin, "Assumed: Only the scenarios' calls touch these keys.", left_out]

    @cached_property
    def keys(self) -> pd.DataFrame:
        """One row a key, after the instance and the code. Figures are from the unseen timings."""
        rows = [self._row(name) for name in (*SHARED, *self.original.layout.keys)]
        frame = pd.DataFrame(rows).astype({"threshold": "Int64", "extend_to": "Int64"})
        for column, risk in (("old_fee", self.before), ("fee", self.after)):
            frame[column] = frame["name"].map(families.fees(risk)).fillna(0.0)
        frame["saving"] = frame["old_fee"] - frame["fee"]
        old, found = (
            risk.families.set_index("name").select_dtypes("number").reindex(frame["name"]).fillna(0)
            for risk in (self.before, self.after)
        )
        frame["old_restored"] = old["restored"].to_numpy(float)
        frame["restored"] = found["restored"].to_numpy(float)
        holds = (found["restored_low"] <= self.bound) & (found["lost"] == 0)
        frame["confirmed"] = holds.to_numpy() & frame["meets"] & self.confirmations["clean"].all()
        return frame[[*frame.columns.drop(["reason", "rust"]), "reason", "rust"]]

    @property
    def changes(self) -> pd.DataFrame:
        return self.keys[self.keys["changed"]].reset_index(drop=True)

    @property
    def rust(self) -> str:
        """Constants for every policy that changes."""
        return "\n\n".join(filter(None, self.changes["rust"]))

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Mean fees for our entries: rent, TTL-entry writes, restoration and writes."""
        rows = [
            {
                "design": design,
                "data_fee": sum(risk.fees.values()) - risk.fees["Code"],
                "code_fee": risk.fees["Code"],
                "restored": risk.samples["restored"].mean(),
                "lost": risk.samples["lost"].mean(),
                "worst_family": risk.families["restored"].max(),
            }
            for design, risk in (("current", self.before), ("advised", self.after))
        ]
        return pd.DataFrame(rows)

    @cached_property
    def confirmations(self) -> pd.DataFrame:
        """Full runs on the exact ledger: each scenario's worst unseen timing, and its first."""
        after, rows = self.after, []
        for (recording, _), (old, _) in zip(after.parts, self.before.parts, strict=True):
            own = after.samples[after.samples["scenario"] == recording.plan.scenario.name]
            worst = own.sort_values(["lost", "restored", "fee"], ascending=False).index[0]
            for sample in dict.fromkeys([worst, own.index[0]]):
                run = after.run(sample)
                trouble = self._trouble(run, sample, _failures(old.trace))
                rows.append(
                    {
                        "sample": sample,
                        "scenario": recording.plan.scenario.name,
                        "fee": run.summary.fee,
                        "replayed_fee": own["fee"][sample],
                        "clean": not trouble,
                        "trouble": trouble,
                    }
                )
        return pd.DataFrame(rows)

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """The cheapest design for each bound, with its riskiest family, on the searched timings."""
        search, rows = self._search, []
        samples = search.sampling.samples
        for bound in sorted({*FRONTIER_BOUNDS, self.bound}):
            if bound >= interval(0, samples)[1]:
                choice = search.choose(bound)
                options = (choice.instance, *choice.keys.values())
                rows.append(
                    {
                        "bound": bound,
                        "data_fee": choice.cost - choice.instance.code_cost + search.other_cost,
                        "code_fee": choice.instance.code_cost,
                        "worst_family": choice.hits / samples,
                        "unmet": sum(not search.meets(option, bound) for option in options),
                        "chosen": bound == self.bound,
                    }
                )
        return pd.DataFrame(rows)

    @cached_property
    def placement(self) -> pd.DataFrame:
        """Each stored key's largest size as an entry, and accesses to one entry in a lifecycle."""
        keys = self.keys[~self.keys["name"].isin(SHARED)][["name", "old_tier", "tier"]]
        return keys.merge(families.usage(self.before), on="name")

    def _trouble(self, run: Run, sample: int, planned: list[tuple[int, str]]) -> str:
        """A loss, a limit, or a failure that is neither planned nor there without the advice."""
        sentences = {trouble.kind: trouble.sentence for trouble in run.summary.troubles}
        failures = _failures(run.trace)
        if "lost" in sentences or failures == planned:
            return sentences.get("lost", "")
        passes_a_limit = any(error in SETTINGS for _, error in failures)
        if not passes_a_limit and failures == _failures(self.before.run(sample).trace):
            return ""
        return sentences.get("failed", "A call that should be refused now succeeds.")

    def _row(self, name: str) -> dict[str, Any]:
        old_tier, old = _storage(self.original.layout, name)
        tier, policy = _storage(self.plan.layout, name)
        search, is_shared = self._search, name in SHARED
        option = self._choice.instance if is_shared or tier == "instance" else None
        option = self._choice.keys.get(name, option) if is_shared or name in search.used else None
        unextended = "with the instance" if tier == "instance" and not is_shared else "never"
        own = None if name == "Code" else policy
        return {
            "name": name,
            "old_tier": old_tier,
            "tier": tier,
            "extend_on": rust.when(policy) if policy else unextended,
            "threshold": policy and policy.threshold,
            "extend_to": policy and policy.extend_to,
            "changed": name != "Code" and (tier, policy) != (old_tier, old),
            "stored": option is not None,
            "meets": name not in search.stuck and (not option or search.meets(option, self.bound)),
            "reason": reason(search, name, tier, option, self.bound),
            "rust": rust.constants(name, tier, own, self.plan.network) if own else "",
        }

    def _caveats(self) -> Iterator[str]:
        keys, runs = self.keys, self.confirmations
        stuck = keys["name"].isin(self._search.stuck)
        leaving = keys[(keys["old_tier"] == "instance") & (keys["tier"] == "persistent")]
        if len(optional := leaving[~leaving["name"].isin(self._search.dangers)]):
            yield (
                f"Moving {listed(optional['name'])} out of the instance is optional, and suits only"
                " these scenarios. If other users' calls touch a key, leave it there."
            )
        if stuck.any():
            yield f"Unsafe until the code changes: {listed(keys['name'][stuck])}."
        if len(unmet := keys[~keys["meets"] & ~stuck]):
            yield (
                f"No policy meets the bound for {listed(unmet['name'])}, which risk up to"
                f" {percent(unmet['restored'].max())}. "
                + (
                    "More samples may show that one does."
                    if unmet["restored"].max() <= self.bound
                    else "The calls that could extend them come too far apart, so use a keeper."
                )
            )
        tokens = self.after.families.query("kind == 'token' and restored > @self.bound")
        if len(tokens):
            yield (
                f"The token sets the TTL of {listed(tokens['name'])}, which risks"
                f" {percent(tokens['restored'].max())} whatever the layout."
            )
        if not runs["clean"].all():
            yield f"Not confirmed by a full run. {runs['trouble'][~runs['clean']].iloc[0]}"
        elif len(doubtful := keys[keys["meets"] & ~keys["confirmed"]]):
            yield f"Over the bound on unseen timings: {listed(doubtful['name'])}. Use more samples."
        else:
            yield (
                f"Confirmed on {counted(self.after.count, 'timing')} that the search did not see,"
                f" {len(runs)} of them run in full."
            )


def _check_bound(bound: float, samples: int) -> None:
    if not 0 < bound <= 1:
        raise InputError(
            f"bound: choose a chance above 0 and at most 1, such as 0.05, not {bound:g}; no policy"
            " rules restoration out, as any silence longer than the maximum TTL archives an entry"
        )
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples: choose from 1 to {MAX_SAMPLES:,}, not {samples:,}")
    if interval(0, samples)[1] > bound:
        raise InputError(
            f"bound: {counted(samples, 'sample')} cannot show a chance as low as {bound:g};"
            f" that takes {np.ceil(Z**2 * (1 - bound) / bound):,.0f} samples"
        )


def _failures(trace: Trace) -> list[tuple[int, str]]:
    return [(call.index, call.error) for call in trace.calls if call.error]


def _storage(layout: Layout, name: str) -> tuple[str, Policy | None]:
    """A key's tier and its own policy. A key in the instance goes by the instance's."""
    if name in SHARED:
        policy = layout.policies.get("instance")
        return (
            "instance" if name == "Instance" else "persistent",
            policy if policy and policy.extends else None,
        )
    if name not in layout.keys:
        return "dropped", None
    key = layout.keys[name]
    return key.tier, layout.policy(key) if key.tier != "instance" or key.ttl else None
