"""What real ledger state holds, when it expires, and what keeping it would cost."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from splitlab.analysis.inspection import charts, tables
from splitlab.analysis.inspection.matching import Disagreement, LayoutMatch, Matcher
from splitlab.layout.layout import Layout
from splitlab.ledger.state import State
from splitlab.protocol.network import Network, mainnet_costs
from splitlab.units import counted, listed, xlm
from splitlab.views.result import Column, Result, ResultTable, captioned, money
from splitlab.views.theme import Figure

LISTED = 5
MOST_DISAGREEMENTS = 12  # in a notebook
RENT_PARTS = {
    "data": "kind in ('data', 'instance') and tier != 'temporary'",
    "code": "kind == 'code'",
    "temporary data": "kind == 'data' and tier == 'temporary'",
    "token entries": "kind == 'token'",
}
FAMILY_COLUMNS = ("name", "tier", "count", "bytes", "headroom", "expired", "days_left", "year_rent")
CALENDAR_COLUMNS = ("day", "date", "name", "count", "bytes", "outcome")
HEADS: dict[str, str | Column] = {
    "contract": Column("Contract", tables.shortened),
    "name": "Family",
    "headroom": "Headroom (B)",
    "days_left": "Days left",
    "year_rent": money("A year"),
    "room_for": "More that fit",
}


class Inspection(Result):
    """Money is in stroops, sizes in bytes. docs/inspect.md lists each frame's columns."""

    def __init__(
        self,
        name: str,
        states: Sequence[State],
        network: Network,
        layout: Layout | None = None,
        *,
        skipped: Sequence[str] = (),
        absent: Sequence[str] = (),
    ) -> None:
        """`skipped` files were not snapshots, and `absent` keys were not found on the server."""
        self.name, self.states, self.network, self.layout = name, states, network, layout
        self.skipped, self.absent = list(skipped), list(absent)
        matcher = Matcher(layout) if layout else None
        self._matches = [LayoutMatch(state, matcher) for state in states] if matcher else []
        self._names = [each.names for each in self._matches] or [{} for _ in states]

    @cached_property
    def entries(self) -> pd.DataFrame:
        """Every entry of contract data or code, the instance as one."""
        return tables.entries(self.states, self._names, self.network)

    @cached_property
    def families(self) -> pd.DataFrame:
        """Entries by contract, family and tier, largest first."""
        return tables.families(self.entries)

    @cached_property
    def instance_keys(self) -> pd.DataFrame:
        """What fills each instance, and how many more items of a list would fit."""
        most = self.network.contract_data_entry_size_bytes
        return tables.instance_keys(self.states, self._names, most)

    @cached_property
    def calendar(self) -> pd.DataFrame:
        """What expires on each day after the snapshot, unless it is extended."""
        return tables.calendar(self.entries, self.states)

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """Where the layout and the stored entries differ, with one example of each."""
        rows = [row for match in self._matches for row in match.disagreements()]
        kinds = pd.DataFrame(rows, columns=Disagreement._fields, dtype="str").groupby(
            ["name", "problem", "detail"]
        )
        examples = kinds.agg(count=("key", "size"), key=("key", "first"), file=("file", "first"))
        return examples.reset_index()

    @cached_property
    def largest(self) -> "Inspection":
        """The file with the most bytes. A folder's files are separate ledgers, never added up."""
        if len(self.states) == 1:
            return self
        state = max(self.states, key=lambda s: sum(e.size for e in s.entries if e.kind != "code"))
        return Inspection(state.name, [state], self.network, self.layout)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Of the largest file. `entries` and `bytes` count data and instances, unless gone."""
        entries = self.largest.entries
        own = entries.query("kind in ('data', 'instance') and status != 'gone'")
        priced = {
            name: entries.query(rule)["year_rent"].dropna() for name, rule in RENT_PARTS.items()
        }
        return {
            "ledger": self.largest.states[0].ledger,
            "contracts": own["contract"].nunique(),
            "entries": len(own),
            "bytes": int(own["bytes"].sum()),
            "year_rent": {name: int(rent.sum()) for name, rent in priced.items() if len(rent)},
        }

    @property
    def title(self) -> str:
        return f"{self.name}, priced on {self.network}"

    @property
    def headline(self) -> str:
        summary, entries = self.summary, self.largest.entries
        lines = [
            f"{counted(summary['entries'], 'entry', 'entries')}, {summary['bytes']:,} B"
            f" in {counted(summary['contracts'], 'contract')} at ledger {summary['ledger']:,}"
        ]
        if len(self.states) > 1:
            lines.insert(0, f"{len(self.states):,} snapshots; the largest is {self.largest.name}")
        if rents := summary["year_rent"].items():
            lines.append("Another year: " + ", ".join(f"{name} {xlm(r)}" for name, r in rents))
        lines += _expiry(entries[entries["kind"] != "nonce"])
        if self._without_code:
            lines.append("Some code is missing or a placeholder, so its rent is not counted.")
        if self._other_ttl_settings:
            lines.append(f"The TTLs were not set under {self.network.name}'s settings.")
        if self.absent:
            lines.append(f"Absent (never written, removed, or expired): {_listed(self.absent)}.")
        if self.layout:
            found = len(self.disagreements)
            verdict = counted(found, "disagreement") if found else "No disagreement"
            lines.append(f"{verdict} with the layout {self.layout.name}.")
        return "\n".join(lines)

    @property
    def tables(self) -> list[ResultTable]:
        is_folder, largest = len(self.states) > 1, self.largest
        of_largest = " of the largest file" * is_folder
        instance_keys = largest.instance_keys.sort_values("bytes", ascending=False, kind="stable")
        return [
            _table(
                "Disagreements with the layout",
                self.disagreements,
                "problem",
                "count",
                "key",
                "detail",
            ),
            _table(
                "Families" + ": the most in any one file" * is_folder,
                self.families,
                *FAMILY_COLUMNS,
            ),
            _table(
                f"Instance keys{of_largest}", instance_keys, "key", "bytes", "items", "room_for"
            ),
            _table(f"Expiry calendar{of_largest}", largest.calendar, *CALENDAR_COLUMNS),
        ]

    @property
    def figure(self) -> Figure:
        return charts.families(self.largest.families, self.largest.calendar)

    @cached_property
    def assumptions(self) -> list[str]:
        seconds = self.network.ledger_target_close_time_milliseconds / 1000
        return [
            f"Network, for prices and limits: {self.network}.",
            f"Assumed: A ledger closes every {seconds:g} s.",
            "Assumed: Another year adds 365 days to each entry at its present size, in the fewest"
            " extensions that the network allows, after restoring it if it is archived.",
            *self._caveats(),
            "Left out: CPU instructions, transaction size and the inclusion fee.",
        ]

    @property
    def main_assumptions(self) -> list[str]:
        return ["that entries keep their size for another year"]

    @property
    def data(self) -> dict[str, Any]:
        frames = ("entries", "families", "instance_keys", "calendar", "disagreements")
        return {
            "network": {"name": self.network.name, "as_of": str(self.network.as_of)},
            **{name: getattr(self, name) for name in ("summary", *frames, "absent")},
        }

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """A notebook shows no tables, so the disagreements follow the headline."""
        problems = self.disagreements.head(MOST_DISAGREEMENTS).to_dict("records")
        lines = [repr(self), *map("{name}, {problem}: {detail}.".format_map, problems)]
        picture = captioned(self.figure, "\n".join(lines), self.assumptions)
        return picture._repr_mimebundle_(**options)

    @property
    def _without_code(self) -> bool:
        """Whether any instance runs code whose size the snapshots do not tell."""
        entries = [entry for state in self.states for entry in state.entries]
        priced = {entry.contract for entry in entries if entry.kind == "code" and entry.rent_size}
        return any(entry.wasm_hash not in priced for entry in entries if entry.kind == "instance")

    @property
    def _other_ttl_settings(self) -> list[str]:
        stated = {pair for state in self.states for pair in state.ttl_settings.items()}
        return sorted(f"{n}={v:,}" for n, v in stated if v != getattr(self.network, n))

    def _caveats(self) -> Iterator[str]:
        states = self.states
        if odd := self._other_ttl_settings:
            yield f"Note: The TTLs were set under other settings: {_listed(odd)}."
        if any(e.rent_size for s in states for e in s.entries if e.kind == "code"):
            as_of = mainnet_costs().source.as_of
            yield f"Assumed: Code pays rent by the memory costs of {as_of}."
        if self._without_code:
            yield "Left out: Code that is missing or a placeholder. Inspect its Wasm for its rent."
        if classic := sum(state.classic_entries for state in states):
            yield f"Left out: {counted(classic, 'classic entry', 'classic entries')}, free of rent."
        if self.skipped:
            yield f"Left out, as not snapshots: {_listed(self.skipped)}."
        if self.layout:
            compared = sorted({name for each in self._matches for name in each.contracts})
            yield f"Assumed: The layout describes {_listed(compared) or 'no contract here'}."
            seen = {name for names in self._names for name in names.values()}
            if unseen := [name for name in self.layout.keys if name not in seen]:
                yield f"Note: Nothing is stored for {_listed(unseen)}, so they are unchecked."


def _table(title: str, frame: pd.DataFrame, *names: str) -> ResultTable:
    """Without empty columns, and with each row's contract if there are several."""
    shown = [name for name in names if frame[name].notna().any()]
    owned = frame.query("kind not in ('code', 'nonce')") if "kind" in frame else frame
    if "contract" in frame and owned["contract"].nunique() > 1:
        shown.insert(0, "contract")
    return ResultTable(title, frame, {name: HEADS.get(name, name.capitalize()) for name in shown})


def _expiry(entries: pd.DataFrame) -> Iterator[str]:
    sentences = {
        "archived": "Archived: {}. Restore first; extending does nothing.",
        "gone": "Expired and gone for good: {}.",
        "unknown": "TTL unknown, which does not mean safe: {}.",
    }
    for status, sentence in sentences.items():
        names = entries.loc[entries["status"] == status, "name"].value_counts()
        if len(names):
            yield sentence.format(_listed([f"{count:,} {name}" for name, count in names.items()]))
    live = entries[entries["status"] == "live"]
    if len(live):
        first = live.iloc[live["days_left"].argmin()]
        fate = "gone for good" if first["tier"] == "temporary" else "archived"
        yield f"Next to expire: {first['name']}, {fate} in {first['days_left']:,.2f} days."


def _listed(names: Sequence[str]) -> str:
    return listed(names, LISTED)
