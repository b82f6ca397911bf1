"""The stream contract's layout and scenarios: sizes, limits, keys written, and replay promises."""

import pickle
import random

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.ledger.records import WRITE

VARIANTS = ("v6", "v5", "paged", "as-built")
SCENARIOS = tuple(plan_for("stream").scenarios)
NEWER_THAN_V5 = {
    "abandoned",
    "relayed",
    "offers",
    "auto-renew",
    "rotated",
    "reserved",
    "administered",
}


def sizes(run):
    return dict(zip(run.entries.name, run.entries.bytes, strict=True))


def play(**settings):
    return plan_for("stream", **settings).play()


def errors(outcome):
    return [call.error for call in outcome.trace.calls if call.error]


@pytest.mark.parametrize(("variant", "size"), [("v5", 672), ("v6", 688), ("as-built", 996)])
def test_a_stream_has_the_size_of_its_real_encoding(variant, size):
    assert sizes(sl.simulate("stream", variant=variant, streams=1))["Stream"] == size


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("offers", {"PendingStreamOffer": 616 + 8, "RecipientPendingOffers": 168}),
        ("templates", {"StreamTemplate": 300, "OwnerTemplateIds": 160, "SenderStreams": 160}),
        ("reserved", {"IdReservation": 244 + 8}),  # an expiry adds 8 B, here and to the offer
        ("rotated", {"PendingRecipientUpdate": 228, "RotationHistory": 116 + 2 * 240}),
        ("relayed", {"DelegatedWithdrawNonce": 156, "LastAccrualLedgerTimestamp": 60}),
        ("auto-claim", {"AutoClaimDestination": 152, "ReentrancyLock": 44}),
        ("auto-renew", {"AutoRenewEnabled": 112}),
        ("cancelled", {"Stream": 1_004}),
        ("administered", {"LastPauseRecord": 204, "GlobalPauseAdmin": 80, "CreationPaused": 44}),
    ],
)
def test_other_entries_as_built_match_sizes_measured_with_stellar_sdk(scenario, expected):
    run = sl.simulate("stream", variant="as-built", scenario=scenario, streams=1)
    largest = run.accesses.groupby("name").bytes.max()
    assert {name: largest[name] for name in expected} == expected


def test_the_instance_as_built_starts_at_576_bytes():
    contract = sl.deploy("stream", variant="as-built")
    contract.init(sl.account("admin"))
    assert sizes(sl.record(contract))["Instance"] == 576


def test_one_recipient_has_room_for_5449_streams_unless_the_index_is_paged():
    crowd = {"streams": 5_450, "recipients": 1, "senders": 100, "withdraw_every_days": 180}
    flat = sl.simulate("stream", **crowd)
    assert flat.summary.failed_calls == 1
    assert "create_stream number 5,450 fails: entry size of RecipientStreams" in repr(flat)
    assert sizes(flat)["RecipientStreams"] == 65_536
    paged = sl.simulate("stream", variant="paged", **crowd)
    assert paged.summary.failed_calls == 0
    assert (paged.entries.name == "RecipientStreamPage").sum() == 55


def test_the_layout_has_every_key_in_the_order_of_the_enum():
    v5, v6 = (list(sl.keys("stream", variant=variant).name) for variant in ("v5", "v6"))
    assert (len(v6), v5) == (33, v6[:15])
    assert [v6[n] for n in (2, 14, 20, 32)] == [
        *("Stream", "TotalLiabilities", "PendingRecipientUpdate", "RecipientPendingOffers")
    ]
    assert all(sl.keys("stream").purpose)


