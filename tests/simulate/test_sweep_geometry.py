"""A sweep's frames and single frames show the gland where the anatomy has it."""

import numpy as np
import pytest
from scipy import ndimage

from trusviewer.simulate.frames import (
    OUTLINE_MM,
    PIXEL_MM,
    PROBE_RADIUS_MM,
    WIDTH_MM,
    ScannedPelvis,
    gland_against_probe,
)


@pytest.mark.parametrize(("fan_rad", "step_mm"), [((0.2, 0.2), 0.36), ((0.2, 0.3), 0.48)])
def test_an_outline_lies_its_stated_distance_outside_the_gland(fan_rad, step_mm):
    gland = gland_against_probe(rng := np.random.default_rng(0))
    scanned = ScannedPelvis.of(rng, gland, fan_rad, (-WIDTH_MM / 2, WIDTH_MM / 2), 42, step_mm)
    inside = scanned.gland(0, (round(42 / PIXEL_MM), round(WIDTH_MM / PIXEL_MM)))
    border = ndimage.binary_dilation(inside) ^ ndimage.binary_erosion(inside, border_value=1)
    rows, columns = np.nonzero(border)
    reach, along = PROBE_RADIUS_MM + (rows + 0.5) * PIXEL_MM, (columns + 0.5) * PIXEL_MM
    points = reach * np.sin(0.2), -reach * np.cos(0.2), WIDTH_MM / 2 - along
    assert np.median(gland.distance_mm(points)) == pytest.approx(OUTLINE_MM, abs=0.25)
