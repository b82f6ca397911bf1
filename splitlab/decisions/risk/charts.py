"""Pictures of risk: by family, over time, in cost, and across TTL policies."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from splitlab.units import XLM
from splitlab.views import theme
from splitlab.views.amounts import rough_percent
from splitlab.views.panels import SHARE, bars, fixed_bins, side_by_side
from splitlab.views.theme import Figure, axis, label, numbers

MOST_FAMILIES = 12
OUTCOMES = ("restored", "lost")


def chances(families: pd.DataFrame) -> Figure:
    """The riskiest families, with their intervals. Keys in the instance go with it."""
    rows = families[families["kind"] != "instance key"].head(MOST_FAMILIES)
    traces = []
    for outcome in OUTCOMES:
        chance, low, high = (rows[outcome + end].to_numpy() for end in ("", "_low", "_high"))
        trace = bars(outcome, rows["name"], chance, theme.OUTCOME_COLOURS[outcome])
        margins = {"array": numbers(high - chance), "arrayminus": numbers(chance - low)}
        trace["error_x"] = margins | {"thickness": 1, "width": 2, "color": theme.GREY}
        trace["customdata"] = numbers(np.column_stack([low, high]))
        trace["hovertemplate"] = "%{y}: %{x:.2%} (%{customdata[0]:.2%} to %{customdata[1]:.2%})"
        traces.append(trace)
    return theme.figure(
        traces,
        title={"text": "<b>Chance in a lifecycle</b>"},
        xaxis=axis("With 95% intervals", **SHARE),
        yaxis={"autorange": "reversed", "type": "category"},
        height=130 + 22 * len(rows),
    )


def over_time(frame: pd.DataFrame) -> Figure:
    """Bands for any family at all, and a thin line for each of the riskiest."""
    traces: list[dict[str, Any]] = []
    curves = list(frame.groupby(["name", "outcome"], sort=False))
    curves[2:] = sorted(curves[2:], key=lambda curve: -curve[1]["probability"].iloc[-1])
    for position, ((name, outcome), own) in enumerate(curves[: 2 + MOST_FAMILIES]):
        colour, days, is_any = (
            theme.OUTCOME_COLOURS[str(outcome)],
            numbers(own["day"], 1),
            position < 2,
        )
        line = {"type": "scatter", "mode": "lines", "showlegend": False, "x": days}
        if is_any:
            outline = numbers([*own["probability_low"], *own["probability_high"][::-1]])
            band = {"fill": "toself", "fillcolor": colour, "opacity": 0.25, "line": {"width": 0}}
            traces.append(line | band | {"x": days + days[::-1], "y": outline, "hoverinfo": "skip"})
        traces.append(
            line
            | {
                "y": numbers(own["probability"]),
                "name": f"{label(name)} {outcome}",
                "line": {
                    "color": colour,
                    "width": 3 if is_any else 1,
                    "dash": "dash" if outcome == "lost" else "solid",
                },
                "hovertemplate": "%{y:.2%} by day %{x:,.0f}",
            }
        )
    return theme.figure(
        traces,
        title={"text": "<b>By day</b>: any family (thick), and each"},
        xaxis=axis("Days since deployment"),
        yaxis=SHARE,
    )


def cost_spread(samples: pd.DataFrame) -> Figure:
    data_fee = (samples["fee"] - samples["code_rent"]).dropna().to_numpy(float) / XLM
    centres, shares, width = fixed_bins(data_fee)
    trace = {
        "type": "bar",
        "x": centres,
        "y": shares,
        "width": width,
        "marker": {"color": theme.SERIES[0]},
        "showlegend": False,
        "hovertemplate": "%{y:.2%} of lifecycles cost about %{x:,.4g} XLM<extra></extra>",
    }
    return theme.figure(
        [trace],
        title={"text": "<b>A lifecycle's cost</b>, code apart"},
        xaxis=axis("XLM"),
        yaxis=axis("Share of lifecycles", **SHARE),
    )


def callers(samples: pd.DataFrame) -> Figure:
    shares = np.linspace(0, 1, 201)
    series = {"median_caller": "median caller", "unluckiest_caller": "unluckiest caller"}
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": numbers(shares),
            "y": numbers(samples[column].astype(float).quantile(shares) / XLM),
            "line": {"color": colour, "width": 2.5},
            "hovertemplate": "At most %{y:,.4g} XLM in %{x:.1%} of lifecycles",
        }
        for (column, name), colour in zip(series.items(), theme.SERIES[2:], strict=False)
    ]
    return theme.figure(
        traces,
        title={"text": "<b>What one caller pays</b>, code included"},
        xaxis=axis("Lifecycles, cheapest first", tickformat=".0%"),
        yaxis=axis("XLM", type="log", dtick=1),
    )


def overview(families: pd.DataFrame, timeline: pd.DataFrame, samples: pd.DataFrame) -> Figure:
    return side_by_side(
        [[chances(families), over_time(timeline)], [cost_spread(samples), callers(samples)]]
    )


def ttl_heat_map(grid: pd.DataFrame) -> Figure:
    """Where the chance hardly varies, the number of restorations shows more."""
    loses = grid["lost"].max() > 0
    is_flat = not loses and grid["restored"].min() > 0.8
    risk = (
        ("Entries restored in a lifecycle", grid["restorations"], "{:,.0f}".format)
        if is_flat
        else ("Chance of a loss", grid["lost"], rough_percent)
        if loses
        else ("Chance of a restoration", grid["restored"], rough_percent)
    )
    panels = [
        risk,
        ("Longest gap sure to be safe, days", grid["safe_gap_days"], "{:,.0f}".format),
        ("Data cost, XLM", grid["data_fee"] / XLM, _three_digits),
        ("Code rent, XLM", grid["code_rent"] / XLM, _three_digits),
    ]
    maps = [_heat_map(grid, *panel) for panel in panels]
    return side_by_side([maps[:2], maps[2:]], row_height=250)


def _three_digits(amount: float) -> str:
    return np.format_float_positional(amount, 3, fractional=False, trim="-")


def _heat_map(
    grid: pd.DataFrame, title: str, values: pd.Series, write: Callable[[float], str]
) -> Figure:
    def table(column: pd.Series) -> pd.DataFrame:
        return grid.assign(z=column).pivot(
            index="threshold_days", columns="extend_to_days", values="z"
        )

    shown = table(values)
    hover = [table(grid[name]) for name in ("threshold", "extend_to", "restored", "lost")]
    days = [f"{day:.4g}" for day in shown.columns]
    trace = {
        "type": "heatmap",
        "x": days,
        "y": days,
        "z": numbers(shown),
        "customdata": numbers(np.dstack(hover)),
        "colorscale": theme.SEQUENTIAL,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "text": [["" if np.isnan(z) else write(z) for z in row] for row in shown.to_numpy()],
        "texttemplate": "%{text}",
        "textfont": {"color": theme.ON_A_FILL},
        "hovertemplate": "threshold %{customdata[0]:,}, extend_to %{customdata[1]:,}<br>"
        "restored in %{customdata[2]:.1%}, lost in %{customdata[3]:.1%}<extra></extra>",
    }
    return theme.figure(
        [trace],
        title={"text": f"<b>{title}</b>"},
        xaxis=axis("extend_to, days", type="category", showgrid=False),
        yaxis=axis("threshold, days", type="category", showgrid=False),
    )
