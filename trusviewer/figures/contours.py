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


def contours(values: NDArray[Any], step: Point) -> Polylines:
    """The lines along which the values cross one half. `step` is a pixel's width and height."""
    return [(np.asarray(line) + 0.5) * step for line in contour_generator(z=values).lines(0.5)]


def borders(inside: NDArray[np.bool_], step: Point) -> Polylines:
    """The closed borders of a mask, midway between pixel centres. Do not change the result."""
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
    corners = []
    for line in contours(np.pad(inside[box], 1), (1, 1)):
        turns = np.r_[True, np.diff(line, 2, axis=0).any(axis=1), True]
        corners.append(np.add(line[turns], (box[1].start - 1, box[0].start - 1)) * step)
    return corners
