"""Moves an outline's border through given points, smoothly and only near them.

The outline's signed distance is corrected by Gaussian-process interpolation of the distances that
the points ask for. Lengths here are in units of 1/21 of the outline's radius, which is a millimetre
on an ordinary gland; so the method needs no calibration. Points are voxel indices in z, y, x order.
"""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from trusviewer.domain.history import Box
from trusviewer.domain.volume import bounding_box

Inside = NDArray[np.bool_]
Points = NDArray[np.float64]
Values = NDArray[np.float32]

REACH = 32.0
"""A point moves nothing further away than this, or than three times its own move. Half of the
move is gone within a quarter of the reach."""
_RADIUS = 21.0
_CELL = {2: 0.35, 3: 1.3}
"""By the number of dimensions: the largest side of the cells that distances are computed for."""
_MARGIN = 7.0
_LEAST_MOVE = 0.15
_NEAR = 5.0
"""Within this distance of a point, the new border replaces even what was painted by hand."""


class BorderField:
    """An outline as a signed distance on coarse cells. It keeps its own copy of the voxels."""

    def __init__(
        self, inside_zyx: Inside, steps_zyx: tuple[float, ...], tight: Box, points: Points
    ) -> None:
        """`tight` is the outline's bounding box. The field covers that and the points."""
        shape = np.array(inside_zyx.shape)
        first, end = np.array([(side.start, side.stop) for side in tight]).T
        sides = ((end - first) * steps_zyx)[shape > 1]
        self._step = np.multiply(steps_zyx, 2 * _RADIUS / sides.prod() ** (1 / len(sides)))
        cell = _CELL[max(len(sides), 2)]
        self._strides = np.where(shape > 1, np.maximum(cell // self._step, 1), 1).astype(int)
        self._pitch = self._strides * self._step
        self._blur = np.where(shape > 1, 0.75 * cell / self._pitch, 0)

        beyond = np.maximum(first - points, points - end).clip(0) * self._step
        margin = (_MARGIN + beyond.max() / 2) / self._step
        low = (np.minimum(first, points.min(axis=0)) - margin).clip(0).astype(int)
        high = np.minimum(np.maximum(end, points.max(axis=0)) + margin + 1, shape).astype(int)
        cells = -((low - high) // self._strides)
        self._low, self._shape = low, shape
        self.box_zyx = tuple(map(slice, low, np.minimum(low + cells * self._strides, shape)))
        part = inside_zyx[self.box_zyx]
        self._voxels = np.pad(part, [(0, n) for n in cells * self._strides - part.shape], "edge")
        self._filled = _cell_means(self._voxels, self._strides)
        self._distance = self._signed_distance(0.75 * cell)
        fine = (self._pitch < 2 * cell).astype(int)
        self._ridges, self._grooves = _thin(self._filled, fine), _thin(1 - self._filled, fine)

    def _signed_distance(self, blur: float) -> Values:
        """Negative inside. Beside the border it is read from the blurred mask, which is finer."""
        share = ndimage.gaussian_filter(self._filled, self._blur, mode="nearest", truncate=2.5)
        inside = share > min(0.5, share.max() / 2)
        if inside.all():
            return np.full(inside.shape, -_RADIUS, np.float32)
        far = ndimage.distance_transform_edt(~inside, self._pitch)
        if body := bounding_box(inside, (1, 1, 1)):
            far[body] -= ndimage.distance_transform_edt(inside[body], self._pitch)
        far -= np.sign(far) * self._pitch[self._shape > 1].min() * 0.35
        far = ndimage.gaussian_filter(
            far.astype(np.float32), self._blur, mode="nearest", truncate=2
        )
        close = blur / 1.7 * np.log((1.001 - share) / (share + 0.001))
        weight = (2 - abs(far) / blur).clip(0, 1)
        return np.asarray(far + weight * (close - far), np.float32)

    def covers(self, point: Points) -> bool:
        """Whether the field has room round a point, or reaches the image's side there."""
        room, end = _MARGIN / 2 / self._step, [side.stop for side in self.box_zyx]
        low, high = (point - room).clip(0), np.minimum(point + room, self._shape)
        return bool((low >= self._low).all() and (high <= end).all())

    def distances(self, points: Points) -> Points:
        """How far outside the outline each point lies."""
        cells = (points - self._low + 0.5) / self._strides - 0.5
        found = ndimage.map_coordinates(self._distance, cells.T, order=1, mode="nearest")
        return np.asarray(found, float)

    def on_border(self, points: Points) -> NDArray[np.bool_]:
        """Which points the border passes through, as nearly as its voxels allow."""
        return abs(self.distances(points)) <= 0.3 * self._pitch[self._shape > 1].min()

    def overruled(self, points: Points) -> NDArray[np.bool_]:
        """Which points a later one replaces, by asking for another place for the same spot."""
        apart = _apart(points * self._step)
        gaps = abs(np.subtract.outer(*[self.distances(points)] * 2))
        same_spot = (apart**2 - gaps**2 < 2.0**2) & (gaps > 0.75 * apart) & (apart < REACH / 2)
        return np.asarray(np.triu(same_spot, 1).any(axis=1))

    def flips(self, points: Points, held: NDArray[np.bool_], reach: float = REACH) -> Inside:
        """The voxels of `box_zyx` to flip, for the border to pass through the points.

        It stays where it is at the points that are `held`.
        """
        change, near = self._change(points, held, reach)
        for detail, way in ((self._ridges, 1), (self._grooves, -1)):
            threatened = (way * change > _LEAST_MOVE) & ~near
            if (detail & threatened).any():
                clear = ndimage.distance_transform_edt(~(detail & threatened), self._pitch)
                change[threatened] *= ((clear[threatened] - 2.5) / 3).clip(0, 1)
        moved = self._distance + change
        mixed = abs(moved) < np.linalg.norm(self._pitch - self._step) * 0.6
        chosen = (mixed | (self._filled != (moved < 0))) & (near | (abs(change) > _LEAST_MOVE))
        z, y, x = cells = chosen.nonzero()
        around = sliding_window_view(np.pad(moved, 1, "edge"), (3, 3, 3))[cells].reshape(-1, 27)
        old = self._blocks(self._voxels)[z, y, x].reshape(len(z), self._strides.prod())
        flipped = (around @ _interpolation(self._strides) < 0) != old
        # Away from the points, a border that moves out removes nothing, and the reverse.
        flipped &= (old == (change[cells] > 0)[:, None]) | near[cells][:, None]
        flips = np.zeros(self._voxels.shape, bool)
        self._blocks(flips)[z, y, x] = flipped.reshape(-1, *self._strides)
        return flips[tuple(slice(side.stop - side.start) for side in self.box_zyx)]

    def _change(
        self, points: Points, held: NDArray[np.bool_], reach: float
    ) -> tuple[Values, Inside]:
        """What to add to the distance of each cell, and the cells near a point that moves."""
        wanted = np.where(held, 0, -self.distances(points))
        reach = max(reach, 3 * abs(wanted).max())
        places = (points - self._low + 0.5) * self._step
        covariance = _kernel(_apart(places) / reach) + 1e-3 * np.eye(len(points))
        change, near = np.zeros_like(self._distance), np.zeros(self._distance.shape, bool)
        centres = [(np.arange(near.shape[axis]) + 0.5) * self._pitch[axis] for axis in range(3)]
        weights = np.linalg.solve(covariance, wanted)
        for place, weight, moves in zip(places, weights.tolist(), ~held, strict=True):
            if moves or abs(weight) > 0.01:
                offsets = [
                    (c - at).astype(np.float32) for c, at in zip(centres, place, strict=True)
                ]
                box = tuple(slice(*np.searchsorted(each, (-reach, reach))) for each in offsets)
                z, y, x = np.ix_(*(each[side] for each, side in zip(offsets, box, strict=True)))
                apart = np.sqrt(z**2 + y**2 + x**2)
                change[box] += weight * _kernel(apart / np.float32(reach))
                if moves:
                    near[box] |= apart < _NEAR
        return change, near

    def _blocks(self, voxels: Inside) -> Inside:
        """A view of voxels as [cell z, y, x, voxel z, y, x]."""
        split = np.column_stack([self._filled.shape, self._strides]).ravel()
        return voxels.reshape(split).transpose(0, 2, 4, 1, 3, 5)


def _kernel(share_of_reach: NDArray[np.floating]) -> NDArray[np.floating]:
    """A wide and a narrow Wendland function. The narrow one keeps a click's own error local."""

    def wendland(r: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.square(np.square((1 - r).clip(0))) * (4 * r + 1)

    return 0.75 * wendland(share_of_reach) + 0.25 * wendland(2.2 * share_of_reach)


def _apart(places: Points) -> Points:
    return np.asarray(np.linalg.norm(places[:, None] - places, axis=2))


def _thin(filled: Values, reach: NDArray[np.int_]) -> Inside:
    """The cells of parts that a smooth distance loses, such as a brush stroke on one slice."""
    core = ndimage.minimum_filter(filled > 0.5, 2 * reach + 1)
    return np.asarray((filled > 0) & ~ndimage.maximum_filter(core, 4 * reach + 1))


def _cell_means(voxels: Inside, strides: NDArray[np.int_]) -> Values:
    sums: NDArray[np.unsignedinteger] = voxels.view(np.uint8)
    for axis, stride in enumerate(strides):
        split = sums.reshape(*sums.shape[:axis], -1, stride, *sums.shape[axis + 1 :])
        sums = split.sum(axis + 1, np.min_scalar_type(strides[: axis + 1].prod()))
    return np.asarray(sums / strides.prod(), np.float32)


def _interpolation(strides: NDArray[np.int_]) -> Values:
    """Weights from a cell and its 26 neighbours to the cell's voxels, for linear interpolation."""
    tents = [
        (1 - abs((np.arange(n) + 0.5) / n - 0.5 - np.array([[-1], [0], [1]]))).clip(0)
        for n in strides
    ]
    return np.asarray(reduce(np.kron, tents), np.float32)
