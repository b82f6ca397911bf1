from pathlib import Path

import click

from splitlab.analysis.run import Run
from splitlab.cli.options import prints_result, takes_plan
from splitlab.simulation.plan import Plan


@click.command("run")
@prints_result
@takes_plan
@click.option("--csv", "folder", type=Path, metavar="DIR", help="Write each table as a CSV file.")
def command(plan: Plan, folder: Path | None) -> Run:
    """Simulate a contract's lifecycle."""
    run = Run.of(plan)
    if folder:
        click.echo(f"Wrote {len(run.to_csv(folder))} files in {folder}", err=True)
    return run
