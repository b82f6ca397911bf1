"""What one call did to one entry, and why each extension that it asked for acted or did not."""

from collections.abc import Mapping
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
    WRITE,
    Access,
    Entry,
    Extension,
    Request,
)
from splitlab.ledger.store import OPAQUE
from splitlab.ledger.trace import Trace
from splitlab.protocol import ttl
from splitlab.protocol.network import Network
from splitlab.stepper.values import ABSENT, Field, Units, decoded, fields, fitting, text
from splitlab.units import counted

SUMMARY_CHARACTERS = 60


class Attempt(NamedTuple):
    """One request to extend, the ledgers that it added, and why."""

    request: Request
    gained: int
    reason: str

    @property
    def sentence(self) -> str:
        verb = f"added {self.gained:,} ledgers" if self.gained else "did nothing"
        return f"The extension ({arguments_of(self.request)}) {verb}: {self.reason}."


def name_of(trace: Trace, entry: Entry) -> str:
    """A model has one token, and a host has as many as it was given."""
    if not entry.family.name.startswith("Token."):
        return frames.name_of(trace, entry)
    return f"{entry.owner.name if entry.ledger_key else 'Token'}.{entry}"


def balance_change(entry: Entry, access: Access) -> int:
    """By how much an account, a trustline or a contract's balance of a token changes."""
    if entry.family.kind not in ("classic", "token") or not access.ops & WRITE:
        return 0
    before, after = (decoded(stored) for stored in (access.old_stored, access.stored))
    if entry.family.kind == "classic":
        return int(after - before)
    is_balance = isinstance(after, Mapping) and "authorized" in after
    return after["amount"] - (0 if before is ABSENT else before["amount"]) if is_balance else 0


@dataclass(frozen=True, repr=False)
class EntryChange:
    """For a call that failed or was only simulated, "after" is what it attempted."""

    name: str
    entry: Entry
    access: Access
    ledger: int
    network: Network
    units: Units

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
        return [name for name in order if name in done] or ["listed" if ops & LISTED else "touched"]

    @property
    def is_only_read(self) -> bool:
        """Also if an extension was asked for, and did nothing."""
        return self.operations in (["read"], ["listed"], ["touched"])

    @property
    def asks_in_vain(self) -> bool:
        """Whether the call asks to extend it, and no request acts."""
        return bool(self.attempts) and "extended" not in self.operations

    @cached_property
    def before(self) -> Any:
        return decoded(self.access.old_stored)

    @cached_property
    def after(self) -> Any:
        return decoded(self.access.stored)

    @cached_property
    def fields(self) -> list[Field]:
        """As they are stored. Empty for an entry that is not one value, such as the code."""
        return fields(self.before, self.after) if self._has_value else []

    @cached_property
    def summary(self) -> str:
        """What became of the value, in a line or two, with dates and units."""
        before, after, name = self.before, self.after, self.entry.family.name.rpartition(".")[2]
        if not self._has_value or not self.access.ops & (WRITE | REMOVE):
            return ""
        if self.entry.family.kind == "classic":  # its balance is made up, but not the difference
            moved = balance_change(self.entry, self.access)
            return f"{'+' if moved > 0 else ''}{text(moved, self.units, 'amount')}"
        if after is ABSENT:
            return f"was {text(before, self.units, name, SUMMARY_CHARACTERS)}"
        if before is ABSENT:
            return f"= {text(after, self.units, name, SUMMARY_CHARACTERS)}"
        changed = [field for field in fields(before, after, self.units, name) if field.changed]
        return _in_brief(changed) if changed else "the same value"

    @property
    def _has_value(self) -> bool:
        stored = [each for each in (self.access.old_stored, self.access.stored) if each]
        return bool(stored) and not any(each is OPAQUE for each in stored)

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
            attempts.append(Attempt(request, *self._outcome(request, live_until)))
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


def _in_brief(changed: list[Field]) -> str:
    """A long list or map is told by the items that follow it, rather than as a whole."""
    following = [*(field.path for field in changed[1:]), None]
    told = [
        f"{path}{': ' if path else ''}{before} → {after}"
        for (path, before, after, _), next_path in zip(changed, following, strict=True)
        if next_path is None or (path and not next_path.startswith((f"{path}.", f"{path}[")))
    ]
    shown = fitting(told, 2 * SUMMARY_CHARACTERS)
    more = len(told) - len(shown)
    return "; ".join(shown) + (f"; {counted(more, 'more field')}" if more else "")
