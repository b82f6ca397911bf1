"""The dashboard in real JupyterLab, on a laptop's screen with the file browser open."""

import random
import re

import pytest
from playwright.sync_api import expect

import splitlab as sl
from splitlab.analysis.saved import read_saved
from splitlab.dashboard.controls import controls
from splitlab.dashboard.sidebar import typed
from tests.browser import PATIENCE_MS, jupyter_lab, needs_browser
from tests.dashboard.test_dashboard import by_command, totals

pytestmark = needs_browser
expect.set_options(timeout=PATIENCE_MS / 4)

STACK_TOP = """Math.round(1000 *
  (document.querySelector('.splitlab-growth .splitlab-chart')?.data ?? [])
  .filter(trace => trace.stackgroup).reduce((sum, trace) => sum + trace.y.at(-1), 0))"""
# The ratio of each text's luminance to the page's, for the least legible text.
LEAST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  const paper = getComputedStyle(document.querySelector(".jp-Notebook")).backgroundColor;
  const luminance = (colour) => {
    for (canvas.fillStyle of [paper, colour]) canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const texts = document.querySelectorAll(
    ".splitlab-dashboard :is(span, label, small, b, input, select, td, th, text:not(.bartext))");
  return Math.min(...[...texts].map((text) => {
    const style = getComputedStyle(text);
    const ratio = luminance(text.tagName === "text" ? style.fill : style.color) / luminance(paper);
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def lab():
    with jupyter_lab(width=1366, height=768) as lab:
        yield lab


def explore(lab, arguments):
    page = lab.run_cells(f"import splitlab as sl\nsl.explore({arguments})")
    page.evaluate("jupyterapp.shell.expandLeft()")
    lab.settled()
    page.locator(".splitlab-dashboard").evaluate("it => it.scrollIntoView({block: 'center'})")
    return page


def wait_for_run(page, run):
    page.wait_for_function(f"{STACK_TOP} === {run.summary.bytes}")
    expect(page.locator(".splitlab-cards")).to_contain_text(f"{run.summary.bytes:,} B")
    expect(page.locator(".splitlab-cards")).to_contain_text(sl.xlm(run.summary.fee))


def save(lab):
    lab.page.get_by_role("button", name="Save", exact=True).click()
    expect(lab.page.locator(".notice")).to_contain_text("Saved.")
    return lab.folder / re.search(r'"(.+)"', lab.page.locator(".notice").inner_text())[1]


def test_the_sliders_the_headline_and_all_three_charts_share_a_laptops_screen(lab):
    page = explore(lab, "'group'")
    lab.press("Members")
    wait_for_run(page, sl.simulate("group", members=11))
    lab.settled()
    charts = page.locator(".splitlab-chart").all()
    assert len(charts) == 3
    sliders = [lab.control(title) for title in ("Members", "Cycles", "threshold", "extend_to")]
    for part in (*sliders, page.locator(".splitlab-cards"), *charts):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert all(chart.bounding_box()["height"] > 180 for chart in charts)


def test_a_saved_design_comes_back_whole(lab):
    page = explore(lab, "'group'")
    lab.type("Members", "4")
    lab.type("extend_to", "1,234,567")
    page.get_by_role("tab", name="Keys").click()
    page.get_by_label("tier.Member.Streak").select_option("temporary")
    expect(page.locator(".splitlab-changes li")).to_have_count(3)
    path = save(lab)
    tuning = {"members": 4, "extend_to.persistent": 1_234_567, "tier.Member.Streak": "temporary"}
    run = sl.simulate("group", **tuning)
    wait_for_run(explore(lab, repr(path.name)), run)
    expect(lab.control("extend_to").locator("input")).to_have_value("1,234,567")
    expect(page.locator(".splitlab-changes li")).to_have_count(3)
    assert by_command(f"splitlab run {path}") == totals(run)


def test_a_refused_choice_in_the_table_goes_back(lab):
    page = explore(lab, "'invoice', invoices=2")
    lab.type("Invoices", "130")
    expect(lab.control("Invoices").locator(".noUi-handle")).to_have_attribute(
        "aria-valuenow", "130.0"
    )
    lab.type("Invoices", "2")
    page.get_by_role("tab", name="Keys").click()
    tier = page.get_by_label("tier.Storage.InvoiceHot")
    tier.select_option("persistent")
    expect(page.locator(".notice")).to_contain_text("same entry")
    expect(tier).to_have_value("instance")


def test_a_random_walk_ends_with_the_controls_the_run_and_the_command_in_agreement(lab):
    page, rng, refusals = explore(lab, "'stream', streams=5"), random.Random(1), 0
    for _ in range(40):  # without waiting for the kernel, as an impatient hand would
        kind = rng.choice(["slide", "slide", "type", "type", "choose", "undo"])
        selector = {"slide": ".noUi-handle", "type": ".splitlab-row input"}.get(kind)
        selector = (
            selector or {"choose": ".splitlab-row select", "undo": "[data-action=undo]"}[kind]
        )
        page.evaluate(
            """([selector, place, kind, key, text]) => {
              const all = [...document.querySelectorAll(selector)];
              const it = all[Math.floor(place * all.length)];
              if (kind === "undo") return it?.click();
              if (kind === "slide") return it.dispatchEvent(new KeyboardEvent("keydown", {key}));
              if (kind === "type") it.value = text;
              else it.selectedIndex = (it.selectedIndex + 1) % it.length;
              it.dispatchEvent(new Event("change", {bubbles: true}));
            }""",
            [
                *(selector, rng.random(), kind, rng.choice(["ArrowLeft", "ArrowRight", "PageUp"])),
                rng.choice(["3", "45d", "250", "", "-1", "abc", "1e12"]),
            ],
        )
        page.wait_for_timeout(rng.choice([0, 0, 50, 300]))
        refusals += page.locator(".notice.refusal").count()
    assert refusals
    page.wait_for_timeout(2_000)
    source, settings = read_saved(save(lab))
    run = sl.simulate(source, **settings)
    wait_for_run(page, run)
    assert by_command(page.locator(".command code").inner_text()) == totals(run)
    on_screen = page.locator(".splitlab-row").evaluate_all(
        """rows => rows.map(row => [row.querySelector("label > span").textContent,
          row.querySelector("input, select").value,
          Number(row.querySelector(".noUi-handle")?.ariaValueNow ?? -1)])"""
    )
    assert sorted(on_screen) == sorted(
        [each.title, typed(each.value), round(each.value / each.slide.step) if each.slide else -1]
        for each in controls(run.plan).values()
    )


def test_a_drag_across_slow_runs_keeps_the_controls_alive_and_ends_on_the_last_value(lab):
    page = explore(lab, "'group', members=30")
    groups = lab.control("Groups")
    track = groups.locator(".noUi-base").bounding_box()
    groups.locator(".noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"], track["y"], steps=20)
    expect(groups.locator("input")).to_have_value("20")
    expect(page.locator(".splitlab-headline")).to_have_css("opacity", "0.35")
    page.mouse.move(track["x"] + track["width"] / 19, track["y"], steps=20)
    page.mouse.up()
    wait_for_run(page, sl.simulate("group", members=30, groups=2))
    expect(groups.locator("input")).to_have_value("2")


def test_a_click_applies_advice_opens_a_trouble_or_sets_the_codes_size(lab):
    page = explore(lab, "'stream', streams=3")
    page.get_by_role("button", name="assumed size").click()
    expect(lab.control("Wasm bytes").locator("input")).to_be_focused()
    page.locator("button.splitlab-banner.restored").click()
    expect(page.locator(".splitlab-stepper")).to_contain_text("On day 120")
    page.get_by_role("tab", name="Advice").click()
    page.get_by_role("button", name="Apply all").click()
    advised_fee = sl.xlm(sl.simulate(sl.advise("stream", streams=3).plan).summary.fee)
    expect(page.locator(".splitlab-cards")).to_contain_text(advised_fee)


def test_the_dark_theme_is_legible(lab):
    page = explore(lab, "'group'")
    theme = "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    page.evaluate(theme)
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    page.wait_for_function(f"({LEAST_CONTRAST})() > 4.5")
    page.get_by_role("tab", name="Keys").click()
    page.locator("table.keys").wait_for()
    assert page.evaluate(LEAST_CONTRAST) > 4.5
