"""The invoice layout and scenarios: keys, sizes, limits and caps."""

import random
import re
from collections import Counter
from functools import cache
from itertools import combinations

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.layout.scvals import to_scval
from splitlab.ledger.records import WRITE

VARIANTS = ("incremental", "whole-entry")
CASES = [(v, s) for v in VARIANTS for s in plan_for("invoice", variant=v).scenarios]
OUT_OF_THE_INSTANCE = {
    "Invoice.InvoiceHot": "dropped",
    "Storage.InvoiceHot": "persistent",
    "Storage.StateVersion": "persistent",
    "Storage.DirtyFields": "persistent",
}


@cache
def small_run(variant, scenario, recipients=3):
    settings = {"invoices": 3, "recipients": recipients, "fee_bps": 250}
    return sl.simulate("invoice", variant=variant, scenario=scenario, **settings)


def written(run):
    trace = run.trace
    families = trace.family[trace.applied & (trace.ops & WRITE > 0)]
    return {trace.families[id].name for id in set(families.tolist())}


def first_failure(run):
    return next(call for call in run.trace.calls if call.error)


def count(run, name):
    return int((run.entries.name == name).sum())


@pytest.mark.parametrize(("variant", "scenario"), CASES)
def test_a_small_run_of_each_scenario_has_no_trouble(variant, scenario):
    assert small_run(variant, scenario).summary.troubles == ()


@pytest.mark.parametrize("variant", VARIANTS)
def test_some_scenario_writes_every_key(variant):
    runs = [small_run(v, scenario) for v, scenario in CASES if v == variant]
    runs.append(small_run(variant, "edited", recipients=33))
    keys = plan_for("invoice", variant=variant).layout.keys
    assert set(keys) - set().union(*map(written, runs)) == set()
    assert all(key.purpose for key in keys.values())


def test_the_layout_has_as_many_keys_in_each_tier_as_the_design():
    keys = plan_for("invoice").layout.keys.values()
    designed = Counter(key.tier for key in keys if not key.name.startswith("Archive."))
    assert designed == {"instance": 58, "persistent": 92, "temporary": 4}


def test_only_tiers_keep_keys_of_one_shape_apart():
    keys = plan_for("invoice").layout.keys.values()
    alike = [(a, b) for a, b in combinations(keys, 2) if a.shape.overlaps(b.shape)]
    assert {a.name.split(".")[1] for a, _ in alike} == {
        *("InvoiceHot", "Invoice", "InvoiceExt", "InvoiceExt2")
    }
    assert all(a.tier != b.tier for a, b in alike)


def test_the_reference_invoice_has_the_sizes_that_stellar_sdk_measures():
    accesses = sl.simulate("invoice", scenario="reference", invoices=1).accesses
    first = accesses[accesses.created].groupby("name").bytes.first()
    assert first[[f"Invoice.{n}" for n in ("Invoice", "InvoiceExt", "InvoiceExt2")]].tolist() == [
        *(2_140, 1_544, 1_396)
    ]
    assert first["Invoice.FieldFunded"] == 120
    in_instance = first[["Storage.InvoiceHot", "Storage.StateVersion", "Storage.DirtyFields"]]
    assert in_instance.tolist() == [556, 56, 56]
    assert first["Invoice.PaymentShard"] == 56 + 56 + 12 + 260
    assert first["Invoice.AuditLog"] == 56 + 40 + 12 + 132


@pytest.mark.parametrize("scenario", ["configured", "monitored", "templates", "disputed", "edited"])
def test_every_stored_value_is_real_xdr_of_the_size_charged(scenario):
    for entry in small_run("incremental", scenario).plan.play().trace.entries:
        if entry.size and entry.family.kind in ("data", "instance key"):
            size = sum(len(to_scval(val).to_xdr_bytes()) for val in (entry.key, entry.stored.val))
            assert entry.size == size + (56 if entry.family.kind == "data" else 0), entry


def test_the_instance_fills_at_invoice_96_and_the_run_says_so():
    run = sl.simulate("invoice", invoices=100, recipients=8)
    assert "create_invoice number 96 fails: entry size of Instance would be 65,552 B" in repr(run)
    assert run.calls.query("name == 'create_invoice'").error.notna().tolist() == [
        number >= 96 for number in range(1, 101)
    ]
    assert run.entries.query("kind == 'instance'").bytes.item() == 1_424 + 95 * 668


