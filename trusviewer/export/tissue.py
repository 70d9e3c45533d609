"""Finds the tissue on a scanner's screen, from the picture alone.

Solid speckle is tissue for certain. The scan area is the convex hull of that, of the faint echoes
that adjoin it, and of soft patches above or below it, so shadows and cysts stay. Sharp marks that
lie off the speckle are the scanner's drawing, and are left out wherever they are.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.export.blanking import Area
from trusviewer.export.filters import (
    Bytes,
    closed,
    enclosed,
    largest,
    opened,
    outlines,
    spread,
    upright_edges,
)

_VISIBLE = 8
"""Grey levels above the background that count as visible: more than compression adds."""
_SOLID = 15
"""The side in pixels of a square that solid speckle fills, and a letter's stroke does not."""
_MARK_REACH = 21


@dataclass(frozen=True, eq=False)
class TissueMap:
    speckle: Area
    """The large patches of solid speckle."""
    area: Area
    """The scan area. It is empty if there is no speckle."""
    marks_beside: int
    """How many pixels of sharp marks lie outside the area's hull."""
    stray: Area
    """Smaller patches outside the area that look like speckle too, and might be tissue."""


def find_tissue(samples: list[Bytes], text: Area) -> TissueMap:
    """Find the tissue. `samples` is one picture, or some of a stack's followed by their maximum."""
    brightest = samples[-1]
    ground, noise = _ground(brightest)
    bars = _bars(samples[0], ground, noise) & (brightest - samples[0] <= noise + _VISIBLE)
    speckle = textured = np.zeros(brightest.shape, bool)
    for grey in samples:
        solid, dense = _speckle(grey, ground, noise, text | bars)
        speckle, textured = speckle | solid, textured | dense
    if not speckle.any():
        return TissueMap(speckle, speckle, 0, speckle)
    speckle = _without_small_patches(speckle)
    marks = _marks(brightest, speckle, ground, noise)
    near_marks = largest(marks, _MARK_REACH, _MARK_REACH)
    if noise > _VISIBLE // 2:  # Weak echoes in a video signal show only in the mean.
        faint = _off_ground(np.asarray(cv2.blur(brightest, (7, 7)), np.uint8), ground) > 2
    else:
        faint = _off_ground(brightest, ground) > noise
    faint &= ~(text | largest(bars, 9, 9) | near_marks)
    visible = faint & (_off_ground(brightest, ground) > noise + _VISIBLE)
    hull = largest(_hull(speckle.shape, _echoes(speckle, faint, visible, near_marks)), 5, 5)
    area = hull & (~(near_marks | bars) | largest(speckle, 3, 3))
    stray, margin = opened(textured & ~area, 9, 9), len(area) // 12 + 1
    stray[:margin] = stray[-margin:] = False  # Menus and banners lie there.
    return TissueMap(speckle, area, int(np.count_nonzero(marks & ~hull)), stray)


def _off_ground(grey: Bytes, ground: int) -> Bytes:
    """How far each pixel is from both the ground's level and black."""
    if not ground:
        return grey
    return np.minimum(cv2.absdiff(grey, np.full_like(grey, ground)), grey)


