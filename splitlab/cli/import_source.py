import shlex

import click

from splitlab.api.source import import_source


@click.command("import")
@click.argument("source")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write into.")
def command(source: str, output: str) -> None:
    """Write a layout and a notebook for each contract in a Rust file, crate or workspace."""
    imported = import_source(source, output)
    click.echo(imported)
    click.echo(f"\nNext: splitlab run {shlex.quote(str(imported.contracts[0].layout))}")
