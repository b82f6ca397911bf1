from pathlib import Path

import click

from splitlab.analysis.subjects import plan_for
from splitlab.cli.answers import output_options, print_answer, varied, vary_option
from splitlab.cli.options import takes_plan
from splitlab.decisions.compare import compare
from splitlab.simulation.plan import Plan
from splitlab.units import XLM


@click.command("compare")
@takes_plan
@click.argument("others", nargs=-1, metavar="[OTHER]...")
@vary_option
@output_options
def command(
    plan: Plan, others: tuple[str, ...], vary: list[str], as_json: bool, page: Path | None
) -> None:
    """Run one workload under two designs or networks.

    For example: splitlab compare invoice --vary network=sdk-test,mainnet
    """
    answer = compare(
        plan, *(plan_for(other, **plan.settings) for other in others), **varied(plan, vary)
    )
    fields = {name: getattr(answer, name) for name in ("verdicts", "totals", "families", "calls")}
    families = answer.families
    differing = families["name"][(families["rent_change"] != 0) | (families["bytes_change"] != 0)]
    rents = families.pivot(index="name", columns="side", values="rent")[list(answer.runs)] / XLM
    tables = {"Rent in XLM, where the sides differ": rents.loc[differing.unique()].reset_index()}
    print_answer(answer, as_json, page, fields, tables)
