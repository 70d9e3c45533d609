"""Decides which pixels of a picture, or of a stack of pictures, may leave the machine."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import LazyPictures
from trusviewer.domain.screen import Box, ScreenLayout
from trusviewer.export.blanking import Area, covered, header_area, window
from trusviewer.export.filters import Bytes, enclosed, outlines
from trusviewer.export.text import TextLine, find_text
from trusviewer.export.tissue import TissueMap, find_tissue

Pictures = NDArray[Any] | LazyPictures
"""Pictures indexed [picture, row, column], with RGB last if they have colour."""

_MIN_SIDE = 12
"""A picture with a shorter side has no room for a line of text."""
_SAMPLES = 3


class AreaDoubt(StrEnum):
    """Why a person must look at a picture before it is exported."""

    TEXT_ON_TISSUE = "there is text over the tissue"
    NO_TISSUE = "it has text, and no scan area was found"
    STRAY_TISSUE = "part of what would be blanked may be tissue"
    REGIONS_DISAGREE = "its tissue reaches outside the regions in its header"


@dataclass(frozen=True)
class Concern:
    doubt: AreaDoubt
    text: tuple[Box, ...] = ()
    """The lines that were blanked but may have been misjudged, or found only in part."""


@dataclass(frozen=True, eq=False)
class ScanArea:
    inside: Area
    """The scan area as a [row, column] mask, before the `text` boxes are taken out."""
    text: tuple[Box, ...] = ()
    concern: Concern | None = None

    @property
    def kept(self) -> Area:
        return self.inside & ~covered(self.inside.shape, self.text)


def find_scan_area(pictures: Pictures, layout: ScreenLayout, volume: bool = False) -> ScanArea:
    """Find one scan area for all the pictures: everything, if nothing shows beside the tissue.

    In a `volume`, what shows there must be text, or be bright and the same on every slice.
    """
    shape = pictures[0].shape[:2]
    regions = header_area(shape, layout)
    whole = np.ones(shape, bool) if regions is None else regions
    if min(shape) < _MIN_SIDE:
        return ScanArea(whole)
    samples, extremes = _summary(pictures)
    like = np.concatenate(samples + extremes) if extremes else samples[0]
    samples, extremes = ([as_bytes(p, like) for p in each] for each in (samples, extremes))
    lines = list(
        dict.fromkeys(line for each in samples + extremes for line in _text_in(each, whole))
    )
    greys = [_grey(each) for each in samples + extremes[:1]]
    tissue = _tissue(greys, lines)
    if volume and not lines and regions is None:
        steady = (greys[-1] > 80) & (greys[-1] - _grey((samples + extremes)[-1]) <= 16)
        if not (tissue.beside & steady).any():
            return ScanArea(whole)
    if not tissue.speckle.any():
        text = tuple(line.wide_box for line in lines if whole[window(line.box)].any())
        concern = Concern(AreaDoubt.NO_TISSUE, text) if text or tissue.drawn[whole].any() else None
        return ScanArea(whole & ~tissue.drawn, text, concern)
    if regions is not None and _spills(tissue.speckle, regions):
        alone = find_scan_area(pictures, ScreenLayout())
        doubtful = alone.concern.text if alone.concern else ()
        return replace(alone, concern=Concern(AreaDoubt.REGIONS_DISAGREE, doubtful))
    area = tissue.area & ~(covered(shape, (line.wide_box for line in lines)) & ~tissue.speckle)
    shown = tissue.speckle & whole
    doubted = (line for line in lines if tissue.drawn[window(line.box)].mean() < 0.5)
    on_tissue = tuple(line.wide_box for line in doubted if _on_tissue(line, greys[-1], shown))
    beside = (line for line in lines if line.wide_box not in on_tissue)
    text = tuple(_into_tissue(line, shown) for line in beside) + on_tissue
    inside = whole & area if lines or (tissue.beside & whole).any() else whole
    stray = np.count_nonzero(tissue.stray & whole & ~inside) > 0.08 * np.count_nonzero(shown)
    if stray or (tissue.unsettled & whole).any():
        return ScanArea(inside, text, Concern(AreaDoubt.STRAY_TISSUE, on_tissue))
    concern = Concern(AreaDoubt.TEXT_ON_TISSUE, on_tissue) if on_tissue else None
    return ScanArea(inside, text, concern)


def _tissue(greys: list[Bytes], lines: list[TextLine]) -> TissueMap:
    """Find the tissue, first turning upright a screen on its side, as a NIfTI stack's often is."""
    text = covered(greys[0].shape, (line.box for line in lines))
    if 2 * sum(line.turned for line in lines) <= len(lines):
        return find_tissue(greys, text)
    upright = find_tissue([each.T.copy() for each in greys], text.T.copy())
    return TissueMap(*(each.T.copy() for each in vars(upright).values()))


def has_text(picture: NDArray[Any]) -> bool:
    return bool(_text_in(as_bytes(picture, picture), np.ones(picture.shape[:2], bool)))


