import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.contracts.group.scenarios import CONTRIBUTION
from splitlab.layout.scvals import to_scval

VARIANTS = ("full", "minimal", "as-built")
STORIES = [(v, s) for v in VARIANTS for s in plan_for("group", variant=v).scenarios]


def sizes(run):
    return {name: set(group) for name, group in run.entries.groupby("name")["bytes"]}


def test_minimal_layout_on_the_command_line(cli):
    result = cli("run", "group", "--variant", "minimal", "--set", "members=10", "--json")
    entries = json.loads(result.stdout)["entries"]
    ours = [entry["bytes"] for entry in entries if entry["name"] in ("Group", "Contributed")]
    assert (len(ours), sum(ours)) == (101, 16_824)
    assert [entry["bytes"] for entry in entries if entry["kind"] == "instance"] == [152]


def test_sizes_measured_apart_with_stellar_sdk():
    expected = {
        "Contribution.Individual": 388,
        "Contribution.CycleTotal": 160,
        "Contribution.CycleCount": 148,
        "Group.Data": 1_088,  # "Completed" takes 4 B more than "Active"
        "Group.Members": 136 + 44 * 10,
        "Group.PayoutSequence": 144 + 44 * 10,
        "Group.PayoutPositionIndex": 188,
        "Group.TokenConfig": 236,
        "Member.Profile": 372,
        "Member.Streak": 280,
        "Member.TotalContributions": 200,
        "Payout.Record": 332,
        "Payout.Recipient": 180,
        "Token.Balance": 224,
    }
    measured = sizes(sl.simulate("group"))
    assert {name: measured[name] for name in expected} == {n: {b} for n, b in expected.items()}


@pytest.mark.parametrize(("members", "cycles"), [(10, 10), (3, 7), (20, 2)])
def test_as_built_matches_the_formula_read_from_the_source(members, cycles):
    entries = sl.simulate("group", variant="as-built", members=members, cycles=cycles).entries
    own = entries[entries["key"].str.contains(r"\(1[,)]")]
    formula = 1_916 + 1_080 * members + 388 * members * cycles + 820 * cycles
    assert own["bytes"].sum() == formula
    assert len(own) == 6 + 4 * members + members * cycles + 4 * cycles


def test_scenarios_write_every_key_between_them():
    written = set()
    for variant, scenario in STORIES:
        if variant == "full":
            accesses = sl.simulate("group", scenario=scenario, members=3).accesses
            written |= set(accesses.query("written and applied")["name"])
    keys = sl.keys("group")
    assert len(keys) == 50
    assert set(keys["name"]) <= written
    assert keys["purpose"].all()


@pytest.mark.parametrize(("variant", "scenario"), STORIES)
def test_every_stored_value_encodes_to_its_size(variant, scenario):
    trace = sl.simulate("group", variant=variant, scenario=scenario, members=2).trace
    for access in map(trace.access, range(len(trace))):
        entry = trace.entries[access.entry]
        if entry.family.kind == "data" and access.stored and access.stored != access.old_stored:
            encoded = (
                to_scval(entry.key).to_xdr_bytes() + to_scval(access.stored.val).to_xdr_bytes()
            )
            assert access.size == 56 + len(encoded)


@given(
    story=st.sampled_from(STORIES),
    members=st.integers(2, 6),
    cycles=st.integers(1, 8),
    cycle_days=st.sampled_from([1, 7, 30, 200]),
    groups=st.integers(1, 2),
)
def test_money_is_conserved(story, members, cycles, cycle_days, groups):
    variant, scenario = story
    settings = {"members": members, "cycles": cycles, "cycle_days": cycle_days, "groups": groups}
    outcome = plan_for("group", variant=variant, scenario=scenario, **settings).play()
    model, net = outcome.model, Counter()
    errors = {call.error for call in outcome.trace.calls} - {None}
    assert errors == ({"RateLimitExceeded"} if story == ("full", "rate-limited") else set())
    for call in outcome.trace.calls:
        for sender, recipient, amount in call.transfers:
            net[sender] -= amount
            net[recipient] += amount
    held = model.token.balance(model.address)
    assert held == net[model.address]
    assert 0 <= held < members * groups  # nothing stays but a reward's rounding
    if variant == "full":
        ids = range(1, model.keys["Counter.NextGroupId"].get() + 1)
        assert held == sum(model.keys["Counter.GroupBalance"].get(i, default=0) for i in ids)
    if scenario == "happy" and cycles % members == 0:
        assert not any(net.values())


