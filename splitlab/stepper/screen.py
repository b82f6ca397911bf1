"""A step, a life and a finding as HTML that fits one screen. What does not fit is folded."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

from splitlab.analysis.report import basis_of, title_of
from splitlab.stepper import wording
from splitlab.stepper.changes import EntryChange
from splitlab.stepper.selection import Selection
from splitlab.stepper.steps import CallStep, ExpiryStep, Step
from splitlab.stepper.values import Field
from splitlab.stepper.wording import Row
from splitlab.views.html import banner, table, tag
from splitlab.views.live import button, element

MOST_REMARKS, LEAST_ROWS = 3, 4
MOST_ROWS = 100  # of one table, folded or not
# In pixels, as stepper.css lays them out.
LINE_HEIGHT, LETTER_WIDTH = 21, 7.2
CONTROLS_HEIGHT = 258  # with the folds and buttons at the foot
CELL_PADDING = 120  # across a table, with what its headings add
NARROW, COLUMNS_WIDTH, NARROW_COLUMNS_WIDTH = 1_080, 726, 596  # of all columns but the key's


class Room(NamedTuple):
    """The pixels that are left. At first, JupyterLab's on a screen of 1366 x 768."""

    width: int = 1_186
    height: int = 618

    @property
    def lines(self) -> int:
        return (self.height - CONTROLS_HEIGHT) // LINE_HEIGHT

    def after(self, *paragraphs: str) -> "Room":
        lines = sum(_lines(paragraph, self.width) for paragraph in paragraphs)
        return self._replace(height=self.height - lines * LINE_HEIGHT)

    def rows_that_fit(self, texts: Sequence[str], other_columns: int) -> int:
        """Each row has a text that wraps in the width that its other columns leave."""
        used = accumulate(_lines(text, max(self.width - other_columns, 180)) for text in texts)
        fit = max(sum(lines <= self.lines for lines in used), LEAST_ROWS)
        return fit + (fit == len(texts) - 1)  # a fold for the last would take a line too


def _lines(text: str, width: int) -> int:
    return ceil(len(text) * LETTER_WIDTH / width)


def finding(row: Mapping[str, Any]) -> str:
    head = tag("span", row["severity"], f"chip {row['severity']}") + tag("b", title_of(row))
    head += tag("code", row["id"]) + button("✕", "finding", "", title="Close this finding")
    body = tag("span", f"{row['evidence']} ") + tag("i", f"{basis_of(row)} ")
    body += tag("b", "Fix: ") + tag("span", row["fix"])
    return element("div", f"<header>{head}</header>{body}", {"class": "finding"})


def sentence(step: Step) -> str:
    return banner(step.sentence, f"splitlab-sentence {wording.mood(step)}")


def call(step: CallStep, selection: Selection, room: Room) -> str:
    losses, remarks = wording.nearby_losses(step, selection), wording.remarks(step)
    told = " ".join(remarks[:MOST_REMARKS])
    room = room.after(told, *(loss for loss, _ in losses))
    shown, read = wording.split(step, selection)
    columns = NARROW_COLUMNS_WIDTH if room.width < NARROW else COLUMNS_WIDTH
    fit = room.rows_that_fit([change.name + change.summary for change in shown], columns)
    on_host, rest = step.call.on_host, remarks[MOST_REMARKS:]
    heads = "".join(tag("span", column) for column in wording.ENTRY_COLUMNS)
    limits = dict.fromkeys(wording.LIMIT_COLUMNS, "number") | {"Limit": ""}
    folds = [
        _fold(_count(shown[fit:], "more changed"), _entries(shown[fit:])),
        _fold(_count(read, "only read"), _entries(read)),
        _fold("Arguments", tag("div", step.long_arguments) if step.long_arguments else ""),
        _fold("More transfers", "".join(tag("div", remark) for remark in rest)),
        _fold("The host's diagnostics", _pre(on_host.diagnostics if on_host else ())),
        _fold(wording.nearest_limit(step), table(limits, map(wording.limit_cells, step.headroom))),
    ]
    links = (button(loss, "go", at, class_="splitlab-banner lost") for loss, at in losses)
    return slots(
        "".join(links),
        tag("div", told, "remarks"),
        f'<div class="cells heads">{heads}</div>{_entries(shown[:fit])}',
        *folds,
    )


