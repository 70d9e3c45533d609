"""A table's rows are edited, and readers' entries stay on their cores."""

import shutil

import pytest

from tests.study.clinic import DATED, HEADINGS, ROWS, WITH_IDS
from trusviewer.domain.statements import Topic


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
