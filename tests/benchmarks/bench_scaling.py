"""Ten times the calls should take at most twelve times the time and memory; and start-up."""

import subprocess
import sys
from functools import partial

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from tests.benchmarks.timing import command_seconds, kept_bytes, peak_bytes, seconds

PAIRS = [
    ("group", {"members": 20}, "groups", 2),
    ("group", {"members": 13, "variant": "as-built"}, "cycles", 70),
    ("invoice", {"variant": "whole-entry"}, "invoices", 150),
    ("stream", {"senders": 17, "recipients": 31}, "streams", 400),
]
KEPT = {"group": {"members": 50}, "invoice": {"invoices": 200}, "stream": {"streams": 1_000}}


def analysed(contract, settings):
    run = sl.simulate(contract, **settings)
    return run.summary, run.entries, run.calls, run.growth


def main():
    for contract, settings, scaled, small in PAIRS:
        figures = []
        for size in (small, 10 * small):

            def work(contract=contract, settings=settings | {scaled: size}):
                return analysed(contract, settings)

            figures.append((work()[0].calls, seconds(work, 3), peak_bytes(work)))
        (calls, time, memory), larger = figures
        print(
            f"{contract} by {scaled}: {calls:,} calls in {time * 1000:.0f} ms and"
            f" {memory / 1e6:.1f} MB; {larger[0] / calls:.1f} times the calls take"
            f" {larger[1] / time:.1f} times the time and {larger[2] / memory:.1f} times the memory"
        )
    print("What a run keeps for each call, before any analysis (goal: 1,500 B)")
    for contract, settings in KEPT.items():
        plan_for(contract)  # reading the layout is no part of a run
        run, kept = kept_bytes(partial(sl.simulate, contract, **settings))
        calls, accesses, entries = len(run.trace.calls), len(run.trace), len(run.trace.entries)
        print(
            f"  {contract}, {calls:,} calls, each of {accesses / calls:.0f} accesses and"
            f" {entries / calls:.1f} new entries: {kept / calls:,.0f} B"
        )
    bare = seconds(lambda: subprocess.run([sys.executable, "-c", "import click"], check=True), 15)
    usage = command_seconds("--help", repeats=15)
    print(f"--help: {usage * 1000:.0f} ms, {usage / bare:.2f} times Python with click (goal: 3)")
    for command in ("keys group", "run group", "run group --set members=100 --json"):
        print(f"{command}: {command_seconds(*command.split()):.2f} s")
