import pytest

from trusviewer.domain.core import Core, parse_site
from trusviewer.domain.errors import TrusError
from trusviewer.domain.pathology import Grade


@pytest.mark.parametrize(
    ("text", "category", "significant"),
    [
        ("Benign", "benign", False),
        (" BENIGN ", "benign", False),
        ("3+3", "1", False),
        ("GS6", "1", False),
        ("3+4", "2", True),
        ("3 + 4 = 7", "2", True),
        ("Gleason 7 (4+3)", "3", True),
        ("gs7", "ungraded", True),
        ("7", "ungraded", True),
        ("GG2", "2", True),
        ("Grade group 3", "3", True),
        ("3+5", "4", True),
        ("GS10", "5", True),
        ("Cancer", "ungraded", None),
    ],
)
def test_spellings(text, category, significant):
    grade = Grade.parse(text)
    assert (grade.category, grade.significant) == (category, significant)


@pytest.mark.parametrize("text", ["3+4=8", "2+2", "GG6", "2", "ASAP", "negative", "GS11"])
def test_unknown_text_is_never_guessed(text):
    with pytest.raises(TrusError, match="not a grade"):
        Grade.parse(text)


@pytest.mark.parametrize("text", ["04-Mar", "3/4/2024", "2024-03-04 00:00:00", "45355", "Mar-04"])
def test_a_date_is_named_as_one(text):
    with pytest.raises(TrusError, match="date"):
        Grade.parse(text)


def test_two_statements_join_or_disagree():
    assert Grade.parse("GS7").refined_by(Grade.parse("4+3")).group == 3
    with pytest.raises(TrusError, match="disagree"):
        Grade.parse("GS8").refined_by(Grade.parse("3+4"))


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("LEFT LATERAL BASE", "LBL"),
        ("Rt mid", "Right mid"),
        ("Right mid med", "RMM"),
        ("ram", "RAM"),
        ("TARGET OR PRIOR POSITIVE", "Target"),
        ("left anterior apex", "left anterior apex"),
    ],
)
def test_sites(text, site):
    assert parse_site(text) == site


def test_one_id_in_two_centres_is_two_patients():
    assert Core("a", "7", "UVA").patient != Core("b", "7", "JH").patient
