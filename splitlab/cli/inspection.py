"""Printing an inspection, for `inspect` and `fetch contract`."""

import pandas as pd

from splitlab.analysis.inspection import Inspection
from splitlab.analysis.inspection.tables import shortened
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.units import XLM

MOST_ROWS = 40


def print_inspection(found: Inspection, as_json: bool) -> None:
    if as_json:
        print_json(
            network={"name": found.network.name, "as_of": str(found.network.as_of)},
            summary=found.summary,
            assumptions=found.assumptions,
            entries=found.entries,
            families=found.families,
            instance_keys=found.instance_keys,
            calendar=found.calendar,
            disagreements=found.disagreements,
            absent=found.absent,
        )
        return
    print_lines([repr(found), ""])
    is_folder, largest = len(found.states) > 1, found.largest
    families = found.families.drop(columns=["kind", "largest", "year_rent"]).round({"days_left": 2})
    families["year (XLM)"] = found.families["year_rent"] / XLM
    _print(families, "Families" + ": the most in any one file" * is_folder)
    of_largest = " of the largest file" * is_folder
    in_instance = largest.instance_keys.sort_values("bytes", ascending=False, kind="stable")
    _print(in_instance.drop(columns=["file", "name"]), f"Instance keys{of_largest}")
    calendar = largest.calendar.drop(columns=["file", "kind", "tier", "days_left"])
    _print(calendar, f"Expiry calendar{of_largest}")
    _print(found.disagreements.drop(columns=[] if is_folder else ["file"]), "Disagreements")
    print_lines(found.assumptions)


def _print(frame: pd.DataFrame, title: str) -> None:
    shown = frame.head(MOST_ROWS).dropna(axis="columns", how="all")
    if "contract" in shown:
        shown["contract"] = shown["contract"].map(shortened)
    if len(frame) > MOST_ROWS:
        title += f" ({MOST_ROWS} of {len(frame):,} rows; --json has all)"
    if len(frame):
        print_table(shown, title)
