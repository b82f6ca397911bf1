"""Where a key may never go, whatever it would save."""

from math import ceil
from typing import Any

from splitlab.layout.compare import overlapping
from splitlab.layout.extent import is_choice, parts
from splitlab.layout.layout import Key, Layout
from splitlab.layout.schema import Policy
from splitlab.layout.types import MapOf, VecOf
from splitlab.protocol import ttl
from splitlab.protocol.network import FASTEST_CLOSE, Network


def unbounded(key: Key) -> str:
    """Why the family has no largest size, or nothing if it has one."""
    if not all(is_choice(argument.type) for argument in key.shape.arguments):
        return "it has a key for each item"
    has_collection = any(isinstance(part, VecOf | MapOf) for part in parts(key.type))
    return "its value holds a collection" if has_collection else ""


def cover(key: Key, network: Network) -> int | None:
    """The TTL that a write must leave for the value to outlast its need; none if no TTL can."""
    needed = key.needed
    if key.role == "cache":
        return 0
    ledgers = needed.ledgers
    if needed.seconds is not None:
        ledgers = ceil(network.ledgers(needed.seconds) / FASTEST_CLOSE)
    return ledgers if ledgers is not None and ledgers < network.max_entry_ttl else None


def assured_ttl(network: Network, policy: Policy | None, *, written_once: bool = False) -> int:
    """The least TTL that a write leaves on a temporary entry. Rewriting alone extends nothing."""
    on = policy.on if policy else ()
    if written_once:
        fresh: int = ttl.min_live_until(network, 0, True)
        if policy and {"create", "write"} & set(on) and ttl.is_due(0, fresh, policy.threshold):
            return int(ttl.extended(network, 0, fresh, policy.extend_to))
        return fresh
    if policy and "write" in on:
        return ttl.safe_gap(network, policy.threshold, policy.extend_to)
    return 0


def twins(layout: Layout) -> dict[str, list[Key]]:
    """The other families that would be the same entry in the same tier."""
    found: dict[str, list[Key]] = {}
    for key, other in overlapping(layout.keys.values(), layout.keys.values()):
        if key is not other:
            found.setdefault(key.name, []).append(other)
    return found


def forced_moves(
    layout: Layout, network: Network, twinned: dict[str, list[Key]], rewritten: set[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings that take keys out of unsafe places, and the reason for each key."""
    settings: dict[str, Any] = {}
    reasons = {}
    for name, key in layout.keys.items():
        if not (danger := _danger(layout, key, network, name not in rewritten)):
            continue
        in_the_way = [
            twin
            for twin in twinned.get(name, ())
            if settings.get(f"tier.{twin.name}", twin.tier) == "persistent" != key.tier
            if twin.tier != key.tier
        ]
        names = " and ".join(twin.name for twin in in_the_way)
        if all(twin.role == "cache" for twin in in_the_way):
            settings[f"tier.{name}"], reasons[name] = "persistent", danger
            for twin in in_the_way:
                settings[f"tier.{twin.name}"] = "dropped"
                reasons[twin.name] = f"Drop this copy: {name} takes its place."
        elif key.role == "cache":
            settings[f"tier.{name}"] = "dropped"
            reasons[name] = f"{danger} Drop this copy, and use {names}."
        else:
            reasons[name] = (
                f"{danger} In persistent storage it would be the same entry as {names},"
                " so stop writing it, or give it a key of its own."
            )
    return settings, reasons


def _danger(layout: Layout, key: Key, network: Network, written_once: bool) -> str:
    if key.tier == "instance" and (why := unbounded(key)):
        return f"It could fill the instance, as {why}."
    if key.tier != "temporary":
        return ""
    needed = cover(key, network)
    if needed is None:
        return f"It is needed {for_how_long(key)}, which no temporary TTL is sure to outlast."
    assured = assured_ttl(network, layout.policy(key), written_once=written_once)
    if assured < needed:
        return (
            f"It is needed {for_how_long(key)}, up to {needed:,} ledgers, but a write is only"
            f" sure to leave {assured:,}."
        )
    return ""


def for_how_long(key: Key) -> str:
    needed = key.needed
    return needed.text if needed.seconds is needed.ledgers is None else f"for {needed.text}"
