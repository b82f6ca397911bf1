import json

import pytest

import splitlab as sl
from tests.engine import CONTRACTS, VAULT, needs_host
from tests.toys import LEDGERS_A_DAY, days, policy, toy

WRITE, READ = [("write", "A", 60)], [("read", "A")]  # an entry of 148 B


def fees_after_the_write(run):
    """Everything but the return values' fee, which any use pays."""
    later = run.calls[3:]
    return later["fee"].sum() - later["event_fee"].sum()


@pytest.mark.parametrize("gap", [10, 119, 121, 200])
def test_restoring_on_demand_costs_what_a_run_of_those_uses_does(gap):
    kept = sl.keep_alive(toy({"A": {}}, [WRITE]), use_every_days=gap)
    row = kept.strategies.set_index("strategy").loc["on_demand"]
    run = sl.simulate(toy({"A": {}}, [WRITE, *[days(gap), READ] * (365 // gap)]))
    # One call restores all three entries there, and rounds its fees once.
    assert row["data_fee"] + row["code_fee"] == pytest.approx(fees_after_the_write(run), abs=15)
    assert row["restorations"] == run.accesses["restored"].sum()


def test_extending_on_access_costs_what_a_run_with_that_policy_does():
    kept = sl.keep_alive(toy({"A": {}}, [WRITE]), use_every_days=20)
    steps = [WRITE, *[days(20), READ] * 18]
    run = sl.simulate(toy({"A": {}}, steps, {"persistent": policy(27, 57, "read")}))
    paid = run.accesses.query("name == 'A' and call > 2")["rent"]
    assert kept.families.set_index("name")["on_access"]["A"] == pytest.approx(paid.sum(), abs=9)


def test_a_keeper_pays_for_each_ledger_once_and_nothing_expires():
    kept = sl.keep_alive(toy({"A": {}}, [WRITE]))
    assert kept.run.entries.set_index("name")["bytes"]["A"] == 148
    assert kept.calendar["day"].tolist() == [90, 180, 270]
    unpaid = (365 - 120) * LEDGERS_A_DAY + 1
    by_hand = 148 * 1_000 * unpaid / (1024 * 1215) + 3 * 1_271
    assert kept.families.set_index("name")["keeper"]["A"] == pytest.approx(by_hand, abs=4)
    budget = kept.calendar[["data_fee", "code_fee"]].sum()
    assert (
        budget.tolist()
        == kept.strategies.set_index("strategy").loc["keeper", budget.index].tolist()
    )


def test_a_year_of_a_lending_pools_code_is_about_201_xlm():
    plan = toy({"A": {}}, [days(120)], wasm_bytes=49_929, code_rent_bytes=1_188_527)
    kept = sl.keep_alive(plan, keep_days=365 + 120).calendar["code_fee"].sum()
    assert kept / sl.XLM * 365 / 485 == pytest.approx(201, abs=0.5)


def test_a_keeper_restores_first_in_transactions_that_fit():
    steps = [[("write", "A", n, 900)] for n in range(450)]
    first = sl.keep_alive(toy({"A": {"key": "Key::A(u32)"}}, steps, idle_days=121)).calendar.iloc[0]
    assert (first["restored"], first["transactions"]) == (452, 4 + 2)


def test_waiting_to_restore_loses_a_temporary_entry_and_is_never_the_cheapest():
    keys = {"A": {"tier": "temporary"}, "Spent": {"needed": "one call"}}
    kept = sl.keep_alive(toy(keys, [[*WRITE, ("write", "Spent", 0)]]))
    assert kept.strategies["lost"].tolist() == [1, 0, 1]
    assert kept.families.set_index("name")["cheapest"].to_dict().get("A") == "keeper"
    assert "Spent" not in kept.families["name"].tolist()


def test_the_chart_has_each_strategy_at_the_chosen_gap():
    kept = sl.keep_alive(toy({"A": {}}, [WRITE]), use_every_days=33)
    drawn = [line["y"][line["x"].index(33)] for line in kept.figure["data"][:3]]
    assert drawn == pytest.approx((kept.strategies["data_fee"] / sl.XLM).tolist(), rel=1e-3)


def test_given_ttls_price_extending_on_access_even_if_the_design_never_extends():
    kept = sl.keep_alive(toy({"A": {}}, [WRITE]), threshold="100d", extend_to="150d")
    run = sl.simulate(
        toy({"A": {}}, [WRITE, *[days(30), READ] * 12], {"persistent": policy(100, 150, "read")})
    )
    paid = run.accesses.query("name == 'A' and call > 2")["rent"].sum()
    assert kept.families.set_index("name")["on_access"]["A"] == paid


def test_a_loss_during_the_run_is_in_the_headline():
    kept = sl.keep_alive(toy({"A": {"tier": "temporary"}}, [WRITE, days(5)]))
    assert "the run's own loss" in kept.headline


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"keeper_every_days": 175}, "just under 180 days"),
        ({"keep_days": "long"}, "keep_days: write a number"),
        ({"keep_day": 5}, "did you mean 'keep_days'"),
        ({"use_every_days": 0}, "use_every_days"),
        ({"threshold": 9, "extend_to": 8}, "above extend_to"),
        ({"threshold": 0.5}, "threshold"),
    ],
)
def test_impossible_requests_say_why(given, message):
    with pytest.raises(sl.InputError, match=message):
        sl.keep_alive(toy({"A": {}}, [WRITE]), **given)


@pytest.mark.parametrize("typed", ["518400.0", "518,400", "30d"])
def test_a_threshold_is_taken_as_typed(cli, typed):
    printed = cli(
        "keep-alive", "group", "--set", "members=2", "--set", f"threshold={typed}", "--full"
    )
    assert printed.exit_code == 0
    assert "uses threshold 518,400 and" in printed.stdout


def test_the_command_prints_the_calendar(cli):
    printed = json.loads(cli("keep-alive", "stream", "--keeper-every-days", 100, "--json").stdout)
    assert [visit["day"] for visit in printed["calendar"]] == [0, 100, 200, 300]
    assert "The keeper's calendar" in cli("keep-alive", "stream").stdout


@needs_host
def test_code_that_an_upgrade_replaced_is_not_kept():
    def upgraded(host: sl.Host):
        vault = host.deploy(VAULT, sl.account("shop"), host.token("USDC"))
        vault.upgrade(host.upload(CONTRACTS / "vault_v2.wasm"))

    kept = sl.keep_alive(upgraded).families["name"]
    assert [name for name in kept if name.endswith("Code")] == ["vault_v2.Code"]
