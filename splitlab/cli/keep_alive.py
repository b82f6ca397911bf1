from typing import Any

import click

from splitlab.cli.options import prints_result, takes_plan
from splitlab.decisions.upkeep import keep_alive
from splitlab.decisions.upkeep.result import KeepAlive
from splitlab.simulation.plan import Plan


@click.command("keep-alive")
@prints_result
@takes_plan
@click.option("--keep-days", metavar="N", help="For how long after the run; by default 365.")
@click.option("--use-every-days", metavar="N", help="Between uses of an entry; by default 30.")
@click.option("--keeper-every-days", metavar="N", help="Between a keeper's visits; by default 90.")
@click.option("--margin-days", metavar="N", help="How late a use or visit may be; by default 7.")
@click.option("--threshold", metavar="N", help="On access; by default the gap and the margin.")
@click.option("--extend-to", metavar="N", help="On access; by default 30 days more.")
def command(plan: Plan, **options: Any) -> KeepAlive:
    """Price the ways of keeping entries alive."""
    return keep_alive(plan, **options)
