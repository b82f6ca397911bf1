"""Printing frames, as tables for people and as JSON for programs."""

import json
from collections.abc import Iterable
from typing import Any

import click
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

PIPE_WIDTH = 200


def print_json(**fields: Any) -> None:
    """One object, in which each frame is a list of its rows."""
    click.echo(json.dumps(fields, default=_jsonable, allow_nan=False))


def print_table(frame: pd.DataFrame, title: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in frame:
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        table.add_column(Text(str(name)), justify="right" if is_number else "left", overflow="fold")
    for row in _rows(frame):
        table.add_row(*(Text(_cell(value)) for value in row.values()))
    console = Console()
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    if title:
        click.echo(title)
    console.print(table)


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


def _rows(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _jsonable(value: Any) -> Any:
    return _rows(value) if isinstance(value, pd.DataFrame) else value.item()


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.7f}".rstrip("0").rstrip(".")
    return str(value)
