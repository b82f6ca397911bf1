"""Tools for experiments. An experiment is a function of a network; its docstring is the claim."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from splitlab.analysis.run import Run
from splitlab.analysis.subjects import simulate
from splitlab.errors import InputError
from splitlab.layout.design import FORMAT, Design
from splitlab.ledger.env import Env
from splitlab.ledger.records import RESTORE, Call, Entry
from splitlab.protocol.network import Network
from splitlab.units import days

Verdict = Literal["holds", "partly", "fails"]
ROUGHLY = 0.25  # how far from the truth a document's "about" may be


class Measurement(NamedTuple):
    verdict: Verdict
    measured: str


Experiment: TypeAlias = Callable[[Network], Measurement]


def judged(measured: str, *parts: object) -> Measurement:
    """Each of `parts` tells whether one thing that the claim says is true."""
    return Measurement("holds" if all(parts) else "partly" if any(parts) else "fails", measured)


def is_about(measured: float, claimed: float) -> bool:
    return abs(measured - claimed) <= ROUGHLY * claimed


def env_with_keys(network: Network, **keys: dict[str, Any]) -> Env:
    """A contract that has only these keys, each given as in a layout."""
    design = Design({"format": FORMAT, "name": "experiment", "keys": keys}, "experiment")
    return Env(network, layout=design.layout())


def succeeded(call: Call) -> Call:
    """For a call that sets an experiment up. After its failure, any verdict would be false."""
    if call.error:
        raise InputError(f"a claim cannot be tested here: {call.name} fails with {call.error}")
    return call


def lifecycle(contract: str, network: Network, **settings: Any) -> Run:
    """A run in which every call must succeed."""
    run = simulate(contract, network=network, **settings)
    for call in run.trace.calls:
        succeeded(call)
    return run


def ttl(env: Env, entry: Entry) -> int:
    return entry.live_until - env.ledger


def restores(env: Env, call: Call, entry: Entry) -> bool:
    """Whether the call had to restore the entry."""
    trace = env.trace()
    return any(
        trace.entry[row] == entry.id and trace.ops[row] & RESTORE for row in trace.rows(call)
    )


def duration(network: Network, ledgers: int) -> str:
    return days(network.days(ledgers))
