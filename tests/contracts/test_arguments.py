"""Calls made by hand: what Rust's types would refuse is bad input, in every built-in model."""

import inspect

import pytest

import splitlab as sl
from splitlab.contracts.stream import Terms

ADMIN, ALICE, BOB = map(sl.account, ("admin", "alice", "bob"))
SAMPLES = {sl.Address: BOB, int: 1, bool: True, str: "text", bytes: bytes(32)}


def stream():
    contract = sl.deploy("stream")
    contract.init(ADMIN)
    contract.approve(ALICE, 15_000_000)
    return contract, (contract.now, contract.now, contract.now + 1_000)


def test_a_recipient_given_as_text_is_refused_and_leaves_no_call():
    contract, times = stream()
    with pytest.raises(sl.InputError, match=r"create_stream: recipient.*'bob'"):
        contract.create_stream(ALICE, "bob", 1_000, 1, *times)
    with pytest.raises(sl.InputError, match=r"create_streams: batch.*'bob'"):
        contract.create_streams(ALICE, [Terms("bob", 1_000, 1, *times)])
    assert sl.record(contract).calls["name"].iloc[-1] == "approve"


def test_a_deposit_of_1_5e7_is_fifteen_million():
    contract, times = stream()
    id = contract.create_stream(ALICE, BOB, 1.5e7, 10, *times).result
    assert repr(contract.get_stream_state(BOB, id).result["deposit_amount"]) == "15000000"


@pytest.mark.parametrize(
    ("name", "variant"),
    [("group", "full"), ("group", "minimal"), ("invoice", "incremental"), ("stream", "v6")],
)
def test_every_entry_point_names_an_argument_of_the_wrong_type(name, variant):
    contract, tried = sl.deploy(name, variant=variant), 0
    for method_name, method in inspect.getmembers(type(contract), inspect.isfunction):
        if method_name.startswith("_") or not hasattr(method, "__wrapped__"):
            continue
        _, _, *parameters = inspect.signature(method).parameters.values()
        if all(each.annotation in SAMPLES for each in parameters):
            valid = {each.name: SAMPLES[each.annotation] for each in parameters}
            for wrong in valid:
                with pytest.raises(sl.InputError, match=f"{method_name}: {wrong}"):
                    method(contract, ALICE, **valid | {wrong: [1.5]})
                tried += 1
    assert tried >= 5
