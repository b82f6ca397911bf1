import html
import json
import random
import re
import shlex
from pathlib import Path
from threading import Event

import pytest
from click.testing import CliRunner

import splitlab as sl
from splitlab.cli import main
from splitlab.dashboard import results
from splitlab.dashboard.controls import controls
from splitlab.dashboard.pages import callers
from splitlab.dashboard.sidebar import typed
from splitlab.layout.design import Design
from splitlab.simulation.plan import Plan
from splitlab.views.amounts import change
from tests.engine import needs_host
from tests.random_layouts import random_design

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
DAY = 17_280


def enter(dashboard, name, value):
    """Type in a control's box, or choose from its menu."""
    dashboard.sidebar.rows[name].entry.value = value
    return dashboard


def slide(dashboard, name, steps):
    dashboard.sidebar.rows[name].slider.value = steps
    return dashboard


def shown(dashboard, name):
    return dashboard.sidebar.rows[name].entry.value


def text(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup.html))


def traces(chart):
    return {trace["name"]: trace for trace in json.loads(chart.figure)["data"]}


def rows(dashboard):
    return json.loads(dashboard.results.expiry.figure)["layout"]["yaxis3"]["ticktext"]


def by_command(command):
    done = CliRunner().invoke(main, [*shlex.split(command)[1:], "--json"])
    summary = json.loads(done.stdout)["summary"]
    return [summary[name] for name in ("bytes", "calls", "data_rent", "code_rent")]


def totals(run):
    return [run.summary.bytes, run.summary.calls, run.summary.data_rent, run.summary.code_rent]


def assert_controls_show_the_run(dashboard):
    wanted = controls(dashboard.run.plan)
    assert dashboard.sidebar.rows.keys() == wanted.keys()
    for name, control in wanted.items():
        row = dashboard.sidebar.rows[name]
        assert row.entry.value == (control.value if control.choices else typed(control.value))
        if control.slide:
            step = control.slide.step
            assert abs(row.slider.value * step - control.value) <= step / 2 + 1e-9
    assert dashboard.plan.command() in text(dashboard.footer)


def test_cycles_follow_members_until_they_are_set_apart():
    dashboard = slide(sl.explore("group"), "members", 4)
    assert shown(dashboard, "cycles") == "4"
    assert repr(dashboard) == repr(sl.simulate("group", members=4))
    slide(slide(dashboard, "cycles", 6), "members", 3)
    assert repr(dashboard) == repr(sl.simulate("group", members=3, cycles=6))
    assert "payouts rotate" in text(dashboard.results.headline)


def test_a_typed_value_stretches_its_slider_for_good():
    dashboard = enter(sl.explore("invoice", recipients=1, payers=1), "invoices", "200")
    assert dashboard.plan.parameters.invoices == 200
    enter(enter(dashboard, "invoices", "3"), "network", "testnet")
    assert dashboard.sidebar.rows["invoices"].slider.max == 200


@pytest.mark.parametrize(
    ("typed_ttl", "ledgers"), [("45d", 777_600), ("600,001", 600_001), ("1e6", 1_000_000)]
)
def test_a_typed_ttl_is_applied(typed_ttl, ledgers):
    dashboard = enter(sl.explore("group", members=2), "extend_to.persistent", typed_ttl)
    assert dashboard.run.layout.policies["persistent"].extend_to == ledgers
    assert shown(dashboard, "extend_to.persistent") == f"{ledgers:,}"


def test_a_ttl_slider_ends_at_the_longest_that_temporary_storage_allows():
    dashboard = slide(sl.explore("group", members=2), "extend_to.persistent", 180)
    assert dashboard.plan.settings["extend_to.persistent"] == 3_110_399


def test_threshold_and_extend_to_take_each_other_along():
    dashboard = sl.explore("group", members=2)
    for name, days in (("extend_to.persistent", 1), ("threshold.persistent", 170)):
        policy = slide(dashboard, name, days).run.layout.policies["persistent"]
        assert policy.threshold == policy.extend_to == days * DAY
    dashboard.act("undo", "extend_to.persistent")
    assert dashboard.plan.settings == {"members": 2}


