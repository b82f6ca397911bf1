"""A scenario function as a contract: run once on the host, and then played on splitlab's ledger."""

import sys
import traceback
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from inspect import Parameter, getdoc, isfunction, signature
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, get_origin

from pydantic import create_model
from pydantic.fields import FieldInfo
from tqdm.auto import tqdm

from splitlab.engine.host import Host
from splitlab.engine.layout import names_of
from splitlab.engine.player import Names, Player
from splitlab.engine.recording import RecordedCall
from splitlab.errors import InputError
from splitlab.files import read_text
from splitlab.layout.design import FORMAT, Design
from splitlab.layout.layout import Layout
from splitlab.ledger.ledger import Ledger
from splitlab.protocol.limits import LIMITS
from splitlab.protocol.network import Network
from splitlab.simulation.model import Model
from splitlab.simulation.plan import COMMON_SETTINGS, Options, Plan, no_cycle_collection
from splitlab.simulation.scenario import (
    Contract,
    Moment,
    Parameters,
    Scenario,
    Story,
    Wait,
    play,
    slider,
)

DEFAULT_FUNCTION = "lifecycle"
MAX_SCRIPT_BYTES = 1_000_000
RECORDINGS_KEPT = 4
PROGRESS_AFTER_SECONDS = 3
SLIDER_REACH = 10  # times a parameter's default
LIMIT_ERRORS = {limit.setting for limit in LIMITS}


class Rules(NamedTuple):
    """Which of the network's rules a run on the host obeys."""

    expiry: bool
    limits: bool


ALL_RULES = Rules(expiry=True, limits=True)


class CallGroup(NamedTuple):
    """The calls that a scenario makes between one wait and the next."""

    ledger: int
    wait: Wait  # which says how far their timing may vary
    transactions: list[RecordedCall]


class Recorded(NamedTuple):
    """A finished run on the host."""

    network: Network
    groups: list[CallGroup]
    names: Names
    expected_errors: tuple[str, ...]
    met_a_limit: bool
    failed_by_expiry: bool  # some call would have succeeded, had a temporary entry lived

    @classmethod
    def of(cls, host: Host, moments: list[Moment], description: str = "") -> "Recorded":
        recording = host.state.recording
        if not recording.labels:
            raise InputError("the scenario deploys no contract; start with host.deploy(...)")
        if host.network.ledger_seconds < 1:
            raise InputError("a compiled contract's run needs ledgers of a second or more")
        return cls(
            host.network,
            _call_groups(host, moments),
            names_of(recording, host.env, description),
            tuple(recording.expected_errors),
            any(each.error in LIMIT_ERRORS for each in recording.transactions),
            any(each.error and each.on_host.without_expiry for each in recording.transactions),
        )


def _call_groups(host: Host, moments: list[Moment]) -> list[CallGroup]:
    def wait(passed: list[Moment]) -> Wait:
        slack = passed[-1].wait.slack if passed else 0
        return Wait(0, slack, any(each.wait.open for each in passed))

    groups, moment = [CallGroup(host.env.start_ledger, Wait(0), [])], 0
    for each in host.state.recording.transactions:
        if (each.ledger, each.moment) != (groups[-1].ledger, moment):
            groups.append(CallGroup(each.ledger, wait(moments[moment + 1 : each.moment + 1]), []))
            moment = each.moment
        groups[-1].transactions.append(each)
    if host.ledger > groups[-1].ledger:
        groups.append(CallGroup(host.ledger, wait(moments[moment + 1 :]), []))
    return groups


class Retimed(Ledger):
    """A clock that keeps a scenario's calls in their planned order, but at other times.

    When the clock reaches a `planned` ledger, the host moves to the `actual` one beside it.
    """

    def __init__(self, host: Host, planned: Sequence[int], actual: Sequence[int]) -> None:
        super().__init__(host.network)
        self._env, self._planned, self._actual = host.env, planned, actual

    def advance(self, *, ledgers: int = 0, days: float = 0, seconds: int = 0) -> None:
        super().advance(ledgers=ledgers, days=days, seconds=seconds)
        latest = bisect_right(self._planned, self.ledger) - 1
        self._env.advance(ledgers=max(int(self._actual[latest]) - self._env.ledger, 0))


