"""Each rule where it fires and where it must not, and the publicly reported faults."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stellar_sdk import scval

import splitlab as sl
from splitlab.analysis.check import simulate_call
from splitlab.analysis.findings.collisions import colliding
from splitlab.analysis.findings.rules import RULES
from splitlab.layout.layout import overlapping
from splitlab.layout.scvals import to_scval
from tests.designs import KEPT_INSTANCE, design


def run(body, **settings):
    return sl.simulate(design(body + "\n" + KEPT_INSTANCE), **settings)


def ids(run):
    return set(run.findings["id"])


def finding(run, id):
    return run.findings.set_index("id").loc[id]


def pairs(
    tier, call='appends = ["pairs to AllPairs"]', key="DataKey::AllPairs", type="Vec<Address>"
):
    return f"""
    keys.AllPairs = {{ key = "{key}", type = "{type}", tier = "{tier}" }}
    workload.counts = {{ pairs = 20 }}
    workload.contracts = ["pairs"]
    workload.calls.create_pair = {{ each = "pairs", {call} }}
    """


def flag(tier="temporary", extra="", wait="1 day", read="reads"):
    return f"""
    keys.Flag = {{ type = "bool", tier = "{tier}" {extra} }}
    workload.calls.set = {{ writes = ["Flag"] }}
    workload.calls.test = {{ after = "set", wait = "{wait}", {read} = ["Flag"] }}
    """


def policy(threshold, extend_to, on='"write"'):
    return f", ttl = {{ threshold = {threshold}, extend_to = {extend_to}, on = [{on}] }}"


def test_a_list_in_the_instance_is_projected_to_the_last_item_that_fits():
    growth = finding(run(pairs("instance")), "unbounded-growth:AllPairs")
    assert "40 B at a time" in growth.evidence
    assert f"reaches {148 + 40 * 20} B" in growth.evidence
    assert "1,634 in all" in growth.evidence
    assert "limit-reached:Instance" not in ids(run(pairs("instance"), pairs=1_634))
    full = run(pairs("instance"), pairs=1_635)
    failure = finding(full, "limit-reached:Instance")
    assert failure.severity == "error"
    assert failure.call == full.calls.index[-1]
    assert "number 1,635 fails" in failure.evidence
    assert f"largest keys by then: AllPairs ({40 + 40 * 1_634:,} B)." in failure.evidence
    assert "limit-near:Instance" not in ids(full)


@pytest.mark.parametrize(("argument", "fires"), [("page: u32", False), ("poll: u32", True)])
def test_pages_are_bounded(argument, fires):
    appending = 'appends = ["pairs to AllPairs(pairs / 8)"]'
    paged = run(pairs("persistent", appending, f"K::Pairs({argument})"))
    assert ("unbounded-growth:AllPairs" in ids(paged)) == fires


def test_growth_is_put_down_to_the_call_that_adds_the_most_items():
    log = finding(sl.simulate("invoice", invoices=1), "unbounded-growth:Invoice.AuditLog")
    assert "at a time in fund," in log.evidence  # three payments, and then one release


def test_a_persistent_list_is_as_unbounded_but_an_entry_an_item_is_not():
    assert "unbounded-growth:AllPairs" in ids(run(pairs("persistent")))
    each = {"call": 'writes = ["AllPairs(pairs)"]', "key": "K::Pair(u32)", "type": "Address"}
    assert "unbounded-growth:AllPairs" not in ids(run(pairs("persistent", **each)))
    assert "unbounded-growth:AllPairs" in ids(run(pairs("instance", **each)))


@pytest.mark.parametrize(("cap", "fires"), [(5, False), (50, True)])
def test_a_list_that_stops_at_its_cap_is_bounded(cap, fires):
    class Log(sl.Model):
        @sl.entry_point
        def note(self, caller):
            self.keys["Log"].set(to=[*self.keys["Log"].get(default=[]), 1][-cap:])

    def notes(log, _):
        for _ in range(20):
            log.note(sl.account("alice"))
            yield sl.Wait(60)

    model = sl.Contract(Log, sl.Parameters, [sl.Scenario(notes)])
    logged = run('keys.Log = { type = "Vec<u32>", tier = "persistent" }', model=model)
    assert ("unbounded-growth:Log" in ids(logged)) == fires


def test_a_limit_is_near_from_four_fifths():
    assert 148 + 40 * 1_307 < 0.8 * 65_536 < 148 + 40 * 1_308
    assert "limit-near:Instance" not in ids(run(pairs("instance"), pairs=1_307))
    assert "limit-near:Instance" in ids(run(pairs("instance"), pairs=1_308))


@pytest.mark.parametrize(
    ("users", "expected"), [(20, None), (67, "limit-near:pay"), (68, "limit-reached:pay")]
)
def test_paying_many_in_one_call_meets_the_event_limit(users, expected):
    paying = run(f"""
    keys = {{}}
    workload.counts = {{ users = {users} }}
    workload.calls.fund = {{ each = "users", by = "users", pays = ["caller to contract"] }}
    workload.calls.pay = {{ after = "fund", pays = ["contract to all users"] }}
    """)
    assert ids(paying) == {expected} - {None}
    assert all("event size" in evidence for evidence in paying.findings["evidence"])


def test_a_persistent_flag_is_restored_and_a_temporary_one_lost():
    kept = run(flag("persistent", wait="121 days"))
    restored = finding(kept, "never-extended:Flag")
    assert (restored.severity, restored.day) == ("warning", 121)
    assert restored.cost == kept.accesses.query("name == 'Flag' and restored")["rent"].sum() > 0
    assert "data-lost:Flag" not in ids(kept)
    assert "data-lost:Flag" in ids(run(flag(wait="121 days")))


def test_a_key_needed_only_while_it_lives_needs_no_extension():
    assert not ids(run(flag("persistent", ', needed = "100 days"')))
    later = finding(run(flag("persistent", ', needed = "130 days"')), "never-extended:Flag")
    assert (later.severity, later.day) == ("info", 120)


def test_an_instance_that_nothing_extends():
    bare = sl.simulate(design(flag(extra=', role = "cache"')))
    assert ids(bare) == {"never-extended:Instance"}
    assert sl.check(bare).passed
    late = sl.simulate(design(flag(extra=', role = "cache"', wait="121 days")))
    restored = finding(late, "never-extended:Instance")
    assert (restored.severity, restored.cost) == ("warning", late.calls["rent"].iloc[-1])
    assert not ids(run(flag(extra=', role = "cache"')))


@pytest.mark.parametrize(
    ("days", "reader", "severity"),
    [
        (200, "view = false", None),
        (200, "view = true", "warning"),
        (200, "times = 0", "info"),
        (100, "times = 0", None),
    ],
)
@pytest.mark.parametrize(("tier", "key"), [("persistent", "Flag"), ("instance", "Instance")])
def test_a_policy_that_no_submitted_call_uses_extends_nothing(tier, key, days, reader, severity):
    layout = design(f"""
    ttl.{tier} = {{ threshold = 518_400, extend_to = 1_000_000, on = ["read"] }}
    keys.Flag = {{ type = "bool", tier = "{tier}" }}
    workload.days = {days}
    workload.calls.set = {{ writes = ["Flag"] }}
    workload.calls.get = {{ every = "5 days", reads = ["Flag"], {reader} }}
    """)
    found = sl.simulate(layout).findings.query(f"id == 'never-extended:{key}'")
    assert found[["severity", "day"]].to_numpy().tolist() == [[severity, 120]] * bool(severity)


@pytest.mark.parametrize(("ledgers", "is_lost"), [(17_279, False), (17_280, True)])
def test_a_claim_is_lost_one_ledger_after_its_minimum_ttl(ledgers, is_lost):
    claims = run(flag(extra=', needed = "until test"', wait=f"{ledgers} ledgers", read="needs"))
    assert ids(claims) == ({"data-lost:Flag"} if is_lost else set())
    assert claims.summary.failed_calls == is_lost


@pytest.mark.parametrize(("hours", "is_thin"), [(19, False), (20, True)])
def test_a_claim_for_a_later_call_must_outlast_faster_ledgers(hours, is_thin):
    """Its 17,279 ledgers take 19.2 hours at 4 s each."""
    claims = run(flag(extra=', needed = "until test"', wait=f"{hours} hours", read="needs"))
    assert ids(claims) == ({"thin-margin:Flag"} if is_thin else set())


def test_a_loss_says_how_much_longer_the_entry_was_needed():
    lost = finding(run(flag(extra=', needed = "17300 ledgers"')), "data-lost:Flag")
    assert "needed for 21 ledgers more" in lost.evidence  # 17,280 to 17,300


def test_a_loss_after_the_run_ends_is_foreseen():
    lost = finding(run(flag(wait="1 hour")), "data-lost:Flag")
    assert lost.day == 1
    assert "unless a later call" in lost.evidence


def test_a_deadline_in_seconds_outlives_a_ttl_in_faster_ledgers():
    guard = flag(extra=', needed = "30 days"' + policy(518_400, 518_400))
    assert ids(run(guard)) == {"thin-margin:Flag"}
    assert "after 24.0 days" in finding(run(guard), "thin-margin:Flag").evidence
    fast = run(guard, ledger_target_close_time_milliseconds=4_000)
    assert ids(fast) == {"data-lost:Flag"}
    assert round(finding(fast, "data-lost:Flag").day, 3) == 24


def test_a_ttl_is_not_a_deadline():
    offer = ', needed = "100 ledgers"' + policy(100, 100)
    assert not ids(run(flag(extra=offer)))
    deadline = finding(run(flag(extra=offer + ", ttl_is_deadline = true")), "ttl-as-deadline:Flag")
    assert "17,279" in deadline.evidence


@pytest.mark.parametrize(
    ("tier", "threshold", "extend_to", "network", "traps"),
    [
        ("temporary", 100, 3_110_399, "mainnet", False),
        ("temporary", 100, 3_110_400, "mainnet", True),
        ("temporary", 100, 6_307_200, "mainnet", True),
        ("temporary", 100, 6_307_200, "sdk-test", False),
        ("persistent", 100, 6_307_200, "mainnet", False),
        ("persistent", 101, 100, "mainnet", True),
    ],
)
def test_extensions_that_trap(tier, threshold, extend_to, network, traps):
    body = flag(tier, policy(threshold, extend_to))
    used = run(body, network=network)
    assert ("extension-traps:Flag" in ids(used)) == traps == bool(used.summary.failed_calls)
    unused = run(body.replace('["Flag"]', "[]"), network=network)
    assert ("extension-traps:Flag" in ids(unused)) == traps


def test_an_extension_of_new_entries_below_their_ttl_never_fires():
    needed = ', needed = "1 day"'
    assert ids(run(flag("persistent", needed + policy(17_280, 518_400, '"create"')))) == {
        "extension-never-fires:Flag"
    }
    assert not ids(run(flag("persistent", needed + policy(3_000_000, 3_000_000, '"create"'))))


def test_an_extension_that_is_not_yet_due_is_no_fault_until_the_entry_expires():
    on_access = policy(17_280, 518_400, '"read", "write"')
    assert not ids(run(flag("persistent", on_access, wait="30 days")))
    assert "extension-never-fires:Flag" in ids(run(flag("persistent", on_access, "121 days")))


def test_an_entry_that_outlives_its_extension_is_restored_in_use():
    extended = policy(3_000_000, 3_000_000)
    assert "restored-in-use:Flag" in ids(run(flag("persistent", extended, "174 days")))
    assert "restored-in-use:Flag" not in ids(run(flag("persistent", extended, "173 days")))


def busy(threshold, per_day=1_000):
    return f"""
    keys.Counter = {{ type = "BytesN<56>", tier = "persistent" {policy(threshold, 2_073_599)} }}
    workload.days = 2
    workload.calls.tick = {{ per_day = {per_day}, writes = ["Counter"] }}
    """


def test_threshold_equal_to_extend_to_pays_on_every_call():
    ticking = run(busy(2_073_599))
    assert ticking.entries.set_index("name").loc["Counter", "bytes"] == 148
    wasteful = finding(ticking, "extension-every-call:Counter")
    assert "383 times the 3,327 stroops" in wasteful.evidence
    paid = ticking.accesses.query("name == 'Counter' and extended")
    assert wasteful.cost == len(paid) * 1_271
    assert not ids(run(busy(2_073_599 - 17_280)))
    assert not ids(run(busy(2_073_599, per_day=1)))


def test_extending_the_instance_on_every_call_counts_the_code_too():
    def ticking(per_day):
        layout = design(f"""
        keys = {{}}
        ttl.instance = {{ threshold = 2_073_599, extend_to = 2_073_599, on = ["call"] }}
        workload.days = 3
        workload.calls.tick = {{ per_day = {per_day} }}
        """)
        return sl.simulate(layout)

    often, once = ticking(1_000), ticking(1).calls["rent"].iloc[-1]
    times = often.calls["rent"].tail(1_000).sum() / once
    evidence = finding(often, "extension-every-call:Instance").evidence
    assert f"{times:.2f} times the {once:,} stroops" in evidence


def pool(extend_in):
    return design(f"""
    keys = {{}}
    code = {{ wasm_bytes = 49_929, rent_bytes = 1_188_527 }}
    ttl.instance = {{ threshold = 518_400, extend_to = 3_110_399, {extend_in} }}
    workload.counts = {{ users = 5 }}
    workload.days = 200
    workload.calls.supply = {{ each = "users", by = "users", every = "7 days" }}
    workload.calls.bump = {{ every = "25 days", times = 8 }}
    """)


def test_one_user_pays_for_the_code_unless_an_operator_does():
    users_pay = sl.simulate(pool('on = ["call"]'), bump_times=0)
    payer = finding(users_pay, "one-payer:Code")
    call = users_pay.calls.loc[payer.call]
    assert (call["name"], call["rent"]) == ("supply", payer.cost)
    # Days 120 to 271, at about 201 XLM a year.
    assert call["code_rent"] == pytest.approx(201 * sl.XLM * 151 / 365, rel=0.01)
    assert not ids(sl.simulate(pool('calls = ["bump"]')))


def receipts(extra=""):
    return f"""
    keys.Receipt = {{ key = "K::Receipt(u32)", type = "u64", tier = "persistent" {extra} }}
    workload.calls.buy = {{ every = "1 day", times = 30, writes = ["Receipt(new)"] }}
    [ttl.persistent]
    threshold = 100
    extend_to = 1000
    """


def test_entries_that_pile_up_are_noted_unless_they_are_needed():
    assert list(run(receipts()).findings["severity"]) == ["info"]
    assert ids(run(receipts(', needed = "7 days"'))) == {"never-removed:Receipt"}
    assert not ids(run(receipts(', needed = "forever"')))
    assert not ids(run(receipts().replace("writes", 'removes = ["Receipt(latest)"], writes')))


def test_votes_extended_past_their_need_are_sound():
    votes = f"""
    workload.counts = {{ users = 50 }}
    workload.days = 100
    workload.calls.vote = {{ each = "users", by = "users", over = "30 days", writes = ["Vote"] }}
    workload.calls.tally = {{ after = "vote", wait = "1 day", needs = ["Vote(all users)"] }}
    keys.Vote = {{ key = "K::Vote(Address)", type = "bool", tier = "temporary", \
needed = "31 days" {policy(777_600, 777_600)} }}
    """
    voting = run(votes)
    assert set(voting.expiries["outcome"]) == {"lapsed"}
    assert voting.findings.empty


def keys(*shapes, tiers=None):
    tiers = tiers or ["persistent"] * len(shapes)
    return "\n".join(
        f"keys.K{n} = {{ key = '{shape}', type = 'u32', tier = '{tier}', role = 'cache' }}"
        for n, (shape, tier) in enumerate(zip(shapes, tiers, strict=True))
    )


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [
        ("A::Nonce(u64)", "B::Nonce(u64)", True),
        ("A::Nonce(u64)", '("Nonce", u64)', True),
        ("A::Nonce(u64)", "(Symbol, u64)", True),
        ("A::Nonce(u64)", "B::Nonce(u32)", False),
        ("A::Nonce(u64)", "B::Nonce(u64, u64)", False),
        ("A::Admin", '"Admin"', False),
        ("K::A(A::Status(u64))", "K::B(B::Status(u64))", False),
    ],
)
def test_keys_collide_when_their_xdr_can(one, other, collide):
    assert ("key-collision:K1" in ids(run(keys(one, other)))) == collide
    assert not colliding(design(keys(one, other, tiers=["persistent", "temporary"])).layout())


PARTS = st.recursive(
    st.sampled_from(["u32", "u64", "0u32", '"a"', '"b"', "E::a", "F::a"]),
    lambda part: st.tuples(st.sampled_from(["E::a", "F::a", "E::b", ""]), part).map(
        lambda made: f"{made[0]}({made[1]},)"
    ),
    max_leaves=3,
)


@given(st.lists(PARTS, min_size=2, max_size=8))
def test_collisions_are_exactly_the_equal_encodings(shapes):
    layout = design(keys(*shapes)).layout()
    xdr = {
        name: to_scval(key.shape.encode((0,) * len(key.shape.arguments))).to_xdr()
        for name, key in layout.keys.items()
    }
    found = overlapping(layout.keys.values(), layout.keys.values())
    equal = [(a, b) for a in xdr for b in xdr if xdr[a] == xdr[b]]
    assert sorted((a.name, b.name) for a, b in found) == equal


def test_an_enum_variant_is_a_vec_led_by_its_name():
    shape = design(keys("A::Nonce(u64)")).layout().keys["K0"].shape
    assert to_scval(shape.encode((7,))) == scval.to_vec(
        [scval.to_symbol("Nonce"), scval.to_uint64(7)]
    )


def waived(**waiver):
    fields = ", ".join(f'{name} = "{value}"' for name, value in waiver.items())
    return run(f"waivers = [{{ {fields} }}]" + pairs("instance"))


def test_a_waiver_moves_a_finding_aside_with_its_reason():
    for scope in ({}, {"key": "AllPairs"}):
        capped = waived(rule="unbounded-growth", reason="At most 50", **scope)
        assert capped.findings.empty
        assert list(capped.waived["reason"]) == ["At most 50"]
    assert ids(waived(rule="unbounded-growth", key="Instance", reason="Another key"))


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ({"rule": "unbounded-grwth", "reason": "x"}, "did you mean 'unbounded-growth'"),
        ({"rule": "data-lost", "key": "AllPair", "reason": "x"}, "did you mean 'AllPairs'"),
        ({"rule": "data-lost", "reason": " "}, "needs a reason"),
        ({"rule": "data-lost"}, "reason"),
    ],
)
def test_a_wrong_waiver_is_refused(waiver, message):
    with pytest.raises(sl.InputError, match=message):
        ids(waived(**waiver))


def test_each_finding_points_at_a_call_that_touches_its_key():
    group = sl.simulate("group", variant="minimal")
    assert len(group.findings) > 2
    for row in group.findings.itertuples():
        assert row.step == f"sl.step(run, at={row.call})"
        assert row.key in set(group.accesses.query(f"call == {row.call}")["name"])


def test_the_manual_lists_every_rule_with_its_severity():
    manual = (Path(__file__).parents[2] / "docs/findings.md").read_text("utf-8")
    listed = re.findall(r"^\| `([a-z-]+)` \| (error|warning|info)", manual, re.MULTILINE)
    assert dict(listed) == {name: rule.severity for name, rule in RULES.items()}


def test_a_key_that_moves_into_the_instance_grows_there_and_not_in_its_old_entries():
    moved = sl.simulate("invoice", variant="whole-entry", scenario="migration", invoices=3)
    growth = finding(moved, "unbounded-growth:Invoice.InvoiceHot")
    assert "556 B at a time in migrate, and the instance reaches" in growth.evidence


def test_code_that_is_too_large_to_restore_within_a_call_has_its_own_fix():
    body = flag("persistent", wait="121 days").replace('"bool"', '"BytesN<2000>"')
    late = sl.simulate(design(body), wasm_bytes=130_000)
    assert "restore the code in a transaction" in finding(late, "limit-reached:test").fix
    assert "pages" in finding(run(pairs("instance"), pairs=1_635), "limit-reached:Instance").fix


def test_the_call_that_repeats_a_run_is_written_as_the_manual_writes_it():
    first = sl.simulate("stream", **{"streams": "2", "tier.Stream": "temporary"})
    assert simulate_call(first, {}) == (
        "sl.simulate('stream', streams=2, tier={'Stream': 'temporary'})"
    )


def test_nobody_is_told_to_restore_a_temporary_entry(tmp_path):
    (source := tmp_path / "lib.rs").write_text("""
        #[contract] pub struct Game;
        #[contractimpl] impl Game {
            pub fn start(env: Env) {
                env.storage().temporary().set(&symbol_short!("round"), &1u32);
            }
            pub fn play(env: Env) -> u32 {
                env.storage().temporary().get(&symbol_short!("round")).unwrap()
            }
        }""")
    [fix] = sl.check(source).findings.query("rule == 'never-extended' and key != 'Instance'")["fix"]
    assert fix.startswith("Keep it in persistent storage")


def test_the_growth_with_least_room_is_listed_first():
    found = sl.simulate("invoice").findings.query("rule == 'unbounded-growth'")
    warnings = found.query("severity == 'warning'")["evidence"]
    rooms = [int(n.replace(",", "")) for n in warnings.str.extract(r"room for ([\d,]+)")[0]]
    assert rooms == sorted(rooms)
    assert found["key"].iloc[0] == "Storage.InvoiceHot"  # which takes most of the instance
