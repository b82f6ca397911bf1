import shutil
from pathlib import Path

import pytest

import splitlab as sl
from splitlab.analysis.saved import save_design
from splitlab.analysis.subjects import plan_for
from tests.random_layouts import random_design

SHOP = Path(__file__).parents[2] / "notebooks/layouts/shop.toml"


def test_a_design_moves_with_its_folder(tmp_path):
    project = tmp_path / "project"
    (project / "designs").mkdir(parents=True)
    shutil.copy(SHOP, project)
    network = 'format = 1\nname = "slow"\nas_of = 2026-01-01\nbase = "testnet"\n'
    (project / "slow.toml").write_text(network)
    plan = plan_for(project / "shop.toml", network=str(project / "slow.toml"), idle_days=9.5)
    expected = sl.simulate(plan).summary
    save_design(plan, project / "designs/one.toml")
    moved = project.rename(tmp_path / "elsewhere")
    assert sl.simulate(moved / "designs/one.toml").summary == expected


def test_a_network_made_in_python_is_saved_as_its_differences(tmp_path):
    network = sl.load_network("mainnet", min_persistent_ttl=100_000)
    plan = plan_for("group", members=3, network=network)
    assert sl.simulate(save_design(plan, tmp_path / "a.toml")).summary == sl.simulate(plan).summary


def test_only_a_saved_design_is_replaced(tmp_path):
    layout = Path(shutil.copy(SHOP, tmp_path))
    with pytest.raises(sl.InputError, match="left alone"):
        save_design(plan_for(layout), layout)
    assert layout.read_text() == SHOP.read_text()
    for members in (3, 4):
        path = save_design(plan_for("group", members=members), tmp_path / "mine.toml")
    assert plan_for(path).settings == {"members": 4}


def test_what_could_not_be_opened_again_is_not_saved(tmp_path):
    with pytest.raises(sl.InputError, match="not in a file"):
        save_design(plan_for(random_design(1)), tmp_path / "a.toml")
    with pytest.raises(sl.InputError, match=r"ends in \.toml"):
        save_design(plan_for("group"), tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('contract = "lifecycle.py"', "never runs code"),
        ('contract = "group"\nsetings = {}', "did you mean 'settings'"),
        ('contract = "group"\nsettings = { member = 3 }', "did you mean 'members'"),
        ('contract = "saved.toml"', "saved.toml"),
    ],
)
def test_a_bad_saved_design_is_one_clear_error(tmp_path, body, message):
    path = tmp_path / "saved.toml"
    path.write_text(f"format = 1\n{body}\n")
    with pytest.raises(sl.InputError, match=message):
        sl.simulate(path)
