"""`evaluate readers` against values worked by hand, and scikit-learn's."""

import json
import math

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score, f1_score

from tests.evaluation.cohorts import block, write_masks
from tests.study.clinic import Clinic, pixels
from tests.study.readings import GLAND, annotate, say, slab
from trusviewer.domain.label import Label
from trusviewer.domain.lesion import SCORES
from trusviewer.domain.statements import Topic
from trusviewer.study.label_fields import label_field

VOXEL_ML = 0.21 * 0.5 * 1.25 / 1000


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)


def evaluate(clinic, *options):
    return clinic.cli("evaluate", "readers", clinic.path, "--json", *options).json


def band(entry, tip):
    return {"needle@0": {"kind": "band", "entry": entry, "tip": tip, "width": 2}}


def test_outlines_and_volumes_with_the_worst_first(clinic):
    for name, ours, theirs in (("a", 4, 5), ("b", 2, 6), ("c", 5, 3), ("d", 4, 0)):
        clinic.add(clinic.volume(f"{name}.nii.gz"))
        annotate(clinic.path, name, "Ann", slab(ours))
        annotate(clinic.path, name, "Bo", slab(theirs or 1), "accepted" if theirs else None)
    result = evaluate(clinic, "--out", out := clinic.folder / "out")
    (pair,), cases = result["pairs"], result["cases"]
    assert [(case["name"], case["dice"]) for case in cases] == [
        ("b", 0.5),
        ("c", 0.75),
        ("a", 8 / 9),
    ]
    first, second = np.zeros((2, 6, 7, 8), bool)
    first[slab(4)] = second[slab(5)] = True
    assert cases[2]["dice"] == pytest.approx(f1_score(first.ravel(), second.ravel()))
    # The far face of b's longer outline is 4 columns of 0.21 mm away, and over 5% of the surfaces.
    assert cases[0]["hd95_mm"] == pytest.approx(0.84)
    assert (pair["readers"], pair["cases"]) == (["Ann", "Bo"], 3)
    assert pair["mean_dice"] == pytest.approx((0.5 + 0.75 + 8 / 9) / 3)
    # Bo less Ann is 1, 4 and -2 columns of 16 voxels: a mean of 1, and a deviation of 3.
    fit, column_ml = pair["bland_altman_ml"], 16 * VOXEL_ML
    assert np.divide([fit["bias"], *fit["limits"]], column_ml) == pytest.approx([1, -4.88, 6.88])
    assert result["cautions"] == ["In 1 case a reading is not accepted yet, and is left out"]
    assert json.loads((out / "summary.json").read_text())["pairs"] == result["pairs"]
    assert (out / "pair-1-volumes.png").is_file()
    text = clinic.cli("evaluate", "readers", clinic.path).out
    assert "Worst disagreements\n  b (Ann and Bo): Gland Dice 0.500. Gland HD95 0.84 mm" in text


def test_needles_on_frames(clinic):
    Image.fromarray(pixels("plain", (9, 8))).save(clinic.folder / "plain.png")
    clinic.add(clinic.frame("both.nrrd"), clinic.frame("one.nrrd"), clinic.folder / "plain.png")
    for name in ("both", "one", "plain"):
        annotate(clinic.path, name, "Ann", **band([1, 1], [7, 1]))
    for name in ("both", "plain"):
        annotate(clinic.path, name, "Bo", **band([1, 1], [4, 5]))
    annotate(clinic.path, "one", "Bo", review="no needle", **{"needle@0": {"kind": "none"}})
    result = evaluate(clinic)
    (pair,), cases = result["pairs"], {case["name"]: case for case in result["cases"]}
    # The tips are 3 and 4 pixels of 0.1 mm apart, and Bo's needle falls 4 in 3.
    assert pair["mean_tip_distance_mm"] == pytest.approx(0.5)
    assert pair["mean_angle_deg"] == pytest.approx(math.degrees(math.atan(4 / 3)))
    assert (pair["mean_dice"], pair["unmatched"], cases["one"]["unmatched"]) == (None, 1, 1)
    assert cases["plain"]["tip_distance_mm"] is None
    assert 0 < cases["plain"]["needle_dice"] == cases["both"]["needle_dice"] < 1


