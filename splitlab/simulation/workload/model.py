"""The model that a workload describes: an entry point for each of its calls."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any, ClassVar

from splitlab.errors import Trap, choose, unknown
from splitlab.layout.types import MapOf
from splitlab.layout.values import ABSENT, Address, account, contract
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.storage import TypedKey
from splitlab.simulation.model import Model, entry_point
from splitlab.simulation.workload.parameters import WorkloadParameters
from splitlab.simulation.workload.samples import Member, Samples
from splitlab.simulation.workload.steps import KeyAction, Term
from splitlab.simulation.workload.uses import Use, argument_places

# Amounts change no size. These let one payment in cover millions of payments out.
PAID_IN = 10**11
PAID_OUT = 10**4
ADMIN = Member(0, account("admin"))


class WorkloadModel(Model):
    """By hand, a call takes its members by number: `model.vote(alice, polls=2)`."""

    parameters_type: ClassVar[type[WorkloadParameters]]

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._workload = self.parameters_type.workload
        self._transactions = {name: _transaction(use) for name, use in self._workload.uses.items()}
        self._counts = [*self._workload.counts, "round", "day"]
        self._new: Counter[str] = Counter()  # by key
        self._members: dict[tuple[str, int], Member] = {}
        self.follow(self.parameters_type())

    def __getattr__(self, name: str) -> Callable[..., Call]:
        uses = self.parameters_type.workload.uses
        if name not in uses:
            raise AttributeError(str(unknown("call", name, uses)))
        return partial(self.make_call, name)

    def follow(self, parameters: WorkloadParameters) -> None:
        self._parameters, self._samples = parameters, Samples(parameters.length)
        self._arguments: dict[tuple[str, tuple[Member, ...]], tuple[Any, ...]] = {}

    def make_call(self, name: str, caller: Address, /, **numbers: int) -> Call:
        for given in numbers.keys() - self._counts:
            raise unknown("count", given, self._counts)
        return self.transact(choose("call", name, self._workload.uses), caller, numbers)

    def transact(self, use: Use, caller: Address, numbers: Mapping[str, int]) -> Call:
        call = self._transactions[use.name](self, caller, **numbers)
        if use.numbered and call.ok and not call.simulated:
            self._new.update(use.numbered)
        return call

    def member(self, name: str, number: int) -> Member:
        if not (member := self._members.get((name, number))):
            make = contract if name in self._workload.table.contracts else account
            member = self._members[name, number] = Member(number, make(f"{name}[{number}]"))
        return member

    def perform(self, use: Use, caller: Address, numbers: Mapping[str, int]) -> None:
        if not use.table.view:
            self.env.require_auth(caller)
        own = Member(numbers.get(use.table.by, 0), caller)
        for step, terms in zip(use.steps, use.terms, strict=False):  # payments' terms follow
            name = step.key.name
            if name in self.layout.dropped:
                if step.verb == "needs":
                    raise Trap("Missing", f"{name} has been dropped")
                continue
            key = self.keys[name]
            for members in product(*[self._meant(term, own, numbers, name) for term in terms]):
                self._take(step, key, self._arguments_for(step, members[:-1]), members[-1])
        for payment in use.payments:
            for sender, recipient in product(*(self._meant(t, own, numbers) for t in payment)):
                amount = PAID_OUT if sender.address.is_contract else PAID_IN
                self.token.transfer(sender.address, recipient.address, amount)

    def _meant(
        self, term: Term, caller: Member, numbers: Mapping[str, int], key: str = ""
    ) -> Iterable[Member]:
        name, which, page = term
        match name:
            case "caller" if page == 1:
                return (caller,)
            case "caller":
                number = caller.number
            case "admin":
                return (ADMIN,)
            case "contract":
                return (Member(0, self.address),)
            case "new" | "latest":
                name, number = "new", max(self._new[key] - (name == "latest"), 0)
            case _ if which == "all":
                pages = range(-(-self._parameters.value(name) // page))
                return [self.member(name, number) for number in pages]
            case _ if which == "other":
                number = (numbers.get(name, 0) + 1) % self._parameters.value(name)
            case _:
                number = int(name) if name.isdecimal() else numbers.get(name, 0)
        return (self.member(name, number // page),)

    def _arguments_for(self, step: KeyAction, members: tuple[Member, ...]) -> tuple[Any, ...]:
        key = step.key
        if (arguments := self._arguments.get((key.name, members))) is None:
            parts = zip(key.shape.arguments, members, argument_places(key), strict=True)
            arguments = self._arguments[key.name, members] = tuple(
                self._samples.of(argument.type, member, place) for argument, member, place in parts
            )
        return arguments

    def _take(
        self, step: KeyAction, key: TypedKey, arguments: tuple[Any, ...], subject: Member
    ) -> None:
        match step.verb:
            case "needs" if not key.has(*arguments):
                raise Trap("Missing", f"{key.entry(*arguments)} is absent")
            case "forbids" if key.has(*arguments):
                raise Trap("AlreadyExists", f"{key.entry(*arguments)} exists")
            case "needs" | "reads":
                key.get(*arguments)
            case "writes":
                key.set(*arguments, to=self._present_or_new(key, arguments, subject))
            case "extends" if policy := self.layout.policies.get(key.key.ttl or key.key.tier):
                if key.key.tier == "instance" or self.env.store.exists(key.entry(*arguments)):
                    key.extend_ttl(
                        *arguments, threshold=policy.threshold, extend_to=policy.extend_to
                    )
            case "removes" if not step.collection:
                key.remove(*arguments)
            case "appends" | "removes" if key.has(*arguments) or step.verb == "appends":
                assert step.collection
                item = self._samples.item(step.collection, subject, step.place)
                value = self._present_or_new(key, arguments, subject)
                key.set(*arguments, to=_changed(value, step.fields, step, item))

    def _present_or_new(self, key: TypedKey, arguments: tuple[Any, ...], subject: Member) -> Any:
        """Looks without reading, because a plain `set` must not trigger extensions on read."""
        entry, type_ = key.entry(*arguments), key.key.type
        if self.env.store.exists(entry) and (stored := entry.stored) and stored.type is type_:
            return stored.value
        return self._samples.of(type_, subject, key.key.name)


def _transaction(use: Use) -> Callable[..., Call]:
    def body(model: WorkloadModel, caller: Address, /, **numbers: int) -> None:
        model.perform(use, caller, numbers)

    body.__name__ = use.table.name or use.name
    return entry_point(body)


def _changed(value: Any, fields: tuple[str, ...], step: KeyAction, item: Any) -> Any:
    """With the item added to, or removed from, the collection that the fields lead to."""
    if fields:
        return value | {fields[0]: _changed(value[fields[0]], fields[1:], step, item)}
    if isinstance(step.collection, MapOf):
        key, mapped = item
        return step.collection.changed(value, key, mapped if step.verb == "appends" else ABSENT)
    if step.verb == "appends":
        return value.appended(item)
    return value.without(item) if item in value else value
