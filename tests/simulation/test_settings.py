import json
import shlex
import tracemalloc
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.simulation.settings import take

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run grop", "unknown contract 'grop'; did you mean 'group'?"),
        ("rn group", "unknown command 'rn'; did you mean 'run'?"),
        ("run nowhere.toml", "nowhere.toml: No such file"),
        ("run group --variant minimul", "did you mean 'minimal'?"),
        ("run group --network mainet", "did you mean 'mainnet'?"),
        ("run group --set member=3", "unknown setting 'member'; did you mean 'members'?"),
        ("run group --set size=3", "own are members, cycles, cycle_days"),
        ("risk group --dormancy half", "dormancy: write a share such as 0.05 or 5%"),
        ("run invoice --set fee_bps=5%", "fee_bps: write a number"),
        ("run group --set scenario=hapy", "did you mean 'happy'?"),
        ("run group --set members", "NAME=VALUE"),
        ("run group --set members=1", "members: Input should be greater than or equal to 2"),
        ("run group --set members=ten", "members: write a number such as 1,400"),
        ("run group --set cycle_days=nan", "cycle_days:"),
        ("run group --set tier.Group.Dta=instance", "did you mean 'Group.Data'?"),
        ("run group --set tier.Group.Data=temp", "did you mean 'temporary'?"),
        ("run group --set threshold=3000000", "above extend_to 2,600,000"),
        ("run group --set threshold.persistant=5", "did you mean 'persistent'?"),
        ("run group --set max_entry_ttl=5", "a minimum TTL is above max_entry_ttl"),
        ("run group --set members=5000", "the limit is 1,500,000"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(cli, arguments, message):
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_call_that_the_network_rejects_is_a_result(cli):
    result = cli("run", "group", "--set", "tx_max_write_ledger_entries=9", "--json")
    assert result.exit_code == 0
    calls = json.loads(result.stdout)["calls"]
    failed = next(call for call in calls if call["error"])
    assert (failed["error"], failed["rent"]) == ("tx_max_write_ledger_entries", 0)
    assert calls[0]["error"] is None


def test_ttl_settings_go_from_the_general_to_the_particular():
    keys = sl.keys(
        "group",
        **{"threshold": 5, "extend_to.persistent": 70, "extend_to.Group.Data": 90},
        extend_on={"instance": "access", "Group.Status": "never"},
    ).set_index("name")[["threshold", "extend_to", "extend_on"]]
    assert keys.loc["Group.Members"].tolist() == [5, 70, "read, write"]
    assert keys.loc["Group.Data"].tolist() == [5, 90, "read, write"]
    assert keys.loc["Counter.NextGroupId"].tolist() == [5, 2_600_000, "call"]
    assert keys.loc[["Group.Status", "User.LastGroupJoin"], "extend_on"].tolist() == ["never"] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "group", "--variant", "minimal", "--set", "threshold=5"),
        ("run", NOTEBOOKS / "layouts/shop.toml", "--set", "extend_to.Order=3000000"),
        ("sweep", NOTEBOOKS / "layouts/shop.toml", "--vary", "extend_to.Order=1000000,3000000"),
    ],
)
def test_a_ttl_that_no_extension_would_use_is_refused(cli, arguments):
    result = cli(*arguments)
    assert result.exit_code == 2
    assert "would do nothing" in result.stderr


def test_with_extend_on_the_same_ttl_has_its_effect():
    run = sl.simulate(
        NOTEBOOKS / "layouts/shop.toml",
        extend_to={"Order": 3_000_000},
        extend_on={"Order": "access"},
        threshold={"Order": 3_000_000},
    )
    created = run.accesses.query("name == 'Order' and created")
    assert set(created["live_until"] - created["ledger"]) == {3_000_000}


def test_an_inherited_ttl_does_not_stop_a_change_of_variant():
    plan = plan_for("group", threshold=5).but({"variant": "minimal"})
    assert plan.command() == "splitlab run group --variant minimal"


@pytest.mark.parametrize(
    "network",
    [
        "testnet",
        sl.load_network("testnet", max_entry_ttl=999_999),
        sl.load_network("sdk-test").model_copy(update={"name": "fetched"}),
    ],
)
def test_a_plans_command_repeats_it(cli, network):
    settings = {"members": 3, "tier": {"Group.Data": "instance"}, "auth": "signed"}
    plan = plan_for("group", network=network, **settings)
    repeated = json.loads(cli(*shlex.split(plan.command())[1:], "--json").stdout)
    assert [call["fee"] for call in repeated["calls"]] == sl.simulate(plan).calls["fee"].tolist()


