"""The advice: ranked changes, the design that they make, and the Rust for it."""

from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from splitlab.analysis.upgrade.migration import ASSUMED as MIGRATION_ASSUMED
from splitlab.analysis.upgrade.migration import MigrationCost
from splitlab.decisions.advice import charts, frames, wording
from splitlab.decisions.advice.edits import CODE, INSTANCE, Edit, policy_of, settings_of
from splitlab.decisions.advice.measures import WORTHWHILE
from splitlab.decisions.advice.rust import RustModule
from splitlab.decisions.advice.search import Search
from splitlab.layout.layout import DROPPED, Layout
from splitlab.protocol.network import FASTEST_CLOSE
from splitlab.units import counted, listed, xlm
from splitlab.views.amounts import percent
from splitlab.views.result import Result
from splitlab.views.theme import Figure

OTHER_FAULTS = "`check` looks for the faults that no tier or TTL cures."
FIRST_CHANGES = 8  # so many are always listed, and the rest if there is room


class Recommendation(NamedTuple):
    """One key's change. `plan.but(settings)` applies it, alone or after any of the others."""

    name: str
    title: str
    effect: str
    caveat: str  # for a move of tier: that it strands data, and what migrating costs
    settings: dict[str, Any]
    saving: float  # stroops a lifecycle
    fixes_fault: bool


