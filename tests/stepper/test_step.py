"""What a step says, and moving between steps."""

import re
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from stellar_sdk import scval

import splitlab as sl
from splitlab.stepper.steps import CallStep
from splitlab.stepper.values import ABSENT, Field, Units, fields, text
from splitlab.stepper.wording import life_rows
from tests.random_layouts import random_design
from tests.stepper import act, keys_in, listed

KEY, ONE = scval.to_symbol("Key"), scval.to_uint32(1)
ALICE, BOB = sl.account("alice"), sl.account("bob")


@pytest.fixture(scope="module")
def run():
    return sl.simulate("stream", streams=3, recipients=2)


def every_step(stepper):
    """From this one on, by Forward."""
    steps = [stepper.step]
    while stepper.forward().step.position != steps[-1].position:
        steps.append(stepper.step)
    return steps


def changed(change):
    return {field.path: (field.before, field.after) for field in change.fields if field.changed}


def test_a_step_tells_who_did_what_and_what_changed(run):
    stepper = sl.step(run, at=4, key="Stream(0)").forward()
    step, stream = stepper.step, stepper.step.change("Stream(0)")
    assert step.sentence == (
        "On day 30, recipient 1 calls withdraw(stream_id=0), which returns 25.92 USDC."
    )
    assert stream.summary == "withdrawn_amount: 0 USDC → 25.92 USDC"
    assert "| 688 | 1,555,199 | 90" in repr(stepper)
    assert "ledger 519,400, 2026-01-31" in repr(stepper)
    assert stream.operations == ["read", "written"]
    assert changed(stream) == {"withdrawn_amount": ("0", "259_200_000")}
    assert (stream.ttl_before, stream.ttl_after) == (2_073_599 - 30 * 17_280,) * 2
    assert stream.notes == [
        "The extension (threshold 17,280, extend_to 120,960) did nothing:"
        " the TTL of 1,555,199 was above the threshold."
    ]
    assert "25.92 USDC moves from contract to recipient 1." in repr(stepper)
    assert step.headroom[0][1:] == (688, 65_536)


@pytest.mark.parametrize(
    ("contract", "settings"),
    [
        (
            "stream",
            {"streams": 2, "scenario": "closed", "variant": "as-built", "network": "testnet"},
        ),
        ("group", {"members": 3, "cycles": 3, "auth": "signed"}),
        ("invoice", {"invoices": 2}),
    ],
)
def test_every_step_of_each_contract_agrees_with_the_runs_tables(contract, settings):
    run = sl.simulate(contract, **settings)
    stepper, expected = sl.step(run), run.accesses.groupby("call")
    for call in run.calls.itertuples():
        step, rows = stepper.go(call.Index).step, expected.get_group(call.Index)
        for operation in ("read", "created", "removed", "restored", "extended"):
            shown = [change for change in step.changes if operation in change.operations]
            assert sorted(repr(change.entry) for change in shown) == sorted(
                rows.key[rows[operation]]
            )
        assert sum(change.access.rent for change in step.changes) == call.rent
        assert call.error or f"pays {call.fee:,} stroops" in stepper.markdown()


def test_a_filter_keeps_the_calls_that_touch_a_key_or_come_from_a_caller(run):
    accesses, calls = run.accesses, run.calls
    touching = set(accesses.call[accesses.name == "Stream"])
    expected = [n for n in calls.index[calls.caller == "recipient 2"] if n in touching]
    stepper = sl.step(run, key="stream", caller="Recipient 2")
    visited = every_step(stepper)
    assert [step.call.index for step in visited if isinstance(step, CallStep)] == expected
    assert [repr(step) for step in visited if not isinstance(step, CallStep)] == [
        "On day 123.3, Stream(1) is archived."
    ]
    assert stepper.back().step.call.index == expected[-2]
    act(stepper, "slide", "1")
    assert stepper.step.call.index == expected[1]


def test_the_filtered_key_is_listed_first_even_if_it_is_only_read(run):
    assert listed(sl.step(run, at=-1, key="Config"))[0] == "Config"


