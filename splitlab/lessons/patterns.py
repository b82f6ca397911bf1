"""One job done in several ways: a layout's variants, priced side by side."""

from pathlib import Path
from typing import Any

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import plan_for
from splitlab.lessons.question import slider
from splitlab.units import XLM, xlm
from splitlab.views import theme
from splitlab.views.live import Panel, Picture


def pattern(layout: str | Path, **sliders: tuple[int, int, int]) -> Panel:
    """Each keyword is a setting, with its slider's least, starting and greatest value."""
    plan = plan_for(layout)

    def draw(**settings: Any) -> Picture:
        runs = {v: Run.of(plan.but({"variant": v, **settings})) for v in plan.design.variants}
        return Picture(
            _figure(runs), "\n".join([*map(_sentence, runs.values()), *_conclusion(runs)])
        )

    made = {
        name: slider(name.replace("_", " ").capitalize(), value, least, most)
        for name, (least, value, most) in sliders.items()
    }
    return Panel(draw, made)


def _costs(run: Run) -> dict[str, int]:
    """Without the code, whose cost is the same in every variant."""
    summary, upload = run.summary, run.trace.calls[0]
    return {
        "data rent": summary.data_rent,
        "reads, writes and events": summary.storage_fee + summary.event_fee - upload.storage_fee,
    }


def _broken(run: Run) -> list[str]:
    return [trouble.sentence for trouble in run.summary.troubles if trouble.kind != "restored"]


def _total(run: Run) -> int:
    return sum(_costs(run).values())


def _sentence(run: Run) -> str:
    parts = ", ".join(f"{name} {xlm(cost)}" for name, cost in _costs(run).items())
    cost = f"{run.layout.variant}: {xlm(_total(run))} in all ({parts});"
    return " ".join([cost, f"{run.summary.bytes:,} B at the end.", *_broken(run)])


def _conclusion(runs: dict[str, Run]) -> list[str]:
    working = sorted((_total(run), name) for name, run in runs.items() if not _broken(run))
    cheapest = working[0][1] if working else "none, as all break"
    lead = f", by {xlm(working[1][0] - working[0][0])}" if working[1:] else ""
    return [
        f"The cheapest that works: {cheapest}{lead}.",
        f"On {next(iter(runs.values())).network}; code, CPU and transaction size are left out.",
    ]


def _figure(runs: dict[str, Run]) -> theme.Figure:
    names = [
        theme.label(name) + (" (breaks)" if _broken(run) else "") for name, run in runs.items()
    ]
    costs = [_costs(run) for run in runs.values()]
    bars = (
        {"type": "bar", "orientation": "h", "name": part, "y": names}
        | {"x": [cost[part] / XLM for cost in costs], "hovertemplate": "%{x:,.7f} XLM"}
        | {"marker": {"opacity": [0.35 if _broken(run) else 1 for run in runs.values()]}}
        for part in costs[0]
    )
    return theme.figure(
        bars,
        barmode="stack",
        height=100 + 40 * len(runs),
        xaxis=theme.axis("XLM in all"),
        yaxis={"autorange": "reversed"},
    )
