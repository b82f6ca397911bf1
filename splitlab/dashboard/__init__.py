"""A contract's charts, with controls or without."""

from typing import Any

from splitlab.analysis.headline import picture
from splitlab.analysis.subjects import Subject, replayable_plan, run_of
from splitlab.dashboard.widget import Dashboard
from splitlab.views.live import Picture


def explore(contract: Subject, /, **settings: Any) -> Dashboard:
    """A dashboard of storage growth, expiry risk and tier placement.

    The settings are where the controls start. docs/dashboard.md describes it.
    """
    return Dashboard(replayable_plan(contract, settings))


def show(contract: Subject, /, **settings: Any) -> Picture:
    """One run's headline and charts, without controls."""
    return picture(run_of(contract, settings))
