"""Each family's cost and use across sampled lifecycles, wherever it is stored."""

import numpy as np
import pandas as pd

from splitlab.decisions.risk.result import Risk
from splitlab.protocol import sizes


def fees(risk: Risk) -> dict[str, float]:
    """Each family's mean fee, with the instance's shared among its keys by their sizes."""
    held: dict[str, float] = {"Instance": sizes.EMPTY_INSTANCE}
    for recording, count in risk.parts:
        trace = recording.trace
        rows = trace.applied & trace.of_kind("instance key")
        peaks = np.zeros(len(trace.entries))
        np.maximum.at(peaks, trace.entry[rows], trace.size[rows])
        for entry in np.flatnonzero(peaks).tolist():
            name = trace.entries[entry].family.name
            held[name] = held.get(name, 0) + peaks[entry] * count / risk.count
    per_byte = risk.fees["Instance"] / sum(held.values())
    return {**risk.fees, **{name: size * per_byte for name, size in held.items()}}


def usage(risk: Risk) -> pd.DataFrame:
    """Its largest size as an entry, its entries in a lifecycle, and the calls that touch one."""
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
