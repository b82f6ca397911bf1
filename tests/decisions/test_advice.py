import json
from itertools import product

import pytest

import splitlab as sl
from splitlab.decisions.advice import search
from splitlab.decisions.advice.rust import constants
from splitlab.layout.schema import Policy
from tests.toys import LEDGERS_A_DAY, days, policy, toy

SAMPLES = 200
POLICIES = [(40 * LEDGERS_A_DAY, 60 * LEDGERS_A_DAY), (170 * LEDGERS_A_DAY, 175 * LEDGERS_A_DAY)]
ITEM = {"key": "Key::Item(u32)"}


def advised(plan, name, **settings):
    return sl.advise(plan, samples=SAMPLES, **settings).keys.set_index("name").loc[name]


def ways(target, triggers, policies=POLICIES):
    return [{f"extend_on.{target}": "never"}] + [
        {f"extend_on.{target}": on, f"threshold.{target}": low, f"extend_to.{target}": high}
        for on, (low, high) in product(triggers, policies)
    ]


def assess(plan):
    """A whole design's mean cost, and its riskiest family, on the timings that advice searches."""
    risk = sl.risk(plan, samples=SAMPLES)
    assert not risk.samples["lost"].any()
    return risk.samples["fee"].mean(), risk.families["restored_high"].max()


def assert_matches_exhaustive_search(plan, designs, bounds):
    every = [assess(plan.but(design)) for design in designs]
    for bound in bounds:
        cost, risk = assess(sl.advise(plan, bound=bound, samples=SAMPLES, policies=POLICIES).plan)
        assert risk <= bound
        # Each call's fees round up once, which a search by key cannot see.
        assert cost == pytest.approx(min(cost for cost, risk in every if risk <= bound), abs=30)


@pytest.mark.parametrize("large", [40, 4_000])
def test_advice_equals_exhaustive_search_when_keys_may_share_the_instance(large):
    use = [days(35, open=True), [("write", "Count", 8), ("read", "Config")]]
    plan = toy(
        {"Count": {}, "Config": {}}, [[("write", "Config", large)], *use * 4], code_rent_bytes=999
    )
    places = [
        [{f"tier.{name}": "instance"}, *ways(name, [trigger])]
        for name, trigger in (("Count", "write"), ("Config", "access"))
    ]
    designs = [a | b | c for a, b, c in product(*places, ways("instance", ["access"]))]
    assert_matches_exhaustive_search(plan, designs, bounds=(0.15, 0.45, 1))


def test_advice_equals_exhaustive_search_over_tiers_and_triggers():
    keys = {"Item": ITEM | {"needed": "20 days"}, "Owner": {"key": "Key::Owner(u32)"}}
    first = [("write", "Item", 0, 90), ("write", "Owner", 0, 40)]
    steps = [first, *[days(50, open=True), [("read", "Owner", 0), ("write", "Item", 0, 90)]] * 3]
    plan, triggers = (
        toy(keys, steps, {"instance": policy(179, 179, "call")}),
        ["create", "write", "access"],
    )
    at_four_seconds = 25 * LEDGERS_A_DAY
    safe = ways("Item", ["write"], [*POLICIES, (at_four_seconds, at_four_seconds)])[1:]
    item = [*ways("Item", ["write"]), *({"tier.Item": "temporary"} | way for way in safe)]
    instance = [{}, *ways("instance", ["access"])]
    designs = [a | b | c for a, b, c in product(item, ways("Owner", triggers), instance)]
    assert_matches_exhaustive_search(plan, designs, bounds=(0.2, 1))


def test_the_local_search_for_many_keys_finds_the_exhaustive_answer(monkeypatch):
    sizes = {f"K{n}": 30 * n**2 for n in range(6)}
    steps = [[("write", name, size) for name, size in sizes.items()]]
    for number in range(6):
        hot = [("write", name, sizes[name]) for name in ("K0", "K1", "K2")[: 1 + number % 3]]
        steps += [days(25, open=True), [*hot, ("read", "K3")]]
    plan = toy({name: {} for name in sizes}, steps)
    exhaustive = sl.advise(plan, samples=SAMPLES).settings
    monkeypatch.setattr(search, "EXHAUSTIVE_UP_TO", 0)
    assert sl.advise(plan, samples=SAMPLES).settings == exhaustive
    assert 0 < list(exhaustive.values()).count("instance") < len(sizes)


