"""Finding crates on disk, and what their manifests say. Cargo itself is never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from splitlab.errors import InputError
from splitlab.files import read_toml

MANIFEST = "Cargo.toml"
MAX_FOLDERS = 20_000
NOT_SOURCE = {"target", "node_modules", "tests", "test", "benches", "fuzz", "test_snapshots"}


@dataclass(frozen=True)
class Package:
    name: str
    folder: Path
    root: Path  # its lib.rs
    dependencies: dict[str, Path | None] = field(default_factory=dict)  # folders, if on disk
    features: frozenset[str] = frozenset()  # on by default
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


def read_package(folder: Path) -> Package | None:
    if not (folder / MANIFEST).is_file():
        return None
    manifest = read_toml(folder / MANIFEST)
    root = folder / str(_table(manifest, "lib").get("path", "src/lib.rs"))
    if "package" not in manifest or not root.is_file():
        return None
    name = str(_table(manifest, "package").get("name", folder.resolve().name))
    dependencies: dict[str, Path | None] = {}
    sdk = None
    for crate, base, dependency in _dependencies(folder, manifest):
        on_disk = base / str(dependency["path"]) if "path" in dependency else None
        dependencies[crate.replace("-", "_")] = on_disk
        major = re.search(r"\b[2-9]\d\b", str(dependency.get("version")).partition(".")[0])
        if crate == "soroban-sdk" and major:
            sdk = int(major[0])
    return Package(name, folder, root, dependencies, _default_features(manifest), sdk)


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
        yield name, home if inherits else folder, table


def _workspace(folder: Path) -> tuple[Path, dict[str, Any]]:
    for home in (folder, *folder.resolve().parents):
        if (home / MANIFEST).is_file() and "workspace" in (manifest := read_toml(home / MANIFEST)):
            return home, _table(manifest, "workspace")
    return folder, {}


def _default_features(manifest: dict[str, Any]) -> frozenset[str]:
    features = ["default"]
    for name in features:
        implied = _table(manifest, "features").get(name)
        if isinstance(implied, list):
            features += (str(each) for each in implied if str(each) not in features)
    return frozenset(features)


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    table = parent.get(name)
    return table if isinstance(table, dict) else {}
