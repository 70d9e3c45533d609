"""Figures of an image with its layers: along a needle, the report's three planes, and a frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.orientation import AWAY, TOWARD, UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import Volume
from trusviewer.figures.contours import contours, rounded
from trusviewer.figures.figure import BLACK, WHITE, Figure, Label, Line, Picture, grey
from trusviewer.figures.label_places import label_places
from trusviewer.report import colours
from trusviewer.report.biopsy_summary import CoreFindings
from trusviewer.rf.bmode import DYNAMIC_RANGE_DB
from trusviewer.session.case import Case
from trusviewer.session.prediction.results import thumbnail
from trusviewer.session.view.layers import (
    LabelLayer,
    Layer,
    MapLayer,
    MeasurementLayer,
    TrackLayer,
    of_kind,
)
from trusviewer.session.view.planes import Canvas, Plane, index_to_stage, moved, planes_for
from trusviewer.study.markup import Track, length_mm

Points = NDArray[np.float64]
_LEFT, _BACK, _UP = np.eye(3)
_CORE_HALF_WIDTH_MM = 1.0
_LETTER_WIDTH = 6.2
"""About how wide a letter of a ruler's text is."""
_LINE_SHARE = 0.8
"""The width of a line in a figure, as a share of its width in a pane."""


@dataclass(frozen=True)
class Cut:
    """A rectangle through a volume at any angle, in the 3D pane's space."""

    volume: Volume
    centre: Points
    right: Points
    down: Points
    size: Point
    scale: float
    """Figure units per millimetre."""

    @property
    def voxel(self) -> Points:
        """A voxel's width and height in the figure."""
        sides = index_to_stage(self.volume.grid, self.volume.orientation)[:3, :3]
        return np.asarray(np.linalg.norm([self.right, self.down] @ sides, axis=1) * self.scale)

    def place(self, index_xyz: Sequence[Sequence[float]]) -> Points:
        offsets = _staged(self.volume, index_xyz) - self.centre
        return offsets @ np.c_[self.right, self.down] * self.scale + np.divide(self.size, 2)

    def sample(self, values_zyx: NDArray[Any], outside: float) -> NDArray[np.float32]:
        """Interpolate linearly, twice per voxel or once per figure unit, whichever is coarser."""
        pitch = max(self.scale * min(self.volume.grid.step_xyz) / 2, 1)
        counts = (max(round(side / pitch), 2) for side in self.size)
        x, y = (
            ((np.arange(count) + 0.5) / count - 0.5) * side / self.scale
            for count, side in zip(counts, self.size, strict=True)
        )
        points = self.centre + x[None, :, None] * self.right + y[:, None, None] * self.down
        to_index = np.linalg.inv(index_to_stage(self.volume.grid, self.volume.orientation))
        index, last = (
            moved(np.asarray(to_index, float), points)[..., ::-1],
            np.subtract(values_zyx.shape, 1),
        )
        within = ((index >= -0.5) & (index <= last + 0.5)).all(axis=-1)
        index = np.moveaxis(index.clip(0, last), -1, 0).astype(np.float32)
        low = index.astype(np.intp)
        corners = low, np.minimum(low + 1, last[:, None, None])
        shares = 1 - (above := index - low.astype(np.float32)), above
        total = sum(
            values_zyx[corners[k][0], corners[j][1], corners[i][2]]
            * (shares[k][0] * shares[j][1] * shares[i][2])
            for k, j, i in product((0, 1), repeat=3)
        )
        return np.where(within, total, outside).astype(np.float32)

    def letter(self, direction: Points) -> str:
        """The side of the patient that a direction is nearest to."""
        place, orientation = int(abs(direction).argmax()), self.volume.orientation
        if orientation.letters[orientation.arrangement()[place][0]] == UNKNOWN:
            return UNKNOWN
        return (TOWARD if direction[place] > 0 else AWAY)[place]

    def figure(self, case: Case, layers: Sequence[Layer]) -> Figure:
        """The image in this rectangle, with the borders of its labels."""
        figure, levels = Figure(self.size, dark=True), case.view.levels
        if case.has_image and levels:
            picture = grey(self.sample(self.volume.voxels_zyx, levels[0]), *levels)
            figure.add(Picture(picture, (0, 0, *self.size)))
        for label in of_kind(layers, LabelLayer):
            if label.mask:
                inside = self.sample(label.mask.inside_zyx, 0)
                step = self.size[0] / inside.shape[1], self.size[1] / inside.shape[0]
                lines = [rounded(line / self.voxel) * self.voxel for line in contours(inside, step)]
                figure.add(*_styled(lines, label))
        return figure

    def finish(self, figure: Figure, title: str) -> Figure:
        figure.letters(*map(self.letter, (-self.right, self.right, -self.down, self.down)))
        figure.caption(title, self.volume.simulated)
        if self.volume.grid.spacing_mm:
            figure.add_scale_bar(self.scale)
        return figure


