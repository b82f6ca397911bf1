"""What the experiments share. Each takes a network, and its docstring is the claim."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from splitlab.layout.design import FORMAT, Design
from splitlab.ledger.env import Env
from splitlab.ledger.records import RESTORE, Call, Entry
from splitlab.protocol.network import Network

Verdict = Literal["holds", "partly", "fails"]
ROUGHLY = 0.25  # how far from the truth a document's "about" may be


class Result(NamedTuple):
    verdict: Verdict
    measured: str


Experiment: TypeAlias = Callable[[Network], Result]


def judged(measured: str, *parts: object) -> Result:
    """Each part is one thing that the claim says, as it came out."""
    return Result("holds" if all(parts) else "partly" if any(parts) else "fails", measured)


def is_about(measured: float, claimed: float) -> bool:
    return abs(measured - claimed) <= ROUGHLY * claimed


def bare(network: Network, **keys: dict[str, Any]) -> Env:
    """A contract that has only these keys."""
    design = Design({"format": FORMAT, "name": "experiment", "keys": keys}, "experiment")
    return Env(network, layout=design.layout())


def ttl(env: Env, entry: Entry) -> int:
    return entry.live_until - env.ledger


def restores(env: Env, call: Call, entry: Entry) -> bool:
    trace = env.trace()
    return any(
        trace.entry[row] == entry.id and trace.ops[row] & RESTORE for row in trace.rows(call)
    )


def days(network: Network, ledgers: int) -> str:
    count = f"{network.days(ledgers):,.1f}".removesuffix(".0")
    return f"{count} day{'s' * (count != '1')}"
