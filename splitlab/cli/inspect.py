"""Nothing that imports pandas is loaded for a Wasm file, which is then read at once."""

import json
from pathlib import Path

import click

from splitlab.importers.wasm import Wasm, read_wasm
from splitlab.protocol.network import load_network

layout_option = click.option("--layout", help="A CONTRACT to compare the entries with.")
variant_option = click.option("--variant", help="One of the layout's variants.")


@click.command("inspect")
@click.argument("path", type=click.Path(path_type=Path))
@layout_option
@variant_option
@click.option("--contract", metavar="ADDRESS", help="Only this contract's entries.")
@click.option("--network", default="mainnet", help="For prices and limits; mainnet by default.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    path: Path,
    layout: str | None,
    variant: str | None,
    contract: str | None,
    network: str,
    as_json: bool,
) -> None:
    """Describe a ledger snapshot, a folder of them, or a Wasm file."""
    if path.suffix.lower() != ".wasm":
        from splitlab.api import state
        from splitlab.cli.inspection import print_inspection

        found = state.inspect(path, layout, variant=variant, contract=contract, network=network)
        print_inspection(found, as_json)
    elif layout or variant or contract:
        raise click.UsageError("--layout, --variant and --contract are for snapshots, not Wasm")
    else:
        _print_wasm(read_wasm(path, load_network(network)), as_json)


def _print_wasm(wasm: Wasm, as_json: bool) -> None:
    if as_json:
        names = ("hash", "wasm_bytes", "entry_bytes", "rent_bytes", "headroom", "year_rent")
        network = {"name": wasm.network.name, "as_of": str(wasm.network.as_of)}
        figures = {name: getattr(wasm, name) for name in (*names, "cost_inputs")}
        click.echo(json.dumps({"network": network, **figures}))
        return
    table = ["[code]", f"wasm_bytes = {wasm.wasm_bytes}", f"rent_bytes = {wasm.rent_bytes}"]
    click.echo(
        "\n".join([repr(wasm), "", "To use these sizes, put this in the layout:", "", *table])
    )
