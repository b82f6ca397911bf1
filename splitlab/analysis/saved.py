"""A saved design: a small TOML file that names a contract, and the settings that tune it."""

import os
import re
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import ValidationError

from splitlab.errors import InputError, invalid
from splitlab.files import (
    MAX_TOML_BYTES,
    Output,
    output_path,
    read_text,
    read_toml,
    shipped_tomls,
    write_text,
)
from splitlab.layout.schema import Table
from splitlab.simulation.plan import Plan

HEADER = "# A design saved by splitlab. sl.explore and every command take this file's path.\n"
DESIGN = Output("a saved design", "# A design saved by splitlab")
# Without such a line it is a layout, which would otherwise be parsed twice.
CONTRACT_LINE = re.compile(r"^[ \t\"']*contract\b", re.MULTILINE)


class SavedDesign(Table):
    """Paths are relative to the file, so that a project's folder can move."""

    format: Literal[1]
    contract: str
    settings: dict[str, bool | int | float | str] = {}  # noqa: RUF012


def read_saved(subject: object) -> tuple[str, dict[str, Any]] | None:
    """The contract and settings of a saved design, or `None` if the subject is anything else."""
    if not isinstance(subject, str | Path) or (path := Path(subject)).suffix.lower() != ".toml":
        return None
    may_be_saved = CONTRACT_LINE.search(read_text(path, max_bytes=MAX_TOML_BYTES))
    if not may_be_saved or "contract" not in (document := read_toml(path)):
        return None
    try:
        saved = SavedDesign.model_validate(document)
    except ValidationError as error:
        raise invalid(error, str(path)) from None
    if Path(saved.contract).suffix.lower() == ".py":
        raise InputError(f"{path}: contract: a saved design never runs code; name the .py yourself")
    settings: dict[str, Any] = dict(saved.settings)
    if "network" in settings:
        settings["network"] = _from_folder(str(settings["network"]), "networks", path.parent)
    return _from_folder(saved.contract, "layouts", path.parent), settings


def save_design(plan: Plan, path: str | Path) -> Path:
    """It replaces no file but an earlier saved design."""
    target = output_path(path, DESIGN)
    if target.suffix.lower() != ".toml":
        raise InputError(f"{target}: the name of a saved design ends in .toml")
    source, settings = plan.design.source, dict(plan.plain_settings)
    if not plan.is_repeatable:
        raise InputError(
            "This contract's calls are in Python, which a saved design never runs."
            " Keep its command, or its settings."
        )
    if not can_be_named(plan):
        raise InputError(f"{source}: this layout is not in a file, so a design cannot refer to it")
    if "network" in settings:
        settings["network"] = _to_folder(str(settings["network"]), "networks", target.parent)
    document = {"format": 1, "contract": _to_folder(source, "layouts", target.parent)}
    write_text(target, HEADER + tomli_w.dumps(document | {"settings": settings}))
    return target


def can_be_named(plan: Plan) -> bool:
    """Whether its contract is a built-in or a file, rather than something made in Python."""
    source = plan.design.source
    return source in shipped_tomls("layouts") or Path(source).exists()


def _from_folder(name: str, kind: str, folder: Path) -> str:
    return name if name.lower() in shipped_tomls(kind) else str(folder / name)


def _to_folder(name: str, kind: str, folder: Path) -> str:
    if name.lower() in shipped_tomls(kind):
        return name
    relative = Path(os.path.relpath(name, folder)).as_posix()
    return f"./{relative}" if relative.lower() in shipped_tomls(kind) else relative
