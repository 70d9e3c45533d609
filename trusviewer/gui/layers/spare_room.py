"""The room that a short tab leaves at its foot, which the layer list fills."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget


class SpareRoom(QWidget):
    """Asks for no room of its own, and shows its guest only where all of that fits."""

    def __init__(self, guest: QWidget) -> None:
        super().__init__()
        self._guest = guest
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def take_guest(self) -> None:
        self._guest.setParent(self)
        self._fit()

    def _fit(self) -> None:
        if self._guest.parentWidget() is self:
            self._guest.setGeometry(self.rect())
            self._guest.setVisible(self.height() >= self._guest.minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return super().event(event)
