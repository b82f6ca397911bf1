"""No false all-clear: failed calls, guesses and unread storage, and one story about one run."""

import json
import shutil
from pathlib import Path

import pytest

import splitlab as sl
from splitlab.analysis import findings
from splitlab.analysis.findings.rules import Finding
from splitlab.analysis.summary import NO_TROUBLE
from tests.designs import KEPT_INSTANCE, design, text
from tests.random_layouts import random_design

INPUTS = Path(__file__).parents[1] / "inputs"
ALICE = sl.account("alice")
TOKEN = """
#[contracttype]
pub enum DataKey { Balance(Address) }
#[contractimpl]
impl Token {
    pub fn mint(e: Env, to: Address, amount: i128) {
        let key = DataKey::Balance(to);
        e.storage().persistent().set(&key, &amount);
        e.storage().persistent().extend_ttl(&key, 3_000_000, 3_000_000);
    }
}
"""


def finding(checked, id):
    return checked.findings.set_index("id").loc[id]


def offer(key="", workload="", use="needs"):
    return design(f"""
    keys.Offer = {{ type = "bool", tier = "temporary" {key} }}
    {workload}
    workload.calls.make = {{ writes = ["Offer"] }}
    workload.calls.take = {{ after = "make", wait = "3 days", {use} = ["Offer"] }}
    {KEPT_INSTANCE}
    """)


def test_withdrawals_that_fail_on_an_expired_deposit_are_an_error():
    """The deposit lives for the 30 days that the layout says, and is withdrawn after 38."""
    settings = {"tier.Deposit": "temporary", "extend_on.Deposit": "write", "withdraw_wait_days": 38}
    settings |= {"threshold.Deposit": 648_000, "extend_to.Deposit": 648_000}
    checked = sl.check(INPUTS / "escrow.toml", fail_on="error", **settings)
    [run], lost = checked.runs, finding(checked, "data-lost:Deposit")
    assert (checked.exit_code, checked.verdict[:15]) == (1, "Failed: 1 error")
    assert (lost.severity, lost.basis, round(lost.day, 1)) == ("error", "stated", 37.5)
    assert "20 calls fail this way" in lost.evidence
    assert run.expiries["outcome"].tolist() == ["lost"] * 20
    assert "20 entries are lost in all" in run.headline
    step = repr(sl.step(run, at=lost.call))
    assert "which fails with Missing" in step
    assert "20 entries lost while still needed" in step


def test_a_call_that_fails_for_any_other_reason_is_an_error_unless_it_is_meant_to():
    body = f"""
    keys.Voted = {{ type = "bool", tier = "instance" }}
    workload.calls.vote = {{ every = "1 day", times = 3, forbids = ["Voted"], writes = ["Voted"] }}
    {KEPT_INSTANCE}
    """
    checked = sl.check(design(body))
    assert checked.verdict == "Failed: 1 error."
    assert "vote number 2 fails: AlreadyExists" in finding(checked, "call-fails:vote").evidence
    waiver = 'waivers = [{ rule = "call-fails", key = "vote", reason = "Voting twice" }]'
    assert sl.check(design(waiver + body)).verdict == "Passed: no findings, 1 waived."


@pytest.mark.parametrize(("expected", "passes"), [("Refused", True), ("Other", False)])
def test_a_scenario_names_the_errors_that_it_expects(expected, passes):
    class Strict(sl.Model):
        @sl.entry_point
        def ask(self, caller):
            sl.require(False, "Refused")

    def asks(strict, _):
        strict.ask(ALICE)
        yield sl.Wait(1)

    model = sl.Contract(Strict, sl.Parameters, [sl.Scenario(asks, expected_errors=(expected,))])
    assert sl.check(design("keys = {}"), model=model).verdict.startswith("Passed") == passes


def test_failures_that_a_baseline_holds_are_no_worse_but_never_passed(tmp_path):
    path = tmp_path / "baseline.json"
    assert "1 call fails" in sl.check(offer(), baseline=path, update_baseline=True).headline
    checked = sl.check(offer(), baseline=path)
    assert (checked.exit_code, checked.verdict[:9]) == (0, "No worse:")


GUESSED_NEED = ', guessed = ["needed"]'
GUESSED_CALLS = "workload.guessed = true"
EXTENDED = ', ttl = { threshold = 20_000, extend_to = 20_000, on = ["write"] }'


