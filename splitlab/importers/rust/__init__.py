"""Layouts from Rust source, which is parsed and never built or run. docs/import.md says how.

1. What is declared: cargo finds the crates, modules reads their items, and names resolves paths.
2. What each call does: entry_points follows it through expressions, calls and functions. The tracer
   keeps the facts that are certain on each path, and records effects such as storage accesses.
3. What that means: families groups the accesses into keys, callers says who can make each call, and
   keys, policies, workload and findings write the tables that contract puts together.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from splitlab.errors import InputError
from splitlab.importers.rust.cargo import Package, find_packages, sdk_user
from splitlab.importers.rust.contract import document
from splitlab.importers.rust.entry_points import is_contract
from splitlab.importers.rust.modules import Program
from splitlab.importers.rust.syntax import parse_file
from splitlab.layout.design import Design
from splitlab.simulation.plan import no_cycle_collection

RECURSION_LIMIT = 6_000  # Python's frames; several for each level of syntax in each open call
MAX_LISTED = 12


class ContractSource(NamedTuple):
    """A contract that was read: where it is, and its layout as TOML would hold it."""

    path: Path
    document: dict[str, Any]


def read_source(path: Path) -> list[ContractSource]:
    """Every contract in a file, crate or folder of crates."""
    with _reading(path):
        return [_source(program, path) for program in _programs(path)]


def design_from_source(path: Path) -> Design:
    with _reading(path):
        first, *others = programs = _programs(path)
        if others:
            listed = [str(_location(each.main.package)) for each in programs[:MAX_LISTED]]
            more = ", ..." if len(programs) > MAX_LISTED else ""
            raise InputError(
                f"{path}: holds {len(programs)} contracts. Write a layout for each with"
                f" `splitlab import`, or give one of {', '.join(listed)}{more}"
            )
        return Design(_source(first, path).document, str(path), first.main.package.folder)


def _programs(path: Path) -> list[Program]:
    packages = find_packages(path)
    if len(packages) > 1:
        packages = [p for p in packages if sdk_user(p) or not p.dependencies]
    parse_once = cache(parse_file)
    programs = [Program(package, parse_once) for package in packages]
    if path.suffix.lower() == ".rs" and path.is_file() and not programs[0].includes(path):
        programs = [Program(replace(packages[0], name=path.stem, root=path), parse_once)]
    contracts = [program for program in programs if is_contract(program)]
    if not contracts and len(programs) != 1:
        raise InputError(f"{path}: holds no Rust source with a #[contractimpl]")
    return contracts or programs


def _source(program: Program, path: Path) -> ContractSource:
    found = document(program)
    if not found["keys"] and not is_contract(program):
        gaps = "".join(f"\n  {place}: {why}" for place, why in sorted(program.unread)[:MAX_LISTED])
        raise InputError(
            f"{path}: not a Soroban contract: no #[contractimpl], no key in storage{gaps}"
        )
    return ContractSource(_location(program.main.package), found)


def _location(package: Package) -> Path:
    return package.root if package.root.name != "lib.rs" else package.folder


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, RECURSION_LIMIT))
    try:
        with no_cycle_collection():
            yield
    except RecursionError:
        raise InputError(f"{path}: its calls, types or modules are nested too deeply") from None
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
    finally:
        sys.setrecursionlimit(before)