def test_what_changed_is_in_view_and_what_was_only_read_is_folded():
    run = sl.simulate("group", members=3)
    stepper = sl.step(run)
    for call, rows in run.accesses.query("applied").groupby("call"):
        changes = rows[["written", "removed", "restored", "gone", "extended"]].any(axis=1)
        in_view = [name.removeprefix("Token.") for name in listed(stepper.go(call))]
        assert set(in_view) <= set(rows.key[changes])
        assert len(in_view) >= min(changes.sum(), 8)
        if read := (~changes).sum():
            assert f">{read} only read: " in stepper.screen.html


def test_jumps_visit_each_restoration_and_start_again(run):
    expected = sorted(set(run.accesses.query("restored").call))
    stepper = sl.step(run)
    visited = [stepper.next("restoration").step.call.index for _ in range(len(expected) + 1)]
    assert visited == [*expected, expected[0]]
    assert sl.step(run, "restoration", key="Stream(2)").step.call.arguments == (2,)


def test_a_loss_is_a_step_of_its_own_before_the_call_that_suffers_from_it():
    run = sl.simulate("stream", streams=1, tier={"Stream": "temporary"})
    stepper = sl.step(run, at="loss")
    assert stepper.step.sentence.startswith("On day 1, Stream(0) is lost while still needed and")
    assert stepper.step.ledger == 1_000 + 17_280
    assert "Day 30: recipient 1's withdraw fails with StreamNotFound" in repr(stepper)
    assert stepper.step.encoded("Stream(0)").ledger_entry is None
    suffering = stepper.next("failure").step
    assert "1 entry lost while still needed, from day 1: Stream(0)." in repr(stepper)
    assert suffering.change("Stream(0)").operations == ["gone", "read"]


def test_a_loss_after_the_last_call_is_the_last_step():
    env = sl.Env()
    with env.call("put"):
        env.temporary.set(KEY, ONE)
    env.advance(days=2)
    stepper = sl.step(env, at=-1)
    assert "After this call, 1 entry lost" in repr(stepper)
    assert repr(stepper.forward().step) == "On day 1, Key is lost while still needed."


@pytest.mark.parametrize("seed", range(12))
def test_the_steps_are_every_call_and_every_expiry_in_order(seed):
    run = sl.simulate(random_design(seed))
    steps = every_step(sl.step(run, at=0))
    assert [step.ledger for step in steps] == sorted(step.ledger for step in steps)
    assert [s.call.index for s in steps if isinstance(s, CallStep)] == list(run.calls.index)
    expired = [
        (repr(step.steps.expiries[index].entry), step.ledger)
        for step in steps
        if not isinstance(step, CallStep) and step.ledger <= run.trace.end_ledger
        for index in step.indices
    ]
    assert sorted(expired) == sorted(zip(run.expiries["key"], run.expiries["ledger"], strict=True))


def test_one_contribution_is_created_on_day_0_and_archived_on_day_120():
    key = "Contribution(Individual(1, 0, member 2))"
    stepper = sl.step("group", key=key, members=6)
    heading, created, archived = repr(stepper).splitlines()
    assert heading == f"The life of {key}."
    assert created.startswith("day 0, 2026-01-01 | member 2: contribute | created: ")
    assert "not extended, as the TTL of 2,073,599 was above the threshold" in created
    assert archived == "day 120, 2026-05-01 | no call | archived | 388"
    assert repr(stepper.forward().step) == f"On day 120, {key} is archived."


def test_a_life_has_every_event_and_who_paid_for_it():
    env, ledgers = sl.Env("sdk-test"), []
    for caller, wait, action in [
        (ALICE, 0, lambda: env.persistent.set(KEY, ONE)),
        (BOB, 1, lambda: env.persistent.get(KEY)),
        (BOB, 1, lambda: env.persistent.extend_ttl(KEY, threshold=9, extend_to=5_000)),
        (BOB, 1, lambda: env.persistent.extend_ttl(KEY, threshold=5_000, extend_to=5_000)),
        (ALICE, 6_000, lambda: env.persistent.set(KEY, scval.to_uint32(2))),
        (BOB, 1, lambda: env.persistent.remove(KEY)),
    ]:
        env.advance(ledgers=wait)
        with env.call("f", caller=caller):
            action()
        ledgers.append(env.trace().calls[-1].ledger)
    stepper = sl.step(env).follow("Key")
    rows = [row.cells for row in life_rows(stepper.selection, stepper.selection.life)]
    assert [tuple(row[1:3]) for row in rows] == [
        ("alice: f", "created: 1"),
        ("bob: f", "touched; not extended, as the TTL of 4,093 was above the threshold"),
        ("bob: f", "extended"),
        ("no call", "archived"),
        ("alice: f", "restored, written: 1 → 2"),
        ("bob: f", "removed: was 2"),
    ]
    assert stepper.go("expiry").step.ledger == ledgers[3] + 5_001
    trace = env.trace()
    rent = sum(Decimal(row[6] or 0) for row in rows) * sl.XLM
    assert rent == int(trace.rent[trace.of_kind("data")].sum()) > 0


