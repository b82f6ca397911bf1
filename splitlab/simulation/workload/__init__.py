"""The contract that a layout's `[workload]` table describes, with no Python from the user."""

from functools import lru_cache

from splitlab.errors import InputError
from splitlab.layout.layout import Layout
from splitlab.simulation.scenario import Contract, Scenario
from splitlab.simulation.workload.model import WorkloadModel
from splitlab.simulation.workload.parameters import parameters_for
from splitlab.simulation.workload.schedule import workload as story
from splitlab.simulation.workload.uses import Workload


@lru_cache(maxsize=16)  # every change of a setting makes a new plan on the same layout
def workload_contract(layout: Layout) -> Contract:
    try:
        parameters = parameters_for(Workload(layout))
    except InputError as error:
        raise InputError(f"layout {layout.name}: {error}") from None
    model = type("Workload", (WorkloadModel,), {"parameters_type": parameters})
    return Contract(model, parameters, [Scenario(story, weight=1)])
