"""A table that is added, edited or added again never erases, doubles or misfiles a biopsy."""

import json
import shutil

import openpyxl
import pytest

from tests.study.clinic import HEADINGS
from trusviewer.domain.statements import Topic

DATED, WITH_IDS = f"{HEADINGS},biopsy_date", "patient_id,core_id,site,grade"
ROWS = ("007,LBL,4+5", "007,RAM,Benign", "008,LBL,Benign", "008,RAM,Benign")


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


@pytest.mark.parametrize("final", ["cores.csv", "final.csv"])
def test_a_final_table_outranks_a_readers_entry_and_shows_the_conflict(clinic, final):
    clinic.add(clinic.table("cores.csv", "007,LBL,", "007,RAM,Benign"))
    clinic.say("007", 1, Topic.GRADE, "3+3")
    clinic.sign("007")
    assert [(each["status"], each["highest_group"]) for each in clinic.report()] == [("signed", 1)]
    printed = clinic.add(clinic.table(final, "007,LBL,4+5", "007,RAM,Benign")).out
    assert "grade from pending to 4+5. A reader had entered 3+3" in printed
    (biopsy,) = clinic.report()
    assert (biopsy["status"], biopsy["highest_group"]) == ("changed since signed", 5)
    assert "a reader entered the grade 3+3, but the table now says 4+5" in biopsy["conflicts"]
    clinic.say("007", 1, Topic.GRADE, "3+3")
    assert [(each["conflicts"], each["highest_group"]) for each in clinic.report()] == [(None, 1)]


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


@pytest.mark.parametrize("edit", ["date", "centre", "respell", "folder", "copy", "case", "zeros"])
def test_the_same_biopsy_keeps_its_entries_and_its_signature(clinic, edit):
    patient = "ab7" if edit == "case" else "007"

    def table(extra="", cell="", patient=patient):
        rows = (f"{row.replace('007', patient)}{cell}" for row in ROWS)
        return clinic.table("data/cores.csv", *rows, headings=HEADINGS + extra)

    clinic.volume(f"data/{patient}.nii.gz")
    clinic.add((table(",date", ",01/03/2024") if edit == "respell" else table()).parent)
    clinic.say(patient, 2, Topic.NOTE, "mine")
    clinic.sign(patient)
    data = clinic.folder / "data"
    clinic.add(
        {
            "date": lambda: table(",biopsy_date", ",2024-03-01"),
            "centre": lambda: table(",centre", ",North"),
            "respell": lambda: table(",date", ",1 March 2024"),
            "folder": lambda: data.rename(clinic.folder / "renamed"),
            "copy": lambda: shutil.copytree(data, clinic.folder / "backup"),
            "case": lambda: table(patient="AB7"),
            "zeros": lambda: table(patient="7"),
        }[edit]()
    )
    first, _ = clinic.report()
    assert (first["status"], first["core_table"][1]["note"]) == ("signed", "mine")
    assert list(clinic.images().values()) == [(first["patient"], "4+5 Benign")]


def test_a_changed_date_or_patient_is_a_change_since_signing(clinic):
    headings = f"{DATED},psa"
    for row, status in (
        ("007,LBL,4+5,2024-03-02,6", "changed since signed"),
        ("070,LBL,4+5,2024-03-01,6", "changed since signed"),
    ):
        clinic.path.unlink(missing_ok=True)
        clinic.add(clinic.table("t.csv", "007,LBL,4+5,2024-03-01,6", headings=headings))
        clinic.sign("007")
        clinic.add(clinic.table("t.csv", row, headings=headings))
        assert [each["status"] for each in clinic.report()] == [status]


def test_an_entry_never_moves_to_another_core_by_guess(clinic):
    others = ("007,LBL,Benign", "007,RAM,Benign")
    clinic.add(clinic.table("t.csv", "007,Target,3+3", "007,Target,3+4", *others))
    clinic.say("007", 1, Topic.GRADE, "5+5")
    table = clinic.table("t.csv", "007,Target,4+4", *others)
    assert "--core 007/1/1=" in clinic.refused(table)
    assert "entries are set aside" in clinic.add(table, "--core", "none").out
    assert clinic.grades() == [("007", "4+4", "Benign", "Benign")]
    assert clinic.run("undo").status == 0
    clinic.add(table, "--core", "007/1/1=1")
    assert clinic.report()[0]["core_table"][0]["table_pathology"] == "4+4"
    assert "entered the grade 5+5" in clinic.report()[0]["conflicts"]


