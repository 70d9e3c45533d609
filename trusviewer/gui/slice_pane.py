"""One plane through a volume."""

import math

from PySide6.QtCore import QLineF, QPoint, QPointF, QRectF, QSizeF, Signal
from PySide6.QtGui import QPainter, QPainterPath

from trusviewer.domain.geometry import Index3
from trusviewer.domain.orientation import UNKNOWN, Orientation
from trusviewer.domain.volume import Review
from trusviewer.gui import marks, theme
from trusviewer.gui.marks import Align
from trusviewer.gui.pane import Pane, Point
from trusviewer.session import stage
from trusviewer.session.case import Case
from trusviewer.session.display import Display
from trusviewer.session.planes import Plane, planes_for

_CROSSHAIR_GAP = 9


class SlicePane(Pane):
    edge_clicked = Signal(int, bool, QPoint)
    """A file axis, whether its high end is meant, and where on the screen to ask."""

    def __init__(self, display: Display, number: int) -> None:
        super().__init__(display)
        self.number, self.plane = number, planes_for(Orientation())[number]
        self.outline = self.add_path(marks.pen(stage.GLAND))
        self.case: Case | None = None
        self._planes: list[Plane] = []
        self._step: Point = (1.0, 1.0)
        self._layout: object = None
        self._picture: object = None
        self._contour: object = None

    def show_case(self, case: Case | None) -> None:
        """Redraw only what has changed."""
        self.case = case
        if case is None or case.volume is None or case.crosshair_xyz is None or case.levels is None:
            self._layout = self._picture = self._contour = None
            self.image.clear()
            return
        volume, grid = case.volume, case.volume.grid
        self._planes = planes_for(volume.orientation)
        plane = self.plane = self._planes[self.number]
        if (layout := (case, plane, grid)) != self._layout:
            self._layout, self._step = (
                layout,
                (grid.step_xyz[plane.across], grid.step_xyz[plane.down]),
            )
            self.extent = (
                grid.size_xyz[plane.across] * self._step[0],
                grid.size_xyz[plane.down] * self._step[1],
            )
            self.calibrated = grid.spacing_mm is not None
            self.box.invertX(plane.flip_across)
            self.box.invertY(not plane.flip_down)
            self.set_ruler(None)
            self.reset_view()

        index = case.crosshair_xyz[plane.normal]
        if (picture := (layout, volume, index, case.levels)) != self._picture:
            self._picture = picture
            self.show_picture(plane.cut(volume.voxels_zyx, index), case.levels)
        mask = case.outline.mask if case.outline and self.display.overlays else None
        if (contour := (layout, mask, index)) != self._contour:
            self._contour = contour
            cut = mask and marks.contour_path(plane.cut(mask.inside_zyx, index), self._step)
            self.outline.setPath(cut or QPainterPath())
            dashed = mask is not None and mask.review is Review.UNREVIEWED
            self.outline.setPen(marks.pen(stage.GLAND, 1.5, dashed))
        self.viewport().update()

    def index_at(self, point: Point) -> Index3:
        """The voxel under a point of this plane; it may lie outside the volume."""
        index = list(
            self.case.crosshair_xyz if self.case and self.case.crosshair_xyz else (0, 0, 0)
        )
        index[self.plane.across] = math.floor(point[0] / self._step[0])
        index[self.plane.down] = math.floor(point[1] / self._step[1])
        return index[0], index[1], index[2]

    def point_of(self, index_xyz: Index3) -> Point:
        across, down = index_xyz[self.plane.across], index_xyz[self.plane.down]
        return (across + 0.5) * self._step[0], (down + 0.5) * self._step[1]

    def letters(self) -> dict[str, str]:
        """What is printed at each edge."""
        orientation = (
            self.case.volume.orientation if self.case and self.case.volume else Orientation()
        )
        return {edge: orientation.letter(*end) for edge, end in self.plane.edge_ends().items()}

    def edge_boxes(self) -> dict[str, QRectF]:
        width, height = self.viewport().width(), self.viewport().height()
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

    def paint_marks(self, painter: QPainter, area: QRectF) -> None:
        case = self.case
        if case is None or case.volume is None or case.crosshair_xyz is None:
            return
        if self.display.overlays:
            self._paint_crosshair(painter, self.to_screen(self.point_of(case.crosshair_xyz)))
        index, count = (
            case.crosshair_xyz[self.plane.normal],
            case.volume.grid.size_xyz[self.plane.normal],
        )
        marks.text(
            painter,
            area,
            Align.AlignLeft | Align.AlignTop,
            self.plane.title,
            stage.PLANES[self.number],
        )
        marks.text(
            painter,
            area,
            Align.AlignLeft | Align.AlignBottom,
            f"{index + 1} / {count}",
            theme.QUIET,
        )
        if case.volume.simulated:
            marks.text(painter, area, Align.AlignRight | Align.AlignTop, "Simulated", theme.WARNING)
        if not self.calibrated:
            marks.text(
                painter, area, Align.AlignRight | Align.AlignBottom, "Uncalibrated", theme.WARNING
            )
        for edge, letter in self.letters().items():
            colour = theme.WARNING if letter == UNKNOWN else theme.TEXT
            marks.text(painter, self.edge_boxes()[edge], Align.AlignCenter, letter, colour)

    def _paint_crosshair(self, painter: QPainter, centre: QPointF) -> None:
        """Each line has the colour of the plane that it stands for."""
        colours = {
            plane.normal: colour for plane, colour in zip(self._planes, stage.PLANES, strict=True)
        }
        reach = self.width() + self.height() + centre.manhattanLength()
        for axis, direction in (
            (self.plane.down, QPointF(1, 0)),
            (self.plane.across, QPointF(0, 1)),
        ):
            painter.setPen(marks.pen(colours[axis], alpha=150))
            for way in (direction, -direction):
                painter.drawLine(QLineF(centre + way * _CROSSHAIR_GAP, centre + way * reach))
