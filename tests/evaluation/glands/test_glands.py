from dataclasses import replace

import numpy as np
import pytest

from tests.evaluation.cohorts import block, model_that_saw, write_masks
from tests.phantoms import noise_volume
from trusviewer.domain.geometry import SpacingSource, vector3
from trusviewer.domain.volume import Mask
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.inference.model import DEFAULT_GLAND_MODEL
from trusviewer.inference.patients import fingerprint

EMPTY = block(z=(0, 0))


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(predicted, true, *more, **grid):
        folders = (
            write_masks(tmp_path / name, masks, **grid)
            for name, masks in (("ours", predicted), ("true", true))
        )
        return cli("evaluate", "masks", *folders, "--json", *more)

    return run


def test_masks_pair_by_name_and_sensitivity_is_of_the_truth(evaluate):
    predicted = {"B_pred.nrrd": block(z=(3, 6)), "a": block(), "stray": block()}
    outcome = evaluate(predicted, {"a": block(), "b": block()})
    worst, best = outcome.json["cases"]
    assert (worst["id"], worst["sensitivity"], worst["volume_error"]) == ("b", 0.5, -0.5)
    assert (worst["dice"], worst["hd95_mm"]) == pytest.approx((2 / 3, 3.75))
    assert (worst["dice_apex"], worst["dice_base"]) == (1, 0)
    assert (best["dice"], best["hd95_mm"]) == (1, 0)
    assert "1 prediction with no true mask: stray" in outcome.err


def test_a_file_that_was_passed_over_is_among_the_remarks(evaluate, tmp_path):
    for folder in ("ours", "true"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "more.zip").write_bytes(b"PK\3\4")
    outcome = evaluate({"a": block()}, {"a": block()})
    assert (outcome.status, outcome.err.count("more.zip: ")) == (0, 2)


def test_an_empty_or_missing_prediction_is_a_failure_in_every_figure(evaluate):
    result = evaluate({"a": block(), "b": EMPTY}, dict.fromkeys("abc", block())).json
    assert [(case["dice"], case["hd95_mm"], case["failure"]) for case in result["cases"]] == [
        (0, None, "the prediction is empty"),
        (0, None, "no prediction of this name"),
        (1, 0, ""),
    ]
    assert (result["failed"], result["counted"], result["median_hd95_mm"]) == (2, 3, None)
    assert result["mean_dice"] == pytest.approx(1 / 3)


def test_unchanged_files_are_not_read_again_and_a_changed_one_is(
    cli, evaluate, tmp_path, monkeypatch
):
    first = evaluate({"a": block(z=(3, 6)), "b": EMPTY}, dict.fromkeys("ab", block())).json
    command = "evaluate", "masks", tmp_path / "ours", tmp_path / "true", "--json"
    with monkeypatch.context() as patch:
        patch.delattr("trusviewer.evaluation.glands.scoring.read_prediction")
        assert cli(*command).json == first
    write_masks(tmp_path / "ours", {"a": block()})
    assert cli(*command).json["mean_dice"] == 0.5


def test_a_damaged_file_is_named_and_the_rest_are_scored(evaluate, tmp_path):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours" / "b.nii.gz").write_bytes(b"not a mask")
    outcome = evaluate({"a": block(), "c": block()}, {"a": block(), "b": block(), "c": EMPTY})
    assert outcome.status == 1
    assert [
        name in line
        for name, line in zip(
            ("b.nii.gz", "true/c.nii.gz: the mask is empty"), outcome.err.splitlines(), strict=True
        )
    ] == [True] * 2
    result = replace(outcome, status=0).json
    assert (result["mean_dice"], result["left_out"]) == (0.5, {"not scored": 1})


def test_what_is_predicted_beyond_a_cropped_truth_counts(evaluate):
    whole = block().grid
    grid = replace(whole, size_xyz=(10, 12, 6), origin_lps=vector3(whole.point_lps((4, 8, 3))))
    (case,) = evaluate({"a": block(z=(0, 12))}, {"a": Mask(np.ones((6, 12, 10), bool), grid)}).json[
        "cases"
    ]
    assert (case["dice"], case["sensitivity"], case["hd95_mm"]) == pytest.approx((2 / 3, 1, 3.75))


