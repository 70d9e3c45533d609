"""The edge of what a volume's scan covers, and how much of a gland outline lies on it."""

from dataclasses import dataclass
from math import pi, prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

CUT_SHARE = 0.18
"""An outline is cut off when the area that it has on the edge, seen from one direction, is this
share of the cross-section of a sphere of its volume. That takes about 1% off a sphere."""
_SAMPLES = 96
"""A longer axis is strided down to between this many samples and twice as many."""
_LEAST_GREYS = 16
"""A picture with fewer grey levels is a drawing, whose background is not blank surroundings."""

Faces = tuple[tuple[NDArray[np.intp], ...], ...]
"""Indices (z, y, x) of the samples that face down z, up z, down y, up y, down x and up x."""


@dataclass(frozen=True, eq=False)
class ScanEdge:
    faces: Faces
    box_faces: Faces
    """The edge for an outline of more than `most_voxels`. An image that shows little but the
    gland has been masked, and its blank part says nothing about what was scanned."""
    most_voxels: float
    strides_zyx: tuple[int, ...]

    @classmethod
    def of(cls, voxels_zyx: NDArray[Any], coverage_zyx: NDArray[np.bool_] | None) -> Self:
        """Without a coverage mask, the scan is all that is not blank surroundings."""
        strides = tuple(max(length // _SAMPLES, 1) for length in voxels_zyx.shape)
        picks = [
            np.union1d(np.arange(0, length, stride), [length - 1])
            for length, stride in zip(voxels_zyx.shape, strides, strict=True)
        ]
        if coverage_zyx is None:
            scanned = _not_surroundings(voxels_zyx[np.ix_(*picks)])
            most = scanned.mean() * voxels_zyx.size * 2 / 3
        else:
            scanned, most = coverage_zyx[np.ix_(*picks)], voxels_zyx.size
        return cls(_faces(scanned, picks), _faces(np.ones_like(scanned), picks), most, strides)

    def share(self, inside_zyx: NDArray[np.bool_], steps_zyx: tuple[float, ...]) -> float:
        """The outline's area on the edge over the cross-section of a sphere of its volume."""
        if not any(inside_zyx[face].any() for face in self.faces):
            return 0.0
        count = np.count_nonzero(inside_zyx)
        faces = self.faces if count <= self.most_voxels else self.box_faces
        touching = np.array([np.count_nonzero(inside_zyx[face]) for face in faces])
        sample = np.multiply(self.strides_zyx, steps_zyx)
        # A flat cut's area is the length of the vector of its projections along the three axes.
        area = np.linalg.norm(touching.reshape(3, 2).max(axis=1) * sample.prod() / sample)
        radius = (3 * count * prod(steps_zyx) / (4 * pi)) ** (1 / 3)
        return float(area / (pi * radius**2))


def _faces(scanned: NDArray[np.bool_], picks: list[NDArray[np.intp]]) -> Faces:
    faces = []
    for axis in range(3):
        rise = np.diff(scanned.view(np.int8), axis=axis, prepend=np.int8(0), append=np.int8(0))
        for facing in (np.delete(rise, -1, axis) > 0, np.delete(rise, 0, axis) < 0):
            faces.append(tuple(p[i] for p, i in zip(picks, facing.nonzero(), strict=True)))
    return tuple(faces)


def _not_surroundings(voxels: NDArray[Any]) -> NDArray[np.bool_]:
    """The voxels that differ from the padding, or lie between two that do along some axis.

    The padding is the commonest value on the box's faces, if it covers a twentieth of them. A
    bladder as black as the padding has tissue on both sides, so it counts as scanned.
    """
    outer = np.concatenate([voxels.take([0, -1], axis).ravel() for axis in range(3)])
    values, counts = np.unique(outer, return_counts=True)
    if counts.max() < outer.size / 20 or len(np.unique(voxels[::3, ::3, ::3])) < _LEAST_GREYS:
        return np.ones(voxels.shape, bool)
    echo = voxels != values[counts.argmax()]
    scanned: NDArray[np.bool_] = echo.copy()
    for axis in range(3):
        after = np.logical_or.accumulate(echo, axis)
        scanned |= after & np.flip(np.logical_or.accumulate(np.flip(echo, axis), axis), axis)
    return scanned
