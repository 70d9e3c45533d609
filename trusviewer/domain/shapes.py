"""The pixels or voxels under a brush, or in a polygon. Pixel n spans n to n + 1 steps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Stamp = tuple[tuple[slice, slice], NDArray[np.bool_]]
"""A window of rows and columns, and the pixels chosen within it."""


def window_round(
    points: Sequence[Point], margin: float, shape: tuple[int, ...], step: Point
) -> tuple[tuple[slice, slice], NDArray[np.float32], NDArray[np.float32]]:
    """Return the (rows, columns) window within `margin` of the points, and its centres' x and y."""
    first = np.floor((np.min(points, axis=0) - margin) / step).clip(0, shape[::-1]).astype(int)
    last = np.ceil((np.max(points, axis=0) + margin) / step).clip(0, shape[::-1]).astype(int)
    x, y = (
        ((np.arange(a, b) + 0.5) * size).astype(np.float32)
        for a, b, size in zip(first, last, step, strict=True)
    )
    return (slice(first[1], last[1]), slice(first[0], last[0])), x[None, :], y[:, None]


def stroke(start: Point, end: Point, radius: float, shape: tuple[int, ...], step: Point) -> Stamp:
    """Select the pixels centred within `radius` of a segment. A finer brush still marks a line."""
    window, x, y = window_round([start, end], radius + max(step), shape, step)
    (dx, dy), x, y = np.subtract(end, start).tolist(), x - start[0], y - start[1]
    along = ((x * dx + y * dy) / (dx**2 + dy**2 or 1)).clip(0, 1)
    off_x, off_y = x - along * dx, y - along * dy
    under = (abs(off_x) < step[0] / 2) & (abs(off_y) < step[1] / 2)
    return window, under | (np.hypot(off_x, off_y) <= radius)


def polygon(corners: Sequence[Point], shape: tuple[int, ...], step: Point) -> Stamp:
    """Select the pixels whose centres are inside a polygon, by the even-odd rule."""
    window, x, y = window_round(corners, 0, shape, step)
    inside = np.zeros((y.size, x.size), bool)
    for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], corners[0]], strict=True):
        rows = ((y0 <= y) != (y1 <= y))[:, 0]
        inside[rows] ^= x < x0 + (y[rows] - y0) * (x1 - x0) / (y1 - y0 or 1)
    return window, inside


def ball_stroke(
    ends_zyx: Sequence[Sequence[float]],
    radius: float,
    shape_zyx: tuple[int, ...],
    steps_zyx: tuple[float, ...],
) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
    """The box that a ball passes through between two voxel indices, and its voxels there."""
    ends, reach = np.array(ends_zyx), radius / np.array(steps_zyx)
    first = np.floor(ends.min(axis=0) - reach).clip(0, shape_zyx).astype(int)
    last = np.ceil(ends.max(axis=0) + reach + 1).clip(0, shape_zyx).astype(int)
    chosen = np.zeros(last - first, bool)
    length = np.linalg.norm((ends[1] - ends[0]) * steps_zyx)
    count = 2 + int(length / max(radius / 4, min(steps_zyx) / 2))
    for centre in np.unique(np.linspace(ends[0], ends[1], count) - first, axis=0):
        offsets = zip(chosen.shape, centre, steps_zyx, strict=True)
        z, y, x = np.ix_(*(((np.arange(n) - at) * step) ** 2 for n, at, step in offsets))
        chosen |= x <= radius**2 - z - y
        if all(0 <= at < n for at, n in zip(np.rint(centre), chosen.shape, strict=True)):
            chosen[tuple(np.rint(centre).astype(int))] = True  # A finer ball still marks a line.
    return tuple(map(slice, first.tolist(), last.tolist())), chosen
