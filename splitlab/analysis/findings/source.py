"""The findings that the importer saw in the source, with the numbers that a network gives them."""

from collections.abc import Iterator

from splitlab.analysis.findings.evidence import Evidence
from splitlab.analysis.findings.rules import RULES, Finding
from splitlab.errors import choose
from splitlab.layout.layout import Key, Layout
from splitlab.layout.schema import Round, SourceFinding
from splitlab.protocol import sizes
from splitlab.protocol.network import Network
from splitlab.units import DAY, counted, days

# A year in ledgers is twice the maximum, and is only optimistic. Seconds give five times as much.
FAR_TOO_LONG = 4
# The smallest event that a Stellar Asset Contract gives a contract's payment to an account.
TRANSFER_EVENT = (
    sizes.EVENT
    + sizes.text(len("transfer"))
    + sizes.CONTRACT_ADDRESS
    + sizes.ACCOUNT_ADDRESS
    + sizes.text(len("native"))
    + 20  # the amount, an i128
)


def shown_by_source(run: Evidence) -> Iterator[Finding]:
    layout, network = run.layout, run.network
    for seen in layout.file.findings:
        choose("rule of a finding", seen.rule, RULES)
        key, severity, numbers = layout.keys.get(seen.key), seen.severity, ""
        if seen.extend_to:
            times = seen.extend_to / (network.max_entry_ttl - 1)
            if times <= 1:
                continue
            numbers = _too_long(seen, times, network)
            if seen.rule == "ttl-too-long" and times < FAR_TOO_LONG:
                severity = "info"
        elif seen.each_round:
            numbers = _most_rounds(seen.each_round, network)
        elif seen.rule == "unbounded-growth" and key:
            numbers = _room(layout, key, seen.collection, network)
        sentences = seen.evidence, numbers, _if_edited(layout, seen)
        evidence = " ".join(filter(None, sentences))
        finding = Finding(seen.rule, seen.key, evidence, severity=severity, place=seen.place)
        cannot_be_restored = seen.rule == "never-extended" and key and key.tier == "temporary"
        yield finding._replace(fix=RULES["data-lost"].fix) if cannot_be_restored else finding


def _if_edited(layout: Layout, seen: SourceFinding) -> str:
    """Editing the layout does not edit the source, so the finding stands until it is deleted."""
    if seen.checksum == layout.checksum(seen.key):
        return ""
    return (
        f"This describes the source as it was imported, and {seen.key} has been changed in the"
        " layout since. Once the source is changed too, import it again or delete this"
        " [[findings]] table."
    )


def _too_long(seen: SourceFinding, times: float, network: Network) -> str:
    most = network.max_entry_ttl - 1
    effect = (
        "it is cut to that" if seen.rule == "ttl-too-long" else "for a temporary entry it traps"
    )
    lasts = days(round(most * network.ledger_seconds / DAY))
    hint = " Was it given in seconds?" if times >= FAR_TOO_LONG else ""
    return f"That is {times:,.1f} times the maximum of {most:,} ({lasts}), so {effect}.{hint}"


def _most_rounds(each: Round, network: Network) -> str:
    """The call's other entries and events count too, so the true number may be a little lower."""
    writes = each.writes + each.transfers
    limits = (
        (network.tx_max_write_ledger_entries, writes, "entries written"),
        (network.tx_max_footprint_entries, writes + each.reads, "entries touched"),
        (network.tx_max_contract_events_size_bytes, each.transfers * TRANSFER_EVENT, "B of events"),
    )
    rounds, limit, unit = min((most // used, most, unit) for most, used, unit in limits if used)
    steps = (
        f"reads {counted(each.reads, 'entry', 'entries')}" * bool(each.reads),
        f"writes {counted(each.writes, 'entry', 'entries')}" * bool(each.writes),
        "moves a token" * bool(each.transfers),
    )
    return (
        f"A round {' and '.join(filter(None, steps))}, so the limit of {limit:,} {unit} allows at"
        f" most {rounds:,} such rounds."
    )


def _room(layout: Layout, key: Key, path: tuple[str, ...] | None, network: Network) -> str:
    limit = network.contract_data_entry_size_bytes
    if not (room := layout.room(key.name, path, limit)):
        return ""
    entry = "the instance" if key.tier == "instance" else "the entry"
    return (
        f"At {room.item_bytes:,} B each, {room.items:,} fill {entry}'s {limit:,} B, and the next"
        " call fails. Addresses are taken to be accounts; text, options and other lists, empty."
    )
