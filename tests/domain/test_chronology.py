import pytest

from trusviewer.domain.chronology import Chronology, Occasion, order_marks, upgrade_at
from trusviewer.domain.core import Core
from trusviewer.domain.pathology import Grade


def dated(*dates):
    return Chronology([Occasion(date) for date in dates])


def test_only_what_is_certain_orders_biopsies():
    for dates, order, complete in (
        (("2021-03-01", "2019-12-31", "2020-01-01"), [1, 2, 0], True),
        (("01/02/2024", "02/01/2024"), [0, 1], False),
        (("01/02/2024", "02/01/2023"), [1, 0], True),
        (("2021-03-01", "2021-03-01"), [0, 1], False),
        (("2021-03-01", "", "2019-01-01"), [1, 2, 0], False),
        (("", "unknown"), [0, 1], False),
    ):
        assert (dated(*dates).order, dated(*dates).is_complete) == (order, complete)
    by_age = Chronology([Occasion("", 66), Occasion("", 64)])
    assert (by_age.order, by_age.evidence) == ([1, 0], ["age"])


def test_a_readers_order_counts_only_within_itself_and_never_against_dates():
    first, second = order_marks(2)
    confirmed = Chronology([Occasion(confirmed=second), Occasion(confirmed=first)])
    assert (confirmed.order, confirmed.evidence) == ([1, 0], ["reader"])
    strangers = [Occasion(confirmed=first), Occasion(confirmed=order_marks(2)[1]), Occasion()]
    assert Chronology(strangers).evidence == []
    overruled = Chronology([Occasion("2020-01-01", None, second), Occasion("2021-01-01", 1, first)])
    assert (overruled.order, overruled.evidence) == ([0, 1], ["date"])


@pytest.mark.parametrize(
    ("biopsies", "last"),
    [
        (["3+3", "3+4"], "from group 1 to 2"),
        (["3+3", "Benign", "4+3 pending"], "from group 1 to 3 or higher"),
        (["3+3", "GS7"], "from group 1 to 2 or 3"),
        (["GS7", "4+4"], "from group 2 or 3 to 4"),
        (["GS7", "4+3"], None),
        (["3+4", "3+3", "3+4"], None),
        (["Benign", "3+4"], None),
        (["3+3 pending", "3+4"], None),
        (["Cancer", "3+4"], None),
    ],
)
def test_an_upgrade_is_above_all_that_was_found_or_may_have_been(biopsies, last):
    cores = [
        [Core("", "", grade=None if g == "pending" else Grade.parse(g)) for g in each.split()]
        for each in biopsies
    ]
    found = upgrade_at(len(cores) - 1, cores, lambda first, second: first < second)
    assert (found and str(found)) == last
    assert upgrade_at(len(cores) - 1, cores, lambda *_: False) is None


def test_an_undated_biopsy_that_may_have_found_it_first_is_no_upgrade():
    cores = [[Core("", "", grade=Grade.parse(grade))] for grade in ("3+3", "3+4", "3+4")]
    assert upgrade_at(1, cores, dated("2019-01-01", "2021-01-01", "").precedes) is None
    assert upgrade_at(1, cores, dated("2019-01-01", "2021-01-01", "2022-01-01").precedes)
