"""Sizes, chances and differences, as short as a headline or a chart needs them."""

from splitlab.units import KB


def kilobytes(size: int) -> str:
    return f"{size:,} B" if size < KB else f"{size / KB:,.1f} KB"


def percent(probability: float, decimals: int = 1) -> str:
    """Only the impossible is 0%, and only the certain 100%."""
    amount = probability * 100
    if 0 < amount < 1:
        return f"{float(f'{amount:.2g}'):.6f}".rstrip("0") + "%"
    amount = min(amount, 100 - 10**-decimals) if amount < 100 else amount
    return f"{amount:.{decimals}f}".removesuffix(".0") + "%"


def rough_percent(probability: float) -> str:
    """For a small sample, which does not know the tenths."""
    return percent(probability, decimals=0)


def change(now: float, before: float) -> str:
    """A percentage, or a multiple from twice as much; empty if there is no change."""
    if now == before:
        return ""
    if not before:
        return "from 0"
    if round(ratio := now / before, 2) >= 2:
        return f"×{ratio:,.1f}"
    sign, share = "+" if ratio > 1 else "−", abs(now - before) / before
    return sign + (rough_percent(share) if share >= 0.001 else "<0.1%")
