"""The stream contract's entry points, called by hand and at random."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.subjects import design_for
from splitlab.contracts.stream import Terms
from splitlab.layout.layout import Layout

ADMIN, ALICE, BOB, CAROL = map(sl.account, ("admin", "alice", "bob", "carol"))
VARIANTS = ("v6", "v5", "paged", "as-built")


def deployed(variant="v6"):
    contract = sl.deploy("stream", variant=variant)
    contract.init(ADMIN)
    for payer in (ALICE, BOB, CAROL):
        contract.approve(payer, 10**15, ledgers=3_000_000)
    return contract


def terms(contract, deposit=10_000, rate=10, cliff=0, duration=1_000, recipient=BOB, **more):
    now = contract.now
    return Terms(recipient, deposit, rate, now, now + cliff, now + duration, **more)


def create(contract, sender=ALICE, **changes):
    return contract.create_stream(sender, *terms(contract, **changes))


def state(contract):
    contract.token.balance(BOB)  # a trustline is only listed once something has looked at it
    return [(e.stored, e.size, e.live_until) for e in contract.env.store.entries if e.size]


def test_nothing_accrues_before_the_cliff_and_then_all_of_that_time_counts():
    contract = deployed()
    id, paid = create(contract, cliff=300).result, []
    for seconds in (295, 5, 200, 10_000):
        contract.env.advance(seconds=seconds)
        paid.append(contract.withdraw(BOB, id).result)
    assert paid == [0, 3_000, 2_000, 5_000]
    assert contract.get_stream_state(BOB, id).result["status"] == "Completed"


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 50)), max_size=6))
def test_accrual_through_changes_of_rate_is_the_sum_over_every_second(changes):
    contract = deployed()
    id, rate, each_second = create(contract, deposit=10**6, duration=1_500).result, 10, []
    for ledgers, new_rate in changes:
        contract.env.advance(ledgers=ledgers)
        each_second += [rate] * 5 * ledgers
        if new_rate > rate:
            contract.top_up_stream(CAROL, id, 10**6)
            assert contract.update_rate_per_second(ALICE, id, new_rate).ok
        elif new_rate < rate:
            assert contract.decrease_rate_per_second(ALICE, id, new_rate).ok
        rate = new_rate
        assert contract.calculate_accrued(BOB, id).result == sum(each_second)
    each_second += [rate] * (1_500 - len(each_second))
    assert contract.get_claimable_at(BOB, id, contract.now + 10**6).result == sum(each_second)


def test_pausing_delays_payment_but_not_accrual_and_cancelling_freezes_it():
    contract = deployed()
    id = create(contract).result
    contract.pause_stream(ALICE, id)
    contract.env.advance(seconds=400)
    assert contract.withdraw(BOB, id).error == "InvalidState"
    assert contract.cancel_stream(ALICE, id).result == 6_000
    assert contract.keys["PausedStreamCount"].get() == 0
    contract.env.advance(seconds=400)
    assert contract.close_cancelled_stream(CAROL, id).error == "InvalidState"
    assert contract.withdraw(BOB, id).result == 4_000
    assert contract.close_cancelled_stream(CAROL, id).ok


def test_a_keeper_earns_half_a_percent_of_the_refund():
    contract = deployed()
    id = create(contract, deposit=30_000).result
    contract.env.advance(seconds=1_000 + 7 * sl.DAY - 5)
    assert contract.keeper_cancel(CAROL, id).error == "KeeperGracePeriodNotElapsed"
    contract.env.advance(seconds=5)
    paid = {to: amount for _, to, amount in contract.keeper_cancel(CAROL, id).transfers}
    assert paid == {BOB: 10_000, ALICE: 19_900, CAROL: 100}


def test_dust_waits_until_it_is_the_last_of_the_stream():
    contract = deployed()
    id, paid = create(contract, withdraw_dust_threshold=6_000).result, []
    for seconds in (500, 400, 100):
        contract.env.advance(seconds=seconds)
        paid.append(contract.withdraw(BOB, id).result)
    assert paid == [0, 9_000, 1_000]


def test_a_late_acceptance_shifts_the_whole_schedule():
    contract = deployed()
    id = contract.create_stream_offer(ALICE, terms(contract, cliff=100)).result
    contract.env.advance(seconds=50)
    contract.accept_stream_offer(BOB, id)
    stream = contract.get_stream_state(BOB, id).result
    assert [stream[f"{each}_time"] - contract.now for each in ("start", "cliff", "end")] == [
        *(0, 100, 1_000)
    ]


def test_a_cliff_only_stream_pays_everything_at_once_and_exists_only_as_built():
    assert create(deployed(), kind="CliffOnly").error == "UnsupportedStreamKind"
    contract = deployed("as-built")
    id = create(contract, cliff=100, kind="CliffOnly").result
    contract.env.advance(seconds=100)
    assert contract.withdraw(BOB, id).result == 10_000


@pytest.mark.parametrize(
    ("error", "call"),
    [
        ("AlreadyInitialised", lambda c: c.init(ADMIN)),
        ("InsufficientDeposit", lambda c: create(c, deposit=9_999)),
        ("InvalidParams", lambda c: create(c, recipient=ALICE)),
        ("InvalidParams", lambda c: create(c, memo=bytes(65))),
        ("InvalidDustThreshold", lambda c: create(c, withdraw_dust_threshold=-1)),
        ("StartTimeInPast", lambda c: c.create_stream(ALICE, *terms(c).starting(c.now - 1))),
        ("Token/AllowanceError", lambda c: create(c, sender=ADMIN)),
        ("InsufficientDeposit", lambda c: c.create_streams(ALICE, [terms(c), terms(c, rate=11)])),
        ("Unauthorized", lambda c: c.withdraw(ALICE, 0)),
        ("Unauthorized", lambda c: c.set_admin(ALICE, ALICE)),
        ("StreamNotFound", lambda c: c.withdraw(BOB, 7)),
        ("StreamNotFound", lambda c: c.batch_withdraw(BOB, [0, 7])),
        ("DuplicateStreamId", lambda c: c.batch_withdraw(BOB, [0, 0])),
        ("StreamNotPaused", lambda c: c.resume_stream(ALICE, 0)),
        ("InsufficientDeposit", lambda c: c.extend_stream_end_time(ALICE, 0, c.now + 5_000)),
        ("InvalidState", lambda c: c.close_completed_stream(ALICE, 0)),
        ("InvalidSignature", lambda c: c.delegated_withdraw(CAROL, 0, 1, c.now)),
        ("BelowMinimumAmount", lambda c: c.delegated_withdraw(CAROL, 0, 0, c.now, 1_001)),
        ("OfferNotFound", lambda c: c.accept_stream_offer(BOB, 0)),
        ("ReservationLimitExceeded", lambda c: c.reserve_stream_ids(ALICE, 101)),
    ],
)
def test_a_broken_precondition_is_the_contracts_error_and_changes_nothing(error, call):
    contract = deployed()
    create(contract)
    contract.env.advance(seconds=100)
    before, failed = state(contract), call(contract)
    assert (failed.error, failed.fee, state(contract)) == (error, 0, before)


def test_each_pause_stops_what_it_should():
    contract = deployed()
    create(contract)
    contract.set_contract_paused(ADMIN, True)
    assert (create(contract).error, contract.withdraw(BOB, 0).error) == ("ContractPaused", None)
    contract.pause_protocol(ADMIN, "a drill")
    assert contract.withdraw(BOB, 0).error == "ContractPaused"
    contract.resume_protocol(ADMIN)
    assert contract.keys["PauseState"].get() == "CreationPaused"
    assert not contract.keys["GlobalPauseReason"].has()


@pytest.mark.parametrize(
    ("variant", "errors"),
    [
        ("v6", [None] * 3),
        ("as-built", ["WithdrawalTooFrequent", "PauseCooldownActive", "ReservationAlreadyActive"]),
    ],
)
def test_the_source_refuses_repeats_that_the_design_allows(variant, errors):
    contract = deployed(variant)
    create(contract)
    contract.env.advance(seconds=100)
    contract.withdraw(BOB, 0)
    again = [contract.withdraw(BOB, 0)]
    contract.pause_stream(ALICE, 0)
    contract.reserve_stream_ids(ALICE, 2)
    again += [contract.resume_stream(ALICE, 0), contract.reserve_stream_ids(ALICE, 2)]
    assert [call.error for call in again] == errors


def test_templates_and_rotations_stop_at_fifty():
    contract = deployed()
    made = [contract.create_stream_template(ALICE, 0, 0, 10) for _ in range(51)]
    assert [call.error for call in made[-2:]] == [None, "TemplateLimitExceeded"]
    create(contract)
    for old, new in [(ALICE, CAROL), (CAROL, ALICE)] * 26:
        assert contract.transfer_sender(old, 0, new).ok
    assert contract.keys["RotationHistory"].entry(0).size == 116 + 50 * 240


def test_only_a_reservation_at_the_tip_rewinds_the_counter():
    contract = deployed()
    contract.reserve_stream_ids(ALICE, 10)
    assert [create(contract).result, contract.release_id_reservation(ALICE).result] == [0, 9]
    contract.reserve_stream_ids(ALICE, 10, contract.now + 5)
    assert create(contract, sender=CAROL).result == 11
    assert contract.reclaim_expired_id_reservation(BOB, ALICE).error == "ReservationStillActive"
    contract.env.advance(seconds=5)
    assert contract.reclaim_expired_id_reservation(BOB, ALICE).result == 0
    assert create(contract).result == 12


@given(st.lists(st.tuples(st.sampled_from([ALICE, CAROL]), st.integers(-2, 3)), min_size=15))
def test_no_id_is_handed_out_twice(actions):
    contract, ids = deployed(), []
    for sender, action in actions:
        if action > 0:
            contract.reserve_stream_ids(sender, action)
        elif action == 0:
            contract.release_id_reservation(sender)
        else:
            ids.append(create(contract, sender=sender).result)
    assert len(set(ids)) == len(ids)


@settings(max_examples=5)
@given(st.permutations(range(205)))
def test_pages_hold_what_a_flat_index_would(closing_order):
    contract, remaining = deployed("paged"), set(range(205))
    for _ in remaining:
        create(contract, cliff=10)
    for id in closing_order:
        contract.cancel_stream(ALICE, id)
        assert contract.close_cancelled_stream(ALICE, id).ok
        remaining.remove(id)
        assert contract.get_recipient_streams(BOB, BOB).result == sorted(remaining)
        assert contract.keys["RecipientStreamPageCount"].get(BOB) == -(-len(remaining) // 100)


@pytest.mark.parametrize(("sdk", "error"), [(27, "ConversionError"), (28, None)])
def test_a_v5_stream_is_readable_by_v6_only_from_sdk_28(sdk, error):
    contract = deployed("v5")
    create(contract)
    v6 = design_for("stream").layout("v6").file.model_copy(update={"sdk": sdk})
    contract.env.upgrade(Layout.resolve(v6, "v6"))
    contract.env.advance(seconds=1_000)
    assert contract.withdraw(BOB, 0).error == error
    assert contract.close_completed_stream(BOB, 0).error == error


ACTIONS = [
    lambda c, id, n: create(c, deposit=10_000 + 100 * n, cliff=n),
    lambda c, id, n: c.create_stream_offer(ALICE, terms(c)),
    lambda c, id, n: c.accept_stream_offer(BOB, id),
    lambda c, id, n: c.cancel_stream_offer(ALICE, id),
    lambda c, id, n: c.withdraw(BOB, id),
    lambda c, id, n: c.batch_withdraw(BOB, [id, id + 1]),
    lambda c, id, n: c.pause_stream(ALICE, id),
    lambda c, id, n: c.resume_stream(ALICE, id),
    lambda c, id, n: c.cancel_stream(ALICE, id),
    lambda c, id, n: c.keeper_cancel(CAROL, id),
    lambda c, id, n: c.top_up_stream(CAROL, id, 100 * n),
    lambda c, id, n: c.update_rate_per_second(ALICE, id, 10 + n % 9),
    lambda c, id, n: c.decrease_rate_per_second(ALICE, id, n % 10),
    lambda c, id, n: c.shorten_stream_end_time(ALICE, id, c.now + n),
    lambda c, id, n: c.extend_stream_end_time(ALICE, id, c.now + 3 * n),
    lambda c, id, n: (c.set_auto_claim(BOB, id, CAROL), c.trigger_auto_claim(CAROL, id)),
    lambda c, id, n: (c.set_auto_renew(ALICE, id), c.renew_stream(CAROL, id)),
    lambda c, id, n: c.close_completed_stream(CAROL, id),
    lambda c, id, n: c.env.advance(days=8),
]


@settings(max_examples=100)
@given(st.sampled_from(VARIANTS), st.randoms(use_true_random=True))
def test_the_contract_holds_exactly_what_it_owes_whatever_is_called(variant, chance):
    contract = deployed(variant)
    for _ in range(3):
        create(contract, deposit=chance.choice([10_000, 30_000]), cliff=chance.choice([0, 400]))
    for _ in range(40):
        contract.env.advance(ledgers=chance.randrange(20))
        count = contract.keys["NextStreamId"].get()
        chance.choice(ACTIONS)(contract, chance.randrange(count), chance.randrange(1_000))
        owed, offered = 0, 0
        for id in range(count + 1):
            if stream := contract.keys["Stream"].get(id):
                owed += _entitlement(stream) - stream["withdrawn_amount"]
            if variant != "v5" and (offer := contract.keys["PendingStreamOffer"].get(id)):
                offered += offer["deposit_amount"]
        assert contract.keys["TotalLiabilities"].get() == owed
        assert contract.token.balance(contract.address) == owed + offered
    parties = sum(map(contract.token.balance, (ALICE, BOB, CAROL, contract.address)))
    assert parties == 3 * contract.token.balance(ADMIN)


def _entitlement(stream):
    """What a stream still stands for: its deposit, or what was earned when it was cancelled."""
    if stream["status"] != "Cancelled":
        return stream["deposit_amount"]
    if stream["cancelled_at"] < stream["cliff_time"]:
        return 0
    seconds = max(min(stream["cancelled_at"], stream["end_time"]) - stream["checkpointed_at"], 0)
    earned = stream["checkpointed_amount"] + stream["rate_per_second"] * seconds
    return min(earned, stream["deposit_amount"])
