"""Replay against the model run again, and the timings that it draws."""

from contextlib import nullcontext, suppress
from itertools import count
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.decisions.replay.recording import Recording
from splitlab.decisions.replay.timing import Clock, Timing
from splitlab.layout.design import Design
from splitlab.ledger.records import FOREVER, Extension
from splitlab.ledger.store import OPAQUE
from splitlab.protocol.ttl import TIERS
from splitlab.simulation.plan import Plan
from splitlab.simulation.scenario import Moment
from tests.decisions import simpy_replay
from tests.toys import ALICE, days, policy, toy

# TTLs of a few ledgers, so that random timings land on every boundary.
TINY = {
    "min_temporary_ttl": 4,
    "min_persistent_ttl": 8,
    "max_entry_ttl": 20,
    "fee_per_rent_1kb": 10**7,
}
NAMES = ("A", "B", "C")
CALLERS = (ALICE, sl.account("bob"))


def random_policy(random, triggers=("create", "read", "write")):
    low, high = sorted(random.choices(range(20), k=2))
    return {
        "threshold": low,
        "extend_to": high,
        "on": [t for t in triggers if random.random() < 0.5],
    }


def random_call(random):
    verbs = ["read", "read", "write", "write", "write", "remove", "pay"]
    name, caller = random.choice(NAMES), random.choice(CALLERS)
    made = [
        (random.choice(verbs), random.choice([name, name, *NAMES]), 0, random.choice([0, 40, 400]))
        for _ in range(random.randint(1, 4))
    ]
    kind = random.choice(["submitted"] * 8 + ["failed", "simulated"])

    def call(contract):
        with contract.env.simulating() if kind == "simulated" else nullcontext():
            contract.act(caller, *made, *[("fail", "")] * (kind == "failed"))

    return call


def random_toy(random):
    """Long and dense: hypothesis's own lists are too short to reach the rarer rules."""
    layout = {
        name: {
            "key": f"Key::{name}(u32)",
            "tier": tier,
            "needed": random.choice(["forever", "6 ledgers", "12 ledgers", "one call"]),
            "ttl": random_policy(random),
        }
        for name, tier in zip(NAMES, ("persistent", "temporary", random.choice(TIERS)), strict=True)
    }
    for key in layout.values():
        # The stated exception: a trace does not say whether a call read before it wrote.
        if key["tier"] == "temporary" and key["ttl"]["on"] == ["read"]:
            key["ttl"]["on"] = ["read", "write"]
    steps = [
        random_call(random)
        if random.random() < 0.6
        else sl.Wait(random.randint(0, 40), random.randint(0, 60), random.random() < 0.5)
        for _ in range(random.choice([12, 80]))
    ]
    options = {"auth": random.choice(["source", "signed"]), "idle_days": 30 / sl.DAY}
    options["token_kept_alive"] = random.random() < 0.5
    return toy(layout, steps, {"instance": random_policy(random, ["call"])}, **TINY, **options)


def firsts(run):
    """From the exact run: each family's first restoration, and first ledger lost."""
    accesses, expiries = run.accesses, run.expiries
    spans = run.spans
    later = pd.DataFrame(
        {
            "name": [run.trace.families[id].name for id in spans.family[spans.lost_later]],
            "ledger": spans.live_until[spans.lost_later] + 1,
        }
    )
    found = {
        "restored": accesses[accesses["restored"] & accesses["applied"]],
        "lost": pd.concat([expiries[expiries["outcome"] == "lost"], later]),
    }
    return {
        (name, event): ledger
        for event, rows in found.items()
        for name, ledger in rows.groupby("name")["ledger"].min().items()
    }


def assert_same_fees(recording, batch, sample, run):
    summary, fixed = run.summary, recording.fixed_fees
    assert (batch.total.data_rent[sample], batch.total.code_rent[sample]) == (
        summary.data_rent,
        summary.code_rent,
    )
    paid = dict.fromkeys(fixed, 0)
    for call in run.trace.calls:
        if call.fee:
            paid[call.caller.name] += call.fee
    assert {name: batch.paid[name][sample] + fee for name, fee in fixed.items()} == paid


