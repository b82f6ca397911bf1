"""Steps and lives in words and table cells, for the screen, plain text and Markdown alike."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from splitlab.analysis.findings.size import KEY_SIZE, NEAR
from splitlab.analysis.run import Run
from splitlab.ledger.records import REMOVE, RESTORE, WRITE, Entry
from splitlab.ledger.trace import Ints
from splitlab.stepper.changes import EntryChange, name_of
from splitlab.stepper.expiries import Expiry
from splitlab.stepper.selection import NONE, LifeEvent, Selection
from splitlab.stepper.steps import CallStep, ExpiryStep, Headroom, Step, Steps
from splitlab.stepper.values import exactly
from splitlab.units import counted, day_number, listed

NUMBER_COLUMNS = ("Bytes", "TTL, ledgers", "TTL, days", "Rent, XLM")
ENTRY_COLUMNS = ("Key", "Where", "What happened", *NUMBER_COLUMNS)
EXPIRY_COLUMNS = ("Key", "Where", "What happens", "Bytes", "The next call to touch it")
LIFE_COLUMNS = ("When", "Payer and call", "What happens", *NUMBER_COLUMNS, "Call's fee, XLM")
LIMIT_COLUMNS = ("Limit", "Used", "Allowed", "Left")
PLACES = {"instance key": "in instance", "classic": "classic", "code": "code"}


class Origin(NamedTuple):
    """Which run the steps are from, and what it takes for granted. A bare `Env` has no `run`."""

    title: str
    caveats: Sequence[str]
    main_assumptions: Sequence[str]
    assumptions: Sequence[str]
    run: Run | None = None


class Row(NamedTuple):
    """A table's row, the step that it leads to if any, and a word for its colour."""

    cells: list[str]
    position: int | None
    mood: str


def where(step: Step) -> str:
    what = "Expiry"
    if isinstance(step, CallStep):
        what = f"Call {step.call.index:,} (last: {len(step.steps) - 1:,})"
    return f"{what}, ledger {step.ledger:,}, {step.steps.date(step.ledger)}"


def mood(step: Step) -> str:
    if isinstance(step, ExpiryStep):
        return step.fate
    if not step.applied:
        return "" if step.call.ok else "failed"
    return "restored" if any(each.access.ops & RESTORE for each in step.changes) else ""


def remarks(step: CallStep) -> list[str]:
    """Who pays and what moves."""
    call, on_host = step.call, step.call.on_host
    told = []
    if step.applied:
        parts = ", ".join(f"{name} {stroops:,}" for name, stroops in call.fees.parts.items())
        told.append(f"{call.caller} pays {call.fee:,} stroops ({exactly(call.fee)} XLM): {parts}.")
    else:
        why = "It was only simulated" if call.ok else "It is undone"
        told.append(f"{why}: nothing changes and nobody pays. The rows show what it attempted.")
    if on_host and on_host.authorised:
        told.append(f"It is authorised by {listed(map(str, on_host.authorised))}.")
    if on_host and on_host.without_expiry:
        told.append(f"Had the expired entry been live, this call {on_host.without_expiry}.")
    verb = "moves" if step.applied else "would have moved"
    for (sender, amount), alike in groupby(call.transfers, attrgetter("sender", "amount")):
        recipients = [str(transfer.recipient) for transfer in alike]
        to = "each of " * (len(recipients) > 1) + listed(recipients)
        told.append(f"{exactly(amount)} {step.steps.asset} {verb} from {sender} to {to}.")
    return told


def nearby_losses(step: CallStep, selection: Selection) -> list[tuple[str, int]]:
    """A sentence on those just before this call or still to come, with the first one's step."""
    steps, told = step.steps, []
    for when, lost in (
        ("Since the call before", selection.losses_before(step)),
        ("After this call", selection.losses_after(step)),
    ):
        if len(lost):
            ledger = int(steps.expiries.ledger[lost[0]])
            in_run: Ints = lost[steps.expiries.ledger[lost] <= steps.trace.end_ledger]
            when, lost = (when, in_run) if len(in_run) else ("After the run, unless extended", lost)
            number = counted(len(lost), "entry", "entries")
            sentence = (
                f"{when}, {number} {steps.expiries[lost[0]].words}, from day {steps.day(ledger)}"
            )
            told.append((f"{sentence}: {steps.named(lost)}.", steps.expiry_position(ledger)))
    return told


def split(step: CallStep, selection: Selection) -> tuple[list[EntryChange], list[EntryChange]]:
    """The followed keys and then what changed; and apart from those, what was only read."""
    followed = [c for c in step.changes if selection.key and selection.entries[c.entry.id]]
    rest = [change for change in step.changes if change not in followed]
    # What a failed call looked for and did not find may be why it failed.
    read = [c for c in rest if c.is_only_read and (step.call.ok or c.access.size)]
    shown = followed + [change for change in rest if change not in read]
    return (shown, read) if shown else (read, [])


def place(entry: Entry) -> str:
    return PLACES.get(entry.family.kind, entry.family.tier)


