"""The size and pace of a group's life, and the limits that a what-if may lift."""

from splitlab.layout.values import Address, account
from splitlab.simulation.model import Model
from splitlab.simulation.scenario import Parameters, slider
from splitlab.units import DAY, XLM

MAX_MEMBERS = 20
CONTRIBUTION = 100 * XLM


class GroupParameters(Parameters):
    members: int = slider(10, "Members", "N, in each group", least=2, most=10_000, slide_to=50)
    cycles: int | None = slider(
        None, "Cycles", "C; by default one a member", most=10_000, slide_to=50, follows="members"
    )
    cycle_days: float = slider(
        30, "Days a cycle", "The length of a cycle", least=1, most=730, slide_to=180
    )
    groups: int = slider(1, "Groups", "Running side by side", most=100_000, slide_to=20)

    @property
    def cycle_count(self) -> int:
        return self.cycles or self.members

    @property
    def cycle_seconds(self) -> int:
        return round(self.cycle_days * DAY)

    def calls(self) -> int:
        return self.groups * (2 * self.members + 1) * (self.cycle_count + 1)

    def what_ifs(self) -> list[str]:
        notes = []
        if self.members > MAX_MEMBERS:
            notes.append(f"The contract allows {MAX_MEMBERS} members, not {self.members:,}.")
        if self.cycle_count != self.members:
            effect = "payouts rotate" if self.cycle_count > self.members else "some are never paid"
            notes.append(f"The contract runs one cycle a member; with {self.cycles:,}, {effect}.")
        return notes

    def person(self, role: str, group: int) -> Address:
        return account(role if self.groups == 1 else f"{role} of group {group}")

    def people(self, group: int) -> list[Address]:
        return [self.person(f"member {n}", group) for n in range(1, self.members + 1)]


class GroupModel(Model):
    """The real contract's limits, until a scenario asks what would happen without them."""

    max_members = MAX_MEMBERS
    cycles: int | None = None  # one for each member

    def allow(self, parameters: GroupParameters) -> None:
        self.max_members, self.cycles = max(MAX_MEMBERS, parameters.members), parameters.cycles


def document_estimate(parameters: GroupParameters) -> int:
    members, cycles = parameters.members, parameters.cycle_count
    return parameters.groups * (280 * members + 60 * members * cycles + 160 * cycles + 600)
