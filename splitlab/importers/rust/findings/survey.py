"""A contract's storage accesses, arranged for the rules."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from splitlab.importers.rust.callers import Callers
from splitlab.importers.rust.effects import Context, TokenTransfer
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family, Part
from splitlab.importers.rust.keys import KeyTables
from splitlab.importers.rust.syntax import Place
from splitlab.importers.rust.values import Access, FactKind, Facts, PathFact
from splitlab.layout.layout import Layout
from splitlab.units import listed

INSTANCE = "Instance"


class CallAccess(NamedTuple):
    """An access, as one exported call makes it."""

    call: EntryPoint
    access: Access
    key: Part
    context: Context


class Survey:
    def __init__(self, callers: Callers, keys: KeyTables, layout: Layout) -> None:
        self.callers, self.keys, self.layout = callers, keys, layout
        self.names = {family: name for name, family in keys.families.items()}
        self._uses: dict[tuple[Family, str], list[CallAccess]] = defaultdict(list)
        self._by_call: dict[tuple[Family, str], set[str]] = defaultdict(set)
        for family in self.names:
            for name, access, key in family.uses:
                if call := callers.calls.get(name):
                    use = CallAccess(call, access, key, call.effects[access])
                    self._uses[family, access.operation].append(use)
                    self._by_call[family, name].add(access.operation)
        self._changing = {
            name
            for name, call in callers.calls.items()
            if call.all(TokenTransfer)
            or any(a.operation in ("write", "remove") for a in call.all(Access))
        }
        self.instance_extensions = [
            CallAccess(call, access, Part(INSTANCE), call.effects[access])
            for call in callers.calls.values()
            for access in call.all(Access)
            if access.key is None
        ]
        self._slots = {family: {use.access.slot for use in family.uses} for family in self.names}
        self._vague = [f for f in self.names if f.key.is_argument and f.key.doubts]

    def uses(self, family: Family, *operations: str) -> list[CallAccess]:
        return [use for operation in operations for use in self._uses[family, operation]]

    def does(self, call: EntryPoint, family: Family, *operations: str) -> bool:
        return not self._by_call[family, call.name].isdisjoint(operations)

    def changes_state(self, call: EntryPoint) -> bool:
        return call.name in self._changing

    def knows(self, facts: Facts, kind: FactKind, family: Family) -> bool:
        """Whether that kind of fact is certain about one of the family's keys."""
        return any(PathFact(kind, slot) in facts for slot in self._slots[family])

    def known(self, facts: Facts, kind: FactKind) -> list[Family]:
        """The families about which that kind of fact is certain."""
        return self.callers.families(*(fact.subject for fact in facts if fact.kind == kind))

    def is_certain(self, family: Family) -> bool:
        """False if a key that could not be fully worked out may be this one."""
        return not any(f.tier == family.tier and f.key.covers(family.key) for f in self._vague)

    def finding(
        self, rule: str, family: Family | None, place: Place, evidence: str, **more: Any
    ) -> dict[str, Any]:
        """A `[[findings]]` table. With no family, it is about the instance."""
        key = self.names[family] if family else INSTANCE
        return {"rule": rule, "key": key, "place": place, "evidence": evidence} | more


def calls_of(uses: Iterable[CallAccess]) -> str:
    return listed(dict.fromkeys(use.call.name for use in uses), 3)
