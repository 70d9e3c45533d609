import os
import subprocess
import sys

import numpy as np
import openpyxl
import pypdfium2
import pytest

from tests import biopsies
from tests.biopsies import LEFT, NOTE, RIGHT, pages, records
from tests.cli.test_commands import MAIN
from trusviewer.domain.statements import WHOLE, Statement, Topic
from trusviewer.report import colours
from trusviewer.study.study import Study


@pytest.fixture
def study(cli, tmp_path):
    assert cli("study", "add", tmp_path / "s.trus", biopsies.patient(tmp_path / "data")).status == 0
    return tmp_path / "s.trus"


def say(path, *statements):
    study = Study(path)
    made = [Statement(*each, "reader", "2026-01-02T03:04:05+00:00") for each in statements]
    study.state(study.scans()[0].biopsy_key, None, made)


def test_a_report_begins_with_its_findings_and_needs_no_display_or_qt(study, tmp_path):
    environment = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    command = [MAIN, "report", study, "--patient", "P7", "-o", pdf := tmp_path / "r.pdf"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "PySide6" in done.stderr, "torch" in done.stderr) == (0, False, False)
    page, pictures = pages(pdf)
    assert all(name in page + pictures for name in ("Axial", "Coronal", "3D", "Along core 1"))
    for words in (
        "Positive cores 2 of 4, 1 pending",
        "Systematic 1 of 3, 1 pending",
        "Targeted 1 of 1",
        "Highest grade group 3 (4+3)",
        "Longest cancer 6.5 mm",
        "Side Left Planimetric",
        "3 Target 3+3 GG1 2 15 Left apex medial, by position",
        "The gland outline is unreviewed",
        "PSA density 0.164 ng/mL/mL, by the unreviewed outline",
        "4 Right apex Pending No coordinates",
        "Not signed off",
    ):
        assert words in page
    assert "Simulated" not in page
    assert "P7" not in str(pypdfium2.PdfDocument(pdf.read_bytes()).get_metadata_dict())


def test_a_left_core_is_printed_beside_the_l(cli, study, tmp_path):
    """By the page's own pixels and letters: on the map, and in the axial and coronal pictures."""
    cli("report", study, "--patient", "P7", "-o", tmp_path / "r.pdf")
    page = pypdfium2.PdfDocument((tmp_path / "r.pdf").read_bytes())[0]
    text, pixels = page.get_textpage(), np.asarray(page.render(scale=2).to_pil().convert("RGB"))
    found = {}
    for letter in "RL":
        search, found[letter] = text.search(letter, match_case=True, match_whole_word=True), []
        while hit := search.get_next():
            left, bottom, *_ = text.get_charbox(hit[0])
            found[letter].append((round(2 * left), round(2 * (page.get_height() - bottom))))
    pairs = [
        (r, left)
        for r in found["R"]
        for left in found["L"]
        if abs(r[1] - left[1]) < 3 and 0 < left[0] - r[0] < 450
    ]
    assert len(pairs) == 3
    for (start, level), (end, _) in pairs:
        part = pixels[level - 70 : level + 70, start:end].astype(int)
        ill, well = (
            np.nonzero(abs(part - look.colour).max(axis=2) < 12)[1]
            for look in (colours.SIGNIFICANT, colours.BENIGN)
        )
        assert well.mean() < (end - start) / 2 < ill.mean()


def test_users_text_stays_text(cli, study, tmp_path):
    long = "Müller 前列腺 &amp; </para>\n" + "word " * 1500
    say(study, (LEFT, Topic.NOTE, NOTE), (RIGHT, Topic.NOTE, "=1+1"), (WHOLE, Topic.NOTE, long))
    for ending in ("pdf", "xlsx", "csv"):
        options = "--patient", "P7", "--keep-identity", "-o", tmp_path / f"r.{ending}"
        assert cli("report", study, *options).status == 0
    text = " ".join(printed := pages(tmp_path / "r.pdf"))
    assert NOTE in text
    assert "Müller 前列腺 &amp; </para>" in text
    assert text.count("word") == 1500
    foot = "P7, anonymous case number 1 "
    assert all(foot in page and f" of {len(printed)}" in page for page in printed)
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx")["Cores"]
    (column,) = [cells for cells in sheet.columns if cells[0].value == "note"]
    assert [(cell.value, cell.data_type) for cell in column[1:3]] == [(NOTE, "s"), ("=1+1", "s")]
    assert [row["note"] for row in records(tmp_path / "r.csv")[:2]] == [NOTE, "'=1+1"]


def test_a_spreadsheet_has_the_figures_and_no_identity_unless_asked(cli, study, tmp_path):
    say(study, (RIGHT, Topic.GRADE, "4+5"))
    cli("report", study, "-o", tmp_path / "all.csv")
    first, second, *_ = records(tmp_path / "all.csv")
    assert [first[k] for k in ("positive", "cores", "highest_group", "psa_density")] == [
        "3",
        "4",
        "5",
        "0.164",
    ]
    assert (second["pathology"], second["table_pathology"], second["corrected"]) == (
        "4+5",
        "Benign",
        "True",
    )
    assert "P7" not in (tmp_path / "all.csv").read_text() + cli("report", study, "--json").out
    cli("report", study, "--keep-identity", "-o", tmp_path / "data" / "figures.csv")
    assert cli("study", "add", study, tmp_path / "data", "--json").json["cores"] == 4
    (named,) = cli("report", study, "--json", "--keep-identity").json["biopsies"]
    assert (named["patient"], named["core_table"][0]["core_id"]) == ("P7", LEFT)
    assert [named[k] for k in ("width_mm", "height_mm", "length_mm")] == pytest.approx(
        [50, 35, 40], abs=1
    )


