import json
from pathlib import Path

import pytest

import splitlab as sl
from splitlab.layout.design import Design
from tests.random_layouts import random_document
from tests.toys import toy

INPUTS = Path(__file__).parents[1] / "inputs"
SEEDS = 16


def workload(keys, calls, unread=(), **rest):
    table = {"counts": {"users": 10}, "calls": calls, **rest}
    document = {"format": 1, "name": "toy", "keys": keys, "workload": table, "unread": unread}
    return Design(document, "toy")


def pairs(count=10):
    keys = {"AllPairs": {"type": "Vec<Address>", "tier": "instance"}}
    calls = {"add": {"each": "pairs", "over": "100 days", "appends": ["pairs to AllPairs"]}}
    table = {"counts": {"pairs": count}, "contracts": ["pairs"], "calls": calls}
    return Design({"format": 1, "name": "toy", "keys": keys, "workload": table}, "toy")


BALANCE = {"Balance": {"key": "Key::Balance(Address)", "type": "i128", "tier": "persistent"}}
OPEN = {"open": {"each": "users", "by": "users", "writes": ["Balance(users)"]}}
BALANCES = workload(BALANCE, OPEN)
LISTS = {"List": {"key": "Key::List(u32)", "type": "Vec<Address>", "tier": "persistent"}}


@pytest.mark.parametrize("start", [1, 2_000])
def test_1634_pairs_fit_in_the_instance(start):
    capacity = sl.capacity(pairs(start))
    assert (capacity.fits, capacity.fails_at, capacity.failure.number) == (1_634, 1_635, 1_635)
    assert capacity.failure.day == pytest.approx(100, abs=0.1)
    first = capacity.headroom.iloc[0]
    assert (first["setting"], first["used"]) == ("contract_data_entry_size_bytes", 148 + 40 * 1_634)


def test_beyond_the_budget_the_trend_gives_the_same_count():
    capacity = sl.capacity(pairs(), most_calls=100)
    assert (capacity.fails_at, capacity.forecast) == (None, 1_635)
    assert "about 1,635" in repr(capacity)


def test_paying_everyone_meets_the_event_limit_before_the_write_limit():
    calls = {"fund": {"pays": ["caller to contract"]}, "pay": {"pays": ["contract to all users"]}}
    capacity = sl.capacity(workload({}, calls))
    assert (capacity.fits, capacity.failure.setting) == (67, "tx_max_contract_events_size_bytes")
    assert capacity.headroom.set_index("limit")["used"]["writes"] == 68
    assert "CPU" not in set(capacity.headroom["limit"])  # a model does not measure it


def test_the_invoice_fails_where_a_full_run_does():
    capacity = sl.capacity("invoice", grow="invoices", invoices=40)
    assert not capacity.run(capacity.fits).summary.failed_calls
    failed = capacity.run().calls.dropna(subset="error").iloc[0]
    assert (failed["name"], failed["day"], failed["detail"]) == (
        capacity.failure.call,
        capacity.failure.day,
        capacity.failure.detail,
    )


def test_a_year_by_payer_adds_up_to_the_run_and_scales_with_users():
    small, huge = (sl.capacity(BALANCES, users=users, most_calls=400) for users in (100, 10**6))
    assert small.payers["fee"].sum() == sl.simulate(BALANCES, users=100).summary.fee
    assert "no use of one is growing" in repr(small)
    few, many = (each.payers.set_index("payer").drop("deployer").iloc[0] for each in (small, huge))
    assert (many["callers"], many["data_rent"]) == (10**6, few["data_rent"] * 10**4)
    assert huge.payers["code_rent"].sum() == small.payers["code_rent"].sum()
    assert "extrapolated" in repr(huge)
    assert "data rent about" in repr(huge)


def test_more_network_state_costs_what_a_run_there_does():
    capacity = sl.capacity("stream", streams=3, most_calls=50)
    state = capacity.state.set_index("state_size_bytes")
    assert state["fee_per_rent_1kb"][[2 * 10**9, 3 * 10**9]].tolist() == [1_000, 10_000]
    for size, row in state.iterrows():
        summary = sl.simulate("stream", streams=3, state_size_bytes=size).summary
        assert (row["data_rent"], row["code_rent"]) == (summary.data_rent, summary.code_rent)


def test_a_contract_without_counts_still_has_headroom():
    plan = toy({"A": {}}, [[("write", "A", 70_000)]])
    assert "Fails, on day 0, in act number 1: entry size of A" in repr(sl.capacity(plan))
    with pytest.raises(sl.InputError, match="no count"):
        sl.capacity(plan, users=5)


