"""Showing a widget in a notebook, with a camera beside it that keeps its still up to date."""

from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets

from splitlab.files import write_text
from splitlab.lab.stills import HERE, NOT_LIVE, WIDGET, framed, still_path


class Camera(anywidget.AnyWidget):
    _esm = (HERE / "camera.js").read_text(encoding="utf-8")


def displayed(widget: ipywidgets.Widget) -> dict[str, Any]:
    """What `_repr_mimebundle_` gives. The text is whole, where ipywidgets would cut it short.

    A widget may have `to_reopen()`: the Python that makes it again as it now stands.
    """
    shown = widget
    if still_path(widget.model_id):
        camera = Camera()
        shown = ipywidgets.VBox([widget, camera])
        path = still_path(shown.model_id)
        assert path
        camera.on_msg(lambda camera, html, buffers: _keep(path, widget, html))
        _keep(path, widget, f"<pre>{escape(repr(widget))}</pre>")
    view = {"version_major": 2, "version_minor": 0, "model_id": shown.model_id}
    return {"text/plain": repr(widget), WIDGET: view}


def _keep(path: Path, widget: ipywidgets.Widget, html: str) -> None:
    code = widget.to_reopen() if hasattr(widget, "to_reopen") else ""
    advice = f" To go on from this state, use: <code>{escape(code)}</code>" if code else ""
    write_text(path, framed(f'<div class="splitlab-picture" inert>{html}</div>', NOT_LIVE + advice))