def test_the_headline_tells_the_whole_bill_and_what_no_setting_cures():
    dashboard = sl.explore("stream", duration_days=730, withdraw_every_days=90)
    accesses = dashboard.run.accesses
    restored = accesses[accesses["restored"] & accesses["applied"]]
    own, tokens = re.findall(
        r"<button[^>]*splitlab-banner.*?</button>", dashboard.results.headline.html
    )
    for line, is_token in ((own, False), (tokens, True)):
        rows = restored[restored["kind"].eq("token") == is_token]
        assert re.search(rf"\b{len(rows)} restorations", line)
        assert sl.xlm(rows["rent"][rows["kind"] != "code"].sum()) in line
        assert f'data-argument="{rows["call"].min()}"' in line
        assert ("TTL, not this contract" in line) == is_token
    payers = dashboard.run.calls["caller"][restored["call"][restored["kind"] != "token"]].nunique()
    assert f"{payers} callers pay" in own


def test_a_key_moves_there_and_back_in_the_same_row():
    dashboard = sl.explore("group", members=3).show("keys").wait()
    order = re.findall(r'name="tier\.([^"]+)"', dashboard.results.page.html)
    dashboard.act("edit", "tier.Member.Profile", "instance")
    assert (
        enter(dashboard, "extend_on.persistent", "write").run.layout.keys["Member.Profile"].tier
        == "instance"
    )
    assert re.findall(r'name="tier\.([^"]+)"', dashboard.results.page.html) == order
    dashboard.act("edit", "tier.Member.Profile", "persistent")
    assert dashboard.plan.settings == {"members": 3, "extend_on.persistent": "write"}


def test_a_refused_move_does_not_stick():
    dashboard = sl.explore("invoice", invoices=2)
    dashboard.act("edit", "tier.Storage.InvoiceHot", "persistent")
    assert "would become the same entry" in text(dashboard.footer)
    assert "=" not in dashboard.state.notice
    assert slide(dashboard, "invoices", 3).plan.settings == {"invoices": 3}
    assert not dashboard.state.notice


def test_another_variant_keeps_the_tuning_that_fits_and_sets_the_rest_aside():
    tuning = {"scenario": "merge", "tier.Member.Streak": "temporary", "threshold.persistent": DAY}
    dashboard = enter(sl.explore("group", members=3, **tuning), "members", "many")
    assert dashboard.state.is_refusal
    enter(dashboard, "variant", "minimal")
    assert repr(dashboard) == repr(sl.simulate("group", members=3, variant="minimal"))
    assert dashboard.state.set_aside == tuning
    assert_controls_show_the_run(dashboard)
    assert (
        enter(dashboard, "variant", "as-built").plan.settings["tier.Member.Streak"] == "temporary"
    )
    assert enter(dashboard, "variant", "full").plan.settings == {"members": 3, **tuning}


def test_ttls_come_back_with_their_extension():
    dashboard = slide(sl.explore("group", members=2), "threshold.persistent", 7)
    assert (
        "threshold.persistent" not in enter(dashboard, "extend_on.persistent", "never").sidebar.rows
    )
    enter(dashboard, "extend_on.persistent", "access")
    assert dashboard.plan.settings == {"members": 2, "threshold.persistent": 7 * DAY}


def test_a_layouts_own_trigger_can_be_chosen_again():
    dashboard = sl.explore("invoice", invoices=2)
    own = shown(dashboard, "extend_on.instance")
    enter(enter(dashboard, "extend_on.instance", "never"), "extend_on.instance", own)
    assert dashboard.plan.settings == {"invoices": 2}


