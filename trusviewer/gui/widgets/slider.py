"""A slider that goes straight to where it is clicked."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSlider, QStyle, QStyleOptionSlider


class Slider(QSlider):
    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @property
    def _handle_width(self) -> int:
        self.initStyleOption(option := QStyleOptionSlider())
        parts = QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle
        return self.style().subControlRect(*parts, self).width()

    def x_of(self, value: float) -> float:
        """Where the middle of the handle lies at a value."""
        handle, span = self._handle_width, max(self.maximum() - self.minimum(), 1)
        return handle / 2 + (self.width() - handle) * (value - self.minimum()) / span

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            handle = self._handle_width
            at, travel = round(event.position().x() - handle / 2), self.width() - handle
            self.setValue(
                QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), at, travel)
            )

    def show_place(self, value: int, count: int) -> None:
        """Stand at one of `count` places, without taking that for the user's move."""
        self.blockSignals(True)
        self.setMaximum(count - 1)
        self.setValue(value)
        self.blockSignals(False)
