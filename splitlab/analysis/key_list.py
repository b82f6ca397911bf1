"""A layout's keys, as an answer."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from splitlab.analysis import frames
from splitlab.analysis.assumptions import unread_places
from splitlab.layout.layout import Layout
from splitlab.units import counted
from splitlab.views.result import Result, ResultTable

COLUMNS = {"name": "Key", "tier": "Tier", "type": "Type"}
POLICY_COLUMNS = {"threshold": "Threshold", "extend_to": "Extend to"}


class KeyList(Result):
    def __init__(self, layout: Layout) -> None:
        self.layout, self.keys = layout, frames.keys(layout)

    @property
    def title(self) -> str:
        return f"{self.layout.title} ({self.layout.variant})"

    @property
    def headline(self) -> str:
        tiers = Counter(key.tier for key in self.layout.keys.values())
        by_tier = ", ".join(f"{count:,} {tier}" for tier, count in tiers.items())
        total = counted(len(self.keys), "key") + (f": {by_tier}." if tiers else ".")
        return "\n".join([total, *unread_places(self.layout)])

    @property
    def tables(self) -> list[ResultTable]:
        if self.keys.empty:
            return []
        described = self.keys[self.keys["purpose"] != ""]
        return [
            ResultTable("Keys, with TTLs in ledgers", self.keys, COLUMNS | POLICY_COLUMNS),
            ResultTable("What they are for", described, {"name": "Key", "purpose": "Purpose"}),
        ]

    @property
    def assumptions(self) -> list[str]:
        keys = self.layout.keys.values()
        return [f"Assumed: {key.name}: {key.assumed}" for key in keys if key.assumed]

    @property
    def data(self) -> Mapping[str, Any]:
        return {"contract": self.layout.name, "variant": self.layout.variant, "keys": self.keys}
