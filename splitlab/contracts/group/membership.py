"""The full contract, first part: its settings, and forming a group."""

from collections.abc import Sequence
from random import Random
from typing import Any

from splitlab.contracts.group.parameters import GroupModel
from splitlab.layout.values import Address, Vec
from splitlab.simulation.model import entry_point, require
from splitlab.units import DAY, MINUTE

VERSION = 2
AMOUNT_STEP = 100_000
MAX_GRACE = 7 * DAY
CREATION_INTERVAL = 5 * MINUTE
JOIN_INTERVAL = 2 * MINUTE


class Membership(GroupModel):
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
        self._move(group, "Active", started=True, started_at=self.now)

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
            self._move(old, "Cancelled", is_active=False)
        return int(merged["id"])

    def _open(self, group: Any) -> Any:
        group_id = self.keys["Counter.NextGroupId"].add()
        self.keys["Counter.TotalGroups"].add()
        token = self.new(
            "TokenConfig", token_address=self.token.address, token_decimals=self.token.decimals()
        )
        self.keys["Group.TokenConfig"].set(group_id, to=token)
        return self._move(group, "Pending", id=group_id, created_at=self.now)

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

    def _move(self, group: Any, status: str, **changes: Any) -> Any:
        """Keep the two copies of the status in step, which the source fails to do."""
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
