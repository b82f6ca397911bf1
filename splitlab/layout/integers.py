"""Soroban's integer types, and the numbers that each can hold."""

from splitlab.layout.values import Tag

# Each integer type's width in bytes, and whether it is signed.
INTEGERS = {
    Tag.U32: (4, False),
    Tag.I32: (4, True),
    Tag.U64: (8, False),
    Tag.I64: (8, True),
    Tag.TIMEPOINT: (8, False),
    Tag.DURATION: (8, False),
    Tag.U128: (16, False),
    Tag.I128: (16, True),
    Tag.U256: (32, False),
    Tag.I256: (32, True),
}


def fits(tag: Tag, number: int) -> bool:
    width, signed = INTEGERS[tag]
    least = -(1 << 8 * width - 1) if signed else 0
    return least <= number < least + (1 << 8 * width)
