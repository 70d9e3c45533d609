"""A table that is added again, or another like it, never erases or doubles a biopsy."""

import pytest

from tests.study.clinic import DATED, HEADINGS, ROWS, WITH_IDS
from trusviewer.domain.statements import Topic

WITH_PSA = f"{HEADINGS},psa"
THREE_CORES = ("007,LBL,4+5,6", "007,RAM,Benign,6", "007,LAM,Benign,6")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2024/export/cores.csv", "2025/export/cores.csv"),
        ("2024.csv", "2025.csv"),
        ("cores_2024-03.csv", "cores_2024-11.csv"),
        ("March/cores.csv", "june/cores.csv"),
    ],
)
@pytest.mark.parametrize("first_is_deleted", [False, True])
def test_a_later_periods_table_is_another_biopsy(clinic, first, second, first_is_deleted):
    clinic.add(old := clinic.table(first, "007,LBL,4+5"))
    if first_is_deleted:
        old.unlink()
    clinic.add(clinic.table(second, "007,LBL,Benign"))
    assert clinic.grades() == [("007", "4+5"), ("007", "Benign")]


def test_a_second_table_beside_the_same_images_keeps_the_first_biopsy(clinic):
    images = clinic.volume("images/007.nii.gz").parent
    clinic.add(clinic.table("2024.csv", "007,LBL,4+5"), images)
    clinic.add(clinic.table("2025.csv", "007,LBL,Benign"), images)
    assert clinic.grades() == [("007", "4+5"), ("007", "Benign")]
    assert clinic.images() == {"images/007.nii.gz": ("007", "4+5")}


def test_a_record_number_and_another_date_need_no_question(clinic):
    clinic.add(clinic.table("a/t.csv", "4417290,LBL,3+4,2024-01-02", headings=DATED))
    clinic.add(clinic.table("b/u.csv", "4417290,LBL,Benign,2025-01-02", headings=DATED))
    assert clinic.grades() == [("4417290", "3+4"), ("4417290", "Benign")]


@pytest.mark.parametrize(
    ("answer", "grades"),
    [("new", ["3+4", "4+5"]), ("correction", ["4+5"]), ("007=skip", ["3+4"])],
)
def test_another_tables_undated_rows_are_new_or_a_correction_as_the_user_says(
    clinic, answer, grades
):
    clinic.add(clinic.table("first.csv", "007,LBL,3+4"))
    second = clinic.table("second.csv", "007,LBL,4+5")
    assert "--biopsy" in clinic.refused(second)
    clinic.add(second, "--biopsy", answer)
    clinic.add(clinic.folder)  # It is not asked again, and the older table undoes nothing.
    assert clinic.grades() == [("007", grade) for grade in grades]


def test_next_months_export_under_the_same_name_takes_nobodys_entries(clinic):
    clinic.add(clinic.table("cores.csv", "007,LBL,Benign"))
    clinic.say("007", 0, Topic.NOTE, "007's")
    table = clinic.table("cores.csv", "009,LBL,Benign")
    assert "--biopsy" in clinic.refused(table)
    clinic.add(table, "--biopsy", "new")
    assert [(each["patient"], each["case_note"]) for each in clinic.report()] == [
        ("007", "007's"),
        ("009", None),
    ]


def test_one_folder_may_hold_a_table_twice(clinic):
    for name in ("cores.csv", "cores copy.csv"):
        clinic.table(name, "007,LBL,Benign")
    clinic.volume("007.nii.gz")
    for _ in range(2):
        clinic.add(clinic.folder)
    assert (clinic.grades(), clinic.images()) == (
        [("007", "Benign")],
        {"007.nii.gz": ("007", "Benign")},
    )


@pytest.mark.parametrize(
    ("headings", "old", "new"),
    [
        (WITH_IDS, ["007,S24-1,LBL,3+4"], ["007,S25-8,LBL,Benign"]),
        (f"{HEADINGS},psa", ["007,LBL,3+4,5"], ["007,LBL,Benign,9"]),
        (
            HEADINGS,
            ["007,LBL,3+4", "007,RAM,3+4"],
            ["007,LBL,3+4", "007,RAM,3+4", "007,LBL,Benign", "007,RAM,Benign"],
        ),
    ],
)
def test_a_repeat_biopsy_in_an_undated_table_of_the_same_name_is_a_question(
    clinic, headings, old, new
):
    clinic.add(clinic.table("t.csv", *old, headings=headings))
    table = clinic.table("t.csv", *new, headings=headings)
    assert "--biopsy 007=" in clinic.refused(table)
    for options in (["--biopsy", "new"], []):
        clinic.add(table, *options)
    assert clinic.grades() == [("007", *["3+4"] * len(old)), ("007", *["Benign"] * len(old))]


