from pathlib import Path
from typing import Any

import click

from splitlab.cli.answers import in_percent, output_options, print_answer, timing_options
from splitlab.cli.options import takes_plan
from splitlab.decisions.risk import risk
from splitlab.decisions.risk.ttl_grid import grid_summary
from splitlab.simulation.plan import Plan
from splitlab.units import XLM

CHANCES = ("restored", "restored_low", "restored_high", "lost", "lost_low", "lost_high")
GRID = ["threshold", "extend_to", "safe_gap_days", "restored", "lost", "data_fee", "code_rent"]


@click.command("risk")
@takes_plan
@timing_options
@click.option("--grid", is_flag=True, help="Also try each threshold against each extend_to.")
@output_options
def command(plan: Plan, grid: bool, as_json: bool, page: Path | None, **options: Any) -> None:
    """Estimate the chance of restoration and loss."""
    answer = risk(plan, **options)
    families, costs = answer.families, answer.costs
    fields = {
        "samples": answer.count,
        "seed": answer.seed,
        "families": families,
        "over_time": answer.over_time,
        "costs": costs,
        "worst": answer.worst,
    }
    at_risk = families[
        (families["restored"] + families["lost"] > 0) & (families["kind"] != "instance key")
    ]
    tables = {
        "Families at risk, with 95% intervals": in_percent(
            at_risk[["name", "tier", *CHANCES, "safe_gap_days"]].round({"safe_gap_days": 1}),
            *CHANCES,
        ),
        "A lifecycle's cost, in XLM": (costs.set_index("cost").dropna() / XLM)
        .round(4)
        .reset_index(),
    }
    if grid:
        fields["grid"] = answer.grid
        shown = answer.grid[GRID].round({"safe_gap_days": 1})
        tables["Policies"] = in_percent(shown, "restored", "lost")
    print_answer(answer, as_json, page, fields, tables, grid_summary(answer.grid) if grid else "")
