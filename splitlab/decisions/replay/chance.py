"""Probabilities estimated from samples, and how sure they are."""

from typing import Any

import numpy as np

Z = 1.959964  # for 95% confidence


def interval(hits: Any, samples: int) -> tuple[Any, Any]:
    """Wilson's score interval, which stays honest when there are no hits at all."""
    centre = hits + Z**2 / 2
    margin = Z * np.sqrt(hits * (samples - hits) / samples + Z**2 / 4)
    low, high = (centre - margin) / (samples + Z**2), (centre + margin) / (samples + Z**2)
    return np.where(hits > 0, low, 0.0), np.where(hits < samples, high, 1.0)


def estimate(name: str, hits: Any, samples: int) -> dict[str, Any]:
    """A frame's three columns for one probability."""
    low, high = interval(hits, samples)
    return {name: hits / samples, f"{name}_low": low, f"{name}_high": high}


def percent(probability: float) -> str:
    """Only the impossible is 0%, and only the certain 100%."""
    amount = probability * 100
    if 0 < amount < 1:
        return f"{float(f'{amount:.2g}'):.6f}".rstrip("0") + "%"
    return f"{min(amount, 99.9) if amount < 100 else amount:.1f}".removesuffix(".0") + "%"


def with_interval(hits: int, samples: int) -> str:
    low, high = interval(hits, samples)
    return f"{percent(hits / samples)} ({percent(float(low))} to {percent(float(high))})"
