"""A simulated reader, who clicks on the true border in the middle of an outline's worst patch."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trusviewer import api
from trusviewer.domain.volume import Mask, Volume, bounding_box

PATCH_MM = 3.0
"""The error is averaged over about this distance along the border, to find a patch's middle."""


def _signed_distance_mm(inside: NDArray[np.bool_], steps: tuple[float, ...]) -> NDArray[np.float64]:
    far = ndimage.distance_transform_edt(~inside, steps)
    far -= ndimage.distance_transform_edt(inside, steps)
    return np.asarray(far - np.sign(far) * min(steps) / 2)


def shrunk(outline: Mask, by_mm: float) -> Mask:
    far_mm = _signed_distance_mm(outline.inside_zyx, outline.grid.step_xyz[::-1])
    return Mask(far_mm < -by_mm, outline.grid)


def worst_point_xyz(outline: Mask, truth: Mask) -> NDArray[np.float64]:
    """The point of the true border, between two voxels, round which the outline is furthest off."""
    steps = truth.grid.step_xyz[::-1]
    box = bounding_box(outline.inside_zyx | truth.inside_zyx, (2, 2, 2))
    assert box is not None
    true = truth.inside_zyx[box]
    border = ndimage.binary_dilation(true) ^ ndimage.binary_erosion(true, border_value=1)
    error = _signed_distance_mm(outline.inside_zyx[box], steps) * border
    total, weight = (
        ndimage.gaussian_filter(each, PATCH_MM / np.array(steps), truncate=2)
        for each in (error, border.astype(float))
    )
    voxels = np.argwhere(border & true)
    worst = voxels[abs(total[border & true] / weight[border & true]).argmax()]
    outside = np.argwhere(border & ~true)
    beside = outside[np.linalg.norm((outside - worst) * steps, axis=1).argmin()]
    return np.asarray((worst + beside) / 2 + [side.start for side in box])[::-1]


def clicked(volume: Volume, first: Mask, truth: Mask, off_mm: float = 0) -> Iterator[Mask]:
    """The outline after each further click. Each misses by `off_mm`, in a random direction."""
    rng, points, outline = np.random.default_rng(0), [], first
    while True:
        way = rng.standard_normal(3)
        miss = off_mm * way / np.linalg.norm(way) / volume.grid.step_xyz
        last = np.subtract(volume.grid.size_xyz, 1)
        points.append((worst_point_xyz(outline, truth) + miss).clip(0, last))
        yield (outline := api.correct(volume, first, points))
