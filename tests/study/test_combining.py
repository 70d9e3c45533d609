"""Two machines' studies become one, and nothing of either is lost."""

import json
import shutil
from pathlib import Path

import pytest

from tests.study.clinic import Clinic
from tests.study.readings import annotate, say, scan_named, slab, voxels
from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import ON_VOLUME, WHOLE, Statements, Topic
from trusviewer.session.loading.opening import open_paths, read_paths
from trusviewer.study.study import Study

HEADINGS = "core_id,patient_id,site,grade"


@pytest.fixture
def desk(cli, tmp_path):
    return Clinic(cli, tmp_path / "desk")


@pytest.fixture
def laptop(cli, tmp_path):
    return Clinic(cli, tmp_path / "laptop")


@pytest.fixture
def shared(desk, laptop):
    """One volume, under another name, format and case number on each machine."""
    desk.add(desk.volume("v.nii.gz", "shared"))
    laptop.add(laptop.volume("extra.nii.gz"), laptop.volume("w.nrrd", "shared"))


def combine(ours, theirs, *options):
    """Also checks that the other study is untouched, and that a second time changes nothing."""
    before = theirs.path.read_bytes()
    done = ours.run("combine", theirs.path, "--json", *options).json
    after = ours.path.read_bytes()
    again = ours.run("combine", theirs.path, "--json", *options).json
    assert (again["changes"], ours.path.read_bytes() == after) == ([], True)
    assert theirs.path.read_bytes() == before
    return done


def conflicts(ours, theirs, *options):
    before = ours.path.read_bytes()
    done = ours.run("combine", theirs.path, "--json", *options)
    assert (done.status, ours.path.read_bytes() == before) == (1, True)
    return {each["subject"]: each["text"] for each in json.loads(done.out)["conflicts"]}


def with_table(clinic, *rows):
    for row in rows:
        clinic.frame(f"{row.split(',')[0]}.nrrd")
    clinic.table("cores.csv", *rows, headings=HEADINGS)
    clinic.add(clinic.folder)


def test_readers_meet_on_the_same_pixels_and_other_cases_come_whole(desk, laptop, shared):
    annotate(desk.path, "v", "Ann", slab(1))
    annotate(laptop.path, "w", "Bo", slab(2))
    annotate(laptop.path, "extra", "ann", slab(3))
    say(laptop.path, "w", "Bo", WHOLE, Topic.PRI_MUS, 5)
    before = desk.path.read_bytes()
    assert desk.run("combine", laptop.path, "--dry-run", "--json").json["applied"] is False
    assert desk.path.read_bytes() == before

    done = combine(desk, laptop)
    assert sorted(done["changes"]) == ["Entries added: 1", "Images added: 1", "Readings added: 2"]
    assert [voxels(desk.path, "v", reader) for reader in ("Ann", "Bo")] == [16, 32]
    assert voxels(desk.path, "extra", "Ann") == 48
    said = [len(scan_named(Study(desk.path, who), "v").said) for who in ("Ann", "Bo")]
    assert (said, list(Study(Path(done["backup"])).readers())) == ([0, 1], ["Ann"])
    combine(laptop, desk)
    assert [laptop.study.readers()[n] for n in ("ann", "Bo")] == [*desk.study.readers().values()]


def test_an_image_that_was_listed_but_never_opened_is_read_to_match_it(desk, laptop):
    desk.volume("images/v.nii.gz", "shared")
    open_paths(desk.study, [], read_paths([desk.folder / "images"]), False, "", False)
    laptop.add(laptop.volume("w.nrrd", "shared"))
    annotate(laptop.path, "w", "Bo", slab(2))
    assert combine(desk, laptop)["changes"] == ["Readings added: 1"]
    assert voxels(desk.path, "v", "Bo") == 32


def test_a_namesake_with_other_pixels_is_another_image(desk, laptop):
    desk.add(desk.volume("v.nii.gz", 1))
    laptop.add(laptop.volume("v.nii.gz", 2))
    annotate(laptop.path, "v", "Bo", slab(2))
    combine(desk, laptop)
    assert [scan.review for scan in desk.study.scans()] == ["unreviewed", "accepted"]


