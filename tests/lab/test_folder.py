import errno
import json
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.sign import NotebookNotary

import splitlab as sl
from splitlab.lab import folder
from splitlab.lab.folder import copy_notebooks, prepare, trust_notebooks
from splitlab.lab.imported import notebook_for


def test_an_edited_notebook_is_kept_and_a_deleted_one_comes_back(tmp_path):
    copy_notebooks(tmp_path)
    edited, deleted, *_ = sorted(tmp_path.glob("*.ipynb"))
    edited.write_text("mine")
    deleted.unlink()
    copy_notebooks(tmp_path)
    assert edited.read_text() == "mine"
    assert deleted.exists()


def test_a_new_release_updates_only_what_was_never_edited(tmp_path, monkeypatch):
    def release(text):
        files = [(Path(name), text) for name in ("a.md", "b.md", "c.md")]
        monkeypatch.setattr(folder, "_shipped_files", lambda: files)
        copy_notebooks(tmp_path)

    (tmp_path / "c.md").write_bytes(b"there before")
    release(b"old")
    (tmp_path / "b.md").write_bytes(b"edited")
    release(b"new")
    kept = [path.read_bytes() for path in sorted(tmp_path.glob("*.md"))]
    assert kept == [b"new", b"edited", b"there before"]


def test_no_half_notebook_is_left_when_the_disk_fills(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(sl.InputError, match=r"No space left on device$"):
        copy_notebooks(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_copys_links_lead_to_its_own_manual_and_notebooks(tmp_path):
    copy_notebooks(tmp_path)
    pages = [*tmp_path.glob("*.ipynb"), *tmp_path.glob("manual/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!https://|#)([\w./-]+)[)#]", page.read_text("utf-8"))
    ]
    assert tmp_path / "manual/README.md" in links
    assert [link for link in links if not link.exists()] == []


def test_only_notebooks_and_folders_are_at_the_top(tmp_path):
    copy_notebooks(tmp_path)
    assert {path.suffix for path in tmp_path.glob("[!.]*") if path.is_file()} == {".ipynb"}


def test_a_notebook_is_trusted_only_while_it_is_the_shipped_one(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    copy_notebooks(tmp_path / "copy")
    tour, group, *_ = sorted((tmp_path / "copy").glob("*.ipynb"))
    changed = json.loads(group.read_text("utf-8"))
    changed["cells"][1]["source"] = "print('not ours')"
    group.write_text(json.dumps(changed))
    trust_notebooks()
    trusted = [NotebookNotary().check_signature(nbformat.read(path, 4)) for path in (tour, group)]
    assert trusted == [True, False]


def test_the_lab_opens_at_an_imported_notebook_and_trusts_it_until_it_is_edited(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    assert prepare(tmp_path / "mine") == "01-tour.ipynb"
    [contract] = sl.import_source(tmp_path / "mine/example", tmp_path / "mine").contracts
    written = contract.notebook.read_text("utf-8")
    edited = written.replace("<script>", "<script>alert(1);")
    contract.notebook.write_text(edited, "utf-8")
    assert prepare(tmp_path / "mine") == "loyalty.ipynb"
    trusted = [NotebookNotary().check_signature(nbformat.reads(it, 4)) for it in (written, edited)]
    assert trusted == [True, False]


def test_markup_in_a_files_name_gets_no_trust(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    name = "[open](javascript&colon;alert(1))"
    (tmp_path / f"{name}.toml").touch()
    (tmp_path / f"{name}.ipynb").write_text(notebook_for(name), "utf-8")
    assert prepare(tmp_path) == "01-tour.ipynb"
    assert not NotebookNotary().check_signature(nbformat.reads(notebook_for(name), 4))
