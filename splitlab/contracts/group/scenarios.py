"""What a group's members do, from the happy path to the unhappy ones."""

from collections.abc import Callable, Iterable
from functools import wraps

from splitlab.contracts.group.cycles import MAX_DEADLINE_EXTENSION, recovery_fee
from splitlab.contracts.group.governance import Groups
from splitlab.contracts.group.membership import CREATION_INTERVAL
from splitlab.contracts.group.parameters import CONTRIBUTION, GroupParameters
from splitlab.layout.values import Address, account
from splitlab.simulation.scenario import ANY_TIME, Scenario, Story, Wait
from splitlab.units import DAY, HOUR, MINUTE, XLM

ADMIN = account("admin")
NO_GROUP = 0  # ids start at 1, so after a failed creation the later calls fail too


class Circle:
    """One group's people, and the steps that every story shares."""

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


def each_group(story: Callable[[Circle], Story]) -> Callable[[Groups, GroupParameters], Story]:
    @wraps(story)
    def side_by_side(contract: Groups, parameters: GroupParameters) -> Story:
        contract.allow(parameters)
        contract.update_config(ADMIN)
        for number in range(1, parameters.groups + 1):
            yield story(Circle(contract, parameters, number))

    return side_by_side


@each_group
def happy(circle: Circle) -> Story:
    """Everyone pays on time, every cycle."""
    circle.form()
    yield from circle.run(0, circle.cycles)


