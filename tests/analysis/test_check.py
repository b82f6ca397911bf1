"""The gate, with a baseline and without."""

import json
import os
from pathlib import Path

import pytest

import splitlab as sl
from tests.designs import KEPT_INSTANCE, text

SOUND = """
keys.Note = { key = "K::Note(Address)", type = "BytesN<72>", tier = "persistent", role = "cache" }
workload.counts = { users = 1 }
workload.calls.write = { each = "users", by = "users", writes = ["Note"] }
"""
LOSSY = 'keys.Claim = { type = "bool", tier = "temporary" }\n' + SOUND.replace('"]', '", "Claim"]')


def words(result):
    return " ".join(result.output.split())


@pytest.fixture
def gate(cli, tmp_path):
    """Check a layout against the baseline of the sound one."""
    layout, baseline = tmp_path / "my layout.toml", tmp_path / "baseline.json"

    def check(body, *options):
        layout.write_text(text(body + KEPT_INSTANCE))
        return cli("check", layout, "--baseline", baseline, *options)

    assert check(SOUND, "--update-baseline").exit_code == 0
    check.layout, check.baseline = layout, baseline
    return check


def test_without_a_baseline_findings_decide(cli, gate):
    assert "Passed: no findings" in cli("check", gate.layout).output
    gate(LOSSY)
    result = cli("check", gate.layout)
    assert result.exit_code == 1
    assert "data-lost:Claim" in result.output
    assert json.loads(cli("check", gate.layout, "--json").output)["passed"] is False


def test_the_mildest_failing_severity_can_be_chosen(cli):
    assert cli("check", "group", "--variant", "minimal").exit_code == 1
    assert cli("check", "group", "--variant", "minimal", "--fail-on", "ERROR").exit_code == 0


def test_the_baseline_is_repeatable_and_holds_the_true_sizes(gate):
    first = gate.baseline.read_text()
    gate(SOUND, "--update-baseline")
    assert gate.baseline.read_text() == first
    document = json.loads(first)
    [measures] = document["scenarios"].values()
    assert (document["format"], measures["keys"]["Note bytes"]) == (1, 56 + 68 + 80)
    assert "Nothing has moved" in gate(SOUND).output


def test_growth_fails_only_beyond_the_tolerance(gate):
    larger = SOUND.replace("<72>", "<76>")  # 4 B in 204 is 1.96%
    result = gate(larger)
    assert result.exit_code == 1
    assert "WORSE Note bytes 204 208 +1.96%" in words(result)
    assert gate(larger, "--tolerance", 1.9).exit_code == 1
    within = gate(larger, "--tolerance", 2)
    assert (within.exit_code, "moved Note bytes" in words(within)) == (0, True)
    assert gate(SOUND.replace("<72>", "<8>"), "--tolerance", 0).exit_code == 0


def test_a_new_finding_fails_and_a_recorded_one_does_not(gate):
    result = gate(LOSSY, "--tolerance", 1_000)
    assert result.exit_code == 1
    assert "data-lost:Claim new error" in words(result)
    assert gate(LOSSY, "--update-baseline").exit_code == 0
    assert gate(LOSSY).exit_code == 0
    assert "data-lost:Claim gone" in words(gate(SOUND))


def test_a_renamed_key_is_no_regression(gate):
    assert gate(SOUND.replace("Note", "Memo")).exit_code == 0


def test_other_settings_are_pointed_out(gate):
    result = gate(SOUND, "--set", "users=2", "--json")
    assert result.exit_code == 1
    assert "users was the default" in json.loads(result.output)["notes"][0]


def test_every_scenario_can_be_recorded(tmp_path):
    options = {"baseline": tmp_path / "b.json", "variant": "minimal", "members": 2}
    sl.check("group", update_baseline=True, scenario="happy", **options)
    assert sl.check("group", **options).passed
    with pytest.raises(sl.InputError, match="has no scenario"):
        sl.check("group", all_scenarios=True, **options)
    every = sl.check("group", update_baseline=True, **options)
    assert len(every.runs) > 1
    assert every.findings["id"].is_unique
    assert sl.check("group", all_scenarios=True, **options).passed
    assert "were not run" in sl.check("group", scenario="happy", **options).notes[0]


