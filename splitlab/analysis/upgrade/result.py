"""An upgrade's changes, migrations and house rules, as tables and in words."""

from collections import Counter, defaultdict
from functools import cached_property

import pandas as pd

from splitlab.analysis.upgrade.house_rules import house_rules
from splitlab.analysis.upgrade.migration import ASSUMED, STEPS, Action, migration_cost
from splitlab.errors import InputError
from splitlab.layout.compare import Change, changes
from splitlab.layout.compare_types import EFFECTS, LENIENT, STRICT, Effect
from splitlab.layout.layout import Layout
from splitlab.protocol.network import Network
from splitlab.units import counted, xlm

OLDEST_SDK = 20
ENTRIES = 1_000  # of each family, unless told
MOST_NAMED = 8
MOST_ENTRIES = 10**9


class Diff:
    """Old entries under new code built with `sdk`. Without one, a trap on any SDK counts."""

    def __init__(
        self, old: Layout, new: Layout, network: Network, *, sdk: int | None, entries: int
    ) -> None:
        check_sdk(sdk)
        if not (isinstance(entries, int) and 0 <= entries <= MOST_ENTRIES):
            raise InputError(f"entries: give a whole number from 0 to {MOST_ENTRIES:,}")
        self.old, self.new, self.network, self.sdk, self.entries = old, new, network, sdk, entries
        rank = list(EFFECTS).index
        self._changes = sorted(changes(old, new), key=lambda change: rank(self._effect(change)))

    @property
    def title(self) -> str:
        old, new = (f"{layout.title} ({layout.variant})" for layout in (self.old, self.new))
        return f"{old} to {new}, built with {f'SDK {self.sdk}' if self.sdk else 'any SDK'}"

    @property
    def breaking(self) -> bool:
        return any(self._effect(change) != "safe" for change in self._changes)

    @property
    def verdict(self) -> str:
        counts = Counter(map(self._effect, self._changes))
        tally = ", ".join(f"{count:,} {effect}" for effect, count in counts.items())
        return f"{'Breaking' if self.breaking else 'Not breaking'}: {tally or 'no changes'}."

    @property
    def assumptions(self) -> list[str]:
        keys = (*self.old.keys.values(), *self.new.keys.values())
        unsure = list(dict.fromkeys(key.name for key in keys if key.assumed))
        named = ", ".join(unsure[:MOST_NAMED]) + " and others" * (len(unsure) > MOST_NAMED)
        blind = [
            f"Assumed: part of {counted(len(unsure), 'key')}, where a real change may not show:"
            f" {named}. `splitlab keys` says which part."
        ]
        priced = [f"Network: {self.network}.", f"Assumed: {ASSUMED}"]
        return priced * self.breaking + blind * bool(unsure)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Every change, worst first."""
        rows = [
            (each.name, each.difference.place, self._effect(each), each.difference.sentence)
            for each in self._changes
        ]
        return pd.DataFrame(rows, columns=["key", "place", "effect", "change"])

    @cached_property
    def by_sdk(self) -> pd.DataFrame:
        """Each change's effect under both ways of decoding, whatever `sdk` is."""
        found = [change.difference for change in self._changes]
        return pd.DataFrame(
            [(each.strict, each.lenient, each.sentence) for each in found],
            index=[_where(change.name, change.difference.place) for change in self._changes],
            columns=[STRICT, LENIENT, "change"],
        )

    @cached_property
    def migrations(self) -> pd.DataFrame:
        """What each broken family needs, and its fee in stroops."""
        broken = defaultdict(list)
        for change in self._changes:
            if change.old and self._effect(change) != "safe":
                broken[change.old].append(change)
        rows = []
        for old, own in broken.items():
            # Entries that would be found under the wrong key must move too.
            moves = [
                change
                for change in own
                if self._effect(change) == "orphaning" or change.difference.in_key
            ]
            new = self.new.keys.get(old.name) or (moves or own)[0].new
            action: Action = "remove" if new is None else "move" if moves else "rewrite"
            cost = migration_cost(self.network, action, old, new, self.entries)
            how = STEPS[action]
            if old.shape.arguments and cost.entries < self.entries:
                how += f". Only {cost.entries:,} fit in the instance"
            rows.append((old.name, action, *cost, how))
        return pd.DataFrame(
            rows, columns=["key", "action", "entries", "transactions", "fee", "how"]
        )

    @cached_property
    def house_rules(self) -> pd.DataFrame:
        """The layout's own rules, which have no say in `breaking`."""
        rows = list(house_rules(self.old, self.new, self._changes))
        return pd.DataFrame(rows, columns=["rule", "kept", "why"])

    def __repr__(self) -> str:
        changed = [
            f"  {effect:<9}  {_where(key, place)}: {change}."
            for key, place, effect, change in self.changes.to_numpy()
        ]
        migrations = [
            f"  {key}: {how}. {xlm(fee)} for {counted(entries, 'entry', 'entries')},"
            f" in {counted(transactions, 'transaction')}."
            for key, _, entries, transactions, fee, how in self.migrations.to_numpy()
        ]
        rules = [
            f"  {'kept' if kept else 'broken':<9}  {rule}: {why}."
            for rule, kept, why in self.house_rules.to_numpy()
        ]
        sections = {
            "Changes": changed,
            "Migration": migrations,
            "House rules, apart from what really breaks": rules,
        }
        paragraphs = [
            [self.title, self.verdict],
            *([heading, *lines] for heading, lines in sections.items() if lines),
            self.assumptions,
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _effect(self, change: Change) -> Effect:
        return change.difference.effect(self.sdk)


def _where(key: str, place: str) -> str:
    if place in ("key", "tier", "TTL", "order", "value"):
        return key or "Every key"
    return place if place.startswith(f"{key}.") else f"{key}, {place}"


def check_sdk(sdk: int | None) -> None:
    if sdk is not None and not (isinstance(sdk, int) and sdk >= OLDEST_SDK):
        raise InputError(f"sdk: give a major version from {OLDEST_SDK}, such as 27, not {sdk!r}")