class Replay(Model):
    """In a model's place: a ledger on which a recording is played."""

    env: Any

    def __init__(self, player: Player, recorded: Recorded) -> None:
        self.env, self.recorded = player, recorded

    def story(self) -> Story:
        """The calls at their own ledgers, each after the wait that the scenario gave it."""
        player, seconds = self.env, 0
        for number, group in enumerate(self.recorded.groups):
            earlier, seconds = seconds, player.network.seconds(group.ledger - player.start_ledger)
            if number:
                yield group.wait._replace(seconds=seconds - earlier)
            for transaction in group.transactions:
                player.play(transaction)
                if player.stopped:
                    return


class Compiled(ABC):
    """What a `Plan` needs of a compiled contract, whose layout is known only once it has run."""

    def __init__(
        self, name: str, description: str, source: str, parameters: type[Parameters]
    ) -> None:
        def story(replay: Replay, parameters: Parameters) -> Story:
            return replay.story()

        story.__name__, story.__doc__ = name, description
        self.name, self.description, self.source = name, description, source
        self._contract = Contract(Replay, parameters, [Scenario(story)], compiled=self)

    def __call__(self, layout: object) -> Contract:
        """It stands in for a plan's `contract_for`, and can be pickled with the plan."""
        return self._contract

    def plan(self, settings: dict[str, Any]) -> Plan:
        unknown_keys = Design({"format": FORMAT, "name": self.name, "keys": {}}, self.source)
        return Plan(unknown_keys, self, settings)

    @abstractmethod
    def recorded(
        self, plan: Plan, ledgers: Sequence[int] | None = None, rules: Rules = ALL_RULES
    ) -> Recorded:
        """Its run on the host: as planned, or with each group of calls at the given ledger."""

    def prepare(self, plan: Plan) -> tuple[Design, Scenario, Network]:
        for name in Options.model_fields.keys() & plan.settings.keys() - {"idle_days"}:
            raise InputError(f"{name} is a setting of a model; a compiled contract has its own")
        recorded = self.recorded(plan)
        design = Design.of(recorded.names.layout)
        design.source = self.source
        scenario = replace(plan.scenario, expected_errors=recorded.expected_errors)
        return design, scenario, recorded.network

    def deploy(
        self, plan: Plan, ledgers: Sequence[int] | None, *, expiry: bool, limits: bool
    ) -> Model:
        planned = self.recorded(plan)
        # A rule that failed no call can be turned off in the replay alone, which is much quicker.
        rules = Rules(expiry or not planned.failed_by_expiry, limits or not planned.met_a_limit)
        recorded = self.recorded(plan, ledgers, rules)
        names, layout = recorded.names, plan.layout
        if recorded is not planned:  # its calls may have used other keys as well
            layout = _with_keys_of(plan.tuned(names.layout), layout)
            names = names._replace(layout=_with_keys_of(names.layout, planned.names.layout))
        return Replay(Player(plan.network, names, layout, expiry=expiry, limits=limits), recorded)


def _with_keys_of(layout: Layout, other: Layout) -> Layout:
    """Where both have a key or a policy, the other's stands."""
    keys, policies = {**layout.keys, **other.keys}, {**layout.policies, **other.policies}
    return replace(other, keys=keys, policies=policies)


class ByHand(Compiled):
    """The calls that have been made on a `Host` so far."""

    def __init__(self, host: Host) -> None:
        self._recorded = Recorded.of(host, [])
        super().__init__("scripted", "", "<host>", Parameters)

    def recorded(
        self, plan: Plan, ledgers: Sequence[int] | None = None, rules: Rules = ALL_RULES
    ) -> Recorded:
        if plan.network != self._recorded.network or not rules.expiry:
            raise InputError(
                "calls made by hand cannot be run on another network, or without the expiry"
                " that failed one; make them in a scenario function, which takes the host"
            )
        return self._recorded