def test_scenarios_write_every_key_and_call_every_entry_point():
    written, called = set(), set()
    for variant, scenario in [("paged", "steady"), *(("v6", name) for name in SCENARIOS)]:
        trace = play(variant=variant, scenario=scenario, streams=4).trace
        families = trace.family[trace.applied & (trace.ops & WRITE > 0)]
        written |= {trace.families[id].name for id in families}
        called |= {call.name for call in trace.calls}
    model = plan_for("stream").contract.model
    assert set(sl.keys("stream").name) <= written
    assert {name for name in dir(model) if hasattr(getattr(model, name), "__wrapped__")} <= called


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("cliff_days", [0, 7, 12])
def test_every_scenario_succeeds_and_pays_out_every_deposit(variant, cliff_days):
    schedule = {"duration_days": 12, "cliff_days": cliff_days, "withdraw_every_days": 5}
    for scenario in SCENARIOS:
        outcome = play(variant=variant, scenario=scenario, streams=5, **schedule)
        if variant == "v5" and scenario in NEWER_THAN_V5:
            has_no_payday = scenario == "relayed" and cliff_days == 12
            assert has_no_payday or errors(outcome)[0] == "WasmVm/MissingValue"
            continue
        contract = outcome.model
        assert errors(outcome) == [], scenario
        assert contract.token.balance(contract.address) == 0, scenario
        assert contract.keys["TotalLiabilities"].get() == 0, scenario


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("variant", ["v6", "as-built"])
def test_calls_as_late_as_their_slack_allows_take_the_same_path(scenario, variant):
    plan = plan_for("stream", variant=variant, scenario=scenario, streams=3, cliff_days=40)
    planned, chance = plan.play(expiry=False), random.Random(1)

    def path(trace):
        columns = (trace.call, trace.entry, trace.ops, trace.size)
        return [[call.error for call in trace.calls], *(column.tolist() for column in columns)]

    for lateness in (lambda: 1, chance.random, lambda: chance.randint(0, 1)):
        shift, times = 0, []
        for moment in planned.moments:
            shift += chance.randint(0, 400) * sl.DAY if moment.wait.open else 0
            times.append(moment.planned + shift + min(moment.wait.slack, 900 * sl.DAY) * lateness())
        in_order = [int(min(times[n:])) // 5 + 1_000 for n in range(len(times))]
        assert path(plan.play(in_order, expiry=False).trace) == path(planned.trace)


def test_only_submitted_views_keep_a_stream_alive():
    def restored(scenario):
        run = sl.simulate("stream", scenario=scenario, streams=1, withdraw_every_days=1)
        return set(run.expiries.query("outcome == 'restored'").name) - {"Token.Balance"}

    assert restored("views-simulated") == {"Stream", "Instance", "Code"}
    assert restored("views-submitted") == set()


@pytest.mark.parametrize(
    ("variant", "days", "expected"),
    [("v6", 30, 120_960), ("as-built", 1, 120_960), ("as-built", 30, 31 * 17_280)],
)
def test_a_new_stream_is_extended_flatly_or_until_a_day_after_its_end(variant, days, expected):
    run = sl.simulate("stream", variant=variant, duration_days=days, streams=1, network="sdk-test")
    created = run.accesses.query("name == 'Stream' and created").iloc[0]
    assert created.live_until - created.ledger == expected


def test_a_cliff_after_the_end_is_refused(cli):
    refused = cli("run", "stream", "--set", "cliff_days=200")
    assert refused.exit_code == 2
    assert "lower it to 180" in refused.output


def test_a_plan_can_go_to_another_process():
    scenario = plan_for("stream").scenario
    assert pickle.loads(pickle.dumps(scenario)) == scenario


def test_as_built_runs_its_code_without_the_spec_and_says_that_the_whole_does_not_fit():
    run = sl.simulate("stream", variant="as-built", streams=1)
    assert run.entries.query("kind == 'code'")["bytes"].item() == 100 + 129_900
    # The upload buys the minimum TTL, at the rent rate, with code's discount of two thirds.
    network = run.network
    ledgers, rate = network.min_persistent_ttl, network.fee_per_rent_1kb
    rent = 3_121_853 * rate * ledgers / (1_024 * network.persistent_rent_rate_denominator) / 3
    assert run.trace.calls[0].code_rent == pytest.approx(rent, abs=5_000)
    assert "262,863 B, is twice mainnet's limit" in " ".join(run.assumptions)
    with pytest.raises(sl.InputError, match="130,972, not 262,863"):
        sl.simulate("stream", variant="as-built", wasm_bytes=262_863)


def test_restoring_code_of_that_size_leaves_a_call_too_few_bytes_to_write():
    plan = plan_for("stream", variant="as-built", scenario="abandoned", streams=1)
    failed = next(call for call in plan.play().trace.calls if call.error)
    assert (failed.name, failed.error) == ("keeper_cancel", "tx_max_write_bytes")
    assert sl.simulate(plan, wasm_bytes=40_000).summary.failed_calls == 0
