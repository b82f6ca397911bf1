"""Pictures of advice."""

import numpy as np
import pandas as pd

from splitlab.decisions.advice.edits import CODE, INSTANCE
from splitlab.units import KB, XLM
from splitlab.views import theme
from splitlab.views.panels import (
    LOG,
    MOST_BARS,
    SHARE,
    bar_chart,
    bars,
    line,
    side_by_side,
    unlisted,
)
from splitlab.views.theme import Figure, axis, label, numbers

LEAST_VISIBLE = 0.01  # of the longest bar
KEY_COLOURS = theme.SERIES[:4]
TIER_SYMBOLS = {"instance": "square", "persistent": "circle", "temporary": "diamond"}


def cost_against_risk(trials: pd.DataFrame, title: str, bound: float) -> Figure:
    """A line for each of a few keys, the changed and the dearest, with a point for each policy."""
    first = trials.groupby("name")[["chosen", "fee"]].max().sort_values(["chosen", "fee"]).index
    traces = []
    for name, colour in zip(reversed(first), KEY_COLOURS, strict=False):
        own = trials[trials["name"] == name].sort_values(["risk", "fee"], ascending=[True, False])
        trace = line(
            name, own["risk"], own["fee"] / XLM, theme.SERIES[7] if name == INSTANCE else colour
        )
        trace["marker"] = {"size": np.where(own["chosen"], 14, 6).tolist()}
        trace["customdata"] = numbers(own[["threshold_days", "extend_to_days"]], 1)
        trace["hovertemplate"] = (
            "threshold %{customdata[0]}, extend_to %{customdata[1]} days: %{x:.1%}, %{y:,.4~r} XLM"
        )
        traces.append(trace | {"showlegend": name != INSTANCE})
    top = [0, trials["fee"].max() / XLM]
    limit = line("", [bound, bound], top, theme.GREY, "dot")
    return theme.figure(
        [*traces, limit | {"mode": "lines", "hoverinfo": "skip", "hovertemplate": ""}],
        title={"text": f"<b>{title}</b>: large marks are advised"},
        xaxis=axis("Risk under each policy; the bound is dotted", **SHARE),
        yaxis=axis("XLM a lifecycle", rangemode="tozero"),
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


def advice(
    keys: pd.DataFrame, placement: pd.DataFrame, trials: pd.DataFrame, bound: float
) -> Figure:
    data = keys[keys["name"] != CODE]
    moves = data[data["saving"].abs() > data["saving"].abs().max() * LEAST_VISIBLE]
    largest = moves.loc[moves["saving"].abs().nlargest(MOST_BARS).index]
    saving = bars("", largest["name"], largest["saving"] / XLM, theme.SERIES[2], "XLM")
    saving["marker"] = {"color": [theme.SERIES[2 if each > 0 else 5] for each in largest["saving"]]}
    title = "<b>Largest savings</b>, and added costs below 0"
    savings = bar_chart(title, "XLM a lifecycle", [unlisted(saving)])
    is_instance = trials["name"] == INSTANCE
    tried = {"Keys": trials[~is_instance], "Instance and code": trials[is_instance]}
    curves = [cost_against_risk(own, title, bound) for title, own in tried.items() if len(own)]
    return side_by_side([[savings, placement_map(placement)], *filter(None, [curves])])
