"""Expiry: a row for each family in trouble, with its TTL through the run and its sampled risk."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splitlab.analysis.run import Run
from splitlab.analysis.spans import OUTCOMES
from splitlab.ledger.records import FOREVER
from splitlab.units import XLM, counted, xlm_amount
from splitlab.views import theme
from splitlab.views.amounts import percentage
from splitlab.views.theme import Figure, caption, label, numbers, shortened, swatch

ROW_HEIGHT, TOOTH = 17, 0.8  # in pixels; and the share of a row that the maximum TTL fills
MARGIN = {"l": 158, "r": 4, "t": 46, "b": 4}
GLYPHS = {"restored": "◆", "lost": "✕", "dormant": "■", "lapsed": "○"}
TIME, RISK = [0, 0.61], [0.655, 1]  # the columns
NOTABLE = 0.05  # a chance that differs from the pinned one by a smaller share is not remarked on
CHANCE_FROM, COST_AT = -0.38, 1.65  # the ends of the risk's axis, whose bars run from 0 to 1


class FamilyRisk(NamedTuple):
    """One family's risk in a lifecycle whose timing varies."""

    restored: float = 0
    lost: float = 0
    cost: float = 0  # of its restorations, in stroops, on average

    @property
    def worst(self) -> float:
        return max(self.restored, self.lost)


class Mark(NamedTuple):
    """Entries of one family that met one outcome at about the same time."""

    family: str
    outcome: str
    day: float  # of the first restoration, or else of the first expiry
    entries: int


Chances = Mapping[str, FamilyRisk]


def marks(run: Run) -> list[Mark]:
    trace, spans, samples = run.trace, run.spans, run.timeline.even_ledgers
    expired = np.flatnonzero(spans.expires)
    outcome, names = spans.outcomes(expired), list(OUTCOMES)
    is_restored = outcome == names.index("restored")
    ledger = np.where(is_restored, spans.stop[expired], spans.live_until[expired] + 1)
    shape = (len(trace.families), len(names), len(samples) + 1)
    place = (spans.family[expired], outcome, np.searchsorted(samples, ledger))
    cell = np.ravel_multi_index(place, shape)
    cells, position, counts = np.unique(cell, return_inverse=True, return_counts=True)
    first = np.full(len(cells), FOREVER)
    np.minimum.at(first, position, ledger)
    families, outcomes, _ = np.unravel_index(cells, shape)
    columns = (families, outcomes, trace.day(first), counts)
    return [
        Mark(trace.families[family].name, names[outcome], day, count)
        for family, outcome, day, count in zip(*(each.tolist() for each in columns), strict=True)
    ]


def expiry_chart(
    run: Run,
    chances: Chances | None = None,
    pinned: Chances | None = None,
    *,
    rows: int,
    note: str = "",
) -> Figure:
    """Every family in trouble has a row. The dearest others fill `rows`, and the rest share one.

    With `chances` it has columns of risk, and a `note` stands in for numbers that are out of date.
    """
    every_mark = marks(run)
    groups, in_trouble = _rows(run, every_mark, chances or {}, pinned or {}, rows)
    row_of = {name: row for row, names in enumerate(groups.values()) for name in names}
    last_day = float(run.trace.day(run.trace.end_ledger)) or 1
    longest = run.network.days(run.network.max_entry_ttl)
    key = [swatch("◣", theme.TTL_COLOUR, f"TTL left, of {longest:,.0f} d")]
    key += [swatch(glyph, theme.OUTCOME_COLOURS[name], name) for name, glyph in GLYPHS.items()]
    title = "<b>Expiry</b>" if chances is None else "<b>Expiry risk</b>"
    tally = f"{counted(in_trouble, 'family', 'families')} in trouble"
    height = ROW_HEIGHT * len(groups) + MARGIN["t"] + MARGIN["b"]
    figure = theme.figure(
        [_teeth(run, groups), *_marks(every_mark, row_of)],
        height=height,
        meta={"least_height": height},
        margin=MARGIN,
        showlegend=False,
        font={"size": 11},
        barmode="overlay",
        xaxis3={
            "domain": [0, 1] if chances is None else TIME,
            "range": [-0.015 * last_day, 1.015 * last_day],
            "anchor": "y3",
            "side": "top",
            "ticksuffix": " d",
            "nticks": 7,
            **theme.FIXED,
        },
        yaxis3={
            "range": [len(groups) - 0.5, -0.5],
            "tickvals": list(range(len(groups))),
            "ticktext": [label(shortened(title, 26)) for title in groups],
            "anchor": "x3",
            "showgrid": False,
            "tickfont": {"size": 10.5},
            **theme.FIXED,
        },
        annotations=[
            caption(title, "3", xshift=4 - MARGIN["l"], yshift=24),
            caption(tally, "3", xshift=4 - MARGIN["l"], yshift=8, size=10),
            caption("  ".join(key), "3", yshift=25, size=10),
        ],
    )
    if chances is not None:
        _add_risk(figure, [names[0] for names in groups.values()], chances, pinned, note)
    return figure