def _styled(lines: Sequence[Points], layer: Layer) -> list[Line]:
    style = layer.style
    return [Line(line, style.colour, _LINE_SHARE * style.width, style.dashed) for line in lines]


def _staged(volume: Volume, index_xyz: Sequence[Sequence[float]] | Points) -> Points:
    return moved(index_to_stage(volume.grid, volume.orientation), np.array(index_xyz, float))


def along_needle(
    case: Case,
    layers: Sequence[Layer],
    track: Track,
    row: CoreFindings | None,
    size: Point,
    overlays: bool = True,
) -> Figure:
    """The plane that holds the needle and runs from base to apex, with the needle level."""
    assert case.volume is not None
    base, tip = _staged(case.volume, [track.base_xyz, track.tip_xyz])
    length = float(np.linalg.norm(tip - base))
    heading = (tip - base) / length
    # Left, or else the back or the base, lies to the right, so that no view is a mirror image.
    right = heading * np.sign(heading[abs(heading).argmax()])
    below = _BACK if abs(right[2]) > 0.9 else -_UP
    down = below - right * (below @ right)
    scale = min(size[0] / (length * 1.9), size[1] / (length * 0.8))
    cut = Cut(case.volume, (base + tip) / 2, right, down / np.linalg.norm(down), size, scale)
    figure, ends = cut.figure(case, layers), cut.place([track.base_xyz, track.tip_xyz])
    if overlays:  # Drawn round the tissue that was sampled, so as not to cover it.
        side = np.array([0, _CORE_HALF_WIDTH_MM * scale])
        box = [ends[0] - side, ends[1] - side, ends[1] + side, ends[0] + side, ends[0] - side]
        figure.add(Line(box, BLACK, 3), Line(box, colours.by_pathology(row).colour, 1.5))
        long_mm = length_mm(case.volume, track.base_xyz, track.tip_xyz)
        for at, text in ((ends[1], "Tip"), (ends.mean(axis=0), long_mm and f"{long_mm:.1f} mm")):
            figure.add(Label((at[0], at[1] + side[1] + 10), text or "", WHITE, 10, plate=True))
    return cut.finish(figure, f"Along core {row.number}" if row else "Along the needle")


def _plane_axes(volume: Volume) -> list[tuple[Plane, tuple[Points, Points]]]:
    """Each plane, with what is rightward and downward in it as the window first shows it."""
    sagittal = (-_UP, _BACK) if volume.orientation.planes_known else (_BACK, -_UP)
    axes = (_LEFT, _BACK), sagittal, (_LEFT, -_UP)
    return list(zip(planes_for(volume.orientation), axes, strict=True))


def key_planes(
    case: Case, layers: Sequence[Layer], worst: CoreFindings | None, size: Point, prefix: str = ""
) -> list[Figure]:
    """Three planes through the middle of the first label, with every track projected onto each."""
    volume, tracks = case.volume, [each.track for each in of_kind(layers, TrackLayer)]
    assert volume is not None
    surface = next((each.surface for each in of_kind(layers, LabelLayer) if each.mask), None)
    ends = [end for track in tracks for end in (track.base_xyz, track.tip_xyz)]
    region = [] if surface is None else list(volume.grid.index_xyz(surface.vertices_lps))
    whole = [np.zeros(3), np.subtract(volume.grid.size_xyz, 1)] if case.has_image else []
    points = _staged(volume, np.array([*ends, *(region or whole)] or [np.zeros(3)]))
    low, high = points.min(axis=0), points.max(axis=0)
    middle = _staged(volume, np.array(region)).mean(axis=0) if region else (low + high) / 2
    scale = min(size) * 0.74 / max(float((high - low).max()), 20)
    figures = []
    for plane, (right, down) in _plane_axes(volume):
        centre = np.where(abs(right + down), (low + high) / 2, middle)
        cut = Cut(volume, centre, right, down, size, scale)
        figure, numbers = cut.figure(case, layers), []
        for layer in sorted(of_kind(layers, TrackLayer), key=lambda each: each.look.radius_mm):
            track = layer.track
            line = cut.place([track.base_xyz, track.tip_xyz])
            figure.add(Line(line, layer.style.colour, 3.6 * layer.look.radius_mm))
            figure.spots[track.name] = tuple(line.mean(axis=0))
            if worst and track.name == worst.core.key:
                at = line[1][0], line[1][1] - 10
                numbers.append(Label(at, str(worst.number), WHITE, 10, plate=True))
        figure.add(*numbers)
        figures.append(cut.finish(figure, prefix + plane.title))
    return figures


