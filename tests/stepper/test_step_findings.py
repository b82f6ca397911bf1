"""A finding opens on its evidence, and copies as Markdown that is fit to paste."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import splitlab as sl
from splitlab.stepper.steps import CallStep
from tests.random_layouts import random_design
from tests.stepper import act, listed

ALICE, BOB = sl.account("alice"), sl.account("bob")
TEMPORARY = {"streams": 2, "tier": {"Stream": "temporary"}}


def abandoned_stream():
    stream = sl.deploy("stream", tier={"Stream": "temporary"})
    stream.init(ALICE)
    stream.approve(ALICE, 10_000)
    stream.create_stream(ALICE, BOB, 10_000, 10, stream.now, stream.now, stream.now + 1_000)
    stream.env.advance(days=3)
    return stream


def rows_of(markdown):
    return [line.split(" | ") for line in markdown.splitlines() if line.startswith("| day")]


def test_a_loss_that_no_call_meets_opens_on_the_loss_and_not_on_the_call_before():
    stepper = sl.step(abandoned_stream(), at="data-lost:Stream")
    assert repr(stepper.step) == "On day 1, Stream(0) is lost while still needed."
    assert ">Data lost: Stream<" in stepper.screen.html


def test_a_loss_that_fails_a_call_opens_on_that_call_and_quotes_what_led_to_it():
    stepper = sl.step("stream", at="data-lost:Stream", **TEMPORARY)
    assert "fails with StreamNotFound" in stepper.step.sentence
    assert [(row[0], row[2].split(":")[0]) for row in rows_of(stepper.markdown())] == [
        ("| day 0, 2026-01-01", "created"),
        ("| day 1, 2026-01-02", "lost while still needed"),
        ("| day 30, 2026-01-31", "gone; the call fails with StreamNotFound"),
    ]


def test_growth_opens_with_its_key_first_and_quotes_its_sizes():
    stepper = sl.step("invoice", at="unbounded-growth:Address.RecipientInvoiceIds", invoices=9)
    assert listed(stepper)[0] == "RecipientInvoiceIds(recipient1)"
    sizes = [row[3] for row in rows_of(stepper.markdown())]
    assert sizes == ["164", "212 → 224", "224 → 236", "236 → 248", "248 → 260"]


@pytest.mark.parametrize(
    ("contract", "settings"),
    [
        ("stream", TEMPORARY),
        ("stream", {"streams": 3}),
        ("group", {"members": 5}),
        ("invoice", {"invoices": 6, "contract_data_entry_size_bytes": 4_000}),
        *((seed, {}) for seed in range(15)),
    ],
)
def test_every_finding_opens_on_the_entry_that_it_names_and_copies_whole(contract, settings):
    run = sl.simulate(
        random_design(contract) if isinstance(contract, int) else contract, **settings
    )
    stepper, entries = sl.step(run), run.accesses.drop_duplicates("key")
    for finding in run.findings.itertuples():
        markdown = stepper.go(finding.id).markdown()
        own = entries.query("name == @finding.key")["key"]
        if named := [key for key in own if "(" in key and key in finding.evidence]:
            assert listed(stepper)[0] in named
        elif len(own) and finding.step:
            assert listed(stepper)[0].removeprefix("Token.") in set(own)
        assert finding.id in stepper.screen.html
        assert len(markdown.splitlines()) <= 32
        words = "".join(
            child.content
            for token in MarkdownIt().enable("table").parse(markdown)
            for child in token.children or ()
        )
        for part in (finding.key, f"Severity: {finding.severity}", finding.evidence, finding.fix):
            assert part in words


def test_the_markdowns_code_opens_the_same_finding():
    markdown = sl.step("stream", at="data-lost:Stream", **TEMPORARY).markdown()
    making, opening = re.search(r"```python\n(.*)\n```", markdown, re.DOTALL)[1].splitlines()
    names = {"sl": sl}
    exec(making, names)
    assert eval(opening, names).markdown() == markdown


def test_a_check_of_a_script_leads_to_that_script():
    stream = abandoned_stream()
    checked = sl.check(stream)
    assert "sl.simulate" not in repr(checked)
    stepper = sl.step(checked, at="data-lost:Stream")
    assert stepper.steps.trace is checked.runs[0].trace
    assert "alice: create_stream" in stepper.markdown()
    assert "run = sl.record(model)" in stepper.markdown()


def test_a_check_of_many_scenarios_leads_to_the_one_that_shows_the_finding():
    checked = sl.check("stream", all_scenarios=True, streams=2)
    others = checked.findings[checked.findings["scenario"] != checked.runs[0].plan.scenario.name]
    assert len(others)
    for finding in others.itertuples():
        assert f", {finding.scenario}) on" in sl.step(checked, at=finding.id).markdown()


def test_a_finding_stays_while_stepping_and_closes_with_its_filter():
    stepper = sl.step("stream", at="data-lost:Stream", **TEMPORARY).back()
    assert not isinstance(stepper.step, CallStep)
    assert stepper.markdown().startswith("### Data lost: Stream")
    act(stepper, "finding", "finding", "")
    assert (stepper.markdown()[:10], stepper.selection.key) == ("### Expiry", "")


def test_what_rests_on_a_guess_says_so():
    stepper = sl.step(Path(__file__).parents[1] / "inputs/offer.rs", at="loss")
    assert stepper.step.sentence.endswith("lost while still needed (on a guess).")
    for shown in (stepper.screen.html, stepper.markdown()):
        assert "A sketch: the calls, their timing and the counts are guesses." in shown
