"""Messages float over the window, so that none ever changes the size of a pane."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QLabel, QWidget

from trusviewer.gui.widgets.controls import fill_column

_LEAST_WIDTH = 330
_NOTE_MS = 4000


class MessageCorner(QWidget):
    """Holds bars at the foot of the left panel, whose lists give way to them."""

    def __init__(self, page: QWidget, lists: QWidget, *bars: QWidget) -> None:
        super().__init__(page)
        self._page, self._lists, self._bars = page, lists, bars
        fill_column(self, *bars, spacing=2)
        for watched in (self, page, lists):
            watched.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kinds = QEvent.Type
        if event.type() in (kinds.Resize, kinds.LayoutRequest, kinds.Show, kinds.Hide):
            self._place()
        return False

    def _place(self) -> None:
        width = max(0 if self._lists.isHidden() else self._lists.width(), _LEAST_WIDTH)
        wanted = max(self.heightForWidth(width), 0) or self.sizeHint().height()
        any_shown = not all(bar.isHidden() for bar in self._bars)
        height = min(wanted, self._page.height() * 2 // 3) if any_shown else 0
        self.setGeometry(0, self._page.height() - height, width, height)
        self._lists.setContentsMargins(0, 0, 0, height)
        self.raise_()


class Note(QLabel):
    """A few words over the foot of the window, which go by themselves and take no clicks."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._over = parent
        self.setProperty("role", "note")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setWordWrap(True)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._clock = QTimer(self, singleShot=True, interval=_NOTE_MS)
        self._clock.timeout.connect(self.hide)
        self.hide()

    def say(self, words: str) -> None:
        self.setText(words)
        self.ensurePolished()
        room = self._over.size()
        width = min(self.fontMetrics().horizontalAdvance(words) + 40, room.width() * 2 // 3)
        height = self.heightForWidth(width)
        self.setGeometry((room.width() - width) // 2, room.height() - height - 80, width, height)
        self.show()
        self.raise_()
        self._clock.start()
