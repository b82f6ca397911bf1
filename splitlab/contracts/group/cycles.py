"""The full contract, second part: paying in, paying out, and paying late."""

from typing import Any

from splitlab.contracts.group.membership import Membership
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require
from splitlab.units import DAY

BPS = 10_000
PENALTY_STEP_BPS = 500
MAX_PENALTY_BPS = 2_500
RECOVERY_FEE_BPS = 1_000
MAX_DEADLINE_EXTENSION = 7 * DAY


def penalty(amount: int, miss: int) -> int:
    return amount * min(PENALTY_STEP_BPS * miss, MAX_PENALTY_BPS) // BPS


def recovery_fee(amount: int) -> int:
    return amount * RECOVERY_FEE_BPS // BPS


class Cycles(Membership):
    @entry_point
    def contribute(self, member: Address, group_id: int, amount: int) -> None:
        group = self._joined(member, group_id, "Active")
        require(amount == group["contribution_amount"], "InvalidAmount")
        require(not self._is_overdue(group), "CycleDeadlineExpired")
        self._collect(group, member)

    @entry_point
    def verify_contribution_proof(self, member: Address, group_id: int) -> None:
        group = self._joined(member, group_id, "Active")
        cycle = group["current_cycle"]
        self.keys["Contribution.ProofVerified"].set(group_id, cycle, member, to=True)

    @entry_point
    def enable_auto_contribute(self, member: Address, group_id: int) -> None:
        self._joined(member, group_id)
        profile = self._profile(group_id, member) | {"auto_contribute_enabled": True}
        self.keys["Member.Profile"].set(group_id, member, to=profile)
        self.keys["Member.AutoContribute"].set(group_id, member, to=True)

    @entry_point
    def auto_contribute(self, keeper: Address, group_id: int, member: Address) -> None:
        group = self._group(group_id, "Active")
        require(self.keys["Member.AutoContribute"].get(group_id, member), "AutoContributeDisabled")
        require(not self._is_overdue(group), "CycleDeadlineExpired")
        self._collect(group, member)

    @entry_point
    def execute_payout(self, caller: Address, group_id: int) -> None:
        self._require_running()
        group = self._group(group_id, "Active")
        cycle, size = group["current_cycle"], group["member_count"]
        require(not self._is_paid_out(group_id, cycle), "PayoutAlreadyProcessed")
        pool = self.keys["Contribution.CycleTotal"].get(group_id, cycle, default=0)
        paid = self.keys["Contribution.CycleCount"].get(group_id, cycle, default=0)
        require(paid >= size, "CycleNotComplete")
        require(pool == group["contribution_amount"] * size, "InvalidAmount")
        positions = self.keys["Group.PayoutPositionIndex"]
        recipient = positions.need(group_id, cycle % size, error="InvalidRecipient")
        self._profile(group_id, recipient)
        self._send(group_id, recipient, pool)
        record = self.new(
            "PayoutRecord",
            recipient=recipient,
            group_id=group_id,
            cycle_number=cycle,
            amount=pool,
            timestamp=self.now,
        )
        self.keys["Payout.Record"].set(group_id, cycle, to=record)
        self.keys["Payout.Recipient"].set(group_id, cycle, to=recipient)
        self.keys["Payout.Status"].set(group_id, cycle, to="Executed")
        self.keys["Counter.GroupTotalPaidOut"].add(group_id, by=pool)
        self._debit_payout(group_id, pool)
        self._next_cycle(group)

    @entry_point
    def tick(self, caller: Address, group_id: int) -> None:
        """Give up on an overdue cycle. Its contributions can then be refunded."""
        group = self._group(group_id, "Active")
        require(self._is_overdue(group), "DeadlineNotReached")
        paid = self.keys["Contribution.CycleCount"].get(group_id, group["current_cycle"], default=0)
        require(paid < group["member_count"], "CycleComplete")
        self._next_cycle(group)

    @entry_point
    def extend_deadline(self, creator: Address, group_id: int, seconds: int) -> None:
        group = self._owned(creator, group_id, "Active")
        require(0 < seconds <= MAX_DEADLINE_EXTENSION, "InvalidDuration")
        self.keys["Counter.DeadlineExtension"].add(group_id, group["current_cycle"], by=seconds)

    @entry_point
    def apply_penalty(self, caller: Address, group_id: int, member: Address) -> None:
        group = self._group(group_id, "Active")
        self._profile(group_id, member)
        has_paid = self.keys["Contribution.Individual"].has(
            group_id, group["current_cycle"], member
        )
        require(self._is_overdue(group) and not has_paid, "NothingMissed")
        self._penalise(group, member)

    @entry_point
    def recover_penalty(self, member: Address, group_id: int) -> None:
        """Pay the missed contribution late, with a fee that goes to the reward pool."""
        group = self._joined(member, group_id, "Active")
        self._forgive(group, member)
        fee = recovery_fee(group["contribution_amount"])
        self._collect(group, member, fee)
        self.keys["Group.Data"].set(
            group_id, to=group | {"reward_pool": group["reward_pool"] + fee}
        )

    def _collect(self, group: Any, member: Address, fee: int = 0) -> None:
        keys, group_id, cycle = self.keys, group["id"], group["current_cycle"]
        amount = group["contribution_amount"]
        self._require_running()
        if group["require_contribution_proof"]:
            require(keys["Contribution.ProofVerified"].get(group_id, cycle, member), "ProofMissing")
        require(
            not keys["Contribution.Individual"].has(group_id, cycle, member), "AlreadyContributed"
        )
        self._lock(group_id)
        self.token.transfer_from(self.address, member, self.address, amount + fee)
        self._unlock(after_contribution=True)
        record = self.new(
            "ContributionRecord",
            member_address=member,
            group_id=group_id,
            cycle_number=cycle,
            amount=amount,
            timestamp=self.now,
        )
        keys["Contribution.Individual"].set(group_id, cycle, member, to=record)
        keys["Contribution.CycleTotal"].add(group_id, cycle, by=amount)
        keys["Contribution.CycleCount"].add(group_id, cycle)
        keys["Counter.GroupBalance"].add(group_id, by=amount + fee)
        keys["Member.TotalContributions"].add(group_id, member, by=amount)
        keys["Member.ContributionStatus"].set(group_id, member, to=True)
        old = keys["Member.Streak"].get(group_id, member) or self.new("StreakData")
        streak = old["current_streak"] + 1 if cycle == old["last_contributed_cycle"] + 1 else 1
        new = {
            "current_streak": streak,
            "best_streak": max(streak, old["best_streak"]),
            "last_contributed_cycle": cycle,
        }
        keys["Member.Streak"].set(group_id, member, to=new)

    def _send(self, group_id: int, recipient: Address, amount: int) -> None:
        self._lock(group_id)
        self.token.transfer(self.address, recipient, amount)
        self._unlock()

    def _next_cycle(self, group: Any) -> None:
        self._clear_contribution_statuses(group["id"])
        cycle = group["current_cycle"] + 1
        if cycle < (self.cycles or group["member_count"]):
            self.keys["Group.Data"].set(group["id"], to=group | {"current_cycle": cycle})
        else:
            self._finish(group | {"current_cycle": cycle}, "Completed")

    def _finish(self, group: Any, status: str) -> None:
        if group["started"]:
            self.keys["Counter.ActiveGroups"].add(by=-1)
        self._move(group, status, is_active=False)

    def _is_overdue(self, group: Any) -> bool:
        cycle = group["current_cycle"]
        deadline = group["started_at"] + group["cycle_duration"] * (cycle + 1)
        late = self.now - deadline - group["grace_period_seconds"]
        extensions = self.keys["Counter.DeadlineExtension"]
        return bool(late > 0 and late > extensions.get(group["id"], cycle, default=0))

    def _is_paid_out(self, group_id: int, cycle: int) -> bool:
        has_recipient = self.keys["Payout.Recipient"].has(group_id, cycle)
        return self.keys["Payout.Status"].get(group_id, cycle) == "Executed" or has_recipient

    def _require_running(self) -> None:
        require(not self.keys["Counter.EmergencyPause"].get(), "ContractPaused")

    def _lock(self, group_id: int) -> None:
        """Take the guard, and look up the token that is about to be called."""
        require(not self.keys["Counter.ReentrancyGuard"].get(), "ReentrancyDetected")
        self.keys["Counter.ReentrancyGuard"].set(to=self.locked)
        self.keys["Group.TokenConfig"].need(group_id, error="GroupNotFound")

    # The source does each of the following in another way.

    locked: Any = True

    def _unlock(self, *, after_contribution: bool = False) -> None:
        self.keys["Counter.ReentrancyGuard"].set(to=False)

    def _debit_payout(self, group_id: int, pool: int) -> None:
        self.keys["Counter.GroupBalance"].add(group_id, by=-pool)

    def _clear_contribution_statuses(self, group_id: int) -> None:
        for member in self._members(group_id):
            self.keys["Member.ContributionStatus"].set(group_id, member, to=False)

    def _penalise(self, group: Any, member: Address) -> None:
        totals, amount = self.keys["Member.PenaltyTotal"], group["contribution_amount"]
        owed, miss = totals.get(group["id"], member, default=0), 1
        while owed > 0:  # the design stores only the total, so the misses are counted from it
            owed, miss = owed - penalty(amount, miss), miss + 1
        totals.add(group["id"], member, by=penalty(amount, miss))

    def _forgive(self, group: Any, member: Address) -> None:
        require(self.keys["Member.PenaltyTotal"].get(group["id"], member), "NoPenalty")
        self.keys["Member.PenaltyTotal"].set(group["id"], member, to=0)
