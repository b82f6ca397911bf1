"""The contract that the tour experiments on: it has a single family of keys."""

from typing import Any

from splitlab.layout.design import FORMAT, Design
from splitlab.layout.values import account
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.storage import TypedKey

ALICE = account("alice")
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
