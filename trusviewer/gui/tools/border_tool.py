"""Click where the gland's border should be, or drag it there, and the surface follows."""

from collections.abc import Iterator

from PySide6.QtGui import QColor, QPainter

from trusviewer.domain.geometry import Vector3
from trusviewer.domain.shapes import Point
from trusviewer.figures.figure import BLACK, WHITE
from trusviewer.gui.tools.edit_tools import EditTool
from trusviewer.gui.viewer import marks
from trusviewer.gui.viewer.viewport import PlaneView
from trusviewer.session.case import Case
from trusviewer.session.editing import border
from trusviewer.session.session import Session


class Border(EditTool):
    _drag: border.BorderDrag | None = None

    def __init__(self, session: Session, case: Case) -> None:
        super().__init__(session, case)
        border.prepare(session)

    def _clicks_in(self, pane: PlaneView) -> Iterator[tuple[Vector3, Point]]:
        """The earlier clicks that lie within half a voxel of the pane's plane."""
        for click in border.points(self.case):
            point = pane.canvas.point(click)
            beside = zip(pane.canvas.index_xyz(point), click, strict=True)
            if self.case.frame or all(abs(a - b) <= 0.5 for a, b in beside):
                yield click, point

    def press(self, pane: PlaneView, point: Point) -> None:
        self._drag = None
        if all(0 <= at <= end for at, end in zip(point, pane.canvas.extent, strict=True)):
            held = (click for click, at in self._clicks_in(pane) if self.near(pane, at, point))
            self._drag = border.BorderDrag(self.session, self.case, next(held, None))
            self.drag(pane, point)

    def drag(self, pane: PlaneView, point: Point) -> None:
        if self._drag:
            self._drag.move_to(pane.canvas.index_xyz(point))

    def release(self) -> None:
        self._drag = None
        super().release()

    def paint(self, pane: PlaneView, painter: QPainter) -> None:
        if self.session.display.overlays:
            painter.save()
            painter.setPen(marks.pen(BLACK))
            painter.setBrush(QColor(*WHITE))
            for _, point in self._clicks_in(pane):
                painter.drawEllipse(pane.to_screen(point), 3.5, 3.5)
            painter.restore()
