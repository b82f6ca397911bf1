import click

from splitlab.cli.options import prints_result, takes_plan
from splitlab.cli.sweep import varied, vary_option
from splitlab.decisions.compare import compare
from splitlab.decisions.compare.comparison import Comparison
from splitlab.simulation.plan import Plan


@click.command("compare")
@prints_result
@takes_plan
@click.argument("others", nargs=-1, metavar="[OTHER]...")
@vary_option
def command(plan: Plan, others: tuple[str, ...], vary: list[str]) -> Comparison:
    """Run one workload under two designs or networks.

    For example: splitlab compare invoice --vary network=sdk-test,mainnet
    """
    return compare(plan, *others, **plan.settings | varied(plan, vary))
