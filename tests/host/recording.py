"""The files that `python -m tests.host` writes and the tests read."""

import json
import lzma
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
RECORDING = HERE / "recording.json.xz"
NOTEBOOK_FIGURES = HERE.parents[1] / "notebooks" / "host-comparison.json"


@cache
def load():
    """`random` and `scenarios` are scripts by name; the other parts are cases."""
    return json.loads(lzma.decompress(RECORDING.read_bytes()))


def save(recording):
    RECORDING.write_bytes(lzma.compress(json.dumps(recording, separators=(",", ":")).encode()))
