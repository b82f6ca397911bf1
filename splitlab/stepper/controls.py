"""The stepper's buttons, filters and strip of the whole run, as HTML for a `Markup`."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from html import escape

import numpy as np

from splitlab.stepper import wording
from splitlab.stepper.history import Encoded
from splitlab.stepper.selection import Event, Selection
from splitlab.stepper.steps import MOST_SUGGESTED, Step
from splitlab.views.html import tag
from splitlab.views.live import button, element

GLYPHS: dict[Event, str] = {"expiry": "■", "restoration": "◆", "loss": "✕", "failure": "▲"}
MOST_MARKS = 100  # of one kind; those that would overlap share a mark
DAY_LABELS = 7


def moves(step: Step, selection: Selection) -> str:
    positions = selection.positions
    is_first, is_last = step.position <= positions[0], step.position >= positions[-1]
    parts = [
        button("◀ Back", "back", title="Left arrow", **_disabled(is_first)),
        element("button", "Play", {"class": "play"}),
        button("Forward ▶", "forward", title="Right arrow", **_disabled(is_last)),
    ]
    for event, glyph in GLYPHS.items():
        count = len(selection.events[event])
        label = tag("span", glyph, event) + tag("span", f" Next {event} ({count:,})")
        action = {"data-action": "next", "data-argument": event} | _disabled(not count)
        parts.append(element("button", label, action))
    return _bar(*parts, tag("span", wording.where(step), "splitlab-position"))


def filters(selection: Selection, findings: Mapping[str, str], chosen: str, on_life: bool) -> str:
    """`findings` gives each one's label by its id."""
    steps, parts = selection.steps, []
    parts.append(_search("Key", selection.key, steps.families, "a family, or one key", id(steps)))
    parts.append(_search("Caller", selection.caller, steps.callers, "anyone", id(steps)))
    if selection.key or selection.caller:
        parts.append(button("✕ Clear", "clear", title=f"{len(selection.calls):,} calls pass"))
    if selection.key:
        for title, view in (("Step", "step"), ("Life of the key", "life")):
            is_pressed = on_life == (view == "life")
            parts.append(button(title, "view", view, **{"aria-pressed": str(is_pressed).lower()}))
    menu = _menu("Finding", "finding", {"": f"choose one of {len(findings):,}", **findings}, chosen)
    return _bar(f"<span>{''.join(parts)}</span>", menu if findings else "")


def strip(step: Step, selection: Selection) -> str:
    """A slider over every step that passes the filter, under a mark for each event."""
    last = len(selection.positions) - 1
    rank = min(int(np.searchsorted(selection.positions, step.position)), last)
    slider = {"type": "range", "name": "strip", "data-action": "slide", "aria-label": "Step"}
    slider |= {"max": str(last), "value": str(rank)}
    return f'<div class="strip">{_input(slider)}<div>{_marks(selection)}</div></div>'


def exports(markdown: str, entries: Mapping[str, str], chosen: str, xdr: Encoded | None) -> str:
    """`entries` gives the label of each entry whose XDR can be chosen, by its id."""
    parts = [
        _copy("as Markdown", markdown),
        _menu("XDR of", "xdr", {"": "choose an entry", **entries}, chosen),
    ]
    texts = {"Markdown": markdown}
    if xdr:
        texts |= {"LedgerKey": xdr.ledger_key, "LedgerEntry": xdr.ledger_entry or ""}
        parts += [_copy(name, texts[name]) for name in ("LedgerKey", "LedgerEntry") if texts[name]]
        parts.append(tag("span", xdr.note, "splitlab-note"))
    # Where the page may not use the clipboard, the text can still be selected.
    shown = "".join(tag("b", name) + tag("pre", text) for name, text in texts.items() if text)
    return _bar(*parts, f'<details class="fold"><summary>Show the text</summary>{shown}</details>')


@lru_cache(maxsize=1)
def _marks(selection: Selection) -> str:
    steps, positions = selection.steps, selection.positions
    last, marks = max(len(positions) - 1, 1), []
    for event, glyph in GLYPHS.items():
        ranks = np.searchsorted(positions, selection.events[event])
        _, firsts = np.unique(ranks * MOST_MARKS // last, return_index=True)
        for rank in ranks[firsts].tolist():
            title = f"{event.capitalize()} on day {steps.day(steps.ledger_at(positions[rank]))}"
            look = {"class_": event, "style": f"left:{rank / last:.2%}", "tabindex": "-1"}
            marks.append(button(glyph, "go", positions[rank], title=title, **look))
    labelled = np.linspace(0, len(positions) - 1, DAY_LABELS).round().astype(int).tolist()
    days = {steps.day(steps.ledger_at(positions[rank])): rank for rank in reversed(labelled)}
    for day, rank in days.items():
        place = f"left:{rank / last:.2%};translate:-{rank / last:.0%}"
        marks.append(element("small", f"day {day}", {"style": place}))
    return "".join(marks)


def _bar(*parts: str) -> str:
    return f'<div class="bar">{"".join(parts)}</div>'


def _disabled(is_disabled: bool) -> dict[str, str]:
    """A button that was really disabled would lose the focus, and with it the arrow keys."""
    return {"aria-disabled": str(bool(is_disabled)).lower()}


def _copy(what: str, text: str) -> str:
    return element("button", f"Copy {what}", {"data-copy": text})


def _input(attributes: Mapping[str, str]) -> str:
    return element("input", "", attributes).removesuffix("</input>")


def _search(title: str, value: str, names: Iterable[str], placeholder: str, owner: int) -> str:
    options = "".join(element("option", "", {"value": name}) for name in [*names][:MOST_SUGGESTED])
    box = {"name": title.lower(), "data-action": "filter", "list": f"splitlab-{title}-{owner}"}
    box |= {"value": value, "placeholder": placeholder}
    return (
        f"<label>{title} {_input(box)}{element('datalist', options, {'id': box['list']})}</label>"
    )


def _menu(title: str, action: str, labels: Mapping[str, str], chosen: str) -> str:
    options = "".join(
        element(
            "option",
            escape(label),
            {"value": value} | ({"selected": ""} if value == chosen else {}),
        )
        for value, label in labels.items()
    )
    menu = element("select", options, {"name": action, "data-action": action})
    return f"<label>{title} {menu}</label>"
