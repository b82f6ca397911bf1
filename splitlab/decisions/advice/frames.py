"""The numbers behind advice, as tables."""

from collections import Counter
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.upgrade.migration import KeySizes, MigrationCost, migration_cost
from splitlab.decisions.advice.edits import settings_of
from splitlab.decisions.advice.search import Search
from splitlab.decisions.replay.chance import interval
from splitlab.decisions.risk.result import Risk
from splitlab.protocol import sizes

FRONTIER_BOUNDS = (0.01, 0.05, 0.2, 0.5, 1)


def totals(designs: dict[str, Risk]) -> pd.DataFrame:
    """For each design, a lifecycle's mean fees and its chances of a restoration and a loss."""
    return pd.DataFrame({"design": name, **_total(risk)} for name, risk in designs.items())


def frontier(search: Search) -> pd.DataFrame:
    """The cost of the edits that each bound calls for. Only the chosen ones have been confirmed."""
    provable = interval(0, search.sampling.samples)[1]
    bounds = sorted({search.bound, *(each for each in FRONTIER_BOUNDS if each >= provable)})
    rules, measured = search.policy_rules(bounds[0]), {tuple(search.edits): search.after}
    rows = []
    for bound in bounds:
        called_for = rules.edits(bound, search.withdrawn)
        edits = list(filterfalse(search.tiers.loses_what_is_required, called_for))
        if tuple(edits) not in measured:
            measured[tuple(edits)] = search.measure(search.original.but(settings_of(edits)))
        risk = measured[tuple(edits)]
        own = risk.families.query("kind in ('data', 'instance')")
        unmet = int((own["restored"] > bound).sum())
        rows.append({"bound": bound, **_total(risk), "unmet": unmet})
    frame = pd.DataFrame(rows)
    return frame.assign(chosen=frame["bound"] == search.bound)


def trials(search: Search) -> pd.DataFrame:
    """Each tried key's risk and fee under each policy, on the timings that chose among them."""
    tried, chosen = search.policies.trials, {(edit.name, edit.policy) for edit in search.edits}
    rows = [
        (name, *policy, hits / tried.samples, fee, (name, policy) in chosen)
        for name in tried.triggers
        if name in search.before.stored
        for policy, hits, fee in zip(
            tried.policies, tried.hits[name], tried.cost(name), strict=True
        )
    ]
    frame = pd.DataFrame(rows, columns=["name", "threshold", "extend_to", "risk", "fee", "chosen"])
    days = search.plan.network.days
    return frame.assign(
        threshold_days=days(frame["threshold"]), extend_to_days=days(frame["extend_to"])
    )


def fees(risk: Risk) -> dict[str, float]:
    """Each family's mean fee, with each instance's shared among its keys by their sizes."""
    held: dict[str, dict[str, float]] = {}  # by instance, the bytes of itself and of each key
    for recording, count in risk.parts:
        trace = recording.trace
        rows = trace.applied & trace.of_kind("instance key")
        peaks = np.zeros(len(trace.entries))
        np.maximum.at(peaks, trace.entry[rows], trace.size[rows])
        for entry in (trace.entries[id] for id in np.flatnonzero(peaks).tolist()):
            name, instance = entry.family.name, trace.holder(entry).family.name
            shares = held.setdefault(instance, {instance: sizes.EMPTY_INSTANCE})
            shares[name] = shares.get(name, 0) + peaks[entry.id] * count / risk.count
    shared = dict(risk.fees)
    for instance, shares in held.items():
        per_byte = risk.fees[instance] / sum(shares.values())
        shared |= {name: size * per_byte for name, size in shares.items()}
    return shared


def usage(risk: Risk) -> pd.DataFrame:
    """By family: its largest size as an entry, its entries, and the calls that touch each."""
    frames = []
    for recording, count in risk.parts:
        trace = recording.trace
        extra = trace.of_kind("instance key") * sizes.DATA_ENTRY
        rows = pd.DataFrame({"id": trace.family, "entry": trace.entry, "bytes": trace.size + extra})
        grouped = rows[trace.applied & (trace.size > 0)].groupby("id")
        own = grouped.agg(
            bytes=("bytes", "max"), rows=("entry", "size"), entries=("entry", "nunique")
        )
        own[["rows", "entries"]] *= count
        frames.append(own.assign(name=[trace.families[id].name for id in own.index]))
    total: pd.DataFrame = (
        pd.concat(frames).groupby("name").agg({"bytes": "max", "rows": "sum", "entries": "sum"})
    )
    total["accesses"] = total.pop("rows") / total["entries"]
    total["entries"] = total["entries"] / risk.count
    return total.reset_index()


def migrations(search: Search) -> dict[str, MigrationCost]:
    """For each key that changes tier, the cost of moving the most entries of any one scenario."""
    entries: Counter[str] = Counter()
    for trace in (recording.trace for recording, _ in search.before.parts):
        stored = np.unique(trace.entry[trace.size > 0])
        entries |= Counter(trace.entries[id].family.name for id in stored)
    old, new, network = search.original.layout.keys, search.plan.layout.keys, search.plan.network
    move = partial(migration_cost, network, "move")
    return {
        name: move(KeySizes.of(old[name]), KeySizes.of(new[name]), max(entries[name], 1))
        for name in (edit.name for edit in search.edits if edit.moves_to and edit.name in new)
    }


def _total(risk: Risk) -> dict[str, Any]:
    return {
        "data_fee": risk.data_fee,
        "code_fee": risk.code_fee,
        "restored": risk.samples["restored"].mean(),
        "lost": risk.samples["lost"].mean(),
        "worst_family": risk.families["restored"].max(),
    }