def test_a_key_in_the_instance_is_archived_and_restored_with_it(run):
    life = repr(sl.step(run, key="Config"))
    assert "day 120, 2026-05-01 | no call | Instance, instance: archived" in life
    assert "recipient 1: withdraw | Instance, instance: restored" in life


def test_a_long_life_is_shown_in_pages():
    stepper = sl.step("stream", key="Instance", streams=40)
    assert stepper.screen.html.count('title="Open this step"') == 100
    [position] = re.findall(r'"turn" data-argument="(\d+)"', stepper.screen.html)
    act(stepper, "turn", position)
    assert ">100 earlier<" in stepper.screen.html


def test_every_banner_and_jump_respects_the_filters():
    run = sl.simulate("stream", streams=3, recipients=3, tier={"Stream": "temporary"})
    for filters in ({"caller": "recipient 2"}, {"key": "Stream(1)"}):
        stepper = sl.step(run, at="loss", **filters)
        assert "Next loss (1)" in stepper.screen.html
        assert (
            repr(stepper.next("loss").step) == "On day 4.3, Stream(1) is lost while still needed."
        )
        assert "1 entry lost while still needed, from day 4.3: Stream(1)." in repr(
            stepper.forward()
        )
        assert not re.search(r"Stream\([02]\)", stepper.screen.html)
    assert "Next loss (3)" in sl.step(run).screen.html
    with pytest.raises(sl.InputError, match="no loss that passes the filter"):
        sl.step(run, at="loss", caller="admin")


def test_every_entry_of_a_large_expiry_can_be_opened():
    run = sl.simulate("group")
    day_120 = run.expiries.query("day == 120")["key"]
    stepper = sl.step(run, at="restoration").back()
    assert len(day_120) > 15
    assert f"{len(day_120)} entries are archived" in stepper.step.sentence
    assert {key.removeprefix("Token.") for key in keys_in(stepper.screen.html)} == set(day_120)


def test_the_strip_marks_each_event_and_goes_to_it(run):
    stepper = sl.step(run)
    marks = re.findall(r'title="Restoration on[^>]*data-argument="(\d+)"', stepper.screen.html)
    visited = [act(stepper, "go", position).step.call.index for position in marks]
    assert visited == sorted(set(run.accesses.query("restored").call))


def test_keyword_arguments_are_named_in_the_functions_own_order():
    stream = sl.deploy("stream")
    stream.init(ALICE)
    stream.approve(ALICE, 10_000)
    times = {"end_time": stream.now + 1_000, "cliff_time": stream.now, "start_time": stream.now}
    stream.create_stream(ALICE, BOB, rate_per_second=10, deposit_amount=10_000, **times)
    assert (
        "(recipient=bob, deposit_amount=0.001 USDC, rate_per_second=10, start_time=2026-01-01,"
        " cliff_time=2026-01-01, end_time=2026-01-01 00:16:40)"
    ) in repr(sl.step(stream, at=-1))


@pytest.mark.parametrize(
    ("name", "numbers", "expected"),
    [
        ("deadline", (0, 1_767_225_600 + 3_600), ["0", "2026-01-01 01:00"]),
        ("LastClaim", (1_767_225_601,), ["2026-01-01 00:00:01"]),
        ("end", (500,), None),  # a ledger, perhaps
        ("amount", (1_767_225_600,), None),  # neither a date, nor anything that was transferred
        ("GroupBalance", (100, 600), ["0.00001 USDC", "0.00006 USDC"]),
        ("balance", (100, 601), None),  # of another token, perhaps
        ("count", (500,), None),
    ],
)
def test_a_number_has_a_unit_only_if_its_name_and_its_value_agree(name, numbers, expected):
    assert Units("USDC", {500}).write(name, *numbers) == expected


