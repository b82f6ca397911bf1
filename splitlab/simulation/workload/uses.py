"""A workload checked against its layout."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from splitlab.errors import InputError, invalid, unknown
from splitlab.layout.layout import Key, Layout
from splitlab.layout.types import Enum, MapOf, Option, Struct, Tuple, Type, VecOf
from splitlab.layout.values import Tag
from splitlab.simulation.workload.assumed import assumed_workload
from splitlab.simulation.workload.schema import CallTable, WorkloadTable
from splitlab.simulation.workload.steps import (
    NUMBERS,
    PARTIES,
    VERBS,
    KeyAction,
    Payment,
    Phrases,
    Term,
)

MAX_LENGTH = 200_000


@dataclass(frozen=True)
class Use:
    """One `[workload.calls.NAME]` table, with its phrases read."""

    name: str
    table: CallTable
    steps: tuple[KeyAction, ...]
    payments: tuple[Payment, ...]

    @cached_property
    def terms(self) -> list[tuple[Term, ...]]:
        """Those of each step and payment, which happens once for every combination of them."""
        return [*((*step.arguments, step.subject) for step in self.steps), *self.payments]

    @cached_property
    def numbered(self) -> set[str]:
        """The keys of which a call makes a `new` entry."""
        return {s.key.name for s in self.steps if any(term.name == "new" for term in s.arguments)}

    @cached_property
    def chosen(self) -> set[str]:
        """The counts and numbers of which a call picks one, beyond those that `each` gives it."""
        named = {term.name for terms in self.terms for term in terms if term.which != "all"}
        return {self.table.by, *named} - set(self.table.each)


class Workload:
    def __init__(self, layout: Layout) -> None:
        self.layout, written = layout, layout.file.workload
        self.is_assumed = written is None
        try:
            self.table = WorkloadTable.model_validate(
                assumed_workload(layout) if written is None else written
            )
        except ValidationError as error:
            raise invalid(error, "workload") from None
        self.counts = self.table.counts
        for name in self.counts.keys() & {*PARTIES, *NUMBERS}:
            raise InputError(f"workload.counts: {name!r} has a meaning of its own; rename it")
        for name in set(self.table.contracts) - self.counts.keys():
            raise InputError(f"workload.contracts: {unknown('count', name, self.counts)}")
        self.uses: dict[str, Use] = {}
        for name, call in self.table.calls.items():
            try:
                self.uses[name] = self._use(name, call)
            except InputError as error:
                raise InputError(f"workload.calls.{name}: {error}") from None
        steps = [step for use in self.uses.values() for step in use.steps]
        self.extended = {step.key.name for step in steps if step.verb == "extends"}
        grown = {step.place: 0 for step in steps if step.verb == "appends"}
        self.lengths: dict[str, int | str] = grown | self._lengths()
        # The lengths that matter and that nothing gives, with the setting that each follows.
        self.unstated = {
            place: setting
            for step in steps
            for place, setting in _places(step.key, step.verb in ("writes", "appends")).items()
            if place not in self.lengths
        }

    def _use(self, name: str, call: CallTable) -> Use:
        for count in set(call.each) - self.counts.keys():
            raise unknown("count", count, self.counts)
        if call.by not in ("admin", *self.counts):
            raise unknown("caller", call.by, ["admin", *self.counts])
        if call.after and call.after not in self.uses:
            raise unknown("earlier call", call.after, self.uses)
        if call.after and self.uses[call.after].table.is_endless:
            raise InputError(f"{call.after} never finishes; give it times, or follow another call")
        if call.is_endless and not self.table.days:
            raise InputError("it repeats for ever; give it times, or give [workload] days")
        phrases, steps, payments = Phrases(self.layout, self.counts, call), [], []
        for verb in (*VERBS, "pays"):
            for text in getattr(call, verb):
                try:
                    if verb == "pays":
                        payments.append(phrases.payment(text))
                    else:
                        steps.append(phrases.step(verb, text))
                except InputError as error:
                    raise InputError(f"{verb} {text!r:.80}: {error}") from None
        return Use(name, call, tuple(steps), tuple(payments))

    def _lengths(self) -> dict[str, int | str]:
        lengths = dict(_flattened(self.table.lengths))
        keys = self.layout.keys.values() if lengths else ()
        places = {place for key in keys for place in _places(key, True)}
        for place, length in lengths.items():
            if place not in places:
                error: InputError = unknown("text or collection", place, sorted(places))
            elif isinstance(length, str) and length not in self.counts:
                error = unknown("count", length, self.counts)
            elif type(length) is not str and not (
                type(length) is int and 0 <= length <= MAX_LENGTH
            ):
                error = InputError(f"{place} must be a count's name or from 0 to {MAX_LENGTH:,}")
            else:
                continue
            raise InputError(f"workload.lengths: {error}")
        return lengths


def argument_places(key: Key) -> list[str]:
    """How `lengths` names each of a key's arguments."""
    return [f"{key.name}.{each.name or index}" for index, each in enumerate(key.shape.arguments)]


def _places(key: Key, with_value: bool) -> dict[str, str]:
    """Every length in a key, and perhaps its value, with the setting that it would follow."""
    types = (argument.type for argument in key.shape.arguments)
    pending = [*zip(argument_places(key), types, strict=True), *[(key.name, key.type)] * with_value]
    found, seen = {}, set()
    for place, type_ in pending:
        if (place, type_.name) in seen:
            continue
        seen.add((place, type_.name))
        pending += _inner(place, type_)
        if isinstance(type_, VecOf | MapOf):
            found[place] = "list_items"
        elif getattr(type_, "tag", None) in (Tag.STRING, Tag.BYTES, Tag.SYMBOL):
            found |= {} if type_.fixed_size else {place: "text_bytes"}
    return found


def _inner(place: str, type_: Type) -> list[tuple[str, Type]]:
    match type_:
        case Struct():
            return [(f"{type_.name}.{field}", inner) for field, inner in type_.fields.items()]
        case Enum():
            return [(f"{type_.name}.{v}", t) for v, held in type_.variants.items() for t in held]
        case Option():
            return [(place, type_.some)]
        case Tuple():
            return [(place, item) for item in type_.items]
        case VecOf():
            return [(f"{place}[]", type_.item)]
        case MapOf():
            return [(f"{place}[]", type_.key), (f"{place}[]", type_.value)]
    return []


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `Poll.title` as a table inside a table."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
