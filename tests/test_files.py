"""An output replaces only an earlier output of its own kind, and never leaves half a file."""

import json
import shutil
from pathlib import Path

import pytest

import splitlab as sl

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/released"
SMALL = ROOT / "notebooks/layouts/one-key.toml"
WRITERS = {
    "report": ("run", SMALL, "--html"),
    "answer": ("keep-alive", SMALL, "--html"),
    "baseline": ("check", SMALL, "--update-baseline", "--baseline"),
}
each_writer = pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)


def is_refused(result):
    return (result.exit_code, len(result.stderr.splitlines())) == (2, 1)


@each_writer
@pytest.mark.parametrize(
    "source",
    [
        "README.md",
        "notebooks/example/snapshot.json",
        "notebooks/example/loyalty.wasm",
        "notebooks/layouts/shop.toml",
    ],
)
@pytest.mark.parametrize("through_a_link", [False, True])
def test_another_kind_of_file_is_left_alone(cli, tmp_path, writer, source, through_a_link):
    target = named = Path(shutil.copy(ROOT / source, tmp_path))
    if through_a_link:
        (named := tmp_path / "output.html").symlink_to(target)
    assert is_refused(cli(*writer, named))
    assert target.read_bytes() == (ROOT / source).read_bytes()


@each_writer
def test_an_earlier_output_is_replaced_unless_it_is_read_only(cli, tmp_path, writer):
    path = tmp_path / "output"
    assert cli(*writer, path).exit_code == 0
    first = path.read_bytes()
    path.write_bytes(first + b"\n")
    assert cli(*writer, path).exit_code == 0
    assert path.read_bytes() == first
    path.chmod(0o444)
    assert "read-only" in cli(*writer, path).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_page_and_a_baseline_do_not_replace_each_other(cli, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    assert is_refused(cli(*WRITERS["report"], tmp_path / "baseline.json"))
    assert is_refused(cli(*WRITERS["baseline"], tmp_path / "page.html"))


def test_outputs_of_the_first_release_are_replaced(cli, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    page, tables = tmp_path / "page.html", tmp_path / "csv"
    assert cli("run", SMALL, "--html", page, "--csv", tables).exit_code == 0
    assert "<svg" in page.read_text("utf-8")
    assert len((tables / "calls.csv").read_text("utf-8").splitlines()) > 2


def test_files_of_the_first_release_open_with_the_same_numbers(cli):
    summary = sl.simulate(RELEASED / "layout.toml", network=RELEASED / "network.toml").summary
    assert (summary.bytes, summary.data_rent, summary.code_rent) == (
        4_380,
        6_733_681,
        1_275_659_774,
    )
    baseline = ("--baseline", RELEASED / "baseline.json", "--tolerance", 0, "--json")
    checked = json.loads(
        cli("check", "group", "--variant", "minimal", "--all-scenarios", *baseline).stdout
    )
    assert checked["passed"]
    assert [move for move in checked["moved"] if move["before"] != move["after"]] == []


def test_no_table_is_written_if_one_name_holds_the_users_own(cli, tmp_path):
    (tmp_path / "payers.csv").write_text("name,iban\n")
    assert is_refused(cli("run", SMALL, "--csv", tmp_path))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["name,iban\n"]


@each_writer
@pytest.mark.parametrize("path", ["/", "x" * 300, "no/such/folder/page.html"], ids=len)
def test_a_path_that_cannot_be_a_file_is_one_line(cli, writer, path):
    assert is_refused(cli(*writer, path))


@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + ".toml", "x" * 300 + ".rs"], ids=len)
def test_an_input_whose_name_is_too_long_is_one_line(cli, name):
    assert is_refused(cli("run", name))
    assert is_refused(cli("run", "group", "--network", name))


def test_a_number_of_5000_digits_is_one_line(cli, tmp_path):
    (path := tmp_path / "long.toml").write_text(f"format = {'9' * 5_000}")
    assert is_refused(cli("run", path))
