"""A picture of a design's limits and its first year."""

import pandas as pd

from splitlab.units import XLM
from splitlab.views import theme
from splitlab.views.panels import (
    CODE,
    DATA,
    MOST_BARS,
    OTHER,
    bar_chart,
    bars,
    line,
    line_chart,
    side_by_side,
    unlisted,
)
from splitlab.views.theme import Figure


def capacity(headroom: pd.DataFrame, payers: pd.DataFrame, state: pd.DataFrame) -> Figure:
    fullest = headroom.sort_values("headroom", kind="stable")
    used = bars("", fullest["limit"], 100 * (1 - fullest["headroom"]), theme.SERIES[1], "% used")
    limits = bar_chart("<b>Limits</b> in the largest run that fits", "% used", [unlisted(used)])
    limits["layout"]["xaxis"]["range"] = [0, 100]
    if payers.empty:
        return side_by_side([[limits]], row_height=210)
    dearest = payers.head(MOST_BARS)
    parts = {
        "data rent": (dearest["data_rent"], DATA),
        "other fees": (dearest["fee"] - dearest["data_rent"] - dearest["code_rent"], OTHER),
        "code rent": (dearest["code_rent"], CODE),
    }
    stacks = [
        bars(name, dearest["payer"], paid / XLM, tint, "XLM")
        for name, (paid, tint) in parts.items()
    ]
    rising = [
        line_chart(
            f"<b>A year's {name} rent</b> as the network's state grows",
            "GB of state",
            "XLM",
            [line("", state["state_size_bytes"] / 1e9, state[f"{name}_rent"] / XLM, colour)],
        )
        for name, colour in (("data", DATA), ("code", CODE))
    ]
    paying = bar_chart("<b>Who pays</b> in the first year", "XLM", stacks, barmode="stack")
    return side_by_side([[limits, paying], rising], row_height=210)
