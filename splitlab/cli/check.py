from pathlib import Path
from typing import Any

import click

from splitlab.analysis.check import TOLERANCE, Check, check
from splitlab.analysis.findings.rules import SEVERITIES
from splitlab.analysis.findings.sarif import SARIF
from splitlab.cli.options import prints_result, takes_plan
from splitlab.files import output_path
from splitlab.simulation.plan import Plan


@click.command("check", context_settings={"show_default": True})
@prints_result
@takes_plan
@click.option("--all-scenarios", is_flag=True, help="Run every scenario, even if one fails.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    default="warning",
    help="The mildest finding that fails.",
)
@click.option("--baseline", type=Path, metavar="FILE", help="Fail only on what has got worse.")
@click.option("--update-baseline", is_flag=True, help="Write the baseline instead of reading it.")
@click.option(
    "--tolerance", default=TOLERANCE, metavar="PERCENT", help="How far a size or a fee may rise."
)
@click.option("--sarif", type=Path, metavar="FILE", help="Also write the findings as SARIF.")
def command(plan: Plan, sarif: Path | None, **options: Any) -> Check:
    """Report a design's findings, or compare it with a baseline. Exits 1 on a fault."""
    if sarif:
        output_path(sarif, SARIF)  # refused now, before a baseline is written
    result = check(plan, **options)
    if sarif:
        result.to_sarif(sarif)
    return result
