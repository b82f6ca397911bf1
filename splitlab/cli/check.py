from pathlib import Path
from typing import Any

import click

from splitlab.analysis.check import TOLERANCE, check
from splitlab.analysis.findings.rules import SEVERITIES
from splitlab.cli.options import json_option, takes_plan
from splitlab.cli.output import print_json, print_lines
from splitlab.simulation.plan import Plan


@click.command("check", context_settings={"show_default": True})
@takes_plan
@click.option("--all-scenarios", is_flag=True, help="Run every scenario, not just one.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    default="warning",
    help="The mildest finding that fails.",
)
@click.option("--baseline", type=Path, metavar="FILE", help="Fail only on what has got worse.")
@click.option("--update-baseline", is_flag=True, help="Write the baseline instead of reading it.")
@click.option(
    "--tolerance", default=TOLERANCE, metavar="PERCENT", help="How far a figure may rise."
)
@json_option
def command(plan: Plan, as_json: bool, **options: Any) -> None:
    """Report a design's findings, or compare it with a baseline. Exits 1 on a fault."""
    checked = check(plan, **options)
    if as_json:
        print_json(
            contract=plan.layout.name,
            variant=plan.layout.variant,
            network={"name": plan.network.name, "as_of": str(plan.network.as_of)},
            passed=checked.passed,
            findings=checked.findings,
            waived=checked.waived,
            moved=checked.moved,
            notes=checked.notes,
            assumptions=checked.runs[0].assumptions,
        )
    elif options["update_baseline"]:
        print_lines([checked.title, f"Wrote {options['baseline']}"])
    else:
        print_lines([repr(checked)])
    if not checked.passed:
        raise SystemExit(1)
