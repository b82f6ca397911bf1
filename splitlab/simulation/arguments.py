"""Checking the arguments of a call that is made by hand against its entry point's annotations."""

from collections.abc import Callable
from functools import cache
from inspect import Parameter, signature
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from splitlab.errors import InputError, invalid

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
