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
from splitlab.views.amounts import rough_percent
from splitlab.views.theme import Figure, caption, label, numbers, shortened, swatch

ROW_HEIGHT, TOOTH = 15, 0.8  # in pixels; and the share of a row that the maximum TTL fills
MARGIN = {"l": 158, "r": 4, "t": 46, "b": 4}
FEWEST_ROWS = 6  # with fewer, the rest is left empty rather than each row made tall
TROUBLES = ("restored", "lost")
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
    """A family that is restored or lost always has a row. The riskiest others fill `rows`.

    With `chances` it has columns of risk, and a `note` stands in for numbers that are out of date.
    """
    every_mark = marks(run)
    met = {(mark.family, mark.outcome) for mark in every_mark if mark.outcome in TROUBLES}
    doomed = np.unique(run.spans.family[run.spans.lost_later])  # once the run has ended
    met |= {(run.trace.families[family].name, "lost") for family in doomed}
    groups = _rows(run, met, chances or {}, pinned or {}, rows)
    row_of = {name: row for row, names in enumerate(groups.values()) for name in names}
    last_day = float(run.trace.day(run.trace.end_ledger)) or 1
    longest = run.network.days(run.network.max_entry_ttl)
    key = [swatch("◣", theme.TTL_COLOUR, f"TTL left, of {longest:,.0f} d")]
    key += [swatch(glyph, theme.OUTCOME_COLOURS[name], name) for name, glyph in GLYPHS.items()]
    title = "<b>Expiry</b>" if chances is None else "<b>Expiry risk</b>"
    in_trouble = {name for name, _ in met} | {
        n for n, risk in (chances or {}).items() if risk.worst
    }
    tally = f"{counted(len(in_trouble & row_of.keys()), 'family', 'families')} at risk"
    height = ROW_HEIGHT * max(len(groups), FEWEST_ROWS) + MARGIN["t"] + MARGIN["b"]
    figure = theme.figure(
        [_teeth(run, groups), *_marks(every_mark, row_of)],
        height=height + 4 * len(groups),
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
            "range": [max(len(groups), FEWEST_ROWS) - 0.5, -0.5],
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
        _add_risk(figure, [*groups.values()], chances, pinned, note)
    return figure


def _rows(
    run: Run, met: set[tuple[str, str]], chances: Chances, pinned: Chances, room: int
) -> dict[str, list[str]]:
    """The families of each row, by its title. Keys in the instance expire with it."""

    def trouble(name: str) -> tuple[float, ...]:
        now, before = chances.get(name, FamilyRisk()), pinned.get(name, FamilyRisk())
        # A family that was in trouble when pinned keeps its place, so that a cure shows.
        is_restored = (name, "restored") in met or before.worst == 1
        return (name, "lost") in met, is_restored, now.lost, max(now.restored, before.worst)

    names, kinds, rents = (run.placement[column].tolist() for column in ("name", "kind", "rent"))
    ranks = {
        name: (*trouble(name), kind in ("instance", "code"), rent)
        for name, kind, rent in zip(names, kinds, rents, strict=True)
        if kind != "instance key"
    }
    ordered = sorted(ranks, key=ranks.__getitem__, reverse=True)
    certain = sum(lost or restored for lost, restored, *_ in ranks.values())
    at_risk = {name for name in ordered if chances.get(name, FamilyRisk()).worst}
    apart = max(int(certain), room - 1 - bool(at_risk - set(ordered[: room - 1])))
    rows = {name: [name] for name in ordered[:apart]}
    for title, is_at_risk in (("more at risk", True), ("others, no trouble", False)):
        if rest := [name for name in ordered[apart:] if (name in at_risk) == is_at_risk]:
            rows[f"{len(rest)} {title}" if rest[1:] else rest[0]] = rest
    return rows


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
                "size": 9 if outcome in TROUBLES else 5,
            },
            "hovertemplate": f"%{{text}} from day %{{x:,.1f}}<br>{meaning}<extra></extra>",
        }
        for outcome, meaning in OUTCOMES.items()
        if (own := by_outcome[outcome])
    ]


def _add_risk(
    figure: Figure, groups: list[list[str]], chances: Chances, pinned: Chances | None, note: str
) -> None:
    """Two more columns: the chance of a restoration or a loss, and what restoring costs."""
    now, rows = [_together(names, chances) for names in groups], list(range(len(groups)))
    column = {"y": rows, "xaxis": "x4", "yaxis": "y3", "hoverinfo": "skip"}
    colours = [theme.OUTCOME_COLOURS["lost" if each.lost else "restored"] for each in now]
    bars = {"type": "bar", "orientation": "h", "name": "chance", "width": 0.7, **column}
    bars |= {"x": numbers([each.worst for each in now]), "marker": {"color": colours}}
    figure["data"].append(bars | {"opacity": 0.15 if note else 0.6})
    texts = {
        "chances": (0, [rough_percent(each.worst) for each in now]),
        "costs": (COST_AT, [_cost(each) for each in now]),
    }
    if pinned is not None:
        before = [_together(names, pinned).worst for names in groups]
        was = [
            f"was {rough_percent(old)}"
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


def _together(names: list[str], chances: Chances) -> FamilyRisk:
    """For families that share a row: the highest chances, and all the cost."""
    restored, lost, cost = zip(*(chances.get(name, FamilyRisk()) for name in names), strict=True)
    return FamilyRisk(max(restored), max(lost), sum(cost))


def _cost(chance: FamilyRisk) -> str:
    if chance.lost:
        return "lost" if chance.lost >= chance.restored else f"{rough_percent(chance.lost)} lost"
    # A sampled mean has no more digits than these.
    rough = "<0.001" if chance.cost < XLM / 1000 else xlm_amount(float(f"{chance.cost:.2g}"))
    return rough if chance.cost else "–"
