import csv
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from vtkmodules.vtkFiltersCore import vtkMassProperties
from vtkmodules.vtkIOPLY import vtkPLYReader

from tests.formats.dicom import dicom_files as files
from tests.formats.discovery.test_discovery import tcia_folder
from tests.phantoms import l_mask, noise_volume, oblique_grid
from tests.training.tiny import options, tiny
from trusviewer.bundled import child_environment
from trusviewer.domain.needle import Needle
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.formats.tables.sheets import write_table
from trusviewer.formats.writing import write
from trusviewer.session.loading.records import restore
from trusviewer.study import markup
from trusviewer.study.study import Study


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_killing_the_process_loses_no_acknowledged_edit(tmp_path, cli):
    """TRUSVIEWER_KILLS=100 makes this the long run."""
    write(tmp_path / "v.nrrd", noise_volume(oblique_grid((60, 50, 40))))
    assert cli("study", "add", tmp_path / "s.trus", tmp_path / "v.nrrd").status == 0
    study, chance = Study(tmp_path / "s.trus"), random.Random(0)
    command = [sys.executable, Path(__file__).with_name("editing_process.py"), study.path]
    for _ in range(int(os.environ.get("TRUSVIEWER_KILLS", 4))):
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=child_environment()) as child:
            said = child.stdout.readline()
            time.sleep(chance.uniform(0.02, 0.15))
            child.kill()
            acknowledged = int((said + child.stdout.read()).split(b"\n")[-2])
        annotations = restore(study, study.scans()[0]).annotations
        kept = annotations.history.position
        assert kept >= acknowledged
        assert np.flatnonzero(annotations.mask("gland@0")).tolist() == list(range(kept))
        with closing(sqlite3.connect(study.path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert kept > 0


def test_a_stored_study_of_version_1_opens_whole(tmp_path):
    study = Study(
        shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "v1") / "sample.trus"
    )
    frame_scan, volume_scan = study.scans()
    assert [scan.review for scan in (frame_scan, volume_scan)] == ["flagged", "accepted"]
    assert (str(frame_scan.entry.core.grade), frame_scan.entry.patient) == ("3+4", "007")

    restored = restore(study, volume_scan)
    volume, annotations = restored.loaded.image, restored.annotations
    assert volume.orientation.letters == "S?P"
    assert np.array_equal(markup.gland(annotations, volume).inside_zyx, l_mask().inside_zyx)
    assert restored.model_outline.mask.inside_zyx.sum() == 2 * 3 * 4
    assert [(t.base_xyz, t.tip_xyz) for t in markup.tracks(annotations, volume, ())] == [
        ((1, 2, 3), (4, 5, 6))
    ]
    assert (annotations.history.last.author, annotations.history.undone.label) == (
        "sample",
        "Undone",
    )

    restored = restore(study, frame_scan)
    frame, annotations = restored.loaded.image, restored.annotations
    assert frame.spacing_mm == (0.5, 0.125)
    assert markup.needle(annotations, frame, 0) == Needle((1, 2), (11, 12), 4)
    assert markup.needle(annotations, frame, 1).inside.sum() == 50
    assert markup.length_mm(frame, *markup.calipers(annotations)[0]) == 5
    assert (restored.scored.score.cancer_probability, restored.scored.score.card.name) == (
        0.25,
        "sample",
    )


def test_a_newer_or_foreign_file_is_refused_untouched(cli, tmp_path):
    write(scan := tmp_path / "v.nrrd", noise_volume())
    newer = Study.create(tmp_path / "newer.trus").path
    for path, statement in (
        (newer, "PRAGMA user_version = 6"),
        (tmp_path / "other.db", "CREATE TABLE t (a)"),
    ):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)
    for path, reason in (
        (newer, "needs a newer"),
        (tmp_path / "other.db", "not a TRUS Viewer study"),
        (scan, "not a database"),
    ):
        before = path.read_bytes()
        assert reason in cli("study", "add", path, scan).refusal()
        assert reason in cli("study", "export", path, tmp_path / "out").refusal()
        assert path.read_bytes() == before
    assert not (tmp_path / "out").exists()


