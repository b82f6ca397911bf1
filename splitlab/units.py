"""Seconds, stroops and bytes inside; days, XLM and KB for people."""

from collections.abc import Iterable

MINUTE = 60
HOUR = 3_600
DAY = 86_400
XLM = 10_000_000
KB = 1_000


def xlm_amount(stroops: float) -> str:
    """For a table: XLM to four significant digits, but with every whole XLM."""
    amount = stroops / XLM
    if abs(amount) >= 1_000:
        return f"{amount:,.0f}"
    return f"{float(f'{amount:.4g}'):,.7f}".rstrip("0").rstrip(".")


def xlm(stroops: float) -> str:
    """To two decimals from 1 XLM, and to four significant digits below."""
    amount = stroops / XLM
    return f"{amount:,.2f} XLM" if abs(amount) >= 1 else f"{xlm_amount(stroops)} XLM"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if every[most:] else "")
