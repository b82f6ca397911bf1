"""A scenario as a contract, and what-ifs on its recording."""

import json
import pickle
import random
import shutil
import sys

import numpy as np
import pytest
from stellar_sdk import scval

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.engine import polled
from splitlab.engine.player import STOPPED
from splitlab.engine.validator import Validator
from splitlab.layout.scvals import strkey
from tests.engine import CONTRACTS, EXAMPLE, LOYALTY, VAULT, needs_host

pytestmark = needs_host

LIFECYCLE = EXAMPLE / "lifecycle.py"
SHOP, ALICE, BOB = map(sl.account, ("shop", "alice", "bob"))
COLUMNS = ("ops", "old_size", "size", "old_live_until", "live_until", "rent")


def savings(host: sl.Host, savers: int = 3, gap_days: float = 40.0, withdraws: bool = True):
    """Savers deposit now and then."""
    vault = host.deploy(VAULT, SHOP, host.token())
    for _ in range(6):
        for number in range(savers):
            vault.deposit(sl.account(f"saver {number}"), 10)
        yield sl.Wait(round(gap_days * sl.DAY), open=True)
    if withdraws:
        vault.withdraw(sl.account("saver 0"), 60)


def offers(host, days=5):
    vault = host.deploy(VAULT, SHOP, host.token())
    vault.offer(ALICE, 5)
    host.advance(days=days)
    vault.accept(ALICE)
    vault.deposit(ALICE, 1)


class Abandoned(BaseException):
    pass


def test_a_run_on_the_host_can_be_abandoned_and_then_made_whole():
    plan, calls = plan_for(savings), []

    def poll():
        calls.append(None)
        if len(calls) == 5:
            raise Abandoned

    with pytest.raises(Abandoned), polled(poll):
        plan.but({"savers": 7})
    assert list(sl.simulate(plan, savers=7).calls["name"]).count("deposit") == 6 * 7
    assert len(calls) == 5


def rows(trace):
    return np.array([getattr(trace, column) for column in COLUMNS])


def random_calls(seed):
    """Random calls with expiry, restoration, signatures and failures."""
    rng, host = random.Random(seed), sl.Host(["mainnet", "testnet"][seed % 2])
    vaults = [host.deploy(VAULT, SHOP, host.token(code)) for code in ("USDC", "XLM")]
    people = [ALICE, BOB, SHOP, sl.account("issuer")]
    for _ in range(200):
        host.advance(days=rng.choice([*[0] * 12, 1, 8, 130]))
        vault, (one, other), amount = rng.choice(vaults), rng.sample(people, 2), rng.randrange(4)
        name, *arguments = rng.choice(
            [
                *(("deposit", one, amount), ("withdraw", one, amount), ("accept", one)),
                *(("hand_over", one, other, amount), ("offer", one, amount)),
                ("try_other", rng.choice(vaults), amount),
                ("note", amount, bytes(rng.randrange(300))),
            ]
        )
        vault[name](*arguments, by=rng.choice([None, None, None, other]))
    return host


@pytest.mark.parametrize("seed", range(8))
def test_guessing_a_footprint_changes_no_number(seed, monkeypatch):
    guessed = random_calls(seed).env.trace()
    for shortcut in ("_repeated", "_guessed"):
        monkeypatch.setattr(Validator, shortcut, lambda *arguments: None)
    simulated = random_calls(seed).env.trace()
    assert np.array_equal(rows(guessed), rows(simulated))
    for one, other in zip(guessed.calls, simulated.calls, strict=True):
        assert (one.caller, one.usage, one.on_host) == (other.caller, other.usage, other.on_host)


@pytest.mark.parametrize("seed", range(8))
def test_an_unchanged_replay_equals_the_host(seed):
    host = random_calls(seed)
    live, replayed = host.env.trace(), sl.record(host).trace
    assert np.array_equal(rows(live), rows(replayed))
    for one, other in zip(live.calls, replayed.calls, strict=True):
        assert (one.fees, one.usage, one.error) == (other.fees, other.usage, other.error)
    assert {None, "TooLittle", "NoOffer"} <= {call.error for call in live.calls}


