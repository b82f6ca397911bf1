"""What lets one rule serve both a call and a replay of thousands of timings.

A rule that takes `xp` works on integers by default, and on arrays when given `xp=numpy`.
"""

from types import SimpleNamespace
from typing import Any, TypeAlias

Number: TypeAlias = Any  # an int, or an int64 array

I64_MAX = 2**63 - 1
U32_MAX = 2**32 - 1

INTEGERS: Any = SimpleNamespace(
    minimum=min, maximum=max, where=lambda condition, yes, no: yes if condition else no
)


def ceil_div(numerator: Number, denominator: Number) -> Number:
    return -(-numerator // denominator)


def saturate(amount: int) -> int:
    return amount if amount < I64_MAX else I64_MAX
