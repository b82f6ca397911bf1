import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.importers.wasm import HEADER, cost_inputs
from splitlab.protocol.upkeep import another_year
from tests.importers.snapshots import EXAMPLE, sdk_entries, write

WASM = EXAMPLE / "loyalty.wasm"
SNAPSHOT = json.loads((EXAMPLE / "snapshot.json").read_text())
[UPLOADED] = [entry for entry, _ in sdk_entries(SNAPSHOT) if entry.data.contract_code]
HOST_30 = UPLOADED.data.contract_code.ext.v1.cost_inputs.to_json_dict()
del HOST_30["ext"]


def module(*sections):
    return HEADER + b"".join(bytes([kind, len(body)]) + body for kind, body in sections)


def function(code):
    return (3, b"\x01\x00"), (10, bytes([1, len(code) + 1, 0]) + code)


def test_counts_and_sizes_are_those_of_the_entry_that_the_host_made():
    wasm = sl.read_wasm(WASM)
    assert wasm.cost_inputs == HOST_30
    assert wasm.entry_bytes == len(UPLOADED.to_xdr_bytes())
    assert wasm.hash == UPLOADED.data.contract_code.hash.hash.hex()


def test_before_protocol_29_less_is_counted():
    host_27 = HOST_30 | {"n_instructions": 919, "n_data_segments": 1, "n_data_segment_bytes": 56}
    assert sl.read_wasm(WASM, network=sl.load_network(protocol_version=28)).cost_inputs == host_27


def test_tables_passive_data_and_bulk_memory():
    wasm = module(
        (4, b"\x01\x70\x01\x85\x01\x85\x01"),
        *function(b"\x41\x0b\xfc\x0a\x00\x00\x11\x00\x00\x42\xff\x7e\x0b"),
        (11, b"\x02\x01\x03abc\x00\x41\x0b\x0b\x02de"),
    )
    counts = cost_inputs(wasm, 30)
    names = ("n_table_entries", "n_instructions", "n_data_segments", "n_data_segment_bytes")
    assert [counts[name] for name in names] == [133, 5, 2, 5]


def test_a_year_of_a_large_contracts_code_costs_201_xlm_not_8():
    mainnet = sl.load_network()
    assert round(another_year(mainnet, 50_032, 1_188_527, code=True) / sl.XLM) == 201
    assert round(another_year(mainnet, 50_032, 49_929, code=True) / sl.XLM, 1) == 8.4


def test_an_old_code_entry_pays_by_its_length(tmp_path):
    document = json.loads(json.dumps(SNAPSHOT))
    for item in document["ledger_entries"]:
        item["entry"]["data"].get("contract_code", {})["ext"] = "v0"
    [code] = [
        e
        for e in sl.inspect(write(tmp_path / "s.json", document)).states[0].entries
        if e.kind == "code"
    ]
    assert (code.size, code.rent_size) == (52 + 3_440, 3_492 + 132_773 + 4_903 * 3_438 // 128)


def test_its_sizes_replace_the_assumed_ones(cli):
    wasm = sl.read_wasm(WASM)
    run = sl.simulate("group", members=2, cycles=1, **wasm.settings)
    assert run.entries.set_index("name").loc["Code", "bytes"] == 3_540
    assert not [line for line in run.assumptions if "Wasm" in line]
    assert f"rent_bytes = {wasm.rent_bytes}" in cli("inspect", WASM).output
    assert json.loads(cli("inspect", WASM, "--json").output)["year_rent"] == wasm.year_rent
    assert sl.inspect(EXAMPLE / "snapshot.json").summary["year_rent"]["code"] == wasm.year_rent


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{}", "not a Wasm module"),
        (WASM.read_bytes()[:2_000], "truncated"),
        (module(function(b"\x0b")[0]), "truncated"),
        (module(*function(b"\x43\0\0\0\0\x0b")), "takes no floats"),
        (module((8, b"\x00")), "no Wasm section of type 8"),
        (HEADER + bytes(10_000_000), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(cli, tmp_path, content, cause):
    (path := tmp_path / "bad.wasm").write_bytes(content)
    result = cli("inspect", path)
    assert (result.exit_code, f"{path}: " in result.output) == (2, True)
    assert cause in result.output


@pytest.mark.parametrize("path", [None, 7, "", "a\0.wasm", "x" * 300 + ".wasm", EXAMPLE])
def test_a_bad_path_is_bad_input(path):
    with pytest.raises(sl.InputError, match=r"a file's path|null|too long|a directory"):
        sl.read_wasm(path)


@given(st.integers(8, 3_437), st.integers(0, 255))
def test_a_damaged_byte_is_counted_or_refused(position, byte):
    damaged = bytearray(WASM.read_bytes())
    damaged[position] = byte
    with suppress(sl.InputError):
        assert cost_inputs(bytes(damaged), 30).keys() == HOST_30.keys()


def test_the_command_reads_wasm_without_loading_the_slow_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "splitlab", "inspect", WASM]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "wasm_bytes = 3438" in done.stdout
    assert "click" in done.stderr
    assert "pandas" not in done.stderr
    assert "stellar_sdk" not in done.stderr
