"""Writing a layout and a notebook for each contract in some Rust source."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomli_w

from splitlab.errors import InputError
from splitlab.files import MAX_TOML_BYTES, as_path, make_folder, read_text, write_text
from splitlab.importers.rust import ContractSource, read_source
from splitlab.lab.imported import notebook_for
from splitlab.units import counted
from splitlab.views.result import Result

MOST_LISTED = 12
STAMP = "# Written by `splitlab import`, which will not replace it once edited. Checksum "


@dataclass(frozen=True)
class ImportedContract:
    name: str
    layout: Path
    notebook: Path
    keys: int
    calls: int
    findings: int
    unread: tuple[str, ...]  # storage that could not be read, which stops a verdict
    notes: tuple[str, ...]  # all that was assumed or left out
    is_kept: bool  # the layout had been edited, and was left as it was


@dataclass(frozen=True, repr=False)
class Imported(Result):
    source: Path
    contracts: tuple[ImportedContract, ...]

    @property
    def layout(self) -> Path:
        """The layout file, if the source held just one contract."""
        if len(self.contracts) > 1:
            raise InputError("the source held several contracts; take a layout from .contracts")
        return self.contracts[0].layout

    @property
    def title(self) -> str:
        return f"Imported {self.source} into {self.contracts[0].layout.parent}"

    @property
    def headline(self) -> str:
        first = self.contracts[0]
        lines = [_summary(contract) for contract in self.contracts[:MOST_LISTED]]
        if more := self.contracts[MOST_LISTED:]:
            lines.append(f"And {counted(len(more), 'more contract')}.")
        lines.append(f"Next: splitlab check {shlex.quote(str(first.layout))}")
        lines.append(f"  or: splitlab lab {shlex.quote(str(first.layout.parent))}")
        return "\n".join(lines)

    @property
    def details(self) -> list[str]:
        places = defaultdict(list)
        for each in self.contracts:
            for place, why in (gap.split(": ", 1) for gap in each.unread):
                places[each.name, why].append(place)
        unread = [f"{name}, not read: {', '.join(at)}: {why}" for (name, why), at in places.items()]
        return unread + [f"{each.name}: {note}" for each in self.contracts for note in each.notes]

    @property
    def data(self) -> Mapping[str, Any]:
        files = ({"layout": str(c.layout), "notebook": str(c.notebook)} for c in self.contracts)
        return {"contracts": [asdict(c) | f for c, f in zip(self.contracts, files, strict=True)]}

    def __repr__(self) -> str:
        """With every gap and guess, since a notebook shows this."""
        return "\n".join([super().__repr__(), *self.details])


def _summary(contract: ImportedContract) -> str:
    if contract.is_kept:
        return f"{contract.name}: kept {contract.layout.name}, which has been edited."
    counts = f"{counted(contract.keys, 'key')} and {counted(contract.calls, 'call')}"
    line = f"{contract.name}: {counts}, in {contract.layout.name} and {contract.notebook.name}."
    if contract.unread:
        return f"{line} Storage in {counted(len(contract.unread), 'place')} could not be read."
    if contract.findings:
        return f"{line} The source shows {counted(contract.findings, 'finding')}."
    return line


def import_source(source: str | Path, folder: str | Path, *, keep_edits: bool = False) -> Imported:
    """Write NAME.toml and NAME.ipynb for each contract in a Rust file, crate or workspace.

    A notebook that exists is kept. If a layout there has been edited, nothing is written, or with
    `keep_edits`, everything but that layout.
    """
    source, folder = as_path(source), as_path(folder)
    documents = _by_name(read_source(source))
    contracts = [_contract(name, document, folder) for name, document in documents.items()]
    for contract in contracts:
        if contract.is_kept and not keep_edits:
            raise InputError(
                f"{contract.layout}: has been edited, so nothing was written. Import into another"
                " folder, or compare it with the source using `splitlab diff`"
            )
    make_folder(folder)
    for contract in contracts:
        if not contract.is_kept:
            body = tomli_w.dumps(documents[contract.name])
            write_text(contract.layout, f"{_stamp(body)}\n{body}")
        if not contract.notebook.exists():
            write_text(contract.notebook, notebook_for(contract.name))
    return Imported(source, tuple(contracts))


def _by_name(sources: list[ContractSource]) -> dict[str, dict[str, Any]]:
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
    keys, layout = document["keys"], folder / f"{name}.toml"
    marked = (f"{key}: {table['assumed']}" for key, table in keys.items() if "assumed" in table)
    return ImportedContract(
        name=name,
        layout=layout,
        notebook=folder / f"{name}.ipynb",
        keys=len(keys),
        calls=len(document["workload"]["calls"]),
        findings=len(document.get("findings", ())),
        unread=tuple(f"{gap['place']}: {gap['why']}" for gap in document.get("unread", ())),
        notes=(*marked, *document["assumptions"]),
        is_kept=layout.exists() and not _is_unedited(layout),
    )


def _stamp(body: str) -> str:
    return STAMP + sha256(body.encode()).hexdigest()[:12]


def _is_unedited(layout: Path) -> bool:
    first, _, body = read_text(layout, max_bytes=MAX_TOML_BYTES).partition("\n")
    return first == _stamp(body)
