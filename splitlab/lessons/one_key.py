"""The contract that the tour experiments on: it has a single family of keys."""

from typing import Any

from splitlab.errors import InputError
from splitlab.layout.design import FORMAT, Design
from splitlab.layout.values import account
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.storage import TypedKey
from splitlab.protocol.network import load_network
from splitlab.units import DAY

ALICE = account("alice")
YEAR = 365
KEYED_TIERS = ("persistent", "temporary")
POSITION = {"owner": "Address", "amount": "i128", "opened_at": "u64", "closed": "bool"}


def one_key(
    tier: str,
    *,
    type: str = "i128",
    key: str = "DataKey::Balance(Address)",
    ttl: dict[str, Any] | None = None,
    network: str = "mainnet",
    limits: bool = True,
) -> tuple[Env, TypedKey]:
    table = {"key": key, "type": type, "tier": tier, "ttl": ttl or "never"}
    document = {"format": FORMAT, "name": "tour", "types": {"Position": POSITION}}
    layout = Design(document | {"keys": {"Balance": table}}, "tour").layout()
    env = Env(network, layout=layout, limits=limits)
    return env, env.keys["Balance"]


def write(env: Env, key: TypedKey, *arguments: Any, to: Any) -> Call:
    with env.call("write") as call:
        key.set(*arguments, to=to)
    return call


def policy_in_days(threshold: int, extend_to: int) -> dict[str, Any]:
    if threshold > extend_to:
        raise InputError("With threshold above extend_to, extend_ttl traps and every call fails.")
    day = load_network().ledgers(DAY)
    return {"threshold": threshold * day, "extend_to": extend_to * day}


def rent_of(env: Env, call: Call, key: TypedKey) -> int:
    """For Alice's entry alone: a late call may restore the instance and code as well."""
    trace, entry = env.trace(), key.entry(ALICE)
    return sum(int(trace.rent[row]) for row in trace.rows(call) if trace.entry[row] == entry.id)