def assert_replays_exactly(recording, samples):
    (ledgers,) = recording.clock.batches(samples, [1])
    batch = recording.replay(ledgers)
    for sample in range(samples):
        assert_same_fees(recording, batch, sample, recording.run(ledgers[:, sample]))


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_replay_equals_the_model_run_again(seed):
    plan = random_toy(Random(seed))
    recording = Recording(
        plan, Timing(late_days=20 / sl.DAY, dormancy=0.5, dormant_days=90 / sl.DAY)
    )
    (ledgers,) = recording.clock.batches(12, [seed])
    batch = recording.replay(ledgers)
    for sample in range(2):
        run = recording.run(ledgers[:, sample])
        assert_same_fees(recording, batch, sample, run)
        replayed = {
            (name, event): first[sample]
            for (name, event), first in batch.first.items()
            if first[sample] < FOREVER and event != "missed"
        }
        # A run blames an expiry for any failure of a call that read it; these fail regardless.
        if not run.spans.failures:
            assert replayed == firsts(run)


@pytest.mark.parametrize("network", ["mainnet", "sdk-test"])
@pytest.mark.parametrize(
    ("contract", "given"),
    [
        ("group", {"members": 4, "scenario": "missed-payment"}),
        ("group", {"members": 4, "variant": "minimal"}),
        ("stream", {"streams": 4, "scenario": "amended"}),
    ],
)
def test_the_built_in_contracts_replay_exactly(contract, given, network):
    recording = Recording(plan_for(contract, network=network, **given), Timing(dormancy=0.7))
    assert_replays_exactly(recording, 4)


WRITE, READ, REMOVE = ("write", "A", 8), ("read", "A"), ("remove", "A")


@pytest.mark.parametrize("again", [[[REMOVE, WRITE]], [[READ], [REMOVE], [WRITE], [READ]]])
def test_an_entry_made_again_in_one_ledger_replays_exactly(again):
    steps = [[WRITE, READ], days(30, open=True), *again, days(130, open=True), [READ]]
    recording = Recording(toy({"A": {"ttl": policy(170, 170, "read")}}, steps), Timing())
    assert_replays_exactly(recording, 10)


def test_a_keeper_in_the_scenario_replays_exactly():
    def keeper(operation, **numbers):
        return lambda contract: getattr(contract.env, operation)(
            [contract.keys["A"].entry()], **numbers
        )

    wait = days(100, open=True)
    extend, restore = (
        keeper("extend_footprint_ttl", extend_to=3_000_000),
        keeper("restore_footprint"),
    )
    steps = [
        [("write", "A", 8)],
        wait,
        extend,
        wait,
        restore,
        extend,
        wait,
        extend,
        [("read", "A")],
    ]
    recording = Recording(toy({"A": {}}, steps), Timing())
    assert_replays_exactly(recording, 20)


def test_two_contracts_replay_exactly_each_with_its_own_code_rent():
    pool = sl.contract("pool")

    def deploy(contract):
        store = contract.env.store
        second = store.add_contract(pool, code_rent_bytes=123_456, prefix="Pool.")
        with contract.env.call("deploy_pool", ALICE):
            store.put(second.code, OPAQUE, 5_000)
            store.put(second.instance, OPAQUE, 300)

    def use(contract):
        store = contract.env.store
        with contract.env.call("swap", ALICE):
            for entry in (store.contracts[pool].instance, store.contracts[pool].code):
                store.extend(entry, Extension(1_000_000, 2_000_000))

    plan = toy({"A": {}}, [deploy, *[days(70, open=True), use] * 4])
    assert_replays_exactly(Recording(plan, Timing()), 20)
    risk = sl.risk(plan, samples=500)
    assert (
        0 < risk.chance("restored", "Pool.Code").estimate < risk.chance("restored", "Code").estimate
    )
    kept = sl.keep_alive(plan)
    code = kept.families.set_index("name")["on_demand"][["Code", "Pool.Code"]]
    assert kept.strategies["code_fee"].iloc[-1] == code.sum()


