"""One axis of a figure: its range, its ticks, and the way from a value to a pixel."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from splitlab.views.svg.elements import node, text, text_width
from splitlab.views.theme import GRID

PADDING = 0.05  # of the data's extent, at each end that is not zero
USUAL_TICKS = 6
GAP = 4  # pixels between the plot and a label


class Axis:
    """A value's `number` is its place on a straight scale: itself, its logarithm or its rank."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name, self.settings = name, settings
        self.domain, self.pixels = settings.get("domain", [0, 1]), [0.0, 1.0]
        self.is_log = settings.get("type") == "log"
        self.categories: dict[str, int] = {}
        self.drawn: list[float] = []  # the numbers that its range must hold

    def number(self, value: Any) -> float | None:
        if value is None:
            return None
        if isinstance(value, str) or self.settings.get("type") == "category":
            return self.categories.setdefault(str(value), len(self.categories))
        if self.is_log:
            return math.log10(value) if value > 0 else None
        return float(value)

    def pixel(self, number: Any) -> float:
        (low, high), (start, stop) = self.range, self.pixels
        return float(start + (number - low) / (high - low) * (stop - start))

    @cached_property
    def range(self) -> tuple[float, float]:
        if given := self.settings.get("range"):
            return given[0], given[1]
        if self.categories:
            low, high = -0.5, len(self.categories) - 0.5
        else:
            to_zero = self.settings.get("rangemode") == "tozero" or not self.drawn
            drawn = [*self.drawn, 0] if to_zero else self.drawn
            low, high = min(drawn), max(drawn)
            padding = (high - low or abs(high) or 1 / PADDING) * PADDING
            low, high = low - padding * (low != 0 or self.is_log), high + padding
        return (high, low) if self.settings.get("autorange") == "reversed" else (low, high)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        settings, (low, high) = self.settings, sorted(self.range)
        if "tickvals" in settings:
            return list(zip(settings["tickvals"], settings["ticktext"], strict=True))
        most = settings.get("nticks", USUAL_TICKS)
        if self.categories:
            every = math.ceil(len(self.categories) / (2 * most)) if self.name[0] == "x" else 1
            return [(float(rank), name) for name, rank in self.categories.items()][::every]
        if self.is_log and high - low > 1:
            leads = (1,) if high - low > 2.5 else (1, 2, 5)
            values = [n * 10.0**e for e in range(math.floor(low), math.ceil(high)) for n in leads]
        else:
            values = _round_numbers(*((10**low, 10**high) if self.is_log else (low, high)), most)
        placed = ((self.number(value), self._label(value)) for value in values)
        return [(at, label) for at, label in placed if at is not None and low <= at <= high]

    def label_width(self, font_size: float) -> float:
        return max((text_width(label, font_size) for _, label in self.ticks), default=0)

    def svg(self, across: "Axis", font_size: float) -> str:
        """Its grid, labels and title. `across` is the axis at right angles to it."""
        settings, parts = self.settings, []
        if not settings.get("visible", True):
            return ""
        size = settings.get("tickfont", {}).get("size", font_size)
        near, far = across.pixels[::-1] if settings.get("side") == "top" else across.pixels
        outward = math.copysign(GAP + size / 2, near - far)
        for number, label in self.ticks:
            at = self.pixel(number)
            if self.name[0] == "x":
                line = node("line", x1=at, x2=at, y1=near, y2=far, stroke=GRID)
                words = text(label, at, near + outward, text_anchor="middle", font_size=size)
            else:
                line = node("line", x1=near, x2=far, y1=at, y2=at, stroke=GRID)
                words = text(label, near - GAP, at, text_anchor="end", font_size=size)
            parts.append(line * settings.get("showgrid", not self.categories))
            parts.append(words * settings.get("showticklabels", True))
        title, middle = settings.get("title", {}).get("text", ""), sum(self.pixels) / 2
        if self.name[0] == "x":
            parts.append(text(title, middle, near + 2.8 * outward, text_anchor="middle"))
        else:
            x = near - self.label_width(size) - 2 * GAP - size
            parts.append(text(title, -middle, x, text_anchor="middle", transform="rotate(-90)"))
        return "".join(parts)

    def _label(self, value: float) -> str:
        is_share = self.settings.get("tickformat", "").endswith("%")
        digits = f"{value * 100 if is_share else value:,.9f}".rstrip("0").rstrip(".")
        return f"{digits}{'%' if is_share else ''}{self.settings.get('ticksuffix', '')}"


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    least = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * lead for lead in (1, 2, 5, 10) if power * lead >= least)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
