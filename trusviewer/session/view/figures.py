"""Pictures cut from a volume at any angle: along a needle, and the report's three planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.needle import Needle
from trusviewer.domain.orientation import AWAY, TOWARD, UNKNOWN
from trusviewer.domain.shapes import Point
from trusviewer.domain.volume import Review, Volume
from trusviewer.figures.figure import BLACK, WHITE, Figure, Label, Line, Picture, grey
from trusviewer.report import colours
from trusviewer.report.biopsy_summary import BiopsySummary, CoreRow
from trusviewer.rf.bmode import DYNAMIC_RANGE_DB
from trusviewer.session.case import Case
from trusviewer.session.prediction.results import thumbnail
from trusviewer.session.view.planes import index_to_stage, moved, planes_for
from trusviewer.study.markup import Track, length_mm

Points = NDArray[np.float64]
_LEFT, _BACK, _UP = np.eye(3)
_PLANE_AXES = ((_LEFT, _BACK), (_BACK, -_UP), (_LEFT, -_UP))
"""Rightward and downward, as radiologists read the axial, sagittal and coronal planes."""
_CORE_HALF_WIDTH_MM = 1.0


@dataclass(frozen=True)
class Cut:
    """A rectangle in the 3D pane's space."""

    volume: Volume
    centre: Points
    right: Points
    down: Points
    size: Point
    scale: float
    """Figure units a millimetre."""

    def place(self, index_xyz: Sequence[Sequence[float]]) -> Points:
        offsets = _staged(self.volume, index_xyz) - self.centre
        return offsets @ np.c_[self.right, self.down] * self.scale + np.divide(self.size, 2)

    def sample(self, values_zyx: NDArray[Any], outside: float) -> NDArray[np.float32]:
        """Trilinear, at two samples a voxel or one a figure unit, whichever are fewer."""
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

    def figure(self, case: Case, outlined: bool = True) -> Figure:
        figure = Figure(self.size, dark=True)
        if case.has_image and case.view.levels:
            picture = grey(
                self.sample(self.volume.voxels_zyx, case.view.levels[0]), *case.view.levels
            )
            figure.add(Picture(picture, (0, 0, *self.size)))
        if outlined and (outline := case.outline):
            from contourpy import contour_generator

            dashed = outline.mask.review is not Review.ACCEPTED
            inside = self.sample(outline.mask.inside_zyx, 0)
            pitch = np.divide(self.size, inside.shape[::-1])
            for line in contour_generator(z=inside).lines(0.5):
                figure.add(Line((np.asarray(line) + 0.5) * pitch, colours.GLAND, 1.2, dashed))
        return figure

    def finish(self, figure: Figure, title: str) -> Figure:
        figure.letters(*map(self.letter, (-self.right, self.right, -self.down, self.down)))
        figure.caption(title, self.volume.simulated)
        if self.volume.grid.spacing_mm:
            figure.add_scale_bar(self.scale)
        return figure


def _staged(volume: Volume, index_xyz: Sequence[Sequence[float]] | Points) -> Points:
    return moved(index_to_stage(volume.grid, volume.orientation), np.array(index_xyz, float))


