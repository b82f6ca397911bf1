"""A model that is called by hand stores only what its layout's integer types can hold."""

import pytest

import splitlab as sl

ADMIN, ALICE, BOB = map(sl.account, ("admin", "alice", "bob"))


def test_a_time_beyond_a_u64_is_refused_and_changes_nothing():
    stream = sl.deploy("stream")
    stream.init(ADMIN)
    stream.approve(ALICE, 10**9)
    with pytest.raises(sl.InputError, match=r"1,180,591,620,717,411,303,424 in .* range of u64"):
        stream.create_stream_template(ALICE, 0, 0, 2**70)
    assert sl.record(stream).calls["name"].iloc[-1] == "approve"
    assert stream.create_stream_template(ALICE, 0, 0, 2**64 - 1).ok
