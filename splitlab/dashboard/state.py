"""All that a dashboard's user has chosen, as one value, and the edits that make the next one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal

from splitlab.dashboard.controls import controls, extends_on, policy_of
from splitlab.errors import InputError
from splitlab.layout.layout import DROPPED
from splitlab.simulation.plan import Plan
from splitlab.simulation.settings import IN_LEDGERS, as_number
from splitlab.simulation.tuning import EXTEND_ON, KEY_SETTINGS, TTL_SETTINGS
from splitlab.views.live import explain

Tab = Literal["overview", "risk", "keys", "payers", "advice", "steps", "assumptions"]


@dataclass(frozen=True)
class State:
    """The controls and the run are both drawn from this, so they cannot disagree.

    An edit that is refused raises `InputError`, and so never becomes a state.
    """

    plan: Plan
    set_aside: Mapping[str, Any] = field(default_factory=dict)  # settings that wait until they fit
    pending: Mapping[str, Any] = field(default_factory=dict)  # settings that wait for the host
    pinned: Plan | None = None
    tab: Tab = "overview"
    at: int | str | None = None  # where the stepper opens
    notice: str = ""
    is_refusal: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.plan.settings, **self.pending}

    def refused(self, error: Exception) -> "State":
        return replace(self, notice=f"Nothing changed. {explain(error)}", is_refusal=True)

    def edited(self, name: str, value: Any) -> "State":
        """With one setting changed. `None` or an empty box puts it back as designed."""
        setting = name.partition(".")[0]
        if value == "" or (setting == "extend_on" and value not in EXTEND_ON):
            value = None  # a choice such as "22 calls" is the layout's own
        if setting in IN_LEDGERS:
            state = self._with_ttl(name, value)
        elif setting in ("variant", "extend_on", *KEY_SETTINGS):
            state = self._rearranged(name, value)
        else:
            state = self.applied({name: value})
        if name in state.pending:
            return state
        return replace(state, plan=_without_if_as_designed(state.plan, name))

    def applied(self, settings: Mapping[str, Any]) -> "State":
        """With several settings changed, all or none. It never runs the host."""
        waiting = {name: value for name, value in self.set_aside.items() if name not in settings}
        slow = {name: value for name, value in settings.items() if _needs_host(self.plan, name)}
        plan = self.plan.but({name: to for name, to in settings.items() if name not in slow})
        return replace(self, plan=plan, set_aside=waiting, pending={**self.pending, **slow})

    def resolved(self) -> "State":
        """With its pending settings in its plan, which takes a run on the host."""
        if not self.pending:
            return self
        plan = reduce(_without_if_as_designed, self.pending, self.plan.but(self.pending))
        return replace(self, plan=plan, pending={})

    def undone(self, name: str) -> "State":
        return self.applied({name: None}) if name in self.set_aside else self.edited(name, None)

    def reset(self) -> "State":
        return self.applied(dict.fromkeys([*self.settings, *self.set_aside]))

    def _with_ttl(self, name: str, typed: Any) -> "State":
        """A threshold above `extend_to` would trap, so either takes the other along."""
        _, dot, target = name.partition(".")
        ledgers = as_number(name, typed, self.plan.network.ledger_seconds)
        with suppress(InputError):
            return self.applied({name: ledgers})
        pair = [name, *(setting + dot + target for setting in IN_LEDGERS)]
        return self.applied(dict.fromkeys(pair, ledgers))

    def _rearranged(self, name: str, value: Any) -> "State":
        """After a change that other settings may depend on, keep each of them that still fits."""
        try:
            plan = self.plan.but({name: value})
        except InputError:
            dependent = [each for each in self.plan.settings if name == "variant" or _is_ttl(each)]
            plan = self.plan.but({**dict.fromkeys(dependent), name: value})
        wanted = {**self.set_aside, **self.plan.settings}
        wanted.pop(name, None)
        plan = _with_what_fits(plan, wanted)
        waiting = {other: to for other, to in wanted.items() if other not in plan.settings}
        return replace(self, plan=plan, set_aside=waiting)


def value_of(plan: Plan, name: str) -> Any:
    """What the setting of a key or a policy comes to, such as `tier.KEY` or `threshold.POLICY`."""
    setting, _, target = name.partition(".")
    if setting == "tier":
        return plan.layout.keys[target].tier if target in plan.layout.keys else DROPPED
    policy = policy_of(plan, target)
    return extends_on(policy) if setting == "extend_on" else getattr(policy, setting, policy)


def _with_what_fits(plan: Plan, wanted: Mapping[str, Any]) -> Plan:
    """It goes round again after any success, as one setting may fit only once another is back."""
    fuller = plan
    for name, value in wanted.items():
        if name not in fuller.settings:
            with suppress(InputError):
                fuller = fuller.but({name: value})
    return _with_what_fits(fuller, wanted) if len(fuller.settings) > len(plan.settings) else fuller


def _needs_host(plan: Plan, name: str) -> bool:
    """A compiled contract's plan is made from its run, which only tiers and TTLs leave as it is."""
    return plan.is_compiled and name.partition(".")[0] not in (*KEY_SETTINGS, *TTL_SETTINGS)


def _is_ttl(name: str) -> bool:
    return name.partition(".")[0] in ("ttl", *TTL_SETTINGS)


def _without_if_as_designed(plan: Plan, name: str) -> Plan:
    """A control that is back where it started is no longer a change.

    An assumed size that the user confirms, or a parameter set apart from its leader, stays set.
    """
    if parameter := type(plan.parameters).model_fields.get(name):
        is_default = getattr(plan.parameters, name) == parameter.default
        return plan.but({name: None}) if is_default else plan
    if name in plan.settings:
        with suppress(InputError):
            without = plan.but({name: None})
            is_same = _shown(without, name) == _shown(plan, name)
            if is_same and len(without.settings) == len(plan.settings) - 1:
                return without
    return plan


def _shown(plan: Plan, name: str) -> object:
    if "." in name:
        return value_of(plan, name)
    return controls(plan).get(name, plan.settings.get(name))