def what_happened(change: EntryChange) -> list[str]:
    """Its operations, less a reading that goes without saying."""
    if change.is_only_read:
        return change.operations if change.access.size else ["not found"]
    return [operation for operation in change.operations if operation != "read"]


def numbers(change: EntryChange) -> list[str]:
    """The cells of `NUMBER_COLUMNS`."""
    access, ttls = change.access, (change.ttl_before, change.ttl_after)
    days = (
        "" if ttl is None else "archived" if ttl < 0 else day_number(change.network.days(ttl))
        for ttl in ttls
    )
    return [
        _from_to(*(f"{size:,}" if size else "" for size in (access.old_size, access.size))),
        _from_to(*("" if ttl is None else f"{ttl:,}" for ttl in ttls)),
        _from_to(*days),
        exactly(access.rent) if access.rent else "",
    ]


def entry_cells(change: EntryChange) -> list[str]:
    return [change.name, place(change.entry), _described(change), *numbers(change)]


def expiry_rows(step: ExpiryStep, most: int) -> list[Row]:
    return [_expiry_row(step.steps, step.steps.expiries[index]) for index in step.indices[:most]]


def life_rows(selection: Selection, events: Iterable[LifeEvent]) -> list[Row]:
    return [_life_row(selection, event) for event in events]


def limit_cells(headroom: Headroom) -> list[str]:
    limit, used, allowed = headroom
    left = f"{allowed - used:,}" if used <= allowed else f"{used - allowed:,} over"
    return [f"{limit.label} ({limit.unit})", f"{used:,}", f"{allowed:,}", left]


def nearest_limit(step: CallStep) -> str:
    """Any ordinary key takes half of its limit and never grows, so that counts only when near."""
    shares = {each: each.used / max(each.allowed, 1) for each in step.headroom}
    telling = (each for each in shares if each.limit is not KEY_SIZE or shares[each] >= NEAR)
    limit, used, allowed = max(telling, key=shares.__getitem__)
    lead = "Over the limit on" if used > allowed else "The call comes nearest to the limit on"
    return f"{lead} {limit.label}: {used:,} of {allowed:,} {limit.unit}."


def _described(change: EntryChange) -> str:
    done, summary = ", ".join(what_happened(change)), change.summary
    told = f"{done}: {summary.removeprefix('= ')}" if summary else done
    return f"{told}; not extended, as {change.attempts[0].reason}" if change.asks_in_vain else told


def _expiry_row(steps: Steps, expiry: Expiry) -> Row:
    cells = [
        name_of(steps.trace, expiry.entry),
        place(expiry.entry),
        expiry.words,
        f"{expiry.size:,}",
    ]
    if (row := steps.next_row(expiry.entry, expiry.ledger)) is None:
        return Row([*cells, "none"], None, expiry.fate)
    step, access = steps[steps.trace.call[row]], steps.trace.access(row)
    if step.call.error:
        outcome = f"fails with {step.call.error}"
    elif step.call.simulated:
        outcome = "is only simulated"
    elif access.ops & RESTORE:
        outcome = f"restores it, and pays {exactly(access.rent)} XLM of rent for it"
    elif expiry.fate == "archived":
        outcome = "leaves it archived"
    else:
        outcome = "creates it anew" if access.size else "finds nothing"
    then = f"Day {steps.day(step.ledger)}: {step.call.caller}'s {step.call.name} {outcome}"
    return Row([*cells, then], step.position, expiry.fate)


def _life_row(selection: Selection, event: LifeEvent) -> Row:
    steps = selection.steps
    ledger = steps.ledger_at(event.position)
    if event.row == NONE:
        expiry = steps.expiries[event.expiry]
        entry, colour, what = expiry.entry, str(expiry.fate), expiry.words
        who = "after the run, unless extended" if ledger > steps.trace.end_ledger else "no call"
        amounts = [f"{expiry.size:,}", "", "", "", ""]
    else:
        change, step = steps.change(event.row), steps[steps.trace.call[event.row]]
        entry, call, what = change.entry, step.call, _described(change)
        who, colour = f"{call.caller}: {call.name}", "restored" * (change.access.ops & RESTORE > 0)
        if call.error:
            undone = ", which undoes it" if change.access.ops & (WRITE | REMOVE | RESTORE) else ""
            what, colour = f"{what}; the call fails with {call.error}{undone}", "failed"
        elif call.simulated:
            what, colour = f"only simulated: {what}", ""
        amounts = [*numbers(change), exactly(call.fee)]
    if not (selection.entries[entry.id] and selection.entries.sum() == 1):
        what = f"{name_of(steps.trace, entry)}, {place(entry)}: {what}"
    when = f"day {steps.day(ledger)}, {steps.date(ledger).partition(' ')[0]}"
    return Row([when, who, what, *amounts], event.position, colour)


def _from_to(before: str, after: str) -> str:
    """What is new shows only its value now."""
    return after if before in (after, "") else f"{before} → {after or 'none'}"
