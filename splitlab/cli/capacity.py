from pathlib import Path
from typing import Any

import click

from splitlab.cli.answers import in_percent, output_options, print_answer
from splitlab.cli.options import takes_plan
from splitlab.decisions.capacity import capacity
from splitlab.simulation.plan import Plan

FIELDS = ("grow", "fits", "fails_at", "forecast", "headroom", "payers", "state")


@click.command("capacity")
@takes_plan
@click.option("--grow", metavar="NAME", help="The count to raise; by default the contract's first.")
@click.option("--users", type=int, help="How many users to price a year for.")
@click.option("--most-calls", type=int, help="The largest run to make; by default 25,000.")
@output_options
def command(plan: Plan, as_json: bool, page: Path | None, **options: Any) -> None:
    """Find the first limit, and a year's cost."""
    answer = capacity(plan, **options)
    fields = {name: getattr(answer, name) for name in FIELDS}
    fields["failure"] = answer.failure and answer.failure._asdict()
    tables = {
        "Headroom, in the largest run that fits": in_percent(
            answer.headroom.drop(columns="setting"), "headroom"
        ),
        "The first year, by payer": answer.payers,
        "The first year, by the network's state": answer.state,
    }
    print_answer(answer, as_json, page, fields, tables)