def test_a_copy_that_was_worked_on_brings_its_original_up_to_date(desk, laptop):
    desk.add(desk.volume("v.nii.gz"))
    annotate(desk.path, "v", "Ann", slab(1))
    shutil.copytree(desk.folder, laptop.folder)
    annotate(laptop.path, "v", "Ann", slab(2))
    assert combine(laptop, desk)["changes"] == []
    assert combine(desk, laptop)["changes"] == ["Readings brought up to date: 1"]
    assert (voxels(desk.path, "v", "Ann"), list(desk.study.readers())) == (32, ["Ann"])


@pytest.mark.parametrize(
    ("answer", "own", "spare", "final"),
    [("ours", 16, 32, 16), ("theirs", 32, 16, 32), ("both", 16, 32, None)],
)
def test_one_readers_two_readings_are_asked_about_and_both_kept(
    desk, laptop, shared, answer, own, spare, final
):
    annotate(desk.path, "v", "Ann", slab(1))
    annotate(laptop.path, "w", "Ann", slab(2))
    assert list(conflicts(desk, laptop)) == ["case00002/Ann"]
    combine(desk, laptop, "--conflict", f"case00002/Ann={answer}")
    assert [voxels(desk.path, "v", who) for who in ("Ann", "Ann (2)", None)] == [own, spare, final]
    assert desk.run("combine", laptop.path, "--json").json["conflicts"] == []


def test_the_other_machines_unnamed_work_can_be_given_its_reader(desk, laptop, shared):
    for clinic, name, number in ((desk, "v", 1), (laptop, "w", 2)):
        annotate(clinic.path, name, EVERYONE, slab(number))
        say(clinic.path, name, EVERYONE, WHOLE, Topic.PRI_MUS, number)
    assert len(conflicts(desk, laptop)) == 2
    combine(desk, laptop, "--reader", "Bo")
    assert [voxels(desk.path, "v", who) for who in (EVERYONE, "Bo")] == [16, 32]
    assert [(s.author, s.value) for s in desk.study.scans()[0].said] == [("root", 1), ("Bo", 2)]


@pytest.mark.parametrize(("answer", "grade"), [("ours", "3+4"), ("theirs", "4+4")])
def test_entries_that_differ_are_asked_about_and_notes_are_joined(desk, laptop, answer, grade):
    for clinic, typed in ((desk, "3+4"), (laptop, "4+4")):
        with_table(clinic, "a,007,LBL,", "b,007,RAM,Benign")
        say(clinic.path, "a", "Ann", "a", Topic.GRADE, typed)
        say(clinic.path, "a", "Ann", "b", Topic.NOTE, clinic.folder.name)
    (text,) = conflicts(desk, laptop).values()
    assert "core a: Ann entered the grade as 3+4 here, and Ann as 4+4" in text
    combine(desk, laptop, "--conflict", answer)
    assert desk.grades() == [("007", grade, "Benign")]
    said = Statements(desk.study.scans()[0].said)
    assert said.value("b", Topic.NOTE) == "desk\nlaptop"
    assert {s.value for s in said.log if s.topic is Topic.GRADE} == {"3+4", "4+4"}


def test_a_later_table_fills_in_pathology_but_changes_none_unasked(desk, laptop):
    with_table(desk, "a,007,LBL,", "b,007,RAM,Benign")
    with_table(laptop, "a,007,LBL,3+3", "b,007,RAM,4+5", "c,008,LAL,Benign")
    (text,) = conflicts(desk, laptop).values()
    assert text.endswith("core b: the other study's table changes grade from Benign to 4+5.")
    combine(desk, laptop, "--conflict", "ours")
    assert desk.grades() == [("007", "3+3", "Benign"), ("008", "Benign")]


def test_work_on_an_image_of_another_patient_waits_for_an_answer(desk, laptop):
    with_table(desk, "a,007,LBL,Benign")
    with_table(laptop, "a,008,LBL,Benign")
    annotate(laptop.path, "a", "Bo", review="no needle")
    assert "patient 007's here, and 008's" in conflicts(desk, laptop)["case00001"]
    assert combine(desk, laptop, "--conflict", "skip")["changes"] == []
    combine(desk, laptop, "--conflict", "ours")
    assert (desk.grades(), list(desk.study.readers())) == ([("007", "Benign")], ["Bo"])