def test_a_withdrawn_row_that_returns_has_its_entries_again(clinic):
    rows = ("007,Target,3+3", "007,Target,3+4", "007,LBL,Benign")
    clinic.add(clinic.table("t.csv", *rows))
    clinic.say("007", 1, Topic.NOTE, "first")
    clinic.say("007", 2, Topic.NOTE, "second")
    for now, notes in ((rows[1:], ["second", None]), (rows, ["first", "second", None])):
        clinic.add(clinic.table("t.csv", *now))
        assert [core["note"] for core in clinic.report()[0]["core_table"]] == notes


def test_rows_that_are_numbered_afresh_do_not_hand_on_their_entries(clinic):
    sites = ("LBL,Benign", "Target,3+3", "Target,3+4", "RAM,Benign")

    def table(sites):
        return clinic.table(
            "t.csv", *(f"007,{n},{site}" for n, site in enumerate(sites, 1)), headings=WITH_IDS
        )

    clinic.add(table(sites))
    clinic.say("007", 2, Topic.NOTE, "the 3+3")
    assert "--core 007/1/2=" in clinic.refused(table(sites[1:]))
    clinic.add(table(sites[1:]), "--core", "007/1/2=1")
    assert [(c["pathology"], c["note"]) for c in clinic.report()[0]["core_table"]][:2] == [
        ("3+3", "the 3+3"),
        ("3+4", None),
    ]


@pytest.mark.parametrize("lost", [(0, 1), (0, 1, 2)])
@pytest.mark.parametrize("answer", ["keep", "withdraw"])
def test_losing_a_biopsy_or_most_of_one_is_asked_about(clinic, lost, answer):
    rows = ("007,LBL,4+5", "007,RAM,Benign", "007,RAL,Benign", "008,LBL,3+3")
    clinic.add(clinic.table("t.csv", *rows))
    table = clinic.table("t.csv", *(row for n, row in enumerate(rows) if n not in lost))
    assert "--missing 007/1=" in clinic.refused(table)
    clinic.add(table, "--missing", answer)
    clinic.add(table)
    cores = sum(each["cores"] for each in clinic.report())
    assert cores == (4 if answer == "keep" else 4 - len(lost))


def test_ids_that_differ_only_by_letter_case_are_refused_by_name(clinic):
    clinic.volume("AB1.nii.gz")
    table = clinic.table("t.csv", "ab1,LBL,4+5", "AB1,LBL,Benign")
    assert "ab1 and AB1" in clinic.refused(table.parent)
    clinic.add(table.parent, "--skip", table)
    assert clinic.images() == {"AB1.nii.gz": ("", "")}


def test_two_biopsies_under_the_heading_date(clinic):
    rows = ("007,LBL,4+5,2024-03-01", "007,LBL,Benign,2025-03-01")
    for name in ("007_01.03.2025.nii.gz", "007_20240301.nii.gz"):
        clinic.volume(name)
    clinic.add(clinic.table("t.csv", *rows, headings=f"{HEADINGS},Date").parent)
    assert clinic.grades() == [("007", "4+5"), ("007", "Benign")]
    assert [each["date"] for each in clinic.report()] == ["2024-03-01", "2025-03-01"]
    assert list(clinic.images().values()) == [("007", "Benign"), ("007", "4+5")]


