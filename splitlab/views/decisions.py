"""Pictures of advice, of keeping alive, of capacity, and of comparisons and sweeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from splitlab.analysis.keep_alive import STRATEGIES
from splitlab.units import KB, XLM
from splitlab.views import theme
from splitlab.views.panels import bar_chart, bars, side_by_side
from splitlab.views.theme import Figure, axis, label, numbers

MONEY = ("rent", "fee")
MOST_BARS = 10
DASHES = ("solid", "dash", "dot")
TIER_SYMBOLS = {"instance": "square", "persistent": "circle", "temporary": "diamond"}
DATA, CODE, OTHER = theme.SERIES[0], theme.GREY, theme.SERIES[4]
LOG = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def frontier(points: pd.DataFrame, column: str, title: str) -> Figure:
    """Hollow points leave more families over their bound than the chosen one does."""
    chosen = points["chosen"].to_numpy()
    is_worse = points["unmet"] > points["unmet"][chosen].max()
    trace = _line("", points["bound"], points[column] / XLM, DATA if column == "data_fee" else CODE)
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
    savings = bar_chart("<b>Largest savings</b>, or costs", "XLM a lifecycle", [_unlisted(saving)])
    costs = (("data_fee", "Cost against risk: data"), ("code_fee", "Cost against risk: code"))
    return side_by_side(
        [[savings, placement_map(placement)], [frontier(points, *each) for each in costs]]
    )


def keeping_alive(curve: pd.DataFrame, calendar: pd.DataFrame) -> Figure:
    lines, visits = [], []
    for column, what, colour in (("data_fee", "data", DATA), ("code_fee", "code", CODE)):
        traces = []
        for (strategy, name), tint, dash in zip(
            STRATEGIES.items(), theme.SERIES[1:], DASHES, strict=False
        ):
            own = curve[curve["strategy"] == strategy]
            trace = _line(name, own["use_every_days"], own[column] / XLM, tint, dash)
            trace["customdata"] = own[["restorations", "lost"]].to_numpy().tolist()
            trace["hovertemplate"] = (
                "%{y:,.4~r} XLM<br>%{customdata[0]:,} restorations, %{customdata[1]:,} lost"
            )
            traces.append(trace | {"showlegend": what == "data", "legendgroup": strategy})
        lines.append(_chart(f"<b>Cost of the {what}</b>", "Days between uses", "XLM", traces))
        visit = {
            "type": "bar",
            "x": [f"{day:g}" for day in calendar["day"]],
            "y": numbers(calendar[column] / XLM),
            "marker": {"color": colour},
            "hovertemplate": "%{y:,.4~r} XLM on day %{x}",
        }
        visits.append(
            _chart(f"<b>The keeper's visits</b>: {what}", "Day", "XLM", [_unlisted(visit)])
        )
        visits[-1]["layout"]["xaxis"]["type"] = "category"
    return side_by_side([lines, visits], row_height=210)


def capacity(headroom: pd.DataFrame, payers: pd.DataFrame, state: pd.DataFrame) -> Figure:
    used = bars("", headroom["limit"], 100 * (1 - headroom["headroom"]), theme.SERIES[1], "% used")
    limits = bar_chart("<b>Limits</b> in the largest run that fits", "% used", [_unlisted(used)])
    limits["layout"]["xaxis"]["range"] = [0, 100]
    dearest = payers.head(MOST_BARS)
    parts = {
        "data rent": (dearest["data_rent"], DATA),
        "reads, writes, events": (dearest["storage_fee"] + dearest["event_fee"], OTHER),
        "code rent": (dearest["code_rent"], CODE),
    }
    stacks = [
        bars(name, dearest["payer"], paid / XLM, tint, "XLM")
        for name, (paid, tint) in parts.items()
    ]
    rising = [
        _chart(
            f"<b>A year's {name} rent</b> as the network's state grows",
            "GB of state",
            "XLM",
            [_line("", state["state_size_bytes"] / 1e9, state[f"{name}_rent"] / XLM, colour)],
        )
        for name, colour in (("data", DATA), ("code", CODE))
    ]
    paying = bar_chart("<b>Who pays</b> in the first year", "XLM", stacks, barmode="stack")
    return side_by_side([[limits, paying], rising], row_height=210)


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
        charts.append(bar_chart(f"<b>{title}</b>", unit, [_unlisted(trace)]))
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
        trace = _line(name, range(len(own)), own[column].astype(float) / scale, colour, dash)
        is_number = pd.api.types.is_numeric_dtype(own[across])
        traces.append(
            trace | {"x": numbers(own[across]) if is_number else list(map(label, own[across]))}
        )
    title = f"<b>{label(column)}</b> against {label(across)}"
    return _chart(title, label(across), unit, traces)


def _line(name: str, x: Any, y: Any, colour: str, dash: str = "solid") -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": label(name),
        "showlegend": bool(name),
        "x": numbers(x),
        "y": numbers(y),
        "line": {"color": colour, "dash": dash},
        "hovertemplate": "%{y:,.5~r} at %{x}" + ("" if name else "<extra></extra>"),
    }


def _chart(title: str, across: str, up: str, traces: list[dict[str, Any]]) -> Figure:
    return theme.figure(
        traces, title={"text": title}, xaxis=axis(across), yaxis=axis(up, rangemode="tozero")
    )


def _unlisted(trace: dict[str, Any]) -> dict[str, Any]:
    return trace | {
        "showlegend": False,
        "hovertemplate": trace["hovertemplate"] + "<extra></extra>",
    }
