"""Lines and parabolas through the results of a few runs, in exact arithmetic."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import Any

from splitlab.decisions.capacity.scale import UNLIMITED


def extrapolated(values: Sequence[int], results: Sequence[Any], to: int) -> Any:
    """The polynomial through the results at those values, taken at another (Lagrange's form)."""

    def weight(value: int) -> Fraction:
        others = [other for other in values if other != value]
        return Fraction(prod(to - n for n in others), prod(value - n for n in others))

    return sum(result * weight(value) for value, result in zip(values, results, strict=True))


def first_above(values: Sequence[int], results: Sequence[int], limit: int) -> int | None:
    """The first larger value at which that polynomial passes the limit, if it does and stays so."""
    later = range(values[-1] + 1, UNLIMITED + 1)
    index = bisect_left(later, True, key=lambda to: extrapolated(values, results, to) > limit)
    return later[index] if index < len(later) else None
