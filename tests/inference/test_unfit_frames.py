"""Frames that a classifier could score, and must not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.bmode_cores import bmode_frame
from tests.formats.test_optimum import CANCER, write_core
from trusviewer import api
from trusviewer.inference.noise import check_not_noise


@pytest.mark.parametrize("kind", ["white", "blurred", "sector"])
def test_noise_gets_no_map(heatmap_runs, kind):
    noise, (z, x) = np.random.default_rng(0).random((300, 400)), np.indices((300, 400))
    picture = {
        "white": noise,
        "blurred": ndimage.gaussian_filter(noise, 1),
        "sector": noise * (abs(x - 200) < 0.8 * z),
    }[kind]
    frame = replace(bmode_frame(0, True), pixels=picture[None], spacing_mm=(0.1, 0.1))
    with pytest.raises(api.TrusError, match="it is noise"):
        api.heatmap(frame, heatmap_runs.plain)


def test_rf_of_noise_or_zeros_gets_no_score(simulated_cores):
    frame = api.open(min(simulated_cores.glob("frames/*")))
    noise = np.random.default_rng(0).standard_normal((1, *frame.shape), np.float32)
    with pytest.raises(api.TrusError, match="it is noise"):
        api.classify(replace(frame, pixels=noise))
    with pytest.raises(api.TrusError, match="it is blank"):
        api.classify(replace(frame, pixels=0 * noise, is_rf=False))


@pytest.mark.real_data
def test_no_real_frame_is_taken_for_noise(real_data):
    paths = list(real_data.glob("*-frames/frames/*"))
    for path in paths:
        check_not_noise(api.open(path), 0)
    assert len(paths) == 192


def test_a_picture_sized_in_centimetres_gets_no_map(heatmap_runs):
    with pytest.raises(api.TrusError, match=r"4 x 2\.8 mm it is too small"):
        api.heatmap(replace(bmode_frame(0, True), spacing_mm=(0.04, 0.035)), heatmap_runs.plain)


def test_ages_that_conflict_are_named(cli, heatmap_runs, tmp_path):
    for age in (73, 74):
        write_core(tmp_path, "A", str(age), age, CANCER | {"age": age})
    command = "classify", tmp_path, "--model", heatmap_runs.clinical
    assert "conflict, giving the ages 73 and 74; give --age" in cli(*command).err
    assert not cli(*command, "--age", 73).status
