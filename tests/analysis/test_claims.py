import json

import pytest

import splitlab as sl
from splitlab.views.json_output import as_json


def test_the_headline_counts_the_verdicts_that_the_data_lists():
    claims = sl.claims("group")
    assert claims.headline.endswith("holds 2, partly 0, fails 5.")
    verdicts = [row["verdict"] for row in json.loads(as_json(claims))["claims"]]
    assert (verdicts.count("holds"), len(verdicts)) == (2, 7)


def test_networks_side_by_side():
    picture = sl.claims("Group").beside(sl.claims("group", min_temporary_ttl=1))
    assert "group, temporary lifetime: fails / holds" in picture.summary


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sl.claims("streams"), "did you mean 'stream'"),
        (lambda: sl.claims(["group"]), "unknown contract"),
        (lambda: sl.claims("group", network=7), "7"),
        (lambda: sl.claims("group", members=3), "members"),
        (lambda: sl.claims("group").beside("testnet"), "takes other claims"),
    ],
)
def test_a_bad_argument_gets_one_message(ask, message):
    with pytest.raises(sl.InputError, match=message):
        ask()


@pytest.mark.parametrize("contract", ["group", "invoice", "stream"])
def test_no_verdict_is_given_where_the_contract_cannot_run(contract):
    with pytest.raises(sl.InputError, match="fails"):
        sl.claims(contract, contract_data_entry_size_bytes=500)
