"""Every example in the manual runs, page by page, in a copy of the notebooks' folder."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from splitlab.contracts.stream.scenarios import MOST_STREAMS
from splitlab.simulation.scenario import MAX_CALLS
from splitlab.simulation.workload.samples import MAX_PARTS
from splitlab.simulation.workload.schedule import MAX_ENTRIES, MAX_TOUCHES
from tests.engine import needs_host

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[needs_host] * (page.name == "host.md")) for page in PAGES],
    ids=lambda page: page.name,
)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "notebooks/example", "example")
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "toml" and (file := re.match(r"# (\S+\.toml)\n", code)):
            Path(file[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec", dont_inherit=True), names)
        elif language == "sh":
            for line in re.findall(r"^splitlab (.*)", code.replace("\\\n", " "), re.MULTILINE):
                result = cli(*shlex.split(line, comments=True))
                may_find_faults = line.startswith(("check", "diff"))
                assert result.exit_code in (0, may_find_faults), f"{line}\n{result.output}"


@each_page
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for file, section in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists()
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("limit", "what"),
    [
        (MAX_CALLS, "Calls"),
        (MOST_STREAMS, "Streams"),
        (MAX_TOUCHES, "Accesses"),
        (MAX_ENTRIES, "Entries"),
        (MAX_PARTS, "Parts"),
    ],
)
def test_the_manual_states_each_limit_on_a_run(limit, what):
    assert f"| {limit:,} | {what}" in (ROOT / "docs/settings.md").read_text(encoding="utf-8")
