"""Charts that set the invoice contract's two variants side by side."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import simulate
from splitlab.contracts.invoice.savings import VARIANTS, crossing, refuse_fixed, writes
from splitlab.units import KB, XLM, xlm
from splitlab.views.theme import SERIES, Figure, axis, figure, heading, numbers, rule

if TYPE_CHECKING:
    from splitlab.views.live import Picture

DASHES = ("solid", "dash", "dot")
# Each invoice is finished before the next is created, and nothing has time to expire.
ONE_AT_A_TIME = {"days_to_pay": 0, "days_between_tranches": 1, "invoices_per_day": 0.4}


def crossover(invoices: int = 30, **settings: Any) -> "Picture":
    """Where whole-entry writes become the smaller, and what each design costs."""
    from splitlab.views.live import Picture

    measured = writes(invoices, **settings)
    first, last = crossing(measured), int(measured.groupby("variant").invoice.max().min())
    lines = [
        f"From invoice {first}, whole-entry writes are the smaller."
        if first
        else f"Per-field writes stay the smaller up to invoice {last}."
    ]
    totals = measured.groupby(["invoice", "variant"])[["bytes", "fee"]].sum()
    for number in sorted({1, last}):
        costs = (
            f"{v} {size:,} B for {xlm(fee)}" for v, size, fee in totals.xs(number).itertuples()
        )
        lines.append(f"Invoice {number}: {', '.join(costs)}.")
    return Picture(_crossover_figure(measured, first), "\n".join(lines))


def instance_growth(invoices: int = 110, **settings: Any) -> "Picture":
    """How soon each design fills the instance, and how soon archiving does."""
    from splitlab.views.live import Picture

    refuse_fixed(settings, "variant")
    settings = {**ONE_AT_A_TIME, **settings, "invoices": invoices}
    runs = {variant: simulate("invoice", **settings | {"variant": variant}) for variant in VARIANTS}
    runs["incremental, archiving"] = simulate(runs["incremental"], scenario="archived")
    sizes = {case: _instance_sizes(run).assign(case=case) for case, run in runs.items()}
    lines = []
    for case, run in runs.items():
        failed = [trouble.sentence for trouble in run.summary.troubles if trouble.kind == "failed"]
        fits = f"No call fails; the instance ends at {sizes[case]['bytes'].iloc[-1]:,} B."
        lines.append(f"{case.capitalize()}: {failed[0] if failed else fits}")
    limit = runs["incremental"].network.contract_data_entry_size_bytes
    return Picture(_growth_figure(pd.concat(sizes.values()), limit), "\n".join(lines))


def _instance_sizes(run: Run) -> pd.DataFrame:
    """The instance's size once each invoice is dealt with, up to the first failure."""
    trace = run.trace
    created = np.cumsum([call.name == "create_invoice" for call in trace.calls])
    first_failure = next((call.index for call in trace.calls if call.error), len(trace.calls))
    finished = created[trace.call] < np.append(created, created[-1] + 1)[first_failure]
    rows = trace.of_kind("instance") & trace.applied & finished
    frame = pd.DataFrame({"invoice": created[trace.call[rows]], "bytes": trace.size[rows]})
    return frame.groupby("invoice", as_index=False).last()


def _crossover_figure(measured: pd.DataFrame, first: int | None) -> Figure:
    """Bytes written and fees for the same mutations, as invoices accumulate."""
    totals = measured.groupby(["variant", "invoice"], sort=False)[["bytes", "fee"]].sum()
    traces = []
    for index, variant in enumerate(measured.variant.unique()):
        own = totals.xs(variant)
        written = _line(variant, index, own.index, own["bytes"] / KB, "%{y:,.1f} KB written")
        paid = _line(variant, index, own.index, own["fee"] / XLM, "%{y:,.4f} XLM")
        traces += [written, paid | {"xaxis": "x2", "yaxis": "y2", "showlegend": False}]
    return figure(
        traces,
        xaxis=axis("Invoice number", domain=[0, 0.45]),
        xaxis2=axis("Invoice number", domain=[0.55, 1]),
        yaxis=axis("KB", rangemode="tozero"),
        yaxis2=axis("XLM", rangemode="tozero", anchor="x2"),
        annotations=[
            heading("<b>Bytes written</b> by the five mutations", 0, 1.08),
            heading("<b>What they cost</b>: data rent, reads and writes", 0.55, 1.08),
        ],
        shapes=[rule("x", first, f"invoice {first}")] if first else [],
        legend={"orientation": "h", "y": -0.2},
        margin={"t": 60},
    )


def _growth_figure(sizes: pd.DataFrame, limit: int) -> Figure:
    """The instance's size against the invoices created, for each case."""
    traces = [
        _line(str(case), index, own.invoice, own["bytes"] / KB, "%{y:,.1f} KB in the instance")
        for index, (case, own) in enumerate(sizes.groupby("case", sort=False))
    ]
    ceiling = rule("y", limit / KB, f"entry size limit, {limit:,} B")
    ceiling["label"]["textposition"] = "middle"
    return figure(
        traces,
        title={"text": "<b>Size of the instance</b>"},
        xaxis=axis("Invoices created", rangemode="tozero"),
        yaxis=axis("KB", range=[0, 1.15 * limit / KB]),
        shapes=[ceiling],
        legend={"orientation": "h", "y": -0.2},
    )


def _line(name: str, index: int, x: Any, y: Any, hover: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "legendgroup": name,
        "x": numbers(x),
        "y": numbers(y),
        "line": {"color": SERIES[index], "dash": DASHES[index], "width": 2.5},
        "hovertemplate": f"Invoice %{{x}}: {hover}",
    }
