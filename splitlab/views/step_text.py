"""A step in words and table cells, and as Markdown for an audit finding."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from splitlab.analysis.step_changes import Change
from splitlab.analysis.steps import Expired, Headroom, Step, days
from splitlab.ledger.records import Entry
from splitlab.units import XLM, counted

ENTRY_COLUMNS = ("Key", "Where", "What happened", "Bytes", "TTL in ledgers", "Rent in stroops")
FIELD_COLUMNS = ("Key", "Field", "Before", "After")
LIMIT_COLUMNS = ("Limit", "Used", "Allowed", "Left")
PLACES = {"instance key": "in the instance", "classic": "classic", "code": "code"}
FATES = {"lost": "lost while still needed", "archived": "archived", "lapsed": "lapsed as intended"}
MARKUP = re.compile(r"[\\`*\[\]<>|#~&$]|(?<![^\W_])_|_(?![^\W_])")


class Origin(NamedTuple):
    """Which run a step is from, on what network, and what that run takes for granted."""

    title: str
    assumptions: Sequence[str]


def position(step: Step) -> str:
    return f"Call {step.call.index:,} of 0 to {len(step.steps) - 1:,}, ledger {step.call.ledger:,}"


def cost(step: Step) -> str:
    call = step.call
    if not step.applied:
        why = "It was only simulated" if call.ok else "It is undone"
        return f"{why}: nothing changes and nobody pays. The tables show what it attempted."
    return (
        f"{call.caller} pays {call.fee:,} stroops ({_exactly(call.fee)} XLM):"
        f" {call.data_rent:,} of data rent, {call.code_rent:,} of code rent,"
        f" {call.storage_fee:,} for reads and writes and {call.event_fee:,} for events."
    )


def movements(step: Step) -> list[str]:
    verb = "moves" if step.applied else "would have moved"
    return [
        f"{_exactly(amount)} {step.steps.asset} {verb} from {sender} to {recipient}."
        for sender, recipient, amount in step.call.transfers
    ]


def expiries(step: Step) -> list[tuple[str, str]]:
    """Each sentence with the fate that it tells of."""
    periods = {"Since the call before": step.expired_before, "After this call": step.expired_after}
    return [(each.fate, _expiry(when, each)) for when, all_ in periods.items() for each in all_]


def place(entry: Entry) -> str:
    return PLACES.get(entry.family.kind, entry.family.tier)


def entry_cells(change: Change) -> list[str]:
    access = change.access
    return [
        change.name,
        place(change.entry),
        ", ".join(change.operations),
        _from_to(access.old_size or None, access.size or None, "absent"),
        _from_to(change.ttl_before, change.ttl_after, "none"),
        f"{access.rent:,}" if access.rent else "",
    ]


def limit_cells(headroom: Headroom) -> list[str]:
    limit, used, allowed = headroom
    left = f"{allowed - used:,}" if used <= allowed else f"{used - allowed:,} over"
    return [f"{limit.label} ({limit.unit})", f"{used:,}", f"{allowed:,}", left]


def plain(step: Step) -> str:
    """What a stepper prints where it cannot be drawn."""
    entries = (" | ".join(filter(None, entry_cells(change))) for change in step.changes)
    return "\n".join([f"{position(step)}. {step.sentence}", *_remarks(step), *entries])


def markdown(step: Step, origin: Origin) -> str:
    changed = [
        [change.name, field.path or "(value)", field.before, field.after]
        for change in step.changes
        for field in change.fields
        if field.changed
    ]
    notes = [f"{change.name}: {note}" for change in step.changes for note in change.notes]
    blocks = [
        f"### {position(step)}",
        _escaped(step.sentence),
        _bullets(_remarks(step)),
        _table(ENTRY_COLUMNS, map(entry_cells, step.changes)),
        _bullets(notes),
        _table(FIELD_COLUMNS, changed) if changed else "",
        _table(LIMIT_COLUMNS, map(limit_cells, step.headroom)),
        _escaped(f"Simulated by splitlab: {origin.title}."),
        _bullets(origin.assumptions),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _remarks(step: Step) -> list[str]:
    return [*(sentence for _, sentence in expiries(step)), cost(step), *movements(step)]


def _expiry(when: str, expired: Expired) -> str:
    more = expired.number - len(expired.first)
    names = ", ".join(expired.first) + (f" and {more:,} more" if more else "")
    number = counted(expired.number, "entry", "entries")
    return f"{when}, {number} {FATES[expired.fate]}, from day {days(expired.day)}: {names}."


def _from_to(before: int | None, after: int | None, missing: str) -> str:
    old, new = (missing if number is None else f"{number:,}" for number in (before, after))
    return new if before == after else f"{old} → {new}"


def _exactly(amount: int) -> str:
    """Assets have seven decimals, as XLM does."""
    whole, fraction = divmod(amount, XLM)
    return f"{whole:,}.{fraction:07}".rstrip("0").rstrip(".")


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *([_escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(line)}" for line in lines)


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
