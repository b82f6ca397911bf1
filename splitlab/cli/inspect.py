from pathlib import Path

import click
import pandas as pd

from splitlab.analysis.inspection import Inspection
from splitlab.analysis.inspection.tables import shortened
from splitlab.api import state
from splitlab.cli.options import json_option
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.importers.wasm import Wasm
from splitlab.units import XLM

MOST_ROWS = 40

layout_option = click.option("--layout", help="A CONTRACT to compare the entries with.")
variant_option = click.option("--variant", help="One of the layout's variants.")


@click.command("inspect")
@click.argument("path", type=click.Path(path_type=Path))
@layout_option
@variant_option
@click.option("--contract", metavar="ADDRESS", help="Only this contract's entries.")
@click.option("--network", default="mainnet", help="For prices and limits; mainnet by default.")
@json_option
def command(
    path: Path,
    layout: str | None,
    variant: str | None,
    contract: str | None,
    network: str,
    as_json: bool,
) -> None:
    """Describe a ledger snapshot, a folder of them, or a Wasm file."""
    if path.suffix.lower() != ".wasm":
        found = state.inspect(path, layout, variant=variant, contract=contract, network=network)
        print_inspection(found, as_json)
    elif layout or variant or contract:
        raise click.UsageError("--layout, --variant and --contract are for snapshots, not Wasm")
    else:
        _print_wasm(state.read_wasm(path, network=network), as_json)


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


def _print_wasm(wasm: Wasm, as_json: bool) -> None:
    if as_json:
        names = ("hash", "wasm_bytes", "entry_bytes", "rent_bytes", "headroom", "year_rent")
        print_json(
            network={"name": wasm.network.name, "as_of": str(wasm.network.as_of)},
            cost_inputs=wasm.cost_inputs,
            **{name: getattr(wasm, name) for name in names},
        )
        return
    table = ["[code]", f"wasm_bytes = {wasm.wasm_bytes}", f"rent_bytes = {wasm.rent_bytes}"]
    print_lines([repr(wasm), "", "To use these sizes, put this in the layout:", "", *table])
