"""The grey B-mode that a model reads of a frame: colour, RF and a scanner's screen made alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.screen import Box, holds
from trusviewer.rf.bmode import bmode_picture

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_INSET_SHARE = 0.5
"""A region under this share of the largest one's area is an inset, and not a second picture."""


def tissue_window(frame: Frame) -> tuple[slice, slice]:
    """The rows and columns of the main ultrasound picture: all, unless a DICOM header says less."""
    rows, columns = frame.shape
    if frame.is_rf or not (frame.layout.tissue or frame.layout.traces):
        return slice(0, rows), slice(0, columns)
    if not frame.layout.tissue:
        raise TrusError("it shows a trace against time, and no B-mode picture")
    main = max(frame.layout.tissue, key=_area)
    for box in frame.layout.tissue:
        middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        if _area(box) >= _INSET_SHARE * _area(main) and not holds(main, middle):
            raise TrusError("its screen is split between several pictures, and a model reads one")
    left, top, right, bottom = main
    return slice(top, min(bottom + 1, rows)), slice(left, min(right + 1, columns))


def _area(box: Box) -> int:
    return (box[2] + 1 - box[0]) * (box[3] + 1 - box[1])


def grey_pictures(frame: Frame) -> LazyPictures:
    """Each time's B-mode within `tissue_window`, as [row, column]. It is made when asked for."""
    window = tissue_window(frame)
    return LazyPictures(len(frame.pixels), lambda time: grey_picture(frame, time, window))


def grey_picture(frame: Frame, time: int, window: tuple[slice, ...] = ()) -> NDArray[Any]:
    """One time's B-mode, as [row, column]: the whole screen, unless a `window` is given."""
    if frame.is_rf:
        return bmode_picture(frame, time).pixels[0]
    picture = frame.pixels[time][window]
    if picture.ndim == 2:
        return picture
    if picture.dtype != np.uint8:
        return np.asarray(picture @ _LUMA)
    from PIL import Image

    return np.asarray(Image.fromarray(picture).convert("L"))
