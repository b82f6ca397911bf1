"""One stream's parties and calendar, and how a story about one stream becomes a scenario."""

from collections.abc import Callable, Iterator
from functools import wraps

from splitlab.contracts.stream.accrual import Terms
from splitlab.contracts.stream.parameters import StreamParameters
from splitlab.contracts.stream.variants import Fluxora
from splitlab.layout.values import Address, account
from splitlab.ledger.records import Call
from splitlab.simulation.scenario import ANY_TIME, Story, Wait
from splitlab.units import MINUTE

RATE = 100  # of the token's smallest unit a second: 0.864 tokens a day
ADMIN = account("admin")


class Life:
    """Its times are seconds from the stream's planned start."""

    __slots__ = (
        "contract",
        "elapsed",
        "id",
        "number",
        "parameters",
        "recipient",
        "sender",
        "start",
    )

    def __init__(self, contract: Fluxora, parameters: StreamParameters, number: int) -> None:
        self.contract, self.parameters, self.number = contract, parameters, number
        self.sender = account(f"sender {number % parameters.senders + 1}")
        self.recipient = account(f"recipient {number % parameters.recipients + 1}")
        self.start, self.elapsed, self.id = contract.now, 0, 0

    @property
    def deposit(self) -> int:
        return RATE * self.parameters.duration

    @property
    def end(self) -> int:
        return self.start + self.parameters.duration

    @property
    def terms(self) -> Terms:
        cliff = self.start + self.parameters.cliff
        return Terms(self.recipient, self.deposit, RATE, self.start, cliff, self.end)

    def create(self, extra: int = 0) -> bool:
        """With `extra` deposited beyond what will flow."""
        self.contract.approve(self.sender, self.deposit + extra)
        terms = self.terms._replace(deposit_amount=self.deposit + extra)
        return self.adopt(self.contract.create_stream(self.sender, *terms[:6]))

    def adopt(self, creation: Call) -> bool:
        self.id = creation.result
        return creation.ok

    def until(self, time: int, *, before: int = 0) -> Wait:
        """Wait for calls that may be late, so long as they come `before` that time."""
        seconds, self.elapsed = time - self.elapsed, time
        return Wait(seconds, max(before - time - MINUTE, 0))

    def paydays(self) -> Iterator[Wait]:
        """Each may slip almost to the next: two at once would leave the second nothing."""
        parameters = self.parameters
        for payday in parameters.paydays:
            yield self.until(payday, before=min(payday + parameters.interval, parameters.duration))

    def past_the_end(self, delay: int = 0) -> Iterator[Wait]:
        """From then on nothing accrues, so the calls that follow can be as late as they like."""
        yield self.until(self.parameters.duration + delay + MINUTE, before=ANY_TIME)
        if self.number == self.parameters.streams - 1:  # no other stream has a date to keep
            yield Wait(0, ANY_TIME, open=True)

    def settle(self, recipient: Address | None = None) -> None:
        self.contract.withdraw(recipient or self.recipient, self.id)
        self.contract.close_completed_stream(self.sender, self.id)


def for_each_stream(story: Callable[[Life], Story]) -> Callable[[Fluxora, StreamParameters], Story]:
    """Set the contract up, then start the story for each stream as it arrives."""

    @wraps(story)
    def scenario(contract: Fluxora, parameters: StreamParameters) -> Story:
        contract.init(ADMIN)
        yield Wait(0, open=True)
        for number in range(parameters.streams):
            if number:
                yield Wait(parameters.arrival(number) - parameters.arrival(number - 1))
            yield story(Life(contract, parameters, number))

    return scenario