def test_a_printed_command_repeats_a_setting_for_a_key_of_any_name(cli):
    names = sl.keys(INPUTS / "text.toml")["name"]
    plan = plan_for(INPUTS / "text.toml", tier=dict.fromkeys(names, "temporary"))
    repeated = json.loads(cli(*shlex.split(plan.command("keys"))[1:], "--json").stdout)
    assert {key["tier"] for key in repeated["keys"]} == {"temporary"}


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ({"threshold": "518,400"}, {"threshold": 518_400}),
        ({"threshold": "1e6"}, {"threshold": 1_000_000}),
        ({"threshold": 518_400.0}, {"threshold": 518_400}),
        ({"Threshold.PERSISTENT": "30d"}, {"threshold.persistent": 518_400}),
        ({"cycle-days": "2 weeks"}, {"cycle_days": 14}),
        ({"cycle_days": 29.999999999999996}, {"cycle_days": 30}),
        ({"scenario": "Happy", "Variant": "Minimal"}, {"scenario": "happy", "variant": "minimal"}),
        ({"tier.group.data": "instance"}, {"tier.Group.Data": "instance"}),
        ({"max_entry_ttl": "1y"}, {"max_entry_ttl": 6_307_200}),
    ],
)
def test_settings_are_taken_as_people_type_them(typed, plain):
    assert plan_for("group", **typed).command() == plan_for("group", **plain).command()
    assert plan_for("group", **typed).settings == plain


def test_days_become_ledgers_at_the_networks_own_pace():
    plan = plan_for("group", threshold="30d", ledger_target_close_time_milliseconds="4,000")
    assert plan.layout.policies["persistent"].threshold == 648_000


@pytest.mark.parametrize(("typed", "share"), [("7%", 0.07), (" 100 % ", 1), ("0.2", 0.2)])
def test_a_share_may_be_a_percentage(typed, share):
    class Chances(BaseModel):
        chance: float = Field(0, le=1)

    assert take(Chances, {"chance": typed}).chance == share


def test_native_is_xlm():
    native, xlm, issued = (
        sl.simulate("stream", streams=1, asset=asset).summary
        for asset in ("native", "XLM", "ABCDEF")
    )
    assert native == xlm != issued


def test_a_key_can_take_another_policy_or_none():
    keys = sl.keys("group", ttl={"Group.Data": "never", "User.LastGroupJoin": "Persistent"})
    extend_on = keys.set_index("name")["extend_on"]
    assert extend_on[["Group.Data", "User.LastGroupJoin"]].tolist() == ["never", "read, write"]


def test_a_call_that_touches_millions_of_entries_is_refused(cli):
    result = cli("run", INPUTS / "all-pairs.toml")
    assert result.exit_code == 2
    assert "9,000,000 accesses; the limit is 100,000" in result.stderr


@pytest.mark.parametrize("collection", ["Vec<Address>", "Map<Address, u32>"])
def test_appends_that_fail_on_a_full_list_keep_no_copy_of_it(tmp_path, collection):
    layout = (NOTEBOOKS / "patterns/list.toml").read_text().replace("Vec<Address>", collection)
    (path := tmp_path / "list.toml").write_text(layout)

    def peak_bytes(items):
        tracemalloc.start()
        run = sl.simulate(path, items=items, contract_data_entry_size_bytes=25_000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return run.summary.failed_calls, peak

    (failed, peak), (more_failed, higher_peak) = peak_bytes(700), peak_bytes(1_200)
    assert more_failed == failed + 500
    assert higher_peak - peak < 500 * 3_000  # a copy of the list would add 5,000 B or more


def test_a_call_made_by_hand_takes_numbers_as_typed_and_names_a_wrong_argument():
    model, alice, bob = sl.deploy("stream"), sl.account("alice"), sl.account("bob")
    model.init(alice)
    call = model.top_up_stream(alice, amount=1.5e7, stream_id=0)
    assert list(zip(call.argument_names, map(repr, call.arguments), strict=True)) == [
        ("stream_id", "0"),
        ("amount", "15000000"),
    ]
    with pytest.raises(sl.InputError, match="top_up_stream: amount"):
        model.top_up_stream(bob, 0, 1.5)
