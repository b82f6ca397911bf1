"""One key's change of tier or TTL policy, and the settings that make it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from splitlab.layout.layout import DROPPED, Layout
from splitlab.layout.schema import Policy
from splitlab.ledger.records import Extension

INSTANCE, CODE = "Instance", "Code"  # in place of a key's name

# Why an edit is made, most urgent first. All but the last remove a fault.
Cause = Literal[
    "traps",  # its extend_ttl can only trap
    "lost",  # it is temporary, and can expire while it is needed
    "mirror",  # it is a cache at the same key as an entry that has to be persistent
    "per item",  # it is in the instance, with a key for each user or item
    "grows",  # it is in the instance, and its value keeps growing
    "unextended",  # a key whose use extended the instance is leaving it
    "restored",  # its chance of restoration is above the bound
    "saving",
]
Identity = tuple[str, str | None]  # of an edit: its key, and the tier that it moves to


@dataclass(frozen=True)
class Edit:
    name: str
    cause: Cause
    moves_to: str | None = None
    extend_on: str | None = None
    policy: Extension | None = None
    drops: tuple[str, ...] = ()  # the caches whose place it takes
    comes_with_another: bool = False  # it drops one of those caches

    @property
    def identity(self) -> Identity:
        return self.name, self.moves_to

    @property
    def lacks_policy(self) -> bool:
        """Whether it extends, with a threshold and an extend_to that are yet to be chosen."""
        return self.extend_on not in (None, "never") and self.policy is None

    @property
    def settings(self) -> dict[str, Any]:
        """They depend on no other edit, so edits can be applied alone and in any order."""
        target = "instance" if self.name == INSTANCE else self.name
        own = {"tier": self.moves_to, "extend_on": self.extend_on}
        own |= self.policy._asdict() if self.policy else {}
        return {f"tier.{name}": DROPPED for name in self.drops} | {
            f"{setting}.{target}": value for setting, value in own.items() if value is not None
        }


def settings_of(edits: Iterable[Edit]) -> dict[str, Any]:
    return {name: value for edit in edits for name, value in edit.settings.items()}


def policy_of(layout: Layout, name: str) -> Policy | None:
    """What extends the instance, or a key. For a key in the instance, only a policy of its own."""
    if name == INSTANCE:
        policy = layout.policies.get("instance")
        return policy if policy and policy.extends else None
    key = layout.keys[name]
    return layout.policy(key) if key.tier != "instance" or key.ttl else None
