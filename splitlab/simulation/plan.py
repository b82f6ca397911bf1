"""Everything that decides a run, resolved from one flat set of named settings."""

import gc
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from tqdm.auto import tqdm

from splitlab.errors import MOST_LISTED, InputError, choose, respelled, unknown
from splitlab.files import shipped_tomls
from splitlab.layout.design import Design
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Table, one_of
from splitlab.ledger.env import ASSUMED_CODE_RENT_FACTOR, ASSUMED_WASM_BYTES, Env
from splitlab.ledger.log import AccessLog
from splitlab.ledger.token import asset_code
from splitlab.ledger.trace import Trace
from splitlab.protocol.network import SETTINGS, Network, load_network
from splitlab.protocol.ttl import TIERS
from splitlab.simulation import models
from splitlab.simulation.model import Model
from splitlab.simulation.scenario import (
    MAX_CALLS,
    Contract,
    Moment,
    play,
    slider,
    too_many_calls,
)
from splitlab.simulation.settings import IN_LEDGERS, as_number, numeric_names, take
from splitlab.simulation.tuning import KEY_SETTINGS, TTL_SETTINGS, idle_settings, tuned
from splitlab.units import listed

PROGRESS_FROM_CALLS = 50_000
CLOSE_TIME = "ledger_target_close_time_milliseconds"


class Options(Table):
    """Settings that every contract has."""

    idle_days: float = slider(
        0, "Idle days after", "Days after the last call", least=0, most=36_500, slide_to=730, step=5
    )
    wasm_bytes: Annotated[int, Field(ge=1)] | None = None
    code_rent_bytes: Annotated[int, Field(ge=1, le=10**9)] | None = None
    asset: Annotated[str, Field(pattern="^[A-Za-z0-9]{1,12}$"), AfterValidator(asset_code)] = "USDC"
    auth: Annotated[Literal["source", "signed"], one_of("auth", ("source", "signed"))] = "source"
    token_kept_alive: bool = True


