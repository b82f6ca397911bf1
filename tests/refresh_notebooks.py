"""`python -m tests.refresh_notebooks [NAME...]` runs notebooks and saves their outputs.

A widget cannot show in a static preview, so its output becomes a screenshot from real JupyterLab.
"""

import base64
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.browser import jupyter_lab

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
PICTURES = Path(tempfile.gettempdir()) / "splitlab-pictures"
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
README_NOTEBOOK = "02-group"
AS_ON_A_LAPTOP = ".splitlab-dashboard { height: 620px !important }"
REDRAW_MS = 2_000
# So that a preview, which has no kernel, never looks as if its controls would work.
MARK_AS_STILL = """output => {
  const controls = output.querySelectorAll(
    ".noUi-target, select, input, button:not(.splitlab-banner)");
  controls.forEach(control => Object.assign(control.style, {filter: "grayscale(1)", opacity: 0.6}));
  if (controls.length) output.insertAdjacentHTML("beforeend",
    '<div style="text-align: right; color: #777; font-size: 11px">A saved picture</div>');
}"""


def refresh(path, lab):
    notebook = nbformat.read(path, 4)
    notebook.metadata = nbformat.from_dict(METADATA)
    nbformat.write(notebook, lab.folder / path.name)
    resources = {"metadata": {"path": lab.folder}}
    NotebookClient(
        notebook, record_timing=False, store_widget_state=False, resources=resources
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    widgets = [
        (number, position, output)
        for number, cell in enumerate(notebook.cells)
        for position, output in enumerate(cell.get("outputs", []))
        if WIDGET in output.get("data", {})
    ]
    if widgets:
        lab.run(path.name).add_style_tag(content=AS_ON_A_LAPTOP)
        lab.page.wait_for_timeout(REDRAW_MS)
        lab.settled()
    for number, position, output in widgets:
        cell = lab.page.locator(".jp-Notebook .jp-Cell").nth(number)
        shown = cell.locator(".jp-OutputArea-output").nth(position)
        if (ask := shown.get_by_role("button", name="Show the answer")).count():
            ask.click()
            shown.locator(".splitlab-text").wait_for()
            output.metadata["is_an_answer"] = True
        if path.stem == README_NOTEBOOK:
            shown.screenshot(path=NOTEBOOKS.parent / "docs/dashboard.png")
        shown.evaluate(MARK_AS_STILL)
        picture = shown.screenshot(path=PICTURES / f"{path.stem}-{number}-{position}.png")
        del output.data[WIDGET]
        output.data["image/png"] = base64.b64encode(picture).decode()
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    nbformat.write(notebook, path)
    print(f"{path.name}: {len(widgets)} pictures, copied to {PICTURES}", flush=True)


def main(names):
    with jupyter_lab(height=2400, width=1240) as lab:
        shutil.copytree(NOTEBOOKS, lab.folder, dirs_exist_ok=True)
        for path in sorted(NOTEBOOKS.glob("*.ipynb")):
            if not names or any(Path(name).stem in path.name for name in names):
                refresh(path, lab)


if __name__ == "__main__":
    main(sys.argv[1:])
