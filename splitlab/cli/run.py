from dataclasses import asdict

import click

from splitlab.analysis.run import Run
from splitlab.cli.options import json_option, takes_plan
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.simulation.plan import Plan
from splitlab.units import XLM


@click.command("run")
@takes_plan
@json_option
def command(plan: Plan, as_json: bool) -> None:
    """Simulate a contract's lifecycle."""
    run = Run.of(plan)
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
        )
        return
    print_lines([repr(run), ""])
    families = run.placement.sort_values("bytes", ascending=False, kind="stable")
    families["rent (XLM)"] = families["rent"] / XLM
    print_table(families[["name", "tier", "count", "bytes", "rent (XLM)"]])
    print_lines(run.assumptions)
