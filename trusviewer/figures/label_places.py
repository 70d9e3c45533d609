"""Finds places for the labels of lines, so that no label covers another."""

from collections.abc import Iterator, Sequence

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import Box

_GAP = 5


def label_places(
    anchors: Sequence[Point], sizes: Sequence[Point], area: Box
) -> Iterator[Box | None]:
    """For each label, the free box within `area` that is nearest to its anchor, or else None.

    No label covers an anchor.
    """
    left, top, width, height = area
    taken = [(x - 2, y - 2, 4.0, 4.0) for x, y in anchors]
    for (x, y), (wide, tall) in zip(anchors, sizes, strict=True):
        others = np.array(taken)
        # The nearest free box touches a side of something, or of the area.
        lefts = np.r_[others[:, 0] + others[:, 2] + _GAP, others[:, 0] - wide - _GAP, x + _GAP]
        tops = np.r_[others[:, 1] + others[:, 3] + _GAP, others[:, 1] - tall - _GAP, y + _GAP]
        lefts = np.unique(lefts.clip(left, max(left + width - wide, left)))
        tops = np.unique(tops.clip(top, max(top + height - tall, top)))
        across = _overlaps(lefts, wide, others[:, 0], others[:, 2])
        covered = _overlaps(tops, tall, others[:, 1], others[:, 3]) @ across.T > 0
        apart = np.hypot(_outside(x, lefts, wide), _outside(y, tops, tall)[:, None])
        # Of equally near places, the one below and to the right is taken.
        apart += 0.1 * (lefts < x) + 0.1 * (tops < y)[:, None]
        row, column = divmod(int(np.where(covered, np.inf, apart).argmin()), len(lefts))
        if covered[row, column]:
            yield None
        else:
            taken.append((float(lefts[column]), float(tops[row]), wide, tall))
            yield taken[-1]


def _overlaps(
    starts: np.ndarray, length: float, others: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """For each start and each other interval: 1 if they come within half a gap, else 0."""
    before = starts[:, None] + length + _GAP / 2 <= others
    return np.float32(1) - (before | (starts[:, None] >= others + lengths + _GAP / 2))


def _outside(at: float, starts: np.ndarray, length: float) -> np.ndarray:
    """How far a point lies outside each interval."""
    return np.asarray(np.maximum(starts - at, at - starts - length).clip(0))
