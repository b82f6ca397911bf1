"""What a step says, and moving between steps."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from stellar_sdk import scval

import splitlab as sl
from splitlab.stepper.values import ABSENT, Field, fields

KEY, ONE = scval.to_symbol("Key"), scval.to_uint32(1)
ALICE, BOB = sl.account("alice"), sl.account("bob")


@pytest.fixture(scope="module")
def run():
    return sl.simulate("stream", streams=3, recipients=2)


def changed(change):
    return {field.path: (field.before, field.after) for field in change.fields if field.changed}


def test_a_step_tells_who_did_what_and_what_changed(run):
    stepper = sl.step(run, key="Stream(0)").forward()
    step, stream = stepper.step, stepper.step.change("Stream(0)")
    assert (
        step.sentence
        == "On day 30, recipient 1 calls withdraw(stream_id=0), which returns 259_200_000."
    )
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
    visited = [stepper.step.call.index]
    visited += [stepper.forward().step.call.index for _ in expected]
    assert visited == [*expected, expected[-1]]
    assert stepper.back().step.call.index == expected[-2]
    stepper.slider.value = 1
    assert stepper.step.call.index == expected[1]


def test_the_filtered_key_is_listed_first(run):
    body = sl.step(run, key="TotalLiabilities").body.value
    assert re.search(r'splitlab-key">(\w+)', body)[1] == "TotalLiabilities"


def test_jumps_visit_each_restoration_and_start_again(run):
    expected = sorted(set(run.accesses.query("restored").call))
    stepper = sl.step(run)
    visited = [stepper.next("restoration").step.call.index for _ in range(len(expected) + 1)]
    assert visited == [*expected, expected[0]]
    assert sl.step(run, "restoration", key="Stream(2)").step.call.arguments == (2,)


def test_a_loss_shows_at_the_next_call_and_then_the_call_that_suffers_from_it():
    run = sl.simulate("stream", streams=1, tier={"Stream": "temporary"})
    stepper = sl.step(run, at="loss")
    assert "1 entry lost while still needed, from day 1: Stream(0)." in repr(stepper)
    assert stepper.step.change("Stream(0)").operations == ["gone", "read"]
    assert "fails with StreamNotFound" in stepper.step.sentence
    assert sl.step(run, at="failure").step.call is stepper.step.call


def test_a_loss_after_the_last_call_shows_on_that_call():
    env = sl.Env()
    with env.call("put"):
        env.temporary.set(KEY, ONE)
    env.advance(days=2)
    assert "After this call, 1 entry lost" in repr(sl.step(env, at="loss"))


def test_a_failed_call_shows_what_it_attempted_and_the_limit_that_it_passed():
    env = sl.Env()
    with pytest.raises(sl.Trap), env.call("put"):
        env.persistent.set(KEY, scval.to_bytes(bytes(65_536)))
    stepper = sl.step(env, at="failure")
    assert "nothing changes and nobody pays" in repr(stepper)
    assert "| entry size (B) | 65,612 | 65,536 | 76 over |" in stepper.markdown()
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
    assert stepper.markdown().count(f"| Invoice({id}) |") == 2  # the entry, and its new value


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
    for html in (stepper.body.value, rendered):
        assert "&lt;img src=x&gt; | *a* _b_ `c` [d](e)" in html
        assert not re.search(r"<(img|em|a|code|h1)\b", html)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": 999}, "give a call from 0 to 26"),
        ({"at": 1.5}, "not 1.5"),
        ({"at": "loss"}, "this run has no loss"),
        ({"at": "restore"}, "did you mean 'restoration'"),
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
    stepper = sl.step(run, at=5)
    stepper.key.value = "Strem"
    assert "did you mean" in stepper.problem.value
    assert stepper.step.call.index == 5
    stepper.key.value = "Stream"
    assert (stepper.problem.value, stepper.step.call.index) == ("", 6)


def test_a_layouts_text_leaves_no_html_in_the_markdown():
    markdown = sl.step(Path(__file__).parents[1] / "inputs/text.toml").markdown()
    assert "<" not in markdown
    assert "&lt;img src=x onerror=a()&gt;" in MarkdownIt().render(markdown)


def test_an_amount_typed_as_a_float_prints_as_the_whole_number():
    stream = sl.deploy("stream")
    stream.init(ALICE)
    stream.approve(ALICE, 1.5e7)
    stream.create_stream(ALICE, BOB, 1.5e7, 1, stream.now, stream.now, stream.now + 1_000)
    shown = repr(sl.step(stream, at=-1))
    assert "=15_000_000," in shown
    assert "\n1.5 USDC moves from alice to contract." in shown
