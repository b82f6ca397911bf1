"""Who can make each call: nobody after deployment, only those in charge, or anyone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from splitlab.importers.rust.effects import Equality, RoleCheck, Signature
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.values import THIS_CONTRACT, Access, PathFact, Slot, Source, name_of

INITIALISER = re.compile(r"init(ialize|ialise)?")
AMOUNTS = ("i128", "u128", "i64", "u64")


class Callers:
    def __init__(self, entry_points: list[EntryPoint], families: Collection[Family]) -> None:
        self.calls = {call.name: call for call in entry_points if call.is_exported}
        self._families: dict[Slot, dict[Family, None]] = defaultdict(dict)
        for family in families:
            for use in family.uses:
                self._families[use.access.slot][family] = None
        self.initialisers = {name for name, call in self.calls.items() if self._runs_once(call)}
        self.restricted = self._restricted(families)

    def families(self, *slots: object) -> list[Family]:
        return [
            family for slot in slots if isinstance(slot, Slot) for family in self._families[slot]
        ]

    def vetted_by(self, call: EntryPoint, parameter: Source) -> set[Family]:
        """The keys that a parameter must appear in, as their argument or among their values."""
        keys: list[object] = []
        for test in call.limits(Equality):
            if _mentions(test.sources, parameter):
                keys += (source.root for source in test.sources)
        for read in call.all(Access):
            is_amount = read.value and name_of(read.value.type) in AMOUNTS
            if read.key and _mentions(read.key.sources, parameter) and not is_amount:
                keys += [read.slot] * _must_exist(call, read.slot)
        return set(self.families(*keys))

    def _runs_once(self, call: EntryPoint) -> bool:
        """A constructor, or a call that sets up the contract and is named or guarded so."""
        written = self.families(*(a.slot for a in call.all(Access) if a.operation == "write"))
        settings = [family for family in written if not family.key.arguments]
        if call.name == "__constructor" or (INITIALISER.fullmatch(call.name) and settings):
            return True
        missing = self.families(*(fact.subject for fact in call.facts if fact.kind == "missing"))
        guards = (f for f in settings if f in missing and f.tier != "temporary")
        return not call.needs and any(not guard.calls("remove") for guard in guards)

    def _restricted(self, families: Collection[Family]) -> set[str]:
        """The calls that need the signature of someone whom only such calls can appoint.

        An admin appoints the next admin, so what is set up at deployment is trusted to begin with.
        It is struck out if it then turns out that anyone can write it.
        """
        writers = {family: self.calls.keys() & family.calls("write") for family in families}
        signers = {name: self._signers(call) for name, call in self.calls.items()}
        roots = {f for f in families if writers[f] & self.initialisers or not f.key.arguments}
        while True:
            restricted = {name for name in signers if signers[name] is None}
            closed: set[Family] = set()
            while added := {
                name
                for name, keys in signers.items()
                if name not in restricted and keys and not keys.isdisjoint(roots | closed)
            }:
                restricted |= added
                closed = {family for family in families if writers[family] <= restricted}
            if not (opened := {root for root in roots if not writers[root] <= restricted}):
                return restricted
            roots -= opened

    def _sets_up(self, call: EntryPoint, signature: Signature) -> bool:
        """It is asked for only until a setting is first written, as of the first admin."""
        facts = call.effects[signature].facts - call.facts
        missing = self.families(*(fact.subject for fact in facts if fact.kind == "missing"))
        return any(not f.key.arguments and call.name in f.calls("write") for f in missing)

    def _signers(self, call: EntryPoint) -> set[Family] | None:
        """The keys that say who may make a call. None if no key does, yet few can make it."""
        signatures = [each for each in call.all(Signature) if not self._sets_up(call, each)]
        sources = [source for signature in signatures for source in signature.signer]
        asked_about = {s for each in call.all(RoleCheck) for s in each.arguments if s.is_parameter}
        if call.name in self.initialisers or {THIS_CONTRACT, *asked_about}.intersection(sources):
            return None
        keys = {s: {*self.families(s.root)} or self.vetted_by(call, s) for s in sources}
        always = [keys[s] for s in sources if PathFact("signed", s) in call.facts]
        if not always and not all(keys.values()):
            return set()  # on one path, anyone's signature will do
        return set().union(*keys.values())


def _must_exist(call: EntryPoint, slot: Slot) -> bool:
    """It is found, or it is only read and decides whether the call goes on, as a role does."""
    facts = {fact.kind for fact in call.facts if fact.subject == slot}
    return "found" in facts or facts - {"maintained"} == {"tested"}


def _mentions(sources: Iterable[Source], parameter: Source) -> bool:
    return any(source.root == parameter.root for source in sources)
