"""A label's voxels, with what is slow to find from them. A worker thread makes each once."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trusviewer.domain.geometry import Grid, Vector3, vector3
from trusviewer.domain.history import Box, Patch
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask

Points = NDArray[np.float64]
_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Shape:
    """A region of a volume, or of one frame. It is in indices, so a new calibration keeps it."""

    whole_zyx: tuple[int, ...]
    box_zyx: Box
    inside_zyx: NDArray[np.bool_]
    """The voxels within `box_zyx`."""
    packed: Patch
    voxels: float
    """How many voxels it fills. For a surface, that is its exact volume."""
    centre_xyz: Vector3
    """Its centre of mass."""
    hull_xyz: Points
    """The corners of its convex hull."""
    mesh_xyz: Surface | None
    _surfaces: dict[Grid, Surface] = field(default_factory=dict)
    _diameters: dict[Grid, tuple[Vector3, Vector3]] = field(default_factory=dict)

    @cached_property
    def whole(self) -> NDArray[np.bool_]:
        """Its mask of the whole volume or frame."""
        inside = np.zeros(self.whole_zyx, bool)
        inside[self.box_zyx] = self.inside_zyx
        return inside

    def surface(self, grid: Grid) -> Surface | None:
        if self.mesh_xyz and grid not in self._surfaces:
            vertices = grid.point_lps(self.mesh_xyz.vertices_lps)
            self._surfaces[grid] = Surface(vertices, self.mesh_xyz.triangles, grid.oriented)
        return self._surfaces.get(grid)

    def diameter(self, grid: Grid) -> tuple[Vector3, Vector3]:
        """The ends of its longest diameter: the two voxel centres that lie furthest apart."""
        if grid not in self._diameters:
            first, second = self.hull_xyz[list(_furthest_pair(grid.point_lps(self.hull_xyz)))]
            half = 0 if (first != second).any() else np.array([0.5, 0, 0])  # One voxel's width.
            self._diameters[grid] = vector3(first - half), vector3(second + half)
        return self._diameters[grid]

    def holds(self, index_xyz: ArrayLike) -> NDArray[np.bool_]:
        """Whether each of some points lies in one of its voxels."""
        index = np.floor(np.array(index_xyz, float, ndmin=2)[:, ::-1] + 0.5).astype(int)
        index -= self.packed.corner_zyx
        within = ((index >= 0) & (index < self.inside_zyx.shape)).all(axis=1)
        within[within] = self.inside_zyx[tuple(index[within].T)]
        return np.asarray(within)

    def share_inside(self, start_xyz: Vector3, end_xyz: Vector3) -> float:
        """The share of a line's length that lies in its voxels."""
        start, way = np.array(start_xyz), np.subtract(end_xyz, start_xyz)
        faces = (np.arange(side.start, side.stop + 1) - 0.5 for side in self.box_zyx[::-1])
        crossings = [(at - start[n]) / way[n] for n, at in enumerate(faces) if way[n]]
        shares = np.unique(np.concatenate([[0.0, 1.0], *crossings]).clip(0, 1))
        middles = start + np.outer(shares[1:] + shares[:-1], way) / 2
        return float(np.diff(shares)[self.holds(middles)].sum())

    @cached_property
    def inner_xyz(self) -> Vector3:
        """Its centre or, where that lies outside it as in a crescent, a voxel near the centre."""
        if self.holds(self.centre_xyz)[0]:
            return self.centre_xyz
        centre = np.subtract(self.centre_xyz[::-1], self.packed.corner_zyx)
        drawn = np.flatnonzero(self.inside_zyx.any(axis=(1, 2)))
        z = drawn[abs(drawn - centre[0]).argmin()]
        pixels = np.argwhere(self.inside_zyx[z])
        nearest = pixels[np.square(pixels - centre[1:]).sum(axis=1).argmin()]
        return vector3(np.add([z, *nearest], self.packed.corner_zyx)[::-1])


def shape_of(
    inside_zyx: NDArray[np.bool_],
    grid: Grid,
    reach: Box | None = None,
    exact: Surface | None = None,
) -> Shape | None:
    """None for an empty mask. `reach` holds all of it; `exact` is the surface that it fills."""
    packed = Patch.of("", reach or (slice(0, None),) * 3, inside_zyx[reach or ...])
    if packed is None:
        return None
    inside, corner = inside_zyx[packed.box_zyx].copy(), np.array(packed.corner_zyx[::-1])
    voxels = float(np.count_nonzero(inside))
    profiles = (inside.sum(axis=others) for others in ((0, 1), (0, 2), (1, 2)))
    centre = corner + [profile @ np.arange(len(profile)) / voxels for profile in profiles]
    mesh: Surface | None = None
    if exact and exact.volume_ml:
        mesh = replace(exact, vertices_lps=grid.index_xyz(exact.vertices_lps))
        voxels, outermost = exact.volume_ml * 1000 / prod(grid.step_xyz), mesh.vertices_lps
    else:
        outermost = _outermost_xyz(inside) + corner
        if len(inside_zyx) > 1:
            from trusviewer.render.mesh import surface_of

            mesh = surface_of(Mask(inside, Grid(inside.shape[::-1], (1, 1, 1), vector3(corner))))
    hull = _hull(outermost)
    shape = Shape(
        inside_zyx.shape, packed.box_zyx, inside, packed, voxels, vector3(centre), hull, mesh
    )
    shape.diameter(grid)  # It is kept, and too slow for the GUI thread to find.
    return shape


def _outermost_xyz(inside_zyx: NDArray[np.bool_]) -> Points:
    """The voxels that are first or last in their row along every axis, as a hull's corners are."""
    outermost = inside_zyx.copy()
    for axis, length in enumerate(inside_zyx.shape):
        first = inside_zyx.argmax(axis, keepdims=True)
        last = length - 1 - np.flip(inside_zyx, axis).argmax(axis, keepdims=True)
        index = np.arange(length).reshape([-1 if n == axis else 1 for n in range(3)])
        outermost &= (index == first) | (index == last)
    return np.argwhere(outermost)[:, ::-1].astype(float)


def _hull(points: Points) -> Points:
    if len(points) <= _ROWS_AT_ONCE:
        return points
    from scipy.spatial import ConvexHull

    # QJ jogs the points, so that those of one plane have a hull too.
    return np.asarray(points[ConvexHull(points, qhull_options="QJ").vertices])


def _furthest_pair(points: Points) -> tuple[int, int]:
    points = points - points.mean(axis=0)
    squares, best = np.square(points).sum(axis=1), (-1.0, 0, 0)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        apart = squares[rows, None] + squares - 2 * points[rows] @ points.T
        row, column = divmod(int(apart.argmax()), len(points))
        best = max(best, (float(apart[row, column]), first + row, column))
    return best[1:]
