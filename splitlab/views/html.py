"""Text, banners and tables as HTML. Whatever is passed in as text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TypeAlias

Columns: TypeAlias = Mapping[str, str | Mapping[str, str]]

# JupyterLab would otherwise give the columns equal widths, and align them right.
CSS = """<style>
.splitlab-table { border-collapse: collapse; margin: 6px 0; width: 100%;
  table-layout: auto !important; }
.splitlab-table :is(th, td) { text-align: left !important; vertical-align: top;
  padding: 5px 10px; border-bottom: 1px solid rgba(138, 144, 153, 0.35); }
.splitlab-table :is(th, td).number { text-align: right !important; }
.splitlab-table :is(.bad, .mixed, .good) { font-weight: 600; white-space: nowrap; }
.splitlab-table .bad { background: rgba(213, 94, 0, 0.18); }
.splitlab-table .mixed { background: rgba(230, 159, 0, 0.18); }
.splitlab-table .good { background: rgba(0, 158, 115, 0.16); }
</style>"""


def table(columns: Columns, rows: Iterable[Sequence[object]]) -> str:
    """`columns` gives each heading its cells' class, or a class for each of its values."""
    styles = list(columns.values())
    head = "".join(tag("th", name, _style(style, "")) for name, style in columns.items())
    body = (
        "".join(
            tag("td", _text(cell), _style(style, str(cell)))
            for cell, style in zip(row, styles, strict=True)
        )
        for row in rows
    )
    lines = "".join(f"<tr>{cells}</tr>" for cells in body)
    return f'<table class="splitlab-table"><thead><tr>{head}</tr></thead>{lines}</table>'


def _style(style: str | Mapping[str, str], text: str) -> str:
    return style if isinstance(style, str) else style.get(text, "")


def _text(cell: object) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def tag(name: str, text: str, css_class: str = "") -> str:
    """Text as one HTML element. The dollar signs are kept from MathJax."""
    safe = escape(text).replace("$", "<span>$</span>")
    return f'<{name} class="{css_class}">{safe}</{name}>'


def banner(text: str, kind: str = "") -> str:
    return tag("div", text, f"splitlab-banner {kind}")


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(tag('li', line) for line in lines)}</ul>"


def assumptions_fold(lines: Iterable[str], lead: str = "") -> str:
    summary = tag("summary", f"{lead}Assumptions, and what is left out")
    return f'<details class="splitlab-note">{summary}{bullets(lines)}</details>'
