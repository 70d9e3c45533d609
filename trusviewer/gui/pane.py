"""A 2D view at true aspect, with the mouse controls that slices and frames share."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QEnterEvent, QKeyEvent, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsPathItem, QGraphicsView

from trusviewer.gui import marks, theme, tools
from trusviewer.gui.marks import Align
from trusviewer.session.display import Display
from trusviewer.session.loading import Levels

Point = tuple[float, float]
"""Across and down from the image's first corner: in mm if calibrated."""
_WHEEL_NOTCH = 120
_WHITE = (255, 255, 255)


class Pane(pg.GraphicsView):  # type: ignore[misc]
    stepped = Signal(int)
    picked = Signal(float, float)
    hovered = Signal(object)
    """A Point, or None when the mouse leaves."""
    double_clicked = Signal()
    levels_dragged = Signal(float, float)
    navigated = Signal()
    """The user has panned or zoomed."""

    def __init__(self, display: Display) -> None:
        super().__init__(background=theme.BACKGROUND)
        self.display = display
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMouse=False, enableMenu=False)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self.image = pg.ImageItem(axisOrder="row-major", autoDownsample=True)
        self.box.addItem(self.image)
        self.setRenderHints(
            QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
        )
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setAcceptDrops(False)  # The window takes them.
        self.setMinimumSize(120, 100)
        self.levels: Levels = (0.0, 1.0)
        self.extent: Point = (1.0, 1.0)
        self.calibrated = False
        self.ruler: tuple[Point, Point] | None = None
        self._tool: tools.Tool | None = None
        self._dragged, self._wheel = False, 0

    def add_path(self, pen: QPen) -> QGraphicsPathItem:
        item = QGraphicsPathItem()
        item.setPen(pen)
        item.setZValue(2)
        self.box.addItem(item, ignoreBounds=True)
        return item

    def show_picture(self, picture: NDArray[Any], levels: Levels) -> None:
        self.levels = levels
        self.image.setImage(np.ascontiguousarray(picture), levels=levels, autoLevels=False)
        self.image.setRect(QRectF(0, 0, *self.extent))

    def reset_view(self) -> None:
        self.box.setRange(QRectF(0, 0, *self.extent), padding=0.01)

    def zoom(self, factor: float, about: QPointF) -> None:
        if 1e-3 < self.box.viewRect().width() / factor / self.extent[0] < 100:
            self.box.scaleBy((1 / factor, 1 / factor), center=self.to_image(about))
            self.navigated.emit()

    def to_image(self, position: QPointF) -> Point:
        point = self.box.mapSceneToView(self.viewportTransform().inverted()[0].map(position))
        return point.x(), point.y()

    def to_screen(self, point: Point) -> QPointF:
        position: QPointF = self.viewportTransform().map(self.box.mapViewToScene(QPointF(*point)))
        return position

    @property
    def units_per_pixel(self) -> float:
        return abs(self.to_image(QPointF(1, 0))[0] - self.to_image(QPointF(0, 0))[0])

    def set_ruler(self, ruler: tuple[Point, Point] | None) -> None:
        self.ruler = ruler
        self.viewport().update()

    def ruler_text(self) -> str:
        return (
            f"{math.dist(*self.ruler):.1f} mm" if self.ruler and self.calibrated else "uncalibrated"
        )

    def paint_marks(self, painter: QPainter, area: QRectF) -> None:
        """Subclasses paint here, in screen pixels."""

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        painter.save()
        painter.resetTransform()
        area = QRectF(self.viewport().rect()).adjusted(8, 6, -8, -6)
        self.paint_marks(painter, area)
        if self.calibrated:
            marks.scale_bar(painter, area.bottomRight(), self.units_per_pixel, area.width() / 4)
        if self.ruler:
            line = QLineF(*map(self.to_screen, self.ruler))
            painter.setPen(marks.pen(_WHITE, 1.5))
            painter.drawLine(line)
            for end in (line.p1(), line.p2()):
                painter.drawEllipse(end, 2, 2)
            label = QRectF(line.center() + QPointF(8, 4), line.center() + QPointF(300, 40))
            marks.text(painter, label, Align.AlignLeft | Align.AlignTop, self.ruler_text())
        painter.restore()

    def clicked(self, position: QPointF) -> None:
        self.picked.emit(*self.to_image(position))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        left = tools.Pan if shift else tools.Ruler if self.display.ruler else tools.WindowLevel
        buttons = Qt.MouseButton
        kinds = {
            buttons.LeftButton: left,
            buttons.MiddleButton: tools.Pan,
            buttons.RightButton: tools.Zoom,
        }
        kind = kinds.get(event.button())
        self._tool, self._dragged = kind(self, event.position()) if kind else None, False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._tool and event.buttons():
            distance = (position - self._tool.start).manhattanLength()
            self._dragged |= distance >= QApplication.startDragDistance() / 2
            if self._dragged:
                self._tool.drag(position)
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.picked.emit(*self.to_image(position))
        self.hovered.emit(self.to_image(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tool, self._tool = self._tool, None
        if tool and not self._dragged and event.button() == Qt.MouseButton.LeftButton:
            self.clicked(event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.double_clicked.emit()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().y()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.2 ** (turn / _WHEEL_NOTCH), event.position())
            return
        self._wheel += turn  # A touchpad sends fractions of a notch.
        if steps := int(self._wheel / _WHEEL_NOTCH):
            self._wheel -= steps * _WHEEL_NOTCH
            self.stepped.emit(steps)
            self.hovered.emit(self.to_image(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def enterEvent(self, event: QEnterEvent) -> None:
        self.setFocus()  # The arrow keys act on the pane under the mouse.

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)
