"""Every public function, with all its renderings, at a usual size and at ten times that.

Ten times the input should take at most twelve times the CPU time and memory. Both sizes include
the fixed cost of drawing and of a new process, so a ratio under ten is usual. `risk` and `advise`
have a section of their own.
"""

import gc
import os
import resource
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Thread
from time import process_time

from stellar_sdk import scval

import splitlab as sl
from splitlab.views import json_output, terminal
from tests.benchmarks import grown
from tests.benchmarks.timing import command_seconds
from tests.importers import snapshots
from tests.importers.rpc_server import RpcServer

GOAL = 12
LEAST_MB = 2  # below this, a process's peak says little about the work
TABS = ("risk", "keys", "who pays", "steps", "assumptions")
KIB = 1_024  # Linux reports peak memory in these


def rendered(result):
    terminal.as_text(result)
    terminal.as_text(result, full=True)
    json_output.as_json(result)
    result._repr_mimebundle_()
    result.to_html("page.html")
    return result


def simulate(contract, settings, upgraded):
    """A run's page is the report."""
    run = rendered(sl.simulate(contract, **settings))
    return run.to_csv("tables"), sl.keys(run), sl.show(run), sl.step(run)


def explore(contract, settings, upgraded):
    dashboard = sl.explore(contract, **settings)
    return [dashboard.show(tab).run for tab in TABS]


def upgrade(contract, settings, upgraded):
    rendered(sl.diff(contract, upgraded))
    sl.rehearse(contract, upgraded, **settings)
    sl.upgrade(model := sl.deploy(contract, **settings), upgraded)
    return sl.record(model).summary


def answer(function, **own):
    return lambda contract, settings, upgraded: rendered(function(contract, **settings | own))


QUESTIONS = {
    "simulate": simulate,
    "explore": explore,
    "check": answer(sl.check),
    "upgrade": upgrade,
    "keep_alive": answer(sl.keep_alive),
    "compare": answer(sl.compare, idle_days=[0, 400]),
}


def served(keys):
    """The URL of a loopback RPC server that holds a contract with that many entries."""
    server = RpcServer(sl.load_network(), snapshots.LEDGER)
    server.store(snapshots.instance_entry({}), 2 * snapshots.LEDGER)
    for number in map(scval.to_uint32, range(keys)):
        entry = snapshots.data_entry(snapshots.key("Item", number), number)
        server.store(entry, 2 * snapshots.LEDGER)
    Thread(target=server.serve_forever, daemon=True).start()
    return server.url


def fetch(url, keys):
    return sl.fetch_contract(url, snapshots.CONTRACT, f"DataKey::Item(0..{keys}u32)")


def imported(source):
    return sl.import_source(source, mkdtemp(dir="."))


def sweep(runs):
    return sl.show_sweep(sl.sweep("stream", streams=2, idle_days=range(runs)))


# Each prepares its input, and gives the work to measure.
OTHERS = {
    "capacity, 3 users": lambda n, to: partial(
        sl.capacity, grown.club(to, 3 * n, 365, "45 days").contract
    ),
    "capacity, 5 keys": lambda n, to: partial(sl.capacity, grown.many_keys(to, 5 * n).contract),
    "capacity, a year of 500": lambda n, to: partial(sl.capacity, "stream", users=500 * n),
    "keep_alive, 365 days": lambda n, to: partial(sl.keep_alive, "stream", keep_days=365 * n),
    "sweep, 30 runs": lambda n, to: partial(sweep, 30 * n),
    "import, 60 functions": lambda n, to: partial(imported, grown.functions(to, 60 * n)),
    "import, 30 files": lambda n, to: partial(imported, grown.files(to, 30 * n)),
    "import, 60 branches": lambda n, to: partial(imported, grown.branches(to, 60 * n)),
    "inspect, 1,000 entries": lambda n, to: partial(
        sl.inspect, grown.snapshot(to, 1_000 * n), snapshots.EXAMPLE
    ),
    "fetch, 500 keys": lambda n, to: partial(fetch, served(500 * n), 500 * n),
}
OF_ONE_SIZE = {"claims": sl.claims, "read_wasm": partial(sl.read_wasm, grown.WASM)}


def cost(work):
    """CPU seconds and added megabytes, in a fork, so that nothing stays cached or allocated."""
    fork = get_context("fork")
    results = fork.SimpleQueue()

    def measure():
        before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, process_time()
        work()
        added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        results.put((process_time() - start, added * KIB / 1e6))

    (child := fork.Process(target=measure)).start()
    child.join()
    assert child.exitcode == 0
    return results.get()


def compared(title, small, large):
    (time, memory), (more_time, more_memory) = cost(small), cost(large)
    ratios = more_time / time, more_memory / max(memory, LEAST_MB)
    print(
        f"{title:28}{time:6.2f}{more_time:7.2f} s{ratios[0]:6.1f}x"
        f"{memory:7.0f}{more_memory:5.0f} MB{ratios[1]:6.1f}x{'  a miss' * (max(ratios) > GOAL)}",
        flush=True,
    )


def commands():
    print("Whole commands at their defaults")
    for words in (
        *(f"{verb} group" for verb in ("run", "keys", "check", "keep-alive", "capacity")),
        *(f"{verb} group --vary members=5,10" for verb in ("compare", "sweep")),
        "diff group group --new-variant minimal",
        f"import {grown.functions(Path(), 10)} -o imported",
        f"inspect {grown.snapshot(Path(), 100)}",
        f"fetch network {served(0)} -o network.toml",
    ):
        print(f"  {words.split()[0]:26}{command_seconds(*words.split(), repeats=1):6.2f} s")


def survey():
    def both(make):
        return [make(n, Path(mkdtemp(dir="."))) for n in (1, 10)]

    for question in QUESTIONS.values():  # so that no import is measured
        question("group", {}, "group")
    rendered(imported(grown.functions(Path(), 1)))
    rendered(fetch(served(1), 1))
    gc.freeze()
    for axis, make in grown.SUBJECTS.items():
        sizes = both(make)
        for name, question in QUESTIONS.items():
            if name != "upgrade" or sizes[0].upgraded:
                compared(f"{name}, {axis}", *(partial(question, *each) for each in sizes))
    for title, make in OTHERS.items():
        compared(title, *(lambda work=work: rendered(work()) for work in both(make)))
    for title, work in OF_ONE_SIZE.items():
        print("{:28}{:6.2f} s{:21.0f} MB".format(title, *cost(lambda w=work: rendered(w()))))


def main():
    os.environ["no_proxy"] = "127.0.0.1"
    with TemporaryDirectory() as folder, chdir(folder):
        survey()
        commands()
