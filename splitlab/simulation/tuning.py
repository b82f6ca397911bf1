"""The settings that change a layout: each key's tier, and when and how far it is extended."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from splitlab.errors import InputError, spelling, unknown
from splitlab.layout.layout import NEVER, Layout
from splitlab.layout.schema import Ledgers, Policy, Table, Trigger, one_of
from splitlab.protocol.ttl import TIERS
from splitlab.simulation.settings import IN_LEDGERS, take

TTL_SETTINGS = (*IN_LEDGERS, "extend_on")
KEY_SETTINGS = ("tier", "ttl")
EXTEND_ON: dict[str, tuple[Trigger, ...]] = {
    "never": (),
    "create": ("create",),
    "write": ("write",),
    "access": ("read", "write"),
}
# For a tier or key that is told to extend, where the layout gives it no TTLs: 7 and 30 days.
ASSUMED_POLICY = Policy(threshold=120_960, extend_to=518_400, on=())


class _PolicyChange(Table):
    threshold: Ledgers | None = None
    extend_to: Ledgers | None = None
    extend_on: Annotated[str, one_of("extend_on", EXTEND_ON)] | None = None


def tuned(layout: Layout, settings: dict[str, Any]) -> Layout:
    """Remove these settings from the rest, and apply them: tiers, policies, then TTLs."""
    tiers, ttls = (_by_key(setting, settings) for setting in KEY_SETTINGS)
    if tiers:
        layout = layout.moved({name: str(tier).strip().lower() for name, tier in tiers.items()})
    if ttls:
        layout = layout.with_ttls({name: _policy_for(layout, name, ttls[name]) for name in ttls})
    return _with_policies(layout, settings)


def idle_settings(
    layout: Layout, settings: Mapping[str, Any], is_extended_by_call: Callable[[str], bool]
) -> dict[str, str]:
    """Each `threshold` or `extend_to` that no extension would use, with a message for it."""
    names = [name for name in settings if name.partition(".")[0] in IN_LEDGERS]
    extended = [
        key
        for key in (layout.keys.values() if names else ())
        if layout.policy(key) or is_extended_by_call(key.name)
    ]
    in_use = {key.ttl or key.tier for key in extended}
    if "instance" in layout.policies and layout.policies["instance"].extends:
        in_use.add("instance")
    idle = {}
    for name in names:
        _, dot, target = name.partition(".")
        if target not in in_use if target else not in_use:
            idle[name] = (
                f"{name} would do nothing, because {target or 'this design'} never extends a TTL;"
                f" set extend_on{dot}{target}=access too"
            )
    return idle


def _by_key(setting: str, settings: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in settings if name.startswith(f"{setting}.")]
    return {name.partition(".")[2]: settings.pop(name) for name in names}


def _policy_for(layout: Layout, key: str, policy: object) -> str:
    """The instance's policy acts on every call rather than on a key, so others cannot take it."""
    if key not in layout.keys:
        raise unknown("key", key, layout.keys)
    in_instance = layout.keys[key].tier == "instance"
    choices = [name for name in layout.policies if in_instance or name != "instance"]
    return spelling("TTL policy", policy, [NEVER, *choices])


def _with_policies(layout: Layout, settings: dict[str, Any]) -> Layout:
    """Take the TTL settings: bare for every policy, then `.POLICY`, then `.KEY`."""
    changes: dict[str, dict[str, Any]] = {}
    for name in [name for name in settings if name.partition(".")[0] in TTL_SETTINGS]:
        setting, _, target = name.partition(".")
        changes.setdefault(target, {})[setting] = settings.pop(name)
    if not changes:
        return layout
    policies: dict[str, Policy] = dict.fromkeys(TIERS, ASSUMED_POLICY)
    policies |= layout.policies
    for_all = changes.pop("", {})
    for target in changes.keys() - policies.keys() - layout.keys.keys():
        raise unknown("TTL policy or key", target, [*policies, *layout.keys])
    for name, policy in policies.items():
        # Short-lived data is not swept up in a change meant for the long-lived.
        shared = {} if name == "temporary" and not policy.extends else for_all
        policies[name] = _changed(name, policy, shared | changes.pop(name, {}))
    for name, change in changes.items():
        key = layout.keys[name]
        policies[name] = _changed(name, policies.get(key.ttl or key.tier, ASSUMED_POLICY), change)
    unchanged = {name for name in policies if policies[name] is ASSUMED_POLICY}
    return layout.with_policies({n: p for n, p in policies.items() if n not in unchanged})


def _changed(name: str, policy: Policy, settings: dict[str, Any]) -> Policy:
    change = take(_PolicyChange, settings).model_dump(exclude_none=True)
    if not change:
        return policy
    if extend_on := change.pop("extend_on", None):
        every_call = name == "instance" and extend_on == "access"
        change |= {"on": ("call",) if every_call else EXTEND_ON[extend_on], "calls": ()}
    policy = policy.model_copy(update=change)
    if policy.extends and policy.threshold > policy.extend_to:
        raise InputError(
            f"{name}: threshold {policy.threshold:,} is above extend_to {policy.extend_to:,},"
            " so every extension would trap; lower threshold or raise extend_to"
        )
    return policy
