"""Recognises label maps, and decides which of their labels is the gland."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Mask, Segment
from trusviewer.formats.raster import Raster

_MAX_LABELS = 32
_GLAND_NAME = re.compile(r"(whole[ _-]?)?(prostate|gland|prostate[ _-]?gland)", re.IGNORECASE)


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(values.dtype == np.uint8 and values.max() == 1)


def _nonzero_values(values: NDArray[Any]) -> NDArray[Any]:
    return np.ones(1, np.uint8) if _is_binary(values) else np.unique(values[values != 0])


def holds_labels(values: NDArray[Any]) -> bool:
    """Whether the values are 0 and 255, or 0 and a few small whole numbers."""
    for sample in (values.flat[:: max(values.size // 5000, 1) | 1], values):
        # The sample dismisses nearly every image before the whole array is looked at.
        labels = _nonzero_values(sample)
        small = ((labels > 0) & (labels <= _MAX_LABELS) & (labels % 1 == 0)).all()
        if not (labels.tolist() == [255] or (small and len(labels) <= _MAX_LABELS // 2)):
            return False
    return bool(labels.size and not values.all())


def as_mask(raster: Raster) -> Mask:
    """Read a raster as a mask, whatever it looks like.

    The gland is the segment named so, if there is one. Otherwise it is every label: of all the
    layers of a segmentation, and of the first channel of any other 4-D file.
    """
    notes, values = raster.notes, raster.values
    if raster.colour and not notes.segments and notes.kind != "mask":
        values = values.max(axis=0, keepdims=True)
    values, segments = (values, notes.segments) if notes.segments else _find_segments(values)
    if any(segment.layer >= len(values) for segment in segments):
        raise TrusError("its header lists segments in layers that it does not have")
    inside = np.ascontiguousarray(values[0].view(bool) if _is_binary(values) else values[0] > 0)
    facts = (raster.grid, notes.simulated, notes.review, notes.made_by)
    if len(segments) < 2 and len(values) == 1:
        return Mask(inside, *facts, of_image=notes.of_image)
    named = [segment for segment in segments if _GLAND_NAME.fullmatch(segment.name.strip())]
    unnamed = notes.segments or [segment for segment in segments if segment.layer == 0]
    chosen = [segment for segment in notes.gland_segments if segment in segments]
    return Mask(inside, *facts, values, segments).of_segments(chosen or named or unnamed)


def _find_segments(values: NDArray[Any]) -> tuple[NDArray[Any], tuple[Segment, ...]]:
    found = [labels[labels > 0] for labels in map(_nonzero_values, values)]
    if any(len(labels) > _MAX_LABELS or (labels % 1).any() for labels in found):
        # Probabilities or anti-aliased edges, which are cut at half.
        top = 1 if values.max() <= 1 else 255
        if values.max() > top or (abs(values / top - 0.5) < 0.4).mean() > 0.1:
            raise TrusError("it holds an image, not a mask")
        return _find_segments((values > top / 2).view(np.uint8))
    segments = []
    for layer, labels in enumerate(found):
        for value in map(int, labels):
            words = [f"channel {layer}"] * (len(found) > 1) + [f"label {value}"] * (len(labels) > 1)
            segments.append(Segment(", ".join(words), layer, value))
    return values, tuple(segments)
