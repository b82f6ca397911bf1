"""Rules about expiry: what is lost, what is archived, and what outstays its use."""

from collections.abc import Iterator

import numpy as np

from splitlab.analysis.advice.safety import FASTEST_CLOSE
from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import Finding
from splitlab.ledger.records import CREATE, FOREVER, REMOVE, Family
from splitlab.ledger.trace import Ints
from splitlab.units import xlm

PILE = 10  # entries


def data_lost(run: Evidence) -> Iterator[Finding]:
    spans = run.spans
    for family, own in run.families("data"):
        if not len(lost := run.lost(family, own)):
            yield from _thin_margin(run, family, own)
            continue
        first = lost[spans.live_until[lost].argmin()]
        gone, until = int(spans.live_until[first]) + 1, int(run.needed_until[first])
        need = family.needed.text if until >= FOREVER else f"until {run.day(until)}"
        unless = "" if spans.expires[first] else ", unless a later call extends it"
        in_all = f" {len(lost):,} entries share its fate." if len(lost) > 1 else ""
        yield Finding(
            "data-lost",
            family.name,
            f"{run.entry_of(first)} is needed {need}, but is gone for good on"
            f" {run.day(gone)}{unless}.{in_all}",
            run.call_of(first).index,
            gone,
        )


def _thin_margin(run: Evidence, family: Family, own: Ints) -> Iterator[Finding]:
    """A need in seconds, met by a TTL in ledgers only while ledgers close no faster."""
    spans, seconds = run.spans, family.needed.seconds
    if family.tier != "temporary" or family.role == "cache" or not seconds:
        return
    ending = own[spans.expires[own] | spans.remains[own]]
    written = run.trace.ledger[spans.last_write[ending]]
    lives = spans.live_until[ending] - written
    if len(ending) and run.network.seconds(shortest := int(lives.min())) * FASTEST_CLOSE < seconds:
        span, close = ending[lives.argmin()], run.network.ledger_target_close_time_milliseconds
        yield Finding(
            "thin-margin",
            family.name,
            f"{run.entry_of(span)} is needed for {family.needed.text} and lives {shortest:,}"
            f" ledgers. If they close every {close * FASTEST_CLOSE / 1000:g} s, it is lost after"
            f" {run.network.days(shortest) * FASTEST_CLOSE:,.1f} days.",
            run.call_of(span).index,
        )


def ttl_as_deadline(run: Evidence) -> Iterator[Finding]:
    used = {family.name: own for family, own in run.families("data", "instance key")}
    for key in (key for key in run.layout.keys.values() if key.ttl_is_deadline):
        first = run.earliest(used[key.name]) if key.name in used else None
        if key.tier == "temporary":
            why = (
                f"a new entry lives at least {run.network.min_temporary_ttl - 1:,} ledgers more,"
                " and anyone can extend it"
            )
        else:
            why = f"{key.tier} storage is archived and restored, and never reads as absent"
        call = None if first is None else run.call_of(first).index
        yield Finding("ttl-as-deadline", key.name, f"Expiry is meant to end it, but {why}.", call)


def archival(run: Evidence) -> Iterator[Finding]:
    """Persistent entries and the instance: restored in the run, or with nothing to extend them."""
    spans = run.spans
    for family, own in run.families("data", "instance"):
        if family.tier == "temporary":
            continue
        asked = run.requested[own].any()
        if len(restored := run.restored(own)):
            if not asked or run.extended[own].any():  # else it is an extension that never fires
                yield _restoration(run, family, restored, asked)
        elif not asked and not _has_policy(run, family):
            outlived = own[spans.remains[own] & (run.needed_until[own] > spans.live_until[own])]
            if len(outlived):
                first = outlived[spans.live_until[outlived].argmin()]
                archived = int(spans.live_until[first]) + 1
                is_instance = family.kind == "instance"
                why = "Every call needs it" if is_instance else f"It is needed {family.needed.text}"
                yield Finding(
                    "never-extended",
                    family.name,
                    f"Nothing extends {run.entry_of(first)}, so it is archived on"
                    f" {run.day(archived)}. {why}, and the next caller to touch it pays to"
                    f" restore it{' and the code' * is_instance}.",
                    run.call_of(first).index,
                    archived,
                    severity="info",
                )


def _restoration(run: Evidence, family: Family, restored: Ints, asked: object) -> Finding:
    first, (rent, bill) = run.earliest(restored), run.restoration_bill(family, restored)
    call = run.call_of(first)
    why = "No call extends it in time" if asked else "Nothing extends it"
    return Finding(
        "restored-in-use" if asked else "never-extended",
        family.name,
        f"On {run.day(call.ledger)} {call.caller}'s {call.name} has to restore"
        f" {run.entry_of(first)}. {why}. {bill}",
        call.index,
        cost=rent,
    )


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
            what, least = "at the end", max(PILE, callers + 1)
        if len(left) >= least:
            rent = int(run.rent[own[np.isin(spans.entry[own], spans.entry[left])]].sum())
            yield Finding(
                "never-removed",
                family.name,
                f"No call removes it: {len(left):,} entries of {int(spans.size[left].sum()):,} B in"
                f" all remain {what}, and cost {xlm(rent)} of rent.",
                run.call_of(run.earliest(own[run.ops[own] & CREATE > 0])).index,
                cost=rent,
            )