def as_bytes(picture: NDArray[Any], like: NDArray[Any]) -> Bytes:
    """Scale a picture to 8 bits so that the tissue of `like` fills the range, not its text."""
    if picture.dtype == np.uint8:
        return np.ascontiguousarray(picture)
    low, sample = float(like.min()), like[::3, ::3]
    lit = sample[sample > low]
    span = min(float(like.max()) - low, 6 * (float(np.median(lit)) - low)) if lit.size else 1
    scaled = (picture.astype(float) - low) / span * 255
    return np.ascontiguousarray(np.ceil(scaled).clip(0, 255), np.uint8)


def _summary(pictures: Pictures) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    """A few of the pictures; and, if there are others, the maximum and the minimum of them all.

    Text on any one picture shows in the maximum. Text on all of them stands out in the minimum.
    """
    count = len(pictures)
    samples = [
        pictures[n] for n in sorted({count * n // (_SAMPLES + 1) for n in range(1, _SAMPLES + 1)})
    ]
    if count == 1:
        return samples, []
    if isinstance(pictures, np.ndarray):
        return samples, [pictures.max(axis=0), pictures.min(axis=0)]
    high = low = samples[0]
    for index in range(count):
        high, low = np.maximum(high, pictures[index]), np.minimum(low, pictures[index])
    return samples, [high, low]


def _grey(picture: Bytes) -> Bytes:
    """The mean of the luminance and the brightest channel, so that deep blue is not black."""
    if picture.ndim == 2:
        return picture
    red, green, blue = cv2.split(picture)
    brightest = np.maximum(np.maximum(red, green), blue)
    luminance = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.addWeighted(brightest, 0.5, luminance, 0.5, 0), np.uint8)


def _text_in(picture: Bytes, within: Area) -> list[TextLine]:
    """Find text by brightness and by saturation, in which coloured text stands out from tissue."""
    if picture.ndim == 2:
        return find_text(picture, within)
    lines = find_text(np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8), within)
    red, green, blue = cv2.split(picture)
    saturation = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    coloured = find_text(saturation, (saturation >= 32) & within)
    return lines + [line for line in coloured if _of_one_hue(picture[window(line.box)])]


def _of_one_hue(rgb: Bytes) -> bool:
    """Whether a patch's vivid pixels share one hue, as text does and colour Doppler does not."""
    tints = rgb - rgb.min(axis=2, keepdims=True)
    saturation = tints.max(axis=2)
    vivid = saturation > saturation.max() // 2
    return bool(vivid.any() and (tints[vivid] / saturation[vivid, None]).std(axis=0).max() < 0.12)


def _on_tissue(line: TextLine, grey: Bytes, speckle: Area) -> bool:
    """Whether all of a line, or more than a few of its letters, has tissue for its ground."""
    (left, top, right, bottom), height = line.box, line.letter_height
    if line.turned:
        grey, speckle, (top, left, bottom, right) = grey.T, speckle.T, line.box
    ends = np.linspace(left, right + 1, max((right - left) // (2 * height), 1) + 1).astype(int)
    found = []
    for first, end in pairwise(ends):
        sides = speckle[max(top - height, 0) : top], speckle[bottom + 1 : bottom + 1 + height]
        bordered = [side[:, first:end].mean() > 0.3 if side.size else False for side in sides]
        # A tall line on a rough ground may itself be a strip of tissue.
        near = any(bordered) or height >= 16
        found.append(all(bordered) or (near and _rough(grey[top : bottom + 1, first:end])))
    return all(found) or sum(found) * 2 * height > min(4 * height, 80)


def _into_tissue(line: TextLine, speckle: Area) -> Box:
    """The line's box, a letter longer at an end that meets speckle, which may hide a letter."""
    box = list(line.box)
    for side, way in ((1, -1), (3, 1)) if line.turned else ((0, -1), (2, 1)):
        end = list(line.box)
        end[side] = end[(side + 2) % 4] = max(box[side] + way, 0)
        if speckle[window((end[0], end[1], end[2], end[3]))].any():
            box[side] = max(box[side] + way * line.letter_height, 0)
    return box[0], box[1], box[2], box[3]


def _rough(stretch: Bytes) -> bool:
    """Whether the background of some letters is textured, and not of one grey level."""
    counts = np.bincount(stretch.ravel())
    alike = np.convolve(counts, np.ones(5 + int(np.ptp(stretch)) // 16))
    return bool(alike.max() < 0.33 * stretch.size)


def _spills(speckle: Area, regions: Area) -> bool:
    """Whether the regions leave out much of the largest patch, as after a picture is enlarged."""
    outside = speckle & ~regions
    if not outside.any():
        return False
    patch = enclosed(speckle.shape, [max(outlines(speckle), key=cv2.contourArea)])
    return bool(np.count_nonzero(patch & outside) > 0.1 * np.count_nonzero(patch))
