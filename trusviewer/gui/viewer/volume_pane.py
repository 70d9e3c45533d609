"""What the panes that cut a volume share: needle tracks, and the letters at their edges."""

import math

from PySide6.QtCore import QLineF, QPoint, QPointF, QRectF, QSizeF, Signal
from PySide6.QtGui import QPainter

from trusviewer.domain.geometry import Index3
from trusviewer.domain.orientation import UNKNOWN, Orientation
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import WHITE
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.pane import Pane
from trusviewer.gui.widgets import theme
from trusviewer.session.view.display import Tool
from trusviewer.session.view.layers import LayerSource, TrackLayer, of_kind
from trusviewer.session.view.planes import Plane
from trusviewer.session.view.turn import EDGES
from trusviewer.study.markup import Track

TRACK_SLAB_MM = 1.0
CROSSHAIR_GAP = 9
_A_DOT = QPointF(0.1, 0)
"""A track that is seen end on has no length, and would not be drawn."""


class VolumePane(Pane):
    edge_clicked = Signal(int, bool, QPoint)
    """A file axis, whether its high end is meant, and where on the screen to ask."""
    track_clicked = Signal(str)

    @property
    def plane(self) -> Plane:
        return self.canvas.plane

    def edge_ends(self) -> dict[str, tuple[int, bool]]:
        """For each lettered edge: the file axis that ends there, and if that is its high end."""
        ends = {self.framing.turn.edge(edge): end for edge, end in self.plane.edge_ends().items()}
        return {edge: ends[edge] for edge in EDGES}

    def track_slab(self) -> tuple[float, float]:
        """Between which two places along the plane's normal a track counts as in the plane."""
        raise NotImplementedError

    def index_at(self, point: Point) -> Index3:
        """The voxel under a point of this plane; it may lie outside the volume."""
        x, y, z = (math.floor(value + 0.5) for value in self.canvas.index_xyz(point))
        return x, y, z

    def letters(self) -> dict[str, str]:
        """The orientation letter at each edge of the pane."""
        orientation = (
            self.case.volume.orientation if self.case and self.case.volume else Orientation()
        )
        return {edge: orientation.letter(*end) for edge, end in self.edge_ends().items()}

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
        for edge, end in self.edge_ends().items():
            if self.edge_boxes()[edge].contains(position) and self.case and self.case.has_image:
                self.edge_clicked.emit(*end, self.mapToGlobal(position.toPoint()))
                return
        super().clicked(position)
        tracks = [layer.track for layer in of_kind(self.layers, TrackLayer)]
        lines = {track.name: line for track in tracks if (line := self.track_line(track))}
        if name := marks.nearest(position, lines):
            self.track_clicked.emit(name)

    def paint_letters(self, painter: QPainter) -> None:
        for edge, letter in self.letters().items():
            colour = theme.WARNING if letter == UNKNOWN else theme.TEXT
            marks.text(painter, self.edge_boxes()[edge], Align.AlignCenter, letter, colour)

    def paint_tracks(self, painter: QPainter) -> None:
        for layer in sorted(of_kind(self.layers, TrackLayer), key=lambda t: bool(t.selected_as)):
            self._paint_track(painter, layer)

    def track_line(self, track: Track) -> QLineF | None:
        """The part of a track within a millimetre of this plane; all of it if there is no image."""
        first, last = 0.0, 1.0
        if self.case and self.case.has_image:
            start, end = map(self.canvas.along_normal, (track.base_xyz, track.tip_xyz))
            near, far = sorted((side - start) / (end - start or 1e-9) for side in self.track_slab())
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
