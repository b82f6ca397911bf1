"""A committed record of sizes, rent and findings, and what has moved since."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator

from splitlab.analysis.findings.rules import SEVERITIES, Severity
from splitlab.analysis.run import Run
from splitlab.errors import InputError, invalid
from splitlab.files import BASELINE, read_text, write_output
from splitlab.simulation.plan import Plan

FORMAT = 1
MAX_BYTES = 50_000_000
TOTALS = (
    "entries",
    "bytes",
    "largest entry",
    "data rent",
    "code rent",
    "storage fee",
    "failed calls",
)
EXACT = ("failed calls",)  # no tolerance applies
EACH = "bytes each"  # with text and collections empty, so that it rests on no workload

Amount = Annotated[int, Field(ge=0, le=2**63, strict=True)]


class Measures(BaseModel, extra="forbid"):
    """One scenario's sizes, fees and findings, in bytes and stroops."""

    totals: dict[str, Amount]
    keys: dict[str, Amount]
    findings: dict[str, Severity]

    @model_validator(mode="after")
    def _has_every_total(self) -> Self:
        if missing := [name for name in TOTALS if name not in self.totals]:
            raise ValueError(f"totals lacks {missing[0]!r}")
        return self


class Baseline(BaseModel, extra="forbid"):
    format: Literal[1]
    contract: str
    network: str
    settings: dict[str, str]
    scenarios: Annotated[dict[str, Measures], Field(min_length=1)]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Baseline":
        first = runs[0]
        settings = {**first.plan.settings, "variant": first.layout.variant}
        return cls(
            format=1,
            contract=first.layout.name,
            network=str(first.network),
            settings={
                name: str(settings[name])
                for name in sorted(settings.keys() - {"scenario", "network"})
            },
            scenarios={run.plan.scenario.name: _measures(run) for run in runs},
        )

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        if not path.exists():
            raise InputError(f"{path}: no such baseline; write it with --update-baseline")
        try:
            document = json.loads(read_text(path, max_bytes=MAX_BYTES))
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON: {error}") from None
        found = document.get("format") if isinstance(document, dict) else None
        if found != FORMAT:
            has = "has no format" if found is None else f"has format {found!r:.40}"
            raise InputError(f"{path}: {has}; this splitlab reads baselines with format {FORMAT}")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise invalid(error, str(path)) from None

    def write(self, path: Path) -> None:
        write_output(path, BASELINE, self.model_dump_json(indent=2) + "\n")

    def differences_in_setup(self, now: "Baseline") -> list[str]:
        """What makes the two unlike for reasons other than the design."""
        before, after = (
            {"contract": each.contract, "network": each.network, **each.settings}
            for each in (self, now)
        )
        return [
            f"{name} was {before.get(name, 'the default')} in the baseline, and is"
            f" {after.get(name, 'the default')} now."
            for name in before | after
            if before.get(name) != after.get(name)
        ]


class Move(NamedTuple):
    scenario: str
    measure: str
    before: int | None
    after: int | None
    change: str
    regression: bool


def recorded_scenarios(path: Path, plan: Plan) -> list[str]:
    """The plan's scenarios that a baseline holds, even one that a merge has left unreadable."""
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    return [name for name in plan.scenarios if re.search(rf'"{re.escape(name)}"\s*:\s*{{', text)]


def moves(
    before: Baseline, after: Baseline, tolerance: float, fail_on: Severity, is_guessed: bool
) -> pd.DataFrame:
    """Every number and finding that differs, regressions first. `tolerance` is a percentage.

    The numbers of a guessed workload are estimates, so only what the layout says is compared.
    """
    if missing := [name for name in after.scenarios if name not in before.scenarios]:
        raise InputError(
            f"the baseline has no scenario {missing[0]!r}, only {', '.join(before.scenarios)};"
            " check one of those, or rewrite it with --update-baseline"
        )
    rows: list[Move] = []
    for name, now in after.scenarios.items():
        then = before.scenarios[name]
        rows += _finding_moves(name, then, now, fail_on)
        # A key that is new, or renamed, regresses only through the totals.
        old, new = then.totals | then.keys, now.totals | now.keys
        if is_guessed:
            old, new = ({m: n for m, n in each.items() if m.endswith(EACH)} for each in (old, new))
        rows += _number_moves(name, old, new, tolerance)
    rows.sort(key=lambda move: not move.regression)
    types = {"before": "Int64", "after": "Int64", "regression": "bool"}
    return pd.DataFrame(rows, columns=Move._fields, dtype=object).astype(types)


def _finding_moves(
    scenario: str, then: Measures, now: Measures, fail_on: Severity
) -> Iterator[Move]:
    rank = SEVERITIES.index
    for id in then.findings | now.findings:
        old, new = then.findings.get(id), now.findings.get(id)
        if old != new:
            worse = new and rank(new) <= rank(fail_on) and (not old or rank(new) < rank(old))
            change = f"{old} to {new}" if old and new else f"new {new}" if new else "gone"
            yield Move(scenario, id, None, None, change, bool(worse))


def _number_moves(
    scenario: str, then: dict[str, int], now: dict[str, int], tolerance: float
) -> Iterator[Move]:
    for measure in then | now:
        old, new = then.get(measure), now.get(measure)
        if old is None or new is None:
            yield Move(scenario, measure, old, new, "gone" if new is None else "new", False)
        elif old != new:
            allowed = 0 if measure in EXACT else old * tolerance
            shows_as_share = old and abs(new - old) * 10_000 >= old
            change = f"{(new - old) / old:+.2%}" if shows_as_share else f"{new - old:+,}"
            yield Move(scenario, measure, old, new, change, (new - old) * 100 > allowed)


def _measures(run: Run) -> Measures:
    summary = run.summary
    keys: dict[str, int] = {}
    findings = run.findings
    if run.guesses.schedule:
        sized = (key for key in run.layout.keys.values() if "type" not in key.guessed)
        keys = {f"{key.name} ({key.tier}) {EACH}": key.empty_size for key in sized}
        findings = findings.query("basis != 'guessed'")
    else:
        families = run.placement[run.placement["kind"] != "code"].sort_values("name")
        for name, size, rent in families[["name", "peak_bytes", "rent"]].to_numpy():
            keys |= {f"{name} bytes": int(size), f"{name} rent": int(rent)}
    stored = run.trace.applied & run.trace.of_kind("data", "instance")
    totals = {
        "entries": summary.entries,
        "bytes": summary.bytes,
        "largest entry": int(run.trace.size[stored].max(initial=0)),
        "data rent": summary.data_rent,
        "code rent": summary.code_rent,
        "storage fee": summary.storage_fee,
        "failed calls": summary.failed_calls,
    }
    found = sorted(zip(findings["id"], findings["severity"], strict=True))
    return Measures(totals=totals, keys=keys, findings=dict(found))
