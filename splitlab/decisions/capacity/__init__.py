"""How far a design goes: the first limit that growth meets, and what a year of it costs."""

from typing import Annotated, Any

from pydantic import Field

from splitlab.analysis.subjects import Subject, replayable_plan
from splitlab.decisions.capacity.result import Capacity
from splitlab.decisions.capacity.scale import UNLIMITED
from splitlab.layout.schema import Table
from splitlab.simulation.scenario import MAX_CALLS
from splitlab.simulation.settings import take


class _Arguments(Table):
    grow: str | None = None
    users: Annotated[int, Field(ge=1, le=UNLIMITED)] | None = None
    most_calls: Annotated[int, Field(ge=1, le=MAX_CALLS)] | None = None


def capacity(
    contract: Subject,
    /,
    *,
    grow: str | None = None,
    users: int | None = None,
    most_calls: int | None = None,
    **settings: Any,
) -> Capacity:
    """The first limit that each count, and time, would meet; and a year's cost for `users`.

    `grow` names one count, or `days`, to look at alone. `most_calls` bounds each run: by default
    25,000 calls, and 200,000 for the runs that price the year or confirm that nothing grows.
    """
    given = take(_Arguments, {"grow": grow, "users": users, "most_calls": most_calls})
    return Capacity(replayable_plan(contract, settings, capacity), **dict(given))
