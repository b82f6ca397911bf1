"""Inspecting a snapshot, beside stellar-sdk only parsing and encoding the same entries."""

import json
import tempfile
from pathlib import Path

import splitlab as sl
from tests.benchmarks.grown import snapshot
from tests.benchmarks.timing import command_seconds, peak_bytes, seconds
from tests.importers.snapshots import EXAMPLE, sdk_entries

COUNTS = (1_000, 10_000, 100_000)
GOAL = 1.5


def parse_and_encode(path):
    return [len(entry.to_xdr_bytes()) for entry, _ in sdk_entries(json.loads(path.read_text()))]


def inspect(path, layout=None):
    found = sl.inspect(path, layout)
    return (
        found.figure,
        repr(found),
        found.assumptions,
        found.disagreements,
        found.instance_keys,
        found.entries["bytes"].tolist(),
    )


def measure(path, count):
    repeats = 3 if count < COUNTS[-1] else 1
    assert inspect(path)[-1] == parse_and_encode(path)
    theirs = seconds(lambda: parse_and_encode(path), repeats)
    ours = seconds(lambda: inspect(path), repeats)
    compared = seconds(lambda: inspect(path, EXAMPLE), repeats)
    memory = peak_bytes(lambda: inspect(path))
    command = command_seconds("inspect", path, "--json", repeats=1)
    print(
        f"{count:>7,} entries: stellar-sdk {theirs:.2f} s; inspect {ours:.2f} s"
        f" ({ours / theirs:.2f}x, goal {GOAL}x), with a layout {compared / theirs:.2f}x;"
        f" {ours / count * 1e6:.0f} µs and {memory / count:,.0f} B an entry;"
        f" the command with --json {command:.2f} s"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        for count in COUNTS:
            measure(snapshot(Path(folder), count), count)