def test_no_millimetres_without_a_calibration(evaluate):
    pair = {"a.nrrd": block(z=(3, 6)), "b.nrrd": EMPTY}, {"a.nrrd": block(), "b.nrrd": block()}
    result = evaluate(*pair, spacing_source=SpacingSource.MISSING).json
    assert [case["hd95_mm"] for case in result["cases"]] == [None, None]
    assert result["failed"] == 1
    assert any("uncalibrated" in line for line in result["cautions"])
    given = evaluate(*pair, "--spacing", "1,1,2", spacing_source=SpacingSource.MISSING).json
    assert given["cases"][1]["hd95_mm"] == 6


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["x"], "no mask in it is named like"), (["a", "a.nrrd"], "several files are named a")],
)
def test_masks_that_cannot_be_paired_are_refused(evaluate, names, cause):
    assert cause in evaluate(dict.fromkeys(names, block()), {"a": block()}).refusal()


def test_two_folders_get_a_paired_t_test(evaluate, tmp_path):
    from scipy import stats

    first = {f"c{n}": block(x=(4, 8 + n)) for n in range(6)}
    other = write_masks(tmp_path / "other", {f"c{n}": block(x=(4, 13 + n % 2)) for n in range(6)})
    result = evaluate(first, dict.fromkeys(first, block()), "--against", other).json
    ours, theirs = np.array([(case["dice"], case["dice_b"]) for case in result["cases"]]).T
    assert result["difference"]["p_values"]["dice"] == pytest.approx(
        stats.ttest_rel(ours, theirs).pvalue
    )
    assert result["difference"]["mean_dice"] == pytest.approx((theirs - ours).mean())
    assert result["difference"]["disagreeing"] == (theirs - ours >= 0.05).sum()


def test_a_model_scores_as_its_saved_masks_do(cli, tmp_path, simulated_volumes):
    import shutil

    data, images = tmp_path / "data", sorted((simulated_volumes / "images").iterdir())[:2]
    for kind in ("images", "masks"):
        (data / kind).mkdir(parents=True)
        for image in images:
            shutil.copy(simulated_volumes / kind / image.name, data / kind)
    model = model_that_saw(tmp_path / "mine", DEFAULT_GLAND_MODEL, [fingerprint(read(images[1]))])
    assert cli("segment", images[0], "-o", tmp_path / "saved" / images[0].name).status == 0
    result = cli(
        "evaluate", "glands", data, "--model", model, "--against", tmp_path / "saved", "--json"
    ).json
    assert (result["counted"], result["left_out"]) == (1, {"trained on": 1})
    assert (result["difference"]["mean_dice"], result["difference"]["median_hd95_mm"]) == (0, 0)
    assert list(result["regions"]) == ["apex", "mid", "base"]


def test_finding_no_gland_is_a_failure_and_a_refusal_is_not(cli, tmp_path):
    grids = {
        "noise": block().grid,
        "unscaled": replace(block().grid, spacing_source=SpacingSource.MISSING),
    }
    for name, grid in grids.items():
        write(tmp_path / "images" / f"{name}.nrrd", noise_volume(grid))
        write(tmp_path / "masks" / f"{name}.nrrd", block(grid=grid))
    outcome = cli("evaluate", "glands", tmp_path, "--json")
    assert "unscaled.nrrd: uncalibrated" in outcome.err
    noise, unscaled = replace(outcome, status=0).json["cases"]
    assert (noise["dice"], noise["failure"][:14]) == (0, "no gland found")
    assert (unscaled["dice"], unscaled["left_out"]) == (None, "Not scored")


@pytest.mark.real_data
def test_real_masks_have_their_millimetres_and_no_apex(cli, real_data):
    masks = real_data / "trus-volumes" / "masks"
    result = cli("evaluate", "masks", masks, masks, "--json").json
    volumes = {case["id"]: round(case["true_ml"], 1) for case in result["cases"]}
    assert list(dict(sorted(volumes.items())).values()) == [46.3, 31.2, 31.2, 33.8]
    assert (result["mean_dice"], result["regions"]) == (1, {})
