"""Does what RPC and a validator do with a transaction: find its footprint, apply it, and store it.

There are three ways to the footprint, tried from the quickest. Each gives the same numbers.

1. `_repeated` guesses it from the function's last call, and applies the call once.
2. `_guessed` previews the call for its keys, and guesses only which of them it writes.
3. `_simulated` runs the host's full simulation, which parses the Wasm again.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from splitlab.engine import failures, xdr
from splitlab.engine.binding import Submission
from splitlab.engine.expiry import ExpiryTrials
from splitlab.engine.operations import OBSERVED, Operations
from splitlab.engine.precedent import Declared, Footprint, Precedent, contracts_among, family
from splitlab.engine.recording import Invocation, RecordedCall, Slot, Verb
from splitlab.engine.spec import from_val
from splitlab.engine.state import State
from splitlab.layout.types import Type
from splitlab.layout.values import Address
from splitlab.ledger.records import Call, OnHost
from splitlab.ledger.store import INSTANCE_KEY
from splitlab.protocol import ttl
from splitlab.protocol.arithmetic import I64_MAX

# The host runs this far past a limit, so that a call just over it can say how much it needs.
BUDGET_MARGIN = 1.1
BUDGET_WITHOUT_LIMITS = 4
OUTSIDE_FOOTPRINT = "Storage/ExceededLimit"


class Attempt(NamedTuple):
    """A transaction that the host has run, and nothing has yet stored."""

    submission: Submission
    declared: Declared
    found: Any  # the report of its first pass, which decides whether it fails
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
        self._precedents: dict[tuple[Any, ...], Precedent] = {}
        self._trials = ExpiryTrials(state)

    def submit(
        self,
        function: bytes,
        arguments: Sequence[bytes],
        invocation: Invocation,
        output: Type,
        *,
        by: Address | None,
        deployer: Address,
        label: str = "",
    ) -> Call:
        """`by` pays; or else the first account that must authorise, or else the deployer."""
        store, name = self._player.store, (invocation.contract, invocation.name)
        path = (*name, *contracts_among(arguments))
        precedent = self._precedents.get(path) or self._precedents.get(name)
        guess = precedent.guess(arguments) if precedent else None
        source = by or (self._account(guess.source) if guess else deployer)
        submission, attempt = self.submission(function, source), None
        # With no authorisation to prove it, a guessed payer counts only if it is the usual one.
        is_payer = by or source == deployer or (guess and guess.auth)
        if precedent and precedent.was_guessable and guess and is_payer:
            attempt = self._repeated(submission, guess, precedent)
        if not attempt:
            submission, preview = self._previewed(submission, None if by else deployer)
            if preview.error != failures.OUT_OF_BUDGET:  # or it would only take as long again
                attempt = (
                    self._guessed(submission, preview, guess, precedent)
                    if precedent and guess
                    else None
                )
                attempt = attempt or self._simulated(submission, label)

        payer = self._account(submission.source)
        transaction = RecordedCall(
            invocation, payer, store.ledger, store.moment, store.simulating, [], OnHost()
        )
        if not attempt:
            self._describe_overrun(transaction, preview)
        else:
            if invocation.contract and not attempt.found.error:
                latest = _precedent(arguments, attempt, guess)
                self._precedents[name] = self._precedents[path] = latest
            self._describe(transaction, attempt, output)
            if transaction.trap and not by:
                asked = (each for each in attempt.operations.asked if not each.is_contract)
                transaction.caller = next(asked, payer)
        call = self._player.play(transaction)
        self._state.recording.transactions.append(transaction)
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
        resources = xdr.resources(*footprint)
        return self._binding.apply(submission, resources, restored, entries, auth, OBSERVED)

    def _account(self, account_id: bytes) -> Address:
        return self._state.decoder.address(bytes(4) + account_id)

    def _authorised(self, submission: Submission, auth: Sequence[bytes]) -> tuple[Address, ...]:
        signers = (
            self._account(submission.source)
            if entry.startswith(xdr.SOURCE_CREDENTIALS)
            else self._state.decoder.address_at(entry, 4)
            for entry in auth
        )
        return tuple(dict.fromkeys(signers))

    def _repeated(
        self, submission: Submission, guess: Declared, precedent: Precedent
    ) -> Attempt | None:
        """One pass, if the call uses just what its precedent suggests."""
        state, keys = self._state, (*guess.footprint.read_only, *guess.footprint.read_write)
        if any(self._is_archived(state.slot(key)) for key in keys if key in state.entries):
            return None
        applied = self.apply(submission, guess.footprint, guess.auth)
        if applied.error:
            return None
        operations = Operations(state, applied)
        if len(operations.asked) != precedent.authorisations or not _proves(
            operations, guess.footprint
        ):
            return None
        return Attempt(submission, guess, applied, applied, operations)

    def _previewed(
        self, submission: Submission, deployer: Address | None
    ) -> tuple[Submission, Any]:
        """With a `deployer`, the first account that must authorise pays, or else the deployer."""
        preview = self._binding.preview(submission, self._state.lookup)
        if deployer:
            authorised = self._authorised(submission, preview.auth)
            payer = next((each for each in authorised if not each.is_contract), deployer)
            if xdr.account_id(payer) != submission.source:
                submission = submission._replace(source=xdr.account_id(payer))
                if not preview.error:
                    preview = self._binding.preview(submission, self._state.lookup)
        return submission, preview

    def _guessed(
        self, submission: Submission, preview: Any, guess: Declared, precedent: Precedent
    ) -> Attempt | None:
        """Two passes, if it writes the same families of keys as its precedent."""
        state, auth, footprint = self._state, preview.auth, Footprint([], [])
        if preview.error or _needs_signatures(auth):
            return None
        for key in preview.read_only:
            slot = state.slot(key)
            may_be_deployed = slot.kind == "code" or slot.key == INSTANCE_KEY
            if self._is_archived(slot) or (may_be_deployed and key not in state.entries):
                return None
            is_written = family(slot) in precedent.written and key not in guess.footprint.read_only
            footprint[is_written].append(key)
        applied = self.apply(_unbounded(submission), footprint, auth)
        if applied.error:
            return None
        operations = Operations(state, applied)
        was_refused = any(error == OUTSIDE_FOOTPRINT for _, error in operations.failures)
        if was_refused or _keys(operations.written) != set(footprint.read_write):
            return None
        declared = Declared(submission.source, footprint, auth)
        return Attempt(submission, declared, preview, applied, operations)

    def _simulated(self, submission: Submission, label: str) -> Attempt:
        simulated = self._binding.simulate(submission, self._state.lookup, diagnose=True)
        footprint, auth = Footprint(simulated.read_only, simulated.read_write), simulated.auth
        grants_all = simulated.error or _needs_signatures(auth)
        applied = self.apply(_unbounded(submission), footprint, None if grants_all else auth)
        if applied.result != simulated.result and not simulated.error:
            raise _disagreement(f"a call ends as {applied.error}, unlike its simulation")
        declared = Declared(submission.source, footprint, auth)
        return Attempt(
            submission, declared, simulated, applied, Operations(self._state, applied, label)
        )

    def _is_archived(self, slot: Slot) -> bool:
        return slot.tier != "temporary" and self._player.store.is_expired(self._player.entry(slot))

    def _describe(self, transaction: RecordedCall, attempt: Attempt, output: Type) -> None:
        submission, (_, (read_only, read_write), auth), found, applied, operations = attempt
        state, diagnostics = self._state, tuple[str, ...]()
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
        authorised = self._authorised(submission, auth)
        footprint = {*read_only, *read_write}
        if_live = self._trials.with_expired_entries(transaction, submission, found, footprint)
        transaction.on_host = OnHost(authorised, diagnostics, if_live)
        transaction.required = self._trials.required_entries(transaction, submission)

    def _describe_overrun(self, transaction: RecordedCall, preview: Any) -> None:
        transaction.trap = failures.out_of_budget(self._player.network, preview.instructions)
        transaction.instructions, transaction.memory_bytes = preview.instructions, preview.memory
        transaction.operations = [
            (Verb.LOAD, self._state.slot(key), None) for key in preview.read_only
        ]

    def _store(self, call: Call, attempt: Attempt) -> None:
        """Keep the host's entries, and make sure that splitlab's ledger came to the same."""
        state, applied = self._state, attempt.applied
        writable = set(attempt.declared.footprint.read_write)
        # With expiry off, the host is told of other TTLs than the ledger has.
        has_same_ttls = has_same_rent = self._player.store.expiry
        for key, new, _, live_until in applied.changes:
            slot = state.slot(key)
            entry = self._player.entry(slot)
            if new is not None:
                state.entries[key] = new
            elif key in writable:
                state.entries.pop(key, None)
            if slot.kind == "nonce":  # simulation keeps it as long as it can; a signature does not
                has_same_rent = False
            elif key in writable and entry.size != len(new or b""):
                raise _disagreement(f"{entry} is {entry.size} B, not {len(new or b'')}")
            elif has_same_ttls and entry.size and live_until not in (None, entry.live_until):
                raise _disagreement(f"{entry} lives until {entry.live_until}, not {live_until}")
        used = call.usage.footprint_entries, call.usage.write_entries
        if used != (sum(map(len, attempt.declared.footprint)), len(writable)):
            raise _disagreement(f"{call.name} has a footprint and writes of {used}")
        if call.rent != applied.rent and has_same_rent:
            raise _disagreement(f"{call.name} pays {call.rent} of rent, not {applied.rent}")


def _needs_signatures(auth: Sequence[bytes]) -> bool:
    return not all(entry.startswith(xdr.SOURCE_CREDENTIALS) for entry in auth)


def _unbounded(submission: Submission) -> Submission:
    """For a call that has kept to its budget, so that observing it cannot run out."""
    return submission._replace(max_instructions=I64_MAX, max_memory=I64_MAX)


def _keys(slots: Iterable[Slot]) -> set[bytes]:
    return {slot.ledger_key for slot in slots} - {b""}


def _proves(operations: Operations, footprint: Footprint) -> bool:
    """Whether the call was seen to need every key of its footprint, and to write those writable."""
    used = _keys({slot for _, slot, _ in operations.list})
    return (
        not operations.failures
        and _keys(operations.written) == set(footprint.read_write)
        and used == {*footprint.read_only, *footprint.read_write}
        and len(used) == sum(map(len, footprint))
    )


def _precedent(arguments: Sequence[bytes], attempt: Attempt, guess: Declared | None) -> Precedent:
    declared, operations = attempt.declared, attempt.operations
    was_guessable = attempt.found is attempt.applied or (
        guess == declared
        and not _needs_signatures(declared.auth)
        and _proves(operations, declared.footprint)
    )
    written = frozenset(map(family, operations.written))
    return Precedent(arguments, declared, len(operations.asked), written, was_guessable)


def _disagreement(what: str) -> RuntimeError:
    return RuntimeError(
        f"splitlab disagrees with the Soroban host, which is a bug to report: {what}"
    )
