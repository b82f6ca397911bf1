import json
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import splitlab as sl
from splitlab.decisions.compare import show_sweep
from tests.toys import LEDGERS_A_DAY, days, policy, toy


def test_a_year_long_temporary_ttl_passes_in_tests_and_traps_on_mainnet():
    key = {"tier": "temporary", "needed": "1 day", "ttl": policy(1, 365)}
    compared = sl.compare(toy({"A": key}, [[("write", "A", 0)]]), network=["sdk-test", "mainnet"])
    assert compared.totals.set_index("side")["failed_calls"].to_dict() == {
        "sdk-test": 0,
        "mainnet": 1,
    }
    (verdict,) = compared.verdicts
    assert verdict.startswith("Passes under SDK test settings, differs on mainnet.")
    assert "Storage/InvalidAction" in verdict
    assert "Calls fail or entries are lost with mainnet" in compared.headline
    assert list(compared.figure["data"][0]["y"]) == ["sdk-test", "mainnet (calls fail)"]


def test_a_threshold_equal_to_extend_to_pays_for_a_ttl_write_on_every_call():
    read, month = [("read", "A")], 30 * LEDGERS_A_DAY
    a_day_of_calls = [step for n in range(1_000) for step in (sl.Wait(86 + (n % 5 < 2)), read)]
    steps = [[("write", "A", 60)], days(100), read, *a_day_of_calls]
    plan = toy({"A": {}}, steps, {"persistent": policy(30, 30)})
    compared = sl.compare(plan, threshold=[month, month - LEDGERS_A_DAY])
    each_call, daily = (run.calls["rent"][-1_000:].sum() for run in compared.runs.values())
    assert daily == 3_327
    assert each_call / daily == pytest.approx(380, abs=5)


def test_two_runs_stand_side_by_side_under_what_sets_them_apart():
    full, minimal = (sl.simulate("group", members=3, variant=name) for name in ("full", "minimal"))
    compared = sl.compare(full, minimal)
    assert compared.runs == {"full": full, "minimal": minimal}
    assert compared.totals["data_rent"].tolist() == [
        full.summary.data_rent,
        minimal.summary.data_rent,
    ]
    change = compared.families.query("side == 'minimal'")["rent_change"].sum()
    assert change == minimal.calls["rent"].sum() - full.calls["rent"].sum()
    assert compared.figure["data"][0]["x"] == [run.summary.bytes / 1e3 for run in (full, minimal)]
    assert list(sl.compare(full, full).runs) == ["1", "2"]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_a_sweep_is_tidy_and_the_same_on_any_executor(pool, capsys):
    varied = {"members": np.arange(2, 4), "variant": ["full", "minimal"], "cycles": 2}
    frame = sl.sweep("group", **varied)
    assert not capsys.readouterr().err  # no progress bar, as this is no terminal
    last = sl.simulate("group", members=3, variant="minimal", cycles=2).summary
    assert frame.iloc[-1][["members", "variant", "bytes", "fee"]].tolist() == [
        3,
        "minimal",
        last.bytes,
        last.fee,
    ]
    with pool(2) as executor:
        assert sl.sweep("group", executor=executor, progress=False, **varied).equals(frame)
    assert len(show_sweep(frame, "bytes").figure["data"]) == 2


def test_a_sweep_takes_a_measure_and_marks_impossible_combinations():
    frame = sl.sweep(
        "stream",
        streams=1,
        threshold=[1, 20],
        extend_to=[10, 30],
        measure=lambda run: {"calls": len(run.calls)},
    )
    assert frame["calls"].isna().tolist() == [False, False, True, False]
    assert "above extend_to" in frame["refused"][2]
    assert "1 combination could not be run." in show_sweep(frame, "calls").headline


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sl.compare("group"), "2 to 8 sides"),
        (lambda: sl.sweep("group", members=3), "several values"),
        (lambda: sl.sweep("group", members=range(2, 10**12)), "1 to 10,000 combinations"),
        (lambda: sl.sweep("group", variant=["full", "minimle"]), "did you mean 'minimal'"),
        (lambda: sl.sweep("group", members=[]), "several values"),
        (lambda: sl.sweep(None, members=[2, 3]), "a contract is"),
        (lambda: sl.sweep("group", members=[2], progres=False), "did you mean 'progress'"),
        (lambda: sl.sweep("group", members=[2], measure="bytes"), "measure: give a function"),
        (lambda: sl.sweep("group", members=[2], measure=lambda run: 3), "measure: return"),
        (lambda: sl.sweep("group", members=[2], executor=2), "executor"),
        (lambda: sl.sweep("group", variant="minimal", extend_to=[1, 2]), "would do nothing"),
        (lambda: sl.compare("group", variant="minimal", extend_to=[1, 2]), "would do nothing"),
        (lambda: sl.compare("group", "stream", labels="ab"), "labels"),
        (lambda: sl.compare("group", "stream", labels=["a"]), "labels"),
        (lambda: sl.compare("group", 5), "a contract is"),
        (lambda: sl.show_sweep(None), "sl.sweep"),
    ],
)
def test_impossible_requests_say_why(ask, message):
    with pytest.raises(sl.InputError, match=message):
        ask()


