"""Undoing an import, and moving images and biopsies between patients."""

import pytest

from tests.phantoms import l_mask, noise_volume
from trusviewer.domain.errors import TrusError
from trusviewer.domain.statements import Statement, Topic
from trusviewer.formats.writing import write
from trusviewer.session.review import summary

ROWS = ("007,LBL,4+5,a", "007,LBL,3+3,b", "070,LBL,Benign,c")
HEADINGS = "patient_id,site,grade,biopsy_id"


@pytest.fixture
def filled(clinic):
    clinic.volume("data/070.nii.gz")
    clinic.add(clinic.table("data/t.csv", *ROWS, headings=HEADINGS).parent)
    return clinic


def test_undoing_imports_restores_each_earlier_state(clinic):
    states = []
    for path in (
        lambda: clinic.volume("007.nii.gz"),
        lambda: clinic.table("t.csv", "007,LBL,4+5", "007,RAM,Benign", "008,LBL,"),
        lambda: clinic.table("t.csv", "007,LBL,3+3", "008,LBL,3+4", "009,LBL,Benign"),
    ):
        clinic.add(path())
        if not states:
            clinic.say("", 0, Topic.NOTE, "mine")
        states.append(clinic.report())
    assert "import 3 (Add t.csv) rests on it" in clinic.run("undo", 2).refusal()
    for state in states[1::-1]:
        assert clinic.run("undo").status == 0
        assert clinic.report() == state
    assert [each["undone"] for each in clinic.run("imports", "--json").json] == [False, True, True]
    assert "would be lost" in clinic.run("undo").refusal()
    clinic.add(clinic.folder)
    assert clinic.grades() == [("007", "3+3"), ("008", "3+4"), ("009", "Benign")]


def test_an_undo_never_loses_an_annotation_or_an_entry(filled):
    filled.say("007", 1, Topic.NOTE, "mine")
    assert "would be lost" in filled.run("undo").refusal()
    write(path := filled.folder / "v.nrrd", noise_volume())
    write(mask := filled.folder / "m.nrrd", l_mask())
    filled.add(path, "--mask", mask)
    assert "has been annotated since" in filled.run("undo").refusal()


def test_merging_and_splitting_last_when_the_table_is_added_again(filled):
    filled.say("070", 1, Topic.NOTE, "mine")
    filled.sign("070")
    assert filled.run("merge", "070", "--to", "007").status == 0
    assert "choose with --biopsy" in filled.run("split", "007", "--to", "009").refusal()
    assert filled.run("split", "007", "--biopsy", 2, "--to", "009").status == 0
    filled.add(filled.table("data/t.csv", *ROWS[:2], "070,LBL,3+4,c", headings=HEADINGS).parent)
    assert sorted(filled.grades()) == [("007", "3+4"), ("007", "4+5"), ("009", "3+3")]
    assert filled.images() == {"data/070.nii.gz": ("007", "3+4")}
    (moved,) = [each for each in filled.report() if each["biopsy_id"] == "c"]
    assert (moved["core_table"][0]["note"], moved["status"]) == ("mine", "changed since signed")


def test_an_image_moves_and_its_biopsys_cores_stay(filled):
    before = filled.report()
    assert "choose with --biopsy" in filled.run("move", "070", "--to", "007").refusal()
    assert "no images are called" in filled.run("move", "x", "--to", "070").refusal()
    assert (
        filled.run("move", filled.folder / "data/070.nii.gz", "--to", "007", "--biopsy", 2).status
        == 0
    )
    filled.add(filled.folder / "data")
    assert filled.images() == {"data/070.nii.gz": ("007", "3+3")}
    assert sorted(filled.grades()) == [("007", "3+3"), ("007", "4+5"), ("070", "Benign")]
    assert filled.run("undo").status == 0
    assert filled.report() == before


def test_an_entry_for_a_case_or_core_that_is_gone_is_refused(filled):
    study, gone, regraded = filled.study, filled.biopsy("070"), filled.biopsy("007")
    study.remove(gone.main.scan.id, study.record(gone.main.scan.id))
    filled.add(
        filled.table("data/t.csv", "007,RAM,3+4,a", *ROWS[1:2], headings=HEADINGS),
        "--missing",
        "withdraw",
    )
    for biopsy, why in ((gone, "removed from the study"), (regraded, "withdrawn")):
        said = Statement(next(iter(biopsy.cores)), Topic.GRADE, "5+5", "reader", "2026-01-02")
        with pytest.raises(TrusError, match=why):
            study.state(biopsy.key, (), [said])


def test_a_removed_case_returns_with_its_table(filled):
    before, study = filled.grades(), filled.study
    for scan in study.scans():
        study.remove(scan.id, study.record(scan.id))
    assert filled.report() == []
    filled.add(filled.folder / "data")
    assert filled.grades() == before


def test_what_was_typed_for_a_loose_scan_follows_it_through_a_wrong_move(filled):
    filled.add(filled.volume("loose.nrrd"))
    filled.say("", 0, Topic.PSA, 44.0)
    filled.say("", 0, Topic.NOTE, "the scan's")
    filled.say("070", 0, Topic.NOTE, "070's")
    filled.say("007", 0, Topic.PSA, 6.0)
    assert filled.run("move", "loose", "--to", "070").status == 0
    assert filled.report()[0]["case_note"] == "070's\nthe scan's"
    assert "typed as 44.0" in filled.run("move", "loose", "--to", "007", "--biopsy", 1).refusal()
    assert filled.run("move", "loose", "--to", "007", "--biopsy", 2).status == 0
    assert {b["biopsy_id"]: (b["psa_ng_ml"], b["case_note"]) for b in filled.report()} == {
        "a": (6, None),
        "b": (44, "the scan's"),
        "c": (None, "070's"),
    }


def test_a_later_biopsy_under_a_merged_id_is_a_question(filled):
    filled.run("merge", "070", "--to", "007")
    table = filled.table("data/t.csv", *ROWS, "070,RAM,4+4,d", headings=HEADINGS)
    assert "a new biopsy of patient 007" in filled.refused(table)
    filled.add(table, "--biopsy", "new")
    assert {patient for patient, *_ in filled.grades()} == {"007"}


def test_a_sign_off_of_a_table_that_has_since_changed_is_refused(filled):
    shown = filled.biopsy("070")
    filled.add(filled.table("data/t.csv", *ROWS[:2], "070,LBL,5+5,c", headings=HEADINGS))
    said = Statement("", Topic.SIGNED, summary.seal(shown), "reader", "2026-01-02")
    with pytest.raises(TrusError, match="changed since it was opened"):
        filled.study.state(shown.key, (), [said])
