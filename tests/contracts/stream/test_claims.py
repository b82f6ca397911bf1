"""The claims' measurements against numbers worked out by hand, and verdicts that can change."""

import pytest

import splitlab as sl
from splitlab.contracts.stream import claims
from splitlab.contracts.stream.model import Fluxora

EXPECTED = {
    "reordering variants": ("fails", "orphans 1"),
    "positional structs": ("partly", "SDK 27, V6 traps", "SDK 28, V6 reads it with memo = None"),
    "a call a week": ("fails", "17,281 ledgers"),
    "idle streams": ("fails", "lives 120 days", "expire 1 day"),
    "expiry is final": ("fails", "restores the stream unchanged"),
    "monitoring queries": ("fails", "17,280 ledgers is 17,280", "120,960"),
    "recipient index": ("fails", "148 + 12k B", "Stream 5,450", "succeeds"),
    "id reservations": ("holds", " 0 are handed out twice"),
}


def test_on_mainnet():
    measured = sl.claims("stream").frame.set_index("name")
    assert measured["verdict"].to_dict() == {name: row[0] for name, row in EXPECTED.items()}
    for name, (_, *phrases) in EXPECTED.items():
        for phrase in phrases:
            assert phrase in measured.loc[name, "measured"]


@pytest.mark.parametrize(
    ("experiment", "settings", "verdict"),
    [
        (claims.a_call_a_week, {"ledger_target_close_time_milliseconds": 40_000}, "holds"),
        (claims.idle_streams, {"min_persistent_ttl": 120_960}, "partly"),
        (claims.recipient_index, {"contract_data_entry_size_bytes": 100_000}, "holds"),
    ],
)
def test_verdicts_follow_the_network(experiment, settings, verdict):
    assert experiment(sl.load_network(**settings)).verdict == verdict


def test_a_careless_rewind_would_be_caught(monkeypatch):
    def always_rewind(self, holder):
        block = self._reservation(holder)
        self.keys["IdReservation"].remove(holder)
        self.keys["NextStreamId"].set(to=block["start_id"] + block["consumed"])
        return 1

    monkeypatch.setattr(Fluxora, "_release", always_rewind)
    assert claims.id_reservations(sl.load_network()).verdict == "fails"
