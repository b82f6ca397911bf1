"""How long an entry lives. It is live while `ledger <= live_until`; a TTL of 0 is still live."""

from typing import Any, Literal

from splitlab.errors import Trap
from splitlab.protocol.arithmetic import INTEGERS, U32_MAX, Number
from splitlab.protocol.network import Network

Tier = Literal["instance", "persistent", "temporary"]
TIERS: tuple[Tier, ...] = ("instance", "persistent", "temporary")
LIMITED_EXTENSION_FROM = 26  # the protocol that added `extend_ttl_with_limits`
OVERFLOW_CLAMPED_FROM = 29  # the protocol from which `extend_to = u32::MAX` no longer traps


def min_live_until(network: Network, ledger: Number, temporary: bool) -> Number:
    """Where a created or restored entry starts."""
    return ledger + (network.min_temporary_ttl if temporary else network.min_persistent_ttl) - 1


def max_live_until(network: Network, ledger: Number) -> Number:
    return ledger + network.max_entry_ttl - 1


def is_due(ledger: Number, live_until: Number, threshold: Number) -> Number:
    """Whether `extend_ttl` acts. Just above the threshold it extends nothing."""
    return live_until - ledger <= threshold


def extended(
    network: Network, ledger: Number, live_until: Number, extend_to: Number, xp: Any = INTEGERS
) -> Number:
    """`live_until` after an extension that is due: clamped to the maximum, and never lower."""
    return xp.maximum(live_until, xp.minimum(ledger + extend_to, max_live_until(network, ledger)))


def extended_with_limits(
    network: Network,
    ledger: int,
    live_until: int,
    extend_to: int,
    min_extension: int,
    max_extension: int,
) -> int:
    gain: int = min(extended(network, ledger, live_until, extend_to) - live_until, max_extension)
    return live_until + gain if gain >= min_extension else live_until


def check_extension(
    network: Network, ledger: int, temporary: bool, threshold: int, extend_to: int
) -> None:
    """The traps of `extend_ttl`, which fire whether or not the extension is due."""
    if threshold > extend_to:
        raise Trap(
            "Storage/InvalidInput", f"threshold {threshold:,} is above extend_to {extend_to:,}"
        )
    if temporary and extend_to >= network.max_entry_ttl:
        raise Trap(
            "Storage/InvalidAction",
            f"a temporary entry cannot be extended to {extend_to:,} ledgers;"
            f" the most is {network.max_entry_ttl - 1:,}",
        )
    if ledger + extend_to > U32_MAX and network.protocol_version < OVERFLOW_CLAMPED_FROM:
        raise Trap("Context/InternalError", f"ledger + extend_to {extend_to:,} overflows a u32")


def safe_gap(network: Network, threshold: int, extend_to: int) -> int:
    """The longest gap between extending calls that is sure to keep an entry live."""
    return min(threshold + 1, extend_to, network.max_entry_ttl - 1)
