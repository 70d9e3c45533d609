"""A cine's slider, which marks the frames that have work on them."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from trusviewer.figures.figure import WHITE
from trusviewer.gui.widgets.slider import Slider
from trusviewer.report import colours

_MARK_HEIGHT, _WIDEST_MARK = 5, 6


class CineSlider(Slider):
    def __init__(self) -> None:
        super().__init__("Frame")
        self.worked: set[int] = set()
        self.proposed: set[int] = set()
        self.setMinimumHeight(self.sizeHint().height() + 2 * _MARK_HEIGHT)
        self.setToolTip(
            "Marks above: frames that you have drawn on. Below: a model's or a file's outline"
        )

    def mark(self, worked: set[int], proposed: set[int]) -> None:
        if (worked, proposed) != (self.worked, self.proposed):
            self.worked, self.proposed = worked, proposed
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        start, pitch = self.x_of(0), self.x_of(1) - self.x_of(0)
        width = min(max(pitch, 2), _WIDEST_MARK)
        rows = (self.worked, 0, WHITE), (self.proposed, self.height() - _MARK_HEIGHT, colours.GLAND)
        with QPainter(self) as painter:
            for times, top, colour in rows:
                for time in times:
                    mark = QRectF(start + pitch * time - width / 2, top, width, _MARK_HEIGHT)
                    painter.fillRect(mark, QColor(*colour))
