"""Network settings and the integer rules. tests/host holds them against the real host."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitlab.errors import InputError, Trap
from splitlab.protocol import fees, sizes, ttl
from splitlab.protocol.arithmetic import U32_MAX
from splitlab.protocol.network import SETTINGS, load_network

MAINNET = load_network()
REFERENCE = Path(__file__).parents[3] / "shared"
LEDGER = 63_560_749


def reference(name):
    if not (REFERENCE / name).exists():
        pytest.skip(f"no {name} beside the project")
    return json.loads((REFERENCE / name).read_text())


def prices(case):
    return SimpleNamespace(protocol_version=28, **case["config"])


def test_every_reference_fee_vector():
    vectors = reference("vectors/fees.json")
    for case in vectors["compute_rent_fee"]:
        changes = map(fees.RentChange._make, case["changes"])
        assert fees.compute_rent_fee(prices(case), case["current_ledger"], changes) == case["fee"]
    for case in vectors["compute_transaction_resource_fee"]:
        fee = fees.compute_transaction_resource_fee(
            prices(case), fees.Resources(**case["resources"])
        )
        assert fee == (case["non_refundable"], case["refundable"])
    for case in vectors["compute_rent_write_fee_per_1kb"]:
        curve = case["config"] | {"state_size_bytes": case["state_size_bytes"]}
        assert fees.compute_rent_write_fee_per_1kb(**curve) == case["fee_per_rent_1kb"]


@pytest.mark.parametrize(
    ("name", "section"),
    [("mainnet", "mainnet"), ("testnet", "testnet"), ("sdk-test", "sdk_test_env")],
)
def test_built_in_networks_hold_the_reference_settings(name, section):
    listed = reference("networks.json")[section]
    expected = {setting: listed[setting]["value"] for setting in SETTINGS if setting in listed}
    assert {setting: getattr(load_network(name), setting) for setting in expected} == expected


@pytest.mark.parametrize(
    ("state", "rate"),
    [
        (0, 1_000),
        (2_000_000_000, 1_000),
        (2_000_000_001, 1_001),
        (2_500_000_000, 5_500),
        (3_000_000_000, 10_000),
        (3_003_000_000, 145_000),
    ],
)
def test_the_rent_rate_follows_the_size_of_the_state(state, rate):
    assert load_network(state_size_bytes=state).fee_per_rent_1kb == rate


def test_a_given_rate_wins_over_the_curve_until_the_curve_changes():
    fixed = load_network(fee_per_rent_1kb=7_000, state_size_bytes=2_500_000_000)
    assert fixed.but(fee_per_write_entry=1).fee_per_rent_1kb == 7_000
    assert fixed.but(state_size_bytes=3_000_000_000).fee_per_rent_1kb == 10_000


def test_code_rent_rounds_up_from_protocol_26():
    change = fees.RentChange(True, True, 1_000, 1_000, LEDGER, LEDGER + 1_244)  # 1,000 before / 3
    rents = [fees.entry_rent(MAINNET.but(protocol_version=v), LEDGER, change) for v in (25, 26)]
    assert rents == [333, 334]


def test_an_extension_past_u32_traps_up_to_protocol_28():
    ttl.check_extension(MAINNET.but(protocol_version=29), LEDGER, False, 0, U32_MAX)
    before = MAINNET.but(protocol_version=28)
    ttl.check_extension(before, LEDGER, False, 0, U32_MAX - LEDGER)
    with pytest.raises(Trap, match="overflows"):
        ttl.check_extension(before, LEDGER, False, 0, U32_MAX - LEDGER + 1)


@given(st.integers(0, 50), st.integers(1, 50))
def test_the_safe_gap_is_the_longest_that_never_lets_an_entry_expire(threshold, extra):
    network = MAINNET.but(min_temporary_ttl=1, min_persistent_ttl=1, max_entry_ttl=60)
    extend_to = threshold + extra
    left_after_a_call = [
        ttl.extended(network, 0, left, extend_to) if ttl.is_due(0, left, threshold) else left
        for left in range(60)
    ]
    assert ttl.safe_gap(network, threshold, extend_to) == min(left_after_a_call)


SIZES, TTLS = st.integers(0, 65_536), st.integers(-2, 3_110_399)


@given(st.booleans(), st.booleans(), st.lists(st.tuples(SIZES, SIZES, TTLS, TTLS), min_size=1))
def test_rent_on_arrays_equals_rent_on_integers(is_persistent, is_code, rows):
    rows = [(old, new, old and LEDGER + was, LEDGER + now) for old, new, was, now in rows]
    columns = fees.RentChange(is_persistent, is_code, *np.array(rows).T)
    changes = (fees.RentChange(is_persistent, is_code, *row) for row in rows)
    expected = [fees.entry_rent(MAINNET, LEDGER, change) for change in changes]
    assert fees.entry_rent(MAINNET, LEDGER, columns, np).tolist() == expected


@given(st.integers(104, 10**6))
def test_the_largest_wasm_just_fits_in_a_code_entry(limit):
    largest = sizes.largest_wasm(limit)
    assert sizes.code_entry(largest) <= limit < sizes.code_entry(largest + 1)


def test_time_follows_the_close_time():
    assert (MAINNET.ledgers(86_400), MAINNET.ledgers(6), MAINNET.days(17_280)) == (17_280, 2, 1)
    assert MAINNET.but(ledger_target_close_time_milliseconds=4_000).days(518_400) == 24


def test_an_override_is_named_and_leaves_the_built_in_alone():
    assert str(load_network("MainNet", max_entry_ttl=4_000_000)) == (
        "mainnet (settings of 2026-11-25, max_entry_ttl=4,000,000)"
    )
    assert load_network().max_entry_ttl == 3_110_400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"network": "mainet"}, "did you mean 'mainnet'"),
        ({"max_entry_tll": 5}, "did you mean 'max_entry_ttl'"),
        ({"max_entry_ttl": 5}, "a minimum TTL is above max_entry_ttl"),
        ({"fee_per_write_entry": -1}, "fee_per_write_entry"),
        ({"fee_per_write_entry": 1.5}, "fee_per_write_entry"),
        ({"protocol_version": 22}, "protocol_version"),
        ({"network": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        load_network(**arguments)


FILE = """format = 1
name = "busy"
as_of = 2027-01-01
base = "mainnet"
[settings]
state_size_bytes = 2_500_000_000
fee_per_write_entry = { value = 2_500, source = "vote" }
[sources.vote]
ref = "A proposal, café"
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_network_file_changes_its_base(tmp_path, encoding, newline):
    path = tmp_path / "my network.TOML"
    path.write_text(FILE, encoding=encoding, newline=newline)
    network = load_network(path)
    assert (network.fee_per_rent_1kb, network.fee_per_write_entry) == (5_500, 2_500)
    assert network.max_entry_ttl == MAINNET.max_entry_ttl
    assert network.sources["fee_per_write_entry"].ref == "A proposal, café"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('base = "mainnet"', "", "required"),
        ('base = "mainnet"', 'base = "mainet"', "did you mean 'mainnet'"),
        ('source = "vote"', 'source = "vot"', "did you mean 'vote'"),
        ("state_size_bytes", "state_size", "did you mean 'state_size_bytes'"),
        ("format = 1", "format = 2", "format"),
        ("[settings]", "[settings", "line 5"),
    ],
)
def test_a_bad_network_file_is_named_with_its_fault(tmp_path, old, new, message):
    path = tmp_path / "bad.toml"
    path.write_text(FILE.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=rf"bad\.toml.*{message}"):
        load_network(path)
