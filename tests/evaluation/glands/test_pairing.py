"""Two exports of the same images, in which the same names stand for different ones."""

from dataclasses import replace

import numpy as np
import pytest

from tests.evaluation import cohorts
from tests.evaluation.cohorts import block
from tests.phantoms import noise_volume
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.writing import write
from trusviewer.inference.library import user_folder
from trusviewer.inference.patients import fingerprint


def export(folder, order, noted=True, images=True):
    """With `noted`, the masks record their source images, and the exported ones are altered."""
    for number, which in enumerate(order, 1):
        volume, name = noise_volume(), f"case{number:05d}.nii.gz"
        volume = replace(volume, voxels_zyx=np.roll(volume.voxels_zyx, which, axis=0))
        mask = block(x=(2 * which, 2 * which + 5))
        if noted:
            mask = replace(mask, of_image=fingerprint(volume))
            volume.voxels_zyx[:, :3] = 0
        write(folder / "masks" / name, mask)
        if images:
            write(folder / "images" / name, volume)
    return folder


@pytest.mark.parametrize("noted", [(True, True), (False, False), (True, False), (False, True)])
@pytest.mark.parametrize("part", ["", "masks"])
def test_masks_are_paired_by_their_images(cli, tmp_path, noted, part):
    ours = export(tmp_path / "a", [0, 1, 2], noted[0]) / part
    true = export(tmp_path / "b", [1, 0, 2], noted[1]) / part
    outcome = cli("evaluate", "masks", ours, true, "--against", ours, "--json")
    assert [(case["dice"], case["dice_b"]) for case in outcome.json["cases"]] == [(1, 1)] * 3
    assert "2 predictions paired by image" in outcome.err


def test_an_image_that_only_the_truth_has_is_a_failure_and_takes_no_namesake(cli, tmp_path):
    ours = export(tmp_path / "a", [0, 1], images=False)
    true = export(tmp_path / "b", [2, 0, 1], images=False)
    cases = cli("evaluate", "masks", ours, true, "--json").json["cases"]
    assert sorted((case["id"], case["dice"]) for case in cases) == [
        ("case00001", 0),
        ("case00002", 1),
        ("case00003", 1),
    ]


@pytest.mark.parametrize("noted", [True, False])
@pytest.mark.parametrize("part", ["", "masks", "masks/case00002.nii.gz"])
def test_namesakes_of_different_images_are_refused(cli, tmp_path, noted, part):
    ours, true = export(tmp_path / "a", [0, 1], noted), export(tmp_path / "b", [0, 2], noted)
    line = cli("evaluate", "masks", ours / part, true / part).refusal()
    assert "case00002.nii.gz outline different images" in line


def test_names_are_not_trusted_once_they_have_proved_wrong(cli, tmp_path):
    ours, true = export(tmp_path / "a", [0, 1], images=False), export(tmp_path / "b", [1, 0, 2])
    write(ours / "masks" / "case00003.nii.gz", block())
    assert "do not say which image" in cli("evaluate", "masks", ours, true).refusal()


def test_an_image_with_no_mask_is_no_prediction(cli, tmp_path):
    ours, true = export(tmp_path / "a", [0, 1]), export(tmp_path / "b", [0, 1])
    (ours / "masks" / "case00002.nii.gz").unlink()
    assert cli("evaluate", "masks", ours, true, "--json").json["failed"] == 1


def test_scores_that_lie_in_another_export_are_refused(cli, tmp_path, simulated_cores):
    cores = cohorts.cores_of(simulated_cores)[:2]
    ours, theirs = (cohorts.framed_cohort(tmp_path / n, simulated_cores, cores) for n in "ab")
    table = cohorts.write_scores(theirs / "scores.csv", cores, [0.2, 0.7])
    assert cli("evaluate", "cores", ours, "--scores", table, "--json").json["counted"] == 2
    first, second = sorted(theirs.glob("frames/*"))
    second.replace(first)
    assert "beside it is not the" in cli("evaluate", "cores", ours, "--scores", table).refusal()


def test_a_spacing_holds_for_one_run_and_no_result_outlives_it(cli, tmp_path):
    for name, mask in (("ours", block(z=(3, 6))), ("true", block())):
        cohorts.write_masks(tmp_path / name, {"a.nrrd": mask}, spacing_source=SpacingSource.MISSING)

    def distance(*more):
        result = cli("evaluate", "masks", tmp_path / "ours", tmp_path / "true", "--json", *more)
        return result.json["cases"][0]["hd95_mm"]

    spacings = (["--spacing", "1,1,2"], [], ["--spacing", "1,1,3", "-o", tmp_path / "out"], [])
    assert [distance(*each) for each in spacings] == [6, None, 9, None]
    assert not user_folder("choices").exists()
