"""The rules for where a key may live. They rest on what is known or stated, never on a guess."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from math import ceil
from typing import Any, Literal, NamedTuple

import numpy as np

from splitlab.analysis.run import Run
from splitlab.analysis.spans import Spans
from splitlab.decisions.advice.confirm import failed_calls
from splitlab.decisions.advice.edits import INSTANCE, Cause, Edit, Identity, policy_of
from splitlab.decisions.advice.measures import is_costly
from splitlab.decisions.replay.recording import run_in_full
from splitlab.decisions.risk.result import Risk
from splitlab.errors import Trap
from splitlab.layout.key_index import KeyIndex
from splitlab.layout.layout import DROPPED, Key
from splitlab.layout.schema import Policy
from splitlab.layout.types import is_choice, is_open_ended, parts
from splitlab.ledger.records import CREATE, WRITE, Extension
from splitlab.ledger.trace import Trace
from splitlab.protocol import ttl
from splitlab.protocol.network import FASTEST_CLOSE, Network
from splitlab.simulation.workload.parameters import WorkloadParameters

LEAST_RISES = 3  # a value that reaches a new size fewer times than this is not growing


class Obstacle(NamedTuple):
    """Why a fault cannot be removed by changing a tier."""

    kind: Literal["same key", "long key", "guessed growth"]
    others: tuple[str, ...] = ()


class TierRules:
    """`current` is the design as it stands, with a recording of each sampled scenario."""

    def __init__(self, current: Risk, poll: Callable[[], object]) -> None:
        self.current, self._plan, self._poll = current, current.plan, poll
        self._layout, self._network = current.plan.layout, current.plan.network
        self._traces = [recording.trace for recording, _ in current.parts]
        self._is_stated = not current.plan.parameters.is_guessed()
        self._is_required: dict[str, bool] = {}
        self.rewritten = set().union(*map(_rewritten, self._traces))
        self._rising = set().union(*map(_rising, self._traces))
        keys = self._layout.keys.values()
        # By name, the other families that would be the same entry if they were in the same tier.
        index = KeyIndex(keys)
        self._same_key = {k.name: [o for o in index.overlapping(k) if o is not k] for k in keys}
        self.faults = {key.name: cause for key in keys if (cause := self._fault(key))}
        self.obstacles = {
            name: obstacle
            for name, cause in self.faults.items()
            if (obstacle := self._obstacle(self._layout.keys[name], cause))
        }
        # For the instance and each key, the edits to try, best first.
        self._candidates = {INSTANCE: list(self._without_trap(INSTANCE))} | {
            key.name: [*self._edits(key), *self._without_trap(key.name)] for key in keys
        }

    def best_edits(self, withdrawn: Container[Identity]) -> dict[str, Edit]:
        """By name, the first edit that has not been withdrawn, and the drops that it needs."""
        best = {}
        for name, candidates in self._candidates.items():
            if edit := next((each for each in candidates if each.identity not in withdrawn), None):
                best[name] = edit
        dropped = [name for edit in best.values() for name in edit.drops]
        return best | {n: Edit(n, "mirror", DROPPED, comes_with_another=True) for n in dropped}

    def loses_what_is_required(self, edit: Edit) -> bool:
        """Whether it lets an entry expire that some call, in any scenario, cannot do without.

        A model's code cannot be read, so every scenario is run with the key expiring as soon as
        it is written. That is slow, so it waits until the edit is otherwise worth making.
        """
        if edit.moves_to != "temporary" or isinstance(self._plan.parameters, WorkloadParameters):
            return False
        if edit.name not in self._is_required:
            scenarios = self._plan.scenarios
            self._is_required[edit.name] = any(self._fails(each, edit.name) for each in scenarios)
        return self._is_required[edit.name]

    def _fails(self, scenario: str, name: str) -> bool:
        intact = {"scenario": scenario, "min_temporary_ttl": 1}
        fleeting = intact | {f"tier.{name}": "temporary", f"extend_on.{name}": "never"}
        try:
            failed = failed_calls(self._run(fleeting).trace).keys()
        except (TypeError, AttributeError):  # it used the `None` that it read, as `unwrap` would
            return True
        return bool(failed and failed - failed_calls(self._run(intact).trace).keys())

    def _run(self, settings: dict[str, Any]) -> Run:
        return run_in_full(self._plan.but(settings), None, self._poll)

    def _fault(self, key: Key) -> Cause | None:
        if key.tier == "instance" and not all(is_choice(a.type) for a in key.shape.arguments):
            return "per item"
        if key.tier == "instance" and key.name in self._rising:
            return "grows" if any(map(is_open_ended, parts(key.type))) else None
        if key.tier == "temporary" and _need_is_stated(key) and not is_cache(key):
            return "lost" if self._may_expire_early(key) or self._fails_calls(key) else None
        return None

    def _obstacle(self, key: Key, cause: Cause) -> Obstacle | None:
        if cause == "grows" and not self._is_stated:
            return Obstacle("guessed growth")
        # The limit on a ledger key's size does not apply to a key within the instance.
        arguments = (part for argument in key.shape.arguments for part in parts(argument.type))
        if key.tier == "instance" and any(map(is_open_ended, arguments)):
            return Obstacle("long key")
        others = self._same_key[key.name]
        if others and not (_are_mirrors([key], others) or _are_mirrors(others, [key])):
            return Obstacle("same key", tuple(other.name for other in others))
        return None

    def _edits(self, key: Key) -> Iterator[Edit]:
        name, cause = key.name, self.faults.get(key.name)
        if not cause:
            is_candidate = key.tier == "persistent" and is_costly(name, self.current)
            if is_candidate and self._may_lapse(key):
                yield self._to_temporary(key, "saving")
            return
        if cause == "lost" and (longer := self._extended_to_need(key)):
            yield longer
        if name in self.obstacles:
            return
        if _are_mirrors([key], others := self._same_key[key.name]):
            yield Edit(name, "mirror", DROPPED)
            return
        if key.tier == "instance" and self._may_lapse(key):
            yield self._to_temporary(key, cause)
        yield Edit(name, cause, "persistent", "access", drops=tuple(each.name for each in others))

    def _without_trap(self, name: str) -> Iterator[Edit]:
        """The nearest policy that the host accepts, if the layout's own always traps."""
        key, policy = self._layout.keys.get(name), policy_of(self._layout, name)
        if not policy or (key and "ttl" in key.guessed):
            return
        is_temporary = bool(key and key.tier == "temporary")
        try:
            ttl.check_extension(self._network, 0, is_temporary, policy.threshold, policy.extend_to)
        except Trap:
            extend_to = min(policy.extend_to, ttl.max_live_until(self._network, 0))
            yield Edit(name, "traps", policy=Extension(min(policy.threshold, extend_to), extend_to))

    def _may_expire_early(self, key: Key) -> bool:
        needed = ledgers_needed(key, self._network)
        policy, rewritten = self._layout.policy(key), key.name in self.rewritten
        return needed is None or _assured_ttl(self._network, policy, rewritten) < needed

    def _fails_calls(self, key: Key) -> bool:
        """Whether its expiry fails a call even when everyone is on time."""
        is_at_risk = self.current.share("lost", key.name) > 0
        return self._is_stated and is_at_risk and key.name in self._failing_keys

    @cached_property
    def _failing_keys(self) -> set[str]:
        runs = (self._run({"scenario": each.plan.scenario.name}) for each, _ in self.current.parts)
        return {name for run in runs for name in keys_that_fail_calls(run.spans)}

    def _extended_to_need(self, key: Key) -> Edit | None:
        """A temporary key keeps its expiry, and each extension that it has, if a TTL can do."""
        needed, policy = ledgers_needed(key, self._network), self._layout.policy(key)
        if needed is None or "ttl" in key.guessed or not self._may_expire_early(key):
            return None
        extend_on = "access" if policy and (policy.calls or "read" in policy.on) else "write"
        extend_to = max(needed, policy.extend_to if policy else 0)
        extend_to = min(extend_to, ttl.max_live_until(self._network, 0))
        return Edit(key.name, "lost", None, extend_on, Extension(needed, extend_to))

    def _may_lapse(self, key: Key) -> bool:
        return (
            self._is_stated
            and not key.ttl_is_deadline
            and (is_cache(key) or (_need_is_stated(key) and key.name not in self._with_money))
            and ledgers_needed(key, self._network) is not None
            and not self._same_key[key.name]
            and key.name not in self._needed_by_a_call
        )

    @cached_property
    def _needed_by_a_call(self) -> set[str]:
        """The keys that a workload's calls say they need, whether or not they are ever made."""
        if not isinstance(parameters := self._plan.parameters, WorkloadParameters):
            return set()
        steps = (step for use in parameters.workload.uses.values() for step in use.steps)
        return {step.key.name for step in steps if step.verb == "needs"}

    @cached_property
    def _with_money(self) -> set[str]:
        """The keys that a call touches as it moves tokens, and so may stand for someone's claim."""
        names = set()
        for trace in self._traces:
            paying = trace.call[trace.of_kind("token", "classic") & (trace.ops & WRITE > 0)]
            touched = np.unique(trace.family[np.isin(trace.call, paying)])
            names |= {trace.families[id].name for id in touched}
        return names

    def _to_temporary(self, key: Key, cause: Cause) -> Edit:
        if is_cache(key):
            return Edit(key.name, cause, "temporary", "write")
        if needed := ledgers_needed(key, self._network):
            return Edit(key.name, cause, "temporary", "write", Extension(needed, needed))
        return Edit(key.name, cause, "temporary", "never")