@each_group
def missed_payment(circle: Circle) -> Story:
    """Midway, a member misses even an extended deadline, is penalised, and pays late with a fee.
    At the end, everyone claims a share of that fee."""
    contract, cycle, (*punctual, late) = circle.contract, circle.halfway, circle.members
    extension = min(MAX_DEADLINE_EXTENSION, circle.length // 4)
    circle.form()
    yield from circle.run(0, cycle)
    yield from circle.contribute(cycle, punctual)
    yield circle.until(cycle + 1)
    contract.extend_deadline(circle.creator, circle.id, extension)
    yield circle.overdue(cycle, extension)
    contract.apply_penalty(circle.keeper, circle.id, late)
    contract.approve(late, circle.amount + recovery_fee(circle.amount))
    contract.recover_penalty(late, circle.id)
    yield from circle.pay_out(cycle)
    yield from circle.run(cycle + 1, circle.cycles)
    for member in circle.members:
        yield Wait(HOUR, slack=ANY_TIME)
        contract.claim_completion_reward(member, circle.id)


@each_group
def quitter(circle: Circle) -> Story:
    """From midway, a member stops paying. Each later cycle is skipped, and the rest refunded."""
    contract, (*loyal, gone) = circle.contract, circle.members
    circle.form()
    yield from circle.run(0, circle.halfway)
    for cycle in range(circle.halfway, circle.cycles):
        yield from circle.contribute(cycle, loyal)
        yield circle.overdue(cycle)
        contract.apply_penalty(circle.keeper, circle.id, gone)
        contract.tick(circle.keeper, circle.id)
        for member in loyal:
            contract.request_refund(member, circle.id, cycle)


@each_group
def dispute(circle: Circle) -> Story:
    """Midway, a majority disputes; the creator resolves it, pauses, and resumes."""
    contract = circle.contract
    circle.form()
    yield from circle.run(0, circle.halfway)
    for member in circle.majority:
        contract.raise_dispute(member, circle.id, "The payout order was not agreed")
    yield circle.until(circle.halfway, circle.length // 4, slack=circle.length)
    contract.resolve_dispute(circle.creator, circle.id)
    contract.pause_group(circle.creator, circle.id)
    yield circle.until(circle.halfway, circle.length // 2, slack=circle.length)
    contract.resume_group(circle.creator, circle.id)
    yield from circle.run(circle.halfway, circle.cycles)


@each_group
def amount_vote(circle: Circle) -> Story:
    """Midway, a majority votes to double the contribution."""
    circle.form()
    yield from circle.run(0, circle.halfway)
    circle.amount *= 2
    circle.contract.propose_contribution_change(circle.creator, circle.id, circle.amount)
    for member in circle.majority:
        circle.contract.vote_contribution_change(member, circle.id)
    yield from circle.run(circle.halfway, circle.cycles)


@each_group
def dissolve(circle: Circle) -> Story:
    """Midway, everyone pays and then votes to dissolve. Those already paid out ask for theirs."""
    circle.form()
    yield from circle.run(0, circle.halfway)
    yield from circle.contribute(circle.halfway, circle.members)
    for member in circle.members:
        yield Wait(HOUR, slack=ANY_TIME)
        circle.contract.vote_dissolve(member, circle.id)
    for member in circle.members[: circle.halfway]:
        yield Wait(HOUR, slack=ANY_TIME)
        circle.contract.request_refund(member, circle.id, circle.halfway)


@each_group
def cancel(circle: Circle) -> Story:
    """Midway, the creator cancels, and those who had paid take their refunds."""
    circle.form()
    yield from circle.run(0, circle.halfway)
    yield from circle.contribute(circle.halfway, circle.majority)
    circle.contract.cancel_group(circle.creator, circle.id)
    for member in circle.majority:
        yield Wait(DAY, slack=ANY_TIME)
        circle.contract.request_refund(member, circle.id, circle.halfway)


@each_group
def merge(circle: Circle) -> Story:
    """Two half-sized groups merge before starting, and run as one."""
    contract, half = circle.contract, len(circle.members) // 2
    halves = {circle.creator: circle.members[:half], circle.keeper: circle.members[half:]}
    ids = [circle.create(creator, len(members)) for creator, members in halves.items()]
    for group_id, members in zip(ids, halves.values(), strict=True):
        for member in members:
            contract.join_group(member, group_id)
    circle.id = contract.merge_groups(circle.creator, *ids).result or NO_GROUP
    contract.activate_group(circle.creator, circle.id)
    yield from circle.run(0, circle.cycles)


@each_group
def every_feature(circle: Circle) -> Story:
    """A happy group with a creation fee, invitations, referrals, a random order, proofs and
    automatic contributions, which is rated and archived at the end."""
    contract, members = circle.contract, circle.members
    contract.update_config(ADMIN, account("treasury"), XLM)
    contract.set_allowed_tokens(ADMIN, [contract.token.address])
    contract.set_emergency_pause(ADMIN, True)
    contract.set_emergency_pause(ADMIN, False)
    circle.id = circle.create(circle.creator, len(members), guarded=True)
    for referrer, member in zip([None, *members], members, strict=False):
        contract.invite_member(circle.creator, circle.id, member)
        contract.join_group(member, circle.id, referrer)
        contract.enable_auto_contribute(member, circle.id)
    contract.assign_payout_positions(circle.creator, circle.id, seed=circle.number)
    contract.activate_group(circle.creator, circle.id)
    for cycle in range(circle.cycles):
        for member in members:
            yield circle.until(cycle, slack=circle.length)
            contract.verify_contribution_proof(member, circle.id)
            contract.approve(member, circle.amount)
            contract.auto_contribute(circle.keeper, circle.id, member)
        yield from circle.pay_out(cycle)
    for member in members:
        yield Wait(HOUR, slack=ANY_TIME)
        contract.rate_group(member, circle.id, 5, "Paid on time")
    contract.archive_group(circle.creator, circle.id)


@each_group
def rate_limited(circle: Circle) -> Story:
    """The creator tries a second group at once, and again after the rate limit's interval."""
    circle.form()
    circle.create(circle.creator, len(circle.members))
    yield circle.until(0, CREATION_INTERVAL + MINUTE, slack=circle.length)
    circle.create(circle.creator, len(circle.members))
    yield from circle.run(0, circle.cycles)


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
    Scenario(rate_limited),
]
