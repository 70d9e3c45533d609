"""Which part of an image a pane shows, and which way round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Signal
from PySide6.QtGui import QTransform
from PySide6.QtWidgets import QWidget

from trusviewer.domain.shapes import Point
from trusviewer.session.loading.images import Levels
from trusviewer.session.view.planes import Canvas, Plane
from trusviewer.session.view.turn import UPRIGHT, Turn

_MARGIN = 0.01
BLANK = Canvas(Plane("", 2, 0, 1, False, False), 0, (1, 1), (1.0, 1.0), False)


@dataclass
class Viewport:
    """Shows `target`, a rectangle in the image's units, centred and as large as fits."""

    target: QRectF = field(default_factory=lambda: QRectF(0, 0, 1, 1))
    mirrored: bool = False
    upside_down: bool = False
    turn: Turn = UPRIGHT
    """What is done to the picture after those two flips."""

    def fit(self, extent: tuple[float, float]) -> None:
        across, down = (_MARGIN * side for side in extent)
        self.target = QRectF(0, 0, *extent).adjusted(-across, -down, across, down)

    def zoom(self, factor: float, about: QPointF) -> None:
        corner = about + (self.target.topLeft() - about) / factor
        self.target = QRectF(corner, self.target.size() / factor)

    def pan(self, step: QPointF) -> None:
        self.target = self.target.translated(step)

    def to_screen(self, size: QSize) -> QTransform:
        width, height, middle = max(size.width(), 1), max(size.height(), 1), self.target.center()
        sides = self.target.size().transposed() if self.turn.sideways else self.target.size()
        scale = min(width / sides.width(), height / sides.height())
        across, down = (-scale if back else scale for back in (self.mirrored, self.upside_down))
        return (
            QTransform.fromTranslate(-middle.x(), -middle.y())
            * QTransform.fromScale(across, down)
            * QTransform(*self.turn.right, *self.turn.down, width / 2, height / 2)
        )


class PlaneView(QWidget):
    """A widget that shows one plane at true aspect. This is all that a mouse tool knows of it."""

    picked = Signal(float, float)
    levels_dragged = Signal(float, float)
    navigated = Signal()
    """The user has panned or zoomed."""

    def __init__(self) -> None:
        super().__init__()
        self.framing, self.canvas, self.calibrated = Viewport(), BLANK, False
        self.levels: Levels = (0.0, 1.0)

    def reset_view(self) -> None:
        self.framing.fit(self.canvas.extent)
        self.update()

    def zoom(self, factor: float, about: QPointF) -> None:
        if 1e-3 < self.width() * self.units_per_pixel / factor / self.canvas.extent[0] < 100:
            self.framing.zoom(factor, QPointF(*self.to_image(about)))
            self._navigate()

    def pan(self, start: QPointF, end: QPointF) -> None:
        self.framing.pan(QPointF(*self.to_image(start)) - QPointF(*self.to_image(end)))
        self._navigate()

    def _navigate(self) -> None:
        self.update()
        self.navigated.emit()

    def to_image(self, position: QPointF) -> Point:
        point = self.framing.to_screen(self.size()).inverted()[0].map(QPointF(position))
        return point.x(), point.y()

    def to_screen(self, point: Point) -> QPointF:
        return self.framing.to_screen(self.size()).map(QPointF(*point))

    @property
    def units_per_pixel(self) -> float:
        return 1 / math.sqrt(abs(self.framing.to_screen(self.size()).determinant()))

    def screen_line(self, start_xyz: Sequence[float], end_xyz: Sequence[float]) -> QLineF:
        """The line between two voxel indices, projected onto this plane, in screen pixels."""
        line = QLineF(*self.canvas.point(start_xyz), *self.canvas.point(end_xyz))
        return self.framing.to_screen(self.size()).map(line)

    def clicked(self, position: QPointF) -> None:
        self.picked.emit(*self.to_image(position))