def test_keys_are_named_and_typed_without_a_layout():
    keys = sl.keys(LIFECYCLE).set_index("name")
    assert keys[["key", "tier", "type"]].T.to_dict("list") == {
        "Shop": ["Key::Shop", "instance", "Address"],
        "Card": ["Key::Card(Address)", "persistent", "Card"],
        "Members": ["Key::Members", "instance", "Vec<Address>"],
        "Claimed": ["Key::Claimed(Address)", "temporary", "bool"],
    }
    assert list(keys.loc["Card", ["threshold", "extend_to"]]) == [518_400, 3_110_400]


def test_several_contracts_have_their_own_names_and_never_collide():
    host = sl.Host()
    for label in ("east", "west"):
        host.deploy(VAULT, SHOP, host.token(), label=label).deposit(ALICE, 1)
    host.token().balance(ALICE)
    run = sl.record(host)
    assert {"east.Deposit", "west.Deposit", "east.Instance"} <= set(run.entries["name"])
    assert list(run.calls["name"][-3:]) == ["deploy", "west.deposit", "USDC.balance"]
    assert "key-collision" not in set(run.findings["rule"])


def test_a_layout_adds_needs_and_waivers(tmp_path):
    def loyalty(host, layout: str = ""):
        club = host.deploy(LOYALTY, SHOP, layout=layout or None)
        club.join(ALICE)
        club.claim_bonus(ALICE)
        host.advance(days=40)

    def severity(**settings):
        return dict(sl.simulate(loyalty, **settings).findings[["rule", "severity"]].values)

    (path := tmp_path / "layout.toml").write_text(
        'format = 1\nname = "loyalty"\n[keys.Bonus]\nkey = "DataKey::Claimed(Address)"\n'
        'type = "bool"\ntier = "temporary"\nrole = "guard"\nneeded = "forever"\n'
    )
    assert severity()["data-lost"] == severity(layout=str(EXAMPLE))["data-lost"] == "info"
    assert severity(layout=str(path))["data-lost"] == "error"
    path.write_text(
        path.read_text() + '[[waivers]]\nrule = "data-lost"\nkey = "Bonus"\nreason = "x"'
    )
    assert "data-lost" not in severity(layout=str(path))


def test_parameters_are_settings_and_only_they_need_a_new_run_on_the_host():
    plan = plan_for(savings, savers="2", gap_days="1 week", withdraws="false")
    assert dict(plan.parameters) == {"savers": 2, "gap_days": 7, "withdraws": False}
    assert len(plan.play().trace.calls) == 2 + 12
    assert plan.but({"extend_to.Deposit": "60d"}).design.layout() is plan.design.layout()
    assert plan.but({"savers": 3}).design.layout() is not plan.design.layout()
    assert len(pickle.loads(pickle.dumps(plan)).play().trace.calls) == 14
    assert {"savers", "gap_days", "withdraws"} <= sl.explore(plan).sidebar.rows.keys()
    assert sl.explore(plan).set(savers=1, tier={"Admin": "persistent"}).run.summary.calls == 8


def test_waits_and_advances_add_up():
    def both(host):
        vault = host.deploy(VAULT, SHOP, host.token())
        host.advance(days=10)
        vault.now()
        yield sl.Wait(5 * sl.DAY)
        vault.now()
        host.advance(days=1)

    run = sl.simulate(both)
    assert (list(run.calls["day"][2:]), run.summary.days) == ([10, 15], 16)


