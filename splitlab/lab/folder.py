"""The reader's own copy of the notebooks and the manual."""

import json
import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import nbformat
from nbformat.sign import NotebookNotary

from splitlab.files import make_folder, read_text, replacing, shipped, write_text
from splitlab.lab.imported import notebook_for
from splitlab.lab.stills import framed, run_button

CHECKSUMS = ".splitlab-checksums"  # of the files as they were copied, to tell which were edited
MAX_CHECKSUM_BYTES = 1_000_000
BESIDE_THE_MANUAL = ("README.md", "CHANGELOG.md", "LICENSE")
# The notebooks read the first in place. The rest appear in a checkout once it has been used.
NOT_COPIED = {
    ".gitignore",
    "host-comparison.json",
    "my-contract",
    "target",
    "__pycache__",
    ".ipynb_checkpoints",
}


def prepare(folder: Path) -> str:
    """Fill the folder, and name the notebook to open: an imported contract's, or else the tour."""
    copy_notebooks(folder)
    layouts = sorted([*folder.glob("*.toml"), *folder.glob("*/*.toml")])
    # Only a name that `import` could have made: any other might bring markup into a trusted page.
    plain = (each for each in layouts if re.fullmatch(r"[\w-]+", each.stem))
    imported = [path for each in plain if (path := each.with_suffix(".ipynb")).is_file()]
    trust_notebooks(*(notebook_for(path.stem) for path in imported))
    own = [path for path in imported if path.parent == folder]
    return min(own or shipped("notebooks").glob("*.ipynb")).name


def copy_notebooks(folder: Path) -> None:
    """Add what is missing, and update what was never edited. Nothing else there is touched."""
    record = make_folder(folder) / CHECKSUMS
    copied = set(read_text(record, max_bytes=MAX_CHECKSUM_BYTES).split() if record.exists() else ())
    for name, content in _shipped_files():
        path = folder / name
        is_unedited = path.is_file() and _checksum(path.read_bytes()) in copied
        if is_unedited or not os.path.lexists(path):
            make_folder(path.parent)
            with replacing(path) as draft:
                draft.write_bytes(content)
            copied.add(_checksum(content))
    write_text(record, "\n".join(sorted(copied)))


def trust_notebooks(*others: str) -> None:
    """Trust goes by content, so a notebook that anyone else has changed does not get it."""
    notary = NotebookNotary()
    ours = (content.decode() for name, content in _shipped_files() if name.suffix == ".ipynb")
    for text in (*ours, *others):
        notary.sign(nbformat.reads(text, nbformat.NO_CONVERT))


def _checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


def _shipped_files() -> Iterator[tuple[Path, bytes]]:
    """The notebooks with the manual in a folder beside them, and the links between them mended."""
    notebooks = shipped("notebooks")
    for path in sorted(notebooks.rglob("*")):
        name = path.relative_to(notebooks)
        if path.is_file() and NOT_COPIED.isdisjoint(name.parts):
            yield name, _for_reading(path) if path.suffix == ".ipynb" else path.read_bytes()
    for path in (*sorted(shipped("docs").glob("*.*")), *map(shipped, BESIDE_THE_MANUAL)):
        content = re.sub(rb"\]\((?:\.\./)?notebooks/", b"](../", path.read_bytes())
        yield Path("manual", path.name), content.replace(b"](docs/", b"](")


def _for_reading(path: Path) -> bytes:
    """With each widget's screenshot framed as a still, and folded if it answers a question."""
    text = path.read_text("utf-8").replace("](../docs/", "](manual/")
    notebook = json.loads(text.replace("](../README.md", "](manual/README.md"))
    for output in (output for cell in notebook["cells"] for output in cell.get("outputs", ())):
        if png := "".join(output.get("data", {}).pop("image/png", "")).strip():
            picture = f'<img class="splitlab-picture" alt="" src="data:image/png;base64,{png}">'
            if output["metadata"].get("is_an_answer"):
                picture = f"<details><summary>Show the answer</summary>{picture}</details>"
            output["data"]["text/html"] = framed(picture)
    first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")["outputs"]
    if "splitlab-still" not in json.dumps(first):  # so that the button is on the first screen
        first.insert(0, run_button("What you see was saved. Run it to make it live."))
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()
