"""A run's totals, and what goes wrong in it."""

from dataclasses import dataclass

from splitlab.analysis.guesses import Guesses
from splitlab.analysis.spans import Spans
from splitlab.analysis.troubles import Trouble, troubles
from splitlab.protocol.fees import Fees
from splitlab.units import counted

NO_TROUBLE = "No call fails, and nothing is lost or has to be restored."


@dataclass(frozen=True)
class Summary:
    """`entries` and `bytes` are the contracts' data and instances at the end, archived or not."""

    entries: int
    bytes: int
    archived_entries: int
    calls: int
    failed_calls: int
    days: float
    data_rent: int
    code_rent: int
    storage_fee: int
    event_fee: int
    instruction_fee: int  # this and the next are 0 unless a compiled contract was run
    size_fee: int
    troubles: tuple[Trouble, ...]  # at most one of each kind, earliest first

    @classmethod
    def of(cls, spans: Spans, guesses: Guesses) -> "Summary":
        trace = spans.trace
        stored = spans.remains & trace.of_kind("data", "instance")[spans.row]
        return cls(
            entries=int(stored.sum()),
            bytes=int(spans.size[stored].sum()),
            archived_entries=int((stored & spans.expires).sum()),
            calls=len(trace.calls),
            failed_calls=sum(not call.ok for call in trace.calls),
            days=float(trace.day(trace.end_ledger)),
            **trace.fees._asdict(),
            troubles=troubles(spans, guesses),
        )

    @property
    def fees(self) -> Fees:
        return Fees(*(getattr(self, part) for part in Fees._fields))

    @property
    def fee(self) -> int:
        return int(self.fees.total)

    def __repr__(self) -> str:
        size = f"{counted(self.entries, 'entry', 'entries')}, {self.bytes:,} B"
        lines = [
            f"{size} after {counted(self.calls, 'call')} in {self.days:,.1f} days",
            str(self.fees).replace("data rent", "Data rent"),
            *([trouble.sentence for trouble in self.troubles] or [NO_TROUBLE]),
        ]
        return "\n".join(lines)