def along_needle(
    case: Case, track: Track, row: CoreRow | None, size: Point, overlays: bool = True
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
    figure, ends = cut.figure(case, overlays), cut.place([track.base_xyz, track.tip_xyz])
    if overlays:  # Drawn round the tissue that was sampled, so as not to cover it.
        side = np.array([0, _CORE_HALF_WIDTH_MM * scale])
        box = [ends[0] - side, ends[1] - side, ends[1] + side, ends[0] + side, ends[0] - side]
        figure.add(Line(box, BLACK, 3), Line(box, colours.by_pathology(row).colour, 1.5))
        long_mm = length_mm(case.volume, track.base_xyz, track.tip_xyz)
        for at, text in ((ends[1], "Tip"), (ends.mean(axis=0), long_mm and f"{long_mm:.1f} mm")):
            figure.add(Label((at[0], at[1] + side[1] + 10), text or "", WHITE, 10, plate=True))
    return cut.finish(figure, f"Along core {row.number}" if row else "Along the needle")


def key_planes(case: Case, sheet: BiopsySummary, size: Point) -> list[Figure]:
    """Through the middle of the gland, with every track projected onto each."""
    volume, surface = case.volume, case.outline.surface if case.outline else None
    assert volume is not None
    ends = [end for track in case.tracks for end in (track.base_xyz, track.tip_xyz)]
    gland = [] if surface is None else list(volume.grid.index_xyz(surface.vertices_lps))
    whole = [np.zeros(3), np.subtract(volume.grid.size_xyz, 1)] * (case.has_image and not gland)
    points = _staged(volume, np.array([*ends, *gland, *whole] or [np.zeros(3)]))
    low, high = points.min(axis=0), points.max(axis=0)
    middle = _staged(volume, np.array(gland)).mean(axis=0) if gland else (low + high) / 2
    scale = min(size) * 0.74 / max(float((high - low).max()), 20)
    figures = []
    for plane, (right, down) in zip(planes_for(volume.orientation), _PLANE_AXES, strict=True):
        centre = np.where(abs(right + down), (low + high) / 2, middle)
        cut = Cut(volume, centre, right, down, size, scale)
        figure, numbers = cut.figure(case), []
        for track in case.tracks:
            row = sheet.row(track.name)
            look, line = colours.by_pathology(row), cut.place([track.base_xyz, track.tip_xyz])
            figure.add(Line(line, look.colour, 3.6 * look.radius_mm))
            figure.spots[track.name] = tuple(line.mean(axis=0))
            if row and row.core is sheet.findings.worst:
                at = line[1][0], line[1][1] - 10
                numbers.append(Label(at, str(row.number), WHITE, 10, plate=True))
        figure.add(*numbers)
        figures.append(cut.finish(figure, plane.title.replace("Along file axis", "Axis")))
    return figures


def frame_figure(case: Case, title: str, width: float, heat: bool, probe_at_top: bool) -> Figure:
    """A frame, with its model's map or else with its needle."""
    frame, score = case.frame, case.shown_score
    assert frame is not None
    assert case.view.picture is not None
    assert case.view.levels is not None
    scale, flipped = width / frame.extent[0], frame.is_rf and not probe_at_top
    figure, way = Figure((width, frame.extent[1] * scale), dark=True), -1 if flipped else 1
    levels = (-DYNAMIC_RANGE_DB, 0.0) if frame.is_rf else case.view.levels
    picture = thumbnail(case.view.picture, (420, 512)) if frame.is_rf else case.view.picture
    figure.add(Picture(grey(picture[::way], *levels), (0, 0, *figure.size)))
    if heat and score:
        left, _, across, down = np.multiply(colours.cells_box_mm(score.bag), scale).tolist()
        cells = colours.relevancy_image(score).repeat(8, 0).repeat(8, 1)[::way]
        cells[..., 3] //= 4
        cells[..., 3] *= 3
        figure.add(Picture(cells, (left, (figure.size[1] - down) * flipped, across, down)))
        bar = 6, 26, 8, figure.size[1] - 56
        figure.add(Picture(colours.heat_colours()[::-1, None].repeat(2, 1), bar))
        most = "1" if score.card.roi_scale else "most"
        for y, text in ((bar[1] + 4, most), (bar[1] + bar[3] - 4, "0")):
            figure.add(Label((19, y), text, WHITE, 10, 0, plate=True))
    elif isinstance(needle := case.needle, Needle):
        border = needle.outline_mm() * scale * (1, way) + (0, figure.size[1] * flipped)
        figure.add(Line(border, colours.NEEDLE, 1.2))
    figure.caption(title, frame.simulated)
    if frame.spacing_mm:
        figure.add_scale_bar(scale)
    return figure
