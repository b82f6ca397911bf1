"""The scripts that aim at the ledger's edges, through the engine.

It raises if any size, TTL or rent differs from the host's, and a replay must come to the same.
"""

import random
from collections import Counter

import numpy as np
import pytest
from stellar_sdk import scval
from stellar_sdk import xdr as sdk

import splitlab as sl
from splitlab.engine import xdr
from tests.engine import needs_host
from tests.host import recording
from tests.host.recorder import TIERS, WASM, World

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


def notes(wasm, tier, threshold, extend_to):
    """A contract that extends each note as it writes it, and sometimes only looks for one."""

    def scenario(host):
        contract, rng = host.deploy(wasm), random.Random(0)
        for _ in range(60):
            key = scval.to_vec(
                [scval.to_symbol("Note"), scval.to_uint32(rng.randrange(3))]
            ).to_xdr()
            write = [{"set": [tier, key, scval.to_bytes(bytes(rng.randrange(200))).to_xdr()]}]
            if tier == "instance":
                write.append({"extend_instance": [threshold, extend_to]})
            else:
                write.append({"extend_ttl": [tier, key, threshold, extend_to]})
            ops = rng.choice([write, write, [{"has": [tier, key]}]])
            encoded = (World.encoded(None, op) for op in ops)
            contract.run(list(map(sdk.SCVal.from_xdr_bytes, encoded)))
            host.advance(days=rng.randrange(12))

    return scenario


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("built", ["persistent", "temporary"])
def test_a_what_if_costs_what_the_rebuilt_contract_does_on_the_host(wasm, built, tier):
    changes = {"tier.Note": tier, "threshold.Note": 2_000_000, "extend_to.Note": 2_500_000}
    what_if = sl.simulate(notes(wasm, built, 2_900_000, 3_000_000), **changes)
    rebuilt = sl.simulate(notes(wasm, tier, 2_000_000, 2_500_000))
    columns = ["data_rent", "code_rent", "storage_fee", "footprint_entries", "write_bytes", "error"]
    assert what_if.calls[columns].equals(rebuilt.calls[columns])
    columns = ["key", "tier", "bytes", "live_until"]
    assert what_if.entries[columns].equals(rebuilt.entries[columns])