def test_the_command(cli):
    arguments = ("capacity", "group", "--users", 24, "--most-calls", 600)
    printed = json.loads(cli(*arguments, "--json").stdout)
    assert "taken as groups=2" in printed["summary"]
    lines = cli(*arguments).stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert len(lines) <= 42
    assert "did you mean 'members'" in cli("capacity", "group", "--grow", "member").stderr


def test_a_larger_constant_entry_hides_no_growing_list():
    capacity = sl.capacity(INPUTS / "hidden-growth.toml", most_calls=6_000)
    assert (capacity.grow, capacity.fails_at, capacity.failure.number) == ("users", 1_488, 1_488)
    runs = (sl.simulate(INPUTS / "hidden-growth.toml", users=n, days=1) for n in (1_487, 1_488))
    assert [run.calls["error"].count() for run in runs] == [0, 1]


def test_a_larger_constant_entry_of_the_same_family_hides_none_either():
    calls = {
        "fill": {"times": 1_000, "every": "1 second", "appends": ["List(0)"]},
        "join": {"each": "users", "after": "fill", "appends": ["List(1)"]},
    }
    capacity = sl.capacity(workload(LISTS, calls), grow="users", most_calls=1_100)
    assert "entry size of List(1) would fail at about 1,488" in capacity.verdict


@pytest.mark.parametrize("grow", [None, "days", "Days"])
def test_a_list_that_grows_with_time_fails_on_day_409(grow):
    capacity = sl.capacity(INPUTS / "daily.toml", grow=grow)
    assert (capacity.grow, capacity.failure.day, capacity.fails_at) == ("days", 409, 410)
    assert "on day 409" in capacity.verdict


def test_growth_that_starts_after_the_workload_ends_is_found():
    calls = {"late": {"wait": "400 days", "per_day": 4, "appends": ["List(0)"]}}
    capacity = sl.capacity(workload(LISTS, calls, days=100), grow="days")
    assert capacity.failure.day == pytest.approx(400 + capacity.failure.number / 4, abs=0.3)


def test_growth_that_needs_two_counts_to_rise_is_found():
    keys = {"Seen": {"type": "Map<u32, u32>", "tier": "persistent"}}
    calls = {"vote": {"each": "users", "appends": ["polls to Seen"]}}
    design = workload(keys, calls, counts={"users": 10, "polls": 10})
    capacity = sl.capacity(design, most_calls=500)
    assert (capacity.all_clear, capacity.grow) == (False, "all together")


@pytest.mark.parametrize("rate", [{"per_day": 288}, {"every": "5 minutes"}])
def test_a_list_for_each_day_fills_with_the_rate_of_calls(rate):
    capacity = sl.capacity(workload(LISTS, {"trade": rate | {"appends": ["List(day)"]}}, days=2))
    assert 5 * 288 < 1_487 < 6 * 288  # the addresses that an entry holds
    assert (capacity.all_clear, capacity.grow, capacity.fails_at) == (False, "traffic", 6)
    assert "Fails at 6 times the traffic" in sl.capacity(capacity.plan, grow="traffic").verdict


def test_a_string_that_can_be_too_long_neither_hides_nor_outranks_growth():
    keys = {"Seen": {"type": "Map<u32, u32>", "tier": "persistent"}}
    keys |= {"Name": {"type": "String", "tier": "persistent"}}
    name = {"name": {"writes": ["Name"]}}
    calls = {"vote": {"each": "users", "appends": ["polls to Seen"]}} | name
    design = workload(keys, calls, counts={"users": 10, "polls": 10})
    settings = list(sl.capacity(design, most_calls=500).growth["setting"])
    assert settings[:2] == ["all together", "text_bytes"]
    assert "no growth was seen up to users=" in sl.capacity(workload(keys, name)).verdict


def test_most_calls_stops_a_run_even_within_one_ledger():
    calls = {"join": {"each": "users", "appends": ["users to List(0)"]}}
    calls |= {"busy": {"each": ["users", "rounds"], "wait": "1 day", "reads": ["List(1)"]}}
    design = workload(LISTS, calls, counts={"users": 10, "rounds": 20})
    capacity = sl.capacity(design, grow="users", most_calls=2_000)
    assert "only its first 2,000 calls were run" in " ".join(capacity.assumptions)


def test_a_list_in_pages_stops_growing():
    calls = {"join": {"each": "users", "appends": ["List(users / 100)"]}}
    assert sl.capacity(workload(LISTS, calls)).all_clear


def test_a_quadratic_year_is_run_if_it_can_be():
    capacity = sl.capacity(INPUTS / "quadratic.toml", grow="users", users=1_400)
    assert (
        "reads, writes and events 388.29 XLM. The kind of caller that pays most is users"
        in repr(capacity)
    )