@given(st.recursive(st.integers(10**6, 10**30), st.lists), st.integers(1, 80))
def test_no_number_is_ever_cut(value, room):
    whole = set(re.findall(r"\d+", repr(value)))
    shown = re.sub(r"… [\d,]+ in all", "", text(value, room=room)).replace("_", "")
    assert set(re.findall(r"\d+", shown)) <= whole


def test_a_failed_call_shows_what_it_attempted_and_the_limit_that_it_passed():
    env = sl.Env()
    with pytest.raises(sl.Trap), env.call("put"):
        env.persistent.set(KEY, scval.to_bytes(bytes(65_536)))
    stepper = sl.step(env, at="failure")
    assert "nothing changes and nobody pays" in repr(stepper)
    assert "Over the limit on entry size: 65,612 of 65,536 B." in stepper.markdown()
    assert stepper.step.encoded("Key").ledger_entry is None


def test_a_restored_entry_is_listed_first_and_equal_transfers_together():
    stepper = sl.step("invoice", at="restoration", invoices=1, recipients=2, tranches=6)
    expired = [change.operations[0] in ("restored", "gone") for change in stepper.step.changes]
    assert expired == sorted(expired, reverse=True)
    assert "from contract to each of recipient1, recipient2." in repr(stepper)


def test_a_full_instance_leads_its_step_with_the_keys_that_fill_it():
    limit = {"contract_data_entry_size_bytes": 3_000}
    stepper = sl.step("invoice", at="failure", invoices=4, **limit)
    step, [id] = stepper.step, stepper.step.changes[1].entry.arguments
    names = [f"{name}({id})" for name in ("InvoiceHot", "StateVersion", "DirtyFields")]
    assert [change.name for change in step.changes[:4]] == ["Instance", *names]
    assert step.change(names[0], "instance").access.size == 556
    assert step.change(names[0], "persistent").access.size == 556 + 56
    with pytest.raises(sl.InputError, match="give its tier"):
        step.change(names[0])
    assert "calls create_invoice(…), which fails" in step.sentence
    assert "Arguments: recipients=[recipient1, " in repr(stepper)
    assert len(stepper.markdown().splitlines()) <= 30


@pytest.mark.parametrize(
    ("extend", "gained", "why"),
    [
        ({"threshold": 4_094, "extend_to": 5_000}, 0, "4,095 was above the threshold"),
        ({"threshold": 4_095, "extend_to": 5_000}, 905, "4,095 was at or below the threshold"),
        ({"threshold": 4_095, "extend_to": 4_095}, 0, "already reached extend_to"),
        ({"threshold": 5_000, "extend_to": 10**7}, 6_311_999 - 4_095, "maximum cut it short"),
        ({"threshold": 9_000, "extend_to": 5_000}, 0, "threshold 9,000 is above extend_to"),
        ({"extend_to": 5_000, "min_extension": 906, "max_extension": 999}, 0, "only 905"),
        ({"extend_to": 5_000, "min_extension": 1, "max_extension": 7}, 7, "added 7 ledgers"),
    ],
)
def test_each_extension_is_explained(extend, gained, why):
    env = sl.Env("sdk-test")
    method = "extend_ttl" if "threshold" in extend else "extend_ttl_with_limits"
    with suppress(sl.Trap), env.call("put"):
        env.persistent.set(KEY, ONE)
        getattr(env.persistent, method)(KEY, **extend)
    change = sl.step(env, at=-1).step.change("Key")
    [attempt] = change.attempts
    assert attempt.gained == gained == change.ttl_after - 4_095
    assert why in attempt.sentence


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ABSENT, {"a": 1}, [("a", "absent", "1")]),
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": 1, "c": None}}, [("a.c", "2", "None")]),
        ({"a": None}, {"a": {"b": "x y"}}, [("a.b", "absent", '"x y"')]),
        (sl.Vec([1, 2]), (1, 2), []),
        (1, True, [("", "1", "true")]),
        (None, ABSENT, [("", "None", "absent")]),
        (ABSENT, [{"a": 1}], [("", "absent", "[{a: 1}]"), ("[0].a", "absent", "1")]),
        (sl.Vec(), sl.Vec([5]), [("", "[]", "[5]")]),
    ],
)
def test_changed_fields_are_marked(before, after, expected):
    assert [field[:3] for field in fields(before, after) if field.changed] == expected


