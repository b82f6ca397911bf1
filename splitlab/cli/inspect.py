from pathlib import Path

import click

from splitlab.analysis.inspection.wasm import read_wasm
from splitlab.cli.options import prints_result
from splitlab.views.result import Result

layout_option = click.option("--layout", help="A CONTRACT to compare the entries with.")
variant_option = click.option("--variant", help="One of the layout's variants.")


@click.command("inspect")
@click.argument("path")
@layout_option
@variant_option
@click.option("--contract", metavar="ADDRESS", help="Only this contract's entries.")
@click.option("--network", default="mainnet", help="For prices and limits; mainnet by default.")
@prints_result
def command(
    path: str, layout: str | None, variant: str | None, contract: str | None, network: str
) -> Result:
    """Describe a ledger snapshot, a folder of them, or a Wasm file."""
    if Path(path).suffix.lower() != ".wasm":
        from splitlab.api.state import inspect  # slow to import, and a Wasm does without it

        return inspect(path, layout, variant=variant, contract=contract, network=network)
    if layout or variant or contract:
        raise click.UsageError("--layout, --variant and --contract are for snapshots, not Wasm")
    return read_wasm(path, network=network)