def test_needles_in_a_volume_pair_by_place_whatever_their_order(clinic):
    clinic.add(clinic.volume("v.nii.gz"))
    near, far = [[0, 0, 0], [0, 5, 0]], [[7, 0, 5], [7, 5, 5]]
    annotate(clinic.path, "v", "Ann", tracks={"Needle 1": near, "Needle 2": far})
    tilted, third = [[0, 0, 0], [0, 5, 2]], [[4, 6, 3], [4, 6, 2]]
    annotate(
        clinic.path, "v", "Bo", tracks={"Needle 1": far, "Needle 2": third, "Needle 3": tilted}
    )
    (case,) = evaluate(clinic)["cases"]
    # One pair is alike. The other is 2.5 mm long, and Bo's tip lies two slices of 1.25 mm aside.
    assert (case["tip_distance_mm"], case["angle_deg"]) == pytest.approx(
        (2.5 / 2, 45 / 2), abs=1e-4
    )
    assert case["unmatched"] == 1


def test_lesions_pair_by_overlap(clinic):
    clinic.add(clinic.volume("v.nii.gz"))
    drawn = {
        "Ann": {"label a": (np.s_[0, :2, :4], 4), "label b": (np.s_[5, 5:, 5:], 3)},
        "Bo": {"label c": (np.s_[3, 3, 3:5], 2), "label d": (np.s_[0, :2, 2:6], 5)},
    }
    for reader, lesions in drawn.items():
        fields = {
            key: label_field(Label(key, "Lesion", (1, 2, 3), score=SCORES[f"PRI-MUS {n}"]), True)
            for key, (_, n) in lesions.items()
        }
        boxes = {f"{key}@0": box for key, (box, _) in lesions.items()}
        annotate(clinic.path, "v", reader, boxes | {GLAND: slab(4)}, **fields)
    (case,) = evaluate(clinic)["cases"]
    assert (case["lesion_dice"], case["unmatched"]) == (0.5, 2)
    assert (case["pri_mus_a"], case["pri_mus_b"]) == (4, 5)


def test_kappa_of_three_readers_uses_each_ones_latest_score(clinic):
    rows = (f"c{n},P{n // 2},Benign" for n in range(12))
    for n in range(12):
        clinic.frame(f"c{n}.nrrd")
    clinic.table("t.csv", *rows, headings="core_id,patient_id,grade")
    clinic.add(clinic.folder)
    given = dict(
        zip(("Ann", "Bo", "Cy"), np.random.default_rng(3).integers(1, 6, (3, 12)), strict=True)
    )
    say(clinic.path, "c0", "Ann", "c0", Topic.PRI_MUS, 1 + int(given["Ann"][0]) % 5)
    for reader, scores in given.items():
        for n, score in enumerate(scores.tolist()):
            say(clinic.path, f"c{n}", reader, f"c{n}", Topic.PRI_MUS, score)
    pairs = evaluate(clinic)["pairs"]
    assert [pair["readers"] for pair in pairs] == [["Ann", "Bo"], ["Ann", "Cy"], ["Bo", "Cy"]]
    for pair in pairs:
        for name in ("linear", "quadratic"):
            scores = map(given.get, pair["readers"])
            expected = cohen_kappa_score(*scores, labels=[1, 2, 3, 4, 5], weights=name)
            low, high = pair["intervals"][f"kappa_{name}"]
            assert low < pair[f"kappa_{name}"] == pytest.approx(expected)
            assert expected < high


def test_one_reader_is_refused_and_an_unreadable_image_is_named(clinic):
    clinic.add(clinic.volume("a.nii.gz"), clinic.volume("b.nii.gz"))
    for reader in ("Ann", "Bo"):
        assert "no two readers" in clinic.cli("evaluate", "readers", clinic.path).refusal()
        for name in "ab":
            annotate(clinic.path, name, reader, slab(len(reader)))
    (clinic.folder / "b.nii.gz").unlink()
    done = clinic.cli("evaluate", "readers", clinic.path, "--json")
    assert (done.status, json.loads(done.out)["pairs"][0]["cases"]) == (1, 1)
    assert "b.nii.gz: it is missing" in done.err


def test_gland_analysis_has_bland_altman(cli, tmp_path):
    predicted = {"a": block(z=(3, 6)), "b": block(), "c": block(z=(0, 0))}
    true = write_masks(tmp_path / "true", dict.fromkeys("abc", block()))
    result = cli(
        "evaluate", "masks", write_masks(tmp_path / "ours", predicted), true, "--json"
    ).json
    # Half, all and none of the true volume: errors of -0.5, 0 and -1, whose deviation is 0.5.
    fit, true_ml = result["bland_altman_ml"], result["cases"][0]["true_ml"]
    assert np.divide([fit["bias"], *fit["limits"]], true_ml) == pytest.approx([-0.5, -1.48, 0.48])
