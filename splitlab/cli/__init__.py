"""The `splitlab` command. Exit codes: 0 fine, 1 a fault was found, 2 bad input."""

import atexit
import gc
from pkgutil import resolve_name
from typing import Any

import click

from splitlab.errors import InputError, unknown

# Each names its module and function, imported only when it runs, so that --help is quick.
COMMANDS = {
    "lab": ("lab:command", "Open the notebooks in JupyterLab."),
    "run": ("run:run", "Simulate a contract's lifecycle."),
    "keys": ("run:keys", "List a contract's keys, tiers and TTL policies."),
    "risk": ("decide:risk", "Estimate the chance of restoration and loss."),
    "advise": ("decide:advise", "Recommend changes of tier and TTL."),
    "keep-alive": ("decide:keep_alive", "Price the ways of keeping entries alive."),
    "capacity": ("decide:capacity", "Find the first limit, and a year's cost."),
    "compare": ("decide:compare", "Run one workload under two designs or networks."),
    "sweep": ("decide:sweep", "Run a contract over a range of settings."),
    "check": ("check:command", "Report findings, or compare with a baseline."),
    "diff": ("diff:command", "Check an upgrade from one layout to another."),
    "import": ("import_source:command", "Write a layout and a notebook from Rust source."),
    "inspect": ("inspect:command", "Describe a ledger snapshot or a Wasm file."),
    "fetch": ("fetch:command", "Read settings or entries from an RPC server."),
}


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise unknown("command", cmd_name, COMMANDS)
        command: click.Command = resolve_name(f"{__name__}.{COMMANDS[cmd_name][0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, purpose) for name, (_, purpose) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="splitlab")
def main() -> None:
    """Simulate a Soroban contract's storage: size, rent, expiry and limits.

    A CONTRACT is group, invoice, stream, a layout file, a saved design, Rust source, or a .py
    file with the lifecycle of a compiled contract.
    """
    atexit.register(gc.freeze)  # Python's last collection would add a tenth to a short command
