"""The two ways things go wrong: the user's input, and a contract call."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message names the place and is meant to be shown as it is."""


class Trap(Exception):
    """A call failed, and the ledger is as it was before it.

    `code` is the contract's error, the host's (`Storage/MissingValue`) or a limit's setting.
    """

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code = code
        self.detail = detail


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not one of `choices`, with the nearest one."""
    by_folded = {choice.casefold(): choice for choice in choices}
    message = f"unknown {what} {name!r}"
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0):
        message += f"; did you mean {by_folded[nearest[0]]!r}?"
    if 1 < len(by_folded) <= 16:
        message += f" Choices: {', '.join(by_folded.values())}"
    return InputError(message)


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise unknown(what, name, choices)
    return choices[name]


def invalid(error: "ValidationError", place: str = "", *, skip: int = 0) -> InputError:
    """Pydantic's first complaint, as one line, without the first `skip` parts of its path."""
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] not in ("missing", "value_error"):
        message += f", not {first['input']!r:.60}"
    parts = (place, ".".join(map(str, first["loc"][skip:])), message)
    return InputError(": ".join(part for part in parts if part))
