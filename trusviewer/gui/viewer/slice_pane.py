"""One plane through a volume."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QRegion

from trusviewer.domain.orientation import Orientation
from trusviewer.gui.tools.toolbox import Toolbox
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.marks import Align
from trusviewer.gui.viewer.volume_pane import CROSSHAIR_GAP, TRACK_SLAB_MM, VolumePane
from trusviewer.gui.widgets import theme
from trusviewer.session.case import Case
from trusviewer.session.view import scene3d
from trusviewer.session.view.display import Display
from trusviewer.session.view.layers import LabelLayer, Layer, of_kind
from trusviewer.session.view.planes import Canvas, Plane, planes_for
from trusviewer.session.view.turn import SCANNER_SAGITTAL, UPRIGHT, Turn

_SAGITTAL = 1


class SlicePane(VolumePane):
    def __init__(self, display: Display, toolbox: Toolbox, number: int) -> None:
        super().__init__(display, toolbox)
        self.number = number
        self._planes = planes_for(Orientation())
        self._crosshair = QPointF()

    @property
    def plane(self) -> Plane:
        return self._planes[self.number]

    @property
    def usual_turn(self) -> Turn:
        volume = self.case.volume if self.case else None
        sagittal = self.number == _SAGITTAL and volume and volume.orientation.planes_known
        return SCANNER_SAGITTAL if sagittal and self.display.scanner_sagittal else UPRIGHT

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
        if self.is_new("all", (self.backdrop.state, fields, self.framing.turn)) or not only_moved:
            self.update()
        elif (centre := self.to_screen(self.canvas.point(crosshair))) != self._crosshair:
            self.update(self._under(centre) + self._under(self._crosshair))

    def _under(self, crosshair: QPointF) -> QRegion:
        x, y = round(crosshair.x()) - 2, round(crosshair.y()) - 2
        return QRegion(x, 0, 5, self.height()) + QRegion(0, y, self.width(), 5)

    def track_slab(self) -> tuple[float, float]:
        assert self.case is not None
        assert self.case.volume is not None
        slices = max(TRACK_SLAB_MM / self.case.volume.grid.step_xyz[self.plane.normal], 0.5)
        return self.canvas.index - slices, self.canvas.index + slices

    def paint_marks(self, painter: QPainter, area: QRectF, case: Case) -> None:
        if case.volume is None or case.view.crosshair_xyz is None:
            return
        labelled = any(label.mask for label in of_kind(self.layers, LabelLayer))
        if self.display.overlays and (case.has_image or labelled):
            centre = self.canvas.point(case.view.crosshair_xyz)
            self._paint_crosshair(painter, self.to_screen(centre))
        self.paint_tracks(painter)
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
        foot = area.adjusted(0, 0, 0, -38) if len(place) > 12 else area  # Clear of the letter.
        marks.text(painter, foot, Align.AlignLeft | Align.AlignBottom, place, theme.QUIET)
        self.paint_letters(painter)

    def _paint_crosshair(self, painter: QPainter, centre: QPointF) -> None:
        """Each line has the colour of the plane that it stands for."""
        self._crosshair = centre
        colours = {
            plane.normal: colour for plane, colour in zip(self._planes, scene3d.PLANES, strict=True)
        }
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        reach = self.width() + self.height() + centre.manhattanLength()
        for axis, direction in ((self.plane.down, (1, 0)), (self.plane.across, (0, 1))):
            painter.setPen(marks.pen(colours[axis], alpha=150))
            on_screen = QPointF(*self.framing.turn.of(direction))
            for way in (on_screen, -on_screen):
                painter.drawLine(QLineF(centre + way * CROSSHAIR_GAP, centre + way * reach))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