def test_a_long_list_or_map_shows_only_what_changed():
    ids = sl.Vec(range(5_000))
    assert fields(ids, ids.without(77))[1:] == [Field("[77]", "77", "absent", True)]
    balances = dict.fromkeys(range(500), 0)
    assert fields(balances, balances | {7: 1})[1:] == [Field("7", "0", "1", True)]
    assert len(fields(ids, sl.Vec(range(1, 10_000, 2)))) < 100


def test_a_script_is_stepped_through_like_any_run():
    contract = sl.deploy("stream")
    contract.init(ALICE)
    contract.env.advance(days=1.5)
    with contract.env.simulating():
        contract.get_stream_count(BOB)
    stepper = sl.step(contract, at=np.int64(3))
    assert stepper.step.sentence == "On day 1.5, bob simulates get_stream_count(), which returns 0."
    assert "only simulated" in repr(stepper)


def test_users_text_stays_text():
    env, nasty = sl.Env(), "<img src=x> | *a* _b_ `c` [d](e) $f$ &amp;\n# g"
    with env.call(nasty, caller=nasty):
        env.persistent.set(scval.to_string(nasty), scval.to_string(nasty))
    stepper = sl.step(env, at=-1, caller=nasty)
    rendered = MarkdownIt().enable("table").render(stepper.markdown())
    for html in (stepper.screen.html, rendered):
        assert "&lt;img src=x&gt; | *a* _b_ `c` [d](e)" in html
        assert not re.search(r"<(img|em|a|code|h1)\b", html)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": 999}, "give a call from 0 to 26"),
        ({"at": 1.5}, "not 1.5"),
        ({"at": "loss"}, "this run has no loss"),
        ({"at": "restore"}, "did you mean 'restoration'"),
        ({"at": "never-fires:Stream"}, "did you mean 'extension-never-fires:Stream'"),
        ({"key": "Strem"}, "did you mean 'Stream'"),
        ({"caller": "admn"}, "did you mean 'admin'"),
        ({"key": "Stream", "caller": "admin"}, "no call by admin touches Stream"),
        ({"strems": 2}, "did you mean 'streams'"),
    ],
)
def test_bad_input_is_refused_in_words(run, arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.step(run, **arguments)


def test_a_mistyped_filter_shows_a_banner_and_keeps_the_step(run):
    stepper = act(sl.step(run, at=5), "filter", "key", "Strem")
    assert "did you mean" in stepper.screen.html
    assert stepper.step.call.index == 5
    act(stepper, "filter", "key", "Stream")
    assert "did you mean" not in stepper.screen.html
    assert stepper.step.call.index == 6


def test_a_layouts_text_leaves_no_html_in_the_markdown_or_on_the_screen():
    run = sl.simulate(Path(__file__).parents[1] / "inputs/text.toml")
    steppers = [sl.step(run, at=at) for at in (-1, *run.findings["id"])]
    for html in (MarkdownIt().render(each.markdown()) + each.screen.html for each in steppers):
        assert "&lt;img src=x onerror=a()&gt;" in html
        assert not re.search(r"<(img|script)", html)


def test_an_amount_typed_as_a_float_prints_as_the_whole_number():
    stream = sl.deploy("stream")
    stream.init(ALICE)
    stream.approve(ALICE, 1.5e7)
    stream.create_stream(ALICE, BOB, 1.5e7, 1, stream.now, stream.now, stream.now + 1_000)
    shown = repr(sl.step(stream, at=-1))
    assert "deposit_amount=1.5 USDC," in shown
    assert "\n1.5 USDC moves from alice to contract." in shown
