"""One plane through a volume."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPoint, QPointF, QRectF, QSizeF, Signal
from PySide6.QtGui import QPainter, QRegion

from trusviewer.domain.geometry import Index3
from trusviewer.domain.orientation import UNKNOWN, Orientation
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import WHITE
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.viewer.uncertainty_overlay import UncertaintyOverlay
from trusviewer.gui.widgets import theme
from trusviewer.report.colours import Look
from trusviewer.session.case import Case
from trusviewer.session.review.biopsy_review import BiopsyReview
from trusviewer.session.view import scene3d, uncertainty
from trusviewer.session.view.display import Display, Tool
from trusviewer.session.view.planes import Canvas, Plane, planes_for
from trusviewer.study.markup import Track

_CROSSHAIR_GAP = 9
_TRACK_SLAB_MM = 1.0
_A_DOT = QPointF(0.1, 0)
"""A track that is seen end on has no length, and would not be drawn."""


class SlicePane(Pane):
    edge_clicked = Signal(int, bool, QPoint)
    """A file axis, whether its high end is meant, and where on the screen to ask."""

    def __init__(
        self, display: Display, toolbox: Toolbox, reader: BiopsyReview, number: int
    ) -> None:
        super().__init__(display, toolbox)
        self._reader, self.number = reader, number
        self._planes = planes_for(Orientation())
        self.doubt = UncertaintyOverlay()
        self.layers.pictures.append(self.doubt)
        self._crosshair = QPointF()

    @property
    def plane(self) -> Plane:
        return self._planes[self.number]

    def show_case(self, case: Case | None, only_moved: bool = False) -> None:
        """Redraw only what has changed. `only_moved` is as in `ViewState.moved`."""
        if (
            case is None
            or case.volume is None
            or case.view.crosshair_xyz is None
            or case.view.levels is None
        ):
            self.show_nothing()
            self.doubt.show_plane(None, self.canvas, 0)
            return
        self.case, volume = case, case.volume
        if self.is_new("volume", volume):
            self._planes = planes_for(volume.orientation)
        plane, index = self.plane, case.view.crosshair_xyz[self.plane.normal]
        self.canvas = Canvas.of_volume(volume.grid, plane, index)
        if self.is_new("layout", (case, plane, volume.grid)):
            self.calibrated = volume.grid.spacing_mm is not None
            self.framing.mirrored, self.framing.upside_down = plane.flip_across, plane.flip_down
            self.reset_view()
        self.show_picture(
            (volume, self.canvas), plane.cut(volume.voxels_zyx, index), case.view.levels
        )
        self.show_outlines(case)
        doubts = self.display.uncertainty and self.display.overlays
        appraisal = uncertainty.appraisal(case) if doubts else None
        if self.is_new("doubt", appraisal and (appraisal, self.canvas)):
            self.doubt.show_plane(appraisal, self.canvas, volume.grid.size_xyz[plane.normal])
        fields = case.annotations and dict(case.annotations.fields)
        if self.is_new("all", (self.layers.state, fields)) or not only_moved:
            self.update()
        elif (
            centre := self.to_screen(self.canvas.point(case.view.crosshair_xyz))
        ) != self._crosshair:
            self.update(self._under(centre) + self._under(self._crosshair))

    def _under(self, crosshair: QPointF) -> QRegion:
        x, y = round(crosshair.x()) - 2, round(crosshair.y()) - 2
        return QRegion(x, 0, 5, self.height()) + QRegion(0, y, self.width(), 5)

    def index_at(self, point: Point) -> Index3:
        """The voxel under a point of this plane; it may lie outside the volume."""
        x, y, z = (math.floor(value + 0.5) for value in self.canvas.index_xyz(point))
        return x, y, z

    def letters(self) -> dict[str, str]:
        """What is printed at each edge."""
        orientation = (
            self.case.volume.orientation if self.case and self.case.volume else Orientation()
        )
        return {edge: orientation.letter(*end) for edge, end in self.plane.edge_ends().items()}

    def edge_boxes(self) -> dict[str, QRectF]:
        width, height = self.width(), self.height()
        centres = {
            "left": (12, height / 2),
            "right": (width - 12, height / 2),
            "top": (width / 2, 14),
            "bottom": (width / 2, height - 14),
        }
        return {
            edge: QRectF(QPointF(x - 12, y - 12), QSizeF(24, 24))
            for edge, (x, y) in centres.items()
        }

    def clicked(self, position: QPointF) -> None:
        for edge, box in self.edge_boxes().items():
            if box.contains(position) and self.case and self.case.has_image:
                self.edge_clicked.emit(
                    *self.plane.edge_ends()[edge], self.mapToGlobal(position.toPoint())
                )
                return
        super().clicked(position)
        if self.case and self.display.overlays:
            lines = {t.name: line for t in self.case.tracks if (line := self.track_line(t))}
            if name := marks.nearest(position, lines):
                self._reader.choose(name, aim=not self.case.has_image)

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        if case.volume is None or case.view.crosshair_xyz is None:
            return
        if self.display.overlays:
            if case.has_image or case.outline:
                self._paint_crosshair(
                    painter, self.to_screen(self.canvas.point(case.view.crosshair_xyz))
                )
            tracks = scene3d.tracks(case, self._reader.sheet, self.display.by_model)
            for track, look in sorted(
                tracks, key=lambda each: each[0].name == self._reader.core_key
            ):
                self._paint_track(painter, track, look)
        self.doubt.paint_legend(painter, area)
        place = f"{self.canvas.index + 1} / {case.volume.grid.size_xyz[self.plane.normal]}"
        if case.tracks and not case.has_image:
            place = "No image: tracks projected"
        marks.text(
            painter,
            area,
            Align.AlignLeft | Align.AlignTop,
            self.plane.title,
            scene3d.PLANES[self.number],
        )
        foot = area.adjusted(0, 0, 0, -17 * (len(place) > 12))  # Clear of the edge's letter.
        marks.text(painter, foot, Align.AlignLeft | Align.AlignBottom, place, theme.QUIET)
        for edge, letter in self.letters().items():
            colour = theme.WARNING if letter == UNKNOWN else theme.TEXT
            marks.text(painter, self.edge_boxes()[edge], Align.AlignCenter, letter, colour)

    def _paint_crosshair(self, painter: QPainter, centre: QPointF) -> None:
        """Each line has the colour of the plane that it stands for."""
        self._crosshair = centre
        colours = {
            plane.normal: colour for plane, colour in zip(self._planes, scene3d.PLANES, strict=True)
        }
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        reach = self.width() + self.height() + centre.manhattanLength()
        for axis, direction in (
            (self.plane.down, QPointF(1, 0)),
            (self.plane.across, QPointF(0, 1)),
        ):
            painter.setPen(marks.pen(colours[axis], alpha=150))
            for way in (direction, -direction):
                painter.drawLine(QLineF(centre + way * _CROSSHAIR_GAP, centre + way * reach))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _shadow(self, track: Track) -> QLineF:
        ends = track.base_xyz, track.tip_xyz
        return QLineF(*(self.to_screen(self.canvas.point(end)) for end in ends))

    def track_line(self, track: Track) -> QLineF | None:
        """The part within a millimetre of this plane. With no image to cut, all of it."""
        whole, normal = self._shadow(track), self.plane.normal
        if not (self.case and self.case.volume and self.case.has_image):
            return QLineF(whole.p1(), whole.p2() + _A_DOT)
        start, end = (each[normal] - self.canvas.index for each in (track.base_xyz, track.tip_xyz))
        slab = max(_TRACK_SLAB_MM / self.case.volume.grid.step_xyz[normal], 0.5)
        first, last = np.sort((np.array([-slab, slab]) - start) / (end - start or 1e-9)).clip(0, 1)
        part = QLineF(whole.pointAt(first), whole.pointAt(last) + _A_DOT)
        return part if first < last else None

    def _paint_track(self, painter: QPainter, track: Track, look: Look) -> None:
        """The dashed line is its shadow on the plane."""
        sheet, width = self._reader.sheet, 1 + 4.5 * look.radius_mm
        row = sheet.row(track.name) if sheet and track.name == self._reader.core_key else None
        if row or track.drawn or self.display.tool is Tool.NEEDLE:
            painter.setPen(marks.pen(WHITE if row else look.colour, dashed=True))
            painter.drawLine(self._shadow(track))
        if line := self.track_line(track):
            painter.setPen(marks.pen(look.colour, width))
            painter.drawLine(line)
        if row:
            marks.selected(painter, line, width, self._shadow(track).p2(), row.number)
