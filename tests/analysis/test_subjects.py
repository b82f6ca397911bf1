"""Every function takes the same subjects, and says so in one message if it is given another."""

import subprocess
import sys
from pathlib import Path

import pytest

import splitlab as sl

SHOP = Path(__file__).parents[2] / "notebooks/layouts/shop.toml"
FUNCTIONS = {
    "simulate": sl.simulate,
    "keys": sl.keys,
    "deploy": sl.deploy,
    "check": sl.check,
    "step": sl.step,
    "explore": sl.explore,
    "show": sl.show,
    "keep_alive": sl.keep_alive,
    "risk": lambda subject: sl.risk(subject, samples=100),
    "advise": lambda subject: sl.advise(subject, samples=100),
    "capacity": lambda subject: sl.capacity(subject, most_calls=500),
    "compare": lambda subject: sl.compare(subject, subject),
    "sweep": lambda subject: sl.sweep(subject, idle_days=[0]),
    "diff": lambda subject: sl.diff(subject, subject),
    "rehearse": lambda subject: sl.rehearse(subject, subject),
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@each_function
def test_every_subject_gives_one_answer(function):
    run = sl.simulate(SHOP)
    answers = {repr(function(subject)) for subject in (str(SHOP), SHOP, run.plan, run)}
    assert len(answers) == 1
    # These two have no file or no scenario to name, so their titles differ.
    kinds = {type(function(each)).__name__ for each in (SHOP, run.layout, sl.deploy(SHOP))}
    assert len(kinds) == 1


@each_function
@pytest.mark.parametrize("subject", [None, 3, ["group"], ""], ids=repr)
def test_anything_else_is_bad_input(function, subject):
    with pytest.raises(sl.InputError):
        function(subject)


def test_a_layout_keeps_the_changes_made_to_it():
    moved = sl.simulate("group", members=3, tier={"Member.Streak": "temporary"})
    assert sl.simulate(moved.layout, members=3).summary == moved.summary


def test_a_model_is_checked_and_reported_on_by_its_own_calls(tmp_path):
    model = sl.deploy("stream")
    model.init(sl.account("admin"))
    assert [call.name for call in sl.check(model).runs[0].trace.calls][2:] == ["init"]
    assert "scripted" in sl.report(model, tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(sl.InputError, match="cannot be played again"):
        sl.risk(model)


@pytest.mark.parametrize(
    "settings",
    [{"model": "nonsense"}, {"variant": ["full"]}, {"network": 5}, {"scenario": ["happy"]}],
    ids=str,
)
def test_a_setting_of_the_wrong_type_is_bad_input(settings):
    with pytest.raises(sl.InputError, match=next(iter(settings))):
        sl.simulate(sl.simulate("group", members=2), **settings)


def test_exports_load_only_when_used():
    code = "import sys, splitlab.cli; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert [name for name in sl.__all__ if not hasattr(sl, name)] == []
