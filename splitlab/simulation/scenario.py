"""What people do with a contract, and when.

A scenario is a generator: it makes calls, yields a `Wait` to let time pass, and yields another
generator to start someone else's story beside its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from inspect import getdoc
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeAlias

from pydantic import Field

from splitlab.errors import InputError
from splitlab.layout.design import Design
from splitlab.layout.schema import Table
from splitlab.ledger.ledger import Ledger
from splitlab.protocol.network import Network
from splitlab.simulation.model import Model

MAX_CALLS = 1_500_000
ANY_TIME = 10**10  # slack for calls that stay valid however late they are


class Wait(NamedTuple):
    """Seconds until this story's next calls, with how far their timing may vary.

    Replay relies on both promises: within them, the same calls succeed and touch the same keys,
    at the same sizes, provided that all calls keep their order.
    """

    seconds: int
    slack: int = 0  # those calls may come up to this much later than planned
    open: bool = False  # the gap may have any length, if everything after it moves too


Story: TypeAlias = "Iterator[Wait | Story]"


class Moment(NamedTuple):
    """When a story resumed, in planned seconds since deployment, and after what wait."""

    planned: int
    wait: Wait


class Parameters(Table):
    """A contract's scenario parameters. Each field becomes a control and a `--set` name."""

    def calls(self) -> int:
        """About how many calls a run makes, so that a huge one is refused before it starts."""
        return 0

    def is_guessed(self) -> bool:
        """Whether the schedule, counts and lengths were made up, rather than stated by someone."""
        return False

    def extends(self, key: str) -> bool:
        """Whether a call asks outright to extend that key, whatever triggers its policy has."""
        return False

    def assumptions(self) -> list[str]:
        """What the scenario takes for granted, beyond what the layout says."""
        return []

    def what_ifs(self) -> list[str]:
        """How these values go beyond what the real contract allows."""
        return []


def slider(
    default: Any,
    title: str,
    description: str = "",
    *,
    least: float = 1,
    most: float,
    slide_to: float | None = None,
    step: float = 1,
    follows: str | None = None,
) -> Any:
    """A numeric parameter, valid from `least` to `most`; its slider may end sooner.

    One whose default is `None` shows the value of the parameter that it `follows` until moved.
    """
    extra: dict[str, Any] = {"slider": [least, slide_to or most, step], "follows": follows}
    return Field(
        default, title=title, description=description, ge=least, le=most, json_schema_extra=extra
    )


@dataclass(frozen=True)
class Scenario:
    """A story, named after its function."""

    story: Callable[[Any, Any], Story]
    weight: float = 0  # its assumed share of real lifecycles
    expected_errors: tuple[str, ...] = ()  # those with which its calls fail on purpose

    @property
    def name(self) -> str:
        return self.story.__name__.replace("_", "-")

    @property
    def description(self) -> str:
        return " ".join((getdoc(self.story) or "").split("\n\n")[0].split())


class Compiled(Protocol):
    """A contract whose layout and calls are known only once its scenario has run on the host."""

    def prepare(self, plan: Any) -> tuple[Design, Scenario, Network]:
        """From a `Plan` that has its parameters and network, but not yet its layout."""

    def deploy(
        self, plan: Any, ledgers: Sequence[int] | None, *, expiry: bool, limits: bool
    ) -> Model:
        """Given `ledgers`, its story is the scenario as it ran with each moment at those."""


@dataclass(frozen=True)
class Contract:
    """What runs on a layout. The first scenario is the default."""

    model: type[Model]
    parameters: type[Parameters]
    scenarios: Sequence[Scenario]
    estimate: Callable[[Any], int] | None = None  # bytes, by the contract's own document
    compiled: "Compiled | None" = None  # only if it is Wasm, which runs on the real host


def play(
    env: Ledger,
    story: Story,
    ledgers: Sequence[int] | None = None,
    progress: Callable[[int], object] | None = None,
) -> list[Moment]:
    """Run a story and those that it starts, in planned order.

    `ledgers` puts each moment at another ledger than planned. `progress` hears of new calls.
    """
    store, network, order = env.store, env.network, count()
    queue = [(0, next(order), Wait(0), story)]
    moments: list[Moment] = []
    while queue:
        planned, _, wait, story = heappop(queue)
        store.moment, calls_before = len(moments), len(store.calls)
        moments.append(Moment(planned, wait))
        if ledgers is None:
            ledger = env.start_ledger + network.ledgers(planned)
        else:  # a retimed story that takes another path keeps the last ledger
            ledger = ledgers[min(store.moment, len(ledgers) - 1)]
        if ledger > store.ledger:
            env.advance(ledgers=int(ledger) - store.ledger)
        resumed_at = store.ledger
        for step in story:
            if store.ledger > resumed_at and ledgers is None:  # the story moved the clock itself
                planned = network.seconds(store.ledger - env.start_ledger)
            if not isinstance(step, Wait):
                if not isinstance(step, Iterator):
                    raise InputError(f"a scenario yields sl.Wait or a generator, not {step!r:.60}")
                heappush(queue, (planned, next(order), Wait(0, wait.slack), step))
                continue
            heappush(queue, (planned + max(step.seconds, 0), next(order), step, story))
            break
        if progress:
            progress(len(store.calls) - calls_before)
        if len(store.calls) > 2 * MAX_CALLS:  # only if `Parameters.calls` was far too low
            raise too_many_calls(len(store.calls))
    return moments


def too_many_calls(calls: int) -> InputError:
    return InputError(f"this run would make about {calls:,} calls; the limit is {MAX_CALLS:,}")
