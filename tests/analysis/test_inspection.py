import json
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stellar_sdk import StrKey, scval, xdr

import splitlab as sl
from splitlab.importers import snapshot
from splitlab.importers.xdr_json import read_value
from splitlab.layout.scvals import from_scval
from tests.importers.snapshots import (
    CONTRACT,
    EXAMPLE,
    LEDGER,
    account,
    code_entry,
    data_entry,
    instance_entry,
    key,
    layout,
    ledger,
    sdk_entries,
    shared_executable,
    write,
)

SNAPSHOT = EXAMPLE / "snapshot.json"
OTHER = StrKey.encode_contract(bytes([9]) * 32)
TRUE, ONE = scval.to_bool(True), scval.to_uint32(1)
FLAG = data_entry(key("Flag"), TRUE)
YEAR = 365 * 17_280

SCALARS = st.one_of(
    st.just(scval.to_void()),
    st.booleans().map(scval.to_bool),
    st.integers(0, 2**32 - 1).map(scval.to_uint32),
    st.integers(-(2**63), 2**63 - 1).map(scval.to_int64),
    st.integers(0, 2**64 - 1).map(scval.to_timepoint),
    st.integers(-(2**127), 2**127 - 1).map(scval.to_int128),
    st.integers(0, 2**256 - 1).map(scval.to_uint256),
    st.binary(max_size=9).map(scval.to_bytes),
    st.binary(max_size=9).map(scval.to_string),
    st.text("ab_\\é\n", max_size=9).map(scval.to_string),
    st.text("ab_9", max_size=9).map(scval.to_symbol),
    st.sampled_from([account(1), CONTRACT]).map(scval.to_address),
    st.just(xdr.SCVal.from_json_dict({"error": {"contract": 3}})),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(scval.to_vec)
        | st.dictionaries(st.sampled_from("abc"), inner).map(scval.to_struct)
    ),
    max_leaves=8,
)


@pytest.fixture
def inspect(tmp_path):
    return lambda *entries, **options: sl.inspect(
        write(tmp_path / "ledger.json", ledger(*entries)), **options
    )


@given(VALUES, VALUES, st.sampled_from([CONTRACT, account(2)]))
def test_any_entry_is_read_as_stellar_sdk_reads_it(stored_key, value, owner):
    entries = [
        data_entry(stored_key, value, contract=owner),
        instance_entry([(stored_key, value)]),
    ]
    found = snapshot.state_of(ledger(*((entry, 5) for entry in entries)), "").entries
    assert [entry.size for entry in found] == [len(entry.to_xdr_bytes()) for entry in entries]
    assert (found[0].key, found[0].value) == (from_scval(stored_key), from_scval(value))


def test_unusual_entries_have_their_true_sizes(inspect):
    sponsored = data_entry(ONE, ONE)
    sponsored.ext = xdr.LedgerEntryExt.from_json_dict(
        {"v1": {"sponsoring_id": account(1), "ext": "v0"}}
    )
    shared = {"external_ref": {"executable_owner": OTHER, "tag": "v1"}}
    entries = [
        sponsored,
        instance_entry(None),
        instance_entry([]),
        instance_entry(None, shared),
        instance_entry([], "stellar_asset", OTHER),
        data_entry(xdr.SCVal.from_json_dict({"executable_tag": "v1"}), ONE),
    ]
    found = inspect(*((entry, 5_000) for entry in entries))
    assert found.entries["bytes"].tolist() == [len(entry.to_xdr_bytes()) for entry in entries]


def test_a_snapshot_of_the_real_host_has_stellar_sdks_sizes():
    parsed = sdk_entries(json.loads(SNAPSHOT.read_text()))
    expected = [(len(entry.to_xdr_bytes()), live_until) for entry, live_until in parsed]
    assert list(sl.inspect(SNAPSHOT).entries[["bytes", "live_until"]].itertuples(False)) == expected


def test_the_snapshot_of_an_sdk_test_leaves_out_placeholder_code_and_accounts(tmp_path):
    """Its ledger is nested beside `auth` and `events`, and a native contract has empty code."""
    wasm_hash = sha256(b"").hexdigest()
    entries = [instance_entry([(key("Admin"), ONE)], {"wasm": wasm_hash}), code_entry(b"")]
    pairs = [[{}, [entry.to_json_dict(), 4_095]] for entry in entries]
    classic = {"last_modified_ledger_seq": 0, "data": {"account": {}}, "ext": "v0"}
    nested = ledger() | {"ledger_entries": [*pairs, [{}, [classic, None]]]}
    document = {"generators": {}, "auth": [], "ledger": nested, "events": []}
    found = sl.inspect(write(tmp_path / "test.1.json", document))
    assert found.entries["bytes"].tolist() == [len(entry.to_xdr_bytes()) for entry in entries]
    assert list(found.summary["year_rent"]) == ["data"]
    assert "Some code is missing or a placeholder" in found.headline
    assert "Left out: 1 classic entry, free of rent." in found.assumptions


