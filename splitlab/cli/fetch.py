import click

from splitlab.api import state
from splitlab.cli.inspect import layout_option, variant_option
from splitlab.cli.options import prints_result
from splitlab.importers.rpc import TIMEOUT_SECONDS
from splitlab.protocol.network import SETTINGS, load_network
from splitlab.views.result import Result

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an earlier fetch.")
timeout_option = click.option(
    "--timeout", default=TIMEOUT_SECONDS, show_default=True, help="Seconds to wait for an answer."
)


@click.group("fetch")
def command() -> None:
    """Read settings or entries from an RPC server. Nothing is signed or submitted."""


@command.command("network")
@click.argument("url")
@click.option("-o", "--output", metavar="FILE", required=True, help="The network file to write.")
@overwrite_option
@timeout_option
def network_command(url: str, output: str, overwrite: bool, timeout: float) -> None:
    """Save a network's present settings, for use with --network."""
    network = state.fetch_network(url, output, overwrite=overwrite, timeout=timeout)
    known = load_network("testnet" if network.name.endswith("testnet") else "mainnet")
    changes = [
        f"  {name}: {getattr(network, name):,}, not {getattr(known, name):,}"
        for name in SETTINGS
        if getattr(network, name) != getattr(known, name)
    ]
    verdict = f"It differs from the built-in {known}:" if changes else f"It agrees with {known}."
    click.echo("\n".join([f"Wrote {network} to {output}.", verdict, *changes]))


@command.command("contract")
@click.argument("url")
@click.argument("address")
@click.argument("keys", nargs=-1)
@layout_option
@variant_option
@click.option("-o", "--output", metavar="FILE", help="Also save the entries as a snapshot.")
@overwrite_option
@timeout_option
@prints_result
def contract_command(
    url: str,
    address: str,
    keys: tuple[str, ...],
    layout: str | None,
    variant: str | None,
    output: str | None,
    overwrite: bool,
    timeout: float,
) -> Result:
    """Inspect a contract's instance, its code and the KEYS named.

    Write a key as 'DataKey::Order(1..=50u64)', or with --layout as 'Order(1..=50)'.
    """
    return state.fetch_contract(
        url,
        address,
        keys,
        layout,
        variant=variant,
        path=output,
        overwrite=overwrite,
        timeout=timeout,
    )
