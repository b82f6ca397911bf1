import os
import shutil
import sys
from pathlib import Path

import click

from splitlab.files import as_path, make_folder, replacing, shipped

DEFAULT_FOLDER = "splitlab-notebooks"


@click.command("lab", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [JUPYTER OPTIONS]")
def command(arguments: tuple[str, ...]) -> None:
    """Open the notebooks in JupyterLab, copied to DIR. Files already there are left alone."""
    named = [folder for folder in arguments[:1] if not folder.startswith("-")]
    notebooks = shipped("notebooks")
    in_checkout = (notebooks.parent / "pyproject.toml").is_file()
    folder = as_path(named[0] if named else notebooks if in_checkout else DEFAULT_FOLDER).resolve()
    if folder != notebooks:
        copy_notebooks(folder)
    first = min(notebooks.glob("*.ipynb")).name
    lab = [
        sys.executable,
        "-m",
        "jupyterlab",
        str(folder),
        f"--LabApp.default_url=/lab/tree/{first}",
    ]
    os.execv(sys.executable, [*lab, *arguments[len(named) :]])


def copy_notebooks(folder: Path) -> None:
    notebooks = shipped("notebooks")
    for source in sorted(notebooks.rglob("*")):
        name = source.relative_to(notebooks)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if source.is_file() and not is_hidden and not os.path.lexists(folder / name):
            make_folder((folder / name).parent)
            with replacing(folder / name) as draft:
                shutil.copyfile(source, draft)
