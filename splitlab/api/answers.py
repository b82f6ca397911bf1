"""The answers of `decisions`, each with its picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from splitlab.analysis import comparison, keep_alive, risk
from splitlab.analysis.advice import advice
from splitlab.analysis.assumptions import LEFT_OUT
from splitlab.analysis.capacity import capacity
from splitlab.analysis.ttl_grid import grid_summary
from splitlab.errors import unknown
from splitlab.files import writable, write_text
from splitlab.units import counted, xlm
from splitlab.views import decisions as figures
from splitlab.views import risk as risk_figures
from splitlab.views.theme import Figure

if TYPE_CHECKING:
    from splitlab.views.live import Picture
    from splitlab.views.stepper import Stepper


class Pictured:
    """A result that shows its picture in a notebook. Widgets load only then."""

    @property
    def figure(self) -> Figure:
        raise NotImplementedError

    @property
    def assumptions(self) -> list[str]:
        raise NotImplementedError

    @property
    def picture(self) -> "Picture":
        return _picture(self.figure, repr(self), self.assumptions)

    def to_html(self, path: str | Path) -> None:
        """Write the picture as one page that works offline."""
        from splitlab.views.report import chart, page

        picture = self.picture
        sections = {"Answer": picture.html + chart(picture.figure)}
        write_text(writable(path), page(picture.summary.splitlines()[0], sections))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.picture._repr_mimebundle_(**options)


class Risk(risk.Risk, Pictured):
    @property
    def figure(self) -> Figure:
        return risk_figures.overview(self.families, self.over_time, self.samples)

    def heat_map(self, target: str = "") -> "Picture":
        """`threshold` against `extend_to`, for every policy alike, or for one key or policy."""
        grid = self.grid_for(target) if target else self.grid
        summary = f"{self.title} on {self.plan.network}\n{grid_summary(grid)}"
        return _picture(risk_figures.ttl_heat_map(grid), summary, self.assumptions)

    def step(self, sample: int | None = None) -> "Stepper":
        """A sample, by default the worst, in the stepper at its first loss or restoration."""
        from splitlab.api.stepping import step

        run = self.run(sample)
        kinds = {trouble.kind for trouble in run.summary.troubles}
        places = {"lost": "loss", "failed": "failure", "restored": "restoration"}
        return step(run, at=next((at for kind, at in places.items() if kind in kinds), None))


class Advice(advice.Advice, Pictured):
    @property
    def figure(self) -> Figure:
        return figures.advice(self.frontier, self.placement, self.keys)


class KeepAlive(keep_alive.KeepAlive, Pictured):
    @property
    def figure(self) -> Figure:
        return figures.keeping_alive(self.curve, self.calendar)


class Capacity(capacity.Capacity, Pictured):
    @property
    def figure(self) -> Figure:
        return figures.capacity(self.headroom, self.payers, self.state)


class Comparison(comparison.Comparison, Pictured):
    @property
    def figure(self) -> Figure:
        return figures.comparison(self.totals, self.families)


class Sweep(Pictured):
    def __init__(self, frame: pd.DataFrame, column: str = "data_rent") -> None:
        measured = [str(name) for name in frame.select_dtypes("number")]
        if column not in measured:
            raise unknown("column", column, measured)
        self.frame, self.column = frame, column

    def __repr__(self) -> str:
        values = self.frame[self.column]
        in_words = xlm if self.column.endswith(figures.MONEY) else "{:,}".format
        return (
            f"Over {counted(len(values), 'run')}, {self.column} goes from"
            f" {in_words(values.min())} to {in_words(values.max())}."
        )

    @property
    def assumptions(self) -> list[str]:
        return [*(f"Network: {name}." for name in self.frame.attrs.get("networks", ())), LEFT_OUT]

    @property
    def figure(self) -> Figure:
        varied = self.frame.attrs.get("varied", self.frame.columns[:1])
        return figures.sweep(self.frame, varied, self.column)


def _picture(figure: Figure, summary: str, assumptions: Sequence[str]) -> "Picture":
    from splitlab.views.live import Picture, assumptions_fold, tag

    html = tag("div", summary, "splitlab-text") + assumptions_fold(assumptions)
    return Picture(figure, summary, html)
