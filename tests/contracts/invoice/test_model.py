"""The invoice contract called by hand: its money, its preconditions and its mechanisms."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.subjects import plan_for

VARIANTS = ("incremental", "whole-entry")
ADMIN, CREATOR, PAYER, OTHER, TREASURY, ANN, BOB, CAT = map(
    sl.account, ["admin", "creator", "payer", "other", "treasury", "ann", "bob", "cat"]
)
HASH = bytes(range(32))


def deployed(variant="incremental", fee_bps=0, **options):
    contract = sl.deploy("invoice", variant=variant, **options)
    contract.initialize(ADMIN, fee_bps=fee_bps)
    return contract


@pytest.fixture(params=VARIANTS)
def contract(request):
    return deployed(request.param, fee_bps=250)


def create(contract, **options):
    return contract.create_invoice(CREATOR, [ANN, BOB, CAT], [101, 333, 566], **options).result


def received(call):
    assert call.ok, call.error
    return {transfer.recipient: transfer.amount for transfer in call.transfers}


def state(contract):
    entries = contract.env.store.entries
    return {e.id: (e.stored, e.size, e.live_until) for e in entries if e.size and e.live_until}


def touched(contract, call, how):
    accesses = sl.record(contract).accesses
    return set(accesses[(accesses.call == call.index) & accesses[how]].name)


def test_the_completing_payment_releases_and_the_fee_rounds_down_per_recipient(contract):
    id = create(contract)
    assert received(contract.fund(PAYER, id, 400)) == {contract.address: 400}
    paid = received(contract.fund(OTHER, id, 600))
    assert paid == {contract.address: 600, ANN: 99, BOB: 325, CAT: 552, TREASURY: 2 + 8 + 14}


def test_tranches_go_out_as_they_come_due_and_leave_their_dust(contract):
    id = create(contract, tranches=[(contract.now, 3_000), (contract.now + sl.DAY, 7_000)])
    contract.fund(PAYER, id, 1_000)
    assert received(contract.release(OTHER, id)) == {ANN: 30, BOB: 97, CAT: 166, TREASURY: 5}
    assert contract.release(OTHER, id).error == "NoTrancheDue"
    contract.env.advance(days=1)
    assert received(contract.release(OTHER, id)) == {ANN: 69, BOB: 228, CAT: 387, TREASURY: 15}
    assert contract.token.balance(contract.address) == 3


def test_milestones_are_free_and_the_last_recipient_takes_the_rest(contract):
    id = create(contract, milestones=[2_500, 10_000])
    contract.fund(PAYER, id, 249)
    assert contract.mark_milestone(OTHER, id).error == "MilestoneNotReached"
    contract.fund(PAYER, id, 1)
    assert received(contract.mark_milestone(OTHER, id)) == {ANN: 25, BOB: 83, CAT: 142}
    contract.fund(OTHER, id, 150)
    assert received(contract.cancel(CREATOR, id)) == {PAYER: 93, OTHER: 56}


def test_a_recipient_paid_singly_drops_out_of_the_release(contract):
    id = create(contract, release_delay=10)
    contract.fund(PAYER, id, 1_000)
    assert contract.release(OTHER, id).error == "ReleaseDelayed"
    contract.env.advance(ledgers=10)
    assert received(contract.release_to_recipient(CREATOR, id, CAT)) == {CAT: 566}
    assert contract.release_to_recipient(CREATOR, id, CAT).error == "AlreadyPaid"
    assert received(contract.release(OTHER, id)) == {ANN: 99, BOB: 326, TREASURY: 9}


@pytest.mark.parametrize(("mode", "funded"), [("AllOrNothing", 3), ("Majority", 2)])
def test_a_group_waits_for_its_members(contract, mode, funded):
    ids = [create(contract) for _ in range(3)]
    contract.create_group(OTHER, ids, mode)
    for id in ids[: funded - 1]:
        contract.fund(PAYER, id, 1_000)
    assert contract.release(OTHER, 1).error == "GroupNotFunded"
    contract.fund(PAYER, funded, 1_000)
    assert sum(each.amount for each in contract.release(OTHER, 1).transfers) == funded * 1_000


def test_a_subscription_renews_and_a_template_keeps_its_versions(contract):
    contract.fund(PAYER, contract.create_subscription(CREATOR, [ANN], [70]).result, 70)
    assert contract.get_invoice(OTHER, 2).result["amounts"] == (70,)
    for amount in 10, 20:
        contract.save_template(CREATOR, "rent", [BOB], [amount])
    ids = [contract.create_from_template(CREATOR, "rent", version=v).result for v in (1, None)]
    assert [contract.get_invoice(OTHER, id).result["total"] for id in ids] == [10, 20]


def test_a_dispute_holds_the_money_until_it_ends(contract):
    id = create(contract, release_delay=1)
    contract.fund(PAYER, id, 1_000)
    contract.env.advance(ledgers=48)
    assert contract.raise_dispute(PAYER, id).ok
    contract.env.advance(ledgers=72)
    assert contract.release(OTHER, id).error == "Disputed"
    assert contract.expire_dispute(OTHER, id).error == "DisputeStillOpen"
    assert received(contract.resolve_dispute(ADMIN, id, refund=True)) == {PAYER: 1_000}


@pytest.mark.parametrize(
    ("error", "name", "arguments"),
    [
        ("AlreadyInitialized", "initialize", [OTHER]),
        ("InvalidRecipients", "create_invoice", [CREATOR, [ANN], [1, 2]]),
        ("InvalidAmount", "create_invoice", [CREATOR, [ANN], [0]]),
        ("InvalidDeadline", "create_invoice", [CREATOR, [ANN], [1], 5]),
        ("InvoiceNotFound", "fund", [PAYER, 9, 1]),
        ("InvalidAmount", "fund", [PAYER, 1, 901]),
        ("InvalidNonce", "fund", [PAYER, 1, 1, 0]),
        ("NotFunded", "release", [OTHER, 1]),
        ("NoMilestoneLeft", "mark_milestone", [OTHER, 1]),
        ("DeadlineNotPassed", "refund", [OTHER, 1]),
        ("NotCreator", "cancel", [OTHER, 1]),
        ("NotCreator", "update_metadata", [OTHER, 1, HASH]),
        ("AlreadyFunded", "update_amount", [CREATOR, 1, 0, 5]),
        ("NotAPayer", "raise_dispute", [OTHER, 1]),
        ("NotDisputed", "expire_dispute", [OTHER, 1]),
        ("NotFinished", "archive", [OTHER, 1]),
        ("AlreadyGrouped", "create_group", [OTHER, [1, 1]]),
        ("TemplateNotFound", "create_from_template", [CREATOR, "none"]),
        ("NotAdmin", "add_alert_rule", [OTHER, "DailyPayments", 1]),
    ],
)
def test_a_broken_precondition_is_the_contracts_error_and_changes_nothing(
    contract, error, name, arguments
):
    contract.fund(PAYER, create(contract), 100)
    before = state(contract)
    assert getattr(contract, name)(*arguments).error == error
    assert state(contract) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["bob"], [1]), "create_invoice: recipients"),
        ((BOB, [1]), "create_invoice: recipients"),
        (([ANN], [1.5]), "create_invoice: amounts"),
        (([ANN], [1], "soon"), "create_invoice: deadline"),
        (([ANN],), "missing a required argument: 'amounts'"),
    ],
)
def test_arguments_of_the_wrong_type_are_bad_input(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        deployed().create_invoice(CREATOR, *arguments)


@pytest.mark.parametrize(
    ("name", "arguments", "value"),
    [
        ("Treasury", (), "bob"),
        ("Paused", (1,), True),
        ("PlatformFeeBps", (), 2**32),
        ("CreationFee", (), 1.5),
    ],
)
def test_configure_refuses_what_the_key_cannot_hold(name, arguments, value):
    with pytest.raises(sl.InputError, match=f"configure: StorageKey::{name} holds"):
        deployed().configure(ADMIN, f"Storage.{name}", *arguments, to=value)


def test_a_pause_stops_every_call_or_the_named_ones(contract):
    id = create(contract)
    contract.configure(ADMIN, "Storage.PausedFns", to=sl.Vec(["fund"]))
    assert (contract.fund(PAYER, id, 1).error, create(contract)) == ("Paused", 2)
    contract.configure(ADMIN, "Storage.Paused", to=True)
    assert contract.cancel(CREATOR, id).error == "Paused"


def test_webhooks_and_alert_rules_are_capped():
    contract = deployed()
    errors = [
        contract.register_webhook(sl.account(f"owner{n // 6}"), "https://example.com").error
        for n in range(25)
    ]
    assert errors.count(None) == 20
    assert (errors[5], errors[24]) == ("TooManyOwnWebhooks", "TooManyWebhooks")
    rules = [contract.add_alert_rule(ADMIN, "DailyPayments", 1).error for _ in range(21)]
    assert rules == [None] * 20 + ["TooManyAlertRules"]


def test_statistics_count_payers_once_and_shards_go_by_the_last_byte(contract):
    first, second = create(contract), create(contract)
    for payer, id in (PAYER, first), (OTHER, first), (PAYER, second):
        contract.fund(payer, id, 500)
    contract.cancel(CREATOR, second)
    keys, names = contract.keys, ("Count", "Payers", "Volume", "Released", "Refunded")
    stats = [keys[f"Address.CreatorStats{name}"].get(CREATOR) for name in names]
    assert stats == [2, 2, 1_500, 1_000, 500]
    assert [keys["Invoice.MilestoneFlags"].get(id) for id in (first, second)] == [0b1111, 0b11]
    assert [e["action"] for e in keys["Invoice.AuditLog"].get(first)] == ["pay", "pay", "release"]
    assert keys["Invoice.PaymentShard"].get(second, PAYER[-1] % 8)[0]["payer"] == PAYER


def test_per_field_writes_leave_the_base_record_behind_until_a_flush():
    contract = deployed()
    keys, id = contract.keys, create(contract)
    contract.fund(PAYER, id, 100)
    contract.update_metadata(CREATOR, id, HASH)
    base, dirty = keys["Invoice.Invoice"], keys["Storage.DirtyFields"]
    assert (base.get(id)["funded"], contract.get_invoice(OTHER, id).result["funded"]) == (0, 100)
    assert dirty.get(id) == keys["Temp.DirtyMask"].get(id) == 0b1001
    assert keys["Storage.StateVersion"].get(id) == 2
    assert keys["Storage.InvoiceHot"].get(id) == keys["Invoice.InvoiceHot"].get(id)
    contract.flush(OTHER, id)
    assert (base.get(id)["funded"], base.get(id)["metadata_hash"], dirty.get(id)) == (100, HASH, 0)
    assert not keys["Temp.PendingDelta"].has(id)


def test_a_first_read_fills_the_caches_and_a_mutation_drops_them():
    contract = deployed()
    id, caches = create(contract), {"Invoice.InvoiceExtCache", "Invoice.InvoiceExt2Cache"}
    assert not caches & touched(contract, contract.get_invoice(OTHER, id), "read")
    assert touched(contract, contract.get_extensions(OTHER, id), "written") == caches
    assert "Invoice.InvoiceExt" not in touched(contract, contract.get_extensions(OTHER, id), "read")
    change = contract.allow_payers(CREATOR, id, [PAYER])
    assert touched(contract, change, "removed") == {"Invoice.InvoiceExtCache"}
    assert contract.fund(OTHER, id, 1).error == "PayerNotAllowed"
    assert contract.get_totals(OTHER, id).result["funded"] == 0
    contract.fund(PAYER, id, 7)
    assert contract.get_totals(OTHER, id).result["funded"] == 7


def test_a_renamed_key_pays_rent_again_and_what_is_left_behind_is_lost_to_the_code(contract):
    first, second = create(contract), create(contract)
    size = contract.keys["Invoice.Invoice"].entry(first).size - 4  # "inv" pads to 4 bytes, not 8
    [call] = contract.move_key(ADMIN, "Invoice.Invoice", [(first,)], key='("inv", id: u64)')
    assert call.rent == -(-size * 1_000 * 2_073_600 // (1_024 * 1_215)) + 1_250 + 21
    assert contract.fund(PAYER, first, 1).ok
    assert contract.fund(PAYER, second, 1).error == "InvoiceNotFound"


def test_the_admin_key_can_move_to_another_tier(contract):
    assert contract.move_key(ADMIN, "Storage.Admin", tier="persistent")[0].ok
    assert sl.record(contract).entries.query("name == 'Storage.Admin'").tier.item() == "persistent"
    assert contract.add_alert_rule(ADMIN, "DailyPayments", 1).ok


def assert_money_is_conserved(contract):
    """The transfers, the token's balances and the invoices' own books all tell one story."""
    net = Counter()
    for call in contract.env.store.calls:
        for sender, recipient, amount in call.transfers if call.ok else ():
            net[sender] -= amount
            net[recipient] += amount
    held = net.pop(contract.address, 0)
    assert contract.token.balance(contract.address) == held
    assert all(contract.token.balance(who) == 10**18 + change for who, change in net.items())
    ids = range(1, contract.keys["Storage.Counter"].get() + 1)
    with contract.env.simulating():
        invoices = [contract.get_invoice(OTHER, id).result for id in ids]
    left = [each["funded"] - each["released"] - each["refunded"] for each in invoices]
    assert sum(left) == held
    assert min(left) >= 0
    dust = [
        amount for amount, each in zip(left, invoices, strict=True) if each["status"] != "Pending"
    ]
    assert max(dust, default=0) <= 200
    return invoices


@pytest.mark.parametrize("scenario", plan_for("invoice").scenarios)
@settings(max_examples=6)
@given(
    st.fixed_dictionaries(
        {
            "variant": st.sampled_from(VARIANTS),
            "invoices": st.integers(1, 3),
            "recipients": st.sampled_from([3, 1, 33]),
            "payers": st.integers(1, 7),
            "tranches": st.sampled_from([3, 0, 1]),
            "fee_bps": st.integers(0, 1_000),
            "days_to_pay": st.sampled_from([7, 0, 200]),
        }
    )
)
def test_money_is_conserved_in_every_scenario(scenario, chosen):
    only_incremental = {"variant": "incremental"} if scenario.endswith("flush") else {}
    outcome = plan_for("invoice", scenario=scenario, **chosen | only_incremental).play()
    is_too_wide = scenario == "groups" and chosen["recipients"] == 33  # 99 transfers in one call
    errors = {call.error for call in outcome.trace.calls if call.error}
    assert errors == ({"tx_max_contract_events_size_bytes"} if is_too_wide else set())
    assert_money_is_conserved(outcome.model)


ACTIONS = {
    "pay some": lambda c, id, n: c.fund([PAYER, OTHER][n % 2], id, 17 * n),
    "pay the rest": lambda c, id, n: c.fund(PAYER, id, owed(c, id)),
    "release": lambda c, id, n: c.release(OTHER, id),
    "milestone": lambda c, id, n: c.mark_milestone(OTHER, id),
    "pay one": lambda c, id, n: c.release_to_recipient(CREATOR, id, sl.account(f"r{n % 3}")),
    "edit": lambda c, id, n: c.update_amount(CREATOR, id, n % 3, n),
    "describe": lambda c, id, n: c.update_metadata(CREATOR, id, bytes([n]) * 32),
    "extend": lambda c, id, n: c.extend_deadline(CREATOR, id, c.now + n * sl.DAY),
    "dispute": lambda c, id, n: c.raise_dispute(PAYER, id),
    "resolve": lambda c, id, n: c.resolve_dispute(ADMIN, id, refund=n % 2),
    "refund": lambda c, id, n: c.refund(OTHER, id),
    "cancel": lambda c, id, n: c.cancel(CREATOR, id),
    "archive": lambda c, id, n: c.archive(OTHER, id),
}


def owed(contract, id):
    invoice = contract.get_invoice(OTHER, id).result
    return invoice["total"] - invoice["funded"]


@settings(max_examples=100)
@given(
    recipients=st.sampled_from([3, 33]),
    prepaid=st.booleans(),
    steps=st.lists(
        st.tuples(
            st.sampled_from(list(ACTIONS)),
            st.integers(1, 2),
            st.integers(1, 60),
            st.sampled_from([0, 0, 2, 11]),
            st.booleans(),
        ),
        min_size=8,
        max_size=25,
    ),
)
def test_both_designs_agree_on_any_sequence_of_calls(recipients, prepaid, steps):
    people = [sl.account(f"r{n}") for n in range(recipients)]
    amounts, histories = [101 + 7 * n for n in range(recipients)], []
    for contract in (deployed(variant, fee_bps=333) for variant in VARIANTS):
        tranches = [(contract.now + 9 * n * sl.DAY, bps) for n, bps in enumerate([3_333, 6_667])]
        contract.create_invoice(CREATOR, people, amounts, milestones=[1_500, 6_000, 10_000])
        contract.create_invoice(
            CREATOR, people, amounts, tranches=tranches, milestones=[5_000, 10_000]
        )
        contract.fund(PAYER, 2, sum(amounts) if prepaid else 1)
        history = []
        for action, id, number, days, flush in steps:
            contract.env.advance(days=days)
            call = ACTIONS[action](contract, id, number)
            history.append((call.error, call.transfers))
            if flush and hasattr(contract, "flush"):
                assert contract.flush(OTHER, id).ok
        unkeyed = {"claimed": None, "completion_time": None}
        histories.append(history + [each | unkeyed for each in assert_money_is_conserved(contract)])
    assert histories[0] == histories[1]


@pytest.mark.parametrize("variant", ["incremental", "whole-entry"])
@pytest.mark.parametrize("key", ["Invoice.InvoiceExt", "Invoice.InvoiceExt2"])
def test_an_extension_that_has_expired_fails_the_call(variant, key):
    lapsing = {"tier": {key: "temporary"}, "extend_on": {key: "never"}}
    run = sl.simulate("invoice", variant=variant, invoices=1, days_to_pay=60, **lapsing)
    assert "InvoiceNotFound" in set(run.calls["error"])
