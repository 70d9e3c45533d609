import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.evaluation.cohorts import block
from tests.phantoms import oblique_grid
from trusviewer.domain.geometry import Grid
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.volume import Mask
from trusviewer.metrics.outlines import (
    LongAxis,
    outline_scores,
    regional_scores,
    signed_distances_mm,
    worst_slices_xyz,
)
from trusviewer.render.splat import splat


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("steps_xyz", [(0.8, 0.8, 0.8), (0.21, 0.5, 1.25), (2.0, 0.3, 0.7)])
def test_scores_agree_with_monai(steps_xyz):
    import torch
    from monai import metrics
    from monai.metrics.utils import get_edge_surface_distance

    rng, grid = np.random.default_rng(3), replace(oblique_grid((26, 34, 18)), step_xyz=steps_xyz)
    ours, theirs = (
        ndimage.gaussian_filter(rng.normal(size=grid.shape_zyx), 3) > cut for cut in (0.02, 0.005)
    )
    scores = outline_scores(Mask(ours, grid), Mask(theirs, grid))
    pair, spacing = [torch.from_numpy(each)[None, None] for each in (ours, theirs)], steps_xyz[::-1]
    _, both, _ = get_edge_surface_distance(
        pair[0][0, 0], pair[1][0, 0], spacing=spacing, symmetric=True
    )
    confusion = metrics.get_confusion_matrix(*(each.float() for each in pair))
    assert scores == pytest.approx(
        {
            "dice": metrics.compute_dice(*pair).item(),
            "hd95_mm": torch.cat(both).quantile(0.95).item(),
            "mean_surface_mm": metrics.compute_average_surface_distance(
                *pair, True, True, spacing=spacing
            ).item(),
            "sensitivity": metrics.compute_confusion_matrix_metric("sensitivity", confusion).item(),
            "volume_error": ours.sum() / theirs.sum() - 1,
        },
        rel=1e-5,
    )
    # MONAI's own HD95 is the larger direction's, which pooling never exceeds.
    larger = metrics.compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing).item()
    assert scores["hd95_mm"] <= larger + 1e-5


def test_an_empty_prediction_has_no_distance():
    assert outline_scores(None, block()) == {
        "dice": 0,
        "hd95_mm": None,
        "mean_surface_mm": None,
        "sensitivity": 0,
        "volume_error": -1,
    }
    by_third = regional_scores(block(z=(0, 0)).inside_zyx, block(), LongAxis(2, True))
    assert [scores["hd95_mm"] for scores in by_third.values()] == [math.inf] * 4


def test_a_single_slice_is_measured_between_its_borders():
    grid = Grid((40, 40, 1), (0.5, 0.2, 1.0))
    truth, wider = (block((0, 1), (5, 35), x, grid) for x in ((10, 30), (6, 30)))
    assert outline_scores(wider, truth)["hd95_mm"] == 2.0


@pytest.mark.parametrize(
    ("letters", "missed", "kept"), [("LPS", "apex", "base"), ("LPI", "base", "apex")]
)
def test_thirds_follow_the_patient_not_the_file(letters, missed, kept):
    axis = LongAxis.of(Orientation(letters), None)
    scores = regional_scores(block(z=(5, 11)).inside_zyx, block(), axis)
    assert (scores[missed]["dice"], scores[missed]["hd95_mm"]) == (0, 2.5)
    assert scores["mid-gland"]["dice"] == 1
    assert (scores[kept]["sensitivity"], scores[kept]["volume_error"]) == (1, 1)


def test_apex_is_never_guessed():
    assert LongAxis.of(Orientation("???"), None) is None
    assert LongAxis.of(Orientation("S?P"), 1) == LongAxis(0, True)
    assert LongAxis.of(Orientation("L?P"), None) == LongAxis(1, None)
    scores = regional_scores(block(x=(4, 12)).inside_zyx, block(), LongAxis.of(Orientation(), 0))
    assert list(scores) == ["whole", "mid-gland", "both ends"]
    assert scores["both ends"]["sensitivity"] == pytest.approx(4 / 6)


def test_the_worst_slice_and_the_sign_of_a_distance():
    truth, predicted = block(), block(z=(4, 11))
    predicted.inside_zyx[10, 0:8, 4] = True
    assert worst_slices_xyz(predicted.inside_zyx, truth.inside_zyx)[::2] == (4, 10)
    top, bottom = signed_distances_mm(
        predicted.inside_zyx, truth, np.array([[9, 14, 10.5], [9, 14, 3.5]])
    )
    assert (top, bottom) == pytest.approx((2.5, -4 * 0.21))


def test_the_nearer_triangle_hides_the_farther_and_has_no_holes():
    corners = np.array([[2, 2, 0], [58, 2, 0], [2, 38, 0.0]])
    vertices, colours = (
        np.r_[np.add(corners, (0, 0, 5)), corners],
        np.repeat([[200, 0, 0], [0, 0, 200.0]], 3, 0),
    )
    picture = splat(vertices, np.array([[0, 1, 2], [3, 4, 5]]), colours, (50, 40))
    assert (picture[3:18, 3:28, 0] >= 199).all()
    assert not picture[..., 2].any()
    assert not picture[30:, 30:].any()
