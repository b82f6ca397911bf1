"""Rules about expiry: what is lost, what is archived, and what is kept longer than needed."""

from collections.abc import Iterator

import numpy as np

from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import NEEDS, Finding
from splitlab.analysis.guesses import FAILED_ON_EXPIRY
from splitlab.analysis.troubles import times_lost
from splitlab.ledger.records import CREATE, FOREVER, GONE, REMOVE, Family
from splitlab.ledger.trace import Ints
from splitlab.protocol.network import FASTEST_CLOSE
from splitlab.units import Duration, counted, days, xlm

MANY_ENTRIES = 10


def data_lost(run: Evidence) -> Iterator[Finding]:
    failed: dict[str, list[int]] = {}
    for call, span in run.spans.failures.items():
        failed.setdefault(run.entry_of(span).family.name, []).append(call)
    for name, calls in failed.items():
        yield _failure_on_expiry(run, name, calls)
    for family, own in run.families("data"):
        if not len(lost := run.lost(own)):
            yield from _thin_margin(run, family, own)
        elif len(needed := lost[run.spans.is_needed[lost]]):
            yield _expiry_while_needed(run, family, needed)


def _failure_on_expiry(run: Evidence, name: str, calls: list[int]) -> Finding:
    spans, call = run.spans, run.trace.calls[calls[0]]
    span = spans.failures[call.index]
    gone = int(spans.live_until[span]) + 1
    in_all = f" {len(calls):,} calls fail this way." if calls[1:] else ""
    too_short = "" if spans.is_needed[span] else " The layout says that it is no longer needed."
    return Finding(
        "data-lost",
        name,
        f"{run.name_of(span)} is gone for good on {run.day(gone)}. On {run.day(call.ledger)}"
        f" {call.caller}'s {call.name} looks for it, and fails with {call.error}.{in_all}"
        f"{too_short}",
        call.index,
        gone,
        rests_on=FAILED_ON_EXPIRY,
    )


def _expiry_while_needed(run: Evidence, family: Family, lost: Ints) -> Finding:
    spans = run.spans
    first = lost[spans.live_until[lost].argmin()]
    gone, until = int(spans.live_until[first]) + 1, int(run.needed_until[first])
    need = family.needed.text
    if until < FOREVER:
        need = f"for {counted(until - gone + 1, 'ledger')} more, until {run.day(until)}"
    unless = "" if spans.expires[first] else ", unless a later call extends it"
    # As in the run's summary, losses after the run count only if there are none in it.
    alike = lost[spans.expires[lost] == spans.expires[first]]
    return Finding(
        "data-lost",
        family.name,
        f"{run.name_of(first)} is gone for good on {run.day(gone)}{unless}, but is needed {need}."
        + times_lost(spans.entry[alike]),
        int(spans.call_after_expiry(np.array([first]))[0]),
        gone,
        rests_on=run.guesses.premises_of_loss(spans, family),
    )


def _thin_margin(run: Evidence, family: Family, own: Ints) -> Iterator[Finding]:
    """A need in seconds or until a call, met by a TTL only while ledgers close no faster."""
    spans, needed = run.spans, family.needed
    if family.tier != "temporary" or family.role == "cache":
        return
    if needed.seconds:
        held = own[spans.expires[own] | spans.remains[own]]
        since = run.trace.ledger[spans.last_write(held)]
        need = np.full(len(held), needed.seconds / run.network.ledger_seconds)
    elif needed.until and not _waits_in_ledgers(run, needed.until):
        held = own[(spans.size[own] > 0) & (spans.needed_until(own) < FOREVER)]
        sets_ttl = spans.live_until != run.trace.old_live_until[spans.row]
        last_set = np.maximum.accumulate(np.where(sets_ttl, np.arange(len(sets_ttl)), 0))
        since = spans.start[last_set[held]]
        need = np.minimum(spans.needed_until(held), spans.stop[held]) - since
    else:
        return
    lives = spans.live_until[held] - since
    if len(thin := np.flatnonzero(lives * FASTEST_CLOSE < need)):
        worst = thin[lives[thin].argmin()]
        span, ledgers = held[worst], int(lives[worst])
        how_long = f"for {needed.text}" if needed.seconds else needed.text
        if needed.until:
            how_long += f", {days(run.network.days(int(need[worst])))} on,"
        yield Finding(
            "thin-margin",
            family.name,
            f"{run.name_of(span)} is needed {how_long} and lives {ledgers:,} ledgers. If they close"
            f" every {run.network.ledger_seconds * FASTEST_CLOSE:g} s, it is lost after"
            f" {run.network.days(ledgers) * FASTEST_CLOSE:,.1f} days.",
            run.call_of(span).index,
        )


def _waits_in_ledgers(run: Evidence, call: str) -> bool:
    """If so, faster ledgers bring the call forward too."""
    wait = (run.layout.file.workload or {}).get("calls", {}).get(call, {}).get("wait", "")
    return bool((duration := Duration.parse(wait)) and duration.unit == "ledger")


