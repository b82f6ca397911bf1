from collections.abc import Callable
from typing import Any

import click

from splitlab.cli.options import prints_result, takes_plan
from splitlab.decisions.risk import risk
from splitlab.decisions.risk.result import Risk
from splitlab.simulation.plan import Plan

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
def command(plan: Plan, grid: bool, **options: Any) -> Risk:
    """Estimate the chance of restoration and loss."""
    answer = risk(plan, **options)
    answer.with_grid = grid
    return answer
