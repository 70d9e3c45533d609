"""Blanks part of an image. Its size and geometry never change, so annotations stay aligned."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.screen import Box, ScreenLayout
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.masks import gland
from trusviewer.formats.sweeps.rebuild import rebuild

Area = NDArray[np.bool_]
Image = TypeVar("Image", bound=Frame | Volume)


def window(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """Return the (rows, columns) slices that select a box, grown by `margin` pixels."""
    left, top, right, bottom = box
    return (
        slice(max(top - margin, 0), bottom + 1 + margin),
        slice(max(left - margin, 0), right + 1 + margin),
    )


def covered(shape: tuple[int, ...], boxes: Iterable[Box]) -> Area:
    """The pixels of a picture that lie in any of the boxes."""
    inside = np.zeros(shape[:2], bool)
    for box in boxes:
        inside[window(box)] = True
    return inside


def header_area(shape: tuple[int, ...], layout: ScreenLayout) -> Area | None:
    """The header's regions of tissue and traces, or None if it gives none."""
    boxes = layout.tissue + layout.traces
    return covered(shape, boxes) if boxes else None


def without_identity(image: Frame | Volume | Mask) -> Frame | Volume | Mask:
    """Blank outside the header's regions, or strip a mask's names."""
    return gland.without_identity(image) if isinstance(image, Mask) else regions_only(image)


def regions_only(image: Image) -> Image:
    """The image with only what lies in its header's ultrasound regions, if the header has any."""
    shape = image.shape if isinstance(image, Frame) else image.voxels_zyx.shape[1:]
    regions = None if isinstance(image, Frame) and image.is_rf else header_area(shape, image.layout)
    return image if regions is None else blanked(image, regions, 0)


def blanked(image: Image, kept: Area, axis_zyx: int) -> Image:
    """Blank every picture outside `kept`. A volume's pictures are stacked along `axis_zyx`.

    A sweep's pictures are its native frames, from which it is rebuilt again.
    """
    if kept.all():
        return image
    changes: dict[str, Any]
    if isinstance(image, Volume) and image.sweep:
        sweep = replace(image.sweep, cine=blanked(image.sweep.cine, kept, 0))
        changes = {"voxels_zyx": rebuild(sweep), "sweep": sweep}
    elif isinstance(image, Volume):
        changes = {"voxels_zyx": black_outside(image.voxels_zyx, np.expand_dims(kept, axis_zyx))}
    else:
        pixels = image.pixels
        where = kept[..., None] if pixels[0].ndim == 3 else kept
        changes = {
            "pixels": LazyPictures(len(pixels), lambda time: black_outside(pixels[time], where))
        }
    return replace(image, **changes)


def black_outside(values: NDArray[Any], kept: Area) -> NDArray[Any]:
    """Set the values outside `kept` to 0, or to the darkest value where that is lower."""
    black = 0 if values.dtype.kind == "u" else min(values.min(), 0)
    return np.where(kept, values, values.dtype.type(black))
