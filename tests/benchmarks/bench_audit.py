"""`check`, `diff` and the report on the largest built-in layout, and on ten times its size."""

import tempfile
from pathlib import Path

import tomli_w

import splitlab as sl
from splitlab.files import read_toml, shipped_tomls
from tests.benchmarks.timing import command_seconds, seconds


def copies(count, folder):
    """The invoice layout with each key `count` times over, and an upgrade that changes them all."""
    base = read_toml(shipped_tomls("layouts")["invoice"])
    originals = sl.keys("invoice")[["key", "type"]].to_numpy().tolist() * count
    keys = {
        f"Key{n}": {"key": f"({n}u32, {shape})", "type": type_, "tier": "persistent"}
        for n, (shape, type_) in enumerate(originals)
    }
    changed = {name: key | {"type": f"({key['type']}, u32)"} for name, key in keys.items()}
    calls = {name.lower(): {"each": "users", "by": "users", "writes": [name]} for name in keys}
    shared = {"format": 1, "name": "wide", "types": base["types"]}
    shared["workload"] = {"counts": {"users": 10}, "calls": calls}
    paths = folder / f"old{count}.toml", folder / f"new{count}.toml"
    for path, own in zip(paths, (keys, changed), strict=True):
        path.write_text(tomli_w.dumps(shared | {"keys": own}))
    assert not sl.simulate(paths[0]).summary.failed_calls
    return len(keys), *paths


def compared(title, small, large):
    print(f"{title:<34}{small * 1000:9,.0f} ms{large * 1000:9,.0f} ms{large / small:7.1f}x")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        sizes = [copies(count, Path(scratch)) for count in (1, 10)]
        print(f"Layouts of {sizes[0][0]:,} and {sizes[1][0]:,} keys; the diff migrates every key")
        in_python = {
            "simulate alone": lambda old, new: sl.simulate(old).summary,
            "check": lambda old, new: repr(sl.check(old)),
            "diff": lambda old, new: repr(sl.diff(old, new)),
            "report": lambda old, new: sl.report(old, page),
        }
        for title, action in in_python.items():
            compared(title, *(seconds(lambda a=action, s=size: a(*s[1:]), 3) for size in sizes))
        commands = {
            "splitlab check": lambda old, new: ("check", old),
            "splitlab diff": lambda old, new: ("diff", old, new),
            "splitlab run --html": lambda old, new: ("run", old, "--html", page),
        }
        for title, words in commands.items():
            compared(title, *(command_seconds(*words(*size[1:]), repeats=1) for size in sizes))
        print("The invoice contract itself, with 9 and 90 invoices")
        for title, action in {
            "simulate alone": lambda n: sl.simulate("invoice", invoices=n).summary,
            "check": lambda n: repr(sl.check("invoice", invoices=n)),
            "report": lambda n: sl.report("invoice", page, invoices=n),
        }.items():
            compared(title, *(seconds(lambda a=action, n=n: a(n), 3) for n in (9, 90)))
