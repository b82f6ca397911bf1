"""A contract's logic: entry points in plain Python, over a layout's keys."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from splitlab.errors import InputError, Trap, choose
from splitlab.layout.layout import Layout
from splitlab.layout.types import Struct
from splitlab.layout.values import Address
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.protocol.sizes import VOID

P = ParamSpec("P")
M = TypeVar("M", bound="Model")


class Model:
    """Subclass this, and mark each entry point. Its state belongs in `self.keys` alone."""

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
        type_ = choose("type", struct, self.layout.types)
        if not isinstance(type_, Struct):
            raise InputError(f"the model needs {struct} to be a struct")
        return type_.new(fields)

    def approve(self, owner: Address, amount: int, *, ledgers: int = 720) -> Call:
        """The token call that lets the contract pull `amount`, for an hour unless told."""
        store = self.env.store
        call = store.begin("approve", owner, (amount,))
        store.event_bytes = VOID

        def body() -> None:
            self.env.require_auth(owner)
            self.token.approve(owner, self.address, amount, store.ledger + ledgers)

        return _settle(self.env, call, body)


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

    @wraps(method)
    def transaction(self: M, caller: Address, /, *args: P.args, **kwargs: P.kwargs) -> Call:
        if not isinstance(caller, Address):
            raise InputError(f'{name} takes its caller first, such as sl.account("alice")')
        env = self.env

        def body() -> Any:
            env.enter(name)
            return method(self, caller, *args, **kwargs)

        return _settle(env, env.store.invoke(name, caller, (*args, *kwargs.values())), body)

    return transaction


def require(condition: object, error: str) -> None:
    """A precondition: unless it holds, the call fails with the contract's error."""
    if not condition:
        raise Trap(error)


def _settle(env: Env, call: Call, body: Callable[[], Any]) -> Call:
    try:
        call.result = body()
    except Trap as trap:
        env.store.end(call, trap)
    except BaseException:
        env.store.abandon()
        raise
    else:
        env.store.end(call)
    return call
