"""Finds the rows of a sweep's frames that show tissue, since a fan's depth counts from them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.screen import Box

_FRAMES = 9
_BLACK = 0.01
"""A pixel is blank if it lies within this share of the picture's range from its darkest."""
_FULL, _STRAY = 0.5, 0.05
"""Shares of the widest row's echoes: more than a line of text has, and than a scale bar has."""


def without_probe_padding(cine: Frame, box: Box, probe_at_top: bool) -> Box:
    """The box without the blank rows, and any captions in them, on the probe's side."""
    left, top, right, bottom = box
    count = len(cine.pixels)
    spread = np.linspace(0, count - 1, min(count, _FRAMES)).astype(int).tolist()
    rows = slice(top, bottom + 1)
    pictures = (cine.pixels[n][rows, left : right + 1] for n in spread)
    if probe_at_top:
        return left, top + blank_rows(pictures), right, bottom
    return left, top, right, bottom - blank_rows(each[::-1] for each in pictures)


def blank_rows(pictures: Iterable[NDArray[Any]]) -> int:
    """How many rows, from the first, lie before the tissue in every picture."""
    lit, before = np.False_, 0
    for picture in pictures:
        sample = picture[:, :: picture.shape[1] // 256 + 1].astype(np.float32)
        grey = np.nan_to_num(sample.max(axis=2) if sample.ndim == 3 else sample)
        echoes = grey > grey.min() + _BLACK * np.ptp(grey)
        if not echoes.any():
            continue
        widths = (lit := lit | echoes).sum(axis=1)
        first_full = int(np.argmax(widths >= _FULL * widths.max()))
        blank = np.flatnonzero(widths[:first_full] <= _STRAY * widths.max())
        if not (before := int(blank[-1]) + 1 if blank.size else 0):
            break
    return before