class Advice(Result):
    """`plan` is the advised design. `before` and `after` are each design's risk."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.original, self.plan, self.bound = search.original, search.plan, search.bound
        self.before, self.after = search.before, search.after
        self.settings = settings_of(search.edits)

    @property
    def title(self) -> str:
        return self.before.title

    @property
    def headline(self) -> str:
        old, new = self.totals.to_dict("records")
        if self.ranked:
            lines = [
                self._verdict,
                f"A lifecycle costs {xlm(new['data_fee'])} for data (now {xlm(old['data_fee'])})"
                f" and {xlm(new['code_fee'])} for code (now {xlm(old['code_fee'])}).",
                f"Confirmed on {counted(self.after.count, 'new timing')} and in"
                f" {counted(len(self._search.runs), 'full run')}: the changes fail no call and"
                " lose no entry.",
            ]
        else:
            costs = f"{xlm(old['data_fee'])} for data and {xlm(old['code_fee'])} for code"
            lines = [self._verdict, f"A lifecycle costs {costs}.", OTHER_FAULTS]
        if not self._search.is_stated:
            lines.append(
                "The schedule is a guess, so chances and costs are estimates. State a [workload]"
                " for full advice."
            )
        if failing := self.before.over_a_limit if self.ranked else ():
            lines.append(
                f"Today, calls of {listed(failing)} fail on a network limit. Both designs are"
                " priced with every call made, so that they compare."
            )
        if self._migrations:
            lines.append(wording.stranded(self._migrations))
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self._numbered])

    @property
    def details(self) -> list[str]:
        if not self.ranked:
            return []
        numbered = self._numbered
        command = " \\\n  --set ".join(self.plan.command().split(" --set "))
        first, rest = map("\n".join, (numbered[:FIRST_CHANGES], numbered[FIRST_CHANGES:]))
        first += "\nTheir Rust follows, and a command that runs the advised design."
        paragraphs = (first, rest, self.rust, f"To run the advised design:\n{command}")
        return list(filter(None, paragraphs))

    @property
    def figure(self) -> Figure:
        return charts.advice(self.keys, self.placement, self.trials, self.bound)

    @property
    def assumptions(self) -> list[str]:
        *stated, left_out = self.before.assumptions
        return [
            *stated,
            f"Assumed: Ledgers may come to close in {percent(FASTEST_CLOSE)} of today's time, and"
            " a temporary entry must outlast its need even then.",
            "Assumed: Only the scenarios' calls touch these keys.",
            *([MIGRATION_ASSUMED] if self._migrations else ()),
            left_out,
        ]

    @property
    def main_assumptions(self) -> list[str]:
        return ["that only the scenarios' calls touch these keys", *self.before.main_assumptions]

    @property
    def data(self) -> dict[str, Any]:
        tables = ("keys", "totals", "confirmations", "frontier", "trials", "placement")
        return {
            "ranked": [change._asdict() for change in self.ranked],
            "notes": self.notes,
            **{name: getattr(self, name) for name in tables},
            "settings": self.settings,
            "command": self.plan.command(),
            "rust": self.rust,
        }

    @cached_property
    def ranked(self) -> list[Recommendation]:
        """The changes: those that remove a fault, the worst first, and then the savings."""
        ranked = list(map(self._recommendation, self._search.edits))
        return sorted(ranked, key=lambda each: (0, 0) if each.fixes_fault else (1, -each.saving))

    @cached_property
    def notes(self) -> list[str]:
        """What the changes leave unsafe or above the bound, and why."""
        return list(wording.notes(self._search))

    @property
    def rust(self) -> str:
        """A module to add to the contract, whose comments say what to change for each key."""
        return self._rust.text

    @cached_property
    def keys(self) -> pd.DataFrame:
        """A row for the instance, the code and each key. Instance keys share its fee by size."""
        shared = [name for name in (INSTANCE, CODE) if name in self.before.stored]
        frame = pd.DataFrame(map(self._row, (*shared, *self.original.layout.keys)))
        return frame.astype({"threshold": "Int64", "extend_to": "Int64"})

    @property
    def changes(self) -> pd.DataFrame:
        """The rows of `keys` that change, in the order of `ranked`."""
        return self.keys.set_index("name").loc[[each.name for each in self.ranked]].reset_index()

    @cached_property
    def totals(self) -> pd.DataFrame:
        return frames.totals({"current": self.before, "advised": self.after})

    @cached_property
    def confirmations(self) -> pd.DataFrame:
        """The advised design's full runs. Any `trouble` in one is in the original's run as well."""
        rows = []
        for case, run in self._search.runs:
            troubles = [each.sentence for each in run.summary.troubles if each.kind != "restored"]
            replayed = None if case.sample is None else self.after.samples["fee"][case.sample]
            rows.append(
                {
                    "sample": case.sample,
                    "scenario": run.plan.scenario.name,
                    "timing": case.name,
                    "fee": run.summary.fee,
                    "replayed_fee": replayed,
                    "clean": not troubles,
                    "trouble": " ".join(troubles),
                }
            )
        return pd.DataFrame(rows).astype({"sample": "Int64", "replayed_fee": "Int64"})

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """What the advice would cost for other bounds. Each design is measured anew."""
        return frames.frontier(self._search)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Each policy that was tried for each key, with its risk and fee."""
        return frames.trials(self._search)

    @cached_property
    def placement(self) -> pd.DataFrame:
        """Each stored key's tiers, its largest size as an entry, and the calls that touch one."""
        tiers = self.keys[["name", "old_tier", "tier"]][~self.keys["name"].isin((INSTANCE, CODE))]
        return tiers.merge(frames.usage(self.before), on="name")

    @property
    def _verdict(self) -> str:
        bound, edits = percent(self.bound), self._search.edits
        if not edits and (self.notes or not self._search.is_stated):
            return "No change of tier or TTL is advised."
        if not edits:
            return (
                f"Leave it as it is: each key's risk of restoration is within {bound}, and no safe"
                f" change saves {percent(WORTHWHILE)} of the data's cost."
            )
        faults = sum(change.fixes_fault for change in self.ranked)
        savings = sum(edit.cause == "saving" for edit in edits)
        counts = {
            "to remove a fault" if faults == 1 else "to remove faults": faults,
            "on a guess": len(edits) - faults - savings,
            "to save money": savings,
        }
        kinds = ", ".join(
            f"{counted(count, 'change')} {kind}" for kind, count in counts.items() if count
        )
        return f"{kinds}. The aim is a risk of restoration of at most {bound} for each key."

    @property
    def _numbered(self) -> list[str]:
        return [
            f"{number}. {change.title}.\n   {change.effect}"
            for number, change in enumerate(self.ranked, 1)
        ]

    @cached_property
    def _rust(self) -> RustModule:
        return RustModule(self._search.edits, self.original, self.plan)

    @cached_property
    def _migrations(self) -> dict[str, MigrationCost]:
        return frames.migrations(self._search)

    @cached_property
    def _fees(self) -> tuple[dict[str, float], dict[str, float]]:
        return frames.fees(self.before), frames.fees(self.after)

    @cached_property
    def _changes(self) -> dict[str, Recommendation]:
        return {change.name: change for change in self.ranked}

    def _recommendation(self, edit: Edit) -> Recommendation:
        name, cost = edit.name, self._migrations.get(edit.name)
        saving = self._saving(name) + (self._saving(CODE) if name == INSTANCE else 0)
        old = policy_of(self.original.layout, name)
        new = policy_of(self.plan.layout, name) if edit.moves_to != DROPPED else None
        rests_on_a_guess = edit.cause == "restored" and not self._search.is_stated
        return Recommendation(
            name=name,
            title=wording.title(edit, old, new, self.plan.network),
            effect=wording.effect(self._search, edit, saving),
            caveat=wording.stranded({name: cost}) if cost else "",
            settings=edit.settings,
            saving=saving,
            fixes_fault=edit.cause != "saving" and not rests_on_a_guess,
        )

    def _saving(self, name: str) -> float:
        old, new = self._fees
        return float(old.get(name, 0) - new.get(name, 0))

    def _row(self, name: str) -> dict[str, Any]:
        search, tier = self._search, _tier(self.plan.layout, name)
        owner = INSTANCE if name == CODE else name
        policy = policy_of(self.plan.layout, owner) if tier != DROPPED else None
        unextended = "with the instance" if tier == "instance" and name != INSTANCE else "never"
        change = self._changes.get(name)
        restored = self.after.share("restored", name)
        meets = restored <= self.bound and bool(change or name not in search.tiers.faults)
        return {
            "name": name,
            "old_tier": _tier(self.original.layout, name),
            "tier": tier,
            "extend_on": wording.when(policy) if policy else unextended,
            "threshold": policy and policy.threshold,
            "extend_to": policy and policy.extend_to,
            "changed": bool(change),
            "stored": name in self.after.stored,
            "meets": meets,
            "old_fee": self._fees[0].get(name, 0.0),
            "fee": self._fees[1].get(name, 0.0),
            "saving": self._saving(name),
            "old_restored": self.before.share("restored", name),
            "restored": restored,
            "confirmed": meets and not search.unexpected_failure,
            "reason": change.effect if change else wording.why_unchanged(search, name),
            "rust": self._rust.instructions.get(name, ""),
        }


def _tier(layout: Layout, name: str) -> str:
    shared = {INSTANCE: "instance", CODE: "persistent"}
    return layout.keys[name].tier if name in layout.keys else shared.get(name, DROPPED)
