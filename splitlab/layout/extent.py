"""Whether a type can grow, and whether it has only a few values."""

from collections.abc import Iterator

from splitlab.layout import types
from splitlab.layout.values import Tag


def parts(type_: types.Type) -> Iterator[types.Type]:
    """A type and those inside it, down to but not into its collections."""
    yield type_
    inner: list[types.Type] = []
    match type_:
        case types.Option():
            inner = [type_.some]
        case types.Tuple():
            inner = list(type_.items)
        case types.Struct():
            inner = list(type_.fields.values())
        case types.Enum():
            inner = [item for payload in type_.variants.values() for item in payload]
    for part in inner:
        yield from parts(part)


def is_open_ended(type_: types.Type) -> bool:
    if isinstance(type_, types.Scalar):
        return type_.tag in (Tag.BYTES, Tag.STRING) and not type_.fixed_size
    return isinstance(type_, types.VecOf | types.MapOf | types.AnyVal)


def is_choice(type_: types.Type) -> bool:
    """Whether it has only a few values."""
    few = types.Enum | types.IntEnum | types.Option
    return all(isinstance(part, few) or part.name == "bool" for part in parts(type_))
