import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests import biopsies
from tests.biopsies import HEADINGS, LEFT, RIGHT, ROWS, records
from tests.phantoms import noise_volume, oblique_grid, rf_samples
from tests.report.test_report import say
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.writing import write
from trusviewer.session.loading.records import restore
from trusviewer.study.study import Study


def sample(name, tmp_path):
    return shutil.copytree(Path(__file__).with_name(name), tmp_path / name) / "sample.trus"


def figures(cli, study):
    return cli("report", study, "--json", "--keep-identity").json["biopsies"]


def test_version_1_is_read_untouched_and_migrated_whole_by_a_write(tmp_path):
    study = Study(sample("version-1", tmp_path))
    before, scans = study.path.read_bytes(), study.scans()
    assert (study.summary()["format_version"], study.path.read_bytes()) == (1, before)
    copy = study.copy_to(tmp_path / "copy.trus")
    edits = [len(study.record(scan.id).history.edits) for scan in scans]
    say(study.path, (WHOLE, Topic.NOTE, "new"))
    for each in (study, copy):
        assert each.summary()["format_version"] == 5
        assert [(s.id, s.entry, s.review) for s in each.scans()] == [
            (s.id, s.entry, s.review) for s in scans
        ]
        assert [
            len(restore(each, scan).annotations.history.edits) for scan in each.scans()
        ] == edits
    assert [each.value for each in study.scans()[0].said] == ["new"]


def test_a_stored_study_of_version_2_opens_whole(cli, tmp_path):
    (biopsy,) = figures(cli, sample("version-2", tmp_path))
    wanted = {
        "status": "signed",
        "signed_by": "sample",
        "biopsy_id": "first",
        "outline": "rejected",
    }
    wanted |= {"ellipsoid_ml": 36.65, "psa_density": 0.164, "stated_ml": 41, "case_note": "<b>=1+1"}
    assert {key: biopsy[key] for key in wanted} == wanted
    assert [
        (c["pathology"], c["table_pathology"], c["pri_mus"], c["pri_mus_blind"])
        for c in biopsy["core_table"]
    ] == [
        ("4+4", "3+4", 5, 4),
        ("Benign", None, None, None),
    ]


@pytest.mark.parametrize("series", ["", "1.2.3"])
def test_a_correction_stays_on_its_core_when_the_table_is_sorted_and_extended(
    cli, tmp_path, series
):
    def add(rows):
        table = biopsies.table(
            tmp_path / "t.csv", [f"{row},{series}" for row in rows], f"{HEADINGS},series_uid"
        )
        assert cli("study", "add", tmp_path / "s.trus", table).status == 0

    add(ROWS)
    say(tmp_path / "s.trus", (RIGHT, Topic.GRADE, "5+5"), (LEFT, Topic.NOTE, "left"))
    add(["P7,LAM,Benign,,,6.0,,,,,,", *ROWS[::-1]])
    (biopsy,) = figures(cli, tmp_path / "s.trus")
    assert {c["site"]: (c["pathology"], c["note"]) for c in biopsy["core_table"]} == {
        "LAM": ("Benign", None),
        "Right apex": ("Pending", None),
        "Target": ("3+3", None),
        "Right mid": ("5+5", None),
        "LBL": ("4+3", "left"),
    }


def test_later_pathology_and_corrections_reach_the_training_export(cli, tmp_path):
    frame = Frame(rf_samples((320, 64))[None], (0.09, 0.0112), SpacingSource.HEADER, is_rf=True)
    for name in "ab":
        write(tmp_path / "data" / f"{name}.nrrd", frame)
    table = biopsies.table(
        tmp_path / "data" / "t.csv", ["P7,a,", "P7,b,Benign"], "patient_id,core_id,grade"
    )
    cli("study", "add", study := tmp_path / "s.trus", table.parent)
    say(study, ("b", Topic.GRADE, "4+4"))
    cli(
        "study",
        "add",
        study,
        biopsies.table(table, ["P7,a,GG3", "P7,b,Benign"], "patient_id,core_id,grade"),
    )
    cli("study", "export", Study(study).copy_to(tmp_path / "copy.trus").path, tmp_path / "out")
    assert [row["grade"] for row in records(tmp_path / "out" / "metadata.csv")] == ["GG3", "GS8"]
    (biopsy,) = figures(cli, tmp_path / "copy.trus")
    assert [core["table_pathology"] for core in biopsy["core_table"]] == ["GG3", "Benign"]


