"""The bundled frame model, on the ways in which scanners lay out a picture."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.frames import still
from trusviewer import api
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.metrics.agreement import dice
from trusviewer.simulate import cohort

STILLS = range(4)


def outlined(frame, picture=None, **changes):
    pixels = frame.pixels if picture is None else np.ascontiguousarray(picture)[None]
    return FRAME.run(
        replace(frame, pixels=pixels, **changes), FRAME.find_model(), "cpu"
    ).inside_zyx[0]


def deeper(picture, rows):
    """The picture as a deeper setting shows it: dark speckle beyond its far edge, which is on top."""
    speckle = np.random.default_rng(0).rayleigh(8, (rows, picture.shape[1]))
    return np.vstack([speckle.astype(picture.dtype), picture])


@pytest.mark.parametrize("number", STILLS)
@pytest.mark.parametrize("axes", [0, 1, (0, 1)], ids=["upside down", "mirrored", "both"])
def test_a_flipped_picture_gives_the_flipped_outline(number, axes):
    frame, _ = still(number)
    flipped = outlined(frame, np.flip(frame.pixels[0], axes))
    assert dice(np.flip(flipped, axes), outlined(frame)) > 0.995


@pytest.mark.parametrize("grey", [0, 40, 255])
def test_blank_padding_changes_nothing(grey):
    frame, _ = still()
    padding = (90, 17), (31, 120)
    found = outlined(frame, np.pad(frame.pixels[0], padding, constant_values=grey))
    assert dice(found, np.pad(outlined(frame), padding)) > 0.995


@pytest.mark.parametrize("scale", [(0.6, 0.6), (3.5, 3.5), (2, 0.8)])
def test_the_pixel_size_does_not_change_the_area(scale):
    frame, _ = still()
    picture = ndimage.zoom(frame.pixels[0], scale, order=1)
    height, width = np.multiply(frame.spacing_mm[::-1], frame.shape) / picture.shape
    area = outlined(frame, picture, spacing_mm=(width, height)).sum() * width * height
    assert area == pytest.approx(api.segment(frame).area_mm2, rel=0.05)


@pytest.mark.parametrize("more_mm", [-7, 7, 22, 32])
def test_any_depth_setting_gives_the_gland(more_mm):
    overlaps = []
    for frame, truth in map(still, STILLS):
        rows, picture = round(more_mm / frame.spacing_mm[1]), frame.pixels[0]
        found = outlined(frame, deeper(picture, rows) if rows > 0 else picture[-rows:])
        shown = np.pad(truth, ((rows, 0), (0, 0))) if rows > 0 else truth[-rows:]
        overlaps.append(dice(found, shown))
    assert np.mean(overlaps) > 0.8


def test_noise_and_blank_pictures_get_no_outline():
    frame, rng = still()[0], np.random.default_rng(0)
    speckle = ndimage.gaussian_filter(rng.rayleigh(60, frame.shape), 1)
    fading = np.linspace(0.3, 1, frame.shape[0])[:, None]
    for picture in (rng.integers(0, 256, frame.shape), speckle, speckle * fading, speckle * 0 + 90):
        assert not outlined(frame, picture.astype(np.uint8)).any()


def test_frames_off_the_gland_get_no_outline():
    made = (cohort.frame(78, number)[1:] for number in range(60))
    empty = [frame for frame, mask in made if not mask.inside_zyx.any()]
    assert len(empty) >= 5
    assert np.mean([outlined(frame).any() for frame in empty]) <= 0.2


def test_a_picture_too_wide_for_a_prostate_is_refused_as_miscalibrated():
    with pytest.raises(api.TrusError, match="check its calibration"):
        outlined(still()[0], spacing_mm=(1.2, 1.2))


@pytest.mark.real_data
def test_real_exactvu_frames_as_they_are_and_mirrored(real_data):
    overlaps = []
    for path in sorted((real_data / "micro-frames" / "frames").iterdir()):
        frame, truth = api.open(path), api.open(path.parents[1] / "labels" / path.name)
        for axes in ((), 1, 0):
            found = outlined(frame, np.flip(frame.pixels[0], axes))
            overlaps.append(dice(np.flip(found, axes), truth.inside_zyx[0]))
    assert len(overlaps) == 12
    assert np.mean(overlaps) >= 0.85, overlaps


@pytest.mark.real_data
def test_real_frames_of_other_organs_get_no_outline(real_data):
    breasts = sorted((real_data / "breast-frames" / "frames").iterdir())[::4]
    assert np.mean([outlined(api.open(path)).any() for path in breasts]) <= 0.05
