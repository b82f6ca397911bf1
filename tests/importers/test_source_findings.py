"""What `check` finds in Rust source, from the faulty and fixed contracts in tests/inputs."""

import json
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import splitlab as sl
from splitlab.cli import main
from splitlab.layout.design import load_design

INPUTS = Path(__file__).parents[1] / "inputs"
RELEASED = INPUTS.parent / "released"
FAULTS = {
    "write-and-read-in-different-tiers": ("error", "wrong-tier:Ceiling", 26),
    "extend-in-wrong-tier": ("error", "extension-traps:Tally", 23),
    "extend-before-set": ("error", "extension-traps:Score", 22),
    "one-key-two-types": ("error", "key-collision:Purse", 38),
    "two-enums-one-variant": ("error", "key-collision:Keeper", 25),
    "unbounded-vec": ("warning", "unbounded-growth:Meals", 31),
    "list-with-cap": ("warning", "unbounded-growth:Waiting", 23),
    "loop-over-entries": ("warning", "unbounded-loop:Seats", 31),
    "ttl-in-seconds": ("warning", "ttl-too-long:Instance", 20),
    "busy-balances-idle-instance": ("warning", "never-extended:Instance", 20),
    "entry-left-behind": ("info", "left-behind:Bid", 37),
    "family-in-instance": ("warning", "unbounded-growth:Greeted", 22),
    "key-never-extended": ("warning", "never-extended:Pass", 21),
}


def faulty(name):
    return INPUTS / "source" / name / "faulty.rs"


def shown(subject, **settings):
    """All but the information that comes from the guessed workload."""
    findings = sl.check(subject, **settings).findings
    return findings.query("severity != 'info' or basis == 'known'")


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_finding_with_its_line_and_its_fix_has_none(name):
    severity, id, line = FAULTS[name]
    found = shown(faulty(name))[["severity", "id", "place"]].to_numpy().tolist()
    assert found == [[severity, id, f"faulty.rs:{line}"]]
    assert shown(faulty(name).with_name("fixed.rs")).empty


@pytest.mark.parametrize(
    ("name", "words"),
    [
        # 65,536 B less the entry's 56, a key of 12 + 16 + 8 and a Vec's 12. A Meal is a Map of
        # 12, two names of 16, an account of 44 and an i128 of 20.
        ("unbounded-vec", f"At 108 B each, {(65_536 - 56 - 36 - 12) // 108} fill the entry"),
        # The instance's own 108 B; a key of 12 + 16 + 44 and a bool of 8.
        ("family-in-instance", f"At 80 B each, {(65_536 - 108) // 80} fill the instance"),
        ("loop-over-entries", "the limit of 200 entries written allows at most 200"),
        ("ttl-in-seconds", "10.1 times the maximum of 3,110,399"),
    ],
)
def test_a_finding_gives_the_count_at_which_a_limit_binds(name, words):
    assert words in shown(faulty(name))["evidence"].item()


def test_the_count_that_fills_an_entry_is_where_a_run_first_fails():
    fits = 1_487
    assert f"{fits:,} fill" in shown(faulty("list-with-cap"))["evidence"].item()
    calls = sl.simulate(faulty("list-with-cap"), users=fits + 1, days=1).calls
    assert calls.query("name == 'join'")["error"].isna().tolist() == [True] * fits + [False]


def test_a_capped_list_is_not_the_one_that_grows():
    assert shown(INPUTS / "capped.rs").query("rule == 'unbounded-growth'")["key"].item() == "Notes"


def test_a_guessed_schedule_or_need_makes_no_error_or_warning():
    noise = shown(INPUTS / "noise.rs")[["severity", "id"]].to_numpy().tolist()
    assert noise == [["info", "never-extended:Instance"]]  # which is so: it extends only Bal
    assert "Heir" not in shown(INPUTS / "offer.rs")["key"].tolist()
    assert "error" not in shown(INPUTS / "offer.rs")["severity"].tolist()


def test_information_that_the_source_shows_is_printed_with_its_evidence():
    printed = CliRunner().invoke(main, ["check", str(INPUTS.parents[1] / "notebooks/example")])
    text = " ".join(printed.output.split())
    assert "guard-expires:Claimed at src/storage.rs:" in text
    assert "extended to only 518,400 ledgers" in text
    assert printed.output.splitlines().index("") <= 4  # the findings come soon


def test_a_call_that_writes_a_family_twice_writes_two_entries():
    calls = sl.simulate(INPUTS / "slots.rs").layout.file.workload["calls"]
    assert calls["send"]["writes"] == ["Bal(users)", "Bal(other users)"]