def test_a_pass_covers_every_scenario_unless_one_is_asked_for():
    check = sl.check("invoice", fail_on="error")
    errors = check.findings.query("severity == 'error'")[["id", "scenario"]]
    assert errors.to_numpy().tolist() == [["limit-reached:Instance", "archived"]]
    assert not check.passed
    assert sl.check("invoice", fail_on="error", scenario="released").passed
    assert sl.check(sl.simulate("invoice"), fail_on="error").passed
    assert len(sl.check("invoice").runs) == 1  # its warnings already fail it


def test_a_regression_in_any_scenario_of_the_baseline_fails(tmp_path):
    path = tmp_path / "b.json"
    options = {"baseline": path, "variant": "minimal", "members": 2}
    sl.check("group", update_baseline=True, **options)
    document = json.loads(path.read_text())
    document["scenarios"]["missed-payment"]["totals"]["bytes"] //= 2
    path.write_text(json.dumps(document))
    worse = sl.check("group", **options).moved.query("regression")
    assert worse[["scenario", "measure"]].to_numpy().tolist() == [["missed-payment", "bytes"]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: "", "not valid JSON"),
        (lambda good: good[:99], "not valid JSON"),
        (lambda good: "<<<<<<< HEAD\n" + good, "line 1"),
        (lambda good: "[" * 100_000, "not valid JSON"),
        (lambda good: "[]", "has no format"),
        (lambda good: good.replace('"format": 1', '"format": 2'), "has format 2"),
        (lambda good: good.replace(": 204", ': "204"'), "Note bytes|largest entry"),
        (lambda good: good.replace('"data rent"', '"rent"'), "data rent"),
        (lambda good: '{"format": 1}', "contract"),
    ],
)
def test_a_broken_baseline_names_its_cause(gate, spoil, cause):
    gate.baseline.write_text(spoil(gate.baseline.read_text()))
    result = gate(SOUND)
    assert (result.exit_code, "baseline.json" in result.output) == (2, True)
    assert any(each in result.output for each in cause.split("|"))


def test_a_baseline_saved_on_windows_reads_the_same(gate):
    gate.baseline.write_text(gate.baseline.read_text(), "utf-8-sig", newline="\r\n")
    assert gate(SOUND).exit_code == 0


def test_bad_input_exits_2_and_loses_nothing(gate, cli):
    before = gate.baseline.read_text()
    for result, cause in (
        (gate("keys = ", "--update-baseline"), "not valid TOML"),
        (gate(LOSSY, "--update-baseline", "--tolerance", "nan"), "tolerance"),
        (cli("check", gate.layout, "--update-baseline"), "--baseline"),
        (
            cli("check", gate.layout, "--baseline", gate.layout, "--update-baseline"),
            "not a baseline",
        ),
        (cli("check", gate.layout, "--baseline", "missing.json"), "--update-baseline"),
        (cli("check", "missing.toml"), "missing.toml"),
    ):
        assert (result.exit_code, cause in result.output) == (2, True)
    assert gate.baseline.read_text() == before


def test_a_write_that_fails_halfway_leaves_the_old_baseline(gate, cli, monkeypatch):
    def disk_full(path, content, **_):
        path.write_bytes(content[:10].encode())
        raise OSError(28, os.strerror(28))

    before = gate.baseline.read_text()
    monkeypatch.setattr(Path, "write_text", disk_full)
    result = cli("check", gate.layout, "--baseline", gate.baseline, "--update-baseline")
    assert (result.exit_code, "No space" in result.output) == (2, True)
    assert gate.baseline.read_text() == before
    assert len(list(gate.baseline.parent.iterdir())) == 2


def test_updating_keeps_every_scenario_that_the_baseline_holds(tmp_path):
    path = tmp_path / "baseline.json"
    options = {"baseline": path, "members": 2, "update_baseline": True}
    sl.check("group", all_scenarios=True, **options)
    whole = path.read_text()
    assert len(json.loads(whole)["scenarios"]) == 10
    for text_before in (whole, whole.replace('  "settings"', '<<<<<<< HEAD\n  "settings"')):
        path.write_text(text_before)
        sl.check("group", scenario="quitter", **options)
        assert path.read_text() == whole


@pytest.mark.parametrize(
    "content", ["# A README", '{"protocol_version": 25, "ledger_entries": []}']
)
def test_updating_replaces_only_a_baseline(gate, content):
    gate.baseline.write_text(content)
    assert gate(SOUND, "--update-baseline").exit_code == 2
    assert gate.baseline.read_text() == content
