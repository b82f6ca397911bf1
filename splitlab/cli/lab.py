import os

import click
from jupyterlab.labapp import LabApp

from splitlab.files import as_path, shipped
from splitlab.lab.folder import prepare

DEFAULT_FOLDER = "splitlab-notebooks"


@click.command("lab", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [JUPYTER OPTIONS]")
def command(arguments: tuple[str, ...]) -> None:
    """Open the notebooks and the manual in JupyterLab, copied to DIR. Your edits there are kept."""
    named = [folder for folder in arguments[:1] if not folder.startswith("-")]
    folder = as_path(named[0] if named else DEFAULT_FOLDER).resolve()
    first = prepare(folder)
    configuration = (str(shipped("data") / "lab"), os.environ.get("JUPYTER_CONFIG_PATH"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, configuration))
    options = [str(folder), "--custom-css", f"--LabApp.default_url=/lab/tree/{first}"]
    given = arguments[len(named) :]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in given:
        options.append("--allow-root")
    LabApp.launch_instance([*options, *given])
