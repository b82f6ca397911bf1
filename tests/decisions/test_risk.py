import json
import tomllib
from contextlib import suppress
from math import exp
from pathlib import Path

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.decisions.replay.chance import interval
from splitlab.decisions.risk import quick_risk
from splitlab.layout.design import Design
from splitlab.ledger.records import RESTORE
from splitlab.views.amounts import percent
from tests.random_layouts import random_design
from tests.toys import ALICE, LEDGERS_A_DAY, days, policy, toy

CALM = {"dormancy": 0, "late_days": 0}
PUNCTUAL = {"gaps": "fixed", **CALM}
INPUTS = Path(__file__).parents[1] / "inputs"
TOKEN = """
#[contracttype]
pub enum DataKey { Balance(Address) }
#[contractimpl]
impl Token {
    pub fn mint(env: Env, to: Address, amount: i128) {
        let key = DataKey::Balance(to);
        let balance: i128 = env.storage().persistent().get(&key).unwrap_or(0);
        env.storage().persistent().set(&key, &(balance + amount));
    }
}
"""


def one_key(tier, gaps=5, mean_days=60):
    steps = [[("write", "A", 8)], *[days(mean_days, open=True), [("read", "A")]] * gaps]
    steps.append([("remove", "A")])  # or a temporary entry would always be lost in the end
    return toy({"A": {"tier": tier}}, steps, {tier: policy(150, 150)})


def escrow(needed="30 days", role="record", verb="needs", **settings):
    """A deposit in temporary storage that lasts 37 days."""
    document = tomllib.loads((INPUTS / "escrow.toml").read_text("utf-8"))
    deposit = {"tier": "temporary", "needed": needed, "role": role, "ttl": policy(37, 37, "write")}
    document["keys"]["Deposit"] |= deposit
    withdraw = document["workload"]["calls"]["withdraw"]
    withdraw[verb] = withdraw.pop("needs")
    return plan_for(Design(document, "escrow"), **settings)


def restores(run):
    return bool((run.trace.applied & (run.trace.ops & RESTORE > 0)).any())


def outcomes(run):
    """Whether an exact run restores anything, and whether it loses anything."""
    return restores(run), any(trouble.kind == "lost" for trouble in run.summary.troubles)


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


def test_any_sample_of_any_batch_runs_in_full_with_the_same_numbers():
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
        numbers = {name: cell[name] for name in ("threshold", "extend_to")}
        alone = sl.risk(risk.plan, samples=200, **numbers).samples
        assert cell["restored"] == alone["restored"].mean()
        assert cell["data_fee"] == pytest.approx((alone["fee"] - alone["code_rent"]).mean())
        assert cell["safe_gap_days"] * LEDGERS_A_DAY == pytest.approx(
            min(cell["threshold"] + 1, cell["extend_to"])
        )
    assert "Safest: threshold" in repr(risk.heat_map("Stream"))


def test_the_grid_extends_a_design_that_never_does():
    grid = sl.risk("group", variant="minimal", members=6, samples=50).grid
    assert grid["restorations"].iloc[-1] < grid["restorations"].iloc[0]


def test_the_grid_replaces_ttls_that_were_set():
    plan = one_key("persistent")
    grids = (sl.risk(plan, samples=50, **ttl).grid for ttl in ({}, {"threshold": "3d"}))
    assert next(grids).equals(next(grids))


@pytest.mark.parametrize(
    ("needed", "role"), [("30 days", "record"), ("one call", "guard"), ("one call", "cache")]
)
def test_a_call_that_fails_on_an_expired_entry_is_a_loss_whatever_needed_says(needed, role):
    plan = escrow(needed, role, withdraw_wait_days=38)
    assert sl.simulate(plan).summary.failed_calls == 20
    risk = sl.risk(plan, samples=300)
    assert family(risk, "Deposit")[["lost", "failed"]].tolist() == [1, 1]
    assert "In 100% a call fails because an entry has expired." in risk.headline
    assert risk.grid.query("extend_to_days == 30")["lost"].min() == 1
    assert risk.grid.query("threshold_days == 60")["lost"].max() == 0


