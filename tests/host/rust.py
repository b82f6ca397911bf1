"""Builds and runs the programs that show what the SDK does. Only `make host` needs them."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(tempfile.gettempdir(), "splitlab-host")))


def build(crate, program, *, release=True):
    target = TARGET / Path(crate).name
    command = ["cargo", "build", "--quiet", "--bin", program, "--target-dir", target]
    subprocess.run(command + ["--release"] * release, cwd=HERE / crate, check=True)
    return target / ("release" if release else "debug") / program


def contracttypes(sdk):
    program = build(f"sdk/v{sdk}", f"contracttype-v{sdk}", release=sdk == 30)
    return json.loads(subprocess.check_output(program))
