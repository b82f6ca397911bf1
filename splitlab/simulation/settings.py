"""Settings as people type them: any letter case, `518,400`, `1e6`, `30d` or `5%`."""

from collections.abc import Mapping
from math import ceil
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from splitlab.errors import InputError, invalid
from splitlab.units import SECONDS, Duration, parse_number, whole_if_possible

T = TypeVar("T", bound=BaseModel)

IN_LEDGERS = ("threshold", "extend_to")


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A mapping sets dotted names: `tier={"Stream": "temporary"}` is `tier.Stream=temporary`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        is_many = isinstance(value, Mapping)
        flat |= {f"{name}.{key}": each for key, each in value.items()} if is_many else {name: value}
    return flat


def as_number(name: str, given: Any, ledger_seconds: float = SECONDS["ledger"]) -> Any:
    """The number that was typed for a setting, in the unit that the setting's name gives."""
    if isinstance(given, float):
        return whole_if_possible(given)
    if not isinstance(given, str):
        return given
    if (number := parse_number(given)) is not None:
        return number
    if (duration := Duration.parse(given)) and (unit := _unit(name)):
        amount = duration.to(unit, ledger_seconds)
        return ceil(amount) if unit == "ledger" else amount
    examples = "518,400, 1e6 or 30d" if _unit(name) else "1,400, 1e6 or 2.5"
    raise InputError(f"{name}: write a number such as {examples}, not {given!r:.60}")


def numeric_names(table: type[BaseModel]) -> set[str]:
    return {name for name, field in table.model_fields.items() if _is_numeric(field.annotation)}


def take(table: type[T], settings: dict[str, Any]) -> T:
    """Remove a table's own names from the settings, and validate those that are not `None`."""
    own = {name: settings.pop(name, None) for name in table.model_fields}
    given = {name: value for name, value in own.items() if value is not None}
    for name in numeric_names(table) & given.keys():
        is_share = any(getattr(rule, "le", 0) == 1 for rule in table.model_fields[name].metadata)
        given[name] = (_as_share if is_share else as_number)(name, given[name])
    try:
        return table.model_validate(given)
    except ValidationError as error:
        raise invalid(error) from None


def _as_share(name: str, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    number, percent, rest = given.strip().partition("%")
    if rest or (share := parse_number(number)) is None:
        raise InputError(f"{name}: write a share such as 0.05 or 5%, not {given!r:.60}")
    return whole_if_possible(share / 100) if percent else share


def _unit(name: str) -> str | None:
    setting = name.partition(".")[0]
    if setting in IN_LEDGERS or setting.endswith("_ttl"):
        return "ledger"
    words = reversed(setting.split("_"))
    return next((word[:-1] for word in words if word.endswith("s") and word[:-1] in SECONDS), None)


def _is_numeric(annotation: Any) -> bool:
    """Whether it is a number, perhaps with bounds or optional, and never text."""
    if parts := get_args(annotation):
        return str not in parts and _is_numeric(parts[0])
    return annotation in (int, float)
