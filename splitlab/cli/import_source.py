import click

from splitlab.api.source import Imported, import_source
from splitlab.cli.options import prints_result


@click.command("import")
@prints_result
@click.argument("source")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write into.")
def command(source: str, output: str) -> Imported:
    """Write a layout and a notebook for each contract in a Rust file, crate or workspace."""
    return import_source(source, output)
