"""One plane through a volume."""

import math
from collections.abc import Sequence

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
from trusviewer.gui.widgets import theme
from trusviewer.session.case import Case
from trusviewer.session.view import scene3d
from trusviewer.session.view.display import Display, Tool
from trusviewer.session.view.layers import LabelLayer, Layer, LayerSource, TrackLayer, of_kind
from trusviewer.session.view.planes import Canvas, Plane, planes_for
from trusviewer.study.markup import Track

_CROSSHAIR_GAP = 9
_TRACK_SLAB_MM = 1.0
_A_DOT = QPointF(0.1, 0)
"""A track that is seen end on has no length, and would not be drawn."""


class SlicePane(Pane):
    edge_clicked = Signal(int, bool, QPoint)
    """A file axis, whether its high end is meant, and where on the screen to ask."""
    track_clicked = Signal(str)

    def __init__(self, display: Display, toolbox: Toolbox, number: int) -> None:
        super().__init__(display, toolbox)
        self.number = number
        self._planes = planes_for(Orientation())
        self._crosshair = QPointF()

    @property
    def plane(self) -> Plane:
        return self._planes[self.number]

    def show_case(self, case: Case | None, layers: Sequence[Layer], only_moved: bool) -> None:
        """Redraw what has changed. `only_moved` is true for a step of a drag or a scroll."""
        if not (case and case.volume and case.view.crosshair_xyz and case.view.levels):
            self.show_nothing()
            return
        self.case, volume, crosshair = case, case.volume, case.view.crosshair_xyz
        if self.is_new("volume", volume):
            self._planes = planes_for(volume.orientation)
        plane, index = self.plane, crosshair[self.plane.normal]
        self.canvas = Canvas.of_volume(volume.grid, plane, index)
        if self.is_new("layout", (case, plane, volume.grid)):
            self.calibrated = volume.grid.spacing_mm is not None
            self.framing.mirrored, self.framing.upside_down = plane.flip_across, plane.flip_down
            self.reset_view()
        self.show_image(volume, plane.cut(volume.voxels_zyx, index), case.view.levels, layers)
        fields = case.annotations and dict(case.annotations.fields)
        if self.is_new("all", (self.backdrop.state, fields)) or not only_moved:
            self.update()
        elif (centre := self.to_screen(self.canvas.point(crosshair))) != self._crosshair:
            self.update(self._under(centre) + self._under(self._crosshair))

    def _under(self, crosshair: QPointF) -> QRegion:
        x, y = round(crosshair.x()) - 2, round(crosshair.y()) - 2
        return QRegion(x, 0, 5, self.height()) + QRegion(0, y, self.width(), 5)

    def index_at(self, point: Point) -> Index3:
        """The voxel under a point of this plane; it may lie outside the volume."""
        x, y, z = (math.floor(value + 0.5) for value in self.canvas.index_xyz(point))
        return x, y, z

    def letters(self) -> dict[str, str]:
        """The orientation letter at each edge of the pane."""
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
        tracks = [layer.track for layer in of_kind(self.layers, TrackLayer)]
        lines = {track.name: line for track in tracks if (line := self.track_line(track))}
        if name := marks.nearest(position, lines):
            self.track_clicked.emit(name)

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        if case.volume is None or case.view.crosshair_xyz is None:
            return
        labelled = any(label.mask for label in of_kind(self.layers, LabelLayer))
        if self.display.overlays and (case.has_image or labelled):
            centre = self.canvas.point(case.view.crosshair_xyz)
            self._paint_crosshair(painter, self.to_screen(centre))
        for layer in sorted(of_kind(self.layers, TrackLayer), key=lambda t: bool(t.selected_as)):
            self._paint_track(painter, layer)
        if shown := self.map:  # Its bar ends above the right edge's letter.
            marks.colour_bar(painter, area.adjusted(0, 0, 0, 48 - area.height() / 2), shown.scale)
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
        foot = area.adjusted(0, 0, 0, -17) if len(place) > 12 else area  # Clear of the letter.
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

    def track_line(self, track: Track) -> QLineF | None:
        """The part of a track within a millimetre of this plane; all of it if there is no image."""
        first, last, normal = 0.0, 1.0, self.plane.normal
        if self.case and self.case.volume and self.case.has_image:
            start, end = (at[normal] - self.canvas.index for at in (track.base_xyz, track.tip_xyz))
            slab = max(_TRACK_SLAB_MM / self.case.volume.grid.step_xyz[normal], 0.5)
            near, far = sorted((side - start) / (end - start or 1e-9) for side in (-slab, slab))
            first, last = max(near, 0), min(far, 1)
        if first >= last:
            return None
        whole = self.screen_line(track.base_xyz, track.tip_xyz)
        return QLineF(whole.pointAt(first), whole.pointAt(last) + _A_DOT)

    def _paint_track(self, painter: QPainter, layer: TrackLayer) -> None:
        """Paint the part of a track near this plane, and perhaps its whole projection, dashed."""
        track, style, number = layer.track, layer.style, layer.selected_as
        if number or layer.source is LayerSource.READER or self.display.tool is Tool.NEEDLE:
            painter.setPen(marks.pen(WHITE if number else style.colour, dashed=True))
            painter.drawLine(self.screen_line(track.base_xyz, track.tip_xyz))
        if line := self.track_line(track):
            painter.setPen(marks.pen(style.colour, style.width))
            painter.drawLine(line)
        if number:
            tip = self.to_screen(self.canvas.point(track.tip_xyz))
            marks.selected(painter, line, style.width, tip, number)
