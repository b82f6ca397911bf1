"""One workload under several designs or networks, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.assumptions import caveats, main_assumptions
from splitlab.analysis.run import Run
from splitlab.analysis.spans import OUTCOMES
from splitlab.analysis.summary import NO_TROUBLE
from splitlab.analysis.troubles import failure_sentence
from splitlab.decisions.compare import charts
from splitlab.errors import InputError
from splitlab.protocol.network import Network
from splitlab.units import counted, listed, xlm, xlm_amount
from splitlab.views.result import Column, Result, ResultTable, money
from splitlab.views.theme import Figure

MAX_SIDES = 8
MOST_NAMED = 3  # settings in a label
SDK_TEST = "sdk-test"
TOTALS: dict[str, str | Column] = {
    "entries": "Entries",
    "bytes": "Bytes",
    "failed_calls": "Failed calls",
    "restored": "Restored",
    "lost": "Lost",
    "data_rent": money("Data rent"),
    "code_rent": money("Code rent"),
}


def totals(run: Run) -> dict[str, Any]:
    """A run as one row. `TOTALS` has the columns that a table shows."""
    summary, spans = asdict(run.summary), run.spans
    troubles = summary.pop("troubles")
    expired = np.bincount(spans.outcomes(np.flatnonzero(spans.expires)), minlength=len(OUTCOMES))
    return {
        **summary,
        "fee": run.summary.fee,
        **dict(zip(OUTCOMES, expired.tolist(), strict=True)),
        "trouble": troubles[0]["sentence"] if troubles else "",
    }


def check_sides(count: int, labels: object) -> None:
    if not 2 <= count <= MAX_SIDES:
        raise InputError(
            f"compare takes 2 to {MAX_SIDES} sides, not {count:,}: give two contracts, or several"
            " values of one setting; a sweep takes more"
        )
    is_a_list = isinstance(labels, Sequence) and not isinstance(labels, str)
    if labels is not None and not (is_a_list and len(labels) == count):  # type: ignore[arg-type]
        raise InputError(f"labels: give a list with a name for each of the {count} sides")


class Comparison(Result):
    """The first side is the baseline. `runs` has each side's run, by its label."""

    def __init__(self, runs: Sequence[Run], labels: Sequence[str] | None = None) -> None:
        names = list(map(str, labels or _labels(runs)))
        if len(set(names)) < len(names):
            names = [f"{number}. {name}".strip(". ") for number, name in enumerate(names, 1)]
        self.runs = dict(zip(names, runs, strict=True))

    def __repr__(self) -> str:
        """A notebook shows no tables, so here each side's totals are written out."""
        lines = [self.title]
        for label, run in self.runs.items():
            entries = counted(run.summary.entries, "entry", "entries")
            lines += [f"{label}: {entries}, {run.summary.bytes:,} B, {run.trace.fees}."]
            lines += [_troubles(run)]
        return "\n".join([*lines, self.headline])

    @property
    def title(self) -> str:
        networks = dict.fromkeys(str(run.network) for run in self.runs.values())
        return f"{counted(len(self.runs), 'side')} compared on {' and '.join(networks)}"

    @property
    def headline(self) -> str:
        sides = self.totals.set_index("side")
        cost = sides["fee"] - sides["code_rent"]
        spread = f"{xlm(cost.min())} ({cost.idxmin()}) to {xlm(cost.max())} ({cost.idxmax()})"
        same = f"{xlm(cost.min())} on every side"
        lines = [
            *self.verdicts,
            f"Code apart, the cost is {same if cost.nunique() == 1 else spread}.",
        ]
        if len(faulty := sides.query("failed_calls > 0 or lost > 0")):
            lines.append(
                f"Calls fail or entries are lost with {listed(faulty.index)}, so a lower cost"
                " there may be no saving."
            )
        own = (line for run in self.runs.values() for line in caveats(run.guesses))
        return "\n".join([*lines, *dict.fromkeys(own)])

    @property
    def tables(self) -> list[ResultTable]:
        families = self.families
        differing = families.query("rent_change != 0 or bytes_change != 0")
        names = differing.sort_values("rent_change", key=abs, ascending=False)["name"].unique()
        rents = families.pivot(index="name", columns="side", values="rent").loc[names]
        by_side = rents.add_prefix("rent of ").reset_index()  # a side may be labelled "name"
        columns = {f"rent of {side}": Column(side, xlm_amount) for side in self.runs}
        return [
            ResultTable("Totals", self.totals, {"side": "Side", **TOTALS}),
            ResultTable("Rent in XLM, where the sides differ", by_side, {"name": "Key", **columns}),
        ]

    @property
    def details(self) -> list[str]:
        troubled = ((label, run) for label, run in self.runs.items() if run.summary.troubles)
        return [f"{label}:\n{_troubles(run)}" for label, run in troubled]

    @property
    def figure(self) -> Figure:
        return charts.comparison(self.totals, self.families)

    @property
    def data(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("verdicts", "totals", "families", "calls")}

    @property
    def main_assumptions(self) -> list[str]:
        phrases = (each for run in self.runs.values() for each in main_assumptions(run.plan))
        return list(dict.fromkeys(phrases))

    @property
    def verdicts(self) -> list[str]:
        """Whether a workload fares on each other network as it does under SDK test settings."""
        return list(self._verdicts())

    @property
    def assumptions(self) -> list[str]:
        """Those of every side, each once."""
        return list(dict.fromkeys(line for run in self.runs.values() for line in run.assumptions))

    @cached_property
    def totals(self) -> pd.DataFrame:
        return pd.DataFrame([{"side": label, **totals(run)} for label, run in self.runs.items()])

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each side's families, with their change from the baseline."""
        every = (run.placement.assign(side=label) for label, run in self.runs.items())
        frame = pd.concat(every).set_index(["side", "name"])
        names = frame.index.unique("name")
        frame = frame.reindex(
            pd.MultiIndex.from_product([list(self.runs), names], names=["side", "name"])
        )
        amounts = ["count", "bytes", "peak_bytes", "accesses", "rent"]
        frame[amounts] = frame[amounts].fillna(0).astype(np.int64)
        for amount in ("bytes", "rent"):
            baseline = frame[amount].to_numpy()[: len(names)]
            frame[f"{amount}_change"] = frame[amount] - np.tile(baseline, len(self.runs))
        return frame.reset_index()

    @cached_property
    def calls(self) -> pd.DataFrame:
        """For each side and entry point: how often it is called and fails, and its mean fees."""
        every = pd.concat(run.calls.assign(side=label) for label, run in self.runs.items())
        means = {fee: (fee, "mean") for fee in ("data_rent", "code_rent", "storage_fee", "fee")}
        grouped = every.groupby(["side", "name"], sort=False)
        return grouped.agg(calls=("name", "size"), failed=("error", "count"), **means).reset_index()

    def _verdicts(self) -> Iterator[str]:
        tests = [run for run in self.runs.values() if run.network.name == SDK_TEST]
        for run in self.runs.values():
            same = [test for test in tests if _workload(test) == _workload(run)]
            if run.network.name == SDK_TEST or not same:
                continue
            faults, known = _faults(run), _faults(same[0])
            name = run.network.name
            if new := [sentence for kind, sentence in faults.items() if kind not in known]:
                state = "Has other faults" if known else "Passes"
                yield f"{state} under SDK test settings, differs on {name}. {new[0]}"
            elif known.keys() - faults.keys():
                yield f"Has faults under SDK test settings that it lacks on {name}."
            elif known:
                first = next(iter(faults.values()))
                yield f"Has the same faults under SDK test settings and on {name}. {first}"
            else:
                yield f"The same calls pass under SDK test settings and on {name}."


