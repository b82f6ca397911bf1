"""The document's minimal design, with its two scenarios.

It has one entry for a group, a flag for each payment, and no deadlines.
"""

from typing import Any

from splitlab.contracts.group.model import GroupModel
from splitlab.contracts.group.scenarios import CONTRIBUTION, GroupParameters
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require
from splitlab.simulation.scenario import Scenario, Story, Wait


class MinimalGroups(GroupModel):
    @entry_point
    def create_group(
        self, creator: Address, amount: int, cycle_ledgers: int, max_members: int
    ) -> int:
        require(amount > 0, "InvalidAmount")
        require(cycle_ledgers > 0, "InvalidDuration")
        require(2 <= max_members <= self.max_members, "InvalidMemberCount")
        group_id = self.keys["GroupCounter"].add() - 1
        group = self.new(
            "Group",
            contribution_amount=amount,
            cycle_duration=cycle_ledgers,
            max_members=max_members,
        )
        self.keys["Group"].set(group_id, to=group)
        return group_id

    @entry_point
    def join_group(self, member: Address, group_id: int) -> None:
        group = self._active(member, group_id)
        require(len(group["members"]) < group["max_members"], "GroupFull")
        require(member not in group["members"], "AlreadyMember")
        group = group | {"members": group["members"].appended(member)}
        if len(group["members"]) == group["max_members"]:
            group = group | {"current_cycle": 1, "cycle_start_ledger": self.env.ledger}
        self.keys["Group"].set(group_id, to=group)

    @entry_point
    def contribute(self, member: Address, group_id: int) -> None:
        """Whoever completes the cycle also pays for its payout."""
        group = self._active(member, group_id)
        cycle, contributed = group["current_cycle"], self.keys["Contributed"]
        require(cycle > 0, "NotStarted")
        require(member in group["members"], "NotMember")
        require(not contributed.has(group_id, cycle, member), "AlreadyContributed")
        self.token.transfer(member, self.address, group["contribution_amount"])
        contributed.set(group_id, cycle, member, to=True)
        if all(contributed.has(group_id, cycle, each) for each in group["members"]):
            self._pay_out(group_id, group)

    def _active(self, member: Address, group_id: int) -> Any:
        self.env.require_auth(member)
        group = self.keys["Group"].need(group_id, error="GroupNotFound")
        require(group["status"] == "Active", "GroupComplete")
        return group

    def _pay_out(self, group_id: int, group: Any) -> None:
        members, index = group["members"], group["payout_index"]
        pool = group["contribution_amount"] * len(members)
        self.token.transfer(self.address, members[index % len(members)], pool)
        changes: dict[str, Any] = {"status": "Complete"}
        if index + 1 < (self.cycles or len(members)):
            changes = {"current_cycle": index + 2, "cycle_start_ledger": self.env.ledger}
        self.keys["Group"].set(group_id, to=group | changes | {"payout_index": index + 1})


def happy(contract: MinimalGroups, parameters: GroupParameters) -> Story:
    """Everyone pays on time, every cycle."""
    return _groups(contract, parameters, late_cycle=None)


def missed_payment(contract: MinimalGroups, parameters: GroupParameters) -> Story:
    """Midway, the last member pays two cycles late. Nothing penalises it, and everyone waits."""
    return _groups(contract, parameters, late_cycle=parameters.cycle_count // 2)


def _groups(contract: MinimalGroups, parameters: GroupParameters, late_cycle: int | None) -> Story:
    contract.lift_limits(parameters.members, parameters.cycles)
    for number in range(1, parameters.groups + 1):
        yield _group(contract, parameters, number, late_cycle)


def _group(
    contract: MinimalGroups, parameters: GroupParameters, number: int, late_cycle: int | None
) -> Story:
    length, members = parameters.cycle_seconds, parameters.people(number)
    creator, ledgers = parameters.person("creator", number), contract.env.network.ledgers(length)
    group_id = contract.create_group(creator, CONTRIBUTION, ledgers, len(members)).result
    if group_id is None:
        return
    for member in members:
        contract.join_group(member, group_id)
    for cycle in range(parameters.cycle_count):
        for member in members:
            is_late = cycle == late_cycle and member is members[-1]
            yield Wait(2 * length if is_late else 0, slack=length)
            contract.contribute(member, group_id)
        yield Wait(length, slack=length)


SCENARIOS = [Scenario(happy, weight=0.8), Scenario(missed_payment, weight=0.2)]
