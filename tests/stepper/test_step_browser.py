"""The stepper's controls in real JupyterLab."""

from playwright.sync_api import expect

import splitlab as sl
from tests.browser import PATIENCE_MS, jupyter_lab, needs_browser


@needs_browser
def test_an_auditor_steps_filters_jumps_and_copies():
    expected = sl.step("stream", "restoration", key="Stream(1)", streams=2)
    with jupyter_lab() as lab:
        lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page = lab.run_cells("import splitlab as sl\nsl.step('stream', streams=2)")

        def shows(text, where=".splitlab-sentence"):
            expect(page.locator(where)).to_contain_text(text, timeout=PATIENCE_MS)

        def press(title):
            page.locator(".splitlab-stepper button", has_text=title).click()

        def copied(title):
            press(title)
            return page.evaluate("navigator.clipboard.readText()")

        shows("admin calls init()")
        press("Forward")
        shows("sender 1 calls approve")
        press("Back")
        shows("admin calls init()")
        page.locator(".noUi-handle").press("End")
        shows("On day 185, recipient 2")
        key = lab.control("Key").locator("input")
        key.fill("Stream(1)")
        key.press("Enter")
        shows("7 pass the filter", ".splitlab-position")
        press("Next restoration")
        shows(expected.step.sentence)
        assert page.locator(".splitlab-changed").first.inner_text().startswith("withdrawn_amount")
        lab.control("XDR of").locator("select").select_option(label="Stream(1), persistent")
        assert copied("Copy LedgerEntry") == expected.step.encoded("Stream(1)").ledger_entry
        assert copied("Copy as Markdown") == expected.markdown()
        page.locator(".widget-play button").first.click()
        shows("On day 185, recipient 2")
