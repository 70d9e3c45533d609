"""The report's figure of one native frame of a sweep."""

from collections.abc import Sequence

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import Figure, Line, Picture, grey
from trusviewer.session.case import Case
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.layers import LabelLayer, Layer, TrackLayer, of_kind
from trusviewer.session.view.sweep_canvas import SweepCanvas


def native_figure(case: Case, layers: Sequence[Layer], core_key: str | None, size: Point) -> Figure:
    """The frame nearest to a core's needle or, with no needle, to the middle of the gland."""
    assert case.sweep is not None
    assert case.view.levels is not None
    needles = [each for each in of_kind(layers, TrackLayer) if each.track.name == core_key]
    for needle in needles:
        case.move_crosshair(tuple(np.add(needle.track.base_xyz, needle.track.tip_xyz) / 2))
    canvas: SweepCanvas = sweep_frames.canvas_of(case)
    picture = grey(sweep_frames.tissue_picture(case.sweep, canvas.index), *case.view.levels)
    items: list[Line | Picture] = [Picture(picture, (0, 0, *canvas.extent))]
    for label in of_kind(layers, LabelLayer):
        style = label.style
        items += [Line(line, style.colour, 1.2, style.dashed) for line in label.lines(canvas)]
    for needle in needles:
        ends = [canvas.point(end) for end in (needle.track.base_xyz, needle.track.tip_xyz)]
        items.append(Line(ends, needle.style.colour, 3.6 * needle.look.radius_mm))
    scale = min(size[0] / canvas.extent[0], size[1] / canvas.extent[1])
    figure = Figure(size, dark=True)
    figure.add_scaled(items, scale, 0)
    figure.caption(sweep_frames.frame_title(canvas.geometry, canvas.index), case.simulated)
    figure.add_scale_bar(scale)
    return figure
