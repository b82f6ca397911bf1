"""The full contract, last part: votes, disputes, refunds, and what follows a group's end."""

from typing import Any

from splitlab.contracts.group.cycles import Cycles
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require

RUNNING = ("Active", "Paused")
FINISHED = ("Completed", "Cancelled")
MAX_COMMENT_BYTES = 280


class Groups(Cycles):
    @entry_point
    def pause_group(self, creator: Address, group_id: int) -> None:
        self._move(self._owned(creator, group_id, "Active"), "Paused", paused=True)

    @entry_point
    def resume_group(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, "Paused")
        require(not group["dispute_active"], "DisputeActive")
        self._move(group, "Active", paused=False)

    @entry_point
    def raise_dispute(self, member: Address, group_id: int, reason: str) -> None:
        group = self._joined(member, group_id, *RUNNING)
        votes = self._vote(group_id, member, "Group.DisputeVote", "Counter.DisputeCount")
        self._record_reason(group_id, reason)
        if votes == _majority(group):
            self._move(group, "Paused", dispute_active=True, paused=True)

    @entry_point
    def resolve_dispute(self, creator: Address, group_id: int) -> None:
        group = self._owned(creator, group_id, "Paused")
        require(group["dispute_active"], "InvalidState")
        self._move(group, "Active", dispute_active=False, paused=False)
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

    def _record_reason(self, group_id: int, reason: str) -> None:
        self.keys["Group.DisputeReason"].set(group_id, to=reason)


def _majority(group: Any) -> int:
    return int(group["member_count"]) // 2 + 1
