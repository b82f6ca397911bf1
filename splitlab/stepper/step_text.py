"""A step in words and table cells, and as Markdown for an audit finding."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from splitlab.ledger.records import Entry
from splitlab.stepper.changes import EntryChange
from splitlab.stepper.steps import CallStep, Expired, Headroom
from splitlab.stepper.values import ABSENT, text
from splitlab.units import XLM, counted, day_number

ENTRY_COLUMNS = ("Key", "Where", "What happened", "Bytes", "TTL in ledgers", "Rent in stroops")
FIELD_COLUMNS = ("Key", "Where", "Field", "Before", "After")
LIMIT_COLUMNS = ("Limit", "Used", "Allowed", "Left")
PLACES = {"instance key": "in the instance", "classic": "classic", "code": "code"}
FATES = {"lost": "lost while still needed", "archived": "archived", "lapsed": "lapsed as intended"}
WHOLE = "(value)"
MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")


class Origin(NamedTuple):
    """Which run a step is from, on what network, and what that run takes for granted."""

    title: str
    assumptions: Sequence[str]


def position(step: CallStep) -> str:
    call, last = step.call, len(step.steps) - 1
    return f"Call {call.index:,} (last: {last:,}), ledger {call.ledger:,}"


def remarks(step: CallStep) -> list[str]:
    arguments = [f"Arguments: {step.long_arguments}."] * bool(step.long_arguments)
    return [*arguments, _cost(step), *_movements(step)]


def _cost(step: CallStep) -> str:
    call = step.call
    if not step.applied:
        why = "It was only simulated" if call.ok else "It is undone"
        return f"{why}: nothing changes and nobody pays. The tables show what it attempted."
    parts = ", ".join(f"{name} {stroops:,}" for name, stroops in call.fees.parts.items())
    return f"{call.caller} pays {call.fee:,} stroops ({_exactly(call.fee)} XLM): {parts}."


def _movements(step: CallStep) -> list[str]:
    verb, sentences = "moves" if step.applied else "would have moved", []
    for (sender, amount), alike in groupby(step.call.transfers, attrgetter("sender", "amount")):
        recipients = [str(transfer.recipient) for transfer in alike]
        to = "each of " * (len(recipients) > 1) + ", ".join(recipients)
        sentences.append(f"{_exactly(amount)} {step.steps.asset} {verb} from {sender} to {to}.")
    return sentences


def expiries(step: CallStep) -> list[tuple[str, str]]:
    """Each sentence with the fate that it tells of."""
    periods = {
        "Since the call before": step.expired_before,
        "After this call": step.expired_after,
        "After the run, unless extended": step.lost_later,
    }
    return [(each.fate, _expiry(when, each)) for when, all_ in periods.items() for each in all_]


def place(entry: Entry) -> str:
    return PLACES.get(entry.family.kind, entry.family.tier)


def entry_cells(change: EntryChange) -> list[str]:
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


def plain(step: CallStep) -> str:
    """What a stepper prints where it cannot be drawn."""
    entries = (" | ".join(filter(None, entry_cells(change))) for change in step.changes)
    return "\n".join([f"{position(step)}. {step.sentence}", *_told(step), *entries])


def markdown(step: CallStep, origin: Origin) -> str:
    changed = [row for change in step.changes for row in _changed_rows(change)]
    noted = defaultdict(list)
    for change in step.changes:
        for note in change.notes:
            noted[note].append(change.name)
    blocks = [
        f"### {position(step)}",
        _escaped(step.sentence),
        _bullets(_told(step)),
        _table(ENTRY_COLUMNS, map(entry_cells, step.changes)),
        _bullets(f"{', '.join(names)}: {note}" for note, names in noted.items()),
        _table(FIELD_COLUMNS, changed) if changed else "",
        _table(LIMIT_COLUMNS, map(limit_cells, step.headroom)),
        _escaped(f"Simulated by splitlab: {origin.title}."),
        _bullets(origin.assumptions),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _changed_rows(change: EntryChange) -> list[list[str]]:
    """A value that comes or goes takes one row, where its fields would bury the rest."""
    key = [change.name, place(change.entry)]
    changed = [field for field in change.fields if field.changed]
    if changed and (change.before is ABSENT or change.after is ABSENT):
        return [[*key, WHOLE, text(change.before), text(change.after)]]
    return [[*key, field.path or WHOLE, field.before, field.after] for field in changed]


def _told(step: CallStep) -> list[str]:
    return [*(sentence for _, sentence in expiries(step)), *remarks(step)]


def _expiry(when: str, expired: Expired) -> str:
    more = expired.number - len(expired.first)
    names = ", ".join(expired.first) + (f" and {more:,} more" if more else "")
    number = counted(expired.number, "entry", "entries")
    return f"{when}, {number} {FATES[expired.fate]}, from day {day_number(expired.day)}: {names}."


def _from_to(before: int | None, after: int | None, missing: str) -> str:
    old, new = (missing if number is None else f"{number:,}" for number in (before, after))
    return new if before == after else f"{old} → {new}"


def _exactly(amount: int) -> str:
    """Assets have seven decimals, as XLM does."""
    whole, fraction = divmod(abs(int(amount)), XLM)
    return f"{'-' if amount < 0 else ''}{whole:,}.{fraction:07}".rstrip("0").rstrip(".")


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *([_escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(line)}" for line in lines)


def _escaped(words: str) -> str:
    """Not every renderer honours a backslash before HTML, so that is written as entities."""
    return MARKUP.sub(r"\\\g<0>", escape(" ".join(words.split()), quote=False))
