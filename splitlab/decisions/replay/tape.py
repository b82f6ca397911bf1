"""A trace reduced to what timing can change: each entry's TTL, and what is paid for it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from splitlab.analysis.spans import Spans
from splitlab.errors import InputError
from splitlab.layout.layout import Layout
from splitlab.ledger.records import LISTED, REMOVE, WRITE, Call, Extension, Family, Request
from splitlab.ledger.token import ALLOWANCE
from splitlab.ledger.trace import Trace
from splitlab.protocol.arithmetic import I64_MAX

LAST_POSITION = 3  # a call that goes on to more entries of one family is taken to be in a loop


class VariedExtension(NamedTuple):
    """An extension whose threshold and extend_to each sample supplies."""

    least_extend_to: int  # what the model asked for, if its policy is adaptive


Requests = tuple[Request | VariedExtension, ...]


@dataclass(slots=True, eq=False)
class Update:
    """What one moment may do to a TTL. Entries with the same history share their updates."""

    previous: "Update | None"  # None if the entry did not exist
    temporary: bool
    renews: bool  # whether an expired entry comes back: restored, or written afresh
    recreated: bool  # removed and written again in one call
    requests: Requests
    on_renewal: Requests  # what the policy adds if the write finds the entry gone, and creates it
    grows: bool = False  # if so, it pays rent in every sample
    last_used: int = 0  # the moment after which its result can be forgotten


class Touch(NamedTuple):
    """One call's access to one entry, which may cost more or less than it did when recorded."""

    update: Update
    family: Family
    old_size: int
    size: int
    ops: int
    code_rent_bytes: int  # 0 unless the entry is code


class TemporaryValue(NamedTuple):
    """What a temporary entry holds. It is needed until `ledgers` after a moment."""

    update: Update
    family: Family
    moment: int
    ledgers: int


class Lookup(NamedTuple):
    """A place in the contract that looks for a temporary entry."""

    entry_point: str
    branch: frozenset[int]  # the families that the call touches, which tell its branches apart
    family: Family
    position: int  # among the entries of that family that the call touches
    call_failed: bool  # when it was recorded, with nothing expired


@dataclass(slots=True)
class TapeMoment:
    updates: list[Update] = field(default_factory=list)
    lookups: dict[tuple[Lookup, TemporaryValue], None] = field(default_factory=dict)  # as a set
    calls: list[tuple[Call, list[Touch]]] = field(default_factory=list)
    forgotten: list[Update] = field(default_factory=list)  # whose results no later moment uses


