import click

from splitlab.analysis.key_list import KeyList
from splitlab.cli.options import prints_result, takes_plan
from splitlab.simulation.plan import Plan


@click.command("keys")
@prints_result
@takes_plan
def command(plan: Plan) -> KeyList:
    """List a contract's keys, tiers and TTL policies."""
    return KeyList(plan.layout)
