"""Importing Rust source, against parsing it and visiting each node once from Python."""

import tempfile
from pathlib import Path

import splitlab as sl
from splitlab.importers.rust.syntax import parse
from tests.benchmarks.timing import command_seconds, peak_bytes, seconds

FEATURE = """
#[contracttype] pub enum KeyN { ItemN(u64), IndexN(Address) }
#[contracttype] pub struct ItemN { owner: Address, amount: i128 }
#[contractimpl] impl Sample {
    pub fn add_N(env: Env, owner: Address, id: u64, amount: i128) {
        owner.require_auth();
        save(&env, &KeyN::ItemN(id), &ItemN { owner: owner.clone(), amount });
        let key = KeyN::IndexN(owner);
        let mut index = env.storage().persistent().get(&key).unwrap_or(Vec::new(&env));
        index.push_back(id);
        save(&env, &key, &index);
    }
}
"""
SHARED = """
const DAY: u32 = 17_280;
fn save<K, V>(env: &Env, key: &K, value: &V) {
    env.storage().persistent().set(key, value);
    env.storage().persistent().extend_ttl(key, 7 * DAY, 30 * DAY);
}
"""


def visit(source):
    pending = [parse(source)]
    while pending:
        pending += pending.pop().children


def measure(calls, folder):
    source = SHARED + "".join(FEATURE.replace("N", str(n)) for n in range(calls))
    path = folder / f"sample{calls}.rs"
    path.write_text(source)

    def run():
        assert sl.import_source(path, folder).contracts[0].keys == 2 * calls

    floor, python = seconds(lambda: visit(source), 3), seconds(run, 3)
    command = command_seconds("import", path, "-o", folder)
    print(
        f"{source.count(chr(10)):>7,} lines, {2 * calls:>5,} keys: Python {python * 1000:,.0f} ms"
        f" ({python / calls * 1000:.2f} a call, {python / floor:.1f} x parse and visit),"
        f" command {command:.2f} s, peak {peak_bytes(run) / 1e6:.1f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        for calls in (10, 100, 1_000):
            measure(calls, Path(folder))
