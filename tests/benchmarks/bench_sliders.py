"""Slider to paint in real JupyterLab, beside the same panel fed pictures made beforehand."""

from pathlib import Path
from statistics import median

from splitlab.engine import binding
from tests.browser import jupyter_lab

ROUNDS, MOVES = 3, 10
PATTERNS = Path(__file__).parents[2] / "notebooks/patterns"
# The panel, and the control that goes back and forth between its value and the next lower one.
DASHBOARDS = {
    "group": ("sl.explore('group')", "members"),
    "group, a TTL": ("sl.explore('group')", "extend_to.persistent"),
    "invoice": ("sl.explore('invoice')", "invoices"),
    "stream": ("sl.explore('stream')", "streams"),
    "group, N = C = 20": ("sl.explore('group', members=20)", "members"),
    "group, N = C = 50": ("sl.explore('group', members=50)", "members"),
    "200 invoices": ("sl.explore('invoice', invoices=200)", "invoices"),
}
if binding.is_installed():
    LIFECYCLE = PATTERNS.parent / "example/lifecycle.py"
    DASHBOARDS["compiled, a TTL"] = (f"sl.explore('{LIFECYCLE}')", "extend_to.Card")
LESSONS = {
    "tour: tiers": ("lessons.three_tiers()", "users"),
    "tour: TTL": ("lessons.ttl_over_time()", "gap"),
    "tour: expiry": ("lessons.archived_or_lost()", "day"),
    "tour: rent": ("lessons.a_year_of_rent()", "size"),
    "tour: who pays": ("lessons.who_pays()", "threshold"),
    "tour: choosing": ("lessons.choose_a_tier()", "days"),
    "patterns: list": (f"lessons.pattern('{PATTERNS}/list.toml', items=(1, 200, 2000))", "items"),
    "patterns: payouts": (
        f"lessons.pattern('{PATTERNS}/payouts.toml', recipients=(1, 50, 100))",
        "recipients",
    ),
}
LIVE_DASHBOARD = """
import splitlab as sl
live = {panel}
live.sidebar.rows["{control}"].slider.add_class("timed")
live
"""
# A second dashboard, whose slider only sends again what each of its parts showed at that value.
BARE_DASHBOARD = """
bare = {panel}
row, drawn = bare.sidebar.rows["{control}"], bare.results
parts = [(row.entry, "value"), (bare.changes, "html"), (bare.footer, "html")]
parts += [(each, "figure") for each in (drawn.growth, drawn.placement, drawn.expiry)]
parts += [(drawn.headline, "html")]
pictures, start = {{}}, row.slider.add_class("timed").value
for row.slider.value in (start - 1, start):
    bare.run
    pictures[row.slider.value] = [getattr(*part) for part in parts]
row.slider.unobserve_all("value"), row.entry.unobserve_all("value")
row.slider.observe(
    lambda move: [setattr(*part, shown) for part, shown in zip(parts, pictures[move.new])], "value"
)
bare
"""
LIVE = """
import json, ipywidgets, splitlab as sl
from splitlab import lessons
from splitlab.views.live import Panel, Picture
live = {panel}
slider = live.controls["{control}"].add_class("timed")
place = "index" if hasattr(slider, "options") else "value"
pictures, start = [], getattr(slider, place)
for position in (start - getattr(slider, "step", 1), start):
    setattr(slider, place, position)
    pictures.append(Picture(json.loads(live.chart.figure), "", live.text.value))
live
"""
BARE = """
plain = ipywidgets.IntSlider(1).add_class("timed")
Panel(lambda value: pictures[value], {{"value": plain}})
"""
MOVE = """(handle, key) => new Promise((resolve, reject) => {
  const chart = [...handle.closest(".splitlab").querySelectorAll(".splitlab-chart")].at(-1);
  const start = performance.now();
  chart.addEventListener("splitlab-drawn", function drawn() {
    // A dashboard's last chart is also drawn when the previous move's risk arrives.
    if (chart.closest(".splitlab-dashboard") && !chart.textContent.includes("Sampling")) return;
    chart.removeEventListener("splitlab-drawn", drawn);
    requestAnimationFrame(() => resolve(performance.now() - start));
  });
  setTimeout(() => reject(new Error("no chart was drawn")), 30_000);
  handle.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""
REST_MS = 250


def main(only=""):
    print(f"{'':20}{'live':>9}{'bare':>9}  ratio (goal: 1.5, and 4 for the two largest)")
    cases = {name: (LIVE_DASHBOARD, BARE_DASHBOARD, *case) for name, case in DASHBOARDS.items()}
    cases |= {name: (LIVE, BARE, *case) for name, case in LESSONS.items()}
    with jupyter_lab(height=2600) as lab:
        for name, (*cells, panel, control) in cases.items():
            if only in name:
                page = lab.run_cells(*(cell.format(panel=panel, control=control) for cell in cells))
                lab.settled()
                page.wait_for_timeout(3_000)  # for the first risk estimates
                live, bare = map(median, _times(page))
                print(f"{name:20}{live:6.0f} ms{bare:6.0f} ms  {live / bare:.2f}", flush=True)


def _times(page):
    """The two take turns, so that a slow spell of the machine falls on both."""
    live, bare = page.locator(".timed .noUi-handle").all()
    taken = {live: [], bare: []}
    for handle in (live, bare) * ROUNDS:
        page.wait_for_timeout(3_000 if handle is bare else 500)  # for the live one's risk to finish
        for move in range(MOVES):
            taken[handle].append(handle.evaluate(MOVE, ("ArrowLeft", "ArrowRight")[move % 2]))
            page.wait_for_timeout(REST_MS)
    return taken.values()
