"""The claims' measurements against numbers worked out by hand, and verdicts that can change."""

import pytest

import splitlab as sl
from splitlab.contracts.group import claims as group
from splitlab.contracts.invoice import claims as invoice
from splitlab.contracts.stream import claims as stream
from splitlab.contracts.stream.model import Fluxora

MAINNET = sl.load_network("mainnet")
EXPECTED = {
    "per field writes": ("fails", "alone is 120 B"),
    "hot fields in the instance": ("fails", "adds 668 B", "at invoice 97", "costs 0 stroops"),
    "extension caches": ("fails", "writes 2 entries", "0 XLM without"),
    "packed flags": ("holds", "take 1 entry", "take 33 entries"),
    "instance lifetime": ("fails", "still there", "120 days", "has to restore"),
    "archival age": ("fails", "2,073,600 ledgers"),
    "separate enums": ("fails", "is found", "have 0 collisions"),
    "key encoding": ("fails", "44 B, in an entry of 120 B", "28 B, in an entry of 104 B"),
    "temporary keys": ("partly", "records 100%", "records 50%"),
    "size formula": ("fails", "296N + 60NC + 164C + 342"),
    "contributions dominate": ("holds", "400 records of 388 B"),
    "minimal entries": ("holds", "101 entries of 16,824 B"),
    "ttl for ten months": ("fails", "5,184,000 ledgers, above", "3,110,400"),
    "extending on access": ("fails", "Group.Status", "Contribution.Individual"),
    "temporary lifetime": ("fails", "17,280 ledgers"),
    "tier prices": ("fails", "0 / 0 / 0", "13,889 / 13,889 / 6,945"),
    "reordering variants": ("fails", "orphans 1"),
    "positional structs": ("partly", "SDK 27, V6 traps", "SDK 28, V6 reads it with memo = None"),
    "a call a week": ("fails", "17,281 ledgers"),
    "idle streams": ("fails", "lives 120 days", "expire 1 day"),
    "expiry is final": ("fails", "restores the stream unchanged"),
    "monitoring queries": ("fails", "17,280 ledgers is 17,280", "120,960"),
    "recipient index": ("fails", "148 + 12k B", "Stream 5,450", "succeeds"),
    "id reservations": ("holds", " 0 are handed out twice"),
}


@pytest.fixture(scope="module")
def measured():
    return sl.claims().frame.set_index("name")


@pytest.mark.parametrize("name", EXPECTED)
def test_on_mainnet(measured, name):
    verdict, *phrases = EXPECTED[name]
    assert measured.loc[name, "verdict"] == verdict
    for phrase in phrases:
        assert phrase in measured.loc[name, "measured"]


def test_every_claim_is_expected(measured):
    assert sorted(measured.index) == sorted(EXPECTED)


@pytest.mark.parametrize(
    ("experiment", "settings", "verdict"),
    [
        (group.temporary_lifetime, {"min_temporary_ttl": 1}, "holds"),
        (group.ttl_for_ten_months, {"ledger_target_close_time_milliseconds": 10_000}, "holds"),
        (group.extending_on_access, {"ledger_target_close_time_milliseconds": 20_000}, "holds"),
        (invoice.archival_age, {"min_persistent_ttl": 100_000}, "holds"),
        (stream.a_call_a_week, {"ledger_target_close_time_milliseconds": 40_000}, "holds"),
        (stream.idle_streams, {"min_persistent_ttl": 120_960}, "partly"),
        (stream.recipient_index, {"contract_data_entry_size_bytes": 100_000}, "holds"),
    ],
)
def test_verdicts_follow_the_network(experiment, settings, verdict):
    assert experiment(MAINNET.but(**settings)).verdict == verdict


def test_a_careless_rewind_would_be_caught(monkeypatch):
    def always_rewind(self, holder):
        block = self._reservation(holder)
        self.keys["IdReservation"].remove(holder)
        self.keys["NextStreamId"].set(to=block["start_id"] + block["consumed"])
        return 1

    monkeypatch.setattr(Fluxora, "_release", always_rewind)
    assert stream.id_reservations(MAINNET).verdict == "fails"


def test_networks_side_by_side():
    picture = sl.claims("Group").beside(sl.claims("group", min_temporary_ttl=1))
    assert "group, temporary lifetime: fails / holds" in picture.summary


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sl.claims("streams"), "did you mean 'stream'"),
        (lambda: sl.claims(["group"]), "unknown contract"),
        (lambda: sl.claims("group", members=3), "members"),
        (lambda: sl.claims("group").beside("testnet"), "takes other claims"),
    ],
)
def test_a_bad_argument_gets_one_message(ask, message):
    with pytest.raises(sl.InputError, match=message):
        ask()
