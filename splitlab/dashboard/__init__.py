"""A contract's charts, with controls or without."""

from typing import Any

from splitlab.analysis.headline import picture
from splitlab.analysis.run import Run
from splitlab.analysis.subjects import Subject, plan_for
from splitlab.dashboard.widget import Dashboard
from splitlab.views.live import Picture


def explore(contract: Subject, /, **settings: Any) -> Dashboard:
    """Sliders over growth, expiry and placement. The settings are where the controls start."""
    return Dashboard(plan_for(contract, **settings))


def show(run: Run) -> Picture:
    """One run's headline figures and charts, without controls."""
    return picture(run)
