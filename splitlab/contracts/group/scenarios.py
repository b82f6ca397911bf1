"""What a group's members do, from the happy path to the unhappy ones."""

from collections.abc import Callable, Iterable
from functools import wraps

from splitlab.contracts.group.model import (
    CREATION_INTERVAL,
    MAX_DEADLINE_EXTENSION,
    MAX_MEMBERS,
    Groups,
    recovery_fee,
)
from splitlab.layout.values import Address, account
from splitlab.simulation.scenario import ANY_TIME, Parameters, Scenario, Story, Wait, slider
from splitlab.units import DAY, HOUR, MINUTE, XLM

CONTRIBUTION = 100 * XLM
ADMIN = account("admin")
NO_GROUP = 0  # ids start at 1, so after a failed creation the later calls fail too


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


def document_estimate(parameters: GroupParameters) -> int:
    """Bytes of storage, by the design document's formula."""
    members, cycles = parameters.members, parameters.cycle_count
    return parameters.groups * (280 * members + 60 * members * cycles + 160 * cycles + 600)


class SimulatedGroup:
    """One group's people, and the steps that its scenarios share."""

    def __init__(self, contract: Groups, parameters: GroupParameters, number: int) -> None:
        self.contract, self.number = contract, number
        self.members = parameters.people(number)
        self.creator = parameters.person("creator", number)
        self.keeper = parameters.person("keeper", number)
        self.cycles, self.length = parameters.cycle_count, parameters.cycle_seconds
        self.halfway, self.majority = self.cycles // 2, self.members[: len(self.members) // 2 + 1]
        self.grace = min(DAY, self.length // 4)
        self.amount, self.id = CONTRIBUTION, NO_GROUP
        self._elapsed = 0

    def create(self, creator: Address, room: int, *, guarded: bool = False) -> int:
        """A `guarded` group needs an invitation to join, and a proof to contribute."""
        call = self.contract.create_group(
            creator, self.amount, self.length, max(room, 2), self.grace, guarded, guarded
        )
        return call.result or NO_GROUP

    def form(self) -> None:
        self.id = self.create(self.creator, len(self.members))
        for member in self.members:
            self.contract.join_group(member, self.id)
        self.contract.activate_group(self.creator, self.id)

    def until(self, cycle: int, plus: int = 0, *, slack: int = 0) -> Wait:
        """Wait for a cycle's start, or some seconds after it."""
        gap = max(cycle * self.length + plus - self._elapsed, 0)
        self._elapsed += gap
        return Wait(gap, slack)

    def contribute(self, cycle: int, members: Iterable[Address]) -> Story:
        for member in members:
            left = (cycle + 1) * self.length - max(self._elapsed, cycle * self.length)
            yield self.until(cycle, slack=max(left, 0))
            self.contract.approve(member, self.amount)
            self.contract.contribute(member, self.id, self.amount)

    def pay_out(self, cycle: int) -> Story:
        yield self.until(cycle + 1, slack=self.length)
        self.contract.execute_payout(self.keeper, self.id)

    def run(self, start: int, stop: int) -> Story:
        for cycle in range(start, stop):
            yield from self.contribute(cycle, self.members)
            yield from self.pay_out(cycle)

    def overdue(self, cycle: int, extension: int = 0) -> Wait:
        return self.until(cycle + 1, self.grace + extension + 2 * MINUTE)


def for_each_group(
    story: Callable[[SimulatedGroup], Story],
) -> Callable[[Groups, GroupParameters], Story]:
    """Set the contract up, then start the story for each group at once."""

    @wraps(story)
    def side_by_side(contract: Groups, parameters: GroupParameters) -> Story:
        contract.lift_limits(parameters.members, parameters.cycles)
        contract.update_config(ADMIN)
        for number in range(1, parameters.groups + 1):
            yield story(SimulatedGroup(contract, parameters, number))

    return side_by_side


@for_each_group
def happy(group: SimulatedGroup) -> Story:
    """Everyone pays on time, every cycle."""
    group.form()
    yield from group.run(0, group.cycles)


@for_each_group
def missed_payment(group: SimulatedGroup) -> Story:
    """Midway, a member misses even an extended deadline, is penalised, and pays late with a fee.
    At the end, everyone claims a share of that fee."""
    contract, cycle, (*punctual, late) = group.contract, group.halfway, group.members
    extension = min(MAX_DEADLINE_EXTENSION, group.length // 4)
    group.form()
    yield from group.run(0, cycle)
    yield from group.contribute(cycle, punctual)
    yield group.until(cycle + 1)
    contract.extend_deadline(group.creator, group.id, extension)
    yield group.overdue(cycle, extension)
    contract.apply_penalty(group.keeper, group.id, late)
    contract.approve(late, group.amount + recovery_fee(group.amount))
    contract.recover_penalty(late, group.id)
    yield from group.pay_out(cycle)
    yield from group.run(cycle + 1, group.cycles)
    for member in group.members:
        yield Wait(HOUR, slack=ANY_TIME)
        contract.claim_completion_reward(member, group.id)


@for_each_group
def quitter(group: SimulatedGroup) -> Story:
    """From midway, a member stops paying. Each later cycle is skipped, and the rest refunded."""
    contract, (*loyal, gone) = group.contract, group.members
    group.form()
    yield from group.run(0, group.halfway)
    for cycle in range(group.halfway, group.cycles):
        yield from group.contribute(cycle, loyal)
        yield group.overdue(cycle)
        contract.apply_penalty(group.keeper, group.id, gone)
        contract.tick(group.keeper, group.id)
        for member in loyal:
            contract.request_refund(member, group.id, cycle)


@for_each_group
def dispute(group: SimulatedGroup) -> Story:
    """Midway, a majority disputes; the creator resolves it, pauses, and resumes."""
    contract = group.contract
    group.form()
    yield from group.run(0, group.halfway)
    for member in group.majority:
        contract.raise_dispute(member, group.id, "The payout order was not agreed")
    yield group.until(group.halfway, group.length // 4, slack=group.length)
    contract.resolve_dispute(group.creator, group.id)
    contract.pause_group(group.creator, group.id)
    yield group.until(group.halfway, group.length // 2, slack=group.length)
    contract.resume_group(group.creator, group.id)
    yield from group.run(group.halfway, group.cycles)


@for_each_group
def amount_vote(group: SimulatedGroup) -> Story:
    """Midway, a majority votes to double the contribution."""
    group.form()
    yield from group.run(0, group.halfway)
    group.amount *= 2
    group.contract.propose_contribution_change(group.creator, group.id, group.amount)
    for member in group.majority:
        group.contract.vote_contribution_change(member, group.id)
    yield from group.run(group.halfway, group.cycles)


@for_each_group
def dissolve(group: SimulatedGroup) -> Story:
    """Midway, everyone pays and then votes to dissolve. Those already paid out ask for theirs."""
    group.form()
    yield from group.run(0, group.halfway)
    yield from group.contribute(group.halfway, group.members)
    for member in group.members:
        yield Wait(HOUR, slack=ANY_TIME)
        group.contract.vote_dissolve(member, group.id)
    for member in group.members[: group.halfway]:
        yield Wait(HOUR, slack=ANY_TIME)
        group.contract.request_refund(member, group.id, group.halfway)


@for_each_group
def cancel(group: SimulatedGroup) -> Story:
    """Midway, the creator cancels, and those who had paid take their refunds."""
    group.form()
    yield from group.run(0, group.halfway)
    yield from group.contribute(group.halfway, group.majority)
    group.contract.cancel_group(group.creator, group.id)
    for member in group.majority:
        yield Wait(DAY, slack=ANY_TIME)
        group.contract.request_refund(member, group.id, group.halfway)


@for_each_group
def merge(group: SimulatedGroup) -> Story:
    """Two half-sized groups merge before starting, and run as one."""
    contract, half = group.contract, len(group.members) // 2
    halves = {group.creator: group.members[:half], group.keeper: group.members[half:]}
    ids = [group.create(creator, len(members)) for creator, members in halves.items()]
    for group_id, members in zip(ids, halves.values(), strict=True):
        for member in members:
            contract.join_group(member, group_id)
    group.id = contract.merge_groups(group.creator, *ids).result or NO_GROUP
    contract.activate_group(group.creator, group.id)
    yield from group.run(0, group.cycles)


@for_each_group
def every_feature(group: SimulatedGroup) -> Story:
    """A happy group with a creation fee, invitations, referrals, a random order, proofs and
    automatic contributions, which is rated and archived at the end."""
    contract, members = group.contract, group.members
    contract.update_config(ADMIN, account("treasury"), XLM)
    contract.set_allowed_tokens(ADMIN, [contract.token.address])
    contract.set_emergency_pause(ADMIN, True)
    contract.set_emergency_pause(ADMIN, False)
    group.id = group.create(group.creator, len(members), guarded=True)
    for referrer, member in zip([None, *members], members, strict=False):
        contract.invite_member(group.creator, group.id, member)
        contract.join_group(member, group.id, referrer)
        contract.enable_auto_contribute(member, group.id)
    contract.assign_payout_positions(group.creator, group.id, seed=group.number)
    contract.activate_group(group.creator, group.id)
    for cycle in range(group.cycles):
        for member in members:
            yield group.until(cycle, slack=group.length)
            contract.verify_contribution_proof(member, group.id)
            contract.approve(member, group.amount)
            contract.auto_contribute(group.keeper, group.id, member)
        yield from group.pay_out(cycle)
    for member in members:
        yield Wait(HOUR, slack=ANY_TIME)
        contract.rate_group(member, group.id, 5, "Paid on time")
    contract.archive_group(group.creator, group.id)


@for_each_group
def rate_limited(group: SimulatedGroup) -> Story:
    """The creator tries a second group at once, and again after the rate limit's interval."""
    group.form()
    group.create(group.creator, len(group.members))
    yield group.until(0, CREATION_INTERVAL + MINUTE, slack=group.length)
    group.create(group.creator, len(group.members))
    yield from group.run(0, group.cycles)


SCENARIOS = [
    Scenario(happy, weight=0.7),
    Scenario(missed_payment, weight=0.15),
    Scenario(quitter, weight=0.05),
    Scenario(dispute, weight=0.04),
    Scenario(amount_vote),
    Scenario(dissolve, weight=0.03),
    Scenario(cancel, weight=0.03),
    Scenario(merge),
    Scenario(every_feature),
    Scenario(rate_limited, expected_errors=("RateLimitExceeded",)),
]
