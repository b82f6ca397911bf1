"""The commands that describe one design."""

from pathlib import Path

import click

from splitlab.analysis.key_list import KeyList
from splitlab.analysis.run import Run
from splitlab.cli.options import prints_result, takes_plan
from splitlab.simulation.plan import Plan


@click.command("run")
@prints_result
@takes_plan
@click.option("--csv", "folder", type=Path, metavar="DIR", help="Write each table as a CSV file.")
def run(plan: Plan, folder: Path | None) -> Run:
    """Simulate a contract's lifecycle."""
    made = Run.of(plan)
    if folder:
        click.echo(f"Wrote {len(made.to_csv(folder))} files in {folder}", err=True)
    return made


@click.command("keys")
@prints_result
@takes_plan
def keys(plan: Plan) -> KeyList:
    """List a contract's keys, tiers and TTL policies."""
    return KeyList(plan.layout)
