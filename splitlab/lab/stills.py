"""A still stands in for a widget when no kernel is behind it, and says how to bring it to life.

A live widget keeps its latest still in a folder that the server made. At each save the server puts
that still in the widget's place, so the file opens with its last state rather than an error.
"""

import os
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "SPLITLAB_STILLS"
WIDGET = "application/vnd.jupyter.widget-view+json"
NOT_LIVE = "<b>This is a saved picture.</b> It comes alive once the notebook has run."
HERE = Path(__file__).parent


def still_path(model_id: str) -> Path | None:
    """Where a widget's still is kept, if the server keeps any."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder, f"{model_id}.html") if folder and model_id.isalnum() else None


def framed(picture: str, note: str = NOT_LIVE) -> str:
    """A picture's HTML, under a banner with the button that runs the notebook.

    The button is in an output, since JupyterLab asks before it obeys one in a Markdown cell.
    """
    style, script = ((HERE / f"still.{kind}").read_text("utf-8") for kind in ("css", "js"))
    return (
        f'<div class="splitlab-still"><style>{style}</style><script>{script}</script>'
        '<p><button data-commandlinker-command="notebook:run-all-cells">▶ Run this notebook'
        f"</button> {note}</p>{picture}</div>"
    )


def run_button(note: str) -> dict[str, Any]:
    """A cell's output that is the banner alone."""
    return {"output_type": "display_data", "metadata": {}, "data": {"text/html": framed("", note)}}


def keep_stills(model: dict[str, Any], **ignored: Any) -> None:
    """Jupyter's pre-save hook. Widgets that are not splitlab's are left as they are."""
    cells = (model.get("content") or {}).get("cells", ()) if model["type"] == "notebook" else ()
    for output in (output for cell in cells for output in cell.get("outputs", ())):
        data = output.get("data", {})
        path = still_path(str(data.get(WIDGET, {}).get("model_id", "")))
        if path and path.exists():
            del data[WIDGET]
            data["text/html"] = path.read_text("utf-8")
