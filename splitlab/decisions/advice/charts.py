"""Pictures of advice."""

import numpy as np
import pandas as pd

from splitlab.units import KB, XLM
from splitlab.views import theme
from splitlab.views.panels import (
    CODE,
    DATA,
    LOG,
    MOST_BARS,
    bar_chart,
    bars,
    line,
    side_by_side,
    unlisted,
)
from splitlab.views.theme import Figure, axis, label, numbers

TIER_SYMBOLS = {"instance": "square", "persistent": "circle", "temporary": "diamond"}


def frontier(points: pd.DataFrame, column: str, title: str) -> Figure:
    """Hollow points leave more families over their bound than the chosen one does."""
    chosen = points["chosen"].to_numpy()
    is_worse = points["unmet"] > points["unmet"][chosen].max()
    trace = line("", points["bound"], points[column] / XLM, DATA if column == "data_fee" else CODE)
    trace["marker"] = {
        "size": np.where(chosen, 14, 8).tolist(),
        "color": np.where(chosen, theme.HIGHLIGHT, trace["line"]["color"]).tolist(),
        "symbol": np.where(is_worse, "circle-open", "circle").tolist(),
    }
    trace["customdata"] = points["unmet"].tolist()
    trace["hovertemplate"] = (
        "%{y:,.4~r} XLM for a bound of %{x:.2~%}<br>%{customdata} cannot meet it<extra></extra>"
    )
    return theme.figure(
        [trace],
        title={"text": f"<b>{title}</b>"},
        xaxis=axis("Most risk allowed to a family", **LOG, tickformat=".2~%"),
        yaxis=axis("XLM a lifecycle"),
    )


def placement_map(placement: pd.DataFrame) -> Figure:
    traces = []
    for tier, colour in theme.TIER_COLOURS.items():
        own = placement[placement["tier"] == tier]
        moved = (own["old_tier"] != tier).to_numpy()
        origins = np.where(moved, ", from " + own["old_tier"], "")
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": tier,
                "x": numbers(own["bytes"] / KB),
                "y": numbers(own["accesses"], 2),
                "text": [label(text) for text in own["name"] + origins],
                "marker": {
                    "color": colour,
                    "symbol": TIER_SYMBOLS[tier],
                    "size": np.where(moved, 14, 8).tolist(),
                    "opacity": 0.75,
                },
                "hovertemplate": "%{text}<br>%{x:,.3f} KB, touched by %{y:,.1f} calls",
            }
        )
    return theme.figure(
        traces,
        title={"text": "<b>Advised tiers</b>: large marks have moved"},
        xaxis=axis("KB as an entry", **LOG),
        yaxis=axis("Calls that touch one entry", **LOG),
    )


def advice(points: pd.DataFrame, placement: pd.DataFrame, keys: pd.DataFrame) -> Figure:
    data = keys[keys["name"] != "Code"]
    largest = data.loc[data["saving"].abs().nlargest(MOST_BARS).index]
    saving = bars("", largest["name"], largest["saving"] / XLM, theme.SERIES[1], "XLM")
    savings = bar_chart("<b>Largest savings</b>, or costs", "XLM a lifecycle", [unlisted(saving)])
    costs = (("data_fee", "Cost against risk: data"), ("code_fee", "Cost against risk: code"))
    return side_by_side(
        [[savings, placement_map(placement)], [frontier(points, *each) for each in costs]]
    )
