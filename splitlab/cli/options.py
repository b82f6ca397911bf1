"""The arguments that every command about a contract takes."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from splitlab.errors import InputError
from splitlab.files import PAGE, output_path
from splitlab.views import json_output, terminal
from splitlab.views.result import Result

SET_HELP = "A setting, such as members=12, extend_to=90d or tier.KEY=temporary."


def prints_result(command: Callable[..., Result]) -> Callable[..., None]:
    """Add --json, --full and --html, show the result that the command returns, and exit by it."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @click.option("--full", is_flag=True, help="Print every row, detail and assumption.")
    @click.option("--html", "page", type=Path, metavar="FILE", help="Also write it as a page.")
    @wraps(command)
    def printing(*given: Any, as_json: bool, full: bool, page: Path | None, **rest: Any) -> None:
        if page:
            output_path(page, PAGE)  # refused now, rather than after a long wait
        result = command(*given, **rest)
        if page:
            result.to_html(page)
        click.echo(json_output.as_json(result) if as_json else terminal.as_text(result, full=full))
        raise SystemExit(result.exit_code)

    return printing


def takes_plan(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add CONTRACT, --variant, --set and --network, and pass them on as one `Plan`."""

    @click.argument("contract")
    @click.option("--variant", help="One of the layout's variants.")
    @click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help=SET_HELP)
    @click.option("--network", help="mainnet (default), testnet, sdk-test or a network file.")
    @wraps(command)
    def with_plan(
        contract: str, variant: str | None, assignments: list[str], network: str | None, **rest: Any
    ) -> Any:
        from splitlab.analysis.subjects import plan_for  # slow, and `inspect` does without it

        given: dict[str, Any] = {"variant": variant, "network": network}
        given = {name: value for name, value in given.items() if value is not None}
        return command(plan_for(contract, **given | settings(assignments)), **rest)

    return with_plan


def settings(assignments: Iterable[str]) -> dict[str, str]:
    parsed = {}
    for assignment in assignments:
        # A key's name may hold "=", but what is set for a key never does.
        is_for_a_key = "." in assignment.partition("=")[0]
        name, equals, value = (str.rpartition if is_for_a_key else str.partition)(assignment, "=")
        if not equals:
            raise InputError(f"{assignment!r}: write a setting as NAME=VALUE, such as members=10")
        parsed[name.strip()] = value.strip()
    return parsed
