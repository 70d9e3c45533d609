"""Mouse tools, one class each. A tool lives for one drag."""

import math
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF

if TYPE_CHECKING:
    from trusviewer.gui.pane import Pane


class Tool:
    def __init__(self, pane: "Pane", start: QPointF) -> None:
        self.pane, self.start, self.last = pane, start, start

    def drag(self, position: QPointF) -> None:
        self.moved(position, position - self.last)
        self.last = position

    def moved(self, position: QPointF, step: QPointF) -> None:
        """Both are in screen pixels."""
        raise NotImplementedError


class WindowLevel(Tool):
    """Right widens the window; down raises the level, which darkens the image."""

    def moved(self, position: QPointF, step: QPointF) -> None:
        low, high = self.pane.levels
        width = max((high - low) * math.exp(step.x() / 250), 1e-6 * max(abs(low), abs(high)), 1e-12)
        level = (low + high) / 2 + step.y() * (high - low) / 400
        self.pane.levels_dragged.emit(level - width / 2, level + width / 2)


class Pan(Tool):
    def moved(self, position: QPointF, step: QPointF) -> None:
        (x0, y0), (x1, y1) = self.pane.to_image(self.last), self.pane.to_image(position)
        self.pane.box.translateBy(x=x0 - x1, y=y0 - y1)
        self.pane.navigated.emit()


class Zoom(Tool):
    """Down zooms in, as in 3D Slicer."""

    def moved(self, position: QPointF, step: QPointF) -> None:
        self.pane.zoom(math.exp(step.y() / 150), self.start)


class Ruler(Tool):
    def moved(self, position: QPointF, step: QPointF) -> None:
        self.pane.set_ruler((self.pane.to_image(self.start), self.pane.to_image(position)))
