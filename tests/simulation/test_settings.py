import json
import shlex

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.cli.lab import copy_notebooks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run grop", "unknown contract 'grop'; did you mean 'group'?"),
        ("rn group", "unknown command 'rn'; did you mean 'run'?"),
        ("run nowhere.toml", "nowhere.toml: No such file"),
        ("run group --variant minimul", "did you mean 'minimal'?"),
        ("run group --network mainet", "did you mean 'mainnet'?"),
        ("run group --set member=3", "unknown setting 'member'; did you mean 'members'?"),
        ("run group --set scenario=hapy", "did you mean 'happy'?"),
        ("run group --set members", "NAME=VALUE"),
        ("run group --set members=1", "members: Input should be greater than or equal to 2"),
        ("run group --set members=ten", "members: Input should be a valid integer"),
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


def test_ttl_settings_that_do_nothing_say_so():
    assert "never extends" in sl.simulate("group", variant="minimal", threshold=5).assumptions[1]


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


def test_lab_never_overwrites_an_edited_notebook(tmp_path):
    copy_notebooks(tmp_path)
    edited, deleted, *_ = sorted(tmp_path.glob("*.ipynb"))
    edited.write_text("mine")
    deleted.unlink()
    copy_notebooks(tmp_path)
    assert edited.read_text() == "mine"
    assert deleted.exists()
