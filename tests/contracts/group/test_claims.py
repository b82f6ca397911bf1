"""The claims' measurements against numbers worked out by hand, and verdicts that can change."""

import pytest

import splitlab as sl
from splitlab.contracts.group import claims

EXPECTED = {
    "size formula": ("fails", "296N + 60NC + 164C + 342"),
    "contributions dominate": ("holds", "400 records of 388 B"),
    "minimal entries": ("holds", "101 entries of 16,824 B"),
    "ttl for ten months": ("fails", "5,184,000 ledgers, above", "3,110,400"),
    "extending on access": ("fails", "Group.Status", "Contribution.Individual"),
    "temporary lifetime": ("fails", "17,280 ledgers"),
    "tier prices": ("fails", "0 / 0 / 0", "13,889 / 13,889 / 6,945"),
}


def test_on_mainnet():
    measured = sl.claims("group").frame.set_index("name")
    assert measured["verdict"].to_dict() == {name: row[0] for name, row in EXPECTED.items()}
    for name, (_, *phrases) in EXPECTED.items():
        for phrase in phrases:
            assert phrase in measured.loc[name, "measured"]


@pytest.mark.parametrize(
    ("experiment", "settings", "verdict"),
    [
        (claims.temporary_lifetime, {"min_temporary_ttl": 1}, "holds"),
        (claims.ttl_for_ten_months, {"ledger_target_close_time_milliseconds": 10_000}, "holds"),
        (claims.extending_on_access, {"ledger_target_close_time_milliseconds": 20_000}, "holds"),
    ],
)
def test_verdicts_follow_the_network(experiment, settings, verdict):
    assert experiment(sl.load_network(**settings)).verdict == verdict
