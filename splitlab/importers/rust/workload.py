"""A sketch of a workload: what each call touches is read from the source, the rest is a guess."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from splitlab.importers.rust import syntax
from splitlab.importers.rust.callers import Callers
from splitlab.importers.rust.effects import ContractCall, Signature
from splitlab.importers.rust.entry_points import EntryPoint
from splitlab.importers.rust.families import Family
from splitlab.importers.rust.values import CLOCK, ITEM, Access
from splitlab.layout.layout import Layout
from splitlab.layout.types import Struct, collection_at

COUNTS = {"users": 10, "items": 5}
MONTHLY = {"every": "30 days", "open": True}
# What an address is called when it is a contract's, and so not one of the users.
CONTRACT_NAME = re.compile("asset|token|reserve|pool|pair|contract|oracle|vault|market", re.I)


@dataclass
class Touches:
    """The keys that one entry point uses, each by name, with the phrases that name its entries."""

    needs: dict[str, list[str]] = field(default_factory=dict)
    reads: dict[str, list[str]] = field(default_factory=dict)
    writes: dict[str, list[str]] = field(default_factory=dict)
    appends: dict[str, list[str]] = field(default_factory=dict)
    removes: dict[str, list[str]] = field(default_factory=dict)
    extends: dict[str, list[str]] = field(default_factory=dict)  # and does nothing else to

    @property
    def stored(self) -> set[str]:
        return {*self.writes, *self.appends}

    @property
    def deleted(self) -> set[str]:
        return self.removes.keys() - self.stored


class Sketch:
    def __init__(
        self, calls: list[EntryPoint], callers: Callers, families: dict[str, Family], layout: Layout
    ) -> None:
        self._calls = {call.name: call for call in calls if call.all(Access)}
        self._callers, self._layout = callers, layout
        self.left_out: dict[str, None] = {}  # sentences
        self._deleted: set[str] = set()  # by the calls that the sketch makes
        self._terms = {name: self._terms_of(name, family) for name, family in families.items()}
        self._touches: dict[str, Touches] = defaultdict(Touches)
        needed = {
            call.name: callers.families(*call.needs, *call.always_extends)
            for call in callers.calls.values()
        }
        for name, family in families.items():
            uses = defaultdict(list)
            for call, access, _ in family.uses:
                uses[call].append(access)
            for call in uses.keys() & self._calls.keys():
                self._add(self._touches[call], name, uses[call], family in needed.get(call, ()))

    def workload(self) -> dict[str, Any]:
        calls = {}
        for call, can_run in list(self._in_order()):
            phrases = {
                verb: [phrase for listed in keys.values() for phrase in listed]
                for verb, keys in vars(self._touches[call.name]).items()
                if keys
            }
            place = {"place": str(call.function.place)}
            calls[call.name] = place | self._schedule(call, can_run) | phrases
        used = set(re.findall(r"\w+", str([call | {"place": ""} for call in calls.values()])))
        counts = {name: count for name, count in COUNTS.items() if name in used}
        return {"guessed": True, "days": 365, "counts": counts, "calls": calls}

    def _add(self, touches: Touches, name: str, accesses: list[Access], is_needed: bool) -> None:
        done = {access.operation for access in accesses}
        entry = self._entry(name, self._terms[name])
        if "read" in done or is_needed:
            (touches.needs if is_needed else touches.reads)[name] = [entry]
        if "write" in done and (grown := dict.fromkeys(self._appends(name, entry, accesses))):
            touches.appends[name] = list(grown)
        elif "write" in done:
            touches.writes[name] = [entry, *self._second_entry(name, accesses)]
        is_lock = self._layout.keys[name].needed.ledgers == 0
        if "remove" in done and ("write" not in done or is_lock):
            touches.removes[name] = [entry]
        if "extend" in done and not done & {"read", "write"}:
            touches.extends[name] = [entry]

    def _appends(self, name: str, entry: str, accesses: list[Access]) -> Iterator[str]:
        for access in accesses:
            if access.operation not in ("append", "insert"):
                continue
            if collection_at(self._layout.keys[name].type, access.path):
                item = access.value if access.operation == "insert" else None
                prefix = "day to " if item and CLOCK in item.sources else ""
                yield prefix + ".".join((entry, *access.path))
            else:
                part = ".".join((name, *access.path)).replace(f".{ITEM}", ITEM)
                sentence = f"{access.place}: {part} grows, but keeps one size in the workload."
                self.left_out[sentence] = None

    def _second_entry(self, name: str, accesses: list[Access]) -> list[str]:
        """A transfer writes the sender's entry and the recipient's."""
        keys = {a.key.sources for a in accesses if a.operation == "write" and a.key}
        terms = self._terms[name]
        if len(keys) < 2 or not terms or any(term.startswith("other") for term in terms):
            return []
        changed = terms.index("users") if "users" in terms else 0
        other = [f"other {term}" if n == changed else term for n, term in enumerate(terms)]
        return [self._entry(name, other)]

    @staticmethod
    def _entry(name: str, terms: list[str]) -> str:
        return f"{name}({', '.join(terms)})" if terms else name

    def _terms_of(self, name: str, family: Family) -> list[str]:
        terms: list[str] = []
        for position, argument in enumerate(self._layout.keys[name].shape.arguments):
            fields = argument.type.fields if isinstance(argument.type, Struct) else {}
            is_user = (
                any(t.name == "Address" and not CONTRACT_NAME.search(n) for n, t in fields.items())
                if fields
                else argument.type.name == "Address" and self._acts_or_holds(family, position)
            )
            terms.append("items" if not is_user else "other users" if "users" in terms else "users")
        return terms

    def _acts_or_holds(self, family: Family, position: int) -> bool:
        """An address is a user's if it signs, or if nothing suggests that it is a contract's."""
        seems_a_contract = False
        for name, _, key in family.uses:
            if not (call := self._calls.get(name)) or len(key.arguments) <= position:
                continue
            argument = key.arguments[position]
            if any(each.signer == argument.sources != () for each in call.all(Signature)):
                return True
            names = [argument.label, *(str(s.root) for s in argument.sources if s.is_parameter)]
            seems_a_contract |= bool(CONTRACT_NAME.search(" ".join(names))) or any(
                each.address == argument.sources != () for each in call.all(ContractCall)
            )
        return not seems_a_contract

    def _in_order(self) -> Iterator[tuple[EntryPoint, bool]]:
        """Each call after those that write what it needs, and whether the sketch makes it."""
        touches, initialisers = self._touches, self._callers.initialisers
        waiting = sorted(
            (call for call in self._calls.values() if call.is_exported),
            key=lambda call: (
                call.name not in initialisers,
                bool(touches[call.name].deleted),
                not touches[call.name].stored,
            ),
        )
        existing: set[str] = set()
        while call := next((c for c in waiting if self._is_ready(touches[c.name], existing)), None):
            waiting.remove(call)
            existing = (existing | touches[call.name].stored) - touches[call.name].deleted
            self._deleted |= touches[call.name].deleted
            yield call, True
        unexported = (call for call in self._calls.values() if not call.is_exported)
        yield from ((call, False) for call in (*waiting, *unexported))

    @staticmethod
    def _is_ready(touches: Touches, existing: set[str]) -> bool:
        """Nothing says when to remove an entry, so that is done only to get at a new key."""
        is_worthwhile = not touches.deleted or not touches.stored <= existing
        return is_worthwhile and existing >= touches.needs.keys()

    def _schedule(self, call: EntryPoint, can_run: bool) -> dict[str, Any]:
        """Users make their calls monthly. Those in charge make theirs once."""
        touches, callers = self._touches[call.name], self._callers
        changed = touches.stored | touches.removes.keys()
        keys = changed or {*touches.needs, *touches.reads, *touches.extends}
        each = sorted({term.removeprefix("other ") for name in keys for term in self._terms[name]})
        when: dict[str, Any] = {} if can_run else {"times": 0}
        if call.name in callers.initialisers:
            return {"initialiser": True} | ({"each": each} if each else {}) | when
        if call.name in callers.restricted:
            return ({"each": each} if each else {}) | when
        if not changed and not call.all(Signature) and _gives_something(call):
            return {"by": "users", "view": True} | when
        slots = {access.slot for access in call.all(Access) if access.operation == "write"}
        may_be_gone = (self._layout.keys[name] for name in {*touches.needs, *touches.deleted})
        is_brief = any(key.tier == "temporary" or key.name in self._deleted for key in may_be_gone)
        only_creates = any(fact.kind == "missing" for fact in call.facts if fact.subject in slots)
        repeats = MONTHLY if can_run and len(each) < 2 and not (is_brief or only_creates) else {}
        return {"each": each or ["users"], "by": "users"} | when | repeats


def _gives_something(call: EntryPoint) -> bool:
    gives = syntax.text(syntax.field(call.function.node, "return_type"))
    return bool(gives) and not re.match(r"(Result\s*<\s*)?\(\s*\)", gives)
