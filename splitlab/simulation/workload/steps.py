"""What a call does, read from phrases such as `users to Poll(polls).voters`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from splitlab.errors import InputError, choose, unknown
from splitlab.layout.layout import Key, Layout
from splitlab.layout.types import AddressType, MapOf, Option, Struct, Type, VecOf
from splitlab.simulation.workload.schema import CallTable

VERBS = ("needs", "forbids", "reads", "writes", "appends", "removes", "extends")
PARTIES = ("caller", "admin", "contract")
NUMBERS = ("new", "latest", "round", "day")

TERM = re.compile(r"(?:(all|other) )?(\w+)(?: ?/ ?([1-9]\d{0,8}))?")
STEP = re.compile(r"(?:(.+) (to|from) )?([^()]+?) ?(?:\((.*)\)((?:\.\w+)*))?")


class Term(NamedTuple):
    """Which members or numbers a phrase stands for, such as `all users / 100`."""

    name: str
    which: str | None = None
    page: int = 1


class KeyAction(NamedTuple):
    """One thing that a call does to a family of keys, such as `reads = "Balance(users)"`."""

    verb: str
    key: Key
    arguments: tuple[Term, ...]
    subject: Term  # whose number and address the value holds
    fields: tuple[str, ...] = ()  # the way to a collection inside the value
    collection: VecOf | MapOf | None = None
    place: str = ""  # the collection, as `lengths` names it


class Payment(NamedTuple):
    sender: Term
    recipient: Term


class Phrases:
    """Reads one call's phrases."""

    def __init__(self, layout: Layout, counts: Collection[str], call: CallTable) -> None:
        self.layout, self.counts, self.call = layout, counts, call

    def step(self, verb: str, text: str) -> KeyAction:
        if text in self.layout.keys:  # whatever characters its name has
            subject, preposition, name, arguments, tail = None, None, text, None, None
        elif written := STEP.fullmatch(" ".join(text.split())):
            subject, preposition, name, arguments, tail = written.groups()
        else:
            raise InputError('write a key and its arguments, such as "Balance(users)"')
        allowed = {"writes": "to", "appends": "to", "removes": "from"}.get(verb)
        if preposition and preposition != allowed:
            raise InputError(f'{verb} takes no "{preposition}"')
        key, fields = self._key(name + (tail or ""))
        default = Term(self.call.each[-1] if self.call.each else "caller")
        step = KeyAction(
            verb, key, self._arguments(key, arguments), self.term(subject) if subject else default
        )
        if verb == "appends" or (verb == "removes" and (subject or fields)):
            return _into_collection(step, fields)
        if fields:
            raise InputError(f"{verb} takes a whole key, without .{fields[0]}")
        return step

    def payment(self, text: str) -> Payment:
        sender, to, recipient = " ".join(text.split()).partition(" to ")
        if not to:
            raise InputError('write who pays whom, such as "caller to contract"')
        return Payment(self.term(sender, PARTIES), self.term(recipient, PARTIES))

    def term(self, text: str, words: tuple[str, ...] = (*PARTIES, *NUMBERS)) -> Term:
        written = TERM.fullmatch(text.strip())
        if not written:
            raise InputError(f'write an argument such as "users" or "users / 100", not {text!r}')
        which, name, page = written.groups()
        choices = [*self.counts, *(() if which else words)]
        if name not in choices and (which or not re.fullmatch(r"\d{1,9}", name)):
            raise unknown("count", name, choices)
        return Term(name, which, int(page or 1))

    def _key(self, path: str) -> tuple[Key, tuple[str, ...]]:
        """Split `Group.Data.members`, where the key's name may hold dots itself."""
        parts = path.split(".")
        for length in range(len(parts), 0, -1):
            if key := self.layout.keys.get(".".join(parts[:length])):
                return key, tuple(parts[length:])
        raise unknown("key", path, self.layout.keys)

    def _arguments(self, key: Key, text: str | None) -> tuple[Term, ...]:
        wanted = key.shape.arguments
        if text is None:
            item = self.call.each[0] if self.call.each else "0"
            return tuple(
                Term("caller" if isinstance(argument.type, AddressType) else item)
                for argument in wanted
            )
        terms = tuple(self.term(part) for part in text.split(",") if part.strip())
        if len(terms) != len(wanted):
            raise InputError(f"{key.shape} has {len(wanted)} to fill in, not {len(terms)}")
        return terms


def _into_collection(step: KeyAction, fields: tuple[str, ...]) -> KeyAction:
    type_, place = _present(step.key.type), step.key.name
    for field in fields:
        if not isinstance(type_, Struct):
            raise InputError(f"{place} is not a struct, so it has no field {field!r}")
        place = f"{type_.name}.{field}"
        type_ = _present(choose(f"field of {type_.name}", field, type_.fields))
    if not isinstance(type_, VecOf | MapOf):
        raise InputError(f"{place} has type {type_}; name a Vec or Map, or a field that is one")
    return step._replace(fields=fields, collection=type_, place=place)


def _present(type_: Type) -> Type:
    return _present(type_.some) if isinstance(type_, Option) else type_
