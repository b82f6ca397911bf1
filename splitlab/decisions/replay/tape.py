"""A trace reduced to what timing can change: each entry's TTL, and what is paid for it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from splitlab.analysis.spans import Spans
from splitlab.errors import InputError
from splitlab.layout.layout import Layout
from splitlab.ledger.records import LISTED, REMOVE, WRITE, Call, Extension, Family, Request
from splitlab.ledger.token import ALLOWANCE
from splitlab.ledger.trace import Trace
from splitlab.protocol.arithmetic import I64_MAX

# A policy with this threshold and extend_to stands for any: replay fills in figures by sample.
BLANK = 7
OWN_KINDS = ("data", "instance", "code")


class Blank(NamedTuple):
    """An extension under the blank policy. An adaptive model may have asked for more."""

    least_extend_to: int


@dataclass(slots=True, eq=False)
class Step:
    """One TTL's change at one moment. Entries with the same history share their steps."""

    source: "Step | None"  # none for an entry that did not exist
    temporary: bool
    renews: bool  # whether an expired entry comes back: restored, or written afresh
    recreated: bool  # removed and written again in one call
    requests: tuple[Request | Blank, ...]
    on_renewal: tuple[Request | Blank, ...]  # what a policy adds if the write turns out to create
    grows: bool = False  # and so pays in every sample
    last_used: int = 0  # the moment after which its result can be forgotten


class Touch(NamedTuple):
    """A row of the trace that may cost more or less than it did when recorded."""

    step: Step
    family: int
    old_size: int
    size: int
    ops: int


class Watch(NamedTuple):
    """A temporary entry, whose value matters until `ledgers` after a moment."""

    step: Step
    family: int
    moment: int
    ledgers: int


@dataclass(slots=True)
class Frame:
    """One moment. `watches` are the temporary entries that its calls look for."""

    steps: list[Step] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    calls: list[tuple[Call, list[Touch]]] = field(default_factory=list)
    spent: list[Step] = field(default_factory=list)


