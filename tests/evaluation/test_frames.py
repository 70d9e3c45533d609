from dataclasses import replace

import nibabel
import numpy as np
import pytest

from tests.frames import LEFT, SHAPE, TOP, cine, still, write_screen, written
from trusviewer import api
from trusviewer.domain.volume import Mask
from trusviewer.evaluation.frames.reading import find_frames, read_outlined
from trusviewer.metrics.frame_outlines import frame_scores


def write_pair(folder, name, frame, planes):
    written(folder / "frames" / f"{name}.nrrd", frame)
    grid = replace(frame.grid, size_xyz=planes.shape[::-1])
    written(folder / "labels" / f"{name}.nrrd", Mask(planes, grid).in_time())


def write_microsegnet(folder, split, numbers, spacing=(1, 1, 1)):
    for number in numbers:
        frame, glands = cine([number, None, number])
        for name, values in (
            ("micro_ultrasound_scans/microUS", frame.pixels),
            ("expert_annotations/expert_annotation", glands),
            ("non_expert_annotations/nonexpert_annotation", ~glands),
        ):
            path = folder / split / f"{name}_{split}_{number + 1:02d}.nii.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            image = nibabel.Nifti1Image(values.T.astype(np.uint8), np.diag([*spacing, 1]))
            nibabel.save(image, path)


def test_scores_by_hand():
    truth, found = np.zeros((2, 4, 20, 30), bool)
    truth[:2, 5:15, 5:15], found[0, 5:15, 5:20], found[2, 0, 0] = True, True, True
    assert frame_scores(found, truth, (0.5, 0.1)) == pytest.approx(
        {"dice": 0.4, "hd95_mm": 2.5, "area_error": 0.75, "frames": 2, "missed": 1}
        | {"frames_without_gland": 2, "false_outlines": 1}
    )
    assert frame_scores(found, truth, None)["hd95_mm"] is None


def test_only_the_outlined_frames_of_a_cine_count(tmp_path):
    frame, glands = cine([0, 1, 2, 3])
    glands[[0, 2]] = False
    write_pair(tmp_path, "a", frame, glands)
    (case,) = map(read_outlined, find_frames(tmp_path).entries)
    assert case.times == [1, 3]
    np.testing.assert_array_equal(case.frame.pixels[1], frame.pixels[3])
    np.testing.assert_array_equal(case.truth.inside_zyx, glands[[1, 3]])

    write_pair(tmp_path, "a", frame, glands[1:2])
    with pytest.raises(api.TrusError, match="does not say which of 4 frames"):
        api.evaluate_frames(tmp_path)


def test_a_model_and_the_masks_that_it_wrote_score_alike(cli, tmp_path):
    data = tmp_path / "data"
    write_pair(data, "a", *cine([0, 1]))
    write_pair(data, "off", *cine([None]))
    screen = api.open(write_screen(data / "frames" / "b.dcm", still(2)[0].pixels))
    inside = np.zeros(screen.grid.shape_zyx, bool)
    inside[0, TOP : TOP + SHAPE[0], LEFT : LEFT + SHAPE[1]] = still(2)[1]
    written(data / "labels" / "b.nrrd", Mask(inside, screen.grid))
    cli("segment", data / "frames", "-o", masks := tmp_path / "masks")
    result = cli("evaluate", "frames", data, "--against", masks, "--json").json
    keys = "counted", "patients", "frames_without_gland", "false_outlines", "failed"
    assert [result[key] for key in keys] == [3, 2, 1, 0, 0]
    assert result["mean_dice"] == result["against"]["mean_dice"] > 0.8
    assert {case["id"] for case in result["cases"]} == {"a, frame 1", "a, frame 2", "b", "off"}
    perfect = cli("evaluate", "frames", data, "--masks", data / "labels", "-o", tmp_path / "out")
    assert "Dice (mean): 1.000" in perfect.out
    assert len(list((tmp_path / "out").glob("case-*.png"))) == 3


def test_a_missed_gland_and_an_outline_off_the_gland_are_counted(tmp_path):
    frame, glands = cine([0])
    for name, true, found in (("a", glands, glands & False), ("b", glands & False, glands)):
        write_pair(
            tmp_path / "data", name, replace(frame, pixels=frame.pixels + (name == "b")), true
        )
        written(tmp_path / "masks" / f"{name}.nrrd", Mask(found, frame.grid))
    result = api.evaluate_frames(tmp_path / "data", masks=tmp_path / "masks")
    assert [result.summary[key] for key in ("mean_dice", "failed", "false_outlines")] == [0, 1, 1]
    assert "An outline on 1 of 1 frame with no gland" in str(result)
    with pytest.raises(api.TrusError, match="cannot outline a gland on a frame"):
        api.evaluate_frames(tmp_path / "data", "gland-compact")


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.12, 0.12, 1)])
def test_microsegnets_stacks_are_cines_measured_only_if_calibrated(tmp_path, spacing):
    write_microsegnet(tmp_path, "test", [0, 1], spacing)
    summary = api.evaluate_frames(tmp_path / "test").summary
    assert (summary["patients"], summary["counted"], summary["frames_without_gland"]) == (2, 4, 2)
    assert summary["mean_dice"] > 0.8
    assert (summary["median_hd95_mm"] is None) == (spacing == (1, 1, 1))
    scan = api.open(tmp_path / "test/micro_ultrasound_scans/microUS_test_01.nii.gz")
    assert isinstance(scan, api.Frame)
    assert (scan.spacing_mm is None) == (spacing == (1, 1, 1))
