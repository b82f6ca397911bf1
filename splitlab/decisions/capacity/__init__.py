"""How far a design goes: the first limit that growth meets, and what a year of it costs."""

from typing import Any

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.capacity.result import Capacity
from splitlab.layout.schema import Table
from splitlab.simulation.plan import take


class Growth(Table):
    grow: str | None = None
    users: int | None = None
    most_calls: int = 25_000


def capacity(contract: Subject, /, **settings: Any) -> Capacity:
    """The first limit met as the count `grow` rises, and a year's cost at that many `users`.

    No run of more than about `most_calls` calls is made; beyond that, figures follow the trend.
    """
    growth = take(Growth, settings)
    return Capacity(
        replayable_plan(contract, settings, Growth), growth.grow, growth.users, growth.most_calls
    )