def test_the_sdks_own_types_and_calls():
    run = sl.simulate(INPUTS / "sdk_types.rs")
    keys, instance = run.layout.keys, run.layout.policies["instance"]
    assert (instance.threshold, instance.extend_to, instance.calls) == (100_000, 500_000, ("b",))
    assert keys["Pt"].type.name == "(BytesN<96>, BytesN<64>, U256)"
    empty, error = keys["U"].type, keys["E"].type
    assert (empty.encode(empty.default)[0].name, empty.size(empty.default)) == ("MAP", 12)
    assert error.size(error.default) == 12
    assert run.findings.set_index("id").loc["key-traps:M", "place"] == "sdk_types.rs:13"
    assert any("sdk_types.rs:15" in each and "executable_refs" in each for each in run.assumptions)
    assert not run.layout.file.unread


def test_findings_survive_an_import_and_say_when_their_key_was_edited(tmp_path):
    layout = sl.import_source(faulty("unbounded-vec"), tmp_path).layout
    before = shown(layout)
    assert before.equals(shown(faulty("unbounded-vec")))
    layout.write_text(layout.read_text().replace("days = 365", "days = 30"))
    assert shown(layout)["evidence"].item() == before["evidence"].item()
    layout.write_text(layout.read_text().replace("Vec<Meal>", "Meal").replace("appends", "writes"))
    assert "Meals has been changed in the layout since" in shown(layout)["evidence"].item()
    assert not sl.check(layout).passed


def test_a_ttl_is_held_against_the_network_in_use():
    found = shown(faulty("ttl-in-seconds"), network="sdk-test")
    assert "5.0 times the maximum of 6,311,999" in found["evidence"].item()


def with_comment(tmp_path, line, comment, *, above):
    lines = faulty("list-with-cap").read_text().splitlines()
    lines[line - 1] = (
        f"{comment}\n// and so on\n{lines[line - 1]}" if above else lines[line - 1] + comment
    )
    (tmp_path / "waived.rs").write_text("\n" + "\n".join(lines))
    return tmp_path / "waived.rs"


@pytest.mark.parametrize(
    ("line", "target", "above"),
    [
        (23, "unbounded-growth", True),
        (23, "unbounded-growth", False),
        (2, "unbounded-growth:Waiting", True),
    ],
)
def test_a_comment_waives_a_finding_with_its_reason(tmp_path, line, target, above):
    comment = f"// splitlab: allow({target}) The hall seats 40."
    check = sl.check(with_comment(tmp_path, line, comment, above=above))
    assert check.passed
    assert check.waived[["id", "reason"]].to_numpy().tolist() == [
        ["unbounded-growth:Waiting", "The hall seats 40."]
    ]


def test_one_comment_waives_several_rules_and_may_name_another_contracts_key(tmp_path):
    ids = "never-extended, never-extended:Pass, unbounded-growth:Elsewhere"
    source = faulty("key-never-extended").read_text()
    (tmp_path / "c.rs").write_text(f"{source}// splitlab: allow({ids}) A bot extends it.\n")
    checked = sl.check(tmp_path / "c.rs")
    assert checked.waived["id"].tolist() == ["never-extended:Pass"]
    assert "allow(unbounded-growth:Elsewhere) waives nothing" in repr(checked)


def test_a_baseline_that_holds_a_fault_is_no_all_clear(tmp_path):
    sl.check(faulty("unbounded-vec"), baseline=tmp_path / "b.json", update_baseline=True)
    again = sl.check(faulty("unbounded-vec"), baseline=tmp_path / "b.json")
    assert again.verdict.startswith("No worse")


@pytest.mark.parametrize(
    "call", ["shelf::GUESTS.add(&e, 1);", "shelf::Guests { env: e.clone() }.add(1);"]
)
def test_another_crates_value_that_gets_the_env_stops_a_verdict_but_hides_no_finding(
    tmp_path, call
):
    more = f"#[contractimpl] impl Other {{ pub fn other(e: Env) {{ {call} }} }}"
    (tmp_path / "c.rs").write_text(faulty("unbounded-vec").read_text() + more)
    with pytest.raises(sl.InputError, match=r"(?s)no verdict.*c.rs:31: unbounded-growth:Meals"):
        sl.check(tmp_path / "c.rs")


