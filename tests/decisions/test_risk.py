import json
from math import exp

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.decisions.replay.chance import interval, percent
from splitlab.decisions.risk.glance import glance
from tests.toys import LEDGERS_A_DAY, days, policy, toy

CALM = {"dormancy": 0, "late_days": 0}


def one_key(tier, gaps=5, mean_days=60):
    steps = [[("write", "A", 8)], *[days(mean_days, open=True), [("read", "A")]] * gaps]
    return toy({"A": {"tier": tier}}, steps, {tier: policy(150, 150)})


def family(risk, name):
    return risk.families.set_index("name").loc[name]


@pytest.mark.parametrize(("tier", "outcome"), [("persistent", "restored"), ("temporary", "lost")])
def test_the_closed_form_for_exponential_gaps_is_inside_the_interval(tier, outcome):
    risk = sl.risk(one_key(tier), samples=40_000, **CALM)
    row, exact = family(risk, "A"), 1 - (1 - exp(-150 / 60)) ** 5
    assert row[f"{outcome}_low"] < exact < row[f"{outcome}_high"] < row[f"{outcome}_low"] + 0.01
    curve = risk.over_time.query("name == 'A' and outcome == @outcome")
    assert curve["probability"].is_monotonic_increasing
    assert curve["probability"].iloc[-1] == row[outcome]
    assert (curve["probability"][curve["day"] <= 150] == 0).all()


def test_the_interval_covers_the_closed_form_for_about_95_seeds_in_100():
    plan, exact = one_key("persistent"), 1 - (1 - exp(-150 / 60)) ** 5
    rows = (family(sl.risk(plan, samples=500, seed=seed, **CALM), "A") for seed in range(200))
    assert 180 <= sum(row["restored_low"] < exact < row["restored_high"] for row in rows) <= 198


def test_dormancy_has_its_closed_form_too():
    plan = toy({"A": {}}, [[("write", "A", 8)], days(0, slack=10**10), [("read", "A")]])
    row = family(sl.risk(plan, late_days=0, dormancy=0.3, dormant_days=100), "A")
    assert row["restored_low"] < 0.3 * exp(-120 / 100) < row["restored_high"]


def test_the_interval_is_wilsons():
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_only_the_certain_reads_as_certain():
    assert list(map(percent, (0, 0.00001, 0.05, 0.99999, 1))) == [
        "0%",
        "0.001%",
        "5%",
        "99.9%",
        "100%",
    ]


def test_a_ttl_for_thirty_days_is_lost_on_day_24_when_ledgers_take_four_seconds():
    key = {"tier": "temporary", "needed": "30 days", "ttl": policy(30, 30, "write")}
    plan = toy({"Deadline": key}, [[("write", "Deadline", 0)], days(30), [("read", "Deadline")]])
    assert family(sl.risk(plan, samples=10), "Deadline")["lost"] == 0
    risk = sl.risk(plan, samples=10, ledger_seconds=4)
    assert family(risk, "Deadline")["lost"] == 1
    assert risk.events.query("outcome == 'lost'")["day"].round(3).unique() == [24]


def test_a_seed_repeats_and_another_differs():
    first, again, other = (sl.risk(one_key("persistent"), samples=99, seed=n) for n in (1, 1, 2))
    assert first.samples.equals(again.samples)
    assert not first.samples.equals(other.samples)


def test_any_sample_of_any_batch_runs_in_full_with_the_same_figures():
    risk = sl.risk("group", members=3, samples=30_000)
    assert risk.samples["scenario"].value_counts(normalize=True)["happy"] == pytest.approx(
        0.7, abs=0.02
    )
    for sample in (0, 20_000, 29_999, risk.worst):
        run, row = risk.run(sample), risk.samples.loc[sample]
        paid = sorted(run.payers.query("caller != 'deployer'")["fee"])
        assert (run.plan.scenario.name, run.summary.fee) == (row["scenario"], row["fee"])
        assert (paid[(len(paid) - 1) // 2], paid[-1]) == (
            row["median_caller"],
            row["unluckiest_caller"],
        )
    with pytest.raises(sl.InputError, match="0 to 29,999"):
        risk.run(30_000)


def test_the_worst_sample_opens_at_its_restoration():
    assert "restore" in repr(sl.risk(one_key("persistent"), samples=50).step()).lower()


def test_each_cell_of_the_grid_is_the_risk_of_that_policy():
    risk = sl.risk("stream", streams=3, samples=200)
    for cell in risk.grid.iloc[[1, 18, 35]].to_dict("records"):
        figures = {name: cell[name] for name in ("threshold", "extend_to")}
        alone = sl.risk(risk.plan, samples=200, **figures).samples
        assert cell["restored"] == alone["restored"].mean()
        assert cell["data_fee"] == pytest.approx((alone["fee"] - alone["code_rent"]).mean())
        assert cell["safe_gap_days"] * LEDGERS_A_DAY == pytest.approx(
            min(cell["threshold"] + 1, cell["extend_to"])
        )
    assert "Safest: threshold" in repr(risk.heat_map("Stream"))


def test_the_grid_extends_a_design_that_never_does():
    grid = sl.risk("group", variant="minimal", members=6, samples=50).grid
    assert grid["restorations"].iloc[-1] < grid["restorations"].iloc[0]


def test_a_glance_gives_the_same_chances_or_gives_up():
    plan = plan_for("stream", streams=3, duration_days=110)
    full = sl.risk(plan, scenario=plan.scenario.name, samples=1_000)
    assert glance(plan, seconds=60).families["restored"].equals(full.families["restored"])
    assert glance(plan, seconds=0) is None
    polls = iter([False] * 5)
    assert glance(plan, seconds=60, abandoned=lambda: next(polls, True)) is None
    assert glance(plan.but({"streams": 100_000})) is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 9, "extend_to": 8}, "threshold 9 is above extend_to 8"),
        ({"samples": 10**9}, "samples: choose from 1 to 1,000,000"),
        ({"samples": 0}, "samples: choose from 1"),
        ({"seed": -1}, "seed"),
        ({"dormancy": 2}, "dormancy"),
        ({"late_days": float("nan")}, "late_days"),
        ({"gaps": "exponental"}, "did you mean 'exponential'"),
        ({"sample": 5}, "did you mean 'samples'"),
        ({"groups": 1_000}, "replay takes up to 100,000"),
    ],
)
def test_impossible_requests_say_why(settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.risk("group", **settings)


def test_a_scripted_run_is_refused():
    with pytest.raises(sl.InputError, match="scripted"):
        sl.risk(sl.record(sl.deploy("stream")))


def test_the_command_gives_the_same_figures(cli):
    arguments = ("risk", "stream", "--set", "streams=2", "--samples", 50, "--seed", 3, "--grid")
    printed = json.loads(cli(*arguments, "--json").stdout)
    risk = sl.risk("stream", streams=2, samples=50, seed=3)
    assert [row["restored"] for row in printed["families"]] == risk.families["restored"].tolist()
    assert len(printed["grid"]) == len(risk.grid)
    assert risk.headline in cli(*arguments).stdout
    assert cli("risk", "stream", "--samples", 10**8).exit_code == 2