@pytest.mark.parametrize(
    ("key", "workload", "use", "guessed"),
    [
        ("", "", "reads", ""),
        (GUESSED_NEED, "", "reads", "needed"),
        (GUESSED_NEED, "", "needs", ""),  # the failed call shows the need
        (GUESSED_NEED, GUESSED_CALLS, "needs", "schedule"),
        (EXTENDED, GUESSED_CALLS, "reads", "schedule"),
        ("", GUESSED_CALLS, "needs", ""),  # nothing extends it, so no schedule saves it
    ],
)
def test_a_loss_is_an_error_unless_it_rests_on_a_guess(key, workload, use, guessed):
    checked = sl.check(offer(key, workload, use))
    lost = finding(checked, "data-lost:Offer")
    expected = ("info", "guessed", guessed) if guessed else ("error", "stated", "")
    assert (lost.severity, lost.basis, lost.guessed) == expected
    assert checked.verdict.startswith("No fault is established" if guessed else "Failed")
    [trouble] = [each for each in checked.runs[0].summary.troubles if each.kind == "lost"]
    assert trouble.is_guess == bool(guessed)


def test_a_guess_decides_no_pass_either():
    checked = sl.check(offer(GUESSED_NEED + ', needed = "1 hour"', use="reads"))
    assert (checked.exit_code, checked.verdict) == (0, "No fault is established: no findings.")
    assert checked.not_established == ["how long Offer must live"]
    assert sl.check(offer(', needed = "1 hour"', use="reads")).verdict == "Passed: no findings."


def test_what_the_keys_alone_show_stands_on_a_guessed_workload():
    trapping = ', ttl = { threshold = 9, extend_to = 8, on = ["write"] }'
    checked = sl.check(offer(trapping, GUESSED_CALLS))
    assert finding(checked, "extension-traps:Offer").severity == "error"


def test_a_finding_in_the_source_is_known_and_prints_its_place(monkeypatch):
    def in_source(_):
        yield Finding("data-lost", "Offer", "It is read here.", place="src/lib.rs:7")

    monkeypatch.setattr(findings, "CHECKS", (*findings.CHECKS, in_source))
    checked = sl.check(offer(GUESSED_NEED, GUESSED_CALLS))
    assert finding(checked, "data-lost:Offer").basis == "known"
    assert "error    data-lost:Offer at src/lib.rs:7\n" in repr(checked)


def test_the_costs_of_a_guessed_workload_never_regress(tmp_path):
    path, layout = tmp_path / "b.json", design('keys.A = { type = "u32", tier = "persistent" }')
    sl.check(layout, baseline=path, update_baseline=True)
    checked = sl.check(layout, baseline=path, wasm_bytes=80_000)
    assert checked.moved.empty
    assert checked.verdict.startswith("No fault is established: 0 regressions")


def test_storage_that_could_not_be_read_gets_no_verdict_and_no_baseline(cli, tmp_path):
    source, path = shutil.copy(INPUTS / "macro_old.rs", tmp_path), tmp_path / "baseline.json"
    for options in ((), ("--baseline", path, "--update-baseline")):
        result = cli("check", source, *options)
        assert (result.exit_code, "macro_old.rs:" in result.output) == (2, True)
    assert not path.exists()
    assert sl.simulate(source).headline.startswith("Incomplete: the storage at macro_old.rs:")


def test_gaps_that_leave_a_verdict_standing_are_listed_with_it():
    gap = "lib.rs:3: the value's type is taken to be bool"
    layout = design('keys.A = { type = "bool", tier = "instance" }', f'assumptions = ["{gap}"]')
    assert gap in repr(sl.check(layout))


def test_a_loss_that_follows_the_run_is_in_the_headline_the_findings_and_the_step(tmp_path):
    (source := tmp_path / "token.rs").write_text(TOKEN)
    policy = {"extend_on.Balance": "write", "extend_to.Balance": 3_000_000}
    run = sl.simulate(source, tier={"Balance": "temporary"}, days=100, **policy)
    [trouble], lost = run.summary.troubles, finding(run, "data-lost:Balance")
    assert (trouble.kind, trouble.is_guess, lost.severity) == ("lost", True, "info")
    assert (float(run.trace.day(trouble.ledger)), trouble.call) == (lost.day, lost.call)
    assert "after the run ends" in run.headline
    assert "After the run, unless extended," in repr(sl.step(run, at="loss"))


