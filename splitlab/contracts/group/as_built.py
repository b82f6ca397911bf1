"""The savings group contract as its source has it."""

from typing import Any

from splitlab.contracts.group.model import VERSION, Groups, penalty
from splitlab.layout.values import Address, Vec
from splitlab.ledger.env import Env
from splitlab.simulation.model import require

NEVER_ACCESSED = (
    "Counter.TotalGroups",
    "Counter.ActiveGroups",
    "Counter.TotalMembers",
    "Counter.ContractVersion",
    "Counter.EmergencyPause",
    "Member.ContributionStatus",
    "Member.TotalContributions",
    "Member.PenaltyTotal",
    "Payout.Status",
    "User.LastGroupCreation",
    "User.LastGroupJoin",
)


class AsBuiltGroups(Groups):
    """Where the source departs from the design. Its layout holds the other differences."""

    LOCKED = 1

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.do_without(NEVER_ACCESSED)

    def _members(self, group_id: int) -> Vec[Address]:
        return Vec(self.keys["Group.Members"].get(group_id, default={}).values())

    def _save_members(self, group_id: int, members: Vec[Address]) -> None:
        self.keys["Group.Members"].set(group_id, to=dict(enumerate(members)))

    def _record_version(self) -> None:
        self.keys["Counter.StorageVersion"].set(to=VERSION)

    def _record_sequence(self, group: Any) -> None:
        """The source stores the payout order only if it is random."""

    def _record_reason(self, group_id: int, reason: str) -> None:
        if not self.keys["Group.DisputeReason"].has(group_id):
            super()._record_reason(group_id, reason)

    def _unlock(self, *, after_contribution: bool = False) -> None:
        self.keys["Counter.ReentrancyGuard"].set(to=0)
        if after_contribution:
            self.keys["Counter.PersistentGuard"].set(to=0)

    def _finish(self, group: Any, status: str) -> None:
        if status == "Completed":  # the source leaves `Group.Status` as it was
            group = group | {"status": status, "is_active": False}
            self.keys["Group.Data"].set(group["id"], to=group)
        else:
            super()._finish(group, status)

    def _debit_payout(self, group_id: int, pool: int) -> None:
        """The source does not lower the balance: its getter subtracts what was paid out."""

    def _clear_contribution_statuses(self, group_id: int) -> None:
        """The source never stores `Member.ContributionStatus`."""

    def _penalise(self, group: Any, member: Address) -> None:
        group_id = group["id"]
        self.keys["Penalty.Config"].get(group_id)
        old = self.keys["Penalty.State"].get(group_id, member) or self.new("PenaltyState")
        misses = old["missed_cycles"] + 1
        amount = penalty(group["contribution_amount"], misses)
        state = {"missed_cycles": misses, "total_penalty": old["total_penalty"] + amount}
        self.keys["Penalty.State"].set(group_id, member, to=state)
        self.keys["Counter.GroupBalance"].add(group_id, by=-amount)
        record = self.new(
            "PenaltyRecord", cycle_id=group["current_cycle"], amount=amount, timestamp=self.now
        )
        self.keys["Penalty.History"].append(group_id, member, item=record)

    def _forgive(self, group: Any, member: Address) -> None:
        old = self.keys["Penalty.State"].need(group["id"], member, error="NoPenalty")
        require(old["missed_cycles"], "NoPenalty")
        misses = old["missed_cycles"] - 1
        state = {"missed_cycles": misses, "total_penalty": old["total_penalty"] if misses else 0}
        self.keys["Penalty.State"].set(group["id"], member, to=state)
        *earlier, latest = self.keys["Penalty.History"].need(group["id"], member, error="NoPenalty")
        history = Vec([*earlier, latest | {"recovered": True}])
        self.keys["Penalty.History"].set(group["id"], member, to=history)
