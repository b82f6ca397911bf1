"""Sizes, chances and differences, as short as a headline or a chart needs them."""

from splitlab.units import KB


def kilobytes(size: int) -> str:
    return f"{size:,} B" if size < KB else f"{size / KB:,.1f} KB"


def percentage(share: float) -> str:
    """Only never is 0%, and only always is 100%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def change(now: float, before: float) -> str:
    """A percentage, or a multiple from twice as much; empty if there is no change."""
    if now == before:
        return ""
    if not before:
        return "from 0"
    if (ratio := now / before) >= 2:
        return f"×{ratio:,.1f}"
    sign, share = "+" if ratio > 1 else "−", abs(ratio - 1)
    if 0.0005 < share < 0.01:
        return f"{sign}{share:.1%}"
    return sign + (percentage(share) if share >= 0.01 else "<0.1%")
