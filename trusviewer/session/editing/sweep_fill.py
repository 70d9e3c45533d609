"""Fills the outline in between those native frames of a sweep that have been drawn on."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.session.editing import refine
from trusviewer.session.view.sweep_canvas import SweepCanvas, section_of

_STROKE_VOXELS = 3
"""How far beside its own frame a stroke may show, in voxels."""


def fill_between_frames(inside: NDArray[np.bool_], geometry: SweepGeometry) -> NDArray[np.bool_]:
    """Return the mask with each run of frames that shows none of it blended from its two ends."""
    frames = [SweepCanvas.of_sweep(geometry, n) for n in range(len(geometry.pictures))]
    cuts = np.array([frame.cut(inside) for frame in frames])
    areas, positions = cuts.sum(axis=(1, 2)), np.array(geometry.positions)
    gaps = [(a, b) for a, b in pairwise(np.flatnonzero(areas)) if b > a + 1]
    if not gaps:
        raise TrusError("there is no empty frame between two drawn ones")
    reach = _STROKE_VOXELS * geometry.voxel_mm
    if geometry.probe_radius_mm is not None:
        reach = np.degrees(reach / (geometry.probe_radius_mm + geometry.extent_mm[1] / 4))
    filled, section = inside.copy(), section_of(geometry)
    for before, after in gaps:
        # The frames beside a drawn one show a part of its stroke, so the fullest one is taken.
        near = abs(positions - positions[[before, after], None]) <= reach
        first = before - int(np.where(near[0], areas, 0)[before::-1].argmax())
        last = after + int(np.where(near[1], areas, 0)[after:].argmax())
        planes = np.zeros((last - first + 1, *cuts.shape[1:]), bool)
        planes[[0, -1]] = cuts[[first, last]]
        planes = refine.fill_between(planes, (1.0, 1.0, 1.0), 0)
        between = section.covered & (section.frame > first) & (section.frame < last)
        place = np.interp(
            geometry.position_of(section.frame[between]),
            positions[[first, last]],
            (0, len(planes) - 1),
        )
        filled[between] |= planes[np.rint(place).astype(int), section.row[between]]
    return filled
