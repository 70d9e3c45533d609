"""Whole-mask corrections. They work on the gland's box, on a worker thread."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trusviewer.domain.errors import TrusError

Inside = NDArray[np.bool_]
Steps = tuple[float, ...]
SMOOTHING_MM = 1.0


def keep_largest(inside: Inside, steps_zyx: Steps) -> Inside:
    parts, _ = ndimage.label(inside)
    return parts == 1 + np.bincount(parts.ravel())[1:].argmax()


def smooth(inside: Inside, steps_zyx: Steps) -> Inside:
    """Blur by 1 mm or a voxel, and cut at the level that keeps the volume."""
    sigma = max(SMOOTHING_MM, min(steps_zyx))
    sigmas = [
        sigma / step if size > 1 else 0 for step, size in zip(steps_zyx, inside.shape, strict=True)
    ]
    blurred = ndimage.gaussian_filter(inside.astype(np.float32), sigmas, mode="nearest", truncate=3)
    outside = inside.size - np.count_nonzero(inside)
    return blurred >= np.partition(blurred.ravel(), outside)[outside]


def signed_distance(plane: Inside, steps: Steps) -> NDArray[np.float64]:
    """The distance to a slice's border, negative inside, with a pixel more on every side."""
    padded = np.pad(plane, 1)
    outward, inward = (ndimage.distance_transform_edt(p, steps) for p in (~padded, padded))
    return np.asarray(outward - inward)


def fill_between(inside: Inside, steps_zyx: Steps, axis: int) -> Inside:
    """Fill the empty slices between drawn ones along an array axis.

    The two outlines' signed distances are blended about their moving centre, so outlines that do
    not overlap are joined too.
    """
    filled = inside.copy()
    slices, sampling = np.moveaxis(filled, axis, 0), tuple(np.delete(steps_zyx, axis))
    gaps = [(a, b) for a, b in pairwise(np.flatnonzero(slices.any(axis=(1, 2)))) if b > a + 1]
    if not gaps:
        raise TrusError("draw or correct two slices of this pane first, with others between them")
    for first, last in gaps:
        before, after = (signed_distance(slices[end], sampling) for end in (first, last))
        drift = np.subtract(*(ndimage.center_of_mass(slices[end]) for end in (last, first)))
        for index in range(first + 1, last):
            share = (index - first) / (last - first)
            ahead = ndimage.shift(before, share * drift, order=1, mode="nearest")
            behind = ndimage.shift(after, (share - 1) * drift, order=1, mode="nearest")
            slices[index] = ((1 - share) * ahead + share * behind)[1:-1, 1:-1] < 0
    return filled
