"""What `study add` asks, remembers and prints about a table."""

import json

import openpyxl
import pytest

from tests.study.clinic import HEADINGS

WITH_PSA = f"{HEADINGS},psa"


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


@pytest.mark.parametrize(
    ("first", "second"), [("6,2024-01-20", "6,2025-02-20"), ("5,one", "9,two")]
)
def test_an_unknown_column_that_parts_two_biopsies_is_asked_about(clinic, first, second):
    rows = [f"007,{site},Benign,{rest}" for rest in (first, second) for site in ("LBL", "RAM")]
    table = clinic.table("t.csv", *rows, headings=f"{WITH_PSA},Performed")
    assert "Performed=biopsy_id" in clinic.refused(table)
    clinic.add(table, "--column", "Performed=biopsy_id")
    assert len(clinic.grades()) == 2


def test_two_psa_values_in_one_biopsy_are_pointed_out(clinic):
    table = clinic.table("t.csv", "007,LBL,4+5,6", "007,RAM,Benign,8", headings=WITH_PSA)
    assert "a PSA of 6 and 8" in clinic.add(table).err
