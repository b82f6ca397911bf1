import json
import shlex
from itertools import permutations
from pathlib import Path

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.decisions.advice.confirm import Case
from splitlab.layout.design import Design
from splitlab.simulation.plan import Plan
from tests.engine import EXAMPLE, needs_host
from tests.random_layouts import random_design
from tests.toys import ALICE, LEDGERS_A_DAY, days, policy, toy

SAMPLES = 200
INPUTS = Path(__file__).parents[1] / "inputs"
NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
ITEM = {"key": "Key::Item(u32)"}
KEPT_ALIVE = {"instance": policy(179, 180, "call")}


def advise(contract, **settings):
    return sl.advise(contract, **{"samples": SAMPLES} | settings)


def row(advice, name):
    return advice.keys.set_index("name").loc[name]


def design(keys, calls, ttl=KEPT_ALIVE, **workload):
    keys = {name: {"type": "i128", "tier": "persistent"} | key for name, key in keys.items()}
    workload = {"counts": {"users": 5}, "calls": calls} | workload
    return Design({"format": 1, "name": "x", "ttl": ttl, "keys": keys, "workload": workload}, "x")


@pytest.fixture(scope="module")
def group():
    return sl.advise("group")


@pytest.fixture(scope="module")
def invoice():
    return sl.advise("invoice")


def victims(contract, **settings):
    """From a run's public tables: the calls that fail, and the entries that are lost."""
    run = sl.simulate(contract, **settings)
    failed = {call.index for call in run.trace.calls if call.error}
    lost = run.expiries.query("outcome == 'lost'")
    return failed | set(lost["key"])


@pytest.mark.parametrize("seed", range(40))
def test_advice_never_fails_a_call_or_loses_an_entry_that_the_original_did_not(seed):
    advice = advise(random_design(seed), samples=80)
    has_text = "text_bytes" in advice.plan.setting_names()
    for waits in (1, 3):
        for text in ({}, {"text_bytes": 1_600})[: 1 + has_text]:
            original = random_design(seed, waits)
            assert victims(original, **advice.settings, **text) <= victims(original, **text)
    least = 0.05 * advice.totals["data_fee"][0]
    assert all(change.fixes_fault or change.saving >= least for change in advice.ranked)
    assert advice.keys["reason"].all()
    assert len(advice.notes) == len(set(advice.notes))


@pytest.mark.parametrize(
    ("path", "settings", "name"),
    [
        (INPUTS / "escrow.toml", {}, "Deposit"),
        (INPUTS / "escrow.toml", {"withdraw_wait_days": 38}, "Deposit"),
        (NOTEBOOKS / "patterns/offer.toml", {}, "Offer"),
    ],
)
def test_a_key_that_a_call_requires_stays_persistent(path, settings, name):
    advice = advise(path, **settings)
    assert row(advice, name)["tier"] == "persistent"
    assert not sl.simulate(advice.plan).summary.failed_calls


@pytest.mark.parametrize(("verb", "tier"), [("reads", "temporary"), ("needs", "persistent")])
def test_a_requirement_counts_even_if_its_call_is_never_made(verb, tier):
    calls = {"put": {"each": "users", "writes": "Item"}, "take": {verb: "Item", "times": 0}}
    advice = advise(design({"Item": ITEM | {"needed": "7 days"}}, calls))
    assert row(advice, "Item")["tier"] == tier


@pytest.mark.parametrize(("is_required", "tier"), [(False, "temporary"), (True, "persistent")])
def test_a_model_shows_that_it_requires_a_key_by_failing_without_it(is_required, tier):
    def look(contract):
        is_refused = is_required and not contract.env.store.exists(contract.keys["Item"].entry(1))
        contract.act(ALICE, ("read", "Item", 1), *[("fail", "")] * is_refused)

    steps = [[("write", "Item", 1, 4_000)], days(1), look]
    advice = advise(toy({"Item": ITEM | {"needed": "7 days"}}, steps))
    assert row(advice, "Item")["tier"] == tier


def test_a_record_that_a_late_call_would_find_gone_stays_persistent():
    take = {"each": "users", "wait": "2 days", "reads": "Item", "removes": "Item"}
    calls = {"put": {"each": "users", "writes": "Item"}, "take": take}
    for slack, tier in (("1 day", "temporary"), ("1 year", "persistent")):
        take["slack"] = slack
        advice = advise(design({"Item": ITEM | {"needed": "7 days"}}, calls), dormancy=0.02)
        assert row(advice, "Item")["tier"] == tier


