"""The claims' measurements against numbers worked out by hand, and verdicts that can change."""

import pytest

import splitlab as sl
from splitlab.contracts.invoice import claims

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
}


def test_on_mainnet():
    measured = sl.claims("invoice").frame.set_index("name")
    assert measured["verdict"].to_dict() == {name: row[0] for name, row in EXPECTED.items()}
    for name, (_, *phrases) in EXPECTED.items():
        for phrase in phrases:
            assert phrase in measured.loc[name, "measured"]


@pytest.mark.parametrize(
    ("experiment", "settings", "verdict"),
    [
        (claims.archival_age, {"min_persistent_ttl": 100_000}, "holds"),
    ],
)
def test_verdicts_follow_the_network(experiment, settings, verdict):
    assert experiment(sl.load_network(**settings)).verdict == verdict
