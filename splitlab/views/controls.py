"""Widgets made from typed parameters, so that a new contract needs no dashboard code."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args, get_origin

import ipywidgets
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from splitlab.protocol.network import Network
from splitlab.units import DAY


def controls_for(values: BaseModel) -> dict[str, ipywidgets.Widget]:
    """A control for each slider, flag and choice among the fields, set to its value."""
    controls = {}
    for name, field in type(values).model_fields.items():
        title, value = field.title or name.replace("_", " ").capitalize(), getattr(values, name)
        hint = field.description or ""
        if bounds := _extras(field).get("slider"):
            shown = getattr(values, followed(values)[name]) if value is None else value
            is_whole = float not in (field.annotation, *get_args(field.annotation))
            controls[name] = number(title, shown, *bounds, whole=is_whole, hint=hint)
        elif field.annotation is bool:
            controls[name] = ipywidgets.Checkbox(value, description=title, tooltip=hint)
        elif get_origin(field.annotation) is Literal:
            controls[name] = choice(title, value, get_args(field.annotation), hint)
    return controls


def followed(values: BaseModel) -> dict[str, str]:
    """The unset parameters that take another's value."""
    fields = type(values).model_fields.items()
    leaders = {name: _extras(field).get("follows") for name, field in fields}
    return {name: to for name, to in leaders.items() if to and getattr(values, name) is None}


def number(
    title: str,
    value: float,
    least: float,
    most: float,
    step: float = 1,
    *,
    whole: bool = True,
    hint: str = "",
) -> ipywidgets.Widget:
    return (ipywidgets.IntSlider if whole else ipywidgets.FloatSlider)(
        value=value,
        min=least,
        max=max(most, value),
        step=step,
        description=title,
        tooltip=hint,
        readout_format=",",
    )


def ledgers(title: str, value: int, network: Network, hint: str = "") -> ipywidgets.Widget:
    """A TTL: whole days and the exact figure given, read out in ledgers and days."""
    slider = ipywidgets.SelectionSlider(
        options=ledger_options(value, network),
        value=value,
        description=title,
        tooltip=hint,
    )
    return slider.add_class("splitlab-ledgers")


def ledger_options(value: int, network: Network) -> list[tuple[str, int]]:
    day, most = network.ledgers(DAY), network.max_entry_ttl - 1
    stops = sorted({*range(0, most, day * max(most // day // 200, 1)), most, value})
    return [(f"{stop:,} · {network.days(stop):.0f} d", stop) for stop in stops]


def choice(title: str, value: Any, options: Iterable[Any], hint: str = "") -> ipywidgets.Widget:
    return ipywidgets.Dropdown(options=list(options), value=value, description=title, tooltip=hint)


def _extras(field: FieldInfo) -> Mapping[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