class Script(Compiled):
    """A function whose first parameter is the host, and whose others become settings."""

    def __init__(self, function: Callable[..., Any], file: str | None = None) -> None:
        if not isfunction(function) or not signature(function).parameters:
            raise InputError(f"a scenario is a function that takes the host, not {function!r:.60}")
        self._function, self._file = function, file
        self._run = lru_cache(RECORDINGS_KEPT)(self._run_on_host)
        name = function.__name__
        super().__init__(name, getdoc(function) or "", file or f"<{name}>", _parameters(function))

    def __reduce__(self) -> tuple[Any, ...]:
        return (load_script, (self._file,)) if self._file else (Script, (self._function,))

    def recorded(
        self, plan: Plan, ledgers: Sequence[int] | None = None, rules: Rules = ALL_RULES
    ) -> Recorded:
        conditions = _Conditions(plan.parameters, plan.network)
        if ledgers is None:
            return self._run(conditions, rules)
        planned = [group.ledger for group in self._run(conditions, ALL_RULES).groups]
        try:
            return self._run_on_host(conditions, rules, (planned, ledgers))
        except InputError as error:
            raise InputError(
                f"with its calls at other times that its waits allow, {error}"
            ) from error

    def _run_on_host(
        self,
        conditions: "_Conditions",
        rules: Rules,
        timing: tuple[Sequence[int], Sequence[int]] | None = None,
    ) -> Recorded:
        host = Host(conditions.network, limits=rules.limits)
        host.env.store.expiry = rules.expiry
        if timing:
            host.clock = Retimed(host, *timing)
        host.folder = Path(self._function.__code__.co_filename).parent
        # Nothing says how many calls it will make, so a long run only counts them.
        is_hidden = True if timing else None  # `None` shows it on a terminal or in a notebook
        bar = tqdm(unit=" calls", delay=PROGRESS_AFTER_SECONDS, leave=False, disable=is_hidden)
        host.after_a_call = bar.update
        with bar, _blaming(self._function.__code__.co_filename), no_cycle_collection():
            moments = play(host.clock, self._story(host, dict(conditions.parameters)))
        return Recorded.of(host, moments, self.description)

    def _story(self, host: Host, parameters: dict[str, Any]) -> Story:
        story = self._function(host, **parameters)
        yield from story if isinstance(story, Iterator) else ()


@dataclass(frozen=True)
class _Conditions:
    """What decides a run on the host. A tier or TTL setting does not, so it needs no new one."""

    parameters: Parameters
    network: Network

    def __hash__(self) -> int:
        return hash(repr(self.parameters))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Conditions) and self._facts() == other._facts()

    def _facts(self) -> tuple[Any, ...]:
        # The host runs its own protocol whatever the network's is.
        return self.parameters, self.network.model_dump(exclude={"protocol_version", "sources"})


def load_script(file: str | Path) -> Script:
    """Run a Python file, and take its `lifecycle`, or else its one function that takes `host`."""
    path = Path(file)
    source, module = read_text(path, max_bytes=MAX_SCRIPT_BYTES), ModuleType("splitlab_scenario")
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.insert(0, str(path.parent))  # as for any script, so that it can import its neighbours
    try:
        with _blaming(str(path)):
            exec(compile(source, path, "exec"), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    scenarios = {
        name: each
        for name, each in vars(module).items()
        if isfunction(each) and each.__module__ == module.__name__
        if name == DEFAULT_FUNCTION or list(signature(each).parameters)[:1] == ["host"]
    }
    if DEFAULT_FUNCTION not in scenarios and len(scenarios) != 1:
        raise InputError(f"{path}: it needs a function `def {DEFAULT_FUNCTION}(host, ...)`")
    return Script(scenarios.get(DEFAULT_FUNCTION) or next(iter(scenarios.values())), str(file))


@contextmanager
def _blaming(file: str) -> Iterator[None]:
    """Whatever goes wrong in the user's code is bad input, at its line of that file."""
    try:
        yield
    except (Exception, SystemExit) as error:  # or `sys.exit(0)` would pass a check
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f"{Path(file).name}, line {lines[-1]}" if lines else Path(file).name
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{place}: {kind}{error}") from error


def _parameters(function: Callable[..., Any]) -> type[Parameters]:
    fields: dict[str, Any] = {}
    with _blaming(function.__code__.co_filename):
        _, *parameters = signature(function, eval_str=True).parameters.values()
    for each in parameters:
        name, default = each.name, each.default
        if default is Parameter.empty:
            raise InputError(f"{function.__name__}: give its parameter {name} a default")
        if name in COMMON_SETTINGS or name.startswith("_") or hasattr(Parameters, name):
            raise InputError(f"{function.__name__}: splitlab uses the name {name}; choose another")
        value = default.default if isinstance(default, FieldInfo) else default
        type_ = each.annotation if each.annotation is not Parameter.empty else type(value)
        if type_ in (int, float) and isinstance(default, int | float):
            default = _slider(name, default, is_whole=type_ is int)
        fields[name] = (
            type_ if type_ in (int, float, bool, str) or get_origin(type_) else Any,
            default,
        )
    return create_model(function.__name__, __base__=Parameters, **fields)


def _slider(name: str, default: float, *, is_whole: bool) -> Any:
    reach = max(abs(default), 1) * SLIDER_REACH
    return slider(
        default,
        name.replace("_", " ").capitalize(),
        least=-reach if default < 0 else 0,
        most=2**127,
        slide_to=reach,
        step=1 if is_whole else reach / 100,
    )