def test_each_change_has_its_undo_and_reset_undoes_them_all():
    dashboard = sl.explore("group", members=3, groups=2, tier={"Member.Streak": "temporary"})
    undos = re.findall(r'data-argument="([^"]+)"', dashboard.changes.html)
    assert undos == ["members", "groups", "tier.Member.Streak"]
    dashboard.act("undo", "groups")
    assert dashboard.plan.settings == {"members": 3, "tier.Member.Streak": "temporary"}
    dashboard.act("reset")
    assert repr(dashboard) == repr(sl.simulate("group"))


def test_a_pin_turns_the_headline_and_each_chart_into_a_difference():
    dashboard = sl.explore("group", members=4).pin().set(members=5).wait()
    small, large = (sl.simulate("group", members=n).summary.bytes for n in (4, 5))
    assert f"+{large / small - 1:.0%}" in text(dashboard.results.headline)
    assert traces(dashboard.results.growth)["Pinned"]["y"][-1] == small / 1000
    dashboard.set(extend_on={"instance": "access"}, threshold={"instance": "90d"}).wait()
    chances = dict(
        zip(rows(dashboard), traces(dashboard.results.expiry)["pinned"]["text"], strict=True)
    )
    assert chances["Code"] == "was 100%"


def test_code_rent_is_flagged_until_its_size_is_set():
    dashboard = sl.explore("group", members=2)
    before = dashboard.run.summary.code_rent
    assert "assumed size" in text(dashboard.results.headline)
    assert enter(dashboard, "wasm_bytes", "20,000").run.summary.code_rent < 0.51 * before
    assert "assumed size" in text(dashboard.results.headline)
    assert enter(dashboard, "code_rent_bytes", "300,000").run.plan.code_rent_bytes == 300_000
    assert "assumed size" not in text(dashboard.results.headline)


def test_the_risk_agrees_with_the_run_and_is_never_a_stale_number():
    dashboard = sl.explore("group", members=5).wait()
    chances = traces(dashboard.results.expiry)["chances"]["text"]
    assert chances[rows(dashboard).index("Code")] == "100%"
    dashboard.results.is_watched = False
    assert dashboard.set(tier={"Group.Data": "temporary"}, extend_on="never").run
    assert "chances" not in traces(dashboard.results.expiry)
    drawn = traces(dashboard.wait().results.expiry)
    row = rows(dashboard).index("Group.Data")
    assert (drawn["chances"]["text"][row], drawn["costs"]["text"][row]) == ("100%", "lost")


def test_the_kinds_of_caller_add_up_to_the_whole_bill():
    run = sl.simulate("group", members=3, groups=2)
    paid = callers(run)
    assert paid["people"]["member"] == 6
    assert paid["fee"].sum() == run.summary.fee
    page = text(sl.explore(run).show("who pays").wait().results.page)
    assert all(name in page for name in run.functions["name"])


def test_advice_is_applied_one_change_at_a_time_or_all_at_once():
    dashboard = sl.explore("stream", streams=3).show("advice").wait()
    advice = dashboard.results.advice
    dashboard.act("apply", "0")
    assert dashboard.plan.settings == advice.original.but(advice.ranked[0].settings).settings
    assert dashboard.wait().results.advice is advice
    assert text(dashboard.results.page).count("Applied") == 1
    dashboard.act("apply")
    assert dashboard.plan.settings == advice.plan.settings
    dashboard.show("overview").set(streams=2).act("apply")
    assert "earlier design" in dashboard.state.notice


def test_a_slider_is_stretched_before_the_browser_hears_of_the_value(monkeypatch):
    dashboard, sent = sl.explore("group", members=2), []
    slider = dashboard.sidebar.rows["cycle_days"].slider
    monkeypatch.setattr(slider.comm, "send", lambda data, buffers: sent.append(data["state"]))
    dashboard.act("edit", "cycle_days", "400")
    assert sent == [{"max": slider.max}, {"value": slider.max}]


