"""A study that version 0.3.0 misfiled opens as that version showed it, and can then be mended."""

import shutil
from pathlib import Path

import pytest

from trusviewer.domain.statements import Topic

SHOWN = [
    ("case00006", "1", "signed", 6, ["3+4", "3+3"]),
    ("case00003", "3", "signed", 4, ["3+3", "Benign"]),
    ("case00004", "loose", "signed", 7.5, []),
    ("case00009", "replaced", "not signed", None, []),
    ("case00007", "2", "changed since signed", 9, ["4+5"]),
]


@pytest.fixture
def old(clinic):
    """Its volumes 1 and 2 are filed as the frames of patient 1's cores 1 and 2."""
    sample = Path(__file__).with_name("version-2") / "clinic"
    shutil.copytree(sample, clinic.folder, dirs_exist_ok=True)
    clinic.path = clinic.folder / "clinic.trus"
    return clinic


def shown(clinic):
    return [
        (
            b["case"],
            b["patient"],
            b["status"],
            b["psa_ng_ml"],
            [c["pathology"] for c in b["core_table"]],
        )
        for b in clinic.report()
    ]


def test_it_reads_the_same_before_and_after_its_first_write(old):
    before = old.path.read_bytes()
    assert (shown(old), old.path.read_bytes()) == (SHOWN, before)
    old.add(old.folder / "data" / "loose.nrrd")
    assert (shown(old), old.study.summary()["format_version"]) == (SHOWN, 5)
    edited = [
        scan.entry.name for scan in old.study.scans() if old.study.record(scan.id).history.edits
    ]
    assert edited == ["2", "replaced"]
    third = old.report()[1]["core_table"]
    assert [(core["note"], core["pri_mus"]) for core in third] == [("a note", None), (None, 4)]


def test_adding_its_files_again_finds_what_was_misfiled(old):
    assert "2.nrrd is filed under patient 1" in old.refused(old.folder / "data")
    old.add(old.folder / "data", "--pair", "suggested")
    assert [old.images()[f"data/{n}.nrrd"] for n in "12"] == [("1", "3+4 3+3"), ("2", "4+5")]
    by_patient = {each["patient"]: each for each in old.report()}
    assert (by_patient["2"]["outline"], by_patient["2"]["case_note"]) == ("accepted", "second")
    assert [by_patient[n]["status"] for n in "13"] == ["changed since signed", "signed"]


def test_its_table_still_corrects_it_and_its_signatures_notice(old):
    table = old.folder / "data" / "cores.csv"
    table.write_text(table.read_text().replace("Right apex target,,", "Right apex target,4+5,"))
    old.add(table, "--pair", "keep")
    first = old.report()[0]
    assert (first["status"], first["highest_group"]) == ("changed since signed", 5)
    assert "a reader entered the grade 3+3" in first["conflicts"]
    old.say("1", 2, Topic.GRADE, None)
    assert old.report()[0]["conflicts"] is None
