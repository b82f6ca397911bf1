"""The report in a real browser and on paper, and the CSV files."""

import csv
import io
import json
import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.export import csv_text
from splitlab.analysis.report import report_page
from tests.browser import browser_page, needs_browser
from tests.designs import design
from tests.views import CHART_TEXT_OUTSIDE

MARKUP = "</script></title><img src=x.png onerror=alert`1`> & $x$ 'é'"
MARGIN_POINTS = 40  # 15 mm, less what Chromium rounds away


def marked_up(name):
    quoted = json.dumps(name)
    return design(
        f"""
        keys.{quoted} = {{ key = "K::A", type = "bool", tier = "temporary", purpose = {quoted} }}
        waivers = [{{ rule = "never-extended", reason = {quoted} }}]
        """,
        f"title = {quoted}\ndescription = {quoted}\nassumptions = [{quoted}]",
    )


@pytest.fixture(scope="module")
def invoices():
    """It has an error, warnings, and some forty findings for information."""
    return sl.simulate("invoice", invoices=100)


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def squeezed(text):
    """Without what a line's end may add or take."""
    return re.sub(r"[\s\-\ufffe\x02]", "", text)


@needs_browser
def test_the_report_asks_for_nothing_and_keeps_text_as_text(page, tmp_path):
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    path = sl.report(marked_up(MARKUP), tmp_path / "marked up.html")
    page.goto(path.as_uri())
    assert (requests, problems) == ([path.as_uri()], [])
    assert page.locator("img, script").count() == 0
    assert MARKUP in page.title()
    assert page.locator("body").inner_text().count(MARKUP) >= 7
    assert "</script>" in "".join(page.locator(".splitlab-chart").all_text_contents())


@needs_browser
def test_the_charts_show_where_scripts_are_blocked_as_in_jupyterlabs_viewer(page, tmp_path):
    sl.report("group", tmp_path / "group.html")
    (tmp_path / "viewer.html").write_text('<iframe sandbox src="group.html" width=900></iframe>')
    page.goto((tmp_path / "viewer.html").as_uri())
    charts = page.frame_locator("iframe").locator(".splitlab-chart")
    for number, title in enumerate(("Storage growth", "Expiry", "Tier placement")):
        assert title in charts.nth(number).text_content()
        widths = [
            path.bounding_box()["width"] for path in charts.nth(number).locator("path").all()[:9]
        ]
        assert max(widths) > 100


@needs_browser
@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_report_prints_whole_and_alike_from_light_and_dark(page, invoices, paper, tmp_path):
    page.goto(sl.report(invoices, tmp_path / "report.html").as_uri())
    printed = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        printed[scheme] = pypdfium2.PdfDocument(page.pdf(format=paper))
    sheets = [sheet.get_textpage() for sheet in printed["dark"]]
    text = squeezed("".join(sheet.get_text_range() for sheet in sheets))

    assert (invoices.findings["severity"] == "info").sum() >= 40
    labels = page.locator(".splitlab-chart text").all_text_contents()
    for part in (
        *invoices.findings["evidence"],
        *invoices.findings["fix"],
        *invoices.placement["name"],
        *invoices.payers["caller"],
        *labels,
    ):
        assert squeezed(part) in text
    assert "Failed: 1 error" in sheets[0].get_text_range()

    for light, dark, words in zip(printed["light"], printed["dark"], sheets, strict=True):
        pixels = dark.render(grayscale=True).to_numpy().squeeze()
        assert (pixels == light.render(grayscale=True).to_numpy().squeeze()).all()
        assert (np.median(pixels), pixels.min() < 60) == (255, True)  # dark ink on white
        boxes = (words.get_charbox(index) for index in range(words.count_chars()))
        assert max(right for _, _, right, _ in boxes) <= dark.get_width() - MARGIN_POINTS


@needs_browser
def test_on_paper_nothing_is_wider_than_the_page_and_a_fix_has_the_whole_width(page, tmp_path):
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    for contract in ("group", "stream", marked_up("Long" * 40)):
        page.goto(sl.report(contract, tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 680
        assert page.locator(".finding p", has_text="Fix.").first.bounding_box()["width"] > 600
        assert page.evaluate(CHART_TEXT_OUTSIDE) == []
    page.emulate_media(media="null")


def test_the_report_leads_with_its_verdict_and_its_costs_add_up(invoices):
    page = unescape(report_page(invoices))
    headings = re.findall(r"<h2[^>]*>([\w ]+)", page)
    assert headings[:6] == ["Verdict", "Findings", "Costs", "Charts", "Keys", "Assumptions"]
    assert f'verdict error">{sl.check(invoices).verdict}<' in page
    assert "<details" not in page

    many = sl.simulate("stream", streams=30, recipients=30)
    payers = report_page(many).partition("By payer")[2].partition("</table>")[0]
    *paid, everyone = map(float, re.findall(r">([\d.]+)</td></tr>", payers))
    assert f">{len(many.payers) - 25} others<" in payers
    assert sum(paid) == pytest.approx(everyone, rel=1e-3)
    assert everyone == pytest.approx(many.summary.fee / sl.XLM, rel=1e-3)


@pytest.mark.parametrize(
    ("source", "verdict"),
    [("macro_old.rs", "No verdict, as some storage"), ("noise.rs", "No fault is established")],
)
def test_a_guess_or_unread_storage_is_never_a_pass(source, verdict):
    page = report_page(sl.simulate(Path(__file__).parents[1] / "inputs" / source))
    assert f'verdict ">{verdict}' in page
    assert "A sketch" in page


def test_the_report_names_its_settings_and_the_run_that_its_steps_open(tmp_path):
    path = sl.report(
        "invoice", tmp_path / "report.html", invoices="4", **{"extend_to.invoice": 10**6}
    )
    page = unescape(path.read_text("utf-8"))
    assert ", invoices=4, extend_to.invoice=1000000.</p>" in page
    line = re.search(r"^run = (.*)", page, re.MULTILINE)[1]
    assert "invoices=4," in line
    assert all(evidence in page for evidence in eval(line).findings["evidence"])


def test_the_reports_command_writes_the_same_report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = sl.simulate("group", variant="minimal", network="testnet", members=3, cycle_days=9)
    page = sl.report(run, "first.html").read_text("utf-8")
    command = unescape(re.search(r"<pre[^>]*>(splitlab [^<]*)</pre>", page)[1])
    assert cli(*shlex.split(command)[1:]).exit_code == 0
    assert (tmp_path / "report.html").read_text("utf-8") == page
    for shown in (
        f"{run.summary.bytes:,}",
        str(run.network),
        *run.findings["fix"],
        "max_entry_ttl",
    ):
        assert shown in unescape(page)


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