def test_one_key_lost_ten_times_is_one_entry():
    run = sl.simulate("group", tier={"Counter.GroupBalance": "temporary"})
    assert run.expiries.query("outcome == 'lost'")["key"].value_counts().tolist() == [10]
    assert "It is lost 10 times in all." in run.headline
    assert "It is lost 10 times" in finding(run, "data-lost:Counter.GroupBalance").evidence


def test_a_restoring_call_has_one_data_rent_in_the_summary_and_in_its_step():
    run = sl.simulate("invoice", invoices=100)
    restored = run.summary.troubles[-1]
    assert (restored.call, run.calls["data_rent"][693]) == (693, 1_596_753)
    assert "0.1597 XLM of data rent, 0.02679 XLM of it for what it restores" in restored.sentence
    assert "data rent 1,596,753" in repr(sl.step(run, at=restored.call))


def test_all_the_restorations_are_told_with_their_whole_bill():
    run = sl.simulate("group")
    [trouble], rows = run.summary.troubles, run.accesses.query("restored and applied")
    code, data = (rows["rent"][rows["kind"].eq("code") == each].sum() for each in (True, False))
    assert trouble.overall.startswith(f"{len(rows)} restorations")
    assert f"{sl.xlm(data)} of data rent and {sl.xlm(code)} of code rent" in trouble.overall
    assert "The token sets the TTL of Token.Balance" in trouble.overall


@pytest.mark.parametrize("seed", range(25))
def test_the_headline_the_findings_and_the_steps_agree_on_any_layout(seed):
    run = sl.simulate(random_design(seed))
    kinds, events = {t.kind for t in run.summary.troubles}, sl.step(run).selection.events
    assert ("lost" in kinds) == ("data-lost" in set(run.findings["rule"])) == any(events["loss"])
    for call in run.findings.query("rule == 'data-lost'")["call"]:
        assert any(words in repr(sl.step(run, at=call)) for words in (" lost while", "which fails"))
    assert (NO_TROUBLE in run.headline) == (not kinds)
    if run.summary.failed_calls:
        assert sl.check(run, fail_on="error").verdict.startswith("Failed")


def test_a_deployed_model_is_checked_and_reported_as_it_was_called(tmp_path):
    stream = sl.deploy("stream")
    stream.init(ALICE)
    stream.withdraw(ALICE, 7)
    checked = sl.check(stream)
    assert "StreamNotFound" in finding(checked, "call-fails:withdraw").evidence
    assert "sl.record(model)" in repr(checked)
    assert "call-fails:withdraw" in sl.report(stream, tmp_path / "r.html").read_text("utf-8")


def test_functions_give_each_entry_points_first_median_and_worst_fee(cli):
    run = sl.simulate("group", scenario="rate-limited", members=3)
    assert set(run.calls["name"]) - set(run.functions["name"]) == {"upload", "deploy", "approve"}
    for row in run.functions.itertuples():
        own = run.calls[run.calls["name"] == row.name]
        paid = own["fee"][own["error"].isna() & ~own["simulated"]]
        assert (row.calls, row.failed) == (len(own), own["error"].count())
        expected = paid.iloc[0], paid.quantile(0.5, interpolation="lower"), paid.max()
        assert (row.first, row.median, row.worst) == expected
    printed = cli("run", "group", "--set", "scenario=rate-limited", "--set", "members=3", "--json")
    assert json.loads(printed.output)["functions"] == run.functions.to_dict("records")


@pytest.mark.parametrize("command", ["run", "check", "keys"])
@pytest.mark.parametrize("contract", ["group", "invoice", "stream", INPUTS / "offer.rs"])
def test_answers_fit_a_terminal(cli, command, contract):
    lines = cli(command, contract).output.splitlines()
    assert max(map(len, lines)) <= 100
    assert 3 <= len(lines) <= 42


def test_a_layout_without_keys_or_calls_still_has_answers(cli, tmp_path):
    (path := tmp_path / "empty.toml").write_text(text("keys = {}\nworkload.calls.a.times = 0"))
    assert [cli(command, path).exit_code for command in ("run", "check", "keys")] == [0, 0, 0]


def test_a_what_if_is_in_the_headline():
    checked = sl.check("group", variant="minimal", members=2, cycles=1)
    [what_if] = checked.runs[0].plan.parameters.what_ifs()
    assert what_if in checked.headline
    assert what_if in checked.runs[0].headline
