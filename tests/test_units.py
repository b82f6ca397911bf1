import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitlab import units


@given(st.integers(0, 10**18 - 1))
def test_a_whole_number_is_read_however_it_is_grouped(number):
    assert {units.parse_number(f"{number:{grouping}}") for grouping in ("", ",", "_")} == {number}


@pytest.mark.parametrize("text", ["1,5", "0,500", "1.234,5", "12,34,567", "nan", "1e999", "", "."])
def test_what_could_be_misread_is_no_number(text):
    assert units.parse_number(text) is None


@pytest.mark.parametrize("text", ["30d", "30 Days", "720h", "518,400 ledgers", "2.592e6 s"])
def test_thirty_days(text):
    assert units.Duration.parse(text).to("ledger") == 518_400


@pytest.mark.parametrize("text", ["30m", "1 month", "days", "-1 day", "5 ms"])
def test_what_could_be_misread_is_no_duration(text):
    assert units.Duration.parse(text) is None


def test_lengths_of_time():
    written = [units.days(days) for days in (0, 1 / 24, 0.25, 1, 1.5, 1_200)]
    assert written == ["0 days", "1 hour", "6 hours", "1 day", "1.5 days", "1,200 days"]


def test_a_tables_xlm_has_four_significant_digits():
    written = [units.xlm_amount(n) for n in (0, 1, 267_912, 12_345_678, 123_456_789_012)]
    assert written == ["0", "0.0000001", "0.02679", "1.235", "12,346"]
