from typing import Any

import click

from splitlab.cli.options import prints_result, takes_plan
from splitlab.decisions.capacity import capacity
from splitlab.decisions.capacity.result import Capacity
from splitlab.simulation.plan import Plan


@click.command("capacity")
@prints_result
@takes_plan
@click.option("--grow", metavar="NAME", help="One count, or days, to raise; by default each.")
@click.option("--users", metavar="N", help="How many users to price a year for.")
@click.option("--most-calls", metavar="N", help="The most calls that one run may make.")
def command(plan: Plan, **options: Any) -> Capacity:
    """Find the first limit, and a year's cost."""
    return capacity(plan, **options)
