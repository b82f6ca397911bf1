"""Inputs that grow along one axis each. `n` is 1 for a usual size, and 10 for ten times that."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from stellar_sdk import scval

import splitlab as sl
from splitlab.engine import binding
from splitlab.files import read_toml, shipped_tomls
from tests.importers.snapshots import account, data_entry, key, ledger

WASM = Path(__file__).parents[1] / "engine" / "contracts" / "wide.wasm"
TTLS = {"threshold": 7 * 17_280, "extend_to": 30 * 17_280, "on": ["write"]}


class Subject(NamedTuple):
    contract: Any
    settings: dict[str, Any]
    upgraded: Any = None  # a layout in which every key has changed


def layout(folder, keys, workload=None, types=None):
    shared = {"format": 1, "name": "grown", "types": types or {}, "ttl": {"persistent": TTLS}}
    shared |= {"workload": workload} if workload else {}
    keys = {
        name: {"key": f"DataKey::{name}", "tier": "persistent"} | each
        for name, each in keys.items()
    }
    changed = {n: each | {"key": f"({each['key']}, 2u32)"} for n, each in keys.items()}
    for name, own in (("old.toml", keys), ("new.toml", changed)):
        (folder / name).write_text(tomli_w.dumps(shared | {"keys": own}))
    return Subject(folder / "old.toml", {}, folder / "new.toml")


def club(folder, users, days, every):
    """Each visit leaves a receipt, and a pass that has expired when it is next looked for."""
    keys = {
        "Card": {"key": "DataKey::Card(Address)", "type": "(u64, i128)"},
        "Receipt": {"key": "DataKey::Receipt(u32)", "type": "i128"},
        "Pass": {"key": "DataKey::Pass(Address)", "type": "bool", "tier": "temporary"},
    }
    keys["Pass"] |= {"role": "guard", "needed": "60 days"}
    series = {"each": "users", "by": "users", "every": every, "over": every}
    calls = {
        "visit": series | {"reads": ["Pass"], "writes": ["Card", "Receipt(new)", "Pass"]},
        "enter": series | {"after": "join", "wait": "3 days", "needs": ["Pass"]},
    }
    calls = {"join": {"each": "users", "by": "users", "writes": ["Pass"]}} | calls
    return layout(folder, keys, {"counts": {"users": users}, "days": days, "calls": calls})


def invoice_keys(count):
    """Ten of the invoice contract's shapes and types, over and over."""
    rows = sl.keys("invoice")[["key", "type"]].to_numpy().tolist()[::16][:10] * count
    return {
        f"Key{n}": {"key": f"({shape}, {n}u32)", "type": type_}
        | ({} if n % 5 else {"tier": "temporary"})
        for n, (shape, type_) in enumerate(rows[:count])
    }


def many_keys(folder, count, *, has_workload=False):
    keys, types = invoice_keys(count), read_toml(shipped_tomls("layouts")["invoice"])["types"]
    series = {"each": "users", "by": "users", "every": "200 days", "times": 2}
    calls = {name.lower(): series | {"reads": [name], "writes": [name]} for name in keys}
    return layout(folder, keys, has_workload and {"counts": {"users": 2}, "calls": calls}, types)


def one_list(folder, items):
    keys = {"All": {"type": "Vec<Address>"}, "Scores": {"type": "Map<u32, u32>"}}
    join = {"each": "users", "by": "users", "over": "1 year"}
    join["appends"] = ["users to All", "users to Scores"]
    return layout(folder, keys, {"counts": {"users": items}, "calls": {"join": join}})


def one_struct(folder, fields):
    keys = {"Record": {"key": "DataKey::Record(Address)", "type": "Record"}}
    return layout(folder, keys, types={"Record": {f"f{n}": "String" for n in range(fields)}})


def lifecycle(host, count=1_000, members=50):
    books = host.deploy(WASM)
    for call in range(count):
        books.a0(sl.account(f"member {call % members}"), 5)
        if call % members == 0:
            host.advance(days=1)
    return books


SUBJECTS = {
    "100 users": lambda n, folder: club(folder, 100 * n, 365, "45 days"),
    "730 days": lambda n, folder: club(folder, 2, 730 * n, "5 days"),
    "50 functions": lambda n, folder: many_keys(folder, 50 * n, has_workload=True),
    "20 keys": lambda n, folder: many_keys(folder, 20 * n),
    "140 items": lambda n, folder: one_list(folder, 140 * n),
    "100 fields": lambda n, folder: one_struct(folder, 100 * n),
    "2 groups": lambda n, _: Subject("group", {"members": 13, "groups": 2 * n}, "group"),
    "30 invoices": lambda n, _: Subject("invoice", {"invoices": 30 * n}, "invoice"),
    "150 streams": lambda n, _: Subject("stream", {"streams": 150 * n, "senders": 17}, "stream"),
}
if binding.is_installed():
    SUBJECTS["200 on host"] = lambda n, _: Subject(lifecycle, {"count": 200 * n, "members": 20 * n})

SAVE = """
const DAY: u32 = 17_280;
fn save<K, V>(env: &Env, key: &K, value: &V) {
    env.storage().persistent().set(key, value);
    env.storage().persistent().extend_ttl(key, 7 * DAY, 30 * DAY);
}
"""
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
BRANCH = "let vN: u32 = env.storage().instance().get(&Key::KN).unwrap_or(0);\n"
BRANCH += "if vN > 1 { save(&env, &Key::KN, &vN); }\n"


def numbered(text, count):
    return "".join(text.replace("N", str(n)) for n in range(count))


def functions(folder, count):
    (path := folder / "sample.rs").write_text(SAVE + numbered(FEATURE, count))
    return path


def files(folder, count):
    """Each module sees all the others' names, through `*`."""
    (folder / "src").mkdir()
    (folder / "Cargo.toml").write_text('package.name = "sample"\ndependencies.soroban-sdk = "23"')
    (folder / "src/lib.rs").write_text(SAVE + numbered("mod mN; pub use mN::*;\n", count))
    for n in range(count):
        (folder / f"src/m{n}.rs").write_text("use crate::*;" + FEATURE.replace("N", str(n)))
    return folder


def branches(folder, count):
    (path := folder / "sample.rs").write_text(
        f"{SAVE} #[contracttype] pub enum Key {{ {numbered('KN, ', count)} }}\n"
        f"#[contractimpl] impl Sample {{ pub fn all(env: Env) {{ {numbered(BRANCH, count)} }} }}"
    )
    return path


def entries(count):
    """A card and a flag for each member, every one with an address and a TTL of its own."""
    for number in range(count // 2):
        member = scval.to_address(account(number))
        card = {"joined_at": scval.to_uint64(number), "points": scval.to_int128(number)}
        yield data_entry(key("Card", member), scval.to_struct(card)), 2_000_000 + 9 * number
        yield data_entry(key("Claimed", member), scval.to_bool(True), "temporary"), 9_000 + number


def snapshot(folder, count):
    (path := folder / "snapshot.json").write_text(json.dumps(ledger(*entries(count))))
    return path