def test_a_ttl_what_if_equals_a_model_of_the_same_calls():
    """The vault's deposits, with the policy of the what-if, on the ledger that models use."""
    run = sl.simulate(
        savings,
        savers=1,
        withdraws=False,
        threshold={"Deposit": "90d"},
        extend_to={"Deposit": "100d"},
    )
    env = sl.Env()
    key = scval.to_vec([scval.to_symbol("Deposit"), scval.to_address(strkey(ALICE))])
    for _ in range(6):
        with env.call("deposit"):
            env.persistent.set(key, scval.to_int128(1))
            env.persistent.extend_ttl(key, threshold=90 * 17_280, extend_to=100 * 17_280)
        env.advance(days=40)
    entry = run.entries.set_index("name").loc["Deposit"]
    rents = env.trace().rent[env.trace().of_kind("data")]
    # The entries that one call extends share the rounding of their TTL writes.
    assert entry["rent"] == pytest.approx(rents.sum(), abs=int(np.count_nonzero(rents)))
    assert entry["live_until"] == env.persistent.entry(key).live_until
    assert "What-if" in run.assumptions[1]


def test_a_key_moves_between_tiers():
    built, moved = (sl.simulate(savings, **each) for each in ({}, {"tier.Deposit": "instance"}))
    sizes = [run.entries.groupby("name")["bytes"].sum() for run in (built, moved)]
    assert sizes[1]["Instance"] == sizes[0]["Instance"] + sizes[0]["Deposit"] - 3 * 56
    # Each transaction loses that key from its footprint.
    assert built.calls["transaction_bytes"][2] - moved.calls["transaction_bytes"][2] == 44 + 72
    out = sl.simulate(savings, **{"tier.Admin": "persistent"})
    assert out.entries.set_index("name").loc["Admin", "bytes"] == 56 + 28 + 44


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"days": 5, "threshold.Offer": 0}, "Offer(alice) is absent, where it was there"),
        ({"days": 9, "tier.Offer": "persistent"}, "Offer(alice) is there, where it was absent"),
        ({"extend_to.Offer": 4_000_000}, "offer fails, where it succeeded"),
    ],
)
def test_a_what_if_stops_where_the_contract_could_go_another_way(settings, why):
    last = sl.simulate(offers, **settings).trace.calls[-1]
    assert (last.name, last.error) == ("accept", STOPPED)
    assert why in last.detail


def test_other_timings_run_on_the_host_again():
    plan = plan_for(LIFECYCLE, members=1, months=2)
    assert plan.play().trace.calls[-1].ok  # on day 60
    last = plan.play([1_000, 2_000, 3_000]).trace.calls[-1]
    assert (last.name, last.ledger, last.error) == ("claim_bonus", 3_000, "WasmVm/InvalidAction")


def test_capacity_finds_the_write_limit():
    def bookings(host, seats=20):
        hall = host.deploy(CONTRACTS / "seats.wasm")
        for _ in range(seats):
            hall.book(ALICE)
        hall.release_all()

    assert "Fails at seats=201" in sl.capacity(bookings).headline


def test_advice_lowers_the_risk_that_risk_finds():
    plan = plan_for(savings, savers=1, gap_days=25)
    advice = sl.advise(plan)
    before, after = (sl.risk(each, samples=2_000) for each in (plan, plan.but(advice.settings)))
    risks = [each.families.set_index("name").loc["Deposit", "restored"] for each in (before, after)]
    assert risks[1] < 0.05 < risks[0]


def test_errors_can_be_expected():
    def overdrawn(host, expects=False):
        host.expect(*["TooLittle"] * expects)
        host.deploy(VAULT, SHOP, host.token()).withdraw(ALICE, 1)

    assert "call-fails:withdraw" in set(sl.simulate(overdrawn).findings["id"])
    assert "call-fails" not in set(sl.simulate(overdrawn, expects=True).findings["rule"])


def test_every_call_can_be_stepped_through_and_reported(tmp_path):
    host = sl.Host()
    vault = host.deploy(VAULT, SHOP, host.token())
    vault.deposit(ALICE, 5, by=BOB)
    host.token().approve(ALICE, vault, 1, host.ledger + 10)
    vault.withdraw(ALICE, 9)
    vault.upgrade(host.upload(CONTRACTS / "vault_v2.wasm"))
    texts = [repr(sl.step(host, at=at)) for at in range(7)]
    assert "deposit(from=alice, amount=0.0000005 USDC)" in texts[2]
    assert "TooLittle" in texts[4]
    assert "vault (default, scripted)" in repr(sl.show(host))
    assert "Deposit" in sl.report(host, tmp_path / "page.html").read_text("utf-8")


