import json

import plotly.graph_objects as go
import pytest

import splitlab as sl
from splitlab.dashboard.widget import KEY, TIER, TTL_HINTS
from splitlab.layout.design import Design
from tests.browser import jupyter_lab, needs_browser


def move(dashboard, **values):
    for name, value in values.items():
        dashboard.controls[name].value = value
    return dashboard


def traces(dashboard):
    return json.loads(dashboard.chart.figure)["data"]


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_the_figure_is_valid_and_its_stack_ends_at_the_headline_bytes(contract):
    dashboard = sl.explore(contract)
    go.Figure(json.loads(dashboard.chart.figure))
    top = sum(trace["y"][-1] for trace in traces(dashboard) if "stackgroup" in trace)
    assert round(top * 1000) == dashboard.run.summary.bytes


def test_cycles_follow_members_until_they_are_set_apart():
    dashboard = move(sl.explore("group"), members=4)
    assert dashboard.controls["cycles"].value == 4
    assert repr(dashboard) == repr(sl.simulate("group", members=4))
    move(dashboard, cycles=6, members=3)
    assert repr(dashboard) == repr(sl.simulate("group", members=3, cycles=6))
    assert "payouts rotate" in dashboard.text.value


def test_each_key_remembers_its_tier():
    dashboard = move(sl.explore("group", members=2), **{KEY: "Group.Data", TIER: "instance"})
    assert move(dashboard, **{KEY: "Group.Status"}).controls[TIER].value == "persistent"
    assert move(dashboard, **{KEY: "Group.Data"}).controls[TIER].value == "instance"
    assert dashboard.plan.settings == {"members": 2, "tier.Group.Data": "instance"}


def test_another_variant_keeps_the_workload_and_drops_what_no_longer_fits():
    dashboard = sl.explore("group", members=3, scenario="merge", tier={"Group.Data": "instance"})
    move(dashboard, variant="minimal")
    assert repr(dashboard) == repr(sl.simulate("group", members=3, variant="minimal"))
    assert "threshold.persistent" not in dashboard.controls
    move(dashboard, extend_on="write", **{"threshold.persistent": 17_280})
    assert dashboard.run.layout.policies["persistent"].threshold == 17_280


def test_a_bad_setting_shows_a_banner_and_no_stale_chart():
    dashboard = move(sl.explore("group", members=2), **{TIER: "dropped"})
    assert "only a cache can be dropped" in dashboard.text.value
    assert not dashboard.chart.figure
    assert traces(move(dashboard, **{TIER: "persistent"}))


def test_threshold_and_extend_to_push_each_other_along():
    dashboard = sl.explore("group", members=2)
    for name, value in (("extend_to.persistent", 17_280), ("threshold.persistent", 172_800)):
        policy = move(dashboard, **{name: value}).run.layout.policies["persistent"]
        shown = [dashboard.controls[f"{each}.persistent"].value for each in TTL_HINTS]
        assert shown == [policy.threshold, policy.extend_to] == [value, value]


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_every_variant_and_scenario_draws(contract):
    dashboard = sl.explore(contract)
    for variant in dashboard.controls["variant"].options:
        for scenario in move(dashboard, variant=variant).controls["scenario"].options:
            assert move(dashboard, scenario=scenario).chart.figure, dashboard.summary
            assert f"({variant}, {scenario})" in dashboard.summary


def test_names_from_a_layout_stay_text():
    markup = "<img src=x onerror=alert(1)>"
    key = {"key": "K::A", "type": "u32", "tier": "temporary", "assumed": markup}
    document = {"format": 1, "name": markup, "description": markup, "keys": {markup: key}}
    dashboard = sl.explore(Design(document, "x"))
    assert "&lt;img" in dashboard.text.value
    assert "&lt;img" in dashboard.chart.figure
    assert "<img" not in dashboard.text.value + dashboard.chart.figure


def test_risk_follows_the_charts_and_is_never_stale():
    dashboard = sl.explore("group", members=3)
    dashboard._repr_mimebundle_()
    dashboard.risk.timer.join()
    assert json.loads(dashboard.risk.chart.figure)["data"]
    assert not move(dashboard, **{KEY: "Group.Data", TIER: "temporary"}).risk.chart.figure
    dashboard.risk.timer.join()
    restored, lost = json.loads(dashboard.risk.chart.figure)["data"]
    assert dict(zip(lost["y"], lost["x"], strict=True))["Group.Data"] == 1
    assert restored["y"] == lost["y"]


def test_the_report_button_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dashboard = sl.explore("group", members=2)
    dashboard.save.click()
    move(dashboard, members=3).save.click()
    first, second = (path.read_text() for path in sorted(tmp_path.iterdir()))
    assert "--set members=2" in first
    assert "--set members=3" in second


@needs_browser
def test_a_slider_changes_the_chart_in_jupyterlab():
    top = "document.querySelector('.splitlab-chart').data.filter(t => t.stackgroup)"
    top += ".reduce((sum, t) => sum + t.y.at(-1), 0)"
    expected = [sl.simulate("group", members=n).summary.bytes / 1000 for n in (10, 11)]
    with jupyter_lab() as lab:
        page = lab.run_cells("import splitlab as sl\nsl.explore('group')")
        assert page.evaluate(top) == pytest.approx(expected[0])
        lab.press("Members")
        page.wait_for_function(f"Math.abs({top} - {expected[1]}) < 1e-6")
        page.get_by_text(f"{round(expected[1] * 1000):,}").wait_for()
        page.set_viewport_size({"width": 900, "height": 1400})
        page.wait_for_function("document.querySelector('.splitlab-chart').layout.width < 900")
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.goto(page.url.replace("reset", ""))
        page.wait_for_function(f"document.querySelector('.splitlab-chart')?.data && {top} > 0")
        assert page.evaluate(top) == pytest.approx(expected[1])