class Tape:
    """Made from a trace recorded with expiry off.

    `only` names the families to follow, and `varied` the layout's policies whose threshold and
    extend_to each sample supplies. Those must have been recorded with an extend_to of 0.
    """

    def __init__(
        self,
        trace: Trace,
        moments: int,
        only: Collection[str] | None = None,
        varied: Collection[str] = (),
        poll: Callable[[], object] = lambda: None,
    ) -> None:
        self.trace, self.network = trace, trace.network
        self._code_rent_bytes = {
            e.id: e.code_rent_bytes for e in trace.entries if e.code_rent_bytes
        }
        largest = max(int(trace.size.max()), *self._code_rent_bytes.values())
        if largest * self.network.fee_per_rent_1kb * self.network.max_entry_ttl > I64_MAX // 2:
            raise InputError("rent at this rate is too large to replay: lower fee_per_rent_1kb")
        self.moments = [TapeMoment() for _ in range(moments)]
        self.first_rows: dict[Lookup, int] = {}  # where the trace first shows each lookup
        self._shared: dict[tuple[object, ...], Update] = {}
        self._latest: dict[int, Update] = {}  # by entry, as are the next two
        self._values: dict[int, TemporaryValue] = {}
        self._done_this_moment: dict[int, set[Request | str]] = {}
        self._on_create = _extensions_on_create(trace.layout)
        self._varied_thresholds = _varied_thresholds(trace, varied)
        self._compile(only, poll)
        self.final_values = list(dict.fromkeys(self._values.values()))
        self.most_held = self._schedule_forgetting()
        self.work = sum(len(moment.updates) + len(moment.calls) + 1 for moment in self.moments)

    def _compile(self, only: Collection[str] | None, poll: Callable[[], object]) -> None:
        trace, code_rent_bytes = self.trace, self._code_rent_bytes
        needs, requests = _needs(trace), _requests(trace)
        positions: Counter[tuple[int, int]] = Counter()
        branch = cache(lambda call: frozenset(trace.family[trace.rows(trace.calls[call])].tolist()))
        moment = self.moments[0]
        for row, index, entry, family_id, ops, old_size, size in _rows_with_a_ttl(trace, only):
            call, family = trace.calls[index], trace.families[family_id]
            if self.moments[call.moment] is not moment:
                moment = self.moments[call.moment]
                self._shared, self._done_this_moment = {}, {}
            if entry in self._values and not ops & LISTED:
                position = min(positions[index, family_id], LAST_POSITION)
                positions[index, family_id] += 1
                if "renew" not in self._done_this_moment.get(entry, ()):
                    lookup = Lookup(call.name, branch(index), family, position, not call.ok)
                    self.first_rows.setdefault(lookup, row)
                    moment.lookups[lookup, self._values[entry]] = None
            if call.error or call.simulated:
                continue
            if update := self._update(moment, entry, family, ops, old_size, size, requests[row]):
                if not moment.calls or moment.calls[-1][0] is not call:
                    poll()
                    moment.calls.append((call, []))
                touch = Touch(update, family, old_size, size, ops, code_rent_bytes.get(entry, 0))
                moment.calls[-1][1].append(touch)
            if not size:
                self._latest.pop(entry, None)
                self._values.pop(entry, None)
            elif family.tier == "temporary":
                need = needs[row] if ops & WRITE else self._values[entry][2:]
                self._values[entry] = TemporaryValue(self._latest[entry], family, *need)

    def _update(
        self,
        moment: TapeMoment,
        entry: int,
        family: Family,
        ops: int,
        old_size: int,
        size: int,
        requests: tuple[Request, ...],
    ) -> Update | None:
        """An access's update, or None if an earlier call in the same ledger has done it all."""
        temporary = family.tier == "temporary"
        renews = bool(ops & WRITE and size) if temporary else not (ops & LISTED and requests)
        recreated = bool(ops & REMOVE and size and old_size)
        done = self._done_this_moment.setdefault(entry, set())
        if recreated or not old_size or (renews and "renew" not in done):
            done.clear()  # its TTL may start again, and then the same extension acts again
        effects: set[Request | str] = {*requests, "renew"} if renews else set(requests)
        if size <= old_size and not recreated and effects <= done:
            return None
        done |= effects
        previous = self._latest.get(entry) if old_size else None
        if old_size and not previous:  # there from the start, as the token's instance is
            previous = self._share(self.moments[0], None, temporary, True, False, (), ())
        on_renewal = self._on_create.get(family.name, ()) if temporary and renews else ()
        asked = (self._with_varied(family, each) for each in (requests, on_renewal))
        update = self._share(moment, previous, temporary, renews, recreated, *asked)
        update.grows |= size > old_size
        self._latest[entry] = update
        return update

    def _share(self, moment: TapeMoment, *fields: object) -> Update:
        """The moment's update with these fields, which is made if it has none yet."""
        key = (id(moment), *fields)
        if key not in self._shared:
            self._shared[key] = Update(*fields)  # type: ignore[arg-type]
            moment.updates.append(self._shared[key])
        return self._shared[key]

    def _with_varied(self, family: Family, requests: tuple[Request, ...]) -> Requests:
        """A request is a policy's if the policy covers the family and has that threshold."""
        if not (thresholds := self._varied_thresholds.get(family.id)):
            return requests
        return tuple(
            VariedExtension(each.extend_to)
            if isinstance(each, Extension) and each.threshold in thresholds
            else each
            for each in requests
        )

    def _schedule_forgetting(self) -> int:
        """Note when each update's result is last used, and give the most that are held at once."""
        for index, moment in enumerate(self.moments):
            previous = (update.previous for update in moment.updates if update.previous)
            looked_for = (value.update for _, value in moment.lookups)
            for update in (*moment.updates, *previous, *looked_for):
                update.last_used = index
        for value in self.final_values:
            value.update.last_used = len(self.moments)
        held = most = 0
        for moment in self.moments:
            for update in moment.updates:
                if update.last_used < len(self.moments):
                    self.moments[update.last_used].forgotten.append(update)
            held += len(moment.updates)
            most = max(most, held)
            held -= len(moment.forgotten)
        return most


def with_a_stated_need(trace: Trace) -> set[Family]:
    """The families whose entries count as lost even if they expire after the last call.

    A guessed need may be far too long, and what is needed until some call may yet get that call.
    """
    keys = trace.layout.keys.values() if trace.layout else ()
    names = {k.name for k in keys if not (k.needed.until or {"needed", "role"} & set(k.guessed))}
    return {family for family in trace.families if family.name in names}


def _rows_with_a_ttl(trace: Trace, only: Collection[str] | None) -> Iterator[tuple[int, ...]]:
    """A call that was undone changed nothing, but it still looked for its temporary entries."""
    followed = np.array([only is None or family.name in only for family in trace.families])
    rows = np.flatnonzero(
        followed[trace.family]
        & ~trace.of_kind("instance key", "classic", "outside")
        & (trace.applied | trace.of_tier("temporary"))
        & (trace.old_size + trace.size > 0)
    )
    columns = (trace.call, trace.entry, trace.family, trace.ops, trace.old_size, trace.size)
    return zip(rows.tolist(), *(column[rows].tolist() for column in columns), strict=True)


def _needs(trace: Trace) -> dict[int, tuple[int, int]]:
    """For each row that writes a temporary entry: it is needed until a moment, plus ledgers."""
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


def _varied_thresholds(trace: Trace, varied: Collection[str]) -> dict[int, set[int]]:
    """By family, the recorded thresholds of the varied policies that may extend it."""
    if not (layout := trace.layout):
        return {}
    policy_of = {name: key.ttl or key.tier for name, key in layout.keys.items()}
    in_instance = {policy_of[name] for name, key in layout.keys.items() if key.tier == "instance"}
    thresholds = {}
    for family in trace.families:
        names = {"instance", *in_instance} if family.kind in ("instance", "code") else set()
        if family.kind == "data" and family.name in policy_of:
            names = {policy_of[family.name]}
        thresholds[family.id] = {layout.policies[name].threshold for name in names & set(varied)}
    return thresholds
