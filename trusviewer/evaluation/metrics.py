"""Agreement with the truth. A figure that is undefined is None, never 0."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, spatial

from trusviewer.domain.volume import bounding_box

Inside = NDArray[np.bool_]


def dice(predicted: Inside, truth: Inside) -> float | None:
    """2 |P and T| / (|P| + |T|)."""
    total = np.count_nonzero(predicted) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(predicted & truth) / total) if total else None


def sensitivity(predicted: Inside, truth: Inside) -> float | None:
    """|P and T| / |T|."""
    total = np.count_nonzero(truth)
    return float(np.count_nonzero(predicted & truth) / total) if total else None


def surface_points_mm(inside: Inside, spacing_mm: Sequence[float]) -> NDArray[np.float64]:
    """The centres of the voxels with a face on the outside. Spacing is in the array's order."""
    box = bounding_box(inside)
    if box is None:
        return np.empty((0, inside.ndim))
    surface = inside[box] & ~ndimage.binary_erosion(inside[box])
    return (np.argwhere(surface) + [side.start for side in box]) * np.asarray(spacing_mm)


def hd95_mm(predicted: Inside, truth: Inside, spacing_mm: Sequence[float]) -> float | None:
    """The 95th percentile of both directions' surface distances, pooled."""
    ours, theirs = (surface_points_mm(each, spacing_mm) for each in (predicted, truth))
    if not (len(ours) and len(theirs)):
        return None
    both = [spatial.KDTree(to).query(points)[0] for points, to in ((ours, theirs), (theirs, ours))]
    return float(np.percentile(np.concatenate(both), 95))


def auroc(positive: ArrayLike, scores: ArrayLike) -> float | None:
    """The chance that a positive outscores a negative. It needs both classes."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores)) if len(np.unique(positive)) == 2 else None


def classification_scores(
    positive: ArrayLike, scores: ArrayLike, threshold: float
) -> dict[str, float | None]:
    """For the cancer class. A score at the threshold counts as cancer."""
    from sklearn.metrics import average_precision_score

    truth, called = np.asarray(positive, bool), np.asarray(scores) >= threshold
    area = auroc(truth, scores)
    return {
        "auroc": area,
        "average_precision": None
        if area is None
        else float(average_precision_score(truth, scores)),
        "sensitivity": sensitivity(called, truth),
        "specificity": sensitivity(~called, ~truth),
    }
