"""Which part of an image a pane shows, and which way round."""

from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QTransform

_MARGIN = 0.01


@dataclass
class Viewport:
    """`target` is in the image's units. It is centred, and as large as fits at true aspect."""

    target: QRectF = field(default_factory=lambda: QRectF(0, 0, 1, 1))
    mirrored: bool = False
    upside_down: bool = False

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
        scale = min(width / self.target.width(), height / self.target.height())
        across, down = (-scale if back else scale for back in (self.mirrored, self.upside_down))
        return QTransform(
            across, 0, 0, down, width / 2 - across * middle.x(), height / 2 - down * middle.y()
        )