def _marks(grey: Bytes, speckle: Area, ground: int, noise: int) -> Area:
    """Sharp edges off the speckle that crowd together as letters do, or are strong and apart.

    Between the patches of speckle, where most things are tissue, they must be crisp and crowded.
    """

    def crowded(area: Area, count: int = 32) -> Area:
        return area & (cv2.boxFilter(area.view(np.uint8), -1, (31, 15), normalize=False) >= count)

    edges, contrast, patches = upright_edges(grey), spread(grey, 7, 7), outlines(speckle)
    sharp = edges >= np.maximum(contrast // 2, _VISIBLE + 4 + noise)
    sharp &= ~largest(enclosed(grey.shape, patches), 3, 3)
    for outline in outlines(sharp):  # A sector's side or a ruled line is taller than a letter.
        if cv2.boundingRect(outline)[3] > 60:
            cv2.drawContours(sharp.view(np.uint8), [outline], -1, (0,), cv2.FILLED)
    strong, hull = sharp & (edges >= 64), _hull(grey.shape, patches)
    empty = (_off_ground(grey, ground) <= noise + _VISIBLE).view(np.uint8)
    on_ground = cv2.boxFilter(empty, -1, (15, 15), normalize=False) >= 70
    return (
        crowded(strong & (on_ground | (edges >= contrast // 4 * 3)))
        | (crowded(sharp) & ~largest(hull, 9, 9))
        | (strong & ~largest(hull, 21, 21))
        | (crowded(sharp & (edges >= 24), 6) & ~largest(hull, 61, 61))
    )


def _ground(grey: Bytes) -> tuple[int, int]:
    """Return the background's grey level, and how far from it a pixel still counts as empty."""
    rows, columns = grey.shape[0] // 8, grey.shape[1] // 8
    centres = np.s_[4 : rows * 8 : 8, 4 : columns * 8 : 8]
    spreads, levels = spread(grey, 8, 8)[centres], grey[centres]
    rim = np.ones(levels.shape, bool)
    rim[1:-1, 1:-1] = False
    if np.mean(flat := spreads == 0) >= 0.02:
        ground = int(np.bincount(levels[flat]).argmax())
        # The screen's border may be a shade lighter than the black about the tissue.
        shade = abs(int(np.bincount(levels[rim]).argmax()) - ground)
        return ground, shade if shade <= _VISIBLE else 0
    # A video signal is nowhere flat, but unlike tissue it has one level all round the picture.
    noise, ground = int(np.median(spreads[rim])), int(np.median(levels[rim]))
    steady = np.mean(abs(levels[rim].astype(int) - ground) <= noise / 2 + 1) >= 0.55
    return (ground, noise) if steady and noise <= 2 * _VISIBLE else (0, 0)


def _bars(grey: Bytes, ground: int, noise: int) -> Area:
    """Rows and columns that are mostly of one level, which is not the ground's."""
    found = []
    for lines in (grey[:, ::8], grey[::8].T):
        middle = np.sort(lines, axis=1, kind="stable")[:, lines.shape[1] // 2]
        alike = abs(lines.astype(np.int16) - middle[:, None]) <= 1 + noise // 4
        # A bar runs from side to side, which a smooth layer of tissue on a screen does not.
        ends = alike[:, :2].any(axis=1) | alike[:, -2:].any(axis=1)
        lit = (abs(middle.astype(int) - ground) > _VISIBLE) & (middle > _VISIBLE)
        found.append((alike.mean(axis=1) >= 0.5) & ends & lit)
    return found[0][:, None] | found[1]


def _speckle(grey: Bytes, ground: int, noise: int, blank: Area) -> tuple[Area, Area]:
    """Find speckle: where nearly all pixels differ from the background, and vary both ways.

    The first area has only the wide patches, and the second all of them.
    """
    off = _off_ground(grey, ground)
    # The gaps between small letters are not quite empty, but are far darker than the ink.
    lit = off > np.maximum(largest(off, 5, 5) // 7, noise + _VISIBLE // 2)
    if ground > _VISIBLE:  # Tissue passes through the level of a ground that is not black.
        lit |= spread(grey, 3, 3) > noise + _VISIBLE // 2
    varied = (spread(grey, 1, 5) > 0) & (spread(grey, 5, 1) > 0) & ~blank
    dense = _dense(varied & lit)
    speckle = _solid(dense, _SOLID) & (lit | dense)
    # Speckle that is very dim, or of very high contrast, is known by being wider than any text.
    wide = _solid(_dense(varied & (off > noise)), 3 * _SOLID)
    if np.count_nonzero(wide) > 1.2 * np.count_nonzero(speckle):
        speckle |= wide
    return speckle & ~blank, dense


def _dense(pixels: Area) -> Area:
    return cv2.blur(pixels.view(np.uint8) * np.uint8(255), (7, 7)) >= 200


def _solid(dense: Area, width: int) -> Area:
    """The patches that are at least this wide, out to their edges and corners."""
    solid = opened(np.pad(dense, 1), width, width)[1:-1, 1:-1]
    return largest(dense, 5, 5) & largest(solid, _SOLID, _SOLID)


def _without_small_patches(speckle: Area) -> Area:
    """Drop small patches of speckle as logos or thumbnails, unless they lie in the beam."""
    patches = outlines(speckle)
    sizes = [cv2.contourArea(patch) for patch in patches]
    large = [patch for patch, size in zip(patches, sizes, strict=True) if size >= max(sizes) / 8]
    small = [
        patch
        for patch, size in zip(patches, sizes, strict=True)
        if size < max(sizes) / 8
        and not (size >= max(sizes) / 40 and _in_beam(patch, np.concatenate(large), len(speckle)))
    ]
    return speckle & ~enclosed(speckle.shape, small)


def _echoes(speckle: Area, faint: Area, visible: Area, near_marks: Area) -> list[NDArray[Any]]:
    """The outlines of the speckle with what adjoins it, and of unmarked patches in its beam."""
    solid, by_marks = np.concatenate(outlines(speckle)), largest(near_marks, 3, 3) & faint
    found = []
    for patch in outlines(closed(faint, 9, 17) | speckle):
        left, top, width, height = cv2.boundingRect(patch)
        part = np.s_[top : top + height, left : left + width]
        if speckle[part].any() or visible[part].any():
            inside = enclosed((height, width), [patch - np.array([left, top], patch.dtype)])
            soft = (visible[part] & inside).any() and not (by_marks[part] & inside).any()
            if (speckle[part] & inside).any() or (soft and _in_beam(patch, solid, len(speckle))):
                found.append(patch)
    return found


def _in_beam(patch: NDArray[Any], speckle: NDArray[Any], rows: int) -> bool:
    """Whether one outline is above or below another, and away from the picture's top and bottom."""
    (left, top, width, height), (first, _, span, _) = map(cv2.boundingRect, (patch, speckle))
    across, down = left + width / 2, top + height / 2
    return first <= across <= first + span and rows / 12 < down < rows * 23 / 24


def _hull(shape: tuple[int, ...], borders: list[NDArray[Any]]) -> Area:
    return enclosed(shape, [cv2.convexHull(np.concatenate(borders))])
