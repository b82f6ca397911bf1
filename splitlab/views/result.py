"""What every answer is made of, so that one renderer for each medium can show them all.

A notebook and a page are rendered here, a terminal in `terminal`, and JSON in `json_output`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from splitlab.files import PAGE, write_output
from splitlab.units import xlm_amount
from splitlab.views import html

if TYPE_CHECKING:
    import pandas as pd  # slow to import, and some results have no frame

    from splitlab.views.live import Picture
    from splitlab.views.theme import Figure

MOST_PAGE_ROWS = 200


def plain(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}".rstrip("0").rstrip(".")
    return str(value)


class Column(NamedTuple):
    """A column's heading in words, and how to write its values."""

    head: str
    write: Callable[[Any], str] = plain


def money(head: str) -> Column:
    """A column of stroops, shown in XLM."""
    return Column(f"{head} (XLM)", xlm_amount)


@dataclass(frozen=True)
class ResultTable:
    """Some of a frame's columns, for people. Put the rows that matter most first."""

    title: str
    frame: "pd.DataFrame"
    columns: Mapping[str, str | Column]

    @property
    def heads(self) -> list[str]:
        return [column.head for column in self._columns]

    @property
    def is_number(self) -> list[bool]:
        return [self.frame[name].dtype.kind in "iuf" for name in self.columns]

    def rows(self, most: int) -> list[list[str]]:
        shown = self.frame[list(self.columns)].head(most)
        return [
            [
                "" if value is None else column.write(value)
                for column, value in zip(self._columns, row, strict=True)
            ]
            for row in shown.astype(object).where(shown.notna(), None).to_numpy()
        ]

    def caption(self, most: int) -> str:
        """The title, which says so if rows are left out."""
        total = len(self.frame)
        return self.title + (f" (the first {most:,} of {total:,})" if total > most else "")

    def html(self, most: int = MOST_PAGE_ROWS) -> str:
        styles = ("number" if is_number else "" for is_number in self.is_number)
        return html.table(dict(zip(self.heads, styles, strict=True)), self.rows(most))

    @property
    def _columns(self) -> list[Column]:
        return [Column(each) if isinstance(each, str) else each for each in self.columns.values()]


class Result:
    """An answer. A subclass gives its `title` and `headline`, and whatever else it has."""

    @property
    def title(self) -> str:
        """What was asked, of which contract, on which network."""
        raise NotImplementedError

    @property
    def headline(self) -> str:
        """The answer itself, in a few lines."""
        raise NotImplementedError

    @property
    def tables(self) -> Sequence[ResultTable]:
        return ()

    @property
    def details(self) -> Sequence[str]:
        """Paragraphs that follow the tables, such as evidence or code, the most useful first."""
        return ()

    @property
    def figure(self) -> "Figure | None":
        return None

    @property
    def assumptions(self) -> list[str]:
        """Everything that the answer takes for granted or leaves out, in sentences."""
        return []

    @property
    def main_assumptions(self) -> list[str]:
        """The few that matter most, as short phrases such as "a Wasm of 40,000 B"."""
        return []

    @property
    def data(self) -> Mapping[str, Any]:
        """The whole answer for programs: frames and plain values, with money in stroops."""
        return {}

    @property
    def exit_code(self) -> int:
        """For the command line: 0 is fine, 1 is a fault found, and 2 is no verdict."""
        return 0

    def __repr__(self) -> str:
        return f"{self.title}\n{self.headline}"

    def to_html(self, path: str | Path) -> None:
        """Write the answer as one page that works offline."""
        from splitlab.views.page import chart, page  # NumPy is slow to import

        figure = self.figure
        answer = html.tag("div", self.headline, "splitlab-text") + (chart(figure) if figure else "")
        sections = {"Answer": answer}
        sections |= {t.caption(MOST_PAGE_ROWS): t.html() for t in self.tables if len(t.frame)}
        if details := self.details:
            sections["Details"] = "".join(html.tag("pre", paragraph) for paragraph in details)
        sections["Assumptions"] = html.bullets(self.assumptions)
        write_output(path, PAGE, page(self.title, sections))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """In a notebook: the headline above the figure, or only text if there is no figure."""
        if not (figure := self.figure):
            return {"text/plain": repr(self)}
        return captioned(figure, repr(self), self.assumptions)._repr_mimebundle_(**options)


def captioned(figure: "Figure", text: str, assumptions: Sequence[str]) -> "Picture":
    """A figure for a notebook, under some text and a fold of its assumptions."""
    from splitlab.views.live import Picture  # widgets are slow to import

    caption = html.tag("div", text, "splitlab-text") + html.assumptions_fold(assumptions)
    return Picture(figure, text, caption)
