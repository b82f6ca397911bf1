"""The three charts of a run: storage growth, expiry and tier placement.

Each has axes of its own, so that they can stand apart in a dashboard or share one figure.
"""

from splitlab.analysis.charts.expiry import expiry_chart
from splitlab.analysis.charts.growth import growth_chart
from splitlab.analysis.charts.placement import placement_chart
from splitlab.analysis.run import Run
from splitlab.views.panels import stacked
from splitlab.views.theme import Figure

ROWS_ON_A_PAGE = 16


def lifecycle(run: Run) -> Figure:
    """All three in one figure, for a page that may be as long as it likes."""
    return stacked(
        [growth_chart(run), expiry_chart(run, rows=ROWS_ON_A_PAGE), placement_chart(run)]
    )