def test_a_dry_run_shows_the_plan_and_writes_nothing(clinic):
    clinic.volume("007.nii.gz")
    table = clinic.table("t.csv", "007,LBL,4+5,red", headings="MRN,site,Gleason,Ink")
    text = clinic.add(clinic.folder, "--dry-run").out
    for words in (
        "MRN as patient_id",
        "ignored Ink",
        "007.nii.gz: patient 007, biopsy 1; it is named after",
    ):
        assert words in text
    plan = clinic.add(clinic.folder, "--dry-run", "--json").json
    assert [change["action"] for change in plan["changes"]] == ["add", "add", "join"]
    assert (plan["problems"], plan["tables"][0]["path"], clinic.path.exists()) == (
        [],
        str(table),
        False,
    )


def test_a_refusal_as_json_has_problems_and_no_changes(clinic):
    clinic.add(clinic.table("a.csv", "007,LBL,3+4"))
    done = clinic.run("add", clinic.table("b.csv", "007,LBL,4+5", "009,LBL,3+3"), "--json")
    result = json.loads(done.out)
    assert (done.status, result["changes"], len(result["problems"]), result["patients"]) == (
        1,
        [],
        1,
        1,
    )


def test_choices_for_a_table_are_asked_for_and_remembered(clinic):
    book = openpyxl.Workbook()
    for name, patient in (("Old", "007"), ("New", "008")):
        sheet = book.create_sheet(name)
        for row in (("patient_id", "grade", "involvement", "Level"), (patient, "3+4", 0.8, 6.5)):
            sheet.append(row)
    book.save(path := clinic.folder / "t.xlsx")
    assert "--sheet" in clinic.refused(path)
    assert "--involvement" in clinic.refused(path, "--sheet", "New")
    options = ("--involvement", "fraction", "--column", "Level=psa")
    assert "no table has that heading" in clinic.refused(
        path, "--sheet", "New", *options[:3], "Lvl=psa"
    )
    for name in ("New", "Old"):
        clinic.add(path, "--sheet", name, *options)
    assert "No change" in clinic.add(path).out
    assert [
        (b["patient"], b["psa_ng_ml"], b["core_table"][0]["involvement_percent"])
        for b in clinic.report()
    ] == [
        ("008", 6.5, 80),
        ("007", 6.5, 80),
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


def test_a_centre_is_for_the_new_table_and_for_later_ones_beside_it(clinic):
    clinic.add(clinic.table("all/mary/a.csv", "1,LBL,3+4"))
    clinic.table("all/royal/2024.csv", "1,LBL,Benign")
    clinic.add(clinic.folder / "all", "--centre", "Royal")
    clinic.add(clinic.table("all/royal/2025.csv", "1,LBL,3+3"))
    assert clinic.grades() == [("1", "3+4"), ("Royal-1", "Benign"), ("Royal-1", "3+3")]
    others = [clinic.table(f"{name}/t.csv", "5,LBL,Benign") for name in "xy"]
    assert "one folder at a time" in clinic.refused(*others, "--centre", "X")


def test_specimens_follow_their_numbers_when_two_ids_are_swapped(clinic):
    def table(first, second):
        rows = f"{first},S24-1,LBL,3+4", f"{second},S24-2,LBL,Benign"
        return clinic.table("t.csv", *rows, headings=WITH_IDS)

    clinic.add(table("007", "008"))
    clinic.say("007", 1, Topic.NOTE, "on S24-1")
    clinic.add(table("008", "007"))
    noted = {
        b["patient"]: (c["core_id"], c["note"]) for b in clinic.report() for c in b["core_table"]
    }
    assert noted == {"008": ("S24-1", "on S24-1"), "007": ("S24-2", None)}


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


def test_pending_targets_are_matched_by_position_only_in_an_unsorted_table(clinic):
    clinic.add(clinic.table("t.csv", "007,LBL,", "007,Target,", "007,Target,", "008,LBL,"))
    clinic.say("007", 2, Topic.PRI_MUS, 5)
    why = clinic.refused(
        clinic.table("t.csv", "007,LBL,3+3", "007,Target,3+4", "008,LBL,4+3", "007,Target,4+5")
    )
    assert ("--core 007/1/2=" in why, "--missing" in why) == (True, False)
    clinic.add(
        clinic.table("t.csv", "007,LBL,3+3", "007,Target,4+5", "007,Target,3+4", "008,LBL,4+3")
    )
    assert [(c["pathology"], c["pri_mus"]) for c in clinic.report()[0]["core_table"]][1] == (
        "4+5",
        5,
    )


def test_a_table_that_has_lost_its_grades_is_a_question(clinic):
    clinic.add(clinic.table("t.csv", *ROWS))
    table = clinic.table(
        "t.csv", *(f"{row}," for row in ROWS), headings="patient_id,site,Final,diagnosis"
    )
    assert "the grades of 2 cores" in clinic.refused(table)


def test_a_sheet_is_chosen_in_the_workbook_that_has_it_and_others_are_named(clinic):
    for name, sheets in (("a", {"Draft": "001", "Final": "002"}), ("b", {"Cores": "003"})):
        book = openpyxl.Workbook()
        for title, patient in sheets.items():
            sheet = book.create_sheet(title)
            sheet.append(("patient_id", "grade"))
            sheet.append((patient, "3+4"))
        book.save(clinic.folder / f"{name}.xlsx")
    assert "not read: the sheet Draft" in clinic.add(clinic.folder, "--sheet", "Final").err
    assert clinic.grades() == [("002", "3+4"), ("003", "3+4")]


def test_a_withdrawn_biopsy_that_returns_in_another_file_has_its_entries(clinic):
    clinic.add(clinic.table("t.csv", *ROWS))
    clinic.say("007", 1, Topic.NOTE, "mine")
    clinic.add(clinic.table("t.csv", *ROWS[2:]), "--missing", "withdraw")
    clinic.add(clinic.table("u.csv", *ROWS[:2]))
    assert clinic.report()[0]["core_table"][0]["note"] == "mine"


WITH_PSA = f"{HEADINGS},psa"
THREE_CORES = ("007,LBL,4+5,6", "007,RAM,Benign,6", "007,LAM,Benign,6")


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


def test_two_hospitals_tables_in_one_folder_do_not_share_their_short_ids(clinic):
    clinic.add(clinic.table("hospitalA.csv", "1,LBL,4+5,2024-01-20", headings=DATED))
    second = clinic.table("hospitalB.csv", "1,LBL,Benign,2024-02-20", headings=DATED)
    assert "--centre" in clinic.refused(second)


def test_a_deleted_table_is_not_another_hospitals_with_one_benign_namesake(clinic):
    clinic.add(first := clinic.table("A/cores.csv", "1,LBL,Benign", "2,LBL,4+5"))
    first.unlink()
    assert "--centre" in clinic.refused(clinic.table("B/cores.csv", "1,LBL,Benign", "3,LBL,3+3"))


@pytest.mark.parametrize(
    ("first", "second"), [("6,2024-01-20", "6,2025-02-20"), ("5,one", "9,two")]
)
def test_an_unknown_column_that_parts_two_biopsies_is_asked_about(clinic, first, second):
    rows = [f"007,{site},Benign,{rest}" for rest in (first, second) for site in ("LBL", "RAM")]
    table = clinic.table("t.csv", *rows, headings=f"{WITH_PSA},Performed")
    assert "Performed=biopsy_id" in clinic.refused(table)
    clinic.add(table, "--column", "Performed=biopsy_id")
    assert len(clinic.grades()) == 2


def test_an_id_that_is_corrected_along_with_a_grade_can_be_called_a_correction(clinic):
    clinic.add(clinic.table("t.csv", *(f"070{row[3:]}" for row in THREE_CORES), headings=WITH_PSA))
    table = clinic.table("t.csv", "007,LBL,4+4,6", *THREE_CORES[1:], headings=WITH_PSA)
    assert "used to list" in clinic.refused(table)
    clinic.add(table, "--biopsy", "correction")
    assert clinic.grades() == [("007", "4+4", "Benign", "Benign")]


def test_two_psa_values_in_one_biopsy_are_pointed_out(clinic):
    table = clinic.table("t.csv", "007,LBL,4+5,6", "007,RAM,Benign,8", headings=WITH_PSA)
    assert "a PSA of 6 and 8" in clinic.add(table).err
