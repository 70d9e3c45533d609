"""Finds the labels in an array whose header lists none."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.volume import Segment
from trusviewer.formats.images.raster import Raster

_MAX_LABELS = 32
_SCALING_ERROR = 0.07
"""How far from a whole number a label lands when NIfTI's slope spreads 32 labels over 8 bits."""
_LANDMARK_SHARE, _LESION_SHARE = 0.05, 0.25
"""The largest size, relative to the gland, of a landmark anywhere and of a lesion inside it."""
Labels = tuple[NDArray[Any], tuple[Segment, ...]]
"""An array indexed [layer, z, y, x], and the segments in it."""


def is_binary(values: NDArray[Any]) -> bool:
    return bool(values.dtype == np.uint8 and values.max() == 1)


def holds_labels(values: NDArray[Any]) -> bool:
    """Whether the values are 0 and 255, or 0 and a few small whole numbers."""
    for sample in (values.flat[:: max(values.size // 5000, 1) | 1], values):
        # The sample dismisses nearly every image before the whole array is looked at.
        if (whole := whole_numbers(sample)) is None:
            return False
        labels = _nonzero_values(whole)
        small = ((labels > 0) & (labels <= _MAX_LABELS)).all()
        if not (labels.tolist() == [255] or (small and len(labels) <= _MAX_LABELS // 2)):
            return False
    return bool(labels.size and whole is not None and not whole.all())


def whole_numbers(values: NDArray[Any]) -> NDArray[Any] | None:
    """The values as integers, if they are whole numbers but for a file's scaling; else None."""
    if values.dtype.kind != "f":
        return values
    low, high = values.min(), values.max()
    if max(-low, high) >= 2**31:
        return None
    whole = np.empty(values.shape, np.uint8 if low > -0.5 and high < 255.5 else np.int32)
    for plane in np.ndindex(values.shape[:-2]):  # So that no second array of floats is made.
        whole[plane] = np.rint(values[plane])
        if abs(values[plane] - whole[plane]).max() > _SCALING_ERROR:
            return None
    return whole


def find_labels(raster: Raster) -> Labels:
    """Return the label array, and a segment for each label or colour other than the background."""
    values = raster.values
    if len(values) > 1 and all(np.array_equal(values[0], other) for other in values[1:]):
        values = values[:1]
    elif raster.colour and values.shape[1] == 1 and values.max() > _MAX_LABELS:
        if by_colour := _colours(values):
            return by_colour
        values = values.max(axis=0, keepdims=True)
    whole = whole_numbers(values)
    found = [] if whole is None else [_positive_values(layer) for layer in whole]
    if whole is None or any(map(_is_soft, whole, found)):
        whole = _cut_at_half(values)
        found = [_positive_values(layer) for layer in whole]
    segments = []
    for layer, labels in enumerate(found):
        if len(whole) > 1 and _is_background(whole, layer):
            continue
        for value in labels:
            words = [f"channel {layer}"] if len(whole) > 1 else []
            words += [f"label {value}"] if len(labels) > 1 else []
            segments.append(Segment(", ".join(words), layer, value))
    return whole, tuple(segments)


def gland_with_landmarks(values: NDArray[Any], segments: tuple[Segment, ...]) -> list[Segment]:
    """The first channel's one label, if the other channels hold only small things."""
    if len(values) < 2 or [each for each in segments if each.layer == 0] != list(segments[:1]):
        return []
    first = values[0] > 0
    size = np.count_nonzero(first)
    for layer in values[1:]:
        count = np.count_nonzero(layer)
        within = np.count_nonzero(layer[first]) > count / 2
        if count > size * (_LESION_SHARE if within else _LANDMARK_SHARE):
            return []
    return list(segments[:1])


def _nonzero_values(values: NDArray[Any]) -> NDArray[Any]:
    return np.ones(1, np.uint8) if is_binary(values) else np.unique(values[values != 0])


def _positive_values(values: NDArray[Any]) -> list[int]:
    labels = _nonzero_values(values)
    return list(labels[labels > 0][: _MAX_LABELS + 1].tolist())


def _is_soft(layer: NDArray[Any], labels: list[int]) -> bool:
    """Whether the values are degrees of one structure: probabilities, or anti-aliased edges."""
    if len(labels) > _MAX_LABELS:
        return True
    if len(labels) < 4 or labels[-1] != 255:
        return False
    return bool(np.count_nonzero(layer == 255) > 0.75 * np.count_nonzero(layer))


def _cut_at_half(values: NDArray[Any]) -> NDArray[np.uint8]:
    high = float(values.max())
    if high > 1 and ((values == 0) | (values == high)).all():
        return (values > 0).view(np.uint8)
    top = 1 if high < 1.5 else 255  # Interpolation overshoots a little.
    in_range = high < 1.5 or 127.5 < high < 1.5 * 255
    if not in_range or (abs(values / top - 0.5) < 0.4).mean() > 0.1:
        raise TrusError("it holds an image, not a mask: neither labels nor probabilities")
    return (values > top / 2).view(np.uint8)


def _edge_share(inside_zyx: NDArray[Any]) -> float:
    """The share of the array's outermost voxels that are not zero."""
    axes = [axis for axis, length in enumerate(inside_zyx.shape) if length > 1] or [0]
    faces = [inside_zyx.take([0, -1], axis).ravel() for axis in axes]
    return float((np.concatenate(faces) != 0).mean())


def _is_background(values: NDArray[Any], layer: int) -> bool:
    """Whether a channel is a one-hot file's background: at the edges, overlapping no other."""
    if _edge_share(values[layer]) <= 0.5:
        return False
    here = values[layer] > 0
    others = (other for number, other in enumerate(values) if number != layer)
    return all(np.count_nonzero(other[here]) <= 0.01 * np.count_nonzero(other) for other in others)


def _colours(rgb: NDArray[Any]) -> Labels | None:
    """Label an RGB mask by its few flat colours. The background is black, or fills the edges."""
    if rgb.dtype != np.uint8:
        return None
    packed = rgb[0].astype(np.uint32) << 16 | rgb[1].astype(np.uint32) << 8 | rgb[2]
    colours = np.unique(packed).tolist()
    if len(colours) > _MAX_LABELS // 2:
        return None
    if colours[0] == 0:
        ground = 0
    else:
        ground = max(colours, key=lambda colour: _edge_share(packed == colour))
    values, segments = np.zeros((1, *packed.shape), np.uint8), []
    for value, colour in enumerate((each for each in colours if each != ground), 1):
        values[0, packed == colour] = value
        red, green, blue = colour.to_bytes(3)
        segments.append(Segment(f"colour {red}-{green}-{blue}", 0, value))
    return values, tuple(segments)
