import numpy as np
import pytest

from trusviewer.domain.frame import MICRO_SHAPE, MICRO_SPACING_MM
from trusviewer.domain.needle import scanner_guide
from trusviewer.rf.rois import RoiGrid

GRID = RoiGrid(MICRO_SHAPE, MICRO_SPACING_MM)


def test_the_papers_grid():
    assert (GRID.cell_shape, GRID.cells, GRID.first_column) == ((89, 11), (28, 46), 6)
    assert GRID.coverage(np.ones(MICRO_SHAPE, bool)).shape == (24, 42)
    assert GRID.window(2, 3) == (slice(178, 623), slice(39, 94))


def test_the_guide_covers_the_published_area():
    mask = scanner_guide().mask(MICRO_SHAPE, MICRO_SPACING_MM)
    assert mask.sum() * np.prod(MICRO_SPACING_MM) == pytest.approx(93.3, abs=0.1)


def test_the_guide_selects_the_reference_rois():
    first = [41, 39, 38, 36, 35, 34, 32, 31, 29, 28, 26, 25, 23, 22, 22]
    last = [41, 41, 41, 39, 38, 37, 35, 34, 32, 31, 29, 28, 27, 25, 24]
    spans = zip(range(3, 18), first, last, strict=True)
    expected = [[row, column] for row, a, b in spans for column in range(a, b + 1)]
    assert GRID.along(scanner_guide()).tolist() == expected
    assert len(GRID.along(scanner_guide(), 0.66)) == 38


def test_boxes_come_from_samples_and_not_from_whole_millimetres():
    assert GRID.box_mm(10, 20) == pytest.approx((20.34, 9.952, 4.95, 4.976), abs=1e-3)


def test_a_cell_shows_the_mean_of_the_rois_over_it():
    means = GRID.cell_means(np.array([[0, 0], [0, 3]]), np.array([1.0, 3.0]))
    assert means[4, :8].tolist() == [1, 1, 1, 2, 2, 3, 3, 3]
    assert np.isnan(means[5]).all()


def test_the_roi_at_a_point_is_the_nearest_that_holds_it():
    positions = np.array([[0, 0], [0, 3]])
    assert [GRID.roi_at(positions, x, 2) for x in (1, 5.4, 20)] == [0, 1, None]
