"""Data sets that keep a frame's needle, scale or pathology in files beside it."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.domain.volume import Mask
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.study.study import Study

NEEDLE = np.zeros((60, 90), bool)
NEEDLE[40:48, 10:50] = True
BENIGN = {"Diagnosis": "Benign", "GG": math.nan, "% Cancer": math.nan, "PRI-MUS": 2}
CANCER = {"Diagnosis": "Carcinoma", "GG": 3.0, "% Cancer": 40.0, "PRI-MUS": 5}


def speckle(seed):
    return np.random.default_rng(seed).integers(0, 255, NEEDLE.shape, np.uint8)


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
