"""Agreement with the truth. A figure that is undefined is None, never 0."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.volume import bounding_box
from trusviewer.metrics.ranking import Ranking

Inside = NDArray[np.bool_]


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def dice(predicted: Inside, truth: Inside) -> float | None:
    """2 |P and T| / (|P| + |T|)."""
    total = np.count_nonzero(predicted) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(predicted & truth) / total) if total else None


def sensitivity(predicted: Inside, truth: Inside) -> float | None:
    """|P and T| / |T|."""
    total = np.count_nonzero(truth)
    return float(np.count_nonzero(predicted & truth) / total) if total else None


def surface_indices(inside: Inside) -> NDArray[np.intp]:
    """The voxels with a face on the outside. A single slice has a border, not two faces."""
    from scipy import ndimage  # The window imports this module, and must not wait for SciPy.

    box = bounding_box(inside)
    if box is None:
        return np.empty((0, inside.ndim), np.intp)
    faces = ndimage.generate_binary_structure(inside.ndim, 1)
    faces = faces[tuple(slice(1, 2) if size == 1 else slice(None) for size in inside.shape)]
    surface = inside[box] & ~ndimage.binary_erosion(inside[box], faces)
    return np.argwhere(surface) + [side.start for side in box]


def nearest(points: ArrayLike, others: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """For each point: how far away the nearest of the others is, and which that is."""
    from scipy import spatial

    # Tight boxes round a hollow shell's points slow a search from far inside it.
    return spatial.KDTree(others, 32, compact_nodes=False, balanced_tree=False).query(points)


def pooled_distances_mm(ours: ArrayLike, theirs: ArrayLike) -> NDArray[np.float64]:
    """From each of our points to their surface, and then from each of theirs to ours."""
    return np.concatenate([nearest(ours, theirs)[0], nearest(theirs, ours)[0]])


def hd95_of(distances_mm: ArrayLike) -> float:
    return float(np.percentile(np.asarray(distances_mm), 95))


def _areas(positive: ArrayLike, scores: ArrayLike) -> list[float | None]:
    return list(map(finite, Ranking(np.asarray(positive, bool), np.asarray(scores, float)).areas))


def auroc(positive: ArrayLike, scores: ArrayLike) -> float | None:
    """The chance that a positive outscores a negative. It needs both classes."""
    return _areas(positive, scores)[0]


def classification_scores(
    positive: ArrayLike, scores: ArrayLike, threshold: float
) -> dict[str, float | None]:
    """The figures for the cancer class. A score at the threshold counts as cancer."""
    truth, called = np.asarray(positive, bool), np.asarray(scores) >= threshold
    area, average_precision = _areas(truth, scores)
    return {
        "auroc": area,
        "average_precision": average_precision,
        "sensitivity": sensitivity(called, truth),
        "specificity": sensitivity(~called, ~truth),
    }