@pytest.mark.parametrize(
    "again",
    [
        "100001,S24-1,3+4,2024-01-06,St Mary",
        "100010,S24-1,3+4,2024-01-05,St Mary",
        "100001,S24-1,3+4,unknown,St. Mary",
    ],
)
def test_a_later_export_never_doubles_a_cancer(clinic, again):
    headings = "patient_id,core_id,grade,date,centre"
    clinic.add(
        clinic.table("2024-02.csv", "100001,S24-1,3+4,2024-01-05,St Mary", headings=headings)
    )
    clinic.run("add", clinic.table("2024-03.csv", again, headings=headings))
    assert [(b["patient"], b["date"]) for b in clinic.report()] == [
        ("St Mary-100001", "2024-01-05")
    ]


def test_the_next_days_final_table_completes_a_biopsy_with_the_same_specimens(clinic):
    for day, grade in ((1, ""), (2, "4+5")):
        clinic.add(
            clinic.table(f"r_2024-03-0{day}.csv", f"007,S24-1,LBL,{grade}", headings=WITH_IDS)
        )
    assert clinic.grades() == [("007", "4+5")]


def test_a_withdrawn_biopsy_that_returns_in_another_file_has_its_entries(clinic):
    clinic.add(clinic.table("t.csv", *ROWS))
    clinic.say("007", 1, Topic.NOTE, "mine")
    clinic.add(clinic.table("t.csv", *ROWS[2:]), "--missing", "withdraw")
    clinic.add(clinic.table("u.csv", *ROWS[:2]))
    assert clinic.report()[0]["core_table"][0]["note"] == "mine"


@pytest.mark.parametrize(
    ("other_patients", "edited"),
    [
        ((), ("007,LBL,4+4,6", *THREE_CORES[1:])),
        (("008,LBL,Benign,3",), ("007,LBL,4+4,6", "007,RAM,3+3,6", "007,LAM,3+3,6")),
    ],
)
def test_an_edit_in_a_dated_export_is_not_taken_for_another_biopsy(clinic, other_patients, edited):
    clinic.add(clinic.table("2024-03-01.csv", *THREE_CORES, *other_patients, headings=WITH_PSA))
    again = clinic.table("2024-03-08.csv", *edited, *other_patients, headings=WITH_PSA)
    assert "new, or a correction" in clinic.refused(again)
    clinic.add(again, "--biopsy", "correction")
    assert [each[1] for each in clinic.grades() if each[0] == "007"] == ["4+4"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("A/data/cores.csv", "B/data/cores.csv"),
        ("2024.csv", "2025.csv"),
        ("site1.csv", "site2.csv"),
    ],
)
def test_one_small_cancer_that_two_tables_share_may_be_chance(clinic, first, second):
    headings = f"{HEADINGS},involvement_percent"
    clinic.add(clinic.table(first, "1,LBL,3+3,10", headings=headings))
    assert "new, or a" in clinic.refused(clinic.table(second, "1,LBL,3+3,10", headings=headings))


@pytest.mark.parametrize(("edited", "other"), [("a", "copy"), ("copy", "a")])
def test_a_table_and_its_copy_each_correct_what_the_other_left_alone(clinic, edited, other):
    def add(folder, grade, run=clinic.add):
        rows = f"007,LBL,{grade}", "007,RAM,Benign", "008,LBL,3+3"
        return run(clinic.table(f"{folder}/t.csv", *rows), clinic.volume(f"{folder}/007.nrrd", 1))

    assert "added: 2" in add("a", "4+5").out
    repeated = add("copy", "4+5").out
    assert ("No change." in repeated, "added: 0" in repeated) == (True, True)
    add(edited, "4+4")
    add(other, "4+5")
    assert clinic.grades() == [("007", "4+4", "Benign"), ("008", "3+3")]
    assert "new, or a correction?" in add(other, "3+4", clinic.refused)