@pytest.mark.parametrize("variant", VARIANTS)
def test_payouts_rotate_when_there_are_more_cycles_than_members(variant):
    run = sl.simulate("group", variant=variant, members=2, cycles=5)
    paid = [t for call in run.trace.calls for t in call.transfers if t.sender.is_contract]
    assert [(t.recipient.name[-1], t.amount) for t in paid] == [
        (n, 2 * CONTRIBUTION) for n in "12121"
    ]
    assert any("payouts rotate" in line for line in run.assumptions)


def test_more_than_twenty_members_is_a_what_if_that_the_contract_itself_refuses():
    assert "allows 20 members" in sl.simulate("group", members=21, cycles=1).assumptions[1]
    call = sl.deploy("group").create_group(sl.account("ann"), CONTRIBUTION, sl.DAY, 21)
    assert call.error == "InvalidMemberCount"


def test_broken_preconditions_change_nothing():
    groups, (ann, bob, eve) = sl.deploy("group"), map(sl.account, ("ann", "bob", "eve"))
    group = groups.create_group(ann, CONTRIBUTION, sl.DAY, 2).result
    assert groups.activate_group(ann, group).error == "NotEnoughMembers"
    assert groups.join_group(ann, group).ok
    assert groups.join_group(bob, group).ok
    assert groups.join_group(eve, group).error == "GroupFull"
    assert groups.activate_group(bob, group).error == "Unauthorized"
    assert groups.activate_group(ann, group).ok
    assert groups.contribute(ann, group, CONTRIBUTION).error == "Token/AllowanceError"
    groups.approve(ann, 2 * CONTRIBUTION)
    assert groups.contribute(ann, group, CONTRIBUTION).ok
    before = sl.record(groups).entries
    assert groups.contribute(ann, group, CONTRIBUTION).error == "AlreadyContributed"
    assert groups.contribute(eve, group, CONTRIBUTION).error == "NotMember"
    assert groups.execute_payout(eve, group).error == "CycleNotComplete"
    assert groups.request_refund(ann, group, 0).error == "RefundNotEligible"
    assert sl.record(groups).entries.equals(before)
    groups.env.advance(days=2)
    assert groups.contribute(bob, group, CONTRIBUTION).error == "CycleDeadlineExpired"


def test_penalties_rise_by_five_percent_up_to_a_quarter():
    model = plan_for("group", scenario="quitter", members=2, cycles=14).play().model
    owed = model.keys["Member.PenaltyTotal"].get(1, sl.account("member 2"))
    assert owed == CONTRIBUTION * (5 + 10 + 15 + 20 + 25 + 25 + 25) // 100


def test_the_design_never_extends_its_instance():
    restored = sl.simulate("group").expiries.query("outcome == 'restored'")
    assert restored.query("name == 'Code'")["day"].tolist() == [120, 240]
    extended = sl.simulate("group", extend_on="access").expiries.query("outcome == 'restored'")
    assert "Code" not in set(extended["name"])


def test_a_record_moved_to_temporary_storage_is_lost_and_the_group_breaks():
    run = sl.simulate("group", members=3, tier={"Group.Data": "temporary"})
    assert [(t.kind, float(run.trace.day(t.ledger))) for t in run.summary.troubles] == [
        ("lost", 1),
        ("failed", 30),
    ]
    assert set(run.calls["error"].dropna()) == {"GroupNotFound"}


def test_only_as_built_has_measured_code():
    plans = [plan_for("group", variant=variant) for variant in VARIANTS]
    assert [plan.code_rent_bytes for plan in plans] == [None, None, 832_948]
    assert plans[-1].wasm_bytes == 81_836
