"""One DICOM study has one report, with a heading, key images and pages that are filled."""

import random

import numpy as np
import pypdfium2
import pytest

from tests import biopsies
from tests.biopsies import pages
from tests.formats.dicom import dicom_files as files
from trusviewer.figures.figure import Figure, Label
from trusviewer.report import colours, gallery
from trusviewer.report.pdf import Examination, Pictures, write_pdf
from trusviewer.report.pdf_styles import HEIGHT, WIDTH
from trusviewer.session.loading.records import restore
from trusviewer.session.review.reporting import Report
from trusviewer.study import markup
from trusviewer.study.study import Study

HEADER = {
    "PatientID": "4471203",
    "PatientName": "Müller^Hans^J",
    "PatientBirthDate": "19560304",
    "SpecificCharacterSet": "ISO_IR 192",
    "StudyDate": "20240312",
    "InstitutionName": "St <b>Elsewhere",
    "OperatorsName": "Roe^Jane",
    "PixelSpacing": [0.5, 0.5],
}


def write_examination(folder, seed=0, **fields):
    """A still, a cine of 6 frames and a volume of 4 slices."""
    pixels = np.random.default_rng(seed).integers(0, 90, (11, 60, 80), np.uint8)

    def save(name, frames, series, **own):
        own |= {"SeriesInstanceUID": f"1.2.{seed + 1}.{series}"}
        files.save(folder / f"{name}.dcm", files.ultrasound(frames, **HEADER | fields | own))

    save("a_still", pixels[:1], 1)
    save("cine", pixels[1:7], 2, FrameTime=40)
    for n in range(4):
        pose = {
            "ImagePositionPatient": [0, 0, 2 * n],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        }
        save(f"volume/{n}", pixels[7 + n][None], 3, **pose)
    return folder


def report(cli, study, patient="4471203"):
    pdf = study.with_suffix(".pdf")
    done = cli("report", study, "--patient", patient, "-o", pdf, "--overwrite")
    assert done.status == 0, done.err
    return " ".join(pages(pdf))


def test_one_dicom_study_has_one_report_and_only_that_names_anyone(cli, tmp_path):
    write_examination(tmp_path / "in" / "first")
    write_examination(tmp_path / "in" / "next", 1, StudyInstanceUID="1.2.9", StudyDate="20250101")
    cli("study", "add", study := tmp_path / "s.trus", tmp_path / "in")
    text = report(cli, study)
    assert text.count("Prostate ultrasound report") == 2
    for words in (
        "Name Müller, Hans J",
        "Date of birth 1956-03-04",
        "Date 2024-03-12",
        "Date 2025-01-01",
        "Institution St <b>Elsewhere",
        "Operator Roe, Jane",
        "cine, frame 1 of 6",
    ):
        assert words in text
    listed = cli("report", study, "--json")
    assert len({each["examination"] for each in listed.json["biopsies"]}) == 2
    metadata = pypdfium2.PdfDocument(study.with_suffix(".pdf").read_bytes()).get_metadata_dict()
    kept = listed.out + str(metadata) + study.read_bytes().decode(errors="ignore")
    assert [word for word in ("Hans", "1956", "Elsewhere", "Jane") if word in kept] == []