def test_a_study_keeps_all_that_was_found_and_adding_twice_adds_nothing(cli, tmp_path):
    folder, study = (
        tcia_folder(tmp_path / "Müller's; DROP TABLE scans ?#%"),
        Study(tmp_path / "a b?#%.trus"),
    )
    for _ in range(2):
        assert cli("study", "add", study.path, folder).status == 0
    assert [scan.entry for scan in study.scans()] == discover([folder]).entries
    facts = cli("info", study.path, "--json").json
    assert (facts["kind"], facts["patients"], facts["images"], facts["cores"]) == ("study", 1, 1, 3)


def test_an_export_has_accepted_masks_only_and_no_name_and_it_trains(
    cli, simulated_volumes, tmp_path
):
    study, out = tmp_path / "s.trus", tmp_path / "out"
    sources = sorted((simulated_volumes / "images").iterdir())[:3]
    copies = [
        shutil.copy(path, tmp_path / f"Secret Name {n}.nii.gz") for n, path in enumerate(sources)
    ]
    masks = [simulated_volumes / "masks" / path.name for path in sources]
    assert "exactly one" in cli("study", "add", study, *copies, "--mask", masks[0]).refusal()
    for image, mask in zip(copies[:2], masks, strict=False):
        assert cli("study", "add", study, image, "--mask", mask).status == 0
    assert cli("study", "add", study, copies[2]).status == 0

    result = cli(
        "study",
        "export",
        study,
        out,
        "--also",
        "stl",
        "--also",
        "ply",
        "--also",
        "seg.nrrd",
        "--json",
    ).json
    assert (result["images"], result["masks"], result["for_training"]) == (3, 2, 2)
    for name in ("masks/case00002.nii.gz", "outlines/case00002-gland.seg.nrrd"):
        assert np.array_equal(read(out / name).inside_zyx, read(masks[1]).inside_zyx)
    assert np.array_equal(
        read(out / "images/case00003.nii.gz").voxels_zyx, read(copies[2]).voxels_zyx
    )
    ply, measure = (
        vtkPLYReader(file_name=str(out / "outlines/case00002-gland.ply")),
        vtkMassProperties(),
    )
    measure.SetInputConnection(ply.GetOutputPort())
    volumes = measure.GetVolume() / 1000, read(out / "outlines/case00002-gland.stl").volume_ml
    assert volumes == pytest.approx([read(masks[1]).volume_ml] * 2, rel=0.01)
    assert not any(b"Secret" in p.name.encode() + p.read_bytes() for p in out.rglob("*.*"))
    assert "never overwrites" in cli("study", "export", study, out).refusal()

    trained = cli(
        "train",
        "gland-compact",
        "--data",
        out,
        "--out",
        tmp_path / "run",
        "--json",
        *options(tiny("gland-compact")),
    )
    assert trained.json["trained_on"] == "1 simulated volumes only"


def test_exported_cores_carry_their_accepted_needles_and_grades(cli, simulated_cores, tmp_path):
    study, out, drawn = Study(tmp_path / "s.trus"), tmp_path / "out", Needle((3, 5), (25, 20), 4)
    scans = study.add(discover([simulated_cores]).entries[:8])
    for scan, review in zip(scans, ("accepted", "flagged", None), strict=False):
        restored = restore(study, scan)
        restored.annotations.set("needle@0", markup.band_field(drawn, restored.loaded.image))
        restored.annotations.set("review", review)
        restored.annotations.finish("Place", "a")
        study.save(scan.id, restored.record, restored.annotations.history)
    assert cli("study", "export", study.path, out).status == 0

    entries = [entry for entry in discover([out]).entries if entry.core]
    assert [entry.trainable for entry in entries] == [True, False, False] + [True] * 5
    assert [entry.core.grade for entry in entries] == [scan.entry.core.grade for scan in scans]
    assert len({entry.patient for entry in entries}) == len({scan.entry.patient for scan in scans})
    assert read(entries[0].source).needle.tip_mm == pytest.approx(drawn.tip_mm)
    assert float(rows(out / "needles.csv")[0]["width_mm"]) == pytest.approx(4)
    assert "SIM7" not in "".join(
        path.read_text() for path in [*out.glob("*.csv"), *out.rglob("*.json")]
    )
    assert (
        json.loads((out / "needles/case00001.mrk.json").read_text())["markups"][0]["type"] == "Line"
    )


