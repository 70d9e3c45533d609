"""The report's figure of one native frame of a sweep."""

from collections.abc import Sequence

import numpy as np

from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import Figure, Line, Picture, grey
from trusviewer.session.case import Case
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.figures import add_rulers
from trusviewer.session.view.layers import LabelLayer, Layer, MeasurementLayer, TrackLayer, of_kind
from trusviewer.session.view.sweep_canvas import SweepCanvas
from trusviewer.study.markup import Track


def native_frame_of(case: Case, track: Track | None) -> int:
    """The frame nearest to a needle or, with none, to the middle of the gland."""
    if track:
        case.move_crosshair(tuple(np.add(track.base_xyz, track.tip_xyz) / 2))
    return sweep_frames.place_of(case).frame


def native_figure(
    case: Case, layers: Sequence[Layer], frame: int, size: Point, prefix: str = ""
) -> Figure:
    """A frame with its labels, its rulers, and the needles whose middles are nearest to it."""
    assert case.sweep is not None
    assert case.view.levels is not None
    canvas = SweepCanvas.of_sweep(case.sweep.geometry, frame)
    picture = grey(sweep_frames.tissue_picture(case.sweep, frame), *case.view.levels)
    items: list[Line | Picture] = [Picture(picture, (0, 0, *canvas.extent))]
    for label in of_kind(layers, LabelLayer):
        style = label.style
        items += [Line(line, style.colour, 1.2, style.dashed) for line in label.lines(canvas)]
    for needle in of_kind(layers, TrackLayer):
        if native_frame_of(case, needle.track) == frame:
            ends = [canvas.point(end) for end in (needle.track.base_xyz, needle.track.tip_xyz)]
            items.append(Line(ends, needle.style.colour, 3.6 * needle.look.radius_mm))
    scale = size[0] / canvas.extent[0]
    figure = Figure((size[0], canvas.extent[1] * scale), dark=True)
    figure.add_scaled(items, scale, 0)
    rulers = [each for each in of_kind(layers, MeasurementLayer) if each.lies_in(canvas)]
    add_rulers(figure, rulers, lambda end: np.multiply(canvas.point(end), scale))
    if case.volume and canvas.geometry.is_fan:  # Its frames run along the volume's first axis.
        figure.letters(*(case.volume.orientation.letter(0, high) for high in (False, True)))
    figure.caption(prefix + sweep_frames.frame_title(canvas.geometry, frame), case.simulated)
    figure.add_scale_bar(scale)
    return figure
