"""Tells a line of letters from speckle.

Letters are thin, sharp shapes of one brightness that stand on one baseline, with little ink above
or below them. The limits were set on invented text over real and invented speckle.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.export.blanking import Area
from trusviewer.export.filters import Bytes, components, largest, smallest

MIN_HEIGHT, _SMALL = 5, 9
MIN_STROKES, LONG_STROKES = 5, 9
"""The strokes that a row crosses in a line of about three letters, and of about six."""


def find_letters(
    crop: Bytes, level: float, contrast: int, proposed: slice, min_strokes: int
) -> tuple[slice, slice] | None:
    """Return the rows and columns of a line of letters near the `proposed` rows, or None.

    The ink is lighter than its ground, by `contrast`.
    """
    ink = crop >= level
    labels, stats = components(ink)
    _, tops, _, heights, areas = stats.T
    low_enough = heights <= 1.7 * (proposed.stop - proposed.start)
    standing = _on_one_baseline(stats, low_enough, proposed, len(crop))
    if not standing.any():
        return None
    rows = slice(int(tops[standing].min()), int((tops + heights)[standing].max()))
    letters, band = np.r_[False, standing][labels[rows]], crop[rows]
    height, columns = len(letters), np.flatnonzero(letters.any(axis=0))
    starts = letters[:, 1:] > letters[:, :-1]
    strokes = np.sort(starts.sum(axis=1))[height * 2 // 3]
    if height < MIN_HEIGHT or strokes < min_strokes or np.ptp(columns) < 1.6 * height:
        return None

    across = slice(columns[0], columns[-1] + 1)
    density, stroke_width = letters[:, across].mean(), letters.sum() / starts.sum()
    beside = ink[max(rows.start - 3, 0) : max(rows.start - 1, 0)], ink[rows.stop + 1 :][:2]
    clutter = [each[:, across].mean() / density for each in beside if each.size]
    if not clutter or density < 0.1 or not 0.065 <= stroke_width / height <= 0.55:
        return None
    bars_crossed = (letters[1:] > letters[:-1]).sum() / len(columns)  # It is two in an E.
    if bars_crossed > 3 or not _of_few_heights(stats[standing], height):
        return None
    in_band = low_enough & (tops < rows.stop) & (tops + heights > rows.start)
    aligned = letters.sum() / areas[in_band].sum()
    rises = largest(band, 1, 3)[:, 1:] - smallest(band, 1, 3)[:, :-1]
    sharpness = np.median(rises[starts]) / contrast
    peaks = np.zeros(len(stats) + 1, int)
    np.maximum.at(peaks, labels[rows][letters], band[letters])
    peaks = peaks[1:][standing]
    unevenness = np.mean(abs(peaks - np.median(peaks))) / contrast

    # The longer a line is, the less it can be chance, and the less else is asked of it.
    long = strokes >= LONG_STROKES
    clear = min(clutter) <= 0.15 and max(clutter) <= 0.5 and unevenness <= 0.1
    if clear and sharpness >= (0.55 if long else 0.65) and aligned >= (0.6 if long else 0.7):
        return rows, across
    crisp = sharpness >= 0.7 and unevenness <= 0.04 and aligned >= 0.5
    many = long and len(peaks) >= 6
    return (rows, across) if many and crisp and min(clutter) <= 0.65 else None


def is_small_print(crop: Bytes, rows: slice) -> bool:
    """Whether these rows are a long line of letters too small to part, on a plain ground.

    The ground shows above or below the line, and between the strokes in each of its rows.
    """
    line = crop[rows].astype(int)
    if len(line) > _SMALL or line.shape[1] < 5 * len(line):
        return False
    for side in (crop[max(rows.start - 4, 0) : max(rows.start - 2, 0)], crop[rows.stop + 2 :][:2]):
        if not side.size:
            continue
        ground = int(np.median(side))
        off = abs(line - ground)
        contrast = np.sort(off, axis=None)[off.size * 95 // 100]
        ink, gaps = off >= contrast / 2, off <= contrast / 5
        strokes = np.median((ink[:, 1:] > ink[:, :-1]).sum(axis=1))
        plain = np.mean(abs(side.astype(int) - ground) <= contrast / 6) >= 0.9
        parted = gaps.mean(axis=1).min() >= 0.2 and gaps.all(axis=0).mean() >= 0.04
        if plain and parted and contrast >= 24 and strokes >= max(LONG_STROKES, line.shape[1] / 8):
            return True
    return False


def _on_one_baseline(stats: NDArray[Any], low_enough: Area, proposed: slice, rows: int) -> Area:
    """Mark the letter-sized shapes that share the commonest bottom edge (or top, if inverted)."""
    _, tops, widths, heights, _ = stats.T
    ends, expected = tops + heights, proposed.stop - proposed.start
    tall = low_enough & (heights >= max(0.4 * expected, 4))
    tall &= (tops < proposed.stop - 2) & (ends > proposed.start + 2)
    if not tall.any():
        return tall
    # Shapes that the picture's edge cuts off end together too, so they have no vote.
    sides = np.stack([ends, tops])
    weights = np.where(tall & (sides > 0) & (sides < rows), widths, 0)
    together = abs(sides[:, tall, None] - sides[:, None, :]) <= 1 + expected // 20
    votes = (together * weights[:, None, :]).sum(axis=2)
    best = np.unravel_index(votes.argmax(), votes.shape)
    return tall & together[best] & (votes[best] > 0)


def _of_few_heights(stats: NDArray[Any], height: int) -> bool:
    """Whether the shapes are mostly of two heights, as capitals and small letters are."""
    widths, heights = stats[:, 2], stats[:, 3]
    alike = abs(heights[:, None] - heights) <= 1 + height // 20
    first = alike[(alike @ widths).argmax()]
    second = (alike @ np.where(first, 0, widths)).max()
    return bool(widths[first].sum() + second >= 0.7 * widths.sum())
