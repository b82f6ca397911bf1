import json

import pandas as pd

from splitlab.views.json_output import as_json
from splitlab.views.result import Result, ResultTable, money
from splitlab.views.terminal import as_text

FRAME = pd.DataFrame({"name": [f"[red]<i>{n}" for n in range(500)], "rent": [12_345_678] * 500})


class Long(Result):
    title = "A question"
    headline = "The answer. " * 20
    tables = (ResultTable("Keys", FRAME, {"name": "Key", "rent": money("Rent")}),)
    details = tuple(f"Detail {number}\n  and its evidence" for number in range(30))
    assumptions = tuple(f"Assumption {number}." for number in range(13))
    main_assumptions = ("5 s ledgers",)

    @property
    def data(self):
        return {"keys": FRAME}


def test_a_long_answer_fits_a_terminal_and_says_how_to_get_the_rest():
    lines = as_text(Long()).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert lines[1].startswith("The answer.")
    assert ["[red]<i>0", "1.235"] in [line.split() for line in lines]
    assert lines[-2] == "Assumes 5 s ledgers."
    assert lines[-1].startswith("--full shows")
    assert lines[-1].endswith("every assumption.")


def test_full_text_and_json_leave_nothing_out():
    text, printed = as_text(Long(), full=True), json.loads(as_json(Long()))
    assert [last in text for last in ("<i>499", "Detail 29", "Assumption 12.")] == [True] * 3
    assert printed["keys"][-1] == {"name": "[red]<i>499", "rent": 12_345_678}
    assert printed["assumptions"] == list(Long.assumptions)


def test_a_page_keeps_text_as_text(tmp_path):
    Long().to_html(tmp_path / "page.html")
    assert "[red]&lt;i&gt;0" in (tmp_path / "page.html").read_text("utf-8")


def test_headings_wrap_before_a_name_is_split():
    name, rents = "tier.Proposal=persistent", {f"rent {n}": [1] for n in range(5)}
    columns = {"name": "Side"} | {each: money("Data rent") for each in rents}

    class Wide(Long):
        tables = (ResultTable("Totals", pd.DataFrame({"name": [name], **rents}), columns),)

    assert name in as_text(Wide())
