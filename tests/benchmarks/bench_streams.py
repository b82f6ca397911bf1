"""Time and peak memory of `splitlab run stream`, up to 100,000 streams. Memory follows calls."""

import os
import re
import subprocess
import sys
import tempfile

MANY = {"senders": 1_000, "recipients": 1_000}  # so that no index fills, and no creation fails
RUNS = {
    "1": {"streams": 1},  # what the interpreter and the libraries take
    "10,000, withdrawn monthly": {"streams": 10_000, **MANY},
    "100,000, withdrawn monthly": {"streams": 100_000, **MANY},
    "100,000, default parties": {"streams": 100_000},  # most fail on a full index
}
KIB = 1_024  # Linux reports peak memory in these


def measure(settings):
    command = [sys.executable, "-m", "splitlab", "run", "stream"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read().decode()
    assert process.returncode == 0, printed[-500:]
    return printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * KIB / 1e6


def main():
    print(f"{'streams':28}{'calls':>8}{'CPU':>9}{'peak':>10}  added by a call (goal: 2,000 MB)")
    least = None
    for name, settings in RUNS.items():
        printed, cpu, peak = measure(settings)
        calls = int(re.search(r"after ([\d,]+) calls", printed)[1].replace(",", ""))
        least = least or peak
        each = (peak - least) * 1e6 / calls
        print(f"{name:28}{calls:8,}{cpu:7.1f} s{peak:7,.0f} MB{each:8,.0f} B", flush=True)