def expiry(step: ExpiryStep, room: Room) -> str:
    rows = wording.expiry_rows(step, MOST_ROWS)
    widest = "".join(
        max(column, key=len) for column in zip(*(row.cells for row in rows), strict=True)
    )
    fit = room.rows_that_fit([widest] * len(rows), CELL_PADDING)
    rest = _rows(wording.EXPIRY_COLUMNS, rows[fit:], "expiries") if rows[fit:] else ""
    if unlisted := len(step.indices) - len(rows):
        rest += tag("div", f"Filter by key or caller for the other {unlisted:,}.", "splitlab-note")
    more = f"{len(step.indices) - fit:,} more"
    return slots(_rows(wording.EXPIRY_COLUMNS, rows[:fit], "expiries"), _fold(more, rest))


def life(step: Step, selection: Selection) -> str:
    """A long one is in pages, of which this is the one that holds the step."""
    events = selection.life
    here = min(bisect_left(events, (step.position,)), max(len(events) - 1, 0))
    start = here - here % MOST_ROWS
    stop = start + MOST_ROWS
    rows = wording.life_rows(selection, events[start:stop])
    earlier = button(f"{start:,} earlier", "turn", events[start - 1].position) if start else ""
    after = len(events) - stop
    later = button(f"{after:,} later", "turn", events[stop].position) if after > 0 else ""
    note = tag("div", "Calls that only read it, and succeed, are left out.", "splitlab-note")
    return slots(earlier, _rows(wording.LIFE_COLUMNS, rows, "life", step.position), later, note)


def slots(*parts: str) -> str:
    """Each part keeps its place from step to step, even when empty, so an open fold stays open."""
    return "".join(f"<div>{part}</div>" for part in parts)


def _fold(title: str, html: str) -> str:
    return f'<details class="fold">{tag("summary", title)}{html}</details>' if html else ""


def _pre(lines: Sequence[str]) -> str:
    return tag("pre", "\n".join(lines)) if lines else ""


def _count(changes: Sequence[EntryChange], what: str) -> str:
    names = list(dict.fromkeys(change.entry.family.name for change in changes))
    more = "…" if names[4:] else ""
    return f"{len(changes):,} {what}: {', '.join(names[:4])}{more}"


def _follow(name: str) -> str:
    return button(name, "follow", name, class_="key", title="Follow this key through its life")


def _entries(changes: Iterable[EntryChange]) -> str:
    return "".join(map(_entry, changes))


def _entry(change: EntryChange) -> str:
    """One line, which opens on the reasons for its extensions and on every field as stored."""
    done = [tag("span", each, f"chip {each}") for each in wording.what_happened(change)]
    done += [tag("small", "not extended")] if change.asks_in_vain else []
    cells = [
        f"<span>{_follow(change.name)} {tag('span', change.summary, 'value')}</span>",
        tag("span", wording.place(change.entry)),
        f"<span>{''.join(done)}</span>",
        *(tag("span", number) for number in wording.numbers(change)),
    ]
    notes = "".join(tag("div", note) for note in change.notes)
    fields = "".join(map(_field, sorted(change.fields, key=lambda field: not field.changed)))
    return (
        f'<details class="entry"><summary class="cells">{"".join(cells)}</summary>'
        f'<div>{notes}<div class="fields">{fields}</div></div></details>'
    )


def _field(field: Field) -> str:
    name = tag("span", field.path or "value", "path")
    if not field.changed:
        return f"<div>{name}{tag('span', field.after)}</div>"
    before = "" if field.before == "absent" else f"{tag('del', field.before)} → "
    return f'<div class="changed">{name}{before}{tag("ins", field.after)}</div>'


def _rows(columns: Sequence[str], rows: Iterable[Row], kind: str, here: int | None = None) -> str:
    heads = "".join(tag("th", column) for column in columns)
    body = [f"<tr>{heads}</tr>"]
    for cells, position, mood in rows:
        html = [tag("span", cell) for cell in cells]
        if kind == "expiries":
            html[0] = _follow(cells[0])
        if position is not None:
            link = 0 if kind == "life" else -1
            html[link] = button(cells[link], "go", position, class_="link", title="Open this step")
        style = f"{mood} here" if here is not None and position == here else mood
        body.append(f'<tr class="{style}">{"".join(f"<td>{cell}</td>" for cell in html)}</tr>')
    return f'<table class="{kind}">{"".join(body)}</table>'
