"""Seconds, stroops and bytes inside; days, XLM and KB for people, who also type them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MINUTE = 60
HOUR = 3_600
DAY = 86_400
XLM = 10_000_000
KB = 1_000

# A ledger's real length is a network setting. This one serves where no network is known yet.
SECONDS = {"ledger": 5, "second": 1, "minute": MINUTE, "hour": HOUR, "day": DAY}
SECONDS |= {"week": 7 * DAY, "year": 365 * DAY}
# No "m", which could be minutes, months or millions.
SHORT_UNITS = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}
# A comma counts only between groups of three digits, so "1,5" is never read as 15.
NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,5}|\d(?:_?\d){0,18}|(?=\.\d))(?:\.\d{1,18})?(?:e[+-]?\d\d?)?"


def parse_number(text: str) -> int | float | None:
    """A number as people type it, such as `518,400`, `1e6` or `2.5`; None for any other text."""
    written = text.strip().lower()
    if not re.fullmatch(f"-?{NUMBER}", written):
        return None
    digits = written.replace(",", "").replace("_", "")
    return int(digits) if digits.lstrip("-").isdecimal() else whole_if_possible(float(digits))


def whole_if_possible(number: float) -> int | float:
    """30 for 30.0, and for the 29.999999999999996 that a slider or a division leaves."""
    tidy = float(f"{number:.15g}")
    return int(tidy) if tidy.is_integer() else tidy


class Duration(NamedTuple):
    amount: float
    unit: str  # one of `SECONDS`

    @classmethod
    def parse(cls, text: str) -> "Duration | None":
        """From text such as `30 days`, `30d` or `720 ledgers`; None for any other text."""
        if written := re.fullmatch(rf"({NUMBER}) *([a-z]+)", text.strip().lower()):
            unit = SHORT_UNITS.get(written[2], written[2].removesuffix("s"))
            if unit in SECONDS and (amount := parse_number(written[1])) is not None:
                return cls(amount, unit)
        return None

    def to(self, unit: str, ledger_seconds: float = SECONDS["ledger"]) -> int | float:
        """How many of another unit it lasts."""
        seconds = SECONDS | {"ledger": ledger_seconds}
        return whole_if_possible(self.amount * seconds[self.unit] / seconds[unit])


def day_number(days: float) -> str:
    """To a tenth of a day, as in "on day 120" or "on day 7.5"."""
    return f"{float(days):,.1f}".removesuffix(".0")


def days(number: float) -> str:
    """A length of time given in days: "30 days", or "6 hours" where that is clearer."""
    seconds = abs(number) * DAY
    unit = next((u for u in ("day", "hour", "minute") if seconds >= SECONDS[u]), "second")
    unit = unit if seconds else "day"
    amount = day_number(number * DAY / SECONDS[unit])
    return f"{amount} {unit}{'' if amount == '1' else 's'}"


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
