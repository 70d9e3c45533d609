from datetime import date

import pytest

from trusviewer.domain.dates import possible_dates, settled_dates


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-21", "20240321", "2024/3/21", "2024_03_21", "21032024", "03212024", "45372"),
        *("21/03/2024", "3/21/24", "21.3.24", "21-Mar-24", "21MAR2024", "March 21st, 2024"),
        *("Thursday, 21 March 2024", "2024-03-21 00:00:00", "2024-03-21T09:30:00+01:00"),
        *("3/21/2024 9:30 AM", "45372.4", " 2024-Mar-21 "),
    ],
)
def test_spellings_of_one_day(text):
    assert possible_dates(text) == {date(2024, 3, 21)}


@pytest.mark.parametrize("text", ["", "first", "2024", "7", "12345", "31/31/2024", "1.2.3", "3/4"])
def test_other_text_is_no_date(text):
    assert possible_dates(text) == set()


def test_day_and_month_are_settled_only_by_the_column():
    assert possible_dates("01/02/2024") == {date(2024, 2, 1), date(2024, 1, 2)}
    for others, settled in (
        ([], "01/02/2024"),
        (["2024-05-20", "03/03/2024"], "01/02/2024"),
        (["13/02/2024"], "2024-02-01"),
        (["02/13/2024"], "2024-01-02"),
        (["13/02/2024", "02/13/2024"], "01/02/2024"),
    ):
        assert settled_dates(["01/02/2024", *others])["01/02/2024"] == settled
