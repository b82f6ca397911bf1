from typing import Any

import click

from splitlab.analysis.upgrade import diff
from splitlab.analysis.upgrade.result import ENTRIES
from splitlab.cli.options import json_option
from splitlab.cli.output import print_json, print_lines


@click.command("diff", context_settings={"show_default": True})
@click.argument("old")
@click.argument("new")
@click.option("--sdk", type=int, help="The SDK that builds NEW. Without it, a trap on any counts.")
@click.option("--old-variant", help="One of OLD's variants.")
@click.option("--new-variant", help="One of NEW's variants.")
@click.option("--entries", default=ENTRIES, help="How many entries of each key to migrate.")
@click.option("--network", default="mainnet", help="Whose fees price the migration.")
@click.option("--house-rules", is_flag=True, help="Also fail if a house rule is broken.")
@json_option
def command(old: str, new: str, house_rules: bool, as_json: bool, **options: Any) -> None:
    """Check an upgrade from one layout to another. Exits 1 if old entries would break."""
    upgrade = diff(old, new, **options)
    if as_json:
        print_json(
            sdk=upgrade.sdk,
            breaking=upgrade.breaking,
            changes=upgrade.changes,
            migrations=upgrade.migrations,
            house_rules=upgrade.house_rules,
            assumptions=upgrade.assumptions,
        )
    else:
        print_lines([repr(upgrade)])
    if upgrade.breaking or (house_rules and not upgrade.house_rules["kept"].all()):
        raise SystemExit(1)