@pytest.mark.parametrize("into_table", [True, False])
def test_a_frame_that_stood_alone_gives_its_score_to_its_core(desk, laptop, into_table):
    with_table(desk, "a,007,LBL,Benign", "b,007,RAM,3+3")
    laptop.add(laptop.frame("x.nrrd", seed="b.nrrd"))
    say(laptop.path, "x", "Bo", WHOLE, Topic.PRI_MUS, 4)
    ours, theirs = (desk, laptop) if into_table else (laptop, desk)
    combine(ours, theirs)
    (biopsy,) = ours.report()
    assert {c["pathology"]: c["pri_mus"] for c in biopsy["core_table"]} == {
        "Benign": None,
        "3+3": 4,
    }


def test_two_drawn_cores_of_one_name_keep_their_own_needles_and_grades(desk, laptop, shared):
    for clinic, name, reader, grade in ((desk, "v", "Ann", "3+3"), (laptop, "w", "Bo", "4+4")):
        annotate(clinic.path, name, reader, tracks={"Needle 1": [[0, 0, 0], [1, 1, 1]]})
        say(clinic.path, name, EVERYONE, "Needle 1", Topic.ADDED, ON_VOLUME)
        say(clinic.path, name, EVERYONE, "Needle 1", Topic.GRADE, grade)
    assert "case00002/Needle 1" in conflicts(desk, laptop)
    combine(desk, laptop, "--conflict", "both")
    assert desk.grades()[0][1:] == ("3+3", "4+4")
    assert list(Study(desk.path, "Bo").record(1).history.value("tracks")) == ["Needle 1 (2)"]


@pytest.mark.parametrize("sample", ["version-2/clinic/clinic.trus", "version-3/sample.trus"])
def test_an_earlier_releases_study_arrives_with_all_that_it_reports(desk, laptop, sample):
    stored = Path(__file__).parent / sample
    shutil.copytree(stored.parent, laptop.folder)
    laptop.path = laptop.folder / stored.name
    Study.create(desk.path)
    combine(desk, laptop)

    def told(clinic):
        keys = "patient", "outline", "planimetric_ml", "psa_ng_ml", "case_note"
        cores = "pathology", "note", "pri_mus"
        return sorted(
            str([*map(b.get, keys), [[c[key] for key in cores] for c in b["core_table"]]])
            for b in clinic.report()
        )

    assert told(desk) == told(laptop)


def test_what_is_no_other_study_is_refused(desk, laptop, shared):
    assert "with itself" in desk.run("combine", desk.path).refusal()
    assert "w.nrrd" in desk.run("combine", laptop.folder / "w.nrrd").refusal()
    assert list(desk.folder.glob("*before*")) == []


@pytest.mark.parametrize("with_images", [True, False])
@pytest.mark.parametrize(("answer", "second"), [("both", "7 (2)"), ("same", "7")])
def test_two_studies_patients_of_one_short_id_are_asked_about(
    desk, laptop, with_images, answer, second
):
    for clinic, grade in ((desk, "3+3"), (laptop, "4+5")):
        clinic.table("t.csv", f"7,LBL,{grade}")
        if with_images:
            clinic.volume("7.nrrd", grade)
        clinic.add(clinic.folder)
    assert list(conflicts(desk, laptop)) == ["patient 7"]
    combine(desk, laptop, "--conflict", f"patient 7={answer}")
    assert desk.run("combine", laptop.path, "--json").json["conflicts"] == []
    desk.add(laptop.folder / "t.csv")
    assert desk.grades() == [("7", "3+3"), (second, "4+5")]


def test_a_record_number_or_a_copied_table_needs_no_question(desk, laptop):
    rows = "1,LBL,3+4", "2,LBL,Benign", "3,RAM,Benign"
    desk.add(desk.table("a.csv", *rows, "40001,LBL,3+3"))
    laptop.add(laptop.table("b.csv", *rows, "40001,RAM,4+4"))
    assert combine(desk, laptop)["conflicts"] == []
    assert {patient for patient, *_ in desk.grades()} == {"1", "2", "3", "40001"}
