"""Plays recorded transactions on splitlab's own ledger, as they were or with a layout changed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from splitlab.engine.recording import RecordedCall, Slot, Verb
from splitlab.errors import Trap
from splitlab.layout.layout import Layout
from splitlab.layout.schema import Needed, Policy, Role
from splitlab.ledger.ledger import Ledger
from splitlab.ledger.prices import Metered
from splitlab.ledger.records import (
    FOREVER,
    RESTORE,
    WRITE,
    Call,
    Deployed,
    Entry,
    Extension,
    Family,
    Kind,
    Request,
    Stored,
)
from splitlab.ledger.store import OPAQUE
from splitlab.ledger.token import ALLOWANCE, AMOUNT, STARTING_BALANCE
from splitlab.protocol import sizes
from splitlab.protocol.network import Network

STOPPED = "ReplayStopped"
MISSING = "Storage/MissingValue"
FUNDED = Stored(AMOUNT, STARTING_BALANCE)
INDEX_BYTES = 4  # a transaction lists the entries that it restores by index, after their count


class Names(NamedTuple):
    """What a finished recording's families and calls are called, and its layout as built."""

    families: Mapping[Slot, str]
    call_prefixes: Mapping[bytes | None, str]  # by contract
    layout: Layout


class NewPolicy(NamedTuple):
    """How a what-if extends a family, in place of the contract's own extensions."""

    policy: Policy | None
    keeps_timing: bool  # only the amounts differ, so it extends wherever the contract did

    @property
    def request(self) -> Extension:
        assert self.policy
        return Extension(self.policy.threshold, self.policy.extend_to)