def test_an_image_keeps_its_notes_when_it_gains_a_table_or_moves(cli, tmp_path):
    write(tmp_path / "data" / "P7.nrrd", noise_volume())
    cli("study", "add", study := tmp_path / "s.trus", tmp_path / "data")
    say(study, (WHOLE, Topic.NOTE, "mine"))
    cli("study", "add", study, biopsies.table(tmp_path / "data" / "t.csv").parent)
    cli("study", "add", study, (tmp_path / "data").rename(tmp_path / "moved"))
    assert [(each["case_note"], each["cores"]) for each in figures(cli, study)] == [("mine", 4)]


def test_a_volume_is_not_given_the_cores_of_two_biopsies(tmp_path):
    for name in ("P7", "P7_b"):
        write(tmp_path / f"{name}.nrrd", noise_volume())
    biopsies.table(tmp_path / "t.csv", ["P7,a,3+4", "P7,b,Benign"], "patient_id,biopsy_id,grade")
    found = {
        e.source and e.name: [core.biopsy for core in e.cores] for e in discover([tmp_path]).entries
    }
    assert found == {"P7": [], "P7_b": ["b"], None: ["a"]}


def test_a_series_is_counted_once_and_has_one_patient(cli, tmp_path):
    headings = "patient_id,series_uid,grade"
    for name, grade in (("a", "3+4"), ("b", "3+4"), ("c", "Benign")):
        biopsies.table(tmp_path / f"{name}.csv", [f"P7,1.2,{grade}"], headings)
    found = discover([tmp_path])
    assert [[str(core.grade) for core in entry.cores] for entry in found.entries] == [["3+4"]]
    assert ["c.csv: 1 of its biopsies differ" in line for line in found.problems] == [True]
    shared = biopsies.table(tmp_path / "d.csv", ["P7,1,3+4", "P8,1,Benign"], headings)
    assert "row 3: its series_uid is also another patient's" in cli("info", shared).refusal()


def test_what_was_said_of_an_image_does_not_pass_to_its_replacement(cli, tmp_path):
    write(image := tmp_path / "v.nrrd", noise_volume())
    cli("study", "add", study := tmp_path / "s.trus", image)
    say(study, (WHOLE, Topic.PSA, 40.0))
    write(image, noise_volume(oblique_grid((9, 9, 9))))
    assert "changed since it was annotated" in cli("report", study, "-o", tmp_path / "r.csv").err
    cli("study", "add", study, image)
    assert [each["psa_ng_ml"] for each in figures(cli, study)] == [None]
    assert [len(scan.said) for scan in Study(study).scans()] == [1, 0]


def test_two_tables_of_one_patient_stay_two_biopsies_from_version_1(cli, tmp_path):
    study = sample("version-1", tmp_path).with_name("two-tables.trus")
    assert [each["cores"] for each in figures(cli, study)] == [1, 3]
    say(study, (LEFT, Topic.GRADE, "5+5"))
    assert [(each["cores"], each["highest_group"]) for each in figures(cli, study)] == [
        (1, 5),
        (3, 1),
    ]


def test_rejections_stored_as_words_become_ids(tmp_path):
    study = Study(sample("version-2", tmp_path))
    words = ["By net, trained on 9", "Drawn here", "From a, b.nrrd, made by net"]
    fields = json.dumps({"rejected": [["From m.stl, which has holes"], words]})
    with closing(sqlite3.connect(study.path)) as db, db:
        db.execute("UPDATE edits SET fields = ? WHERE label = 'Reject the outline'", [fields])
        for digest, made_by in (("abc", "net, trained on 9"), ("def", "another")):
            facts = json.dumps({"made_by": made_by})
            db.execute(
                "INSERT INTO results VALUES (NULL, 1, 0, '', ?, '', ?, x'01')", [digest, facts]
            )
    assert study.record(1).history.edits[0].fields == {
        "rejected": [["file:m.stl"], ["file:a, b.nrrd", "model:abc", "reader"]]
    }
