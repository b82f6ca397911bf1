"""The stepper in real JupyterLab, on a screen of 1366 x 768."""

import pytest
from playwright.sync_api import expect

import splitlab as sl
from tests.browser import PATIENCE_MS, jupyter_lab, needs_browser

pytestmark = needs_browser
# The tallest step, and whatever in it scrolls by itself or is wider than its place.
MEASURE = """async (stepper) => {
  const forward = stepper.querySelector('[data-action="forward"]');
  const position = () => stepper.querySelector(".splitlab-position").textContent;
  let tallest = 0;
  const boxes = [];
  const move = async () => {
    const before = position();
    forward.click();
    while (position() === before) await new Promise((resolve) => setTimeout(resolve, 5));
  };
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await move(); // by when the kernel has heard of the stepper's size
  for (;;) {
    tallest = Math.max(tallest, stepper.offsetHeight);
    for (const each of [stepper, ...stepper.querySelectorAll("div, table")]) {
      const clips = getComputedStyle(each).overflowY !== "visible";
      const scrolls = clips && each.scrollHeight > each.clientHeight;
      const isWide = each.offsetWidth > stepper.offsetWidth;
      if (each.checkVisibility() && (scrolls || isWide)) boxes.push(each.className);
    }
    if (forward.ariaDisabled === "true") return [tallest, boxes];
    await move();
  }
}"""


@pytest.fixture(scope="module")
def lab():
    with jupyter_lab(width=1366, height=768) as lab:
        lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield lab


@pytest.mark.parametrize("files", ["collapseLeft", "expandLeft"])
def test_every_step_of_each_contract_fits_the_screen_with_no_box_inside_a_box(lab, files):
    steppers = [
        "sl.step('stream', streams=2)",
        "sl.step('group', members=5)",
        "sl.step('invoice', invoices=2)",
        "sl.step('invoice', 'limit-reached:Instance', invoices=4,"
        " contract_data_entry_size_bytes=3000)",
    ]
    page = lab.run_cells("import splitlab as sl", *steppers)
    expect(page.locator(".splitlab-stepper .strip")).to_have_count(4, timeout=PATIENCE_MS)
    page.evaluate(f"jupyterapp.shell.{files}()")
    room = page.locator(".jp-WindowedPanel-outer").first.bounding_box()["height"]
    for stepper in page.locator(".splitlab-stepper").all():
        tallest, boxes = stepper.evaluate(MEASURE)
        assert (tallest <= room, boxes) == (True, []), (tallest, room)


def test_in_a_dashboard_it_needs_no_scrolling(lab):
    page = lab.run_cells("import splitlab as sl\nsl.explore('group', members=5).show('steps')")
    stepper = page.locator(".splitlab-stepper")
    expect(stepper).to_contain_text("On day 0", timeout=PATIENCE_MS)
    assert stepper.evaluate(MEASURE)[1] == []


def test_an_auditor_steps_follows_a_key_opens_a_finding_and_copies(lab):
    expected = sl.step("stream", "restoration", key="Stream(1)", streams=2)
    page = lab.run_cells("import splitlab as sl\nsl.step('stream', streams=2)")
    stepper = page.locator(".splitlab-stepper")

    def shows(text, where=".splitlab-sentence"):
        expect(stepper.locator(where)).to_contain_text(text, timeout=PATIENCE_MS)

    def press(title):
        stepper.locator("button:visible", has_text=title).first.click()

    def copied(title):
        press(title)
        return page.evaluate("navigator.clipboard.readText()")

    shows("admin calls init()")
    press("Forward")
    shows("sender 1 calls approve")
    page.keyboard.press("ArrowRight")
    shows("sender 1 calls create_stream")
    page.keyboard.press("ArrowLeft")
    shows("sender 1 calls approve")
    stepper.locator(".strip .restoration").first.click()
    shows("On day 120, recipient 1 calls withdraw")
    page.keyboard.press("ArrowLeft")
    shows("On day 120, 5 entries are archived")
    track = stepper.locator(".strip input")
    track.click(position={"x": track.bounding_box()["width"] - 2, "y": 7})
    shows("On day 185, recipient 2")

    press("Stream(1)")
    shows("sender 2: create_stream", ".life")
    press("Clear")
    expect(stepper.get_by_label("Key")).to_have_value("", timeout=PATIENCE_MS)
    stepper.get_by_label("Key").fill("Stream(1)")
    page.keyboard.press("Enter")
    stepper.locator(".life tr.restored button").click()
    shows(expected.step.sentence)
    stepper.locator(".entry summary .chip").first.click()
    expect(stepper.locator(".changed").first).to_be_visible()
    stepper.get_by_label("XDR of").select_option(label="Stream(1), persistent")
    assert copied("Copy LedgerEntry") == expected.step.encoded("Stream(1)").ledger_entry
    assert copied("Copy as Markdown") == expected.markdown()
    press("Play")
    shows("On day 185, recipient 2")

    stepper.locator("select[name=finding]").select_option("extension-never-fires:Stream")
    shows("Extension never fires: Stream", ".finding")
    assert copied("Copy as Markdown") == expected.go("extension-never-fires:Stream").markdown()
