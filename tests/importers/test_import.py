"""`splitlab import` as people use it: the files it writes, and what it refuses."""

import json
import shutil

import nbformat
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import splitlab as sl
from splitlab.cli import main
from splitlab.files import shipped
from splitlab.importers.rust.syntax import MAX_FILE_BYTES

EXAMPLE = shipped("notebooks") / "example"
STORAGE = (EXAMPLE / "src/storage.rs").read_text()


@pytest.fixture
def crate(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "my cräte")


def splitlab(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def imported_text(source, folder):
    return sl.import_source(source, folder).layout.read_text(encoding="utf-8")


@pytest.mark.parametrize("part", ["", "Cargo.toml", "src", "src/lib.rs", "src/storage.rs"])
def test_keys_takes_any_path_into_a_crate(part):
    keys = json.loads(splitlab("keys", EXAMPLE / part, "--json").output)["keys"]
    assert [tuple(key[c] for c in ("name", "tier", "type", "extend_to")) for key in keys] == [
        ("Shop", "instance", "Address", 3_110_400),
        ("Members", "instance", "Vec<Address>", 3_110_400),
        ("Card", "persistent", "Card", 3_110_400),
        ("Claimed", "temporary", "bool", 518_400),
    ]


def test_an_imported_layout_runs_unedited_and_as_the_source_does(tmp_path):
    done = splitlab("import", EXAMPLE, "-o", tmp_path / "new" / "folder")
    assert done.exit_code == 0
    assert "4 keys and 5 calls" in done.output
    assert "src/storage.rs:65" in done.output
    run = sl.simulate(tmp_path / "new/folder/loyalty.toml")
    assert run.entries.equals(sl.simulate(EXAMPLE).entries)
    assert run.calls["error"].isna().all()
    # The entry's own 56 B, a key of 12 + 12 + 44, and a value of 12 + 16 + 20 + 20 + 12.
    assert run.entries.query("name == 'Card'")["bytes"].tolist() == [204] * 10
    assert any("workload is a sketch" in line for line in run.assumptions)


def test_the_notebook_runs_beside_its_layout(tmp_path, monkeypatch):
    notebook = nbformat.read(sl.import_source(EXAMPLE, tmp_path).contracts[0].notebook, 4)
    nbformat.validate(notebook)
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    assert "Claimed" in names["run"].findings.to_string()


def test_an_edited_layout_and_any_notebook_are_kept(crate, tmp_path):
    contract = sl.import_source(crate, tmp_path).contracts[0]
    contract.notebook.write_text("my notes")
    (crate / "src/storage.rs").write_text(STORAGE.replace("Shop", "Owner"))
    assert "[keys.Owner]" in imported_text(crate, tmp_path)
    assert contract.notebook.read_text() == "my notes"

    edited = contract.layout.read_text() + "# mine\n"
    contract.layout.write_text(edited)
    done = splitlab("import", crate, "-o", tmp_path)
    assert (done.exit_code, contract.layout.read_text()) == (2, edited)
    assert "loyalty.toml: has been edited" in done.output


def test_a_folder_of_crates_gives_a_layout_for_each_contract(tmp_path):
    for folder in ("one", "deep/two", "target/built", "one/tests/fixture"):
        shutil.copytree(EXAMPLE, tmp_path / "all" / folder)
    imported = sl.import_source(tmp_path / "all", tmp_path / "out")
    assert [each.layout.name for each in imported.contracts] == ["loyalty.toml", "loyalty-2.toml"]
    with pytest.raises(sl.InputError, match=r"holds 2 contracts.*two.*one"):
        sl.keys(tmp_path / "all")


def test_a_lone_file_is_read_without_its_neighbours(crate):
    draft = crate / "src/draft.rs"
    draft.write_text(STORAGE.replace("temporary", "persistent"))
    assert sl.keys(draft).set_index("name").loc["Claimed", "tier"] == "persistent"


def test_a_package_name_cannot_lead_out_of_the_folder(crate, tmp_path):
    (crate / "Cargo.toml").write_text("package.name = '../../x\"; y'")
    assert sl.import_source(crate, tmp_path / "out").layout == tmp_path / "out" / "x-y.toml"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t").rstrip(),
        lambda text: text.replace("A loyalty scheme", "Fidélité 🎟").replace("not a member", "нет"),
    ],
)
def test_files_as_people_save_them_give_the_same_layout(crate, tmp_path, save):
    for path in (crate / "Cargo.toml", *crate.rglob("*.rs")):
        path.write_bytes(save(path.read_text()).encode())
    assert imported_text(crate, tmp_path / "a") == imported_text(EXAMPLE, tmp_path / "b")


