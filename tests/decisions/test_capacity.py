import json

import pytest

import splitlab as sl
from splitlab.layout.design import Design
from tests.toys import toy


def workload(keys, calls, count=10):
    table = {"counts": {"users": count}, "calls": calls}
    return Design({"format": 1, "name": "toy", "keys": keys, "workload": table}, "toy")


def pairs(count=10):
    keys = {"AllPairs": {"type": "Vec<Address>", "tier": "instance"}}
    calls = {"add": {"each": "pairs", "over": "100 days", "appends": ["pairs to AllPairs"]}}
    table = {"counts": {"pairs": count}, "contracts": ["pairs"], "calls": calls}
    return Design({"format": 1, "name": "toy", "keys": keys, "workload": table}, "toy")


BALANCES = workload(
    {"Balance": {"key": "Key::Balance(Address)", "type": "i128", "tier": "persistent"}},
    {"open": {"each": "users", "by": "users", "writes": ["Balance(users)"]}},
)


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


def test_the_invoice_fails_where_a_full_run_does():
    capacity = sl.capacity("invoice", invoices=40)
    assert not capacity.run(capacity.fits).summary.failed_calls
    failed = capacity.run().calls.dropna(subset="error").iloc[0]
    assert (failed["name"], failed["day"], failed["detail"]) == (
        capacity.failure.call,
        capacity.failure.day,
        capacity.failure.detail,
    )


def test_a_year_by_payer_adds_up_to_the_run_and_scales_with_users():
    small, huge = (sl.capacity(BALANCES, users=users, most_calls=200) for users in (100, 10**6))
    assert small.payers["fee"].sum() == sl.simulate(BALANCES, users=100).summary.fee
    assert "no use of one is growing" in repr(small)
    few, many = (each.payers.set_index("payer").drop("deployer").iloc[0] for each in (small, huge))
    assert (many["callers"], many["data_rent"]) == (10**6, few["data_rent"] * 10**4)
    assert huge.payers["code_rent"].sum() == small.payers["code_rent"].sum()
    assert "extrapolated" in repr(huge)


def test_more_network_state_costs_what_a_run_there_does():
    capacity = sl.capacity("stream", streams=3, most_calls=50)
    state = capacity.state.set_index("state_size_bytes")
    assert state["fee_per_rent_1kb"][[2 * 10**9, 3 * 10**9]].tolist() == [1_000, 10_000]
    for size, row in state.iterrows():
        summary = sl.simulate("stream", streams=3, state_size_bytes=size).summary
        assert (row["data_rent"], row["code_rent"]) == (summary.data_rent, summary.code_rent)
    assert capacity.figure


def test_a_contract_without_counts_still_has_headroom():
    plan = toy({"A": {}}, [[("write", "A", 70_000)]])
    assert "Fails, on day 0.0, in act number 1: entry size of A" in repr(sl.capacity(plan))
    with pytest.raises(sl.InputError, match="no count"):
        sl.capacity(plan, users=5)


def test_the_command(cli):
    arguments = ("capacity", "group", "--users", 24, "--most-calls", 600)
    printed = json.loads(cli(*arguments, "--json").stdout)
    assert "taken as groups=2" in printed["summary"]
    assert "Headroom" in cli(*arguments).stdout
    assert "did you mean 'members'" in cli("capacity", "group", "--grow", "member").stderr
