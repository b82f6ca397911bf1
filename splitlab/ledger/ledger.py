"""A store with a clock, and the operations that need no contract's consent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import isfinite
from numbers import Real

from splitlab.errors import InputError, Trap
from splitlab.layout.layout import Layout
from splitlab.layout.values import Address, account
from splitlab.ledger.records import LISTED, Call, Entry, Extension
from splitlab.ledger.store import Store, Transaction
from splitlab.ledger.trace import Trace
from splitlab.protocol import ttl
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.network import Network
from splitlab.units import DAY

START_LEDGER = 1_000
START_TIME = 1_767_225_600  # a midnight, so that a run's days are calendar days


class Ledger:
    """It starts with nothing deployed. `expiry` and `limits` can turn those rules off."""

    def __init__(
        self,
        network: Network,
        ledger: int = START_LEDGER,
        *,
        expiry: bool = True,
        limits: bool = True,
    ) -> None:
        self.network = network
        self.start_ledger = self._checked(ledger)
        self.store = Store(network, ledger, expiry=expiry, limited=limits)
        self.layout: Layout | None = None
        self.timestamp = START_TIME

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at ledger {self.ledger:,} of {self.network}>"

    @property
    def ledger(self) -> int:
        return self.store.ledger

    def advance(self, *, ledgers: int = 0, days: float = 0, seconds: int = 0) -> None:
        for each in ledgers, days, seconds:
            if type(each) is not int and not (isinstance(each, Real) and isfinite(each)):
                raise InputError("advance takes numbers, such as days=30")
            if each < 0 or self.store.call:
                raise InputError("time only moves forward, and only between calls")
        passed = ledgers + self.network.ledgers(round(days * DAY) + seconds)
        self.store.ledger = now = self._checked(self.store.ledger + int(passed))
        self.timestamp = START_TIME + int(self.network.seconds(now - self.start_ledger))

    @contextmanager
    def simulating(self) -> Iterator[None]:
        """Calls made here are only simulated, as RPC runs a view: free, and extending nothing."""
        self.store.simulating = True
        try:
            yield
        finally:
            self.store.simulating = False

    def extend_footprint_ttl(
        self, entries: Iterable[Entry], *, extend_to: int, caller: str | Address = "keeper"
    ) -> Call:
        """`ExtendFootprintTTLOp`: anyone may extend live entries of any tier."""
        store = self.store
        with self._operation("extend_footprint_ttl", caller) as call:
            if not 0 <= extend_to <= ttl.max_live_until(self.network, 0):
                raise Trap("Malformed", f"extend_to {extend_to:,} is beyond the maximum TTL")
            for entry in self._listed(entries, restore=False):
                if entry.size and not store.is_expired(entry):
                    store.extend(entry, Extension(extend_to, extend_to))
                else:
                    entry.requests = (Extension(extend_to, extend_to),)
        return call

    def restore_footprint(
        self, entries: Iterable[Entry], *, caller: str | Address = "keeper"
    ) -> Call:
        """`RestoreFootprintOp`: live or missing entries are skipped, but pay their entry fees."""
        with self._operation("restore_footprint", caller) as call:
            for entry in self._listed(entries, restore=True):
                if entry.family.tier == "temporary":
                    raise Trap("Malformed", f"{entry} is temporary, and cannot be restored")
        return call

    def trace(self) -> Trace:
        """Everything that has happened, up to now."""
        return self.store.trace(self.layout)

    def _listed(self, entries: Iterable[Entry], *, restore: bool) -> Iterator[Entry]:
        for entry in entries:
            if entry.family.kind == "classic":
                raise Trap("Malformed", f"{entry} is not a contract's entry, so it has no TTL")
            in_instance = entry.family.kind == "instance key"
            whole = self.store.contracts[entry.owner].instance if in_instance else entry
            self.store.touch(whole, LISTED, restore)
            yield whole

    def _operation(self, name: str, caller: str | Address) -> Transaction:
        return Transaction(self.store, self.store.begin(name, as_caller(caller)), raises=True)

    def _checked(self, ledger: int) -> int:
        last = U32_MAX - self.network.max_entry_ttl
        if not 0 <= ledger <= last:
            raise InputError(f"the ledger must be from 0 to {last:,}, not {ledger:,}")
        return ledger


def as_caller(who: str | Address) -> Address:
    if not isinstance(who, str | Address):
        raise InputError(f"a caller is a name or an address, not {who!r:.60}")
    return account(who) if isinstance(who, str) else who
