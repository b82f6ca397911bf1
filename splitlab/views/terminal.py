"""A result as text that fits a terminal, whether or not it is piped."""

from io import StringIO
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from splitlab.units import counted
from splitlab.views.result import Result, ResultTable

WIDTH = 100
HEIGHT = 40
FEWEST_ROWS = 3
COLUMN_GAP = 2
FRAME_LINES = 3  # the least that a table takes beside its rows: its heads, a rule and a gap


def as_text(result: Result, *, full: bool = False) -> str:
    """The answer first. Unless `full`, tables and details are cut to about one screen."""
    answer = _wrapped(f"{result.title}\n{result.headline}")
    tables = [table for table in result.tables if len(table.frame)]
    details = list(map(_wrapped, result.details))
    if full:
        whole = (_drawn(table, len(table.frame)) for table in tables)
        return _paragraphs(answer, *whole, *details, _wrapped("\n".join(result.assumptions)))

    room = HEIGHT - _height(answer, _footer(result, len(details), is_cut=True))
    drawn, is_cut = _fitted(tables, room // 2 if details else room)
    shown = details[:1]
    for paragraph in details[1:]:
        if _height(*drawn, *shown, paragraph) > room:
            break
        shown.append(paragraph)
    footer = _footer(result, len(details) - len(shown), is_cut=is_cut)
    return _paragraphs(answer, *drawn, *shown, footer)


def _footer(result: Result, paragraphs_left: int, *, is_cut: bool) -> str:
    """The main assumptions, and what `--full` would add."""
    left_out = {
        counted(paragraphs_left, "more paragraph"): paragraphs_left,
        "every row": is_cut,
        "every assumption": result.assumptions,
    }
    more = " and ".join(what for what, is_any in left_out.items() if is_any)
    named = "; ".join(result.main_assumptions) if result.assumptions else ""
    return _wrapped(
        "\n".join(filter(None, (named and f"Assumes {named}.", more and f"--full shows {more}.")))
    )


def _fitted(tables: list[ResultTable], room: int) -> tuple[list[str], bool]:
    """The tables with as many rows as fit in that many lines, and whether any was cut."""
    longest = max((len(table.frame) for table in tables), default=0)
    most = min(longest, max(room, FEWEST_ROWS))
    # Drawing is slow, so first cut what cannot fit even if no row wraps.
    while most > FEWEST_ROWS and sum(min(len(t.frame), most) + FRAME_LINES for t in tables) > room:
        most -= 1
    drawn = [_drawn(table, most) for table in tables]
    while most > FEWEST_ROWS and _height(*drawn) > room:
        most -= 1
        drawn = [_drawn(table, most) for table in tables]
    return drawn, most < longest


def _drawn(table: ResultTable, most_rows: int) -> str:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    rows = table.rows(most_rows)
    widths = (max(map(len, column)) + COLUMN_GAP for column in zip(table.heads, *rows, strict=True))
    is_too_wide = sum(widths) - COLUMN_GAP > WIDTH
    for head, is_number in zip(table.heads, table.is_number, strict=True):
        # A unit such as (XLM) goes beneath its heading, before any name has to be split.
        text = Text(head.replace(" (", "\n(") if is_too_wide else head)
        grid.add_column(text, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))  # as Text, so that brackets are not read as markup
    Console(file=(buffer := StringIO()), width=WIDTH, color_system=None).print(grid)
    lines = (_wrapped(table.caption(most_rows)), *buffer.getvalue().splitlines())
    return "\n".join(line.rstrip() for line in lines if line)


def _wrapped(text: str) -> str:
    """Long lines go on beneath their own indent, and no word or path is split."""
    lines = []
    for line in text.splitlines():
        indent = " " * (len(line) - len(line.lstrip()))
        lines.append(
            fill(
                line,
                WIDTH,
                subsequent_indent=indent or "  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        )
    return "\n".join(lines)


def _height(*paragraphs: str) -> int:
    return sum(paragraph.count("\n") + 2 for paragraph in paragraphs if paragraph)


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
