from dataclasses import replace

import numpy as np
import pytest

from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Volume

STEPS_XYZ = (0.5, 0.8, 1.25)
SIDES = [(axis, end) for axis in range(3) for end in (0, 1)]


def scan(shape=(48, 80, 220)):
    """Speckle, a ball of radius 20 mm in its middle, and each voxel's mm from there."""
    mm = [
        (index - (size - 1) / 2) * step
        for index, size, step in zip(np.indices(shape), shape, STEPS_XYZ[::-1], strict=True)
    ]
    voxels = np.random.default_rng(0).integers(20, 256, shape, np.uint8)
    return Volume(voxels, Grid(shape[::-1], STEPS_XYZ)), np.linalg.norm(mm, axis=0) < 20, mm


@pytest.mark.parametrize(("axis", "end"), SIDES)
@pytest.mark.parametrize(("reach_mm", "cut"), [(21, False), (19.5, False), (15, True), (0, True)])
def test_the_image_its_blank_surroundings_and_a_coverage_mask_end_the_scan(
    axis, end, reach_mm, cut
):
    volume, ball, mm = scan()
    scanned = (mm[axis] if end else -mm[axis]) < reach_mm
    kept = np.flatnonzero(np.moveaxis(scanned, axis, 0)[:, 0, 0])
    voxels = volume.voxels_zyx.take(kept, axis)
    cropped = Volume(voxels, Grid(voxels.shape[::-1], STEPS_XYZ))
    assert cropped.cuts_off(ball.take(kept, axis)) == cut
    blanked = replace(volume, voxels_zyx=np.where(scanned, volume.voxels_zyx, 13))
    assert blanked.cuts_off(ball & scanned) == blanked.cuts_off(ball) == cut
    assert replace(volume, coverage_zyx=scanned).cuts_off(ball & scanned) == cut


def test_a_slanting_edge_cuts_off():
    volume, ball, (z, y, _) = scan()
    for reach_mm, cut in ((19.5, False), (15, True)):
        scanned = (z + y) / 2**0.5 < reach_mm
        blanked = replace(volume, voxels_zyx=np.where(scanned, volume.voxels_zyx, 0))
        assert blanked.cuts_off(ball & scanned) == cut


def test_a_bladder_as_black_as_the_surroundings_is_no_edge():
    volume, ball, (z, y, x) = scan()
    black = (abs(x) > 45) | ((z > 12) & (np.hypot(x, y) < 25))
    assert not replace(volume, voxels_zyx=np.where(black, 0, volume.voxels_zyx)).cuts_off(
        ball & ~black
    )


def test_a_drawn_or_masked_gland_on_a_plain_background_is_whole():
    volume, ball, (z, _, _) = scan()
    for voxels in (20 + 50 * (ball | (z > 25)), volume.voxels_zyx * ball):
        assert not replace(volume, voxels_zyx=voxels).cuts_off(ball)
