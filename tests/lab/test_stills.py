"""`splitlab lab` in a real browser: from a still to a live widget, and back at each save."""

import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import splitlab as sl
from splitlab.files import shipped
from splitlab.lab.stills import WIDGET, keep_stills
from tests.browser import PATIENCE_MS, jupyter_lab, needs_browser

KERNEL_IS_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    command = [
        "env",
        f"PYTHONPATH={Path(__file__).parents[2]}",
        sys.executable,
        "-m",
        "splitlab",
        "lab",
        folder,
    ]
    with pytest.MonkeyPatch.context() as patch:
        sl.import_source(shipped("notebooks") / "example", folder / "mine")
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
        with jupyter_lab(folder, command=command, width=1366, height=768) as lab:
            yield lab


@needs_browser
def test_one_click_makes_it_live_and_a_save_keeps_its_last_state(lab):
    page = lab.open("02-group.ipynb")
    expect(page.get_by_text("This is a saved picture.")).to_be_in_viewport(timeout=PATIENCE_MS)
    page.get_by_role("button", name="Run this notebook").click()
    page.locator(".splitlab-dashboard .main-svg").first.wait_for()
    page.wait_for_function(KERNEL_IS_IDLE)
    expect(page.get_by_role("heading", name="How much does a savings")).to_be_in_viewport()

    lab.redrawn(lambda: lab.type("Members", "12"))
    lab.settled()
    for _ in range(60):  # the still follows once the widget has come to rest
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        if "members=12" in (lab.folder / "02-group.ipynb").read_text("utf-8"):
            break
        page.wait_for_timeout(1_000)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

    still = lab.open("02-group.ipynb").locator(".splitlab-still")
    expect(still).to_contain_text("members=12", timeout=PATIENCE_MS)
    expect(still.locator(".main-svg").first).to_be_visible()
    expect(still.get_by_role("button", name="Run this notebook")).to_be_visible()
    assert "Error displaying widget" not in page.locator(".jp-Notebook").inner_text()


@needs_browser
def test_a_run_from_mid_notebook_keeps_the_readers_place_until_they_move(lab):
    page = lab.open("01-tour.ipynb")
    heading = page.get_by_role("heading", name="4. Archived, or lost")
    heading.evaluate("it => it.scrollIntoView()")
    cell = page.locator(".jp-CodeCell", has_text="archived_or_lost")
    cell.get_by_role("button", name="Run this notebook").click()
    last = page.locator(".jp-CodeCell").last
    expect(last.locator(".splitlab")).to_be_attached(timeout=PATIENCE_MS)
    expect(cell.get_by_role("button", name="Show the answer")).to_be_in_viewport()
    expect(heading).to_be_in_viewport()

    page.get_by_title("Table of Contents").click()
    page.locator(".jp-tocItem-content", has_text="Where to go next").click()
    page.wait_for_timeout(500)  # long enough to have been pulled back
    expect(page.get_by_role("heading", name="Where to go next")).to_be_in_viewport()


@needs_browser
def test_a_click_before_the_kernel_has_started_waits_for_it(lab):
    page, held = lab.page, []

    def hold_the_start(route):
        held.append(route) if route.request.method == "POST" else route.continue_()

    page.route(re.compile(r"/api/sessions(\?|$)"), hold_the_start)
    page.goto(f"{lab.url}/lab/tree/04-stream.ipynb?reset&token={lab.token}")
    page.get_by_role("button", name="Run this notebook").click()
    expect(page.get_by_role("button", name="Starting Python")).to_be_visible()
    while not held:
        page.wait_for_timeout(100)
    held[0].continue_()
    page.locator(".splitlab-dashboard .main-svg").first.wait_for()
    page.unroute_all()


@needs_browser
def test_an_imported_notebook_runs_to_its_end_at_one_click_and_stays_at_its_top(lab):
    page = lab.open("mine/loyalty.ipynb")
    page.get_by_role("button", name="Run this notebook").click()
    expect(page.locator(".splitlab-stepper")).to_be_attached(timeout=PATIENCE_MS)
    expect(page.get_by_role("heading", name="loyalty: what will")).to_be_in_viewport()


@needs_browser
def test_the_manual_opens_from_the_tour(lab):
    page = lab.open("01-tour.ipynb")
    page.get_by_text("What to notice").last.click()
    page.get_by_role("link", name="The manual").click()
    page.locator(".jp-MarkdownViewer").get_by_role("link", name="Settings").click()
    page.get_by_role("heading", name="Settings and assumptions").wait_for()


def test_a_save_leaves_other_peoples_widgets_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITLAB_STILLS", str(tmp_path))
    (tmp_path / "ours.html").write_text("still")
    outputs = [{"data": {WIDGET: {"model_id": id}}} for id in ("ours", "theirs", "../ours")]
    keep_stills({"type": "notebook", "content": {"cells": [{"outputs": outputs}]}})
    assert [list(output["data"]) for output in outputs] == [["text/html"], [WIDGET], [WIDGET]]
