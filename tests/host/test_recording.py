"""splitlab against what the real host did, with no tolerance."""

import json
from collections import Counter

import pytest

import splitlab as sl
from tests.engine import needs_host
from tests.host import evidence, recording, replay
from tests.host.recorder import Recorder

RECORDED = recording.load()
RANDOM = list(RECORDED["random"].values())
SCRIPTS = RECORDED["random"] | RECORDED["scenarios"]


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_does_what_it_did_on_the_host(name):
    assert replay.first_disagreement(SCRIPTS[name]) is None


def test_the_fee_functions_give_what_the_hosts_gave():
    inputs, reports = zip(*RECORDED["fees"], strict=True)
    assert tuple(map(replay.fee_report, inputs)) == reports


@pytest.mark.parametrize("upload", RECORDED["uploads"])
def test_a_wasm_file_has_the_size_and_rent_that_the_host_gave_it(upload, tmp_path):
    (tmp_path / "code.wasm").write_bytes(bytes(upload["wasm"]))
    wasm = sl.read_wasm(tmp_path / "code.wasm")
    assert wasm.rent_bytes == upload["code_rent_bytes"]
    assert replay.costs(sl.Env(**wasm.settings).store.calls[0]) == upload["upload"]


@needs_host
def test_the_recording_is_what_the_installed_host_does():
    host = Recorder()
    for script in (*list(SCRIPTS.values())[::6], RECORDED["fees"]):
        for step, recorded in script:
            report = json.loads(json.dumps(host(step)))
            assert {part: report[part] for part in report if part != "seconds"} == recorded


@pytest.mark.parametrize("fault", evidence.FAULTS)
def test_the_comparison_catches_a_planted_fault(fault):
    assert evidence.is_caught(fault, RANDOM)


def test_the_scripts_reach_every_edge_often():
    reached = sum(map(evidence.edges, RANDOM), Counter())
    traps = {edge for edge in reached if edge.startswith("trap")}
    assert (len(traps), len(reached.keys() - traps)) == (7, 15)
    assert min(reached.values()) >= 10


def test_the_recording_stays_small():
    assert recording.RECORDING.stat().st_size < 1_000_000