def test_simpy_agrees_to_the_stroop():
    recording = Recording(plan_for("invoice", invoices=2), Timing(dormancy=0.8))
    (ledgers,) = recording.clock.batches(20, [1])
    batch, calls = recording.replay(ledgers), simpy_replay.script(recording.trace, len(ledgers))
    fees = sum(batch.paid.values()) + sum(recording.fixed_fees.values())
    plain = [simpy_replay.lifecycle(recording.trace, calls, each) for each in ledgers.T.tolist()]
    assert list(zip(fees, batch.suffers("restored"), strict=True)) == plain
    assert 0 < batch.suffers("restored").sum() < 20


def test_a_loss_does_not_hide_a_later_restoration():
    layout = {"Flag": {"tier": "temporary"}, "Late": {}}
    start = [("write", "Flag", 0), ("write", "Late", 0)]
    steps = [start, days(2), [("read", "Flag")], days(200), [("read", "Late")]]
    risk = sl.risk(toy(layout, steps), samples=500)
    assert set(risk.events[["name", "outcome", "day"]].itertuples(index=False, name=None)) == {
        ("Flag", "lost", 1),
        ("Flag", "missed", 2),
        *((name, "restored", 202) for name in ("Late", "Instance", "Code")),
    }
    assert (risk.restored, risk.lost, risk.chance("failed").estimate) == (1, 1, 0)
    assert risk.samples["fee"].isna().all()
    assert "In 100% of lifecycles a call meets an expired entry" in repr(risk)
    assert risk.figure["data"][0]["x"][-1] == 1


def many_lookups(count):
    """Each call needs one flag that it consumes, and reads another that it can do without."""
    brief = {"type": "u32", "tier": "temporary", "needed": "one call"}
    keys = {f"{kind}{n}": brief for kind in ("Needed", "Spare") for n in range(count)}
    calls = {"start": {"writes": list(keys)}}
    for n in range(count):
        verbs = {"reads": [f"Spare{n}"], "needs": [f"Needed{n}"], "removes": [f"Needed{n}"]}
        calls[f"use_{n}"] = {"after": "start", "wait": "3 days", **verbs}
    document = {"format": 1, "name": "x", "keys": keys, "workload": {"calls": calls}}
    return plan_for(Design(document, "x"))


def test_one_more_play_tells_which_of_many_lookups_are_required(monkeypatch):
    recording, plays = Recording(many_lookups(12), Timing()), []
    deploy = Plan.deploy
    monkeypatch.setattr(Plan, "deploy", lambda *a, **k: plays.append(1) or deploy(*a, **k))
    batch = recording.replay(*recording.timings(3, [1]))
    failed = {name for name, event in batch.first if event == "failed"}
    assert (failed, len(plays)) == ({f"Needed{n}" for n in range(12)}, 1)


def test_a_model_that_keeps_state_outside_the_ledger_has_no_call_made_twice():
    class Desk(sl.Model):
        issued = 0

        @sl.entry_point
        def issue(self, caller):
            self.issued += 1
            self.keys["Hint"].add()
            self.keys["Pass"].set(self.issued, to=1)

        @sl.entry_point
        def enter(self, caller):
            sl.require(self.issued != 2 or self.keys["Pass"].has(2), "NoPass")

    def story(desk, parameters):
        desk.issue(ALICE)
        yield sl.Wait(10)
        desk.issue(ALICE)
        yield days(3)
        desk.enter(ALICE)

    cache = {"type": "u32", "tier": "temporary", "role": "cache"}
    keys = {"Hint": cache, "Pass": cache | {"key": "Key::Pass(u32)"}}
    design = Design({"format": 1, "name": "x", "keys": keys}, "x")
    plan = plan_for(design, model=sl.Contract(Desk, sl.Parameters, [sl.Scenario(story)]))
    assert sl.simulate(plan).trace.calls[-1].error == "NoPass"
    assert sl.risk(plan, samples=20).chance("failed").estimate == 1


def test_a_call_that_restores_too_much_fails_though_its_neighbour_always_does():
    items = [("read", "Item", number) for number in range(4)]
    steps = [[("write", "Item", number, 4)] for number in range(4)]
    steps += [days(150), items, [("fail", "")]]
    ttl = {"instance": policy(179, 180, "call")}
    plan = toy({"Item": {"key": "Key::Item(u32)"}}, steps, ttl, tx_max_disk_read_entries=3)
    errors = [call.error for call in sl.simulate(plan).trace.calls[-2:]]
    assert errors == ["tx_max_disk_read_entries", "Refused"]
    risk = sl.risk(plan, samples=20)
    assert (risk.chance("failed").estimate, risk.restored) == (1, 1)


