"""The HTML around a dashboard's page: headline, tabs, the list of changes, and the command."""

from typing import Any

from splitlab.analysis.assumptions import caveats, what_ifs
from splitlab.analysis.headline import (
    ASSUMED_SIZE,
    card,
    cards,
    cost_card,
    size_card,
    trouble_lines,
    verdict,
)
from splitlab.analysis.run import Run
from splitlab.analysis.saved import can_be_named
from splitlab.analysis.summary import NO_TROUBLE
from splitlab.analysis.troubles import Trouble
from splitlab.dashboard.answers import Answers
from splitlab.dashboard.sidebar import typed
from splitlab.dashboard.state import State, Tab
from splitlab.views.amounts import rough_percent
from splitlab.views.html import banner, tag
from splitlab.views.live import button, element

TABS: dict[Tab, str] = {
    "overview": "Overview",
    "risk": "Risk",
    "keys": "Keys",
    "payers": "Who pays",
    "advice": "Advice",
    "steps": "Steps",
    "assumptions": "Assumptions",
}


def headline(now: Answers, pinned: Answers | None) -> str:
    run, before = now.run, pinned.run if pinned else None
    flag = button(ASSUMED_SIZE, "set_code_size", class_="flag", title="Set the code's size")
    # The findings behind a verdict take time, so it waits until the controls have come to rest.
    lines = [_trouble(*line) for line in trouble_lines(run)] or [
        _verdict(run) if now.is_complete else banner(NO_TROUBLE)
    ]
    notes = [*caveats(run.guesses), *(f"What-if: {each}" for each in what_ifs(run.plan))]
    note = tag("div", " ".join(notes), "splitlab-note") if notes else ""
    top = cards(size_card(run, before), cost_card(run, before, flag), _risk_card(now, pinned))
    return "".join([top, *lines, note])


def tabs(state: State) -> str:
    pages = "".join(
        button(title, "open", title, role="tab", **{"aria-selected": str(tab == state.tab).lower()})
        for tab, title in TABS.items()
    )
    pin = (
        button("Unpin", "unpin", class_="pinned", title=f"Pinned: {state.pinned.command()}")
        if state.pinned
        else button("Pin", "pin", title="Read every later design as a difference from this one")
    )
    save = button("Save", "save", title="Write this design to a file that every command opens")
    # A saved design names a built-in or a layout file, and never runs Python.
    save *= state.plan.is_repeatable and can_be_named(state.plan)
    report = button("Report", "report", title="Write this run as an HTML page")
    return f'<nav role="tablist">{pages}</nav><div class="tools">{pin}{save}{report}</div>'


def changes(state: State) -> str:
    """Every departure from the design as written, each with its undo."""
    made = [_change(name, value) for name, value in state.plan.plain_settings.items()]
    made += [_change(name, value, is_set_aside=True) for name, value in state.set_aside.items()]
    if not made:
        return "<header><b>Changed</b><span>nothing yet</span></header>"
    return f"<header><b>Changed</b>{button('Reset all', 'reset')}</header><ul>{''.join(made)}</ul>"


def footer(state: State) -> str:
    """The latest notice, and the command that repeats the design."""
    command = state.plan.command()
    copy = element("button", "Copy", {"data-copy": command, "title": "Copy the command"})
    line = f"<div class='command'>{copy}{tag('code', command)}</div>"
    if not state.notice:
        return line
    close = button("×", "dismiss", title="Dismiss")
    attributes = {"class": f"notice {'refusal' * state.is_refusal}", "role": "alert"}
    return line + element("div", tag("span", state.notice) + close, attributes)


def _change(name: str, value: Any, *, is_set_aside: bool = False) -> str:
    undo = button("×", "undo", name, title=f"Undo {name}")
    why = "Set aside: it does not apply now, and comes back when it does" if is_set_aside else name
    attributes = {"class": "set-aside" * is_set_aside, "title": why}
    return element("li", tag("span", name) + tag("b", typed(value)) + undo, attributes)


def _trouble(trouble: Trouble, style: str) -> str:
    attributes = {"class_": f"splitlab-banner {style}", "title": "Open it in the stepper"}
    at = "loss" if trouble.kind == "lost" else trouble.call  # an entry is lost between calls
    return button(trouble.overall, "step", at, **attributes)


def _verdict(run: Run) -> str:
    """One line high, like what it replaces, or every chart would be drawn again to fit."""
    line, style, findings = verdict(run)
    if not findings:
        return banner(line, style)
    attributes = {"class_": f"splitlab-banner {style}", "title": "\n".join(findings)}
    return button(line, "step", findings[0], **attributes)


def _risk_card(now: Answers, pinned: Answers | None) -> str:
    if not (risk := now.risk):
        return card("–", "risk", tag("span", now.why_no_risk))
    outcome, other = ("lost", "restored") if risk.lost else ("restored", "lost")
    # A guessed need that outlasts the run is told below as a loss, and is not sampled.
    loss = "a loss in the run" if now.run.spans.lost_later.any() and not risk.lost else "a loss"
    names = {"lost": loss, "restored": "a restoration"}
    share, was = getattr(risk, outcome), ""
    if pinned and pinned.risk:
        before = getattr(pinned.risk, outcome)
        kind = "more" if share > before else "less"
        kind = "same" if rough_percent(share) == rough_percent(before) else kind
        was = tag("mark", "same" if kind == "same" else f"was {rough_percent(before)}", kind)
    detail = f"of {names[outcome]}; {rough_percent(getattr(risk, other))} of {names[other]}"
    meaning = "guessed risk" if risk.is_guessed else "risk"
    told = element("span", detail, {"title": f"If people are late. {risk.headline}"})
    return card(rough_percent(share), meaning, told, was)
