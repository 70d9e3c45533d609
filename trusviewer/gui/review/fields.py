"""Text fields whose words go to what was on show while they were typed, and are never dropped."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from trusviewer.session.review.biopsy_review import BiopsyReview

Enter = Callable[[str], None]
_PAUSE_MS = 1500
_X11_EDITING_KEYS = (Qt.Key.Key_D, Qt.Key.Key_E, Qt.Key.Key_K, Qt.Key.Key_U)


def _is_for_window(event: QEvent) -> bool:
    """On X11 a text field would take Ctrl+E as "end of line", and so on. They are commands here."""
    return (
        isinstance(event, QKeyEvent)
        and event.modifiers() == Qt.KeyboardModifier.ControlModifier
        and event.key() in _X11_EDITING_KEYS
    )


class LineField(QLineEdit):
    """A one-line field. Its text is saved on Enter, on losing focus, or on leaving the core."""

    def __init__(self, reader: BiopsyReview, name: str, hint: str = "") -> None:
        super().__init__()
        self._enter: Enter | None = None
        self._subject: object = None
        self._typed = False
        self.setAccessibleName(name)
        self.setPlaceholderText(hint)
        self.setAcceptDrops(False)
        self.setMinimumWidth(36)
        self.textEdited.connect(lambda: setattr(self, "_typed", True))
        self.editingFinished.connect(self.settle)
        self.returnPressed.connect(self.clearFocus)  # The next key is a command again.
        reader.settle.connect(self.settle)

    def show_text(self, subject: object, text: str, enter: Enter | None) -> None:
        if other := subject != self._subject:
            self.settle()
        self._subject, self._enter = subject, enter
        if not self._typed and text != self.text():
            self.setText(text)
            self.setCursorPosition(0)
        if other and self.hasFocus():  # Typing must replace its value, and not add digits to it.
            self.selectAll()
        self.setEnabled(enter is not None)

    def settle(self) -> None:
        typed, self._typed = self._typed, False
        if typed and self._enter:
            self._enter(self.text())

    def event(self, event: QEvent) -> bool:
        return not _is_for_window(event) and super().event(event)


class NotesField(QPlainTextEdit):
    """The case's notes. They are saved on losing focus, and at each pause in typing."""

    def __init__(self, reader: BiopsyReview) -> None:
        super().__init__(placeholderText="Notes on the case", tabChangesFocus=True)
        self._enter: Enter | None = None
        self._subject: object = None
        self._stored = ""
        self._typed = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self.setAcceptDrops(False)
        self.setMinimumHeight(40)
        self._typed.timeout.connect(self._commit)
        self.textChanged.connect(self._typed.start)
        reader.settle.connect(self.settle)

    def show_text(self, subject: object, text: str, enter: Enter | None) -> None:
        if other := subject != self._subject:
            self.settle()
        self._subject, self._enter = subject, enter
        changed, self._stored = text != self._stored, text  # A refused note stays, to be mended.
        if other or (changed and not self._typed.isActive() and text != self.toPlainText().strip()):
            with QSignalBlocker(self):
                self.setPlainText(text)
        self.setEnabled(enter is not None)

    def settle(self) -> None:
        if self._typed.isActive():
            self._typed.stop()
            self._commit()

    def event(self, event: QEvent) -> bool:
        return not _is_for_window(event) and super().event(event)

    def sizeHint(self) -> QSize:
        """It takes what room is left, and asks for no more than its least."""
        return self.minimumSize()

    def _commit(self) -> None:
        if self._enter:
            self._enter(self.toPlainText())

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.ShortcutFocusReason, Qt.FocusReason.TabFocusReason):
            self.moveCursor(QTextCursor.MoveOperation.End)
        super().focusInEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.settle()
        super().focusOutEvent(event)
