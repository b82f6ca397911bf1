"""Everything that decides a run, resolved from one flat set of named settings."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError
from tqdm.std import tqdm

from splitlab.errors import InputError, choose, invalid, unknown
from splitlab.files import shipped_tomls
from splitlab.layout.design import Design
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Ledgers, Policy, Table, Trigger, one_of
from splitlab.ledger.env import ASSUMED_CODE_RENT_FACTOR, ASSUMED_WASM_BYTES, Env
from splitlab.ledger.trace import Trace
from splitlab.protocol.network import SETTINGS, Network, load_network
from splitlab.simulation.garbage import no_cycle_collection
from splitlab.simulation.model import Model
from splitlab.simulation.scenario import (
    MAX_CALLS,
    Contract,
    Moment,
    play,
    slider,
    too_many_calls,
)

T = TypeVar("T", bound=BaseModel)

PROGRESS_FROM_CALLS = 50_000
TTL_SETTINGS = ("threshold", "extend_to", "extend_on")
EXTEND_ON: dict[str, tuple[Trigger, ...]] = {
    "never": (),
    "create": ("create",),
    "write": ("write",),
    "access": ("read", "write"),
}
# For a tier or key that is told to extend, where the layout gives it no figures: 7 and 30 days.
ASSUMED_POLICY = Policy(threshold=120_960, extend_to=518_400, on=())


class Options(Table):
    """Settings that every contract has."""

    idle_days: float = slider(
        0, "Idle days after", "Days after the last call", least=0, most=36_500, slide_to=730, step=5
    )
    wasm_bytes: Annotated[int, Field(ge=1)] | None = None
    code_rent_bytes: Annotated[int, Field(ge=1, le=10**9)] | None = None
    asset: Annotated[str, Field(pattern="^[A-Za-z0-9]{1,12}$")] = "USDC"
    auth: Annotated[Literal["source", "signed"], one_of("auth", ("source", "signed"))] = "source"
    token_kept_alive: bool = True


class _PolicyChange(Table):
    threshold: Ledgers | None = None
    extend_to: Ledgers | None = None
    extend_on: Annotated[str, one_of("extend_on", EXTEND_ON)] | None = None


@dataclass(frozen=True)
class Outcome:
    model: Model
    trace: Trace
    moments: list[Moment]


class Plan:
    """A design, the contract that runs on it, and settings. docs/settings.md lists them."""

    def __init__(
        self,
        design: Design,
        contract_for: Callable[[Layout], Contract],
        settings: Mapping[str, Any],
    ) -> None:
        self.design, self.contract_for = design, contract_for
        self.settings = {name: value for name, value in settings.items() if value is not None}
        rest = dict(self.settings)
        layout = design.layout(rest.pop("variant", None))
        self.contract = contract_for(layout)
        self.scenarios = {scenario.name: scenario for scenario in self.contract.scenarios}
        scenario = str(rest.pop("scenario", next(iter(self.scenarios))))
        self.scenario = choose("scenario", scenario, self.scenarios)
        self.parameters = take(self.contract.parameters, rest)
        self.options = take(Options, rest)
        overrides = {name: rest.pop(name) for name in SETTINGS if name in rest}
        self.network = load_network(rest.pop("network", "mainnet"), **overrides)
        self.layout = _with_policies(_with_tiers(layout, rest), rest)
        for name in rest:
            raise unknown("setting", name, self.setting_names())
        if (calls := self.parameters.calls()) > MAX_CALLS:
            raise too_many_calls(calls)

    def __repr__(self) -> str:
        return f"<Plan: {self.command()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled by its inputs, since a workload's parameter class is made at run time."""
        return Plan, (self.design, self.contract_for, self.settings)

    def but(self, changes: Mapping[str, Any]) -> "Plan":
        """With some settings changed. `None` puts one back to its default."""
        return Plan(self.design, self.contract_for, {**self.settings, **changes})

    def setting_names(self) -> list[str]:
        targets = [*self.layout.policies, *self.layout.keys]
        return [
            *self.contract.parameters.model_fields,
            *("variant", "scenario", "network", *TTL_SETTINGS, *Options.model_fields, *SETTINGS),
            *(f"{setting}.{target}" for setting in TTL_SETTINGS for target in targets),
            *(f"tier.{key}" for key in self.layout.keys),
        ]

    @property
    def plain_settings(self) -> dict[str, Any]:
        """The settings as someone could type them."""
        is_object = isinstance(self.settings.get("network"), Network)
        return self.settings | (_spelled_out(self.network) if is_object else {})

    def command(self, verb: str = "run") -> str:
        """The command line that repeats this plan."""
        words = ["splitlab", verb, self.design.source]
        for name, value in self.plain_settings.items():
            is_flag = name in ("variant", "network")
            words += [f"--{name}", str(value)] if is_flag else ["--set", f"{name}={value}"]
        return shlex.join(words)

    @property
    def wasm_bytes(self) -> int:
        code = self.layout.file.code
        return self.options.wasm_bytes or (code.wasm_bytes if code else ASSUMED_WASM_BYTES)

    @property
    def code_rent_bytes(self) -> int | None:
        """The code's rent size, if it is known rather than assumed."""
        code = None if self.options.wasm_bytes else self.layout.file.code
        return self.options.code_rent_bytes or (code.rent_bytes if code else None)

    def deploy(self, *, expiry: bool = True, limits: bool = True) -> Model:
        env = Env(
            self.network,
            layout=self.layout,
            wasm_bytes=self.wasm_bytes,
            code_rent_bytes=self.code_rent_bytes or self.wasm_bytes * ASSUMED_CODE_RENT_FACTOR,
            asset=self.options.asset,
            token_kept_alive=self.options.token_kept_alive,
            signed=self.options.auth == "signed",
            expiry=expiry,
            limits=limits,
        )
        return self.contract.model(env)

    def play(
        self, ledgers: Sequence[int] | None = None, *, expiry: bool = True, limits: bool = True
    ) -> Outcome:
        """Run the scenario, as planned or with each moment at the given ledger."""
        model, calls = self.deploy(expiry=expiry, limits=limits), self.parameters.calls()
        story = self.scenario.story(model, self.parameters)
        with no_cycle_collection():
            if calls < PROGRESS_FROM_CALLS:
                moments = play(model.env, story, ledgers)
            else:
                with tqdm(total=calls, unit="call", unit_scale=True, leave=False) as bar:
                    moments = play(model.env, story, ledgers, bar.update)
            model.env.advance(days=self.options.idle_days)
            return Outcome(model, model.env.trace(), moments)


