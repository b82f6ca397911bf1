"""Stellar-Save, a rotating savings group."""

from splitlab.contracts.group import minimal, scenarios
from splitlab.contracts.group.as_built import AsBuiltGroups
from splitlab.contracts.group.model import Groups
from splitlab.contracts.group.scenarios import GroupParameters, document_estimate
from splitlab.simulation.scenario import Contract

CONTRACTS = {
    "group": Contract(Groups, GroupParameters, scenarios.SCENARIOS, document_estimate),
    "group.as-built": Contract(
        AsBuiltGroups, GroupParameters, scenarios.SCENARIOS, document_estimate
    ),
    "group.minimal": Contract(minimal.MinimalGroups, GroupParameters, minimal.SCENARIOS),
}
