"""Finding crates on disk, and what their manifests say. Cargo itself is never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from splitlab.errors import InputError
from splitlab.files import read_toml

MANIFEST = "Cargo.toml"
MAX_FOLDERS = 20_000
NOT_SOURCE = {"target", "node_modules", "tests", "test", "benches", "fuzz", "test_snapshots"}


class Dependency(NamedTuple):
    folder: Path | None  # if it is on disk
    features: tuple[str, ...]


@dataclass(frozen=True)
class Package:
    name: str
    folder: Path
    root: Path  # its lib.rs
    dependencies: dict[str, Dependency] = field(default_factory=dict)
    features: frozenset[str] = frozenset()  # those that are on
    sdk: int | None = None


def find_packages(path: Path) -> list[Package]:
    """The crate at or around a path, or else those below it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and path.name != MANIFEST:
        if path.suffix.lower() != ".rs":
            raise InputError(f"{path}: not Rust source; give a .rs file, a crate or a workspace")
        return [_around(path) or Package(path.stem, path.parent, path)]
    top = path if path.is_dir() else path.parent
    if (top / "lib.rs").is_file() and not (top / MANIFEST).is_file():
        return find_packages(top / "lib.rs")
    if package := read_package(top):
        return [package]
    folders = list(_folders(top))
    if packages := [package for folder in folders if (package := read_package(folder))]:
        return packages
    files = [file for folder in folders for file in sorted(folder.glob("*.rs"))]
    roots = [file for file in files if file.name == "lib.rs"] or files
    return [_around(file) or Package(file.stem, file.parent, file) for file in roots]


def read_package(folder: Path, features: tuple[str, ...] = ("default",)) -> Package | None:
    if not (folder / MANIFEST).is_file():
        return None
    manifest = read_toml(folder / MANIFEST)
    root = folder / str(_table(manifest, "lib").get("path", "src/lib.rs"))
    if "package" not in manifest or not root.is_file():
        return None
    name = str(_table(manifest, "package").get("name", folder.resolve().name))
    dependencies: dict[str, Dependency] = {}
    sdk = None
    for crate, base, dependency in _dependencies(folder, manifest):
        on_disk = base / str(dependency["path"]) if "path" in dependency else None
        wanted = _texts(dependency, "features")
        wanted += ["default"] if dependency.get("default-features", True) else []
        dependencies[crate.replace("-", "_")] = Dependency(on_disk, tuple(wanted))
        major = re.search(r"\b[2-9]\d\b", str(dependency.get("version")).partition(".")[0])
        if crate == "soroban-sdk" and major:
            sdk = int(major[0])
    return Package(name, folder, root, dependencies, _implied(features, manifest), sdk)


def sdk_user(package: Package) -> Package | None:
    """The package, or else a dependency on disk that passes soroban-sdk on to it."""
    folders = (each.folder for each in package.dependencies.values() if each.folder)
    candidates = chain([package], filter(None, map(read_package, folders)))
    return next((each for each in candidates if "soroban_sdk" in each.dependencies), None)


def _around(file: Path) -> Package | None:
    """The crate whose source folder holds a file. A lib.rs with no manifest is one too."""
    file = file.absolute()
    for folder in file.parents:
        if (package := read_package(folder)) and file.is_relative_to(package.root.parent):
            return package
    if file.name != "lib.rs":
        return None
    folder = file.parent.parent if file.parent.name == "src" else file.parent
    return Package(folder.resolve().name, folder, file)


def _folders(top: Path) -> Iterator[Path]:
    pending = [top]
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder = pending.pop()
        yield folder
        pending += (
            inner
            for inner in sorted(folder.glob("*/"), reverse=True)
            if not (inner.name in NOT_SOURCE or inner.name.startswith(".") or inner.is_symlink())
        )
    raise InputError(f"{top}: holds more than {MAX_FOLDERS:,} folders; give the crate's own")


def _dependencies(
    folder: Path, manifest: dict[str, Any]
) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    """Each dependency's name, the folder that its path starts from, and its table."""
    home, workspace = _workspace(folder)
    for name, given in _table(manifest, "dependencies").items():
        inherits = isinstance(given, dict) and given.get("workspace")
        found = _table(workspace, "dependencies").get(name) if inherits else given
        table = found if isinstance(found, dict) else {"version": found}
        yield name, home if inherits else folder, table | (given if inherits else {})


def _workspace(folder: Path) -> tuple[Path, dict[str, Any]]:
    for home in (folder, *folder.resolve().parents):
        if (home / MANIFEST).is_file() and "workspace" in (manifest := read_toml(home / MANIFEST)):
            return home, _table(manifest, "workspace")
    return folder, {}


def _implied(wanted: tuple[str, ...], manifest: dict[str, Any]) -> frozenset[str]:
    features = list(wanted)
    for name in features:
        implied = _texts(_table(manifest, "features"), name)
        features += (each for each in implied if each not in features)
    return frozenset(features)


def _texts(parent: dict[str, Any], name: str) -> list[str]:
    listed = parent.get(name)
    return [*map(str, listed)] if isinstance(listed, list) else []


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    table = parent.get(name)
    return table if isinstance(table, dict) else {}
