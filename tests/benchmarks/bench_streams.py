"""Time and peak memory of the default stream scenario, up to 100,000 streams, as a command."""

import os
import subprocess
import sys
import tempfile

STREAMS = (1_000, 10_000, 100_000)
PARTIES = 1_000  # so that no index fills, and every stream lives its whole life
KIB = 1_024  # Linux reports peak memory in these


def main():
    print(f"{'streams':>8}{'CPU':>9}{'per stream':>12}{'peak':>10} (goal: 2,000 MB)  progress bar")
    for streams in STREAMS:
        settings = {"streams": streams, "senders": PARTIES, "recipients": PARTIES}
        command = [sys.executable, "-m", "splitlab", "run", "stream"]
        command += [f"--set={name}={value}" for name, value in settings.items()]
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            printed = output.read().decode()
        assert process.returncode == 0, printed[-500:]
        assert "fails" not in printed
        cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * KIB / 1e6
        bar = "shown" if "call/s" in printed else "none"
        print(f"{streams:8,}{cpu:7.1f} s{cpu / streams * 1e3:9.2f} ms{peak:7,.0f} MB{bar:>26}")