@pytest.mark.parametrize("settings", [{"variant": "whole-entry"}, {"tier": OUT_OF_THE_INSTANCE}])
def test_without_per_invoice_keys_the_instance_stays_small(settings):
    run = sl.simulate("invoice", invoices=110, invoices_per_day=10, tranches=0, **settings)
    assert run.summary.troubles == ()
    assert run.entries.query("kind == 'instance'").bytes.item() == 1_424


def test_more_open_invoices_than_the_source_allows_is_a_what_if():
    few, many = (plan_for("invoice", invoices=n, invoices_per_day=10) for n in (100, 101))
    assert (len(few.parameters.what_ifs()), len(many.parameters.what_ifs())) == (0, 1)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("most", "settings"),
    [(67, {}), (87, {"asset": "XLM"}), (66, {"fee_bps": 100}), (66, {"tranches": 0})],
)
def test_a_wide_release_meets_the_event_limit_first(variant, most, settings):
    plan = plan_for("invoice", variant=variant, invoices=1, **{"tranches": 1} | settings)
    assert sl.simulate(plan, recipients=most).summary.failed_calls == 0
    run = sl.simulate(plan, recipients=most + 1)
    assert first_failure(run).error == "tx_max_contract_events_size_bytes"
    assert "fails: event size would be" in repr(run)


def test_an_invoice_too_wide_for_one_release_can_be_paid_one_by_one():
    run = sl.simulate("invoice", scenario="one-by-one", invoices=1, recipients=68)
    assert run.summary.failed_calls == 0
    assert sum(len(call.transfers) for call in run.trace.calls) == 3 + 68


def test_the_recipients_indexes_are_the_next_ceiling():
    quick = {"payers": 1, "tranches": 0, "invoices_per_day": 100}
    run = sl.simulate("invoice", variant="whole-entry", invoices=1_280, **quick)
    assert re.search(r"create_invoice number 1,27\d fails: bytes written", repr(run))


def test_paid_flags_are_packed_up_to_32_recipients():
    packed, apart = (sl.simulate("invoice", invoices=1, recipients=n) for n in (32, 33))
    names = "Invoice.PaidFlags", "Invoice.AmountsList", "Invoice.FieldRecipientPaid"
    assert [count(packed, name) for name in names] == [1, 1, 0]
    assert [count(apart, name) for name in names] == [0, 0, 33]


def test_deliveries_outlive_their_list_but_old_alerts_are_removed():
    plan = plan_for("invoice", scenario="monitored", invoices=30, recipients=1, tranches=0)
    outcome = plan.play()
    run, keys = sl.Run(plan, outcome.trace), outcome.model.keys
    assert count(run, "Webhook.Delivery") == 2 * 30 * (1 + 3 + 1)
    assert list(keys["Webhook.WebhookDeliveries"].get(2)) == list(range(202, 301, 2))
    assert [n for n in range(70) if keys["Monitoring.mon_al"].has(n)] == list(range(11, 61))


@pytest.mark.parametrize(("scenario", "paid"), [("late-flush", 3), ("trusting-flush", 1)])
def test_a_flush_that_trusts_expired_temporary_keys_leaves_the_base_record_short(scenario, paid):
    keys = plan_for("invoice", scenario=scenario, invoices=1, recipients=3).play().model.keys
    assert keys["Invoice.FieldFunded"].get(1) == 3 * 10**9
    assert keys["Invoice.Invoice"].get(1)["funded"] == paid * 10**9


@pytest.mark.parametrize("scenario", plan_for("invoice").scenarios)
@pytest.mark.parametrize("pace", [{}, {"invoices_per_day": 0.01, "days_between_tranches": 1}])
def test_calls_stay_valid_within_their_declared_slack(scenario, pace):
    plan = plan_for("invoice", scenario=scenario, invoices=3, recipients=2, **pace)
    planned, chance = plan.play(expiry=False), random.Random(1)
    latest, bound = [], float("inf")
    for moment in reversed(planned.moments):
        bound = min(bound, moment.planned + min(moment.wait.slack, 200 * sl.DAY))
        latest.insert(0, bound)
    for eager in 0, 0.5:
        ledgers, seconds, shift = [], 0, 0
        for moment, last in zip(planned.moments, latest, strict=True):
            shift += 300 * sl.DAY * moment.wait.open
            seconds = max(seconds, moment.planned if chance.random() < eager else last)
            ledgers.append(1_000 + plan.network.ledgers(seconds + shift))
        calls = plan.play(ledgers, expiry=False).trace.calls
        assert [(c.name, c.error, c.transfers) for c in calls] == [
            (c.name, None, c.transfers) for c in planned.trace.calls
        ]
