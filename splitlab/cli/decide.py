"""The commands that help to choose. Each loads its analysis only when it runs."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from typing import Any

import click

import splitlab as sl
from splitlab.cli.options import prints_result, takes_plan
from splitlab.cli.vary import varied, vary_option
from splitlab.simulation.plan import Plan
from splitlab.views.result import Result

TIMING_OPTIONS = {
    "--samples": "How many timings to draw.",
    "--seed": "By default 1.",
    "--gaps": "exponential (default), lognormal, uniform or fixed.",
    "--late-days": "A call's mean delay; by default 1.",
    "--dormancy": "The share that go quiet; by default 0.1.",
    "--dormant-days": "Their mean silence; by default 90.",
    "--ledger-seconds": "By default the network's close time.",
}


def timing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Each is passed on as it was typed, or as None."""
    for flag, help_ in reversed(TIMING_OPTIONS.items()):
        command = click.option(flag, help=help_, metavar="VALUE")(command)
    return command


@click.command("risk")
@prints_result
@takes_plan
@timing_options
@click.option("--grid", is_flag=True, help="Also try each threshold against each extend_to.")
def risk(plan: Plan, grid: bool, **options: Any) -> Result:
    """Estimate the chance of restoration and loss."""
    answer = sl.risk(plan, **options)
    answer.with_grid = grid
    return answer


@click.command("advise")
@prints_result
@takes_plan
@click.option("--bound", metavar="NUMBER", help="The risk of restoration allowed; by default 0.05.")
@timing_options
def advise(plan: Plan, **options: Any) -> Result:
    """Recommend changes of tier and TTL."""
    return sl.advise(plan, **options)


@click.command("keep-alive")
@prints_result
@takes_plan
@click.option("--keep-days", metavar="N", help="For how long after the run; by default 365.")
@click.option("--use-every-days", metavar="N", help="Between uses of an entry; by default 30.")
@click.option("--keeper-every-days", metavar="N", help="Between a keeper's visits; by default 90.")
@click.option("--margin-days", metavar="N", help="How late a use or visit may be; by default 7.")
@click.option("--threshold", metavar="N", help="On access; by default the gap and the margin.")
@click.option("--extend-to", metavar="N", help="On access; by default 30 days more.")
def keep_alive(plan: Plan, **options: Any) -> Result:
    """Price the ways of keeping entries alive."""
    return sl.keep_alive(plan, **options)


@click.command("capacity")
@prints_result
@takes_plan
@click.option("--grow", metavar="NAME", help="One count, or days, to raise; by default each.")
@click.option("--users", metavar="N", help="How many users to price a year for.")
@click.option("--most-calls", metavar="N", help="The most calls that one run may make.")
def capacity(plan: Plan, **options: Any) -> Result:
    """Find the first limit, and a year's cost."""
    return sl.capacity(plan, **options)


@click.command("compare")
@prints_result
@takes_plan
@click.argument("others", nargs=-1, metavar="[OTHER]...")
@vary_option
def compare(plan: Plan, others: tuple[str, ...], vary: list[str]) -> Result:
    """Run one workload under two designs or networks.

    For example: splitlab compare invoice --vary network=sdk-test,mainnet
    """
    return sl.compare(plan, *others, **plan.settings | varied(plan, vary))


@click.command("sweep")
@prints_result
@takes_plan
@vary_option
@click.option("--jobs", type=click.IntRange(1, 61), default=1, help="How many processes to use.")
def sweep(plan: Plan, vary: list[str], jobs: int) -> Result:
    """Run a contract over a range of settings.

    For example: splitlab sweep group --vary members=5..20..5 --vary variant=full,minimal
    """
    with ProcessPoolExecutor(jobs) if jobs > 1 else nullcontext() as executor:
        return sl.show_sweep(sl.sweep(plan, executor=executor, **varied(plan, vary)))
