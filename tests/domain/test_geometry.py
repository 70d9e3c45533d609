from dataclasses import replace

import numpy as np
import pytest

from tests.phantoms import box_surface, l_mask, oblique_grid
from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid, OrientationSource, SpacingSource
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.surface import Surface


def test_an_index_becomes_millimetres_along_each_axis():
    grid = Grid((9, 9, 9), (0.5, 2, 3), (10, 20, 30), ((0, 0, -1), (1, 0, 0), (0, -1, 0)))
    assert grid.point_lps((2, 3, 4)).tolist() == [16, 8, 29]
    assert grid.index_xyz((16, 8, 29)) == pytest.approx((2, 3, 4))
    assert Orientation.of(grid).letters == "ILA"


def test_volume_uses_all_three_spacings():
    assert l_mask().volume_ml == pytest.approx(132 * 0.21 * 0.5 * 1.25 / 1000)


def test_an_uncalibrated_grid_has_no_millimetres():
    grid = replace(oblique_grid(), spacing_source=SpacingSource.PLACEHOLDER)
    assert grid.spacing_mm is None
    assert l_mask(grid).volume_ml is None
    with pytest.raises(TrusError, match="--spacing"):
        grid.require_spacing_mm()


def test_a_placeholder_orientation_names_no_side():
    grid = replace(oblique_grid(), orientation_source=OrientationSource.PLACEHOLDER)
    assert Orientation.of(grid).letters == "???"


def test_naming_an_end_forgets_a_rival_claim():
    assert Orientation("LPS").naming(2, high_end=False, letter="A").letters == "L?P"


def test_a_surface_has_a_volume_only_when_closed():
    box = box_surface((5, 5, 5), (15, 25, 35))
    assert box.volume_ml == pytest.approx(6)
    assert Surface(box.vertices_lps, np.array(box.triangles[1:])).volume_ml is None
