"""A name is planted everywhere that a user's files could hold it, and is in no default export."""

import gzip
import zipfile
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from tests import biopsies
from tests.export.screens import Screen, rectangle
from tests.formats.dicom import dicom_files as files
from trusviewer import api
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.domain.volume import Mask, Segment
from trusviewer.formats.writing import write
from trusviewer.inference.patients import fingerprint
from trusviewer.session.loading.records import restore
from trusviewer.study.signatures import sealed, stored_parts
from trusviewer.study.study import Study

NAME, DAY = "Zebedee", "2011-07-19"
REGION = (0, 40, 479, 359)


@pytest.fixture
def screen():
    barred = Screen().scan().bar((0, 0, 479, 30), (30, 50, 110))
    return barred.write((8, 6)).write((10, 60), "ZEBEDEE")


@pytest.fixture
def picture(screen, tmp_path):
    tags = ("PatientName", "PatientID", "InstitutionName", "SeriesDescription", "ImageComments")
    dataset = files.ultrasound(
        screen.pixels()[None],
        "RGB",
        SOPClassUID=files.uid.UltrasoundImageStorage,
        SequenceOfUltrasoundRegions=[files.region(REGION, 0.02)],
        StudyDate=DAY.replace("-", ""),
        **dict.fromkeys(tags, NAME),
    )
    return files.save(tmp_path / NAME / f"{NAME}.dcm", dataset)


@pytest.fixture
def labelled(picture):
    """A segmentation of the picture, with the name in its segments' labels."""
    grid = api.open(picture).grid
    labels = rectangle((360, 480), (200, 150, 279, 219))[None].astype(np.uint8)
    labels[0, 250:260, 230:240] = 2
    segments = Segment(f"Prostate of {NAME}", 0, 1), Segment(f"{NAME} lesion", 0, 2)
    mask = Mask(
        labels == 1, grid, labels=labels[None], segments=segments, gland_segments=segments[:1]
    )
    write(path := picture.parent.with_name(f"{NAME}.seg.nrrd"), mask)
    return path


def rgb(path):
    """A picture that has lost all its colour opens as grey."""
    return np.broadcast_to(np.atleast_3d(api.open(path).pixels[0]), (360, 480, 3))


def naming(folder):
    """The files under a folder whose name or unpacked content holds the name or the day."""
    found = []
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        elif path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as parts:
                content = b"".join(map(parts.read, parts.namelist()))
        text = str(path.relative_to(folder)).encode() + content
        if any(word.lower().encode() in text.lower() for word in (NAME, DAY, DAY.replace("-", ""))):
            found.append(path.name)
    return sorted(found)


