"""Probabilities estimated from samples, and how sure they are."""

from typing import Any, NamedTuple

import numpy as np

from splitlab.views.amounts import percent

Z = 1.959964  # for 95% confidence


def interval(hits: Any, samples: int) -> tuple[Any, Any]:
    """Wilson's score interval, which stays honest when there are no hits at all."""
    centre = hits + Z**2 / 2
    margin = Z * np.sqrt(hits * (samples - hits) / samples + Z**2 / 4)
    low, high = (centre - margin) / (samples + Z**2), (centre + margin) / (samples + Z**2)
    return np.where(hits > 0, low, 0.0), np.where(hits < samples, high, 1.0)


class Chance(NamedTuple):
    """A probability and its 95% interval. Each may be an array."""

    estimate: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        estimate, low, high = (percent(float(each)) for each in self)
        return f"{estimate} ({low} to {high})"

    def columns(self, name: str) -> dict[str, Any]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def chance(hits: Any, samples: int, least: Any = None, most: Any = None) -> Chance:
    """If `hits` is itself an estimate, `least` and `most` bound it, and widen the interval."""
    low, _ = interval(hits if least is None else least, samples)
    _, high = interval(hits if most is None else most, samples)
    return Chance(hits / samples, low[()], high[()])  # a lone number stays one, not an array
