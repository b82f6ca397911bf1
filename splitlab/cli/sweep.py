from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import click

from splitlab.cli.answers import for_people, output_options, varied, vary_option
from splitlab.cli.options import takes_plan
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.decisions.compare import sweep
from splitlab.decisions.compare.sweeps import Sweep
from splitlab.simulation.plan import Plan

SHOWN = (
    "entries",
    "bytes",
    "failed_calls",
    "restored",
    "lost",
    "data_rent",
    "code_rent",
    "refused",
)


@click.command("sweep")
@takes_plan
@vary_option
@click.option("--jobs", type=click.IntRange(1, 61), default=1, help="How many processes to use.")
@output_options
def command(plan: Plan, vary: list[str], jobs: int, as_json: bool, page: Path | None) -> None:
    """Run a contract over a range of settings.

    For example: splitlab sweep group --vary members=5..20..5 --vary variant=full,minimal
    """
    with ProcessPoolExecutor(jobs) if jobs > 1 else nullcontext() as executor:
        frame = sweep(plan, executor=executor, **varied(plan, vary))
    answer = Sweep(frame)
    assumptions = answer.assumptions
    if page:
        answer.to_html(page)
    if as_json:
        print_json(varied=frame.attrs["varied"], runs=frame, assumptions=assumptions)
        return
    print_table(for_people(frame.filter([*frame.attrs["varied"], *SHOWN])))
    print_lines(assumptions)
