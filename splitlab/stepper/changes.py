"""What one call did to one entry, and why each extension that it asked for acted or did not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from splitlab.analysis import frames
from splitlab.analysis.findings.extensions import arguments_of, why_it_traps
from splitlab.ledger.records import (
    CREATE,
    FOREVER,
    GONE,
    LISTED,
    REMOVE,
    RESTORE,
    Access,
    Entry,
    Extension,
    Request,
)
from splitlab.ledger.store import OPAQUE
from splitlab.ledger.trace import Trace
from splitlab.protocol import ttl
from splitlab.protocol.network import Network
from splitlab.stepper.values import ABSENT, Field, decoded, fields


class Attempt(NamedTuple):
    """One request to extend: the ledgers that it added, and a sentence on why."""

    gained: int
    sentence: str


def name_of(trace: Trace, entry: Entry) -> str:
    is_the_tokens = entry.family.name.startswith("Token.")
    return f"Token.{entry}" if is_the_tokens else frames.name_of(trace, entry)


@dataclass(frozen=True, repr=False)
class EntryChange:
    """For a call that failed or was only simulated, "after" is what it attempted."""

    name: str
    entry: Entry
    access: Access
    ledger: int
    network: Network

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(self.operations)}>"

    @property
    def operations(self) -> list[str]:
        """Of restored, gone, read, created, written, removed and extended."""
        ops = self.access.ops
        done = {name for name, bit in frames.OPERATIONS.items() if ops & bit}
        done -= {"written"} if ops & CREATE else set()
        done |= {"extended"} if any(attempt.gained for attempt in self.attempts) else set()
        order = ("restored", "gone", "read", "created", "written", "removed", "extended")
        return [name for name in order if name in done] or ["listed"]

    @property
    def before(self) -> Any:
        return decoded(self.access.old_stored)

    @property
    def after(self) -> Any:
        return decoded(self.access.stored)

    @cached_property
    def fields(self) -> list[Field]:
        """Empty for an entry that is not one value, such as the code."""
        is_opaque = any(each is OPAQUE for each in (self.access.old_stored, self.access.stored))
        before, after = self.before, self.after
        return [] if is_opaque or before is after is ABSENT else fields(before, after)

    @property
    def ttl_before(self) -> int | None:
        """Ledgers left: below 0 is archived, and `None` is absent or without a TTL of its own."""
        return self._ttl(self.access.old_size, self.access.old_live_until)

    @property
    def ttl_after(self) -> int | None:
        return self._ttl(self.access.size, self.access.live_until)

    @cached_property
    def attempts(self) -> list[Attempt]:
        access, attempts = self.access, []
        if access.live_until == FOREVER:
            return []
        live_until = access.old_live_until
        if access.ops & (CREATE | RESTORE):
            is_temporary = self.entry.family.tier == "temporary"
            live_until = ttl.min_live_until(self.network, self.ledger, is_temporary)
        for request in access.requests:
            attempts.append(self._attempt(request, live_until))
            live_until += attempts[-1].gained
        return attempts

    @property
    def notes(self) -> list[str]:
        ops, notes = self.access.ops, []
        if ops & RESTORE:
            rent = ", at the rent of a new entry" if self.access.size else ""
            notes.append(f"It was archived, so the call restores it{rent}.")
        if ops & GONE:
            notes.append("It had expired, so the contract finds nothing here.")
        if ops & REMOVE and not self.access.old_size and not ops & CREATE:
            notes.append("There was nothing to remove.")
        return [*notes, *(attempt.sentence for attempt in self.attempts)]

    def _ttl(self, size: int, live_until: int) -> int | None:
        return live_until - self.ledger if size and live_until != FOREVER else None

    def _attempt(self, request: Request, live_until: int) -> Attempt:
        gained, why = self._outcome(request, live_until)
        verb = f"added {gained:,} ledgers" if gained else "did nothing"
        return Attempt(gained, f"The extension ({arguments_of(request)}) {verb}: {why}.")

    def _outcome(self, request: Request, live_until: int) -> tuple[int, str]:
        network, ledger, left = self.network, self.ledger, live_until - self.ledger
        if not self.access.size:
            return 0, "the entry does not exist"
        if self.access.ops & LISTED and left < 0:
            return 0, "an archived entry must be restored first"
        trap = why_it_traps(network, ledger, self.entry.family.tier, request)
        if trap and self.access.live_until == live_until:
            return 0, trap
        most = ttl.extended(network, ledger, live_until, request.extend_to) - live_until
        if isinstance(request, Extension) and not ttl.is_due(ledger, live_until, request.threshold):
            return 0, f"the TTL of {left:,} was above the threshold"
        is_capped = ledger + request.extend_to > ttl.max_live_until(network, ledger)
        if not most:
            goal = "the network's maximum" if is_capped else "extend_to"
            return 0, f"the TTL of {left:,} already reached {goal}"
        if isinstance(request, Extension):
            capped = ", and the network's maximum cut it short" if is_capped else ""
            return most, f"the TTL of {left:,} was at or below the threshold{capped}"
        gained = ttl.extended_with_limits(network, ledger, live_until, *request) - live_until
        if not gained:
            return 0, f"it could add only {min(most, request.max_extension):,}"
        return gained, f"the TTL was {left:,}"
