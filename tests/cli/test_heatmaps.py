"""Whole-frame models through the command line and the API."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from tests.bmode_cores import (
    OFF_PATCH,
    ON_PATCH,
    SHAPE,
    SPACING_MM,
    bmode_frame,
    sweep_with_a_patch,
)
from trusviewer import api
from trusviewer.domain.volume import Mask
from trusviewer.formats.writing import write


def test_the_map_lies_on_the_frames_grid_and_its_mean_is_the_score(cli, heatmap_runs, tmp_path):
    write(path := tmp_path / "new.nrrd", bmode_frame(101, True))
    out = tmp_path / "map.nrrd"
    result = cli("classify", path, "--model", heatmap_runs.plain, "--heatmap", out, "--json").json
    saved, source = sitk.ReadImage(out), sitk.ReadImage(path)
    assert (saved.GetSize(), saved.GetSpacing()) == (source.GetSize(), source.GetSpacing())
    values = sitk.GetArrayFromImage(saved).squeeze()
    on, off = (values[needle.mask(SHAPE, SPACING_MM)].mean() for needle in (ON_PATCH, OFF_PATCH))
    assert result["cancer_probability"] == pytest.approx(on, abs=1e-6)
    assert on > result["threshold"] > off

    heatmap = api.heatmap(path, heatmap_runs.plain)
    assert np.array_equal(heatmap.values, values)
    assert heatmap.score(OFF_PATCH).cancer_probability == pytest.approx(off, abs=1e-6)
    again = cli("classify", path, "--model", heatmap_runs.plain, "--heatmap", out)
    assert "exists" in again.refusal()


def test_a_frame_with_no_needle_gets_a_map_and_no_score(cli, heatmap_runs, tmp_path):
    write(path := tmp_path / "bare.nrrd", bmode_frame(101, True, needle=None))
    command = "classify", path, "--model", heatmap_runs.plain, "--json"
    assert "--heatmap OUT writes its map" in cli(*command).refusal()
    result = cli(*command, "--heatmap", tmp_path / "map.nii.gz").json
    assert (result["cancer_probability"], (tmp_path / "map.nii.gz").exists()) == (None, True)


def test_a_needle_is_scored_only_within_the_gland(cli, heatmap_runs, tmp_path):
    write(path := tmp_path / "new.nrrd", frame := bmode_frame(101, True))
    inside = np.zeros((1, *SHAPE), bool)
    inside[..., 35:] = True
    write(tmp_path / "gland.nrrd", Mask(inside, frame.grid))
    command = "classify", path, "--model", heatmap_runs.plain, "--gland", tmp_path / "gland.nrrd"
    values = api.heatmap(frame, heatmap_runs.plain).values
    wanted = values[ON_PATCH.mask(SHAPE, SPACING_MM) & inside[0]].mean()
    assert cli(*command, "--json").json["cancer_probability"] == pytest.approx(wanted, abs=1e-6)
    inside[..., :60] = False
    write(tmp_path / "gland.nrrd", Mask(inside, frame.grid))
    assert "outside the gland" in cli(*command).refusal()


def test_psa_and_age_come_from_the_table_or_the_options_and_are_never_assumed(
    cli, heatmap_runs, tmp_path
):
    model = "--model", heatmap_runs.clinical, "--json"
    listed = cli("classify", heatmap_runs.cores / "frames/c01.nrrd", *model).json
    assert (listed["psa_ng_ml"], listed["age_years"]) == (12, 61)
    scripted = api.classify(heatmap_runs.cores / "frames/c01.nrrd", heatmap_runs.clinical)
    assert scripted.cancer_probability == listed["cancer_probability"]
    write(path := tmp_path / "alone.nrrd", bmode_frame(1, True))
    assert "needs the patient's PSA and age" in cli("classify", path, *model).refusal()
    high, low = (
        cli("classify", path, *model, "--psa", psa, "--age", 61).json["cancer_probability"]
        for psa in (12, 1)
    )
    assert high == pytest.approx(listed["cancer_probability"])
    assert low < high


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"spacing_mm": (1.0, 1.0)}, "learned from detail of 0.4 mm"),
        ({"is_rf": True}, "scores B-mode frames only"),
        ({"pixels": np.zeros((1, *SHAPE), np.uint8)}, "blank"),
    ],
)
def test_a_frame_unlike_the_training_frames_is_refused(heatmap_runs, change, cause):
    with pytest.raises(api.TrusError, match=cause):
        api.heatmap(replace(bmode_frame(0, True), **change), heatmap_runs.plain)


def test_gain_and_number_type_do_not_change_the_map(heatmap_runs):
    frame = bmode_frame(101, True)
    other = replace(frame, pixels=frame.pixels.astype(np.uint16) * 16 + 100)
    first, second = (api.heatmap(each, heatmap_runs.plain).cells for each in (frame, other))
    assert np.allclose(first, second, atol=0.01)


def test_a_sweeps_map_is_hottest_where_its_frames_show_the_patch(cli, heatmap_runs, tmp_path):
    sweep, out = sweep_with_a_patch(tmp_path / "sweep"), tmp_path / "map.nrrd"
    command = "classify", sweep, "--model", heatmap_runs.plain
    assert "a sweep has no needle" in cli(*command).refusal()
    assert cli(*command, "--heatmap", out, "--json").json["cancer_probability"] is None
    volume, saved = api.open(sweep), sitk.ReadImage(out)
    geometry, values = volume.sweep.geometry, sitk.GetArrayFromImage(saved)
    assert saved.GetOrigin() == pytest.approx(volume.grid.point_lps((0, 0, 0)))
    swept = geometry.covers(geometry.section_mm())
    assert np.array_equal(values[..., 0] != -1, swept)

    # On a frame, the volume repeats that frame's own map.
    frame = geometry.positions.index(20)
    own = api.heatmap(volume.sweep.cine, heatmap_runs.plain, time_index=geometry.pictures[frame])
    for column, row in ((30, 26), (80, 60)):
        x, y, z = np.rint(volume.grid.index_xyz(geometry.to_mm(frame, column, row))).astype(int)
        assert values[z, y, x] == pytest.approx(own.values[row, column], abs=0.06)
    hot = volume.grid.point_lps(np.argwhere(values > 0.7).mean(axis=0)[::-1])
    at, column, row = geometry.from_mm(hot)
    on_frame = np.argwhere(own.values > 0.7).mean(axis=0)
    assert (geometry.position_of(at), row, column) == pytest.approx((20, *on_frame), abs=2)
    with pytest.raises(api.TrusError, match="not a sweep"):
        api.sweep_heatmap(bmode_frame(0, True), heatmap_runs.plain)
