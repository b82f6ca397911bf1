"""The answer of `diff`: an upgrade's changes, its migrations and its house rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from splitlab.analysis.upgrade.absent import Calls, added_keys, harm_of_absence
from splitlab.analysis.upgrade.house_rules import house_rules
from splitlab.analysis.upgrade.migration import ASSUMED, STEPS, Action, KeySizes, migration_cost
from splitlab.layout.compare import KeyChange, changes, on_any_sdk
from splitlab.layout.compare_types import EFFECTS, LENIENT, STRICT, Effect
from splitlab.layout.layout import Key, Layout
from splitlab.layout.schema import SKETCH
from splitlab.protocol.network import Network
from splitlab.units import counted, listed, xlm
from splitlab.views.result import Result, ResultTable, captioned, money
from splitlab.views.theme import Figure
from splitlab.views.verdicts import grid

if TYPE_CHECKING:
    from splitlab.views.live import Picture

BREAKING = ("trapping", "silent", "orphaning")
EFFECT_STYLES = dict.fromkeys(EFFECTS, "mixed") | {"safe": "good", "trapping": "bad"}
TWO_WAYS = ("key-collision", "wrong-tier")  # the importer's findings of one key used in two ways
MOST_DRAWN = 40
MOST_LISTED = 10
MOST_NOTES = 3


class Upgrade(Result):
    """What new code built with `sdk` does with old entries. With no `sdk`, any SDK's trap counts.

    It is `breaking`, or `safe`, or neither if the source does not settle how a key is stored.
    """

    def __init__(
        self,
        old: Layout,
        new: Layout,
        network: Network,
        *,
        sdk: int | None,
        entries: int,
        enforce_house_rules: bool,
    ) -> None:
        self.old, self.new, self.network, self.sdk, self.entries = old, new, network, sdk, entries
        self._enforce_house_rules = enforce_house_rules
        self._old_calls, self._new_calls = calls = Calls(old), Calls(new)
        imported = (each.layout for each in calls if each.are_imported)
        notes = dict.fromkeys(note for each in imported for note in each.file.assumptions)
        self._notes = [note for note in notes if note != SKETCH]  # no schedule is used here
        self._layout_changes = changes(old, new)
        self._added = added_keys(self._layout_changes)
        missing = {each.name: each for each in harm_of_absence(*calls, self._added)}
        rest = (each for each in self._layout_changes if each.old or each.name not in missing)
        every, rank = [*missing.values(), *_used_two_ways(old, new), *rest], list(EFFECTS).index
        self._changes = sorted(every, key=lambda change: rank(self._effect(change)))

    @property
    def breaking(self) -> bool:
        return any(self._effect(change) in BREAKING for change in self._changes)

    @property
    def safe(self) -> bool:
        return all(self._effect(change) == "safe" for change in self._changes)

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
            index=list(map(_where, self._changes)),
            columns=[STRICT, LENIENT, "change"],
        )

    @cached_property
    def migrations(self) -> pd.DataFrame:
        """What each broken key needs, and its fee in stroops."""
        broken = defaultdict(list)
        for change in self._changes:
            if self._effect(change) in BREAKING:
                broken[change.name].append(change)
        rows, priced = [], cache(partial(migration_cost, self.network))
        for name, own in broken.items():
            action, old, new = self._remedy(own)
            cost = priced(action, KeySizes.of(old), new and KeySizes.of(new), self.entries)
            how = STEPS[action]
            if old.shape.arguments and cost.entries < self.entries:
                how += f". Only {cost.entries:,} fit in the instance"
            rows.append((name, action, *cost, how))
        return pd.DataFrame(
            rows, columns=["key", "action", "entries", "transactions", "fee", "how"]
        )

    @cached_property
    def house_rules(self) -> pd.DataFrame:
        """The layout's own rules, which have no say in `breaking`."""
        rows = list(house_rules(self.old, self.new, self._layout_changes))
        return pd.DataFrame(rows, columns=["rule", "kept", "why"])

    @cached_property
    def gaps(self) -> list[str]:
        """What could not be compared, although the verdict stands without it."""
        return list(self._gaps())

    @property
    def verdict(self) -> str:
        counts = Counter(map(self._effect, self._changes))
        tally = ", ".join(f"{count:,} {effect}" for effect, count in counts.items())
        word = "Breaking" if self.breaking else "Not breaking" if self.safe else "No verdict"
        return f"{word}: {tally or 'no changes'}."

    @property
    def title(self) -> str:
        old, new = (f"{layout.title} ({layout.variant})" for layout in (self.old, self.new))
        return f"{old} to {new}, built with {f'SDK {self.sdk}' if self.sdk else 'any SDK'}"

    @property
    def headline(self) -> str:
        lines = [self.verdict]
        unknown = (each for each in self._layout_changes if self._effect(each) == "unknown")
        if guessed := [each.name for each in unknown]:
            lines.append(
                f"The importer had to guess the type of {listed(guessed)}. Write each side's layout"
                ' with `splitlab import`, state the type, and take "type" out of its `guessed`.'
            )
        if self.breaking:
            keys, fee = listed(self.migrations["key"], 3), xlm(self.migrations["fee"].sum())
            entries = counted(self.migrations["entries"].sum(), "entry", "entries")
            lines.append(f"Migrating {keys} costs {fee}, for {entries}.")
        if broken := [rule for rule, kept, _ in self.house_rules.to_numpy() if not kept]:
            lines.append(f"House rules broken: {listed(broken)}.")
        return "\n".join(lines + self.gaps)

    @property
    def tables(self) -> list[ResultTable]:
        located = self.changes.assign(where=self.by_sdk.index)
        migration = {"key": "Key", "how": "What to do", "entries": "Entries"}
        return [
            ResultTable(
                "Changes", located, {"effect": "Effect", "where": "Where", "change": "What changes"}
            ),
            ResultTable(
                "Migration",
                self.migrations,
                {**migration, "transactions": "Transactions", "fee": money("Fee")},
            ),
            ResultTable(
                "House rules",
                self.house_rules.sort_values("kept", kind="stable"),
                {"rule": "Rule", "kept": "Kept", "why": "Why"},
            ),
        ]

    @property
    def details(self) -> list[str]:
        notes = [f"  {note}" for note in self._notes[:MOST_NOTES]]
        more = len(self._notes) - len(notes)
        notes += [f"  and {more:,} more, among the assumptions"] * (more > 0)
        return (
            ["\n".join(["The importer's notes, which leave the verdict standing:", *notes])]
            if notes
            else []
        )

    @property
    def figure(self) -> Figure | None:
        shown = self.by_sdk.head(MOST_DRAWN)
        if shown.empty:
            return None
        return grid(shown.drop(columns="change"), EFFECT_STYLES, list(shown["change"]))

    @property
    def assumptions(self) -> list[str]:
        assumed = ["A key or field that keeps its name and type keeps its meaning."]
        if initialisers := self._new_calls.initialisers:
            assumed.append(f"An upgrade does not run {listed(initialisers)}.")
        assumed += [ASSUMED] * self.breaking
        assumed += self._notes
        network = [f"Network: {self.network}."] * self.breaking
        return [*network, *(f"Assumed: {each}" for each in assumed), *self.gaps]

    @property
    def main_assumptions(self) -> list[str]:
        priced = ["the smallest entries that their types allow"]
        return ["that what keeps its name and type keeps its meaning", *priced * self.breaking]

    @property
    def data(self) -> Mapping[str, Any]:
        names = ("sdk", "breaking", "safe", "gaps", "changes", "migrations", "house_rules")
        return {name: getattr(self, name) for name in names}

    @property
    def exit_code(self) -> int:
        if self.breaking or (self._enforce_house_rules and not self.house_rules["kept"].all()):
            return 1
        return 0 if self.safe else 2

    def __repr__(self) -> str:
        unsafe = [
            f"  {self._effect(change):<9}  {_where(change)}: {change.difference.sentence}."
            for change in self._changes
            if self._effect(change) != "safe"
        ]
        rest = len(unsafe) - MOST_LISTED
        more = [f"  and {rest:,} more, in `changes`"] * (rest > 0)
        return "\n".join([super().__repr__(), *unsafe[:MOST_LISTED], *more])

    def picture(self) -> "Picture":
        """Each change's effect under each SDK, below a count of the effects."""
        lines = [
            f"{sdks}: " + ", ".join(f"{n:,} {effect}" for effect, n in each.value_counts().items())
            for sdks, each in self.by_sdk.drop(columns="change").items()
        ]
        lines += [f"The first {MOST_DRAWN} changes are drawn."] * (len(self._changes) > MOST_DRAWN)
        text = "\n".join(lines) if self._changes else "Nothing changes."
        return captioned(self.figure or grid(pd.DataFrame(), {}, []), text, self.assumptions)

    def _effect(self, change: KeyChange) -> Effect:
        return change.difference.effect(self.sdk)

    def _remedy(self, own: list[KeyChange]) -> tuple[Action, Key, Key | None]:
        """For one key's breaking changes: what to do, from which key, and to which."""
        old = next((change.old for change in own if change.old), None)
        if not old:
            key = self.new.keys[own[0].name]
            return "write", key, key
        # Entries that would be found under the wrong key must move, like those that are not found.
        moves = [change for change in own if change.difference.in_key]
        new = self.new.keys.get(old.name) or (moves or own)[0].new
        return "remove" if new is None else "move" if moves else "rewrite", old, new

    def _gaps(self) -> Iterator[str]:
        keys = (*self.old.keys.values(), *self.new.keys.values())
        # An importer's guesses are in `guessed`, and a guessed type is a change of its own.
        if unsure := dict.fromkeys(key.name for key in keys if key.assumed and not key.guessed):
            yield (
                "The layouts mark part of these keys as assumed (`splitlab keys` says which), so a"
                f" real change may not show: {listed(unsure)}."
            )
        if self._added and not (self._old_calls.are_known and self._new_calls.are_known):
            side = "old" if self._new_calls.are_known else "new"
            yield (
                f"The {side} layout has no [workload] to say whether a call that worked now"
                " requires these added keys, which are absent after an upgrade:"
                f" {listed(self._added, 3)}."
            )
        unset = [
            each.name
            for each in self._changes
            if not each.old and self._effect(each) == "safe"
            if self._new_calls.initialiser_of(each.name)
        ]
        if unset:
            yield (
                "An upgrade runs no initialiser, so these start absent, unlike in a new"
                f" deployment: {listed(unset)}."
            )


def _used_two_ways(old: Layout, new: Layout) -> Iterator[KeyChange]:
    """A layout holds one type and tier for a key, so a second in the new source is no change."""
    before = {(each.rule, each.key) for each in old.file.findings}
    for each in new.file.findings:
        is_new = each.rule in TWO_WAYS and (each.rule, each.key) not in before
        if is_new and each.key in old.keys:
            sentence = f"{each.place}: {each.evidence.removesuffix('.')}"
            yield KeyChange(old.keys[each.key], None, on_any_sdk("key", "unknown", sentence))


def _where(change: KeyChange) -> str:
    key, place = change.name, change.difference.place
    if place in ("key", "tier", "TTL", "order", "value"):
        return key or "Every key"
    return place if place.startswith(f"{key}.") else f"{key}, {place}"
