"""The savings group contract, as its design document describes it."""

from collections.abc import Sequence
from random import Random
from typing import Any

from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import Model, entry_point, require
from splitlab.units import DAY, MINUTE

MAX_MEMBERS = 20
VERSION = 2
AMOUNT_STEP = 100_000
MAX_GRACE = 7 * DAY
CREATION_INTERVAL = 5 * MINUTE
JOIN_INTERVAL = 2 * MINUTE
BPS = 10_000
PENALTY_STEP_BPS = 500
MAX_PENALTY_BPS = 2_500
RECOVERY_FEE_BPS = 1_000
MAX_DEADLINE_EXTENSION = 7 * DAY
RUNNING = ("Active", "Paused")
FINISHED = ("Completed", "Cancelled")
MAX_COMMENT_BYTES = 280


class GroupModel(Model):
    """What every variant shares: the real contract's limits, which a scenario may lift."""

    max_members = MAX_MEMBERS
    cycles: int | None = None  # None is one cycle for each member

    def lift_limits(self, members: int, cycles: int | None) -> None:
        self.max_members, self.cycles = max(MAX_MEMBERS, members), cycles


class Groups(GroupModel):
    """The `full` variant."""

    LOCKED: Any = True  # what the reentrancy guard holds during a transfer

    # Settings, and forming a group

    @entry_point
    def update_config(
        self, admin: Address, treasury: Address | None = None, creation_fee: int = 0
    ) -> None:
        self.env.require_auth(admin)
        current = self.keys["Counter.ContractConfig"].get()
        require(not current or current["admin"] == admin, "Unauthorized")
        if not current:
            self._record_version()
        config = self.new(
            "ContractConfig",
            admin=admin,
            min_contribution=1,
            max_contribution=10**15,
            min_members=2,
            max_members=self.max_members,
            min_cycle_duration=1,
            max_cycle_duration=3_650 * DAY,
            treasury=treasury,
            creation_fee=creation_fee,
        )
        self.keys["Counter.ContractConfig"].set(to=config)

    @entry_point
    def set_allowed_tokens(self, admin: Address, tokens: Sequence[Address]) -> None:
        self._require_admin(admin)
        self.keys["Counter.AllowedTokens"].set(to=Vec(tokens))

    @entry_point
    def set_emergency_pause(self, admin: Address, paused: bool) -> None:
        self._require_admin(admin)
        self.keys["Counter.EmergencyPause"].set(to=paused)

    @entry_point
    def create_group(
        self,
        creator: Address,
        amount: int,
        cycle_duration: int,
        max_members: int,
        grace: int = 0,
        invitation_only: bool = False,
        require_proof: bool = False,
    ) -> int:
        self.env.require_auth(creator)
        amount = (amount + AMOUNT_STEP // 2) // AMOUNT_STEP * AMOUNT_STEP
        require(amount > 0, "InvalidAmount")
        require(2 <= max_members <= self.max_members, "InvalidMemberCount")
        require(cycle_duration > 0 and 0 <= grace <= MAX_GRACE, "InvalidDuration")
        if config := self.keys["Counter.ContractConfig"].get():
            require(amount <= config["max_contribution"], "InvalidAmount")
            require(cycle_duration <= config["max_cycle_duration"], "InvalidDuration")
        allowed = self.keys["Counter.AllowedTokens"].get()
        require(allowed is None or self.token.address in allowed, "InvalidToken")
        self._limit_rate("User.LastGroupCreation", creator, CREATION_INTERVAL)
        group = self.new(
            "Group",
            creator=creator,
            contribution_amount=amount,
            cycle_duration=cycle_duration,
            max_members=max_members,
            min_members=2,
            is_active=True,
            grace_period_seconds=grace,
            invitation_only=invitation_only,
            require_contribution_proof=require_proof,
        )
        if config and config["treasury"] and config["creation_fee"]:
            self.token.transfer(creator, config["treasury"], config["creation_fee"])
        return int(self._open(group)["id"])

    @entry_point
    def invite_member(self, creator: Address, group_id: int, invitee: Address) -> None:
        self._owned(creator, group_id, "Pending")
        self.keys["Group.Invitations"].append(group_id, item=invitee)

    @entry_point
    def join_group(self, member: Address, group_id: int, referrer: Address | None = None) -> None:
        self.env.require_auth(member)
        group = self._group(group_id, "Pending")
        require(not self.keys["Member.Profile"].has(group_id, member), "AlreadyMember")
        require(group["member_count"] < group["max_members"], "GroupFull")
        if group["invitation_only"]:
            invited = self.keys["Group.Invitations"].get(group_id, default=())
            require(member in invited, "NotInvited")
        self._limit_rate("User.LastGroupJoin", member, JOIN_INTERVAL)
        self._admit(group, [member])
        self.keys["Counter.TotalMembers"].add()
        if referrer:
            self.keys["Member.Referral"].set(group_id, member, to=referrer)

    @entry_point
    def assign_payout_positions(self, creator: Address, group_id: int, seed: int) -> None:
        group = self._owned(creator, group_id, "Pending")
        order = list(self._members(group_id))
        Random(seed).shuffle(order)
        self.keys["Group.PayoutSequence"].set(group_id, to=Vec(order))
        for position, member in enumerate(order):
            self._place(self._profile(group_id, member), position)
        self.keys["Group.Data"].set(group_id, to=group | {"payout_order": "Random"})

    @entry_point
    def activate_group(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, "Pending")
        require(group["member_count"] >= group["min_members"], "NotEnoughMembers")
        self._record_sequence(group)
        self.keys["Counter.ActiveGroups"].add()
        self._set_status(group, "Active", started=True, started_at=self.now)

    @entry_point
    def merge_groups(self, creator: Address, first_id: int, second_id: int) -> int:
        first, second = self._owned(creator, first_id, "Pending"), self._group(second_id, "Pending")
        terms = ("contribution_amount", "cycle_duration")
        is_compatible = first_id != second_id and all(first[t] == second[t] for t in terms)
        require(is_compatible, "MergeIncompatible")
        room = first["max_members"] + second["max_members"]
        merged = self._open(first | {"max_members": room, "member_count": 0})
        everyone = [*self._members(first_id), *self._members(second_id)]
        self._admit(merged, list(dict.fromkeys(everyone)))
        self.keys["Counter.GroupBalance"].set(merged["id"], to=0)
        self.keys["Group.MergedFrom"].set(merged["id"], to=(first_id, second_id))
        for old in (first, second):
            self._set_status(old, "Cancelled", is_active=False)
        return int(merged["id"])

    def _open(self, group: Any) -> Any:
        group_id = self.keys["Counter.NextGroupId"].add()
        self.keys["Counter.TotalGroups"].add()
        token = self.new(
            "TokenConfig", token_address=self.token.address, token_decimals=self.token.decimals()
        )
        self.keys["Group.TokenConfig"].set(group_id, to=token)
        return self._set_status(group, "Pending", id=group_id, created_at=self.now)

    def _admit(self, group: Any, newcomers: list[Address]) -> None:
        group_id, members = group["id"], self._members(group["id"])
        for member in newcomers:
            profile = self.new(
                "MemberProfile", address=member, group_id=group_id, joined_at=self.now
            )
            self._place(profile, len(members))
            members = members.appended(member)
        self._save_members(group_id, members)
        self.keys["Group.Data"].set(group_id, to=group | {"member_count": len(members)})

    def _place(self, profile: Any, position: int) -> None:
        group_id, member = profile["group_id"], profile["address"]
        self.keys["Member.Profile"].set(
            group_id, member, to=profile | {"payout_position": position}
        )
        self.keys["Member.PayoutEligibility"].set(group_id, member, to=position)
        self.keys["Group.PayoutPositionIndex"].set(group_id, position, to=member)

    # Paying in, paying out, and paying late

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
        """Skip an overdue cycle that is not fully paid. Its contributions can then be refunded."""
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
        self._set_status(group, status, is_active=False)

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
        """Set the reentrancy guard, and read the address of the token to be called."""
        require(not self.keys["Counter.ReentrancyGuard"].get(), "ReentrancyDetected")
        self.keys["Counter.ReentrancyGuard"].set(to=self.LOCKED)
        self.keys["Group.TokenConfig"].need(group_id, error="GroupNotFound")

    # Pauses, votes, refunds, and what follows a group's end

    @entry_point
    def pause_group(self, creator: Address, group_id: int) -> None:
        self._set_status(self._owned(creator, group_id, "Active"), "Paused", paused=True)

    @entry_point
    def resume_group(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, "Paused")
        require(not group["dispute_active"], "DisputeActive")
        self._set_status(group, "Active", paused=False)

    @entry_point
    def raise_dispute(self, member: Address, group_id: int, reason: str) -> None:
        group = self._joined(member, group_id, *RUNNING)
        votes = self._vote(group_id, member, "Group.DisputeVote", "Counter.DisputeCount")
        self._record_reason(group_id, reason)
        if votes == _majority(group):
            self._set_status(group, "Paused", dispute_active=True, paused=True)

    @entry_point
    def resolve_dispute(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, "Paused")
        require(group["dispute_active"], "InvalidState")
        self._set_status(group, "Active", dispute_active=False, paused=False)
        self.keys["Counter.DisputeCount"].remove(group_id)
        self.keys["Group.DisputeReason"].remove(group_id)
        for member in self._members(group_id):
            self.keys["Group.DisputeVote"].remove(group_id, member)

    @entry_point
    def propose_contribution_change(self, creator: Address, group_id: int, amount: int) -> None:
        self._owned(creator, group_id, "Active")
        require(amount > 0, "InvalidAmount")
        self.keys["Contribution.PendingAmountChange"].set(group_id, to=amount)
        self.keys["Contribution.AmountChangeVoteCount"].set(group_id, to=0)

    @entry_point
    def vote_contribution_change(self, member: Address, group_id: int) -> None:
        group = self._joined(member, group_id, "Active")
        pending, count = "Contribution.PendingAmountChange", "Contribution.AmountChangeVoteCount"
        amount = self.keys[pending].need(group_id, error="NoProposal")
        if self._vote(group_id, member, "Contribution.MemberVote", count) >= _majority(group):
            self.keys["Group.Data"].set(group_id, to=group | {"contribution_amount": amount})
            self.keys[pending].remove(group_id)
            self.keys[count].remove(group_id)

    @entry_point
    def vote_dissolve(self, member: Address, group_id: int) -> None:
        """The last vote returns this cycle's contributions to those who have had no payout."""
        group = self._joined(member, group_id, *RUNNING)
        count, cycle = "Contribution.DissolveVoteCount", group["current_cycle"]
        if self._vote(group_id, member, "Contribution.DissolveVote", count) < group["member_count"]:
            return
        self._finish(group, "Cancelled")
        for each in self._members(group_id):
            position = self.keys["Member.PayoutEligibility"].need(group_id, each, error="NotMember")
            if (
                self.keys["Payout.Recipient"].get(group_id, position) != each
                and self.keys["Contribution.Individual"].has(group_id, cycle, each)
                and not self.keys["Refund.Record"].has(group_id, cycle, each)
            ):
                self._refund(group_id, cycle, each)

    @entry_point
    def cancel_group(self, creator: Address, group_id: int) -> None:
        self._finish(self._owned(creator, group_id, "Pending", *RUNNING), "Cancelled")

    @entry_point
    def request_refund(self, member: Address, group_id: int, cycle: int) -> None:
        """For a cycle that can no longer be paid out: a skipped one, or a cancelled group's."""
        self.env.require_auth(member)
        group = self._group(group_id)
        status = self.keys["Group.Status"].get(group_id)
        require(status == "Cancelled" or cycle < group["current_cycle"], "RefundNotEligible")
        require(not self._is_paid_out(group_id, cycle), "RefundNotEligible")
        require(not self.keys["Refund.Record"].has(group_id, cycle, member), "AlreadyRefunded")
        self._refund(group_id, cycle, member)

    @entry_point
    def rate_group(self, member: Address, group_id: int, stars: int, comment: str = "") -> None:
        self._joined(member, group_id, *FINISHED)
        require(1 <= stars <= 5 and len(comment.encode()) <= MAX_COMMENT_BYTES, "InvalidRating")
        require(not self.keys["Group.Rating"].has(group_id, member), "AlreadyRated")
        rating = self.new(
            "RatingEntry", member=member, stars=stars, comment=comment, rated_at=self.now
        )
        self.keys["Group.Rating"].set(group_id, member, to=rating)
        old = self.keys["Group.RatingAggregate"].get(group_id) or self.new("RatingAggregate")
        new = {"total_stars": old["total_stars"] + stars, "rating_count": old["rating_count"] + 1}
        self.keys["Group.RatingAggregate"].set(group_id, to=new)

    @entry_point
    def claim_completion_reward(self, member: Address, group_id: int) -> None:
        group = self._joined(member, group_id, "Completed")
        for cycle in range(group["current_cycle"]):
            require(
                self.keys["Contribution.Individual"].has(group_id, cycle, member), "NotEligible"
            )
        share = group["reward_pool"] // group["max_members"]
        require(share > 0, "NotEligible")
        require(not self.keys["Member.RewardClaimed"].has(group_id, member), "AlreadyClaimed")
        self.keys["Member.RewardClaimed"].set(group_id, member, to=True)
        self.keys["Counter.GroupBalance"].add(group_id, by=-share)
        self._send(group_id, member, share)

    @entry_point
    def archive_group(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, *FINISHED)
        require(not self.keys["Group.Archived"].get(group_id), "AlreadyArchived")
        self.keys["Group.Archived"].set(group_id, to=True)
        self.keys["Group.Data"].set(group_id, to=group | {"archived": True})

    def _vote(self, group_id: int, member: Address, flag: str, count: str) -> int:
        require(not self.keys[flag].has(group_id, member), "AlreadyVoted")
        self.keys[flag].set(group_id, member, to=True)
        return self.keys[count].add(group_id)

    def _refund(self, group_id: int, cycle: int, member: Address) -> None:
        paid = self.keys["Contribution.Individual"].need(group_id, cycle, member, error="NotPaid")
        record = self.new(
            "RefundRecord",
            group_id=group_id,
            member=member,
            cycle=cycle,
            amount=paid["amount"],
            refunded_at=self.now,
        )
        self.keys["Refund.Record"].set(group_id, cycle, member, to=record)
        self.keys["Counter.GroupBalance"].add(group_id, by=-paid["amount"])
        self._send(group_id, member, paid["amount"])

    # Steps that many entry points share

    def _set_status(self, group: Any, status: str, **changes: Any) -> Any:
        """Write the status to both keys that hold it. The source sometimes updates only one."""
        group = group | changes | {"status": status}
        self.keys["Group.Data"].set(group["id"], to=group)
        self.keys["Group.Status"].set(group["id"], to=status)
        return group

    def _group(self, group_id: int, *statuses: str) -> Any:
        group = self.keys["Group.Data"].need(group_id, error="GroupNotFound")
        require(not statuses or group["status"] in statuses, "InvalidState")
        return group

    def _owned(self, creator: Address, group_id: int, *statuses: str) -> Any:
        self.env.require_auth(creator)
        group = self._group(group_id, *statuses)
        require(group["creator"] == creator, "Unauthorized")
        self.keys["Group.Status"].need(group_id, error="GroupNotFound")
        return group

    def _joined(self, member: Address, group_id: int, *statuses: str) -> Any:
        self.env.require_auth(member)
        group = self._group(group_id, *statuses)
        self._profile(group_id, member)
        return group

    def _profile(self, group_id: int, member: Address) -> Any:
        return self.keys["Member.Profile"].need(group_id, member, error="NotMember")

    def _require_admin(self, admin: Address) -> None:
        self.env.require_auth(admin)
        config = self.keys["Counter.ContractConfig"].need(error="NotConfigured")
        require(config["admin"] == admin, "Unauthorized")

    def _limit_rate(self, key: str, user: Address, interval: int) -> None:
        require(self.now >= self.keys[key].get(user, default=0) + interval, "RateLimitExceeded")
        self.keys[key].set(user, to=self.now)

    # Steps that the `as-built` variant replaces

    def _members(self, group_id: int) -> Vec[Address]:
        members: Vec[Address] = self.keys["Group.Members"].get(group_id, default=Vec())
        return members

    def _save_members(self, group_id: int, members: Vec[Address]) -> None:
        self.keys["Group.Members"].set(group_id, to=members)

    def _record_version(self) -> None:
        self.keys["Counter.ContractVersion"].set(to=VERSION)

    def _record_sequence(self, group: Any) -> None:
        if group["payout_order"] == "Sequential":
            self.keys["Group.PayoutSequence"].set(group["id"], to=self._members(group["id"]))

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
        # The design stores only the total, so the misses are counted from it, up to the cap.
        while owed > 0 and PENALTY_STEP_BPS * miss < MAX_PENALTY_BPS:
            owed, miss = owed - penalty(amount, miss), miss + 1
        totals.add(group["id"], member, by=penalty(amount, miss))

    def _forgive(self, group: Any, member: Address) -> None:
        require(self.keys["Member.PenaltyTotal"].get(group["id"], member), "NoPenalty")
        self.keys["Member.PenaltyTotal"].set(group["id"], member, to=0)

    def _record_reason(self, group_id: int, reason: str) -> None:
        self.keys["Group.DisputeReason"].set(group_id, to=reason)


def penalty(amount: int, miss: int) -> int:
    return amount * min(PENALTY_STEP_BPS * miss, MAX_PENALTY_BPS) // BPS


def recovery_fee(amount: int) -> int:
    return amount * RECOVERY_FEE_BPS // BPS


def _majority(group: Any) -> int:
    return int(group["member_count"]) // 2 + 1