class Player(Ledger):
    """Without `names` it is the host's own ledger, on which a transaction is first played."""

    def __init__(
        self,
        network: Network,
        names: Names | None = None,
        layout: Layout | None = None,
        *,
        expiry: bool = True,
        limits: bool = True,
    ) -> None:
        super().__init__(network, expiry=expiry, limits=limits)
        self.layout, self.stopped = layout, False
        self.slots: dict[Entry, Slot] = {}
        self._names = names
        self._entries: dict[Slot, Entry] = {}
        self._changed: dict[Family, NewPolicy] = {}
        self._diverged_at: Call | None = None

    def entry(self, slot: Slot) -> Entry:
        if slot not in self._entries:
            family = self._family(slot)
            entry = self.store.entry(family, slot.owner, slot.key, slot.arguments, slot.key_size)
            entry.code_rent_bytes = slot.code_rent_bytes
            entry.ledger_key = slot.ledger_key if family.tier == slot.tier else b""
            if slot.first_size:
                entry.stored = FUNDED if slot.kind == "classic" else OPAQUE
                entry.size, entry.live_until = slot.first_size, FOREVER
            self._entries[slot], self.slots[entry] = entry, slot
        return self._entries[slot]

    def play(self, transaction: RecordedCall) -> Call:
        store, invocation = self.store, transaction.invocation
        if store.before_entry_point:
            store.before_entry_point(partial(self.play, replace(transaction, simulated=True)))
        prefix = self._names.call_prefixes.get(invocation.contract, "") if self._names else ""
        call = store.begin(prefix + invocation.name, transaction.caller, invocation.arguments)
        call.argument_names, call.result = invocation.argument_names, transaction.result
        call.simulated, call.on_host = transaction.simulated, transaction.on_host
        store.event_bytes = transaction.event_bytes
        relinked: list[tuple[Deployed, Entry]] = []
        try:
            trap = self._attempt(transaction, relinked)
        except BaseException:
            store.abandon()
            raise
        size = transaction.envelope_bytes + self._footprint_bytes()
        store.end(call, trap, Metered(transaction.instructions, transaction.memory_bytes, size))
        if call.error or call.simulated:
            for contract, code in reversed(relinked):
                contract.code = code
        else:
            for contract, code in relinked:
                if code is not contract.code:
                    contract.replaced += ((call.index, code),)
        if not self._names:
            transaction.error = call.error
        elif call.error == STOPPED:
            self.stopped = True
        elif call.ok != (transaction.error is None) and not call.simulated:
            self._diverged_at = call
        return call

    def _attempt(
        self, transaction: RecordedCall, relinked: list[tuple[Deployed, Entry]]
    ) -> Trap | None:
        if earlier := self._diverged_at:
            ends = "succeeds, where it failed" if earlier.ok else "fails, where it succeeded"
            return _stop(f"with this change {earlier.name} {ends}")
        recorded = transaction.trap
        try:
            self._perform(transaction, relinked)
        except Trap as trap:
            if self._names or not recorded:
                return recorded if recorded and trap.code != STOPPED else trap
            if trap.code == recorded.code:  # the ledger's own message says more
                transaction.trap, transaction.trapped_in_storage = trap, True
        else:
            if transaction.trapped_in_storage and self.store.expiry:
                return _stop("with this change the extension that failed the call is gone or valid")
        return transaction.trap

    def _perform(self, transaction: RecordedCall, relinked: list[tuple[Deployed, Entry]]) -> None:
        store, entries, changed = self.store, self._entries, self._changed
        found, is_first_time = iter(transaction.found), not self._names
        instance_change: NewPolicy | None = None
        taken_away: set[Slot] = set()  # with expiry off, to learn whether the call needs them
        for verb, slot, argument in transaction.operations:
            entry = entries.get(slot) or self.entry(slot)
            change = changed.get(entry.family) if changed else None
            if slot.kind == "instance":
                instance_change = change
            if verb is Verb.READ:
                exists = store.read(entry)
                if is_first_time:
                    transaction.found.append(exists)
                elif exists != next(found, exists):
                    if store.expiry:
                        now, then = ("there", "absent") if exists else ("absent", "there")
                        raise _stop(f"with this change {entry} is {now}, where it was {then}")
                    if not exists and slot in transaction.required:
                        raise Trap(MISSING, f"on the host this call fails without {entry}")
                    taken_away.add(slot)
                if change:
                    self._follow(change, entry, "read")
            elif verb is Verb.WRITE:
                creates = change and not store.exists(entry)
                store.write(entry, *argument)
                if change:
                    self._follow(change, entry, "write", "create" if creates else "")
            elif verb is Verb.EXTEND:
                if slot in taken_away and not entry.size:  # the contract would have known
                    continue
                if entry.family.kind == "code":  # which follows the instance that came before it
                    change = instance_change
                if not change:
                    self._extend(entry, argument)
                elif change.keeps_timing:
                    self._extend(entry, change.request)
            elif verb is Verb.LOAD:
                store.read(entry)
                if change and slot.kind == "instance" and entry.size:
                    self._follow(change, entry, "call", "read")
            elif verb is Verb.REMOVE:
                store.remove(entry)
                if change:
                    self._follow(change, entry, "write")
            elif verb is Verb.PUT:
                store.put(entry, *argument)
            elif verb is Verb.RESERVE:
                store.touch(entry)
                store.touch(holder := self._holders(entry)[0])
                holder.ops |= WRITE
            else:
                code = self.entry(argument)
                contract = store.contracts.setdefault(slot.owner, Deployed(entry, code))
                relinked.append((contract, contract.code))
                contract.code = code

    def _extend(self, entry: Entry, request: Request) -> None:
        if isinstance(request, Extension):
            self.store.extend(entry, request)
        else:
            self.store.extend_with_limits(entry, request)

    def _follow(self, change: NewPolicy, entry: Entry, *triggers: str) -> None:
        """Extend as a layout's policy does in a model."""
        policy, call = change.policy, self.store.call
        if not policy or change.keeps_timing or not call:
            return
        is_triggered = any(each in policy.on for each in triggers) or call.name in policy.calls
        if is_triggered and (entry.size or entry.family.tier == "instance"):
            for holder in self._holders(entry):
                self.store.extend(holder, change.request)

    def _holders(self, entry: Entry) -> tuple[Entry, ...]:
        if entry.family.tier != "instance":
            return (entry,)
        contract = self.store.contracts[entry.owner]
        return contract.instance, contract.code

    def _footprint_bytes(self) -> int:
        keys = restored = 0
        for entry in self.store.touched:
            if entry.family.kind != "instance key":
                keys += len(entry.ledger_key) or sizes.DATA_KEY + entry.key_size
                restored += entry.ops & RESTORE > 0
        return keys + INDEX_BYTES * (restored + 1 if restored else 0)

    def _family(self, slot: Slot) -> Family:
        names, layout = self._names, self.layout
        name = names.families[slot] if names else slot.name
        if not (names and layout and slot.kind in ("data", "instance key")):
            role: Role = "cache" if slot.kind == "nonce" else "record"
            needed = ALLOWANCE.needed if slot.name == ALLOWANCE.name else Needed()
            family = self.store.family(name, slot.kind, slot.tier, role, needed)
            if slot.kind == "instance" and (change := self._instance_change(name)):
                self._changed[family] = change
            return family
        if name in layout.dropped:
            raise _stop(f"without {name} the contract takes a path that was not recorded")
        key, built = layout.keys[name], names.layout.keys[name]
        kind: Kind = "instance key" if key.tier == "instance" else "data"
        family = self.store.family(name, kind, key.tier, key.role, key.needed)
        # The contract extends its instance as a whole, and not through any of its keys.
        stays = built.tier == "instance" and key.ttl == built.ttl
        follows_instance = key.tier == "instance" and (stays or key.ttl in (None, "instance"))
        policy = None if follows_instance else layout.policy(key)
        as_built = None if built.tier == "instance" else names.layout.policy(built)
        change = self._instance_change(built.ttl) if follows_instance else None
        if change and not change.keeps_timing:
            self._changed[family] = change
        elif (key.tier == "instance") != (built.tier == "instance"):
            self._changed[family] = NewPolicy(policy, keeps_timing=False)
        elif change := _change(as_built, policy):
            self._changed[family] = change
        return family

    def _instance_change(self, name: str | None) -> NewPolicy | None:
        """Of a contract's own policy if it has one of that name, and else of "instance"."""
        if not (self._names and self.layout):
            return None
        built, changed = self._names.layout.policies, self.layout.policies
        name = name if name and name in built and name not in self.layout.keys else "instance"
        return _change(built.get(name), changed.get(name))


def _change(built: Policy | None, policy: Policy | None) -> NewPolicy | None:
    if policy == built:
        return None
    same_timing = built and policy and (built.on, built.calls) == (policy.on, policy.calls)
    return NewPolicy(policy, keeps_timing=bool(same_timing))


def _stop(why: str) -> Trap:
    return Trap(STOPPED, f"{why}, so the contract could go another way; the replay ends here")
