"""A dashboard's pages of text: who pays, the advice, and the assumptions."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from splitlab.analysis.headline import ASSUMED_SIZE, is_size_assumed, versus
from splitlab.analysis.run import Run
from splitlab.dashboard.answers import Answers
from splitlab.decisions.advice.result import Advice
from splitlab.simulation.plan import Plan
from splitlab.units import xlm, xlm_amount
from splitlab.views.html import assumptions_fold, bullets, tag
from splitlab.views.live import button, element

NUMBERING = re.compile(r" of group \d+|\[\d+\]| ?\d+")  # what tells callers of one kind apart


def payers_page(run: Run, pinned: Run | None) -> str:
    functions = {"first": "First", "median": "Typical", "worst": "Worst"}
    parts = {"data_rent": "Data rent", "code_rent": "Code rent", "most": "Most for one"}
    counted = f"Counted: {'; '.join(run.summary.fees.parts)}."
    code = f" Code rent rests on an {ASSUMED_SIZE}." * is_size_assumed(run.plan)
    return "".join(
        [
            tag("h4", "What each kind of caller pays, in XLM"),
            _fee_table("Caller", "people", parts | {"fee": "In all"}, callers, run, pinned),
            tag("h4", "One call of each entry point, in XLM"),
            _fee_table("Entry point", "calls", functions, _functions, run, pinned),
            tag("div", counted + code, "splitlab-note"),
        ]
    )


def callers(run: Run) -> pd.DataFrame:
    """What the callers of each kind paid together: `member 1` and `member 2` are `member`."""
    payers = run.payers
    by_kind = payers.groupby(payers["caller"].str.replace(NUMBERING, "", regex=True))
    totals = by_kind[["data_rent", "code_rent", "fee"]].sum()
    totals = totals.assign(people=by_kind.size(), most=by_kind["fee"].max())
    return totals.sort_values("fee", ascending=False, kind="stable")


def advice_page(advice: Advice, plan: Plan) -> str:
    items = []
    for number, advised in enumerate(advice.ranked):
        is_applied = _has(plan, advised.settings)
        action = tag("i", "Applied") if is_applied else button("Apply", "apply", number)
        words = tag("b", advised.title) + tag("div", advised.effect)
        words += tag("small", advised.caveat)
        items.append(f"<li><div>{words}</div>{action}</li>")
    is_open = items and not _has(plan, advice.settings)
    verdict, *remarks = advice.headline.splitlines()
    top = tag("h4", verdict) + (button("Apply all", "apply") if is_open else "")
    parts = [f"<header>{top}</header><ol>{''.join(items)}</ol>", bullets(remarks)]
    if advice.rust:
        copy = element("button", "Copy", {"data-copy": advice.rust})
        parts.append(
            f"<details><summary>The Rust</summary>{copy}{tag('pre', advice.rust)}</details>"
        )
    parts.append(assumptions_fold(advice.assumptions))
    return f'<div class="advice">{"".join(parts)}</div>'


def assumptions_page(now: Answers) -> str:
    run = now.run
    story = f"{run.layout.file.description} {run.plan.scenario.description}"
    unread = [f"Not read: {gap.place}: {gap.why}" for gap in run.layout.file.unread]
    parts = [tag("p", story), tag("h4", "The run"), bullets([*unread, *run.assumptions])]
    if now.risk:
        parts += [tag("h4", "The risk"), bullets([now.risk.headline, *now.risk.timing.sentences()])]
    return "".join(parts)


def risk_caption(now: Answers) -> str:
    if not now.risk:
        return tag("div", now.why_no_risk, "splitlab-note")
    assumed = " ".join(now.risk.timing.sentences())
    told = [now.risk.headline, *now.risk.warnings, f"Assumed: {assumed}"]
    return tag("div", " ".join(told), "splitlab-note")


def _has(plan: Plan, settings: Mapping[str, Any]) -> bool:
    return all(plan.settings.get(name) == value for name, value in settings.items())


def _functions(run: Run) -> pd.DataFrame:
    return run.functions.set_index("name").sort_values("worst", ascending=False, kind="stable")


def _fee_table(
    title: str,
    count: str,
    heads: Mapping[str, str],
    frame_of: Callable[[Run], pd.DataFrame],
    run: Run,
    pinned: Run | None,
) -> str:
    """The last of the columns is also drawn as a bar."""
    now, before = (frame_of(each).to_dict("index") if each else {} for each in (run, pinned))
    last = list(heads)[-1]
    longest = max((row[last] or 0 for row in now.values()), default=0) or 1
    rows = []
    for name, row in now.items():
        cells = [tag("th", str(name)), tag("td", f"{row[count]:,}", "number")]
        cells += [_fee(row[column], before.get(name, row)[column]) for column in heads]
        width = (row[last] or 0) / longest
        cells.append(f'<td class="bar"><i style="width:{width:.1%}"></i></td>')
        rows.append(f"<tr>{''.join(cells)}</tr>")
    numbers = "".join(tag("th", head, "number") for head in (count.capitalize(), *heads.values()))
    head = f"<thead><tr>{tag('th', title)}{numbers}<th></th></tr></thead>"
    return f"<table>{head}{''.join(rows)}</table>"


def _fee(fee: int | None, pinned: int | None) -> str:
    """There is none for an entry point whose calls all fail, or are only simulated."""
    if fee is None:
        return tag("td", "–", "number")
    mark = "" if pinned in (None, fee) else versus(fee, pinned or 0, xlm)
    return f'<td class="number">{mark} {xlm_amount(fee)}</td>'