def test_a_shared_executable_is_followed_to_its_code(inspect):
    wasm = (EXAMPLE / "loyalty.wasm").read_bytes()
    instance, reference = shared_executable(OTHER, sha256(wasm).digest())
    unrelated = data_entry(key("Flag"), TRUE, contract=OTHER)
    entries = [(entry, 5_000) for entry in (instance, reference, code_entry(wasm), unrelated)]
    found = inspect(*entries, contract=CONTRACT)
    assert found.entries["name"].tolist() == ["Instance", "ExecutableTag", "Code"]
    assert "code is missing" not in found.headline
    assert "code is missing" in inspect(entries[0], entries[2]).headline


def test_the_oldest_format_gives_the_same_entries(tmp_path):
    new = ledger((data_entry(key("Debt", scval.to_int128(-5)), scval.to_uint64(7)), 5_000))
    text = json.dumps(new["ledger_entries"][0]["entry"])
    old = text.replace('"-5"', f'{{"hi": -1, "lo": {2**64 - 5}}}').replace('"7"', "7")
    document = {"ledger": new | {"ledger_entries": [[{}, [json.loads(old), 5_000]]]}}
    [row] = sl.inspect(write(tmp_path / "old.json", document)).entries.itertuples()
    assert (row.key, row.bytes, row.live_until) == ("Debt(-5)", 56 + 44 + 12, 5_000)
    parts = {"hi_hi": 1, "hi_lo": 2, "lo_hi": 3, "lo_lo": 4}
    assert read_value({"u256": parts})[1] == 2**192 + 2 * 2**128 + 3 * 2**64 + 4


def test_the_largest_live_until_means_unknown_not_safe(inspect, cli, tmp_path):
    found = inspect((FLAG, 4_294_967_295))
    assert found.entries["status"].tolist() == ["unknown"]
    assert found.calendar.empty
    assert "TTL unknown, which does not mean safe: 1 Flag" in repr(found)
    [row] = json.loads(cli("inspect", tmp_path / "ledger.json", "--json").output)["entries"]
    assert (row["live_until"], row["name"], row["kind"]) == (None, "Flag", "data")


def test_an_entry_is_live_through_its_last_ledger(inspect):
    passing = data_entry(key("Flag"), TRUE, "temporary")
    found = inspect((FLAG, LEDGER), (FLAG, LEDGER - 1), (FLAG, 0), (passing, LEDGER - 1))
    assert found.entries["status"].tolist() == ["live", "archived", "archived", "gone"]
    assert "Restore first; extending does nothing" in repr(found)
    assert found.summary["entries"] == 3


@pytest.mark.parametrize("tier", ["persistent", "temporary"])
def test_another_year_costs_what_the_ledger_charges(inspect, tier):
    env = sl.Env("mainnet")
    storage = getattr(env, tier)
    with env.call("set"):
        storage.set(key("Flag"), TRUE)
    entry, paid = storage.entry(key("Flag")), 0
    goal = entry.live_until + YEAR
    while entry.live_until < goal:
        env.advance(ledgers=entry.live_until - env.ledger)
        paid += env.extend_footprint_ttl([entry], extend_to=min(goal - env.ledger, 3_110_399)).fee
    found = inspect((data_entry(key("Flag"), TRUE, tier), 5_000))
    assert found.entries["year_rent"].tolist() == [paid]


def test_an_archived_entry_is_priced_with_its_restoration(inspect):
    env = sl.Env("mainnet")
    with env.call("set"):
        env.persistent.set(key("Flag"), TRUE)
    env.advance(days=200)
    entry, goal = env.persistent.entry(key("Flag")), env.ledger + YEAR - 1
    paid = env.restore_footprint([entry]).fee
    while entry.live_until < goal:
        env.advance(ledgers=entry.live_until - env.ledger)
        paid += env.extend_footprint_ttl([entry], extend_to=min(goal - env.ledger, 3_110_399)).fee
    assert inspect((FLAG, 0)).entries["year_rent"].tolist() == [paid]


