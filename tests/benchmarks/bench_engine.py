"""A compiled contract's call from Python, against `soroban-simulation`. Needs the binding.

splitlab is timed for all that a user waits for: converting the arguments, running the call on
the host, storing its changes, and `sl.record`, which makes the trace. `soroban-simulation` is
timed only for simulating the same call on the same ledger, with its XDR made beforehand.
"""

from time import process_time

import splitlab as sl
from splitlab.engine import binding, xdr
from splitlab.layout.values import Tag
from tests.benchmarks.grown import WASM, lifecycle

CALLS, MEMBERS, REPEATS = 1_000, 50, 3
INVOKE_HOST_FUNCTION = xdr.u32(24)


def cpu_seconds(work):
    def once():
        start = process_time()
        work()
        return process_time() - start

    return min(once() for _ in range(REPEATS))


def simulation_seconds():
    host, member = sl.Host(), sl.account("member 0")
    books = lifecycle(host, MEMBERS)
    arguments = [xdr.encode((Tag.ADDRESS, member)), xdr.encode((Tag.I128, 5))]
    function = xdr.INVOKE + books.address + xdr.opaque(b"a0") + xdr.array(arguments)
    operation = INVOKE_HOST_FUNCTION + function + xdr.array([])
    submission, state = host._validator.submission(operation, member), host.state

    def simulate():
        for _ in range(CALLS):
            assert state.binding.simulate_operation(submission, [], state.lookup)

    return cpu_seconds(simulate)


def main():
    if not binding.is_installed():
        print("Skipped: the binding is not installed; run `make engine`.")
        return

    def run(calls):
        return lambda: sl.simulate(lifecycle, count=calls)

    run(1)()
    deployment, ours = cpu_seconds(run(1)), cpu_seconds(run(CALLS))
    each, theirs = (ours - deployment) / (CALLS - 1), simulation_seconds() / CALLS
    print(f"{WASM.stat().st_size:,} B of Wasm, in CPU time")
    print(
        f"  one call: splitlab {each * 1e3:.2f} ms, soroban-simulation {theirs * 1e3:.2f} ms:"
        f" {theirs / each:.1f}x as fast (goal: 2x)"
    )
