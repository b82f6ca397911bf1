"""A layout file with all its variants, each an overlay on the base layout."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from splitlab.errors import InputError, choose, invalid, spelling, unknown
from splitlab.files import read_toml, shipped_tomls
from splitlab.layout.layout import Layout
from splitlab.layout.released import with_marks_as_data
from splitlab.layout.schema import LayoutFile

FORMAT = 1


class Design:
    def __init__(self, document: Mapping[str, Any], source: str, crate: Path | None = None) -> None:
        """`source` is how the user names it: a built-in's name or a path.

        `crate` is the folder that its places start from, if it was read from Rust just now.
        """
        if document.get("format") != FORMAT:
            found = (
                f"has format {document['format']!r}" if "format" in document else "has no format"
            )
            raise InputError(
                f"{source}: {found}; this splitlab reads layouts with format = {FORMAT}"
            )
        self.source, self.crate = source, crate
        self._base = with_marks_as_data(dict(document))
        self.default = str(self._base.pop("variant", "default"))
        overlays = self._base.pop("variants", {})
        if not isinstance(overlays, dict) or not all(type(o) is dict for o in overlays.values()):
            raise InputError(f"{source}: variants: write each as a table, [variants.NAME]")
        self._overlays: dict[str, dict[str, Any]] = {self.default: {}, **overlays}
        self._layouts: dict[str, Layout] = {}

    @classmethod
    def of(cls, layout: Layout) -> "Design":
        """The design that has only this layout, with any changes that were made to it."""
        design = cls({"format": FORMAT, "variant": layout.variant}, f"<layout {layout.name}>")
        design._layouts[layout.variant] = layout
        return design

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(self._overlays)

    def layout(self, variant: str | None = None) -> Layout:
        variant = spelling("variant", variant or self.default, self._overlays)
        if variant not in self._layouts:
            overlay = self._overlays[variant]
            place = self.source + (f", variant {variant}" if overlay else "")
            try:
                file = LayoutFile.model_validate(_overlaid(self._base, overlay))
                self._layouts[variant] = Layout.resolve(file, variant)
            except ValidationError as error:
                raise invalid(error, place) from None
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
        return self._layouts[variant]


def load_design(source: str | Path) -> Design:
    """A built-in design by name, or a layout file."""
    path = Path(source)
    if path.suffix or len(path.parts) > 1:
        return Design(read_toml(path), str(source))
    return _built_in(str(source).lower())


@cache
def _built_in(name: str) -> Design:
    return Design(read_toml(choose("contract", name, shipped_tomls("layouts"))), name)


def _overlaid(base: dict[str, Any], overlay: dict[str, Any]) -> dict[str, Any]:
    document, changes = deepcopy(base), dict(overlay)
    removed = changes.pop("remove", [])
    if not isinstance(removed, list):
        raise InputError('remove: write a list, such as ["keys.Old", "types.Stream.memo"]')
    for path in removed:
        _remove(document, str(path))
    _merge(document, changes)
    return document


def _remove(table: Any, path: str) -> None:
    """Follow a dotted path whose names may hold dots themselves, as `keys.Group.Data` does."""
    if not isinstance(table, dict):
        raise InputError(f"remove: nothing is named {path!r}")
    if path in table:
        del table[path]
    elif inner := max((name for name in table if path.startswith(f"{name}.")), default=None):
        _remove(table[inner], path.removeprefix(f"{inner}."))
    else:
        raise unknown("name to remove", path, table)


def _merge(table: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, change in changes.items():
        if isinstance(change, dict) and isinstance(table.get(name), dict):
            _merge(table[name], change)
        else:
            table[name] = change
