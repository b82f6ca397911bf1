"""The chart of a snapshot: a row for each family, with its expiries, size and yearly rent."""

from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.inspection.tables import FAMILY, shortened
from splitlab.protocol.ttl import TIERS
from splitlab.units import KB, XLM, xlm
from splitlab.views import theme
from splitlab.views.theme import Figure, axis, heading, label, numbers

MOST_ROWS, LONGEST_NAME = 30, 28
ROW_HEIGHT = 24
TIME, SIZE, RENT = [0, 0.5], [0.55, 0.75], [0.8, 1]  # the columns
SYMBOLS = {"archived": "square", "gone": "x"}


def families(all_families: pd.DataFrame, calendar: pd.DataFrame) -> Figure:
    rows = all_families[all_families["kind"] != "nonce"].head(MOST_ROWS).reset_index(drop=True)
    rows["row"], rows["label"] = rows.index, _labels(rows)
    due = calendar.merge(rows[[*FAMILY, "row", "label"]], on=FAMILY)
    last_day = float(due["days_left"].max()) if len(due) else 1
    hidden = int((all_families["kind"] != "nonce").sum()) - len(rows)
    rows_height = ROW_HEIGHT * max(len(rows), 5)
    return theme.figure(
        [*_expiries(due), *_bars(rows)],
        height=rows_height + 110,
        margin={"l": 60, "r": 10, "t": 60, "b": 50},
        barmode="overlay",
        legend={
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 1 + 24 / rows_height,
            "yanchor": "bottom",
        },
        xaxis=axis(
            "Days after the snapshot", domain=TIME, range=[-0.04 * last_day, 1.06 * last_day]
        ),
        xaxis2=axis("KB", domain=SIZE, nticks=4),
        xaxis3=axis("XLM", domain=RENT, nticks=4),
        yaxis={
            "range": [max(len(rows), 1) - 0.5, -0.5],
            "tickvals": rows["row"].tolist(),
            "ticktext": rows["label"].tolist(),
        },
        annotations=[
            heading("<b>Expiry</b>: ■ archived, ✖ gone for good", TIME[0], 1.01),
            heading("<b>Size</b>" + f", without {hidden:,} smaller" * (hidden > 0), SIZE[0], 1.01),
            heading("<b>Another year</b>", RENT[0], 1.01),
            *_notes(rows, set(due["row"])),
        ],
    )


def _labels(rows: pd.DataFrame) -> list[str]:
    """With its contract, where several contracts have a family of that name."""
    is_shared = rows.groupby("name")["contract"].transform("nunique") > 1
    return [
        label(name[:LONGEST_NAME] + f" {shortened(contract)}" * shared)
        for name, contract, shared in zip(rows["name"], rows["contract"], is_shared, strict=True)
    ]


def _expiries(due: pd.DataFrame) -> list[dict[str, Any]]:
    about = "{label}: {count:,} {outcome} after {days_left:,.2f} days, {bytes:,} B"
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "x": numbers(due["days_left"]),
            "y": due["row"].tolist(),
            "marker": {
                "color": due["tier"].map(theme.TIER_COLOURS).tolist(),
                "symbol": due["outcome"].map(SYMBOLS).tolist(),
                "size": numbers(np.minimum(8 + 1.5 * np.log2(due["count"]), 18), 1),
            },
            "hovertext": [about.format_map(row) for row in due.to_dict("records")],
            "hoverinfo": "text",
            "showlegend": False,
        }
    ]


def _bars(rows: pd.DataFrame) -> list[dict[str, Any]]:
    traces = []
    for tier in TIERS:
        own = rows[rows["tier"] == tier]
        rent = own["year_rent"].fillna(0).where(own["kind"] != "code", 0)
        bar = {
            "type": "bar",
            "orientation": "h",
            "y": own["row"].tolist(),
            "width": 0.6,
            "name": tier,
            "legendgroup": tier,
            "marker": {"color": theme.TIER_COLOURS[tier]},
            "hovertext": [_about(row) for row in own.to_dict("records")],
            "hoverinfo": "text",
        }
        traces.append({**bar, "x": numbers(own["bytes"] / KB), "xaxis": "x2"})
        traces.append({**bar, "x": numbers(rent / XLM), "xaxis": "x3", "showlegend": False})
    return traces


def _about(row: dict[Any, Any]) -> str:
    return (
        f"{row['label']}: {row['count']:,} in {row['tier']} storage, {row['bytes']:,} B<br>"
        f"The largest is {row['headroom']:,} B below the limit<br>Another year: {_rent(row)}"
    )


def _rent(row: dict[Any, Any]) -> str:
    return "not priced" if pd.isna(row["year_rent"]) else xlm(row["year_rent"])


def _notes(rows: pd.DataFrame, with_expiry: set[int]) -> list[dict[str, Any]]:
    """Text for a family with no expiry to mark, and for code rent, which dwarfs the other bars."""
    notes = []
    for row in rows.to_dict("records"):
        note = {"y": row["row"], "xref": "paper", "xanchor": "left", "showarrow": False}
        if row["row"] not in with_expiry:
            expired = "gone for good" if row["tier"] == "temporary" else "archived"
            text = f"already {expired}" if row["expired"] else "TTL unknown"
            notes.append({**note, "x": TIME[0] + 0.02, "text": text})
        if row["kind"] == "code":
            notes.append({**note, "x": RENT[0], "text": _rent(row)})
    return notes
