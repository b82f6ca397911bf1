from pathlib import Path
from typing import Any

import click

from splitlab.cli.answers import in_percent, output_options, print_answer, timing_options
from splitlab.cli.options import takes_plan
from splitlab.decisions.advice import advise
from splitlab.simulation.plan import Plan

SHOWN = ["name", "tier", "extend_on", "threshold", "extend_to", "restored", "saving", "reason"]


@click.command("advise")
@takes_plan
@click.option("--bound", type=float, help="A family's most chance of restoration; by default 0.05.")
@timing_options
@output_options
def command(plan: Plan, as_json: bool, page: Path | None, **options: Any) -> None:
    """Recommend a tier and TTL for each key."""
    answer = advise(plan, **options)
    keys, repeat = answer.keys, answer.plan.command()
    fields: dict[str, Any] = {
        "keys": keys,
        "totals": answer.totals,
        "confirmations": answer.confirmations,
        "settings": answer.settings,
        "command": repeat,
        "rust": answer.rust,
    }
    if as_json:
        fields |= {"frontier": answer.frontier, "placement": answer.placement}
    notable = in_percent(keys[keys["changed"] | ~keys["meets"]][SHOWN], "restored")
    after = f"{answer.rust}\n\nTo run the advised design:\n{repeat}".strip()
    print_answer(
        answer, as_json, page, fields, {"Changes, and what no change can fix": notable}, after
    )
