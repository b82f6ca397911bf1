"""Sliders and menus for a `Panel`."""

from collections.abc import Iterable
from typing import Any

import ipywidgets


def number(title: str, value: int, least: int, most: int, step: int = 1) -> ipywidgets.Widget:
    return ipywidgets.IntSlider(
        value, min=least, max=max(most, value), step=step, description=title, readout_format=","
    )


def choice(title: str, value: Any, options: Iterable[Any]) -> ipywidgets.Widget:
    return ipywidgets.Dropdown(options=list(options), value=value, description=title)
