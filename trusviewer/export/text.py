"""Finds lines of text in a picture, on a plain ground or over tissue. It does not read them.

A line is proposed where sharp upright edges crowd together, and accepted if its ink looks like
letters (`letters.py`).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from trusviewer.domain.screen import Box
from trusviewer.export.blanking import Area, window
from trusviewer.export.filters import Bytes, closed, largest, opened, smallest, upright_edges
from trusviewer.export.letters import LONG_STROKES, MIN_HEIGHT, MIN_STROKES, letter_rows

_MAX_HEIGHT = 40
"""Of a capital, in pixels. Larger text is found in a reduced copy of the picture."""
_MIN_EDGE = 16
_BLOCK = 16
_INK_LEVELS = (0.5, 0.72, 0.92)
"""Shares of the way from the ground to the ink. Bright speckle needs the higher ones."""


@dataclass(frozen=True)
class TextLine:
    box: Box
    letter_height: int
    turned: bool = False
    """Whether it runs down the picture."""

    @property
    def wide_box(self) -> Box:
        """With a margin for accents, tails and blur. It may reach past the picture's far sides."""
        (left, top, right, bottom), margin = self.box, self.letter_height // 3 + 2
        return max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin


def find_text(grey: Bytes) -> list[TextLine]:
    """Light or dark lines, across or down the picture."""
    lines: list[TextLine] = []
    known = np.zeros(grey.shape, bool)
    for turned in (False, True):
        reduced, scale = np.asarray(cv2.transpose(grey), np.uint8) if turned else grey, 1
        seen = known.T if turned else known
        while min(reduced.shape) >= 12 and scale <= 4:
            # Tissue looks more like strokes when it is turned or reduced, so more are needed.
            strokes = LONG_STROKES if turned or scale > 1 else MIN_STROKES
            for box, height in _lines(reduced, seen[::scale, ::scale], strokes):
                left, top = box[0] * scale, box[1] * scale
                right, bottom = (box[2] + 1) * scale - 1, (box[3] + 1) * scale - 1
                seen[window((left, top, right, bottom))] = True
                box = (top, left, bottom, right) if turned else (left, top, right, bottom)
                lines.append(TextLine(box, height * scale, turned))
            reduced, scale = _halved(reduced), scale * 2
    return lines


def _halved(grey: Bytes) -> Bytes:
    rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
    even = grey[: rows * 2, : columns * 2]
    return np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def _lines(grey: Bytes, known: Area, min_strokes: int) -> Iterator[tuple[Box, int]]:
    for box in _proposals(grey, min_strokes):
        if known[window(box)].mean() < 0.9 and (line := _verified(grey, box, min_strokes)):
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
    joined = smallest(largest(strong, 3, 19), 1, 19)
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
    for strip in (grey[rows], ~grey[rows]):
        values = np.sort(strip[proposed, box[0] : box[2] + 1], axis=None)
        ground, ink = int(values[values.size // 4]), int(values[values.size * 97 // 100])
        for share in _INK_LEVELS if ink - ground >= _MIN_EDGE else ():
            level = ground + share * (ink - ground)
            if found := letter_rows(strip[:, columns], level, ink - ground, proposed, min_strokes):
                left, right = _followed(strip[found], box, level, ground)
                top = rows.start + min(found.start, proposed.start)
                bottom = rows.start + max(found.stop, proposed.stop) - 1
                height = found.stop - found.start
                across, down = height // 2 + 2, 1
                return (
                    max(left - across, 0),
                    max(top - down, 0),
                    min(right + across, grey.shape[1] - 1),
                    min(bottom + down, grey.shape[0] - 1),
                ), height
    return None


def _followed(band: Bytes, box: Box, level: float, ground: int) -> tuple[int, int]:
    """The line's first and last column, once its ink has been followed across spaces."""
    inked = largest(band >= level, 1, 3) & (upright_edges(band) >= 0.5 * (level - ground))
    columns = inked.any(axis=0, keepdims=True)
    columns[0, box[0] : box[2] + 1] = True
    joined = closed(columns, 1, len(band) | 1)[0]
    return next((first, end - 1) for first, end in _runs(joined) if first <= box[0] < end)
