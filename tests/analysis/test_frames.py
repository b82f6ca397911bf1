"""The vectorised tables, against a ledger that is simply looked at as time passes."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.layout.design import Design

KEYS = {
    "Shared": {"tier": "instance"},
    "Record": {"tier": "persistent", "ttl": {"threshold": 10, "extend_to": 70}},
    "Claim": {"tier": "temporary"},
    "Vote": {"tier": "temporary", "needed": "25 ledgers"},
    "Draft": {"tier": "temporary", "needed": "until publish"},
    "Hint": {"tier": "temporary", "role": "cache"},
}
DESIGN = Design(
    {
        "format": 1,
        "name": "toy",
        "keys": {n: {"key": f"K::{n}(u32)", "type": "Bytes", **k} for n, k in KEYS.items()},
    },
    "toy",
)
ANN = sl.account("ann")


class Toy(sl.Model):
    @sl.entry_point
    def act(self, caller, action, name, number, size=0):
        key = self.keys[name]
        if action in ("set", "fail"):
            key.set(number, to=bytes(size))
            sl.require(action == "set", "Failed")
        elif action == "need":
            key.need(number, error="Missing")
        elif action == "peek":  # and then fail for another reason
            key.get(number)
            self.keys["Record"].need(number, error="Missing")
        else:
            getattr(key, action)(number)

    @sl.entry_point
    def publish(self, caller, number):
        self.keys["Record"].set(number, to=b"")


def deployed(min_temporary_ttl=20):
    contract = sl.Contract(Toy, sl.Parameters, [sl.Scenario(deployed)])
    return sl.deploy(
        DESIGN, model=contract, min_temporary_ttl=min_temporary_ttl, min_persistent_ttl=40
    )


def look(toy):
    """Each family's bytes, live bytes and least TTL, straight from the store."""
    store, stored, live, ttl = toy.env.store, Counter(), Counter(), {}
    for entry in filter(store.exists, store.entries):
        name = entry.family.name
        until = (store.instance if name == "Shared" else entry).live_until
        stored[name] += entry.size
        if until >= store.ledger:
            live[name] += entry.size
            ttl[name] = min(ttl.get(name, until), until - store.ledger)
    for sizes in (stored, live):
        sizes["Instance"] -= sizes["Shared"]
    return stored, live, ttl


STEPS = st.tuples(
    st.sampled_from(["set", "set", "get", "remove", "fail"]),
    st.sampled_from(list(KEYS)),
    st.integers(0, 1),
    st.integers(0, 40),
)


@given(st.lists(st.tuples(STEPS, st.sampled_from([0, 0, 1, 19, 20, 39, 40])), max_size=25))
def test_growth_and_entries_equal_looking_at_the_ledger(steps):
    toy, seen = deployed(), {}
    for step, gap in steps:
        toy.act(ANN, *step)
        for _ in range(gap):
            seen[toy.env.ledger] = look(toy)
            toy.env.advance(ledgers=1)
    seen[toy.env.ledger] = look(toy)
    run = sl.record(toy)
    for row in run.growth.itertuples():
        stored, live, ttl = seen[row.ledger]
        assert (row.bytes, row.live_bytes) == (stored[row.name], live[row.name])
        assert row.ttl_days * 17_280 == pytest.approx(ttl.get(row.name, np.nan), nan_ok=True)
    assert run.entries["bytes"].sum() == run.placement["bytes"].sum()
    assert run.summary.bytes == run.entries.query("kind != 'code'")["bytes"].sum()
    assert run.placement["rent"].sum() == run.calls["rent"].sum() == run.payers["rent"].sum()
    assert run.summary.fee == run.calls["fee"].sum()
    restorations = run.accesses.query("restored and applied")
    assert (run.expiries["outcome"] == "restored").sum() == len(restorations)


def test_the_four_outcomes_are_told_apart():
    toy = deployed()
    for name in ("Record", "Claim", "Vote", "Draft", "Hint"):
        toy.act(ANN, "set", name, 1)
    for name in ("Record", "Draft"):
        toy.act(ANN, "set", name, 2)
    toy.publish(ANN, 1)
    toy.env.advance(ledgers=45)
    toy.publish(ANN, 2)
    expiries = sl.record(toy).expiries
    assert dict(zip(expiries["key"], expiries["outcome"], strict=True)) == {
        "Claim(1)": "lost",
        "Vote(1)": "lost",
        "Draft(1)": "lapsed",
        "Draft(2)": "lost",
        "Hint(1)": "lapsed",
        "Record(1)": "dormant",
        "Record(2)": "restored",
        "Instance": "restored",
        "Code": "restored",
    }


@pytest.mark.parametrize(("lifetime", "outcome"), [(25, "lost"), (26, "lapsed")])
def test_an_entry_must_be_live_on_the_last_ledger_that_it_is_needed(lifetime, outcome):
    toy = deployed(lifetime)
    toy.act(ANN, "set", "Vote", 1)
    toy.env.advance(ledgers=39)
    assert sl.record(toy).expiries["outcome"].tolist() == [outcome]


def test_accesses_mark_only_extensions_that_acted():
    toy = deployed()
    for gap in (28, 1, 0):
        toy.act(ANN, "set", "Record", 1)
        toy.env.advance(ledgers=gap)
    record = sl.record(toy).accesses.query("name == 'Record'")
    assert record["extended"].tolist() == [False, False, True]  # TTLs 39, 11 and 10
    assert record["live_until"].tolist() == [1_039, 1_039, 1_099]


def test_a_key_whose_releasing_call_is_never_made_says_so():
    toy = deployed()
    toy.act(ANN, "set", "Draft", 1)
    assert any("no call named publish" in line for line in sl.record(toy).assumptions)
    toy.publish(ANN, 1)
    assert not any("no call named" in line for line in sl.record(toy).assumptions)


@pytest.mark.parametrize(
    ("name", "before", "action", "outcome"),
    [
        ("Vote", [], "need", "lost"),
        ("Hint", [], "need", "lost"),
        ("Vote", ["get"], "need", "lost"),
        ("Vote", ["remove"], "need", "lapsed"),
        ("Vote", [], "get", "lapsed"),
        ("Vote", [], "fail", "lapsed"),
        ("Hint", [], "peek", "lapsed"),
    ],
)
def test_an_expiry_that_fails_a_call_is_a_loss_whatever_the_need(name, before, action, outcome):
    toy = deployed(min_temporary_ttl=30)
    toy.act(ANN, "set", name, 1)
    toy.env.advance(ledgers=30)
    for each in (*before, action):
        toy.act(ANN, each, name, 1)
    assert sl.record(toy).expiries["outcome"].tolist() == [outcome]