def test_the_example_by_family_instance_key_and_day():
    found = sl.inspect(SNAPSHOT)
    families = found.families.set_index("name")
    assert families.loc["Card", ["count", "bytes", "headroom"]].tolist() == [12, 2_448, 65_332]
    members = found.instance_keys.set_index("name").loc["Members"]
    assert (members["items"], members["room_for"]) == (12, (65_536 - 744) // 44)
    first = found.calendar.iloc[0]
    assert first[["day", "date", "name", "outcome"]].tolist() == [
        2,
        "2026-02-20",
        "Claimed",
        "gone",
    ]


def test_tokens_and_nonces_stand_apart_and_one_contract_can_be_chosen(inspect):
    nonce = xdr.SCVal.from_json_dict({"ledger_key_nonce": {"nonce": "5"}})
    entries = [
        (data_entry(key("Balance", ONE), ONE, contract=OTHER), 5_000),
        (instance_entry([], "stellar_asset", OTHER), 5_000),
        (data_entry(nonce, scval.to_void(), "temporary", account(1)), 5_000),
        (FLAG, 5_000),
    ]
    found = inspect(*entries)
    assert found.entries["name"].tolist() == [
        "Token.Balance",
        "Token.Instance",
        "Auth.Nonce",
        "Flag",
    ]
    assert found.summary["entries"] == 1
    assert inspect(*entries, contract=CONTRACT).entries["name"].tolist() == ["Flag"]
    with pytest.raises(sl.InputError, match=f"did you mean '{CONTRACT}'"):
        inspect(*entries, contract=CONTRACT[:-1])


def test_a_layout_is_compared_with_the_contract_that_fits_it(inspect):
    described = layout("""
        ttl.persistent = { threshold = 100_000, extend_to = 200_000 }
        types.Card = { points = "u32" }
        [keys]
        "My.Card" = { key = "DataKey::Card(u32)", type = "Card", tier = "persistent" }
        Fee = { type = "u64", tier = "instance" }
        Flag = { type = "bool", tier = "temporary" }
        Unused = { type = "bool", tier = "instance" }
    """)
    card = scval.to_struct({"points": ONE})
    entries = [
        (data_entry(key("Card", ONE), card), LEDGER + 100_000),
        (instance_entry([(key("Fee"), scval.to_uint64(1))]), 5_000),
        (data_entry(key("Stranger"), ONE, contract=OTHER), 5_000),
    ]
    sound = inspect(*entries, layout=described)
    assert sound.disagreements.empty
    assert sound.entries["name"][0] == "My.Card"
    assert any("Nothing is stored for Flag, Unused" in line for line in sound.assumptions)

    wider = scval.to_struct({"points": ONE, "tier": ONE})
    faulty = inspect(
        (data_entry(key("Card", ONE), wider), LEDGER + 99_999),
        (data_entry(key("Card", scval.to_uint64(1)), card), 5_000),
        (instance_entry([(key("Fee"), ONE)]), 5_000),
        (FLAG, 5_000),
        layout=described,
    )
    assert list(faulty.disagreements[["name", "problem"]].itertuples(False)) == [
        ("Card", "unknown key"),
        ("Fee", "wrong type"),
        ("Flag", "wrong tier"),
        ("My.Card", "not extended"),
        ("My.Card", "other fields"),
    ]


def test_a_folders_files_are_never_added_up(tmp_path):
    (tmp_path / "my tests é").mkdir()
    write(tmp_path / "a.json", ledger((FLAG, 5_000)))
    write(tmp_path / "my tests é" / "b.JSON", ledger((FLAG, 9_000), (data_entry(ONE, ONE), 9_000)))
    write(tmp_path / "package.json", {"name": "web"})
    found = sl.inspect(tmp_path)
    assert found.entries["file"].tolist() == ["a.json", *["my tests é/b.JSON"] * 2]
    assert found.families["count"].tolist() == [1, 1]
    assert (found.summary["entries"], found.skipped) == (2, ["package.json"])


def test_an_empty_snapshot_has_no_rows_to_print_or_draw(inspect, cli, tmp_path):
    assert inspect(layout="group").figure["layout"]["yaxis"]["ticktext"] == []
    assert "0 entries" in cli("inspect", tmp_path / "ledger.json").output


def test_stored_text_stays_text(inspect, cli, tmp_path):
    markup = xdr.SCVal.from_json_dict({"symbol": "<b>\\x1b[2J"})
    found = inspect((data_entry(markup, ONE), 5_000), layout="group")
    found.to_html(page := tmp_path / "page.html")
    assert "&lt;b&gt;\\x1b[2J" in page.read_text()
    assert "<b>\\x1b" not in page.read_text() + "".join(found.figure["layout"]["yaxis"]["ticktext"])
    assert "<b>\\x1b[2J" in cli("inspect", tmp_path / "ledger.json").output


def test_the_answer_fits_a_terminal_and_json_has_every_row(inspect, cli, tmp_path):
    names = [f"AFamilyWithARatherLongName{number}" for number in range(60)]
    entries = [(data_entry(key(name), ONE), 9_000 * n) for n, name in enumerate(names)]
    inspect(*entries, (instance_entry([(key(n), ONE) for n in names], contract=OTHER), 5_000))
    for arguments in ([SNAPSHOT], [tmp_path], [tmp_path, "--layout", "group"]):
        lines = cli("inspect", *arguments).output.splitlines()
        assert (max(map(len, lines)) <= 100, len(lines) <= 44) == (True, True)
    printed = json.loads(cli("inspect", tmp_path, "--json").output)
    assert (len(printed["families"]), printed["summary"]["entries"]) == (61, 61)
    assert printed.keys() == {
        *("network", "summary", "assumptions", "entries", "families", "instance_keys"),
        *("calendar", "disagreements", "absent"),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": None}, "path, not None"),
        ({"path": ""}, "path, not ''"),
        ({"path": "a\0b"}, "null"),
        ({"path": "x" * 300}, "too long"),
        ({"path": EXAMPLE / "loyalty.wasm"}, "use sl.read_wasm"),
        ({"layout": 7}, "not 7"),
        ({"layout": "group", "variant": ["full"]}, "variant"),
        ({"network": None}, "None"),
        ({"contract": 7}, "unknown contract '7'"),
        ({"variant": "minimal"}, "needs a layout"),
    ],
)
def test_a_bad_argument_gets_one_message(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.inspect(**{"path": SNAPSHOT} | arguments)


def test_a_file_saved_on_windows_gives_the_same_result(tmp_path):
    path = tmp_path / "snapshot.json"
    path.write_bytes(b"\xef\xbb\xbf" + SNAPSHOT.read_bytes().replace(b"\n", b"\r\n"))
    assert sl.inspect(path).entries.equals(sl.inspect(SNAPSHOT).entries)


def nested(levels):
    value = '{"vec": [' * levels + "]}" * levels
    return json.dumps(ledger((FLAG, 5))).replace('{"bool": true}', value)


BAD_FILES = {
    "is empty": "",
    "may be truncated": SNAPSHOT.read_text()[:5_000],
    "line 2: an unresolved merge conflict": '{\n<<<<<<< HEAD\n"a": 1\n=======\n>>>>>>> x\n}',
    "not a JSON snapshot": "format = 1",
    "no list of ledger_entries": "[1]",
    "header is malformed: 'sequence_number'": '{"ledger_entries": []}',
    "ledger_entries[0] is malformed: 'u8'": json.dumps(ledger((FLAG, 5))).replace("bool", "u8"),
    "'soon' is not a u32": json.dumps(ledger((FLAG, "soon"))),
    "does not have the form": json.dumps(ledger((FLAG, 5))).replace('{"bool": true}', "7"),
    "'CAAA' is not a Stellar address": json.dumps(ledger((FLAG, 5))).replace(CONTRACT, "CAAA"),
    "nested deeper than 100": nested(101),
    "nested too deeply": nested(200_000),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(cli, tmp_path, cause):
    (path := tmp_path / "bad.json").write_text(BAD_FILES[cause])
    result = cli("inspect", path)
    assert result.exit_code == 2
    assert str(path) in result.output
    assert cause in result.output


def test_too_much_input_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1_000)
    for path in (SNAPSHOT, EXAMPLE):
        with pytest.raises(sl.InputError, match="limit of 1,000 bytes"):
            sl.inspect(path)
    with pytest.raises(sl.InputError, match="holds no snapshot"):
        sl.inspect(tmp_path)


def test_the_headline_warns_of_ttls_set_under_other_settings():
    warning = "TTLs were not set under"
    assert warning not in repr(sl.inspect(SNAPSHOT))
    assert warning in repr(sl.inspect(SNAPSHOT, network="testnet"))
