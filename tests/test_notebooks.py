"""What nbval cannot see: that a notebook was run, shows its pictures, and quotes its own cells."""

import re
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
NUMBER = re.compile(r"(?<![\w.])\d(?:[\d,_]*\d)?(?:\.\d+)?")
NOT_PROSE = re.compile(r"\]\([^)]*\)|^\s*\d+\. |^#+ \d+\.|\b\d\d-[a-z-]+", re.MULTILINE)


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def notebook(request):
    return nbformat.read(request.param, 4)


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def outputs(notebook):
    return [output for cell in cells(notebook, "code") for output in cell.outputs]


def numbers(text):
    return {float(re.sub("[,_]", "", number)) for number in NUMBER.findall(text)}


def test_notebooks_are_numbered_in_reading_order():
    assert [path.name[:3] for path in NOTEBOOKS] == [f"{n + 1:02}-" for n in range(len(NOTEBOOKS))]


def test_it_opens_with_its_question(notebook):
    assert re.match(r"# .*\?$", notebook.cells[0].source.splitlines()[0])


def test_it_was_run_from_top_to_bottom(notebook):
    counts = [cell.execution_count for cell in cells(notebook, "code")]
    assert counts == list(range(1, len(counts) + 1))
    assert not [
        o for o in outputs(notebook) if o.output_type == "error" or o.get("name") == "stderr"
    ]


def test_a_static_preview_shows_pictures_and_no_dead_widgets(notebook):
    kinds = {kind for output in outputs(notebook) for kind in output.get("data", {})}
    assert "image/png" in kinds
    assert not [kind for kind in kinds if "widget" in kind]
    assert "widgets" not in notebook.metadata


def test_it_holds_no_logic_and_nothing_that_nbval_skips(notebook):
    for cell in cells(notebook, "code"):
        assert not re.search(r"^(def|class) |NBVAL", cell.source, re.MULTILINE)
        assert not cell.metadata.get("tags")


def test_every_figure_in_the_prose_comes_from_a_cell(notebook):
    shown = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs(notebook)]
    checked = numbers("\n".join([*shown, *(cell.source for cell in cells(notebook, "code"))]))
    prose = NOT_PROSE.sub("", "\n".join(cell.source for cell in cells(notebook, "markdown")))
    assert numbers(prose) - checked == set()


def test_its_links_lead_somewhere(notebook):
    prose = "\n".join(cell.source for cell in cells(notebook, "markdown"))
    for target in re.findall(r"\]\((?!https://|#)([^)#]+)", prose):
        assert (NOTEBOOKS[0].parent / target).exists()