def _rows(
    run: Run, every_mark: list[Mark], chances: Chances, pinned: Chances, least: int
) -> tuple[dict[str, list[str]], int]:
    """The families of each row, by its title, and how many are in trouble.

    Keys in the instance have no row, as they expire with it.
    """
    met = {(mark.family, mark.outcome) for mark in every_mark}

    def trouble(name: str) -> tuple[float, ...]:
        now, before = chances.get(name, FamilyRisk()), pinned.get(name, FamilyRisk())
        lost, restored = ((name, outcome) in met for outcome in ("lost", "restored"))
        # A family that was in trouble when pinned keeps its place, so that a cure shows.
        return lost, now.lost, restored or before.restored == 1, max(now.restored, before.worst)

    names, kinds, rents = (run.placement[column].tolist() for column in ("name", "kind", "rent"))
    ranked = sorted(
        (
            (trouble(name), kind in ("instance", "code"), rent, name)
            for name, kind, rent in zip(names, kinds, rents, strict=True)
            if kind != "instance key"
        ),
        reverse=True,
    )
    ordered = [name for *_, name in ranked]
    apart = max(sum(any(troubles) for troubles, *_ in ranked), least - 1)
    in_trouble = {name for name, outcome in met if outcome in ("lost", "restored")}
    in_trouble |= {name for name, risk in chances.items() if risk.worst}
    rows, rest = {name: [name] for name in ordered[:apart]}, ordered[apart:]
    if rest:
        rows[f"{len(rest)} others, no trouble" if rest[1:] else rest[0]] = rest
    return rows, len(in_trouble & set(ordered))


def _teeth(run: Run, groups: dict[str, list[str]]) -> dict[str, Any]:
    """The TTL left to each row's live entry nearest expiry: it falls with time, and jumps up."""
    timeline, network = run.timeline, run.network
    index = {family.name: row for row, family in enumerate(timeline.families)}
    x: list[float | None] = []
    y: list[float | None] = []
    left: list[float | None] = []
    for row, names in enumerate(groups.values()):
        ttl = np.fmin.reduce(timeline.ttl[[index[name] for name in names]])
        ledgers, ttl = _outline(timeline.ledgers, np.nan_to_num(ttl))
        x += [*run.trace.day(ledgers).round(2).tolist(), None]
        y += [*(row + TOOTH * (0.5 - ttl / network.max_entry_ttl)).round(3).tolist(), None]
        left += [*network.days(ttl).round(1).tolist(), None]
    return {
        "type": "scatter",
        "mode": "lines",
        "name": "TTL left",
        "fill": "toself",
        "fillcolor": theme.TTL_FILL,
        "line": {"width": 0.8, "color": theme.TTL_COLOUR},
        "hoveron": "points",
        "hovertemplate": "%{customdata:,.1f} days left on day %{x:,.1f}<extra></extra>",
        "x": x,
        "y": y,
        "customdata": left,
        "xaxis": "x3",
        "yaxis": "y3",
    }


