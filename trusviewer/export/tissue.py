"""Finds the tissue on a scanner's screen, from the picture alone.

Solid speckle is tissue for certain. The scan area is the convex hull of that, of the faint echoes
that adjoin it, and of soft patches above or below it, so shadows and cysts stay. Sharp marks that
lie off the speckle, plain bars and islands of a word's shape are the scanner's drawing, and are
left out whether or not they look like text.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.screen import Box
from trusviewer.export.blanking import Area, covered, window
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
"""The side in pixels of the square that is blanked about each sharp mark."""


@dataclass(frozen=True, eq=False)
class TissueMap:
    speckle: Area
    """The large patches of solid speckle."""
    area: Area
    """The scan area. It is empty if there is no speckle."""
    drawn: Area
    """Plain bars, islands of a word's shape, and what lies beyond a linear scan's sides."""
    stray: Area
    """Smaller patches outside the area that look like speckle too, and might be tissue."""
    unsettled: Area
    """Islands within the scan's outline, which may be soft text or lone echoes."""
    beside: Area
    """Where anything shows outside the area, other than a thin border about the picture."""


def find_tissue(samples: list[Bytes], text: Area) -> TissueMap:
    """Find the tissue. `samples` is one picture, or some of a stack's followed by their maximum."""
    brightest = samples[-1]
    ground, noise = _ground(brightest)
    off = _off_ground(brightest, ground)
    bars = _bars(samples[0], ground, noise, text) & (brightest - samples[0] <= noise + _VISIBLE)
    words = _islands(off, noise)
    islands = covered(off.shape, words)
    speckle = textured = np.zeros(brightest.shape, bool)
    for grey in samples:
        solid, dense = _speckle(grey, ground, noise, text | bars | islands)
        speckle, textured = speckle | solid, textured | dense
    if not speckle.any():
        return TissueMap(speckle, speckle, islands, speckle, islands, speckle)
    speckle = _without_small_patches(speckle)
    visible = off > noise + _VISIBLE
    beyond = _beyond_sides(visible & ~bars, speckle)
    speckle &= ~beyond
    near_marks = largest(_marks(brightest, speckle, ~visible, noise), _MARK_REACH, _MARK_REACH)
    if noise > _VISIBLE // 2:  # Weak echoes in a video signal show only in the mean.
        faint = _off_ground(np.asarray(cv2.blur(brightest, (7, 7)), np.uint8), ground) > 2
    else:
        faint = off > noise
    faint &= ~(text | largest(bars | islands, 9, 9) | near_marks | beyond)
    hull = largest(_hull(off.shape, _echoes(speckle, faint, faint & visible, near_marks)), 5, 5)
    area = hull & (~(near_marks | bars | beyond) | largest(speckle, 3, 3))
    plain = area & ~(near_marks | text)
    unsettled = covered(off.shape, (box for box in words if plain[window(box)].mean() > 0.8))
    area &= ~islands
    stray, margin = opened(textured & ~area, 9, 9), len(area) // 12 + 1
    stray[:margin] = stray[-margin:] = False  # Menus and banners lie there.
    contrast = 3 * _VISIBLE if bars.any() else _VISIBLE  # Smooth, dim tissue can pass for a bar.
    beside = (spread(brightest, 1, 7) > noise + contrast) & ~largest(area, 3, 7)
    beside[:4] = beside[-4:] = beside[:, :6] = beside[:, -6:] = False
    return TissueMap(speckle, area, bars | islands | beyond, stray, unsettled, beside)


def _off_ground(grey: Bytes, ground: int) -> Bytes:
    """How far each pixel is from both the ground's level and black."""
    return np.minimum(cv2.absdiff(grey, np.full_like(grey, ground)), grey) if ground else grey


def _marks(grey: Bytes, speckle: Area, empty: Area, noise: int) -> Area:
    """The scanner's drawing: sharp edges off the speckle that are crowded, or strong and far off.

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
    on_ground = cv2.boxFilter(empty.view(np.uint8), -1, (15, 15), normalize=False) >= 70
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
    # A video signal is nowhere flat, but unlike tissue it is alike all round the picture.
    noise, ground = int(np.median(spreads[rim])), int(np.median(levels[rim]))
    level, grain = abs(levels[rim].astype(int) - ground), abs(spreads[rim].astype(int) - noise)
    steady = np.mean((level <= noise / 2 + 1) & (grain <= noise / 3 + 1)) >= 0.55
    return (ground, noise) if steady and noise <= 2 * _VISIBLE else (0, 0)


def _bars(grey: Bytes, ground: int, noise: int, text: Area) -> Area:
    """Rows and columns that are mostly of one level, or evenly shaded, and are not the ground."""
    found = []
    for lines, written in ((grey[:, ::8], text[:, ::8]), (grey[::8].T, text[::8].T)):
        middle, first, last = (
            np.sort(part, axis=1, kind="stable")[:, [part.shape[1] // 2]].astype(np.float32)
            for part in (lines, *np.array_split(lines, 2, axis=1))
        )
        shaded = first + (last - first) * np.linspace(-0.5, 1.5, lines.shape[1], dtype=np.float32)
        plain = np.zeros(len(lines), bool)
        for level, share, slack in ((middle, 0.5, 1), (shaded, 0.7, middle.clip(0, 96) // 32)):
            alike = (abs(lines - level) <= slack + noise // 4) & ~written
            # A bar runs from side to side, which a smooth layer of tissue on a screen does not.
            ends = alike[:, :2].any(axis=1) | alike[:, -2:].any(axis=1)
            plain |= (alike.sum(axis=1) >= share * (~written).sum(axis=1)) & ends
        found.append(plain[:, None] & (abs(middle - ground) > _VISIBLE) & (middle > _VISIBLE))
    return found[0] | found[1].T


def _islands(off: Bytes, noise: int) -> list[Box]:
    """Boxes about bright patches of a word's shape and strokes, with empty ground all round."""
    boxes = []
    for outline in outlines(closed(off > noise + 2 * _VISIBLE, 1, 15)):
        left, top, width, height = cv2.boundingRect(outline)
        box = left, top, left + width - 1, top + height - 1
        patch = off[window(box)]
        if 5 <= height <= 40 and width > height and patch.max() > noise + 80:
            near, far = (off[window(box, margin)] > noise + _VISIBLE // 2 for margin in (1, 4))
            alone = far.sum() - near.sum() <= 0.3 * (far.size - near.size)
            if alone and np.mean(upright_edges(patch) > patch.max() // 8) >= 0.15:
                boxes.append((max(left - 2, 0), max(top - 2, 0), box[2] + 2, box[3] + 2))
    return boxes


def _beyond_sides(lit: Area, speckle: Area) -> Area:
    """What lies outside each side at which the scan begins abruptly, along its whole length."""
    beyond = np.zeros(lit.shape, bool)
    for turns in range(4):
        counts = np.rot90(lit, turns).view(np.uint8).sum(axis=1, dtype=np.uint16)
        first = int(np.argmax(counts > 0.4 * counts.max()))
        abrupt = counts[first : first + 4].max() >= 0.8 * counts.max()
        if abrupt and not np.rot90(speckle, turns)[: max(first - 20, 0)].any():
            np.rot90(beyond, turns)[:first] = True
    return beyond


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
