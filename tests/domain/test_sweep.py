from dataclasses import replace

import numpy as np
import pytest

from trusviewer.domain.sweep import SweepGeometry, one_pass

FAN = SweepGeometry((0, 1, 2, 3), (-30.0, 0.0, 20.0, 60.0), 12.5, (0.1, 0.2), (10, 5, 109, 104))


def test_a_pixel_lies_at_its_frames_angle_and_its_height_above_the_probe():
    # Row 95 is 9.5 rows of 0.2 mm above the tissue's bottom edge.
    reach = 12.5 + 1.9
    assert FAN.to_mm(1, 10, 95) == pytest.approx((0.05, 0, -reach))
    assert FAN.to_mm(0, 30, 95) == pytest.approx((2.05, -reach / 2, -reach * 3**0.5 / 2))
    assert replace(FAN, probe_at_top=True).to_mm(1, 10, 14) == pytest.approx((0.05, 0, -reach))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"probe_at_top": True},
        {"probe_radius_mm": None},
        {"positions": (150.0, 170.0, 200.0, 215.0)},
    ],
)
def test_millimetres_lead_back_to_the_same_pixel(changes):
    geometry = replace(FAN, **changes)
    native = np.random.default_rng(0).uniform((0, 10, 5), (3, 109, 104), (200, 3)).T
    points = geometry.to_mm(*native)
    assert np.allclose(geometry.from_mm(points), native)
    assert geometry.covers(points).all()
    for beyond in ((3.6, 50, 50), (1, 111, 50), (1, 50, 3), (1, 50, 106)):
        assert not geometry.covers(geometry.to_mm(*beyond))


def test_the_grid_on_which_studies_store_outlines_never_changes():
    assert (FAN.grid.size_xyz, FAN.grid.origin_lps) == ((33, 148, 88), (0.15, -16.1, -32.35))
    stepper = replace(FAN, positions=(0.0, 3.0, 6.0, 9.0), probe_radius_mm=None).grid
    assert (stepper.size_xyz, stepper.origin_lps) == ((33, 67, 40), (0.15, 0.15, -1.35))


@pytest.mark.parametrize(
    ("angles", "kept"),
    [
        ([3, 2, 1, 0, 1, 2, 3, 4, 5], [3, 4, 5, 6, 7, 8]),
        ([0, 1, 2, 3, 4, 5, 4.5, 3.5], [0, 1, 2, 3, 4, 5]),
        ([5, 4, 4, 3, 3.2, 2, 1], [6, 5, 3, 1, 0]),
        ([4, 0, 9, 2, 7, 1, 8, 3, 6, 5], [1, 5, 3, 7, 0, 9, 8, 4, 6, 2]),
        ([-9, -8, 0, -6, -5, -4, -3, -2, -1, 1], [0, 1, 3, 4, 5, 6, 7, 8, 9]),
        ([9, 8, 7, 60, 60, 4, 3, 2, 1, 0], [9, 8, 7, 6, 5, 2, 1, 0]),
        ([0, 1, 2, 3, 20, 21, 22, 23], [0, 1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_one_pass_leaves_out_turns_and_repeats(angles, kept):
    assert one_pass(angles) == kept