def risk_of_a_pass(steps):
    """Of a model that never expects its pass to have expired."""
    key = {"key": "Key::Pass(u32)", "tier": "temporary", "role": "cache"}
    return sl.risk(toy({"Pass": key}, steps), samples=20)


def show_pass(contract, number):
    with contract.env.call("show"):
        contract.keys["Pass"].need(number, error="NoPass")


def test_a_scenario_with_other_keys_each_time_still_needs_its_entry():
    numbers, issued = count(), []

    def issue(contract):
        issued.append(next(numbers))
        contract.act(ALICE, ("write", "Pass", issued[-1], 4))

    def show(contract):
        with suppress(sl.Trap):
            show_pass(contract, issued[-1])

    assert risk_of_a_pass([issue, days(3), show]).chance("failed").estimate == 1


def test_a_scenario_that_makes_other_calls_each_time_gets_no_answer():
    plays = count(1)

    def issue(contract):
        contract.act(ALICE, *[("write", "Pass", number, 4) for number in range(next(plays))])

    with pytest.raises(sl.InputError, match="give its random choices a seed"):
        risk_of_a_pass([issue, days(3), lambda contract: show_pass(contract, 0)])


def test_only_the_varied_key_takes_another_policy():
    """Both keys, and an extension of the model's own, have the very same numbers."""
    shared = policy(20, 20)

    def extend_by_hand(contract):
        with contract.env.call("bump", ALICE):
            contract.keys["A"].extend_ttl(**shared)

    both = [("read", "A"), ("read", "B")]
    steps = [[("write", "A", 8), ("write", "B", 8)], days(110), extend_by_hand]
    steps += [days(15, open=True), both] * 3
    plan = toy({"A": {}, "B": {}}, steps, {"persistent": shared})
    other = Extension(7, 7)
    ((_, varied),) = Recording(plan, Timing(), vary=["A"]).trials([other], 200, [1])
    alone = Recording(plan.but({"threshold.A": 7, "extend_to.A": 7}), Timing())
    expected = alone.replay(*alone.timings(200, [1]))
    assert {name: fee.tolist() for name, fee in varied.fees()} == {
        name: fee.tolist() for name, fee in expected.fees()
    }


def test_a_path_that_depends_on_the_date_is_said_to_be_approximate():
    assert "Costs are approximate" in repr(sl.risk("invoice", invoices=8, samples=50))
    assert "approximate" not in repr(sl.risk("stream", streams=3, samples=50))


@given(
    st.lists(st.builds(sl.Wait, st.integers(0, 10**6), st.integers(0, 10**6), st.booleans())),
    st.sampled_from(["exponential", "lognormal", "uniform", "fixed"]),
)
def test_timings_keep_the_order_and_every_deadline(waits, gaps):
    waits = [sl.Wait(0), *waits]
    planned = np.cumsum([wait.seconds for wait in waits]).tolist()
    network = sl.load_network()
    clock = Clock(list(map(Moment, planned, waits)), network, 0, Timing(gaps=gaps, dormancy=0.5))
    (ledgers,) = clock.batches(30, [1])
    assert (np.diff(ledgers, axis=0) >= 0).all()
    shift = 0
    for row, seconds, wait in zip(ledgers, planned, waits, strict=True):
        on_time = network.ledgers(seconds)
        shift = row - on_time if wait.open else shift
        assert (row - shift >= on_time).all()
        assert (row - shift <= max(on_time, (seconds + wait.slack) // 5)).all()


@pytest.mark.parametrize("gaps", ["exponential", "lognormal", "uniform", "fixed"])
def test_an_open_gap_keeps_its_mean(gaps):
    plan = toy({"A": {"ttl": policy(1, 2)}}, [days(10, open=True)])
    risk = sl.risk(plan, gaps=gaps, dormancy=0, samples=20_000)
    assert risk.samples["days"].mean() == pytest.approx(10, rel=0.03)
