"""The report in a real browser, and the CSV files."""

import csv
import io
import json
import re
import shlex
from html import unescape

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.export import csv_text
from tests.browser import browser_page, needs_browser
from tests.designs import design

MARKUP = "</script></title><img src=x.png onerror=alert`1`> & $x$ 'é'"


def marked_up(name):
    quoted = json.dumps(name)
    return design(
        f"""
        keys.{quoted} = {{ key = "K::A", type = "bool", tier = "temporary", purpose = {quoted} }}
        waivers = [{{ rule = "never-extended", reason = {quoted} }}]
        """,
        f"title = {quoted}\ndescription = {quoted}\nassumptions = [{quoted}]",
    )


@needs_browser
def test_the_report_draws_offline_and_keeps_text_as_text(tmp_path):
    with browser_page() as page:
        requests, problems = [], []
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        for name, contract in (("group", "group"), ("marked up", marked_up(MARKUP))):
            path = sl.report(contract, tmp_path / f"{name}.html")
            page.goto(path.as_uri())
            page.wait_for_selector(".splitlab-chart .scatterlayer .trace", state="attached")
            assert requests == [path.as_uri()]
            assert problems == []
            requests.clear()
        assert page.locator("img").count() == 0
        assert MARKUP in page.title()
        assert page.locator("body").inner_text().count(MARKUP) >= 7
        assert "</script>" in page.locator(".splitlab-chart").text_content()


def test_the_report_names_its_settings_and_the_run_that_its_steps_open(tmp_path):
    path = sl.report(
        "invoice", tmp_path / "report.html", invoices="4", **{"extend_to.invoice": 10**6}
    )
    page = unescape(path.read_text("utf-8"))
    assert ", invoices=4, extend_to.invoice=1000000.</p>" in page
    line = re.search(r"In a notebook: run = (.*?)</p>", page)[1]
    assert "invoices=4," in line
    assert all(evidence in page for evidence in eval(line).findings["evidence"])


def test_the_reports_command_writes_the_same_report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = sl.simulate("group", variant="minimal", network="testnet", members=3, cycle_days=9)
    page = sl.report(run, "first.html").read_text("utf-8")
    command = unescape(re.search(r"<pre[^>]*>(splitlab [^<]*)</pre>", page)[1])
    assert cli(*shlex.split(command)[1:]).exit_code == 0
    assert (tmp_path / "report.html").read_text("utf-8") == page
    for shown in (f"{run.summary.bytes:,}", str(run.network), *run.findings["id"], "max_entry_ttl"):
        assert shown in page


def test_a_scripted_run_claims_no_command(tmp_path):
    page = sl.report(sl.record(sl.deploy("stream")), tmp_path / "r.html").read_text("utf-8")
    assert "splitlab run" not in page


@pytest.mark.parametrize("option", ["--html", "--csv"])
def test_a_place_that_cannot_be_written_exits_2(cli, tmp_path, option):
    (tmp_path / "file").write_text("mine")
    result = cli("run", "group", "--set", "members=2", option, tmp_path / "file" / "out")
    assert (result.exit_code, "cannot" in result.output) == (2, True)
    assert (tmp_path / "file").read_text() == "mine"


def test_csv_files_read_back_as_the_frames(cli, tmp_path):
    assert cli("run", "group", "--set", "members=3", "--csv", tmp_path / "a b").exit_code == 0
    run = sl.simulate("group", members=3)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a b/entries.csv"), run.entries)
    assert pd.read_csv(tmp_path / "a b/calls.csv")["rent"].sum() == run.calls["rent"].sum()


def test_a_layouts_names_are_no_formulas(tmp_path):
    sl.simulate(marked_up("=1+1")).to_csv(tmp_path)
    assert "'=1+1" in set(pd.read_csv(tmp_path / "placement.csv")["name"])
    assert list(pd.read_csv(tmp_path / "waived.csv")["reason"]) == ["'=1+1"]


@given(st.text('=+-@;,"\t\r\n a'))
def test_no_cell_starts_a_formula_whatever_the_separator(text):
    frame = pd.DataFrame({"text": [text], "held": pd.Series([text], dtype=object), "number": [-5]})
    written = csv_text(frame)
    assert written.endswith(",-5\n")
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(written.removesuffix(",-5\n")), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