@pytest.mark.parametrize("told_by", ["series_uid", "biopsy_date", "table"])
def test_two_biopsies_are_never_merged(cli, tmp_path, told_by):
    rows = [["P7,LBL,3+4,5.5,1.1", "P7,RAM,Benign,5.5,1.1"], ["P7,LBL,Benign,9,1.2"]]
    if told_by == "table":
        for year, own in zip(("2019", "2021"), rows, strict=True):
            biopsies.table(
                tmp_path / "data" / year / "t.csv", own, "patient_id,site,grade,psa,other"
            )
    else:
        biopsies.table(
            tmp_path / "data" / "t.csv",
            [*rows[0], *rows[1]],
            f"patient_id,site,grade,psa,{told_by}",
        )
    cli("study", "add", study := tmp_path / "s.trus", tmp_path / "data")
    result = cli("report", study, "--patient", "P7", "-o", tmp_path / "r.pdf", "--json").json
    assert [(b["positive"], b["cores"], b["psa_ng_ml"]) for b in result["biopsies"]] == [
        (1, 2, 5.5),
        (0, 1, 9),
    ]
    first, second = pages(tmp_path / "r.pdf")
    assert ("Biopsy 1 of 2" in first, "Biopsy 2 of 2" in second, "No cancer" in second) == (
        True,
    ) * 3
    assert "Biopsy 1" not in second
    assert (
        len(cli("report", study, "--patient", "P7", "--biopsy", 2, "--json").json["biopsies"]) == 1
    )


def test_refusals_write_nothing(cli, study, tmp_path):
    (old := tmp_path / "old.pdf").write_text("mine")
    for words, arguments in {
        "no patient 'P8'": ("--patient", "P8", "-o", tmp_path / "r.pdf"),
        "no biopsy 2": ("--patient", "P7", "--biopsy", 2, "-o", tmp_path / "r.pdf"),
        "--patient": ("-o", tmp_path / "r.pdf"),
        ".xlsx": ("--patient", "P7", "-o", tmp_path / "r.doc"),
        "exists": ("--patient", "P7", "-o", old),
        "is an input": ("-o", study, "--overwrite"),
    }.items():
        assert words in cli("report", study, *arguments).refusal()
    assert (list(tmp_path.glob("r.*")), old.read_text()) == ([], "mine")


def test_a_missing_image_is_said_on_the_page(cli, study, tmp_path):
    (tmp_path / "data" / "P7.nrrd").unlink()
    done = cli("report", study, "--patient", "P7", "-o", tmp_path / "r.pdf")
    assert (done.status, "P7.nrrd: it is missing" in done.err) == (1, True)
    (page,) = pages(tmp_path / "r.pdf")
    assert ("1 image that could not be read" in page, "None: no volume" in page) == (True, True)


def test_a_study_is_scored_once_and_the_model_stands_in_its_own_block(
    cli, simulated_cores, tmp_path
):
    lines = (simulated_cores / "metadata.csv").read_text().splitlines()
    names = [line.split(",")[0] for line in lines[1:5]]
    frames = [simulated_cores / "frames" / f"{name}.nrrd" for name in names]
    table, study = biopsies.table(tmp_path / "t.csv", lines[1:5], lines[0]), tmp_path / "s.trus"
    cli("study", "add", study, table, *frames[:2])
    assert cli("study", "run", study, "--json").json == {"images": 2, "ran": 2, "refused": 0}
    cli("study", "add", study, table, *frames[:3])
    assert cli("study", "run", study, "--json").json == {"images": 3, "ran": 1, "refused": 0}
    patient = lines[1].split(",")[1]
    (biopsy,) = cli("report", study, "--patient", patient, "-o", tmp_path / "r.pdf", "--json").json[
        "biopsies"
    ]
    alone = cli("classify", frames[0], "--json").json
    scores = [core["model_probability"] for core in biopsy["core_table"]]
    assert (len(scores), scores.count(None)) == (4, 1)
    assert pytest.approx(alone["cancer_probability"], abs=1e-4) in scores
    (page,) = pages(tmp_path / "r.pdf")
    findings, block = page.split("Model output")
    assert ("Simulated data, not a patient" in findings, "trusformer" in findings) == (True, False)
    for words in (
        "trusformer-compact",
        alone["trained_on"],
        "Threshold 0.",
        "no evidence about patients",
    ):
        assert words in block


@pytest.mark.real_data
def test_tcia_patient_0396(cli, real_data, tmp_path):
    cli("study", "add", study := tmp_path / "s.trus", real_data / "biopsy" / "tcia-cores.csv")
    cli("report", study, "--patient", "Prostate-MRI-US-Biopsy-0396", "-o", tmp_path / "r.pdf")
    page, _pictures = pages(tmp_path / "r.pdf")
    for words in (
        "cores 11 of 17",
        "Highest grade group 2 (3+4)",
        "PSA 12.2 ng/mL",
        "42.65 mL",
        "density 0.286",
    ):
        assert words in page
    everyone = cli("report", study, "--json").json["biopsies"]
    assert (len(everyone), sum(each["positive"] for each in everyone)) == (310, 4345 - 3137)


def test_the_pdf_tells_targets_apart_by_label_and_specimen(cli, tmp_path):
    rows = "7,S24-118,Target 1,Benign", "7,S24-119,Target 2 (R),3+4"
    table = biopsies.table(tmp_path / "t.csv", rows, "patient_id,core_id,site,grade")
    cli("study", "add", study := tmp_path / "s.trus", table)
    cli("report", study, "--patient", "7", "-o", tmp_path / "r.pdf")
    (page,) = biopsies.pages(tmp_path / "r.pdf")
    assert "S24-118 Target 1 Benign" in page
    assert "S24-119 Target 2 (R) 3+4" in page
    assert "S24-11" not in cli("report", study, "--json").out
