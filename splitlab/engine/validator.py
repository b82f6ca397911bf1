"""Takes a transaction the way of a real one: simulated for its footprint, applied, and stored."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

from splitlab.engine import failures, xdr
from splitlab.engine.binding import Submission
from splitlab.engine.operations import OBSERVED, Operations
from splitlab.engine.recording import Invocation, Slot, Transaction, Verb
from splitlab.engine.spec import from_val
from splitlab.engine.state import State
from splitlab.layout.types import Type
from splitlab.layout.values import Address, describe
from splitlab.ledger.records import Call, OnHost
from splitlab.protocol import ttl
from splitlab.protocol.arithmetic import I64_MAX

# The host runs this far past a limit, so that a call just over it can say how much it needs.
BUDGET_MARGIN = 1.1
BUDGET_WITHOUT_LIMITS = 4
OUTSIDE_FOOTPRINT = "Storage/ExceededLimit"

FamilyOf: TypeAlias = tuple[Address | None, str, str]


class Footprint(NamedTuple):
    read_only: list[bytes]
    read_write: list[bytes]


class Attempt(NamedTuple):
    """A transaction that the host has run, and nothing has yet stored."""

    submission: Submission
    found: Any  # the report of the pass that found its footprint
    footprint: Footprint
    applied: Any
    operations: Operations


class Validator:
    def __init__(self, state: State, *, limits: bool) -> None:
        self._state, self._player, self._binding = state, state.player, state.binding
        network, margin = state.player.network, BUDGET_MARGIN if limits else BUDGET_WITHOUT_LIMITS
        self._budget = (
            int(network.tx_max_instructions * margin),
            int(network.tx_memory_limit * margin),
        )
        # What each function did last time. These only save work: a wrong guess is caught.
        self._writes: dict[tuple[Address | None, str], set[FamilyOf]] = {}
        self._payers: dict[tuple[Address | None, str], int | Address] = {}

    def submit(
        self,
        function: bytes,
        invocation: Invocation,
        output: Type,
        *,
        by: Address | None,
        deployer: Address,
        label: str = "",
    ) -> Call:
        """`by` pays; or else the first account that must authorise, or else the deployer."""
        state, store = self._state, self._player.store
        submission, preview = self._with_payer(function, invocation, by, deployer)
        payer = self._source(submission)
        transaction = Transaction(
            invocation, payer, store.ledger, store.moment, store.simulating, [], OnHost()
        )
        if preview.error == failures.OUT_OF_BUDGET:  # running it again would only take as long
            self._describe_overrun(transaction, preview)
            attempt = None
        else:
            attempt = self._guessed(submission, preview, invocation)
            attempt = attempt or self._simulated(submission, invocation, label)
            self._describe(transaction, attempt, output)
            if transaction.trap and not by:
                asked = (each for each in attempt.operations.asked if not each.is_contract)
                transaction.caller = next(asked, payer)
        call = self._player.play(transaction)
        state.recording.transactions.append(transaction)
        if attempt and call.ok and not call.simulated:
            self._store(call, attempt)
        return call

    def submission(self, function: bytes, source: Address) -> Submission:
        player = self._player
        seed = sha256(len(player.store.calls).to_bytes(8)).digest()
        source_id = xdr.account_id(source)
        return Submission(function, source_id, player.ledger, player.timestamp, seed, *self._budget)

    def apply(
        self, submission: Submission, footprint: Footprint, auth: Sequence[bytes] | None
    ) -> Any:
        """As validators do, it withholds expired entries, and restores those that are archived."""
        entries: list[tuple[bytes | None, int | None, int]] = []
        restored, ledger = [], submission.ledger
        for index, key in enumerate((*footprint.read_only, *footprint.read_write)):
            entry, live_until = self._state.lookup(key) or (None, None)
            if entry is None or live_until is None:
                entries.append((entry, None, 0))
                continue
            slot = self._state.slot(key)
            if live_until < ledger:
                if slot.tier == "temporary":
                    entries.append((None, None, 0))
                    continue
                restored.append(index - len(footprint.read_only))
                live_until = ttl.min_live_until(self._player.network, ledger, False)
            entries.append((entry, live_until, slot.code_rent_bytes or len(entry)))
        # The first pass kept to the budget, and observing must not run out of it.
        unbounded = submission._replace(max_instructions=I64_MAX, max_memory=I64_MAX)
        resources = xdr.resources(*footprint)
        return self._binding.apply(unbounded, resources, restored, entries, auth, OBSERVED)

    def _source(self, submission: Submission) -> Address:
        return self._state.decoder.address(bytes(4) + submission.source)

    def _authorised(self, submission: Submission, report: Any) -> tuple[Address, ...]:
        signers = (
            self._source(submission)
            if entry.startswith(xdr.SOURCE_CREDENTIALS)
            else self._state.decoder.address_at(entry, 4)
            for entry in report.auth
        )
        return tuple(dict.fromkeys(signers))

    def _with_payer(
        self, function: bytes, invocation: Invocation, by: Address | None, deployer: Address
    ) -> tuple[Submission, Any]:
        name, arguments = (invocation.contract, invocation.name), invocation.arguments
        last = self._payers.get(name, deployer)
        guess = last if isinstance(last, Address) else next(iter(arguments[last:]), None)
        is_account = isinstance(guess, Address) and not guess.is_contract
        source = by or (guess if isinstance(guess, Address) and is_account else deployer)
        submission = self.submission(function, source)
        preview = self._binding.preview(submission, self._state.lookup)
        if by:
            return submission, preview
        accounts = (each for each in self._authorised(submission, preview) if not each.is_contract)
        payer = next(accounts, deployer)
        if payer != source:
            submission = self.submission(function, payer)
            if not preview.error:
                self._payers[name] = arguments.index(payer) if payer in arguments else payer
                preview = self._binding.preview(submission, self._state.lookup)
        return submission, preview

    def _guessed(
        self, submission: Submission, preview: Any, invocation: Invocation
    ) -> Attempt | None:
        """Apply it on the guess that it writes the same families of keys as last time.

        That spares `simulate`, which parses the Wasm again and takes most of a call's time.
        """
        state, auth = self._state, preview.auth
        writes = self._writes.get((invocation.contract, invocation.name))
        if writes is None or preview.error or _needs_signatures(auth):
            return None
        footprint, writable = Footprint([], []), set()
        for key in preview.read_only:
            slot = state.slot(key)
            may_be_deployed = slot.kind in ("code", "outside") and key not in state.entries
            if may_be_deployed or self._is_archived(slot):
                return None
            is_writable = _family(slot) in writes
            footprint[is_writable].append(key)
            if is_writable:
                writable.add(slot)
        applied = self.apply(submission, footprint, auth)
        if applied.error:
            return None
        operations = Operations(state, applied)
        was_refused = any(error == OUTSIDE_FOOTPRINT for _, error in operations.failures)
        if was_refused or operations.written != writable:
            return None
        return Attempt(submission, preview, footprint, applied, operations)

    def _simulated(self, submission: Submission, invocation: Invocation, label: str) -> Attempt:
        state = self._state
        simulated = self._binding.simulate(submission, state.lookup, diagnose=True)
        footprint = Footprint(simulated.read_only, simulated.read_write)
        grants_all = simulated.error or _needs_signatures(simulated.auth)
        applied = self.apply(submission, footprint, None if grants_all else simulated.auth)
        if applied.result != simulated.result and not simulated.error:
            raise _disagreement(f"{invocation.name} ends as {applied.error}, unlike its simulation")
        operations = Operations(state, applied, label)
        if invocation.contract and not simulated.error:
            self._writes[invocation.contract, invocation.name] = set(
                map(_family, operations.written)
            )
        return Attempt(submission, simulated, footprint, applied, operations)

    def _is_archived(self, slot: Slot) -> bool:
        return slot.tier != "temporary" and self._player.store.is_expired(self._player.entry(slot))

    def _describe(self, transaction: Transaction, attempt: Attempt, output: Type) -> None:
        submission, found, (read_only, read_write), applied, operations = attempt
        state, auth, diagnostics = self._state, found.auth, tuple[str, ...]()
        if found.error == failures.OUT_OF_BUDGET:
            transaction.trap = failures.out_of_budget(self._player.network, found.instructions)
        elif found.error:
            transaction.trap, diagnostics = failures.explain(
                state, found.error, operations, found.diagnostics
            )
        else:
            result = applied.result
            transaction.result = from_val(output, state.decoder.decode(result))
            transaction.event_bytes = len(result) + sum(map(len, applied.events))
        archived = [key for key in read_write if self._is_archived(state.slot(key))]
        reserved = [key for key in read_write if key not in archived]
        operations.complete([*read_only, *archived], reserved)
        transaction.operations = operations.list
        # Only simulation stands in for signatures, and parses code that has to be restored.
        is_estimated = _needs_signatures(auth) or any(key.startswith(xdr.CODE) for key in archived)
        meter = found if is_estimated or found.error else applied
        transaction.instructions, transaction.memory_bytes = meter.instructions, meter.memory
        signatures = sum(not entry.startswith(xdr.SOURCE_CREDENTIALS) for entry in auth)
        transaction.envelope_bytes = (
            xdr.ENVELOPE_BYTES
            + len(submission.function)
            + sum(map(len, auth))
            + signatures * xdr.SIGNATURE_BYTES
        )
        authorised = self._authorised(submission, found)
        transaction.on_host = OnHost(authorised, diagnostics, self._without_expiry(attempt))

    def _describe_overrun(self, transaction: Transaction, preview: Any) -> None:
        transaction.trap = failures.out_of_budget(self._player.network, preview.instructions)
        transaction.instructions, transaction.memory_bytes = preview.instructions, preview.memory
        transaction.operations = [
            (Verb.LOAD, self._state.slot(key), None) for key in preview.read_only
        ]

    def _without_expiry(self, attempt: Attempt) -> str:
        """Run it again with the temporary entries that it found gone, and say if that matters."""
        state, player, found = self._state, self._player, attempt.found
        gone = {
            slot
            for verb, slot, _ in attempt.operations.list
            if slot.tier == "temporary" and slot.kind == "data" and verb is Verb.READ
            if player.store.is_expired(player.entry(slot))
        }
        if not gone:
            return ""

        def lookup(key: bytes) -> tuple[bytes, int | None] | None:
            held = state.lookup(key)
            return (held[0], player.ledger) if held and state.slot(key) in gone else held

        other = self._binding.preview(attempt.submission, lookup)
        if other.error != found.error:
            return f"fails with {other.error}" if other.error else "succeeds"
        if other.result != found.result:
            return f"gives {describe(state.decoder.decode(other.result)):.60}"
        touched = {*attempt.footprint.read_only, *attempt.footprint.read_write}
        return "" if set(other.read_only) <= touched else "uses other entries"

    def _store(self, call: Call, attempt: Attempt) -> None:
        """Keep the host's entries, and make sure that splitlab's ledger came to the same."""
        state, applied = self._state, attempt.applied
        writable, has_nonce = set(attempt.footprint.read_write), False
        for key, new, _, live_until in applied.changes:
            slot = state.slot(key)
            entry = self._player.entry(slot)
            if new is not None:
                state.entries[key] = new
            elif key in writable:
                state.entries.pop(key, None)
            if slot.kind == "nonce":  # simulation keeps it as long as it can; a signature does not
                has_nonce = True
            elif key in writable and entry.size != len(new or b""):
                raise _disagreement(f"{entry} is {entry.size} B, not {len(new or b'')}")
            elif entry.size and live_until is not None and entry.live_until != live_until:
                raise _disagreement(f"{entry} lives until {entry.live_until}, not {live_until}")
        used = call.usage.footprint_entries, call.usage.write_entries
        if used != (sum(map(len, attempt.footprint)), len(writable)):
            raise _disagreement(f"{call.name} has a footprint and writes of {used}")
        if call.rent != applied.rent and not has_nonce:
            raise _disagreement(f"{call.name} pays {call.rent} of rent, not {applied.rent}")


def _needs_signatures(auth: Sequence[bytes]) -> bool:
    return not all(entry.startswith(xdr.SOURCE_CREDENTIALS) for entry in auth)


def _family(slot: Slot) -> FamilyOf:
    return None if slot.kind == "classic" else slot.owner, slot.tier, slot.name


def _disagreement(what: str) -> RuntimeError:
    return RuntimeError(
        f"splitlab disagrees with the Soroban host, which is a bug to report: {what}"
    )