def test_a_trouble_opens_in_the_stepper():
    dashboard = sl.explore("group", members=5)
    dashboard.act(
        "step", *re.findall(r'"step" data-argument="(\d+)"', dashboard.results.headline.html)[:1]
    )
    accesses = dashboard.run.accesses
    assert dashboard.results.stepper.step.call.index == accesses["call"][accesses["restored"]].min()


def test_a_loss_opens_on_the_day_of_the_loss_and_not_at_the_next_call():
    dashboard = sl.explore("group", members=5, tier={"Counter.GroupBalance": "temporary"})
    assert 'data-argument="loss"' in dashboard.results.headline.html
    dashboard.act("step", "loss")
    [loss] = [each for each in dashboard.run.summary.troubles if each.kind == "lost"]
    step = dashboard.results.stepper.step
    assert step.ledger == loss.ledger < step.call.ledger
    assert not dashboard.set(tier={"Counter.GroupBalance": None}).run.spans.lost.any()
    assert dashboard.results.body.children == (dashboard.results.stepper,)


def test_a_saved_design_opens_whole_in_a_dashboard_and_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dashboard = sl.explore(
        "group", members=3, network="testnet", tier={"Member.Streak": "temporary"}
    )
    enter(slide(dashboard, "cycle_days", 31), "extend_to.persistent", "45d").act("save")
    again = sl.explore("group-design-1.toml")
    assert again.plan.settings == dashboard.plan.settings
    assert repr(again) == repr(dashboard)
    assert by_command("splitlab run group-design-1.toml") == totals(dashboard.run)


def test_the_buttons_overwrite_nothing_and_write_the_values_that_were_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dashboard = sl.explore("invoice", invoices=2)
    for steps in (29, 57):  # neither times 0.01 is exact
        slide(dashboard, "invoices_per_day", steps).act("report")
    first, second = (path.read_text() for path in sorted(tmp_path.iterdir()))
    assert "invoices_per_day=0.29 " in first
    assert "invoices_per_day=0.57 " in second


def test_in_a_drag_across_slow_runs_only_the_last_value_is_run(monkeypatch):
    dashboard, finished, play = sl.explore("group", members=2), [], Plan.play
    has_started, is_released = Event(), Event()

    def slow_play(plan, **options):
        has_started.set()
        is_released.wait()
        outcome = play(plan, **options)
        finished.append(plan.parameters.members)
        return outcome

    monkeypatch.setattr(Plan, "play", slow_play)
    monkeypatch.setattr(results, "QUICK_SECONDS", 0)
    slide(dashboard, "members", 3)
    has_started.wait()
    for members in range(4, 9):
        assert shown(slide(dashboard, "members", members), "members") == str(members)
    is_released.set()
    assert dashboard.plan.parameters.members == 8
    assert finished == [8]


def test_a_run_that_breaks_puts_the_controls_back(monkeypatch):
    dashboard = sl.explore("group", members=2)
    monkeypatch.setattr(Plan, "play", lambda plan, **options: 1 / 0)
    assert slide(dashboard, "members", 3).pin().plan.settings == {"members": 2}
    assert "ZeroDivisionError" in slide(dashboard, "members", 3).wait().state.notice
    assert_controls_show_the_run(dashboard)


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_every_variant_and_scenario_draws(contract):
    small = {"group": {"members": 4}, "invoice": {"invoices": 3}, "stream": {"streams": 4}}
    dashboard = sl.explore(contract, **small[contract])
    for variant in dashboard.plan.design.variants:
        for scenario in enter(dashboard, "variant", variant).plan.scenarios:
            if len(dashboard.plan.scenarios) > 1:
                enter(dashboard, "scenario", scenario)
            assert f"({variant}, {scenario})" in repr(dashboard)
            assert dashboard.results.growth in dashboard.results.body.children


