"""The --vary option: a list or a range of values for one setting."""

import re
from collections.abc import Iterable
from itertools import count, takewhile
from typing import Any

import click

from splitlab.cli.options import settings
from splitlab.errors import InputError, respelled, unknown
from splitlab.simulation.plan import Plan
from splitlab.simulation.settings import as_number
from splitlab.units import parse_number, whole_if_possible

vary_option = click.option(
    "--vary",
    multiple=True,
    metavar="NAME=A,B",
    help='A setting\'s values: 5,10,20 or "1,000, 2,000" or 30d..180d..30d.',
)


def varied(plan: Plan, assignments: Iterable[str]) -> dict[str, Any]:
    """The values of each --vary."""
    values, known = {}, plan.setting_names()
    for typed, text in settings(assignments).items():
        name = respelled(typed, known)
        if name not in known and "." not in name:  # a dotted name may be another variant's
            raise unknown("setting", name, known)
        is_range = ".." in text and name != "network"  # a network may be a path
        values[name] = _range(name, text, plan) if is_range else _list(name, text)
    return values


def _list(name: str, text: str) -> list[Any]:
    """Where some commas have a space after them, the others group thousands."""
    parts = re.split(r",\s+" if re.search(r",\s", text) else ",", text)
    if any(re.fullmatch(r"0\d\d", part) for part in parts):
        raise InputError(
            f'{name}: put a space after each comma between values, as in "1,000, 2,000"'
        )
    numbers = map(parse_number, parts)
    return [part.strip() if n is None else n for part, n in zip(parts, numbers, strict=True)]


def _range(name: str, text: str, plan: Plan) -> Iterable[float]:
    """FROM..TO, or FROM..TO..STEP, with both ends included."""
    ledger_seconds = plan.network.ledger_seconds
    first, last, *steps = (as_number(name, part, ledger_seconds) for part in text.split(".."))
    step = steps[0] if steps else 1
    if steps[1:] or first > last or step <= 0:
        raise InputError(f"{name}: write a rising range as FROM..TO..STEP, such as 5..50..5")
    values = (whole_if_possible(first + index * step) for index in count())
    return takewhile(lambda value: value <= last, values)