COMMON_SETTINGS = (
    *("variant", "scenario", "network"),
    *(*KEY_SETTINGS, *TTL_SETTINGS, *Options.model_fields, *SETTINGS),
)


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
        inherited: Collection[str] = (),
    ) -> None:
        """A setting that would do nothing is refused, or dropped if it is only `inherited`."""
        self.design, self.contract_for = design, contract_for
        variants = [value for name, value in settings.items() if name.lower() == "variant"]
        layout = design.layout(variants[-1] if variants else None)
        self.contract = contract = contract_for(layout)
        named = {_own_name(name, contract, layout): value for name, value in settings.items()}
        self.settings = {name: value for name, value in named.items() if value is not None}
        _read_numbers(self.settings, contract)

        rest = dict(self.settings)
        self.scenarios = {scenario.name: scenario for scenario in contract.scenarios}
        scenario = str(rest.pop("scenario", next(iter(self.scenarios))))
        self.scenario = choose("scenario", scenario, self.scenarios)
        for name, own in (("variant", layout.variant), ("scenario", self.scenario.name)):
            if name in self.settings:
                self.settings[name] = own
        rest.pop("variant", None)
        self.parameters = take(contract.parameters, rest)
        self.options = take(Options, rest)
        overrides = {name: rest.pop(name) for name in SETTINGS if name in rest}
        self.network = load_network(rest.pop("network", "mainnet"), **overrides)
        if contract.compiled:
            self.design, self.scenario, self.network = contract.compiled.prepare(self)
            self.scenarios, layout = {self.scenario.name: self.scenario}, self.design.layout()
            self.settings, rest = (
                {_own_name(name, contract, layout): value for name, value in each.items()}
                for each in (self.settings, rest)
            )
        self._tuning = dict(rest)
        self.layout = tuned(layout, rest)

        for name in rest:
            error = unknown("setting", name, self.setting_names())
            if names := list(contract.parameters.model_fields):
                error.args = (f"{error} This contract's own are {listed(names, MOST_LISTED)}.",)
            raise error
        for name, why in idle_settings(self.layout, self.settings, self.parameters.extends).items():
            if name not in inherited:
                raise InputError(why)
            del self.settings[name]
        if (calls := self.parameters.calls()) > MAX_CALLS:
            raise too_many_calls(calls)

    def __repr__(self) -> str:
        return f"<Plan: {self.command()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled by its inputs, since a workload's parameter class is made at run time."""
        return Plan, (self.design, self.contract_for, self.settings)

    def but(self, changes: Mapping[str, Any]) -> "Plan":
        """With some settings changed. `None` puts one back to its default."""
        inherited = self.settings.keys() - changes.keys()
        return Plan(self.design, self.contract_for, {**self.settings, **changes}, inherited)

    def tuned(self, layout: Layout) -> Layout:
        """Another layout, with those of this plan's tier and TTL settings that apply to it."""
        targets = {"", *layout.keys, *layout.policies, *TIERS}
        return tuned(
            layout, {n: to for n, to in self._tuning.items() if n.partition(".")[2] in targets}
        )

    @property
    def is_compiled(self) -> bool:
        return self.contract.compiled is not None

    @property
    def is_repeatable(self) -> bool:
        """Whether every play is the same. With a user's own Python, it may not be."""
        return self.contract_for is models.contract_for

    def setting_names(self) -> list[str]:
        targets = [*self.layout.policies, *self.layout.keys]
        return [
            *self.contract.parameters.model_fields,
            *("variant", "scenario", "network", *TTL_SETTINGS, *Options.model_fields, *SETTINGS),
            *(f"{setting}.{target}" for setting in TTL_SETTINGS for target in targets),
            *(f"{setting}.{key}" for setting in KEY_SETTINGS for key in self.layout.keys),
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
        if self.contract.compiled:
            return self.contract.compiled.deploy(self, None, expiry=expiry, limits=limits)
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
        self,
        ledgers: Sequence[int] | None = None,
        *,
        expiry: bool = True,
        limits: bool = True,
        poll: Callable[[], object] | None = None,
        keep_values: bool = False,
    ) -> Outcome:
        """Run the scenario, as planned or with each moment at the given ledger.

        `poll` is called after each moment, in place of a progress bar, and may raise to give up.
        A repeatable run keeps no values unless told to, and is played again if they are asked for.
        """
        if compiled := self.contract.compiled:
            model, ledgers = compiled.deploy(self, ledgers, expiry=expiry, limits=limits), None
        else:
            model = self.deploy(expiry=expiry, limits=limits)
        calls = self.parameters.calls()
        story = self.scenario.story(model, self.parameters)

        logging: AbstractContextManager[None] = nullcontext()
        if self.is_repeatable and not keep_values:
            again = partial(self._log_with_values, copy(ledgers), expiry, limits)
            logging = model.env.store.log.without_values(again)
        with no_cycle_collection(), logging:
            if poll:
                moments = play(model.env, story, ledgers, lambda _: poll())
            elif calls < PROGRESS_FROM_CALLS:
                moments = play(model.env, story, ledgers)
            else:
                with tqdm(
                    total=calls, unit="call", unit_scale=True, leave=False, disable=None
                ) as bar:
                    moments = play(model.env, story, ledgers, bar.update)
            model.env.advance(days=self.options.idle_days)
            return Outcome(model, model.env.trace(), moments)

    def trace(self) -> Trace:
        """Run as planned, and free the entries' final values if `Trace.access` can recall them."""
        trace = self.play().trace
        for entry in trace.entries if self.is_repeatable else ():
            entry.content = None
        return trace

    def _log_with_values(
        self, ledgers: Sequence[int] | None, expiry: bool, limits: bool
    ) -> AccessLog:
        again = self.play(ledgers, expiry=expiry, limits=limits, keep_values=True)
        return again.model.env.store.log


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """A run only adds objects, and scanning them again and again would double its time."""
    if was_enabled := gc.isenabled():  # if not, another thread may be about to turn it on
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _own_name(name: str, contract: Contract, layout: Layout) -> str:
    """A setting's name as the contract and the layout spell it."""
    setting, dot, target = name.partition(".")
    setting = respelled(setting, [*contract.parameters.model_fields, *COMMON_SETTINGS])
    if target and target not in layout.keys:
        target = respelled(target, {*layout.keys, *layout.policies, *TIERS})
    return setting + dot + target


def _read_numbers(settings: dict[str, Any], contract: Contract) -> None:
    """Turn typed numbers and durations into the numbers that they mean on this network."""
    close = {n: as_number(n, settings[n]) for n in settings.keys() & {CLOSE_TIME}}
    ledger_seconds = load_network(settings.get("network", "mainnet"), **close).ledger_seconds
    numeric = {*numeric_names(contract.parameters), *numeric_names(Options), *SETTINGS, *IN_LEDGERS}
    for name, given in settings.items():
        if name.partition(".")[0] in numeric:
            settings[name] = as_number(name, given, ledger_seconds)


def _spelled_out(network: Network) -> dict[str, Any]:
    """A network that has no file to name, as a built-in one and its differences."""
    base = load_network(network.name if network.name in shipped_tomls("networks") else "mainnet")
    changed = [name for name in SETTINGS if getattr(network, name) != getattr(base, name)]
    if changed and "fee_per_rent_1kb" in network.sources:  # or it would follow the curve
        changed.append("fee_per_rent_1kb")
    return {"network": base.name} | {name: getattr(network, name) for name in changed}
