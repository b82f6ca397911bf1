"""A contract's logic: entry points in plain Python, over a layout's keys."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from inspect import signature
from typing import Any, Concatenate, ParamSpec, TypeVar

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Layout
from splitlab.layout.values import Address
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.store import Transaction
from splitlab.simulation.arguments import check_stored_integers, checked_arguments

P = ParamSpec("P")
M = TypeVar("M", bound="Model")


class Model:
    """Subclass this, and mark each entry point. Its state belongs in `self.keys` alone."""

    deployed_from: Any = None  # the `Plan`, if `sl.deploy` made the model to be called by hand

    def __init__(self, env: Env) -> None:
        self.env, self.keys, self.token, self.address = env, env.keys, env.token, env.address
        self.do_without(self.layout.dropped)

    def __repr__(self) -> str:
        return f"<{self.layout.title} ({self.layout.variant}) at ledger {self.env.ledger:,}>"

    @property
    def layout(self) -> Layout:
        assert self.env.layout
        return self.env.layout

    @property
    def now(self) -> int:
        return self.env.timestamp

    def do_without(self, names: Iterable[str]) -> None:
        """From now on these keys read as absent, and writing them does nothing."""
        unused: dict[str, Any] = dict.fromkeys(names, _Unused())
        self.keys.update(unused)

    def new(self, struct: str, /, **fields: Any) -> Any:
        """A value of one of the layout's structs. Omitted fields are zero, false, empty or None."""
        return self.layout.struct(struct).new(fields)

    def approve(self, owner: Address, amount: int, *, ledgers: int = 720) -> Call:
        """The token call that lets the contract pull `amount`, for an hour unless told."""
        if self.deployed_from:
            if not isinstance(owner, Address):
                raise InputError('approve takes its owner first, such as sl.account("alice")')
            (amount,), named = checked_arguments(Model.approve, (amount,), {"ledgers": ledgers})
            ledgers = named["ledgers"]
        with self.env.token_call("approve", owner, raises=False) as call:
            call.arguments, call.argument_names = (amount,), ("amount",)
            self.env.require_auth(owner)
            self.token.approve(owner, self.address, amount, self.env.ledger + ledgers)
        return call


class _Unused:
    def get(self, *arguments: Any, default: Any = None, **ignored: Any) -> Any:
        return default

    def need(self, *arguments: Any, error: str) -> Any:
        raise Trap(error)

    has = set = add = append = remove = extend_ttl = get


def entry_point(
    method: Callable[Concatenate[M, Address, P], Any],
) -> Callable[Concatenate[M, Address, P], Call]:
    """Make a method one transaction, paid for by its first argument.

    It gives back the `Call`, with its `result` or `error`. A failed call changes nothing.
    """
    name = method.__name__
    names = _positional_names(method)[2:]

    @wraps(method)
    def transaction(self: M, caller: Address, /, *args: Any, **kwargs: Any) -> Call:
        if not isinstance(caller, Address):
            raise InputError(f'{name} takes its caller first, such as sl.account("alice")')
        if self.deployed_from is not None:  # called by hand; a scenario's calls skip the cost
            args, kwargs = checked_arguments(method, args, kwargs)
        store = self.env.store
        if store.before_entry_point:
            store.before_entry_point(partial(transaction, self, caller, *args, **kwargs))
        call = store.invoke(name, caller, (*args, *kwargs.values()))
        call.argument_names = (*names[: len(args)], *kwargs) if kwargs else names
        with Transaction(store, call, False):
            self.env.enter(name)
            call.result = method(self, caller, *args, **kwargs)
            if self.deployed_from is not None:
                check_stored_integers(call, store.touched)
        return call

    return transaction


def require(condition: object, error: str) -> None:
    """A precondition: unless it holds, the call fails with the contract's error."""
    if not condition:
        raise Trap(error)


def _positional_names(method: Callable[..., Any]) -> tuple[str, ...]:
    parameters = signature(method).parameters.values()
    return tuple(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)
