"""Encoded entries decode with stellar-sdk, and are as long as the simulation says."""

import base64

import pytest
from stellar_sdk import scval, xdr

import splitlab as sl
from splitlab.protocol.sizes import DATA_KEY
from splitlab.stepper.selection import Selection


@pytest.mark.parametrize(
    ("contract", "settings"),
    [
        ("stream", {"streams": 1, "scenario": "rotated", "variant": "as-built", "asset": "XLM"}),
        ("stream", {"streams": 1, "scenario": "administered", "asset": "LONGNAME"}),
        ("group", {"members": 2, "cycles": 2, "auth": "signed"}),
        ("invoice", {"invoices": 1, "recipients": 2}),
    ],
)
def test_every_entry_of_every_step_encodes_to_its_simulated_size(contract, settings):
    steps = sl.step(contract, **settings).steps
    for step in (step for step in steps if step.applied):
        for change in step.changes:
            if change.entry.family.kind == "instance key":
                continue
            key, entry, _ = step.encoded(change.entry)
            assert len(base64.b64decode(entry or "")) == change.access.size, change
            if change.entry.family.kind == "data":
                assert len(base64.b64decode(key)) == DATA_KEY + change.entry.key_size
            if entry:
                assert xdr.LedgerEntry.from_xdr(entry).data.type == xdr.LedgerKey.from_xdr(key).type


def test_an_entry_is_as_it_stood_after_that_call_even_if_untouched():
    steps = sl.step("stream", streams=2, arrival_days=2).steps
    created, withdrawn = (steps[n] for n in Selection(steps, "Stream(0)").calls[:2])

    def stream(step):
        entry = xdr.LedgerEntry.from_xdr(step.encoded("Stream(0)").ledger_entry)
        fields = scval.from_struct(entry.data.contract_data.val)
        return entry.last_modified_ledger_seq.uint32, scval.from_int128(fields["withdrawn_amount"])

    assert steps[2].encoded("Stream(0)").ledger_entry is None
    assert stream(created) == stream(steps[withdrawn.call.index - 1]) == (1_000, 0)
    assert stream(withdrawn) == (1_000 + 30 * 17_280, 100 * 30 * sl.DAY)
    key = xdr.LedgerKey.from_xdr(created.encoded("Stream(0)").ledger_key).contract_data
    assert key.key == scval.to_vec([scval.to_symbol("Stream"), scval.to_uint64(0)])
    assert key.durability == xdr.ContractDataDurability.PERSISTENT


def test_a_key_in_the_instance_gives_the_instance_with_its_keys_in_order():
    env = sl.Env()
    for name in ("b", "c", "a"):
        with env.call("set"):
            env.instance.set(scval.to_symbol(name), scval.to_void())
    with env.call("remove"):
        env.instance.remove(scval.to_symbol("c"))

    def names(at):
        entry = xdr.LedgerEntry.from_xdr(sl.step(env, at).step.encoded("a").ledger_entry)
        storage = entry.data.contract_data.val.instance.storage
        return storage and "".join(scval.from_symbol(pair.key) for pair in storage.sc_map)

    assert [names(at) for at in range(1, 6)] == [None, "b", "bc", "abc", "ab"]


def test_an_expired_temporary_entry_is_gone():
    env = sl.Env()
    with env.call("set"):
        env.temporary.set(scval.to_symbol("a"), scval.to_void())
    for ledgers in (17_279, 1):
        env.advance(ledgers=ledgers)
        with env.call("nothing"):
            pass
    assert [bool(sl.step(env, at).step.encoded("a").ledger_entry) for at in (3, 4)] == [True, False]
