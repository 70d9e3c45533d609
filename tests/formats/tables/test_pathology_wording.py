"""Wording that is certain is read, and a column called Score is never guessed to be the grade."""

import pytest

from tests import biopsies
from trusviewer.domain.errors import TrusError
from trusviewer.formats.tables.core_table import read_cores
from trusviewer.formats.tables.table_choices import TableChoices, TableQuestion


def grade(folder, row, headings="MRN,Gleason", **columns):
    path = biopsies.table(folder / "t.csv", [row], headings)
    return str(read_cores(path, TableChoices(columns=columns)).cores[0].grade)


@pytest.mark.parametrize(
    ("read", "written"),
    [
        ("3+4", ["7a", "Gleason 7A", "3+4=7a", "7a (3+4)", "3+4 (7a)", "7a (ISUP 2)"]),
        ("3+4", ["Adenocarcinoma, Gleason 3+4"]),
        ("4+3", ["7b", "GS 7b"]),
        ("Benign", ["negative for adenocarcinoma", "No carcinoma identified.", "No cancer, HGPIN"]),
        ("Cancer, ungraded", ["Adenocarcinoma"]),
    ],
)
def test_certain_wording_is_read(tmp_path, read, written):
    assert {grade(tmp_path, f'1,"{text}"') for text in written} == {read}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("4+3=7a", r"4\+3 is not 7a"),
        ("3+4 (tertiary 5)", "third pattern"),
        ("3+4=7 with tertiary pattern 5", "third pattern"),
        ("4+3=7, tertiary 5 (GG3)", "third pattern"),
        ("4+3=8", r"4\+3 is not 8"),
        ("7a (GG3)", "disagree"),
        ("Adenocarcinoma 0+0", "disagree"),
        ("3", "one pattern or a grade group"),
        *((text, "not a grade") for text in ("7c", "8a", "tertiary 5", "3+4+5", "3+3?")),
        *((text, "not a grade") for text in ("No cancer, ASAP", "suspicious for adenocarcinoma")),
    ],
)
def test_the_rest_is_refused_with_its_cause(tmp_path, written, cause):
    with pytest.raises(TrusError, match=cause):
        grade(tmp_path, f'1,"{written}"')


def test_a_score_beside_a_diagnosis_is_ignored_or_asked_about(tmp_path):
    headings = "MRN,Site,Score,Histology"
    assert {grade(tmp_path, f"1,LBL,{n},Benign", headings) for n in ("4", "4.0")} == {"Benign"}
    with pytest.raises(TableQuestion, match="'Score' may be the grade"):
        grade(tmp_path, row := "1,LBL,8,Adenocarcinoma", headings)
    assert grade(tmp_path, row, headings, Score="grade") == "GG4"
    assert grade(tmp_path, row, headings, Score="") == "Cancer, ungraded"
