"""The controls that a plan calls for, as data, so that a new contract needs no dashboard code."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import ceil
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from splitlab.errors import InputError
from splitlab.files import shipped_tomls
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Policy
from splitlab.ledger.env import ASSUMED_CODE_RENT_FACTOR
from splitlab.simulation.plan import Plan
from splitlab.simulation.tuning import EXTEND_ON
from splitlab.units import DAY, counted, days

Section = Literal["story", "workload", "ttl", "more", "code"]
MAIN_PARAMETERS, MAIN_POLICIES = 6, 4  # the rest are folded away
TTL_HINTS = {
    "threshold": "An extension acts only when this many ledgers or fewer are left",
    "extend_to": "How many ledgers an extension leaves",
}


class Slide(NamedTuple):
    """The range that a slider starts with."""

    least: float
    most: float
    step: float


class Control(NamedTuple):
    """One setting, with the value that it has in a plan. Without `choices` it is typed."""

    name: str
    title: str
    value: Any
    section: Section
    hint: str = ""
    note: str = ""  # shown beside the value
    choices: tuple[Any, ...] = ()
    slide: Slide | None = None


def controls(plan: Plan) -> dict[str, Control]:
    options = {control.name: control for control in _fields(plan.options, "more")}
    found = [
        *_story(plan),
        *_workload(plan),
        *_policies(plan),
        options["idle_days"],
        _network(plan),
        *(() if plan.is_compiled else _code(plan)),
    ]
    return {control.name: control for control in found}


def policy_of(plan: Plan, target: str) -> Policy | None:
    """A policy by its name, or the one that a key follows."""
    key = plan.layout.keys.get(target)
    return plan.layout.policies.get((key.ttl or key.tier) if key else target)


def ttls_of(plan: Plan, target: str) -> dict[str, int]:
    """The `threshold` and `extend_to` of a policy or a key, if any extension would use them."""
    policy, keys = policy_of(plan, target), plan.layout.keys.values()
    users = (key.name for key in keys if target in (key.name, key.ttl or key.tier))
    if policy and (policy.extends or any(map(plan.parameters.extends, users))):
        return {setting: getattr(policy, setting) for setting in TTL_HINTS}
    return {}


def extends_on(policy: Policy | None) -> str:
    """When a policy extends, as the `extend_on` setting would say it where that has a word."""
    if policy is None or not policy.extends:
        return "never"
    if policy.on == ("call",):
        return "access"
    words = [word for word, on in EXTEND_ON.items() if set(on) == set(policy.on)]
    if words and not policy.calls:
        return words[0]
    return " and ".join([*policy.on, *[counted(len(policy.calls), "call")] * bool(policy.calls)])


def extend_on_choices(plan: Plan, target: str) -> tuple[str, ...]:
    """The setting's own words, and whatever else the policy or key does while that is unset."""
    policy = policy_of(plan, target)
    if f"extend_on.{target}" in plan.settings:
        with suppress(InputError):
            policy = policy_of(plan.but({f"extend_on.{target}": None}), target)
    return tuple(dict.fromkeys([*EXTEND_ON, extends_on(policy)]))


def policies_in_use(layout: Layout) -> list[str]:
    """Those that extend something come first, and among them those that govern the most keys."""
    users = Counter(key.ttl or key.tier for key in layout.keys.values() if key.tier != "instance")
    names = [name for name, _ in users.most_common() if name != "never"]
    in_use = dict.fromkeys([*names[:1], "instance", *names[1:]])
    return sorted(in_use, key=lambda name: extends_on(layout.policies.get(name)) == "never")


def _story(plan: Plan) -> Iterator[Control]:
    if len(variants := plan.design.variants) > 1:
        hint = plan.layout.file.description
        yield Control("variant", "Variant", plan.layout.variant, "story", hint, choices=variants)
    if len(scenarios := tuple(plan.scenarios)) > 1:
        name, hint = plan.scenario.name, plan.scenario.description
        yield Control("scenario", "Scenario", name, "story", hint, choices=scenarios)


def _workload(plan: Plan) -> Iterator[Control]:
    for place, control in enumerate(_fields(plan.parameters, "workload")):
        yield control if place < MAIN_PARAMETERS else control._replace(section="more")


def _fields(values: BaseModel, section: Section) -> Iterator[Control]:
    """A control for each slider, flag and choice among the fields."""
    for name, field in type(values).model_fields.items():
        title, extras = field.title or name.replace("_", " ").capitalize(), _extras(field)
        control = Control(name, title, getattr(values, name), section, field.description or "")
        if control.value is None and (leader := extras.get("follows")):
            control = control._replace(value=getattr(values, leader), note=f"as {leader}")
        if bounds := extras.get("slider"):
            yield control._replace(slide=Slide(*bounds))
        elif field.annotation is bool:
            yield control._replace(choices=(True, False))
        elif get_origin(field.annotation) is Literal:
            yield control._replace(choices=get_args(field.annotation))


def _extras(field: FieldInfo) -> Mapping[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def _policies(plan: Plan) -> Iterator[Control]:
    network = plan.network
    day = network.ledgers(DAY)
    slide = Slide(0, network.max_entry_ttl - 1, day * ceil(network.max_entry_ttl / day / 400))
    for place, name in enumerate(policies_in_use(plan.layout)):
        policy = plan.layout.policies.get(name)
        section: Section = "ttl" if place < MAIN_POLICIES else "more"
        title = name if name in plan.layout.keys else name[0].upper() + name[1:]
        hint = "When the contract calls extend_ttl"
        when = Control(f"extend_on.{name}", title, extends_on(policy), section, hint)
        yield when._replace(note="extends on", choices=extend_on_choices(plan, name))
        for setting, ledgers in ttls_of(plan, name).items():
            control = Control(f"{setting}.{name}", setting, ledgers, section, slide=slide)
            hint = f"{TTL_HINTS[setting]}. Type ledgers, or days as 30d"
            yield control._replace(hint=hint, note=days(network.days(ledgers)))


def _network(plan: Plan) -> Control:
    given = str(plan.plain_settings.get("network", plan.network.name))
    choices = tuple(dict.fromkeys([*shipped_tomls("networks"), given]))
    return Control("network", "Network", given, "more", str(plan.network), choices=choices)


def _code(plan: Plan) -> Iterator[Control]:
    is_known = plan.options.wasm_bytes or plan.layout.file.code
    slide = Slide(1_000, plan.network.contract_max_size_bytes, 1_000)
    wasm = Control("wasm_bytes", "Wasm bytes", plan.wasm_bytes, "code", "The size of the Wasm file")
    yield wasm._replace(note="" if is_known else "assumed", slide=slide)
    size = plan.code_rent_bytes or ASSUMED_CODE_RENT_FACTOR * plan.wasm_bytes
    hint = "The code pays rent on its parsed module too. sl.read_wasm measures both sizes"
    note = "" if plan.code_rent_bytes else "assumed"
    yield Control("code_rent_bytes", "Pays rent on", size, "code", hint, note)