def test_an_expired_entry_that_a_call_can_do_without_is_no_loss():
    risk = sl.risk(escrow(verb="reads", withdraw_wait_days=38), samples=300)
    assert family(risk, "Deposit")[["missed", "lost", "failed"]].tolist() == [1, 0, 0]


def test_each_branch_of_an_entry_point_is_tried_without_the_entry():
    def act(contract, other_key, needs_it):
        with suppress(sl.Trap), contract.env.call("act", ALICE):
            contract.keys[other_key].get()
            sl.require(contract.keys["A"].has() or not needs_it, "Absent")

    keys = {"A": {"tier": "temporary", "needed": "one call"}, "B": {}, "C": {}}
    steps = [[("write", "A", 0)], days(0.5), lambda contract: act(contract, "B", False)]
    steps += [days(2), lambda contract: act(contract, "C", True)]
    assert sl.risk(toy(keys, steps), samples=5).chance("failed", "A").estimate == 1


def test_trying_a_model_without_an_entry_survives_its_crash():
    def measure(contract):
        with contract.env.call("measure", ALICE):
            len(contract.keys["A"].get())

    def read_b(contract):
        contract.act(ALICE, ("read", "B"))

    brief = {"tier": "temporary", "needed": "one call"}
    steps = [[("write", "A", 0), ("write", "B", 0)], days(0.5), measure, days(2), read_b]
    risk = sl.risk(toy({"A": brief, "B": brief}, steps), samples=5)
    assert (risk.chance("missed", "B").estimate, risk.lost) == (1, 0)


def test_calls_that_fail_on_any_timing_are_in_the_headline():
    key = {"tier": "temporary", "ttl": policy(1, 365)}
    assert (
        "Calls of act fail" in sl.risk(toy({"A": key}, [[("write", "A", 0)]]), samples=5).headline
    )
    assert "fail" not in sl.risk("group", members=3, samples=200).headline


def test_only_the_late_withdrawals_fail():
    """On day 36, a withdrawal is too late if its delay passes the deposit's by a day."""
    risk = sl.risk(escrow(withdraw_wait_days=36, users=1), samples=200, dormancy=0)
    failing = [risk.run(sample).summary.failed_calls > 0 for sample in range(200)]
    assert risk.samples["lost"].tolist() == failing
    assert 0.1 < risk.lost == sum(failing) / 200 < 0.5


def test_a_call_that_fails_restores_nothing():
    plan = escrow(withdraw_wait_days=130)
    assert outcomes(sl.simulate(plan)) == (False, True)
    risk = sl.risk(plan, samples=2_000)
    assert (risk.restored, risk.lost) == (0, 1)
    assert family(risk, "Instance")["restoration_fee"] == 0


def test_a_run_that_had_to_stop_is_no_evidence_against_a_restoration():
    def use(contract):
        with suppress(sl.Trap), contract.env.call("use", ALICE):
            sl.require(contract.keys["A"].has(), "ReplayStopped")

    plan = toy({"A": {"tier": "temporary"}}, [[("write", "A", 0)], days(200), use])
    assert sl.risk(plan, samples=5).chance("restored") == (1, 0, 1)
    with pytest.raises(sl.InputError, match="the run stops at use"):
        sl.risk(toy({"A": {}}, [use]))


def test_a_restoration_after_a_loss_is_counted_as_the_run_shows_it():
    plan = plan_for("group", tier={"Counter.GroupBalance": "temporary"})
    assert outcomes(sl.simulate(plan)) == (True, True)
    risk = quick_risk(plan)
    assert (risk.restored, risk.lost) == (1, 1)
    assert risk.over_time.query("name == 'Any'").groupby("outcome")["probability"].max().min() == 1


