"""A saved design: a small TOML file that names a contract, and the settings that tune it."""

import os
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import ValidationError

from splitlab.errors import InputError, invalid
from splitlab.files import read_toml, shipped_tomls
from splitlab.layout.schema import Table
from splitlab.simulation.plan import Plan

HEADER = "# A design saved by splitlab. sl.explore and every command take this file's path.\n"


class SavedDesign(Table):
    """Paths are relative to the file, so that a project's folder can move."""

    format: Literal[1]
    contract: str
    settings: dict[str, bool | int | float | str] = {}  # noqa: RUF012


def read_saved(subject: object) -> tuple[str, dict[str, Any]] | None:
    """The contract and settings of a saved design, or `None` if the subject is anything else."""
    if not isinstance(subject, str | Path) or (path := Path(subject)).suffix.lower() != ".toml":
        return None
    if "contract" not in (document := read_toml(path)):
        return None
    try:
        saved = SavedDesign.model_validate(document)
    except ValidationError as error:
        raise invalid(error, str(path)) from None
    settings: dict[str, Any] = dict(saved.settings)
    if "network" in settings:
        settings["network"] = _from_folder(str(settings["network"]), "networks", path.parent)
    return _from_folder(saved.contract, "layouts", path.parent), settings


def saved_text(plan: Plan, folder: Path) -> str:
    """The plan, as the text of a saved design that will lie in that folder."""
    source, settings = plan.design.source, dict(plan.plain_settings)
    if source not in shipped_tomls("layouts") and not Path(source).exists():
        raise InputError(f"{source}: this layout is not in a file, so a design cannot refer to it")
    if "network" in settings:
        settings["network"] = _to_folder(str(settings["network"]), "networks", folder)
    contract = _to_folder(source, "layouts", folder)
    return HEADER + tomli_w.dumps({"format": 1, "contract": contract, "settings": settings})


def _from_folder(name: str, kind: str, folder: Path) -> str:
    return name if name.lower() in shipped_tomls(kind) else str(folder / name)


def _to_folder(name: str, kind: str, folder: Path) -> str:
    if name.lower() in shipped_tomls(kind):
        return name
    relative = Path(os.path.relpath(name, folder)).as_posix()
    return f"./{relative}" if relative.lower() in shipped_tomls(kind) else relative
