"""Whose a table's biopsy is: ids that are corrected, or that two hospitals share."""

import pytest

from tests.study.clinic import DATED, HEADINGS, ROWS
from trusviewer.domain.statements import Topic

WITH_PSA = f"{HEADINGS},psa"
THREE_CORES = ("007,LBL,4+5,6", "007,RAM,Benign,6", "007,LAM,Benign,6")


@pytest.mark.parametrize("grade", ["3+4", "Benign"])
@pytest.mark.parametrize("date", ["", "2025-05-06"])
def test_two_hospitals_patients_with_one_id_are_a_question(clinic, grade, date):
    first = clinic.table(
        "north/data/cores.csv", f"1,LBL,3+4,{date and '2024-01-02'}", headings=DATED
    )
    second = clinic.table("south/data/cores.csv", f"1,LBL,{grade},{date}", headings=DATED)
    clinic.add(first)
    clinic.say("1", 1, Topic.GRADE, "4+4")
    clinic.say("1", 0, Topic.NOTE, "north's")
    why = clinic.refused(second)
    assert ("--biopsy 1=" in why, "--centre" in why) == (True, True)
    clinic.add(second, "--centre", "South")
    for table in (first, second):
        assert "No change" in clinic.add(table).out
    assert clinic.grades() == [("1", "4+4"), ("South-1", grade)]
    assert [each["case_note"] for each in clinic.report()] == ["north's", None]


def test_a_row_that_moves_to_another_patient_leaves_the_first(clinic):
    for patient in ("007", "008"):
        clinic.volume(f"data/{patient}.nii.gz")
    clinic.add(clinic.table("data/cores.csv", *ROWS).parent)
    printed = clinic.add(clinic.table("data/cores.csv", "008,LBM,4+5", *ROWS[1:])).out
    assert "Patient 007: biopsy 1, core withdrawn (LBL, 4+5)" in printed
    assert clinic.grades() == [("007", "Benign"), ("008", "4+5", "Benign", "Benign")]
    assert clinic.images()["data/007.nii.gz"] == ("007", "Benign")


@pytest.mark.parametrize("slips", [1, 2])
def test_a_corrected_id_leaves_one_patient(clinic, slips):
    mistyped = [row.replace("007", "070") for row in ROWS[:slips]]
    clinic.add(clinic.table("cores.csv", *mistyped, *ROWS[slips:]))
    if slips == 2:
        clinic.say("070", 1, Topic.NOTE, "mine")
    clinic.volume("007.nii.gz")
    clinic.add(clinic.folder / "007.nii.gz")
    clinic.add(clinic.table("cores.csv", *ROWS))
    assert sorted(clinic.grades()) == [("007", "4+5", "Benign"), ("008", "Benign", "Benign")]
    assert clinic.images() == {"007.nii.gz": ("007", "4+5 Benign")}
    notes = [core["note"] for each in clinic.report() for core in each["core_table"]]
    assert notes.count("mine") == (slips == 2)


def test_ids_that_differ_only_by_letter_case_are_refused_by_name(clinic):
    clinic.volume("AB1.nii.gz")
    table = clinic.table("t.csv", "ab1,LBL,4+5", "AB1,LBL,Benign")
    assert "ab1 and AB1" in clinic.refused(table.parent)
    clinic.add(table.parent, "--skip", table)
    assert clinic.images() == {"AB1.nii.gz": ("", "")}


def test_a_centre_is_for_the_new_table_and_for_later_ones_beside_it(clinic):
    clinic.add(clinic.table("all/mary/a.csv", "1,LBL,3+4"))
    clinic.table("all/royal/2024.csv", "1,LBL,Benign")
    clinic.add(clinic.folder / "all", "--centre", "Royal")
    clinic.add(clinic.table("all/royal/2025.csv", "1,LBL,3+3"))
    assert clinic.grades() == [("1", "3+4"), ("Royal-1", "Benign"), ("Royal-1", "3+3")]
    others = [clinic.table(f"{name}/t.csv", "5,LBL,Benign") for name in "xy"]
    assert "one folder at a time" in clinic.refused(*others, "--centre", "X")


def test_two_hospitals_tables_in_one_folder_do_not_share_their_short_ids(clinic):
    clinic.add(clinic.table("hospitalA.csv", "1,LBL,4+5,2024-01-20", headings=DATED))
    second = clinic.table("hospitalB.csv", "1,LBL,Benign,2024-02-20", headings=DATED)
    assert "--centre" in clinic.refused(second)


def test_a_deleted_table_is_not_another_hospitals_with_one_benign_namesake(clinic):
    clinic.add(first := clinic.table("A/cores.csv", "1,LBL,Benign", "2,LBL,4+5"))
    first.unlink()
    assert "--centre" in clinic.refused(clinic.table("B/cores.csv", "1,LBL,Benign", "3,LBL,3+3"))


def test_an_id_that_is_corrected_along_with_a_grade_can_be_called_a_correction(clinic):
    clinic.add(clinic.table("t.csv", *(f"070{row[3:]}" for row in THREE_CORES), headings=WITH_PSA))
    table = clinic.table("t.csv", "007,LBL,4+4,6", *THREE_CORES[1:], headings=WITH_PSA)
    assert "used to list" in clinic.refused(table)
    clinic.add(table, "--biopsy", "correction")
    assert clinic.grades() == [("007", "4+4", "Benign", "Benign")]