def test_a_planted_name_is_in_no_default_export(cli, tmp_path, screen, picture, labelled):
    study, out = tmp_path / f"{NAME}.trus", tmp_path / "out"
    folder = biopsies.patient(tmp_path / f"{NAME} volume")
    for path in folder.glob("P7*"):
        path.rename(path.with_name(path.name.replace("P7", f"{NAME}7")))
    rows = [
        f"{row.replace('P7', NAME + '7').replace('TARGET', NAME)},{DAY}" for row in biopsies.ROWS
    ]
    biopsies.table(folder / "cores.csv", rows, f"{biopsies.HEADINGS},date")
    assert cli("study", "add", study, folder).status == 0
    assert cli("study", "add", study, picture).status == 0
    volume, still = Study(study).scans()
    restored = restore(Study(study), still)
    restored.annotations.paint("gland@0", api.open(labelled).inside_zyx)
    restored.annotations.set("gland@0", {"origin": f"From {labelled.name}"})
    restored.annotations.set("review", "accepted")
    restored.annotations.finish("Outline", f"Dr {NAME}")
    Study(study).save(still.id, restored.record, restored.annotations.history)
    core = volume.entry.cores[0].core_id
    said = [(core, Topic.NOTE, NAME), (WHOLE, Topic.NOTE, NAME), (core, Topic.PRI_MUS, "4")]
    said += [(WHOLE, Topic.OPERATOR, NAME), (WHOLE, Topic.INSTITUTION, NAME)]
    said += [(WHOLE, Topic.DATE, DAY)]
    said = [Statement(*each, f"Dr {NAME}", f"{DAY}T03:04:05+00:00") for each in said]
    said.append(replace(said[1], topic=Topic.SIGNED, value=sealed(stored_parts([volume]))))
    Study(study).state(volume.biopsy_key, None, said)

    for command in (
        ["study", "export", study, out / "study", "--also", "dcm", "--also", "seg.nrrd"],
        ["report", study, "-o", out / "r.xlsx"],
        ["report", study, "-o", out / "r.csv"],
        ["convert", picture, out / "converted.nrrd"],
        ["convert", labelled, out / "converted.seg.nrrd"],
        ["convert", labelled, out / "seg.dcm", "--like", picture],
    ):
        outcome = cli(*command)
        assert (outcome.status, outcome.err) == (0, ""), command
    (out / "r.json").write_text(cli("report", study, "--json").out)
    api.save(out / "saved.png", api.open(picture))
    api.save(out / "saved.seg.nrrd", api.open(labelled))
    assert naming(out) == []

    copies = [*out.rglob("*_source.dcm"), *out.glob("study/frames/*")]
    assert len(copies) == 3
    for path in copies:
        pixels = rgb(path)
        assert not pixels[screen.ink].any()
        assert np.array_equal(pixels[screen.tissue], screen.pixels()[screen.tissue])
    (label,) = map(api.open, out.glob("study/labels/*"))
    assert np.array_equal(label.inside_zyx, api.open(labelled).inside_zyx)
    assert label.of_image == fingerprint(api.open(picture))
    first = biopsies.records(out / "r.csv")[0]
    assert [first[key] for key in ("pri_mus_reader", "signed_by")] == ["reader 1"] * 2
    assert [first[key] for key in ("note", "case_note", "signed_at", "date")] == [""] * 4

    kept = cli("report", study, "--json", "--keep-identity").json["biopsies"]
    (kept,) = [each for each in kept if each["cores"]]
    assert (kept["case_note"], kept["signed_by"]) == (NAME, f"Dr {NAME}")
    assert kept["signed_at"].startswith(DAY)
    assert kept["date"] == DAY


def test_convert_and_save_go_by_the_regions_and_can_keep_identity(
    cli, tmp_path, screen, picture, labelled
):
    whole, out = screen.pixels(), tmp_path / "out"
    outcome = cli("convert", picture, out / "a.nrrd")
    assert "still shows text" in outcome.out
    api.save(out / "b.nrrd", api.open(picture))
    assert cli("convert", picture, out / "c.nrrd", "--keep-identity").status == 0
    api.save(out / "d.nrrd", api.open(picture), keep_identity=True)
    inside = whole * rectangle(screen.shape, REGION)[..., None]
    for name, wanted in zip("abcd", (inside, inside, whole, whole), strict=True):
        assert np.array_equal(rgb(out / f"{name}.nrrd"), wanted)

    assert cli("convert", labelled, out / "e.seg.nrrd", "--keep-identity").status == 0
    api.save(out / "f.seg.nrrd", api.open(labelled), keep_identity=True)
    assert cli("convert", labelled, out / "g.dcm", "--like", picture, "--keep-identity").status == 0
    assert naming(out) == ["e.seg.nrrd", "f.seg.nrrd", "g.dcm"]
    assert pydicom.dcmread(out / "g.dcm").PatientID == NAME


def test_a_patient_has_one_pseudonym_in_every_export(cli, tmp_path, picture):
    other = biopsies.patient(tmp_path / "other")
    names = []
    for number, paths in enumerate(([picture], [other, picture])):
        for path in paths:
            assert cli("study", "add", tmp_path / f"{number}.trus", path).status == 0
        out = tmp_path / f"out{number}"
        assert cli("study", "export", tmp_path / f"{number}.trus", out).status == 0
        names.append(
            {row["kind"]: row["patient_id"] for row in biopsies.records(out / "cases.csv")}
        )
    assert names[0]["frame"] == names[1]["frame"] != names[1]["volume"]