def test_a_sweep_of_extend_to_acts_only_where_the_design_extends():
    plan = toy({"A": {}}, [[("write", "A", 0)]], {"persistent": policy(130, 130)})
    frame = sl.sweep(plan, extend_on=["write", "never"], extend_to=["130d", "170d"])
    assert frame["extend_to"].tolist() == [130 * LEDGERS_A_DAY, 170 * LEDGERS_A_DAY] * 2
    assert frame["data_rent"][0] < frame["data_rent"][1]
    never = sl.simulate(plan, extend_on="never").summary.data_rent
    assert frame["data_rent"][2:].tolist() == [never, never]
    compared = sl.compare(plan, extend_on=["write", "never"], extend_to="170d")
    assert compared.totals["data_rent"].tolist() == [frame["data_rent"][1], never]


def test_a_sweep_says_when_an_extension_never_fires():
    plan = toy({"A": {}}, [[("write", "A", 0)]], {"persistent": policy(1, 2)})
    headline = show_sweep(sl.sweep(plan, extend_to=["5d", "9d"], wasm_bytes=[100, 200])).headline
    assert headline.splitlines()[1:] == ["extend_to changes no result here."]


@pytest.mark.parametrize(
    ("vary", "values"),
    [
        ("wasm_bytes=100,200,300", [100, 200, 300]),
        ("wasm_bytes=1,000, 2,500", [1_000, 2_500]),
        ("Wasm-Bytes=1e3,2e3", [1_000, 2_000]),
        ("wasm_bytes=1,000..3,000..1,000", [1_000, 2_000, 3_000]),
        ("idle_days=0.1..0.3..0.1", [0.1, 0.2, 0.3]),
        ("idle_days=1w,30d", [7, 30]),
        ("extend_to=30d..60d..30d", [518_400, 1_036_800]),
        ("variant=Full, MINIMAL", ["full", "minimal"]),
    ],
)
def test_vary_takes_values_as_people_type_them(cli, vary, values):
    small = ("--set", "members=2", "--set", "cycles=1", "--set", "threshold=1")
    swept = json.loads(cli("sweep", "group", *small, "--vary", vary, "--json").stdout)
    assert [row[swept["varied"][0]] for row in swept["runs"]] == values


@pytest.mark.parametrize(
    "vary", ["wasm_bytes=1,000,2,000", "members=5..2", "members=2..5..0", "members=2..1e9", "x=1,2"]
)
def test_unclear_values_are_refused_in_one_line(cli, vary):
    printed = cli("sweep", "group", "--vary", vary)
    assert (printed.exit_code, printed.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "command",
    [
        "risk invoice --set invoices=2 --samples 50 --grid",
        "risk group --set tier.Counter.GroupBalance=temporary --samples 3",
        "keep-alive group --keeper-every-days 7",
        "compare group --vary members=2..9 --vary network=sdk-test",
        "sweep group --set members=2 --set cycles=1 --vary idle_days=1..50",
    ],
)
def test_an_answer_fits_a_terminal(cli, command):
    lines = cli(*command.split()).stdout.splitlines()
    assert 5 < len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_a_page_holds_the_picture_and_shows_names_as_text(tmp_path):
    run = sl.simulate(toy({"A": {}}, [[("write", "A", 0)]]))
    sl.compare(run, run, labels=["<img src=x>", "b"]).to_html(tmp_path / "a b.html")
    page = (tmp_path / "a b.html").read_text("utf-8")
    assert ("<figure><svg" in page, "&lt;img src=x&gt;" in page, "<img src=x>" in page) == (
        True,
        True,
        False,
    )


def test_the_commands(cli):
    small = ("group", "--set", "cycles=2")
    swept = json.loads(cli("sweep", *small, "--vary", "members=2..6..2", "--json").stdout)
    assert [row["members"] for row in swept["runs"]] == [2, 4, 6]
    assert "Data rent (XLM)" in cli("sweep", *small, "--vary", "members=2,3").stdout
    compared = json.loads(cli("compare", "group", "stream", "--json").stdout)
    assert [row["side"] for row in compared["totals"]] == ["group", "stream"]
    assert (
        "that it lacks on mainnet"
        in cli("compare", *small, "--vary", "network=sdk-test,mainnet").stdout
    )
    assert cli("sweep", *small, "--vary", "members=2..x").exit_code == 2


def test_a_fault_on_both_networks_is_not_called_a_pass():
    key = {"tier": "temporary", "needed": "1 day", "ttl": policy(1, 900)}
    compared = sl.compare(toy({"A": key}, [[("write", "A", 0)]]), network=["sdk-test", "mainnet"])
    assert compared.verdicts[0].startswith("Has the same faults under SDK test settings")
