import json

import numpy as np
import plotly.graph_objects as go
import pytest

import splitlab as sl
from splitlab.analysis.charts import lifecycle
from splitlab.analysis.charts.expiry import expiry_chart
from splitlab.analysis.charts.growth import growth_chart
from splitlab.analysis.charts.placement import holdings
from splitlab.views.amounts import change, rough_percent
from splitlab.views.theme import shortened, to_json


def named(figure):
    return {trace["name"]: trace for trace in figure["data"]}


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_the_charts_add_up_to_the_headline(contract):
    run = sl.simulate(contract)
    figure = go.Figure(json.loads(to_json(lifecycle(run))))
    top = sum(trace.y[-1] for trace in figure.data if getattr(trace, "stackgroup", None))
    assert round(top * 1000) == run.summary.bytes
    assert sum(held.rent.sum() for held in holdings(run).values()) == run.summary.data_rent


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_no_unnamed_band_hides_much_of_the_growth(contract):
    run = sl.simulate(contract)
    others = [band for name, band in named(growth_chart(run)).items() if "other key" in name]
    assert sum(band["y"][-1] for band in others) * 1000 < 0.16 * run.summary.bytes


def test_every_restoration_has_a_mark_on_the_day_that_it_is_restored():
    hot = dict.fromkeys(
        ("Storage.InvoiceHot", "Storage.StateVersion", "Storage.DirtyFields"), "persistent"
    )
    run = sl.simulate("invoice", invoices=120, tier={"Invoice.InvoiceHot": "dropped", **hot})
    figure = expiry_chart(run, rows=4)
    titles, marks = figure["layout"]["yaxis3"]["ticktext"], named(figure)["restored"]
    first = {}
    for row, day in sorted(zip(marks["y"], marks["x"], strict=True)):
        first.setdefault(titles[row], day)
    restored = run.accesses[run.accesses["restored"]].groupby("name")["ledger"].min()
    assert len(restored)
    assert first == pytest.approx(
        {shortened(n, 26): float(run.trace.day(at)) for n, at in restored.items()}, abs=0.01
    )


def test_families_in_trouble_are_never_cut():
    run = sl.simulate("group", extend_on="never", cycle_days=130, members=3)
    titles = expiry_chart(run, rows=4)["layout"]["yaxis3"]["ticktext"]
    restored = set(run.expiries["name"][run.expiries["outcome"] == "restored"])
    assert len(restored) > 10
    assert (
        len(titles)
        == len(restored & set(run.placement["name"][run.placement["kind"] != "instance key"])) + 1
    )


def test_a_row_shows_the_ttl_falling_and_jumping():
    figure = expiry_chart(sl.simulate("group"), rows=8)
    teeth = named(figure)["TTL left"]
    assert figure["layout"]["yaxis3"]["ticktext"][0] == "Code"
    end = teeth["x"].index(None)
    # Never extended, so it gets the minimum of 120 days on day 0 and at each restoration.
    left = np.interp([30, 119, 121, 250], teeth["x"][:end], teeth["customdata"][:end])
    assert left == pytest.approx([90, 1, 119, 110], abs=0.1)


def test_a_small_chance_or_difference_never_reads_as_none():
    assert [rough_percent(n) for n in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "0.1%",
        "50%",
        "99%",
        "100%",
    ]
    pairs = ((5, 5), (1001, 1000), (50, 100), (7, 2), (1, 0))
    assert [change(*pair) for pair in pairs] == ["", "+0.1%", "−50%", "×3.5", "from 0"]