def _troubles(run: Run) -> str:
    sentences = [trouble.sentence for trouble in run.summary.troubles] or [NO_TROUBLE]
    return "\n".join(f"  {sentence}" for sentence in sentences)


def _workload(run: Run) -> tuple[object, ...]:
    plan = run.plan
    return plan.design.source, plan.layout.variant, plan.scenario.name, dict(plan.parameters)


def _faults(run: Run) -> dict[object, str]:
    """Each kind of failure, and any loss. A restoration fails no test."""
    faults: dict[object, str] = {}
    for call in run.trace.calls:
        if call.error and (call.name, call.error) not in faults:
            faults[call.name, call.error] = failure_sentence(run.trace, call)
    losses = (trouble for trouble in run.summary.troubles if trouble.kind == "lost")
    return faults | {loss.kind: loss.sentence for loss in losses}


def _labels(runs: Sequence[Run]) -> list[str]:
    """Each side is named by what sets it apart."""
    described = [
        {
            **dict(run.plan.parameters),
            **run.plan.settings,
            "contract": run.plan.design.source,
            "variant": run.layout.variant,
            "scenario": run.plan.scenario.name,
            "network": run.network,
        }
        for run in runs
    ]
    names = dict.fromkeys(name for each in described for name in each)
    differing = [name for name in names if len({str(each.get(name)) for each in described}) > 1]
    if "contract" in differing:
        differing = ["contract", *(name for name in differing if name == "network")]
    if len(differing) > MOST_NAMED:
        changes = (
            sum(each.get(name) != described[0].get(name) for name in differing)
            for each in described
        )
        return ["baseline", *(counted(count, "change") for count in list(changes)[1:])]
    return [", ".join(_setting(name, each.get(name)) for name in differing) for each in described]


def _setting(name: str, value: object) -> str:
    if isinstance(value, Network):
        return value.name
    is_self_evident = name in ("contract", "variant", "scenario")
    return str(value) if is_self_evident else f"{name}={'default' if value is None else value}"
