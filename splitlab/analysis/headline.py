"""A run's size, cost and troubles in HTML, to stand above its charts."""

from collections.abc import Callable
from typing import Any

from splitlab.analysis.assumptions import caveats, what_ifs
from splitlab.analysis.charts import lifecycle
from splitlab.analysis.run import Run
from splitlab.analysis.summary import NO_TROUBLE
from splitlab.analysis.troubles import Trouble, restorations
from splitlab.simulation.plan import Plan
from splitlab.units import counted, xlm, xlm_amount
from splitlab.views.amounts import change
from splitlab.views.html import assumptions_fold, banner, tag
from splitlab.views.live import Picture, element

ASSUMED_SIZE = "assumed size"
FLAG = tag("em", ASSUMED_SIZE)


def picture(run: Run) -> Picture:
    doubts = "".join(map(banner, caveats(run.guesses)))
    return Picture(lifecycle(run), repr(run), doubts + headline(run))


def headline(run: Run) -> str:
    troubles = [banner(trouble.overall, style) for trouble, style in trouble_lines(run)]
    if not troubles:
        line, style, findings = verdict(run)
        troubles = [banner(f"{line} {', '.join(findings)}", style)]
    story = "" if run.scripted else run.plan.scenario.description
    return "".join(
        [
            tag("div", f"{run.layout.file.description} {story}", "splitlab-note"),
            cards(size_card(run), cost_card(run)),
            *troubles,
            *(banner(f"What-if: {what_if}") for what_if in what_ifs(run.plan)),
            assumptions_fold(run.assumptions, f"On {run.network}. "),
        ]
    )


def trouble_lines(run: Run) -> list[tuple[Trouble, str]]:
    """Each with its banner's style. The token's come last, as no setting here can cure them."""
    trace, is_token = run.trace, run.trace.of_kind("token")
    own = (
        restorations(trace, run.guesses, ~is_token) if each.kind == "restored" else each
        for each in run.summary.troubles
    )
    lines = [(each, "" if each.is_guess else each.kind) for each in own if each]
    tokens = restorations(trace, run.guesses, is_token)
    return [*lines, (tokens, "outside")] if tokens else [*lines]


def verdict(run: Run) -> tuple[str, str, list[str]]:
    """For a run without trouble: one line, its style, and the ids of the findings behind it.

    It is green only if it rests on no guess, and `check` passes.
    """
    for severity in ("error", "warning"):
        if ids := run.findings["id"][run.findings["severity"] == severity].tolist():
            return f"{NO_TROUBLE} But the design has {counted(len(ids), severity)}.", severity, ids
    return NO_TROUBLE, "" if caveats(run.guesses) else "fine", []


def cards(*each: str) -> str:
    return f'<div class="splitlab-cards">{"".join(each)}</div>'


def card(amount: str, meaning: str, detail_html: str, versus_pin: str = "") -> str:
    top = f"{tag('b', amount)} {tag('span', meaning)} {versus_pin}"
    return f"<div><div>{top}</div><small>{detail_html}</small></div>"


def size_card(run: Run, pinned: Run | None = None) -> str:
    summary = run.summary
    entries = counted(summary.entries, "entry", "entries")
    detail = tag("span", f"{entries}, {summary.archived_entries:,} archived")
    was = versus(summary.bytes, pinned.summary.bytes, _bytes) if pinned else ""
    return card(_bytes(summary.bytes), "stored", detail, was)


def cost_card(run: Run, pinned: Run | None = None, flag: str = FLAG) -> str:
    """`flag` follows a code rent that rests on an assumed size."""
    summary, parts = run.summary, []
    for name in ("data", "code"):
        rent = getattr(summary, f"{name}_rent")
        was = getattr(pinned.summary, f"{name}_rent") if pinned else rent
        parts.append(f"{name} {xlm_amount(rent)} {versus(rent, was, xlm) if rent != was else ''}")
    detail = f"rent: {' · '.join(parts)} {flag * is_size_assumed(run.plan)}"
    meaning = "in all" if run.plan.is_compiled else "for storage"  # a model has no CPU time
    fees = f"fees {xlm_amount(summary.fee - summary.fees.rent)}"
    if not pinned:
        return card(xlm(summary.fee), f"{meaning} ({fees})", detail)
    mark = versus(summary.fee, pinned.summary.fee, xlm)  # in the place of the fees
    return card(xlm(summary.fee), meaning, f"{detail} · {fees}", mark)


def is_size_assumed(plan: Plan) -> bool:
    return not (plan.is_compiled or plan.code_rent_bytes)


def versus(now: float, before: float, spell: Callable[[Any], str]) -> str:
    """The difference from a pinned amount, of which less is better."""
    kind = "more" if now > before else "less" if now < before else "same"
    text = tag("span", change(now, before) or "same")
    return element("mark", text, {"class": kind, "title": f"Pinned: {spell(before)}"})


def _bytes(size: int) -> str:
    return f"{size:,} B"