def slice_figure(
    case: Case, layers: Sequence[Layer], axis: int, index: int, size: Point, prefix: str
) -> Figure:
    """A whole slice as its pane shows it, with the rulers and the parts of needles in it."""
    volume = case.volume
    assert volume is not None
    plane, (right, down) = next(each for each in _plane_axes(volume) if each[0].normal == axis)
    canvas, middle = (
        Canvas.of_volume(volume.grid, plane, index),
        np.subtract(volume.grid.size_xyz, 1) / 2,
    )
    middle[axis] = index
    sides = abs(index_to_stage(volume.grid, volume.orientation)[:3, :3]) @ volume.grid.size_xyz
    scale = float(np.min(np.divide(size, abs(np.array([right, down])) @ sides)))
    cut = Cut(volume, _staged(volume, middle[None])[0], right, down, size, scale)
    figure = cut.figure(case, layers)
    for layer in of_kind(layers, TrackLayer):
        points = np.linspace(layer.track.base_xyz, layer.track.tip_xyz, 80)
        off_mm = abs(points[:, axis] - index) * volume.grid.step_xyz[axis]
        if len(within := points[off_mm <= _CORE_HALF_WIDTH_MM]):
            ends = cut.place(within[[0, -1]].tolist())
            figure.add(Line(ends, layer.style.colour, 3.6 * layer.look.radius_mm))
    rulers = [each for each in of_kind(layers, MeasurementLayer) if each.lies_in(canvas)]
    add_rulers(figure, rulers, lambda end: cut.place([end])[0])
    return cut.finish(figure, f"{prefix}{plane.title} {index + 1} / {volume.grid.size_xyz[axis]}")


def add_rulers(
    figure: Figure, rulers: Sequence[MeasurementLayer], place: Callable[[Vector3], Points]
) -> None:
    """Draw rulers, and then their texts where none covers another."""
    lines = [np.array([place(end) for end in ruler.ends_xyz]) for ruler in rulers]
    for ends in lines:
        figure.add(Line(ends, BLACK, 2.6), Line(ends, WHITE, 1.1))
        for arm in ((3, 0), (0, 3)):
            figure.add(*(Line([end - arm, end + arm], WHITE, 1.1) for end in ends))
    sizes = [(_LETTER_WIDTH * len(ruler.text), 12.0) for ruler in rulers]
    area = 16, 20, figure.size[0] - 32, figure.size[1] - 48  # Within the title, letters and scale.
    boxes = label_places([tuple(ends[1]) for ends in lines], sizes, area)
    for ruler, box in zip(rulers, boxes, strict=True):
        if box:
            figure.add(Label((box[0] + 2, box[1] + 6), ruler.text, WHITE, 10, 0, plate=True))


def frame_figure(
    case: Case, layers: Sequence[Layer], title: str, width: float, probe_at_top: bool
) -> Figure:
    """The frame on show, with these layers and the colour bar of any map among them."""
    frame, picture, levels = case.frame, case.view.picture, case.view.levels
    assert frame is not None
    assert picture is not None
    assert levels is not None
    if frame.is_rf:
        picture, levels = thumbnail(picture, (420, 512)), (-DYNAMIC_RANGE_DB, 0.0)
    canvas, scale = Canvas.of_frame(frame, case.view.time_index), width / frame.extent[0]
    shown = [layer for layer in layers if layer.shown_on(canvas)]
    items: list[Line | Picture] = [Picture(grey(picture, *levels), (0, 0, *frame.extent))]
    for layer in shown:
        if tint := layer.picture(canvas):
            items.append(tint.faded(layer.style.opacity))
        items += _styled(layer.lines(canvas), layer)
    figure = Figure((width, frame.extent[1] * scale), dark=True)
    flip_about = figure.size[1] if frame.is_rf and not probe_at_top else 0
    figure.add_scaled(items, scale, flip_about)

    def place(index_xyz: Vector3) -> Points:
        x, y = np.multiply(canvas.point(index_xyz), scale)
        return np.array([x, flip_about - y if flip_about else y])

    add_rulers(figure, [r for r in of_kind(shown, MeasurementLayer) if r.lies_in(canvas)], place)
    for bar in (layer.scale for layer in of_kind(shown, MapLayer)):
        figure.add_colour_bar(bar.colours, [bar.low, "most" if bar.relative else bar.high], True)
    figure.caption(title, frame.simulated)
    if frame.spacing_mm:
        figure.add_scale_bar(scale)
    return figure