def take(table: type[T], settings: dict[str, Any]) -> T:
    """Remove a table's own names from the settings, and validate those that are not `None`."""
    own = {name: settings.pop(name, None) for name in table.model_fields}
    given = {name: value for name, value in own.items() if value is not None}
    try:
        return table.model_validate(given)
    except ValidationError as error:
        raise invalid(error) from None


def _spelled_out(network: Network) -> dict[str, Any]:
    """A network that has no file to name, as a built-in one and its differences."""
    base = load_network(network.name if network.name in shipped_tomls("networks") else "mainnet")
    changed = [name for name in SETTINGS if getattr(network, name) != getattr(base, name)]
    if changed and "fee_per_rent_1kb" in network.sources:  # or it would follow the curve
        changed.append("fee_per_rent_1kb")
    return {"network": base.name} | {name: getattr(network, name) for name in changed}


def _with_tiers(layout: Layout, settings: dict[str, Any]) -> Layout:
    """Take the `tier.KEY` settings."""
    names = [name for name in settings if name.startswith("tier.")]
    tiers = {name.removeprefix("tier."): str(settings.pop(name)).lower() for name in names}
    return layout.moved(tiers) if tiers else layout


def _with_policies(layout: Layout, settings: dict[str, Any]) -> Layout:
    """Take the TTL settings: bare for every policy, then `.POLICY`, then `.KEY`."""
    changes: dict[str, dict[str, Any]] = {}
    for name in [name for name in settings if name.partition(".")[0] in TTL_SETTINGS]:
        setting, _, target = name.partition(".")
        changes.setdefault(target, {})[setting] = settings.pop(name)
    if not changes:
        return layout
    policies = dict.fromkeys(("instance", "persistent", "temporary"), ASSUMED_POLICY)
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