@pytest.mark.parametrize("needed", ["forever", "until act", "1 year"])
@pytest.mark.parametrize("tier", ["persistent", "temporary"])
def test_a_double_claim_flag_is_never_left_to_lapse_though_nothing_reads_it(tier, needed):
    plan = toy(
        {"Item": ITEM | {"tier": tier, "role": "guard", "needed": needed}},
        [[("write", "Item", 1, 0)]],
    )
    assert advised(plan, "Item", bound=1)["tier"] == "persistent"


@pytest.mark.parametrize("key", [ITEM, {"type": "Vec<u32>"}, {"type": "Option<Map<u32, u32>>"}])
def test_an_unbounded_family_leaves_the_instance(key):
    row = advised(toy({"Item": key | {"tier": "instance"}}, [[]]), "Item")
    assert (row["tier"], "could fill the instance" in row["reason"]) == ("persistent", True)


def test_the_instance_keeps_its_policy_when_another_would_save_nothing():
    plan = toy(
        {"Item": ITEM | {"tier": "instance"}},
        [[("write", "Item", 1, 0)]],
        {"instance": policy(7, 30, "call")},
    )
    assert not advised(plan, "Instance")["changed"]


def test_keys_that_would_not_fit_stay_out_of_the_instance():
    writes = [("write", name, 40_000) for name in "AB"]
    plan = toy({"A": {}, "B": {}}, [writes, *[days(100), []] * 3, [("read", "A"), ("read", "B")]])
    advice = sl.advise(plan, samples=SAMPLES)
    assert list(advice.settings.values()).count("instance") == 1
    assert advice.confirmations["clean"].all()


def votes(needed_days, ttl_days, on):
    key = ITEM | {"tier": "temporary", "role": "guard", "needed": f"{needed_days} days"}
    steps = [[("write", "Item", 1, 0)], days(needed_days), [("read", "Item", 1)]]
    return toy({"Item": key}, steps, {"temporary": policy(ttl_days, ttl_days, on)})


def test_votes_extended_to_45_days_and_needed_for_31_are_sound():
    plan = votes(31, 45, "create")
    for seconds in (5, 4):
        assert not sl.risk(plan, samples=50, ledger_seconds=seconds).samples["lost"].any()
    row = advised(plan, "Item")
    assert (row["tier"], row["meets"], row["confirmed"]) == ("temporary", True, True)
    assert "only sure" not in row["reason"]


