"""Checking a call that is made by hand: its arguments' types, and the integers that it stores."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from inspect import Parameter, signature
from itertools import chain
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from splitlab.errors import InputError, invalid
from splitlab.layout.integers import INTEGERS, fits
from splitlab.layout.values import Tag
from splitlab.ledger.records import WRITE, Call, Entry

CONFIG = ConfigDict(arbitrary_types_allowed=True, revalidate_instances="always")


def checked_arguments(
    method: Callable[..., Any], by_place: tuple[Any, ...], by_name: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Those after the caller, in the order of the signature, with 1.5e7 as the integer it means."""
    try:
        bound = signature(method).bind("self", "caller", *by_place, **by_name)
    except TypeError as error:
        raise InputError(f"{method.__name__}: {error}") from None
    for name, given in list(bound.arguments.items())[2:]:
        try:
            bound.arguments[name] = _validator(method, name).validate_python([given])[0]
        except ValidationError as error:
            raise invalid(error, f"{method.__name__}: {name}", skip=1) from None
    return bound.args[2:], bound.kwargs


def check_stored_integers(call: Call, touched: Iterable[Entry]) -> None:
    """An annotation of `int` gives no range, but the layout's type of a key or a value does."""
    if not _has_large_integer(call.arguments):  # looking through a long value would be slow
        return
    for entry in touched:
        if entry.ops & WRITE and entry.family.kind in ("data", "instance key") and entry.stored:
            vals = [entry.key, entry.stored.val]
            while vals:
                tag, content = vals.pop()
                if tag == Tag.VEC:
                    vals += content
                elif tag == Tag.MAP:
                    vals += chain.from_iterable(content)
                elif tag in INTEGERS and not fits(tag, content):
                    raise InputError(
                        f"{call.name}: it would store {content:,} in {entry}, out of the range of"
                        f" {tag.name.lower()}"
                    )


def _has_large_integer(value: Any) -> bool:
    """One that a `u32` cannot hold."""
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return any(map(_has_large_integer, value))
    return isinstance(value, int) and not fits(Tag.U32, value)


@cache
def _validator(method: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    """For a list of one value: pydantic takes no config for a bare dataclass."""
    annotation: Any = get_type_hints(method).get(name, Any)
    match signature(method).parameters[name].kind:
        case Parameter.VAR_POSITIONAL:
            annotation = tuple[annotation, ...]
        case Parameter.VAR_KEYWORD:
            annotation = dict[str, annotation]
    return TypeAdapter(list[annotation], config=CONFIG)
