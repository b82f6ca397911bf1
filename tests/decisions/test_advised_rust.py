import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import splitlab as sl
from tests.random_layouts import random_design

CRATE = Path(__file__).with_name("advised_rust")
INPUTS = Path(__file__).parents[1] / "inputs"
# Outside the repository, so that the SDK is compiled once.
TARGET = Path.home() / ".cache" / "splitlab" / "advised-rust"

# A contract's own keys, with every function that the advice tells it to call.
CALLER = """
#[soroban_sdk::contracttype]
pub enum DataKey {{ Plain, Own(soroban_sdk::Address) }}

pub fn entry_point(env: soroban_sdk::Env, key: DataKey) {{
    let _ = (&env, &key);
    {calls}
}}
"""


def rust(contract):
    return sl.advise(contract, samples=80).rust


def module(text):
    comments = " ".join(line.lstrip("/ ") for line in text.splitlines() if line.startswith("//"))
    calls = "".join(f"{call};" for call in re.findall(r"\w+\(&env[^)]*\)", comments))
    return text + CALLER.format(calls=calls)


@pytest.mark.skipif(not shutil.which("cargo") and "CI" not in os.environ, reason="needs cargo")
def test_the_rust_compiles_against_the_sdk(tmp_path):
    contracts = ["group", "invoice", "stream", INPUTS / "text.toml", *map(random_design, range(6))]
    modules = [module(rust(contract)) for contract in contracts]
    assert all(kind in "".join(modules) for kind in ("move_instance_to", "move_temporary_to"))
    shutil.copytree(CRATE, tmp_path, dirs_exist_ok=True)
    source = "".join(f"pub mod m{n} {{\n{text}\n}}\n" for n, text in enumerate(modules))
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "lib.rs").write_text(f"#![no_std]\n#![deny(warnings)]\n{source}", "utf-8")
    command = ["cargo", "check", "--quiet", "--target-dir", TARGET]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr


def test_every_extension_of_a_key_is_guarded():
    text = rust("group")
    assert text.count("extend_ttl(key") == text.count("if storage.has(key)") == 1


def test_no_name_in_a_layout_becomes_code():
    code = [line for line in rust(INPUTS / "text.toml").splitlines() if not line.startswith("//")]
    constants = re.findall(r"const (\w+)", "\n".join(code))
    assert len(constants) == len(set(constants)) > 0
    assert not any("evil" in line for line in code)


def test_advice_on_source_names_each_line_to_change(tmp_path):
    source = tmp_path / "club.rs"
    source.write_text(
        """#[contracttype] enum K { Points(Address) }
        #[contractimpl] impl Club {
            pub fn earn(e: Env, who: Address) {
                let points: u32 = e.storage().instance().get(&K::Points(who.clone())).unwrap_or(0);
                e.storage().instance().set(&K::Points(who), &(points + 1));
            }
        }"""
    )
    changes = sl.advise(source, samples=80).changes.set_index("name")
    assert "earn club.rs:3" in changes["rust"]["Instance"]
    points = changes.loc["Points"]
    assert points["tier"] == "persistent"
    assert re.findall(r"club\.rs:(\d+)", points["rust"]) == ["4", "5"]