def test_a_ttl_equal_to_its_deadline_gets_room_for_faster_ledgers():
    advice = sl.advise(votes(30, 30, "write"), samples=SAMPLES)
    row = advice.keys.set_index("name").loc["Item"]
    assert (row["tier"], row["threshold"]) == ("temporary", 30 * sl.DAY // 4)
    assert not sl.risk(advice.plan, samples=50, ledger_seconds=4).samples["lost"].any()


def test_a_threshold_equal_to_extend_to_is_advised_against_under_heavy_use():
    use = [sl.Wait(600), [("read", "Item", 1)]]
    steps = [
        [("write", "Item", 1, 40)],
        days(100),
        [("read", "Item", 1)],
        *use * 300,
        days(25),
        use[1],
    ]
    row = advised(toy({"Item": ITEM}, steps, {"persistent": policy(30, 30)}), "Item")
    assert row["threshold"] < row["extend_to"]
    assert row["saving"] > 290 * 1_271


def test_the_invoice_takes_its_per_invoice_keys_out_and_a_thousand_run_clean():
    many = {"invoices": 1_000, "invoices_per_day": 20}
    assert sl.simulate("invoice", invoices=100).summary.failed_calls
    advice = sl.advise("invoice", invoices=4, scenario="released", samples=SAMPLES)
    run = sl.simulate(advice.plan, **many)
    inside = [key for key in run.layout.keys.values() if key.tier == "instance"]
    assert not {key.name for key in inside if key.shape.arguments} & set(run.placement["name"])
    assert not run.summary.troubles


def test_the_saving_is_that_of_full_runs_on_unseen_timings():
    advice = sl.advise("stream", streams=3, scenario="steady", samples=SAMPLES)
    runs = advice.confirmations
    assert runs["clean"].all()
    assert runs["fee"].tolist() == runs["replayed_fee"].tolist()
    searched = sl.risk(advice.plan, samples=advice.after.count)
    assert not searched.samples["days"].equals(advice.after.samples["days"])
    saved = advice.before.samples["fee"].mean() - advice.after.samples["fee"].mean()
    assert advice.keys["saving"].sum() == pytest.approx(saved, abs=100)
    costs = advice.frontier.query("unmet == 0").eval("data_fee + code_fee")
    assert (costs.diff().dropna() <= costs.iloc[0] * search.TIE).all()
    assert advice.figure


def test_advice_that_cannot_stop_a_failure_is_not_confirmed():
    advice = sl.advise(toy({"Item": ITEM}, [[("write", "Item", 1, 70_000)]]), samples=SAMPLES)
    assert "Not confirmed by a full run. On day 0 act number 1 fails: entry size" in repr(advice)
    assert not advice.keys["confirmed"].any()


def test_a_bound_that_no_policy_meets_is_explained():
    plan = toy({"Item": ITEM}, [[("write", "Item", 1, 0)], days(200), [("read", "Item", 1)]])
    advice = sl.advise(plan, samples=SAMPLES)
    assert "No policy meets the bound for Instance, Code, Item" in repr(advice)
    assert not advice.keys["confirmed"].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bound": 0}, "no policy rules restoration out"),
        ({"bound": 5}, "at most 1"),
        ({"bound": 0.001}, "takes 3,838 samples"),
        ({"samples": 10**7}, "samples: choose from 1 to 100,000"),
        ({"policies": [(2, 1)]}, "threshold 2 is above extend_to 1"),
    ],
)
def test_impossible_requests_say_why(settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.advise("group", **settings)


def test_any_name_gives_valid_rust():
    figures = Policy(threshold=17_280, extend_to=518_400)
    text = constants("2nd.NFTOwner\nfn é", "persistent", figures, sl.load_network())
    assert [line for line in text.splitlines() if not line.startswith("//")] == [
        "pub const KEY_2_ND_NFT_OWNER_FN_THRESHOLD: u32 = 17_280; // 1 d",
        "pub const KEY_2_ND_NFT_OWNER_FN_EXTEND_TO: u32 = 518_400; // 30 d",
    ]


def test_the_printed_command_runs_the_advised_design(cli):
    arguments = (
        "advise",
        "stream",
        "--set",
        "streams=2",
        "--set",
        "scenario=steady",
        "--samples",
        99,
    )
    printed = json.loads(cli(*arguments, "--json").stdout)
    listed = json.loads(cli("keys", *printed["command"].split()[2:], "--json").stdout)["keys"]
    advised_tiers = {key["name"]: key["tier"] for key in printed["keys"][2:]}
    assert {key["name"]: key["tier"] for key in listed} == advised_tiers
    assert printed["rust"] in cli(*arguments).stdout


@pytest.mark.parametrize(
    ("key", "steps"),
    [
        ({}, [[("write", "Config", 4_000)], *[days(50), []] * 6]),
        (ITEM, [[("write", "Config", 1, 40)]]),
        (ITEM, [[]]),
    ],
    ids=["cheaper outside", "forced out", "forced out and never stored"],
)
def test_a_key_that_leaves_the_instance_is_not_left_unextended(key, steps):
    plan = toy({"Config": key | {"tier": "instance"}}, steps, {"instance": policy(90, 120, "call")})
    advice = sl.advise(plan, samples=SAMPLES)
    row = advice.keys.set_index("name").loc["Config"]
    assert (row["tier"], row["extend_on"]) == ("persistent", "on every read and write")
    assert row["threshold"] == 119 * LEDGERS_A_DAY  # a new entry has 120 days less a ledger
    assert ("Moving Config out of the instance is optional" in repr(advice)) == (not key)


def test_a_token_balance_over_the_bound_is_named():
    monthly, weekly = (
        repr(sl.advise("group", members=6, cycle_days=gap, scenario="happy", samples=SAMPLES))
        for gap in (40, 7)
    )
    assert "The token sets the TTL of Token.Balance" in monthly
    assert "Token.Balance" not in weekly
