"""What per-field writes save, measured against whole entries and against the design's claim."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import simulate
from splitlab.contracts.invoice.scenarios import InvoiceParameters
from splitlab.errors import InputError
from splitlab.ledger.records import REMOVE, WRITE
from splitlab.simulation.settings import take

VARIANTS = ("incremental", "whole-entry")
# The design's own table: entries and bytes, before and after per-field writes.
CLAIMED = {
    "fund": (3, 2, 1_412, 96),
    "release_to_recipient": (3, 2, 1_388, 88),
    "mark_milestone": (2, 1, 964, 40),
    "update_metadata": (2, 1, 1_020, 72),
    "cancel": (3, 2, 1_396, 104),
}
MEASURED_PAYMENT = 2  # of an invoice's three: a partial one, with the caches already filled


def writes(invoices: int = 30, **settings: Any) -> pd.DataFrame:
    """What the five mutations write on each reference invoice, in each variant.

    `entries` and `bytes` count the contract's own entries, not the token's. `fee` is data rent,
    reads and writes, in stroops.
    """
    refuse_fixed(settings, "variant", "scenario")
    settings = {"invoices_per_day": 100, **settings, "invoices": invoices, "scenario": "reference"}
    runs = (simulate("invoice", **settings | {"variant": variant}) for variant in VARIANTS)
    return pd.concat(map(_mutations, runs), ignore_index=True)


def savings(invoice: int = 1, **settings: Any) -> pd.DataFrame:
    """The design's savings table beside the measured one, for the contract's nth invoice."""
    invoice = take(InvoiceParameters, {"invoices": invoice}).invoices
    measured = writes(invoice, **settings).query("invoice == @invoice")
    if len(measured) < len(VARIANTS) * len(CLAIMED):
        raise InputError(f"invoice {invoice:,} does not live through all five mutations")
    claims = pd.MultiIndex.from_product([["entries", "bytes"], ["claimed before", "claimed after"]])
    table = pd.DataFrame(list(CLAIMED.values()), index=list(CLAIMED), columns=claims)
    table = table.join(measured.pivot(index="call", columns="variant", values=["entries", "bytes"]))
    table.loc["all five"] = table.sum()
    order = ["claimed before", "claimed after", "whole-entry", "incremental"]
    table = table[pd.MultiIndex.from_product([["entries", "bytes"], order])]
    for name, before, after in ("claimed", *order[:2]), ("measured", *order[2:]):
        saved = 1 - table["bytes", after] / table["bytes", before]
        table["% of bytes saved", name] = (100 * saved).round().astype(int)
    return table


def crossing(measured: pd.DataFrame) -> int | None:
    """The first invoice, in a frame from `writes`, for which whole entries are fewer bytes."""
    if not isinstance(measured, pd.DataFrame) or not {"invoice", "variant", "bytes"} <= {*measured}:
        raise InputError("crossing takes the frame that `writes` returns")
    totals = measured.groupby(["invoice", "variant"])["bytes"].sum().unstack()
    crossed = totals.index[totals["whole-entry"] < totals["incremental"]]
    return int(crossed[0]) if len(crossed) else None


def refuse_fixed(settings: dict[str, Any], *fixed: str) -> None:
    for name in fixed:
        if name in settings:
            raise InputError(f"{name} cannot be set here: the comparison chooses it")


def _mutations(run: Run) -> pd.DataFrame:
    trace, payments, rows = run.trace, Counter[int](), []
    written = trace.of_kind("data", "instance") & (trace.ops & (WRITE | REMOVE) > 0)
    entries = np.bincount(trace.call, written).astype(int)
    sizes = np.bincount(trace.call, written * trace.size).astype(int)
    for call in trace.calls:
        if call.ok and call.name in CLAIMED:
            id, fee = call.arguments[0], call.data_rent + call.storage_fee
            payments[id] += call.name == "fund"
            if call.name != "fund" or payments[id] == MEASURED_PAYMENT:
                rows.append((id, call.name, entries[call.index], sizes[call.index], fee))
    if not rows:
        raise InputError(f"no invoice can be measured. {run.summary.troubles[0].sentence}")
    frame = pd.DataFrame(rows, columns=["invoice", "call", "entries", "bytes", "fee"])
    return frame.assign(variant=run.layout.variant)
