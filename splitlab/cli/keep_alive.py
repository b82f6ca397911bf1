from pathlib import Path
from typing import Any

import click

from splitlab.cli.answers import output_options, print_answer
from splitlab.cli.options import takes_plan
from splitlab.decisions.upkeep import keep_alive
from splitlab.simulation.plan import Plan


@click.command("keep-alive")
@takes_plan
@click.option("--keep-days", type=float, help="For how long after the run; by default 365.")
@click.option("--use-every-days", type=float, help="Between uses of an entry; by default 30.")
@click.option("--keeper-every-days", type=float, help="Between a keeper's visits; by default 90.")
@click.option("--margin-days", type=float, help="How late a use or visit may be; by default 7.")
@output_options
def command(plan: Plan, as_json: bool, page: Path | None, **options: Any) -> None:
    """Price the ways of keeping entries alive."""
    answer = keep_alive(plan, **options)
    fields = {name: getattr(answer, name) for name in ("strategies", "families", "calendar")}
    tables = {"By family": answer.families, "The keeper's calendar": answer.calendar}
    print_answer(answer, as_json, page, fields, tables)