def test_the_corrected_chance_covers_that_of_running_every_sample_in_full():
    """A failed withdrawal restores nothing, but a later visit may."""
    calls = {
        "open": {"writes": ["Ticket", "Book"]},
        "use": {"after": "open", "wait": "90 days", "open": True, "needs": ["Ticket", "Book"]},
        "look": {"after": "use", "wait": "1 day", "open": True, "reads": ["Note"]},
    }
    keys = {
        "Ticket": {"tier": "temporary", "needed": "1 day", "ttl": policy(100, 100, "write")},
        "Book": {"tier": "persistent"},
        "Note": {"tier": "persistent"},
    }
    keys = {name: key | {"type": "u32"} for name, key in keys.items()}
    design = Design({"format": 1, "name": "x", "keys": keys, "workload": {"calls": calls}}, "x")
    risk = sl.risk(design, samples=600)
    assert risk.samples["cut"].sum() > 150  # more than are run in full
    restored = sum(restores(risk.run(sample)) for sample in range(600))
    assert risk.restored == pytest.approx(restored / 600, abs=0.03)
    assert family(risk, "Book")["restored"] == 0


@pytest.mark.parametrize("seed", range(60))
def test_punctual_risk_and_the_exact_run_tell_one_story(seed):
    plan = plan_for(random_design(seed))
    risk = sl.risk(plan, samples=150, **PUNCTUAL)
    assert (risk.restored, risk.lost) == outcomes(sl.simulate(plan))


def test_a_guess_gives_only_a_labelled_estimate(tmp_path):
    (source := tmp_path / "token.rs").write_text(TOKEN)
    plan = plan_for(source, tier={"Balance": "temporary"})
    risk = sl.risk(plan, samples=200)
    assert (risk.is_guessed, risk.lost, outcomes(sl.simulate(plan))[1]) == (True, 1, True)
    assert "guesses: the schedule of calls; how long Balance must last." in risk.headline
    assert "estimate" not in sl.risk(escrow(), samples=10).headline


@pytest.mark.parametrize(
    ("key", "lost"),
    [
        ({"needed": "forever"}, 1),
        ({"needed": "2 days"}, 1),
        ({"needed": "2 hours"}, 0),
        ({"needed": "until act"}, 0),
        ({"needed": "forever", "guessed": ["needed"]}, 0),
    ],
)
def test_a_stated_need_that_outlasts_the_last_call_is_counted(key, lost):
    plan = toy({"Balance": {"tier": "temporary"} | key}, [[("write", "Balance", 8)]])
    risk = sl.risk(plan, samples=10)
    assert risk.lost == risk.over_time.query("outcome == 'lost'")["probability"].max() == lost
    assert ("In 100% the first loss comes after the last call" in risk.headline) == bool(lost)


def test_storage_that_could_not_be_read_is_named():
    headline = sl.risk(INPUTS / "macro_old.rs", samples=10).headline
    assert "macro_old.rs:" in headline
    assert "could not be read" in headline


def test_the_cost_of_restoring_is_what_the_run_pays():
    steps = [[("write", "A", 60)], days(100), [("read", "A")], days(100), [("read", "A")]]
    plan = toy({"A": {}}, steps, {"instance": policy(170, 170, "call")})
    run = sl.simulate(plan)
    restoring = run.accesses.query("name == 'A' and restored")["rent"].sum()
    restoring += run.calls["storage_fee"].iloc[-1]
    assert family(sl.risk(plan, samples=5), "A")["restoration_fee"] == restoring