def path_changed(run: Evidence) -> Iterator[Finding]:
    """A compiled call that found an entry gone, and on the host ends otherwise while it is live."""
    trace = run.trace
    for row in np.flatnonzero((trace.ops & GONE > 0) & trace.of_kind("data")).tolist():
        call, entry = trace.calls[trace.call[row]], trace.entries[trace.entry[row]]
        name = entry.family.name
        # If the need is stated, data-lost decides.
        if (
            call.ok
            and call.on_host
            and call.on_host.without_expiry
            and run.guesses.among(["needed"], name)
        ):
            yield Finding(
                "path-changed",
                name,
                f"On {run.day(call.ledger)} {call.caller}'s {call.name} finds {entry} gone, and"
                " succeeds. While that entry is live, the same call"
                f" {call.on_host.without_expiry}.",
                call.index,
            )


def ttl_as_deadline(run: Evidence) -> Iterator[Finding]:
    for key in (key for key in run.layout.keys.values() if key.ttl_is_deadline):
        if key.tier == "temporary":
            why = (
                f"a new entry lives at least {run.network.min_temporary_ttl - 1:,} ledgers more,"
                " and anyone can extend it"
            )
        else:
            why = f"{key.tier} storage is archived and restored, and never reads as absent"
        call = run.first_calls.get(key.name)
        yield Finding("ttl-as-deadline", key.name, f"Expiry is meant to end it, but {why}.", call)


def archival(run: Evidence) -> Iterator[Finding]:
    """Persistent entries and the instance: restored in the run, or with nothing to extend them."""
    for family, own in run.families("data", "instance"):
        if family.tier == "temporary":
            continue
        is_requested, restored = bool(run.requested[own].any()), run.restored(own)
        if not len(restored):
            yield from () if is_requested else _outlived(run, family, own)
        elif not is_requested or run.extended[own].any():  # else an extension never fires
            yield _restoration(run, family, restored, is_requested)


def _outlived(run: Evidence, family: Family, own: Ints) -> Iterator[Finding]:
    spans = run.spans
    # After the run, a policy that no call has used yet may still act.
    ends = spans.remains[own] & (spans.expires[own] | (not _has_policy(run, family)))
    if not len(outlived := own[ends & (run.needed_until[own] > spans.live_until[own])]):
        return
    first = outlived[spans.live_until[outlived].argmin()]
    archived, is_instance = int(spans.live_until[first]) + 1, family.kind == "instance"
    need = "Every call needs it" if is_instance else f"It is needed {family.needed.text}"
    yield Finding(
        "never-extended",
        family.name,
        f"{run.name_of(first)} is archived on {run.day(archived)}. {_why_unextended(run, family)}."
        f" {need}, and the next caller to touch it pays to restore it"
        f"{' and the code' * is_instance}.",
        run.call_of(first).index,
        archived,
        severity=None if family.id in run.requested_in_simulation else "info",
        rests_on=NEEDS,
    )


def _restoration(run: Evidence, family: Family, restored: Ints, is_requested: bool) -> Finding:
    first, (rent, bill) = run.earliest(restored), run.restoration_bill(family, restored)
    call = run.call_of(first)
    why = "No call extends it in time" if is_requested else _why_unextended(run, family)
    return Finding(
        "restored-in-use" if is_requested else "never-extended",
        family.name,
        f"On {run.day(call.ledger)} {call.caller}'s {call.name} has to restore"
        f" {run.name_of(first)}. {why}. {bill}",
        call.index,
        cost=rent,
    )


def _why_unextended(run: Evidence, family: Family) -> str:
    if family.id in run.requested_in_simulation:
        return "Only simulated calls ask to extend it, and they change nothing"
    return "No call in this run extends it" if _has_policy(run, family) else "Nothing extends it"


def _has_policy(run: Evidence, family: Family) -> bool:
    layout = run.layout
    if family.kind == "instance":
        own = layout.policies.get("instance")
        in_instance = (key for key in layout.keys.values() if key.tier == "instance")
        return bool(own and own.extends) or any(map(layout.policy, in_instance))
    return family.name in layout.keys and layout.policy(layout.keys[family.name]) is not None


def never_removed(run: Evidence) -> Iterator[Finding]:
    """Entries that outstay their need, or pile up faster than users where no need is stated."""
    spans, callers = run.spans, len({call.caller for call in run.trace.calls})
    for family, own in run.families("data"):
        table = run.layout.file.keys.get(family.name)
        if not table or family.tier != "persistent" or (run.ops[own] & REMOVE).any():
            continue
        left = own[spans.remains[own]]
        if "needed" in table.model_fields_set or family.role != "record":
            left = left[run.needed_until[left] < run.trace.end_ledger]
            what, least = "after they are needed", 2
        else:
            what, least = "at the end", max(MANY_ENTRIES, callers + 1)
        if len(left) >= least:
            rent = int(run.rent(own[np.isin(spans.entry[own], spans.entry[left])]).sum())
            yield Finding(
                "never-removed",
                family.name,
                f"No call removes it: {len(left):,} entries of {int(spans.size[left].sum()):,} B in"
                f" all remain {what}, and cost {xlm(rent)} of rent.",
                run.call_of(run.earliest(own[run.ops[own] & CREATE > 0])).index,
                cost=rent,
            )
