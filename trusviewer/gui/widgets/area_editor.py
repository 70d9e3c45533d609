"""A picture on which rectangles are drawn, and their sides dragged, with the mouse."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QWidget

from trusviewer.domain.screen import Box
from trusviewer.gui.viewer import marks
from trusviewer.gui.widgets import theme

_AREA, _BOX, _DOUBT = (0, 200, 150), (255, 120, 120), (240, 182, 74)
_GRIP = 7
"""How near a side, in screen pixels, a press takes hold of it."""


class AreaEditor(QWidget):
    box_drawn = Signal(tuple)
    area_drawn = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(320, 160)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.picture: QImage | None = None
        self.area: Box | None = None
        self.boxes: tuple[Box, ...] = ()
        self.doubtful: tuple[Box, ...] = ()
        self.notice = ""
        """The notice that is shown while there is no picture."""
        self.edits_area = False
        """Whether a drag sets the area. Otherwise it adds a box."""
        self._pressed = QPointF()
        self._dragged: list[int] = []
        self._sides: tuple[int, ...] = ()
        """Which of the dragged rectangle's four numbers follow the mouse."""

    def show_picture(self, rgb: NDArray[np.uint8] | None) -> None:
        self.picture = None if rgb is None else marks.to_qimage(np.ascontiguousarray(rgb))
        self.update()

    def to_screen(self) -> QTransform:
        """The transform from the picture's columns and rows to the screen."""
        assert self.picture is not None
        width, height = self.picture.width(), self.picture.height()
        scale = min((self.width() - 2 * _GRIP) / width, (self.height() - 2 * _GRIP) / height)
        left, top = (self.width() - width * scale) / 2, (self.height() - height * scale) / 2
        return QTransform(scale, 0, 0, scale, left, top)

    def _rectangle(self, box: Box) -> QRectF:
        corners = QPointF(box[0], box[1]), QPointF(box[2] + 1, box[3] + 1)
        return self.to_screen().mapRect(QRectF(*corners))

    def _pixel(self, position: QPointF) -> tuple[int, int]:
        assert self.picture is not None
        point = self.to_screen().inverted()[0].map(position)
        return (
            min(max(int(point.x()), 0), self.picture.width() - 1),
            min(max(int(point.y()), 0), self.picture.height() - 1),
        )

    def _dragged_box(self) -> Box:
        (left, right), (top, bottom) = sorted(self._dragged[::2]), sorted(self._dragged[1::2])
        return left, top, right, bottom

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._pressed = at = event.position()
        self._dragged, self._sides = [*self._pixel(at)] * 2, (2, 3)
        if self.edits_area and self.area:
            edge = self._rectangle(self.area)
            offsets = (
                edge.left() - at.x(),
                edge.top() - at.y(),
                edge.right() - at.x(),
                edge.bottom() - at.y(),
            )
            sides = tuple(side for side, offset in enumerate(offsets) if abs(offset) <= _GRIP)
            if sides and edge.adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP).contains(at):
                self._dragged, self._sides = list(self.area), sides

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged and self.picture is not None:
            for side in self._sides:
                self._dragged[side] = self._pixel(event.position())[side % 2]
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._dragged:
            return
        self.mouseMoveEvent(event)
        box, self._dragged = self._dragged_box(), []
        moved = (event.position() - self._pressed).manhattanLength() >= 3
        if moved and self.picture is not None and box[2] > box[0] and box[3] > box[1]:
            (self.area_drawn if self.edits_area else self.box_drawn).emit(box)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*theme.STAGE))
            if self.picture is None:
                centre = marks.Align.AlignCenter
                marks.text(painter, QRectF(self.rect()), centre, self.notice, theme.QUIET)
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.to_screen().mapRect(QRectF(self.picture.rect())), self.picture)
            area, boxes = self.area, self.boxes
            if self._dragged and self.edits_area:
                area = self._dragged_box()
            elif self._dragged:
                boxes += (self._dragged_box(),)
            for colour, drawn in ((_DOUBT, self.doubtful), (_BOX, boxes), (_AREA, [area])):
                painter.setPen(marks.pen(colour, 1.5))
                painter.drawRects([self._rectangle(box) for box in drawn if box])
