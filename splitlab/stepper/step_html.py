"""A step as HTML: what happened, each entry with its value, and the room left under each limit."""

from splitlab.ledger.trace import Mask
from splitlab.stepper import step_text
from splitlab.stepper.changes import EntryChange
from splitlab.stepper.steps import CallStep, Headroom
from splitlab.stepper.values import Field
from splitlab.views.html import assumptions_fold, banner, tag

BANNERS = {"lost": "lost", "archived": "restored", "lapsed": ""}


def page(step: CallStep, first: Mask, *, unchanged_fields: bool) -> str:
    """`first` marks, by id, the entries to list before the rest."""
    changes = sorted(step.changes, key=lambda change: not first[change.entry.id])
    is_restoring = step.applied and any("restored" in c.operations for c in step.changes)
    mood = "failed" if not step.call.ok else "restored" if is_restoring else "fine"
    head = "".join(tag("th", column) for column in step_text.ENTRY_COLUMNS)
    entries = "".join(_entry(change, unchanged_fields) for change in changes)
    return "".join(
        [
            banner(step.sentence, f"splitlab-sentence {'' if step.call.simulated else mood}"),
            *(banner(sentence, BANNERS[fate]) for fate, sentence in step_text.expiries(step)),
            *(tag("div", remark, "splitlab-text") for remark in step_text.remarks(step)),
            '<div class="splitlab-entries" tabindex="0">',
            f"<table><thead><tr>{head}</tr></thead>{entries}</table></div>",
            f'<div class="splitlab-limits">{"".join(map(_limit, step.headroom))}</div>',
        ]
    )


def footer(origin: step_text.Origin) -> str:
    return assumptions_fold(origin.assumptions, f"{origin.title}. ")


def _entry(change: EntryChange, unchanged_fields: bool) -> str:
    name, place, _, *numbers = step_text.entry_cells(change)
    operations = "".join(tag("span", each, f"splitlab-op {each}") for each in change.operations)
    cells = f"{tag('td', name, 'splitlab-key')}{tag('td', place)}<td>{operations}</td>"
    cells += "".join(tag("td", number) for number in numbers)
    shown = [field for field in change.fields if field.changed or unchanged_fields]
    shown.sort(key=lambda field: not field.changed)
    details = "".join(tag("div", note, "splitlab-note") for note in change.notes)
    if shown:
        details += f'<div class="splitlab-fields">{"".join(map(_field, shown))}</div>'
    below = f'<tr><td colspan="6" class="splitlab-details">{details}</td></tr>' if details else ""
    return f"<tbody><tr>{cells}</tr>{below}</tbody>"


def _field(field: Field) -> str:
    name = tag("span", field.path or "value", "splitlab-path")
    if not field.changed:
        return f"<div>{name}{tag('span', field.after)}</div>"
    before = "" if field.before == "absent" else f"{tag('del', field.before)} → "
    return f'<div class="splitlab-changed">{name}{before}{tag("ins", field.after)}</div>'


def _limit(headroom: Headroom) -> str:
    name, used, allowed, left = step_text.limit_cells(headroom)
    is_over = headroom.used > headroom.allowed
    share = 1 if is_over else headroom.used / max(headroom.allowed, 1)
    return (
        f'<div class="{"splitlab-over" if is_over else ""}">{tag("div", name, "splitlab-note")}'
        f'<div class="splitlab-bar"><i style="width: {share:.1%}"></i></div>'
        f"{used} of {allowed}; {left}{'' if is_over else ' left'}</div>"
    )
