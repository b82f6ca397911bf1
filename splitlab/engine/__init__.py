"""A compiled contract on the real Soroban host. docs/host.md says how a call becomes a trace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

POLL = ContextVar[Callable[[], object]]("poll", default=lambda: None)


@contextmanager
def polled(poll: Callable[[], object]) -> Iterator[None]:
    """Within this, in this thread, `poll` follows each call on the host, and may raise to give up.

    A scenario runs on the host deep inside making a `Plan`, or playing one at other times.
    """
    token = POLL.set(poll)
    try:
        yield
    finally:
        POLL.reset(token)
