"""Replay against a plain SimPy model, its memory, and each decision from end to end."""

import json
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.decisions.replay.recording import Recording
from splitlab.decisions.replay.timing import Timing
from splitlab.decisions.risk import quick_risk
from splitlab.layout.design import Design
from tests.benchmarks.timing import command_seconds, seconds
from tests.decisions import simpy_replay
from tests.random_layouts import random_document

CONTRACTS = ("group", "invoice", "stream")
SAMPLES, SIMPY_SAMPLES, MEMORY_SAMPLES = 32_768, 300, 100_000
LARGE = {"group": {"groups": 10}, "invoice": {"invoices": 90}, "stream": {"streams": 200}}


def cpu_seconds(action, repeats=3):
    """The least processor time, which other work on the machine disturbs the least."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def against_simpy(contract):
    """Both are given the same trace and the same timings, and must give the same fees."""
    plan = plan_for(contract)
    recording = Recording(plan, Timing())
    trace, batches = recording.trace, list(recording.clock.batches(SAMPLES, [1]))
    calls = simpy_replay.script(trace, len(batches[0]))
    timings = batches[0][:, :SIMPY_SAMPLES].T.tolist()
    fixed = sum(recording.fixed_fees.values())

    def replay():
        replayed = map(recording.replay, batches)
        return [(sum(each.paid.values()) + fixed, each.suffers("restored")) for each in replayed]

    def with_simpy():
        return [simpy_replay.lifecycle(trace, calls, ledgers) for ledgers in timings]

    assert np.array_equal(np.array(replay()[0]).T[:SIMPY_SAMPLES], with_simpy())
    ours, theirs = SAMPLES / cpu_seconds(replay), SIMPY_SAMPLES / cpu_seconds(with_simpy)
    whole = SAMPLES / cpu_seconds(
        lambda: sl.risk(plan, scenario=plan.scenario.name, samples=SAMPLES)
    )
    print(
        f"{contract:<8}{len(trace):>9,}{ours:>11,.0f}{theirs:>9,.0f}{ours / theirs:>7.0f}x"
        f"{whole:>12,.0f}{whole / theirs:>7.0f}x"
    )


def peak_megabytes(contract):
    """Of a whole process, the interpreter included."""
    risk = sl.risk(contract, samples=MEMORY_SAMPLES)
    assert len(risk.samples) == MEMORY_SAMPLES
    _ = risk.figure
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def end_to_end(contract, settings):
    """Python makes the text, a notebook the picture too, and the command starts from nothing."""
    flags = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    taken = {}
    for name in ("risk", "advise", "keep_alive", "capacity", "compare"):
        own = {"network": ["sdk-test", "mainnet"]} if name == "compare" else {}
        start = time.perf_counter()
        answer = getattr(sl, name)(contract, **settings, **own)
        repr(answer)
        python = taken[name] = time.perf_counter() - start
        notebook = python + seconds(answer._repr_mimebundle_, repeats=1)
        vary = ["--vary", "network=sdk-test,mainnet"] if own else []
        command = command_seconds(name.replace("_", "-"), contract, *flags, *vary, repeats=1)
        size = " ".join(flags[1::2])
        print(f"{contract:<8}{size:<13}{name:<12}{python:>7.2f}{notebook:>10.2f}{command:>9.2f}")
    print(f"{'':<21}advise takes {taken['advise'] / taken['risk']:.1f} times risk (goal: 2)")


def wide_design(copies, seeds=range(4)):
    """Several random layouts as one contract, each `copies` times over under other names."""
    keys, calls = {}, {}
    for number, seed in enumerate([*seeds] * copies):
        text = json.dumps(random_document(seed))
        own = json.loads(re.sub(r"\b(K\d|start|call_\d)\b", rf"\1_{number}", text))
        keys |= own["keys"]
        calls |= own["workload"]["calls"]
    return Design(own | {"keys": keys, "workload": own["workload"] | {"calls": calls}}, "wide")


def growth():
    """Ten times the work should take at most about twelve times as long."""
    sizes = {
        "keys": [(wide_design(copies), {}) for copies in (5, 50)],
        "calls": [("stream", {"scenario": "steady", "streams": n}) for n in (120, 1_200)],
        "samples": [("stream", {"samples": n}) for n in (10_000, 100_000)],
    }
    for name, pair in sizes.items():
        for decide in (sl.risk, sl.advise):
            small, large = (cpu_seconds(partial(decide, c, **own), 1) for c, own in pair)
            times = f"{small:7.2f} s{large:7.2f} s{large / small:6.1f}x"
            print(f"{decide.__name__:<8}10x the {name:<9}{times}")


def main():
    for contract in CONTRACTS:  # first, since a new process inherits its parent's peak
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            megabytes = fresh.submit(peak_megabytes, contract).result()
        print(f"{contract}: {MEMORY_SAMPLES:,} samples peak at {megabytes:,.0f} MB")
    print("Lifecycles a second. `sl.risk` also records the run, draws the timings and tabulates.")
    print(
        f"{'':<8}{'accesses':>9}{'replay':>11}{'SimPy':>9}{'ratio':>8}{'sl.risk':>12}{'ratio':>8}"
    )
    for contract in CONTRACTS:
        against_simpy(contract)
    for contract in CONTRACTS:
        taken = seconds(partial(quick_risk, plan_for(contract)))
        print(f"{contract}: a dashboard's risk takes {taken * 1000:.0f} ms")
    print(f"{'Seconds':<33}{'Python':>7}{'notebook':>10}{'command':>9}")
    sl.show(sl.simulate("group"))._repr_mimebundle_()  # widgets load once, in any notebook
    for contract in CONTRACTS:
        end_to_end(contract, {})
        end_to_end(contract, LARGE[contract])
    growth()