@pytest.mark.parametrize(
    ("seed", "subject"),
    [
        *enumerate(["group", "invoice", "stream", NOTEBOOKS / "example"]),
        *((seed, None) for seed in range(4, 6)),
    ],
)
def test_after_any_moves_the_controls_the_run_and_the_command_agree(seed, subject):
    rng, dashboard = random.Random(seed), sl.explore(subject or random_design(seed))
    refusals = 0
    for _ in range(60):
        plan = dashboard.state.plan
        row = rng.choice([*dashboard.sidebar.rows.values()])
        key = rng.choice([*plan.design.layout(plan.layout.variant).keys])
        match rng.randrange(8):
            case 0:
                dashboard.act(
                    "edit", f"tier.{key}", rng.choice(["instance", "temporary", "dropped"])
                )
            case 1:
                edits = [("extend_on", "write"), ("extend_on", "never"), ("extend_to", "2d")]
                setting, value = rng.choice(edits)
                dashboard.act("edit", f"{setting}.{key}", value)
            case 2 if names := [*plan.settings, *dashboard.state.set_aside]:
                dashboard.act("undo", rng.choice(names))
            case 3:
                dashboard.act(
                    *rng.choice([["pin"], ["unpin"], ["open", "keys"], ["open", "overview"]])
                )
            case _ if row.control.choices:
                row.entry.value = rng.choice(row.control.choices)
            case 4 | 5 if row.slider:
                row.slider.value += rng.choice([-3, -1, 1])
            case _:
                row.entry.value = rng.choice(["3", "2.5", "5d", "", "-1", "abc", "1e12"])
        refusals += dashboard.state.is_refusal
        assert "Error(" not in dashboard.state.notice
        if rng.random() < 0.3:
            assert_controls_show_the_run(dashboard)
            assert "splitlab-banner error" not in dashboard.results.page.html
    assert refusals
    assert_controls_show_the_run(dashboard)
    if subject:
        assert by_command(dashboard.plan.command()) == totals(dashboard.run)


@pytest.mark.parametrize("tab", ["overview", "keys", "who pays", "advice", "assumptions"])
def test_names_from_a_layout_stay_text(tab):
    markup = "<img src=x onerror=alert(1)>"
    key = {"key": "K::A", "type": "u32", "tier": "temporary", "assumed": markup, "purpose": markup}
    document = {"format": 1, "name": markup, "description": markup, "keys": {markup: key}}
    dashboard = sl.explore(Design(document, markup), extend_on={markup: "write"}).show(tab).wait()
    drawn = dashboard.results
    parts = [dashboard.changes, dashboard.footer, drawn.headline, drawn.page]
    page = "".join([*(part.html for part in parts), drawn.growth.figure, drawn.expiry.figure])
    page += "".join(row.title.value for row in dashboard.sidebar.rows.values())
    assert "&lt;img" in page
    assert "<img" not in page


def test_a_workloads_counts_and_a_few_rates_become_sliders():
    calls = {f"c{n}": {"wait": f"{n}.5 hours"} for n in range(30)}
    calls["last"] = {"every": "1 day", "times": 2}
    workload = {"counts": {"users": 4}, "calls": calls}
    dashboard = sl.explore(
        Design({"format": 1, "name": "x", "keys": {}, "workload": workload}, "x")
    )
    waits = [f"c{n}_wait_hours" for n in range(6)]
    assert list(dashboard.sidebar.rows)[:9] == ["users", *waits, "last_every_days", "last_times"]
    assert dashboard.sidebar.rows["users"].slider.max == 40
    assert shown(dashboard, "c2_wait_hours") == "2.5"


def test_the_line_that_a_still_prints_makes_the_design_again():
    dashboard = sl.explore("group", members=2)
    assert not dashboard.to_reopen()
    slide(enter(dashboard, "scenario", "quitter"), "threshold.persistent", 7)
    dashboard.wait()
    assert eval(dashboard.to_reopen()).plan.settings == dashboard.plan.settings


def test_the_risk_of_a_run_that_passes_a_limit_counts_its_calls_as_failed():
    dashboard = sl.explore("invoice", invoices=4, contract_data_entry_size_bytes=4_000).wait()
    assert dashboard.run.summary.failed_calls
    assert "fail on a network limit" in text(dashboard.show("risk").wait().results.page)
    assert "chances" in traces(dashboard.results.expiry)