def test_a_quadratic_year_that_is_too_large_to_run_is_fitted():
    capacity = sl.capacity(INPUTS / "quadratic.toml", grow="users", users=1_400, most_calls=10_000)
    assert "reads, writes and events about 390 XLM. The kind of caller" in repr(capacity)
    paid = capacity.payers[["storage_fee", "event_fee"]].sum().sum()
    assert paid == pytest.approx(388.29 * sl.XLM, rel=0.01)


def test_a_year_that_follows_no_line_or_parabola_gets_no_price():
    calls = {"meet": {"each": "users", "appends": ["List(all users)"]}}  # bytes written are cubic
    capacity = sl.capacity(workload(LISTS, calls), users=1_000, most_calls=40)
    assert capacity.payers.empty
    assert "is not priced" in repr(capacity)
    assert "most_calls to 1,000" in repr(capacity)


def test_users_who_arrive_in_turn_are_not_extrapolated_past_the_year():
    capacity = sl.capacity("invoice", grow="invoices", users=5_000, invoices=2, most_calls=320)
    assert capacity.payers.empty


GUESSED_TYPE = {"Balance": BALANCE["Balance"] | {"guessed": ["type"]}}
REFUSED = {"open": OPEN["open"] | {"needs": ["Balance(users)"]}}


@pytest.mark.parametrize(
    ("design", "most_calls", "reason", "exit_code"),
    [
        (workload(BALANCE, OPEN, guessed=True), 200, "An estimate, as the workload is guessed", 0),
        (workload(BALANCE, OPEN, [{"place": "lib.rs:7", "why": "a macro"}]), 200, "lib.rs:7", 2),
        (workload(GUESSED_TYPE, OPEN), 200, "type of Balance is guessed", 0),
        (workload(BALANCE, REFUSED), 200, "Calls fail with Missing", 0),
        (BALANCES, 50, "users=100 was not run. To run it, set most_calls to 100", 0),
    ],
)
def test_a_doubt_rules_out_an_all_clear(design, most_calls, reason, exit_code):
    capacity = sl.capacity(design, most_calls=most_calls)
    assert (capacity.all_clear, capacity.exit_code) == (False, exit_code)
    assert reason in capacity.verdict
    assert "is growing" not in capacity.verdict


def test_a_plan_that_fails_as_set_names_the_count_that_is_too_large():
    capacity = sl.capacity(INPUTS / "daily.toml", days=500)
    assert (capacity.grow, capacity.fits) == ("days", 409)
    assert capacity.growth.set_index("setting")["outcome"]["users"].startswith("fails however low")


@pytest.mark.parametrize(
    "wrong",
    [
        {"users": 0},
        {"users": "many"},
        {"users": 2.5},
        {"most_calls": 10**7},
        {"grow": 3},
        {"grow": ""},
    ],
)
def test_a_bad_argument_is_one_message(wrong):
    with pytest.raises(sl.InputError, match=r"users|most_calls|grow"):
        sl.capacity(BALANCES, **wrong)


def near_the_limit(seed):
    """A random design with items so large that a few fill an entry, beside a constant one."""
    document = random_document(seed)
    for key in document["keys"].values():
        key["type"] = "Vec<BytesN<2000>>" if "<" in key["type"] else "u32"
        key["key"] = key["key"].replace("String", "u32")
    document["keys"]["Terms"] = {"type": "BytesN<60000>", "tier": "persistent"}
    workload = document["workload"]
    workload["calls"]["start"]["writes"].append("Terms")
    workload["lengths"] = {
        name: 0 for name, key in document["keys"].items() if "Vec" in key["type"]
    }
    return Design(document, f"random-{seed}")


def test_nothing_is_said_to_be_steady_if_a_run_ten_times_as_large_or_as_long_fails():
    seen = set()
    for seed in range(SEEDS):
        design = near_the_limit(seed)
        capacity = sl.capacity(design, most_calls=600)
        now = capacity.plan.parameters
        larger, longer = {"users": 10 * now.users, "items": 10 * now.items}, {"days": 10 * now.days}
        errors = {
            e for more in (larger, longer) for e in sl.simulate(design, **more).calls["error"]
        }
        assert not capacity.all_clear or errors == {None}, seed
        if "contract_data_entry_size_bytes" in errors:
            assert capacity.failure or capacity.forecast, seed
        if capacity.fails_at and capacity.fits:
            failed = (capacity.run(n).calls["error"] for n in (capacity.fits, capacity.fails_at))
            assert [capacity.failure.setting in set(each) for each in failed] == [False, True], seed
        seen.add((capacity.all_clear, "contract_data_entry_size_bytes" in errors))
    assert {(True, False), (False, True)} <= seen
