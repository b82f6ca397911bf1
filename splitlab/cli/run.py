from dataclasses import asdict
from pathlib import Path

import click

from splitlab.analysis.check import findings_tally
from splitlab.analysis.report import report
from splitlab.analysis.run import Run
from splitlab.cli.options import json_option, takes_plan
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.simulation.plan import Plan
from splitlab.units import XLM


@click.command("run")
@takes_plan
@json_option
@click.option(
    "--html", "page", type=Path, metavar="FILE", help="Write a report that works offline."
)
@click.option("--csv", "folder", type=Path, metavar="DIR", help="Write each table as a CSV file.")
def command(plan: Plan, as_json: bool, page: Path | None, folder: Path | None) -> None:
    """Simulate a contract's lifecycle."""
    run = Run.of(plan)
    tally = findings_tally(run.findings, run.waived)
    written = [*([report(run, page)] if page else ()), *(run.to_csv(folder) if folder else ())]
    if as_json:
        print_json(
            contract=run.layout.name,
            variant=run.layout.variant,
            scenario=plan.scenario.name,
            parameters=dict(plan.parameters),
            network={"name": run.network.name, "as_of": str(run.network.as_of)},
            summary=asdict(run.summary),
            assumptions=run.assumptions,
            entries=run.entries,
            calls=run.calls,
            expiries=run.expiries,
            findings=run.findings,
            waived=run.waived,
        )
        return
    print_lines([repr(run), ""])
    if written:
        print_lines(f"Wrote {path}" for path in written)
        return
    families = run.placement.sort_values("bytes", ascending=False, kind="stable")
    families["rent (XLM)"] = families["rent"] / XLM
    print_table(families[["name", "tier", "count", "bytes", "rent (XLM)"]])
    faults = run.findings.query("severity != 'info'")
    found = [f"  {severity:<8} {id}" for severity, id in faults[["severity", "id"]].values]
    explained = " `splitlab check` gives the evidence." * bool(len(run.findings))
    print_lines([f"Findings: {tally}.{explained}", *found, "", *run.assumptions])
