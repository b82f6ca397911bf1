"""A trace as tables: its entries, calls, functions, payers, accesses and expiries."""

from collections import defaultdict
from operator import attrgetter
from statistics import median_low

import numpy as np
import pandas as pd

from splitlab.analysis.spans import OUTCOMES, Spans
from splitlab.layout.layout import Layout
from splitlab.ledger import records
from splitlab.ledger.records import Call, Entry
from splitlab.ledger.trace import Ints, Mask, Trace
from splitlab.protocol.limits import Usage

OPERATIONS = {
    "read": records.READ,
    "written": records.WRITE,
    "created": records.CREATE,
    "removed": records.REMOVE,
    "restored": records.RESTORE,
    "gone": records.GONE,
}
FEES = ("rent", "data_rent", "code_rent", "storage_fee", "event_fee", "fee")
METERED_FEES = ("instruction_fee", "size_fee")  # columns only where an engine has measured them


def entries(spans: Spans) -> pd.DataFrame:
    trace = spans.trace
    kept = spans.remains & ~trace.of_kind("instance key")[spans.row]
    rent = np.zeros(len(trace.entries), np.int64)
    np.add.at(rent, trace.entry, trace.rent)
    return identify(trace, spans.entry[kept]).assign(
        bytes=spans.size[kept],
        live_until=spans.live_until[kept],
        archived=spans.expires[kept],
        rent=rent[spans.entry[kept]],
    )


def calls(trace: Trace) -> pd.DataFrame:
    def column(name: str) -> list[object]:
        return list(map(attrgetter(name), trace.calls))

    frame = pd.DataFrame(
        {
            "name": column("name"),
            "ledger": trace.call_ledger,
            "day": trace.day(trace.call_ledger),
            "caller": column("caller.name"),
            **{fee: column(fee) for fee in FEES},
            **{fee: column(f"fees.{fee}") for fee in METERED_FEES if getattr(trace.fees, fee)},
            "error": pd.Series(column("error"), dtype=object),
            "detail": column("detail"),
            "simulated": column("simulated"),
        }
    )
    return frame.join(pd.DataFrame(column("usage"), columns=Usage._fields)).rename_axis("call")


def functions(trace: Trace) -> pd.DataFrame:
    """Entry points, in order of first call. Fees are those of the calls that were submitted."""
    # Uploading, deploying, outside upkeep and calls of the token itself run no entry point.
    loads_contract = trace.of_kind("instance") & (
        trace.ops & (records.CREATE | records.LISTED) == 0
    )
    by_name: dict[str, list[Call]] = defaultdict(list)
    for index in np.unique(trace.call[loads_contract]).tolist():
        by_name[trace.calls[index].name].append(trace.calls[index])
    rows = []
    for name, alike in by_name.items():
        paid = [call.fee for call in alike if call.ok and not call.simulated]
        fees = (paid[0], median_low(paid), max(paid)) if paid else (None, None, None)
        rows.append((name, len(alike), sum(not call.ok for call in alike), *fees))
    types = {"name": "str", "calls": "int64", "failed": "int64"}
    types |= dict.fromkeys(("first", "median", "worst"), "Int64")
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def payers(calls: pd.DataFrame) -> pd.DataFrame:
    paid = calls.groupby("caller")[[fee for fee in (*FEES, *METERED_FEES) if fee in calls]].sum()
    return paid.sort_values("fee", ascending=False, kind="stable").reset_index()


def accesses(trace: Trace) -> pd.DataFrame:
    has_ttl = (trace.size > 0) & (trace.live_until != records.FOREVER)
    frame = identify(trace, trace.entry)
    frame.insert(0, "call", trace.call)
    return frame.assign(
        ledger=trace.ledger,
        **{name: trace.ops & bit > 0 for name, bit in OPERATIONS.items()},
        extended=has_ttl & is_extended(trace),
        old_bytes=trace.old_size,
        bytes=trace.size,
        live_until=pd.arrays.IntegerArray(trace.live_until, ~has_ttl),
        rent=trace.rent,
        applied=trace.applied,
    )


def is_extended(trace: Trace) -> Mask:
    """By row, whether the TTL rose above what creating or restoring the entry gives it."""
    extended: Mask = trace.live_until > trace.old_live_until
    network, anew = trace.network, np.flatnonzero(trace.ops & (records.CREATE | records.RESTORE))
    temporary = trace.of_tier("temporary")[anew]
    minimum = np.where(temporary, network.min_temporary_ttl, network.min_persistent_ttl)
    extended[anew] &= trace.live_until[anew] >= trace.call_ledger[trace.call[anew]] + minimum
    return extended


def expiries(spans: Spans) -> pd.DataFrame:
    """Each time an entry ran out, on its first ledger expired, with the next call to touch it."""
    trace, expired = spans.trace, np.flatnonzero(spans.expires)
    expired = expired[np.argsort(spans.live_until[expired], kind="stable")]
    ledger = spans.live_until[expired] + 1
    next_call = trace.call[np.roll(spans.row, -1)[expired]]
    return identify(trace, spans.entry[expired]).assign(
        ledger=ledger,
        day=trace.day(ledger),
        outcome=np.array(list(OUTCOMES))[spans.outcomes(expired)],
        bytes=spans.size[expired],
        call=pd.arrays.IntegerArray(next_call, spans.is_last[expired]),
    )


def keys(layout: Layout) -> pd.DataFrame:
    rows = []
    for key in layout.keys.values():
        policy = layout.policy(key)
        rows.append(
            {
                "name": key.name,
                "key": key.shape.text,
                "tier": key.tier,
                "type": key.type.name,
                "threshold": policy and policy.threshold,
                "extend_to": policy and policy.extend_to,
                "extend_on": ", ".join((*policy.on, *policy.calls)) if policy else "never",
                "role": key.role,
                "needed": key.needed.text,
                "purpose": key.purpose,
                "assumed": key.assumed,
            }
        )
    frame = pd.DataFrame(rows)
    return frame.astype({"threshold": "Int64", "extend_to": "Int64"}) if rows else frame


def name_of(trace: Trace, entry: Entry) -> str:
    """Its key, after its contract's name if the trace has several contracts."""
    is_ambiguous = len(trace.contracts) > 1 and entry.owner in trace.contracts
    return f"{entry.owner.name}.{entry}" if is_ambiguous else repr(entry)


def identify(trace: Trace, entry_ids: Ints) -> pd.DataFrame:
    """The columns that say which entry a row is about."""
    distinct, position = np.unique(entry_ids, return_inverse=True)
    named = [trace.entries[id] for id in distinct.tolist()]
    # By column: a tuple for each row would set the garbage collector scanning the whole run.
    columns = {
        "name": [entry.family.name for entry in named],
        "key": [name_of(trace, entry) for entry in named],
        "kind": [entry.family.kind for entry in named],
        "tier": [entry.family.tier for entry in named],
    }
    frame = pd.DataFrame(columns, dtype="str")
    return frame.take(position).reset_index(drop=True)
