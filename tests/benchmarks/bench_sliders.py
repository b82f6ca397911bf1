"""Slider to paint in real JupyterLab, beside the same panel fed pictures made beforehand."""

from pathlib import Path
from statistics import median

from tests.browser import jupyter_lab

MOVES = 20
PATTERNS = Path(__file__).parents[2] / "notebooks/patterns"
# The panel, and the control that goes back and forth between its value and the next lower one.
PANELS = {
    "group, N = C = 20": ("sl.explore('group', members=20)", "members"),
    "invoice": ("sl.explore('invoice')", "invoices"),
    "stream": ("sl.explore('stream')", "streams"),
    "tour: tiers": ("lessons.three_tiers()", "users"),
    "tour: TTL": ("lessons.ttl_over_time()", "gap"),
    "tour: expiry": ("lessons.archived_or_lost()", "day"),
    "tour: who pays": ("lessons.who_pays()", "threshold"),
    "tour: choosing": ("lessons.choose_a_tier()", "days"),
    "patterns: list": (f"lessons.pattern('{PATTERNS}/list.toml', items=(1, 200, 2000))", "items"),
    "patterns: payouts": (
        f"lessons.pattern('{PATTERNS}/payouts.toml', recipients=(1, 50, 100))",
        "recipients",
    ),
}
LIVE = """
import json, ipywidgets, splitlab as sl
from splitlab import lessons
from splitlab.views.live import Panel, Picture
live = {panel}
slider = live.controls["{control}"].add_class("timed")
pictures, start = {{}}, slider.value
for slider.value in (start - slider.step, start):
    pictures[slider.value] = Picture(json.loads(live.chart.figure), "", live.text.value)
live
"""
BARE = """
twin = ipywidgets.IntSlider(start, min=slider.min, max=slider.max, step=slider.step)
Panel(lambda value: pictures[value], {"value": twin.add_class("timed")})
"""
MOVE = """(handle, key) => new Promise(resolve => {
  const panel = handle.closest(".splitlab"), start = performance.now();
  const painted = () => requestAnimationFrame(() => resolve(performance.now() - start));
  panel.querySelector(".splitlab-chart").addEventListener("splitlab-drawn", painted, {once: true});
  handle.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""
REST_MS = 250


def main():
    print(f"{'':20}{'live':>9}{'bare':>9}  ratio (goal: 2)")
    with jupyter_lab(height=2600) as lab:
        for name, (panel, control) in PANELS.items():
            page = lab.run_cells(LIVE.format(panel=panel, control=control), BARE)
            handles, times = page.locator(".timed .noUi-handle").all(), ([], [])
            for handle, taken in zip(handles, times, strict=True):
                page.wait_for_timeout(3_000)  # for any risk estimate still running
                for move in range(MOVES):
                    taken.append(handle.evaluate(MOVE, ("ArrowLeft", "ArrowRight")[move % 2]))
                    page.wait_for_timeout(REST_MS)
            live, bare = map(median, times)
            print(f"{name:20}{live:6.0f} ms{bare:6.0f} ms  {live / bare:.2f}", flush=True)
