"""The grey B-mode that a model reads of a frame: colour, RF and a scanner's screen made alike."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.screen import Box, holds
from trusviewer.rf.bmode import bmode_picture

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_INSET_SHARE = 0.5
"""A region under this share of the largest one's area is an inset, and not a second picture."""
_SHOWS_TEXT: WeakKeyDictionary[Frame, bool] = WeakKeyDictionary()
"""Remembered, because looking for text takes about as long as a model does."""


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
    """Each time's B-mode within `tissue_window`, as [row, column]. It is made when asked for.

    Where text shows in that window, all but the scan area is black, as it is in an export. So a
    name on the screen changes no result, and a model meets the pictures that it was trained on.
    """
    window = tissue_window(frame)

    def picture(time: int) -> NDArray[Any]:
        grey = grey_picture(frame, time, window)
        return _scan_area_of(frame, time, grey, window) if _shows_text(frame, window) else grey

    return LazyPictures(len(frame.pixels), picture)


def _shows_text(frame: Frame, window: tuple[slice, slice]) -> bool:
    if frame.is_rf or frame.quantity:
        return False
    if frame not in _SHOWS_TEXT:
        from trusviewer.export.scan_area import has_text

        first = frame.pixels[0][window]
        _SHOWS_TEXT[frame] = bool(np.isfinite(first).all()) and has_text(first)
    return _SHOWS_TEXT[frame]


def _scan_area_of(
    frame: Frame, time: int, grey: NDArray[Any], window: tuple[slice, slice]
) -> NDArray[Any]:
    """Blank `grey` outside its scan area. It stays whole if that might take tissue away."""
    from trusviewer.export.blanking import black_outside
    from trusviewer.export.scan_area import AreaDoubt, find_scan_area

    area = find_scan_area(frame.pixels[time][None], frame.layout)
    if area.concern and area.concern.doubt is not AreaDoubt.TEXT_ON_TISSUE:
        return grey
    return black_outside(grey, area.kept[window])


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
