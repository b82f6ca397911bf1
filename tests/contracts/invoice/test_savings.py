"""The two variants side by side: the savings table and its charts."""

import pytest

import splitlab as sl
from splitlab.api import invoice


def test_the_savings_table_adds_up_entry_by_entry():
    table = invoice.savings()
    assert table.loc["all five", "bytes"].tolist()[:2] == [6_180, 400]
    assert table.loc["all five", "entries"].tolist()[:2] == [13, 8]
    # The instance, the hash, the audit log, the dirty mask and the time of the last write.
    sizes = [1_424 + 668, 56 + 52 + 40, 56 + 40 + 12 + 2 * 132 + 136, 56 + 44 + 12, 56 + 48 + 8]
    assert table.loc["update_metadata", ("entries", "incremental")] == len(sizes)
    assert table.loc["update_metadata", ("bytes", "incremental")] == sum(sizes)


def test_whole_entries_become_the_smaller_at_invoice_8():
    writes = invoice.writes(10)
    totals = writes.groupby(["variant", "invoice"]).bytes.sum()
    assert totals["incremental"][10] - totals["incremental"][9] == 5 * 668
    assert totals["whole-entry"][10] == totals["whole-entry"][9]
    assert (invoice.crossing(writes), invoice.crossing(writes.query("invoice < 8"))) == (8, None)
    assert invoice.crossover(10).summary.startswith("From invoice 8,")


@pytest.mark.parametrize("settings", [{"invoice": 96}, {"recipients": 300}])
def test_savings_refuses_an_invoice_that_cannot_be_measured(settings):
    with pytest.raises(sl.InputError, match="invoice"):
        invoice.savings(**settings)


def test_archiving_fills_the_instance_at_invoice_12():
    picture = invoice.instance_growth(invoices=13)
    assert "archive number 12 fails: entry size of Instance" in picture.summary
    incremental, whole, archiving = picture.figure["data"]
    assert (incremental["x"][-1], whole["x"][-1], archiving["x"][-1]) == (13, 13, 11)


def test_an_argument_is_applied_or_refused():
    assert invoice.savings("2").equals(invoice.savings(2))
    with pytest.raises(sl.InputError, match="variant cannot be set"):
        invoice.crossover(2, variant="whole-entry")
    with pytest.raises(sl.InputError, match="the frame that `writes` returns"):
        invoice.crossing(None)