def test_a_waiver_elsewhere_or_without_a_reason_waives_nothing(tmp_path):
    astray = sl.check(
        with_comment(tmp_path, 19, "// splitlab: allow(unbounded-growth) No.", above=True)
    )
    assert not astray.passed
    assert any(
        "waived.rs:20: allow(unbounded-growth) waives nothing" in a for a in astray.assumptions
    )
    with pytest.raises(sl.InputError, match=r"waived.rs:24: give a reason"):
        sl.check(with_comment(tmp_path, 23, "// splitlab: allow(unbounded-growth)", above=False))


def test_a_layout_from_the_first_release_opens_whole_and_as_a_guess():
    path = RELEASED / "imported.toml"
    written, layout = tomllib.loads(path.read_text()), load_design(path).layout()
    assert {name: key.tier for name, key in layout.keys.items()} == {
        name: table["tier"] for name, table in written["keys"].items()
    }
    assert layout.keys["Heir"].guessed == ("needed", "role")
    assert layout.file.workload["calls"]["__constructor"].pop("initialiser")
    assert layout.file.workload == written["workload"] | {"guessed": True}
    assert set(sl.check(path).findings["severity"]) == {"info"}


def test_the_gaps_in_a_layout_from_the_first_release_stop_a_verdict():
    with pytest.raises(sl.InputError, match=r"macro_old.rs:4: the source of store::has_done"):
        sl.check(RELEASED / "imported-unread.toml")


def test_a_mark_that_was_deleted_from_such_a_layout_counts_as_stated(tmp_path):
    lines = (RELEASED / "imported.toml").read_text().splitlines()
    (tmp_path / "own.toml").write_text("\n".join(x for x in lines if "is a guess" not in x))
    run = sl.simulate(tmp_path / "own.toml")
    assert not run.guesses.schedule
    guessed = {name: key.guessed for name, key in run.layout.keys.items() if key.guessed}
    assert guessed == {"Heir": ("needed",)}  # its own mark is still there


def test_the_codes_rent_is_not_a_second_finding_for_the_same_cause():
    for name in ("ttl-in-seconds", "busy-balances-idle-instance"):
        assert "one-payer:Code" not in sl.check(faulty(name)).findings["id"].tolist()


def test_keys_that_nothing_extends_are_told_once():
    check = sl.check(INPUTS / "capped.rs")
    told = [paragraph for paragraph in check.details if "Nothing extends" in paragraph]
    assert len(told) == 1
    assert told[0].endswith("The same holds for Notes at capped.rs:19.")


@pytest.mark.parametrize(
    ("old", "new", "regressions"),
    [
        (
            "impl Mini {",
            "impl Mini { pub fn keep(e: Env) { e.storage().instance().extend_ttl(9, 3_000_000) }",
            [],
        ),
        ("pub price: i128,", "pub price: i128, pub tip: i128,", ["Meal (persistent) bytes each"]),
        ("store.extend_ttl(&Key::Served(table), LOW, HIGH);", "", ["never-extended:Served"]),
    ],
)
def test_a_baseline_on_source_compares_what_the_source_says(tmp_path, old, new, regressions):
    source, baseline = tmp_path / "meals.rs", tmp_path / "baseline.json"
    text = faulty("unbounded-vec").with_name("fixed.rs").read_text()
    source.write_text(text)
    sl.check(source, baseline=baseline, update_baseline=True)
    assert old in text
    source.write_text(text.replace(old, new))
    check = sl.check(source, baseline=baseline)
    assert check.moved["measure"].tolist() == regressions
    assert check.passed == (not regressions)


def test_sarif_points_at_the_line_from_the_working_folder(tmp_path, monkeypatch):
    crate = tmp_path / "my contracts" / "src"
    crate.mkdir(parents=True)
    (crate / "lib.rs").write_text(faulty("extend-before-set").read_text())
    monkeypatch.chdir(tmp_path)
    for _ in range(2):  # its own earlier file is replaced
        done = CliRunner().invoke(main, ["check", "my contracts/src", "--sarif", "found.sarif"])
        assert done.exit_code == 1
    (run,) = json.loads(Path("found.sarif").read_text())["runs"]
    (result,) = run["results"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert (result["ruleId"], result["level"]) == ("extension-traps", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20contracts/src/lib.rs"},
        "region": {"startLine": 22},
    }


def test_sarif_from_a_layout_points_at_the_layout_and_replaces_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = sl.check(sl.import_source(faulty("extend-before-set"), "out").layout)
    check.to_sarif("found.sarif")
    (result,) = json.loads(Path("found.sarif").read_text())["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "out/faulty.toml"
    )
    assert "Imported from faulty.rs:22" in result["message"]["text"]
    with pytest.raises(sl.InputError, match="is not a SARIF file from splitlab"):
        check.to_sarif("out/faulty.toml")