class Tape:
    """Made from a trace recorded with expiry off. `only` names the families to follow."""

    def __init__(
        self,
        trace: Trace,
        moments: int,
        only: Collection[str] | None = None,
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self.trace, self.network = trace, trace.network
        largest = max(trace.code_rent_bytes, int(trace.size.max()))
        if largest * self.network.fee_per_rent_1kb * self.network.max_entry_ttl > I64_MAX // 2:
            raise InputError("rent at this rate is too large to replay: lower fee_per_rent_1kb")
        self.frames = [Frame() for _ in range(moments)]
        self._steps: dict[tuple[object, ...], Step] = {}
        self._latest: dict[int, Step] = {}
        self._watches: dict[int, Watch] = {}
        self._settled: dict[int, set[object]] = {}  # what this moment has done to each entry
        self._on_create = _extensions_on_create(trace.layout)
        self._compile(only, poll)
        self.final_watches = list(dict.fromkeys(self._watches.values()))
        self.most_held = self._schedule_forgetting()
        self.work = sum(len(frame.steps) + len(frame.calls) + 1 for frame in self.frames)

    def _compile(self, only: Collection[str] | None, poll: Callable[[], object]) -> None:
        trace = self.trace
        followed = np.array([only is None or family.name in only for family in trace.families])
        temporary = trace.of_tier("temporary")
        rows = np.flatnonzero(
            followed[trace.family]
            & ~trace.of_kind("instance key", "classic", "outside")
            & (trace.applied | temporary)
            & (trace.old_size + trace.size > 0)
        )
        needs, requests, moment, last_call = _needs(trace), _requests(trace), -1, -1
        columns = (trace.call, trace.entry, trace.family, trace.ops, trace.old_size, trace.size)
        table = zip(rows.tolist(), *(column[rows].tolist() for column in columns), strict=True)
        for row, index, entry, family_id, ops, old_size, size in table:
            call, family = trace.calls[index], trace.families[family_id]
            if call.moment != moment:
                moment, frame = call.moment, self.frames[call.moment]
                self._steps, self._settled = {}, {}
            if entry in self._watches and entry not in self._settled and not ops & LISTED:
                frame.watches.append(self._watches[entry])
            if call.error or call.simulated:
                continue
            step = self._step(frame, entry, family, ops, old_size, size, requests[row])
            if step:
                if index != last_call:
                    poll()
                    last_call = index
                    frame.calls.append((call, []))
                frame.calls[-1][1].append(Touch(step, family_id, old_size, size, ops))
            if not size:
                self._latest.pop(entry, None)
                self._watches.pop(entry, None)
            elif family.tier == "temporary":
                need = needs[row] if ops & WRITE else self._watches[entry][2:]
                self._watches[entry] = Watch(self._latest[entry], family_id, *need)

    def _step(
        self,
        frame: Frame,
        entry: int,
        family: Family,
        ops: int,
        old_size: int,
        size: int,
        requests: tuple[Request, ...],
    ) -> Step | None:
        """The row's step; none if it can change nothing that this moment has not."""
        temporary = family.tier == "temporary"
        renews = bool(ops & WRITE and size) if temporary else not (ops & LISTED and requests)
        recreated = bool(ops & REMOVE and size and old_size)
        settled = self._settled.setdefault(entry, set())
        if recreated or not old_size or (renews and True not in settled):
            settled.clear()  # its TTL may start again, so earlier extensions prove nothing
        effects = {*requests, True} if renews else set(requests)
        if size <= old_size and not recreated and effects <= settled:
            return None
        settled |= effects
        source = self._latest.get(entry) if old_size else None
        if old_size and not source:  # there from the start, as the token's instance is
            source = self._shared(self.frames[0], None, temporary, True, False, (), ())
        on_renewal = self._on_create.get(family.name, ()) if temporary and renews else ()
        asked = (_with_blanks(family, each) for each in (requests, on_renewal))
        step = self._latest[entry] = self._shared(
            frame, source, temporary, renews, recreated, *asked
        )
        step.grows |= size > old_size
        return step

    def _shared(self, frame: Frame, *fields: object) -> Step:
        key = (id(frame), *fields)
        if key not in self._steps:
            self._steps[key] = Step(*fields)  # type: ignore[arg-type]
            frame.steps.append(self._steps[key])
        return self._steps[key]

    def _schedule_forgetting(self) -> int:
        """Note when each step's result is last needed, and give the most held at once."""
        for moment, frame in enumerate(self.frames):
            frame.watches = list(dict.fromkeys(frame.watches))
            sources = (step.source for step in frame.steps if step.source)
            for step in (*frame.steps, *sources, *(watch.step for watch in frame.watches)):
                step.last_used = moment
        for watch in self.final_watches:
            watch.step.last_used = len(self.frames)
        held = most = 0
        for frame in self.frames:
            for step in frame.steps:
                if step.last_used < len(self.frames):
                    self.frames[step.last_used].spent.append(step)
            held += len(frame.steps)
            most = max(most, held)
            held -= len(frame.spent)
        return most


def _needs(trace: Trace) -> dict[int, tuple[int, int]]:
    """For each row that writes a temporary entry, the moment and ledgers that it is needed to."""
    spans = Spans(trace)
    written = np.flatnonzero(spans.temporary & (trace.ops[spans.row] & WRITE > 0))
    calls, ledgers = spans.needed_for(written)
    moments = (trace.calls[call].moment for call in calls.tolist())
    needs = zip(moments, ledgers.tolist(), strict=True)
    return dict(zip(spans.row[written].tolist(), needs, strict=True))


def _requests(trace: Trace) -> list[tuple[Request, ...]]:
    """A second approval in one ledger asks for no extension, but would in any later ledger."""
    requests = list(trace.requests)
    allowances = [family.id for family in trace.families if family.name == ALLOWANCE.name]
    for row in np.flatnonzero(np.isin(trace.family, allowances) & trace.applied).tolist():
        call, stored = trace.calls[trace.call[row]], trace.access(row).stored
        if call.name == "approve" and not requests[row] and stored and stored.value["amount"]:
            lifetime = stored.value["live_until_ledger"] - call.ledger
            requests[row] = (Extension(lifetime, lifetime),)
    return requests


def _extensions_on_create(layout: Layout | None) -> dict[str, tuple[Request, ...]]:
    policies = {name: layout.policy(key) for name, key in layout.keys.items()} if layout else {}
    return {
        name: (Extension(policy.threshold, policy.extend_to),)
        for name, policy in policies.items()
        if policy and "create" in policy.on
    }


def _with_blanks(family: Family, requests: tuple[Request, ...]) -> tuple[Request | Blank, ...]:
    if not requests or family.kind not in OWN_KINDS:
        return requests
    return tuple(
        Blank(each.extend_to if each.extend_to > BLANK else 0)
        if isinstance(each, Extension) and each.threshold == BLANK
        else each
        for each in requests
    )
