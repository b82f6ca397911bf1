"""Builds and runs the Rust programs. Only `make host` and the host benchmark need them."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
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


@contextmanager
def recorder():
    """Gives a function that runs one step of a script on the host and returns its report."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(build("recorder", "recorder"), **pipes) as process:

        def run(step):
            print(json.dumps(step), file=process.stdin, flush=True)
            if report := process.stdout.readline():
                return json.loads(report)
            raise RuntimeError(f"the recorder stopped at {step}")

        yield run
