"""A finding's evidence: the step that shows it, the key that it is about, and the rows to quote."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from splitlab.ledger.records import CREATE, GONE, RESTORE, Entry
from splitlab.stepper.selection import NONE, LifeEvent, Selection
from splitlab.stepper.steps import CallStep, Steps
from splitlab.units import DAY

# These may date from an expiry, and name only the call that is nearest to it.
EXPIRY_RULES = ("data-lost", "never-extended")
SIZE_RULES = ("unbounded-growth", "limit-near", "limit-reached")
LEADING_UP = 3  # events quoted before the one that shows the fault


class OpenFinding:
    """`row` is from `run.findings`. `position` is `None` if no call of the run shows it."""

    def __init__(self, steps: Steps, row: Mapping[str, Any]) -> None:
        self.steps, self.row = steps, row
        self.position: int | None = None
        key = row["key"] if row["key"] in steps.families else ""  # else it names a call
        if not pd.isna(row["call"]):
            self.position, entry = self._shown_by(steps[int(row["call"])])
            # Keys that pile up in an instance are at fault together.
            if entry and not (entry.family.kind == "instance key" and row["rule"] in SIZE_RULES):
                key = steps.names[entry.id]
        self.selection = Selection(steps, key)

    def proof(self) -> list[LifeEvent]:
        """The key's first event, those that lead up to the fault, and what comes of it."""
        if self.position is None or not self.selection.key:
            return []
        is_about_size = self.row["rule"] in SIZE_RULES
        life = self.selection.life
        before = [event for event in life if event.position < self.position]
        after = [event for event in life if event.position > self.position]
        now = life[len(before) : len(life) - len(after)][:LEADING_UP]
        if is_about_size:
            before, after = list(filter(self._resizes, before)), []
        expiry = next((n for n, event in enumerate(after) if event.expiry != NONE), len(after))
        is_expiry = any(event.expiry != NONE for event in now)
        outcome = after[:1] if is_expiry else after[expiry : expiry + 2]
        has_happened = any(event.expiry != NONE for event in before[-1:])
        return sorted(
            {*before[:1], *before[-LEADING_UP:], *now, *([] if has_happened else outcome)}
        )

    def _resizes(self, event: LifeEvent) -> bool:
        trace, row = self.steps.trace, event.row
        return row != NONE and bool(trace.applied[row] and trace.size[row] != trace.old_size[row])

    def _shown_by(self, step: CallStep) -> tuple[int, Entry | None]:
        steps, family = self.steps, self.row["key"]
        own = [change for change in step.changes if change.entry.family.name == family]
        ledger = steps.trace.start_ledger + round(
            self.row["day"] * DAY / steps.trace.network.ledger_seconds
        )
        everything = np.ones(len(steps.trace.entries), np.bool_)
        expired = map(
            steps.expiries.__getitem__, steps.expiries.between(ledger - 1, ledger, everything)
        )
        expiring = [each.entry for each in expired if each.entry.family.name == family]
        suffers = [
            change.entry
            for change in own
            if change.access.ops & RESTORE or (change.entry in expiring and not step.call.ok)
        ]
        if self.row["rule"] in EXPIRY_RULES and (suffers or expiring):
            position = step.position if suffers else steps.expiry_position(ledger)
            return position, (suffers or expiring)[0]
        if self.row["rule"] in SIZE_RULES:
            own.sort(key=lambda change: -change.access.size)
        else:
            own.sort(key=lambda c: (not c.access.ops & (RESTORE | GONE | CREATE), not c.attempts))
        return step.position, own[0].entry if own else None
