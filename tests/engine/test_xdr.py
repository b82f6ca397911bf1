"""The engine's own XDR, against stellar-sdk."""

import random

import pytest
from stellar_sdk import xdr as sdk

import splitlab as sl
from splitlab.engine import xdr
from splitlab.layout.scvals import from_scval
from splitlab.layout.values import Tag
from tests.host.scripts import random_scval


def test_values_are_read_and_written_as_stellar_sdk_does():
    rng, decoder = random.Random(1), xdr.Decoder()
    for value in (random_scval(rng) for _ in range(1_000)):
        assert xdr.encode(from_scval(value)) == value.to_xdr_bytes()
        assert decoder.decode(value.to_xdr_bytes()) == from_scval(value)


@pytest.mark.parametrize(
    ("text", "val"),
    [
        ("I128(-5)", (Tag.I128, -5)),
        ("Timepoint(7)", (Tag.TIMEPOINT, 7)),
        ("Symbol(12_a)", (Tag.SYMBOL, "12_a")),
        ("Symbol()", (Tag.SYMBOL, "")),
        ("False", (Tag.BOOL, False)),
        ("Void", (Tag.VOID, None)),
        ("Error(Contract, #3)", (Tag.ERROR, bytes.fromhex("00000000 00000003"))),
        ("Error(WasmVm, MissingValue)", (Tag.ERROR, bytes.fromhex("00000001 00000003"))),
    ],
)
def test_a_small_value_is_read_from_the_hosts_text(text, val):
    assert from_scval(sdk.SCVal.from_xdr_bytes(xdr.from_debug_text(text))) == val


def test_funded_entries_are_bare_and_have_their_keys():
    holder, issuer = xdr.account_id(sl.account("alice")), sl.account("issuer")
    account = sdk.LedgerEntry.from_xdr_bytes(xdr.funded(xdr.ACCOUNT + holder, 7)).data.account
    assert (account.balance.int64, account.thresholds.thresholds) == (7, b"\1\0\0\0")
    for code, size in (("USDC", 116), ("LONGER", 124)):
        key = xdr.TRUSTLINE + holder + xdr.asset(code, issuer)
        line = sdk.LedgerEntry.from_xdr_bytes(entry := xdr.funded(key, 7)).data.trust_line
        assert line.asset == sdk.LedgerKey.from_xdr_bytes(key).trust_line.asset
        assert (line.balance.int64, line.flags.uint32, len(entry)) == (7, 1, size)
