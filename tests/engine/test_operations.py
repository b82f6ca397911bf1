"""The scripts that aim at the ledger's edges, through the engine.

It raises if any size, TTL or rent differs from the host's, and a replay must come to the same.
"""

from collections import Counter

import numpy as np
import pytest
from stellar_sdk import xdr as sdk

import splitlab as sl
from splitlab.engine import xdr
from tests.engine import needs_host
from tests.host import recording
from tests.host.recorder import WASM, World

pytestmark = needs_host

SCRIPTS = [*recording.load()["random"].values(), recording.load()["scenarios"]["odd values"]]


@pytest.fixture(scope="module")
def wasm(tmp_path_factory):
    """The recorder's contract, with a spec for `run(operations: Val) -> Val`."""
    val = sdk.SCSpecTypeDef(sdk.SCSpecType.SC_SPEC_TYPE_VAL)
    inputs = [sdk.SCSpecFunctionInputV0(b"", b"operations", val)]
    run = sdk.SCSpecFunctionV0(b"", sdk.SCSymbol(b"run"), inputs, [val])
    section = b"\x0econtractspecv0" + xdr.u32(0) + run.to_xdr_bytes()
    path = tmp_path_factory.mktemp("wasm") / "scripted.wasm"
    path.write_bytes(WASM + bytes([0, len(section)]) + section)
    return path


@pytest.mark.parametrize("number", range(len(SCRIPTS)))
def test_the_engine_follows_every_operation(wasm, number):
    (start, _), *steps = SCRIPTS[number]
    host, world = sl.Host(**start["settings"]), World.__new__(World)
    contract = host.deploy(wasm)
    world.contract, world.token = contract.address, host.token(start["asset"] or "XLM").address
    errors = Counter()
    for step, _ in steps:
        if step["step"] == "call":
            host.advance(ledgers=step["ledger"] - start["ledger"] + 1_000 - host.ledger)
            operations = [sdk.SCVal.from_xdr_bytes(world.encoded(op)) for op in step["ops"]]
            errors[contract.run(operations, by=sl.address(step["source"])).error] += 1
    live, replayed = host.env.trace(), sl.record(host).trace
    assert errors[None] > 0
    assert np.array_equal(live.rent, replayed.rent)
    assert [call.error for call in live.calls] == [call.error for call in replayed.calls]
