"""One group lifecycle in splitlab and in the release-built Soroban host. Needs the binding.

splitlab is timed for the whole of `Plan.play`: the scenario, the contract's logic, the ledger,
the fees and the trace.

The host is given the same transactions, and must report the same sizes, TTLs and fees. Its time
is only that spent in its two entry points, with the binding's copying of their inputs and outputs;
reading the script and storing the results are free.
A small Wasm contract makes each call's storage and token operations, and has none of the group's
logic. Repeated reads or writes of a key in one call are made once, and every `has` is a `get`.

- "simulate" is the recording mode of an RPC server, which finds the footprint and the fee. It
  answers the question that splitlab answers, and parses the Wasm at each call.
- "apply" is a validator's enforcing mode, with the module cached. It must be told the footprint.
"""

from statistics import median

from splitlab.analysis.subjects import plan_for
from splitlab.engine import binding
from tests.benchmarks.timing import seconds
from tests.host import replay, scenarios, scripts
from tests.host.recorder import Recorder

GOALS = {20: 2, 100: 10}
REPEATS = 3
LONG = 10_000  # calls; the host takes long enough over these to be timed once


def main():
    if not binding.is_installed():
        print("Skipped: the binding is not installed; run `make engine`.")
        return
    host = Recorder()
    deployed = host(scripts.worked_example()[0])
    for size, goal in GOALS.items():
        lifecycle = scenarios.ModelScript(plan_for("group", members=size, cycles=size), deployed)
        steps, expected = zip(*lifecycle.steps(), strict=True)
        simulate, apply = map(median, zip(*host_seconds(host, steps, expected), strict=True))
        plan, calls = lifecycle.plan, len(steps) - 2
        del lifecycle, steps, expected  # or the collector would scan them on splitlab's time
        ours = seconds(plan.play, REPEATS)
        print(f"N = C = {size}, {calls:,} calls: splitlab {ours:.3f} s (goal: {goal}x apply)")
        hosts = {"simulate": simulate, "apply": apply, "both": simulate + apply}
        for name, theirs in hosts.items():
            print(f"  host, {name:8} {theirs:7.3f} s: splitlab is {theirs / ours:4.1f}x as fast")


def host_seconds(host, steps, expected):
    for _ in range(REPEATS if len(steps) < LONG else 1):
        reports = [host(step) for step in steps]
        assert replay.first_difference(steps, expected, reports) is None
        yield reports[-1]["seconds"]["simulate"], reports[-1]["seconds"]["apply"]
