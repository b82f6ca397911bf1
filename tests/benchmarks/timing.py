import gc
import subprocess
import sys
import time
import tracemalloc
from statistics import median


def seconds(action, repeats=5):
    """The median wall time."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def kept_bytes(action):
    """Its result, and the memory that the result holds on to."""
    tracemalloc.start()
    try:
        result = action()
        gc.collect()
        return result, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def command_seconds(*arguments, repeats=3):
    """A whole `splitlab` command, start-up included. Exit code 1 means that it found faults."""

    def run():
        command = [sys.executable, "-m", "splitlab", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        assert "Traceback" not in done.stderr, done.stderr

    return seconds(run, repeats)
