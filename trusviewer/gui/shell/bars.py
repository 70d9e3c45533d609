"""The banner of problems, the warning of unsaved edits, and the status bar."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QStatusBar,
)

from trusviewer.domain.plurals import count_of
from trusviewer.gui.widgets.controls import fill_column, line_of
from trusviewer.gui.widgets.theme import OneLine, Text
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue

_BANNER_LINES = 8


class Banner(QFrame):
    """Problems stay until they are dismissed, and never block the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.lines: list[str] = []
        self._text = QPlainTextEdit(readOnly=True)
        self._text.setFrameShape(QFrame.Shape.NoFrame)
        self._text.setStyleSheet("background: transparent")
        self._text.setAcceptDrops(False)
        self.dismiss = QPushButton("Dismiss")
        self.dismiss.clicked.connect(self.clear)
        self._text.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.dismiss.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        fill_column(self, self._text, line_of(None, self.dismiss), margins=(4, 2, 6, 6), spacing=0)
        self.hide()

    def add(self, lines: list[str]) -> None:
        self.lines = list(dict.fromkeys(lines + self.lines))
        self._text.setPlainText("\n".join(self.lines))
        self.show()
        self._fit()

    def _fit(self) -> None:
        rows = min(round(self._text.document().size().height()), _BANNER_LINES)
        self._text.setFixedHeight(rows * (self.fontMetrics().lineSpacing() + 1) + 14)

    def clear(self) -> None:
        self.lines = []
        self.hide()


class UnsavedBar(QFrame):
    """A warning bar, shown for as long as any edit has failed to save."""

    def __init__(
        self, autosaver: Autosaver, save_elsewhere: QAction, discard: Callable[[], None]
    ) -> None:
        super().__init__()
        self.setProperty("role", "alarm")
        self._autosaver, self.text = autosaver, Text()
        row = QHBoxLayout()
        fill_column(self, self.text, row, margins=(8, 6, 6, 6))
        self.buttons = {}
        for words, run in (
            ("Try again", autosaver.retry),
            ("Save elsewhere…", save_elsewhere.trigger),
            ("Discard…", discard),
        ):
            self.buttons[words] = button = QPushButton(words)
            button.clicked.connect(run)
            row.addWidget(button)
        autosaver.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        reasons = dict.fromkeys(self._autosaver.failed.values())
        cases = count_of(len(self._autosaver.failed), "case")
        self.text.setText(f"The edits to {cases} are not saved. {' '.join(reasons)}")
        self.setVisible(bool(reasons))


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._said = session, ""
        self.position, self.task, self.device = OneLine(), QLabel(), QLabel()
        self.saved, self.blinded = QLabel(), QLabel("Blinded reading    ")
        self.blinded.setProperty("role", "warning")
        for label in (self.task, self.saved, self.device):
            label.setTextFormat(Qt.TextFormat.PlainText)
        self.progress, self.cancel = QProgressBar(textVisible=False), QPushButton("Cancel")
        self.progress.setFixedSize(140, 12)
        self.cancel.setStyleSheet("padding: 1px 8px")
        self.cancel.clicked.connect(session.cancel_work)
        self.setFixedHeight(self.cancel.sizeHint().height() + 8)
        self.setSizeGripEnabled(False)
        self.addWidget(self.position, 1)
        for widget in (
            self.task,
            self.progress,
            self.cancel,
            self.blinded,
            self.saved,
            self.device,
        ):
            self.addPermanentWidget(widget)
        session.tasks.changed.connect(self._refresh)
        for signal in (
            session.settings_changed,
            session.autosaver.changed,
            session.worklist.listed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def say(self, words: str) -> None:
        self._said = words
        self.position.setText(words)

    def show_position(self, words: str) -> None:
        """The mouse's leaving a pane, as when another case opens under it, wipes no message."""
        if words or self.position.text() != self._said:
            self.position.setText(words)

    def _refresh(self) -> None:
        session = self._session
        tasks = [task for task in session.tasks.active(*WorkerQueue) if task.label]
        for widget in (self.task, self.progress, self.cancel):
            widget.setVisible(bool(tasks))
        if tasks:
            label = self.fontMetrics().elidedText(tasks[0].label, Qt.TextElideMode.ElideMiddle, 320)
            self.task.setText(label + (f" ({len(tasks) - 1} waiting)" if len(tasks) > 1 else ""))
            self.progress.setValue(round(100 * tasks[0].fraction))
        autosaver, name = session.autosaver, session.study.path.name
        state = "NOT SAVED" if autosaver.failed else "Saving" if autosaver.pending else "Saved"
        self.saved.setText(f"{state} in {name}    " if session.cases else f"Study: {name}    ")
        self.blinded.setVisible(session.settings.blinded)
        self.device.setText(f"Device: {session.models.device}  ")
