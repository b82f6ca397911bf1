"""The models that a layout can name. A layout is data, so it can never run code of its own."""

from importlib import import_module

from splitlab.errors import choose, unknown
from splitlab.layout.layout import Layout
from splitlab.simulation.scenario import Contract

BUILT_IN = ("group", "invoice", "stream")


def contract_for(layout: Layout) -> Contract:
    """The built-in model that the layout names, or else the workload that it describes."""
    model = layout.file.model
    if model is None:
        from splitlab.simulation.workload import workload_contract

        return workload_contract(layout)
    package = model.partition(".")[0]
    if package not in BUILT_IN:
        raise unknown("model", model, BUILT_IN)
    contracts: dict[str, Contract] = import_module(f"splitlab.contracts.{package}").CONTRACTS
    return choose("model", model, contracts)
