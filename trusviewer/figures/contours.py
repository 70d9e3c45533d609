"""The borders of regions in a 2D array, as polylines."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray

from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import bounding_box

Polylines = list[NDArray[np.float64]]
"""Each is rows of (across, down), from the outer corner of the array's first pixel."""
_TALL = 1024
_CHORD_BEND = 0.35
_LEAST_POINTS = 12


def contours(values: NDArray[Any], step: Point) -> Polylines:
    """The lines along which the values cross one half. `step` is a pixel's width and height."""
    return [(np.asarray(line) + 0.5) * step for line in contour_generator(z=values).lines(0.5)]


def borders(inside: NDArray[np.bool_], step: Point) -> Polylines:
    """The closed, smooth borders of a mask, between pixel centres. Do not change the result."""
    # RF rows are a hundredth of a millimetre apart, which no screen shows.
    stride = max(int(step[0] / step[1] / 2), 1) if len(inside) > _TALL else 1
    rows = np.ascontiguousarray(inside[stride // 2 :: stride])
    return _traced(np.packbits(rows).tobytes(), rows.shape, (step[0], step[1] * stride))


@lru_cache(maxsize=16)
def _traced(bits: bytes, shape: tuple[int, ...], step: Point) -> Polylines:
    """Cached by content: two panes, two outlines and successive edits often show the same mask."""
    inside = np.unpackbits(np.frombuffer(bits, np.uint8), count=math.prod(shape)).reshape(shape)
    if (box := bounding_box(inside.view(bool))) is None:
        return []
    corner = box[1].start - 1, box[0].start - 1
    return [(rounded(line) + corner) * step for line in contours(np.pad(inside[box], 1), (1, 1))]


def rounded(line: NDArray[np.float64]) -> NDArray[np.float64]:
    """A smooth curve within about half a pixel of a mask's staircase border, in few points.

    Both are in the mask's pixels.
    """
    if len(line) < _LEAST_POINTS:
        return line
    points = line[:, 0] + 1j * line[:, 1]
    if points[0] == points[-1]:
        curve = np.where(_beside_corners(points), points[:-1], _smoothed(points[:-1]))
        curve = np.append(curve, curve[0])
    else:  # An open line is mirrored into a closed one, which keeps its ends in place.
        chord = np.linspace(points[0], points[-1], len(points))
        bulge = points - chord
        curve = chord + _smoothed(np.append(bulge, -bulge[-2:0:-1]))[: len(points)]
    # A chord strays from its arc by an eighth of the square of the sum of these roots.
    bend = np.sqrt(abs(curve[2:] + curve[:-2] - 2 * curve[1:-1])).cumsum() // _CHORD_BEND
    keep = np.ones(len(curve), bool)
    keep[2:-1] = bend[1:] != bend[:-1]
    return curve[keep].view(np.float64).reshape(-1, 2)


def _beside_corners(closed: NDArray[np.complex128]) -> NDArray[np.bool_]:
    """The points of straight sides that meet at a right angle. A smooth shape has no such sides."""
    sides = np.diff(closed)
    level, upright = sides.imag == 0, sides.real == 0
    turns = ~(level | upright)
    kind = level + 2 * upright
    corners = np.flatnonzero(turns & (np.roll(kind, 1) * np.roll(kind, -1) == 2))
    if not len(corners):
        return np.zeros(len(sides), bool)
    run = np.append(0, turns.cumsum()) % turns.sum()
    return np.isin(run[:-1], run[np.append(corners, corners + 1)])


def _smoothed(loop: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Low-pass filter a closed curve ever more lightly, and keep it near its start in between."""
    harmonics = np.square(np.square(np.fft.fftfreq(len(loop), 1 / len(loop))))
    length = float(abs(np.diff(loop)).sum())
    finest, curve = max(length / 8, 3), loop
    coarsest = min(max(length / 50, 6), finest)
    for cutoff in (coarsest, math.sqrt(coarsest * finest), finest):
        curve = loop + (curve - loop).view(np.float64).clip(-0.45, 0.45).view(np.complex128)
        curve = np.fft.ifft(np.fft.fft(curve) / (1 + harmonics / cutoff**4))
    return curve
