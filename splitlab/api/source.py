"""Writing a layout and a notebook for each contract in some Rust source."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomli_w

from splitlab.errors import InputError
from splitlab.files import MAX_TOML_BYTES, read_text, write_text
from splitlab.importers.rust import Source, read_source
from splitlab.units import counted

STAMP = "# Written by `splitlab import`, which will not replace it once edited. Checksum "

# Markdown, then the code that follows it.
CELLS = [
    (
        "# What will this contract's storage cost, and what breaks first?\n\n"
        "The layout beside this notebook was read from the contract's source. Edit it and run the"
        " cells again. Start with its `assumptions`, each key's `assumed`, and the `[workload]`."
        " The code's rent is a guess until you add the `[code]` table that"
        " `splitlab inspect NAME.wasm` prints.",
        "import splitlab as sl\n\nlayout = {layout}\nrun = sl.simulate(layout)\nrun",
    ),
    ("## Change the numbers", "sl.explore(layout)"),
    (
        "## The keys",
        'sl.keys(layout)[["name", "tier", "type", "extend_on", "threshold", "extend_to"]]',
    ),
    ("## What is assumed", 'print("\\n".join(run.assumptions))'),
    ("## What is wrong", "sl.check(layout)"),
    ("## Which tier and TTL each key should have", "sl.advise(layout)"),
    ("## Follow it call by call", "sl.step(run)"),
]


@dataclass(frozen=True)
class ImportedContract:
    name: str
    layout: Path
    notebook: Path
    keys: int
    calls: int
    notes: tuple[str, ...]  # all that was assumed or could not be worked out

    def __str__(self) -> str:
        counts = f"{counted(self.keys, 'key')} and {counted(self.calls, 'call')}"
        heading = f"{self.name}: {counts}, in {self.layout.name} and {self.notebook.name}"
        return "\n".join([heading, *(f"  {note}" for note in self.notes)])


@dataclass(frozen=True, repr=False)
class Imported:
    contracts: tuple[ImportedContract, ...]

    @property
    def layout(self) -> Path:
        """The layout file, if the source held just one contract."""
        if len(self.contracts) > 1:
            raise InputError("the source held several contracts; take a layout from .contracts")
        return self.contracts[0].layout

    def __repr__(self) -> str:
        return "\n".join(map(str, self.contracts))


def import_source(source: str | Path, folder: str | Path) -> Imported:
    """Write NAME.toml and NAME.ipynb for each contract in a Rust file, crate or workspace.

    A notebook that exists is kept. If any layout there has been edited, nothing is written.
    """
    folder = Path(folder)
    documents = _by_name(read_source(Path(source)))
    contracts = [_contract(name, document, folder) for name, document in documents.items()]
    for contract in contracts:
        if contract.layout.exists() and not _is_unedited(contract.layout):
            raise InputError(
                f"{contract.layout}: has been edited, so nothing was written. Import into another"
                " folder, or compare it with the source using `splitlab diff`"
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder: {error.strerror}") from None
    for contract in contracts:
        body = tomli_w.dumps(documents[contract.name])
        write_text(contract.layout, f"{_stamp(body)}\n{body}")
        if not contract.notebook.exists():
            write_text(contract.notebook, _notebook(contract.layout.name))
    return Imported(tuple(contracts))


def _by_name(sources: list[Source]) -> dict[str, dict[str, Any]]:
    """Crates in different workspaces may share a name."""
    documents: dict[str, dict[str, Any]] = {}
    for source in sources:
        name, number = source.document["name"], 1
        while name.casefold() in map(str.casefold, documents):
            number += 1
            name = f"{source.document['name']}-{number}"
        documents[name] = source.document | {"name": name}
    return documents


def _contract(name: str, document: dict[str, Any], folder: Path) -> ImportedContract:
    keys, calls = document["keys"], document.get("workload", {}).get("calls", ())
    marked = (f"{key}: {table['assumed']}" for key, table in keys.items() if "assumed" in table)
    files = folder / f"{name}.toml", folder / f"{name}.ipynb"
    return ImportedContract(
        name, *files, len(keys), len(calls), (*marked, *document["assumptions"])
    )


def _stamp(body: str) -> str:
    return STAMP + sha256(body.encode()).hexdigest()[:12]


def _is_unedited(layout: Path) -> bool:
    first, _, body = read_text(layout, max_bytes=MAX_TOML_BYTES).partition("\n")
    return first == _stamp(body)


def _notebook(layout: str) -> str:
    cells: list[dict[str, Any]] = []
    for markdown, code in CELLS:
        source = code.replace("{layout}", json.dumps(layout, ensure_ascii=False))
        cells.append({"cell_type": "markdown", "source": markdown})
        cells.append(
            {"cell_type": "code", "source": source, "execution_count": None, "outputs": []}
        )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [cell | {"id": f"cell-{n}", "metadata": {}} for n, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1) + "\n"
