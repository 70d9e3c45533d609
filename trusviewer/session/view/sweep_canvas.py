"""One native frame of a sweep, as an oblique plane through the volume that was rebuilt from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.shapes import Point, Stamp
from trusviewer.domain.sweep import Floats, SweepGeometry
from trusviewer.domain.volume import bounding_box
from trusviewer.session.view.planes import Canvas, Plane

_FRAME_PLANE = Plane("", 2, 0, 1, False, False)
_SLAB_VOXELS = 0.75
"""A stroke marks voxels at least this near to its frame, so that the frame shows all of it."""
_IN_PLANE_MM = 0.01
_BORDER_BAND = np.ones((7, 7), np.uint8)


class Section(NamedTuple):
    """Where a sweep's voxels lie among its frames. Each array is [z, y], and holds for every x."""

    points_mm: Floats
    covered: NDArray[np.bool_]
    frame: Floats
    """The fractional frame number."""
    row: NDArray[np.intp]
    """The row of a `SweepCanvas` at the voxel's depth."""


@lru_cache(maxsize=2)
def section_of(geometry: SweepGeometry) -> Section:
    points = geometry.section_mm()
    frame, _, row = geometry.from_mm(points)
    down_mm = (row + 0.5 - geometry.box[1]) * geometry.spacing_mm[1]
    rows = np.floor(down_mm / geometry.voxel_mm).astype(np.intp)
    return Section(points, geometry.covers(points), frame, rows.clip(0, _row_count(geometry) - 1))


def _row_count(geometry: SweepGeometry) -> int:
    return max(round(geometry.extent_mm[1] / geometry.voxel_mm), 1)


@dataclass(frozen=True)
class SweepCanvas(Canvas):
    """A point is in mm from the top left of the frame's tissue. Its cells are one voxel wide."""

    geometry: SweepGeometry

    @classmethod
    def of_sweep(cls, geometry: SweepGeometry, frame: int) -> Self:
        shape, size = (_row_count(geometry), geometry.grid.size_xyz[0]), geometry.voxel_mm
        return cls(_FRAME_PLANE, frame, shape, (size, size), True, geometry)

    @property
    def extent(self) -> Point:
        return self.geometry.extent_mm

    @cached_property
    def _pose(self) -> tuple[Floats, Floats]:
        """The top left corner in mm; and the unit vectors across, down and out of the frame."""
        corner, right, _, below = self.geometry.corners_mm(self.index)
        across, down = (right - corner) / self.extent[0], (below - corner) / self.extent[1]
        return corner, np.array([across, down, np.cross(across, down)])

    def _from_corner_mm(self, index_xyz: ArrayLike) -> Floats:
        corner, axes = self._pose
        return (self.geometry.grid.point_lps(index_xyz) - corner) @ axes.T

    def _indices_xyz(self, from_corner_mm: ArrayLike) -> Floats:
        corner, axes = self._pose
        return self.geometry.grid.index_xyz(corner + np.asarray(from_corner_mm) @ axes)

    @property
    def corners_xyz(self) -> Floats:
        """The frame's corners as voxel indices, clockwise from the top left."""
        return self.geometry.grid.index_xyz(self.geometry.corners_mm(self.index))

    def index_xyz(self, point: Point, along_normal: float | None = None) -> Vector3:
        return vector3(self._indices_xyz((*point, along_normal or 0)))

    def point(self, index_xyz: Sequence[float]) -> Point:
        across, down, _ = self._from_corner_mm(index_xyz).tolist()
        return across, down

    def along_normal(self, index_xyz: Sequence[float]) -> float:
        """A point's signed distance from the frame, in mm."""
        return float(self._from_corner_mm(index_xyz)[2])

    def misses(self, box_zyx: tuple[slice, ...]) -> bool:
        corners_xyz = product(*((side.start - 2, side.stop + 1) for side in box_zyx[::-1]))
        return abs(np.sign(self._from_corner_mm(list(corners_xyz))[:, 2]).sum()) == 8

    def holds(self, index_xyz: Sequence[float]) -> bool:
        return abs(self.along_normal(index_xyz)) < _IN_PLANE_MM

    def sample(self, values_zyx: NDArray[Any]) -> NDArray[np.float32]:
        """Interpolate the frame's cells from the voxels that were swept, as [down, across]."""
        downs = (np.arange(self.shape[0]) + 0.5) * self.step[1]
        index_zy = self._indices_xyz(np.outer(downs, (0, 1, 0)))[:, :0:-1]
        covered, below = section_of(self.geometry).covered, np.floor(index_zy).astype(np.intp)
        total, weights = np.zeros(self.shape, np.float32), np.zeros((len(downs), 1), np.float32)
        for corner in product((0, 1), repeat=2):
            z, y = np.clip(below + corner, 0, np.subtract(covered.shape, 1)).T
            share = (1 - abs(index_zy - below - corner)).prod(axis=1)
            weight = np.where(covered[z, y], share, 0).astype(np.float32)[:, None]
            total += values_zyx[z, y] * weight
            weights += weight
        return total / weights.clip(1e-6)

    def cut(self, inside_zyx: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The mask on the frame, without the ripple that an oblique cut through voxels leaves."""
        import cv2

        shares = self.sample(inside_zyx)
        smooth = cv2.GaussianBlur(shares, (7, 7), 1.3, borderType=cv2.BORDER_REPLICATE) > 0.5
        near_border = cv2.morphologyEx(smooth.view(np.uint8), cv2.MORPH_GRADIENT, _BORDER_BAND)
        return np.where(near_border, smooth, shares > 0.5)  # So a speck or a pinhole still shows.

    def voxels(self, stamp: Stamp) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
        """A stamp marks the voxels that are nearer to this frame than to any other."""
        (rows, columns), chosen = stamp
        section, (corner, axes) = section_of(self.geometry), self._pose
        touching = abs((section.points_mm - corner) @ axes[2]) <= _SLAB_VOXELS * self.step[0]
        own = section.covered & (touching | (abs(section.frame - self.index) <= 0.5))
        own &= (section.row >= rows.start) & (section.row < rows.stop)
        box = bounding_box(own) or (slice(0, 0),) * 2
        marked = np.zeros((*own[box].shape, chosen.shape[1]), bool)
        marked[own[box]] = chosen[section.row[box][own[box]] - rows.start]
        return (*box, columns), marked
