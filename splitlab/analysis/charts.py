"""The picture of one run: growth above, and a row for each key family with its expiry and tier."""

from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.run import Run
from splitlab.analysis.spans import OUTCOMES
from splitlab.analysis.timeline import Timeline
from splitlab.protocol.ttl import TIERS
from splitlab.units import KB, XLM
from splitlab.views import theme
from splitlab.views.theme import Figure, axis, heading, label, numbers

STACKED_FAMILIES = 6
MOST_ROWS = 32
ROW_HEIGHT, GROWTH_HEIGHT, GAP_HEIGHT = 16, 190, 95
MARGIN = {"l": 175, "r": 10, "t": 28, "b": 45}
TIME, SIZE, RENT = [0, 0.6], [0.645, 0.81], [0.835, 1]  # the columns

Trace = dict[str, Any]


def lifecycle(run: Run) -> Figure:
    timeline = run.timeline
    families, expiries = run.placement, timeline.expiry_counts()
    rows = _rows(families, expiries)
    rows_height = ROW_HEIGHT * max(len(rows), 5)
    height = GROWTH_HEIGHT + GAP_HEIGHT + rows_height
    rows_top, growth_bottom = rows_height / height, 1 - GROWTH_HEIGHT / height
    days = timeline.trace.day(timeline.ledgers)
    time = {"domain": TIME, "range": [-0.015 * days[-1], 1.015 * days[-1] or 1]}
    shown = f" ({len(rows)} of {len(families)} families)" if len(rows) < len(families) else ""
    above_rows = {"orientation": "h", "y": rows_top + 4 / height, "yanchor": "bottom"}
    compact = {"font": {"size": 11}, "itemwidth": 30, "itemclick": False, "itemdoubleclick": False}
    return theme.figure(
        [
            *_growth(timeline, families, days, run.estimate),
            _ttl(timeline, rows),
            *_outcomes(expiries, rows),
            *_placement(rows),
        ],
        height=height + MARGIN["t"] + MARGIN["b"],
        margin=MARGIN,
        barmode="overlay",
        xaxis={**time, "anchor": "y", "automargin": False, "ticksuffix": " d"},
        yaxis=axis("KB", domain=[growth_bottom, 1], rangemode="tozero", automargin=False),
        xaxis2=axis("Days since deployment", **time, anchor="y2", matches="x", automargin=False),
        xaxis3=axis("KB at the end", domain=SIZE, anchor="y2", nticks=4, automargin=False),
        xaxis4=axis("XLM of rent", domain=RENT, anchor="y2", nticks=4, automargin=False),
        yaxis2={
            "domain": [0, rows_top],
            "anchor": "x2",
            "range": [len(rows) - 0.5, -0.5],
            "tickvals": list(range(len(rows))),
            "ticktext": [label(_shortened(name)) for name in rows["name"]],
            "tickfont": {"size": 11},
            "showgrid": False,
            "automargin": False,
        },
        legend={"x": SIZE[0], "y": 1, "yanchor": "top", "traceorder": "reversed", **compact},
        legend2={"x": 0, **above_rows, **compact},
        legend3={"x": 1, "xanchor": "right", **above_rows, **compact},
        annotations=[
            heading("<b>Storage growth</b>, archived entries included and code apart", 0, 1.005),
            heading(f"<b>Expiry</b>: darker is more TTL left{shown}", 0, rows_top + 32 / height),
            heading("<b>Tier placement</b>", SIZE[0], rows_top + 32 / height),
            *_code_note(rows),
        ],
    )


def _rows(families: pd.DataFrame, expiries: pd.DataFrame) -> pd.DataFrame:
    """The instance and code, each tier's largest, what is lost or restored, then the rest."""
    names, kinds = families["name"].to_numpy(), families["kind"].to_numpy()
    outcomes, expired = expiries["outcome"].to_numpy(), expiries["name"].to_numpy()
    is_lost, is_restored = (np.isin(names, expired[outcomes == o]) for o in ("lost", "restored"))
    is_shared, size = np.isin(kinds, ("instance", "code")), families["peak_bytes"].to_numpy()
    is_restored &= size >= np.median(size)
    tier = np.array([TIERS.index(tier) for tier in families["tier"]])
    by_size = np.argsort(-size * np.isin(kinds, ("data", "instance key")), kind="stable")
    leads_tier = np.isin(families.index, by_size[np.unique(tier[by_size], return_index=True)[1]])
    chosen = np.lexsort((-size, ~is_restored, ~is_lost, ~leads_tier, ~is_shared))[:MOST_ROWS]
    order = np.lexsort((-size[chosen], tier[chosen], ~is_shared[chosen]))
    return families.take(chosen[order])