@pytest.mark.parametrize(
    ("file", "is_green"), [("zero-times.toml", True), ("macro_old.rs", False), ("noise.rs", False)]
)
def test_only_a_stated_and_fully_read_contract_is_green(file, is_green):
    dashboard = sl.explore(NOTEBOOKS.parent / "tests/inputs" / file).show("who pays").wait()
    assert ("splitlab-banner fine" in dashboard.results.headline.html) == is_green
    assert "deployer" in text(dashboard.results.page)


def test_an_entry_point_that_is_only_simulated_has_no_fee_rather_than_a_fee_of_nothing():
    dashboard = sl.explore("stream", streams=2, scenario="views-simulated").show("who pays").wait()
    unpaid = dashboard.run.functions["median"].isna().sum()
    assert text(dashboard.results.page).count("–") == 3 * unpaid > 0


def test_a_pin_that_still_has_to_be_run_is_not_abandoned(monkeypatch):
    dashboard = sl.explore("group", members=2)
    monkeypatch.setattr(results, "QUICK_SECONDS", 0)
    monkeypatch.setattr(dashboard.results.worker, "request", lambda: None)
    dashboard.set(members=3).pin().set(members=4)
    dashboard.results._catch_up()
    assert dashboard.results.pinned.run.plan.parameters.members == 3
    assert dashboard.plan.parameters.members == 4


@needs_host
def test_a_drag_abandons_a_compiled_contracts_run_and_never_waits_for_the_host(monkeypatch):
    has_started, is_released, finished = Event(), Event(), []

    def joining(host, members: int = 2):
        club = host.deploy(NOTEBOOKS / "example/loyalty.wasm", sl.account("shop"))
        if members > 2:
            has_started.set()
            assert is_released.wait(60)
        for number in range(members):
            club.join(sl.account(f"member {number}"))
        finished.append(members)

    dashboard = sl.explore(joining)
    monkeypatch.setattr(results, "QUICK_SECONDS", 0)
    slide(dashboard, "members", 3)
    has_started.wait()
    for members in range(4, 9):
        assert shown(slide(dashboard, "members", members), "members") == str(members)
    assert shown(enter(dashboard, "extend_to.Card", "90d"), "members") == "8"
    is_released.set()
    assert dashboard.plan.settings == {"members": 8, "extend_to.Card": 90 * DAY}
    assert finished == [2, 8]
    assert_controls_show_the_run(dashboard)

    assert enter(dashboard, "members", "many").plan.parameters.members == 8
    assert "Nothing changed" in text(dashboard.footer)
    assert_controls_show_the_run(dashboard)
    dashboard.act("reset")
    assert dashboard.plan.settings == {}
    assert_controls_show_the_run(dashboard)


@needs_host
def test_only_a_design_that_can_be_saved_has_the_button():
    assert "Save" in text(sl.explore("group", members=2).tabs)
    assert "Save" not in text(sl.explore(NOTEBOOKS / "example/lifecycle.py").tabs)


def test_a_run_without_trouble_is_not_green_while_its_design_fails_the_check():
    dashboard = sl.explore("invoice", invoices=2).wait()
    headline = dashboard.results.headline
    assert "But the design has 1 warning." in text(headline)
    assert "splitlab-banner fine" not in headline.html
    dashboard.act("step", re.search('data-argument="(.*?)"', headline.html)[1])
    opened = sl.step(dashboard.run, at="unbounded-growth:Invoice.AuditLog")
    assert repr(dashboard.results.stepper) == repr(opened) != repr(sl.step(dashboard.run))


def test_a_hair_under_twice_the_pinned_amount_is_twice():
    assert [change(now, 1_000_000) for now in (1_999_990, 1_990_000)] == ["×2.0", "+99%"]
