"""How amounts are divided. Division rounds down, and any dust stays in the contract."""

from collections.abc import Sequence

BPS = 10_000


def portions(amounts: Sequence[int], bps: int) -> list[int]:
    return [amount * bps // BPS for amount in amounts]


def portions_without_dust(amounts: Sequence[int], bps: int) -> list[int]:
    """The last recipient takes what rounding would leave over."""
    others = portions(amounts[:-1], bps)
    return [*others, sum(amounts) * bps // BPS - sum(others)] if amounts else []


def fees(shares: Sequence[int], released: int, fee_bps: int) -> list[int]:
    """Each share's part of the fee on the whole release; together they may fall short of it."""
    fee = released * fee_bps // BPS
    return [share * fee // released if fee else 0 for share in shares]


def even_parts(total: int, count: int) -> list[int]:
    """Parts that differ by at most one and add up to the total."""
    return [total * (n + 1) // count - total * n // count for n in range(count)]
