"""The stepper and the report on contracts that ran on the real host."""

import re
from base64 import b64decode
from html import unescape

import pytest

import splitlab as sl
from tests.engine import EXAMPLE, VAULT, needs_host

pytestmark = needs_host
SHOP, ALICE = sl.account("shop"), sl.account("alice")


def savings(host: sl.Host, amount: int = 15_000_000):
    vault = host.deploy(VAULT, SHOP, host.token("EURC"))
    vault.deposit(ALICE, amount)
    host.advance(days=200)
    vault.withdraw(ALICE, 2 * amount)
    vault.withdraw(ALICE, amount)


@pytest.fixture(scope="module")
def host():
    savings(host := sl.Host())
    return host


def test_a_call_has_its_own_token_its_cpu_and_who_authorised_it(host):
    stepper = sl.step(host, at=-3)
    assert "deposit(from=alice, amount=1.5 EURC), which returns 1.5 EURC." in repr(stepper)
    assert "| written: -1.5 EURC |" in repr(stepper)
    assert "USDC" not in stepper.screen.html
    assert "It is authorised by alice." in repr(stepper)
    assert stepper.step.headroom[8][:2] == (
        ("tx_max_instructions", "CPU", "instructions"),
        stepper.step.call.instructions,
    )
    assert len(sl.step("stream", streams=1).step.headroom) == 8


def test_a_failure_shows_the_hosts_diagnostics(host):
    stepper = sl.step(host, at="failure")
    assert "fails with TooLittle" in stepper.step.sentence
    assert stepper.step.call.on_host.diagnostics[-1] in unescape(stepper.screen.html)


def test_xdr_is_the_hosts_own_or_is_left_out(host):
    stepper, given = sl.step(host, at=-1), set()
    for entry in stepper.steps.trace.entries:
        key, whole, note = stepper.step.encoded(entry)
        assert "made up" not in note
        if whole:
            # All but the ledger of the last change, which splitlab keeps for the host.
            assert b64decode(whole)[4:] == host.state.entries[b64decode(key)][4:]
            given.add(entry.family.kind)
        else:
            assert "does not keep" in note or "Nothing is stored" in note
    assert given >= {"instance", "instance key", "token"}


def test_a_models_xdr_says_what_is_made_up():
    step = sl.step("stream", streams=1, at=-1).step
    assert all("made up" in step.encoded(key).note for key in ("Stream(0)", "Config", "Code"))


def test_every_finding_of_the_example_opens_and_says_how_to_repeat_it():
    run = sl.simulate(EXAMPLE / "lifecycle.py", members=4, months=5)
    assert len(run.findings) >= 2
    for id in run.findings["id"]:
        markdown = sl.step(run, at=id).markdown()
        assert "lifecycle.py', members=4, months=5)" in markdown
        assert "| day " in markdown


def test_the_report_has_the_hosts_fees_and_a_way_to_repeat_each_kind_of_run(host, tmp_path):
    def page(subject):
        return unescape(sl.report(subject, tmp_path / "r.html").read_text("utf-8"))

    assert re.search(r">splitlab run \S*lifecycle.py", page(EXAMPLE / "lifecycle.py"))
    assert "Instructions and transaction size (XLM)" in page(host)
    for subject in (savings, host):
        assert "splitlab run" not in page(subject)
        line = re.search(r"^run = (.*)", page(subject), re.MULTILINE)[1]
        assert eval(line).summary == sl.simulate(subject).summary
