"""Figures that set the invoice contract's two designs side by side."""

from typing import Any

import pandas as pd

from splitlab.units import KB, XLM
from splitlab.views.theme import SERIES, Figure, axis, figure, heading, numbers, rule

DASHES = ("solid", "dash", "dot")


def crossover(writes: pd.DataFrame, crossing: int | None) -> Figure:
    """Bytes written and fees for the same mutations, as invoices accumulate."""
    totals = writes.groupby(["variant", "invoice"], sort=False)[["bytes", "fee"]].sum()
    traces = []
    for index, variant in enumerate(writes.variant.unique()):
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
        shapes=[rule("x", crossing, f"invoice {crossing}")] if crossing else [],
        legend={"orientation": "h", "y": -0.2},
        margin={"t": 60},
    )


def instance_growth(sizes: pd.DataFrame, limit: int) -> Figure:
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
