"""Data sets that keep a frame's needle, scale or pathology in files beside it."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from tests.bmode_cores import write_cores
from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.tables.core_table import read_cores
from trusviewer.formats.writing import write
from trusviewer.study.study import Study

NEEDLE = np.zeros((60, 90), bool)
NEEDLE[40:48, 10:50] = True
BENIGN = {"Diagnosis": "Benign", "GG": math.nan, "% Cancer": math.nan, "PRI-MUS": 2}
CANCER = {"Diagnosis": "Carcinoma", "GG": 3.0, "% Cancer": 40.0, "PRI-MUS": 5}


def speckle(seed):
    fade = np.linspace(150, 0, len(NEEDLE), dtype=np.uint8)[:, None]
    return fade + np.random.default_rng(seed).integers(0, 100, NEEDLE.shape, np.uint8)


def write_core(root, case, cine, seed, facts, mask=NEEDLE):
    (folder := root / case / cine).mkdir(parents=True)
    Image.fromarray(speckle(seed)).convert("RGB").save(folder / "image.png")
    Image.fromarray(mask.astype(np.uint8) * 255).save(folder / "needle_mask.png")
    info = {"cine_id": cine, "case": case, "center": "UA", "heightMm": 30, "widthMm": 36}
    (folder / "info.json").write_text(json.dumps(info | {"age": 67, "psa": 6.1} | facts))
    return folder / "image.png"


@pytest.fixture
def optimum(tmp_path):
    for seed, (case, cine) in enumerate([(c, n) for c in ("UA-01", "UA-02") for n in "12"]):
        write_core(tmp_path / "data", case, cine, seed, CANCER if seed == 1 else BENIGN)
    return tmp_path / "data"


def described(entries):
    return [
        (e.patient, e.source.path.parts[-3:-1], str(e.core.grade), e.core.involvement_percent)
        for e in entries
    ]


EXPECTED = [
    ("UA-01", ("UA-01", "1"), "Benign", None),
    ("UA-01", ("UA-01", "2"), "GG3", 40),
    ("UA-02", ("UA-02", "1"), "Benign", None),
    ("UA-02", ("UA-02", "2"), "Benign", None),
]


def test_each_image_has_its_own_core_though_cine_ids_repeat(optimum):
    found = discover([optimum])
    assert (described(found.entries), found.problems) == (EXPECTED, [])
    assert {entry.clinical for entry in found.entries} == {Clinical(6.1, 67)}
    frame = read(found.entries[0].source)
    assert frame.spacing_mm == (0.4, 0.5)
    assert np.array_equal(frame.needle.inside, NEEDLE)


def test_a_study_has_one_biopsy_a_case_and_keeps_the_age(cli, optimum, tmp_path):
    for _ in range(2):
        assert cli("study", "add", tmp_path / "s.trus", optimum, "--json").json["images"] == 4
    scans = Study(tmp_path / "s.trus").scans()
    assert described(scan.entry for scan in scans) == EXPECTED
    assert len({scan.biopsy_id for scan in scans}) == 2
    assert {scan.clinical() for scan in scans} == {Clinical(6.1, 67)}


def test_a_smaller_needle_mask_covers_the_whole_frame(tmp_path):
    frame = read(write_core(tmp_path, "A", "1", 0, BENIGN, NEEDLE[::2, ::2]))
    assert np.array_equal(frame.needle.inside, NEEDLE)


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        (BENIGN | {"% Cancer": 20}, "benign, yet gives an amount"),
        (BENIGN | {"GG": 2}, "disagree"),
        (CANCER | {"psa": "high"}, "psa 'high' is not a number"),
    ],
)
def test_a_contradictory_core_is_refused_by_its_file(tmp_path, facts, cause):
    write_core(tmp_path, "A", "1", 0, facts)
    found = discover([tmp_path])
    assert "info.json" in found.problems[0]
    assert cause in found.problems[0]
    assert found.entries[0].core is None


def test_no_diagnosis_is_pending_and_no_size_is_uncalibrated(tmp_path):
    image = write_core(tmp_path, "A", "1", 0, {"GG": math.nan, "widthMm": None})
    assert discover([tmp_path]).entries[0].core.grade is None
    assert read(image).spacing_mm is None


@pytest.mark.parametrize("name", ["a.nrrd", "a-needle.nii.gz", "a.png"])
def test_a_frame_takes_its_needle_from_the_needles_folder(tmp_path, name):
    frame = Frame(speckle(0)[None], (0.4, 0.5), SpacingSource.HEADER)
    write(tmp_path / "frames/a.nrrd", frame)
    write(tmp_path / "needles" / name, Mask(NEEDLE[None], frame.grid))
    (entry,) = discover([tmp_path]).entries
    assert np.array_equal(read(entry.source).needle.inside, NEEDLE)
    (tmp_path / "needles" / name).write_bytes(b"damaged")
    with pytest.raises(TrusError, match="needles"):
        read(entry.source)


def test_psa_and_age_may_stand_on_one_row_and_a_band_of_ages_is_unknown(tmp_path):
    for seed, name in enumerate("abc"):
        write(tmp_path / f"{name}.nrrd", Frame(speckle(seed)[None], (1, 1), SpacingSource.HEADER))
    (tmp_path / "metadata.csv").write_text(
        "patient_id,core_id,grade,PSA,Age\nP1,a,Benign,6.1,67\nP1,b,3+4,,\nP2,c,Benign,4,60-69\n"
    )
    expected = [Clinical(6.1, 67), Clinical(6.1, 67), Clinical(4, None)]
    assert [entry.clinical for entry in discover([tmp_path]).entries] == expected


def test_keys_match_in_any_spelling_and_may_not_disagree(tmp_path):
    image = write_core(tmp_path, "A", "1", 0, {})
    info = {"PSA": 5, "Age": 60, "grade group": 3, "%Cancer": 40, "widthmm": 45, "Height_mm": 30}
    image.with_name("info.json").write_text(json.dumps(info))
    (entry,) = discover([tmp_path]).entries
    assert (entry.core.grade.group, entry.core.involvement_percent) == (3, 40)
    assert (entry.clinical, read(image).spacing_mm) == (Clinical(5, 60), (0.5, 0.5))
    image.with_name("info.json").write_text(json.dumps(info | {"psa": 6}))
    assert "gives psa twice" in discover([tmp_path]).problems[0]


def test_an_involvement_that_may_be_a_fraction_is_asked_about(cli, tmp_path):
    data, study = tmp_path / "data", tmp_path / "s.trus"
    for seed, share in enumerate((0.8, 1)):
        write_core(data, f"A{seed}", "1", seed, CANCER | {"% Cancer": share})
    first, second = discover([data]).problems
    assert "0.8% or 80%" in first
    assert "1% or 100%" in second
    assert cli("study", "add", study, data).status
    assert not cli("study", "add", study, data, "--involvement", "fraction").status
    assert [s.entry.core.involvement_percent for s in Study(study).scans()] == [80, 100]
    write_core(data, "A2", "1", 2, CANCER)
    assert discover([data]).problems == [first]


def test_a_psa_given_as_a_limit_is_unknown(tmp_path):
    write_core(tmp_path / "data", "A", "1", 0, CANCER | {"psa": "<0.1"})
    (table := tmp_path / "t.csv").write_text("patient_id,core_id,grade,psa\nA,1,3+4,< 0.1")
    for core in (discover([tmp_path / "data"]).entries[0].core, *read_cores(table).cores):
        assert (core.positive, core.psa_ng_ml) == (True, None)


def test_an_export_gives_each_biopsys_psa_and_no_age_over_90(cli, tmp_path):
    data, study = tmp_path / "data", tmp_path / "s.trus"
    rows = ["patient_id,biopsy_id,core_id,grade,psa,age", "A,X,c00,3+4,5,88.5", "A,Y,c01,3+4,9,93"]
    write_cores(data, 2).joinpath("metadata.csv").write_text("\n".join(rows))
    cli("study", "add", study, data)
    assert not cli("study", "export", study, tmp_path / "out").status
    exported = {entry.clinical for entry in discover([tmp_path / "out"]).entries}
    assert exported == {Clinical(5, 88), Clinical(9, 90)}
