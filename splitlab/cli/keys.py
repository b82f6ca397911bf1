import click

from splitlab.analysis import frames
from splitlab.cli.options import json_option, takes_plan
from splitlab.cli.output import print_json, print_table
from splitlab.simulation.plan import Plan

SHOWN = ["name", "tier", "type", "threshold", "extend_to", "purpose"]


@click.command("keys")
@takes_plan
@json_option
def command(plan: Plan, as_json: bool) -> None:
    """List a contract's keys, tiers and TTL policies."""
    layout, keys = plan.layout, frames.keys(plan.layout)
    if as_json:
        print_json(contract=layout.name, variant=layout.variant, keys=keys)
        return
    if len(keys):
        keys["purpose"] += (" Assumed: " + keys["assumed"]).where(keys["assumed"] != "", "")
    print_table(keys.reindex(columns=SHOWN), f"{layout.title} ({layout.variant})")
