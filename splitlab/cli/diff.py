from typing import Any

import click

from splitlab.analysis.upgrade import ENTRIES, diff
from splitlab.analysis.upgrade.result import Upgrade
from splitlab.cli.options import prints_result


@click.command("diff", context_settings={"show_default": True})
@click.argument("old")
@click.argument("new")
@click.option("--sdk", help="The SDK that builds NEW. Without it, a trap on any SDK counts.")
@click.option("--old-variant", help="One of OLD's variants.")
@click.option("--new-variant", help="One of NEW's variants.")
@click.option("--entries", default=f"{ENTRIES:,}", help="How many entries of each key to migrate.")
@click.option("--network", default="mainnet", help="Whose fees price the migration.")
@click.option("--house-rules", is_flag=True, help="Also fail if a house rule is broken.")
@prints_result
def command(old: str, new: str, **options: Any) -> Upgrade:
    """Check an upgrade from one layout to another.

    Exits 1 if it breaks, and 2 if storage could not be read or a type is guessed.
    """
    return diff(old, new, **options)
