"""`python -m tests.benchmarks [NAME...]` runs each bench_NAME.py, in a process of its own."""

import compileall
import subprocess
import sys
from pathlib import Path

import splitlab

# As pip does. Where Python may not write bytecode, each command would compile the package anew.
compileall.compile_dir(Path(splitlab.__file__).parent, quiet=1)
every = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
for name in sys.argv[1:] or every:
    print(f"\n## {name}", flush=True)
    run_main = f"from tests.benchmarks.bench_{name} import main; main()"
    subprocess.run([sys.executable, "-c", run_main], check=True)
