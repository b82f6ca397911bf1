"""What is on show, as plain text and as Markdown for an audit. Either is short enough to read."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.metadata import version
from typing import NamedTuple

from splitlab.analysis.report import basis_of, python_for, step_call, title_of
from splitlab.stepper import wording
from splitlab.stepper.evidence import OpenFinding
from splitlab.stepper.selection import Selection
from splitlab.stepper.steps import CallStep, Step
from splitlab.stepper.wording import Origin
from splitlab.units import counted

MOST_ROWS, MOST_LIFE_ROWS, MOST_PROVING = 12, 40, 6
MOST_REMARKS = 5
MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")


class Excerpt(NamedTuple):
    heading: str
    sentences: list[str]
    columns: Sequence[str]
    rows: list[list[str]]
    notes: list[str]

    def __str__(self) -> str:
        rows = (" | ".join(filter(None, cells)) for cells in self.rows)
        return "\n".join([f"{self.heading}.", *self.sentences, *rows, *self.notes])

    def markdown(self, origin: Origin) -> str:
        table = _table(self.columns, self.rows)
        return _document(
            self.heading, _words(*self.sentences), table, _words(*self.notes), _source(origin)
        )


def of_step(step: Step, selection: Selection, most: int = MOST_ROWS) -> Excerpt:
    heading = wording.where(step)
    if not isinstance(step, CallStep):
        rows = [row.cells for row in wording.expiry_rows(step, most)]
        notes = _more(len(step.indices) - most, "entry expires", "entries expire")
        return Excerpt(heading, [step.sentence], wording.EXPIRY_COLUMNS, rows, notes)
    (shown, read), remarks = wording.split(step, selection), wording.remarks(step)
    losses = [sentence for sentence, _ in wording.nearby_losses(step, selection)]
    arguments = [f"Arguments: {step.long_arguments}."] if step.long_arguments else []
    sentences = [step.sentence, *arguments, *losses, *remarks[:MOST_REMARKS]]
    sentences += _more(len(remarks) - MOST_REMARKS, "transfer follows", "transfers follow")
    notes = _more(len(shown) - most, "entry changes", "entries change")
    notes += _more(len(read), "entry is only read", "entries are only read")
    rows = list(map(wording.entry_cells, shown[:most]))
    return Excerpt(
        heading, sentences, wording.ENTRY_COLUMNS, rows, [*notes, wording.nearest_limit(step)]
    )


def of_life(selection: Selection) -> Excerpt:
    rows = [row.cells for row in wording.life_rows(selection, selection.life[:MOST_LIFE_ROWS])]
    notes = _more(len(selection.life) - MOST_LIFE_ROWS, "event follows", "events follow")
    by = [f"Of the calls, only those by {selection.caller}."] if selection.caller else []
    return Excerpt(f"The life of {selection.key}", by, wording.LIFE_COLUMNS, rows, notes)


def finding_markdown(finding: OpenFinding, origin: Origin) -> str:
    row, selection, run = finding.row, finding.selection, origin.run
    assert run
    if proof := finding.proof():
        rows = [each.cells for each in wording.life_rows(selection, proof)]
        some = f"{len(rows)} of the {len(selection.life):,} events in the"
        lead = _words(
            some if len(rows) < len(selection.life) else "The", f"life of {selection.key}:"
        )
        evidence = [f"**Evidence.** {lead}", _table(wording.LIFE_COLUMNS, rows)]
    elif finding.position is not None:
        step = finding.steps.at(finding.position, selection.expiring)
        excerpt = of_step(step, selection, MOST_PROVING)
        lead = _words(f"{excerpt.heading}.", step.sentence, *excerpt.notes)
        evidence = [f"**Evidence.** {lead}", _table(excerpt.columns, excerpt.rows)]
    else:
        evidence = []
    return _document(
        title_of(row),
        f"**Severity:** {row['severity']}. {_words(basis_of(row))}",
        f"**What happens.** {_words(row['evidence'])}",
        *evidence,
        "**To reproduce.**",
        _code([python_for(run), step_call(row)]),
        f"**Fix.** {_words(row['fix'])}",
        _source(origin),
    )


def _more(number: int, singular: str, plural: str) -> list[str]:
    return [f"{counted(number, f'more {singular}', f'more {plural}')}."] if number > 0 else []


def _source(origin: Origin) -> str:
    made = f"From splitlab {version('splitlab')}: {origin.title}."
    return _words(*origin.caveats, made, f"It assumes {', '.join(origin.main_assumptions)}.")


def _document(heading: str, *blocks: str) -> str:
    return "\n\n".join([f"### {_words(heading)}", *filter(None, blocks)]) + "\n"


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    kept = [cells for cells in zip(columns, *rows, strict=True) if any(cells[1:])]
    lines = [[_words(cell) for cell in line] for line in zip(*kept, strict=True)]
    lines[1:1] = [["---"] * len(kept)] if kept else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(lines: Iterable[str]) -> str:
    code = "\n".join(lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}python\n{code}\n{fence}"


def _words(*sentences: str) -> str:
    """Not every renderer honours a backslash before HTML, so that is written as entities."""
    return MARKUP.sub(r"\\\g<0>", escape(" ".join(" ".join(sentences).split()), quote=False))
