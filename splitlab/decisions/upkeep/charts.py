"""A picture of the ways to keep entries alive."""

import pandas as pd

from splitlab.units import XLM
from splitlab.views import theme
from splitlab.views.panels import CODE, DASHES, DATA, line, line_chart, side_by_side, unlisted
from splitlab.views.theme import Figure, numbers

STRATEGIES = {
    "on_access": "Extend on access",
    "keeper": "A keeper",
    "on_demand": "Restore on demand",
}


def keeping_alive(curve: pd.DataFrame, calendar: pd.DataFrame) -> Figure:
    lines, visits = [], []
    for column, what, colour in (("data_fee", "data", DATA), ("code_fee", "code", CODE)):
        traces = []
        for (strategy, name), tint, dash in zip(
            STRATEGIES.items(), theme.SERIES[1:], DASHES, strict=False
        ):
            own = curve[curve["strategy"] == strategy]
            trace = line(name, own["use_every_days"], own[column] / XLM, tint, dash)
            trace["customdata"] = own[["restorations", "lost"]].to_numpy().tolist()
            trace["hovertemplate"] = (
                "%{y:,.4~r} XLM<br>%{customdata[0]:,} restorations, %{customdata[1]:,} lost"
            )
            traces.append(trace | {"showlegend": what == "data", "legendgroup": strategy})
        lines.append(line_chart(f"<b>Cost of the {what}</b>", "Days between uses", "XLM", traces))
        visit = {
            "type": "bar",
            "x": [f"{day:g}" for day in calendar["day"]],
            "y": numbers(calendar[column] / XLM),
            "marker": {"color": colour},
            "hovertemplate": "%{y:,.4~r} XLM on day %{x}",
        }
        visits.append(
            line_chart(f"<b>The keeper's visits</b>: {what}", "Day", "XLM", [unlisted(visit)])
        )
        visits[-1]["layout"]["xaxis"]["type"] = "category"
    return side_by_side([lines, visits], row_height=210)
