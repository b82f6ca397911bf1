import json
from pathlib import Path

import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from splitlab import lessons
from tests.browser import PATIENCE_MS, jupyter_lab, needs_browser

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
TOUR = [name for name in lessons.__all__ if name != "pattern"]


def ends(control):
    if hasattr(control, "options"):
        return control.options
    return (control.min, control.max) if hasattr(control, "max") else (True, False)


@pytest.mark.parametrize("name", TOUR)
def test_every_control_draws_at_both_ends(name):
    panel = getattr(lessons, name)()
    for control in panel.controls.values():
        for value in (*ends(control), control.value):
            control.value = value
            assert go.Figure(json.loads(panel.chart.figure)).data, panel.summary


def test_raising_the_threshold_takes_extend_to_with_it():
    panel = lessons.ttl_over_time(threshold=1, extend_to=7)
    panel.controls["threshold"].value = 8
    assert panel.controls["extend_to"].value == 8
    assert "up to 8 days apart" in panel.summary


def test_a_pattern_gives_its_totals_and_its_conclusion():
    told = lessons.pattern(NOTEBOOKS / "patterns/list.toml", items=(1, 2_000, 2_000)).summary
    assert "The cheapest that works: pages of 100, by " in told
    assert told.count("XLM in all") == 3


def test_the_instance_holds_711_balances():
    assert 108 + 711 * 92 <= 65_536 < 108 + 712 * 92
    assert "fails" not in lessons.three_tiers(711).summary
    assert "65,612 B, too big" in lessons.three_tiers(712).summary


@pytest.mark.parametrize(
    ("lesson", "settings", "told"),
    [
        (lessons.ttl_over_time, {"gap": 5, "threshold": 7, "extend_to": 7}, " 0 restored"),
        (lessons.ttl_over_time, {"gap": 179, "threshold": 179, "extend_to": 179}, " 0 restored"),
        # 200 B x 1,000 stroops a KiB x 6,307,200 ledgers / (1,024 x 1,215) = 1,013,889 stroops
        (lessons.a_year_of_rent, {}, "5,070 stroops for a byte, and 0.1014 XLM for 200 B"),
        (lessons.archived_or_lost, {"day": 1}, "PAID A SECOND TIME"),
        (lessons.choose_a_tier, {"days": 179}, "on day 179 it is still live"),
        (lessons.choose_a_tier, {"days": 181}, "LOST"),
    ],
)
def test_what_the_tour_says_will_happen_when_a_slider_moves(lesson, settings, told):
    assert told in lesson(**settings).summary


@pytest.mark.parametrize(("updates", "cheaper"), [(1_000, "packed"), (1_300, "split")])
def test_splitting_a_field_pays_off_only_after_a_thousand_updates(updates, cheaper):
    panel = lessons.pattern(NOTEBOOKS / "patterns/fields.toml", update_times=(0, updates, updates))
    rent, fees = json.loads(panel.chart.figure)["data"]
    assert (
        min(zip(map(sum, zip(rent["x"], fees["x"], strict=True)), rent["y"], strict=True))[1]
        == cheaper
    )


@needs_browser
def test_every_picture_of_the_tour_and_the_patterns_follows_its_controls():
    with jupyter_lab(NOTEBOOKS) as lab:
        for notebook, pictures in (("01-tour.ipynb", len(TOUR)), ("06-patterns.ipynb", 4)):
            panels = lab.run(notebook).locator(".splitlab").all()
            assert len(panels) == pictures
            for panel in panels:
                before = panel.locator(".splitlab-text").text_content()
                assert panel.locator(".splitlab-text").is_visible() == (pictures == 4)
                if panel.locator(".noUi-handle").count():
                    panel.locator(".noUi-handle").first.press("ArrowRight")
                else:
                    panel.locator("select").first.select_option(index=1)
                expect(panel.locator(".splitlab-text")).not_to_have_text(
                    before, timeout=PATIENCE_MS
                )
                expect(panel.locator(".splitlab-text")).to_be_visible(timeout=PATIENCE_MS)


def test_a_new_entry_is_told_apart_from_its_first_extension():
    told = lessons.ttl_over_time(threshold=150, extend_to=170).summary
    assert "starts with 120.0 days" in told
    assert "its first write extends it to 170.0" in told
