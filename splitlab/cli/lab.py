import os
import shutil
import sys
from pathlib import Path

import click

from splitlab.errors import InputError
from splitlab.files import shipped

DEFAULT_FOLDER = "splitlab-notebooks"


@click.command("lab", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [JUPYTER OPTIONS]")
def command(arguments: tuple[str, ...]) -> None:
    """Open the notebooks in JupyterLab, copied to DIR. Files already there are left alone."""
    named = [folder for folder in arguments[:1] if not folder.startswith("-")]
    notebooks = shipped("notebooks")
    in_checkout = (notebooks.parent / "pyproject.toml").is_file()
    folder = Path(named[0] if named else notebooks if in_checkout else DEFAULT_FOLDER).resolve()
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
    def copy_if_new(source: str, target: str) -> None:
        if not os.path.lexists(target):
            shutil.copyfile(source, target)

    hidden = shutil.ignore_patterns(".*", "__pycache__")
    try:
        shutil.copytree(
            shipped("notebooks"),
            folder,
            ignore=hidden,
            copy_function=copy_if_new,
            dirs_exist_ok=True,
        )
    except OSError as error:
        raise InputError(f"{folder}: cannot copy the notebooks there: {error.strerror}") from None