def test_a_cache_at_the_same_key_makes_way_in_a_workload():
    keys = {"Item": ITEM | {"tier": "instance"}, "Copy": ITEM | {"role": "cache"}}
    calls = {"put": {"each": "users", "reads": "Copy", "writes": ["Item", "Copy"]}}
    advice = advise(design(keys, calls))
    assert list(advice.changes["tier"]) == ["dropped", "persistent"]


def test_a_guessed_schedule_is_never_an_all_clear():
    advice = advise(design({"Item": ITEM}, {"put": {"writes": "Item"}}, guessed=True))
    assert advice.headline.startswith("No change of tier or TTL is advised")
    unextended = advise(INPUTS / "offer.rs").ranked
    assert [(change.name, change.fixes_fault) for change in unextended] == [("Hits", False)]


def test_a_deposit_whose_expiry_fails_withdrawals_becomes_persistent():
    temporary = {"tier.Deposit": "temporary", "withdraw_wait_days": 38}
    assert sl.simulate(INPUTS / "escrow.toml", **temporary).summary.failed_calls == 20
    advice = advise(INPUTS / "escrow.toml", **temporary)
    assert row(advice, "Deposit")["tier"] == "persistent"
    assert not sl.simulate(advice.plan).summary.failed_calls


def test_a_temporary_offer_is_extended_to_its_need_and_keeps_its_expiry():
    advice = advise(NOTEBOOKS / "patterns/offer.toml", variant="temporary")
    offer = row(advice, "Offer")
    assert (offer["tier"], offer["threshold"]) == ("temporary", 7 * sl.DAY // 4)
    assert not sl.simulate(advice.plan).summary.failed_calls


def test_nothing_guessed_moves_a_tier_or_removes_an_expiry_or_an_extension():
    advice = advise(INPUTS / "offer.rs")
    old, new = advice.original.layout, advice.plan.layout
    assert {name: key.tier for name, key in new.keys.items()} == {
        name: key.tier for name, key in old.keys.items()
    }
    assert new.policy(new.keys["Heir"]).extend_to == 51_840
    assert new.policies["instance"] == old.policies["instance"]
    assert "Left to expire, as that may be the point: Heir" in advice.headline


@pytest.mark.parametrize("guessed", [False, True])
def test_only_a_stated_schedule_justifies_a_saving(guessed):
    keys = {"Item": ITEM | {"needed": "7 days"}, "Owner": {"key": "Key::Owner(u32)"}}
    ttl = KEPT_ALIVE | {"persistent": policy(179, 179, "write")}
    calls = {"put": {"each": "users", "writes": ["Item", "Owner"]}}
    advice = advise(design(keys, calls, ttl, guessed=guessed))
    assert set(advice.changes["name"]) == (set() if guessed else {"Item", "Owner"})


def test_unread_storage_gets_no_advice(cli):
    answer = cli("advise", INPUTS / "macro_old.rs")
    assert (answer.exit_code, "macro_old.rs:" in answer.stderr) == (2, True)


def test_text_stays_out_of_the_instance():
    advice = advise(INPUTS / "blob.toml")
    assert list(advice.keys["tier"][2:]) == ["persistent", "persistent", "instance"]
    assert not sl.simulate(advice.plan, text_bytes=33_000).summary.failed_calls


def test_a_workload_that_makes_no_call_is_left_as_it_is():
    advice = advise(INPUTS / "zero-times.toml")
    assert (advice.settings, advice.rust, len(advice.changes)) == ({}, "", 0)
    assert advice.headline.startswith("Leave it as it is")
    assert advice.frontier["data_fee"].nunique() == 1


def test_the_group_gets_a_few_changes_that_share_two_policies(group):
    changes = group.changes
    assert 1 <= len(changes) == len(group.ranked) == group.keys["changed"].sum() <= 8
    assert (group.keys["tier"] == group.keys["old_tier"]).all()
    assert changes["name"][0] == "Instance"
    assert len(changes[1:].groupby(["threshold", "extend_to"])) == 1
    assert (changes["restored"] < changes["old_restored"]).all()


def test_every_key_is_within_the_bound_or_has_a_reason(group):
    for advice in (group, sl.advise("stream")):
        over = advice.keys.query("restored > 0.05")["name"]
        assert len(over)
        assert all(f"{name} (" in advice.headline for name in over)
        assert "too far apart" in advice.headline


def test_the_invoice_takes_its_per_invoice_keys_out_and_then_runs_clean(invoice):
    assert sl.simulate("invoice", invoices=100).summary.failed_calls
    assert not sl.simulate(invoice.plan, invoices=120, invoices_per_day=20).summary.troubles
    leaving = invoice.changes.query("old_tier == 'instance' and tier != 'instance'")["name"]
    assert set(leaving) == {"Storage.InvoiceHot", "Storage.StateVersion", "Storage.DirtyFields"}
    assert "Unsafe until the code changes: Archive.Invoice" in invoice.headline
    assert "// Invoice.InvoiceHot: Delete every read" in invoice.rust


def test_a_move_says_what_migrating_costs(invoice):
    for change in invoice.ranked:
        is_move = change.title.startswith("Move")
        assert ("strands the data" in change.caveat and "XLM" in change.caveat) == is_move
    assert "strands the data" in invoice.headline


def test_changes_apply_alone_and_in_any_order(invoice):
    for changes in permutations(invoice.ranked[:3]):
        plan = invoice.original
        for change in (*changes, *invoice.ranked[3:]):
            plan = plan.but(change.settings)
        assert (plan.layout.keys, plan.layout.policies) == (
            invoice.plan.layout.keys,
            invoice.plan.layout.policies,
        )


def test_the_costs_are_those_of_full_runs_and_of_risk():
    advice = advise("stream", streams=3, scenario="steady")
    runs = advice.confirmations.dropna()
    assert runs["fee"].tolist() == runs["replayed_fee"].tolist()
    old, new = (
        sl.risk(plan, samples=4 * SAMPLES, seed=2).samples["fee"].mean()
        for plan in (advice.original, advice.plan)
    )
    assert advice.keys["saving"].sum() == pytest.approx(old - new, abs=100)
    chosen = advice.frontier.query("chosen").iloc[0]
    assert chosen["data_fee"] == advice.totals["data_fee"][1]


@needs_host
def test_several_contracts_keep_their_code_apart_from_their_data():
    def clubs(host):
        for label in ("east", "west"):
            club = host.deploy(EXAMPLE / "loyalty.wasm", sl.account("shop"), label=label)
            club.earn(ALICE, 5)
        yield sl.Wait(sl.DAY)

    advice, paid = advise(clubs), sl.simulate(clubs).summary
    assert advice.totals["code_fee"][0] == pytest.approx(paid.code_rent, rel=0.01)
    assert advice.totals["data_fee"][0] < paid.code_rent / 10
    assert advice.figure["data"]


def test_the_shared_policy_is_the_cheapest_that_meets_the_bound():
    steps = [[("write", "Item", 1, 90)], *[days(25, open=True), [("read", "Item", 1)]] * 8]
    plan, choices = toy({"Item": ITEM}, steps, KEPT_ALIVE), (30, 90, 150, 179)
    pairs = [(each * LEDGERS_A_DAY, each * LEDGERS_A_DAY + 100) for each in choices]
    within = {}
    for threshold, extend_to in pairs:
        own = {"extend_on.Item": "access", "threshold.Item": threshold, "extend_to.Item": extend_to}
        item = sl.risk(plan.but(own), samples=SAMPLES).families.set_index("name").loc["Item"]
        within |= {threshold: item["fee"]} if item["restored_high"] <= 0.15 else {}
    assert 1 < len(within) < len(pairs)
    advice = advise(plan, bound=0.15, policies=pairs)
    assert row(advice, "Item")["threshold"] == min(within, key=within.get)


@pytest.mark.parametrize("needed", ["forever", "until act", "1 year"])
@pytest.mark.parametrize("tier", ["persistent", "temporary"])
def test_a_double_claim_flag_is_never_left_to_lapse_though_nothing_reads_it(tier, needed):
    flag = ITEM | {"tier": tier, "role": "guard", "needed": needed}
    advice = advise(toy({"Item": flag}, [[("write", "Item", 1, 0)]]), bound=1)
    assert row(advice, "Item")["tier"] == "persistent"


def test_a_key_that_cannot_become_temporary_still_gets_its_fix():
    steps = [[("write", "Item", 1, 4_000)], *[days(70), [("read", "Item", 1)]] * 2]
    advice = advise(toy({"Item": ITEM | {"needed": "7 days"}}, steps, KEPT_ALIVE))
    item = row(advice, "Item")
    assert (item["tier"], item["old_restored"], item["restored"]) == ("persistent", 1, 0)


def test_many_harmful_changes_take_few_more_runs_than_two(monkeypatch):
    """Only each flag's expiry lets its second claim through, and each record must move."""
    runs, run = [], Case.run
    monkeypatch.setattr(Case, "run", lambda *given: runs.append(1) or run(*given))

    def runs_for(count):
        names = [f"{kind}{n}" for n in range(count) for kind in ("Flag", "Record")]
        calls = {name.lower(): {"writes": name, "every": "10 days", "times": 2} for name in names}
        for name in names[::2]:
            calls[name.lower()]["forbids"] = name
        runs.clear()
        advice = advise(design({name: {"tier": "temporary"} for name in names}, calls))
        assert set(advice.changes["name"]) == set(names[1::2])
        return len(runs)

    assert runs_for(32) < 2 * runs_for(2)


@pytest.mark.parametrize("needs", [["Ticket"], ["A", "Ticket"]], ids=["alone", "with another"])
def test_a_change_that_fails_a_call_from_afar_is_found_among_harmless_ones(needs):
    """Once what it needs is kept, `redeem` succeeds and removes the prize that `show` needs."""
    keys = {name: {"tier": "temporary"} for name in ("A", "B", "Ticket", "C")} | {"Prize": {}}
    calls = {
        "start": {"writes": list(keys)},
        "redeem": {"after": "start", "wait": "5 days", "needs": needs, "removes": "Prize"},
        "show": {"after": "start", "wait": "9 days", "needs": "Prize"},
    }
    advice = advise(design(keys, calls))
    (left,) = {"A", "B", "Ticket", "C"} - set(advice.changes["name"])
    assert left in needs
    assert f"{left} can expire while it is needed, but is left as it is" in advice.headline


def test_a_move_out_of_a_full_instance_is_not_blamed_for_the_calls_that_it_lets_through():
    """Today the third upload fails on the instance's size, so its repeat is not refused."""
    keys = {
        "File": {"key": "Key::File(Address)", "type": "BytesN<30000>", "tier": "instance"},
        "Done": {"key": "Key::Done(Address)"},
    }
    everyone = {"each": "users", "by": "users"}
    calls = {
        "upload": everyone | {"writes": ["File", "Done"]},
        "again": everyone | {"after": "upload", "wait": "1 days", "forbids": "Done"},
    }
    advice = advise(design(keys, calls))
    assert row(advice, "File")["tier"] == "persistent"
    assert "again" in advice.headline
    assert not advice.keys["confirmed"].any()


def test_calls_that_fail_on_a_limit_do_not_make_a_design_look_cheap():
    steps = [[("write", "Item", n, 30_000)] for n in range(3)]
    advice = advise(toy({"Item": ITEM | {"tier": "instance"}}, steps, KEPT_ALIVE))
    assert "Today, calls of act fail on a network limit" in advice.headline
    assert advice.totals["data_fee"][0] > advice.totals["data_fee"][1]


def test_the_picture_shows_the_policies_that_were_tried_and_plays_nothing(group, monkeypatch):
    monkeypatch.delattr(Plan, "deploy")
    (instance,) = (trace for trace in group.figure["data"] if trace.get("name") == "Instance")
    marks = dict(zip(instance["marker"]["size"], instance["customdata"], strict=True))
    assert marks[max(marks)][1] == row(group, "Instance")["extend_to"] / LEDGERS_A_DAY
    assert min(instance["x"]) < group.bound < max(instance["x"])


def test_a_deadline_keeps_its_expiry():
    key = ITEM | {"tier": "temporary", "ttl_is_deadline": True}
    assert not advise(toy({"Item": key}, [[("write", "Item", 1, 0)]], KEPT_ALIVE)).ranked


def test_a_change_that_would_fail_a_call_is_not_offered():
    """Only the flag's expiry lets the second claim through."""
    flag = ITEM | {"tier": "temporary", "role": "guard"}
    claim = {"forbids": "Item", "writes": "Item", "every": "10 days", "times": 2}
    advice = advise(design({"Item": flag}, {"claim": claim}))
    assert not advice.ranked
    assert "if that were put right, claim would fail as planned" in advice.headline
    assert not row(advice, "Item")["meets"]


@pytest.mark.parametrize(("verb", "tier"), [("appends", "persistent"), ("writes", "instance")])
def test_a_list_leaves_the_instance_only_if_it_grows(verb, tier):
    keys = {"List": {"type": "Vec<Address>", "tier": "instance"}}
    advice = advise(design(keys, {"join": {"each": "users", verb: "List"}}))
    assert row(advice, "List")["tier"] == tier


def test_a_key_of_any_length_stays_in_the_instance_until_it_is_hashed():
    keys = {"Name": {"key": "Key::Name(String)", "tier": "instance"}}
    advice = advise(design(keys, {"claim": {"each": "users", "writes": "Name"}}))
    assert (advice.ranked, "use a hash as the key" in advice.headline) == ([], True)


@pytest.mark.parametrize("steps", [[[("write", "Item", 1, 40)]], [[]]], ids=["stored", "unstored"])
def test_a_key_that_leaves_the_instance_is_not_left_unextended(steps):
    item = row(advise(toy({"Item": ITEM | {"tier": "instance"}}, steps, KEPT_ALIVE)), "Item")
    assert (item["tier"], item["extend_on"]) == ("persistent", "on every read and write")
    assert item["threshold"] >= 119 * LEDGERS_A_DAY


def test_the_instance_is_still_extended_when_the_key_that_extended_it_leaves():
    ttl = {"instance": policy(100, 170, "write")}
    advice = advise(toy({"Item": ITEM | {"tier": "instance"}}, [[("write", "Item", 1, 0)]], ttl))
    instance = row(advice, "Instance")
    assert instance["extend_on"] == "on every call"
    assert instance["extend_to"] >= 170 * LEDGERS_A_DAY


def test_an_extension_that_traps_is_brought_within_the_rules():
    plan = toy({"Item": ITEM}, [[("write", "Item", 1, 0)]], {"persistent": policy(60, 30)})
    assert sl.simulate(plan).summary.failed_calls
    assert not sl.simulate(advise(plan).plan).summary.failed_calls


def votes(needed_days, ttl_days, on):
    key = ITEM | {"tier": "temporary", "role": "guard", "needed": f"{needed_days} days"}
    steps = [[("write", "Item", 1, 0)], days(needed_days), [("read", "Item", 1)]]
    return toy({"Item": key}, steps, {"temporary": policy(ttl_days, ttl_days, on)})


def test_votes_extended_to_45_days_and_needed_for_31_are_sound():
    assert advise(votes(31, 45, "create")).headline.startswith("Leave it as it is")


def test_a_ttl_equal_to_its_deadline_gets_room_for_faster_ledgers():
    advice = advise(votes(30, 30, "write"))
    item = row(advice, "Item")
    assert (item["tier"], item["threshold"]) == ("temporary", 30 * sl.DAY // 4)
    assert not sl.risk(advice.plan, samples=50, ledger_seconds=4).samples["lost"].any()


def test_a_threshold_equal_to_extend_to_is_advised_against_under_heavy_use():
    read = [("read", "Item", 1)]
    steps = [[("write", "Item", 1, 40)], days(100), read, *[sl.Wait(600), read] * 300]
    item = row(advise(toy({"Item": ITEM}, steps, {"persistent": policy(30, 30)})), "Item")
    assert item["threshold"] < item["extend_to"]
    assert item["saving"] > 290 * 1_271


def test_a_key_that_is_written_once_and_needed_briefly_stops_being_extended():
    calls = {"put": {"each": "users", "writes": "Item"}, "take": {"needs": "Item"}}
    ttl = KEPT_ALIVE | {"persistent": policy(179, 179, "write")}
    advice = advise(design({"Item": ITEM | {"needed": "7 days"}}, calls, ttl))
    assert advice.settings == {"extend_on.Item": "never"}
    assert advice.rust == "// Item: Delete its present extend_ttl calls."


def test_a_failure_that_no_change_cures_is_reported():
    advice = advise(toy({"Item": ITEM}, [[("write", "Item", 1, 70_000)]]))
    assert "With or without any change, act fails: entry size" in advice.headline
    assert not advice.keys["confirmed"].any()


def test_a_token_balance_over_the_bound_is_named():
    monthly, weekly = (
        advise("group", members=6, cycle_days=gap, scenario="happy").headline for gap in (40, 7)
    )
    assert "Token.Balance" in monthly
    assert "Token.Balance" not in weekly


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bound": 0}, "no policy rules restoration out"),
        ({"bound": 5}, "less than or equal to 1"),
        ({"bound": "0.1%"}, "takes 3,838 samples"),
        ({"samples": 10**7}, "samples: choose from 1 to 100,000"),
        ({"policies": [(2, 1)]}, "threshold 2 is above extend_to 1"),
        ({"bonud": 0.1}, "bound"),
    ],
)
def test_impossible_requests_say_why(settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.advise("group", **settings)


def test_poll_can_abandon_the_search():
    def give_up():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sl.advise(plan_for("stream"), poll=give_up)


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_the_command_fits_a_terminal(cli, contract):
    lines = cli("advise", contract, "--samples", SAMPLES).stdout.splitlines()
    assert len(lines) <= 42
    assert max(map(len, lines)) <= 100


def test_the_printed_command_and_rust_are_whole(cli):
    arguments = ("advise", NOTEBOOKS / "layouts/three-keys.toml", "--samples", 99)
    printed, text = json.loads(cli(*arguments, "--json").stdout), cli(*arguments, "--full").stdout
    assert printed["rust"] in text
    command = text.partition("advised design:\n")[2].partition("\n\n")[0].replace("\\\n", "")
    assert shlex.split(command) == shlex.split(printed["command"])
    listed = json.loads(cli("keys", *shlex.split(command)[2:], "--json").stdout)["keys"]
    assert [key["tier"] for key in listed] == ["instance", "persistent", "temporary"]


def test_a_change_of_policy_names_the_numbers_that_change(group):
    title = next(each.title for each in group.ranked if each.name == "Member.Streak")
    assert "raise threshold from 30 to 89 days and lower extend_to from 150.5 to 90 days" in title


def test_an_extend_to_that_the_host_cuts_to_the_advised_one_is_not_said_to_change():
    steps = [[("write", "Item", 1, 40)], *[days(170), [("write", "Item", 1, 40)]] * 2]
    (change,) = advise(
        toy({"Item": ITEM}, steps, KEPT_ALIVE | {"persistent": policy(1, 180)})
    ).ranked
    assert change.title == "For Item, raise threshold from 1 day to 179 days"


def test_what_is_restored_again_and_again_is_extended_though_the_first_time_is_certain():
    claim = {"wait": "1 years", "every": "30 days", "times": 36, "needs": ["Grant"]}
    advice = advise(design({"Grant": {}}, {"grant": {"writes": ["Grant"]}, "claim": claim}, ttl={}))
    assert {each.name for each in advice.ranked} == {"Instance", "Grant"}
    restored = [
        len(sl.simulate(plan).expiries.query("name == 'Grant' and outcome == 'restored'"))
        for plan in (advice.original, advice.plan)
    ]
    assert restored == [9, 1]
    assert "Its restorations in a lifecycle fall from" in advice.ranked[0].effect


def test_a_list_that_leaves_the_instance_is_still_said_to_grow():
    keys = {"Members": {"type": "Vec<Address>", "tier": "instance"}}
    advice = advise(design(keys, {"join": {"each": "users", "appends": ["users to Members"]}}))
    assert "Still growing: Members." in advice.headline


@pytest.mark.parametrize(("is_paid_for", "tier"), [(True, "persistent"), (False, "temporary")])
def test_a_record_that_stands_for_money_never_becomes_temporary(is_paid_for, tier):
    on_time = {"each": "users", "by": "users", "slack": "1 day"}
    bid = on_time | {"writes": ["Bid(users)"], "pays": ["caller to contract"] * is_paid_for}
    refund = on_time | {"after": "bid", "wait": "5 days", "reads": ["Bid(users)"]}
    advice = advise(design({"Bid": ITEM | {"needed": "10 days"}}, {"bid": bid, "refund": refund}))
    assert row(advice, "Bid")["tier"] == tier


def test_policies_are_taken_as_people_type_them():
    typed, plain = (
        sl.advise("stream", streams=2, scenario="steady", policies=[pair]).settings
        for pair in (("90d", "2,073,600"), (1_555_200, 2_073_600))
    )
    assert typed == plain
    assert 1_555_200 in typed.values()