def test_another_patients_header_gives_no_name_and_joins_no_examination(cli, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", write_examination(tmp_path / "in"))
    assert cli("study", "move", study, "cine", "--to", "P9").status == 0
    assert "Hans" not in report(cli, study, "P9")
    assert "cine" not in report(cli, study)


def test_details_outlast_a_volume_that_is_added_later(cli, tmp_path):
    cli(
        "study",
        "add",
        study := tmp_path / "s.trus",
        write_examination(tmp_path / "in") / "cine.dcm",
    )
    details = "study", "details", study, "--patient", "4471203", "--json"
    cli(*details, "--operator", "Dr Who")
    cli("study", "add", study, tmp_path / "in")
    assert cli(*details).json["operator"] == "Dr Who"
    assert cli(*details, "--operator", "").json["operator"] == "Roe, Jane"


def test_a_cines_report_draws_its_painted_needle_on_the_annotated_frame(cli, tmp_path):
    cli("study", "add", path := tmp_path / "s.trus", write_examination(tmp_path) / "cine.dcm")
    (scan,) = (study := Study(path)).scans()
    opened = restore(study, scan, note=True)
    painted, name = np.zeros((1, 60, 80), bool), markup.key(markup.NEEDLE, 3)
    painted[0, 20:30, 10:60] = True
    opened.annotations.paint(name, painted)
    opened.annotations.set(name, markup.PAINTED)
    opened.annotations.finish("Paint", "reader")
    study.save(scan.id, opened.record, opened.annotations.history)
    text = report(cli, path)
    assert ("Frame 4 of 6" in text, "Frame 1 of 6" in text) == (True, False)
    page = pypdfium2.PdfDocument(path.with_suffix(".pdf").read_bytes())[0]
    pixels = np.asarray(page.render().to_pil().convert("RGB")).astype(int)
    _, across = np.nonzero(abs(pixels - colours.NEEDLE).max(axis=2) < 30)
    assert np.ptp(across) / WIDTH == pytest.approx(50 / 80, abs=0.01)


def test_details_and_key_images_are_set_from_the_shell(cli, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", biopsies.patient(tmp_path / "data"))
    details = "study", "details", study, "--patient", "P7"
    for words, wrong in {
        "from 1 to 60": ("--key-image", "axial:61", "--operator", "Nobody"),
        "no frames": ("--key-image", "frame:1"),
        "axial, sagittal, coronal": ("--key-image", "oblique:1"),
        "not one certain date": ("--date", "01/02/2024"),
        "12-core, transperineal": ("--map", "other"),
    }.items():
        assert words in cli(*details, *wrong).refusal()
    options = "--date", "1 Feb 2024", "--map", "transperineal", "--key-image", "Sagittal:30"
    assert cli(*details, *options, "--json").json == {
        "date": "2024-02-01",
        "institution": None,
        "operator": None,
        "map": "transperineal",
        "key_images": ["Sagittal, slice 30 of P7"],
    }
    text = report(cli, study, "P7")
    assert ("Key image: Sagittal 30 / 90" in text, "left sectors" in text) == (True, True)
    assert cli(*details, "--key-image", "none", "--json").json["key_images"] == []


def test_hundreds_of_pictures_of_any_shape_and_a_long_caption_are_printed(cli, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", biopsies.table(tmp_path / "t.csv"))
    job = Report(Study(study))
    (sheet,) = job.write(None, job.biopsies)
    shapes = [(360, 290), (360, 8), (360, 9000)] * 200
    figures = [Figure(size, True, [Label((5, 4), f"P{n}.")]) for n, size in enumerate(shapes)]
    write_pdf(tmp_path / "r.pdf", [Examination(sheet, pictures=Pictures(figures, "word " * 4000))])
    text = " ".join(pages(tmp_path / "r.pdf"))
    assert (text.count("word"), "P0." in text, "P597." in text) == (4000, True, True)


def test_pictures_are_large_and_leave_no_page_half_blank():
    rng = random.Random(0)
    for _ in range(200):
        ratios = [rng.choice((1.24, 1.24, 1.33, 1.65, 1.0)) for _ in range(rng.randint(1, 16))]
        left = rng.uniform(0, 0.75) * HEIGHT
        layout = gallery.paginate(ratios, WIDTH, left, HEIGHT, 40)
        rows = [row for page in layout for row in page]
        assert [n for r in rows for n in range(r.first, r.first + r.count)] == [*range(len(ratios))]
        assert min(r.height * ratios[r.first] for r in rows) >= gallery.SMALLEST - 1e-6
        for room, page in zip((left, *[HEIGHT] * 9), layout, strict=False):
            blank = room - sum(row.height + 4 + (0 if row.first else 40) for row in page)
            assert -1e-6 <= blank < (0.54 if len(ratios) == 1 else 0.4) * HEIGHT
