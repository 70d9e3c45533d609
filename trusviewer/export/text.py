"""Finds lines of text in a picture, on a plain ground or over tissue. It does not read them.

A line is proposed where sharp upright edges crowd together, and accepted if its ink looks like
letters (`letters.py`).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.screen import Box
from trusviewer.export.blanking import Area, window
from trusviewer.export.filters import (
    Bytes,
    closed,
    halved,
    largest,
    opened,
    smallest,
    upright_edges,
)
from trusviewer.export.letters import (
    LONG_STROKES,
    MIN_HEIGHT,
    MIN_STROKES,
    find_letters,
    is_small_print,
)

_MAX_HEIGHT = 40
"""The tallest capital looked for, in pixels. Larger text is found in a reduced copy."""
_MIN_EDGE = 16
_BLOCK = 16
_GAP = 19
"""Edges that are nearer than this, in pixels, are proposed as one line."""
_INK_LEVELS = (0.5, 0.72, 0.92)
"""Ink thresholds, as fractions from background to ink. Bright speckle needs the higher ones."""


@dataclass(frozen=True)
class TextLine:
    box: Box
    """A tight box round the letters, which takes little of any tissue that they touch."""
    letter_height: int
    turned: bool = False
    """Whether the line runs down the picture, and not across it."""

    @property
    def wide_box(self) -> Box:
        """The box with a margin for accents, tails and blur. It may reach past the picture."""
        (left, top, right, bottom), margin = self.box, self.letter_height // 2 + 2
        return max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin


def find_text(grey: Bytes, within: Area) -> list[TextLine]:
    """Light or dark lines, across or down the picture, that are inside the bounds of `within`."""
    left, top, width, height = cv2.boundingRect(within.view(np.uint8))
    rows, columns = window((left, top, left + width, top + height), _MAX_HEIGHT // 2)
    part, corner = np.ascontiguousarray(grey[rows, columns]), (columns.start, rows.start) * 2
    lines: list[TextLine] = []
    known = np.zeros(part.shape, bool)
    for turned in (False, True) if width else ():
        seen = known.T if turned else known
        for reduced, scale in _pyramid(cv2.transpose(part) if turned else part):
            # Tissue looks more like strokes when it is turned or reduced, so more are needed.
            upright_strokes = MIN_STROKES if scale == 1 else MIN_STROKES + 2
            strokes = LONG_STROKES if turned else upright_strokes
            for small, letter_height in _lines(reduced, seen[::scale, ::scale], strokes):
                box = np.multiply(small, scale) + np.array([0, 0, scale - 1, scale - 1])
                seen[window(tuple(box))] = True
                placed = (box[[1, 0, 3, 2]] if turned else box) + corner
                lines.append(TextLine(tuple(placed.tolist()), letter_height * scale, turned))
    return lines


def _pyramid(grey: NDArray[Any]) -> Iterator[tuple[Bytes, int]]:
    """The picture, then copies of half the size, each with its scale."""
    scale = 1
    while min(grey.shape) >= 12 and (scale <= 2 or max(grey.shape) >= 250):
        yield grey, scale
        grey, scale = halved(grey), scale * 2


def _lines(grey: Bytes, known: Area, min_strokes: int) -> Iterator[tuple[Box, int]]:
    for box in _proposals(grey, min_strokes):
        if known[window(box)].mean() < 0.6 and (line := _verified(grey, box, min_strokes)):
            yield line


def _proposals(grey: Bytes, min_strokes: int) -> Iterator[Box]:
    """Boxes about runs of upright edges that are stronger than the speckle about them."""
    edges = upright_edges(grey)
    peaks = largest(edges, 1, _BLOCK)[:, _BLOCK // 2 :: _BLOCK]
    # What fills 41 rows with no gap is texture; a line of text is lower than that.
    texture = largest(smallest(cv2.blur(peaks, (5, 1)), 41, 1), 41, 3)
    needed = np.maximum(cv2.convertScaleAbs(texture, alpha=2.2), largest(peaks, 5, 3) // 5 * 2)
    needed = cv2.resize(needed.clip(_MIN_EDGE), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    strong = edges >= needed
    joined = smallest(largest(strong, 3, _GAP), 1, _GAP)
    # A lone upright edge, such as a sector's side, must not join lines that touch it.
    joined = opened(joined, 3, 7)
    for outline in cv2.findContours(joined.view("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if height >= MIN_HEIGHT and width >= 12:
            part = strong[top : top + height, left : left + width]
            crossings = (part[:, 1:] > part[:, :-1]).sum(axis=1)
            if crossings.max() >= min_strokes:
                busy = largest((crossings >= 0.3 * crossings.max())[:, None], 3, 1)[:, 0]
                for first, end in _runs(busy):
                    if MIN_HEIGHT <= end - first <= _MAX_HEIGHT:
                        yield left, top + first, left + width - 1, top + end - 1


def _runs(flags: Area) -> list[list[int]]:
    """The start and the end of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _verified(grey: Bytes, box: Box, min_strokes: int) -> tuple[Box, int] | None:
    """The whole line's box and its letters' height, if the proposed box holds letters."""
    rows, columns = window(box, (box[3] - box[1]) // 2 + 4)
    proposed = slice(box[1] - rows.start, box[3] + 1 - rows.start)
    strips = [grey[rows], ~grey[rows]]
    if np.median(inner := grey[window(box)]) > inner.mean():  # Ink pulls the mean its own way.
        strips.reverse()
    for strip in strips:
        values = np.sort(strip[proposed, box[0] : box[2] + 1], axis=None)
        ground, ink = int(values[values.size // 4]), int(values[values.size * 97 // 100])
        for share in _INK_LEVELS if ink - ground >= _MIN_EDGE else ():
            level = ground + share * (ink - ground)
            if letters := find_letters(
                strip[:, columns], level, ink - ground, proposed, min_strokes
            ):
                down, across = letters
                # The proposal may have taken in the side of some tissue beyond the line's end.
                first = int(np.clip(columns.start + across.start, box[0], box[0] + _GAP))
                last = int(np.clip(columns.start + across.stop - 1, box[2] - _GAP, box[2]))
                left, right = _followed(strip, down, (first, max(first, last)), level, ground)
                height = down.stop - down.start
                top = rows.start + max(down.start, proposed.start - height // 4)
                bottom = rows.start + min(down.stop, proposed.stop + 1)
                return _with_margin((left, top - 1, right, bottom), height, grey.shape)
    if min_strokes == MIN_STROKES and is_small_print(grey[rows, box[0] : box[2] + 1], proposed):
        height = box[3] + 1 - box[1]
        return _with_margin((box[0], box[1] - 2, box[2], box[3] + 2), height, grey.shape)
    return None


def _with_margin(box: Box, height: int, shape: tuple[int, ...]) -> tuple[Box, int]:
    """A line's box, half a letter longer at each end but within the picture; and its height."""
    grown = np.add(box, np.multiply((-1, 0, 1, 0), height // 2 + 2))
    return tuple(np.clip(grown, 0, (shape[1] - 1, shape[0] - 1) * 2).tolist()), height


def _followed(
    strip: Bytes, rows: slice, known: tuple[int, int], level: float, ground: int
) -> tuple[int, int]:
    """The line's first and last column, once its ink has been followed across spaces."""
    inked = largest(strip >= level, 1, 3) & (upright_edges(strip) >= 0.5 * (level - ground))
    reach = (rows.stop - rows.start) | 1
    above, below = inked[: max(rows.start - 1, 0)], inked[rows.stop + 1 :]
    # Bright speckle passes for ink, but it goes on above and below the line.
    speckled = [largest(each.any(axis=0, keepdims=True), 1, 2 * reach) for each in (above, below)]
    columns = inked[rows].any(axis=0, keepdims=True) & ~(speckled[0] & speckled[1])
    columns[0, known[0] : known[1] + 1] = True
    joined = closed(columns, 1, reach)[0]
    return next((first, end - 1) for first, end in _runs(joined) if first <= known[0] < end)