def _growth(
    timeline: Timeline, families: pd.DataFrame, days: Any, estimate: int | None
) -> list[Trace]:
    """The contract's own data, so that the top of the stack is the headline figure."""
    own = np.flatnonzero(np.isin(families["kind"].to_numpy(), ("data", "instance", "instance key")))
    by_size = own[np.argsort(-timeline.bytes[own].max(axis=1), kind="stable")]
    named = STACKED_FAMILIES + (len(own) == STACKED_FAMILIES + 1)
    largest, rest = by_size[:named], by_size[named:]
    names = [timeline.families[row].name for row in largest]
    layers = list(
        zip(map(label, names), timeline.bytes[largest], theme.colours(names), strict=True)
    )
    if len(rest):
        layers.append((f"{len(rest)} smaller families", timeline.bytes[rest].sum(0), theme.GREY))
    x, hover = numbers(days, 2), "%{y:,.3f} KB on day %{x:,.1f}"
    traces: list[Trace] = [
        {
            "type": "scatter",
            "name": name,
            "x": x,
            "y": numbers(size / KB),
            "stackgroup": "bytes",
            "mode": "lines",
            "line": {"width": 0, "shape": "hv", "color": colour},
            "fillcolor": colour,
            "hovertemplate": hover,
        }
        for name, size, colour in layers
    ]
    if estimate:
        traces.append(
            {
                "type": "scatter",
                "name": f"Document's estimate, {estimate / KB:,.1f} KB",
                "x": [x[0], x[-1]],
                "y": [estimate / KB] * 2,
                "mode": "lines",
                "line": {"dash": "dash", "width": 2.5, "color": theme.HIGHLIGHT},
                "hovertemplate": "%{y:,.1f} KB for the finished lifecycle",
            }
        )
    return traces


def _ttl(timeline: Timeline, rows: pd.DataFrame) -> Trace:
    trace, samples = timeline.trace, np.searchsorted(timeline.ledgers, timeline.even_ledgers)
    days_left = trace.network.days(timeline.ttl[rows.index][:, samples])
    starts = trace.day(timeline.even_ledgers)
    return {
        "type": "heatmap",
        "xaxis": "x2",
        "yaxis": "y2",
        # Cell edges: each sample holds until the next one.
        "x": numbers([*starts, starts[-1] + (starts[-1] / len(starts) or 1)], 3),
        "z": numbers(days_left, 1),
        "zmin": 0,
        "zmax": trace.network.days(trace.network.max_entry_ttl),
        "colorscale": theme.SEQUENTIAL,
        "showscale": False,
        "ygap": 3,
        "hoverongaps": False,
        "hovertemplate": "Around day %{x:,.0f}, the live entry nearest expiry"
        " has %{z:,.1f} days left<extra></extra>",
    }


def _outcomes(expiries: pd.DataFrame, rows: pd.DataFrame) -> list[Trace]:
    row_of: dict[str, int | None] = {name: row for row, name in enumerate(rows["name"].tolist())}
    columns = (expiries[column].tolist() for column in ("outcome", "name", "day", "entries"))
    marks = [mark for mark in zip(*columns, strict=True) if mark[1] in row_of]
    traces = []
    for outcome, meaning in OUTCOMES.items():
        own, colour = [mark for mark in marks if mark[0] == outcome], theme.OUTCOME_COLOURS[outcome]
        traces.append(
            {
                "type": "scatter",
                "name": outcome,
                "legend": "legend2",
                "xaxis": "x2",
                "yaxis": "y2",
                "x": [day for _, _, day, _ in own] or [None],
                "y": [row_of[name] for _, name, _, _ in own] or [None],
                "text": [f"{label(name)}: {count:,}" for _, name, _, count in own],
                "mode": "markers",
                "marker": {
                    "symbol": theme.OUTCOME_SYMBOLS[outcome],
                    "color": colour,
                    "size": 9 if outcome in ("restored", "lost") else 6,
                },
                "hovertemplate": f"%{{text}} from day %{{x:,.1f}}<br>{meaning}",
            }
        )
    return traces


def _placement(rows: pd.DataFrame) -> list[Trace]:
    kinds, tiers = rows["kind"].to_numpy(), rows["tier"].to_numpy()
    names = np.array([label(name) for name in rows["name"].tolist()], dtype=object)
    size, rent = rows["bytes"].to_numpy() / KB, rows["rent"].to_numpy() / XLM
    traces = []
    for tier, colour in theme.TIER_COLOURS.items():
        own = np.flatnonzero((tiers == tier) & (kinds != "code"))
        bar = {
            "type": "bar",
            "orientation": "h",
            "name": tier,
            "legend": "legend3",
            "yaxis": "y2",
            "y": own.tolist(),
            "width": 0.8,
            "hovertext": names[own].tolist(),
            "marker": {"color": colour},
        }
        size_hover, rent_hover = "%{hovertext}: %{x:,.3f} KB", "%{hovertext}: %{x:,.7f} XLM"
        traces += [
            bar | {"xaxis": "x3", "x": numbers(size[own]), "hovertemplate": size_hover},
            bar
            | {"xaxis": "x4", "x": numbers(rent[own]), "hovertemplate": rent_hover}
            | {"showlegend": False},
        ]
    return traces


def _code_note(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Code's bars would flatten all the others, so its figures are written out."""
    row = rows["kind"].tolist().index("code")
    size, rent = rows["bytes"].iloc[row] / KB, rows["rent"].iloc[row] / XLM
    place = {"yref": "y2", "y": row, "xref": "paper", "xanchor": "left", "showarrow": False}
    return [
        {"text": f"{size:,.1f} KB, apart", "x": SIZE[0], "font": {"size": 11}, **place},
        {"text": f"{rent:,.2f} XLM, apart", "x": RENT[0], "font": {"size": 11}, **place},
    ]


def _shortened(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:12]}…{name[-15:]}"