def test_a_baseline_on_a_scenario_file_notices_other_code(cli, tmp_path):
    shutil.copy(LOYALTY, tmp_path)
    scenario, baseline = shutil.copy(LIFECYCLE, tmp_path), tmp_path / "baseline.json"
    check = ("check", scenario, "--set", "members=4", "--baseline", baseline)
    cli(*check, "--update-baseline")
    assert cli(*check).exit_code == 0
    custom_section = b"\0\xe9\x07\x04more" + bytes(996)
    (tmp_path / "loyalty.wasm").write_bytes(LOYALTY.read_bytes() + custom_section)
    assert cli(*check, "--tolerance", 0).exit_code == 1


def test_commands_take_a_scenario_file(cli):
    run = json.loads(cli("run", LIFECYCLE, "--set", "members=2", "--json").stdout)
    assert {row["name"]: row["calls"] for row in run["functions"]}["earn"] == 24
    swept = cli("sweep", LIFECYCLE, "--vary", "members=1,2", "--jobs", 2)
    assert (swept.exit_code, cli("compare", LIFECYCLE, "group").exit_code) == (0, 0)
    assert "only the keys that it used" in cli("diff", LIFECYCLE, LIFECYCLE).output
    assert "entries of a run or a scenario" in cli("inspect", LIFECYCLE).output
    assert "Wasm needs calls" in cli("run", LOYALTY).output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def lifecycle(host):\n    1 / 0", "bad.py, line 2: ZeroDivisionError"),
        ("def lifecycle(host):\n    host.deploy('no.wasm')", "line 2: no.wasm: No such file"),
        ("def lifecycle(host):\n    pass", "deploys no contract"),
        ("def lifecycle(host):\n    yield 30", "yields sl.Wait or a generator, not 30"),
        ("def lifecycle(host, n):\n    pass", "give its parameter n a default"),
        ("def lifecycle(host, network=1):\n    pass", "uses the name network"),
        ("def lifecycle(host:", "SyntaxError"),
        ("x = 1", "it needs a function"),
        ("def lifecycle(host):\n    raise SystemExit(0)", "line 2: SystemExit"),
    ],
    ids=range(9),
)
def test_a_bad_scenario_is_one_message(cli, tmp_path, source, message):
    (path := tmp_path / "bad.py").write_text(source)
    result = cli("run", path)
    assert result.exit_code == 2
    assert message in " ".join(result.output.split())


def test_a_call_that_goes_another_way_after_an_expiry_is_a_warning():
    findings = sl.simulate(LIFECYCLE).findings.set_index("id")
    assert findings.loc["path-changed:Claimed", "severity"] == "warning"
    assert "fails with WasmVm/InvalidAction" in findings.loc["path-changed:Claimed", "evidence"]
    assert "path-changed" not in set(sl.simulate(LIFECYCLE, months=1).findings["rule"])


def late_offer(host, days=5.0, layout: str = ""):
    vault = host.deploy(VAULT, SHOP, host.token(), layout=layout or None)
    vault.offer(ALICE, 5)
    yield sl.Wait(round(days * sl.DAY), open=True)
    vault.accept(ALICE)


def test_risk_counts_a_call_that_fails_without_an_entry_which_is_said_to_be_a_cache(tmp_path):
    (path := tmp_path / "layout.toml").write_text(
        'format = 1\nname = "vault"\n[keys.Offer]\nkey = "Key::Offer(Address)"\n'
        'type = "i128"\ntier = "temporary"\nrole = "cache"\n'
    )
    offer = (
        sl.risk(late_offer, samples=500, layout=str(path)).families.set_index("name").loc["Offer"]
    )
    assert offer["failed"] == offer["missed"] > 0.2


