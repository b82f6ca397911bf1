"""Grids of verdicts: a claim on each network, or an upgrade's changes under each SDK."""

from collections.abc import Mapping, Sequence

import pandas as pd

from splitlab.views import theme
from splitlab.views.theme import Figure

FILLS = {
    "good": "#A6DDCE",
    "mixed": "#F9E8BF",
    "bad": "#E8A673",
}
ROW_HEIGHT = 24


def grid(words: pd.DataFrame, styles: Mapping[str, str], hints: Sequence[str]) -> Figure:
    """Each cell shows its word, so colour is never the only sign. A row's hint shows on hover."""
    levels = list(FILLS)
    rows, columns = ([theme.label(name) for name in names] for names in words.axes)
    cells = {
        "type": "heatmap",
        "x": list(range(len(columns))),
        "y": list(range(len(rows))),
        "z": words.map(lambda word: levels.index(styles[word])).to_numpy().tolist(),
        "text": words.to_numpy().tolist(),
        "customdata": [[theme.label(hint)] * len(columns) for hint in hints],
        "texttemplate": "%{text}",
        "textfont": {"size": 12, "color": theme.ON_A_FILL},
        "hovertemplate": "%{customdata}<extra>%{text}</extra>",
        "colorscale": [[level / 2, fill] for level, fill in enumerate(FILLS.values())],
        "zmin": 0,
        "zmax": 2,
        "xgap": 3,
        "ygap": 3,
        "showscale": False,
    }
    return theme.figure(
        [cells],
        height=ROW_HEIGHT * len(rows) + 90,
        xaxis=_named(columns) | {"side": "top"},
        yaxis=_named(rows) | {"autorange": "reversed"},
    )


def _named(names: list[str]) -> dict[str, object]:
    """By position, since two rows may have one name."""
    return {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False, "ticks": ""}
