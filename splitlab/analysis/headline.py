"""A run's figures, troubles and assumptions in HTML, above its charts."""

from typing import Any

from splitlab.analysis.assumptions import what_ifs
from splitlab.analysis.charts import lifecycle
from splitlab.analysis.run import Run
from splitlab.analysis.summary import NO_TROUBLE
from splitlab.protocol.ttl import TIERS
from splitlab.units import KB, xlm
from splitlab.views.html import assumptions_fold, banner, tag
from splitlab.views.live import Picture


def picture(run: Run) -> Picture:
    return Picture(lifecycle(run), repr(run), headline(run))


def headline(run: Run) -> str:
    summary = run.summary
    figures = {
        f"entries, {summary.archived_entries:,} archived": f"{summary.entries:,}",
        "bytes at the end": f"{summary.bytes:,}",
        "data rent": xlm(summary.data_rent),
        "code rent": xlm(summary.code_rent),
        "reads, writes, events": xlm(summary.storage_fee + summary.event_fee),
    }
    cards = "".join(f"<div>{tag('b', value)}{name}</div>" for name, value in figures.items())
    troubles = [banner(trouble.sentence, trouble.kind) for trouble in summary.troubles]
    story = "" if run.scripted else run.plan.scenario.description
    return "".join(
        [
            tag("div", f"{run.layout.file.description} {story}", "splitlab-note"),
            f'<div class="splitlab-figures">{cards}</div>',
            *(troubles or [banner(NO_TROUBLE, "fine")]),
            *(banner(f"What-if: {what_if}") for what_if in what_ifs(run.plan)),
            tag("div", f"By tier: {_by_tier(run)}.", "splitlab-note"),
            assumptions_fold(run.assumptions, f"On {run.network}. "),
        ]
    )


def _by_tier(run: Run) -> str:
    kinds, tiers, size, rent = (
        run.placement[column].to_numpy() for column in ("kind", "tier", "bytes", "rent")
    )
    is_own = (kinds != "code") & (kinds != "token") & (kinds != "nonce")
    parts: dict[str, Any] = {tier: is_own & (tiers == tier) for tier in TIERS}
    parts["token entries and nonces"] = ~is_own & (kinds != "code")
    return "; ".join(
        f"{name} {size[part].sum() / KB:,.1f} KB, {xlm(rent[part].sum())}"
        for name, part in parts.items()
        if part.any()
    )