def test_risk_follows_the_path_that_an_expiry_cut_short_on_time():
    """On day 9 the offer has gone, but those who come sooner accept it and get a deposit."""
    risk = sl.risk(late_offer, samples=500, days=9)
    assert "even if nothing expires" not in risk.headline
    [(recording, _)] = risk.parts
    assert [call.error for call in recording.trace.calls] == [None] * 4
    assert 0.3 < risk.chance("failed").estimate < 0.7


def test_a_call_that_does_without_an_entry_is_not_said_to_fail():
    def claims(host):
        club = host.deploy(LOYALTY, SHOP)
        club.join(ALICE)
        club.claim_bonus(ALICE)
        yield sl.Wait(25 * sl.DAY, open=True)
        club.claim_bonus(ALICE)

    risk = sl.risk(claims, samples=500)
    assert risk.chance("failed").estimate == 0 < risk.chance("missed").estimate


def test_bare_keys_are_constants_unless_they_are_items():
    def settings(host):
        contract = host.deploy(CONTRACTS / "bare.wasm", SHOP)
        for number in range(5):
            contract.name(f"name{number}")
            contract.count(number)

    keys = sl.keys(settings).set_index("name")["type"].to_dict()
    assert keys == {
        "Key0": "Address",
        "Key1": "i128",
        "Key2": "i128",
        "Key3": "i128",
        "decimals": "u32",
        "period": "u32",
        "Symbol": "bool",
        "U32": "bool",
    }
    findings = sl.simulate(settings).findings
    assert list(findings["id"][findings["rule"] == "unbounded-growth"]) == [
        "unbounded-growth:Symbol"
    ]


def test_each_contract_of_a_system_has_its_own_instance_policy():
    def system(host):
        vault, hall = host.deploy(VAULT, SHOP, host.token()), host.deploy(CONTRACTS / "seats.wasm")
        host.deploy(CONTRACTS / "bare.wasm", SHOP)
        host.advance(days=100)
        hall.book(ALICE)
        vault.deposit(ALICE, 1)
        vault.deposit(BOB, 1)

    def days_left(**settings):
        run = sl.simulate(system, **settings)
        ends = run.entries.set_index("name")["live_until"] - run.trace.calls[-1].ledger
        names = ("vault.Instance", "vault.Code", "seats.Instance", "seats.Code")
        return [ends[name] / 17_280 for name in names]

    extend_to = sl.keys(system).set_index("name")["extend_to"] / 17_280
    assert list(extend_to[["vault.Admin", "seats.Seats"]]) == [150, 120]
    assert extend_to.isna()["bare.Key0"]
    assert days_left() == [150, 150, 120, 120]
    assert days_left(extend_to={"instance": "160d"}) == [160, 160, 120, 120]
    assert days_left(extend_to={"seats.Instance": "130d"}) == [150, 150, 130, 130]
    assert days_left(extend_to="170d") == [170] * 4
    told = sl.simulate(system, extend_on={"bare.Instance": "access"}, threshold="120d")
    assert told.entries.set_index("name").loc["bare.Instance", "live_until"] == 1_000 + 150 * 17_280


def test_a_run_knows_which_code_each_call_found():
    host = sl.Host()
    vault = host.deploy(VAULT, SHOP, host.token())
    vault.upgrade(bytes(32))  # which fails
    upgrade = vault.upgrade(host.upload(CONTRACTS / "vault_v2.wasm")).index
    deployed = sl.record(host).trace.contracts[vault.address]
    names = [deployed.code_before(call).family.name for call in (2, upgrade, upgrade + 1)]
    assert names == ["Code", "Code", "vault_v2.Code"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_recording_counts_its_calls_on_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr("splitlab.engine.script.PROGRESS_AFTER_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    sl.simulate(offers)
    assert (" calls" in capsys.readouterr().err) == is_terminal


def test_a_count_can_be_zero():
    run = sl.simulate(savings, savers=0, withdraws=False)
    assert list(run.calls["name"]) == ["upload", "deploy"]