def calls_itself_twice(levels):
    helpers = (f"fn f{n}(n: u64) {{ f{n + 1}(2 * n); f{n + 1}(2 * n + 1) }}" for n in range(levels))
    return "".join(helpers) + "pub fn extend_instance() { f0(1) }"


BAD = {
    "cut in a function": (STORAGE[:-30], r"storage.rs:\d+: not valid Rust"),
    "cut after an attribute": (STORAGE.partition("pub struct")[0], "storage.rs:19: not valid"),
    "merge": (f"\n<<<<<<< ours\n{STORAGE}=======\n>>>>>>> theirs\n", "rs: line 2: .* merge"),
    "json": ('{"keys": [1, 2]}', "storage.rs:1: not valid Rust"),
    "wasm": (b"\0asm\1\0\0\0\xff\xfe", "storage.rs: not UTF-8"),
    "large": (" " * (MAX_FILE_BYTES + 1), "storage.rs: larger than the limit"),
    "deep": (f"fn f() {{ {'(' * 5000}1{')' * 5000} }}", "storage.rs:1: nested deeper than 200"),
    "long chain": (calls_itself_twice(60), "storage.rs:1: calls are nested deeper than 40"),
    "many paths": (calls_itself_twice(30), "storage.rs:1: too many paths"),
    "macro loop": ("macro_rules! m { () => { m!(); } } m!();", "storage.rs:1: more than 5,000"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_source_is_refused_by_name_and_nothing_is_written(crate, tmp_path, case):
    content, message = BAD[case]
    (crate / "src/storage.rs").write_bytes(content if type(content) is bytes else content.encode())
    with pytest.raises(sl.InputError, match=message):
        sl.import_source(crate, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.rs", "no such file"),
        ("notes.txt", "not Rust source"),
        ("empty.rs", "not a Soroban contract"),
        ("folder", "holds no Rust source"),
        ("x" * 300, "too long"),
    ],
)
def test_a_wrong_path_exits_2(tmp_path, name, message):
    (tmp_path / "notes.txt").touch()
    (tmp_path / "empty.rs").touch()
    (tmp_path / "folder").mkdir()
    done = splitlab("import", tmp_path / name, "-o", tmp_path / "out")
    assert done.exit_code == 2
    assert message in done.output


def test_a_file_in_place_of_the_folder_is_refused(crate):
    with pytest.raises(sl.InputError, match="cannot make the folder"):
        sl.import_source(crate, crate / "Cargo.toml")


@settings(max_examples=60, deadline=None)
@given(st.integers(0, len(STORAGE)), st.integers(1, 25))
def test_damaged_source_runs_or_is_refused(tmp_path_factory, start, length):
    path = tmp_path_factory.mktemp("damaged") / "damaged.rs"
    path.write_text(STORAGE[:start] + STORAGE[start + length :])
    try:
        outcome = sl.simulate(path, days=1).title
    except sl.InputError as error:
        outcome = str(error)
    assert "damaged" in outcome


def test_an_edited_layout_can_be_kept_without_a_refusal(crate, tmp_path):
    layout = sl.import_source(crate, tmp_path).layout
    layout.write_text(edited := layout.read_text() + "# mine\n")
    again = sl.import_source(crate, tmp_path, keep_edits=True)
    assert layout.read_text() == edited
    assert "kept loyalty.toml, which has been edited" in again.headline


def test_import_answers_first_within_a_screen_and_json_has_everything(tmp_path):
    calls = "".join(f"pub fn f{n}(e: Env) {{ other{n}::save(&e) }}\n" for n in range(60))
    (tmp_path / "gaps.rs").write_text(f"#[contractimpl] impl C {{ {calls} }}")
    arguments = "import", tmp_path / "gaps.rs", "-o", tmp_path
    lines = splitlab(*arguments).output.splitlines()
    assert "Storage in 60 places could not be read" in " ".join(" ".join(lines[:6]).split())
    assert len(lines) <= 40
    assert len(json.loads(splitlab(*arguments, "--json").output)["contracts"][0]["unread"]) == 60


def test_places_that_are_unread_for_one_reason_share_a_paragraph(tmp_path):
    calls = "".join(f"pub fn f{n}(e: Env) {{ e.storage().instance().odd() }}\n" for n in range(3))
    (tmp_path / "gaps.rs").write_text(f"#[contractimpl] impl C {{ {calls} }}")
    details = sl.import_source(tmp_path / "gaps.rs", tmp_path).details
    [unread] = [paragraph for paragraph in details if "not read" in paragraph]
    assert "gaps.rs:1, gaps.rs:2, gaps.rs:3: " in unread
