"""What the decision commands share: their options, and how an answer is printed."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd

from splitlab.cli.options import json_option, settings
from splitlab.cli.output import print_json, print_lines, print_table
from splitlab.decisions.replay.chance import percent
from splitlab.errors import InputError, unknown
from splitlab.simulation.plan import Plan
from splitlab.units import XLM
from splitlab.views.result import Result

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

MONEY = ("rent", "fee", "saving", "on_access", "keeper", "on_demand")


def together(*options: Decorator) -> Decorator:
    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


output_options = together(
    json_option,
    click.option("--html", "page", type=Path, metavar="FILE", help="Also write its picture."),
)
timing_options = together(
    click.option("--samples", type=int, help="How many timings to draw."),
    click.option("--seed", type=int, help="By default 1."),
    click.option("--gaps", help="exponential (default), lognormal, uniform or fixed."),
    click.option("--late-days", type=float, help="A call's mean delay; by default 1."),
    click.option("--dormancy", type=float, help="The share that go quiet; by default 0.1."),
    click.option("--dormant-days", type=float, help="Their mean silence; by default 90."),
    click.option("--ledger-seconds", type=float, help="By default the network's close time."),
)
vary_option = click.option(
    "--vary",
    multiple=True,
    metavar="NAME=A,B",
    help="A setting's values: a list, or FROM..TO[..STEP].",
)


def varied(plan: Plan, assignments: Iterable[str]) -> dict[str, Any]:
    given = settings(assignments)
    for name in given.keys() - set(plan.setting_names()):
        if "." not in name:  # a dotted name may belong to another variant
            raise unknown("setting", name, plan.setting_names())
    return {name: _values(name, text) for name, text in given.items()}


def print_answer(
    answer: Result,
    as_json: bool,
    page: Path | None,
    fields: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    after: str = "",
) -> None:
    """`fields` are for JSON; `tables` and the text `after` them are for people."""
    if page:
        answer.to_html(page)
    if as_json:
        print_json(summary=repr(answer), assumptions=answer.assumptions, **fields)
        return
    print_lines([repr(answer), ""])
    for title, frame in tables.items():
        if len(frame):
            print_table(for_people(frame), title)
    print_lines([*([after, ""] if after else ()), *answer.assumptions])


def for_people(frame: pd.DataFrame) -> pd.DataFrame:
    money = [name for name in frame.select_dtypes("number") if str(name).endswith(MONEY)]
    in_xlm = frame.assign(**{str(name): frame[name] / XLM for name in money})
    return in_xlm.rename(columns={name: f"{name} (XLM)" for name in money})


def in_percent(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].map(percent) for name in names})


def _values(name: str, text: str) -> Iterable[Any]:
    values = [_number(part.strip()) for part in text.split(",")]
    if len(values) > 1 or ".." not in text or "/" in text:
        return values
    try:
        first, last, *step = map(int, text.split(".."))
        return range(first, last + 1, *step)
    except (ValueError, TypeError):
        raise InputError(f"{name}: write a range in whole numbers, such as 5..50..5") from None


def _number(text: str) -> Any:
    """So that a swept column holds numbers."""
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    return text