def is_cache(key: Key) -> bool:
    return key.role == "cache" and "role" not in key.guessed


def ledgers_needed(key: Key, network: Network) -> int | None:
    """The TTL that outlasts a key's need even if ledgers close faster; `None` if no TTL does."""
    if is_cache(key):
        return 0
    ledgers = key.needed.ledgers
    if key.needed.seconds is not None:
        ledgers = ceil(network.ledgers(key.needed.seconds) / FASTEST_CLOSE)
    return ledgers if ledgers is not None and ledgers < network.max_entry_ttl else None


def keys_that_fail_calls(spans: Spans) -> set[str]:
    """The temporary keys whose expiry makes a call fail."""
    return {spans.trace.families[spans.family[span]].name for span in spans.failures.values()}


def _need_is_stated(key: Key) -> bool:
    """If not, or if its TTL is a deadline, a temporary key's expiry may be its whole point."""
    return "needed" not in key.guessed and not key.ttl_is_deadline


def _are_mirrors(copies: list[Key], originals: list[Key]) -> bool:
    """Whether dropping the copies leaves one family at their key."""
    return len(originals) == 1 and not is_cache(originals[0]) and all(map(is_cache, copies))


def _assured_ttl(network: Network, policy: Policy | None, rewritten: bool) -> int:
    """The least TTL that a write leaves on a temporary entry. A write alone extends nothing."""
    on = policy.on if policy else ()
    if rewritten and policy and "write" in on:
        return ttl.safe_gap(network, policy.threshold, policy.extend_to)
    if rewritten:
        return 0
    fresh: int = ttl.min_live_until(network, 0, True)
    if policy and {"create", "write"} & set(on) and ttl.is_due(0, fresh, policy.threshold):
        return int(ttl.extended(network, 0, fresh, policy.extend_to))
    return fresh


def _rewritten(trace: Trace) -> set[str]:
    """The families of which some entry is written more than once."""
    again = trace.applied & (trace.ops & (WRITE | CREATE) == WRITE)
    return {trace.families[id].name for id in np.unique(trace.family[again])}


def _rising(trace: Trace) -> set[str]:
    """The families in the instance whose largest value reaches a new size again and again."""
    rows = trace.applied & trace.of_kind("instance key") & (trace.size > 0)
    peaks: dict[int, list[int]] = defaultdict(list)  # by family: its first size, and each rise
    for id, size in zip(trace.family[rows].tolist(), trace.size[rows].tolist(), strict=True):
        if not peaks[id] or size > peaks[id][-1]:
            peaks[id].append(size)
    return {trace.families[id].name for id, sizes in peaks.items() if len(sizes) > LEAST_RISES}
