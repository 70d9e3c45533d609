"""Keeps a sweep's native frame and the crosshair together. Call from the GUI thread only."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.shapes import Point
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.report import words
from trusviewer.session.case import Case
from trusviewer.session.case_state import PlaceInSweep
from trusviewer.session.view.sweep_canvas import SweepCanvas


def nearest(geometry: SweepGeometry, index_xyz: Sequence[float]) -> int:
    """The frame that lies nearest to a place in the rebuilt volume."""
    frame = geometry.from_mm(geometry.grid.point_lps(index_xyz))[0]
    return int(np.clip(np.rint(frame), 0, len(geometry.pictures) - 1))


def place_of(case: Case) -> PlaceInSweep:
    """The frame that the user went to or, once the crosshair has moved, the one nearest to it."""
    crosshair, place = case.view.crosshair_xyz, case.view.place_in_sweep
    assert case.sweep is not None
    assert crosshair is not None
    geometry = case.sweep.geometry
    if place is None or (place.geometry, place.crosshair_xyz) != (geometry, crosshair):
        frame = nearest(geometry, crosshair)
        point = SweepCanvas.of_sweep(geometry, frame).point(crosshair)
        case.view.place_in_sweep = place = PlaceInSweep(geometry, crosshair, frame, point)
    return place


def canvas_of(case: Case) -> SweepCanvas:
    place = place_of(case)
    return SweepCanvas.of_sweep(place.geometry, place.frame)


def go_to(case: Case, frame: int, point: Point | None = None) -> None:
    """Show a frame, with the crosshair on a point of it: by default, where it was on the last."""
    place = place_of(case)
    geometry = place.geometry
    canvas = SweepCanvas.of_sweep(geometry, min(max(frame, 0), len(geometry.pictures) - 1))
    across, down = np.clip(point or place.point, 0, canvas.extent).tolist()
    last = np.subtract(geometry.grid.size_xyz, 1)
    x, y, z = np.rint(canvas.index_xyz((across, down))).clip(0, last).astype(int).tolist()
    case.view.crosshair_xyz = x, y, z
    case.view.place_in_sweep = PlaceInSweep(geometry, (x, y, z), canvas.index, (across, down))
    case.view.moved.emit()


def tissue_picture(sweep: Sweep, frame: int) -> NDArray[Any]:
    """Read a native frame's tissue. Unlike the rest of this module, it is for a worker thread."""
    return tissue_of(sweep.picture(frame), sweep.geometry)


def tissue_of(picture: NDArray[Any], geometry: SweepGeometry) -> NDArray[Any]:
    """The part of a native frame that a `SweepCanvas` covers."""
    left, top, right, bottom = geometry.box
    return picture[top : bottom + 1, left : right + 1]


def frame_title(geometry: SweepGeometry, frame: int) -> str:
    position = geometry.positions[frame]
    where = words.angle(position) if geometry.is_fan else f"{position:.1f} mm"
    return f"Frame {frame + 1} / {len(geometry.pictures)} at {where}"
