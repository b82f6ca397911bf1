"""The two ways things go wrong: the user's input, and a contract call."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")
MOST_LISTED = 16
LEAST_LIKENESS = 0.4


class InputError(ValueError):
    """Bad input. The message names the place and is meant to be shown as it is."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook prints, in place of a page of our own frames."""
        return [f"InputError: {self}"]


class UnknownName(InputError):
    """A name that is not among the choices. `what` is the kind of name, such as "setting"."""

    what: str
    name: object


class Trap(Exception):
    """A call failed, and the ledger is as it was before it.

    `code` is the contract's error, the host's (`Storage/MissingValue`) or a limit's setting.
    """

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code}: {detail}" if detail else code)
        self.code = code
        self.detail = detail


def unknown(what: str, name: object, choices: Iterable[str]) -> UnknownName:
    """The error for a name that is not one of `choices`, with the nearest one or all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    message = f"unknown {what} {name!r:.200}"
    are_listed = 1 < len(by_folded) <= MOST_LISTED
    likeness = LEAST_LIKENESS if are_listed else 0
    if nearest := get_close_matches(str(name)[:200].casefold(), by_folded, n=1, cutoff=likeness):
        message += f"; did you mean {by_folded[nearest[0]]!r}?"
    if are_listed:
        message += f"{'' if nearest else '.'} Choices: {', '.join(by_folded.values())}"
    error = UnknownName(message)
    error.what, error.name = what, name
    return error


def respelled(name: str, known: Collection[str]) -> str:
    """The known name that differs only in letter case or dashes, or else the name as it is."""
    if name in known:
        return name
    folded = _folded(name)
    alike = [each for each in known if _folded(each) == folded]
    return alike[0] if len(alike) == 1 else name


def spelling(what: str, name: object, choices: Collection[str]) -> str:
    """The one of `choices` that a name means, however it was typed."""
    if isinstance(name, str) and (own := respelled(name, choices)) in choices:
        return own
    raise unknown(what, name, choices)


def choose(what: str, name: object, choices: Mapping[str, T]) -> T:
    return choices[spelling(what, name, choices)]


def invalid(error: "ValidationError", place: str = "", *, skip: int = 0) -> InputError:
    """Pydantic's first complaint, as one line, without the first `skip` parts of its path."""
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] not in ("missing", "value_error"):
        message += f", not {first['input']!r:.60}"
    parts = (place, ".".join(map(str, first["loc"][skip:])), message)
    return InputError(": ".join(part for part in parts if part))


def _folded(name: str) -> str:
    return name.strip().casefold().replace("-", "_")