@pytest.mark.parametrize("keep", [False, True])
def test_a_dicom_seg_names_its_patient_only_on_request(cli, tmp_path, keep):
    sources = files.series(
        tmp_path / "us", noise_volume(), FrameOfReferenceUID="1.2.9", InstitutionName="SECRET"
    )
    sources[0].private_block(0x1129, "Eigen, Inc", create=True).add_new(1, "LO", "PRIVATE")
    files.save(tmp_path / "us/IM00", sources[0])
    write(tmp_path / "m.nrrd", l_mask())
    assert (
        cli("study", "add", tmp_path / "s", tmp_path / "us", "--mask", tmp_path / "m.nrrd").status
        == 0
    )
    outcome = cli(
        "study",
        "export",
        tmp_path / "s",
        tmp_path / "out",
        "--also",
        "dcm",
        *["--keep-identity"] * keep,
    )
    assert (outcome.status, outcome.err) == (0, "")
    path = tmp_path / "out/outlines/case00001-gland.dcm"
    assert np.array_equal(
        read_outline(Source(path), noise_volume()).inside_zyx, l_mask().inside_zyx
    )
    assert (b"secret" in path.read_bytes().lower(), b"PRIVATE" in path.read_bytes()) == (
        keep,
        False,
    )
    assert (pydicom.dcmread(path).StudyInstanceUID == "1.2.3") == keep


def test_a_seg_of_one_picture_and_none_of_an_unplaced_volume(cli, tmp_path):
    voxels, gland = noise_volume().voxels_zyx, l_mask().inside_zyx
    picture = files.ultrasound(voxels[:1], SOPClassUID=files.uid.UltrasoundImageStorage)
    np.save(tmp_path / "m.npy", gland[3])
    outcome = cli(
        "convert",
        tmp_path / "m.npy",
        tmp_path / "seg.dcm",
        "--like",
        files.save(tmp_path / "a.dcm", picture),
    )
    assert (outcome.status, outcome.err) == (0, "")
    assert np.array_equal(read(tmp_path / "seg.dcm").inside_zyx[0], gland[3])
    volume = files.save(tmp_path / "v.dcm", files.artemis(voxels, PixelAspectRatio=[250, 250]))
    write(tmp_path / "m.nrrd", replace(l_mask(), grid=read(volume).grid))
    assert (
        "write NRRD"
        in cli("convert", tmp_path / "m.nrrd", tmp_path / "b.dcm", "--like", volume).refusal()
    )


def test_a_seg_of_an_enhanced_volume(cli, tmp_path):
    item, volume = files.item, noise_volume()
    grid = volume.grid
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.21], SliceThickness=1.25)],
        PlaneOrientationSequence=[
            item(ImageOrientationPatient=np.round(grid.axes_lps[:2], 9).ravel().tolist())
        ],
    )
    places = [grid.point_lps((0, 0, z)).round(6).tolist() for z in range(11, -1, -1)]
    source = files.ultrasound(
        volume.voxels_zyx[::-1],
        SOPClassUID=files.uid.EnhancedUSVolumeStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=p)]) for p in places
        ],
    )
    write(tmp_path / "m.nrrd", l_mask())
    outcome = cli(
        "convert",
        tmp_path / "m.nrrd",
        tmp_path / "s.dcm",
        "--like",
        files.save(tmp_path / "v.dcm", source),
    )
    assert (outcome.status, outcome.err) == (0, "")
    assert np.array_equal(
        read_outline(Source(tmp_path / "s.dcm"), volume).inside_zyx, l_mask().inside_zyx
    )


def test_text_in_a_table_is_never_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", [{"a": "=1+1", "b": -2.5, "c": 'x,"y"'}])
    assert rows(tmp_path / "t.csv") == [{"a": "'=1+1", "b": "-2.5", "c": 'x,"y"'}]
