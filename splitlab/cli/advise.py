from typing import Any

import click

from splitlab.cli.options import number, prints_result, takes_plan
from splitlab.cli.risk import timing_options
from splitlab.decisions.advice import advise
from splitlab.decisions.advice.result import Advice
from splitlab.simulation.plan import Plan


@click.command("advise")
@prints_result
@takes_plan
@click.option("--bound", type=number, help="The risk of restoration allowed; by default 0.05.")
@timing_options
def command(plan: Plan, **options: Any) -> Advice:
    """Recommend changes of tier and TTL."""
    return advise(plan, **options)