def _outline(ledgers: NDArray[Any], ttl: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The corners of a TTL's graph, from the floor and back. It falls by one each ledger."""
    fallen = np.maximum(ttl[:-1] - np.diff(ledgers), 0)
    starts = np.flatnonzero(np.append(True, ttl[1:] != fallen))
    start, top = ledgers[starts], ttl[starts]
    stop = np.append(start[1:], ledgers[-1])
    bottom = np.maximum(top - (stop - start), 0)
    x = np.column_stack([start, np.minimum(start + top, stop), stop]).ravel()
    y = np.column_stack([top, bottom, bottom]).ravel()
    return np.concatenate([x[:1], x, x[-1:]]), np.concatenate([[0], y, [0]])


def _marks(every_mark: list[Mark], row_of: dict[str, int]) -> list[dict[str, Any]]:
    by_outcome: dict[str, dict[tuple[int, float], Mark]] = defaultdict(dict)
    for mark in every_mark:  # in the shared row, one of the marks that coincide stands for all
        by_outcome[mark.outcome][row_of[mark.family], round(mark.day, 2)] = mark
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": outcome,
            "xaxis": "x3",
            "yaxis": "y3",
            "x": [day for _, day in own],
            "y": [row for row, _ in own],
            "text": [
                f"{label(mark.family)}: {counted(mark.entries, 'entry', 'entries')}"
                for mark in own.values()
            ],
            "marker": {
                "symbol": theme.OUTCOME_SYMBOLS[outcome],
                "color": theme.OUTCOME_COLOURS[outcome],
                "size": 9 if outcome in ("restored", "lost") else 5,
            },
            "hovertemplate": f"%{{text}} from day %{{x:,.1f}}<br>{meaning}<extra></extra>",
        }
        for outcome, meaning in OUTCOMES.items()
        if (own := by_outcome[outcome])
    ]


def _add_risk(
    figure: Figure, names: list[str], chances: Chances, pinned: Chances | None, note: str
) -> None:
    """Two more columns: the chance of a restoration or a loss, and what restoring costs."""
    now, rows = [chances.get(name, FamilyRisk()) for name in names], list(range(len(names)))
    column = {"y": rows, "xaxis": "x4", "yaxis": "y3", "hoverinfo": "skip"}
    colours = [theme.OUTCOME_COLOURS["lost" if each.lost else "restored"] for each in now]
    bars = {"type": "bar", "orientation": "h", "name": "chance", "width": 0.7, **column}
    bars |= {"x": numbers([each.worst for each in now]), "marker": {"color": colours}}
    figure["data"].append(bars | {"opacity": 0.15 if note else 0.6})
    texts = {
        "chances": (0, [percentage(each.worst) for each in now]),
        "costs": (COST_AT, [_cost(each) for each in now]),
    }
    if pinned is not None:
        before = [pinned.get(name, FamilyRisk()).worst for name in names]
        was = [
            f"was {percentage(old)}"
            if abs(old - new.worst) >= NOTABLE * max(old, new.worst) > 0
            else ""
            for old, new in zip(before, now, strict=True)
        ]
        texts["pinned"] = (1, was)
    words = {"type": "scatter", "mode": "text", "textposition": "middle left", **column}
    for name, (x, text) in () if note else texts.items():
        figure["data"].append(words | {"name": name, "x": [x - 0.03] * len(rows), "text": text})
    layout = figure["layout"]
    layout["xaxis4"] = {"domain": RISK, "range": [CHANCE_FROM, COST_AT], "anchor": "y3"}
    layout["xaxis4"] |= {"visible": False, **theme.FIXED}
    heads: dict[str, Any] = {"xref": "x4 domain", "yshift": 2, "size": 10}
    layout["annotations"].append(caption(note or "Chance, if people are late", "3", **heads))
    if not note:
        last = caption("Mean<br>XLM", "3", x=1, xanchor="right", align="right", **heads)
        layout["annotations"].append(last)


def _cost(chance: FamilyRisk) -> str:
    if chance.lost:
        return "lost" if chance.lost >= chance.restored else f"{percentage(chance.lost)} lost"
    # A sampled mean has no more digits than these.
    rough = "<0.001" if chance.cost < XLM / 1000 else xlm_amount(float(f"{chance.cost:.2g}"))
    return rough if chance.cost else "–"
