"""The charts of a comparison and of a sweep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from splitlab.units import KB, XLM
from splitlab.views import theme
from splitlab.views.panels import (
    DASHES,
    MOST_BARS,
    bar_chart,
    bars,
    line,
    line_chart,
    side_by_side,
    unlisted,
)
from splitlab.views.theme import Figure, label, numbers

MONEY = ("rent", "fee")


def comparison(totals: pd.DataFrame, families: pd.DataFrame) -> Figure:
    sides = list(zip(totals["side"], theme.SERIES, strict=False))
    data = families[families["name"] != "Code"]
    change = data.assign(by=data["rent_change"].abs()).groupby("name")[["by", "rent"]].max()
    shown = change.sort_values(["by", "rent"], ascending=False).index[:MOST_BARS]
    by_side = data.set_index(["side", "name"])["rent"] / XLM
    rents = [bars(side, shown, by_side[side][shown], colour, "XLM") for side, colour in sides]
    amounts = {
        "Size at the end": ("KB", totals["bytes"] / KB),
        "Data cost": ("XLM", (totals["fee"] - totals["code_rent"]) / XLM),
        "Code rent": ("XLM", totals["code_rent"] / XLM),
    }
    # A side whose calls fail does less work, so its smaller bars are no saving.
    names = totals["side"] + np.where(totals["failed_calls"], " (calls fail)", "")
    charts = []
    for title, (unit, amount) in amounts.items():
        trace = bars("", names, amount, "", unit)
        trace["marker"]["color"] = [colour for _, colour in sides]
        charts.append(bar_chart(f"<b>{title}</b>", unit, [unlisted(trace)]))
        charts[-1]["layout"]["xaxis"]["tickformat"] = ",~f"  # not "5k" above "KB"
        charts[-1]["layout"]["yaxis"]["showticklabels"] = len(charts) == 1
    rent = bar_chart("<b>Rent</b> of the families that differ most", "XLM", rents)
    return side_by_side([charts, [rent]], row_height=210)


def sweep(frame: pd.DataFrame, varied: Sequence[str], column: str) -> Figure:
    """The first setting runs along the axis, with a line for each combination of the rest."""
    across, *rest = varied
    unit, scale = (
        ("XLM", XLM) if column.endswith(MONEY) else ("KB", KB) if column == "bytes" else ("", 1)
    )
    groups = (
        frame.astype(dict.fromkeys(rest, str)).groupby(rest, sort=False) if rest else [((), frame)]
    )
    traces = []
    for position, (values, own) in enumerate(groups):
        name = ", ".join(f"{setting}={value}" for setting, value in zip(rest, values, strict=True))
        colour, dash = theme.SERIES[position % len(theme.SERIES)], DASHES[position % len(DASHES)]
        trace = line(name, range(len(own)), own[column].astype(float) / scale, colour, dash)
        is_number = pd.api.types.is_numeric_dtype(own[across])
        traces.append(
            trace | {"x": numbers(own[across]) if is_number else list(map(label, own[across]))}
        )
    title = f"<b>{label(column)}</b> against {label(across)}"
    return line_chart(title, label(across), unit, traces)