def test_a_quick_estimate_gives_the_same_chances_or_is_abandoned():
    plan = plan_for("stream", streams=3, duration_days=110)
    full = sl.risk(plan, scenario=plan.scenario.name, samples=1_000)
    assert quick_risk(plan).families.equals(full.families)
    with pytest.raises(StopIteration):
        quick_risk(plan, iter(range(5)).__next__)
    assert quick_risk(plan.but({"streams": 100_000})) is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 9, "extend_to": 8}, "threshold 9 is above extend_to 8"),
        ({"samples": 10**9}, "samples: choose from 1 to 1,000,000"),
        ({"samples": 0}, "samples: choose from 1"),
        ({"samples": "many"}, "samples: write a number"),
        ({"samples": [5]}, "samples"),
        ({"samples": 2.5}, "samples"),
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


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda risk: risk.run("worst"), "sample: choose from 0 to 4"),
        (lambda risk: risk.grid_for("A", samples=None), "samples: choose from 1"),
        (lambda risk: risk.heat_map("a key"), "unknown TTL policy or key"),
        (lambda risk: risk.heat_map(["A"]), "unknown TTL policy or key"),
        (lambda risk: risk.chance("restore"), "did you mean 'restored'"),
        (lambda risk: risk.chance("lost", "B"), "unknown key"),
    ],
)
def test_bad_questions_to_a_result_say_why(ask, message):
    with pytest.raises(sl.InputError, match=message):
        ask(sl.risk(one_key("persistent"), samples=5))


def test_a_scripted_run_is_refused():
    contract = sl.deploy(one_key("persistent"))
    contract.act(sl.account("alice"), ("read", "A"))
    with pytest.raises(sl.InputError, match="scripted"):
        sl.risk(sl.record(contract))


def test_the_command_gives_the_same_numbers(cli):
    arguments = ("risk", "stream", "--set", "streams=2", "--samples", 50, "--seed", 3, "--grid")
    printed = json.loads(cli(*arguments, "--json").stdout)
    risk = sl.risk("stream", streams=2, samples=50, seed=3)
    assert [row["restored"] for row in printed["families"]] == risk.families["restored"].tolist()
    assert len(printed["grid"]) == len(risk.grid)
    assert risk.headline in cli(*arguments).stdout
    assert (
        "Of 1,000 lifecycles" in cli(*arguments[:4], "--samples", "1e3", "--late-days", "6h").stdout
    )
    assert cli("risk", "stream", "--samples", 10**8).exit_code == 2


def test_a_silence_that_no_slack_allows_is_not_said_to_be_assumed():
    def assumed(**settings):
        return " ".join(sl.risk(INPUTS / "escrow.toml", samples=10, **settings).main_assumptions)

    assert "no silence of 90 days" in assumed()
    assert "10% go quiet for 1 day" in assumed(dormant_days=1)


def test_a_call_that_passes_a_limit_pays_and_restores_nothing():
    steps = [[("write", "A", 8)], days(200), [("write", "A", 70_000)]]
    plan = toy({"A": {}}, steps)
    risk = sl.risk(plan, samples=10)
    assert risk.headline.startswith("Calls of act fail on a network limit")
    assert "see check" not in risk.headline
    assert (risk.restored, set(risk.samples["fee"])) == (0, {sl.simulate(plan).summary.fee})


def test_a_call_fails_if_what_it_restores_passes_a_limit():
    """The three entries can be written one at a time, but not restored together."""
    writes, reads = ([(verb, name, 50_000) for name in "ABC"] for verb in ("write", "read"))
    steps = [*([each] for each in writes), days(120, open=True), reads]
    plan = toy({name: {} for name in "ABC"}, steps, {"instance": policy(179, 180, "call")})
    risk = sl.risk(plan, samples=300, **CALM)
    failing = [risk.run(sample).summary.failed_calls > 0 for sample in range(300)]
    assert risk.samples["failed"].tolist() == risk.samples["fee"].isna().tolist() == failing
    assert family(risk, "A")[["restored", "failed"]].tolist() == [sum(failing) / 300] * 2
    assert family(risk, "A")["failed_low"] < exp(-1) < family(risk, "A")["failed_high"]
