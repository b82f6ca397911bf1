"""splitlab as a user gets it: in a new environment, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.browser import jupyter_lab, needs_browser

ROOT = Path(__file__).parents[1]
CELL_THAT_NEEDS_THE_HOST = "12-your-contract.ipynb::Cell 9"
pytestmark = pytest.mark.install


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def bin_folder(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", home, ROOT, cwd=home)  # sdist, then wheel
        source = next(home.glob("*.whl"))
    else:
        source = f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    run(home / "venv/bin/pip", "install", "--no-compile", source, "nbval", cwd=home)
    return home / "venv/bin"


def test_run(bin_folder, tmp_path):
    output = run(bin_folder / "splitlab", "run", "group", "--json", cwd=tmp_path)
    assert {"name": "Contribution.Individual", "bytes": 388} in [
        {"name": entry["name"], "bytes": entry["bytes"]} for entry in json.loads(output)["entries"]
    ]


@needs_browser
def test_lab_lands_on_the_tour_and_every_notebook_runs(bin_folder, tmp_path):
    folder = tmp_path / "my notebooks"
    folder.mkdir()
    with jupyter_lab(folder, command=[bin_folder / "splitlab", "lab", folder]) as lab:
        lab.page.goto(f"{lab.url}/?token={lab.token}")
        lab.page.get_by_role("heading", name="Where should a Soroban contract").wait_for()
        assert lab.run("02-group.ipynb").locator(".splitlab-chart .main-svg").count()
    shipped = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
    assert sorted(path.name for path in folder.glob("*.ipynb")) == shipped
    assert (folder / "manual/README.md").exists()
    # The copies hold stills where the widgets will be, so only the checkout's outputs are compared.
    nbval = ("-m", "pytest", "--nbval-lax", "--nbval-current-env")
    run(bin_folder / "python", *nbval, "--deselect", CELL_THAT_NEEDS_THE_HOST, cwd=folder)
