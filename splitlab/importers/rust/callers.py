"""Who can make each call: nobody after deployment, only those in charge, or anyone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from splitlab.importers.rust.effects import Equality, Signature
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.values import THIS_CONTRACT, Access, Slot, Source, name_of

INITIALISER = re.compile(r"init(ialize|ialise)?")
AMOUNTS = ("i128", "u128", "i64", "u64")


class Callers:
    def __init__(self, entry_points: list[EntryPoint], families: Collection[Family]) -> None:
        self.calls = {call.name: call for call in entry_points if call.is_exported}
        self._families: dict[Slot, dict[Family, None]] = defaultdict(dict)
        for family in families:
            for _, access in family.uses:
                self._families[access.slot][family] = None
        self.initialisers = {name for name, call in self.calls.items() if self._runs_once(call)}
        # An admin can name the next admin, so start from trusting all, and strike out.
        self.restricted = set(self.calls)
        self.trusted = set(families)  # keys that only restricted calls write
        while opened := {n for n in self.restricted if not self._is_restricted(self.calls[n])}:
            self.restricted -= opened
            self.trusted -= {f for f in self.trusted if not opened.isdisjoint(f.calls("write"))}

    def families(self, *slots: object) -> list[Family]:
        return [
            family for slot in slots if isinstance(slot, Slot) for family in self._families[slot]
        ]

    def found_by(self, call: EntryPoint) -> list[Family]:
        """The keys that exist whenever the call succeeds, because it looks for them."""
        return self.families(*(fact.subject for fact in call.facts if fact.kind == "found"))

    def vetted_by(self, call: EntryPoint, parameter: Source) -> set[Family]:
        """The keys that a parameter must appear in, as their argument or among their values."""
        keys: list[object] = []
        for test in call.all(Equality):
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

    def _is_restricted(self, call: EntryPoint) -> bool:
        if call.name in self.initialisers:
            return True
        for signature in call.all(Signature):
            for source in signature.signer:
                keys = self.families(source.root) or self.vetted_by(call, source)
                if source == THIS_CONTRACT or not self.trusted.isdisjoint(keys):
                    return True
        return False


def _must_exist(call: EntryPoint, slot: Slot) -> bool:
    """It is found, or it is only read and decides whether the call goes on, as a role does."""
    facts = {fact.kind for fact in call.facts if fact.subject == slot}
    return "found" in facts or facts - {"maintained"} == {"tested"}


def _mentions(sources: Iterable[Source], parameter: Source) -> bool:
    return any(source.root == parameter.root for source in sources)
